//! Forgets values that will not be read: by the model, by a check that could fault, or by an aim.

use std::collections::HashMap;

use wireproof_engine::tree::{Address, Cell, Memory, Network, Node};
use wireproof_lang::model::Model;

use super::usage::{Addresses, Usage, reads};
use crate::graph::Aim;

/// With longer chains of variables that only feed each other, all are kept.
const MAX_ROUNDS: usize = 32;

/// Rewrites the updates, and gives the positions that keys can leave out. `None` if nothing can be forgotten.
pub(crate) fn forget_dead(network: &mut Network, aims: &[Aim]) -> Option<Vec<Address>> {
    let before: Addresses =
        network.rules.iter().flat_map(|rule| Usage::of(&network.memory, rule).written).collect();
    let observed = reads(&network.memory, aims.iter().flat_map(Aim::code));
    slice(network, aims);
    let usages: Vec<Usage> = network.rules.iter().map(|rule| Usage::of(&network.memory, rule)).collect();
    let idle = idle(network, &usages, &observed);
    let resets = reset_when_dead(network, &usages, &observed.union(&idle).copied().collect());
    (resets || !idle.is_disjoint(&before)).then(|| Vec::from_iter(idle))
}

/// The meta variables whose value is never needed after the step that sets it.
pub(crate) fn idle_meta(model: &Model, network: &Network, aims: &[Aim]) -> Vec<Address> {
    let memory = &network.memory;
    if model.slots.iter().all(|slot| !slot.meta) {
        return Vec::new();
    }
    let observed = reads(memory, aims.iter().flat_map(Aim::code));
    let usages: Vec<Usage> = network.rules.iter().map(|rule| Usage::of(memory, rule)).collect();
    let idle = idle(network, &usages, &observed).into_iter();
    idle.filter(|&address| model.slots[address as usize - memory.processes()].meta).collect()
}

/// The variables that are read only after the same step has written them, as when a sender hands a value to
/// its receiver, or never.
fn idle(network: &Network, usages: &[Usage], observed: &Addresses) -> Addresses {
    let memory = &network.memory;
    let mut handed: HashMap<usize, Addresses> = HashMap::new();
    for (rule, usage) in network.rules.iter().zip(usages).filter(|(rule, _)| !rule.receives()) {
        if let Some(port) = &rule.port {
            let all = handed.entry(port.channel).or_insert_with(|| usage.replaced.clone());
            all.retain(|address| usage.replaced.contains(address));
        }
    }
    let mut carried = reads(memory, network.invariants().map(|(_, _, test)| test));
    carried.extend(observed);
    for (rule, usage) in network.rules.iter().zip(usages) {
        let given = rule.port.as_ref().filter(|_| rule.receives()).and_then(|port| handed.get(&port.channel));
        carried.extend(&usage.tested);
        carried
            .extend(usage.needed.iter().filter(|address| given.is_none_or(|given| !given.contains(address))));
    }
    (memory.slot(0)..memory.state_size() as Address).filter(|address| !carried.contains(address)).collect()
}

/// Removes the stores on which nothing that matters depends.
pub(super) fn slice(network: &mut Network, aims: &[Aim]) {
    let memory = &network.memory;
    let mut matters = vec![false; memory.ranges.len()];
    let mark = |matters: &mut [bool], node: &Node| {
        let mut new = false;
        node.each_read(&mut |address| new |= !std::mem::replace(&mut matters[address as usize], true));
        new
    };
    let invariants = network.invariants().map(|(_, _, test)| test);
    let roots = network
        .rules
        .iter()
        .flat_map(|rule| rule.conditions())
        .chain(invariants)
        .chain(aims.iter().flat_map(Aim::code));
    roots.for_each(|node| _ = mark(&mut matters, node));
    for _ in 0..MAX_ROUNDS {
        let keeps = |cell: &Cell| cell.addresses().any(|address| matters[address as usize]);
        let updates: Vec<Node> =
            network.rules.iter().map(|rule| without_stores(memory, &rule.update, &keeps, true)).collect();
        if !updates.iter().fold(false, |new, update| new | mark(&mut matters, update)) {
            return network.rules.iter_mut().zip(updates).for_each(|(rule, update)| rule.update = update);
        }
    }
}

/// A statement without the stores that `keeps` turns down. With `faults`, their checks stay.
pub(super) fn without_stores(
    memory: &Memory,
    node: &Node,
    keeps: &dyn Fn(&Cell) -> bool,
    faults: bool,
) -> Node {
    let inner = |node: &Node| without_stores(memory, node, keeps, faults);
    match node {
        Node::Store(store) if !keeps(&store.0) => {
            let mut parts = Vec::new();
            node.each_child(&mut |child| parts.extend((faults || child.has_effect()).then(|| inner(child))));
            memory.block(parts)
        }
        Node::If(three) => match [inner(&three[1]), inner(&three[2])] {
            [Node::Constant(_), Node::Constant(_)] => inner(&three[0]),
            [then, otherwise] => Node::If(Box::new([three[0].clone(), then, otherwise])),
        },
        Node::Block(_) | Node::Each(..) | Node::Loop(..) | Node::Call(..) => {
            memory.with_children(node, &mut |child| inner(child))
        }
        _ if memory.is_inert(node) => Node::NOTHING,
        _ => node.clone(),
    }
}

/// Gives each variable that one process alone reads its initial value, in the locations from which that
/// process will not read it before writing it. Says whether there is any.
fn reset_when_dead(network: &mut Network, usages: &[Usage], exempt: &Addresses) -> bool {
    let memory = &network.memory;
    let mut live: Vec<Vec<Addresses>> =
        network.automata.iter().map(|automaton| vec![Addresses::new(); automaton.sites.len()]).collect();
    network
        .invariants()
        .for_each(|(process, location, test)| live[process][location].extend(reads(memory, [test])));
    for (rule, usage) in network.rules.iter().zip(usages) {
        live[rule.process][rule.source].extend(usage.tested.iter().chain(&usage.needed));
    }
    let mut readers: HashMap<Address, Option<usize>> = HashMap::new();
    for (process, locations) in live.iter().enumerate() {
        for &address in locations.iter().flatten() {
            readers
                .entry(address)
                .and_modify(|reader| *reader = reader.filter(|&one| one == process))
                .or_insert(Some(process));
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (rule, usage) in network.rules.iter().zip(usages).rev() {
            if let Ok([source, target]) = live[rule.process].get_disjoint_mut([rule.source, rule.target]) {
                target.difference(&usage.replaced).for_each(|&address| changed |= source.insert(address));
            }
        }
    }
    let mut any = false;
    for (rule, usage) in network.rules.iter_mut().zip(usages) {
        let (source, target) = (&live[rule.process][rule.source], &live[rule.process][rule.target]);
        let own = |address: &&Address| {
            readers.get(address) == Some(&Some(rule.process)) && !exempt.contains(address)
        };
        let dying = source.union(&usage.written).filter(own).filter(|address| !target.contains(address));
        let reset = |&address: &Address| {
            Node::store(Cell::at(address), Node::Constant(memory.initial[address as usize]))
        };
        let resets: Vec<Node> = dying.map(reset).collect();
        if !resets.is_empty() {
            rule.update = memory.block([vec![rule.update.clone()], resets].concat());
            any = true;
        }
    }
    any
}
