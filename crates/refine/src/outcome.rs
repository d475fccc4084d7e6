//! The answer to one question, and the evidence for it.

use wireproof_base::Verdict;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Pairs of a state of the implementation and what the specification makes of a trace to it.
    pub stored: u64,
    /// The pairs whose steps were followed.
    pub visited: u64,
    /// States of the implementation with its environment. Each thread counts its own.
    pub states: u64,
}

impl std::ops::AddAssign for Stats {
    fn add_assign(&mut self, other: Stats) {
        self.stored += other.stored;
        self.visited += other.visited;
        self.states += other.states;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Input,
    Output,
    /// No part of the trace, but it shows how the trace comes about.
    Internal,
    /// Nothing is due.
    Quiescence,
}

/// One step of a counterexample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub kind: EventKind,
    pub name: String,
    /// One value for each slot of the action's parameters.
    pub arguments: Vec<i32>,
    /// As a model would write it.
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// The claim, in words.
    pub query: String,
    pub verdict: Verdict,
    /// Why it fails, or is inconclusive.
    pub reason: Option<String>,
    pub stats: Stats,
    /// A run of the implementation that shows a failure. It has been replayed on the plain semantics.
    pub run: Vec<Event>,
    /// The environment and the constants that a pass rests on.
    pub bounds: Vec<String>,
    /// The techniques that the search used.
    pub reductions: Vec<&'static str>,
    /// What follows from the verdict, and what does not.
    pub remarks: Vec<String>,
}

impl Outcome {
    pub(crate) fn new(query: String) -> Outcome {
        Outcome {
            query,
            verdict: Verdict::Inconclusive,
            reason: None,
            stats: Stats::default(),
            run: Vec::new(),
            bounds: Vec::new(),
            reductions: Vec::new(),
            remarks: Vec::new(),
        }
    }

    /// The part of the run that the environment sees.
    pub fn trace(&self) -> impl Iterator<Item = &Event> {
        self.run.iter().filter(|event| event.kind != EventKind::Internal)
    }
}
