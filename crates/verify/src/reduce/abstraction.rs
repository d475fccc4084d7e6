//! Drops variables and clocks. The result can do all that the model can, and perhaps more.
//!
//! A test of something dropped becomes true. Where an update or a synchronisation still needs a dropped
//! value, every value is tried. A rule whose guard was weakened never stops time and may miss a broadcast,
//! since in the model it might have been disabled.

use std::collections::BTreeSet;

use wireproof_base::Diagnostic;
use wireproof_engine::tree::{Address, Cell, Memory, Network, Node, Rule, Step};
use wireproof_lang::model::{ChannelKind, Model};

use super::dead::{slice, without_stores};
use super::usage::{Addresses, Usage, clocks, reads};
use crate::graph::Aim;

/// The most combinations of dropped values that one rule may need.
const MAX_VALUES: u64 = 4096;

/// What one name of `--abstract` stands for.
#[derive(Clone, Debug)]
struct Dropped {
    name: String,
    slots: Addresses,
    clocks: Addresses,
}

#[derive(Clone, Debug)]
pub(crate) struct Abstraction {
    parts: Vec<Dropped>,
    slots: Addresses,
    clocks: Addresses,
}

impl Abstraction {
    /// A bare name stands for that variable or clock in every process, and `P(1).x` for one.
    pub fn new(model: &Model, memory: &Memory, names: &[String]) -> Result<Abstraction, Diagnostic> {
        let plain = |name: &str| name.split_whitespace().collect::<String>();
        let mut parts = Vec::new();
        for name in names {
            let is_named = |owner: Option<usize>, own: &str| {
                let own = own.split('[').next().unwrap_or(own);
                let template = owner.map(|owner| format!("{}.{own}", model.processes[owner].template));
                [Some(own.to_owned()), Some(model.qualified(owner, own)), template]
                    .iter()
                    .flatten()
                    .any(|full| plain(full) == plain(name))
            };
            let variables =
                model.variables.iter().filter(|variable| is_named(variable.owner, &variable.name));
            let slots = variables.flat_map(|variable| variable.slot..variable.slot + variable.ty.size());
            let clocks = (1..).zip(&model.clocks).filter(|(_, clock)| is_named(clock.owner, &clock.name));
            let part = Dropped {
                name: name.clone(),
                slots: slots.map(|slot| memory.slot(slot)).collect(),
                clocks: clocks.map(|(number, _)| number).collect(),
            };
            if part.slots.is_empty() && part.clocks.is_empty() {
                let known = model
                    .variables
                    .iter()
                    .map(|variable| &*variable.name)
                    .chain(model.clocks.iter().map(|clock| &*clock.name));
                return Err(Diagnostic::error(
                    None,
                    format!("--abstract: the model has no variable or clock `{name}`"),
                )
                .suggest(name, known));
            }
            parts.push(part);
        }
        if !parts.is_empty() && model.vectors.iter().flat_map(|vector| &vector.parts).any(|part| part.2) {
            return Err(Diagnostic::error(None, "--abstract cannot be used with weak synchronisations"));
        }
        let slots = parts.iter().flat_map(|part| &part.slots).copied().collect();
        let clocks = parts.iter().flat_map(|part| &part.clocks).copied().collect();
        Ok(Abstraction { parts, slots, clocks })
    }

    /// The names of what `code` uses of all that is dropped.
    pub fn used_by<'n>(&self, memory: &Memory, code: impl Iterator<Item = &'n Node> + Clone) -> Vec<&str> {
        let (slots, clocks) = (reads(memory, code.clone()), clocks(code));
        let used = self
            .parts
            .iter()
            .filter(|part| !part.slots.is_disjoint(&slots) || !part.clocks.is_disjoint(&clocks));
        used.map(|part| &*part.name).collect()
    }

    pub fn names(&self) -> Vec<&str> {
        self.parts.iter().map(|part| &*part.name).collect()
    }

    /// Rewrites the network. Says whether a state that is never stuck on the moves that are not weakened, or
    /// are patient, is never stuck in the model either.
    pub fn apply(&self, model: &Model, network: &mut Network, aims: &[Aim]) -> Result<bool, Diagnostic> {
        if network.has_priorities() {
            return Err(Diagnostic::error(
                None,
                "--abstract cannot be used with priorities: a move that it adds could block others",
            ));
        }
        let mut tells_deadlock = true;
        for site in network.automata.iter_mut().flat_map(|automaton| &mut automaton.sites) {
            tells_deadlock &= self.weaken(&network.memory, &mut site.invariant).is_empty();
        }
        let mut lost = Vec::new();
        for rule in &mut network.rules {
            lost.push(self.weaken(&network.memory, &mut rule.guard));
            let mut arguments = rule.port.iter().flat_map(|port| &port.arguments);
            rule.weakened = lost.last().is_some_and(|lost| !lost.is_empty())
                || arguments.any(|argument| self.depends(argument, &self.slots));
        }
        let original: Vec<Node> = network.rules.iter().map(|rule| rule.update.clone()).collect();
        for rule in &mut network.rules {
            rule.update = without_stores(
                &network.memory,
                &rule.update,
                &|cell| !self.slots.contains(&cell.base),
                false,
            );
        }
        slice(network, aims);
        for (rule, original) in network.rules.iter_mut().zip(original) {
            let span = model.processes[rule.process].edges[rule.edge].span;
            let copies = |node: &Node| matches!(node, Node::SetClock(set) if self.clocks.contains(&set.from.base) && !self.clocks.contains(&set.clock.base));
            if rule.update.any(&copies) {
                return Err(Diagnostic::error(span, "this edge sets a clock from one that --abstract drops")
                    .help("drop both or neither"));
            }
            if !reads(&network.memory, rule.code()).is_disjoint(&self.slots) {
                tells_deadlock = false;
                self.try_all_values(&mut network.memory, rule, original).map_err(|count| {
                    Diagnostic::error(span, format!("this edge would need {count} values of what --abstract drops; the limit is {MAX_VALUES}"))
                        .help("also drop the variables that it computes from them")
                })?;
            }
        }
        self.merge(network, &lost);
        Ok(tells_deadlock)
    }

    /// Weakens the steps that depend on what is dropped, and gives them as they were.
    fn weaken(&self, memory: &Memory, steps: &mut Vec<Step>) -> Vec<Step> {
        let (mut unknown, mut lost) = (self.slots.clone(), Vec::new());
        for step in steps.iter_mut() {
            if step.node().is_some_and(|node| self.depends(node, &unknown)) {
                lost.push(step.clone());
                step.node().inspect(|node| node.each_write(&mut |address| _ = unknown.insert(address)));
                *step = match &*step {
                    Step::Test(test, clause) => Step::Test(self.weakened(memory, test, &unknown), *clause),
                    Step::Define(binder, range, _) | Step::Choose(binder, range) => {
                        Step::Choose(*binder, *range)
                    }
                };
            }
        }
        steps.retain(|step| step.node() != Some(&Node::TRUE));
        lost
    }

    fn depends(&self, node: &Node, unknown: &Addresses) -> bool {
        let mut depends = !clocks([node]).is_disjoint(&self.clocks);
        node.each_read(&mut |address| depends |= unknown.contains(&address));
        depends
    }

    fn weakened(&self, memory: &Memory, test: &Node, unknown: &Addresses) -> Node {
        match test {
            _ if !self.depends(test, unknown) => test.clone(),
            Node::And(_) | Node::Or(_) => {
                memory.with_children(test, &mut |part| self.weakened(memory, part, unknown))
            }
            _ => Node::TRUE,
        }
    }

    /// Makes the rule start by choosing each dropped value that it reads.
    fn try_all_values(&self, memory: &mut Memory, rule: &mut Rule, update: Node) -> Result<(), u64> {
        rule.update = update;
        let Usage { tested, needed, .. } = Usage::of(memory, rule);
        let slots: Vec<Address> =
            tested.union(&needed).filter(|slot| self.slots.contains(slot)).copied().collect();
        let count = slots
            .iter()
            .fold(1u64, |count, &slot| count.saturating_mul(memory.ranges[slot as usize].count()));
        if count > MAX_VALUES {
            return Err(count);
        }
        for slot in slots {
            let range = memory.ranges[slot as usize];
            let binder = memory.fresh(range);
            rule.guard.insert(0, Step::Choose(binder, range));
            rule.binders.push(Node::load(binder));
            for argument in rule.port.iter_mut().flat_map(|port| &mut port.arguments) {
                *argument =
                    memory.substitute(argument, &|address| (address == slot).then(|| Node::load(binder)));
            }
            rule.update =
                memory.block(vec![Node::store(Cell::at(slot), Node::load(binder)), rule.update.clone()]);
        }
        let arguments = rule.port.iter().flat_map(|port| &port.arguments);
        if reads(memory, arguments).is_disjoint(&self.slots) { Ok(()) } else { Err(u64::MAX) }
    }

    /// Removes the weakened rules that another now includes, which frees the clocks that only they test.
    /// `lost` has what each rule's guard no longer asks.
    fn merge(&self, network: &mut Network, lost: &[Vec<Step>]) {
        let heard: BTreeSet<usize> = network
            .rules
            .iter()
            .filter(|rule| rule.receives())
            .flat_map(|rule| &rule.port)
            .map(|port| port.channel)
            .collect();
        let alone = |rule: &Rule| {
            rule.port.as_ref().is_none_or(|port| {
                let in_vector = network
                    .vectors
                    .iter()
                    .flat_map(|vector| &vector.parts)
                    .any(|part| part.1 == port.channel);
                !in_vector
                    && !heard.contains(&port.channel)
                    && network.channels[port.channel].kind != ChannelKind::Binary
            })
        };
        let rules = &network.rules;
        let candidates: Vec<usize> =
            (0..rules.len()).filter(|&index| rules[index].weakened && alone(&rules[index])).collect();
        let (mut redundant, mut patient) = (BTreeSet::new(), Vec::new());
        for &index in &candidates {
            let rule = &rules[index];
            let includes = |other: &Rule| {
                (other.process, other.source, other.target) == (rule.process, rule.source, rule.target)
                    && same_effect(&other.update, &rule.update)
                    && rule.guard.iter().all(|step| other.guard.contains(step))
            };
            if redundant.contains(&index) {
                continue;
            }
            let included: Vec<usize> =
                candidates.iter().copied().filter(|&other| includes(&rules[other])).collect();
            let demands = included.iter().map(|&other| {
                let extra = rules[other].guard.iter().filter(|step| !rule.guard.contains(step));
                extra.chain(&lost[other]).filter(|step| !only_waits(step)).collect()
            });
            patient
                .extend(self.is_exhaustive(&network.memory, &demands.collect::<Vec<_>>()).then_some(index));
            redundant.extend(included.into_iter().filter(|&other| other != index));
        }
        patient.into_iter().for_each(|index| network.rules[index].patient = true);
        let mut index = 0..;
        network.rules.retain(|_| index.next().is_some_and(|index| !redundant.contains(&index)));
    }

    /// Whether for each value of one dropped variable, all of one of these lists of steps pass.
    fn is_exhaustive(&self, memory: &Memory, demands: &[Vec<&Step>]) -> bool {
        let tested = reads(memory, demands.iter().flatten().filter_map(|step| step.node()));
        let Some(&slot) = tested.intersection(&self.slots).next() else {
            return demands.iter().any(Vec::is_empty);
        };
        let passes = |step: &Step, value| {
            let known = |address| (address == slot).then_some(Node::Constant(value));
            matches!(step, Step::Test(test, _) if memory.substitute(test, &known) == Node::TRUE)
        };
        let values = memory.ranges[slot as usize];
        values.count() <= 1 << 16
            && values
                .values()
                .all(|value| demands.iter().any(|steps| steps.iter().all(|step| passes(step, value))))
    }
}

/// Whether enough delay makes the step pass.
fn only_waits(step: &Step) -> bool {
    matches!(step, Step::Test(Node::Constrain(test), _) if test.left.base == 0)
}

/// Equal code, wherever it was written.
fn same_effect(a: &Node, b: &Node) -> bool {
    match (a, b) {
        (Node::Block(a), Node::Block(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_effect(a, b))
        }
        (Node::SetClock(a), Node::SetClock(b)) => {
            (&a.clock, &a.from, &a.value) == (&b.clock, &b.from, &b.value)
        }
        _ => a == b,
    }
}
