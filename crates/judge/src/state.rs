//! One hypothesis about the subject: where it is, and which clauses it broke to get there.

use std::collections::HashMap;
use std::sync::Arc;

use wireproof_base::Level;
use wireproof_engine::Constraint;
use wireproof_zone::Zone;

use crate::numbering::Names;
use crate::{Event, Specification};

/// The most findings of one level that are kept for one subject. Later ones are only counted.
pub(crate) const MAX_FINDINGS: u64 = 1000;

/// The breaches of a hypothesis, counted so that the order is that of blame: no number of warnings
/// weighs as much as one `must`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost {
    pub must: u64,
    pub should: u64,
    pub note: u64,
}

impl Cost {
    fn count(&mut self, level: Level) -> &mut u64 {
        match level {
            Level::Must => &mut self.must,
            Level::Should => &mut self.should,
            Level::Note => &mut self.note,
        }
    }

    /// Whether a hypothesis is worth keeping beside the `best`. One with a warning or two more is, since
    /// later frames may rule out the best one, and a late frame must not then be taken for a forbidden one.
    pub fn is_near(self, best: Cost) -> bool {
        self.must <= best.must && self.should <= best.should + 2
    }
}

/// How a clause was broken.
#[derive(Clone, Debug)]
pub(crate) enum Manner {
    /// A condition on data was false on this edge, given as its process and position.
    Data(Option<(usize, usize)>),
    /// A guard on a clock was false. The last two are the least and greatest value that it tested, in microseconds.
    Clock(Constraint, i64, Option<i64>),
    /// A deadline passed.
    Deadline(Constraint),
    NoRule,
}

/// A broken clause, and those before it. Hypotheses share their common past.
#[derive(Debug)]
pub(crate) struct Breach {
    pub clause: usize,
    pub manner: Manner,
    /// The state in which it happened.
    pub slots: Vec<i32>,
    /// What the subject sent next, where that shows the breach.
    pub witness: Option<Event>,
    /// The last frame before it that the subject sent or reacted to.
    pub cause: Option<u64>,
    pub earlier: Option<Arc<Breach>>,
}

/// Everything but the clocks that decides what a hypothesis allows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// The engine's discrete state. It is empty before the subject has booted.
    pub slots: Vec<i32>,
    pub names: Names,
    /// The clauses whose deadlines have passed and have been reported.
    pub overdue: Vec<usize>,
    /// How many inputs the subject has read.
    pub consumed: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub key: Key,
    /// In microseconds: the model's clocks, then the time of day, then the time since the last step.
    pub zone: Zone<i64>,
    pub cost: Cost,
    pub breaches: Option<Arc<Breach>>,
    /// One bit for each edge and then each clause that every run to here has exercised.
    pub covered: Vec<u64>,
    /// As in [`Breach`].
    pub cause: Option<u64>,
}

impl State {
    pub fn blame(&mut self, clause: usize, level: Level, manner: Manner, witness: Option<&Event>) {
        let count = self.cost.count(level);
        *count += 1;
        if *count <= MAX_FINDINGS {
            let (slots, witness, earlier) = (self.key.slots.clone(), witness.cloned(), self.breaches.take());
            self.breaches =
                Some(Arc::new(Breach { clause, manner, slots, witness, cause: self.cause, earlier }));
        }
    }

    fn cover(&mut self, bit: usize) {
        self.covered[bit / 64] |= 1 << (bit % 64);
    }

    pub fn cover_clause(&mut self, specification: &Specification, clause: usize) {
        self.cover(specification.first_edge[specification.first_edge.len() - 1] + clause);
    }

    /// Covers the edge behind one of the engine's rules, and the clauses that its guard cites.
    pub fn cover_rule(&mut self, specification: &Specification, rule: usize) {
        let rule = &specification.program.network().rules[rule];
        self.cover(specification.first_edge[rule.process] + rule.edge);
        let guard = &specification.model().processes[rule.process].edges[rule.edge].guard;
        guard
            .iter()
            .filter_map(|condition| condition.clause)
            .for_each(|clause| self.cover_clause(specification, clause));
    }

    pub fn keep_common_coverage(&mut self, other: &State) {
        self.covered.iter_mut().zip(&other.covered).for_each(|(mine, theirs)| *mine &= theirs);
    }
}

/// A set of hypotheses in which none is added that an earlier one includes at no greater cost.
#[derive(Default)]
pub(crate) struct States {
    pub list: Vec<State>,
    by_key: HashMap<Key, Vec<usize>>,
}

impl States {
    /// Gives the new state's position, unless it was included.
    pub fn add(&mut self, state: State) -> Option<usize> {
        let position = self.list.len();
        if let Some(peers) = self.by_key.get_mut(&state.key) {
            let includes = |&&peer: &&usize| {
                self.list[peer].cost <= state.cost && self.list[peer].zone.includes(&state.zone)
            };
            if let Some(&peer) = peers.iter().find(includes) {
                if self.list[peer].cost == state.cost {
                    self.list[peer].keep_common_coverage(&state);
                }
                return None;
            }
            peers.push(position);
        } else {
            self.by_key.insert(state.key.clone(), vec![position]);
        }
        self.list.push(state);
        Some(position)
    }
}
