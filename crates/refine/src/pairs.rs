//! The pairs of an implementation's state and a specification's set that a search has met.
//!
//! They form an antichain (De Wulf, Doyen, Henzinger and Raskin, 2006): a pair is left out if the same
//! state is already there with a smaller set, which refuses all that the larger one does.

use wireproof_engine::store::{Table, hash};

use crate::limits::{Budget, Result};
use crate::specification::{Set, Specification};
use crate::system::State;

/// How many of a state's latest sets a new one is compared with. More would cost more than they save.
const COMPARED: usize = 32;

pub(crate) type Pair = u32;

#[derive(Default)]
pub(crate) struct Pairs {
    /// Keyed by state, set and stage. The payload is the search's own word, and the state's previous pair.
    table: Table,
    /// From a state and stage to its latest pair.
    latest: Table,
    stored: u64,
}

/// In place of the previous pair: this one was left out, and the other word names the one that covers it.
const COVERED: u32 = u32::MAX;

impl Pairs {
    /// Finds a pair that covers this one, or else adds it and says that it is new. Pairs of different
    /// stages are kept apart.
    #[inline]
    pub fn insert<S: Specification>(
        &mut self,
        key @ [state, set, stage]: [u32; 3],
        specification: &S,
    ) -> Result<(Pair, bool)> {
        if self.table.is_full() {
            return Err(Budget::full());
        }
        let (pair, new) = self.table.insert(hash(&key), &key, |_| 3);
        if !new {
            let [word, previous] = self.table.payload(pair);
            return Ok((if previous == COVERED { word } else { pair }, false));
        }
        if S::COMPARABLE {
            let head = self.latest.insert(hash(&[state, stage]), &[state, stage], |_| 2).0;
            let first = self.latest.payload(head)[0];
            let stored = |pair: Pair| (pair != 0).then_some(pair);
            let earlier = std::iter::successors(stored(first), |&pair| stored(self.table.payload(pair)[1]));
            let cover = earlier.take(COMPARED).find(|&other| specification.includes(set, self.get(other).1));
            if let Some(cover) = cover {
                self.table.set_payload(pair, [cover, COVERED]);
                return Ok((cover, false));
            }
            self.table.set_payload(pair, [0, first]);
            self.latest.set_payload(head, [pair, 0]);
        }
        self.stored += 1;
        Ok((pair, true))
    }

    #[inline]
    pub fn get(&self, pair: Pair) -> (State, Set) {
        (self.table.key(pair)[0], self.table.key(pair)[1])
    }

    #[inline]
    pub fn word(&self, pair: Pair) -> u32 {
        self.table.payload(pair)[0]
    }

    #[inline]
    pub fn set_word(&mut self, pair: Pair, word: u32) {
        self.table.set_payload(pair, [word, self.table.payload(pair)[1]]);
    }

    pub fn stored(&self) -> u64 {
        self.stored
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.latest.bytes()
    }
}
