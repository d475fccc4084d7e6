//! What a monitor is fed.

use std::sync::Arc;

/// One slot of an action's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Datum {
    /// A value of the model.
    Plain(i32),
    /// A value from the wire, such as an address, in a slot of a numbered type. Only equality matters.
    Named(u128),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    /// Among the channels of [`crate::Specification::model`].
    pub channel: usize,
    pub arguments: Vec<Datum>,
}

/// Something that the subject sent or received.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// In nanoseconds.
    pub time: u64,
    /// The actions that it can stand for. The model takes one of them.
    pub actions: Vec<Action>,
    /// The number by which findings refer to it.
    pub frame: Option<u64>,
    /// The frame itself, if there is one, for findings to quote.
    pub bytes: Arc<[u8]>,
}

/// Something that was done to the subject, which no frame shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// It was started, and boots at some time from now on.
    Start,
    /// It was stopped, and owes nothing until it is started again.
    Stop,
    LinkDown,
    LinkUp,
}
