//! Which clocks the zone of a discrete state has. A clock that will be set before it is next tested is left out.

use wireproof_engine::Constraint;
use wireproof_engine::tree::Address;
use wireproof_zone::signature::Limits;
use wireproof_zone::{Bound, Cell, Zone};

use super::ClockLimits;

/// A bound on `left - right`, in the model's numbering of clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Difference {
    pub left: Address,
    pub right: Address,
    pub bound: Bound,
}

impl From<&Constraint> for Difference {
    fn from(constraint: &Constraint) -> Difference {
        Difference { left: constraint.left, right: constraint.right, bound: constraint.bound() }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    /// The clock at each position of the zone, clock 0 first.
    pub clocks: Vec<Address>,
    pub limits: Vec<Limits>,
    /// The position of each clock, or 0.
    positions: Vec<u32>,
}

impl Layout {
    pub fn new(clocks: usize) -> Layout {
        Layout { clocks: vec![0], limits: vec![Limits::ZERO], positions: vec![0; clocks] }
    }

    #[inline]
    pub fn fill(&mut self, limits: &ClockLimits, state: &[i32]) {
        self.clocks.iter().for_each(|&clock| self.positions[clock as usize] = 0);
        self.clocks.truncate(1);
        self.limits.truncate(1);
        self.add(&limits.everywhere);
        for process in limits.timed.among(state).map(|process| process as usize) {
            self.add(&limits.local[process][state[process] as usize]);
        }
    }

    /// Becomes `other`, which it often is already.
    #[inline]
    pub fn copy(&mut self, other: &Layout) {
        if self.clocks != other.clocks {
            self.clocks.iter().for_each(|&clock| self.positions[clock as usize] = 0);
            self.clocks.clone_from(&other.clocks);
            self.clocks
                .iter()
                .zip(0..)
                .for_each(|(&clock, position)| self.positions[clock as usize] = position);
        }
        self.limits.clone_from(&other.limits);
    }

    #[inline(always)]
    fn add(&mut self, needs: &[(Address, Limits)]) {
        for &(clock, limits) in needs {
            match self.positions[clock as usize] as usize {
                0 => {
                    self.positions[clock as usize] = self.clocks.len() as u32;
                    self.clocks.push(clock);
                    self.limits.push(limits);
                }
                position => self.limits[position] = self.limits[position].max(limits),
            }
        }
    }

    #[inline]
    pub fn position(&self, clock: Address) -> usize {
        debug_assert!(clock == 0 || self.has(clock), "clock {clock} is not in the zone");
        self.positions[clock as usize] as usize
    }

    #[inline]
    pub fn has(&self, clock: Address) -> bool {
        self.positions[clock as usize] != 0
    }

    /// Keeps the part of `zone` that satisfies `constraints`, and says whether there is one.
    #[inline]
    pub fn constrain<T: Cell>(&self, zone: &mut Zone<T>, constraints: &[Constraint]) -> bool {
        constraints
            .iter()
            .all(|test| zone.constrain(self.position(test.left), self.position(test.right), test.bound()))
    }

    /// What `zone` says of the model's clocks.
    pub fn differences<T: Cell>(&self, zone: &Zone<T>) -> Vec<Difference> {
        zone.bounds()
            .map(|(x, y, bound)| Difference { left: self.clocks[x], right: self.clocks[y], bound })
            .collect()
    }
}
