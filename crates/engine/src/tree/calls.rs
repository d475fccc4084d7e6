//! Expands calls in place. Models have no recursion, so every local can have its own address.

use std::collections::{HashMap, HashSet};

use wireproof_base::Span;
use wireproof_lang::model::{Argument, Parameter, Range};

use super::lower::{Frame, Lowering};
use super::{Address, Cell, Memory, Node};
use crate::Cause;

/// A body with more statements keeps its `return`s, so that the tree stays shallow.
const MAX_CHAIN: usize = 256;

impl Lowering<'_> {
    pub(super) fn call(
        &mut self,
        function: usize,
        arguments: &[Argument],
        span: Span,
        caller: &Frame,
        before: &mut Vec<Node>,
    ) -> Node {
        let function = &self.model.functions[function];
        let mut frame =
            Frame { returns: function.returns, ..self.frame(&function.code.locals, function.span) };
        let mut setup = Vec::new();
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            if !self.spend(1) {
                return Node::NOTHING;
            }
            match (*parameter, argument) {
                (Parameter::Reference { local } | Parameter::Value { local, .. }, Argument::Value(value)) => {
                    let (value, cell) = (self.expr(value, caller), Cell::at(frame.base + local as Address));
                    setup.push(self.store(cell.clone(), value, span));
                    frame.references.push((local, cell));
                }
                (_, Argument::Place(place)) => {
                    let cell = self.place(place, caller, &mut setup);
                    let cell = self.pin(cell, &mut setup);
                    match *parameter {
                        Parameter::Reference { local } => frame.references.push((local, cell)),
                        Parameter::Value { local, size } => {
                            setup.extend(self.copy(
                                &Cell::at(frame.base + local as Address),
                                &cell,
                                size,
                                span,
                            ));
                        }
                    }
                }
            }
        }
        let end = match function.returns {
            Some(_) => Node::Halt(Cause::NoResult.at(function.span)),
            None => Node::NOTHING,
        };
        let body = self.stmts(&function.code.body, &frame);
        let body = self.memory.block(vec![body, end]);
        let body = self.memory.call(body, function.returns.unwrap_or(Range::single(0)));
        let parameters = frame.base..frame.base + function.code.locals.len() as Address;
        let body = forward(self.memory, &mut setup, parameters, body);
        before.append(&mut setup);
        body
    }
}

/// Puts constants and plain variables in the place of the parameters that only hold them.
fn forward(memory: &Memory, setup: &mut Vec<Node>, parameters: std::ops::Range<Address>, body: Node) -> Node {
    let (mut changed, mut indexed) = (HashSet::new(), HashSet::new());
    body.each_write(&mut |address| _ = changed.insert(address));
    body.walk(&mut |node| match node {
        Node::Load(cell) if parameters.contains(&cell.base) && cell.fixed().is_none() => {
            indexed.extend(cell.addresses());
        }
        _ => {}
    });
    let mut values = HashMap::new();
    for position in (0..setup.len()).rev() {
        if let Node::Store(store) = &setup[position]
            && let Some(parameter) = store.0.fixed().filter(|address| parameters.contains(address))
            && !changed.contains(&parameter)
            && !indexed.contains(&parameter)
            && (store.1.constant().is_some() || store.1.loaded().is_some_and(|from| !changed.contains(&from)))
        {
            values.insert(parameter, store.1.clone());
            setup.remove(position);
        } else {
            setup[position].each_write(&mut |address| _ = changed.insert(address));
        }
    }
    if values.is_empty() { body } else { memory.substitute(&body, &|address| values.get(&address).cloned()) }
}

impl Memory {
    /// A function's body as an expression: with `if` for `return` where that is possible.
    pub(super) fn call(&self, body: Node, range: Range) -> Node {
        if !body.returns() {
            return body;
        }
        match self.without_returns(statements(&body)) {
            Some(plain) if covers(range, self.range_of(&plain)) => plain,
            _ => Node::Call(Box::new(body), range),
        }
    }

    fn without_returns(&self, list: &[Node]) -> Option<Node> {
        let Some(position) = list.iter().position(Node::returns) else {
            return Some(self.block(list.to_vec()));
        };
        let rest = &list[position + 1..];
        let last = match &list[position] {
            Node::Return(value) => (**value).clone(),
            Node::If(three) if list.len() <= MAX_CHAIN && three[1..].iter().any(always_returns) => {
                let [then, otherwise] = [&three[1], &three[2]].map(|branch| match always_returns(branch) {
                    true => self.without_returns(statements(branch)),
                    false => self.without_returns(&[statements(branch), rest].concat()),
                });
                self.choose(three[0].clone(), then?, otherwise?)
            }
            _ => return None,
        };
        Some(self.block([&list[..position], &[last]].concat()))
    }
}

fn covers(outer: Range, inner: Range) -> bool {
    outer == Range::single(0) || (outer.contains(inner.min) && outer.contains(inner.max))
}

fn statements(node: &Node) -> &[Node] {
    if let Node::Block(list) = node { list } else { std::slice::from_ref(node) }
}

fn always_returns(node: &Node) -> bool {
    match node {
        Node::Return(_) => true,
        Node::Block(list) => list.iter().any(always_returns),
        Node::If(three) => three[1..].iter().all(always_returns),
        _ => false,
    }
}
