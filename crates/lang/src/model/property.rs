//! Claims about behaviour that are written as part of a model: observers and simulation relations.

use std::ops::Range;

use super::{Code, Condition, Listener};

/// A process that only watches. Its edges all receive, and it listens for nothing, so it blocks no action.
/// A cited condition that is false, on an edge whose other conditions hold, is a violation.
#[derive(Clone, Debug)]
pub struct Observer {
    pub process: usize,
    /// The slots of its `per` variables, which the observer itself never writes.
    pub key: Range<usize>,
    /// The actions that its rules name.
    pub watches: Vec<Listener>,
    /// What must hold once nothing more happens.
    pub finally: Code<Vec<Condition>>,
}

/// A relation between the states of two groups of processes, which share their visible actions.
#[derive(Clone, Debug)]
pub struct Relation {
    pub name: String,
    pub from: Range<usize>,
    pub to: Range<usize>,
    /// It has no parameters, changes nothing, and returns whether the relation holds.
    pub function: usize,
}
