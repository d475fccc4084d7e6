//! The compiled model and its successor function.
//!
//! A model is lowered to a [`tree::Network`], which reductions may rewrite, and then assembled into a
//! [`Program`]. A [`Stepper`] runs it: it lists the [`Moves`] of a discrete state, each with the clock
//! [`Constraint`]s that it needs, and fires them. What to do with those constraints is the caller's business,
//! so checking, refining, judging and simulating all share this one function.
//!
//! [`plain`] is a second, deliberately simple semantics, against which results are replayed.

mod builder;
mod fault;
mod machine;
mod moves;
mod pairing;
pub mod plain;
mod priority;
mod program;
mod selection;
mod stepper;
pub mod store;
pub mod tree;

pub use fault::{Cause, Fault};
pub use machine::Entry;
pub use moves::{Constraint, Label, Move, Moves, Part, Reset};
pub use pairing::{Anywhere, Prune};
pub use program::Program;
pub use selection::Selection;
pub use stepper::Stepper;
pub use tree::Options;
