//! Joins the rules of all observers into one piece of code for each action.

use std::collections::BTreeMap;
use std::ops::Range as Positions;

use wireproof_base::{Diagnostic, Span};
use wireproof_engine::tree::{Address, Cell, Memory, Network, Node, Rule, Step};
use wireproof_engine::{Options, Program};
use wireproof_lang::model::{BinaryOp, Comparison, Model, Observer, Range, Slot};

use super::{Action, Monitor, Slice};
use crate::automaton::clock_error;

type Result<T> = std::result::Result<T, Diagnostic>;
/// By channel, the arguments that make an observer's key.
type Keys = BTreeMap<usize, Vec<usize>>;

/// Where the extra slots lie in the state.
struct Extra {
    /// By channel.
    arguments: Vec<Positions<usize>>,
    counts: usize,
    broken: usize,
    ranked: Vec<usize>,
}

impl Extra {
    fn add_to(model: &mut Model) -> Extra {
        let (processes, slots) = (model.processes.len(), &mut model.slots);
        let mut add = |ranges: &[Range]| {
            slots.extend(ranges.iter().map(|&range| Slot { range, initial: range.min, meta: false }));
            processes + slots.len() - ranges.len()..processes + slots.len()
        };
        let arguments = model.channels.iter().map(|channel| {
            let mut ranges = Vec::new();
            channel.parameters.iter().for_each(|ty| ty.flatten(&mut ranges));
            add(&ranges)
        });
        let arguments = arguments.collect();
        let counts = add(&vec![Range { min: 0, max: i32::MAX }; model.clauses.len() + 1]);
        let mut ranked: Vec<usize> = (0..model.clauses.len()).rev().collect();
        ranked.sort_by_key(|&clause| model.clauses[clause].level);
        Extra { arguments, counts: counts.start, broken: counts.end - 1, ranked }
    }

    /// Code that counts an evaluation of a clause, and records it if `test` is false.
    fn judge(&self, memory: &Memory, clause: usize, test: Node, span: Span) -> Node {
        let update = |position: usize, op, operand| {
            let value = memory.binary(op, Node::load(position as Address), Node::Constant(operand), span);
            Node::store(Cell::at(position as Address), value)
        };
        let rank = self.ranked.iter().position(|&ranked| ranked == clause).map_or(0, |rank| rank as i32 + 1);
        let record = memory.choose(test, Node::NOTHING, update(self.broken, BinaryOp::Max, rank));
        memory.block(vec![update(self.counts + clause, BinaryOp::Add, 1), record])
    }
}

pub(super) fn monitor(mut model: Model) -> Result<Monitor> {
    clock_error(&model).map_or(Ok(()), Err)?;
    let is_observer = |index| model.observers.iter().any(|observer| observer.process == index);
    if let Some(other) = (0..model.processes.len()).find(|&index| !is_observer(index)) {
        let other = &model.processes[other];
        return Err(Diagnostic::error(other.span, format!("`{}` is not an observer", other.template)));
    }
    let (processes, declared) = (model.processes.len(), model.slots.len());
    let extra = Extra::add_to(&mut model);
    let mut network = Network::new(&model, Options { open: true, relaxed: true, ..Options::default() })?;
    let mut code = vec![Vec::new(); model.channels.len()];
    let mut groups: Vec<(Keys, Vec<&Observer>, Vec<Node>)> = Vec::new();
    for observer in &model.observers {
        let keys = watch(&model, &network, &extra, observer, &mut code)?;
        let finally = finally(&model, &mut network, &extra, observer)?;
        // Without a `finally`, it does no harm to have more instances than the observer's own rules make.
        let fits = |group: &Keys| {
            *group == keys
                || (finally.is_none()
                    && !keys.is_empty()
                    && keys.iter().all(|(channel, key)| group.get(channel) == Some(key)))
        };
        let group = groups.iter().position(|group| fits(&group.0)).unwrap_or_else(|| {
            groups.push((keys, Vec::new(), Vec::new()));
            groups.len() - 1
        });
        groups[group].1.push(observer);
        groups[group].2.extend(finally);
    }
    let mut program = Program::new(network);
    let mut assemble = |nodes: &[Node]| program.add(&Node::Block([nodes, &[Node::NOTHING]].concat()));
    let finals: Vec<_> = groups
        .iter()
        .map(|group| {
            let first = group.1.iter().find_map(|observer| observer.finally.body.first())?;
            Some((assemble(&group.2), first.span))
        })
        .collect();
    let entries: Vec<_> = code.iter().map(|nodes| assemble(nodes)).collect();
    let memory = program.memory();
    let actions = model.channels.iter().zip(entries).enumerate().map(|(index, (channel, entry))| {
        let keys = groups
            .iter()
            .enumerate()
            .filter_map(|(slice, group)| Some((slice, group.0.get(&index)?.clone())));
        let arguments = extra.arguments[index].clone();
        let ranges = memory.ranges[arguments.clone()].to_vec();
        Action { name: channel.name.clone(), ranges, keys: keys.collect(), arguments: arguments.start, entry }
    });
    let actions = actions.collect();
    let slices = groups
        .iter()
        .zip(finals)
        .map(|(group, finally)| Slice { finally, ..slice(&model, memory, &group.1) });
    let slices = slices.collect();
    model.slots.truncate(declared);
    let globals = model.variables.iter().filter(|variable| variable.owner.is_none());
    let shared = globals.flat_map(|one| processes + one.slot..processes + one.slot + one.ty.size()).collect();
    let Extra { counts, broken, ranked, .. } = extra;
    Ok(Monitor { model, program, actions, slices, shared, counts, broken, ranked })
}

/// The positions in the state of an observer's location, if it has a choice, and of its variables.
fn own(model: &Model, observer: &Observer) -> Vec<Positions<usize>> {
    let (process, first) = (observer.process, model.processes.len());
    let location = (model.processes[process].locations.len() > 1).then_some(process..process + 1);
    let variables = model.variables.iter().filter(|variable| variable.owner == Some(process));
    location
        .into_iter()
        .chain(variables.map(|one| first + one.slot..first + one.slot + one.ty.size()))
        .collect()
}

fn slice(model: &Model, memory: &Memory, observers: &[&Observer]) -> Slice {
    let mut slice = Slice { parts: Vec::new(), initial: Vec::new(), key_offsets: Vec::new(), finally: None };
    for observer in observers {
        for part in own(model, observer) {
            if !observer.key.is_empty() && part.start == memory.slot(observer.key.start) as usize {
                slice.key_offsets.push(slice.initial.len());
            }
            slice.initial.extend(&memory.initial[part.clone()]);
            match slice.parts.last_mut().filter(|last| last.end == part.start) {
                Some(last) => last.end = part.end,
                None => slice.parts.push(part),
            }
        }
    }
    slice
}

fn finally(model: &Model, network: &mut Network, extra: &Extra, observer: &Observer) -> Result<Option<Node>> {
    let mut rest = None;
    for condition in observer.finally.body.iter().rev() {
        let test = network.lower(model, &condition.test, &observer.finally.locals, condition.span)?;
        let (memory, then) = (&network.memory, rest.unwrap_or(Node::NOTHING));
        rest = Some(match condition.clause {
            Some(clause) => memory.block(vec![extra.judge(memory, clause, test, condition.span), then]),
            None => memory.choose(test, then, Node::NOTHING),
        });
    }
    Ok(rest)
}

/// Appends the observer's code to that of each channel.
fn watch(
    model: &Model,
    network: &Network,
    extra: &Extra,
    observer: &Observer,
    code: &mut [Vec<Node>],
) -> Result<Keys> {
    let (memory, process) = (&network.memory, &model.processes[observer.process]);
    let (own, mut keys, mut chains) = (own(model, observer), Keys::new(), BTreeMap::new());
    for rule in network.rules.iter().rev().filter(|rule| rule.process == observer.process) {
        let span = process.edges[rule.edge].span;
        let Some(channel) = rule.port.as_ref().filter(|_| rule.receives()).map(|port| port.channel) else {
            return Err(Diagnostic::error(span, "an observer of traces has only `on` rules"));
        };
        let mut draft = Draft::new(memory, extra, observer, rule, channel, span)?;
        if process.locations.len() > 1 {
            let location = observer.process as Address;
            let here =
                memory.compare(Comparison::Equal, Node::load(location), Node::Constant(rule.source as i32));
            draft.tests.insert(0, here);
            draft.effects.push(Node::store(Cell::at(location), Node::Constant(rule.target as i32)));
        }
        let mut is_own = false;
        for node in draft.tests.iter().chain(&draft.effects) {
            let mut note =
                |address: Address| is_own |= own.iter().any(|part| part.contains(&(address as usize)));
            node.each_read(&mut note);
            node.each_write(&mut note);
        }
        if is_own || draft.key.iter().any(Option::is_some) {
            let key = draft.key.iter().copied().collect::<Option<Vec<usize>>>();
            if key.is_none_or(|key| *keys.entry(channel).or_insert_with(|| key.clone()) != key) {
                let message =
                    format!("this rule does not say which instance of `{}` it is for", process.template);
                let help = "equate each part of the key with an argument, in the same way in all rules for one action";
                return Err(Diagnostic::error(span, message).help(help));
            }
        }
        let otherwise = chains.remove(&channel).unwrap_or(Node::NOTHING);
        chains
            .insert(channel, memory.choose(memory.and(draft.tests), memory.block(draft.effects), otherwise));
    }
    chains.into_iter().for_each(|(channel, node)| code[channel].push(node));
    Ok(keys)
}

/// One rule, reading its arguments from the state.
struct Draft {
    tests: Vec<Node>,
    effects: Vec<Node>,
    /// The argument that each slot of the key is equated with.
    key: Vec<Option<usize>>,
}

impl Draft {
    fn new(
        memory: &Memory,
        extra: &Extra,
        observer: &Observer,
        rule: &Rule,
        channel: usize,
        span: Span,
    ) -> Result<Draft> {
        let arguments = &extra.arguments[channel];
        let key = memory.slot(observer.key.start) as usize..memory.slot(observer.key.end) as usize;
        let mut draft = Draft { tests: Vec::new(), effects: Vec::new(), key: vec![None; key.len()] };
        let mut aliases: BTreeMap<Address, Address> = arguments
            .clone()
            .enumerate()
            .map(|(index, slot)| (memory.argument(index), slot as Address))
            .collect();
        let read = |aliases: &BTreeMap<Address, Address>, node: &Node| {
            memory.substitute(node, &|address| aliases.get(&address).copied().map(Node::load))
        };
        for step in &rule.guard {
            match step {
                Step::Choose(..) => return Err(Diagnostic::error(span, "an observer cannot choose a value")),
                Step::Define(binder, range, value) => {
                    let value = read(&aliases, value);
                    for (op, end) in
                        [(Comparison::GreaterOrEqual, range.min), (Comparison::LessOrEqual, range.max)]
                    {
                        let known = memory.range_of(&value);
                        if !(op.holds(known.min, end) && op.holds(known.max, end)) {
                            draft.tests.push(memory.compare(op, value.clone(), Node::Constant(end)));
                        }
                    }
                    let reaches = |node: &Node| matches!(node, Node::Load(cell) if cell.fixed().is_none() && cell.addresses().any(|at| at == *binder));
                    let fixed = |&address: &Address| {
                        [arguments, &key].iter().any(|part| part.contains(&(address as usize)))
                    };
                    let alias = value.loaded().filter(fixed);
                    aliases.extend(alias.map(|alias| (*binder, alias)));
                    if alias.is_none() || rule.code().any(|node| node.any(&reaches)) {
                        draft
                            .tests
                            .push(Node::Block(vec![Node::store(Cell::at(*binder), value), Node::TRUE]));
                    }
                }
                Step::Test(test, Some(clause)) => {
                    draft.effects.push(extra.judge(memory, *clause, read(&aliases, test), span))
                }
                Step::Test(test, None) => {
                    let test = read(&aliases, test);
                    match equation(&test, &key, arguments).filter(|&(part, _)| draft.key[part].is_none()) {
                        Some((part, argument)) => draft.key[part] = Some(argument),
                        None => draft.tests.push(test),
                    }
                }
            }
        }
        draft.effects.push(read(&aliases, &rule.update));
        // An argument may have more values than the key that it is equated with.
        for (slot, argument) in key.zip(&draft.key) {
            let range = memory.ranges[slot];
            if argument.is_some_and(|argument| memory.ranges[arguments.start + argument] != range) {
                let value = Node::load((arguments.start + argument.unwrap_or(0)) as Address);
                let ends = [(Comparison::GreaterOrEqual, range.min), (Comparison::LessOrEqual, range.max)];
                draft.tests.splice(
                    ..0,
                    ends.map(|(op, end)| memory.compare(op, value.clone(), Node::Constant(end))),
                );
            }
        }
        Ok(draft)
    }
}

/// The slot of the key and the argument that `test` equates.
fn equation(test: &Node, key: &Positions<usize>, arguments: &Positions<usize>) -> Option<(usize, usize)> {
    let Node::Compare(Comparison::Equal, pair) = test else { return None };
    let (first, second) = (pair[0].loaded()? as usize, pair[1].loaded()? as usize);
    let (slot, argument) = (first.min(second), first.max(second));
    (key.contains(&slot) && arguments.contains(&argument))
        .then(|| (slot - key.start, argument - arguments.start))
}
