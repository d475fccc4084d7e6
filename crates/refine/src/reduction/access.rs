//! What a piece of code can read and write, erring on the side of more.
//!
//! The unit is a *cell*: one integer, one location, or a whole queue. A queue's two ends are told apart,
//! since adding at the back commutes with all that is done to the elements already there.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use wireproof_base::Span;
use wireproof_lang::model::{Argument, Expr, Halt, Model, Parameter, Place, Range, Root, Stmt, Type};

pub(super) const READ: u8 = 1;
pub(super) const WRITE: u8 = 2;
/// Adds at the back of a queue.
pub(super) const APPEND: u8 = 4;
/// Reads an element of a queue, or relies on its being there.
pub(super) const PEEK: u8 = 8;
/// Removes or changes an element of a queue.
pub(super) const TAKE: u8 = 16;
pub(super) const CHANGE: u8 = WRITE | APPEND | TAKE;

#[derive(Clone, Debug, Default)]
pub(super) struct Access(BTreeMap<usize, u8>);

impl Access {
    pub fn add(&mut self, cell: usize, how: u8) {
        *self.0.entry(cell).or_default() |= how;
    }

    pub fn merge(&mut self, other: &Access) {
        other.0.iter().for_each(|(&cell, &how)| self.add(cell, how));
    }

    pub fn of(&self, cell: usize) -> u8 {
        self.0.get(&cell).copied().unwrap_or(0)
    }

    fn meets(&self, other: &Access, clash: impl Fn(u8, u8) -> bool) -> bool {
        self.0.iter().any(|(&cell, &how)| clash(how, other.of(cell)))
    }

    /// Whether the order can matter between two steps that are both enabled.
    pub fn conflicts(&self, other: &Access) -> bool {
        let one_way = |a: u8, b: u8| {
            (a & WRITE != 0 && b != 0)
                || (a & APPEND != 0 && b & (READ | APPEND) != 0)
                || (a & TAKE != 0 && b & (READ | PEEK | TAKE) != 0)
        };
        self.meets(other, |a, b| one_way(a, b) || one_way(b, a))
    }

    /// Whether this changes something that `other` looks at.
    pub fn feeds(&self, other: &Access) -> bool {
        self.meets(other, |a, b| a & CHANGE != 0 && b & (READ | PEEK | TAKE) != 0)
    }
}

/// The cell of each slot, named by its first slot. That of a queue holds its length.
pub(super) struct Cells {
    of_slot: Vec<usize>,
    in_queue: Vec<bool>,
}

impl Cells {
    pub fn new(model: &Model) -> Cells {
        let mut cells = Cells { of_slot: Vec::new(), in_queue: Vec::new() };
        model.variables.iter().for_each(|variable| cells.lay_out(&variable.ty));
        cells
    }

    fn lay_out(&mut self, ty: &Type) {
        match ty {
            Type::Array { element, .. } => {
                (0..ty.size() / element.size().max(1)).for_each(|_| self.lay_out(element))
            }
            Type::Record(fields) => fields.iter().for_each(|(_, field)| self.lay_out(field)),
            _ => {
                let first = self.of_slot.len();
                self.of_slot.resize(first + ty.size(), first);
                self.in_queue.resize(first + ty.size(), matches!(ty, Type::Queue { .. }));
            }
        }
    }

    pub fn location(&self, process: usize) -> usize {
        self.of_slot.len() + process
    }

    pub fn is_length(&self, slot: usize) -> bool {
        self.in_queue[slot] && self.of_slot[slot] == slot
    }
}

/// The locals of an edge or of one call.
#[derive(Default)]
pub(super) struct Frame<'r> {
    /// The ranges of an edge's binders, which never change.
    binders: &'r [Range],
    /// The slots of the state that each reference can point to.
    references: BTreeMap<usize, Vec<usize>>,
}

impl<'r> Frame<'r> {
    pub fn new(binders: &'r [Range]) -> Frame<'r> {
        Frame { binders, references: BTreeMap::new() }
    }

    /// The value of `expr`, if the binders decide it, or they and the value of one slot.
    pub fn value(&self, expr: &Expr, given: Option<(usize, i32)>) -> Option<i32> {
        let value = |expr| self.value(expr, given);
        match expr {
            Expr::Constant(known) | Expr::Argument(known) => Some(*known),
            Expr::Load(place) if place.prelude.is_none() => match place.root {
                Root::Local => {
                    self.binders.get(self.fixed(place)?).filter(|range| range.count() == 1).map(|r| r.min)
                }
                Root::State => given.filter(|&(slot, _)| self.fixed(place) == Some(slot)).map(|g| g.1),
                _ => None,
            },
            Expr::Unary(op, operand, _) => op.apply(value(operand)?),
            Expr::Binary(op, pair, _) => op.apply(value(&pair[0])?, value(&pair[1])?),
            Expr::Compare(op, pair) => Some(op.holds(value(&pair[0])?, value(&pair[1])?).into()),
            _ => None,
        }
    }

    /// The offset of a place all of whose subscripts are known.
    pub fn fixed(&self, place: &Place) -> Option<usize> {
        place.indices.iter().try_fold(place.offset, |offset, index| {
            let value = self.value(&index.value, None).filter(|&value| index.range.contains(value))?;
            Some(offset + value.abs_diff(index.range.min) as usize * index.stride)
        })
    }

    /// The slots of the state at which a place can start.
    fn slots(&self, place: &Place) -> Vec<usize> {
        let mut slots = match place.root {
            Root::State => vec![0],
            Root::Reference(local) => self.references.get(&local).cloned().unwrap_or_default(),
            _ => Vec::new(),
        };
        slots.iter_mut().for_each(|slot| *slot += place.offset);
        for index in &place.indices {
            let known = self.value(&index.value, None).filter(|&value| index.range.contains(value));
            let values = known.map_or(index.range, Range::single).values();
            let steps = values.map(|value| value.abs_diff(index.range.min) as usize * index.stride);
            slots = steps.flat_map(|step| slots.iter().map(move |slot| slot + step)).collect();
        }
        slots
    }
}

/// Collects the accesses of the code that it is shown.
pub(super) struct Walker<'m> {
    model: &'m Model,
    cells: &'m Cells,
    pub access: Access,
    /// The binder slots that stand in a subscript.
    pub subscripts: BTreeSet<usize>,
    in_subscript: bool,
    /// The queue operations met so far. Each starts by testing the length, and all its places share its span.
    pushes: HashSet<Span>,
    element_operations: HashSet<Span>,
    /// The calls already walked, with what their references point to.
    calls: HashSet<(usize, BTreeMap<usize, Vec<usize>>)>,
}

impl<'m> Walker<'m> {
    pub fn new(model: &'m Model, cells: &'m Cells) -> Walker<'m> {
        Walker {
            model,
            cells,
            access: Access::default(),
            subscripts: BTreeSet::new(),
            in_subscript: false,
            pushes: HashSet::new(),
            element_operations: HashSet::new(),
            calls: HashSet::new(),
        }
    }

    fn locate(&mut self, place: &Place, frame: &Frame) -> Vec<usize> {
        place.prelude.iter().for_each(|prelude| self.expr(prelude, frame));
        let outer = std::mem::replace(&mut self.in_subscript, true);
        place.indices.iter().for_each(|index| self.expr(&index.value, frame));
        self.in_subscript = outer;
        if outer && place.root == Root::Local && place.offset < frame.binders.len() {
            self.subscripts.insert(place.offset);
        }
        frame.slots(place)
    }

    fn touch(&mut self, place: &Place, size: usize, writes: bool, frame: &Frame) {
        let (pushes, on_element) =
            (self.pushes.contains(&place.span), self.element_operations.contains(&place.span));
        for slot in self.locate(place, frame).into_iter().flat_map(|first| first..first + size) {
            let inner = self.cells.in_queue[slot] && (on_element || !self.cells.is_length(slot));
            let how = match (inner, writes) {
                _ if pushes && self.cells.in_queue[slot] && (writes || self.cells.is_length(slot)) => APPEND,
                (true, false) => PEEK,
                (true, true) => TAKE,
                (false, false) => READ,
                (false, true) => WRITE,
            };
            self.access.add(self.cells.of_slot[slot], how);
        }
    }

    fn note_operation(&mut self, [test, _, otherwise]: &[Expr; 3], frame: &Frame) {
        if let (Expr::Compare(_, pair), Expr::Halt { kind, span, .. }) = (test, otherwise)
            && let Expr::Load(length) = &pair[0]
            && length.span == *span
        {
            let slots = frame.slots(length);
            let outermost = !slots.is_empty() && slots.iter().all(|&slot| self.cells.is_length(slot));
            let known = if *kind == Halt::Capacity { &mut self.pushes } else { &mut self.element_operations };
            if outermost {
                known.insert(*span)
            } else {
                known.remove(span)
            };
        }
    }

    pub fn expr(&mut self, expr: &Expr, frame: &Frame) {
        match expr {
            Expr::Load(place) => self.touch(place, 1, false, frame),
            Expr::Unary(_, operand, _) | Expr::Quantified { body: operand, .. } => self.expr(operand, frame),
            Expr::Binary(_, pair, _) | Expr::Compare(_, pair) => self.all(&**pair, frame),
            Expr::And(list) | Expr::Or(list) | Expr::Sequence(list) => self.all(list, frame),
            Expr::Conditional(three) => {
                self.note_operation(three, frame);
                self.all(&**three, frame);
            }
            Expr::Assign { place, op, value, .. } => {
                self.expr(value, frame);
                op.iter().for_each(|_| self.touch(place, 1, false, frame));
                self.touch(place, 1, true, frame);
            }
            Expr::Copy { to, from, size, .. } => {
                self.touch(from, *size, false, frame);
                self.touch(to, *size, true, frame);
            }
            Expr::Same { left, right, size } => {
                self.touch(left, *size, false, frame);
                self.touch(right, *size, false, frame);
            }
            Expr::Call { function, arguments, .. } => self.call(*function, arguments, frame),
            Expr::At { process, .. } => self.access.add(self.cells.location(*process), READ),
            Expr::Constant(_) | Expr::Argument(_) | Expr::Halt { .. } => {}
            Expr::SetClock { .. } | Expr::ClockCompare { .. } | Expr::Deadlock => {
                unreachable!("models with clocks are refused")
            }
        }
    }

    fn all(&mut self, list: &[Expr], frame: &Frame) {
        list.iter().for_each(|expr| self.expr(expr, frame));
    }

    fn call(&mut self, number: usize, arguments: &[Argument], frame: &Frame) {
        let (function, mut inner) = (&self.model.functions[number], Frame::default());
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            match (*parameter, argument) {
                (_, Argument::Value(value)) => self.expr(value, frame),
                (Parameter::Value { size, .. }, Argument::Place(place)) => {
                    self.touch(place, size, false, frame)
                }
                (Parameter::Reference { local }, Argument::Place(place)) => {
                    inner.references.insert(local, self.locate(place, frame));
                }
            }
        }
        if self.calls.insert((number, inner.references.clone())) {
            self.statements(&function.code.body, &inner);
        }
    }

    pub fn statements(&mut self, list: &[Stmt], frame: &Frame) {
        for statement in list {
            match statement {
                Stmt::Expr(expr) | Stmt::Return(Some(expr), _) => self.expr(expr, frame),
                Stmt::If { condition, then, otherwise, .. } => {
                    self.expr(condition, frame);
                    self.statements(then, frame);
                    self.statements(otherwise, frame);
                }
                Stmt::Loop { condition, body, step, .. } => {
                    [condition].into_iter().chain(step).for_each(|expr| self.expr(expr, frame));
                    self.statements(body, frame);
                }
                Stmt::Each { body, .. } => self.statements(body, frame),
                Stmt::Break | Stmt::Continue | Stmt::Return(None, _) => {}
            }
        }
    }
}
