//! A network and its aims as a graph with coloured vertices and edges. Two pieces of code have the same
//! picture only if they do the same, so an automorphism of the graph is a symmetry of the model.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use wireproof_engine::tree::{Address, Cell, Memory, Network, Node, Rule, Step};
use wireproof_lang::model::{BinaryOp, Comparison, Range};

use super::sorts::Sorts;
use crate::graph::{Aim, Term};
use crate::reduce::usage::clocks;

/// A larger picture would take longer to study than most searches take.
const MAX_VERTICES: usize = 300_000;

/// What a renaming acts on. A process is the address of its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Entity {
    Address(Address),
    Clock(Address),
    Channel(usize),
    Sort(usize),
    Value(usize, i32),
    Rule(usize),
}

#[derive(Default)]
pub(super) struct Picture {
    pub colours: Vec<u64>,
    /// From, to, and colour.
    pub edges: Vec<(u32, u32, u32)>,
    meanings: Vec<Option<Entity>>,
    pub processes: usize,
}

pub(super) fn colour(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

struct Painter<'p> {
    picture: Picture,
    vertices: HashMap<Entity, usize>,
    network: &'p Network,
    memory: &'p Memory,
    sorts: &'p Sorts,
    channel: Option<usize>,
}

impl Picture {
    /// `None` if it would be too large. The first vertices are the processes.
    pub fn new(network: &Network, aims: &[Aim], sorts: &Sorts) -> Option<Picture> {
        let memory = &network.memory;
        let picture = Picture { processes: memory.processes(), ..Picture::default() };
        let mut painter =
            Painter { picture, vertices: HashMap::new(), network, memory, sorts, channel: None };
        // This numbers the processes first, since they have no children.
        (0..memory.state_size()).for_each(|address| _ = painter.entity(Entity::Address(address as Address)));
        painter.automata();
        for (index, rule) in network.rules.iter().enumerate() {
            painter.rule(index, rule);
            if painter.is_full() {
                return None;
            }
        }
        painter.channel = None;
        for (index, aim) in aims.iter().enumerate() {
            let mut parts: Vec<usize> = aim.code().map(|node| painter.node(node, None)).collect();
            if let Some(Term::Clock(_, clock, _)) = aim.term {
                parts.push(painter.entity(Entity::Clock(clock)));
            }
            painter.ordered(("aim", index), parts);
        }
        (!painter.is_full()).then_some(painter.picture)
    }

    pub fn entity(&self, vertex: usize) -> Option<Entity> {
        self.meanings[vertex]
    }

    pub fn entities(&self) -> impl Iterator<Item = (usize, Entity)> {
        self.meanings.iter().enumerate().filter_map(|(vertex, meaning)| Some((vertex, (*meaning)?)))
    }
}

impl Painter<'_> {
    fn is_full(&self) -> bool {
        self.picture.colours.len() > MAX_VERTICES
    }

    fn vertex(&mut self, of: impl Hash, children: impl IntoIterator<Item = (usize, usize)>) -> usize {
        let vertex = self.picture.colours.len();
        self.picture.colours.push(colour(of));
        self.picture.meanings.push(None);
        self.link(vertex, children);
        vertex
    }

    /// Takes the colour of each edge, and its child.
    fn link(&mut self, vertex: usize, children: impl IntoIterator<Item = (usize, usize)>) {
        self.picture
            .edges
            .extend(children.into_iter().map(|(label, child)| (vertex as u32, child as u32, label as u32)));
    }

    fn ordered(&mut self, of: impl Hash, children: impl IntoIterator<Item = usize>) -> usize {
        self.vertex(of, children.into_iter().enumerate())
    }

    fn unordered(&mut self, of: impl Hash, children: Vec<usize>) -> usize {
        self.vertex(of, children.into_iter().map(|child| (0, child)))
    }

    fn entity(&mut self, entity: Entity) -> usize {
        if let Some(&vertex) = self.vertices.get(&entity) {
            return vertex;
        }
        let (memory, vertex) = (self.memory, self.vertex(discriminant(&entity), []));
        self.vertices.insert(entity, vertex);
        self.picture.meanings[vertex] = Some(entity);
        let (detail, children) = match entity {
            Entity::Address(address) if let Some(automaton) = self.network.automata.get(address as usize) => {
                (
                    colour((
                        &automaton.initial,
                        Vec::from_iter(automaton.sites.iter().map(|site| site.kind)),
                    )),
                    vec![],
                )
            }
            Entity::Address(address) => {
                let (sort, lasting) =
                    (self.sorts.of(address), memory.is_state(address) || memory.is_constant(address));
                let mut children = Vec::from_iter(sort.map(|sort| self.entity(Entity::Sort(sort))));
                children.extend(lasting.then(|| self.stored(memory.initial[address as usize], sort)));
                (colour((memory.is_state(address), lasting, memory.ranges[address as usize])), children)
            }
            Entity::Clock(clock) => (colour(clock == 0), vec![]),
            Entity::Channel(channel) => (colour(self.network.channels[channel].kind), vec![]),
            Entity::Value(sort, _) => (0, vec![self.entity(Entity::Sort(sort))]),
            Entity::Sort(_) | Entity::Rule(_) => (0, vec![]),
        };
        self.picture.colours[vertex] = colour((discriminant(&entity), detail));
        self.link(vertex, children.into_iter().enumerate());
        vertex
    }

    fn value(&mut self, value: i32, sort: Option<usize>) -> usize {
        match sort {
            Some(sort) => self.entity(Entity::Value(sort, value)),
            None => self.vertex(("number", value), []),
        }
    }

    /// A constant that is stored as it is written, or is an initial value.
    fn stored(&mut self, value: i32, sort: Option<usize>) -> usize {
        self.value(value, sort.filter(|&sort| !self.sorts.is_filler(sort, value)))
    }

    fn values(&mut self, range: Range, sort: Option<usize>) -> usize {
        let named = sort.iter().flat_map(|&sort| range.values().map(move |value| Entity::Value(sort, value)));
        let named = named.map(|value| self.entity(value)).collect();
        self.unordered(("values", sort.is_none().then_some(range)), named)
    }

    fn automata(&mut self) {
        for (process, automaton) in self.network.automata.iter().enumerate() {
            for (location, site) in automaton.sites.iter().enumerate() {
                let invariant = self.steps(&site.invariant);
                self.ordered(("invariant", location), [process, invariant]);
            }
            for listener in &automaton.listens {
                let mut parts = vec![process, self.entity(Entity::Channel(listener.channel))];
                for (position, &range) in listener.arguments.iter().enumerate() {
                    parts.push(self.values(range, self.sorts.of_argument(listener.channel, position)));
                }
                self.ordered("listener", parts);
            }
        }
        for vector in &self.network.vectors {
            let member = |&(process, event, weak): &(usize, usize, bool)| {
                let event = self.entity(Entity::Channel(event));
                self.ordered(("member", weak), [process, event])
            };
            let members: Vec<usize> = vector.parts.iter().map(member).collect();
            self.ordered("vector", members);
        }
    }

    fn rule(&mut self, index: usize, rule: &Rule) {
        self.channel = rule.port.as_ref().map(|port| port.channel);
        let mut parts = vec![
            self.entity(Entity::Rule(index)),
            rule.process,
            self.steps(&rule.guard),
            self.statement(&rule.update),
        ];
        if let Some(port) = &rule.port {
            let mut sent = vec![self.entity(Entity::Channel(port.channel))];
            for (position, argument) in port.arguments.iter().enumerate() {
                sent.push(self.node(argument, self.sorts.of_argument(port.channel, position)));
            }
            parts.push(self.ordered(port.direction, sent));
        }
        parts.extend(
            rule.binders.iter().filter_map(Node::loaded).map(|binder| self.entity(Entity::Address(binder))),
        );
        let chosen = Vec::from_iter(rule.binders.iter().map(|binder| binder.loaded().is_some()));
        self.ordered(
            ("rule", rule.source, rule.target, rule.urgent, rule.weakened, rule.patient, chosen),
            parts,
        );
    }

    fn steps(&mut self, steps: &[Step]) -> usize {
        let paint = |step: &Step| match step {
            Step::Test(test, _) => (self.is_free(test), self.node(test, None)),
            Step::Choose(binder, range) | Step::Define(binder, range, _) => {
                let sort = self.sorts.of(*binder);
                let mut parts = vec![self.entity(Entity::Address(*binder)), self.values(*range, sort)];
                parts.extend(step.node().map(|value| self.node(value, sort)));
                (false, self.ordered("binder", parts))
            }
        };
        let painted = steps.iter().map(paint).collect();
        self.junction("steps", painted)
    }

    /// Whether a test can change places with its neighbours.
    fn is_free(&self, test: &Node) -> bool {
        !self.memory.may_fault(test)
            && !test.jumps()
            && !test.any(&|node| matches!(node, Node::Store(_) | Node::SetClock(_)))
    }

    /// Operands in order, but for each run of free ones.
    fn junction(&mut self, of: impl Hash, operands: Vec<(bool, usize)>) -> usize {
        let runs = operands.chunk_by(|a, b| a.0 && b.0).enumerate();
        self.vertex(of, runs.flat_map(|(position, run)| run.iter().map(move |operand| (position, operand.1))))
    }

    /// The earliest round in which each statement can run, if those that do not conflict run together.
    fn rounds(list: &[Node]) -> Vec<usize> {
        let (mut read, mut written) = (HashMap::new(), HashMap::new());
        let (mut rounds, mut floor) = (Vec::<usize>::new(), 0);
        for node in list {
            let (mut reads, mut writes) =
                (Vec::new(), Vec::from_iter(clocks([node]).into_iter().map(Entity::Clock)));
            node.each_read(&mut |address| reads.push(Entity::Address(address)));
            node.each_write(&mut |address| writes.push(Entity::Address(address)));
            let conflicts = reads
                .iter()
                .chain(&writes)
                .filter_map(|at| written.get(at))
                .chain(writes.iter().filter_map(|at| read.get(at)));
            let mut round = conflicts.map(|earlier| earlier + 1).fold(floor, usize::max);
            if node.jumps() {
                round = rounds.iter().map(|earlier| earlier + 1).fold(round, usize::max);
                floor = round + 1;
            }
            reads.into_iter().for_each(|at| {
                _ = read.entry(at).and_modify(|last: &mut usize| *last = round.max(*last)).or_insert(round)
            });
            written.extend(writes.into_iter().map(|at| (at, round)));
            rounds.push(round);
        }
        rounds
    }

    fn cell(&mut self, cell: &Cell, entity: fn(Address) -> Entity) -> usize {
        if let Some(position) = self.sorts.argument_at(cell.base).filter(|_| entity(0) == Entity::Address(0))
        {
            return self.vertex(("argument", position), []);
        }
        if let Some(address) = cell.fixed() {
            return self.entity(entity(address));
        }
        let sorts = Vec::from_iter(
            cell.subscripts.iter().map(|subscript| self.sorts.of_value(&subscript.value, self.channel)),
        );
        let mut parts = Vec::new();
        for (position, (subscript, &sort)) in cell.subscripts.iter().zip(&sorts).enumerate() {
            parts.push((position + 1, self.node(&subscript.value, sort)));
        }
        for (mut rest, address) in
            (0..).zip(cell.addresses()).take(MAX_VERTICES + 1 - self.picture.colours.len().min(MAX_VERTICES))
        {
            let mut element = vec![self.entity(entity(address))];
            for (subscript, &sort) in cell.subscripts.iter().zip(&sorts) {
                element.push(self.value(subscript.range.min + (rest % subscript.range.count()) as i32, sort));
                rest /= subscript.range.count();
            }
            parts.push((0, self.ordered("element", element)));
        }
        self.vertex("cell", parts)
    }

    fn terms<'n>(node: &'n Node, terms: &mut Vec<&'n Node>) {
        match node {
            Node::Binary(BinaryOp::Add, pair, _) => pair.iter().for_each(|term| Painter::terms(term, terms)),
            _ => terms.push(node),
        }
    }

    /// `sort` is that of the values that `node` gives.
    fn node(&mut self, node: &Node, sort: Option<usize>) -> usize {
        let kind = discriminant(node);
        let sort = self.sorts.of_value(node, self.channel).or(sort);
        match node {
            Node::Constant(value) | Node::Identity(value) => self.value(*value, sort),
            Node::Load(cell) => self.cell(cell, Entity::Address),
            Node::Store(store) => {
                let sort = self.sorts.of(store.0.base);
                let value = if let Node::Constant(value) = store.1 {
                    self.stored(value, sort)
                } else {
                    self.node(&store.1, sort)
                };
                let cell = self.cell(&store.0, Entity::Address);
                self.ordered(kind, [cell, value])
            }
            Node::Checked(value, range, ..) => {
                let parts = [self.node(value, sort), self.values(*range, sort)];
                self.ordered(kind, parts)
            }
            Node::Compare(op @ (Comparison::Equal | Comparison::NotEqual), pair) => {
                let sort = pair.iter().find_map(|side| self.sorts.of_value(side, self.channel));
                let sides = pair.iter().map(|side| (!side.has_effect(), self.node(side, sort))).collect();
                self.junction((kind, op), sides)
            }
            Node::And(list) | Node::Or(list) => {
                let operands =
                    list.iter().map(|operand| (self.is_free(operand), self.node(operand, None))).collect();
                self.junction(kind, operands)
            }
            Node::Binary(BinaryOp::Add, ..) if self.is_free(node) => {
                let mut terms = Vec::new();
                Painter::terms(node, &mut terms);
                let size = |term: &&Node| self.memory.range_of(term);
                let small = terms
                    .iter()
                    .map(size)
                    .map(|range| i64::from(range.max).max(-i64::from(range.min)))
                    .sum::<i64>()
                    <= i32::MAX.into();
                let terms = terms.into_iter().map(|term| (small, self.node(term, None))).collect();
                self.junction("sum", terms)
            }
            Node::If(three) => {
                let parts =
                    [self.node(&three[0], None), self.node(&three[1], sort), self.node(&three[2], sort)];
                self.ordered(kind, parts)
            }
            Node::Block(list) if let Some((last, first)) = list.split_last() => {
                let parts = [self.statement(&Node::Block(first.to_vec())), self.node(last, sort)];
                self.ordered(kind, parts)
            }
            Node::SetClock(set) => {
                let parts = [
                    self.cell(&set.clock, Entity::Clock),
                    self.cell(&set.from, Entity::Clock),
                    self.node(&set.value, None),
                ];
                self.ordered(kind, parts)
            }
            Node::Constrain(test) => {
                let parts = [
                    self.cell(&test.left, Entity::Clock),
                    self.cell(&test.right, Entity::Clock),
                    self.node(&test.bound, None),
                ];
                self.ordered((kind, test.strict), parts)
            }
            _ => {
                let mut parts = Vec::new();
                node.each_child(&mut |child| parts.push(self.node(child, None)));
                let detail = match node {
                    Node::Unary(op, ..) => colour(op),
                    Node::Binary(op, ..) => colour(op),
                    Node::Compare(op, _) => colour(op),
                    Node::Deadlock(wanted) => colour(wanted),
                    Node::Halt(fault) => colour(fault.is_capacity()),
                    Node::Each(counter, range, ..) => {
                        parts.push(self.entity(Entity::Address(*counter)));
                        colour(range)
                    }
                    _ => 0,
                };
                self.ordered((kind, detail), parts)
            }
        }
    }

    /// Code whose value is not used, so that the last of a block is like the others.
    fn statement(&mut self, node: &Node) -> usize {
        match node {
            Node::Block(list) => {
                let parts: Vec<_> = Painter::rounds(list)
                    .into_iter()
                    .zip(list.iter().map(|node| self.statement(node)))
                    .collect();
                self.vertex("statements", parts)
            }
            Node::If(three) => {
                let parts =
                    [self.node(&three[0], None), self.statement(&three[1]), self.statement(&three[2])];
                self.ordered("if", parts)
            }
            _ => self.node(node, None),
        }
    }
}
