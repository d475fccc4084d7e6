//! Where a state is stuck.

use wireproof_engine::tree::Rule;
use wireproof_engine::{Constraint, Move, Moves};
use wireproof_lang::model::ChannelKind;
use wireproof_zone::{Bound, Cell, Zone, subtract_all};

use super::successor::Outcome;
use super::{Layout, Symbolic};

/// Whether one of the constraints that are `given` implies `need`.
fn follows(need: &Constraint, given: &[Constraint]) -> bool {
    let implies = |known: &Constraint| {
        (known.left, known.right) == (need.left, need.right) && known.bound() <= need.bound()
    };
    (need.left == need.right && need.bound() >= Bound::ZERO) || given.iter().any(implies)
}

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

    /// Whether the full model has this move, sooner or later, wherever an abstraction of it meets `needs`.
    fn is_certain(&mut self, moves: &Moves, of: Move, needs: &[Constraint]) -> Outcome<bool> {
        let rules = &self.space.network().rules;
        if moves.rules(of).all(|rule| !rules[rule].weakened) {
            return Ok(true);
        }
        Ok(moves.rules(of).count() == 1
            && moves.rules(of).all(|rule| rules[rule].patient)
            && needs.iter().all(|need| need.right != 0 || need.left == 0)
            && self.lets_time_diverge()?)
    }

    /// In the full model, a weakened rule may stop time or join a broadcast, where in the abstraction it need
    /// not. Says whether an invariant can then block its move, which would leave no other move certain.
    fn may_obstruct(&mut self, moves: &Moves) -> Outcome<bool> {
        let network = self.space.network();
        for &of in moves.list() {
            let rules = || moves.rules(of).map(|rule| &network.rules[rule]);
            let joins = |rule: &Rule| {
                rule.port
                    .as_ref()
                    .is_some_and(|port| network.channels[port.channel].kind == ChannelKind::Broadcast)
            };
            if !rules().any(|rule| rule.weakened)
                || !rules().any(|rule| rule.urgent || (rule.receives() && joins(rule)))
            {
                continue;
            }
            let mut needs = self.stepper.invariant()?.unwrap_or_default().to_vec();
            let given = needs.len() + moves.guard(of).len();
            if !self.stepper.enabling(moves, of, &mut needs).unwrap_or(true)
                || !needs[given..].iter().all(|need| follows(need, &needs[..given]))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether some move can be taken at once at every clock value that the invariant allows. Most states
    /// have one, and this needs no zone.
    pub fn is_always_live(&mut self, moves: &Moves, needs: &mut Vec<Constraint>) -> Outcome<bool> {
        needs.clear();
        needs.extend(self.stepper.invariant()?.unwrap_or_default());
        let given = needs.len();
        for &of in moves.list() {
            needs.truncate(given);
            if moves.guard(of).iter().all(|need| follows(need, needs))
                && self.stepper.enabling(moves, of, needs).unwrap_or(false)
                && needs[given..].iter().all(|need| follows(need, &needs[..given]))
                && self.is_certain(moves, of, &needs[given..])?
            {
                return Ok(!self.may_obstruct(moves)?);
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
        if self.may_obstruct(moves)? {
            return Ok(stuck);
        }
        for &of in moves.list() {
            let mut enabled = future.clone();
            needs.clear();
            // A move that faults is reported as that, when it is taken.
            if layout.constrain(&mut enabled, moves.guard(of))
                && self.stepper.enabling(moves, of, &mut needs).unwrap_or(true)
                && layout.constrain(&mut enabled, &needs)
                && self.is_certain(moves, of, &needs)?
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
