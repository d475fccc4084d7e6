//! From the typed model's code to nodes.

use std::collections::HashSet;

use wireproof_base::{Diagnostic, Span};
use wireproof_lang::model::{Comparison, Expr, Model, Place, Range, Root, Stmt};

use super::{Address, Cell, Check, Constrain, Memory, Node, Options, SetClock, Subscript};
use crate::Cause;

/// The most nodes that a model may have once its calls are expanded.
const MAX_NODES: u64 = 30_000_000;

pub(super) struct Lowering<'m> {
    pub model: &'m Model,
    pub memory: &'m mut Memory,
    options: Options,
    nodes: u64,
    /// The locals that code has stored to or may store to, in the order in which that was first seen.
    pub assigned: Vec<Address>,
    is_assigned: HashSet<Address>,
}

/// The locals of one edge, location, query or expanded call.
pub(super) struct Frame {
    pub base: Address,
    /// What each reference parameter stands for.
    pub references: Vec<(usize, Cell)>,
    pub returns: Option<Range>,
    pub span: Span,
}

impl<'m> Lowering<'m> {
    pub fn new(model: &'m Model, memory: &'m mut Memory, options: Options) -> Self {
        Lowering { model, memory, options, nodes: 0, assigned: Vec::new(), is_assigned: HashSet::new() }
    }

    pub fn frame(&mut self, locals: &[Range], span: Span) -> Frame {
        let base = self.memory.ranges.len() as Address;
        if self.spend(locals.len() as u64) {
            locals.iter().for_each(|&range| _ = self.memory.fresh(range));
        }
        Frame { base, references: Vec::new(), returns: None, span }
    }

    /// Counts new nodes. Past the limit, nothing more is lowered.
    pub fn spend(&mut self, nodes: u64) -> bool {
        self.nodes = self.nodes.saturating_add(nodes);
        self.nodes <= MAX_NODES
    }

    pub fn within_limit(&self, span: Span) -> Result<(), Diagnostic> {
        if self.nodes <= MAX_NODES {
            return Ok(());
        }
        Err(Diagnostic::error(
            span,
            format!("with its calls expanded, the model is over the limit of {MAX_NODES} operations"),
        )
        .help("use fewer instances, or functions that call each other less often"))
    }

    /// Keeps a value in a new local, unless it is constant.
    pub fn keep(&mut self, value: Node, before: &mut Vec<Node>) -> Node {
        if value.constant().is_some() {
            return value;
        }
        let local = self.memory.fresh(self.memory.range_of(&value));
        self.note_assigned(&Cell::at(local));
        before.push(Node::store(Cell::at(local), value));
        Node::load(local)
    }

    /// The cell of `place`, after the code that goes into `before`.
    pub fn place(&mut self, place: &Place, frame: &Frame, before: &mut Vec<Node>) -> Cell {
        before.extend(place.prelude.iter().map(|prelude| self.expr(prelude, frame)));
        let mut cell = match place.root {
            Root::State => Cell::at(self.memory.slot(0)),
            Root::Constant => Cell::at(self.memory.state_size() as Address),
            Root::Local => Cell::at(frame.base),
            Root::Clock => Cell::at(1),
            Root::Reference(local) => {
                let reference = frame.references.iter().find(|(parameter, _)| *parameter == local);
                reference.expect("a reference is a parameter").1.clone()
            }
        };
        for index in &place.indices {
            let value = self.expr(&index.value, frame);
            let value = self.memory.checked(value, index.range, Check::Index, place.span);
            cell.subscripts.push(Subscript { value, range: index.range, stride: index.stride as u32 });
        }
        self.memory.cell(cell.base + place.offset as Address, cell.subscripts)
    }

    /// Evaluates the subscripts once, so that the cell can be used many times and later.
    pub fn pin(&mut self, mut cell: Cell, before: &mut Vec<Node>) -> Cell {
        for subscript in &mut cell.subscripts {
            subscript.value = self.keep(std::mem::replace(&mut subscript.value, Node::NOTHING), before);
        }
        cell
    }

    pub fn note_assigned(&mut self, cell: &Cell) {
        if !self.memory.is_state(cell.base) && !self.memory.is_constant(cell.base) {
            self.assigned.extend(cell.addresses().filter(|&address| self.is_assigned.insert(address)));
        }
    }

    /// Stores a value, checked against the range of its cell.
    pub fn store(&mut self, cell: Cell, value: Node, span: Span) -> Node {
        self.note_assigned(&cell);
        let range = self.memory.ranges[cell.base as usize];
        Node::store(cell, self.memory.checked(value, range, Check::Value, span))
    }

    pub fn copy(&mut self, to: &Cell, from: &Cell, size: usize, span: Span) -> Vec<Node> {
        let size = if self.spend(2 * size as u64) { size } else { 0 };
        (0..size).map(|slot| self.store(to.offset(slot), self.memory.load(from.offset(slot)), span)).collect()
    }

    fn exprs(&mut self, list: &[Expr], frame: &Frame) -> Vec<Node> {
        list.iter().map(|expr| self.expr(expr, frame)).collect()
    }

    pub fn expr(&mut self, expr: &Expr, frame: &Frame) -> Node {
        let mut before = Vec::new();
        if !self.spend(1) {
            return Node::NOTHING;
        }
        let node = self.expr_after(expr, frame, &mut before);
        if before.is_empty() {
            return node;
        }
        before.push(node);
        self.memory.block(before)
    }

    fn expr_after(&mut self, expr: &Expr, frame: &Frame, before: &mut Vec<Node>) -> Node {
        match expr {
            Expr::Constant(value) => Node::Constant(*value),
            Expr::Argument(value) => Node::Identity(*value),
            Expr::Load(place) => {
                let cell = self.place(place, frame, before);
                self.memory.load(cell)
            }
            Expr::Unary(op, value, span) => {
                let value = self.expr(value, frame);
                self.memory.unary(*op, value, *span)
            }
            Expr::Binary(op, pair, span) => {
                let [left, right] = pair.each_ref().map(|operand| self.expr(operand, frame));
                self.memory.binary(*op, left, right, *span)
            }
            Expr::Compare(op, pair) => {
                let [left, right] = pair.each_ref().map(|operand| self.expr(operand, frame));
                self.memory.compare(*op, left, right)
            }
            Expr::And(list) | Expr::Or(list) | Expr::Sequence(list) => {
                let nodes = self.exprs(list, frame);
                match expr {
                    Expr::And(_) => self.memory.and(nodes),
                    Expr::Or(_) => self.memory.or(nodes),
                    _ => self.memory.block(nodes),
                }
            }
            Expr::Conditional(three) => {
                let [condition, then, otherwise] = three.each_ref().map(|operand| self.expr(operand, frame));
                self.memory.choose(condition, then, otherwise)
            }
            Expr::Quantified { quantifier, local, range, body, span } => {
                let body = self.unrolled(frame, *local, *range, |lowering| lowering.expr(body, frame));
                self.quantified(*quantifier, frame.base + *local as Address, *range, body, *span)
            }
            Expr::Assign { place, op, value, gives_old, span } => {
                let mut cell = self.place(place, frame, before);
                let mut value = self.expr(value, frame);
                if op.is_some() || value.has_effect() {
                    cell = self.pin(cell, before);
                }
                let Some(op) = *op else { return self.store(cell, value, *span) };
                if value.has_effect() {
                    value = self.keep(value, before);
                }
                let old = Node::Load(cell.clone());
                let old = if *gives_old { self.keep(old, before) } else { old };
                let store = self.store(cell, self.memory.binary(op, old.clone(), value, *span), *span);
                if *gives_old { Node::Block(vec![store, old]) } else { store }
            }
            Expr::Copy { to, from, size, span } => {
                let [to, from] = [to, from].map(|place| {
                    let cell = self.place(place, frame, before);
                    self.pin(cell, before)
                });
                before.extend(self.copy(&to, &from, *size, *span));
                Node::NOTHING
            }
            Expr::Same { left, right, size } => {
                let [left, right] = [left, right].map(|place| {
                    let cell = self.place(place, frame, before);
                    let repeatable = cell.subscripts.iter().all(|subscript| !subscript.value.has_effect());
                    if repeatable { cell } else { self.pin(cell, before) }
                });
                let size = if self.spend(3 * *size as u64) { *size } else { 0 };
                let load = |cell: &Cell, slot| self.memory.load(cell.offset(slot));
                let equal =
                    |slot| self.memory.compare(Comparison::Equal, load(&left, slot), load(&right, slot));
                self.memory.and((0..size).map(equal).collect())
            }
            Expr::Call { function, arguments, span } => self.call(*function, arguments, *span, frame, before),
            Expr::SetClock { clock, from, value, span } => {
                let clock = self.place(clock, frame, before);
                let from = from.as_ref().map_or(Cell::at(0), |from| self.place(from, frame, before));
                let value = self.expr(value, frame);
                let value = self.memory.checked(value, Range { min: 0, max: i32::MAX }, Check::Clock, *span);
                Node::SetClock(Box::new(SetClock { clock, from, value, span: *span }))
            }
            Expr::ClockCompare { clock, minus, op, bound, span } => {
                let left = self.place(clock, frame, before);
                let right = minus.as_ref().map_or(Cell::at(0), |minus| self.place(minus, frame, before));
                let bound = self.expr(bound, frame);
                self.clock_compare(Constrain { left, right, bound, strict: false, span: *span }, *op)
            }
            Expr::At { process, location } => {
                let at = Node::load(*process as Address);
                self.memory.compare(Comparison::Equal, at, Node::Constant(*location as i32))
            }
            Expr::Deadlock => Node::Deadlock(true),
            Expr::Halt { kind, message, span } => Node::Halt(Cause::Halt(*kind, message.clone()).at(*span)),
        }
    }

    fn clock_compare(&self, test: Constrain, op: Comparison) -> Node {
        let below = |strict| Node::Constrain(Box::new(Constrain { strict, ..test.clone() }));
        let memory = &self.memory;
        match op {
            Comparison::Less => below(true),
            Comparison::LessOrEqual => below(false),
            Comparison::Equal => memory.and(vec![below(false), memory.not(below(true))]),
            Comparison::NotEqual => memory.or(vec![below(true), memory.not(below(false))]),
            Comparison::GreaterOrEqual => memory.not(below(true)),
            Comparison::Greater => memory.not(below(false)),
        }
    }

    pub fn stmts(&mut self, list: &[Stmt], frame: &Frame) -> Node {
        let nodes = list.iter().map(|stmt| self.stmt(stmt, frame)).collect();
        self.memory.block(nodes)
    }

    fn branch(&mut self, list: &[Stmt], frame: &Frame, span: Span, taken: bool) -> Node {
        let body = self.stmts(list, frame);
        if self.options.branches { self.memory.block(vec![Node::Branch(span, taken), body]) } else { body }
    }

    /// An expression whose value is not needed.
    fn effect(&mut self, expr: &Expr, frame: &Frame) -> Node {
        match expr {
            Expr::Assign { place, op, value, gives_old: true, span } => {
                let (place, value) = (place.clone(), value.clone());
                self.expr(&Expr::Assign { place, op: *op, value, gives_old: false, span: *span }, frame)
            }
            Expr::Sequence(list) => {
                let nodes = list.iter().map(|expr| self.effect(expr, frame)).collect();
                self.memory.block(nodes)
            }
            _ => self.expr(expr, frame),
        }
    }

    fn stmt(&mut self, stmt: &Stmt, frame: &Frame) -> Node {
        match stmt {
            Stmt::Expr(expr) => self.effect(expr, frame),
            Stmt::If { condition, then, otherwise, span } => {
                let condition = self.expr(condition, frame);
                let holds = condition.constant().map(|value| value != 0);
                let [then, otherwise] = [(then, true), (otherwise, false)].map(|(list, taken)| match holds {
                    Some(holds) if holds != taken => Node::NOTHING,
                    _ => self.branch(list, frame, *span, taken),
                });
                self.memory.choose(condition, then, otherwise)
            }
            Stmt::Loop { condition, body, step, tests_first, span } => {
                let condition = self.expr(condition, frame);
                let test = self.memory.choose(condition, Node::NOTHING, Node::Break);
                let body = self.branch(body, frame, *span, true);
                let step = step.as_ref().map_or(Node::NOTHING, |step| self.effect(step, frame));
                let parts = match tests_first {
                    true => [self.memory.block(vec![test, body]), step],
                    false => [body, self.memory.block(vec![step, test])],
                };
                Node::Loop(Box::new(parts), *span)
            }
            Stmt::Each { local, range, body } => {
                match self.unrolled(frame, *local, *range, |lowering| lowering.stmts(body, frame)) {
                    (_, Some(copies)) => self.memory.block(copies),
                    (body, None) => {
                        Node::Each(frame.base + *local as Address, *range, Box::new(body), frame.span)
                    }
                }
            }
            Stmt::Break => Node::Break,
            Stmt::Continue => Node::Continue,
            Stmt::Return(value, span) => {
                let value = value.as_ref().map_or(Node::NOTHING, |value| self.expr(value, frame));
                let range = frame.returns.unwrap_or(Range::ANY);
                Node::Return(Box::new(self.memory.checked(value, range, Check::Value, *span)))
            }
        }
    }
}
