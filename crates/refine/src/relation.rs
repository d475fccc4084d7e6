//! Simulation relations that the user writes (Definition 6.2 of the paper).
//!
//! From a related pair of start states, each step of the implementation is matched by a run of the
//! specification with the same trace that ends in a related state. The search goes on from one such state,
//! so a pass shows that the pairs met form a simulation within the relation, which proves trace inclusion.
//! A failure is a related pair of reachable states, and a step that no run matches.

use std::ops::Range;

use wireproof_base::{Diagnostics, Verdict};
use wireproof_engine::store::{Table, hash};
use wireproof_engine::tree::Network;
use wireproof_engine::{Entry, Options, Program, Stepper};
use wireproof_lang::Document;
use wireproof_lang::model::{Expr, Model};

use crate::automaton::Automaton;
use crate::inclusion::conclude;
use crate::label::{HIDDEN, LabelId, Labels, QUIET};
use crate::limits::{Budget, Result, Settings, Stop, refusal};
use crate::outcome::{Outcome, Stats};
use crate::replay;
use crate::shortest::Run;
use crate::specification::Seen;
use crate::subject::{ENVIRONMENT, Subject};
use crate::system::{OVERFLOW, State, Step, System, Transitions};

/// The model in which only some processes move. Both sides keep the layout of the whole state.
fn side(model: &Model, moves: impl Fn(usize) -> bool) -> Model {
    let mut side = model.clone();
    for (_, process) in side.processes.iter_mut().enumerate().filter(|(index, _)| !moves(*index)) {
        process.edges.clear();
        process.listens.clear();
    }
    side
}

/// The positions in the state of the locations and variables of some processes.
fn positions(model: &Model, processes: &Range<usize>) -> Vec<Range<usize>> {
    let variables =
        model.variables.iter().filter(|one| one.owner.is_some_and(|owner| processes.contains(&owner)));
    let slots = variables.map(|one| (model.processes.len() + one.slot, one.ty.size()));
    slots.map(|(first, size)| first..first + size).chain([processes.clone()]).collect()
}

struct Simulation<'a> {
    implementation: System<'a>,
    specification: System<'a>,
    labels: Labels,
    /// Holds a state of each side.
    both: Stepper<'a>,
    test: Entry,
    specified: Vec<Range<usize>>,
    /// The payload is the pair that it was reached from.
    pairs: Table,
    /// From a state of the implementation to one that it is known to be related to.
    partners: Table,
    seen: Seen<(State, u32)>,
    budget: &'a Budget,
}

impl Simulation<'_> {
    /// Whether the state of the implementation in `both` is related to `state`.
    fn relates(&mut self, state: State) -> Result<bool> {
        let (values, both) = (self.specification.values(state), self.both.state_mut());
        self.specified.iter().for_each(|part| both[part.clone()].copy_from_slice(&values[part.clone()]));
        let holds = self.both.evaluate(self.test).map(|(value, _)| value != 0);
        holds.map_err(|fault| Stop::of(&self.specification.automaton.model, &fault))
    }

    fn bytes(&self) -> usize {
        self.implementation.bytes() + self.specification.bytes() + self.pairs.bytes() + self.partners.bytes()
    }

    /// The nearest state that `wanted` accepts, among those after the runs from `start` with this trace.
    fn nearest(
        &mut self,
        start: State,
        label: LabelId,
        mut wanted: impl FnMut(&mut Self, State) -> Result<bool>,
    ) -> Result<Option<State>> {
        let (mut queue, mut next, mut targets) = (vec![(start, label)], 0, Vec::new());
        self.seen.clear();
        self.seen.shrink_to(64);
        while let Some(&(state, owed)) = queue.get(next) {
            next += 1;
            if next % 4096 == 0 {
                self.budget.check(self.bytes())?;
            }
            if state == OVERFLOW {
                return Err(self.specification.overflow());
            }
            if !self.seen.insert((state, owed)) {
                continue;
            }
            if owed == HIDDEN && wanted(self, state)? {
                return Ok(Some(state));
            }
            if self.labels.get(owed).input {
                self.specification.receive(state, owed, &mut self.labels, &mut targets)?;
                queue.extend(targets.drain(..).map(|target| (target, HIDDEN)));
            }
            let steps = self.specification.steps(state, &mut self.labels)?;
            let steps = &self.specification.list()[steps];
            queue.extend(steps.iter().filter(|step| step.label == owed).map(|step| (step.target, HIDDEN)));
            queue.extend(
                steps
                    .iter()
                    .filter(|step| step.label == HIDDEN && owed != HIDDEN)
                    .map(|step| (step.target, owed)),
            );
        }
        Ok(None)
    }

    /// A state that matches `step` from `start`.
    fn answer(&mut self, start: State, step: Step) -> Result<Option<State>> {
        let (entry, new) = self.partners.insert(hash(&[step.target]), &[step.target], |_| 1);
        let partner = self.partners.payload(entry)[0];
        if !new && self.nearest(start, step.label, |_, state| Ok(state == partner))?.is_some() {
            return Ok(Some(partner));
        }
        self.both.load(&self.implementation.values(step.target));
        let found = self.nearest(start, step.label, Self::relates)?;
        self.partners.set_payload(entry, [found.unwrap_or(partner), 0]);
        Ok(found)
    }

    fn add(&mut self, key: [State; 2], from: u32, queue: &mut Vec<u32>) -> Result<()> {
        if self.pairs.is_full() {
            return Err(Budget::full());
        }
        if let (pair, true) = self.pairs.insert(hash(&key), &key, |_| 2) {
            self.pairs.set_payload(pair, [from, 0]);
            queue.push(pair);
        }
        Ok(())
    }

    /// A shortest run whose last step breaks the relation, with the specification's state before that step.
    fn search(&mut self) -> Result<Option<(Run, Option<State>)>> {
        let (starts, mut queue, mut next) = (self.specification.initial()?, Vec::new(), 0);
        for state in self.implementation.initial()? {
            self.both.load(&self.implementation.values(state));
            let related = starts.iter().map(|&start| Ok(self.relates(start)?.then_some(start)));
            match related.filter_map(Result::transpose).next().transpose()? {
                Some(start) => self.add([state, start], 0, &mut queue)?,
                None => {
                    return Ok(Some((Run::new(&mut self.implementation, state, &[], &self.labels), None)));
                }
            }
        }
        while let Some(&pair) = queue.get(next) {
            if next % 1024 == 0 {
                self.budget.check(self.bytes())?;
            }
            next += 1;
            let (state, partner) = (self.pairs.key(pair)[0], self.pairs.key(pair)[1]);
            for index in self.implementation.steps(state, &mut self.labels)? {
                match self.implementation.list()[index] {
                    Step { label: QUIET, .. } => {}
                    Step { target: OVERFLOW, .. } => return Err(self.implementation.overflow()),
                    step => match self.answer(partner, step)? {
                        Some(answer) => self.add([step.target, answer], pair, &mut queue)?,
                        None => return Ok(Some((self.run(pair, step)?, Some(partner)))),
                    },
                }
            }
        }
        Ok(None)
    }

    fn run(&mut self, mut pair: u32, last: Step) -> Result<Run> {
        let mut steps = vec![last];
        while let from @ 1.. = self.pairs.payload(pair)[0] {
            let [[source, start], [target, end]] =
                [from, pair].map(|one| [0, 1].map(|at| self.pairs.key(one)[at]));
            for index in self.implementation.steps(source, &mut self.labels)? {
                let step = self.implementation.list()[index];
                if step.target == target
                    && step.label != QUIET
                    && self.nearest(start, step.label, |_, state| Ok(state == end))?.is_some()
                {
                    steps.push(step);
                    break;
                }
            }
            pair = from;
        }
        steps.reverse();
        Ok(Run::new(&mut self.implementation, self.pairs.key(pair)[0], &steps, &self.labels))
    }
}

/// The variables of some processes that have changed since the start.
fn changed(model: &Model, processes: &Range<usize>, values: &[i32]) -> String {
    let slots = &values[model.processes.len()..];
    let variables = model.variables.iter().filter(|one| {
        one.owner.is_some_and(|owner| processes.contains(&owner))
            && (one.slot..one.slot + one.ty.size()).any(|slot| slots[slot] != model.slots[slot].initial)
    });
    let shown = variables.map(|one| {
        format!("\n  {} = {}", model.qualified(one.owner, &one.name), one.ty.show(&slots[one.slot..]))
    });
    Some(shown.collect::<String>())
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| " as at the start".to_owned())
}

/// Checks that a `relation` of the model, written as in `Corrected(3, 3)`, is a simulation.
pub fn simulates(
    document: &Document,
    relation: &str,
    settings: &Settings,
) -> std::result::Result<Outcome, Diagnostics> {
    let budget = &Budget::new(settings);
    conclude(Outcome::new(format!("{relation} is a simulation relation")), |outcome| {
        let Subject { model, own, bounds } = Subject::new(document, relation, &[ENVIRONMENT], settings)?;
        let [declared] = &model.relations[..] else {
            let help = "declare it as `relation R from Impl s to Spec t { ... }`";
            return Err(refusal(format!("`{relation}` is not one relation"), help).into());
        };
        outcome.bounds = bounds;
        let (to, environment) = (&declared.to, own..model.processes.len());
        let implementation =
            Automaton::new(side(&model, |process| !to.contains(&process)), Some(environment))?;
        let specification = Automaton::new(side(&model, |process| to.contains(&process)), None)?;
        let span = model.functions[declared.function].span;
        if let Some(global) = specification.groups.changed_global(&model) {
            let message = format!("the right side of this relation changes the global variable `{global}`");
            return Err(
                refusal(message, "declare it inside the automaton, so that each side has its own").into()
            );
        }
        let call = Expr::Call { function: declared.function, arguments: Vec::new(), span };
        let mut network = Network::new(&side(&model, |_| false), Options::default())
            .map_err(|e| Stop::broken(&model, e))?;
        let test = network.lower(&model, &call, &[], span).map_err(|error| Stop::broken(&model, error))?;
        let mut program = Program::new(network);
        let test = program.add(&test);
        let mut simulation = Simulation {
            implementation: System::new(&implementation, None),
            specification: System::new(&specification, None),
            labels: Labels::default(),
            both: Stepper::new(&program),
            test,
            specified: positions(&model, to),
            pairs: Table::default(),
            partners: Table::default(),
            seen: Seen::default(),
            budget,
        };
        let found = simulation.search();
        let (pairs, states) = (simulation.pairs.count() as u64, simulation.implementation.count() as u64);
        outcome.stats = Stats { stored: pairs, visited: pairs, states };
        let Some((run, partner)) = found? else {
            outcome.verdict = Verdict::Pass;
            outcome.remarks.push("So every trace of its left side is a trace of its right side. A simulation says nothing of quiescence.".to_owned());
            return Ok(());
        };
        (outcome.run, outcome.verdict) = (replay::perform(&implementation, &run)?, Verdict::Fail);
        outcome.reason = Some(match partner.zip(run.steps.last()) {
            None => "no start state of the right side is related to this start state".to_owned(),
            Some((partner, (_, after))) => format!(
                "the last step breaks it: no run of the right side with the same trace leads to a related state\n\
                 the left side after that step:{}\nthe right side before it:{}",
                changed(&model, &declared.from, after),
                changed(&model, to, &simulation.specification.values(partner)),
            ),
        });
        Ok(())
    })
}
