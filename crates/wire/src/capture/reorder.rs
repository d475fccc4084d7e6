//! Puts back in order what was recorded slightly out of it, as happens on a card with several queues.

use std::collections::VecDeque;

/// The most items that are held back, which keeps memory flat on a busy link.
const MAX_HELD: usize = 4096;

/// A queue that gives out items by time, and those of one time in the order in which they came.
#[derive(Clone, Debug)]
pub struct Reorder<T> {
    held: VecDeque<(u64, T)>,
    window: u64,
}

impl<T> Reorder<T> {
    /// An item is held until one that is `window` later has come. One that comes later still leaves the
    /// queue out of order, which the caller can see from its time.
    pub fn new(window: u64) -> Reorder<T> {
        Reorder { held: VecDeque::new(), window }
    }

    #[inline]
    pub fn push(&mut self, time: u64, item: T) {
        if self.held.back().is_none_or(|(latest, _)| *latest <= time) {
            self.held.push_back((time, item));
        } else {
            self.held.insert(self.held.partition_point(|(held, _)| *held <= time), (time, item));
        }
    }

    /// The earliest item, once nothing earlier is expected.
    #[inline]
    pub fn pop_ready(&mut self) -> Option<(u64, T)> {
        let waited = self.held.back()?.0 - self.held.front()?.0;
        if waited >= self.window || self.held.len() > MAX_HELD { self.pop() } else { None }
    }

    /// The earliest item, for when no more will come.
    #[inline]
    pub fn pop(&mut self) -> Option<(u64, T)> {
        self.held.pop_front()
    }
}
