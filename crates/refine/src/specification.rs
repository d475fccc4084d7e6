//! A specification made deterministic: after each trace it is in a *set* of its states.

use std::collections::HashSet;
use std::hash::{BuildHasherDefault, Hasher};

use wireproof_engine::store::{Table, hash};

use crate::label::{HIDDEN, LabelId, Labels, QUIET};
use crate::limits::{Budget, Result};
use crate::system::{OVERFLOW, State, Transitions};

pub(crate) type Set = u32;

pub(crate) trait Specification {
    /// Whether [`Specification::includes`] is worth asking.
    const COMPARABLE: bool = false;
    /// What the user is told of it.
    const TECHNIQUE: Option<&'static str> = None;

    fn start(&mut self, labels: &mut Labels) -> Result<Set>;
    /// The set after a visible label, or `None` if the specification does not allow it.
    fn after(&mut self, set: Set, label: LabelId, labels: &mut Labels) -> Result<Option<Set>>;
    /// Whether `larger` is known to allow every trace that `smaller` does.
    fn includes(&self, larger: Set, smaller: Set) -> bool {
        larger == smaller
    }
    fn bytes(&self) -> usize;
}

/// Lists of words, numbered, with the answers that [`Specification::after`] has given.
#[derive(Default)]
pub(crate) struct Sets {
    lists: Table,
    answers: Table,
    key: Vec<u32>,
}

const UNKNOWN: u32 = 0;
const REFUSED: u32 = u32::MAX;

impl Sets {
    pub fn number(&mut self, words: &[u32]) -> Result<Set> {
        if self.lists.is_full() || self.answers.is_full() {
            return Err(Budget::full());
        }
        self.key.clear();
        self.key.push(words.len() as u32);
        self.key.extend(words);
        Ok(self.lists.insert(hash(&self.key), &self.key, |words| 1 + words[0] as usize).0)
    }

    /// Numbers a set of states, unless it is empty.
    pub fn of_states(&mut self, states: &mut Vec<State>) -> Result<Option<Set>> {
        states.sort_unstable();
        states.dedup();
        (!states.is_empty()).then(|| self.number(states)).transpose()
    }

    #[inline]
    pub fn members(&self, set: Set) -> &[u32] {
        let key = self.lists.key(set);
        &key[1..=key[0] as usize]
    }

    pub fn includes(&self, larger: Set, smaller: Set) -> bool {
        let (larger, smaller) = (self.members(larger), self.members(smaller));
        let mut rest = larger.iter();
        smaller.len() <= larger.len()
            && smaller.iter().all(|one| rest.find(|&other| other >= one) == Some(one))
    }

    /// The answer given before, or else the entry under which to keep it.
    #[inline]
    pub fn recall(&mut self, set: Set, label: LabelId) -> std::result::Result<Option<Set>, u32> {
        let entry = self.answers.insert(hash(&[set, label]), &[set, label], |_| 2).0;
        match self.answers.payload(entry)[0] {
            UNKNOWN => Err(entry),
            answer => Ok((answer != REFUSED).then_some(answer)),
        }
    }

    pub fn keep(&mut self, entry: u32, answer: Option<Set>) -> Option<Set> {
        self.answers.set_payload(entry, [answer.unwrap_or(REFUSED), 0]);
        answer
    }

    pub fn bytes(&self) -> usize {
        self.lists.bytes() + self.answers.bytes()
    }
}

#[derive(Default)]
pub(crate) struct StateHasher(u64);

impl Hasher for StateHasher {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, _: &[u8]) {
        unreachable!("only states are hashed")
    }

    #[inline]
    fn write_u32(&mut self, word: u32) {
        self.0 = hash(&[self.0 as u32, word]);
    }
}

pub(crate) type Seen<T = State> = HashSet<T, BuildHasherDefault<StateHasher>>;

/// The subset construction: a set holds every state that the trace can lead to.
pub(crate) struct Subsets<'b, T> {
    system: T,
    sets: Sets,
    seen: Seen,
    budget: &'b Budget,
}

impl<'b, T: Transitions> Subsets<'b, T> {
    pub fn new(system: T, budget: &'b Budget) -> Self {
        Subsets { system, sets: Sets::default(), seen: Seen::default(), budget }
    }

    fn targets(
        &mut self,
        state: State,
        label: LabelId,
        labels: &mut Labels,
        into: &mut Vec<State>,
    ) -> Result<()> {
        let steps = self.system.steps(state, labels)?;
        into.extend(
            self.system.list()[steps].iter().filter(|step| step.label == label).map(|step| step.target),
        );
        Ok(())
    }

    /// The set of these states and all that hidden steps lead to.
    fn close(&mut self, mut pending: Vec<State>, labels: &mut Labels) -> Result<Option<Set>> {
        let mut states = Vec::new();
        self.seen.clear();
        while let Some(state) = pending.pop() {
            if state == OVERFLOW {
                return Err(self.system.overflow());
            }
            if self.seen.insert(state) {
                states.push(state);
                self.targets(state, HIDDEN, labels, &mut pending)?;
                if states.len().is_multiple_of(4096) {
                    self.budget.check(self.bytes())?;
                }
            }
        }
        self.seen.shrink_to(states.len());
        self.sets.of_states(&mut states)
    }
}

impl<T: Transitions> Specification for Subsets<'_, T> {
    const COMPARABLE: bool = true;
    const TECHNIQUE: Option<&'static str> = Some("antichains");

    fn start(&mut self, labels: &mut Labels) -> Result<Set> {
        let initial = self.system.initial()?;
        Ok(self.close(initial, labels)?.expect("a system has an initial state"))
    }

    fn after(&mut self, set: Set, label: LabelId, labels: &mut Labels) -> Result<Option<Set>> {
        let entry = match self.sets.recall(set, label) {
            Ok(answer) => return Ok(answer),
            Err(entry) => entry,
        };
        let mut targets = Vec::new();
        for state in self.sets.members(set).to_vec() {
            if label != QUIET && labels.get(label).input {
                self.system.receive(state, label, labels, &mut targets)?;
            } else {
                self.targets(state, label, labels, &mut targets)?;
            }
        }
        self.budget.check(self.bytes())?;
        let answer = self.close(targets, labels)?;
        Ok(self.sets.keep(entry, answer))
    }

    fn includes(&self, larger: Set, smaller: Set) -> bool {
        self.sets.includes(larger, smaller)
    }

    fn bytes(&self) -> usize {
        self.system.bytes() + self.sets.bytes()
    }
}
