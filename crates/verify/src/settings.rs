//! How a model is searched.

use std::fmt;

use crate::Budget;

#[derive(Clone, Debug)]
pub struct Settings {
    pub threads: usize,
    pub budget: Budget,
    pub order: Order,
    pub trace: TraceKind,
    /// Those that may be used. Each is used only where it is sound for the queries.
    pub reductions: Vec<Reduction>,
    /// Variables and clocks to drop, which over-approximates the model.
    pub abstracted: Vec<String>,
    pub seed: u64,
    /// Once an `A[]` query has failed, the others that share its search get only a few seconds more.
    pub hurries_after_failure: bool,
    /// The successors that the first, plain search may compute before reductions and threads take over.
    pub warm_up: u64,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            threads: 1,
            budget: Budget::default(),
            order: Order::Mixed,
            trace: TraceKind::Some,
            reductions: Reduction::ALL.to_vec(),
            abstracted: Vec::new(),
            seed: 0,
            hurries_after_failure: false,
            warm_up: 10_000,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Broadly breadth first, with random walks beside it.
    Mixed,
    BreadthFirst,
    DepthFirst,
    RandomDepthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceKind {
    /// Any, with the steps removed that it does not need.
    Some,
    /// One with the fewest steps.
    Shortest,
    /// One that takes the least time.
    Fastest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reduction {
    /// Values that nothing will read, the queries included, are forgotten.
    DeadVariables,
    /// A committed state with only one way on is not stored.
    CommittedChains,
    /// Of the states that differ only by a renaming of equal processes, one is stored.
    Symmetry,
    /// Processes that share nothing keep their own time between synchronisations.
    LocalTime,
}

impl Reduction {
    pub const ALL: [Reduction; 4] =
        [Reduction::DeadVariables, Reduction::CommittedChains, Reduction::Symmetry, Reduction::LocalTime];

    pub fn name(self) -> &'static str {
        match self {
            Reduction::DeadVariables => "dead-variables",
            Reduction::CommittedChains => "committed-chains",
            Reduction::Symmetry => "symmetry",
            Reduction::LocalTime => "local-time",
        }
    }
}

impl fmt::Display for Reduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Settings {
    pub(crate) fn allows(&self, reduction: Reduction) -> bool {
        self.reductions.contains(&reduction)
    }
}
