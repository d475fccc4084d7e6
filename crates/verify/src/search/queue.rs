//! The order in which stored states are expanded.
//!
//! Breadth first wastes nothing on many models. On others a large zone keeps arriving after smaller ones
//! have been expanded, and all that came of those is done again. Two remedies are known (Herbreteau and Tran,
//! "Improving search order for reachability testing in timed automata"): let such a latecomer catch up at
//! once, and expand zones that nothing can cover before any other. The second disturbs an order that was
//! fine, so it starts only when many states are still coming late.

use std::collections::VecDeque;

use wireproof_engine::store::Id;

use crate::Order;

/// Greatest zones go first once one in this many states has come late.
const LATE_SHARE: u64 = 12;

#[derive(Debug)]
pub(crate) struct Waiting {
    pub state: Id,
    pub node: u32,
    /// Where its zone is kept, under local time.
    pub local: u32,
}

#[derive(Debug)]
pub(crate) struct Queue {
    order: Order,
    usual: VecDeque<Waiting>,
    /// These go first.
    pressing: VecDeque<Waiting>,
    added: u64,
    late: u64,
    greatest_first: bool,
}

impl Queue {
    pub fn new(order: Order) -> Queue {
        let (usual, pressing) = Default::default();
        Queue { order, usual, pressing, added: 0, late: 0, greatest_first: false }
    }

    /// A `late` state covers one that has been expanded.
    #[inline]
    pub fn add(&mut self, state: Waiting, late: bool, greatest: bool) {
        self.added += 1;
        self.late += u64::from(late);
        self.greatest_first |= self.late * LATE_SHARE > self.added.max(32 * LATE_SHARE);
        let presses = self.order == Order::Mixed && (late || (greatest && self.greatest_first));
        if presses { self.pressing.push_back(state) } else { self.usual.push_back(state) }
    }

    #[inline]
    pub fn next(&mut self, rng: &mut fastrand::Rng) -> Option<Waiting> {
        let count = self.usual.len();
        match self.order {
            Order::Mixed | Order::BreadthFirst => {
                self.pressing.pop_front().or_else(|| self.usual.pop_front())
            }
            Order::RandomDepthFirst if count > 0 => {
                self.usual.swap_remove_back(rng.usize(count.saturating_sub(8)..count))
            }
            Order::DepthFirst | Order::RandomDepthFirst => self.usual.pop_back(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.usual.is_empty() && self.pressing.is_empty()
    }

    pub fn bytes(&self) -> usize {
        (self.usual.capacity() + self.pressing.capacity()) * size_of::<Waiting>()
    }
}
