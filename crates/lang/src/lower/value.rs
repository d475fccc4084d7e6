//! What an expression or a name stands for, and builders of typed code that fold constants.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use wireproof_base::{Diagnostic, Span};

use super::function::Signature;
use super::scope::Scope;
use super::types::{Declared, describe};
use crate::model::{BinaryOp, Comparison, Expr, Place, Range, Type, UnaryOp};
use crate::syntax::ast;

#[derive(Clone)]
pub(super) enum Value {
    /// One slot's worth, computed. The range of an integer type holds every value that it can take.
    Number(Expr, Type),
    Data {
        place: Place,
        ty: Type,
        writable: bool,
    },
    /// A clock, or an array of clocks with these index types.
    Clock(Place, Vec<Type>),
    Linear(Box<Linear>),
    /// A truth value that depends on clocks or on deadlock.
    Constraint(Expr),
    /// A channel, with the arguments given so far.
    Channel(usize, Vec<Expr>),
    /// Code with no value.
    Effect(Expr),
    /// Floating point, a string or a hybrid clock: allowed as long as no behaviour depends on it.
    Ignored,
    /// The names inside a process or a composition.
    Instance(Rc<Scope>),
    Family(Rc<Family>),
    Function(Rc<Signature>),
    Type(Declared),
    Definition(Arc<ast::Definition>),
}

/// `plus - minus + offset`
#[derive(Clone)]
pub(super) struct Linear {
    pub plus: Option<Place>,
    pub minus: Option<Place>,
    pub offset: Expr,
}

/// The instances of a template whose parameters the system line left free.
pub(super) struct Family {
    pub parameters: Vec<Type>,
    pub members: HashMap<Vec<i32>, Rc<Scope>>,
}

impl Value {
    pub fn integer(value: i32) -> Value {
        Value::Number(Expr::Constant(value), Type::Int(Range::single(value)))
    }

    pub fn truth(test: Expr, timed: bool) -> Value {
        if timed { Value::Constraint(test) } else { Value::Number(test, Type::Bool) }
    }

    pub fn read_only(place: Place, ty: Type) -> Value {
        Value::Data { place, ty, writable: false }
    }

    pub fn ty(&self) -> Option<&Type> {
        match self {
            Value::Number(_, ty) | Value::Data { ty, .. } => Some(ty),
            _ => None,
        }
    }

    pub fn known(&self) -> Option<i32> {
        match self {
            Value::Number(expr, _) => expr.known(),
            _ => None,
        }
    }

    /// The error for finding this where `wanted` is needed.
    pub fn is_not(&self, wanted: &str, span: Span) -> Diagnostic {
        let (found, help) = match self {
            Value::Ignored => {
                return crate::unsupported(
                    span,
                    "behaviour that depends on floating point or a hybrid clock",
                );
            }
            Value::Number(_, ty) | Value::Data { ty, .. } => (
                describe(ty),
                matches!(ty, Type::Scalar { .. }).then_some(
                    "a scalar can only be assigned, compared with `==` and `!=`, and used as an index",
                ),
            ),
            Value::Clock(_, indices) if !indices.is_empty() => ("an array of clocks".into(), None),
            Value::Clock(..) | Value::Linear(_) => (
                "a clock".into(),
                Some("a clock can only be set, or compared with an integer or another clock"),
            ),
            Value::Constraint(_) => (
                "a test of a clock".into(),
                Some("clocks are tested only in guards, invariants and queries, joined by logical operators"),
            ),
            Value::Channel(..) => ("a channel".into(), None),
            Value::Effect(_) => ("something that has no value".into(), None),
            Value::Instance(_) => {
                ("a process".into(), Some("name a location or a variable in it, as in `P.x`"))
            }
            Value::Family(_) => {
                ("a set of processes".into(), Some("pick one by its arguments, as in `P(0)`"))
            }
            Value::Function(_) => ("a function".into(), Some("call it, with parentheses")),
            Value::Type(_) => ("a type".into(), None),
            Value::Definition(_) => (
                "a template".into(),
                Some("only queries can look into a process, and only one of the system line"),
            ),
        };
        Diagnostic {
            help: help.map(String::from),
            ..Diagnostic::error(span, format!("expected {wanted}, found {found}"))
        }
    }
}

pub(super) fn shifted(place: &Place, by: usize) -> Place {
    Place { offset: place.offset + by, ..place.clone() }
}

/// The same place, reached after `code` has run.
pub(super) fn after(mut code: Vec<Expr>, mut place: Place) -> Place {
    code.extend(place.prelude.take().map(|prelude| *prelude));
    if !code.is_empty() {
        place.prelude = Some(Box::new(sequence(code)));
    }
    place
}

pub(super) fn sequence(mut parts: Vec<Expr>) -> Expr {
    match parts.len() {
        0 => Expr::Constant(0),
        1 => parts.remove(0),
        _ => Expr::Sequence(parts),
    }
}

pub(super) fn assign(place: Place, op: Option<BinaryOp>, value: Expr, span: Span) -> Expr {
    Expr::Assign { place, op, value: Box::new(value), gives_old: false, span }
}

/// An operation that would fault is left for the search to meet, since it may never run.
pub(super) fn unary(op: UnaryOp, operand: Expr, span: Span) -> Expr {
    match operand {
        _ if let Some(result) = operand.known().and_then(|value| op.apply(value)) => Expr::Constant(result),
        Expr::Compare(comparison, operands) if op == UnaryOp::Not => {
            Expr::Compare(comparison.negated(), operands)
        }
        _ => Expr::Unary(op, Box::new(operand), span),
    }
}

pub(super) fn binary(op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
    if let Some(result) = left.known().zip(right.known()).and_then(|(a, b)| op.apply(a, b)) {
        return Expr::Constant(result);
    }
    match (op, left, right) {
        (BinaryOp::Add | BinaryOp::Subtract, other, Expr::Constant(0))
        | (BinaryOp::Add, Expr::Constant(0), other) => other,
        (_, left, right) => Expr::Binary(op, Box::new([left, right]), span),
    }
}

pub(super) fn compare(op: Comparison, left: Expr, right: Expr) -> Expr {
    match (left.known(), right.known()) {
        (Some(a), Some(b)) => Expr::Constant(op.holds(a, b).into()),
        _ => Expr::Compare(op, Box::new([left, right])),
    }
}

pub(super) fn conditional(test: Expr, then: Expr, otherwise: Expr) -> Expr {
    match test {
        Expr::Constant(0) => otherwise,
        Expr::Constant(_) => then,
        _ => Expr::Conditional(Box::new([test, then, otherwise])),
    }
}

/// The conjunction, or else the disjunction, of operands that are all 0 or 1.
pub(super) fn junction(all: bool, operands: impl IntoIterator<Item = Expr>) -> Expr {
    let mut kept = Vec::new();
    for operand in operands {
        match operand {
            Expr::Constant(value) if (value != 0) == all => {}
            Expr::Constant(_) => {
                kept.push(operand);
                break;
            }
            Expr::And(inner) if all => kept.extend(inner),
            Expr::Or(inner) if !all => kept.extend(inner),
            _ => kept.push(operand),
        }
    }
    match kept.len() {
        0 => Expr::Constant(all.into()),
        1 => kept.remove(0),
        _ if all => Expr::And(kept),
        _ => Expr::Or(kept),
    }
}

pub(super) fn hull(a: Range, b: Range) -> Range {
    Range { min: a.min.min(b.min), max: a.max.max(b.max) }
}

/// A range that holds every result of `op`.
pub(super) fn result_range(op: BinaryOp, a: Range, b: Range) -> Range {
    let corners = || {
        let results =
            [(a.min, b.min), (a.min, b.max), (a.max, b.min), (a.max, b.max)].map(|(x, y)| op.apply(x, y));
        results
            .into_iter()
            .try_fold(Range { min: i32::MAX, max: i32::MIN }, |all, one| Some(hull(all, Range::single(one?))))
    };
    match op {
        BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::Min | BinaryOp::Max => corners(),
        BinaryOp::Divide if b.min > 0 => corners(),
        BinaryOp::Remainder if b.min > 0 => {
            Some(Range { min: if a.min < 0 { 1 - b.max } else { 0 }, max: b.max - 1 })
        }
        _ => None,
    }
    .unwrap_or(Range::ANY)
}
