//! A specification that takes hidden steps only when an output or quiescence calls for them.
//!
//! Its sets hold a few of the states that a trace can lead to, found by the shortest way, in place of all
//! of them. So every trace that it accepts is a trace of the specification, and a pass is exact. It may
//! refuse too much, and a refusal must be confirmed by the subset construction.

use std::collections::HashMap;
use std::rc::Rc;

use crate::label::{HIDDEN, LabelId, Labels, QUIET};
use crate::limits::{Budget, Result};
use crate::reduction::Bits;
use crate::specification::{Seen, Set, Sets, Specification};
use crate::system::{OVERFLOW, State, System, Transitions};

pub(crate) struct Lazy<'a> {
    system: System<'a>,
    sets: Sets,
    /// For each output: its channel, and the hidden groups that can lead up to it.
    cones: HashMap<LabelId, Option<(usize, Rc<Bits>)>>,
    /// Whether hidden steps are also taken before an input that would disable them.
    foresight: bool,
    seen: Seen,
    budget: &'a Budget,
}

impl<'a> Lazy<'a> {
    pub fn new(system: System<'a>, foresight: bool, budget: &'a Budget) -> Lazy<'a> {
        Lazy {
            system,
            sets: Sets::default(),
            cones: HashMap::new(),
            foresight,
            seen: Seen::default(),
            budget,
        }
    }

    fn is_new(&mut self, state: State) -> Result<bool> {
        if self.seen.len() % 4096 == 4095 {
            self.budget.check(self.bytes())?;
        }
        Ok(state != OVERFLOW && self.seen.insert(state))
    }

    /// The states after `label`, by the fewest hidden steps.
    fn output(&mut self, mut level: Vec<State>, id: LabelId, labels: &Labels) -> Result<Vec<State>> {
        let (label, automaton) = (labels.get(id), self.system.automaton);
        let cone = self.cones.entry(id).or_insert_with(|| {
            let cone = automaton.groups.cone(&label.name, &label.arguments);
            Some((automaton.channel(&label.name)?, Rc::new(cone)))
        });
        let Some((channel, cone)) = cone.clone() else { return Ok(Vec::new()) };
        let action = wireproof_engine::Label { channel, arguments: &label.arguments };
        let (mut found, mut next) = (Vec::new(), Vec::new());
        while found.is_empty() && !level.is_empty() {
            for state in level.drain(..) {
                if self.is_new(state)? {
                    self.system.send(state, action, &mut found)?;
                    if found.is_empty() {
                        self.system.hidden_steps(state, &cone, &mut next)?;
                    }
                }
            }
            std::mem::swap(&mut level, &mut next);
        }
        Ok(found)
    }

    fn hidden(&mut self, state: State, labels: &mut Labels, into: &mut Vec<State>) -> Result<()> {
        let steps = self.system.steps(state, labels)?;
        into.extend(
            self.system.list()[steps].iter().filter(|step| step.label == HIDDEN).map(|step| step.target),
        );
        Ok(())
    }

    /// The states after an input at any point of the hidden steps from `state`, without those that the
    /// same steps lead to when the input comes first.
    fn input(&mut self, state: State, label: LabelId, labels: &mut Labels) -> Result<Vec<State>> {
        let (mut pending, mut found, mut later) = (vec![state], Vec::new(), Vec::new());
        while let Some(state) = pending.pop() {
            if self.is_new(state)? {
                self.system.receive(state, label, labels, &mut found)?;
                self.hidden(state, labels, &mut pending)?;
            }
        }
        found.retain(|&state| state != OVERFLOW);
        found.iter().try_for_each(|&state| self.hidden(state, labels, &mut later))?;
        later.sort_unstable();
        let first = found.first().copied();
        found.retain(|&state| Some(state) == first || later.binary_search(&state).is_err());
        Ok(found)
    }

    /// One quiescent state that hidden steps lead to. A state that offers an output is given up.
    fn rest(&mut self, mut pending: Vec<State>, labels: &mut Labels) -> Result<Vec<State>> {
        while let Some(state) = pending.pop() {
            if self.is_new(state)? {
                let steps = self.system.steps(state, labels)?;
                let steps = &self.system.list()[steps];
                if steps.iter().any(|step| step.label == QUIET) {
                    return Ok(vec![state]);
                }
                if steps.iter().all(|step| step.label == HIDDEN) {
                    pending.extend(steps.iter().map(|step| step.target));
                }
            }
        }
        Ok(Vec::new())
    }
}

impl Specification for Lazy<'_> {
    const TECHNIQUE: Option<&'static str> = Some("lazy specification");

    fn start(&mut self, _: &mut Labels) -> Result<Set> {
        Ok(self.sets.of_states(&mut self.system.initial()?)?.expect("a system has an initial state"))
    }

    fn after(&mut self, set: Set, label: LabelId, labels: &mut Labels) -> Result<Option<Set>> {
        let entry = match self.sets.recall(set, label) {
            Ok(answer) => return Ok(answer),
            Err(entry) => entry,
        };
        let (states, mut found) = (self.sets.members(set).to_vec(), Vec::new());
        for state in states {
            self.seen.clear();
            self.seen.shrink_to(256);
            match (label, labels.get(label).input) {
                (QUIET, _) => found.extend(self.rest(vec![state], labels)?),
                (_, false) => found.extend(self.output(vec![state], label, labels)?),
                (_, true) if self.foresight => found.extend(self.input(state, label, labels)?),
                (_, true) => self.system.receive(state, label, labels, &mut found)?,
            }
        }
        found.retain(|&state| state != OVERFLOW);
        let answer = self.sets.of_states(&mut found)?;
        Ok(self.sets.keep(entry, answer))
    }

    fn bytes(&self) -> usize {
        self.system.bytes() + self.sets.bytes()
    }
}
