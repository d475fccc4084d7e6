//! Finds the partners of an offer, and makes a move of each combination.

use wireproof_lang::model::ChannelKind;

use crate::moves::Run;
use crate::program::{Joiner, Member, Partners};
use crate::{Cause, Constraint, Fault, Move, Moves, Stepper};

/// Cuts short the cases of a broadcast whose receivers test clocks. Without it they are exponentially many.
pub trait Prune {
    /// Assumes more constraints. If that leaves no clock values it says so, and assumes nothing.
    fn push(&mut self, constraints: &[Constraint]) -> bool;
    /// Takes back the last successful `push`.
    fn pop(&mut self);
}

/// Knows nothing of the clocks.
pub struct Anywhere;

impl Prune for Anywhere {
    fn push(&mut self, _: &[Constraint]) -> bool {
        true
    }

    fn pop(&mut self) {}
}

/// The offers of one process, of which a move takes one.
#[derive(Clone, Copy, Debug)]
struct Group {
    offers: Run,
    /// It stays out of the move where the clocks enable none of its offers.
    optional: bool,
}

/// The move that is being put together.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pairing {
    groups: Vec<Group>,
    chosen: Vec<u32>,
    guard: Vec<Constraint>,
    channel: Option<u32>,
    arguments: Run,
    /// Some process is in a committed location, so one that is must take part.
    pub committed: bool,
}

type Outcome = Result<(), Box<Fault>>;

impl Stepper<'_> {
    /// Makes the moves that the offer at `index` starts.
    #[inline]
    pub(crate) fn start(&mut self, index: u32, moves: &mut Moves, prune: &mut dyn Prune) -> Outcome {
        let (program, offer) = (self.program, moves.offers[index as usize]);
        let rule = &program.rules[offer.rule as usize];
        let start = offer.values + rule.binders.len() as u32;
        let arguments = Run { start, end: start + rule.arguments };
        match &rule.partners {
            Partners::Nobody if self.pairing.committed && !rule.committed => {}
            Partners::Nobody => {
                let parts = Run { start: moves.parts.len() as u32, end: moves.parts.len() as u32 + 1 };
                moves.parts.push(index);
                moves.list.push(Move {
                    parts,
                    constraints: offer.constraints,
                    channel: rule.channel,
                    arguments,
                });
            }
            Partners::Receivers => {
                let channel = rule.channel.expect("only a channel has receivers");
                self.deliver(Some(index), channel, arguments, moves, prune)?;
            }
            Partners::Vectors(started) => {
                (self.pairing.channel, self.pairing.arguments) = (rule.channel, arguments);
                for &(vector, position) in started {
                    self.synchronise(index, &program.vectors[vector], position, moves)?;
                }
            }
        }
        match rule.channel.filter(|_| moves.is_full()) {
            Some(channel) => Err(Cause::TooManyMoves.at(program.network().channels[channel as usize].span)),
            None => Ok(()),
        }
    }

    pub(crate) fn set_arguments(&mut self, arguments: &[i32]) {
        let first = self.program.memory().argument(0) as usize;
        arguments.iter().zip(&mut self.machine.memory[first..]).for_each(|(value, cell)| *cell = *value);
    }

    /// Makes the offers of those `joiners` whose location is current.
    #[inline]
    pub(crate) fn gather(
        &mut self,
        joiners: &[Joiner],
        except: Option<u32>,
        moves: &mut Moves,
    ) -> Result<Run, Box<Fault>> {
        let first = moves.offers.len();
        for joiner in joiners {
            if self.machine.memory[joiner.process as usize] == joiner.location
                && Some(joiner.process) != except
            {
                self.machine.run(&self.program.assembler.code, joiner.entry, moves)?;
            }
        }
        Ok(Run::since(first, &moves.offers))
    }

    /// Makes the moves in which an offer, or else the environment, sends on `channel`.
    pub(crate) fn deliver(
        &mut self,
        sender: Option<u32>,
        channel: u32,
        arguments: Run,
        moves: &mut Moves,
        prune: &mut dyn Prune,
    ) -> Outcome {
        let program = self.program;
        let process =
            |moves: &Moves, offer: u32| program.rules[moves.offers[offer as usize].rule as usize].process;
        let (table, except) =
            (&program.channels[channel as usize], sender.map(|offer| process(moves, offer)));
        self.set_arguments(&moves.values[arguments.range()]);
        let offers = self.gather(table.receivers(&moves.values[arguments.range()]), except, moves)?;
        let pairing = &mut self.pairing;
        (pairing.channel, pairing.arguments) = (Some(channel), arguments);
        pairing.groups.clear();
        pairing.groups.extend(sender.map(Group::of));
        if table.kind == ChannelKind::Binary {
            if offers.is_empty() {
                return Ok(());
            }
            pairing.groups.push(Group { offers, optional: false });
            self.combine(0, moves, &mut Anywhere);
            return Ok(());
        }
        let optional = table.kind == ChannelKind::Broadcast;
        for offer in offers.start..offers.end {
            match pairing.groups.last_mut() {
                Some(group) if process(moves, group.offers.start) == process(moves, offer) => {
                    group.offers.end += 1
                }
                _ => pairing.groups.push(Group { optional, ..Group::of(offer) }),
            }
        }
        let waits = table.listeners.iter().any(|(listening, listener)| {
            listener
                .arguments
                .iter()
                .zip(&moves.values[arguments.range()])
                .all(|(range, &value)| range.contains(value))
                && pairing.groups.iter().all(|group| process(moves, group.offers.start) != *listening)
        });
        if !waits && !pairing.groups.is_empty() {
            let timed = moves.offers[offers.range()].iter().any(|offer| !offer.constraints.is_empty());
            if timed && optional {
                self.combine(0, moves, prune)
            } else {
                self.combine(0, moves, &mut Anywhere)
            }
        }
        Ok(())
    }

    #[inline]
    fn synchronise(
        &mut self,
        starter: u32,
        members: &[Member],
        position: usize,
        moves: &mut Moves,
    ) -> Outcome {
        self.pairing.groups.clear();
        for (place, member) in members.iter().enumerate() {
            if place == position {
                self.pairing.groups.push(Group::of(starter));
                continue;
            }
            let current = |joiner: &Joiner| self.machine.memory[joiner.process as usize] == joiner.location;
            if member.weak && !member.rules.iter().any(current) {
                continue;
            }
            if place < position && members[position].weak {
                return Ok(());
            }
            let offers = self.gather(&member.rules, None, moves)?;
            if offers.is_empty() {
                return Ok(());
            }
            self.pairing.groups.push(Group { offers, optional: false });
        }
        self.combine(0, moves, &mut Anywhere);
        Ok(())
    }

    /// Chooses from the groups from `position` on, in every way.
    fn combine<P: Prune + ?Sized>(&mut self, position: usize, moves: &mut Moves, prune: &mut P) {
        let Some(&group) = self.pairing.groups.get(position) else { return self.finish(moves) };
        if moves.is_full() {
            return;
        }
        let asked = self.pairing.guard.len();
        for offer in group.offers.start..group.offers.end {
            let constraints = &moves.constraints[moves.offers[offer as usize].constraints.range()];
            if prune.push(constraints) {
                constraints.iter().for_each(|&constraint| self.pairing.guard.push(constraint));
                self.pairing.chosen.push(offer);
                self.combine(position + 1, moves, prune);
                self.pairing.chosen.pop();
                self.pairing.guard.truncate(asked);
                prune.pop();
            }
        }
        if group.optional {
            self.stay_out(position, group.offers, moves, prune);
        }
    }

    /// Goes on without the group at `position`, in each case in which the clocks disable all of `offers`.
    fn stay_out<P: Prune + ?Sized>(
        &mut self,
        position: usize,
        offers: Run,
        moves: &mut Moves,
        prune: &mut P,
    ) {
        if offers.is_empty() {
            return self.combine(position + 1, moves, prune);
        }
        let (offer, rest) = (moves.offers[offers.start as usize], Run { start: offers.start + 1, ..offers });
        if self.program.rules[offer.rule as usize].weakened {
            return self.stay_out(position, rest, moves, prune);
        }
        let asked = self.pairing.guard.len();
        for broken in offer.constraints.range() {
            self.pairing.guard.extend(&moves.constraints[offer.constraints.start as usize..broken]);
            self.pairing.guard.push(moves.constraints[broken].negated());
            if prune.push(&self.pairing.guard[asked..]) {
                self.stay_out(position, rest, moves, prune);
                prune.pop();
            }
            self.pairing.guard.truncate(asked);
        }
    }

    #[inline]
    fn finish(&self, moves: &mut Moves) {
        let Pairing { chosen, guard, channel, arguments, committed, .. } = &self.pairing;
        let commits = |&offer: &u32| self.program.rules[moves.offers[offer as usize].rule as usize].committed;
        if *committed && !chosen.iter().any(commits) {
            return;
        }
        let (parts, constraints) = (moves.parts.len(), moves.constraints.len());
        chosen.iter().for_each(|&offer| moves.parts.push(offer));
        guard.iter().for_each(|&constraint| moves.constraints.push(constraint));
        moves.list.push(Move {
            parts: Run::since(parts, &moves.parts),
            constraints: Run::since(constraints, &moves.constraints),
            channel: *channel,
            arguments: *arguments,
        });
    }
}

impl Group {
    fn of(offer: u32) -> Group {
        Group { offers: Run { start: offer, end: offer + 1 }, optional: false }
    }
}
