//! The region graph of a model, built from the plain semantics with one concrete state for each region.
//! It has no zones, limits or reductions, and answers each query by its definition.

use std::collections::{BTreeSet, HashMap, VecDeque};

use wireproof_engine::plain::{Plain, State};
use wireproof_lang::model::{Expr, Model, Range};

/// The most regions that a graph may have.
const MAX_REGIONS: usize = 2500;
/// The distance between the fractions of two clocks. Half of it is still even, as a test for deadlock needs.
const NOTCH: i64 = 4;
pub const TICKS: i64 = 16 * NOTCH;

/// What tells regions apart.
#[derive(Clone)]
pub struct Grain {
    /// For each clock, the largest constant that matters. One more than the model has is a stopwatch.
    pub ceilings: Vec<i64>,
    /// Differences between clocks matter too, up to the largest ceiling.
    pub diagonals: bool,
}

pub struct Region {
    pub state: State,
    /// The next region in time, which is this one if all clocks are past their ceilings.
    pub later: Option<usize>,
    pub moves: Vec<usize>,
    /// A step from here runs into a fault, or to find the steps does.
    pub faults: bool,
}

pub struct Graph<'m> {
    pub plain: Plain<'m>,
    pub regions: Vec<Region>,
    pub initial: Vec<usize>,
}

impl Grain {
    fn is_past(&self, clock: usize, reading: i64) -> bool {
        !self.diagonals && reading > self.ceilings[clock] * TICKS
    }

    fn fractions(&self, state: &State) -> BTreeSet<i64> {
        let live = state.clocks.iter().enumerate().filter(|&(clock, &ticks)| !self.is_past(clock, ticks));
        live.map(|(_, ticks)| ticks % TICKS).collect()
    }

    /// The one state that stands for this one's region.
    fn normal(&self, mut state: State) -> State {
        if self.diagonals {
            let wide = (self.ceilings.iter().max().unwrap_or(&0) + 1) * TICKS;
            let readings = Vec::from_iter(BTreeSet::from_iter(state.clocks.iter().copied().chain([0])));
            for gap in readings.windows(2).rev() {
                let excess = (gap[1] - gap[0] - wide + TICKS - 1).max(0) / TICKS * TICKS;
                state.clocks.iter_mut().filter(|ticks| **ticks > gap[0]).for_each(|ticks| *ticks -= excess);
            }
        }
        let fractions = self.fractions(&state);
        for (clock, ticks) in state.clocks.iter_mut().enumerate() {
            let rank = fractions.iter().filter(|fraction| (1..=*ticks % TICKS).contains(fraction)).count();
            *ticks = match self.is_past(clock, *ticks) {
                true => (self.ceilings[clock] + 1) * TICKS,
                false => *ticks / TICKS * TICKS + rank as i64 * NOTCH,
            };
        }
        state
    }

    /// The delay that leads into the next region.
    fn pause(&self, state: &State) -> i64 {
        let fractions = self.fractions(state);
        fractions.last().filter(|_| !fractions.contains(&0)).map_or(NOTCH / 2, |last| TICKS - last)
    }
}

impl<'m> Graph<'m> {
    /// `None` if it is too large.
    pub fn new(model: &'m Model, grain: &Grain) -> Option<Graph<'m>> {
        let (plain, mut numbers) = (Plain::new(model, TICKS), HashMap::new());
        let mut number = |regions: &mut Vec<Region>, state| {
            *numbers.entry(grain.normal(state)).or_insert_with_key(|state| {
                regions.push(Region { state: state.clone(), later: None, moves: Vec::new(), faults: false });
                regions.len() - 1
            })
        };
        let starts = model.processes.iter().fold(vec![Vec::new()], |starts, process| {
            let longer = |&at| starts.iter().map(move |start: &Vec<usize>| [&start[..], &[at]].concat());
            process.initial.iter().flat_map(longer).collect()
        });
        let (mut regions, mut initial) = (Vec::new(), Vec::new());
        for start in starts {
            if let Some(state) = plain.start(start).ok()? {
                initial.push(number(&mut regions, State { clocks: vec![0; grain.ceilings.len()], ..state }));
            }
        }
        for next in 0..MAX_REGIONS {
            let Some(state) = regions.get(next).map(|region| region.state.clone()) else {
                return Some(Graph { plain, regions, initial });
            };
            let (later, steps) = (plain.delay(&state, grain.pause(&state)), plain.steps(&state));
            let mut faults = later.is_err() || steps.is_err();
            regions[next].later = later.ok().flatten().map(|later| number(&mut regions, later));
            for step in steps.unwrap_or_default() {
                faults |= step.target.is_err();
                let target = step.target.map(|target| number(&mut regions, target));
                regions[next].moves.extend(target);
            }
            regions[next].faults = faults;
        }
        None
    }

    pub fn faults(&self) -> bool {
        self.regions.iter().any(|region| region.faults)
    }

    /// Its value in each region, unless it faults in one.
    pub fn values(&self, expr: &Expr, locals: &[Range]) -> Option<Vec<i32>> {
        self.regions.iter().map(|region| self.plain.value(&region.state, expr, locals).ok()).collect()
    }

    /// Whether no step can be taken from a region or from any later one.
    pub fn is_deadlocked(&self, first: usize) -> bool {
        let future = std::iter::successors(Some(first), |&at| self.regions[at].later);
        future.take(200).all(|at| self.regions[at].moves.is_empty() && !self.regions[at].faults)
    }

    /// The regions from which a maximal run keeps to `kept`. With `faults`, a run may also end in a fault.
    pub fn lasting(&self, mut kept: Vec<bool>, faults: bool) -> Vec<bool> {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (at, region) in self.regions.iter().enumerate().rev() {
                let next = || region.moves.iter().chain(&region.later);
                let ends = if region.faults { faults } else { next().next().is_none() };
                if kept[at] && !ends && !next().any(|&next| kept[next]) {
                    (kept[at], changed) = (false, true);
                }
            }
        }
        kept
    }

    /// The fewest moves that lead to one of `targets`.
    pub fn distance(&self, targets: &[bool]) -> Option<usize> {
        let mut seen = vec![false; targets.len()];
        let mut waiting = VecDeque::from_iter(self.initial.iter().map(|&at| (at, 0)));
        while let Some((at, moves)) = waiting.pop_front() {
            if targets[at] {
                return Some(moves);
            }
            if !std::mem::replace(&mut seen[at], true) {
                self.regions[at].later.inspect(|&later| waiting.push_front((later, moves)));
                waiting.extend(self.regions[at].moves.iter().map(|&next| (next, moves + 1)));
            }
        }
        None
    }

    /// The readings of a clock in the `chosen` regions: twice the whole part, plus one if there is a fraction.
    pub fn halves(&self, clock: usize, chosen: &[bool]) -> BTreeSet<i64> {
        let regions = self.regions.iter().zip(chosen).filter(|(_, chosen)| **chosen);
        let readings = regions.map(|(region, _)| region.state.clocks[clock]);
        readings.map(|ticks| ticks / TICKS * 2 + i64::from(ticks % TICKS != 0)).collect()
    }
}
