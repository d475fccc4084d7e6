//! Running test cases.
//!
//! [`Run`] interprets one case against a [`World`], and knows neither sockets nor the wall clock.
//! [`Live`] is the world of a real lab, and [`batch`] runs many cases side by side.

pub mod batch;
mod controls;
mod criteria;
mod device;
mod frames;
mod interpreter;
mod live;
mod output;
mod peer;
mod procedure;
mod wiring;
mod world;

pub use frames::{Filter, Task, Trigger};
pub use interpreter::Run;
pub use live::Live;
pub use output::Output;
pub use peer::Peer;
pub use procedure::{describe, execute};
pub use wiring::Placement;
pub use world::{Answer, Frame, Host, JudgeRequest, Judgement, Outcome, Stop, Subject, World};

pub(crate) use controls::{Claim, Origin};
pub(crate) use device::ending;
pub(crate) use frames::time_value;
pub(crate) use interpreter::level;
