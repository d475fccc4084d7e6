//! A model with its calls expanded, its constants folded and every variable at a fixed address.
//! This is the form that analyses read and reductions rewrite.

mod calls;
mod fold;
mod lower;
mod memory;
mod node;
mod plan;
mod propagate;
mod rules;
mod unroll;

use wireproof_base::{Diagnostic, Span};
use wireproof_lang::model::{Channel, Direction, Expr, Listener, LocationKind, Model, Range, SyncVector};

pub use memory::Memory;
pub use node::{Address, Cell, Check, Constrain, Node, SetClock, Subscript};

/// What a program is compiled for. The default is a closed system in which every clause binds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The system has an environment, which takes the outputs that no process listens for.
    pub open: bool,
    /// A condition that cites a clause disables nothing: a move reports the clauses that it breaks.
    pub relaxed: bool,
    /// Record which branches of functions run.
    pub branches: bool,
}

#[derive(Clone, Debug)]
pub struct Network {
    pub options: Options,
    pub memory: Memory,
    /// Clocks are numbered from 1, in the model's order. This counts clock 0, the constant zero.
    pub clocks: usize,
    pub automata: Vec<Automaton>,
    pub rules: Vec<Rule>,
    pub channels: Vec<Channel>,
    pub vectors: Vec<SyncVector>,
}

#[derive(Clone, Debug)]
pub struct Automaton {
    pub sites: Vec<Site>,
    pub initial: Vec<usize>,
    pub listens: Vec<Listener>,
    pub priority: i32,
}

/// A location.
#[derive(Clone, Debug)]
pub struct Site {
    pub kind: LocationKind,
    /// Only [`Step::Test`]s.
    pub invariant: Vec<Step>,
}

/// An edge, or one of the few that its `select` stands for.
#[derive(Clone, Debug)]
pub struct Rule {
    pub process: usize,
    /// Its place among the edges of the process in the model.
    pub edge: usize,
    pub source: usize,
    pub target: usize,
    /// Each slot of the edge's binders: a constant, or a load of the address that the guard fills.
    pub binders: Vec<Node>,
    /// Finds the values of the binders. That of a receiver starts from [`Memory::argument`]s.
    pub guard: Vec<Step>,
    /// In an open system, the guard of a sender whose arguments are known.
    pub guard_given: Vec<Step>,
    pub port: Option<Port>,
    pub update: Node,
    /// Time does not pass while it is enabled.
    pub urgent: bool,
    /// Its guard is weaker than the model's, so it never stops time, and may miss a broadcast.
    pub weakened: bool,
    /// It is weakened, but where time can pass without end the model will take it or one like it.
    pub patient: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub channel: usize,
    pub direction: Direction,
    /// A sender's arguments. A receiver's are part of its guard.
    pub arguments: Vec<Node>,
}

/// One step of a guard. Tests of clocks come after every choice.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Go on with each value in turn.
    Choose(Address, Range),
    /// Go on with this value, if it is in the range.
    Define(Address, Range, Node),
    /// Go on if this is true. It may cite a clause.
    Test(Node, Option<usize>),
}

impl Step {
    pub fn node(&self) -> Option<&Node> {
        match self {
            Step::Choose(..) => None,
            Step::Define(_, _, node) | Step::Test(node, _) => Some(node),
        }
    }

    pub fn node_mut(&mut self) -> Option<&mut Node> {
        match self {
            Step::Choose(..) => None,
            Step::Define(_, _, node) | Step::Test(node, _) => Some(node),
        }
    }
}

impl Rule {
    pub fn receives(&self) -> bool {
        self.port.as_ref().is_some_and(|port| port.direction == Direction::Receive)
    }

    /// The code that runs before the rule is taken.
    pub fn conditions(&self) -> impl Iterator<Item = &Node> {
        self.guard.iter().filter_map(Step::node).chain(self.port.iter().flat_map(|port| &port.arguments))
    }

    pub fn code(&self) -> impl Iterator<Item = &Node> {
        self.conditions().chain([&self.update])
    }
}

impl Network {
    pub fn new(model: &Model, options: Options) -> Result<Network, Diagnostic> {
        rules::network(model, options)
    }

    /// Lowers an expression over the state, such as a query's. `Not` stands over no clock test in the result.
    pub fn lower(
        &mut self,
        model: &Model,
        expr: &Expr,
        locals: &[Range],
        span: Span,
    ) -> Result<Node, Diagnostic> {
        let mut lowering = lower::Lowering::new(model, &mut self.memory, Options::default());
        let frame = lowering.frame(locals, span);
        let node = lowering.expr(expr, &frame);
        lowering.within_limit(span).map(|()| node)
    }

    /// The tests of every invariant, with their process and location.
    pub fn invariants(&self) -> impl Iterator<Item = (usize, usize, &Node)> {
        self.automata.iter().enumerate().flat_map(|(process, automaton)| {
            automaton.sites.iter().enumerate().flat_map(move |(location, site)| {
                site.invariant.iter().filter_map(Step::node).map(move |node| (process, location, node))
            })
        })
    }

    /// All the code of a closed system.
    pub fn code(&self) -> impl Iterator<Item = &Node> {
        self.rules.iter().flat_map(Rule::code).chain(self.invariants().map(|(_, _, node)| node))
    }

    /// Replaces each piece of code by what `rewrite` makes of it.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(&Memory, &Node) -> Node) {
        let memory = &self.memory;
        let mut replace = |node: &mut Node| *node = rewrite(memory, node);
        for rule in &mut self.rules {
            rule.guard.iter_mut().filter_map(Step::node_mut).for_each(&mut replace);
            rule.port.iter_mut().flat_map(|port| &mut port.arguments).for_each(&mut replace);
            replace(&mut rule.update);
        }
        for site in self.automata.iter_mut().flat_map(|automaton| &mut automaton.sites) {
            site.invariant.iter_mut().filter_map(Step::node_mut).for_each(&mut replace);
        }
    }

    /// Whether some move can block another by priority.
    pub fn has_priorities(&self) -> bool {
        self.channels.iter().any(|channel| channel.priorities.iter().any(|&(_, priority)| priority != 0))
            || self.automata.windows(2).any(|pair| pair[0].priority != pair[1].priority)
    }
}
