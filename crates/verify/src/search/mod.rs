//! The exhaustive search, on any number of threads.
//!
//! Each thread owns the discrete states with certain hashes: it alone stores and expands them, and it sends
//! the successors that it does not own to their owners in batches. So the store needs no locks, and threads
//! share little but those batches.

mod findings;
mod outlet;
mod passed;
mod queue;
mod retrace;
mod shared;
mod walk;
mod worker;

use std::sync::mpsc;
use std::time::Instant;

use wireproof_engine::Fault;
use wireproof_zone::Cell;

pub(crate) use findings::{Found, Hit};
pub(crate) use passed::Passed;

use crate::budget::Limit;
use crate::graph::{Link, Mode, Space};
use crate::trace::Route;
use crate::{Budget, Order, Settings, Stats, TraceKind};
use findings::Findings;
use shared::Shared;
use worker::Worker;

/// Threads recurse over a model's code, which may be nested deeply.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub threads: usize,
    pub mode: Mode,
    pub order: Order,
    /// Find the paths with the fewest steps.
    pub shortest: bool,
    /// Stop after this many successors.
    pub patience: Option<u64>,
    /// Stop if discrete states turn out to have many zones each.
    pub minds_interleavings: bool,
    /// A bit for each watch whose target ends the search.
    pub decisive: u64,
    /// Go on when nothing is left to look for.
    pub exhaustive: bool,
    pub budget: Budget,
    pub seed: u64,
}

/// Why a search stopped.
#[derive(Clone, Debug)]
pub(crate) enum Ending {
    /// No state is left.
    Exhausted,
    /// Every target has been reached, or a decisive one.
    Satisfied,
    Limit(Limit),
    /// The moves of the state that the route leads to run into a fault.
    Fault(Box<Fault>, Route),
    Impatient,
    Interleavings,
    /// A state would be deadlocked at some clock values, and these zones cannot tell if they are reached.
    MayDeadlock,
    /// Local times have drifted too far apart for the zones' entries.
    Drifted,
}

#[derive(Debug)]
pub(crate) struct Report {
    pub ending: Ending,
    pub stats: Stats,
    /// For each watch.
    pub found: Vec<Option<Found<Route>>>,
    /// The way to a state that has no successor and in which time stops.
    pub time_lock: Option<Route>,
    /// Which rules, and which of the program's branches, have run.
    pub rules: Vec<bool>,
    pub branches: Vec<bool>,
}

impl Plan {
    /// A search with no reductions and no end but its own.
    pub fn new(settings: &Settings) -> Plan {
        let shortest = settings.trace == TraceKind::Shortest;
        Plan {
            threads: if shortest { 1 } else { settings.threads },
            mode: Mode::default(),
            order: if shortest { Order::BreadthFirst } else { settings.order },
            shortest,
            patience: None,
            minds_interleavings: false,
            decisive: 0,
            exhaustive: false,
            budget: settings.budget,
            seed: settings.seed,
        }
    }
}

pub(crate) fn search(space: &Space, plan: Plan) -> Report {
    if space.is_narrow() { search_with::<i32>(space, plan).0 } else { search_with::<i64>(space, plan).0 }
}

/// Also gives the store, by partition.
pub(crate) fn search_with<T: Cell>(space: &Space, plan: Plan) -> (Report, Vec<Passed<'_, T>>) {
    let threads = plan.threads.clamp(1, Link::MAX_PARTITIONS);
    let (senders, receivers): (Vec<_>, Vec<_>) = (0..threads).map(|_| mpsc::channel()).unzip();
    let started = Instant::now();
    let shared = Shared::new(plan, senders, Findings::new(space.watches.len()), started);
    let mut workers: Vec<Worker<T>> = receivers
        .into_iter()
        .enumerate()
        .map(|(index, inbox)| Worker::new(space, &shared, index, inbox))
        .collect();
    workers[0].seed();
    std::thread::scope(|scope| {
        let (first, others) = workers.split_first_mut().expect("there is a thread");
        for worker in others {
            let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
            builder.spawn_scoped(scope, || worker.run()).expect("the system can start a thread");
        }
        first.run();
    });

    let mut stats = Stats { seconds: started.elapsed().as_secs_f64(), ..Stats::default() };
    let (mut rules, mut branches) =
        (vec![false; space.network().rules.len()], vec![false; space.program.branches().len()]);
    let merge =
        |all: &mut [bool], more: &[bool]| all.iter_mut().zip(more).for_each(|(all, more)| *all |= more);
    let stores = workers.into_iter().map(|worker| {
        stats += worker.stats();
        merge(&mut rules, &worker.fired);
        merge(&mut branches, worker.branches());
        worker.passed
    });
    let stores: Vec<Passed<T>> = stores.collect();
    let route = |hit: Hit| hit.route(space, plan.mode, &stores);
    let (ending, found, time_lock) = shared.findings.finish(route);
    (Report { ending, stats, found, time_lock, rules, branches }, stores)
}

impl Report {
    /// That of a search that could not start.
    pub fn empty(ending: Ending, watches: usize) -> Report {
        let (stats, time_lock, rules, branches) = Default::default();
        Report { ending, stats, found: vec![None; watches], time_lock, rules, branches }
    }
}
