//! Symmetry: renamings of processes, variables, clocks and values that map the model and its aims onto themselves.
//!
//! Nothing is taken on trust from declarations. The code becomes a coloured graph, in which whatever commutes
//! is unordered, and each renaming is an automorphism of that graph, checked edge by edge. So scalar sets,
//! instances of a template and TChecker's flat copies are all found in one way.
//!
//! A variable that holds identities often starts at 0, or is cleared to 0, although 0 is an identity too. Such
//! a filler becomes a value of its own, which may be copied but faults when it is used. After any fault
//! the search starts again without symmetry, so a pass shows that no filler ever mattered.

mod automorphism;
mod canonical;
mod picture;
mod sorts;

use std::collections::{BTreeMap, HashMap};

use wireproof_engine::Part;
use wireproof_engine::tree::{Address, Network};
use wireproof_lang::model::ChannelKind;

pub(crate) use canonical::Canonical;

use super::usage::{Addresses, Usage, clocks};
use crate::graph::Aim;
use picture::{Entity, Picture};
use sorts::Sorts;

/// The values that change, and what they become.
type Renaming = Vec<(i32, i32)>;

#[inline]
fn renamed(renaming: &Renaming, value: i32) -> i32 {
    renaming.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1)
}

/// One automorphism. It exchanges two neighbours among some equals.
#[derive(Debug, Default)]
struct Swap {
    /// In rising order, each position of the state that changes, with where its value comes from.
    slots: Vec<(Address, Address, Renaming)>,
    /// The clocks and the processes that change places.
    clocks: Vec<(Address, Address)>,
    processes: Vec<(usize, usize)>,
    /// For each rule that is an image: the rule that it is the image of, and how to take its binders back.
    preimages: HashMap<usize, (usize, Vec<Renaming>)>,
}

#[derive(Debug)]
pub(crate) struct Symmetry {
    swaps: Vec<Swap>,
    /// Fillers were rewritten, so a fault may not be the model's.
    pub has_fillers: bool,
}

impl Symmetry {
    /// May rewrite the fillers in `network` and `aims`. `forgotten` positions are no part of a state's key.
    pub fn find(network: &mut Network, aims: &mut [Aim], forgotten: &[Address]) -> Option<Symmetry> {
        if network.has_priorities() || receivers_interfere(network) {
            return None;
        }
        let sorts = Sorts::new(network, aims);
        let picture = Picture::new(network, aims, &sorts)?;
        let images = automorphism::swaps(&picture);
        let mut moved = Vec::new();
        let swaps =
            images.iter().map(|image| Swap::new(network, &sorts, &picture, image, forgotten, &mut moved));
        let swaps: Vec<Swap> =
            swaps.filter(|swap| !swap.slots.is_empty() || !swap.clocks.is_empty()).collect();
        (!swaps.is_empty())
            .then(|| Symmetry { swaps, has_fillers: sorts.rewrite_fillers(network, aims, &moved) })
    }

    /// The real move behind one of a state that these swaps, in turn, made of the real state.
    pub fn undo(&self, network: &Network, swaps: &[usize], mut parts: Vec<(usize, Part)>) -> Vec<Part> {
        for (rule, part) in &mut parts {
            for &swap in swaps.iter().rev() {
                if let Some((preimage, renamings)) = self.swaps[swap].preimages.get(rule) {
                    *rule = *preimage;
                    part.binders
                        .iter_mut()
                        .zip(renamings)
                        .for_each(|(value, renaming)| *value = renamed(renaming, *value));
                }
            }
            let real = &network.rules[*rule];
            let binders = real
                .binders
                .iter()
                .zip(&part.binders)
                .map(|(binder, &value)| binder.constant().unwrap_or(value));
            *part = Part { process: real.process, edge: real.edge, binders: binders.collect() };
        }
        let in_order = network.rules[parts[0].0]
            .port
            .as_ref()
            .is_some_and(|port| network.channels[port.channel].kind != ChannelKind::Event);
        let mut parts: Vec<Part> = parts.into_iter().map(|(_, part)| part).collect();
        if in_order {
            parts[1..].sort();
        }
        parts
    }
}

impl Swap {
    /// `moved` gains the sorts whose values it changes.
    fn new(
        network: &Network,
        sorts: &Sorts,
        picture: &Picture,
        image: &[usize],
        forgotten: &[Address],
        moved: &mut Vec<usize>,
    ) -> Swap {
        let pairs = || picture.entities().map(|(vertex, entity)| (entity, picture.entity(image[vertex])));
        let mut renamings: BTreeMap<usize, Renaming> = BTreeMap::new();
        for pair in pairs() {
            if let (Entity::Value(sort, value), Some(Entity::Value(_, new))) = pair
                && value != new
            {
                renamings.entry(sort).or_default().push((value, new));
            }
        }
        moved.extend(renamings.keys());
        let renaming =
            |address| sorts.of(address).and_then(|sort| renamings.get(&sort)).cloned().unwrap_or_default();
        let (mut swap, memory) = (Swap::default(), &network.memory);
        for pair in pairs() {
            match pair {
                (Entity::Address(from), Some(Entity::Address(to)))
                    if memory.is_state(to) && !forgotten.contains(&to) =>
                {
                    swap.slots.extend(
                        Some((to, from, renaming(from))).filter(|slot| to != from || !slot.2.is_empty()),
                    );
                    swap.processes.extend(
                        Some((to as usize, from as usize))
                            .filter(|&(to, from)| to < from && from < memory.processes()),
                    );
                }
                (Entity::Clock(from), Some(Entity::Clock(to))) if to < from => swap.clocks.push((to, from)),
                (Entity::Rule(from), Some(Entity::Rule(to))) => {
                    let back = |address| renaming(address).into_iter().map(|(old, new)| (new, old)).collect();
                    let binders = network.rules[from]
                        .binders
                        .iter()
                        .map(|binder| binder.loaded().map(back).unwrap_or_default());
                    swap.preimages.insert(to, (from, binders.collect()));
                }
                _ => {}
            }
        }
        swap.slots.sort();
        swap.clocks.sort();
        swap
    }
}

/// The receivers of a broadcast run in the order of their processes, so renaming them is sound only if
/// that order cannot matter.
fn receivers_interfere(network: &Network) -> bool {
    let mut users: HashMap<(usize, bool, Address), (Addresses, bool)> = HashMap::new();
    for rule in network.rules.iter().filter(|rule| rule.receives()) {
        let Some(port) =
            rule.port.as_ref().filter(|port| network.channels[port.channel].kind != ChannelKind::Binary)
        else {
            continue;
        };
        let usage = Usage::of(&network.memory, rule);
        let data = usage
            .needed
            .iter()
            .map(|&at| (false, at, false))
            .chain(usage.written.iter().map(|&at| (false, at, true)));
        for (is_clock, address, writes) in
            data.chain(clocks([&rule.update]).into_iter().map(|clock| (true, clock, true)))
        {
            let (processes, written) = users.entry((port.channel, is_clock, address)).or_default();
            processes.insert(rule.process as Address);
            *written |= writes;
        }
    }
    users.values().any(|(processes, written)| *written && processes.len() > 1)
}
