//! What the threads of a search have found so far.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock, PoisonError};

use wireproof_engine::Fault;
use wireproof_zone::Bound;

use super::Ending;
use crate::graph::Link;
use crate::trace::Route;

/// Where something was found.
#[derive(Clone, Debug)]
pub(crate) enum Hit {
    Stored(Link),
    Walked(Route),
}

#[derive(Clone, Debug)]
pub(crate) enum Found<Place> {
    Target(Place),
    /// The greatest value of a term so far. For `inf` it is that of the term's negation.
    Extreme(Bound, Place),
    /// The watch's own code faults there.
    Fault(Box<Fault>, Place),
}

enum Stop {
    Plain(Ending),
    Fault(Box<Fault>, Hit),
}

pub(super) struct Findings {
    found: Vec<(AtomicBool, Mutex<Option<Found<Hit>>>)>,
    open: AtomicUsize,
    stop: OnceLock<Stop>,
    pub time_lock: OnceLock<Hit>,
}

impl Findings {
    pub fn new(watches: usize) -> Findings {
        let found = (0..watches).map(|_| Default::default()).collect();
        Findings { found, open: AtomicUsize::new(watches), stop: OnceLock::new(), time_lock: OnceLock::new() }
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.stop.get().is_some()
    }

    /// The first reason to stop is the one that counts.
    pub fn stop(&self, ending: Ending) {
        let _ = self.stop.set(Stop::Plain(ending));
    }

    pub fn fault(&self, fault: Box<Fault>, hit: Hit) {
        let _ = self.stop.set(Stop::Fault(fault, hit));
    }

    #[inline]
    pub fn is_open(&self, watch: usize) -> bool {
        !self.found[watch].0.load(Relaxed)
    }

    /// Notes a find, and says whether every watch is now closed.
    pub fn record(&self, watch: usize, new: Found<Hit>) -> bool {
        let (closed, found) = &self.found[watch];
        let mut found = found.lock().unwrap_or_else(PoisonError::into_inner);
        match (&*found, &new) {
            (Some(Found::Target(_) | Found::Fault(..)), _) => false,
            (Some(Found::Extreme(best, _)), Found::Extreme(value, _)) if value <= best => false,
            (_, Found::Extreme(..)) => {
                *found = Some(new);
                false
            }
            _ => {
                *found = Some(new);
                closed.store(true, Relaxed);
                self.open.fetch_sub(1, Relaxed) == 1
            }
        }
    }

    /// The ending, what each watch found, and a time lock, with the routes to them.
    pub fn finish(&self, route: impl Fn(Hit) -> Route) -> (Ending, Vec<Option<Found<Route>>>, Option<Route>) {
        let ending = match self.stop.get().expect("a search stops for a reason") {
            Stop::Plain(ending) => ending.clone(),
            Stop::Fault(fault, hit) => Ending::Fault(fault.clone(), route(hit.clone())),
        };
        let found = self.found.iter().map(|(_, found)| {
            Some(match found.lock().unwrap_or_else(PoisonError::into_inner).take()? {
                Found::Target(hit) => Found::Target(route(hit)),
                Found::Extreme(bound, hit) => Found::Extreme(bound, route(hit)),
                Found::Fault(fault, hit) => Found::Fault(fault, route(hit)),
            })
        });
        (ending, found.collect(), self.time_lock.get().cloned().map(&route))
    }
}
