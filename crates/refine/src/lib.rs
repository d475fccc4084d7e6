//! Trace inclusion, simulation relations and self-similarity of I/O automata.
//!
//! An implementation runs in an environment that the model declares, which is all that is bounded, so a
//! verdict is exact for the inputs of that environment. A full queue makes it inconclusive. Every
//! counterexample has been replayed on the engine's plain semantics.

mod aldebaran;
mod automaton;
mod explicit;
mod inclusion;
mod label;
mod lazy;
mod limits;
pub mod monitor;
mod outcome;
mod pairs;
mod proof;
mod property;
mod reduction;
mod relation;
mod replay;
mod selfsim;
mod shortest;
mod specification;
mod subject;
mod system;

use wireproof_base::Diagnostics;
use wireproof_lang::model::Model;
use wireproof_lang::{DefinitionKind, Document};

pub use aldebaran::Graph;
pub use explicit::{Side, refines_explicit, unroll};
pub use limits::{Semantics, Settings};
pub use outcome::{Event, EventKind, Outcome, Stats};
pub use relation::simulates;
pub use selfsim::{Chain, JOINED, selfsim, selfsim_property};

use automaton::Automaton;
use inclusion::{Inclusion, conclude};
use limits::Budget;
use subject::{ENVIRONMENT, Subject};

/// Checks that every trace of `implementation` is one of `specification`. Each is written as in `Bridge(3)`.
pub fn refines(
    document: &Document,
    implementation: &str,
    specification: &str,
    settings: &Settings,
) -> Result<Outcome, Diagnostics> {
    let sides = [(implementation, implementation), (specification, specification)];
    compare(document, sides, settings, &Budget::new(settings))
}

/// As [`refines`], for a variant of the implementation. `change` makes it from the automaton's processes,
/// followed by its environment's.
pub fn variant_refines(
    document: &Document,
    implementation: &str,
    change: &dyn Fn(&Model) -> Option<Model>,
    specification: &str,
    settings: &Settings,
) -> Result<Outcome, Diagnostics> {
    let budget = Budget::new(settings);
    conclude(Outcome::new(claim(implementation, specification, settings)), |outcome| {
        let mut subject = Subject::new(document, implementation, &[ENVIRONMENT], settings)?;
        subject.model = change(&subject.model)
            .ok_or_else(|| limits::refusal("there is no such variant", "name another"))?;
        let (subject, wanted) =
            (subject.compile()?, Automaton::new(document.instantiate(specification)?, None)?);
        Inclusion::new(&subject, &wanted.groups, settings, &budget, outcome).against(&wanted, specification)
    })
}

/// Checks that no trace of `automaton` trips any of the observers. One that is named without arguments,
/// and has one parameter, is given the number of ports.
pub fn satisfies(
    document: &Document,
    automaton: &str,
    observers: &[String],
    settings: &Settings,
) -> Result<Outcome, Diagnostics> {
    property::holds(document, (automaton, automaton), observers, settings, &Budget::new(settings))
}

/// The names of a document's observers, in order.
pub fn observers(document: &Document) -> Vec<String> {
    let definitions = document.definitions().into_iter();
    definitions.filter(|one| one.kind == DefinitionKind::Observer).map(|one| one.name).collect()
}

/// Each side is given as the model writes it, and as the user is told of it.
fn compare(
    document: &Document,
    [implementation, specification]: [(&str, &str); 2],
    settings: &Settings,
    budget: &Budget,
) -> Result<Outcome, Diagnostics> {
    conclude(Outcome::new(claim(implementation.1, specification.1, settings)), |outcome| {
        let subject = Subject::new(document, implementation.0, &[ENVIRONMENT], settings)?;
        outcome.bounds.clone_from(&subject.bounds);
        let (subject, wanted) =
            (subject.compile()?, Automaton::new(document.instantiate(specification.0)?, None)?);
        Inclusion::new(&subject, &wanted.groups, settings, budget, outcome).against(&wanted, specification.1)
    })
}

fn claim(implementation: &str, specification: &str, settings: &Settings) -> String {
    let seen = if settings.semantics == Semantics::Traces { "traces" } else { "traces and quiescence" };
    format!("{implementation} refines {specification} ({seen})")
}
