//! Observers, compiled to run beside a trace. Proofs and the judge of captures use this same code.
//!
//! An observer's own variables exist once for each value of its key, and global variables are shared.
//! Observers whose keys come from the same arguments form a [`Slice`], and their variables one block of
//! words. The caller keeps the blocks, and loads those that an action's keys select.

mod compile;

use std::ops::Range;

use wireproof_base::{Diagnostics, Span};
use wireproof_engine::{Entry, Fault, Program, Stepper};
use wireproof_lang::Document;
use wireproof_lang::model::{self, Model};

use crate::subject::with_ports;

pub struct Monitor {
    model: Model,
    program: Program,
    actions: Vec<Action>,
    slices: Vec<Slice>,
    /// The positions in the state of the global variables.
    shared: Vec<usize>,
    /// The position of the first clause's count of evaluations.
    counts: usize,
    /// The position of the rank of the gravest clause just broken, or 0.
    broken: usize,
    /// The clause of each rank from 1. Within a level, one that comes earlier is graver.
    ranked: Vec<usize>,
}

/// An action that some observer watches.
pub struct Action {
    pub name: String,
    /// The values that each slot of its arguments may have.
    pub ranges: Vec<model::Range>,
    /// The slices that watch it, each with the arguments that make its key.
    pub keys: Vec<(usize, Vec<usize>)>,
    arguments: usize,
    entry: Entry,
}

pub struct Slice {
    /// Where its block lies in the state.
    parts: Vec<Range<usize>>,
    initial: Vec<i32>,
    /// Where in the block each observer has its key.
    key_offsets: Vec<usize>,
    finally: Option<(Entry, Span)>,
}

impl Slice {
    /// The words in a block.
    pub fn size(&self) -> usize {
        self.initial.len()
    }

    /// Fills `block` for a key that has not been seen.
    #[inline]
    pub fn start(&self, key: impl Iterator<Item = i32> + Clone, block: &mut [i32]) {
        block.copy_from_slice(&self.initial);
        for &offset in &self.key_offsets {
            block[offset..].iter_mut().zip(key.clone()).for_each(|(word, value)| *word = value);
        }
    }

    /// Where its first `finally` stands, if it has one.
    #[inline]
    pub fn finally_span(&self) -> Option<Span> {
        self.finally.map(|(_, span)| span)
    }
}

impl Monitor {
    /// Compiles some observers. One that is named without arguments, and has one parameter, is given `ports`.
    pub fn of(
        document: &Document,
        observers: &[String],
        ports: impl Into<Option<i32>> + Copy,
    ) -> Result<Monitor, Diagnostics> {
        let instances: Vec<String> =
            observers.iter().map(|name| with_ports(document, name, ports.into())).collect();
        let model = document.instantiate(&instances.join(", "))?;
        let sources = model.sources.clone();
        compile::monitor(model).map_err(|error| Diagnostics { sources, list: vec![error] })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    pub fn action(&self, name: &str) -> Option<usize> {
        self.actions.iter().position(|action| action.name == name)
    }

    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }

    /// The clauses that a `finally` cites.
    pub fn final_clauses(&self) -> impl Iterator<Item = usize> {
        let conditions = self.model.observers.iter().flat_map(|observer| &observer.finally.body);
        conditions.filter_map(|condition| condition.clause)
    }
}

/// The shared variables, and one loaded block of each slice.
pub struct Watch<'m> {
    monitor: &'m Monitor,
    stepper: Stepper<'m>,
}

/// The gravest clause that was broken, if any.
type Broken = Result<Option<usize>, Box<Fault>>;

impl<'m> Watch<'m> {
    pub fn new(monitor: &'m Monitor) -> Watch<'m> {
        Watch { monitor, stepper: Stepper::new(&monitor.program) }
    }

    #[inline]
    pub fn load(&mut self, slice: usize, mut block: &[i32]) {
        let state = self.stepper.state_mut();
        for part in &self.monitor.slices[slice].parts {
            let (own, rest) = block.split_at(part.len());
            state[part.clone()].copy_from_slice(own);
            block = rest;
        }
    }

    #[inline]
    pub fn save(&self, slice: usize, mut block: &mut [i32]) {
        for part in &self.monitor.slices[slice].parts {
            let (own, rest) = block.split_at_mut(part.len());
            own.copy_from_slice(&self.stepper.state()[part.clone()]);
            block = rest;
        }
    }

    /// Shows an action to the observers. Each takes its first rule that matches, broken clauses or not.
    #[inline]
    pub fn observe(&mut self, action: usize, arguments: &[i32]) -> Broken {
        let action = &self.monitor.actions[action];
        let (state, mut watched) = (self.stepper.state_mut(), true);
        for ((slot, &value), range) in state[action.arguments..].iter_mut().zip(arguments).zip(&action.ranges)
        {
            watched &= range.contains(value);
            *slot = value;
        }
        if watched { self.run(action.entry) } else { Ok(None) }
    }

    /// Evaluates what must hold of the loaded block once nothing more happens.
    #[inline]
    pub fn finish(&mut self, slice: usize) -> Broken {
        self.monitor.slices[slice].finally.map_or(Ok(None), |(entry, _)| self.run(entry))
    }

    #[inline]
    fn run(&mut self, entry: Entry) -> Broken {
        self.stepper.state_mut()[self.monitor.broken] = 0;
        self.stepper.evaluate(entry)?;
        let rank = self.stepper.state()[self.monitor.broken] as usize;
        Ok(rank.checked_sub(1).map(|rank| self.monitor.ranked[rank]))
    }

    /// Takes back the last [`Watch::observe`] or [`Watch::finish`].
    #[inline]
    pub fn undo(&mut self) {
        self.stepper.undo();
    }

    /// Makes what has been done final, so that [`Watch::undo`] does nothing.
    #[inline]
    pub fn settle(&mut self) {
        self.stepper.state_mut();
    }

    /// How often each clause has been evaluated. A count faults beyond 31 bits.
    pub fn counts(&self) -> &[i32] {
        &self.stepper.state()[self.monitor.counts..][..self.monitor.model.clauses.len()]
    }

    pub(crate) fn shared(&self) -> impl Iterator<Item = i32> {
        self.monitor.shared.iter().map(|&position| self.stepper.state()[position])
    }

    /// Sets the shared variables to the first of `values`, gives the rest, and clears the counts.
    pub(crate) fn restore<'v>(&mut self, values: &'v [i32]) -> &'v [i32] {
        let (Monitor { shared, counts, model, .. }, state) = (self.monitor, self.stepper.state_mut());
        shared.iter().zip(values).for_each(|(&position, &value)| state[position] = value);
        state[*counts..][..model.clauses.len()].fill(0);
        &values[shared.len()..]
    }
}
