//! Test cases from a model, and the mutants that measure them.
//!
//! An [`Automaton`] is the subject of a model's `wire` block, as tables. [`generate`] plans tests over it and
//! writes them as a [`Suite`], and a [`Device`] plays it. Nothing here reads a socket or a clock.

mod automaton;
mod cases;
mod ceilings;
mod device;
mod form;
mod frames;
pub mod mutation;
mod online;
mod plan;
mod relay;
mod script;
mod state;
mod suite;
mod trace;
mod walk;
mod words;
mod yaml;

pub use automaton::Automaton;
pub use cases::generate;
pub use device::Device;
pub use online::explore;
pub use relay::{Relay, RelayDevice};
pub use suite::{BANNER, Case, Gap, Suite, Target};
pub use trace::from_trace;

type Result<T> = std::result::Result<T, wireproof_base::Diagnostic>;
