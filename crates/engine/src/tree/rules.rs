//! From processes and edges to automata and rules.

use std::collections::{BTreeSet, HashMap};

use wireproof_base::Diagnostic;
use wireproof_lang::model::{ChannelKind, Comparison, Condition, Direction, Edge, Model, Range};

use super::lower::{Frame, Lowering};
use super::plan::{Conjunct, convex, plan, split};
use super::{Address, Automaton, Check, Memory, Network, Node, Options, Port, Rule, Site, Step};

/// An edge with no more choices than this gets one rule for each.
const MAX_VARIANTS: u64 = 16;
/// The most combinations of values that one edge may have to try.
const MAX_CHOICES: u64 = 1 << 24;

pub(super) fn network(model: &Model, options: Options) -> Result<Network, Diagnostic> {
    let mut memory = Memory::new(model);
    let mut lowering = Lowering::new(model, &mut memory, options);
    let (mut automata, mut rules) = (Vec::new(), Vec::new());
    for (index, process) in model.processes.iter().enumerate() {
        let mut sites = Vec::new();
        for location in &process.locations {
            let frame = lowering.frame(&location.invariant.locals, location.span);
            let conjuncts = conjuncts(&mut lowering, &location.invariant.body, &frame, options)?;
            lowering.within_limit(location.span)?;
            sites.push(Site { kind: location.kind, invariant: plan(lowering.memory, conjuncts, &[]) });
        }
        for (edge_index, edge) in process.edges.iter().enumerate() {
            Draft::new(&mut lowering, edge, options)?.rules(
                &mut lowering,
                options,
                (index, edge_index),
                &mut rules,
            )?;
        }
        let (initial, listens) = (process.initial.clone(), process.listens.clone());
        automata.push(Automaton { sites, initial, listens, priority: process.priority });
    }
    urgency_is_untimed(model, &rules)?;
    let (channels, vectors) = (model.channels.clone(), model.vectors.clone());
    Ok(Network { options, memory, clocks: model.clocks.len() + 1, automata, rules, channels, vectors })
}

/// Whether time may pass must not depend on a clock, so an edge that an urgent one waits for cannot test any.
fn urgency_is_untimed(model: &Model, rules: &[Rule]) -> Result<(), Diagnostic> {
    let ports = || rules.iter().filter_map(|rule| Some((rule, rule.port.as_ref()?.channel)));
    let mut urgent: HashMap<usize, BTreeSet<(usize, bool)>> = HashMap::new();
    for (rule, channel) in ports().filter(|(rule, _)| rule.urgent) {
        urgent.entry(channel).or_default().insert((rule.process, rule.receives()));
    }
    for (rule, channel) in ports() {
        let waits = |&(process, receives): &(usize, bool)| {
            process != rule.process
                && match model.channels[channel].kind {
                    ChannelKind::Binary => receives != rule.receives(),
                    ChannelKind::Broadcast => receives && !rule.receives(),
                    ChannelKind::Action => receives || rule.receives(),
                    ChannelKind::Internal | ChannelKind::Event => false,
                }
        };
        if let Some(others) = urgent.get(&channel)
            && rule.guard.iter().any(|step| matches!(step, Step::Test(test, None) if test.is_timed()))
            && let Some(&(other, _)) = others.iter().find(|other| waits(other))
        {
            let message = format!(
                "this edge cannot test a clock, since `{}` is urgent in {}",
                model.channels[channel].name, model.processes[other].name
            );
            return Err(Diagnostic::error(model.processes[rule.process].edges[rule.edge].span, message)
                .help("in place of `urgent`, use an urgent location or an invariant to force the step"));
        }
    }
    Ok(())
}

fn conjuncts(
    lowering: &mut Lowering,
    conditions: &[Condition],
    frame: &Frame,
    options: Options,
) -> Result<Vec<Conjunct>, Diagnostic> {
    let mut list = Vec::new();
    for condition in conditions {
        let test = lowering.expr(&condition.test, frame);
        let test = convex(lowering.memory, &test, condition.span)?;
        split(lowering.memory, test, condition.clause.filter(|_| options.relaxed), &mut list);
    }
    Ok(list)
}

/// An edge's code, before its guard is planned.
#[derive(Clone)]
struct Draft<'e> {
    edge: &'e Edge,
    binders: Vec<Node>,
    conjuncts: Vec<Conjunct>,
    arguments: Vec<Node>,
    update: Node,
}

impl<'e> Draft<'e> {
    fn new(lowering: &mut Lowering, edge: &'e Edge, options: Options) -> Result<Self, Diagnostic> {
        let frame = lowering.frame(&edge.locals, edge.span);
        let conjuncts = conjuncts(lowering, &edge.guard, &frame, options)?;
        let mut arguments = Vec::new();
        if let Some(sync) = &edge.sync {
            let channel = &lowering.model.channels[sync.channel];
            let mut ranges = Vec::new();
            channel.parameters.iter().for_each(|ty| ty.flatten(&mut ranges));
            for (position, (argument, range)) in sync.arguments.iter().zip(ranges).enumerate() {
                let value = lowering.expr(argument, &frame);
                let check = if position < channel.subscripts { Check::Index } else { Check::Value };
                arguments.push(lowering.memory.checked(value, range, check, sync.span));
            }
        }
        let update = lowering.stmts(&edge.update, &frame);
        lowering.within_limit(edge.span)?;
        let slots: usize = edge.binders.iter().map(|binder| binder.ty.size()).sum();
        let binders = (0..slots).map(|slot| Node::load(frame.base + slot as Address)).collect();
        Ok(Draft { edge, binders, conjuncts, arguments, update })
    }

    fn receives(&self) -> bool {
        self.edge.sync.as_ref().is_some_and(|sync| sync.direction == Direction::Receive)
    }

    fn guard(&self, memory: &Memory, given: bool) -> Vec<Step> {
        let binders: Vec<Address> = self.binders.iter().filter_map(Node::loaded).collect();
        let (mut first, mut last) = (Vec::new(), Vec::new());
        for (position, argument) in self.arguments.iter().enumerate().filter(|_| given) {
            let known = Node::load(memory.argument(position));
            let plain =
                argument.constant().is_some() || argument.loaded().is_some_and(|a| binders.contains(&a));
            // An argument that is computed may rely on the guard, and on the arguments before it.
            let list = if plain { &mut first } else { &mut last };
            list.push(Conjunct(memory.compare(Comparison::Equal, known, argument.clone()), None));
        }
        plan(memory, [first, self.conjuncts.clone(), last].concat(), &binders)
    }

    /// The same edge with one binder's value fixed.
    fn with(&self, memory: &Memory, binder: Address, value: i32) -> Draft<'e> {
        let fix = |node: &Node| {
            memory.substitute(node, &|address| (address == binder).then_some(Node::Identity(value)))
        };
        let mut conjuncts = Vec::new();
        self.conjuncts
            .iter()
            .for_each(|Conjunct(test, clause)| split(memory, fix(test), *clause, &mut conjuncts));
        let (binders, arguments) =
            (self.binders.iter().map(fix).collect(), self.arguments.iter().map(fix).collect());
        Draft { edge: self.edge, binders, conjuncts, arguments, update: fix(&self.update) }
    }

    fn code(&self) -> impl Iterator<Item = &Node> {
        self.conjuncts.iter().map(|conjunct| &conjunct.0).chain(&self.arguments).chain([&self.update])
    }

    /// Whether some subscript can reach `binder`, which therefore needs its place in memory.
    fn indexes(&self, binder: Address) -> bool {
        let reaches = |node: &Node| matches!(node, Node::Load(cell) if cell.fixed().is_none() && cell.addresses().any(|at| at == binder));
        self.code().any(|node| node.any(&reaches))
    }

    fn rules(
        self,
        lowering: &mut Lowering,
        options: Options,
        (process, edge): (usize, usize),
        rules: &mut Vec<Rule>,
    ) -> Result<(), Diagnostic> {
        // A weak member of a vector takes part by having an edge, even one that is never enabled.
        if matches!(self.conjuncts.first(), Some(Conjunct(Node::Constant(0), None)))
            && lowering.model.vectors.is_empty()
        {
            return Ok(());
        }
        let guard = self.guard(lowering.memory, self.receives());
        let choices: Vec<(Address, Range)> = guard
            .iter()
            .filter_map(
                |step| if let Step::Choose(binder, range) = step { Some((*binder, *range)) } else { None },
            )
            .collect();
        let variants = choices.iter().fold(1u64, |count, (_, range)| count.saturating_mul(range.count()));
        if variants > MAX_CHOICES && !options.open {
            return Err(Diagnostic::error(
                self.edge.span,
                format!("this edge has over {MAX_CHOICES} choices of values"),
            )
            .help("narrow the types that it selects from"));
        }
        if let Some(&(binder, range)) =
            choices.first().filter(|choice| variants <= MAX_VARIANTS && !self.indexes(choice.0))
        {
            lowering.spend(self.code().map(Node::size).sum::<usize>() as u64 * range.count());
            lowering.within_limit(self.edge.span)?;
            return range.values().try_for_each(|value| {
                self.with(lowering.memory, binder, value).rules(lowering, options, (process, edge), rules)
            });
        }
        let sync = self.edge.sync.as_ref();
        let urgent =
            self.edge.urgent || sync.is_some_and(|sync| lowering.model.channels[sync.channel].urgent);
        if urgent && self.conjuncts.iter().any(|conjunct| conjunct.0.is_timed() && conjunct.1.is_none()) {
            return Err(Diagnostic::error(self.edge.span, "an urgent edge cannot test a clock")
                .help("use an invariant on its source location to force it"));
        }
        let sends = sync.is_some() && !self.receives();
        let guard_given = if options.open && sends { self.guard(lowering.memory, true) } else { Vec::new() };
        let arguments = if sends { self.arguments } else { Vec::new() };
        rules.push(Rule {
            process,
            edge,
            source: self.edge.source,
            target: self.edge.target,
            binders: self.binders,
            guard,
            guard_given,
            port: sync.map(|sync| Port { channel: sync.channel, direction: sync.direction, arguments }),
            update: lowering.memory.propagated(&self.update),
            urgent,
            weakened: false,
            patient: false,
        });
        Ok(())
    }
}
