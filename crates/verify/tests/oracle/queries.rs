//! Random queries over the names of a model.

use crate::compare::{Sample, UNIT};
use crate::dice::Dice;

#[derive(Default)]
pub struct Vocabulary {
    /// As in `P0.l1`.
    pub places: Vec<String>,
    pub variables: Vec<String>,
    pub clocks: Vec<String>,
    pub diagonals: bool,
}

impl Vocabulary {
    fn atom(&self, dice: &mut Dice, timed: bool) -> String {
        let op = dice.one_of("< | <= | == | >= | > | !=");
        match dice.below(if timed { 10 } else { 5 }) {
            3 | 4 if !self.variables.is_empty() => {
                format!("{} {op} {}", dice.pick(&self.variables), dice.below(3))
            }
            5 if self.diagonals && self.clocks.len() > 1 => {
                format!("{} - {} {op} {}", self.clocks[0], dice.pick(&self.clocks[1..]), dice.below(3))
            }
            5..=7 if !self.clocks.is_empty() => {
                format!("{} {op} T * {}", dice.pick(&self.clocks), dice.below(4))
            }
            8 => "deadlock".to_owned(),
            _ => dice.pick(&self.places),
        }
    }

    fn property(&self, dice: &mut Dice, timed: bool, depth: usize) -> String {
        let part = |dice: &mut Dice| self.property(dice, timed, depth - 1);
        match dice.below(6) {
            _ if depth == 0 => self.atom(dice, timed),
            0 => self.atom(dice, timed),
            1 => format!("!({})", part(dice)),
            _ => format!("({} {} {})", part(dice), dice.one_of("&& | && | || | imply"), part(dice)),
        }
    }

    pub fn sample(&self, dice: &mut Dice, text: String) -> Sample {
        let any = |dice: &mut Dice| {
            let (timed, depth) = (dice.chance(60), dice.below(3));
            self.property(dice, timed, depth)
        };
        let terms = [&self.clocks[..], &self.clocks, &self.variables, &["1".to_owned()]].concat();
        let queries = vec![
            format!("E<> {} && {}", dice.pick(&self.places), self.property(dice, false, 1)),
            format!("E<> {} && {} && {}", dice.pick(&self.places), self.atom(dice, true), any(dice)),
            format!("A[] {} imply {}", dice.pick(&self.places), any(dice)),
            "A[] not deadlock".to_owned(),
            format!("{} {}", dice.one_of("E[] | A<>"), any(dice)),
            format!("{} --> {}", any(dice), any(dice)),
            format!("{}{{{}}}: {}", dice.one_of("sup | inf"), any(dice), dice.pick(&terms)),
        ];
        let queries = queries
            .into_iter()
            .map(|query| if text.contains(UNIT) { query } else { query.replace("T * ", "") })
            .collect();
        let droppable = self.variables.iter().chain(&self.clocks);
        let droppable = droppable.filter_map(|name| name.split('[').next()).map(str::to_owned).collect();
        Sample { file: "random.wp", text, queries, droppable, diagonals: self.diagonals }
    }
}
