//! Chooses which of several symmetric states is stored: swaps are applied for as long as one makes the state
//! smaller. That sorts equal processes. Where it stops short of the very smallest state, a few more states
//! are stored than need be, and nothing is lost.

use std::cmp::Ordering;

use wireproof_engine::tree::{Address, Network};
use wireproof_zone::{Cell, Origin};

use super::{Swap, Symmetry, renamed};
use crate::graph::{ClockLimits, Timed};
use crate::reduce::Groups;

pub(crate) struct Canonical<'s, T: Cell> {
    symmetry: &'s Symmetry,
    groups: Option<&'s Groups>,
    /// Those that were applied to the last state, in order.
    pub swaps: Vec<usize>,
    state: Vec<i32>,
    timed: Timed<T>,
    /// For each clock and process, the one of the given state that it stands for.
    clocks: Vec<Address>,
    processes: Vec<usize>,
    values: Vec<i32>,
    origins: Vec<Origin>,
}

impl<'s, T: Cell> Canonical<'s, T> {
    pub fn new(
        symmetry: &'s Symmetry,
        network: &Network,
        timed: Timed<T>,
        groups: Option<&'s Groups>,
    ) -> Self {
        let (swaps, state, values, origins) = Default::default();
        let (clocks, processes) =
            ((0..network.clocks as Address).collect(), (0..network.automata.len()).collect());
        Canonical { symmetry, groups, swaps, state, timed, clocks, processes, values, origins }
    }

    /// The state to store in the place of this one, unless that is this one.
    #[inline]
    pub fn of(
        &mut self,
        limits: &ClockLimits,
        state: &[i32],
        timed: &Timed<T>,
    ) -> Option<(&[i32], &Timed<T>)> {
        if !self.swaps.is_empty() {
            self.swaps.clear();
            self.clocks.iter_mut().zip(0..).for_each(|(clock, own)| *clock = own);
            self.processes.iter_mut().zip(0..).for_each(|(process, own)| *process = own);
        }
        let all = &self.symmetry.swaps;
        let mut next = all.iter().position(|swap| self.improves(swap, state, timed))?;
        state.clone_into(&mut self.state);
        // After a swap, the one before it may help again. Orders of zones need not be transitive, so the
        // number of swaps has a limit.
        let mut quiet = 0;
        while quiet < all.len() && self.swaps.len() < 4 * all.len() * all.len() {
            if self.improves(&all[next], &self.state, timed) {
                self.apply(next);
                (next, quiet) = (next.saturating_sub(1), 0);
            } else {
                (next, quiet) = (if next + 1 == all.len() { 0 } else { next + 1 }, quiet + 1);
            }
        }
        self.rename(limits, timed);
        Some((&self.state, &self.timed))
    }

    #[inline]
    fn improves(&self, swap: &Swap, state: &[i32], timed: &Timed<T>) -> bool {
        for (to, from, renaming) in &swap.slots {
            match renamed(renaming, state[*from as usize]).cmp(&state[*to as usize]) {
                Ordering::Equal => {}
                order => return order == Ordering::Less,
            }
        }
        let Timed { layout, zone, .. } = timed;
        let pairs =
            swap.clocks.iter().map(|&(to, from)| (self.clocks[to as usize], self.clocks[from as usize]));
        let mut orders = pairs.filter(|&(old, new)| layout.has(old) && layout.has(new)).map(|(old, new)| {
            let (old, new) = (layout.position(old), layout.position(new));
            (zone.get(new, old), zone.get(0, old), zone.get(new, 0)).cmp(&(
                zone.get(old, new),
                zone.get(0, new),
                zone.get(old, 0),
            ))
        });
        orders.find(|order| order.is_ne()) == Some(Ordering::Less)
    }

    #[inline]
    fn apply(&mut self, index: usize) {
        let swap = &self.symmetry.swaps[index];
        self.swaps.push(index);
        self.values.clear();
        self.values.extend(
            swap.slots.iter().map(|(_, from, renaming)| renamed(renaming, self.state[*from as usize])),
        );
        swap.slots.iter().zip(&self.values).for_each(|(slot, &value)| self.state[slot.0 as usize] = value);
        swap.clocks.iter().for_each(|&(a, b)| self.clocks.swap(a as usize, b as usize));
        swap.processes.iter().for_each(|&(a, b)| self.processes.swap(a, b));
    }

    fn rename(&mut self, limits: &ClockLimits, given: &Timed<T>) {
        let Timed { layout, zone, local } = &mut self.timed;
        layout.fill(limits, &self.state);
        let clocks = || layout.clocks.iter().map(|&clock| self.clocks[clock as usize]);
        let at = |clock| Origin { clock, offset: 0 };
        self.origins.clear();
        self.origins.extend(clocks().map(|clock| at(given.layout.position(clock))));
        zone.gather(&given.zone, &self.origins);
        if let Some(groups) = self.groups {
            self.origins.clear();
            self.origins.extend(
                groups.members.iter().map(|members| at(groups.of_process[self.processes[members[0]]])),
            );
            self.origins
                .extend(clocks().skip(1).map(|clock| at(groups.position(&given.layout, clock, clock))));
            local.gather(&given.local, &self.origins);
        }
    }
}
