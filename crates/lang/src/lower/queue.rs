//! The operations of queues, written out as code over their slots. Each keeps the slots beyond the
//! length at their lowest values, so that equal queues have equal slots.

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::types::ranges;
use super::value::{Value, after, assign, compare, conditional, junction, sequence, shifted};
use crate::Result;
use crate::model::{BinaryOp, Comparison, Expr, Halt, Index, Place, Quantifier, Range, Root, Type};
use crate::syntax::ast;

const OPERATIONS: [(&str, usize); 9] = [
    ("len", 0),
    ("empty", 0),
    ("full", 0),
    ("head", 0),
    ("pop", 0),
    ("clear", 0),
    ("push", 1),
    ("remove", 1),
    ("contains", 1),
];

/// A queue whose place can be used any number of times once `setup` has run.
struct Queue<'a> {
    setup: Vec<Expr>,
    place: Place,
    capacity: i32,
    element: &'a Type,
    span: Span,
}

impl Queue<'_> {
    fn length(&self) -> Expr {
        Expr::Load(self.place.clone())
    }

    fn at(&self, position: Expr) -> Place {
        let mut place = shifted(&self.place, 1);
        let range = Range { min: 0, max: self.capacity - 1 };
        place.indices.push(Index { value: position, range, stride: self.element.size() });
        place
    }

    fn halt_unless(&mut self, op: Comparison, bound: Expr, kind: Halt, message: String) {
        let halt = Expr::Halt { kind, message, span: self.span };
        self.setup.push(conditional(compare(op, self.length(), bound), Expr::Constant(0), halt));
    }

    fn require(&mut self, position: Expr) {
        let message = match position {
            Expr::Constant(0) => "the queue is empty",
            _ => "the queue has no element at this position",
        };
        self.halt_unless(Comparison::Greater, position, Halt::Fault, message.to_owned());
    }

    fn then(mut self, last: Expr) -> Expr {
        self.setup.push(last);
        sequence(self.setup)
    }
}

impl Lowerer<'_> {
    /// An expression that is cheap to repeat and keeps its value, after code that is added to `setup`.
    fn pinned(&mut self, expr: Expr, setup: &mut Vec<Expr>, span: Span) -> Result<Expr> {
        match &expr {
            Expr::Constant(_) | Expr::Argument(_) => return Ok(expr),
            Expr::Load(Place { root: Root::Local, prelude: None, indices, .. }) if indices.is_empty() => {
                return Ok(expr);
            }
            _ => {}
        }
        let place = self.temporary(&Type::Int(Range::ANY), span)?;
        setup.push(assign(place.clone(), None, expr, span));
        Ok(Expr::Load(place))
    }

    fn queue<'t>(
        &mut self,
        mut place: Place,
        capacity: u32,
        element: &'t Type,
        span: Span,
    ) -> Result<Queue<'t>> {
        self.spend(8 * (1 + place.indices.len()), span)?;
        let mut setup = Vec::from_iter(place.prelude.take().map(|prelude| *prelude));
        for index in &mut place.indices {
            index.value =
                self.pinned(std::mem::replace(&mut index.value, Expr::Constant(0)), &mut setup, span)?;
        }
        Ok(Queue { setup, place: Place { span, ..place }, capacity: capacity as i32, element, span })
    }

    fn position(&mut self, queue: &mut Queue<'_>, index: &ast::Expr) -> Result<Expr> {
        let (position, _) = self.integer(index)?;
        let position = self.pinned(position, &mut queue.setup, index.span)?;
        queue.require(position.clone());
        Ok(position)
    }

    pub(super) fn queue_element(
        &mut self,
        place: Place,
        capacity: u32,
        element: &Type,
        index: &ast::Expr,
        span: Span,
    ) -> Result<Place> {
        let mut queue = self.queue(place, capacity, element, span)?;
        let position = self.position(&mut queue, index)?;
        let place = queue.at(position);
        Ok(after(queue.setup, place))
    }

    /// An element that the operation itself cannot change.
    fn operand(&mut self, queue: &mut Queue<'_>, expr: &ast::Expr) -> Result<Value> {
        match self.value_as(expr, queue.element)? {
            Value::Number(number, ty) => {
                Ok(Value::Number(self.pinned(number, &mut queue.setup, expr.span)?, ty))
            }
            Value::Data { place, ty, .. } if place.prelude.is_some() || !place.indices.is_empty() => {
                let copy = self.temporary(&ty, expr.span)?;
                queue.setup.push(self.store(copy.clone(), Value::read_only(place, ty.clone()), expr.span)?);
                Ok(Value::read_only(copy, ty))
            }
            plain => Ok(plain),
        }
    }

    fn blank(&mut self, place: Place, ty: &Type, span: Span) -> Result<Expr> {
        let lowest: Vec<i32> = ranges(ty).iter().map(|range| range.min).collect();
        let value = self.constant_value(&lowest, ty.clone(), span)?;
        self.store(place, value, span)
    }

    /// Closes the gap at `position`, which is known to be below the length.
    fn take_out(&mut self, queue: &mut Queue<'_>, position: &Expr) -> Result<()> {
        let (span, size) = (queue.span, queue.element.size());
        self.spend(queue.capacity as usize * 4 * (1 + queue.place.indices.len()), span)?;
        for next in 1..queue.capacity {
            let moves = [
                compare(Comparison::Less, position.clone(), Expr::Constant(next)),
                compare(Comparison::Greater, queue.length(), Expr::Constant(next)),
            ];
            let (to, from) = (queue.at(Expr::Constant(next - 1)), queue.at(Expr::Constant(next)));
            let copy = if size == 1 {
                assign(to, None, Expr::Load(from), span)
            } else {
                Expr::Copy { to, from, size, span }
            };
            queue.setup.push(conditional(junction(true, moves), copy, Expr::Constant(0)));
        }
        queue.setup.push(assign(queue.place.clone(), Some(BinaryOp::Subtract), Expr::Constant(1), span));
        let blank = self.blank(queue.at(queue.length()), queue.element, span)?;
        queue.setup.push(blank);
        Ok(())
    }

    /// `owner.name(arguments)`, where `owner` is a queue. `wanted` says whether the result is used.
    pub(super) fn queue_operation(
        &mut self,
        owner: Value,
        name: &ast::Name,
        arguments: &[ast::Expr],
        wanted: bool,
        span: Span,
    ) -> Result<Value> {
        let Some(&(_, arity)) = OPERATIONS.iter().find(|(known, _)| *known == &*name.text) else {
            return Err(Diagnostic::error(name.span, format!("a queue has no operation `{}`", name.text))
                .help(format!("it has {}", OPERATIONS.map(|(known, _)| known).join(", "))));
        };
        super::function::check_count(&name.text, arity, arguments.len(), span)?;
        if matches!(&*name.text, "pop" | "clear" | "push" | "remove") {
            self.written(owner.clone(), span)?;
        }
        let Value::Data { place, ty: ref ty @ Type::Queue { capacity, ref element }, writable } = owner
        else {
            return Err(owner.is_not("a queue", span));
        };
        let length_is = |place, value| {
            Value::truth(compare(Comparison::Equal, Expr::Load(place), Expr::Constant(value)), false)
        };
        match &*name.text {
            "len" => {
                return Ok(Value::Number(
                    Expr::Load(place),
                    Type::Int(Range { min: 0, max: capacity as i32 }),
                ));
            }
            "empty" => return Ok(length_is(place, 0)),
            "full" => return Ok(length_is(place, capacity as i32)),
            "clear" => return Ok(Value::Effect(self.blank(place, ty, span)?)),
            _ => {}
        }
        let mut queue = self.queue(place, capacity, element, span)?;
        let head = queue.at(Expr::Constant(0));
        match &*name.text {
            "head" => {
                queue.require(Expr::Constant(0));
                Ok(Value::Data { place: after(queue.setup, head), ty: (**element).clone(), writable })
            }
            "pop" if wanted => {
                queue.require(Expr::Constant(0));
                let kept = self.temporary(element, span)?;
                queue.setup.push(self.store(
                    kept.clone(),
                    Value::read_only(head, (**element).clone()),
                    span,
                )?);
                self.take_out(&mut queue, &Expr::Constant(0))?;
                Ok(Value::read_only(after(queue.setup, kept), (**element).clone()))
            }
            "pop" => {
                queue.require(Expr::Constant(0));
                self.take_out(&mut queue, &Expr::Constant(0))?;
                Ok(Value::Effect(sequence(queue.setup)))
            }
            "remove" => {
                let position = self.position(&mut queue, &arguments[0])?;
                // The element is read so that a negative position is a fault too.
                queue.setup.push(Expr::Load(queue.at(position.clone())));
                self.take_out(&mut queue, &position)?;
                Ok(Value::Effect(sequence(queue.setup)))
            }
            "push" => {
                let value = self.operand(&mut queue, &arguments[0])?;
                let message = format!("a queue is full: its capacity is {capacity}");
                queue.halt_unless(Comparison::Less, Expr::Constant(queue.capacity), Halt::Capacity, message);
                queue.setup.push(self.store(queue.at(queue.length()), value, span)?);
                let grow = assign(queue.place.clone(), Some(BinaryOp::Add), Expr::Constant(1), span);
                Ok(Value::Effect(queue.then(grow)))
            }
            _ => {
                let value = self.operand(&mut queue, &arguments[0])?;
                let range = Range { min: 0, max: queue.capacity - 1 };
                let position = self.temporary(&Type::Int(range), span)?;
                let (local, position) = (position.offset, Expr::Load(position));
                let member = Value::read_only(queue.at(position.clone()), (**element).clone());
                let same = self.comparison(Comparison::Equal, (member, span), (value, span))?;
                let body =
                    Box::new(junction(true, [compare(Comparison::Less, position, queue.length()), same]));
                Ok(Value::truth(
                    queue.then(Expr::Quantified { quantifier: Quantifier::Exists, local, range, body, span }),
                    false,
                ))
            }
        }
    }
}
