//! Unary and binary operators, over integers, records and clocks.

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::types::{describe, join};
use super::value::{Linear, Value, binary, compare, junction, result_range, unary};
use crate::model::{BinaryOp, Comparison, Expr, Range, Type, UnaryOp};
use crate::syntax::ast::{self, Binary, ExprKind, Unary};
use crate::{Result, unsupported};

pub(super) fn arithmetic(op: Binary) -> Option<BinaryOp> {
    Some(match op {
        Binary::Multiply => BinaryOp::Multiply,
        Binary::Divide => BinaryOp::Divide,
        Binary::Remainder => BinaryOp::Remainder,
        Binary::Add => BinaryOp::Add,
        Binary::Subtract => BinaryOp::Subtract,
        Binary::ShiftLeft => BinaryOp::ShiftLeft,
        Binary::ShiftRight => BinaryOp::ShiftRight,
        Binary::Min => BinaryOp::Min,
        Binary::Max => BinaryOp::Max,
        Binary::BitAnd => BinaryOp::BitAnd,
        Binary::BitXor => BinaryOp::BitXor,
        Binary::BitOr => BinaryOp::BitOr,
        _ => return None,
    })
}

fn comparison(op: Binary) -> Option<Comparison> {
    Some(match op {
        Binary::Less => Comparison::Less,
        Binary::LessEqual => Comparison::LessOrEqual,
        Binary::GreaterEqual => Comparison::GreaterOrEqual,
        Binary::Greater => Comparison::Greater,
        Binary::Equal => Comparison::Equal,
        Binary::NotEqual => Comparison::NotEqual,
        _ => return None,
    })
}

fn has_clock(value: &Value) -> bool {
    matches!(value, Value::Clock(..) | Value::Linear(_))
}

/// `a + b`, or else `a - b`.
fn combine(a: Linear, b: Linear, adds: bool, span: Span) -> Result<Linear> {
    let (plus, minus) = if adds { (b.plus, b.minus) } else { (b.minus, b.plus) };
    if (a.plus.is_some() && plus.is_some()) || (a.minus.is_some() && minus.is_some()) {
        return Err(Diagnostic::error(span, "clocks cannot be added to each other")
            .help("compare one clock, or the difference of two, with an integer"));
    }
    let offset = binary(if adds { BinaryOp::Add } else { BinaryOp::Subtract }, a.offset, b.offset, span);
    Ok(Linear { plus: a.plus.or(plus), minus: a.minus.or(minus), offset })
}

impl Lowerer<'_> {
    pub(super) fn unary(&mut self, op: Unary, operand: &ast::Expr, span: Span) -> Result<Value> {
        if op == Unary::Not {
            let (test, timed) = self.test(operand)?;
            return Ok(Value::truth(unary(UnaryOp::Not, test, span), timed));
        }
        if op == Unary::Minus && matches!(operand.kind, ExprKind::Int(0x8000_0000)) {
            return Ok(Value::integer(i32::MIN));
        }
        let value = self.value(operand)?;
        if matches!(value, Value::Ignored) {
            return Ok(value);
        }
        let (expr, range) = self.number(value, operand.span)?;
        Ok(match op {
            Unary::Minus => {
                let range = result_range(BinaryOp::Subtract, Range::single(0), range);
                Value::Number(unary(UnaryOp::Negate, expr, span), Type::Int(range))
            }
            Unary::Complement => Value::Number(unary(UnaryOp::Complement, expr, span), Type::Int(Range::ANY)),
            _ => Value::Number(expr, Type::Int(range)),
        })
    }

    pub(super) fn binary(
        &mut self,
        op: Binary,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Result<Value> {
        match (op, &left.kind) {
            (Binary::And | Binary::Or | Binary::Imply, _) => return self.logical(op, left, right, span),
            (Binary::Xor, _) => {
                return Ok(Value::truth(
                    compare(Comparison::NotEqual, self.boolean(left)?, self.boolean(right)?),
                    false,
                ));
            }
            // A hybrid clock is ignored, and every other clock runs at rate 1 anyway.
            (Binary::Equal, ExprKind::Rate(clock))
                if matches!(self.value(clock)?, Value::Ignored) || self.value(right)?.known() == Some(1) =>
            {
                return Ok(Value::truth(Expr::Constant(1), false));
            }
            _ => {}
        }
        let writes = self.frame.writes.len();
        let a = self.value(left)?;
        let b = match (a.ty(), &right.kind) {
            (Some(ty), ExprKind::Braces(None, items)) => self.literal(items, ty, right.span)?,
            _ => self.value(right)?,
        };
        if matches!(a, Value::Ignored) || matches!(b, Value::Ignored) {
            return self.ignored_since(writes, span);
        }
        let timed = has_clock(&a) || has_clock(&b);
        if let Some(op) = comparison(op) {
            if timed {
                let (a, b) = (self.linear(a, left.span)?, self.linear(b, right.span)?);
                return self.clock_test(op, a, b, span);
            }
            return Ok(Value::truth(self.comparison(op, (a, left.span), (b, right.span))?, false));
        }
        if timed && matches!(op, Binary::Add | Binary::Subtract) {
            let (a, b) = (self.linear(a, left.span)?, self.linear(b, right.span)?);
            return Ok(Value::Linear(Box::new(combine(a, b, op == Binary::Add, span)?)));
        }
        let ((a, first), (b, second)) = (self.number(a, left.span)?, self.number(b, right.span)?);
        match (arithmetic(op), a, b) {
            (Some(op), a, b) => {
                Ok(Value::Number(binary(op, a, b, span), Type::Int(result_range(op, first, second))))
            }
            (None, a, b) if let Some((base, exponent)) = a.known().zip(b.known()) => {
                let power = u32::try_from(exponent).ok().and_then(|exponent| base.checked_pow(exponent));
                power
                    .map(Value::integer)
                    .ok_or_else(|| Diagnostic::error(span, "this power is not a 32-bit integer"))
            }
            _ => Err(unsupported(span, "`**` on anything but constants")),
        }
    }

    fn logical(&mut self, op: Binary, left: &ast::Expr, right: &ast::Expr, span: Span) -> Result<Value> {
        let (mut first, timed) = self.test(left)?;
        if op == Binary::Imply {
            first = unary(UnaryOp::Not, first, span);
        }
        // In `i > 0 imply P(i - 1).done` written out, the process that is never looked at need not exist.
        if self.unrolling > 0 && first == Expr::Constant((op != Binary::And).into()) {
            return Ok(Value::truth(first, false));
        }
        let (second, also_timed) = self.test(right)?;
        Ok(Value::truth(junction(op == Binary::And, [first, second]), timed || also_timed))
    }

    pub(super) fn comparison(
        &mut self,
        op: Comparison,
        (a, left): (Value, Span),
        (b, right): (Value, Span),
    ) -> Result<Expr> {
        let equality = matches!(op, Comparison::Equal | Comparison::NotEqual);
        let kinds = a.ty().zip(b.ty());
        let alike = kinds.is_some_and(|(a, b)| join(a, b).is_some());
        if let Some((ty, other)) = kinds
            && !alike
            && (matches!((ty, other), (Type::Enum(_), Type::Enum(_))) || (equality && ty.range().is_none()))
        {
            return Err(b.is_not(&describe(ty), right));
        }
        match (a, b) {
            (Value::Data { place: a, ty, .. }, Value::Data { place: b, .. })
                if equality && ty.range().is_none() =>
            {
                let size = ty.size();
                let same = match self.pooled(&a, size).zip(self.pooled(&b, size)) {
                    Some((a, b)) => Expr::Constant((a == b).into()),
                    None => Expr::Same { left: a, right: b, size },
                };
                Ok(if op == Comparison::Equal { same } else { unary(UnaryOp::Not, same, left.to(right)) })
            }
            (a, b) if equality && alike => {
                Ok(compare(op, self.single(a, "", left)?.0, self.single(b, "", right)?.0))
            }
            (a, b) => Ok(compare(op, self.number(a, left)?.0, self.number(b, right)?.0)),
        }
    }

    pub(super) fn linear(&self, value: Value, span: Span) -> Result<Linear> {
        Ok(match value {
            Value::Clock(place, indices) if indices.is_empty() => {
                Linear { plus: Some(place), minus: None, offset: Expr::Constant(0) }
            }
            Value::Linear(linear) => *linear,
            other => Linear { plus: None, minus: None, offset: self.number(other, span)?.0 },
        })
    }

    fn clock_test(&mut self, mut op: Comparison, mut a: Linear, mut b: Linear, span: Span) -> Result<Value> {
        if a.plus.is_none() && (b.plus.is_some() || b.minus.is_none()) {
            (a, b, op) = (b, a, op.mirrored());
        }
        std::mem::swap(&mut a.offset, &mut b.offset);
        let Linear { plus: Some(clock), minus, offset } = combine(a, b, false, span)? else {
            return Err(Diagnostic::error(
                span,
                "compare one clock, or the difference of two, with an integer",
            ));
        };
        // Exact bounds keep the abstraction of zones tight.
        let bound = match &offset {
            Expr::Call { .. } if let Ok(value) = self.evaluate(&offset, span) => Expr::Constant(value),
            _ => offset,
        };
        Ok(Value::Constraint(Expr::ClockCompare {
            clock,
            minus: minus.map(Box::new),
            op,
            bound: Box::new(bound),
            span,
        }))
    }
}
