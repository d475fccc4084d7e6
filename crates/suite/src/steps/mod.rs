//! The operations that `do` and `check` may hold. Each kind is a [`Kind`] in its own module, and a line
//! in [`KINDS`]; the loader, `lint`, the schema and the interpreter know no more of it than that.

mod command;
mod control;
mod device;
mod disturb;
mod explore;
mod judge;
mod listen;
mod measure;
mod observe;
mod ping;
mod selfsim;
mod send;

use wireproof_base::Diagnostic;

use crate::data::shape::alike;
use crate::data::{Data, Shape, Value};
use crate::run::{Outcome, Run};

pub static KINDS: &[&Kind] = &[
    &device::START,
    &device::STOP,
    &device::CONFIGURE,
    &device::RESTORE,
    &device::LINK_DOWN,
    &device::LINK_UP,
    &command::RUN,
    &send::SEND,
    &send::KEEP_SENDING,
    &send::REACT,
    &send::CANCEL,
    &ping::PING,
    &disturb::SEND_MALFORMED,
    &disturb::REPLAY,
    &listen::AWAIT,
    &listen::SILENCE,
    &listen::WAIT,
    &observe::EXPECT,
    &observe::EVENTUALLY,
    &observe::ALWAYS,
    &observe::NEVER,
    &judge::JUDGE,
    &explore::EXPLORE,
    &measure::THROUGHPUT,
    &measure::LATENCY,
    &measure::FRAME_LOSS,
    &measure::BACK_TO_BACK,
    &measure::ADDRESS_CAPACITY,
    &measure::LEARNING_RATE,
    &selfsim::SELFSIM,
    &control::LET,
    &control::IF,
    &control::REPEAT,
    &control::ASSERT,
    &control::RECORD,
    &control::FAIL,
    &control::INCONCLUSIVE,
    &control::SKIP,
];

pub struct Kind {
    /// The key that names the operation.
    pub key: &'static str,
    /// One line for editors.
    pub about: &'static str,
    /// What may stand under the key. `run` gets it checked, with its references expanded.
    pub shape: Shape,
    pub effect: Effect,
    pub run: fn(&mut Run, &Value) -> Outcome,
}

/// What an operation adds to the evidence for a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    /// Does something to a device, and calls [`Run::stimulated`] once that is known to have arrived.
    Stimulus,
    /// Holds what happened against what is expected.
    Check,
    /// Checks that something did not happen, which means nothing without a stimulus.
    NegativeCheck,
    /// A check that gives measurements, under names that are known only then.
    Measurement,
}

/// Checks one operation, and brings it into the form `{key: arguments}`.
pub(crate) fn conform(operation: &mut Value, problems: &mut Vec<Diagnostic>) {
    if let Some(bare) = operation.as_text() {
        *operation = Value::map([(bare, Value::default().at(operation.span))]).at(operation.span);
    }
    let span = operation.span;
    let Data::Map(entries) = &mut operation.data else {
        return problems.push(Diagnostic::error(span, "expected an operation, as in `- wait: 1s`"));
    };
    let [entry] = &mut entries[..] else {
        let error =
            Diagnostic::error(entries.get(1).map_or(span, |second| second.span), "an operation has one key");
        return problems
            .push(error.help("indent its arguments under it, or open the next operation with `- `"));
    };
    match KINDS.iter().find(|kind| alike(kind.key, &entry.key)) {
        Some(kind) => {
            kind.key.clone_into(&mut entry.key);
            kind.shape.conform(&mut entry.value, true, problems);
        }
        None => {
            let keys = || KINDS.iter().map(|kind| kind.key);
            let error = Diagnostic::error(entry.span.or(span), format!("unknown operation `{}`", entry.key));
            let error = error.help(format!("the operations are: {}", keys().collect::<Vec<_>>().join(", ")));
            problems.push(error.suggest(&entry.key, keys()));
        }
    }
}

/// The operations of a conforming list, each with its arguments.
pub fn each(list: &Value) -> impl Iterator<Item = (&'static Kind, &Value)> {
    let entries = list.items().iter().flat_map(Value::entries);
    entries.filter_map(|entry| Some((*KINDS.iter().find(|kind| kind.key == entry.key)?, &entry.value)))
}

/// Every operation of one step of a procedure in the order of the text, nested ones included.
pub fn of_step(step: &Value) -> Vec<(&'static Kind, &Value)> {
    let mut found = Vec::new();
    for list in [&step["do"], &step["check"]] {
        Shape::Steps.visit(list, &mut |shape, nested| {
            if matches!(shape, Shape::Steps) {
                found.extend(each(nested));
            }
        });
    }
    found.sort_by_key(|(_, arguments)| arguments.span);
    found
}

/// Whether a step of a procedure has only words.
pub fn is_prose(step: &Value) -> bool {
    step["do"].items().is_empty() && step["check"].items().is_empty()
}

pub use judge::judgement;

pub(crate) use device::started_by_procedure;
