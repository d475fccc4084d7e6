//! Where a state is stuck.

use wireproof_engine::{Constraint, Move, Moves};
use wireproof_zone::{Bound, Cell, Zone, subtract_all};

use super::successor::Outcome;
use super::{Layout, Symbolic};

impl<T: Cell> Symbolic<'_, T> {
    /// Every clock value that the current state's invariant allows.
    pub fn universe(&mut self, layout: &Layout) -> Outcome<Option<Zone<T>>> {
        let mut zone = Zone::universe(layout.clocks.len());
        Ok(self
            .stepper
            .invariant()?
            .is_some_and(|invariant| layout.constrain(&mut zone, invariant))
            .then_some(zone))
    }

    /// Whether nothing in the current state limits how long it lasts.
    pub fn lets_time_diverge(&mut self) -> Outcome<bool> {
        let bounded =
            self.stepper.invariant()?.is_none_or(|invariant| invariant.iter().any(|test| test.right == 0));
        Ok(!bounded && !self.stepper.is_urgent()?)
    }

    /// Whether the full model has this move wherever an abstraction of it does.
    fn is_certain(&mut self, moves: &Moves, of: Move) -> Outcome<bool> {
        let rules = &self.space.network().rules;
        if moves.rules(of).all(|rule| !rules[rule].weakened) {
            return Ok(true);
        }
        Ok(moves.rules(of).count() == 1
            && moves.rules(of).all(|rule| rules[rule].patient)
            && self.lets_time_diverge()?)
    }

    /// Whether some move can be taken at once at every clock value that the invariant allows. Most states
    /// have one, and this needs no zone.
    pub fn is_always_live(&mut self, moves: &Moves, needs: &mut Vec<Constraint>) -> Outcome<bool> {
        needs.clear();
        needs.extend(self.stepper.invariant()?.unwrap_or_default());
        let given = needs.len();
        let follows = |need: &Constraint, given: &[Constraint]| {
            (need.left == need.right && need.bound() >= Bound::ZERO)
                || given.iter().any(|known| {
                    (known.left, known.right) == (need.left, need.right) && known.bound() <= need.bound()
                })
        };
        for &of in moves.list() {
            needs.truncate(given);
            if moves.guard(of).iter().all(|need| follows(need, needs))
                && self.stepper.enabling(moves, of, needs).unwrap_or(false)
                && needs[given..].iter().all(|need| follows(need, &needs[..given]))
                && self.is_certain(moves, of)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The parts of `zone` from which no move can be taken, now or after a delay.
    pub fn deadlocked(&mut self, layout: &Layout, zone: &Zone<T>, moves: &Moves) -> Outcome<Vec<Zone<T>>> {
        let (mut future, mut needs) = (zone.clone(), Vec::new());
        let waits = !self.stepper.is_urgent()?;
        if waits {
            future.delay();
        }
        if !self.stepper.invariant()?.is_some_and(|invariant| layout.constrain(&mut future, invariant)) {
            return Ok(Vec::new());
        }
        let mut stuck = vec![zone.clone()];
        for &of in moves.list() {
            let mut enabled = future.clone();
            needs.clear();
            // A move that faults is reported as that, when it is taken.
            if layout.constrain(&mut enabled, moves.guard(of))
                && self.stepper.enabling(moves, of, &mut needs).unwrap_or(true)
                && layout.constrain(&mut enabled, &needs)
                && self.is_certain(moves, of)?
            {
                if waits {
                    enabled.rewind();
                }
                stuck = subtract_all(stuck, &[enabled]);
                if stuck.is_empty() {
                    break;
                }
            }
        }
        Ok(stuck)
    }
}
