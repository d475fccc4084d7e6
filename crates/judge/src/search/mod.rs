//! Carries a set of hypotheses forward to the next output, or to a time.
//!
//! Between two observations the subject takes hidden steps, lets time pass and reads the inputs that were
//! sent to it. The search visits these runs cheapest first, so a clause is broken only where no run without
//! that breach explains the observation. Slack enters in two ways: every bound on a clock is wider by it,
//! and an input may be read up to that much after it was captured, so that frames can cross on the wire.

mod step;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use wireproof_base::{Diagnostic, Level};
use wireproof_engine::{Anywhere, Constraint, Fault, Label, Moves, Stepper};
use wireproof_lang::model::LocationKind;
use wireproof_zone::Bound;

use crate::state::{Cost, Key, Manner, State, States};
use crate::{Event, Specification};
use step::Step;

/// The most hypotheses between two observations.
const MAX_STATES: usize = 200_000;

/// Why a subject cannot be followed any further.
pub(crate) enum Stuck {
    /// The model is at fault.
    Fault(Diagnostic),
    Limit(String),
}

impl From<Box<Fault>> for Stuck {
    fn from(fault: Box<Fault>) -> Stuck {
        let diagnostic = fault.diagnostic();
        if fault.is_capacity() { Stuck::Limit(diagnostic.message) } else { Stuck::Fault(diagnostic) }
    }
}

type Outcome<T = ()> = Result<T, Stuck>;

/// Converts the model's time and the capture's to that of zones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    /// In microseconds.
    pub unit: i64,
    pub slack: i64,
    /// In nanoseconds.
    pub origin: u64,
    /// The zone's clock for the time of day. The next is the time since the last step.
    pub now: usize,
}

impl Timing {
    pub fn instant(&self, time: u64) -> i64 {
        (time.saturating_sub(self.origin) / 1000) as i64
    }

    /// A constraint's bound, widened by the slack.
    fn bound(&self, constraint: Constraint) -> Bound {
        Bound::new(i64::from(constraint.value) * self.unit + self.slack, constraint.strict)
    }
}

/// What a search is to explain.
#[derive(Clone, Copy)]
pub(crate) struct Goal<'e> {
    pub time: u64,
    /// With none, only that the time has come.
    pub output: Option<&'e Event>,
    /// The inputs that some hypothesis has yet to read, and how many came before them.
    pub inputs: &'e VecDeque<Event>,
    pub inputs_before: u64,
    pub may_break_must: bool,
}

/// What holds a state back while time passes.
struct Stay {
    deadlines: Vec<(usize, Constraint)>,
    /// The clauses of the invariant that the data breaks.
    broken: Vec<usize>,
    /// It is in the middle of a reaction, and inputs wait for it.
    busy: bool,
}

pub(crate) struct Search<'a, 's> {
    specification: &'s Specification,
    stepper: &'a mut Stepper<'s>,
    timing: Timing,
    goal: Goal<'a>,
    seen: States,
    open: BinaryHeap<Reverse<(Cost, usize)>>,
    reached: States,
    best: Option<Cost>,
}

impl<'a, 's> Search<'a, 's> {
    pub fn new(
        specification: &'s Specification,
        stepper: &'a mut Stepper<'s>,
        timing: Timing,
        goal: Goal<'a>,
    ) -> Self {
        let (seen, reached) = (States::default(), States::default());
        Search { specification, stepper, timing, goal, seen, open: BinaryHeap::new(), reached, best: None }
    }

    /// The cheapest hypotheses that explain the goal, and those near them, cheapest first.
    pub fn run(mut self, from: &[State]) -> Outcome<Vec<State>> {
        from.iter().try_for_each(|state| self.settle(state.clone()))?;
        let mut moves = Moves::default();
        while let Some(Reverse((cost, position))) = self.open.pop() {
            if self.best.is_some_and(|best| !cost.is_near(best)) {
                break;
            }
            if self.seen.list.len() > MAX_STATES {
                return Err(Stuck::Limit(format!("over {MAX_STATES} states of the model fit the frames")));
            }
            self.expand(&self.seen.list[position].clone(), &mut moves)?;
        }
        let mut reached = self.reached.list;
        reached.retain(|state| self.best.is_some_and(|best| state.cost.is_near(best)));
        reached.sort_by_key(|state| state.cost);
        Ok(reached)
    }

    fn next_input(&self, state: &State) -> Option<&'a Event> {
        self.goal.inputs.get((state.key.consumed - self.goal.inputs_before) as usize)
    }

    /// A copy of `state` that is blamed for `clause`, if this search may break it.
    fn blamed(&self, state: &State, clause: usize, manner: Manner) -> Option<State> {
        let level = self.specification.clauses[clause].level;
        (level < Level::Must || self.goal.may_break_must).then(|| {
            let shown = !matches!(manner, Manner::Deadline(..)) || self.next_input(state).is_none();
            let mut state = state.clone();
            state.blame(clause, level, manner, self.goal.output.filter(|_| shown));
            state
        })
    }

    /// Loads a state, and gives its invariant, or `None` if there is no such state.
    fn stay(&mut self, key: &Key) -> Outcome<Option<Stay>> {
        if key.slots.is_empty() {
            return Ok(Some(Stay { deadlines: Vec::new(), broken: Vec::new(), busy: false }));
        }
        self.stepper.load(&key.slots);
        let uncited = self.specification.uncited_deadline;
        let Some(invariant) = self.stepper.invariant()? else { return Ok(None) };
        let cited = |&bound: &Constraint| (bound.clause.map_or(uncited, |clause| clause as usize), bound);
        let mut deadlines: Vec<_> = invariant.iter().map(cited).collect();
        let broken = self.stepper.invariant_broken().collect();
        let mut locations = self.specification.model().processes.iter().zip(&key.slots);
        let busy = locations.any(|(process, &at)| process.locations[at as usize].kind != LocationKind::Plain);
        // An urgent or committed location that cites deadlines is held to those instead.
        if !(busy && deadlines.iter().any(|&(clause, _)| clause != uncited)) && self.stepper.is_urgent()? {
            let left = self.timing.now as u32 + 1;
            deadlines.push((uncited, Constraint { left, right: 0, value: 0, strict: false, clause: None }));
        }
        Ok(Some(Stay { deadlines, broken, busy }))
    }

    /// Lets time pass in a state, within its deadlines and past each of them.
    fn settle(&mut self, mut state: State) -> Outcome {
        let Some(Stay { mut deadlines, broken, busy }) = self.stay(&state.key)? else { return Ok(()) };
        let (timing, now) = (self.timing, self.timing.now);
        if let Some(&clause) = broken.iter().find(|clause| !state.key.overdue.contains(clause)) {
            let Some(mut blamed) = self.blamed(&state, clause, Manner::Data(None)) else { return Ok(()) };
            blamed.key.overdue.push(clause);
            return self.settle(blamed);
        }
        if deadlines.iter().all(|(_, deadline)| deadline.left as usize != now + 1) {
            state.zone.free(now + 1);
        }
        deadlines.retain(|(clause, _)| !state.key.overdue.contains(clause));
        let mut limit = timing.instant(self.goal.time);
        if let Some(input) = self.next_input(&state).filter(|_| !busy || deadlines.is_empty()) {
            limit = limit.min(timing.instant(input.time) + timing.slack);
        }
        if !state.zone.implies(now, 0, Bound::at_most(limit)) {
            // An input has waited for a reaction to end, and is read before any more time passes.
            let mut waited = state.clone();
            if waited.zone.constrain(0, now, Bound::below(-limit)) {
                self.hold(waited, &deadlines)?;
            }
        }
        state.zone.delay();
        if state.zone.constrain(now, 0, Bound::at_most(limit)) {
            self.hold(state, &deadlines)
        } else {
            Ok(())
        }
    }

    fn hold(&mut self, mut state: State, deadlines: &[(usize, Constraint)]) -> Outcome {
        for &(clause, deadline) in deadlines {
            let (left, right, bound) =
                (deadline.left as usize, deadline.right as usize, self.timing.bound(deadline));
            if !state.zone.implies(left, right, bound)
                && let Some(mut late) = self.blamed(&state, clause, Manner::Deadline(deadline))
                && late.zone.constrain(right, left, bound.complement())
            {
                late.key.overdue.push(clause);
                late.key.overdue.sort_unstable();
                self.settle(late)?;
            }
            if !state.zone.constrain(left, right, bound) {
                return Ok(());
            }
        }
        let cost = state.cost;
        self.open.extend(self.seen.add(state).map(|position| Reverse((cost, position))));
        Ok(())
    }

    /// The part of a state that is at `time` or later.
    fn since(&self, state: &State, time: u64) -> Option<State> {
        let (now, bound) = (self.timing.now, Bound::at_most(-self.timing.instant(time)));
        let mut later = state.zone.admits(0, now, bound).then(|| state.clone())?;
        later.zone.constrain(0, now, bound).then_some(later)
    }

    fn expand(&mut self, state: &State, moves: &mut Moves) -> Outcome {
        if let Some(input) = self.next_input(state)
            && let Some(ready) = self.since(state, input.time)
        {
            self.read(ready, input, moves)?;
        }
        let arrived = self.since(state, self.goal.time);
        if state.key.slots.is_empty() {
            arrived.filter(|_| self.goal.output.is_none()).into_iter().for_each(|state| self.reach(state));
            return self.boot(state.clone());
        }
        let numbering = &self.specification.numbering;
        let table = numbering.table(&state.key.slots, &state.key.names);
        match (arrived, self.goal.output) {
            (Some(arrived), None) => self.reach(arrived),
            (Some(arrived), Some(output)) => {
                for action in &output.actions {
                    for (arguments, table) in numbering.readings(action, &table) {
                        self.stepper.load(&state.key.slots);
                        self.stepper
                            .sending(Label { channel: action.channel, arguments: &arguments }, moves)?;
                        self.take_all(&arrived, moves, &table, Step::Output)?;
                    }
                }
            }
            (None, _) => {}
        }
        self.stepper.load(&state.key.slots);
        self.stepper.hidden_moves(moves)?;
        self.take_all(state, moves, &table, Step::Hidden)?;
        if !state.key.overdue.is_empty()
            && let Some(stay) = self.stay(&state.key)?
            && stay.deadlines.iter().all(|(clause, _)| state.key.overdue.contains(clause))
            && (stay.busy
                || stay.deadlines.iter().any(|&(at, _)| self.specification.clauses[at].level == Level::Must))
        {
            self.stepper.moves(moves, &mut Anywhere)?;
            self.take_all(state, moves, &table, Step::Missing)?;
        }
        Ok(())
    }

    fn reach(&mut self, mut state: State) {
        if let Some(ceiling) = self.specification.ceiling {
            // Hypotheses that differ only in how long ago something was long ago become one.
            let above = Bound::below(-(i64::from(ceiling) * self.timing.unit + self.timing.slack));
            for clock in 1..self.timing.now {
                if state.zone.implies(0, clock, above) {
                    state.zone.free(clock);
                    let _ = state.zone.constrain(0, clock, above);
                }
            }
        }
        self.best = Some(self.best.map_or(state.cost, |best| best.min(state.cost)));
        self.reached.add(state);
    }
}
