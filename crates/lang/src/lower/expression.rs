//! Names, subscripts, fields and quantifiers, and the conversions between kinds of value.

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::types::{self, describe, elements, join};
use super::value::{Value, after, binary, compare, conditional, hull, junction};
use crate::model::{BinaryOp, Comparison, Expr, Index, Place, Quantifier, Range, Root, Type};
use crate::syntax::ast::{self, ExprKind};
use crate::{Result, unsupported};

impl Lowerer<'_> {
    pub(super) fn value(&mut self, expr: &ast::Expr) -> Result<Value> {
        self.spend(1, expr.span)?;
        let value = self.nested(|this| this.value_of_kind(expr))?;
        // Whatever uses the value walks its type.
        self.spend(value.ty().map_or(0, types::weight) / 16, expr.span)?;
        Ok(value)
    }

    fn value_of_kind(&mut self, expr: &ast::Expr) -> Result<Value> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Int(value) => i32::try_from(*value).map(Value::integer).map_err(|_| {
                Diagnostic::error(span, "this number is too large").help("integers have 32 bits, with a sign")
            }),
            ExprKind::Bool(value) => Ok(Value::truth(Expr::Constant((*value).into()), false)),
            ExprKind::Real | ExprKind::Text => Ok(Value::Ignored),
            ExprKind::Name(name) if &**name == "deadlock" && self.in_query => {
                Ok(Value::Constraint(Expr::Deadlock))
            }
            ExprKind::Name(name) => Ok(match self.lookup(name, span)? {
                Value::Data { place, ty, writable } => {
                    Value::Data { place: Place { span, ..place }, ty, writable }
                }
                Value::Clock(place, indices) => Value::Clock(Place { span, ..place }, indices),
                other => other,
            }),
            ExprKind::Index(base, index) => self.element(base, index, span).map(|value| self.folded(value)),
            ExprKind::Field(base, name) => {
                let owner = self.value(base)?;
                self.field(owner, name, span).map(|value| self.folded(value))
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, true, span),
            ExprKind::Rate(clock) => match self.value(clock)? {
                Value::Clock(..) => Err(unsupported(span, "a stopwatch, or any clock with a rate,")),
                other => Err(other.is_not("a clock", span)),
            },
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, span),
            ExprKind::Assign(op, target, source) => self.assignment(*op, target, source, span),
            ExprKind::Step { target, by, prefix } => self.step(target, *by, *prefix, span),
            ExprKind::Conditional(test, then, otherwise) => self.choice(test, then, otherwise, span),
            ExprKind::Quantified(quantifier, binder, body) => {
                self.quantified(*quantifier, binder, body, span)
            }
            ExprKind::Braces(Some(name), items) => match self.lookup(&name.text, name.span)? {
                Value::Type(declared) => self.literal(items, &declared.data(name.span)?, span),
                other => Err(other.is_not("the name of a record type", name.span)),
            },
            ExprKind::Braces(None, _) => {
                Err(Diagnostic::error(span, "the type of this value is not known here")
                    .help("put the name of its type before the `{`"))
            }
        }
    }

    /// The slots of a constant that is reached by constant subscripts.
    pub(super) fn pooled(&self, place: &Place, size: usize) -> Option<&[i32]> {
        if place.root != Root::Constant || place.prelude.is_some() {
            return None;
        }
        let start =
            place.indices.iter().try_fold(place.offset, |start, index| match index.value.known() {
                Some(value) if index.range.contains(value) => {
                    Some(start + value.abs_diff(index.range.min) as usize * index.stride)
                }
                _ => None,
            })?;
        Some(&self.model.pool[start..start + size])
    }

    fn folded(&self, value: Value) -> Value {
        match &value {
            Value::Data { place, ty, .. }
                if ty.range().is_some()
                    && let Some(slots) = self.pooled(place, 1) =>
            {
                Value::Number(Expr::Constant(slots[0]), ty.clone())
            }
            _ => value,
        }
    }

    /// A value that takes one slot, with its type.
    pub(super) fn single(&self, value: Value, wanted: &str, span: Span) -> Result<(Expr, Type)> {
        match value {
            Value::Number(expr, ty) => Ok((expr, ty)),
            Value::Data { place, ty, .. } if ty.range().is_some() => Ok((Expr::Load(place), ty)),
            other => Err(other.is_not(wanted, span)),
        }
    }

    /// An operand of arithmetic, with a range that holds its values.
    pub(super) fn number(&self, value: Value, span: Span) -> Result<(Expr, Range)> {
        match self.single(value, "an integer", span)? {
            (expr, ty @ Type::Scalar { .. }) => Err(Value::Number(expr, ty).is_not("an integer", span)),
            (expr, _) if let Some(value) = expr.known() => Ok((expr, Range::single(value))),
            (expr, ty) => Ok((expr, types::range(&ty))),
        }
    }

    pub(super) fn integer(&mut self, expr: &ast::Expr) -> Result<(Expr, Range)> {
        let value = self.value(expr)?;
        self.number(value, expr.span)
    }

    fn zero_or_one(&self, value: Value, span: Span) -> Result<Expr> {
        let (expr, range) = self.number(value, span)?;
        let already = range.min >= 0 && range.max <= 1 && expr.known().is_none();
        Ok(if already { expr } else { compare(Comparison::NotEqual, expr, Expr::Constant(0)) })
    }

    /// A condition on variables alone.
    pub(super) fn boolean(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let value = self.value(expr)?;
        self.zero_or_one(value, expr.span)
    }

    /// A condition, and whether it tests a clock.
    pub(super) fn test(&mut self, expr: &ast::Expr) -> Result<(Expr, bool)> {
        match self.value(expr)? {
            Value::Constraint(test) => Ok((test, true)),
            value => Ok((self.zero_or_one(value, expr.span)?, false)),
        }
    }

    /// Makes `value` fit where `ty` is wanted. Ranges are checked when the model runs.
    pub(super) fn convert(&self, value: Value, ty: &Type, span: Span) -> Result<Value> {
        match ty {
            Type::Bool => Ok(Value::truth(self.zero_or_one(value, span)?, false)),
            Type::Int(_) => {
                self.number(value, span).map(|(expr, range)| Value::Number(expr, Type::Int(range)))
            }
            _ if value.ty().is_some_and(|found| join(found, ty).is_some()) => Ok(value),
            Type::Scalar { .. } => Err(value
                .is_not(&describe(ty), span)
                .help("scalars have no numbers: they come from `select`, quantifiers, loops and parameters")),
            _ => Err(value.is_not(&describe(ty), span)),
        }
    }

    pub(super) fn value_as(&mut self, expr: &ast::Expr, ty: &Type) -> Result<Value> {
        if let ExprKind::Braces(None, items) = &expr.kind {
            return self.literal(items, ty, expr.span);
        }
        let value = self.value(expr)?;
        self.convert(value, ty, expr.span)
    }

    fn subscript(&mut self, expr: &ast::Expr, ty: &Type, stride: usize) -> Result<Index> {
        let value = self.value_as(expr, ty)?;
        Ok(Index { value: self.single(value, "an index", expr.span)?.0, range: types::range(ty), stride })
    }

    fn element(&mut self, base: &ast::Expr, index: &ast::Expr, span: Span) -> Result<Value> {
        match self.value(base)? {
            Value::Data { mut place, ty: Type::Array { index: ty, element }, writable } => {
                place.indices.push(self.subscript(index, &ty, element.size())?);
                Ok(Value::Data { place: Place { span, ..place }, ty: (*element).clone(), writable })
            }
            Value::Data { place, ty: Type::Queue { capacity, element }, writable } => {
                let place = self.queue_element(place, capacity, &element, index, span)?;
                Ok(Value::Data { place, ty: (*element).clone(), writable })
            }
            Value::Clock(mut place, mut indices) if !indices.is_empty() => {
                let ty = indices.remove(0);
                place.indices.push(self.subscript(index, &ty, elements(&indices))?);
                Ok(Value::Clock(Place { span, ..place }, indices))
            }
            Value::Channel(channel, mut arguments)
                if arguments.len() < self.model.channels[channel].subscripts =>
            {
                let ty = self.model.channels[channel].parameters[arguments.len()].clone();
                arguments.push(self.subscript(index, &ty, 1)?.value);
                Ok(Value::Channel(channel, arguments))
            }
            Value::Ignored => self.ignored([index], span),
            other => Err(other.is_not("an array", base.span)),
        }
    }

    pub(super) fn field(&mut self, owner: Value, name: &ast::Name, span: Span) -> Result<Value> {
        match owner {
            Value::Data { mut place, ty: Type::Record(fields), writable } => {
                for (field, ty) in fields.iter() {
                    if **field == *name.text {
                        return Ok(Value::Data { place: Place { span, ..place }, ty: ty.clone(), writable });
                    }
                    place.offset += ty.size();
                }
                let known: Vec<&str> = fields.iter().map(|(field, _)| &**field).collect();
                Err(Diagnostic::error(name.span, format!("this record has no field `{}`", name.text))
                    .help(format!("its fields are {}", known.join(", ")))
                    .suggest(&name.text, known))
            }
            Value::Instance(scope) => match scope.get(&name.text) {
                Some(entry) => Ok(match self.take(entry.clone()) {
                    Value::Data { place, ty, writable } => {
                        Value::Data { place: Place { span, ..place }, ty, writable }
                    }
                    Value::Clock(place, indices) => Value::Clock(Place { span, ..place }, indices),
                    other => other,
                }),
                None => Err(Diagnostic::error(
                    name.span,
                    format!("this process has no location or variable `{}`", name.text),
                )
                .suggest(&name.text, scope.keys().map(|known| &**known))),
            },
            other => Err(other.is_not("a record or a process", span)),
        }
    }

    /// Checks expressions whose values change no answer, and so are left out.
    pub(super) fn ignored<'e>(
        &mut self,
        operands: impl IntoIterator<Item = &'e ast::Expr>,
        span: Span,
    ) -> Result<Value> {
        let before = self.frame.writes.len();
        for operand in operands {
            if !matches!(operand.kind, ExprKind::Braces(..)) {
                self.value(operand)?;
            }
        }
        self.ignored_since(before, span)
    }

    pub(super) fn ignored_since(&self, writes: usize, span: Span) -> Result<Value> {
        if self.frame.writes.len() > writes {
            return Err(unsupported(span, "a floating-point expression that also changes an integer"));
        }
        Ok(Value::Ignored)
    }

    fn choice(
        &mut self,
        test: &ast::Expr,
        then: &ast::Expr,
        otherwise: &ast::Expr,
        span: Span,
    ) -> Result<Value> {
        let writes = self.frame.writes.len();
        let test = self.boolean(test)?;
        if let Expr::Constant(known) = test
            && self.unrolling > 0
        {
            return self.value(if known != 0 { then } else { otherwise });
        }
        let (a, b) = (self.value(then)?, self.value(otherwise)?);
        let common = a.ty().zip(b.ty()).and_then(|(a, b)| join(a, b));
        Ok(match (a, b, common) {
            (a, b, Some(ty)) if ty.range().is_some() => {
                let (a, b) = (self.single(a, "", span)?.0, self.single(b, "", span)?.0);
                Value::Number(conditional(test, a, b), ty)
            }
            (a, b, Some(ty)) => {
                let place = self.temporary(&ty, span)?;
                let fill = conditional(
                    test,
                    self.store(place.clone(), a, span)?,
                    self.store(place.clone(), b, span)?,
                );
                Value::read_only(after(vec![fill], place), ty)
            }
            (a @ (Value::Clock(..) | Value::Channel(..)), b, _) if let Expr::Constant(known) = test => {
                if known != 0 {
                    a
                } else {
                    b
                }
            }
            (Value::Clock(..) | Value::Channel(..), ..) => {
                return Err(unsupported(span, "choosing a clock or a channel with `?:`").help("use an array"));
            }
            (Value::Ignored, ..) | (_, Value::Ignored, _) => self.ignored_since(writes, span)?,
            (a @ Value::Effect(_), b, _) | (a, b @ Value::Effect(_), _) => {
                Value::Effect(conditional(test, self.discard(a, span)?, self.discard(b, span)?))
            }
            (a @ Value::Constraint(_), b, _) | (a, b @ Value::Constraint(_), _) => {
                let branch = |value, span| match value {
                    Value::Constraint(test) => Ok(test),
                    other => self.zero_or_one(other, span),
                };
                Value::Constraint(conditional(test, branch(a, then.span)?, branch(b, otherwise.span)?))
            }
            (a, b, _) => {
                let ((a, first), (b, second)) = (self.number(a, then.span)?, self.number(b, otherwise.span)?);
                Value::Number(conditional(test, a, b), Type::Int(hull(first, second)))
            }
        })
    }

    fn quantified(
        &mut self,
        quantifier: ast::Quantifier,
        binder: &ast::Binder,
        body: &ast::Expr,
        span: Span,
    ) -> Result<Value> {
        let quantifier = match quantifier {
            ast::Quantifier::Forall => Quantifier::Forall,
            ast::Quantifier::Exists => Quantifier::Exists,
            ast::Quantifier::Sum => Quantifier::Sum,
        };
        let ty = self.domain(binder)?;
        let range = types::range(&ty);
        let mut timed = false;
        let mut instance = |this: &mut Self, bound: Value| {
            this.scoped(|this| {
                this.declare_used(&binder.name, bound)?;
                if quantifier == Quantifier::Sum {
                    return Ok(this.integer(body)?.0);
                }
                let (test, clocks) = this.test(body)?;
                timed |= clocks;
                Ok(test)
            })
        };
        let expr = if range.count() == 0 || self.needs_constant(&binder.name.text, body) {
            self.afford(range.count() as usize, span)?;
            self.unrolling += 1;
            let parts =
                range.values().map(|value| instance(self, Value::Number(Expr::Constant(value), ty.clone())));
            let parts = parts.collect::<Result<Vec<_>>>();
            self.unrolling -= 1;
            match quantifier {
                Quantifier::Sum => balanced_sum(parts?, span),
                _ => junction(quantifier == Quantifier::Forall, parts?),
            }
        } else {
            let place = self.temporary(&ty, binder.name.span)?;
            let local = place.offset;
            let body = Box::new(instance(self, Value::read_only(place, ty))?);
            Expr::Quantified { quantifier, local, range, body, span }
        };
        Ok(if quantifier == Quantifier::Sum {
            Value::Number(expr, Type::Int(Range::ANY))
        } else {
            Value::truth(expr, timed)
        })
    }

    /// Whether `name` picks a process or bounds an inner quantifier, so that its own must be written out.
    fn needs_constant(&self, name: &str, body: &ast::Expr) -> bool {
        body.any(&mut |expr| match &expr.kind {
            ExprKind::Call(callee, arguments) if let ExprKind::Name(callee) = &callee.kind => {
                self.find(callee).is_some_and(|entry| matches!(entry.value, Value::Family(_)))
                    && arguments.iter().any(|argument| argument.mentions(name))
            }
            ExprKind::Quantified(_, binder, _) if let ast::TypeKind::Range(low, high) = &binder.ty.kind => {
                low.mentions(name) || high.mentions(name)
            }
            _ => false,
        })
    }
}

fn balanced_sum(mut terms: Vec<Expr>, span: Span) -> Expr {
    if terms.len() < 2 {
        return terms.pop().unwrap_or(Expr::Constant(0));
    }
    let second = terms.split_off(terms.len() / 2);
    binary(BinaryOp::Add, balanced_sum(terms, span), balanced_sum(second, span), span)
}
