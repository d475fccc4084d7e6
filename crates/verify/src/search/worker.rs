//! One thread of a search.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use wireproof_engine::tree::Node;
use wireproof_engine::{Constraint, Fault};
use wireproof_lang::model::Extreme;
use wireproof_zone::{Bound, Cell};

use super::findings::{Findings, Found, Hit};
use super::walk::Walker;
use super::{Ending, Passed, Plan};
use crate::budget::Limit;
use crate::graph::{Batch, Explorer, Link, NARROW_MAGNITUDE, Space, Term, Visit, Watch};
use crate::{Order, Progress, Stats};

/// Successors are stored this many at a time.
const BATCH: usize = 96;
/// The budget is looked at whenever this many more states have been met.
const ROUND: u64 = 2048;

pub(super) struct Shared<T> {
    plan: Plan,
    inboxes: Vec<Sender<Batch<T>>>,
    pub findings: Findings,
    /// The threads that have work, plus the batches on their way. At zero the search is over.
    outstanding: Apart<AtomicUsize>,
    tallies: Vec<Apart<Tally>>,
    started: Instant,
}

/// On cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

#[derive(Default)]
struct Tally {
    idle: AtomicBool,
    stored: AtomicU64,
    visited: AtomicU64,
    bytes: AtomicU64,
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
}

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

/// What a worker does with the states that an expansion meets.
struct Outlet<'w, T> {
    shared: &'w Shared<T>,
    index: usize,
    /// By owner.
    batches: Vec<Batch<T>>,
    transitions: u64,
    best: Vec<Option<Bound>>,
    needs: Vec<Constraint>,
}

impl<T: Cell> Outlet<'_, T> {
    #[inline]
    fn store(&mut self, explorer: &mut Explorer<T>, depth: usize, link: Link) {
        let state = explorer.pack(depth);
        let owner = ((state.hash >> 48) as usize * self.batches.len()) >> 16;
        self.batches[owner].push(state, link);
    }

    #[inline]
    fn watch(&mut self, explorer: &mut Explorer<T>, depth: usize, link: Link) {
        let findings = &self.shared.findings;
        for (index, watch) in
            explorer.symbolic.space.watches.iter().enumerate().filter(|watch| findings.is_open(watch.0))
        {
            let found = match self.measure(explorer, depth, watch) {
                Ok(None) => continue,
                Ok(Some(_)) if watch.aim.term.is_none() => Found::Target(Hit::Stored(link)),
                Ok(value) if value <= self.best[index] => continue,
                Ok(Some(value)) => Found::Extreme(*self.best[index].insert(value), Hit::Stored(link)),
                Err(fault) => Found::Fault(fault, Hit::Stored(link)),
            };
            if findings.record(index, found) && !self.shared.plan.exhaustive {
                findings.stop(Ending::Satisfied);
            }
        }
    }

    /// If the state has a target of `watch`, the greatest value of its term there.
    #[inline]
    fn measure(
        &mut self,
        explorer: &mut Explorer<T>,
        depth: usize,
        watch: &Watch,
    ) -> Result<Option<Bound>, Box<Fault>> {
        let (symbolic, frame) = (&mut explorer.symbolic, &explorer.frames[depth]);
        let (formula, layout) = (&watch.formula, &frame.timed.layout);
        if !symbolic.allows(formula)? {
            return Ok(None);
        }
        if formula.wants_deadlock && !formula.wants_progress {
            let plain = watch.aim.target == Node::Deadlock(true);
            if plain && symbolic.is_always_live(&frame.moves, &mut self.needs)? {
                return Ok(None);
            }
            if !symbolic.space.bisimilar {
                // These zones stand for values that they only simulate, so all that the invariant allows must do.
                let everywhere = symbolic.universe(layout)?;
                let stuck = everywhere
                    .map(|zone| symbolic.satisfying(formula, layout, &zone, &frame.moves))
                    .transpose()?;
                if stuck.is_some_and(|stuck| !stuck.is_empty()) {
                    self.shared.findings.stop(Ending::MayDeadlock);
                }
                return Ok(None);
            }
        }
        let parts = symbolic.satisfying(formula, layout, &frame.timed.zone, &frame.moves)?;
        let sign = |extreme| if extreme == Extreme::Sup { 1 } else { -1 };
        Ok(match (&watch.aim.term, watch.value) {
            _ if parts.is_empty() => None,
            (Some(Term::Integer(extreme, _)), Some(value)) => {
                Some(Bound::at_most(sign(*extreme) * i64::from(symbolic.stepper.evaluate(value)?.0)))
            }
            (Some(Term::Clock(extreme, clock, _)), _) => {
                let x = layout.position(*clock);
                parts
                    .iter()
                    .map(|zone| if *extreme == Extreme::Sup { zone.get(x, 0) } else { zone.get(0, x) })
                    .max()
            }
            _ => Some(Bound::ZERO),
        })
    }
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
            match self.passed.next(order, &mut self.rng) {
                Some(next) => {
                    if self.passed.load(&next, &mut self.explorer) {
                        self.expand(next.node);
                    }
                    self.flush(if depth_first { 1 } else { BATCH });
                    self.round();
                }
                None => {
                    self.flush(1);
                    if self.passed.is_idle() {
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
            if explorer.ordinal < Link::MAX_ORDINAL {
                return ControlFlow::Continue(());
            }
            findings.stop(Ending::Limit(Limit::Size));
            ControlFlow::Break(())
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
        batch.clear();
        if self.spare.len() < 64 {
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
        if work >= self.next_round || self.visited.is_multiple_of(256) {
            self.next_round = work + ROUND;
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
        tally
            .bytes
            .store(stats.bytes + self.outlet.batches.iter().map(Batch::bytes).sum::<usize>() as u64, Relaxed);
        let sum = |part: fn(&Tally) -> &AtomicU64| {
            shared.tallies.iter().map(|tally| part(&tally.0).load(Relaxed)).sum()
        };
        let (stored, visited, bytes) =
            (sum(|tally| &tally.stored), sum(|tally| &tally.visited), sum(|tally| &tally.bytes));
        shared
            .plan
            .budget
            .allows(Progress { stored, visited, bytes, started: shared.started })
            .map_err(Ending::Limit)?;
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
            && shared.findings.record(watch, Found::Target(Hit::Walked(route)))
        {
            return Err(Ending::Satisfied);
        }
        Ok(())
    }
}
