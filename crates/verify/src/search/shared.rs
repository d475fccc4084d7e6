//! The little that the threads of a search have in common.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::Sender;
use std::time::Instant;

use super::findings::{Findings, Found, Hit};
use super::{Ending, Plan};
use crate::Progress;
use crate::budget::Limit;
use crate::graph::Batch;

pub(super) struct Shared<T> {
    pub plan: Plan,
    pub inboxes: Vec<Sender<Batch<T>>>,
    pub findings: Findings,
    /// The threads that have work, plus the batches on their way. At zero the search is over.
    pub outstanding: Apart<AtomicUsize>,
    pub tallies: Vec<Apart<Tally>>,
    pub started: Instant,
}

/// On cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Apart<T>(pub T);

#[derive(Default)]
pub(super) struct Tally {
    pub idle: AtomicBool,
    pub stored: AtomicU64,
    pub visited: AtomicU64,
    pub bytes: AtomicU64,
    /// The bytes in its inbox.
    pub inbound: AtomicU64,
}

impl<T> Shared<T> {
    pub fn new(plan: Plan, inboxes: Vec<Sender<Batch<T>>>, findings: Findings, started: Instant) -> Self {
        let tallies = inboxes.iter().map(|_| Apart::default()).collect();
        Shared {
            plan,
            outstanding: Apart(AtomicUsize::new(inboxes.len())),
            inboxes,
            findings,
            tallies,
            started,
        }
    }

    /// Notes a find, and stops the search if that was all that it needed.
    pub fn record(&self, watch: usize, found: Found<Hit>) {
        let decides =
            matches!(found, Found::Target(_)) && self.plan.decisive.unbounded_shr(watch as u32) & 1 != 0;
        if (self.findings.record(watch, found) || decides) && !self.plan.exhaustive {
            self.findings.stop(Ending::Satisfied);
        }
    }

    /// Holds the threads' tallies, and `more` bytes, against the budget.
    pub fn review(&self, more: u64) -> Result<(), Limit> {
        let sum = |part: fn(&Tally) -> &AtomicU64| {
            self.tallies.iter().map(|tally| part(&tally.0).load(Relaxed)).sum::<u64>()
        };
        let bytes = sum(|tally| &tally.bytes) + sum(|tally| &tally.inbound) + more;
        let (stored, visited) = (sum(|tally| &tally.stored), sum(|tally| &tally.visited));
        self.plan.budget.allows(Progress { stored, visited, bytes, started: self.started })
    }
}
