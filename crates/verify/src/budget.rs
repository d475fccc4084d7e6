//! The time and memory that a check may use.

use std::fmt;
use std::time::Instant;

#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub deadline: Option<Instant>,
    /// For stored and waiting states, in bytes.
    pub memory: Option<u64>,
    /// Called many times a second while a search runs.
    pub progress: Option<fn(Progress)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub stored: u64,
    pub visited: u64,
    pub bytes: u64,
    pub started: Instant,
}

/// What ended a search early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Time,
    Memory,
    /// A thread's table, or the successors of one state, cannot be numbered any further.
    Size,
}

impl Budget {
    pub(crate) fn allows(&self, progress: Progress) -> Result<(), Limit> {
        self.progress.inspect(|report| report(progress));
        if self.memory.is_some_and(|memory| progress.bytes > memory) {
            return Err(Limit::Memory);
        }
        if self.is_late() { Err(Limit::Time) } else { Ok(()) }
    }

    pub(crate) fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Limit::Time => "the time limit was reached (--timeout)",
            Limit::Memory => "the memory limit was reached (--max-memory)",
            Limit::Size => "there are more states than one thread can number; use more --threads",
        })
    }
}
