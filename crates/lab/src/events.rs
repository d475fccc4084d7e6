//! Waiting for something to happen in a lab, without sleeping for a fixed time.

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant, SystemTime};

use crate::lock;

/// The time since the Unix epoch, on the clock that stamps frames.
pub fn now() -> Duration {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

/// Counts a lab's frames, output and exits, so that none can slip between a look and a wait.
#[derive(Clone, Default)]
pub struct Events(Arc<(Mutex<u64>, Condvar)>);

impl Events {
    pub(crate) fn notify(&self) {
        *lock(&self.0.0) += 1;
        self.0.1.notify_all();
    }

    /// Calls `look` at once, after each event, and a last time at the deadline.
    pub fn wait<T>(&self, deadline: Instant, mut look: impl FnMut() -> Option<T>) -> Option<T> {
        let (count, changed) = &*self.0;
        loop {
            let seen = *lock(count);
            let left = deadline.saturating_duration_since(Instant::now());
            if let Some(found) = look() {
                return Some(found);
            }
            if left.is_zero() {
                return None;
            }
            let left = deadline.saturating_duration_since(Instant::now());
            drop(changed.wait_timeout_while(lock(count), left, |count| *count == seen));
        }
    }
}
