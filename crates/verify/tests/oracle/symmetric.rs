//! Random instances of one template that pass identities around. Some phrases treat one identity specially,
//! so that a network is only almost symmetric.

use crate::compare::Sample;
use crate::dice::Dice;
use crate::mixed::{graph, label};
use crate::phrases;

/// `I` stands for an identity, and `F` for the lowest one as a constant.
const DECLARATIONS: &str = "
id_t owner, list[2]; bool flag[id_t], held; int[0, 2] count; clock c[id_t];
chan go[id_t], any; broadcast chan all, to[id_t]; urgent chan now[id_t];
id_t first() { return list[0]; }
id_t either() { if (held) return owner; return list[0]; }
id_t lowest() { for (i : id_t) if (flag[i]) return i; return owner; }
void clear() { for (i : id_t) flag[i] = false; }
void mark(bool &b) { b = !b; }
";
const TESTS: &str = "I == I | I != I | I == I | flag[I] | !flag[I] | held | !held | count < 2 | count == 1 \
    | (held && owner == I) | (exists (j : id_t) flag[j]) | (forall (j : id_t) j == I || !flag[j]) \
    | (sum (j : id_t) flag[j]) < 2";
const UPDATES: &str = "owner = I | owner = I, held = true | owner = F, held = false | peer = I | peer = F \
    | list[0] = I | list[1] = list[0], list[0] = I | list[0] = list[1], list[1] = F | flag[I] = true \
    | flag[I] = false | mark(flag[I]) | clear() | count = (count + 1) % 3 | held = !held";
const ODD_TESTS: &str = "I == F | I != F | I < I | flag[F] | I + I == 2 | lowest() == I | count == I";
const ODD_UPDATES: &str = "flag[F] = true | owner = lowest() | count = I % 3 | owner = F + 1 | c[F] = 0";
const PROPERTIES: &str = "(exists (i : id_t) P(i).lN) | (forall (i : id_t) P(i).lN) | held | count == N \
    | (exists (i : id_t) exists (j : id_t) i != j && P(i).lN && P(j).lN) | (sum (i : id_t) P(i).lN) == N \
    | (exists (i : id_t) P(i).lN && flag[i]) | (exists (i : id_t) P(i).lN && owner == i) | flag[owner] \
    | (exists (i : id_t) P(i).lN && P(i).peer != i) | owner != list[0] | either() == list[1]";
const ODD_PROPERTIES: &str = "P(F).lN | P(F + 1).lN | owner == F | flag[F + 1] | owner > list[0]";
const TIMED_PROPERTIES: &str =
    "deadlock | (exists (i : id_t) P(i).lN && c[i] > N) | (forall (i : id_t) c[i] < N) | c[owner] > N";

struct Phrases {
    /// The chance of a phrase that is not symmetric.
    odd: usize,
    timed: bool,
    identities: &'static str,
    channels: String,
}

fn fill(dice: &mut Dice, phrase: &str, identities: &str) -> String {
    let letter = |letter| match letter {
        'I' => dice.one_of(identities),
        'N' => dice.below(3).to_string(),
        other => other.to_string(),
    };
    phrase.chars().map(letter).collect()
}

impl Phrases {
    fn phrase(&self, dice: &mut Dice, usual: &str, odd: &str) -> String {
        let alternatives = if dice.chance(self.odd) { odd } else { usual };
        dice.one_of(alternatives)
    }

    fn edge(&self, dice: &mut Dice) -> String {
        let selects = dice.chance(25) || !self.identities.contains("id");
        let identities = format!("{}{}", self.identities, if selects { " | e | e | e | e" } else { "" });
        let mut guard = Vec::from_iter(dice.chance(45).then(|| self.phrase(dice, TESTS, ODD_TESTS)));
        let mut updates = phrases(dice, 2, |dice| self.phrase(dice, UPDATES, ODD_UPDATES));
        let channel =
            Vec::from_iter(dice.chance(25).then(|| dice.one_of(&self.channels) + &dice.one_of("! | ?")));
        if self.timed && !channel.iter().any(|channel| channel.starts_with("now")) {
            let clock = if self.identities.contains("id") && dice.chance(90) { "c[id]" } else { "c[I]" };
            guard.extend(dice.chance(35).then(|| format!("{clock} {} N", dice.one_of("> | >= | <= | =="))));
            updates.extend(dice.chance(45).then(|| format!("{clock} = 0")));
        }
        let select = if selects { "select e : id_t; " } else { "" };
        let text =
            label("guard", &guard, " && ") + &label("sync", &channel, "") + &label("assign", &updates, ", ");
        select.to_owned() + &fill(dice, &text, &identities)
    }

    fn property(&self, dice: &mut Dice) -> String {
        let timed = self.timed && dice.chance(20);
        let phrase = self.phrase(dice, if timed { TIMED_PROPERTIES } else { PROPERTIES }, ODD_PROPERTIES);
        format!("{}({})", dice.one_of(" |  | !"), fill(dice, &phrase, ""))
    }
}

pub fn network(dice: &mut Dice) -> Sample {
    let (timed, lowest) = (dice.chance(50), dice.below(2));
    let count = 2 + usize::from(dice.chance(if timed { 15 } else { 60 }));
    let channels = [(); 2].map(|()| dice.one_of("go[I] | any | all | to[I] | now[I]")).join(" | ");
    let identities = [
        "id",
        "id | id | owner",
        "id | id | id | owner | peer",
        "id | id | id | id | owner | first() | either() | (held ? owner : peer)",
    ][dice.below(4)];
    let phrases = Phrases { odd: [0, 0, 12][dice.below(3)], timed, identities, channels };
    let location = |number| match timed && dice.chance(40) {
        true => format!("l{number} {{ c[id] {} }}", dice.one_of("<= 1 | <= 2 | < 2")),
        false => format!("l{number}"),
    };
    let locations = Vec::from_iter((0..3).map(location));
    let commits = dice.chance(30);
    let body = graph(dice, &locations, commits, |dice| phrases.edge(dice));
    let mut text = format!("const int F = {lowest}; typedef int[F, F + {count} - 1] id_t;{DECLARATIONS}");
    text += &format!("process P(const id_t id) {{\n  id_t peer;\n{body}}}\n");
    let served = dice.chance(35);
    if served {
        let server = Phrases { identities: "peer", channels: phrases.channels.clone(), ..phrases };
        let body = graph(dice, &["l0".to_owned(), "l1".to_owned()], commits, |dice| server.edge(dice));
        text += &format!("process Server() {{\n  id_t peer;\n{body}}}\n");
    }
    text += if served { "system P, Server;" } else { "system P;" };
    let mut property = || phrases.property(dice);
    let queries = vec![
        format!("E<> {} && {}", property(), property()),
        format!("E<> {} && {} && {}", property(), property(), property()),
        format!("A[] {} || {} || {}", property(), property(), property()),
        "A[] not deadlock".to_owned(),
        format!("{} --> {}", property(), property()),
        format!("sup{{{}}}: sum (i : id_t) P(i).l1 + flag[i]", property()),
    ];
    let droppable = ["owner", "peer", "flag", "count", "held", "c", "list"].map(String::from).into();
    Sample { file: "random.wp", text, queries, droppable, diagonals: false }
}
