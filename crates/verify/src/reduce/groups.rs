//! Local time (Bengtsson, Jonsson, Lilius and Yi; with the subsumption of Govind, Herbreteau, Srivathsan and
//! Walukiewicz, "Revisiting local time semantics for networks of timed automata").
//!
//! Processes that share no variable and no clock each keep their own time, and agree on it only when they
//! synchronise. All the orders of their independent moves then lead to one zone. The states in which all
//! times are equal are exactly those of the usual semantics.

use std::collections::HashMap;

use wireproof_engine::Constraint;
use wireproof_engine::tree::{Address, Network, Node};
use wireproof_lang::model::{ChannelKind, LocationKind};
use wireproof_zone::Bound;

use super::partition::Partition;
use super::usage::{Addresses, Usage, clocks, reads};
use crate::graph::{Layout, Space};

/// Zones grow with the square of this.
const MAX_GROUPS: usize = 64;

/// The processes, grouped by what they share.
#[derive(Debug)]
pub(crate) struct Groups {
    pub count: usize,
    pub of_process: Vec<usize>,
    pub of_clock: Vec<usize>,
    pub members: Vec<Vec<usize>>,
}

/// Whether a process can be held up or hurried by another that does not move with it.
fn is_entangled(network: &Network) -> bool {
    let gathers = |channel: usize| {
        matches!(network.channels[channel].kind, ChannelKind::Broadcast | ChannelKind::Action)
    };
    network.has_priorities()
        || network
            .automata
            .iter()
            .flat_map(|automaton| &automaton.sites)
            .any(|site| site.kind == LocationKind::Committed)
        || network.rules.iter().any(|rule| {
            rule.urgent || rule.port.as_ref().is_some_and(|port| rule.receives() && gathers(port.channel))
        })
        || network.vectors.iter().flat_map(|vector| &vector.parts).any(|&(_, _, weak)| weak)
}

impl Groups {
    /// `None` where local time is not sound, or there is only one time anyway.
    pub fn new(space: &Space) -> Option<Groups> {
        let (network, memory) = (space.network(), space.program.memory());
        // Which order of moves reaches certain clock values cannot be told afterwards.
        let untimed = space.watches.iter().all(|watch| {
            watch.aim.term.is_none()
                && (!watch.formula.is_timed() || watch.aim.target == Node::Deadlock(true))
        });
        if !untimed || space.bisimilar || !space.limits.diagonals.is_empty() || is_entangled(network) {
            return None;
        }
        let written: Addresses =
            network.rules.iter().flat_map(|rule| Usage::of(memory, rule).written).collect();
        let mut partition = Partition::new(network.automata.len());
        let (mut variable_users, mut clock_users) = (HashMap::new(), HashMap::new());
        let rules = network.rules.iter().flat_map(|rule| rule.code().map(|node| (rule.process, node)));
        for (process, node) in rules.chain(network.invariants().map(|(process, _, test)| (process, test))) {
            let mut used = reads(memory, [node]);
            node.each_write(&mut |address| _ = used.insert(address));
            for address in used.intersection(&written) {
                partition.join(process, *variable_users.entry(*address).or_insert(process));
            }
            for clock in clocks([node]) {
                partition.join(process, *clock_users.entry(clock).or_insert(process));
            }
        }
        let (mut members, mut of_process) = (Vec::<Vec<usize>>::new(), Vec::new());
        for process in 0..network.automata.len() {
            let group = of_process.get(partition.find(process)).copied().unwrap_or(members.len());
            members.resize(members.len().max(group + 1), Vec::new());
            members[group].push(process);
            of_process.push(group);
        }
        let of_clock = (0..network.clocks as Address)
            .map(|clock| clock_users.get(&clock).map_or(0, |&user| of_process[user]));
        let groups = Groups { count: members.len(), of_clock: of_clock.collect(), of_process, members };
        (2..=MAX_GROUPS).contains(&groups.count).then_some(groups)
    }

    /// Whether a group's time can pass.
    #[inline]
    pub fn waits(&self, group: usize, network: &Network, state: &[i32]) -> bool {
        let kind = |process: usize| network.automata[process].sites[state[process] as usize].kind;
        self.members[group].iter().all(|&process| kind(process) == LocationKind::Plain)
    }

    /// Where `clock` is in a local zone. Clock 0 is that of the group of `beside`.
    #[inline]
    pub fn position(&self, layout: &Layout, clock: Address, beside: Address) -> usize {
        if clock == 0 { self.of_clock[beside as usize] } else { self.count - 1 + layout.position(clock) }
    }

    #[inline]
    pub fn place(&self, layout: &Layout, test: &Constraint) -> (usize, usize, Bound) {
        (
            self.position(layout, test.left, test.right),
            self.position(layout, test.right, test.left),
            test.bound(),
        )
    }
}
