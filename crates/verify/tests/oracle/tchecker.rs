//! Random networks in TChecker's format, with only what TChecker itself can check.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::dice::Dice;

#[derive(Default)]
pub struct Network {
    pub text: String,
    /// As in `P0.l1`. That location has the label `P0_l1`.
    pub places: Vec<String>,
    pub variables: Vec<String>,
    pub clocks: Vec<String>,
}

/// What one process may use. `#` stands for its own number.
struct Scope {
    variables: &'static str,
    clocks: &'static str,
    commits: bool,
}

impl Scope {
    fn location(&self, dice: &mut Dice, number: usize) -> String {
        let mut attributes = vec![format!("labels: P#_l{number}")];
        attributes.extend((number == 0 || dice.chance(10)).then(|| "initial:".to_owned()));
        match dice.below(12) {
            0 if self.commits => attributes.push("committed:".to_owned()),
            1 => attributes.push("urgent:".to_owned()),
            2..7 => {
                let (clock, op) = (dice.one_of(self.clocks), dice.one_of("< | <="));
                attributes.push(format!("invariant: {clock} {op} {}", 1 + dice.below(3)));
            }
            _ => {}
        }
        format!("location:P#:l{number}{{{}}}\n", attributes.join(" : "))
    }

    /// An event that is weakly synchronised has no guard.
    fn edge(&self, dice: &mut Dice, from: usize, to: usize) -> String {
        let event = dice.one_of("tau | tau | tau | a | b | weak");
        let (mut guard, mut updates) = (Vec::new(), Vec::new());
        for _ in 0..dice.below(3) {
            let (tested, most) = if dice.chance(30) { (self.variables, 3) } else { (self.clocks, 4) };
            guard.push(format!(
                "{} {} {}",
                dice.one_of(tested),
                dice.one_of("< | <= | == | >= | >"),
                dice.below(most)
            ));
        }
        for _ in 0..dice.below(3) {
            let (variable, clock) = (dice.one_of(self.variables), dice.one_of(self.clocks));
            updates.push(match dice.below(8) {
                0 => format!("{variable} = {}", dice.below(3)),
                1 => format!("{variable} = ({} + 1) % 3", dice.one_of(self.variables)),
                2 => format!("if {variable} == 1 then {clock} = 0 else {variable} = 1 end"),
                3 => format!("{clock} = 1"),
                _ => format!("{clock} = 0"),
            });
        }
        let mut attributes = Vec::new();
        attributes.extend(
            (!guard.is_empty() && event != "weak").then(|| format!("provided: {}", guard.join(" && "))),
        );
        attributes.extend((!updates.is_empty()).then(|| format!("do: {}", updates.join("; "))));
        format!("edge:P#:l{from}:l{to}:{event}{{{}}}\n", attributes.join(" : "))
    }

    /// The text of a process, and the number of its locations.
    fn process(&self, dice: &mut Dice) -> (String, usize) {
        let count = 2 + dice.below(3);
        let mut text = "process:P#\n".to_owned();
        text.extend((0..count).map(|number| self.location(dice, number)));
        for number in 0..count + dice.below(3) {
            let (from, to) = if number < count {
                (number, (number + 1) % count)
            } else {
                (dice.below(count), dice.below(count))
            };
            text += &self.edge(dice, from, to);
        }
        (text, count)
    }
}

/// A `large` one has too many clocks for a region graph.
pub fn network(dice: &mut Dice, large: bool) -> Network {
    let (count, copies, shares) = (
        if large { 3 + dice.below(2) } else { 2 + usize::from(dice.chance(40)) },
        dice.chance(30),
        dice.chance(50),
    );
    let scope = Scope {
        variables: if shares { "g | v#" } else { "v#" },
        clocks: match (large, shares && dice.chance(40)) {
            (true, true) => "x# | y# | x0",
            (true, false) => "x# | y#",
            (false, true) => "x# | x0",
            (false, false) => "x#",
        },
        commits: shares,
    };
    let text = "system:random\nevent:tau\nevent:a\nevent:b\nevent:weak\nint:1:0:2:0:g\n".to_owned();
    let mut network = Network { text, variables: vec!["g".to_owned()], ..Network::default() };
    for own in 0..count {
        writeln!(network.text, "clock:1:x{own}\nint:1:0:2:0:v{own}").unwrap();
        network.text.extend(large.then(|| format!("clock:1:y{own}\n")));
        network.clocks.push(format!("x{own}"));
        network.variables.push(format!("v{own}"));
    }
    let mut process = scope.process(dice);
    for own in 0..count {
        if !copies {
            process = scope.process(dice);
        }
        network.text += &process.0.replace('#', &own.to_string());
        network.places.extend((0..process.1).map(|number| format!("P{own}.l{number}")));
    }
    let mut vectors = BTreeSet::new();
    for _ in 0..dice.below(4) {
        let (first, weak) = (dice.below(count), shares && dice.chance(50));
        let member = |offset| {
            let event = if weak && dice.chance(60) { "weak?".to_owned() } else { dice.one_of("a | b") };
            format!("P{}@{event}", (first + offset) % count)
        };
        let mut members = Vec::from_iter((0..count).map(member));
        members.truncate(2 + dice.below(count - 1));
        if vectors.insert(BTreeSet::from_iter(members.iter().map(|member| member.replace('?', "")))) {
            writeln!(network.text, "sync:{}", members.join(":")).unwrap();
        }
    }
    network
}
