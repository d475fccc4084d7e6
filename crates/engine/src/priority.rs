//! A move is blocked wherever one of higher priority can be taken, its target's invariant included.

use wireproof_lang::model::{Channel, Range};

use crate::moves::Run;
use crate::{Constraint, Move, Moves, Prune, Stepper};

/// The channel's priority decides, and then the highest among the processes.
type Priority = (i32, i32);

impl Stepper<'_> {
    fn priority(&self, moves: &Moves, of: Move) -> Priority {
        let network = self.program.network();
        let channel = moves
            .label(of)
            .map_or(0, |label| channel_priority(&network.channels[label.channel], label.arguments));
        let processes = moves.rules(of).map(|rule| network.automata[network.rules[rule].process].priority);
        (channel, processes.max().unwrap_or(0))
    }

    /// Replaces each move by the cases in which nothing blocks it.
    pub(crate) fn apply_priorities(&mut self, moves: &mut Moves, prune: &mut dyn Prune) {
        let all = std::mem::take(&mut moves.list);
        let priorities: Vec<Priority> = all.iter().map(|&of| self.priority(moves, of)).collect();
        let lowest = priorities.iter().min().copied();
        let mut blockers = Vec::new();
        for (&of, &priority) in all.iter().zip(&priorities).filter(|(_, priority)| Some(**priority) != lowest)
        {
            let mut needs = Vec::new();
            // A move that faults is reported when it is taken, and until then counts as possible.
            if self.enabling(moves, of, &mut needs).unwrap_or(true) && prune.push(&needs) {
                prune.pop();
                blockers.push((priority, needs));
            }
        }
        for (of, priority) in all.into_iter().zip(priorities) {
            let higher: Vec<&[Constraint]> = blockers
                .iter()
                .filter(|blocker| blocker.0 > priority)
                .map(|blocker| &blocker.1[..])
                .collect();
            let mut guard = moves.guard(of).to_vec();
            if higher.iter().all(|needs| !needs.is_empty()) && prune.push(&guard) {
                unblocked(of, &higher, &mut guard, moves, prune);
                prune.pop();
            }
        }
    }
}

fn unblocked(
    of: Move,
    higher: &[&[Constraint]],
    guard: &mut Vec<Constraint>,
    moves: &mut Moves,
    prune: &mut dyn Prune,
) {
    let Some((needs, rest)) = higher.split_first() else {
        let start = moves.constraints.len();
        moves.constraints.extend_from_slice(guard);
        return moves.list.push(Move { constraints: Run::since(start, &moves.constraints), ..of });
    };
    let asked = guard.len();
    for broken in 0..needs.len() {
        guard.extend(&needs[..broken]);
        guard.push(needs[broken].negated());
        if prune.push(&guard[asked..]) {
            unblocked(of, rest, guard, moves, prune);
            prune.pop();
        }
        guard.truncate(asked);
    }
}

pub(crate) fn channel_priority(channel: &Channel, arguments: &[i32]) -> i32 {
    let applies =
        |ranges: &[Range]| ranges.iter().zip(arguments).all(|(range, &value)| range.contains(value));
    channel.priorities.iter().find(|entry| applies(&entry.0)).map_or(0, |entry| entry.1)
}
