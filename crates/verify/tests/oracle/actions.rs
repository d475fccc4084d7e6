//! Random I/O automata whose actions carry values.

use std::fmt::Write;

use crate::compare::Sample;
use crate::dice::Dice;
use crate::queries::Vocabulary;
use crate::{names, phrases};

/// One rule of automaton `own`, which alone outputs the action with its number.
fn rule(dice: &mut Dice, own: usize, count: usize) -> String {
    let other = (own + 1 + dice.below(count - 1)) % count;
    let head = dice.pick(&[
        format!("output say{own}"),
        format!("output say{own}"),
        format!("input say{other}"),
        format!("input say{other}"),
        "output post".to_owned(),
        "input post".to_owned(),
        "internal think".to_owned(),
    ]);
    let first = dice.one_of("int[0, 2] p | int[0, 2] p | int[1, 2] p | v | 1");
    let second = dice.one_of("bool q | bool q | true | v == 0");
    let mut values = "v | 0 | 1 | 2 | g".to_owned();
    values += if first.ends_with('p') { " | p | p | p" } else { "" };
    values += if second.ends_with('q') { " | q" } else { "" };
    let test = |dice: &mut Dice| {
        format!("when {} {} {}", dice.one_of(&values), dice.one_of("== | == | != | <="), dice.one_of(&values))
    };
    let mut conditions = phrases(dice, 1, test);
    let urgent = dice.chance(10);
    if !urgent && dice.chance(40) {
        let kind = dice.one_of("when | must(\"SPEC 1\", \"wait\")");
        conditions.push(format!("{kind} x {} {}", dice.one_of("< | <= | == | >= | >"), dice.one_of(&values)));
    }
    let update = |dice: &mut Dice| match dice.below(3) {
        0 => "x = 0;".to_owned(),
        _ => format!("{} = {};", dice.one_of("v | v | g"), dice.one_of(&values)),
    };
    let body = phrases(dice, 2, update).join(" ");
    let places = dice.one_of(" |  | in l0 -> l1 | in l1 -> l0 | in l0, l1 | -> l1 | in l1");
    let urgent = if urgent { "urgent " } else { "" };
    format!("{urgent}{head}({first}, {second}) {places} {} {{ {body} }}", conditions.join(" "))
}

pub fn network(dice: &mut Dice) -> Sample {
    let (count, mut words) = (2 + usize::from(dice.chance(20)), Vocabulary::default());
    let mut text = format!("int[0, 2] g; {}chan post(int[0, 2] p, bool q);\n", dice.one_of(" | broadcast "));
    for own in 0..count {
        writeln!(text, "automaton P{own} {{\n  clock x; int[0, 2] v;").unwrap();
        for number in 0..2 {
            let kind =
                if number == 1 { dice.one_of(" |  |  |  | urgent  | committed ") } else { String::new() };
            writeln!(
                text,
                "  {kind}location l{number} {};",
                dice.one_of(" |  | while x <= 2 | while x < v + 1")
            )
            .unwrap();
        }
        for _ in 0..3 + dice.below(3) {
            writeln!(text, "  {}", rule(dice, own, count)).unwrap();
        }
        text += "}\n";
        words.places.extend(names(&format!("P{own}.l"), 2));
        words.clocks.push(format!("P{own}.x"));
        words.variables.push(format!("P{own}.v"));
    }
    writeln!(text, "system {};", names("P", count).join(", ")).unwrap();
    words.sample(dice, text)
}
