//! One thread of a search.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use wireproof_zone::Cell;

use super::findings::{Found, Hit};
use super::outlet::Outlet;
use super::shared::Shared;
use super::walk::Walker;
use super::{Ending, Passed};
use crate::budget::Limit;
use crate::graph::{Batch, Explorer, Link, NARROW_MAGNITUDE, Space, Visit};
use crate::{Order, Stats};

/// Successors are stored this many at a time.
const BATCH: usize = 96;
/// The budget is looked at whenever this many more states, or bytes of them, have been met.
const ROUND: u64 = 2048;
const ROUND_BYTES: u64 = 1 << 18;

#[repr(align(128))]
pub(super) struct Worker<'s, 'w, T: Cell> {
    shared: &'w Shared<T>,
    inbox: Receiver<Batch<T>>,
    explorer: Explorer<'s, T>,
    pub passed: Passed<'s, T>,
    pub fired: Vec<bool>,
    outlet: Outlet<'w, T>,
    spare: Vec<Batch<T>>,
    walker: Option<Walker<'s>>,
    rng: fastrand::Rng,
    visited: u64,
    next_round: u64,
}

impl<'s, 'w, T: Cell> Worker<'s, 'w, T> {
    pub fn new(space: &'s Space, shared: &'w Shared<T>, index: usize, inbox: Receiver<Batch<T>>) -> Self {
        let plan = &shared.plan;
        let mut rng = fastrand::Rng::with_seed(plan.seed.wrapping_add(index as u64));
        let walks =
            plan.order == Order::Mixed && !plan.shortest && plan.patience.is_none() && !plan.exhaustive;
        let batches = shared.inboxes.iter().map(|_| Batch::default()).collect();
        let best = vec![None; space.watches.len()];
        Worker {
            shared,
            inbox,
            explorer: Explorer::new(space, plan.mode),
            passed: Passed::new(space, plan),
            fired: vec![
                false;
                if space.network().options.branches { space.network().rules.len() } else { 0 }
            ],
            outlet: Outlet { shared, index, batches, transitions: 0, best, needs: Vec::new() },
            spare: Vec::new(),
            walker: Walker::new(space, rng.fork()).filter(|_| walks),
            rng,
            visited: 0,
            next_round: 0,
        }
    }

    pub fn stats(&self) -> Stats {
        let Worker { passed, visited, outlet, .. } = self;
        let (stored, discrete, bytes) = (passed.stored, passed.discrete(), passed.bytes());
        Stats { stored, visited: *visited, transitions: outlet.transitions, discrete, bytes, seconds: 0.0 }
    }

    pub fn branches(&self) -> &[bool] {
        self.explorer.symbolic.stepper.branches()
    }

    /// Sends the initial states to their owners.
    pub fn seed(&mut self) {
        for (number, state) in (0..).zip(self.explorer.symbolic.space.program.initial_states()) {
            let started = self.explorer.start(&state, &mut |explorer, _| {
                self.outlet.store(explorer, 0, Link::initial(number, explorer.ordinal));
                ControlFlow::Continue(())
            });
            if let Err(fault) = started {
                self.shared.findings.fault(fault, Hit::Stored(Link::initial(number, 0)));
            }
            self.flush(BATCH);
            self.round();
            if self.shared.findings.is_stopped() {
                break;
            }
        }
    }

    pub fn run(&mut self) {
        let order = self.shared.plan.order;
        let depth_first = matches!(order, Order::DepthFirst | Order::RandomDepthFirst);
        while !self.shared.findings.is_stopped() {
            match self.passed.queue.next(&mut self.rng) {
                Some(next) => {
                    if self.passed.load(&next, &mut self.explorer) {
                        self.expand(next.node);
                    }
                    self.flush(if depth_first { 1 } else { BATCH });
                    self.round();
                }
                None => {
                    self.flush(1);
                    if self.passed.queue.is_empty() {
                        self.wait();
                    }
                }
            }
        }
    }

    fn expand(&mut self, node: u32) {
        let Worker { explorer, outlet, fired, shared, .. } = self;
        let (findings, index) = (&shared.findings, outlet.index);
        if shared.plan.mode.local && explorer.frames[0].timed.local.magnitude() > NARROW_MAGNITUDE {
            return findings.stop(Ending::Drifted);
        }
        self.visited += 1;
        let outcome = explorer.expand(&mut |explorer, visit| {
            let link = Link::new(index, node, explorer.ordinal);
            let (Visit::Inside(depth) | Visit::Beyond(depth)) = visit;
            if depth > 0 {
                outlet.transitions += 1;
                if !fired.is_empty() {
                    let frame = &explorer.frames[depth - 1];
                    frame
                        .taken
                        .into_iter()
                        .flat_map(|of| frame.moves.rules(of))
                        .for_each(|rule| fired[rule] = true);
                }
            }
            match visit {
                Visit::Inside(_) => outlet.watch(explorer, depth, link),
                Visit::Beyond(_) => outlet.store(explorer, depth, link),
            }
            match outlet.allows(explorer.ordinal) {
                Ok(()) => ControlFlow::Continue(()),
                Err(limit) => {
                    findings.stop(Ending::Limit(limit));
                    ControlFlow::Break(())
                }
            }
        });
        match outcome {
            Err(trouble) => {
                findings.fault(trouble.fault, Hit::Stored(Link::new(index, node, trouble.ordinal)))
            }
            Ok(()) if explorer.ordinal == 1 && explorer.symbolic.lets_time_diverge() == Ok(false) => {
                findings.time_lock.get_or_init(|| Hit::Stored(Link::new(index, node, 0)));
            }
            Ok(()) => {}
        }
    }

    /// Hands on each batch that has `enough` states or whose owner has nothing to do, and takes in what has come.
    #[inline]
    fn flush(&mut self, enough: usize) {
        let (shared, index) = (self.shared, self.outlet.index);
        let mut flushed = enough == 1;
        for (owner, batch) in self.outlet.batches.iter_mut().enumerate() {
            let count = batch.count();
            if count < enough
                && (count < BATCH / 8 || owner == index || !shared.tallies[owner].0.idle.load(Relaxed))
            {
                continue;
            }
            flushed = true;
            if owner == index {
                self.passed.add_all(batch);
                batch.clear();
            } else {
                shared.outstanding.0.fetch_add(1, AcqRel);
                let full = std::mem::replace(batch, self.spare.pop().unwrap_or_default());
                shared.tallies[owner].0.inbound.fetch_add(full.bytes() as u64, Relaxed);
                shared.inboxes[owner].send(full).expect("every inbox outlives the search");
            }
        }
        while flushed && let Ok(batch) = self.inbox.try_recv() {
            self.accept(batch);
            shared.outstanding.0.fetch_sub(1, AcqRel);
        }
    }

    fn accept(&mut self, mut batch: Batch<T>) {
        self.passed.add_all(&batch);
        self.shared.tallies[self.outlet.index].0.inbound.fetch_sub(batch.bytes() as u64, Relaxed);
        let small = batch.bytes() < 1 << 20;
        batch.clear();
        if small && self.spare.len() < 64 {
            self.spare.push(batch);
        }
    }

    /// Sleeps until a batch comes, which then counts as this thread's work.
    fn wait(&mut self) {
        let (shared, idle) = (self.shared, &self.shared.tallies[self.outlet.index].0.idle);
        if shared.outstanding.0.fetch_sub(1, AcqRel) == 1 {
            return shared.findings.stop(Ending::Exhausted);
        }
        idle.store(true, Relaxed);
        while !shared.findings.is_stopped() {
            if let Ok(batch) = self.inbox.recv_timeout(Duration::from_millis(1)) {
                idle.store(false, Relaxed);
                return self.accept(batch);
            }
        }
    }

    #[inline]
    fn round(&mut self) {
        let work = self.visited + self.outlet.transitions;
        if work >= self.next_round {
            // Large states take longer, and fill memory sooner.
            let size = self.passed.bytes() / self.passed.stored.max(1);
            self.next_round = work + (ROUND_BYTES / size.max(1)).clamp(1, ROUND).min(work + 1);
            if let Err(ending) = self.review() {
                self.shared.findings.stop(ending);
            }
        }
    }

    fn review(&mut self) -> Result<(), Ending> {
        let (shared, stats) = (self.shared, self.stats());
        let tally = &shared.tallies[self.outlet.index].0;
        tally.stored.store(stats.stored, Relaxed);
        tally.visited.store(stats.visited, Relaxed);
        let batches = self.outlet.batches.iter().map(Batch::bytes).sum::<usize>();
        tally.bytes.store(stats.bytes + batches as u64, Relaxed);
        shared.review(0).map_err(Ending::Limit)?;
        if self.passed.is_full() {
            return Err(Ending::Limit(Limit::Size));
        }
        if shared.plan.patience.is_some_and(|patience| stats.transitions > patience) {
            return Err(Ending::Impatient);
        }
        if shared.plan.minds_interleavings && stats.stored > 3 * stats.discrete + 2000 {
            return Err(Ending::Interleavings);
        }
        let walker = self.walker.as_mut();
        if let Some((watch, route)) =
            walker.and_then(|walker| walker.catch_up(shared.started, |watch| shared.findings.is_open(watch)))
        {
            shared.record(watch, Found::Target(Hit::Walked(route)));
        }
        Ok(())
    }
}
