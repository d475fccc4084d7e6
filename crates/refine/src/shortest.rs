//! The search by length of trace. The first counterexample that it finds is a shortest, provided that the
//! system's stubborn sets, if it has any, hold only hidden steps.

use crate::label::{HIDDEN, Label, LabelId, Labels, QUIET};
use crate::limits::{Budget, Result, Semantics, Stop};
use crate::outcome::Stats;
use crate::pairs::{Pair, Pairs};
use crate::specification::Specification;
use crate::system::{OVERFLOW, State, Step, Transitions};

/// A run of the implementation, whose last label the specification refuses.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub start: Vec<i32>,
    /// Each step, with the state after it.
    pub steps: Vec<(Seen, Vec<i32>)>,
}

/// What the environment sees of one step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    Nothing,
    Quiet,
    Action(Label, String),
}

impl Seen {
    pub fn number(&self, labels: &mut Labels) -> LabelId {
        match self {
            Seen::Nothing => HIDDEN,
            Seen::Quiet => QUIET,
            Seen::Action(label, text) => labels.number(label.clone(), || text.clone()),
        }
    }

    pub fn of(label: LabelId, labels: &Labels) -> Seen {
        match label {
            HIDDEN => Seen::Nothing,
            QUIET => Seen::Quiet,
            _ => Seen::Action(labels.get(label).clone(), labels.text(label).to_owned()),
        }
    }
}

impl Run {
    pub fn new(system: &mut impl Transitions, start: State, steps: &[Step], labels: &Labels) -> Run {
        let start = system.values(start);
        let steps = steps.iter().map(|step| (Seen::of(step.label, labels), system.values(step.target)));
        Run { start, steps: steps.collect() }
    }

    /// Whether a specification that has not been used yet refuses its trace.
    pub fn is_refused_by(&self, specification: &mut impl Specification) -> Result<bool> {
        let mut labels = Labels::default();
        let mut set = specification.start(&mut labels)?;
        for seen in self.trace() {
            let label = seen.number(&mut labels);
            let Some(next) = specification.after(set, label, &mut labels)? else { return Ok(true) };
            set = next;
        }
        Ok(false)
    }

    pub fn trace(&self) -> impl Iterator<Item = &Seen> {
        self.steps.iter().map(|(seen, _)| seen).filter(|seen| **seen != Seen::Nothing)
    }
}

pub(crate) struct Shortest<'b, T, S> {
    system: T,
    specification: S,
    semantics: Semantics,
    budget: &'b Budget,
    labels: Labels,
    /// The word of a pair is the pair that it was reached from.
    pairs: Pairs,
    visited: u64,
    /// The only inputs that are followed, unless all are.
    inputs: Option<Vec<LabelId>>,
    overflow: Option<Box<Stop>>,
}

impl<'b, T: Transitions, S: Specification> Shortest<'b, T, S> {
    pub fn new(
        system: T,
        specification: S,
        labels: Labels,
        semantics: Semantics,
        budget: &'b Budget,
    ) -> Self {
        Shortest {
            system,
            specification,
            semantics,
            budget,
            labels,
            pairs: Pairs::default(),
            visited: 0,
            inputs: None,
            overflow: None,
        }
    }

    pub fn keep_to_inputs_of(&mut self, run: &Run) {
        self.inputs = Some(run.trace().map(|seen| seen.number(&mut self.labels)).collect());
    }

    pub fn stats(&self) -> Stats {
        Stats { stored: self.pairs.stored(), visited: self.visited, states: self.system.count() as u64 }
    }

    /// Looks at the traces of up to `longest` labels. An overflow leaves out what follows it, and makes
    /// the answer inconclusive unless a counterexample turns up elsewhere.
    pub fn search(&mut self, longest: usize, most_pairs: u64) -> Result<Option<Run>> {
        let (set, mut level) = (self.specification.start(&mut self.labels)?, Vec::new());
        for state in self.system.initial()? {
            self.add(state, set, 0, &mut level)?;
        }
        for length in 1..=longest {
            let (mut next, mut crossings) = (0, Vec::new());
            while let Some(&pair) = level.get(next) {
                next += 1;
                if self.visited > most_pairs {
                    return Err(Box::new(Stop::Limit(format!(
                        "the limit of {most_pairs} pairs was reached"
                    ))));
                }
                if let Some(step) =
                    self.visit(pair, &mut level, (length < longest).then_some(&mut crossings))?
                {
                    return self.run(pair, step).map(Some);
                }
            }
            level.clear();
            crossings
                .into_iter()
                .try_for_each(|[state, set, from]| self.add(state, set, from, &mut level).map(drop))?;
            if level.is_empty() {
                break;
            }
        }
        self.overflow.take().map_or(Ok(None), Err)
    }

    /// Gives the pair, or one that covers it. Pairs are visited in the order of their numbers.
    fn add(&mut self, state: State, set: u32, from: Pair, level: &mut Vec<Pair>) -> Result<Pair> {
        let (pair, new) = self.pairs.insert([state, set, 0], &self.specification)?;
        if new {
            self.pairs.set_word(pair, from);
            level.push(pair);
        }
        Ok(pair)
    }

    /// Follows the steps of a pair, and gives one that the specification refuses.
    fn visit(
        &mut self,
        pair: Pair,
        level: &mut Vec<Pair>,
        mut crossings: Option<&mut Vec<[u32; 3]>>,
    ) -> Result<Option<Step>> {
        if self.visited.is_multiple_of(1024) {
            let waiting = 4 * level.len() + crossings.as_ref().map_or(0, |list| size_of_val(&list[..]));
            self.budget
                .check(self.system.bytes() + self.specification.bytes() + self.pairs.bytes() + waiting)?;
        }
        self.visited += 1;
        let (state, set) = self.pairs.get(pair);
        let (mut steps, complete) = self.system.enough_steps(state, &mut self.labels)?;
        if !complete {
            // They are all hidden. Unless one leads to a pair still to be visited, they may only go round a cycle.
            let mut onward = false;
            for index in steps {
                let target = self.system.list()[index].target;
                onward |= target != OVERFLOW && self.add(target, set, pair, level)? > pair;
                self.overflow =
                    self.overflow.take().or_else(|| (target == OVERFLOW).then(|| self.system.overflow()));
            }
            steps = if onward { 0..0 } else { self.system.steps(state, &mut self.labels)? };
        }
        for index in steps {
            let step = self.system.list()[index];
            let is_input = self.labels.get(step.label).input;
            if is_input && self.inputs.as_ref().is_some_and(|inputs| !inputs.contains(&step.label)) {
                continue;
            }
            if step.target == OVERFLOW {
                self.overflow = self.overflow.take().or_else(|| Some(self.system.overflow()));
            } else if step.label == HIDDEN {
                self.add(step.target, set, pair, level)?;
            } else if step.label != QUIET || self.semantics == Semantics::Quiescence {
                match self.specification.after(set, step.label, &mut self.labels) {
                    Ok(Some(set)) => {
                        crossings.iter_mut().for_each(|list| list.push([step.target, set, pair]))
                    }
                    Ok(None) => return Ok(Some(step)),
                    Err(stop) if matches!(*stop, Stop::Overflow(_)) => self.overflow = Some(stop),
                    Err(stop) => return Err(stop),
                }
            }
        }
        Ok(None)
    }

    /// The run to `pair`, and then `last`.
    fn run(&mut self, mut pair: Pair, last: Step) -> Result<Run> {
        let mut steps = vec![last];
        while let from @ 1.. = self.pairs.word(pair) {
            let ((source, before), (target, after)) = (self.pairs.get(from), self.pairs.get(pair));
            let range = self.system.steps(source, &mut self.labels)?;
            let mut candidates = self.system.list()[range].to_vec();
            candidates.retain(|step| step.target == target);
            candidates.sort_by_key(|step| step.label != HIDDEN);
            let step = candidates.into_iter().find(|step| match step.label {
                HIDDEN => before == after,
                QUIET if self.semantics == Semantics::Traces => false,
                label => self.specification.after(before, label, &mut self.labels).ok() == Some(Some(after)),
            });
            steps.push(step.expect("a pair was reached by a step"));
            pair = from;
        }
        steps.reverse();
        Ok(Run::new(&mut self.system, self.pairs.get(pair).0, &steps, &self.labels))
    }
}
