//! Random programs: functions, references, records, arrays, loops, jumps and operands with side effects.

use super::dice::Dice;

const GLOBALS: &str = "typedef int[-4, 4] small; typedef struct { small p; small q[2]; } Pair;
small a = 1, b = -2, list[3] = { 2, 0, -1 }, grid[2][1..2]; bool flag; int[0, 2] k; int[0, 3] steps;
Pair one = { 3, { 1, 2 } }, two[2]; const small TABLE[3] = { 2, -3, 1 };
";

struct Writer<'d> {
    dice: &'d mut Dice,
    /// The functions so far, and whether each leaves the state alone.
    functions: Vec<bool>,
    /// What the current code can assign, and what else it can read.
    locals: Vec<String>,
    counters: Vec<String>,
    pure: bool,
    /// Nothing keeps values and indices in range.
    reckless: bool,
    in_function: bool,
    in_loop: bool,
    names: usize,
}

impl Writer<'_> {
    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn index(&mut self, count: usize, depth: usize) -> String {
        match self.dice.below(4) {
            _ if depth == 0 => self.dice.below(count).to_string(),
            0 if count == 3 => "k".to_owned(),
            1 if self.reckless && self.dice.chance(20) => format!("k + {}", self.value(depth - 1)),
            _ => format!("abs({}) % {count}", self.value(depth - 1)),
        }
    }

    fn record(&mut self, depth: usize) -> String {
        if self.dice.chance(40) { "one".to_owned() } else { format!("two[{}]", self.index(2, depth)) }
    }

    fn global(&mut self, depth: usize) -> String {
        match self.dice.below(8) {
            0 | 1 => format!("list[{}]", self.index(3, depth)),
            2 => format!("grid[{}][1 + {}]", self.index(2, depth), self.index(2, depth)),
            3 => format!("{}.p", self.record(depth)),
            4 => format!("{}.q[{}]", self.record(depth), self.index(2, depth)),
            _ => self.dice.one_of("a | b"),
        }
    }

    /// Something to assign, if the current code may assign anything.
    fn target(&mut self, depth: usize) -> Option<String> {
        match self.pure || self.dice.chance(40) {
            true if !self.locals.is_empty() => Some(self.dice.pick(&self.locals)),
            _ => (!self.pure).then(|| self.global(depth)),
        }
    }

    fn small(&mut self, depth: usize) -> String {
        match self.dice.below(10) {
            0..3 => self.global(depth),
            3 if self.reckless => format!("k + {}", self.value(depth)),
            _ => format!("{} % 5", self.value(depth)),
        }
    }

    fn assignment(&mut self, depth: usize) -> String {
        let Some(target) = self.target(depth) else { return self.value(depth) };
        match self.dice.below(10) {
            0 if self.reckless => self.dice.pick(&[format!("{target}++"), format!("--{target}")]),
            1 if self.reckless => {
                format!("{target} {} {}", self.dice.one_of("+= | -= | *= | /="), self.value(depth))
            }
            2 => {
                format!("{target} {} (1 + abs({}) % 3)", self.dice.one_of("%= | /= | >>="), self.value(depth))
            }
            3 if !self.pure => format!("k = {}", self.index(3, depth)),
            4 if !self.pure => format!("flag = {}", self.value(depth)),
            _ => format!("{target} = {}", self.small(depth)),
        }
    }

    fn call(&mut self, depth: usize) -> String {
        let number = self.dice.below(self.functions.len() + 1);
        match (self.functions.get(number).copied(), self.target(depth)) {
            (Some(true), _) => {
                format!("f{number}({}, {}, {})", self.small(depth), self.global(depth), self.record(depth))
            }
            (Some(false), Some(target)) if !self.pure => {
                format!("f{number}({}, {target}, {})", self.small(depth), self.record(depth))
            }
            _ => format!("made({}).q[{}]", self.small(depth), self.index(2, depth)),
        }
    }

    fn value(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            let names = [&self.locals[..], &self.counters].concat();
            return match self.dice.below(4) {
                0 | 1 if !names.is_empty() => self.dice.pick(&names),
                2 => self.dice.one_of("0 | 1 | 2 | 3 | (-1) | (-4) | k | flag"),
                _ => self.global(0),
            };
        };
        let (left, right) = (self.value(depth), self.value(depth));
        let text = match self.dice.below(16) {
            0 | 1 => {
                format!("{left} {} {right}", self.dice.pick(&["+", "-", "*", "&", "|", "^", "<?", ">?"]))
            }
            2 if self.reckless => {
                format!("(k - {left}) {} {right}", self.dice.one_of("/ | % | << | >> | * 700000000 +"))
            }
            2 => format!("{left} {} (abs({right}) % 3 + 1)", self.dice.one_of("/ | % | << | >>")),
            3 | 4 => format!("{left} {} {right}", self.dice.one_of("< | <= | == | != | >= | >")),
            5 | 6 => format!("{left} {} {right}", self.dice.one_of("&& | || | imply")),
            7 => format!("{left} ? {right} : {}", self.value(depth)),
            8 => format!("{} {left}", self.dice.one_of("! | - | ~")),
            9 => {
                let (name, kind) = (self.fresh(), self.dice.one_of("forall | exists | sum"));
                let pure = std::mem::replace(&mut self.pure, true);
                let locals = std::mem::take(&mut self.locals);
                self.counters.push(name.clone());
                let body = self.value(depth);
                self.counters.pop();
                (self.pure, self.locals) = (pure, locals);
                format!(
                    "{kind} ({name} : {}) {body}",
                    self.dice.one_of("int[0, 2] | int[-1, 1] | int[0, 70]")
                )
            }
            10 | 11 => self.assignment(depth),
            12 | 13 => self.call(depth),
            14 => format!("{} {} {}", self.record(depth), self.dice.one_of("== | !="), self.record(depth)),
            _ => format!("TABLE[{}] + {}", self.index(3, depth), self.global(depth)),
        };
        format!("({text})")
    }

    fn block(&mut self, depth: usize) -> String {
        let outer = self.locals.len();
        let mut text = "{\n".to_owned();
        if self.dice.chance(40) {
            let (name, value) = (self.fresh(), self.small(1));
            let (declaration, part) = match self.dice.below(6) {
                0 => (format!("small {name};"), ""),
                1 => (format!("small {name}[3] = {{ 1, {value}, 2 }};"), "[k]"),
                2 => (format!("Pair {name}[2];"), "[k % 2].q[flag]"),
                _ => (format!("small {name} = {value};"), ""),
            };
            text += &(declaration + "\n");
            self.locals.push(name + part);
        }
        (0..=self.dice.below(3)).for_each(|_| text += &(self.statement(depth) + "\n"));
        self.locals.truncate(outer);
        text + "}"
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.dice.below(if depth == 0 { 7 } else { 12 }) {
            0 if self.in_loop => format!("if ({}) {};", self.value(1), self.dice.one_of("break | continue")),
            1 if self.in_function => format!("if ({}) return {};", self.value(1), self.small(1)),
            2 if !self.pure => {
                let made = format!("made({})", self.small(1));
                let chosen = format!("{} ? one : {}", self.value(1), self.record(1));
                let from = [self.record(2), made, chosen];
                format!("{} = {};", self.record(2), self.dice.pick(&from))
            }
            3 => format!("{};", self.call(1)),
            7 | 8 => {
                format!("if ({}) {} else {}", self.value(2), self.block(depth - 1), self.block(depth - 1))
            }
            9.. => {
                let (name, outer) = (self.fresh(), std::mem::replace(&mut self.in_loop, true));
                self.counters.push(name.clone());
                let body = self.block(depth - 1);
                self.counters.pop();
                self.in_loop = outer;
                match self.dice.below(4) {
                    0 => format!("{{ int {name}; for ({name} = 0; {name} < k; {name}++) {body} }}"),
                    1 => format!("{{ int {name} = 2; do {body} while ({name}-- > k); }}"),
                    2 => format!("{{ int {name}; while (++{name} < 3 && {}) {body} }}", self.value(1)),
                    _ => format!("for ({name} : int[0, 2]) {body}"),
                }
            }
            _ => format!("{};", self.assignment(2)),
        }
    }

    fn function(&mut self) -> String {
        (self.pure, self.in_function) = (self.dice.chance(40), true);
        self.locals = ["x", "r.p", "r.q[k % 2]"].map(String::from).into();
        if self.pure { &mut self.counters } else { &mut self.locals }.push("y".to_owned());
        let (body, result) = (self.block(1), self.small(1));
        let constant = if self.pure { "const " } else { "" };
        let head = format!("small f{}(small x, {constant}small &y, Pair r)", self.functions.len());
        self.functions.push(self.pure);
        (self.locals, self.counters, self.in_function) = (Vec::new(), Vec::new(), false);
        format!("{head} {{\n{body}\nreturn {result};\n}}\n")
    }
}

/// A model of one automaton that takes three steps.
pub fn program(dice: &mut Dice) -> String {
    let (reckless, (functions, locals, counters)) = (dice.chance(35), Default::default());
    let mut writer = Writer {
        dice,
        functions,
        locals,
        counters,
        pure: false,
        reckless,
        in_function: false,
        in_loop: false,
        names: 0,
    };
    let mut text = GLOBALS.to_owned() + "Pair made(small x) { Pair p = { x, { a, -x } }; return p; }\n";
    (0..writer.dice.below(4)).for_each(|_| text += &writer.function());
    text += "automaton P {\n";
    for _ in 0..2 {
        (writer.pure, writer.counters) = (true, vec!["s".to_owned()]);
        let guard = if writer.dice.chance(50) { writer.value(2) } else { "true".to_owned() };
        writer.pure = false;
        let body = writer.block(2);
        text +=
            &format!("internal go select s : int[0, 1] when steps < 3 && {guard} {{ steps++;\n{body}\n}}\n");
    }
    text + "}\nsystem P;\n"
}
