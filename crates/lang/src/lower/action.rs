//! The actions of I/O automata, on their way out through renamings and hidings to a channel.
//!
//! Compatibility is that of Lynch and Tuttle: no action is an output of two parts, and none is both an
//! input and an output of one automaton. Internal actions are private, so they never clash.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::function::check_count;
use super::instance::part_name;
use super::scope::Scope;
use super::types::{self, describe, join};
use super::value::{Value, compare, shifted};
use crate::Result;
use crate::model::{
    Channel, ChannelKind, Comparison, Condition, Direction, Expr, Listener, Range, Sync, Type,
};
use crate::syntax::ast::{self, Name, Part, Rename, Role};

pub(super) enum Resolution<T> {
    Found(T),
    /// A renaming needs the value of the argument at this position, which lies in this range.
    DependsOn(usize, Range),
}

/// A composition whose parts are being made.
pub(super) struct Composition {
    name: String,
    /// Where patterns and new arguments are read.
    pub scope: Scope,
    part: usize,
    pub renames: Arc<[Rename]>,
    /// The hidden actions, with their channels once they have been met.
    hidden: HashMap<Arc<str>, Option<usize>>,
    /// The actions of the current part, before renaming.
    offered: HashSet<Arc<str>>,
    /// The actions of all parts, after renaming.
    signature: Vec<Occurrence>,
}

/// An action as one rule has it.
pub(super) struct Occurrence {
    name: Arc<str>,
    role: Role,
    part: usize,
    arguments: Vec<Range>,
    span: Span,
}

#[derive(Clone)]
pub(super) struct Argument {
    pub value: Value,
    pub ty: Type,
    /// Its position in the rule, unless a renaming computed it.
    pub origin: Option<usize>,
}

impl Argument {
    pub fn new(value: Value, origin: Option<usize>, span: Span) -> Result<Argument> {
        let ty = match (value.ty(), value.known()) {
            (Some(Type::Int(_)), Some(known)) => Type::Int(Range::single(known)),
            (Some(ty), _) => ty.clone(),
            (None, _) => return Err(value.is_not("a value", span)),
        };
        Ok(Argument { value, ty, origin })
    }
}

/// Two occurrences of one action that `clash` holds of, with arguments that can be equal.
fn overlap(
    signature: &[Occurrence],
    clash: impl Fn(&Occurrence, &Occurrence) -> bool,
) -> Option<[&Occurrence; 2]> {
    let mut groups: BTreeMap<_, Vec<&Occurrence>> = BTreeMap::new();
    for one in signature {
        groups.entry((&one.name, one.part, one.role == Role::Output)).or_default().push(one);
    }
    let groups: Vec<_> = groups.into_values().collect();
    let meet = |a: &Occurrence, b: &Occurrence| {
        a.arguments.iter().zip(&b.arguments).all(|(a, b)| a.min <= b.max && b.min <= a.max)
    };
    groups.iter().enumerate().find_map(|(position, first)| {
        let later = groups[position + 1..].iter().take_while(|second| second[0].name == first[0].name);
        let mut later = later.filter(|second| clash(first[0], second[0])).flatten();
        later.find_map(|&b| first.iter().find(|a| meet(a, b)).map(|&a| [a, b]))
    })
}

impl Lowerer<'_> {
    pub(super) fn composition(
        &mut self,
        title: &Name,
        parts: &[Part],
        hidden: &[Name],
        name: &str,
    ) -> Result<()> {
        if parts.is_empty() {
            return Err(Diagnostic::error(title.span, "a composition needs at least one part"));
        }
        let declared = |name: &&Name| {
            self.globals.get(&name.text).is_some_and(|entry| matches!(entry.value, Value::Channel(..)))
        };
        if let Some(name) = hidden.iter().find(declared) {
            return Err(
                Diagnostic::error(name.span, "a declared channel cannot be hidden").help("only actions can")
            );
        }
        let level = self.compositions.len();
        self.compositions.push(Composition {
            name: name.to_owned(),
            scope: self.scopes[0].clone(),
            part: 0,
            renames: Arc::default(),
            hidden: hidden.iter().map(|name| (name.text.clone(), None)).collect(),
            offered: HashSet::new(),
            signature: Vec::new(),
        });
        let mut made = Vec::new();
        for (number, part) in parts.iter().enumerate() {
            (self.compositions[level].part, self.compositions[level].renames) =
                (number, part.renames.clone());
            made.push(self.instance(&part.of, &part_name(name, &part.name.text))?);
            let offered = std::mem::take(&mut self.compositions[level].offered);
            if let Some(Rename { from, .. }) =
                part.renames.iter().find(|rename| !offered.contains(&rename.from.text))
            {
                let message =
                    format!("`{}` has no input or output `{}` to rename", part.of.name.text, from.text);
                return Err(Diagnostic::error(from.span, message)
                    .suggest(&from.text, offered.iter().map(|known| &**known)));
            }
        }
        let signature = self.compositions.remove(level).signature;
        if let Some([a, b]) = overlap(&signature, |a, b| a.role == Role::Output && b.role == Role::Output) {
            let (first, second) = (&parts[a.part].name, &parts[b.part].name);
            let message = format!(
                "`{}` and `{}` are not compatible: `{}` is an output of both",
                first.text, second.text, a.name
            );
            let rules =
                format!("{} and {}", self.model.sources.place(a.span), self.model.sources.place(b.span));
            return Err(Diagnostic::error(second.span, message)
                .help(format!("rename it in one of them; the rules are at {rules}")));
        }
        let outputs = || signature.iter().filter(|one| one.role == Role::Output).map(|one| &*one.name);
        if let Some(name) = hidden.iter().find(|name| !outputs().any(|output| output == &*name.text)) {
            return Err(Diagnostic::error(
                name.span,
                format!("no part has an output `{}` to hide", name.text),
            )
            .help("only outputs can be hidden, by the names that they have after renaming")
            .suggest(&name.text, outputs()));
        }
        parts
            .iter()
            .zip(made)
            .try_for_each(|(part, inside)| self.declare_used(&part.name, Value::Instance(inside)))
    }

    /// Checks the actions of the automaton that was just lowered.
    pub(super) fn check_signature(&self, automaton: &Name) -> Result<()> {
        let Some([input, output]) = overlap(&self.signature, |_, _| true) else { return Ok(()) };
        Err(Diagnostic::error(
            output.span,
            format!("`{}` is both an input and an output of `{}`", output.name, automaton.text),
        )
        .help(format!("the input is at {}", self.model.sources.place(input.span))))
    }

    /// One expression for each slot of a value.
    pub(super) fn slots(&mut self, value: Value, span: Span) -> Result<Vec<Expr>> {
        match value {
            Value::Data { place, ty, .. } if ty.range().is_none() => {
                let computed = if place.prelude.is_some() { (span.end - span.start) as usize } else { 0 };
                self.spend(ty.size().saturating_mul(1 + computed + place.indices.len()), span)?;
                Ok(match self.pooled(&place, ty.size()) {
                    Some(slots) => slots.iter().copied().map(Expr::Constant).collect(),
                    None => (0..ty.size()).map(|offset| Expr::Load(shifted(&place, offset))).collect(),
                })
            }
            other => Ok(vec![self.single(other, "a value", span)?.0]),
        }
    }

    fn occurrence(
        &self,
        name: &Name,
        action: &ast::Action,
        part: usize,
        arguments: &[Argument],
    ) -> Occurrence {
        let ranges = |argument: &Argument| match &argument.value {
            Value::Data { place, ty, .. } if let Some(slots) = self.pooled(place, ty.size()) => {
                slots.iter().copied().map(Range::single).collect()
            }
            value => {
                value.known().map_or_else(|| types::ranges(&argument.ty), |known| vec![Range::single(known)])
            }
        };
        let arguments = arguments.iter().flat_map(ranges).collect();
        Occurrence { name: name.text.clone(), role: action.role, part, arguments, span: action.span }
    }

    /// The synchronisation of a rule. An argument that is held at a value, and is no binder, gives an equation.
    pub(super) fn action(
        &mut self,
        action: &ast::Action,
        fixed: &[(usize, i32)],
        equations: &mut Vec<Condition>,
        listens: &mut Vec<Listener>,
    ) -> Result<Resolution<Sync>> {
        let mut arguments = Vec::new();
        for (position, argument) in action.arguments.iter().enumerate() {
            let (mut value, span) = match argument {
                ast::Argument::Binder(binder) => {
                    (self.lookup(&binder.name.text, binder.name.span)?, binder.name.span)
                }
                ast::Argument::Value(expr) => (self.value(expr)?, expr.span),
            };
            if let Some(&(_, held)) =
                fixed.iter().find(|(held, _)| *held == position && value.known().is_none())
            {
                let (expr, ty) = self.single(value, "a value", span)?;
                equations.push(Condition {
                    test: compare(Comparison::Equal, expr, Expr::Constant(held)),
                    clause: None,
                    span,
                });
                value = Value::Number(Expr::Constant(held), ty);
            }
            arguments.push(Argument::new(value, Some(position), span)?);
        }

        let mut name = action.name.clone();
        let (mut passed, mut hidden_at) = (Vec::new(), None);
        let levels = if action.role == Role::Internal { 0 } else { self.compositions.len() };
        for level in (0..levels).rev() {
            self.compositions[level].offered.insert(name.text.clone());
            if let Resolution::DependsOn(position, range) = self.rename(level, &mut name, &mut arguments)? {
                return Ok(Resolution::DependsOn(position, range));
            }
            passed.push((level, self.occurrence(&name, action, self.compositions[level].part, &arguments)));
            if self.compositions[level].hidden.contains_key(&name.text) {
                hidden_at = Some(level);
                break;
            }
        }

        let (channel, mut slots) = self.channel(action, &name, hidden_at, &arguments)?;
        let declared = self.model.channels[channel].parameters[slots.len()..].to_vec();
        for (argument, ty) in arguments.iter().zip(&declared) {
            let value = self.convert(argument.value.clone(), ty, action.span)?;
            slots.extend(self.slots(value, action.span)?);
        }
        let receives = matches!(action.role, Role::Input | Role::Watch);
        let own = self.occurrence(&name, action, 0, &arguments);
        if self.model.channels[channel].kind == ChannelKind::Action {
            passed.into_iter().for_each(|(level, one)| self.compositions[level].signature.push(one));
            listens.extend(receives.then(|| Listener { channel, arguments: own.arguments.clone() }));
            self.signature.push(own);
        } else if action.role == Role::Watch {
            listens.push(Listener { channel, arguments: own.arguments });
        }
        let direction = if receives { Direction::Receive } else { Direction::Send };
        Ok(Resolution::Found(Sync { channel, direction, arguments: slots, span: action.span }))
    }

    /// The channel of an action, with the subscripts that a reference parameter has already chosen.
    fn channel(
        &mut self,
        action: &ast::Action,
        name: &Name,
        hidden_at: Option<usize>,
        arguments: &[Argument],
    ) -> Result<(usize, Vec<Expr>)> {
        let internal = action.role == Role::Internal;
        let visible =
            if name.text == action.name.text { self.find(&name.text) } else { self.globals.get(&name.text) };
        if let Some(entry) = visible.filter(|_| !internal && hidden_at.is_none()).cloned()
            && let Value::Channel(channel, given) = entry.value.clone()
        {
            self.take(entry);
            let wanted = self.model.channels[channel].parameters.len().saturating_sub(given.len());
            check_count(&name.text, wanted, arguments.len(), action.span)?;
            return Ok((channel, given));
        }
        let key = (self.owner.filter(|_| internal), name.text.clone());
        let known = match hidden_at {
            Some(level) => self.compositions[level].hidden[&name.text],
            None => self.actions.get(&key).copied(),
        };
        let Some(number) = known else {
            let number = self.model.channels.len();
            let mut full = name.text.to_string();
            match hidden_at {
                Some(level) => {
                    full = part_name(&self.compositions[level].name, &full);
                    self.compositions[level].hidden.insert(name.text.clone(), Some(number));
                }
                None => drop(self.actions.insert(key, number)),
            }
            let kind = if internal { ChannelKind::Internal } else { ChannelKind::Action };
            let parameters = arguments.iter().map(|argument| argument.ty.clone()).collect();
            self.model.channels.push(Channel {
                hidden: hidden_at.is_some(),
                ..Channel::new(full, kind, parameters, name.span)
            });
            return Ok((number, Vec::new()));
        };
        let channel = &mut self.model.channels[number];
        let joined = channel.parameters.iter().zip(arguments).map(|(ty, argument)| join(ty, &argument.ty));
        match joined.collect::<Option<Vec<_>>>().filter(|_| channel.parameters.len() == arguments.len()) {
            Some(joined) => channel.parameters = joined,
            None => {
                let list = |types: Vec<&Type>| types.into_iter().map(describe).collect::<Vec<_>>().join(", ");
                let (here, there) = (
                    list(arguments.iter().map(|one| &one.ty).collect()),
                    list(channel.parameters.iter().collect()),
                );
                return Err(Diagnostic::error(
                    name.span,
                    format!("the action `{}` has the arguments ({here}) here", name.text),
                )
                .help(format!("at {} it has ({there})", self.model.sources.place(channel.span))));
            }
        }
        Ok((number, Vec::new()))
    }
}
