//! Random networks of UPPAAL processes. Each uses a random few of the language's features.

use std::fmt::Write;

use crate::compare::{Sample, UNIT};
use crate::dice::Dice;
use crate::queries::Vocabulary;
use crate::{names, phrases};

#[derive(Clone, Copy)]
struct Features {
    diagonals: bool,
    copies: bool,
    faults: bool,
    variable_bounds: bool,
    meta: bool,
}

/// What one process may use.
struct Scope {
    features: Features,
    variables: Vec<String>,
    clocks: Vec<String>,
    channels: Vec<&'static str>,
}

impl Scope {
    fn value(&self, dice: &mut Dice) -> String {
        if dice.chance(50) { dice.below(3).to_string() } else { dice.pick(&self.variables) }
    }

    fn bound(&self, dice: &mut Dice, least: usize) -> String {
        match self.features.variable_bounds && dice.chance(40) {
            true => format!("T * ({} + {least})", dice.pick(&self.variables)),
            false => format!("T * {}", least + dice.below(4 - least)),
        }
    }

    fn test(&self, dice: &mut Dice) -> String {
        match self.features.faults && dice.chance(8) {
            true => format!("2 / {} > 0", dice.pick(&self.variables)),
            false => format!(
                "{} {} {}",
                dice.pick(&self.variables),
                dice.one_of("== | != | < | >="),
                self.value(dice)
            ),
        }
    }

    fn clock_test(&self, dice: &mut Dice, ops: &str, least: usize) -> String {
        let (mut clock, other) = (dice.pick(&self.clocks), dice.pick(&self.clocks));
        if self.features.diagonals && clock != other && dice.chance(60) {
            clock = format!("{clock} - {other}");
        }
        let test = format!("{clock} {} {}", dice.one_of(ops), self.bound(dice, least));
        if dice.chance(8) { format!("({} || {test})", self.test(dice)) } else { test }
    }

    fn update(&self, dice: &mut Dice) -> String {
        let (variable, clock) = (dice.pick(&self.variables), dice.pick(&self.clocks));
        match dice.below(12) {
            0 | 1 => format!("{variable} = {}", self.value(dice)),
            2 => format!("{variable} = ({variable} + 1) % 3"),
            3 if self.features.faults => format!("{variable}{}", dice.one_of("++ | --")),
            4 if self.features.meta => format!("m = {}", self.value(dice)),
            5 if self.features.meta => format!("{variable} = m"),
            6 | 7 if self.features.copies => {
                format!("{clock} = {}{}", dice.pick(&self.clocks), dice.one_of(" |  + T"))
            }
            8 => format!("{clock} = {}", dice.pick(&["T".to_owned(), format!("{variable} % 2 * T")])),
            _ => format!("{clock} = 0"),
        }
    }

    fn edge(&self, dice: &mut Dice) -> String {
        let selects = dice.chance(15);
        let mut guard = Vec::from_iter(dice.chance(30).then(|| self.test(dice)));
        let mut updates = phrases(dice, 2, |dice| self.update(dice));
        let mut channel = if self.channels.is_empty() || dice.chance(55) {
            String::new()
        } else {
            dice.pick(&self.channels)
        };
        if !channel.starts_with('u') {
            let most = 1 + usize::from(dice.chance(30));
            guard.extend(phrases(dice, most, |dice| self.clock_test(dice, "< | <= | == | >= | > | >=", 0)));
        }
        if guard.len() > 1 && dice.chance(50) {
            guard.reverse();
        }
        if channel.ends_with('s') {
            let index = if selects { "i".to_owned() } else { self.value(dice) };
            channel = format!(
                "{channel}[{index}{}]",
                if self.features.faults && dice.chance(20) { "" } else { " % 2" }
            );
        }
        if selects {
            let variable = dice.pick(&self.variables);
            guard.extend(dice.chance(40).then(|| format!("i {} {variable}", dice.one_of("== | != | <="))));
            updates.extend(dice.chance(70).then(|| format!("{variable} = i")));
        }
        let select = if selects { "select i : int[0, 1]; " } else { "" };
        let sync =
            if channel.is_empty() { channel } else { format!("sync {channel}{}; ", dice.one_of("! | ?")) };
        format!("{select}{}{sync}{}", label("guard", &guard, " && "), label("assign", &updates, ", "))
    }

    fn location(&self, dice: &mut Dice, number: usize) -> String {
        let mut invariant = Vec::from_iter(dice.chance(45).then(|| self.clock_test(dice, "< | <= | <=", 1)));
        invariant.extend((number > 0 && dice.chance(8)).then(|| self.test(dice)));
        invariant.extend((number > 0 && dice.chance(3)).then(|| self.clock_test(dice, "> | >=", 0)));
        if invariant.is_empty() {
            format!("l{number}")
        } else {
            format!("l{number} {{ {} }}", invariant.join(" && "))
        }
    }
}

pub fn label(keyword: &str, parts: &[String], separator: &str) -> String {
    if parts.is_empty() { String::new() } else { format!("{keyword} {}; ", parts.join(separator)) }
}

/// The body of a process, with one edge to a line. Its first edges make a ring.
pub fn graph(
    dice: &mut Dice,
    locations: &[String],
    commits: bool,
    mut edge: impl FnMut(&mut Dice) -> String,
) -> String {
    let (mut text, count) = (format!("  state {};\n", locations.join(", ")), locations.len());
    let special = dice.below(count);
    match dice.below(10) {
        0..4 if commits => writeln!(text, "  commit l{special};").unwrap(),
        4 => writeln!(text, "  urgent l{special};").unwrap(),
        _ => {}
    }
    text += "  init l0;\n  trans l0 -> l0 { guard false; }\n";
    for number in 0..count + dice.below(3) {
        let (from, to) = if number < count {
            (number, (number + 1) % count)
        } else {
            (dice.below(count), dice.below(count))
        };
        writeln!(text, "  , l{from} -> l{to} {{ {}}}", edge(dice)).unwrap();
    }
    text + "  ;\n"
}

/// Processes that are `apart` share only binary channels, or all but two of them do.
pub fn network(dice: &mut Dice, apart: bool) -> Sample {
    let diagonals = !apart && dice.chance(20);
    let features = Features {
        diagonals,
        copies: !diagonals && dice.chance(20),
        faults: dice.chance(20),
        variable_bounds: dice.chance(30),
        meta: !apart && dice.chance(15),
    };
    let count = if diagonals { 1 + dice.below(2) } else { 2 + usize::from(dice.chance(35)) };
    let kinds: &[_] =
        if apart && dice.chance(90) { &["a", "cs"] } else { &["a", "cs", "b", "bs", "b", "u", "us", "ub"] };
    let channels = Vec::from_iter((0..1 + dice.below(2)).map(|_| kinds[dice.below(kinds.len())]));
    let mut text =
        "chan a, cs[2]; broadcast chan b, bs[2]; urgent chan u, us[2]; urgent broadcast chan ub;\n"
            .to_owned();
    text += UNIT;
    text += "int[0, 2] g; meta int[0, 2] m;\n";
    if !apart && dice.chance(15) {
        let order =
            dice.one_of("a, b < default < cs, u | default < a, b, bs[1] | cs[0], bs, ub < default < cs[1]");
        writeln!(text, "chan priority {order};").unwrap();
    }
    let mut words = Vocabulary { diagonals, variables: vec!["g".to_owned()], ..Vocabulary::default() };
    words.clocks = names("x", if diagonals { 2 + usize::from(dice.chance(20)) } else { count });
    words.variables.extend(names("v", count));
    writeln!(text, "clock {}; int[0, 2] {};", words.clocks.join(", "), words.variables[1..].join(", "))
        .unwrap();
    let (shares_clocks, commits) =
        (diagonals || dice.chance(if apart { 10 } else { 50 }), dice.chance(if apart { 5 } else { 50 }));
    for process in 0..count {
        let mut variables = vec![format!("v{process}")];
        variables.extend(dice.chance(if apart { 25 } else { 80 }).then(|| "g".to_owned()));
        let clocks = if shares_clocks { words.clocks.clone() } else { vec![format!("x{process}")] };
        let scope = Scope { features, variables, clocks, channels: channels.clone() };
        let locations = Vec::from_iter((0..2 + dice.below(3)).map(|number| scope.location(dice, number)));
        words.places.extend(names(&format!("P{process}.l"), locations.len()));
        let body = graph(dice, &locations, commits, |dice| scope.edge(dice));
        writeln!(text, "process P{process}() {{\n{body}}}").unwrap();
    }
    let separator = if !apart && dice.chance(12) { " < " } else { ", " };
    writeln!(text, "system {};", names("P", count).join(separator)).unwrap();
    words.sample(dice, text)
}
