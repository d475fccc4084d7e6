//! Carries a set of hypotheses forward to the next output, or to a time.
//!
//! Between two observations the subject takes hidden steps, lets time pass and reads the inputs that were
//! sent to it. The search visits these runs cheapest first, so a clause is broken only where no run without
//! that breach explains the observation. Slack enters in two ways: every bound on a clock is wider by it,
//! and an input may be read up to that much after it was captured, so that frames can cross on the wire.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use wireproof_base::{Diagnostic, Level};
use wireproof_engine::{Anywhere, Constraint, Fault, Label, Move, Moves, Stepper};
use wireproof_lang::model::LocationKind;
use wireproof_zone::Bound;

use crate::numbering::Table;
use crate::state::{Cost, Key, Manner, State, States};
use crate::{Event, Specification};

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Hidden,
    /// The next input is read. The subject is not to blame for it, so its conditions cannot be broken.
    Input(Option<u64>),
    Output,
    /// An output that is overdue, and has been reported, is taken as sent so that judging can go on.
    Missing,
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
    fn from(&self, state: &State, time: u64) -> Option<State> {
        let (now, bound) = (self.timing.now, Bound::at_most(-self.timing.instant(time)));
        let mut later = state.zone.admits(0, now, bound).then(|| state.clone())?;
        later.zone.constrain(0, now, bound).then_some(later)
    }

    fn expand(&mut self, state: &State, moves: &mut Moves) -> Outcome {
        if let Some(input) = self.next_input(state)
            && let Some(ready) = self.from(state, input.time)
        {
            self.read(ready, input, moves)?;
        }
        let arrived = self.from(state, self.goal.time);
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

    fn boot(&mut self, mut state: State) -> Outcome {
        state.key.slots = Stepper::new(&self.specification.program).state().to_vec();
        state.key.names = self.specification.numbering.canonical(&mut state.key.slots, &Table::new());
        (1..self.timing.now).chain([self.timing.now + 1]).for_each(|clock| state.zone.assign(clock, 0, 0));
        self.settle(state)
    }

    /// Reads the next input. One for which the model has no rule changes nothing.
    fn read(&mut self, mut state: State, input: &Event, moves: &mut Moves) -> Outcome {
        state.key.consumed += 1;
        if state.key.slots.is_empty() {
            return self.settle(state);
        }
        let numbering = &self.specification.numbering;
        let table = numbering.table(&state.key.slots, &state.key.names);
        let mut untaken = vec![state.zone.clone()];
        for action in &input.actions {
            for (position, (arguments, table)) in numbering.readings(action, &table).iter().enumerate() {
                self.stepper.load(&state.key.slots);
                self.stepper.receiving(Label { channel: action.channel, arguments }, moves)?;
                self.take_all(&state, moves, table, Step::Input(input.frame))?;
                // The first reading guesses no name, so it is the one that is left if no rule applies.
                for &of in
                    moves.list().iter().filter(|&&of| position == 0 && moves.broken(of).next().is_none())
                {
                    let mut outside = Vec::new();
                    for (zone, &guard) in
                        untaken.iter().flat_map(|zone| moves.guard(of).iter().map(move |guard| (zone, guard)))
                    {
                        let bound = Bound::new(i64::from(guard.value) * self.timing.unit, guard.strict);
                        let mut zone = zone.clone();
                        if zone.constrain(guard.right as usize, guard.left as usize, bound.complement()) {
                            outside.push(zone);
                        }
                    }
                    untaken = outside;
                }
            }
        }
        if !untaken.is_empty() && self.stay(&state.key)?.is_some_and(|stay| !stay.busy) {
            untaken.into_iter().try_for_each(|zone| self.settle(State { zone, ..state.clone() }))?;
        }
        Ok(())
    }

    fn take_all(&mut self, state: &State, moves: &Moves, table: &Table, step: Step) -> Outcome {
        for &of in moves.list() {
            for guarded in self.guarded(state, moves, of, step) {
                self.fire(guarded, moves, of, table, step)?;
            }
        }
        Ok(())
    }

    /// The part of a state in which a move's guard holds, and each part in which clauses of it are broken.
    fn guarded(&self, state: &State, moves: &Moves, of: Move, step: Step) -> Vec<State> {
        let breakable = matches!(step, Step::Hidden | Step::Output);
        let allowed = |clause: usize| {
            breakable && (self.goal.may_break_must || self.specification.clauses[clause].level < Level::Must)
        };
        if !moves.broken(of).all(allowed) {
            return Vec::new();
        }
        let rules = &self.specification.program.network().rules;
        let edge = moves.rules(of).next().map(|rule| (rules[rule].process, rules[rule].edge));
        let mut parts = vec![(state.clone(), moves.broken(of).collect::<Vec<_>>())];
        for clause in moves.broken(of) {
            parts[0].0.blame(
                clause,
                self.specification.clauses[clause].level,
                Manner::Data(edge),
                self.goal.output,
            );
        }
        for &guard in moves.guard(of).iter().filter(|_| step != Step::Missing) {
            let (left, right, bound) = (guard.left as usize, guard.right as usize, self.timing.bound(guard));
            let clause = guard.clause.map(|clause| clause as usize);
            let mut outside = Vec::new();
            parts.retain_mut(|(part, broken)| {
                if clause.is_some_and(|clause| broken.contains(&clause))
                    || part.zone.implies(left, right, bound)
                {
                    return true;
                }
                if let Some(clause) = clause.filter(|&clause| allowed(clause)) {
                    let mut wrong = part.clone();
                    if wrong.zone.constrain(right, left, bound.complement()) {
                        let (high, low) = if left == 0 { (right, left) } else { (left, right) };
                        let least = -wrong.zone.get(low, high).value().unwrap_or(0);
                        let manner = Manner::Clock(guard, least, wrong.zone.get(high, low).value());
                        wrong.blame(
                            clause,
                            self.specification.clauses[clause].level,
                            manner,
                            self.goal.output,
                        );
                        outside.push((wrong, [&broken[..], &[clause]].concat()));
                    }
                }
                part.zone.constrain(left, right, bound)
            });
            parts.extend(outside);
        }
        parts.into_iter().map(|(part, _)| part).collect()
    }

    fn fire(&mut self, mut state: State, moves: &Moves, of: Move, table: &Table, step: Step) -> Outcome {
        let specification = self.specification;
        let awaited = self.stay(&state.key)?.map(|stay| stay.deadlines).unwrap_or_default();
        self.stepper.fire(moves, of)?;
        for reset in self.stepper.resets() {
            state.zone.assign(
                reset.clock as usize,
                reset.from as usize,
                i64::from(reset.value) * self.timing.unit,
            );
        }
        let changed = self.stepper.state() != state.key.slots || !self.stepper.resets().is_empty();
        state.key.slots.copy_from_slice(self.stepper.state());
        state.key.names = specification.numbering.canonical(&mut state.key.slots, table);
        if step != Step::Missing {
            self.cover(&mut state, moves, of, if changed { &awaited } else { &[] });
        }
        if changed {
            state.zone.assign(self.timing.now + 1, 0, 0);
            match step {
                Step::Input(frame) => state.cause = frame.or(state.cause),
                Step::Output => state.cause = self.goal.output.and_then(|output| output.frame),
                Step::Hidden | Step::Missing => {}
            }
        }
        if !state.key.overdue.is_empty() {
            // A deadline stays excused while it is still past, and across a reaction that interrupts the wait.
            let Some(stay) = self.stay(&state.key)? else { return Ok(()) };
            let is_past = |&(_, deadline): &(usize, Constraint)| {
                !state.zone.implies(
                    deadline.left as usize,
                    deadline.right as usize,
                    self.timing.bound(deadline),
                )
            };
            state.key.overdue.retain(|clause| {
                match stay.deadlines.iter().find(|(cited, _)| cited == clause) {
                    Some(deadline) => is_past(deadline),
                    None => stay.busy || stay.broken.contains(clause),
                }
            });
        }
        if step == Step::Output {
            if self.stay(&state.key)?.is_some() {
                self.reach(state);
            }
            return Ok(());
        }
        self.settle(state)
    }

    fn cover(&self, state: &mut State, moves: &Moves, of: Move, met: &[(usize, Constraint)]) {
        let specification = self.specification;
        let clauses = specification.first_edge[specification.first_edge.len() - 1];
        for rule in moves.rules(of).map(|rule| &specification.program.network().rules[rule]) {
            state.cover(specification.first_edge[rule.process] + rule.edge);
            let guard = &specification.model().processes[rule.process].edges[rule.edge].guard;
            guard
                .iter()
                .filter_map(|condition| condition.clause)
                .for_each(|clause| state.cover(clauses + clause));
        }
        met.iter().for_each(|&(clause, _)| state.cover(clauses + clause));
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
