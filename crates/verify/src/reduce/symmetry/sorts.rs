//! Finds the variables whose values are only names: they are copied, compared for equality and used as
//! subscripts, but never computed with. Those that exchange values form a *sort*.

use std::collections::{BTreeMap, BTreeSet};

use wireproof_base::Span;
use wireproof_engine::tree::{Address, Cell, Check, Constrain, Memory, Network, Node, Rule, SetClock, Step};
use wireproof_lang::model::{Comparison, Range};

use crate::graph::{Aim, Term};
use crate::reduce::partition::Partition;

/// A choice among more values makes numbers of them.
const MAX_VALUES: u64 = 1024;
/// Holders are addresses, shifted up by one, and then each channel's arguments. This one holds the numbers.
const NUMBERS: usize = 0;

pub(super) struct Sorts {
    /// The least holder of each holder's sort.
    sorts: Vec<usize>,
    addresses: usize,
    arguments: std::ops::Range<Address>,
    /// For each sort that has one, the constant that stands for "nothing yet" although it is also an identity.
    fillers: BTreeMap<usize, i32>,
    /// For each sort, a value below all that it has.
    floors: BTreeMap<usize, i32>,
}

/// How a constant meets a holder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// It is one of the values of a choice or a subscript.
    Possible,
    Identity,
    Stored,
    Compared,
}

struct Inference<'s> {
    layout: &'s Sorts,
    memory: &'s Memory,
    partition: Partition,
    constants: Vec<(usize, Role, i32)>,
    channel: Option<usize>,
}

impl Sorts {
    pub fn new(network: &Network, aims: &[Aim]) -> Sorts {
        let memory = &network.memory;
        let width = network
            .channels
            .iter()
            .map(|channel| channel.parameters.iter().map(|ty| ty.size()).sum())
            .max()
            .unwrap_or(0);
        let (addresses, arguments) = (memory.ranges.len(), memory.argument(0)..memory.argument(width));
        let mut sorts = Sorts {
            sorts: Vec::new(),
            addresses,
            arguments,
            fillers: BTreeMap::new(),
            floors: BTreeMap::new(),
        };
        let holders = sorts.argument_holder(network.channels.len(), 0);
        let mut inference = Inference {
            layout: &sorts,
            memory,
            partition: Partition::new(holders),
            constants: Vec::new(),
            channel: None,
        };
        inference.network(network, aims);
        let Inference { mut partition, constants, .. } = inference;
        sorts.sorts = (0..holders).map(|holder| partition.find(holder)).collect();

        let constants: BTreeSet<_> =
            constants.into_iter().map(|(holder, role, value)| (sorts.sorts[holder], role, value)).collect();
        for &(sort, role, value) in constants.iter().filter(|constant| constant.0 != NUMBERS) {
            sorts
                .floors
                .entry(sort)
                .and_modify(|floor| *floor = value.saturating_sub(1).min(*floor))
                .or_insert(value.saturating_sub(1));
            // A sort that meets literals has values with meanings, such as truths, and 0 is one of them.
            let compared = constants
                .range((sort, Role::Compared, i32::MIN)..=(sort, Role::Compared, i32::MAX))
                .next()
                .is_some();
            let has = |role| constants.contains(&(sort, role, value));
            if role == Role::Stored && has(Role::Identity) && !compared {
                sorts.fillers.entry(sort).or_insert(value);
            }
        }
        sorts.fillers.retain(|sort, _| sorts.floors[sort] > i32::MIN);
        sorts
    }

    fn argument_holder(&self, channel: usize, position: usize) -> usize {
        1 + self.addresses + channel * self.arguments.len() + position
    }

    /// Which argument of the current synchronisation an address stands for.
    pub fn argument_at(&self, address: Address) -> Option<usize> {
        self.arguments.contains(&address).then(|| (address - self.arguments.start) as usize)
    }

    fn holder(&self, address: Address, channel: Option<usize>) -> usize {
        match (self.argument_at(address), channel) {
            (Some(position), Some(channel)) => self.argument_holder(channel, position),
            _ => 1 + address as usize,
        }
    }

    fn named(&self, holder: usize) -> Option<usize> {
        Some(self.sorts[holder]).filter(|&sort| sort != NUMBERS)
    }

    /// `None` for a number.
    pub fn of(&self, address: Address) -> Option<usize> {
        self.named(self.holder(address, None))
    }

    pub fn of_argument(&self, channel: usize, position: usize) -> Option<usize> {
        self.named(self.argument_holder(channel, position))
    }

    /// The sort of a value in the code of a rule that uses `channel`. A constant has none of its own.
    pub fn of_value(&self, node: &Node, channel: Option<usize>) -> Option<usize> {
        match node {
            Node::Load(cell) => self.named(self.holder(cell.base, channel)),
            Node::Checked(value, ..) => self.of_value(value, channel),
            _ => None,
        }
    }

    pub fn is_filler(&self, sort: usize, value: i32) -> bool {
        self.fillers.get(&sort) == Some(&value)
    }

    /// The same value, but with a fault wherever it would be a filler. `floor` gives a sort's filler.
    fn used(&self, value: Node, floor: &dyn Fn(Option<usize>) -> Option<i32>) -> Node {
        match value {
            Node::If(three) => {
                let [condition, then, otherwise] = *three;
                Node::If(Box::new([condition, self.used(then, floor), self.used(otherwise, floor)]))
            }
            Node::Block(mut list) => {
                let last = list.pop().map(|last| self.used(last, floor));
                Node::Block(list.into_iter().chain(last).collect())
            }
            Node::Checked(value, range, check, span) => {
                Node::Checked(Box::new(self.used(*value, floor)), range, check, span)
            }
            value => match floor(self.of_value(&value, None)) {
                Some(floor) => Node::Checked(
                    Box::new(value),
                    Range { min: floor + 1, max: i32::MAX },
                    Check::Value,
                    Span::default(),
                ),
                None => value,
            },
        }
    }

    /// Gives the fillers of the sorts in `moved` a value of their own, which faults when it is used.
    /// Says whether there were any.
    pub fn rewrite_fillers(&self, network: &mut Network, aims: &mut [Aim], moved: &[usize]) -> bool {
        let floor = |sort: Option<usize>| {
            sort.filter(|sort| moved.contains(sort) && self.fillers.contains_key(sort))
                .map(|sort| self.floors[&sort])
        };
        for address in 0..self.addresses {
            let sort = self.of(address as Address);
            if let (Some(sort), Some(floor)) = (sort, floor(sort)) {
                let (range, initial) =
                    (&mut network.memory.ranges[address], &mut network.memory.initial[address]);
                range.min = range.min.min(floor);
                *initial = if self.is_filler(sort, *initial) { floor } else { *initial };
            }
        }
        let used = |value: Node| self.used(value, &floor);
        let guarded = |mut cell: Cell| {
            cell.subscripts.iter_mut().for_each(|subscript| subscript.value = used(subscript.value.clone()));
            cell
        };
        let mut finish = |node: Node| match node {
            Node::Compare(op, pair) => Node::Compare(op, Box::new(pair.map(used))),
            Node::Load(cell) => Node::Load(guarded(cell)),
            Node::Constrain(test) => Node::Constrain(Box::new(Constrain {
                left: guarded(test.left),
                right: guarded(test.right),
                ..*test
            })),
            Node::SetClock(set) => Node::SetClock(Box::new(SetClock {
                clock: guarded(set.clock),
                from: guarded(set.from),
                ..*set
            })),
            Node::Store(store) => {
                let (cell, value) = *store;
                let sort = self.of(cell.base);
                match (value, sort.zip(floor(sort))) {
                    (Node::Constant(value), Some((sort, floor))) if self.is_filler(sort, value) => {
                        Node::store(guarded(cell), Node::Constant(floor))
                    }
                    (value, _) => Node::store(guarded(cell), value),
                }
            }
            other => other,
        };
        network.rewrite(|memory, node| memory.rebuild(node, &mut finish));
        for rule in &mut network.rules {
            let defined = rule
                .guard
                .iter_mut()
                .filter(|step| matches!(step, Step::Define(..)))
                .filter_map(Step::node_mut);
            defined
                .chain(rule.port.iter_mut().flat_map(|port| &mut port.arguments))
                .for_each(|value| *value = used(value.clone()));
        }
        for aim in aims {
            aim.target = network.memory.rebuild(&aim.target, &mut finish);
            if let Some(Term::Integer(_, term)) = &mut aim.term {
                *term = network.memory.rebuild(term, &mut finish);
            }
        }
        moved.iter().any(|&sort| floor(Some(sort)).is_some())
    }
}

impl Inference<'_> {
    fn network(&mut self, network: &Network, aims: &[Aim]) {
        for address in 0..self.memory.ranges.len() as Address {
            let holder = self.layout.holder(address, None);
            if (address as usize) < self.memory.processes() || self.memory.is_constant(address) {
                self.partition.join(NUMBERS, holder);
            } else if self.memory.is_state(address) {
                self.constants.push((holder, Role::Stored, self.memory.initial[address as usize]));
            }
        }
        network.rules.iter().for_each(|rule| self.rule(rule));
        self.channel = None;
        network.invariants().for_each(|(_, _, test)| self.flow(test, NUMBERS, Role::Compared));
        aims.iter().flat_map(Aim::code).for_each(|node| self.flow(node, NUMBERS, Role::Compared));
        for listener in network.automata.iter().flat_map(|automaton| &automaton.listens) {
            for (position, &range) in listener.arguments.iter().enumerate() {
                self.choice(self.layout.argument_holder(listener.channel, position), range);
            }
        }
    }

    fn choice(&mut self, holder: usize, range: Range) {
        if range.count() > MAX_VALUES {
            self.partition.join(NUMBERS, holder);
        } else {
            self.constants.extend(range.values().map(|value| (holder, Role::Possible, value)));
        }
    }

    fn rule(&mut self, rule: &Rule) {
        self.channel = rule.port.as_ref().map(|port| port.channel);
        for step in &rule.guard {
            match step {
                Step::Choose(binder, range) => self.choice(self.layout.holder(*binder, None), *range),
                Step::Define(binder, range, value) => {
                    self.choice(self.layout.holder(*binder, None), *range);
                    self.flow(value, self.layout.holder(*binder, None), Role::Compared);
                }
                Step::Test(test, _) => self.flow(test, NUMBERS, Role::Compared),
            }
        }
        if let Some(port) = &rule.port {
            for (position, argument) in port.arguments.iter().enumerate() {
                self.flow(argument, self.layout.argument_holder(port.channel, position), Role::Compared);
            }
        }
        self.statement(&rule.update);
    }

    /// The holder that `node` copies, if it is a plain copy.
    fn source(&self, node: &Node) -> Option<usize> {
        match node {
            Node::Load(cell) => Some(self.layout.holder(cell.base, self.channel)),
            Node::Checked(value, range, ..) if range.count() <= MAX_VALUES => self.source(value),
            _ => None,
        }
    }

    fn cell(&mut self, cell: &Cell) -> usize {
        let first = self.layout.holder(cell.base, self.channel);
        cell.addresses()
            .for_each(|address| _ = self.partition.join(first, self.layout.holder(address, self.channel)));
        for subscript in &cell.subscripts {
            let holder = self.source(&subscript.value).unwrap_or(NUMBERS);
            self.choice(holder, subscript.range);
            self.flow(&subscript.value, holder, Role::Compared);
        }
        first
    }

    /// Code whose value is not used.
    fn statement(&mut self, node: &Node) {
        match node {
            Node::Store(store) => {
                let holder = self.cell(&store.0);
                self.flow(&store.1, holder, Role::Stored);
            }
            Node::Block(_) | Node::Loop(..) | Node::Call(..) => {
                node.each_child(&mut |child| self.statement(child))
            }
            Node::If(three) => {
                self.flow(&three[0], NUMBERS, Role::Compared);
                three[1..].iter().for_each(|branch| self.statement(branch));
            }
            _ => self.flow(node, self.source(node).unwrap_or(NUMBERS), Role::Compared),
        }
    }

    /// The value of `node` meets the values of `holder`.
    fn flow(&mut self, node: &Node, holder: usize, role: Role) {
        let own = match node {
            Node::Constant(value) => return self.constants.push((holder, role, *value)),
            Node::Identity(value) => return self.constants.push((holder, Role::Identity, *value)),
            Node::Checked(value, range, ..) if range.count() <= MAX_VALUES => {
                return self.flow(value, holder, Role::Compared);
            }
            Node::If(three) => {
                self.flow(&three[0], NUMBERS, Role::Compared);
                return three[1..].iter().for_each(|branch| self.flow(branch, holder, Role::Compared));
            }
            Node::Block(list) if let Some((last, first)) = list.split_last() => {
                first.iter().for_each(|node| self.statement(node));
                return self.flow(last, holder, Role::Compared);
            }
            Node::Load(cell) => self.cell(cell),
            Node::Store(store) => {
                self.statement(node);
                let stored = self.cell(&store.0);
                self.partition.join(NUMBERS, stored)
            }
            Node::Compare(Comparison::Equal | Comparison::NotEqual, pair) => {
                let both = self.source(&pair[0]).or(self.source(&pair[1])).unwrap_or(NUMBERS);
                pair.iter().for_each(|side| self.flow(side, both, Role::Compared));
                NUMBERS
            }
            Node::Each(counter, _, body, _) => {
                self.statement(body);
                self.partition.join(NUMBERS, self.layout.holder(*counter, None))
            }
            Node::Call(..) | Node::Loop(..) => {
                self.statement(node);
                NUMBERS
            }
            _ => {
                node.each_child(&mut |child| self.flow(child, NUMBERS, Role::Compared));
                NUMBERS
            }
        };
        self.partition.join(holder, own);
    }
}
