//! The semantics as the manual states it: one concrete state at a time, straight from the typed model.
//!
//! It shares no code with the compiled path and has no zones, so it can check that path: every trace is
//! replayed here before it is shown.

mod evaluator;
mod steps;

use std::cell::RefCell;
use std::collections::BTreeSet;

use wireproof_lang::model::{Expr, LocationKind, Model, Range};

use crate::{Fault, Part};
use evaluator::{Evaluator, Stop};
pub use steps::Step;

type Outcome<T> = Result<T, Box<Fault>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State {
    pub locations: Vec<usize>,
    pub slots: Vec<i32>,
    /// In ticks.
    pub clocks: Vec<i64>,
}

pub struct Plain<'m> {
    model: &'m Model,
    ticks: i64,
    /// While it is `Some`, each clock test adds the clock values at which it can change.
    thresholds: RefCell<Option<Vec<i64>>>,
}

/// For code whose binders all have values.
fn finished<T>(outcome: Result<T, Stop>) -> Outcome<T> {
    outcome.map_err(|stop| match stop {
        Stop::Fault(fault) => fault,
        Stop::Needs(_) => unreachable!("every binder has a value"),
    })
}

impl<'m> Plain<'m> {
    /// `ticks` make one unit of the model's time. To tell a deadlock, clock values must be even.
    pub fn new(model: &'m Model, ticks: i64) -> Plain<'m> {
        Plain { model, ticks, thresholds: RefCell::new(None) }
    }

    pub fn model(&self) -> &'m Model {
        self.model
    }

    pub fn ticks(&self) -> i64 {
        self.ticks
    }

    /// These locations, with the variables and clocks as they start.
    pub fn initial_values(&self, locations: Vec<usize>) -> State {
        let slots = self.model.slots.iter().map(|slot| slot.initial).collect();
        State { locations, slots, clocks: vec![0; self.model.clocks.len()] }
    }

    /// The initial state with the processes in these locations, if that is one.
    pub fn start(&self, locations: Vec<usize>) -> Outcome<Option<State>> {
        let initial =
            self.model.processes.iter().zip(&locations).all(|(process, at)| process.initial.contains(at));
        let state = self.initial_values(locations);
        Ok((initial && self.is_invariant(&state)?).then_some(state))
    }

    pub fn value(&self, state: &State, expr: &Expr, locals: &[Range]) -> Outcome<i32> {
        finished(Evaluator::new(self, state).enter(locals, &[]).value(expr))
    }

    fn is_invariant(&self, state: &State) -> Outcome<bool> {
        finished(Evaluator::new(self, state).is_invariant())
    }

    fn kind(&self, state: &State, process: usize) -> LocationKind {
        self.model.processes[process].locations[state.locations[process]].kind
    }

    /// The state `ticks` later, if that much time can pass. Invariants are convex, so the ends decide.
    pub fn delay(&self, state: &State, ticks: i64) -> Outcome<Option<State>> {
        let later =
            State { clocks: state.clocks.iter().map(|clock| clock + ticks).collect(), ..state.clone() };
        let allowed = ticks == 0 || (ticks > 0 && !self.is_urgent(state)? && self.is_invariant(&later)?);
        Ok(allowed.then_some(later))
    }

    /// The step that `parts` take, if they can take one at once.
    pub fn step(&self, state: &State, parts: &[Part]) -> Outcome<Option<Step>> {
        let only = (!self.has_priorities()).then_some(parts);
        Ok(self.steps_of(state, only)?.into_iter().find(|step| step.parts == parts))
    }

    /// The state after the step that `parts` take, if they can take it.
    pub fn take(&self, state: &State, parts: &[Part]) -> Outcome<Option<State>> {
        self.step(state, parts)?.map(|step| step.target).transpose()
    }

    /// Every step that can be taken at once.
    pub fn steps(&self, state: &State) -> Outcome<Vec<Step>> {
        self.steps_of(state, None)
    }

    /// Whether `test` holds now or after some delay, of at most `within` ticks if that is given.
    /// It is tried wherever a clock test that it makes, or the
    /// invariant, changes its truth, and once between each two such times.
    pub fn sometime(
        &self,
        state: &State,
        within: Option<i64>,
        mut test: impl FnMut(&State) -> Outcome<bool>,
    ) -> Outcome<bool> {
        let (mut delay, mut turns) = (0, BTreeSet::new());
        while let Some(now) = self.delay(state, delay)? {
            let outer = self.thresholds.replace(Some(Vec::new()));
            let holds = self.is_invariant(&now).and_then(|_| test(&now));
            let thresholds = self.thresholds.replace(outer).unwrap_or_default();
            if holds? {
                return Ok(true);
            }
            // A tested clock may have been copied from any other.
            let readings: BTreeSet<i64> = state.clocks.iter().copied().collect();
            for threshold in thresholds.iter().copied().collect::<BTreeSet<_>>() {
                turns.extend(
                    readings.iter().flat_map(|reading| [threshold - reading, threshold - reading + 1]),
                );
            }
            self.thresholds.borrow_mut().iter_mut().for_each(|outer| outer.extend(&thresholds));
            let Some(&next) =
                turns.range(delay + 1..).next().filter(|&&next| within.is_none_or(|most| next <= most))
            else {
                break;
            };
            delay = next;
        }
        Ok(false)
    }

    /// Whether no step can be taken, now or after any delay.
    pub fn is_deadlocked(&self, state: &State) -> Outcome<bool> {
        Ok(!self.sometime(state, None, |now| Ok(!self.steps(now)?.is_empty()))?)
    }
}
