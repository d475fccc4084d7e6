//! The reduced search: depth first, over stubborn sets, on several threads.
//!
//! A large search is split into jobs by the first inputs of a trace, whose order no reduction changes.
//! Threads share nothing but the number of the next job. Each keeps its tables from job to job, and drops
//! them when they grow large, which can only repeat work.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use wireproof_engine::store::hash;

use crate::automaton::Automaton;
use crate::label::{HIDDEN, LabelId, Labels, QUIET};
use crate::limits::{Budget, Result, Semantics, Settings};
use crate::outcome::Stats;
use crate::pairs::{Pair, Pairs};
use crate::reduction::Stubborn;
use crate::shortest::Run;
use crate::specification::{Set, Specification};
use crate::system::{OVERFLOW, State, Step, System, Transitions};

/// A search with fewer pairs is not split.
const SMALL: u64 = 20_000;
const JOBS: u32 = 256;
/// The inputs that decide which job a trace belongs to.
const DECIDING_INPUTS: u32 = 2;
/// Tables with more bytes are dropped between jobs.
const KEPT_BYTES: usize = 256 << 20;

/// The stage of a pair all of whose continuations belong to the job. Before that, a stage holds the job,
/// a hash of the inputs so far, and the number still to come.
const OWNED: u32 = 0;

fn first_stage(job: u32) -> u32 {
    job << 16 | DECIDING_INPUTS
}

/// The stage after an input, unless another job has that trace.
fn next_stage(stage: u32, label: LabelId, labels: &Labels) -> Option<u32> {
    if stage == OWNED || !labels.get(label).input {
        return Some(stage);
    }
    let (job, history, left) = (stage >> 16, stage >> 2 & 0x3fff, (stage & 3) - 1);
    let words: Vec<u32> = [history].into_iter().chain(labels.text(label).bytes().map(u32::from)).collect();
    let history = (hash(&words) >> 32) as u32 & 0x3fff;
    if left > 0 { Some(job << 16 | history << 2 | left) } else { (history % JOBS == job).then_some(OWNED) }
}

struct Visit {
    pair: Pair,
    stage: u32,
    /// The steps still to follow.
    steps: Range<usize>,
    /// No step of the state is left out.
    complete: bool,
    /// The step that led here.
    by: Step,
}

struct Worker<'a, S> {
    system: System<'a>,
    specification: S,
    labels: Labels,
    /// The word of a pair says whether it is on the stack.
    pairs: Pairs,
    stack: Vec<Visit>,
    visited: u64,
}

enum End {
    Holds,
    Refused(Run),
    TooLarge,
}

pub(crate) struct Proof<'a, F> {
    pub automaton: &'a Automaton,
    pub stubborn: Option<&'a Stubborn>,
    /// Makes a specification for each thread.
    pub specification: F,
    pub settings: &'a Settings,
    pub budget: &'a Budget,
}

impl<'a, S: Specification, F: Fn() -> S + Sync> Proof<'a, F> {
    /// A run that the specification refuses, if there is one.
    pub fn search(&self, stats: &mut Stats) -> Result<Option<Run>> {
        let mut worker = self.worker();
        let end = worker.job(OWNED, SMALL, self.settings.semantics, self.budget, 1);
        if !matches!(end, Ok(End::TooLarge)) {
            *stats += worker.stats();
            return end.map(|end| if let End::Refused(run) = end { Some(run) } else { None });
        }
        drop(worker);
        let (next, threads) = (AtomicU32::new(0), self.settings.threads.clamp(1, JOBS as usize));
        let mut ends: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..threads).map(|_| scope.spawn(|| self.work(&next, threads))).collect();
            threads.into_iter().map(|thread| thread.join().expect("a search does not panic")).collect()
        });
        self.budget.settled.store(false, Ordering::Relaxed);
        ends.iter().for_each(|(_, _, part)| *stats += *part);
        ends.sort_by_key(|(first, ..)| !first);
        ends.swap_remove(0).1
    }

    fn worker(&self) -> Worker<'a, S> {
        Worker {
            system: System::new(self.automaton, self.stubborn),
            specification: (self.specification)(),
            labels: Labels::default(),
            pairs: Pairs::default(),
            stack: Vec::new(),
            visited: 0,
        }
    }

    /// Takes jobs until there are none, and says whether this thread was the first to end the search.
    fn work(&self, next: &AtomicU32, threads: usize) -> (bool, Result<Option<Run>>, Stats) {
        let (mut worker, mut stats) = (self.worker(), Stats::default());
        let end = loop {
            let job = next.fetch_add(1, Ordering::Relaxed);
            if job >= JOBS {
                break Ok(None);
            }
            if worker.bytes() > KEPT_BYTES.min(self.budget.memory / 4 / threads) {
                stats += worker.stats();
                worker = self.worker();
            }
            match worker.job(first_stage(job), u64::MAX, self.settings.semantics, self.budget, threads) {
                Ok(End::Refused(run)) => break Ok(Some(run)),
                Ok(_) => {}
                Err(stop) => break Err(stop),
            }
        };
        stats += worker.stats();
        let first = !matches!(end, Ok(None)) && !self.budget.settled.swap(true, Ordering::Relaxed);
        (first, end, stats)
    }
}

impl<S: Specification> Worker<'_, S> {
    fn stats(&self) -> Stats {
        Stats { stored: self.pairs.stored(), visited: self.visited, states: self.system.count() as u64 }
    }

    fn bytes(&self) -> usize {
        self.system.bytes() + self.specification.bytes() + self.pairs.bytes() + size_of_val(&self.stack[..])
    }

    fn job(
        &mut self,
        stage: u32,
        most: u64,
        semantics: Semantics,
        budget: &Budget,
        threads: usize,
    ) -> Result<End> {
        let start = self.specification.start(&mut self.labels)?;
        let mut steps_taken = 0u32;
        for state in self.system.initial()? {
            self.enter(Step { label: HIDDEN, target: state }, start, stage)?;
            while let Some(visit) = self.stack.last_mut() {
                let Some(index) = visit.steps.next() else {
                    self.pairs.set_word(visit.pair, 0);
                    self.stack.pop();
                    continue;
                };
                let (step, set) = (self.system.list()[index], self.pairs.get(visit.pair).1);
                if step.target == OVERFLOW {
                    return Err(self.system.overflow());
                }
                let Some(stage) = next_stage(visit.stage, step.label, &self.labels) else { continue };
                let set = match step.label {
                    HIDDEN => Some(set),
                    QUIET if semantics == Semantics::Traces => continue,
                    label => self.specification.after(set, label, &mut self.labels)?,
                };
                let Some(set) = set else { return Ok(End::Refused(self.run(step))) };
                self.enter(step, set, stage)?;
                if steps_taken.is_multiple_of(1024) {
                    budget.check(self.bytes().saturating_mul(threads))?;
                    if self.visited > most {
                        return Ok(End::TooLarge);
                    }
                }
                steps_taken = steps_taken.wrapping_add(1);
            }
        }
        Ok(End::Holds)
    }

    #[inline]
    fn enter(&mut self, by: Step, set: Set, stage: u32) -> Result<()> {
        let (pair, new) = self.pairs.insert([by.target, set, stage], &self.specification)?;
        if new {
            let (steps, complete) = self.system.enough_steps(by.target, &mut self.labels)?;
            self.pairs.set_word(pair, 1);
            self.stack.push(Visit { pair, stage, steps, complete, by });
            self.visited += 1;
        } else if self.pairs.word(pair) != 0
            && let Some(visit) = self.stack.last_mut().filter(|visit| !visit.complete)
        {
            // The step closes a cycle, around which the steps left out could be put off for ever.
            let state: State = self.pairs.get(visit.pair).0;
            (visit.steps, visit.complete) = (self.system.steps(state, &mut self.labels)?, true);
        }
        Ok(())
    }

    fn run(&mut self, last: Step) -> Run {
        let steps: Vec<Step> = self.stack[1..].iter().map(|visit| visit.by).chain([last]).collect();
        Run::new(&mut self.system, self.stack[0].by.target, &steps, &self.labels)
    }
}
