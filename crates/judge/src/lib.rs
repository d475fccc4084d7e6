//! Timed events held against a model.
//!
//! A [`Specification`] is the automaton that a model's `wire` block names, ready to be followed. A [`Monitor`]
//! follows one subject through [`Event`]s, on any clock. A [`Judge`] turns frames into events for every subject
//! on a link. None of them reads a clock or a socket.

pub mod binding;
mod capture;
mod coverage;
mod event;
mod explain;
mod inert;
mod monitor;
mod numbering;
mod outcome;
mod search;
mod specification;
mod start;
mod state;

pub use capture::{Judge, judge_capture};
pub use coverage::{ClauseCoverage, Coverage, EdgeCoverage};
pub use event::{Action, Datum, Event, Mark};
pub use monitor::{Monitor, Start};
pub use outcome::{Error, Outcome, Settings, Subject};
pub use specification::Specification;

pub mod observers;
