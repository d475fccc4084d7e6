//! The prose of generated cases, taken from the model's names and clauses.

use std::cmp::Reverse;

use wireproof_lang::model::{Clause, Condition, Direction, Edge, Expr, Model, Type};

use crate::automaton::{Automaton, EdgeId};
use crate::plan::{Boundary, Purpose, Test};
use crate::state::{State, Term};
use crate::walk::{Act, Sketch};
use crate::yaml;

pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub(crate) fn location(automaton: &Automaton, state: &State) -> String {
    let processes = automaton.model().processes.iter().zip(&state.node.slots);
    let names = processes
        .filter(|(process, _)| process.locations.len() > 1)
        .map(|(process, &at)| &*process.locations[at as usize].name);
    let names = names.collect::<Vec<_>>().join(" and ");
    if names.is_empty() { "running".to_owned() } else { format!("in {names}") }
}

/// As in `send: Probing -> Using`.
pub(crate) fn edge_name(automaton: &Automaton, id: EdgeId) -> String {
    rule_name(automaton.model(), id)
}

pub(crate) fn rule_name(model: &Model, (process, edge): EdgeId) -> String {
    let (edge, locations) = (&model.processes[process].edges[edge], &model.processes[process].locations);
    let action = edge.sync.as_ref().map_or("step", |sync| &model.channels[sync.channel].name);
    if locations.len() == 1 {
        return action.to_owned();
    }
    format!("{action}: {} -> {}", locations[edge.source].name, locations[edge.target].name)
}

/// Whether an edge only names a deviation, and is never taken by a conforming device.
pub(crate) fn is_deviation(guard: &[Condition]) -> bool {
    guard.iter().any(|condition| condition.test == Expr::Constant(0))
}

/// The clauses that an edge cites, and for one that the device takes by itself, its source's deadlines.
pub(crate) fn clauses(automaton: &Automaton, id: EdgeId) -> Vec<usize> {
    let edge = automaton.edge(id);
    let is_input = edge.sync.as_ref().is_some_and(|sync| sync.direction == Direction::Receive);
    let deadlines =
        automaton.model().processes[id.0].locations[edge.source].invariant.body.iter().filter(|_| !is_input);
    deadlines.chain(&edge.guard).filter_map(|condition| condition.clause).collect()
}

/// A message in the model's terms. A name that the state holds is called after its variable.
pub(crate) fn message(automaton: &Automaton, state: &State, sketch: &Sketch) -> String {
    let (form, model) = (&automaton.forms[sketch.form], automaton.model());
    let holder = |token| {
        let position = state.names.iter().position(|name| *name == Some(token))?;
        let slot = automaton.specification.numbered_slots()[position].0 - model.processes.len();
        let variable = model.variable_at(slot);
        Some(variable.name.clone() + &variable.ty.part(slot - variable.slot).0)
    };
    let parts = form.slots.iter().zip(&sketch.terms).map(|(slot, &term)| match (term, &slot.ty) {
        (Term::Plain(0), Type::Bool) => format!("not {}", slot.name),
        (Term::Plain(_), Type::Bool) => slot.name.clone(),
        (Term::Plain(value), ty) => format!("{} = {}", slot.name, ty.show(&[value])),
        (Term::Known(token), _) => {
            format!("{} = {}", slot.name, holder(token).unwrap_or("another".to_owned()))
        }
        (Term::Unnamed(..), _) => format!("{} = another", slot.name),
    });
    format!("{}({})", model.channels[form.actions[0].0].name, parts.collect::<Vec<_>>().join(", "))
}

pub(crate) struct Heading {
    /// One word for the id and the file's name.
    pub kind: &'static str,
    pub title: String,
    pub purpose: String,
    pub references: Vec<String>,
}

pub(crate) fn heading(automaton: &Automaton, test: &Test) -> Heading {
    let model = automaton.model();
    let cited = |edges: &[EdgeId]| -> Vec<&Clause> {
        let each = edges.iter().flat_map(|&edge| {
            let mut own: Vec<_> =
                clauses(automaton, edge).into_iter().map(|clause| &model.clauses[clause]).collect();
            own.sort_by_key(|clause| Reverse(clause.level));
            own
        });
        each.collect()
    };
    let refused = if let Purpose::Refusal(edge) = test.purpose { Some(edge) } else { None };
    let last =
        test.walk.edges.iter().rposition(|&edge| refused.is_none_or(|refused| refused == edge)).unwrap_or(0);
    let last = if matches!(test.purpose, Purpose::Ignored(_)) { test.walk.edges.len() } else { last };
    let mut clauses = cited(&test.sequel.edges[last..]);
    let sent = test.walk.acts.iter().rev().find_map(|(_, act)| match &**act {
        Act::Send { sketches, at, edge, .. } if refused.is_none() || refused == *edge => Some((sketches, at)),
        _ => None,
    });
    let place = sent.map(|(_, at)| location(automaton, at)).unwrap_or_default();
    let what =
        sent.and_then(|(sketches, at)| Some(message(automaton, at, sketches.first()?))).unwrap_or_default();
    let clock = |clock: usize| &*model.clocks[clock - 1].name;
    let running = |timers: &[usize]| {
        timers.iter().map(|&timer| format!(", while {} runs", clock(timer))).collect::<String>()
    };
    if let Purpose::Boundary(input, boundary) = test.purpose {
        let is_near = |edge: &&Edge| {
            [automaton.edge(input).source, automaton.edge(input).target].contains(&edge.source)
        };
        let tests_clock = |condition: &&Condition| tests(&condition.test, boundary, automaton);
        let guards = model
            .processes
            .iter()
            .flat_map(|process| &process.edges)
            .filter(is_near)
            .flat_map(|edge| &edge.guard);
        clauses.splice(
            ..0,
            guards
                .filter(tests_clock)
                .filter_map(|condition| Some(&model.clauses[condition.clause?]))
                .take(1),
        );
    }
    let rule = |edge: EdgeId| {
        clauses.first().map_or_else(|| edge_name(automaton, edge), |clause| capitalised(&clause.text))
    };
    let (kind, title, situation) = match &test.purpose {
        Purpose::Undisturbed => {
            ("start", "Starts, and is left alone".to_owned(), "is started, and is sent nothing".to_owned())
        }
        Purpose::Edge(edge) => {
            ("choice", rule(*edge), format!("may take the rule {}", edge_name(automaton, *edge)))
        }
        Purpose::Reaction(edge) => {
            ("reaction", format!("{}: {what} {place}", rule(*edge)), format!("gets {what} {place}"))
        }
        Purpose::Refusal(edge) => ("refusal", rule(*edge), format!("gets {what} twice {place}")),
        Purpose::Boundary(edge, boundary) => {
            let (side, time) = (
                if boundary.after { "after" } else { "before" },
                yaml::time(i64::from(boundary.value) * automaton.unit()),
            );
            let when = format!("just {side} {} reaches {time}", clock(boundary.clock));
            ("timing", format!("{}, {when}", rule(*edge)), format!("gets {what} {place}, {when}"))
        }
        Purpose::Answered(edge, timers) => (
            "repeat",
            format!("{}: {what} twice {place}{}", rule(*edge), running(timers)),
            format!("gets {what} twice {place}{}", running(timers)),
        ),
        Purpose::Ignored(timers) => {
            let title = format!("Ignores other frames {place}{}", running(timers));
            (
                "ignore",
                title,
                format!("gets each frame that the model ignores twice {place}{}", running(timers)),
            )
        }
    };
    let (mut references, mut demands) = (Vec::new(), Vec::new());
    for clause in clauses {
        references.extend((!references.contains(&clause.reference)).then(|| clause.reference.clone()));
        demands.extend((!demands.contains(&&*clause.text)).then_some(&*clause.text));
    }
    demands.truncate(3);
    let demands = if demands.is_empty() { "go on as before".to_owned() } else { demands.join("; ") };
    Heading { kind, title, purpose: format!("The device {situation}. It is to: {demands}."), references }
}

/// Whether a condition compares that clock with that value.
fn tests(test: &Expr, boundary: Boundary, automaton: &Automaton) -> bool {
    match test {
        Expr::ClockCompare { clock, bound, .. } => {
            let name = |at: usize| automaton.model().clocks[at].name.split('[').next();
            name(clock.offset) == name(boundary.clock - 1) && bound.known() == Some(boundary.value)
        }
        Expr::And(parts) | Expr::Or(parts) => parts.iter().any(|part| tests(part, boundary, automaton)),
        _ => false,
    }
}
