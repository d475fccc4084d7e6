//! One step in the zone graph.

use wireproof_engine::tree::Address;
use wireproof_engine::{Anywhere, Constraint, Fault, Move, Moves, Prune, Reset, Stepper};
use wireproof_zone::{Bound, Ceilings, Cell, Origin, Zone};

use super::{Layout, Space};
use crate::reduce::Groups;

pub(super) type Outcome<T> = Result<T, Box<Fault>>;

/// The clocks' half of a symbolic state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timed<T: Cell> {
    pub layout: Layout,
    pub zone: Zone<T>,
    /// Under local time: a zero clock for each group, then the clocks of `layout`. `zone` is the part of it
    /// in which all groups are at the same time.
    pub local: Zone<T>,
}

/// Computes successors. The discrete half of the current state is the stepper's.
pub(crate) struct Symbolic<'s, T: Cell> {
    pub space: &'s Space,
    pub stepper: Stepper<'s>,
    pub(super) groups: Option<&'s Groups>,
    guarded: Zone<T>,
    origins: Vec<Origin>,
    ceilings: Ceilings<T>,
    moved: Vec<usize>,
    assumed: Vec<Zone<T>>,
}

/// Prunes the cases of a move that no value of a zone can take.
struct Within<'a, T: Cell> {
    timed: &'a Timed<T>,
    assumed: &'a mut Vec<Zone<T>>,
    depth: usize,
}

impl<T: Cell> Prune for Within<'_, T> {
    fn push(&mut self, constraints: &[Constraint]) -> bool {
        if self.assumed.len() == self.depth {
            self.assumed.push(Zone::default());
        }
        let (earlier, rest) = self.assumed.split_at_mut(self.depth);
        rest[0].clone_from(earlier.last().unwrap_or(&self.timed.zone));
        let possible = self.timed.layout.constrain(&mut rest[0], constraints);
        self.depth += usize::from(possible);
        possible
    }

    fn pop(&mut self) {
        self.depth -= 1;
    }
}

/// Keeps `x - y` within `bound`, copying `source` into `copy` only when that first changes it.
#[inline]
fn narrow<T: Cell>(
    source: &Zone<T>,
    copy: &mut Zone<T>,
    copied: &mut bool,
    x: usize,
    y: usize,
    bound: Bound,
) -> bool {
    if !*copied {
        if source.implies(x, y, bound) {
            return true;
        }
        if !source.admits(x, y, bound) {
            return false;
        }
        copy.clone_from(source);
        *copied = true;
    }
    copy.constrain(x, y, bound)
}

/// The clock before `resets` from which `clock` gets its value, and what is added to it.
#[inline]
fn origin(clock: Address, resets: &[Reset]) -> (Address, i64) {
    let earlier = |(clock, offset): (Address, i64), reset: &Reset| match reset.clock == clock {
        true => (reset.from, offset + i64::from(reset.value)),
        false => (clock, offset),
    };
    resets.iter().rev().fold((clock, 0), earlier)
}

impl<'s, T: Cell> Symbolic<'s, T> {
    pub fn new(space: &'s Space, local: bool) -> Self {
        let (stepper, groups) = (Stepper::new(&space.program), space.groups.as_ref().filter(|_| local));
        let (guarded, origins, ceilings, moved, assumed) = Default::default();
        Symbolic { space, stepper, groups, guarded, origins, ceilings, moved, assumed }
    }

    pub fn timed(&self) -> Timed<T> {
        Timed { layout: Layout::new(self.space.network().clocks), ..Timed::default() }
    }

    /// Enters an initial state with every clock at zero, and says whether its invariant allows that.
    pub fn enter(&mut self, state: &[i32], timed: &mut Timed<T>, delay: bool) -> Outcome<bool> {
        self.stepper.load(state);
        timed.layout.fill(&self.space.limits, state);
        timed.zone = Zone::zero(timed.layout.clocks.len());
        let Some(groups) = self.groups else { return self.settle(timed, delay) };
        timed.local = Zone::zero(groups.count + timed.layout.clocks.len() - 1);
        self.moved = (0..groups.count).collect();
        self.settle_locally(groups, timed)
    }

    /// Lists the moves of the current state, less some that `timed` cannot take.
    #[inline]
    pub fn list(&mut self, timed: &Timed<T>, moves: &mut Moves) -> Outcome<()> {
        self.stepper.moves(moves, &mut Within { timed, assumed: &mut self.assumed, depth: 0 })
    }

    pub fn list_all(&mut self, moves: &mut Moves) -> Outcome<()> {
        self.stepper.moves(moves, &mut Anywhere)
    }

    /// Takes a move from `source`, if its clocks allow that. The stepper is then in the new state until its
    /// `undo`. With `delay`, `target` also holds all that delays lead to.
    #[inline]
    pub fn advance(
        &mut self,
        source: &Timed<T>,
        moves: &Moves,
        of: Move,
        target: &mut Timed<T>,
        delay: bool,
    ) -> Outcome<bool> {
        let mut copied = false;
        let possible = match self.groups {
            Some(groups) => self.meet(groups, source, moves, of, &mut copied),
            None => moves.guard(of).iter().all(|test| {
                let (x, y) = (source.layout.position(test.left), source.layout.position(test.right));
                narrow(&source.zone, &mut self.guarded, &mut copied, x, y, test.bound())
            }),
        };
        if !possible {
            return Ok(false);
        }
        let arrived = self.stepper.fire(moves, of).and_then(|()| {
            let limits = &self.space.limits;
            if self.space.is_untimed() {
                return Ok(self.stepper.invariant()?.is_some());
            }
            match moves.rules(of).all(|rule| limits.unchanged_by[rule]) {
                true => target.layout.copy(&source.layout),
                false => target.layout.fill(limits, self.stepper.state()),
            }
            match self.groups {
                Some(groups) => self.arrive_locally(groups, source, copied, target),
                None => self.arrive(source, copied, target, delay),
            }
        });
        if !matches!(arrived, Ok(true)) {
            self.stepper.undo();
        }
        arrived
    }

    #[inline]
    fn arrive(
        &mut self,
        source: &Timed<T>,
        copied: bool,
        target: &mut Timed<T>,
        delay: bool,
    ) -> Outcome<bool> {
        let (resets, Timed { layout, zone, .. }) = (self.stepper.resets(), &mut *target);
        if layout.clocks == source.layout.clocks && resets.iter().all(|reset| reset.from == 0) {
            if copied {
                std::mem::swap(zone, &mut self.guarded)
            } else {
                zone.clone_from(&source.zone)
            }
            for reset in resets.iter().filter(|reset| layout.has(reset.clock)) {
                zone.assign(layout.position(reset.clock), 0, reset.value.into());
            }
            return self.settle(target, delay);
        }
        self.origins.clear();
        self.origins.extend(target.layout.clocks.iter().map(|&clock| {
            let (clock, offset) = origin(clock, resets);
            Origin { clock: source.layout.position(clock), offset }
        }));
        target.zone.gather(if copied { &self.guarded } else { &source.zone }, &self.origins);
        self.settle(target, delay)
    }

    /// Applies the current state's invariant, and with `delay` lets as much time pass as the state allows.
    #[inline]
    pub fn settle(&mut self, timed: &mut Timed<T>, delay: bool) -> Outcome<bool> {
        let Some(invariant) = self.stepper.invariant()? else { return Ok(false) };
        let Timed { layout, zone, .. } = timed;
        self.ceilings.clear(zone);
        let (uppers, mut others) = (
            invariant.iter().filter(|test| test.right == 0),
            invariant.iter().filter(|test| test.right != 0),
        );
        if !others.all(|test| layout.constrain(zone, std::slice::from_ref(test))) {
            return Ok(false);
        }
        // Upper bounds that a zone admits one by one, it admits together.
        for test in uppers {
            if !zone.admits(layout.position(test.left), 0, test.bound()) {
                return Ok(false);
            }
            self.ceilings.lower(layout.position(test.left), test.bound());
        }
        if delay && !self.stepper.is_urgent()? {
            zone.delay_within(&self.ceilings);
        } else {
            zone.keep_within(&self.ceilings);
        }
        Ok(true)
    }

    /// Brings the groups that take part in a move to the same time, at which its guard holds.
    fn meet(
        &mut self,
        groups: &Groups,
        source: &Timed<T>,
        moves: &Moves,
        of: Move,
        copied: &mut bool,
    ) -> bool {
        let rules = &self.space.network().rules;
        self.moved.clear();
        self.moved.extend(moves.rules(of).map(|rule| groups.of_process[rules[rule].process]));
        let guard = moves.guard(of).iter().map(|test| groups.place(&source.layout, test));
        let together = self
            .moved
            .windows(2)
            .flat_map(|pair| [(pair[0], pair[1], Bound::ZERO), (pair[1], pair[0], Bound::ZERO)]);
        guard
            .chain(together)
            .all(|(x, y, bound)| narrow(&source.local, &mut self.guarded, copied, x, y, bound))
    }

    fn arrive_locally(
        &mut self,
        groups: &Groups,
        source: &Timed<T>,
        copied: bool,
        target: &mut Timed<T>,
    ) -> Outcome<bool> {
        self.origins.clear();
        self.origins.extend((0..groups.count).map(|clock| Origin { clock, offset: 0 }));
        self.origins.extend(target.layout.clocks[1..].iter().map(|&clock| {
            let (from, offset) = origin(clock, self.stepper.resets());
            Origin { clock: groups.position(&source.layout, from, clock), offset }
        }));
        target.local.gather(if copied { &self.guarded } else { &source.local }, &self.origins);
        self.settle_locally(groups, target)
    }

    fn settle_locally(&mut self, groups: &Groups, timed: &mut Timed<T>) -> Outcome<bool> {
        self.moved.retain(|&group| groups.waits(group, self.space.network(), self.stepper.state()));
        let Some(invariant) = self.stepper.invariant()? else { return Ok(false) };
        let Timed { layout, zone, local } = timed;
        let within = |local: &mut Zone<T>| {
            invariant
                .iter()
                .map(|test| groups.place(layout, test))
                .all(|(x, y, bound)| local.constrain(x, y, bound))
        };
        if !within(local) {
            return Ok(false);
        }
        self.moved.iter().for_each(|&group| local.delay_from(group));
        Ok(within(local) && zone.synchronise(local, groups.count))
    }
}
