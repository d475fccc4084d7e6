//! Assignments, temporaries and literals.

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::operator::arithmetic;
use super::types::{self, count, describe, ranges};
use super::value::{Linear, Value, after, assign, conditional, sequence, shifted};
use crate::model::{BinaryOp, Expr, Place, Range, Root, Type};
use crate::syntax::ast::{self, Binary, ExprKind};
use crate::{Result, limits};

impl Lowerer<'_> {
    /// New locals for one value of `ty`.
    pub(super) fn temporary(&mut self, ty: &Type, span: Span) -> Result<Place> {
        let first = self.frame.locals.len();
        self.spend(ty.size(), span)?;
        limits::check(first + ty.size(), limits::SLOTS, "local integers", span)?;
        ty.flatten(&mut self.frame.locals);
        Ok(Place::new(Root::Local, first, span))
    }

    /// A constant that has these slots.
    pub(super) fn constant_value(&mut self, slots: &[i32], ty: Type, span: Span) -> Result<Value> {
        if ty.range().is_some() {
            return Ok(Value::Number(Expr::Constant(slots[0]), ty));
        }
        self.spend(slots.len(), span)?;
        let place = Place::new(Root::Constant, self.model.pool.len(), span);
        self.model.pool.extend(slots);
        Ok(Value::read_only(place, ty))
    }

    /// The code that puts `value`, which has been converted, at `place`.
    pub(super) fn store(&self, place: Place, value: Value, span: Span) -> Result<Expr> {
        match value {
            Value::Data { place: from, ty, .. } if ty.range().is_none() => {
                Ok(Expr::Copy { to: place, from, size: ty.size(), span })
            }
            other => Ok(assign(place, None, self.single(other, "a value", span)?.0, span)),
        }
    }

    /// The code of an expression whose value nobody wants.
    pub(super) fn discard(&self, value: Value, span: Span) -> Result<Expr> {
        match value {
            Value::Number(expr, _) | Value::Effect(expr) => Ok(expr),
            Value::Data { place, .. } => Ok(Expr::Load(place)),
            Value::Ignored => Ok(Expr::Constant(0)),
            Value::Constraint(_) => {
                Err(value.is_not("an assignment or a call", span).help("a clock is set with `=`"))
            }
            other => Err(other.is_not("an assignment or a call", span)),
        }
    }

    /// Notes a write to `target`, and gives its place and type.
    pub(super) fn written(&mut self, target: Value, span: Span) -> Result<(Place, Type)> {
        match target {
            Value::Data { place, ty, writable: true } => {
                self.frame.writes.push((place.root, span));
                Ok((place, ty))
            }
            Value::Data { .. } | Value::Number(..) => Err(Diagnostic::error(span, "this cannot be changed")
                .help(
                    "it is a constant, a computed value, or a name bound by `select`, an action or a loop",
                )),
            other => Err(other.is_not("a variable", span)),
        }
    }

    pub(super) fn assignment(
        &mut self,
        op: Option<Binary>,
        target: &ast::Expr,
        source: &ast::Expr,
        span: Span,
    ) -> Result<Value> {
        if let ExprKind::Conditional(test, then, otherwise) = &target.kind {
            let test = self.boolean(test)?;
            let (a, b) =
                (self.assignment(op, then, source, span)?, self.assignment(op, otherwise, source, span)?);
            return Ok(Value::Effect(conditional(test, self.discard(a, span)?, self.discard(b, span)?)));
        }
        let writes = self.frame.writes.len();
        let (place, ty) = match self.value(target)? {
            Value::Clock(clock, indices) if indices.is_empty() => {
                return self.set_clock(clock, op, source, span);
            }
            Value::Ignored => return self.ignored([source], span).and(self.ignored_since(writes, span)),
            other => self.written(other, target.span)?,
        };
        if let Some(op) = op.and_then(arithmetic) {
            self.number(Value::read_only(place.clone(), ty.clone()), target.span)?;
            return Ok(Value::Number(assign(place, Some(op), self.integer(source)?.0, span), ty));
        }
        let value = self.value_as(source, &ty)?;
        if ty.range().is_some() {
            return Ok(Value::Number(self.store(place, value, span)?, ty));
        }
        Ok(Value::Effect(self.store(place, value, span)?))
    }

    fn set_clock(
        &mut self,
        clock: Place,
        op: Option<Binary>,
        source: &ast::Expr,
        span: Span,
    ) -> Result<Value> {
        self.frame.writes.push((clock.root, span));
        let set = |clock, from: Option<Place>, value| Expr::SetClock {
            clock,
            from: from.map(Box::new),
            value: Box::new(value),
            span,
        };
        let value = self.value(source)?;
        // `x = y = 0` sets both clocks to the one value.
        if let Value::Effect(inner) = &value
            && let Some(Expr::SetClock { from: None, value, .. }) = last_of(inner)
            && let (Some(_), None) = (value.known(), op)
        {
            return Ok(Value::Effect(Expr::Sequence(vec![
                inner.clone(),
                set(clock, None, (**value).clone()),
            ])));
        }
        match (op, self.linear(value, source.span)?) {
            (None, Linear { plus, minus: None, offset }) => Ok(Value::Effect(set(clock, plus, offset))),
            _ => Err(Diagnostic::error(span, "a clock cannot be changed in this way")
                .help("set it with `=` to an integer, or to a clock plus an integer")),
        }
    }

    pub(super) fn step(&mut self, target: &ast::Expr, by: i8, prefix: bool, span: Span) -> Result<Value> {
        let value = self.value(target)?;
        if matches!(value, Value::Ignored) {
            return Ok(value);
        }
        self.number(value.clone(), target.span)?;
        let (place, ty) = self.written(value, target.span)?;
        let op = Some(if by > 0 { BinaryOp::Add } else { BinaryOp::Subtract });
        Ok(Value::Number(
            Expr::Assign { place, op, value: Box::new(Expr::Constant(1)), gives_old: !prefix, span },
            ty,
        ))
    }

    pub(super) fn literal(
        &mut self,
        items: &[(Option<ast::Name>, ast::Expr)],
        ty: &Type,
        span: Span,
    ) -> Result<Value> {
        let pool = self.model.pool.len();
        let mut parts = Vec::new();
        for (expr, ty) in arrange(items, ty, span)? {
            parts.push((self.value_as(expr, ty)?, ty.size(), expr.span));
        }
        let known = parts.iter().try_fold(Vec::new(), |mut slots, (value, size, _)| {
            match value {
                Value::Data { place, .. } => slots.extend(self.pooled(place, *size)?),
                Value::Number(Expr::Constant(value), _) => slots.push(*value),
                _ => return None,
            }
            Some(slots)
        });
        let fits = |slots: &Vec<i32>| {
            ranges(ty).iter().zip(slots).all(|(range, &value)| Range::contains(*range, value))
        };
        if let Some(slots) = known.filter(fits) {
            self.model.pool.truncate(pool);
            return self.constant_value(&slots, ty.clone(), span);
        }
        let place = self.temporary(ty, span)?;
        let (mut code, mut offset) = (Vec::new(), 0);
        for (value, size, span) in parts {
            code.push(self.store(Place { span, ..shifted(&place, offset) }, value, span)?);
            offset += size;
        }
        Ok(Value::read_only(after(vec![sequence(code)], place), ty.clone()))
    }

    pub(super) fn default_value(&mut self, ty: &Type, span: Span) -> Result<Value> {
        let mut slots = Vec::new();
        types::defaults(ty, &mut slots);
        self.constant_value(&slots, ty.clone(), span)
    }
}

fn last_of(expr: &Expr) -> Option<&Expr> {
    if let Expr::Sequence(parts) = expr { parts.last() } else { Some(expr) }
}

/// The items of a literal in the order of their slots, each with its type.
fn arrange<'a>(
    items: &'a [(Option<ast::Name>, ast::Expr)],
    ty: &'a Type,
    span: Span,
) -> Result<Vec<(&'a ast::Expr, &'a Type)>> {
    let miscounted = |wanted: usize| {
        Diagnostic::error(
            span,
            format!("expected {wanted} values between these braces, found {}", items.len()),
        )
    };
    match ty {
        Type::Array { index, .. } if count(index) != items.len() => Err(miscounted(count(index))),
        Type::Array { element, .. } => match items.iter().find_map(|(name, _)| name.as_ref()) {
            Some(name) => Err(Diagnostic::error(name.span, "the elements of an array have no names")),
            None => Ok(items.iter().map(|(_, expr)| (expr, &**element)).collect()),
        },
        Type::Record(fields) => {
            let (mut given, mut next) = (vec![None; fields.len()], 0);
            for (name, expr) in items {
                if let Some(name) = name {
                    next = fields.iter().position(|(field, _)| **field == *name.text).ok_or_else(|| {
                        Diagnostic::error(name.span, format!("this record has no field `{}`", name.text))
                            .suggest(&name.text, fields.iter().map(|(field, _)| &**field))
                    })?;
                }
                if given.get_mut(next).ok_or_else(|| miscounted(fields.len()))?.replace(expr).is_some() {
                    return Err(Diagnostic::error(
                        expr.span,
                        format!("the field `{}` already has a value", fields[next].0),
                    ));
                }
                next += 1;
            }
            let missing = |name| Diagnostic::error(span, format!("the field `{name}` has no value here"));
            given
                .into_iter()
                .zip(fields.iter())
                .map(|(expr, (name, ty))| Ok((expr.ok_or_else(|| missing(name))?, ty)))
                .collect()
        }
        _ => Err(Diagnostic::error(span, format!("expected {}, found a list in braces", describe(ty)))),
    }
}
