//! Expressions and statements as one kind of tree.

use wireproof_base::Span;
use wireproof_lang::model::{BinaryOp, Comparison, Range, UnaryOp};

use crate::Fault;

/// A position in [`Memory`](super::Memory), or the number of a clock.
pub type Address = u32;

/// The address `base + Σ (subscript.value - subscript.range.min) * subscript.stride`.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    pub base: Address,
    pub subscripts: Vec<Subscript>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subscript {
    /// Within `range`, or it faults.
    pub value: Node,
    pub range: Range,
    pub stride: u32,
}

/// What a range check is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    Value,
    Index,
    Clock,
}

/// `left - right < bound`, or `<=`.
#[derive(Clone, Debug, PartialEq)]
pub struct Constrain {
    pub left: Cell,
    pub right: Cell,
    pub bound: Node,
    pub strict: bool,
    pub span: Span,
}

/// `clock = from + value`
#[derive(Clone, Debug, PartialEq)]
pub struct SetClock {
    pub clock: Cell,
    pub from: Cell,
    pub value: Node,
    pub span: Span,
}

/// Children run in the order in which they stand. A statement's value is of no use.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Constant(i32),
    /// A constant that a template's parameter or a choice stood for, so it may name one of several equals.
    Identity(i32),
    Load(Cell),
    /// Gives the value.
    Store(Box<(Cell, Node)>),
    Checked(Box<Node>, Range, Check, Span),
    Unary(UnaryOp, Box<Node>, Span),
    Binary(BinaryOp, Box<[Node; 2]>, Span),
    Compare(Comparison, Box<[Node; 2]>),
    And(Vec<Node>),
    Or(Vec<Node>),
    If(Box<[Node; 3]>),
    /// Gives the value of the last.
    Block(Vec<Node>),
    /// Runs the body with each value at the address.
    Each(Address, Range, Box<Node>, Span),
    /// Repeats its body, which `Continue` leaves, and then its step, until `Break`.
    Loop(Box<[Node; 2]>, Span),
    Break,
    Continue,
    /// The body of a function, which `Return` leaves with a value in the range.
    Call(Box<Node>, Range),
    Return(Box<Node>),
    SetClock(Box<SetClock>),
    /// Asks for a clock constraint, and is true.
    Constrain(Box<Constrain>),
    /// In a query: `deadlock`, or with `false` its negation.
    Deadlock(bool),
    /// Records that the condition at this place came out true, or false.
    Branch(Span, bool),
    Halt(Box<Fault>),
}

impl Cell {
    pub fn at(base: Address) -> Cell {
        Cell { base, subscripts: Vec::new() }
    }

    /// Its one address, if it has no subscripts.
    pub fn fixed(&self) -> Option<Address> {
        self.subscripts.is_empty().then_some(self.base)
    }

    /// Every address that it can stand for.
    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        let count: u64 = self.subscripts.iter().map(|subscript| subscript.range.count()).product();
        (0..count).map(|mut rest| {
            self.subscripts.iter().fold(self.base, |address, subscript| {
                let position = rest % subscript.range.count();
                rest /= subscript.range.count();
                address + position as u32 * subscript.stride
            })
        })
    }

    pub(crate) fn offset(&self, slots: usize) -> Cell {
        Cell { base: self.base + slots as Address, ..self.clone() }
    }

    fn each_child<'n>(&'n self, visit: &mut dyn FnMut(&'n Node)) {
        self.subscripts.iter().for_each(|subscript| visit(&subscript.value));
    }
}

impl Node {
    pub const NOTHING: Node = Node::Constant(0);
    pub const TRUE: Node = Node::Constant(1);
    pub const FALSE: Node = Node::Constant(0);

    pub fn load(address: Address) -> Node {
        Node::Load(Cell::at(address))
    }

    pub fn store(cell: Cell, value: Node) -> Node {
        Node::Store(Box::new((cell, value)))
    }

    pub fn constant(&self) -> Option<i32> {
        match self {
            Node::Constant(value) | Node::Identity(value) => Some(*value),
            _ => None,
        }
    }

    /// The address, if this only loads a fixed one.
    pub fn loaded(&self) -> Option<Address> {
        if let Node::Load(cell) = self { cell.fixed() } else { None }
    }

    pub fn each_child<'n>(&'n self, visit: &mut dyn FnMut(&'n Node)) {
        match self {
            Node::Load(cell) => cell.each_child(visit),
            Node::Store(store) => {
                store.0.each_child(visit);
                visit(&store.1);
            }
            Node::Checked(child, ..)
            | Node::Unary(_, child, _)
            | Node::Each(_, _, child, _)
            | Node::Call(child, _)
            | Node::Return(child) => visit(child),
            Node::Binary(_, pair, _) | Node::Compare(_, pair) | Node::Loop(pair, _) => {
                pair.iter().for_each(visit)
            }
            Node::If(three) => three.iter().for_each(visit),
            Node::And(list) | Node::Or(list) | Node::Block(list) => list.iter().for_each(visit),
            Node::SetClock(set) => {
                set.clock.each_child(visit);
                set.from.each_child(visit);
                visit(&set.value);
            }
            Node::Constrain(test) => {
                test.left.each_child(visit);
                test.right.each_child(visit);
                visit(&test.bound);
            }
            Node::Constant(_)
            | Node::Identity(_)
            | Node::Break
            | Node::Continue
            | Node::Deadlock(_)
            | Node::Branch(..)
            | Node::Halt(_) => {}
        }
    }

    /// Visits this node and all below it.
    pub fn walk<'n>(&'n self, visit: &mut dyn FnMut(&'n Node)) {
        visit(self);
        self.each_child(&mut |child| child.walk(visit));
    }

    /// Whether this node or one below it passes `test`.
    pub fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        let mut found = test(self);
        self.each_child(&mut |child| found = found || child.any(test));
        found
    }

    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }

    pub fn each_read(&self, visit: &mut dyn FnMut(Address)) {
        self.walk(&mut |node| {
            if let Node::Load(cell) = node {
                cell.addresses().for_each(&mut *visit);
            }
        });
    }

    pub fn each_write(&self, visit: &mut dyn FnMut(Address)) {
        self.walk(&mut |node| match node {
            Node::Store(store) => store.0.addresses().for_each(&mut *visit),
            Node::Each(counter, ..) => visit(*counter),
            _ => {}
        });
    }

    /// Whether its truth depends on the clocks.
    pub fn is_timed(&self) -> bool {
        self.any(&|node| matches!(node, Node::Constrain(_) | Node::Deadlock(_)))
    }

    /// Whether running it does anything but give a value or fault.
    pub fn has_effect(&self) -> bool {
        self.any(&|node| {
            matches!(
                node,
                Node::Store(_) | Node::Each(..) | Node::SetClock(_) | Node::Constrain(_) | Node::Branch(..)
            )
        }) || self.jumps()
    }

    /// Whether control can leave it by `Return`, `Break` or `Continue`.
    pub fn jumps(&self) -> bool {
        self.returns() || self.breaks()
    }

    pub(crate) fn returns(&self) -> bool {
        self.escapes(&|node| matches!(node, Node::Return(_)), &|node| matches!(node, Node::Call(..)))
    }

    pub(crate) fn breaks(&self) -> bool {
        let catches = |node: &Node| matches!(node, Node::Call(..) | Node::Loop(..) | Node::Each(..));
        self.escapes(&|node| matches!(node, Node::Break | Node::Continue), &catches)
    }

    fn escapes(&self, jump: &impl Fn(&Node) -> bool, catches: &impl Fn(&Node) -> bool) -> bool {
        let mut found = jump(self);
        if !catches(self) {
            self.each_child(&mut |child| found = found || child.escapes(jump, catches));
        }
        found
    }

    /// Whether its value is always 0 or 1, by its form.
    pub fn is_boolean(&self) -> bool {
        match self {
            Node::Constant(value) => Range::BOOL.contains(*value),
            Node::Compare(..) | Node::And(_) | Node::Or(_) | Node::Constrain(_) | Node::Deadlock(_) => true,
            Node::Block(list) => list.last().is_some_and(Node::is_boolean),
            _ => false,
        }
    }
}
