//! Concrete traces: from the moves that a search found, to exact times, to a replay on the plain semantics.

mod follow;
mod player;
mod shrink;
mod timeline;

use serde::{Deserialize, Serialize};
use wireproof_engine::Part;

pub(crate) use follow::{Arrival, Goal, Leg, Path, follow, reach};
pub use player::Player;
pub(crate) use shrink::shrink;
pub(crate) use timeline::{Schedule, in_time_order, schedule};

/// Where the processes start, and who takes part in each move.
#[derive(Clone, Debug, Default)]
pub(crate) struct Route {
    pub start: Vec<usize>,
    pub moves: Vec<Vec<Part>>,
}

/// A run of a model. Its first step is the initial state, and its last shows the state in which it ends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Trace(pub Vec<Step>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// Since the start, in the model's unit. It is a decimal with few digits, and exact.
    pub time: f64,
    /// The synchronisation or action, as in `deliver[0][1]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// Empty in the first step and the last.
    pub moves: Vec<Movement>,
    /// The variables that it changes, as in `ip[0] = 1`.
    pub changes: Vec<String>,
    /// It is part of the loop that a run repeats for ever.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeats: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Snapshot>,
}

/// One process's share in a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Movement {
    pub process: String,
    pub from: String,
    pub to: String,
    /// Which of the process's edges, from 0.
    pub edge: usize,
    /// The values of the edge's `select`s and parameters, one for each integer in them.
    pub binders: Vec<i32>,
    /// The references of the clauses that the edge cites.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clauses: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// As in `P(1).req`, one for each process.
    pub locations: Vec<String>,
    pub variables: Vec<String>,
    pub clocks: Vec<String>,
}
