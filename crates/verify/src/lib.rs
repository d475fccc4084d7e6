//! Queries, reductions and traces over timed automata.
//!
//! [`check`] answers a model's queries. It starts with a short search of the plain zone graph, which settles
//! small models with the shortest traces. Only if that is not enough does it look for reductions and use every
//! core. Whatever a search finds is followed again in the unreduced model, given exact times, and replayed on
//! the plain semantics before it is reported.

mod answer;
mod budget;
mod check;
mod coverage;
mod extremum;
mod graph;
mod liveness;
mod reduce;
mod safety;
mod search;
mod settings;
pub mod trace;
mod witness;
mod zeno;

pub use answer::{Answer, Stats, Unused};
pub use budget::{Budget, Progress};
pub use check::{check, labels};
pub use coverage::unused;
pub use settings::{Order, Reduction, Settings, TraceKind};
