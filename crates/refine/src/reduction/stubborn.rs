//! Stubborn sets (Valmari, 1991) for trace inclusion: in each state, only some of the steps are taken.
//!
//! A set of groups is stubborn if no run of other steps can enable one of its members, or fail to commute
//! with an enabled one. Any run can then be reordered to start with a member. That changes its trace only
//! if the member is visible, and then it moves an output forward. This is allowed where the specification
//! can postpone that output: if it accepts the reordered trace, it accepts the original too.
//!
//! Each set holds a step that is due, so no reordering crosses an observation of quiescence. The search
//! sees to it that no step is put off for ever around a cycle.

use super::Bits;
use super::access::{APPEND, CHANGE, WRITE};
use super::groups::{Group, Groups};

struct Member {
    process: usize,
    source: i32,
    /// The groups that do not commute with it, or none if it must not be taken ahead of others.
    rivals: Option<Bits>,
    /// Those that can bring its process to its source.
    movers: Bits,
    /// For each queue that it needs: the length's place in the state, the least length, and who can add.
    needs: Vec<(usize, i32, Bits)>,
    /// Those that can change its guard at all.
    enablers: Bits,
}

pub(crate) struct Stubborn {
    members: Vec<Member>,
}

/// Reused from state to state.
#[derive(Default)]
pub(crate) struct Scratch {
    /// The number of moves that each group has.
    moves: Vec<u32>,
    set: Bits,
    best: Bits,
    pending: Vec<usize>,
}

impl Stubborn {
    /// `is_input` tells the processes of the environment. The state starts with `processes` locations.
    /// Without a specification no output is moved, so that every trace is kept as it is.
    pub fn new(
        own: &Groups,
        processes: usize,
        is_input: impl Fn(usize) -> bool,
        specification: Option<&Groups>,
    ) -> Option<Stubborn> {
        let senders = |test: &dyn Fn(&Group) -> bool| {
            Bits::of(own.list.len(), |index| !own.list[index].receives && test(&own.list[index]))
        };
        let member = |group: &Group| {
            let ordered = match group.visible {
                false => Some(Vec::new()),
                true if is_input(group.process) || group.receives => None,
                true => specification.and_then(|specification| ordered_after(group, specification)),
            };
            let rivals = ordered.map(|ordered| {
                senders(&|other| {
                    group.whole.conflicts(&other.whole) || ordered.iter().any(|one| shares_action(one, other))
                })
            });
            let fillers = |slot| senders(&|other| other.whole.of(slot) & (APPEND | WRITE) != 0);
            let location = own.cells.location(group.process);
            Member {
                process: group.process,
                source: group.source as i32,
                rivals,
                movers: senders(&|other| other.whole.of(location) & CHANGE != 0),
                needs: group
                    .needs
                    .iter()
                    .map(|&(slot, least)| (processes + slot, least, fillers(slot)))
                    .collect(),
                enablers: senders(&|other| other.whole.feeds(&group.guard)),
            }
        };
        own.decisive.then(|| Stubborn { members: own.list.iter().map(member).collect() })
    }

    /// The stubborn set with the fewest moves, if some has fewer than all. `enabled` gives the group of each
    /// move of `state`, and whether that move is due.
    pub fn choose<'s>(
        &self,
        state: &[i32],
        enabled: &[(u32, bool)],
        scratch: &'s mut Scratch,
    ) -> Option<&'s Bits> {
        if scratch.moves.is_empty() {
            let (size, none) = (self.members.len(), Bits::new(self.members.len()));
            *scratch = Scratch { moves: vec![0; size], set: none.clone(), best: none, pending: Vec::new() };
        }
        enabled.iter().for_each(|&(group, _)| scratch.moves[group as usize] += 1);
        let mut fewest = enabled.len() as u32;
        for &(seed, _) in enabled.iter().filter(|(_, due)| *due) {
            if fewest > 1
                && let Some(size) = self.close(seed as usize, state, fewest, scratch)
            {
                fewest = size;
                std::mem::swap(&mut scratch.set, &mut scratch.best);
            }
        }
        enabled.iter().for_each(|&(group, _)| scratch.moves[group as usize] = 0);
        (fewest < enabled.len() as u32).then_some(&scratch.best)
    }

    /// Grows `seed` into a stubborn set, and gives its number of moves if that is below `limit`.
    #[inline]
    fn close(&self, seed: usize, state: &[i32], limit: u32, scratch: &mut Scratch) -> Option<u32> {
        let Scratch { moves, set, pending, .. } = scratch;
        set.clear();
        set.insert(seed);
        pending.clear();
        pending.push(seed);
        let (mut size, mut next) = (0, 0);
        while let Some(&group) = pending.get(next) {
            let member = &self.members[group];
            (size, next) = (size + moves[group], next + 1);
            let more = if moves[group] > 0 {
                member.rivals.as_ref().filter(|_| size < limit)?
            } else if state[member.process] != member.source {
                &member.movers
            } else {
                let lacking = member.needs.iter().find(|(length, least, _)| state[*length] < *least);
                lacking.map_or(&member.enablers, |need| &need.2)
            };
            set.absorb(more, pending);
        }
        Some(size)
    }
}

fn shares_action(one: &Group, other: &Group) -> bool {
    let patterns = one.pattern.as_ref().zip(other.pattern.as_ref());
    one.visible && other.visible && patterns.is_some_and(|(one, other)| one.overlaps(other))
}

/// The visible groups of the specification past which it cannot postpone `output`, unless a hidden one
/// is among them.
fn ordered_after<'g>(output: &Group, specification: &'g Groups) -> Option<Vec<&'g Group>> {
    let own: Vec<&Group> = specification.list.iter().filter(|one| shares_action(one, output)).collect();
    let waits = |later: &&Group| {
        own.iter().any(|first| first.whole.conflicts(&later.whole) || first.whole.feeds(&later.whole))
    };
    let ordered: Vec<&Group> = specification.list.iter().filter(waits).collect();
    (specification.decisive && ordered.iter().all(|group| group.visible)).then_some(ordered)
}
