//! Turns nodes into instructions: for their value, for their truth, or for their effect.

use wireproof_base::Span;
use wireproof_lang::model::{BinaryOp, Comparison};

use super::Op;
use super::assembler::{Assembler, Target};
use crate::tree::{Address, Cell, Node};

/// Where the jumps inside the current call go.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    /// The result's address, and the end of the call.
    call: Option<(Address, Target)>,
    /// The targets of `Break` and `Continue`.
    repeat: Option<(Target, Target)>,
}

impl Exits {
    pub const NONE: Exits = Exits { call: None, repeat: None };
}

/// An address computed as `base + index * stride`.
struct Indexed {
    base: u32,
    index: Address,
    stride: u32,
}

impl Assembler {
    /// The address at which the value of `node` stands, until the next effect.
    pub(super) fn operand(&mut self, node: &Node, exits: Exits) -> Address {
        match node {
            Node::Constant(value) | Node::Identity(value) => self.constant(*value),
            Node::Load(cell) => cell.fixed().unwrap_or_else(|| {
                let (Indexed { base, index, stride }, to) = (self.indexed(cell, exits), self.temporary());
                self.push(Op::LoadAt { to, base, index, stride });
                to
            }),
            Node::Store(store) => self.store(&store.0, &store.1, exits),
            Node::Checked(value, range, check, span) => {
                let (value, site) = (self.operand(value, exits), self.site(*span));
                self.push(Op::Check { check: *check, value, range: *range, site });
                value
            }
            Node::Unary(op, value, span) => {
                let (from, to, site) = (self.operand(value, exits), self.temporary(), self.site(*span));
                self.push(Op::Unary { op: *op, to, from, site });
                to
            }
            Node::Binary(op, pair, span) => {
                let ((left, right), to, site) =
                    (self.operands(pair, exits), self.temporary(), self.site(*span));
                self.push(match *op {
                    BinaryOp::Add => Op::Add { to, left, right, site },
                    op => Op::Binary { op, to, left, right, site },
                });
                to
            }
            Node::Compare(..) | Node::And(_) | Node::Or(_) | Node::Constrain(_) => {
                self.either([node, &Node::TRUE, &Node::FALSE], exits)
            }
            Node::If(three) => self.either(three.each_ref(), exits),
            Node::Block(list) => match list.split_last() {
                Some((last, first)) => {
                    first.iter().for_each(|node| self.statement(node, exits));
                    self.operand(last, exits)
                }
                None => self.constant(0),
            },
            Node::Call(body, _) => {
                let (result, end) = (self.temporary(), self.target());
                self.statement(body, Exits { call: Some((result, end)), repeat: None });
                self.here(end);
                result
            }
            _ => {
                self.statement(node, exits);
                self.constant(0)
            }
        }
    }

    /// Like `operand`, but the value outlives any effect.
    fn held(&mut self, node: &Node, exits: Exits) -> Address {
        let (from, to) = (self.operand(node, exits), self.temporary());
        self.push(Op::Move { to, from });
        to
    }

    fn operands(&mut self, [left, right]: &[Node; 2], exits: Exits) -> (Address, Address) {
        let left = if right.has_effect() { self.held(left, exits) } else { self.operand(left, exits) };
        (left, self.operand(right, exits))
    }

    fn either(&mut self, [condition, then, otherwise]: [&Node; 3], exits: Exits) -> Address {
        let (to, second, end) = (self.temporary(), self.target(), self.target());
        self.branch(condition, false, second, exits);
        let from = self.operand(then, exits);
        self.push(Op::Move { to, from });
        self.push(Op::Jump { target: end.0 });
        self.here(second);
        let from = self.operand(otherwise, exits);
        self.push(Op::Move { to, from });
        self.here(end);
        to
    }

    fn indexed(&mut self, cell: &Cell, exits: Exits) -> Indexed {
        let base = origin(cell);
        if let [only] = &cell.subscripts[..] {
            return Indexed { base, index: self.operand(&only.value, exits), stride: only.stride };
        }
        let index = self.sum(0, cell, exits);
        Indexed { base, index, stride: 1 }
    }

    /// The address of `start + Σ value * stride` over the subscripts.
    fn sum(&mut self, start: u32, cell: &Cell, exits: Exits) -> Address {
        let mut sum = self.constant(start as i32);
        for subscript in &cell.subscripts {
            let (index, to) = (self.operand(&subscript.value, exits), self.temporary());
            self.push(Op::Scale { to, sum, index, stride: subscript.stride });
            sum = to;
        }
        sum
    }

    /// The address at which the number of a clock stands.
    fn clock(&mut self, cell: &Cell, exits: Exits) -> Address {
        self.sum(origin(cell), cell, exits)
    }

    fn store(&mut self, cell: &Cell, value: &Node, exits: Exits) -> Address {
        let Some(to) = cell.fixed() else {
            let Indexed { base, mut index, stride } = self.indexed(cell, exits);
            if value.has_effect() {
                let to = self.temporary();
                self.push(Op::Move { to, from: std::mem::replace(&mut index, to) });
            }
            let from = self.operand(value, exits);
            self.push(Op::StoreAt { from, base, index, stride });
            return from;
        };
        let from = self.operand(value, exits);
        self.push(if self.memory.is_state(to) { Op::Put { to, from } } else { Op::Move { to, from } });
        from
    }

    /// Jumps to `target` if the truth of `node` is `when`.
    pub(super) fn branch(&mut self, node: &Node, when: bool, target: Target, exits: Exits) {
        let busy = self.busy;
        match node {
            Node::Constant(value) | Node::Identity(value) => {
                if (*value != 0) == when {
                    self.push(Op::Jump { target: target.0 });
                }
            }
            Node::Compare(op, pair) => {
                let (left, right) = self.operands(pair, exits);
                self.jump_if(if when { *op } else { op.negated() }, left, right, target);
            }
            Node::And(list) | Node::Or(list) => {
                let (decisive, past) = (matches!(node, Node::Or(_)), self.target());
                for (position, operand) in list.iter().enumerate() {
                    match when == decisive || position + 1 == list.len() {
                        true => self.branch(operand, when, target, exits),
                        false => self.branch(operand, decisive, past, exits),
                    }
                }
                self.here(past);
            }
            Node::Block(list) if let Some((last, first)) = list.split_last() => {
                first.iter().for_each(|node| self.statement(node, exits));
                self.branch(last, when, target, exits);
            }
            Node::Constrain(test) => {
                let (left, right) = (self.clock(&test.left, exits), self.clock(&test.right, exits));
                let bound = self.operand(&test.bound, exits);
                self.push(Op::Constrain { strict: test.strict, left, right, bound, clause: self.clause });
                self.branch(&Node::TRUE, when, target, exits);
            }
            _ => {
                let (value, zero) = (self.operand(node, exits), self.constant(0));
                self.jump_if(
                    if when { Comparison::NotEqual } else { Comparison::Equal },
                    value,
                    zero,
                    target,
                );
            }
        }
        self.busy = busy;
    }

    pub(super) fn statement(&mut self, node: &Node, exits: Exits) {
        let busy = self.busy;
        match node {
            Node::Block(list) => list.iter().for_each(|node| self.statement(node, exits)),
            Node::If(three) => {
                let (second, end) = (self.target(), self.target());
                self.branch(&three[0], false, second, exits);
                self.statement(&three[1], exits);
                if three[2].constant().is_none() {
                    self.push(Op::Jump { target: end.0 });
                }
                self.here(second);
                self.statement(&three[2], exits);
                self.here(end);
            }
            Node::Each(counter, range, body, span) => {
                // The body may assign its variable without disturbing the loop.
                let (hidden, from) = (self.temporary(), self.constant(range.min));
                self.push(Op::Move { to: hidden, from });
                let enter = Op::Move { to: *counter, from: hidden };
                self.repeat(Some(enter), [body, &Node::NOTHING], *span, exits, |again| Op::Next {
                    counter: hidden,
                    last: range.max,
                    target: again.0,
                });
            }
            Node::Loop(pair, span) => {
                self.repeat(None, pair.each_ref(), *span, exits, |again| Op::Jump { target: again.0 });
            }
            Node::Break | Node::Continue => {
                let (out, next) = exits.repeat.expect("`break` and `continue` stand in loops");
                self.push(Op::Jump { target: if *node == Node::Break { out.0 } else { next.0 } });
            }
            Node::Return(value) => {
                let ((to, end), from) =
                    (exits.call.expect("`return` stands in a call"), self.operand(value, exits));
                self.push(Op::Move { to, from });
                self.push(Op::Jump { target: end.0 });
            }
            Node::SetClock(set) => {
                let (clock, from) = (self.clock(&set.clock, exits), self.clock(&set.from, exits));
                let value = self.operand(&set.value, exits);
                self.push(Op::SetClock { clock, from, value });
            }
            Node::Branch(span, taken) => {
                self.push(Op::Branch { branch: self.code.branches.len() as u32 });
                self.code.branches.push((*span, *taken));
            }
            Node::Halt(fault) => {
                self.push(Op::Halt { fault: self.code.faults.len() as u32 });
                self.code.faults.push((**fault).clone());
            }
            Node::Deadlock(_) => unreachable!("`deadlock` is decided on zones"),
            Node::Constant(_) | Node::Identity(_) => {}
            _ => _ = self.operand(node, exits),
        }
        self.busy = busy;
    }

    fn repeat(
        &mut self,
        enter: Option<Op>,
        [body, step]: [&Node; 2],
        span: Span,
        exits: Exits,
        back: impl Fn(Target) -> Op,
    ) {
        let (again, next, out, site) = (self.target(), self.target(), self.target(), self.site(span));
        let inside = Exits { repeat: Some((out, next)), ..exits };
        self.here(again);
        self.code.ops.extend(enter);
        self.statement(body, inside);
        self.here(next);
        self.statement(step, inside);
        self.push(Op::Iterate { site });
        self.push(back(again));
        self.here(out);
    }
}

/// The address that `cell` would have if every subscript were 0.
fn origin(cell: &Cell) -> u32 {
    let lowest =
        cell.subscripts.iter().map(|subscript| (subscript.range.min as u32).wrapping_mul(subscript.stride));
    lowest.fold(cell.base, u32::wrapping_sub)
}
