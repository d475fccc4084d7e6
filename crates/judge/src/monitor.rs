//! Follows one subject through its events.

use std::collections::VecDeque;
use std::time::Duration;

use wireproof_base::{Diagnostic, Finding};
use wireproof_engine::{Moves, Stepper};
use wireproof_zone::{Bound, Zone};

use crate::numbering::Table;
use crate::search::{Goal, Search, Stuck, Timing};
use crate::state::{Breach, Key, Manner, State};
use crate::{Coverage, Event, Mark, Specification, explain, inert};

/// How many inputs are gathered before the hypotheses are carried past them.
const BATCH: usize = 16;
/// The most inputs that may wait for the subject to read them.
const MAX_WAITING: usize = 4096;

/// What is known of the subject when a monitor starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// It boots at some time from then on, and reads nothing before.
    Boot,
    /// It is in any state that it can reach.
    Anywhere,
}

/// Holds every hypothesis that fits the events so far. Events come in the order of their times. An `Err`
/// is a fault of the model, and never of the subject.
pub struct Monitor<'s> {
    specification: &'s Specification,
    stepper: Stepper<'s>,
    moves: Moves,
    timing: Timing,
    /// Cheapest first, and never empty.
    states: Vec<State>,
    /// Whether the subject is being followed. If not, `states` only keeps its record.
    running: bool,
    inputs: VecDeque<Event>,
    inputs_before: u64,
    batch: usize,
    latest: u64,
    doubts: Vec<String>,
}

impl Clone for Monitor<'_> {
    fn clone(&self) -> Self {
        let (states, inputs, doubts) = (self.states.clone(), self.inputs.clone(), self.doubts.clone());
        Monitor {
            stepper: Stepper::new(&self.specification.program),
            moves: Moves::default(),
            states,
            inputs,
            doubts,
            ..*self
        }
    }
}

impl<'s> Monitor<'s> {
    /// Starts to follow a subject at `time`, in nanoseconds.
    pub fn new(
        specification: &'s Specification,
        start: Start,
        time: u64,
        slack: Duration,
    ) -> Result<Self, Diagnostic> {
        let now = specification.model().clocks.len() + 1;
        let microseconds = |time: Duration| time.as_micros().min(1 << 40) as i64;
        let timing = Timing {
            unit: microseconds(specification.unit()),
            slack: microseconds(slack),
            origin: time,
            now,
        };
        let bits = specification.first_edge[specification.first_edge.len() - 1] + specification.clauses.len();
        let blank = State {
            key: Key::default(),
            zone: Zone::universe(now + 2),
            cost: Default::default(),
            breaches: None,
            covered: vec![0; bits.div_ceil(64)],
            cause: None,
        };
        let mut monitor = Monitor {
            specification,
            stepper: Stepper::new(&specification.program),
            moves: Moves::default(),
            timing,
            states: vec![blank],
            running: false,
            inputs: VecDeque::new(),
            inputs_before: 0,
            batch: BATCH,
            latest: time,
            doubts: Vec::new(),
        };
        monitor.restart(start).map(|()| monitor)
    }

    /// Forgets where the subject is, and keeps its record.
    fn restart(&mut self, start: Start) -> Result<(), Diagnostic> {
        self.inputs.clear();
        let key = Key { consumed: self.inputs_before, ..Key::default() };
        let mut unbooted = State { key, zone: Zone::universe(self.timing.now + 2), ..self.best() };
        unbooted.zone.assign(self.timing.now, 0, self.timing.instant(self.latest));
        let placed = |slots: &Vec<i32>| {
            let mut state = unbooted.clone();
            state.key.slots.clone_from(slots);
            state.key.names = self.specification.numbering.canonical(&mut state.key.slots, &Table::new());
            state
        };
        self.states = match start {
            Start::Boot => vec![unbooted],
            Start::Anywhere => self.specification.reachable()?.iter().map(placed).collect(),
        };
        self.running = true;
        Ok(())
    }

    /// The subject was sent something.
    pub fn input(&mut self, mut event: Event) -> Result<(), Diagnostic> {
        self.latest = self.latest.max(event.time);
        event.time = self.latest;
        self.inputs.extend(self.running.then_some(event));
        if self.inputs.len() >= self.batch {
            let waiting = self.inputs.len();
            self.skim(None);
            if 2 * self.inputs.len() > waiting {
                self.advance(self.latest)?;
            }
        }
        Ok(())
    }

    /// The subject sent something.
    pub fn output(&mut self, event: &Event) -> Result<(), Diagnostic> {
        self.latest = self.latest.max(event.time);
        if self.skim(Some(event)) || self.explain(event.time, Some(event))? {
            return Ok(());
        }
        // No rule fits, even a broken one. Either the frame was a stray, or the subject is somewhere else.
        self.advance(event.time)?;
        let clause = self.specification.no_rule;
        let level = self.specification.clauses[clause].level;
        self.states.iter_mut().for_each(|state| state.blame(clause, level, Manner::NoRule, Some(event)));
        let mut elsewhere = self.clone();
        if self.running
            && elsewhere.restart(Start::Anywhere).is_ok()
            && elsewhere.explain(event.time, Some(event))?
        {
            let cost = self.states[0].cost;
            self.states.extend(elsewhere.states.into_iter().filter(|state| state.cost == cost));
            self.states.sort_by_key(|state| state.cost);
        }
        Ok(())
    }

    /// The subject has sent nothing more up to `time`. Call this before asking for findings, to have missed
    /// deadlines among them.
    pub fn advance(&mut self, time: u64) -> Result<(), Diagnostic> {
        if !self.explain(time, None)? {
            self.doubt("the model can neither wait nor move".to_owned());
            self.restart(Start::Anywhere)?;
        }
        Ok(())
    }

    /// A link mark is the input that the `wire` block gives it. With none, the subject may then be anywhere.
    pub fn mark(&mut self, time: u64, mark: Mark) -> Result<(), Diagnostic> {
        let bound = self.specification.binding().marks.iter().filter(|(bound, _)| *bound == mark);
        let actions: Vec<_> = bound.map(|(_, action)| action.clone()).collect();
        if !actions.is_empty() {
            return self.input(Event { time, actions, ..Event::default() });
        }
        self.advance(time)?;
        match mark {
            Mark::Start => self.restart(Start::Boot)?,
            Mark::Stop | Mark::LinkDown => self.running = false,
            Mark::LinkUp => self.restart(Start::Anywhere)?,
        }
        Ok(())
    }

    /// While the subject is at rest, passes over the inputs that change nothing and that no output can
    /// cross any more, and then over `output` if it changes nothing either. Says whether it got that far.
    /// A fault of the model is left for the search to report.
    fn skim(&mut self, output: Option<&Event>) -> bool {
        let Monitor { specification, stepper, moves, states, timing, .. } = self;
        if !self.running
            || !states.iter().all(|state| inert::is_at_rest(stepper, moves, state).unwrap_or(false))
        {
            return false;
        }
        // With an index, the event is that input, which some hypotheses may have read already.
        let mut pass_over = |event: &Event, index: Option<u64>| {
            let rules = states.iter().map(|state| match index {
                Some(index) if state.key.consumed > index => Some(Vec::new()),
                _ => inert::idle_rules(specification, stepper, moves, state, event, index.is_none()).ok()?,
            });
            let Some(rules) = rules.collect::<Option<Vec<_>>>() else { return false };
            for (state, rules) in states.iter_mut().zip(rules) {
                rules.into_iter().for_each(|rule| state.cover_rule(specification, rule));
                state.key.consumed = state.key.consumed.max(index.map_or(0, |index| index + 1));
            }
            true
        };
        let is_old = |input: &Event| timing.instant(input.time) + timing.slack < timing.instant(self.latest);
        while self
            .inputs
            .pop_front_if(|input| is_old(input) && pass_over(input, Some(self.inputs_before)))
            .is_some()
        {
            self.inputs_before += 1;
        }
        self.inputs.is_empty() && output.is_some_and(|output| pass_over(output, None))
    }

    /// Carries the hypotheses forward, and says whether any explains the observation. If none does, they stay.
    fn explain(&mut self, time: u64, output: Option<&Event>) -> Result<bool, Diagnostic> {
        self.latest = self.latest.max(time);
        if !self.running {
            return Ok(true);
        }
        for may_break_must in [false, true] {
            let (inputs, inputs_before) = (&self.inputs, self.inputs_before);
            let goal = Goal { time: self.latest, output, inputs, inputs_before, may_break_must };
            match Search::new(self.specification, &mut self.stepper, self.timing, goal).run(&self.states) {
                Ok(states) if states.is_empty() => continue,
                Ok(states) => self.adopt(states),
                Err(Stuck::Fault(fault)) => return Err(fault),
                Err(Stuck::Limit(reason)) => self.give_up(&reason),
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn adopt(&mut self, states: Vec<State>) {
        debug_assert!(states.iter().all(|state| {
            state.zone.implies(self.timing.now, 0, Bound::at_most(self.timing.instant(self.latest)))
        }));
        let read = states.iter().map(|state| state.key.consumed).min().unwrap_or(self.inputs_before);
        self.inputs.drain(..(read - self.inputs_before) as usize);
        (self.states, self.inputs_before, self.batch) = (states, read, 2 * self.inputs.len() + BATCH);
        if self.inputs.len() > MAX_WAITING {
            self.give_up(&format!("over {MAX_WAITING} frames wait for the subject at once"));
        }
    }

    fn give_up(&mut self, reason: &str) {
        self.doubt(format!("judging stopped, since {reason}"));
        self.running = false;
    }

    fn doubt(&mut self, doubt: String) {
        if !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }

    /// Why the findings may not be all. While there is a doubt, the subject has not passed.
    pub fn doubts(&self) -> &[String] {
        &self.doubts
    }

    /// Whether the subject has broken no clause of any level.
    pub fn is_clean(&self) -> bool {
        self.states[0].cost == Default::default()
    }

    /// How many clauses it has broken. [`Monitor::findings`] lists the first thousand of each level.
    pub fn breach_count(&self) -> u64 {
        let cost = self.states[0].cost;
        cost.must + cost.should + cost.note
    }

    /// The cheapest hypothesis, with the coverage that all which are as cheap have in common.
    fn best(&self) -> State {
        let mut best = self.states[0].clone();
        let equals = self.states.iter().take_while(|state| state.cost == self.states[0].cost);
        equals.for_each(|state| best.keep_common_coverage(state));
        best
    }

    fn breaches(&self) -> impl Iterator<Item = &Breach> {
        std::iter::successors(self.states[0].breaches.as_deref(), |breach| breach.earlier.as_deref())
    }

    /// The breaches in the cheapest explanation of the events so far, in order. Later events may change
    /// which warnings those are, but never take back a `must`.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<_> =
            self.breaches().map(|breach| explain::finding(self.specification, breach)).collect();
        findings.reverse();
        findings
    }

    pub fn coverage(&self) -> Coverage {
        Coverage::new(self.specification, &self.best().covered, self.breaches().map(|breach| breach.clause))
    }
}
