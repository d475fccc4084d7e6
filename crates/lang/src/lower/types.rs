//! Types as they are declared, and which of them go together.

use std::collections::HashSet;
use std::sync::Arc;

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::value::{Value, hull};
use crate::model::{Expr, Range, Type};
use crate::syntax::ast::{self, Dimension, ExprKind, Prefix, TypeKind};
use crate::{Result, limits};

/// The range of `int`, except in constants.
const INT: Range = Range { min: -32768, max: 32767 };

#[derive(Clone)]
pub(super) enum Shape {
    Void,
    Data(Type),
    /// With the index types of its dimensions.
    Clock(Vec<Type>),
    Channel(Vec<Type>),
    Ignored,
}

#[derive(Clone)]
pub(super) struct Declared {
    pub shape: Shape,
    pub prefix: Prefix,
}

impl Declared {
    pub fn of(shape: Shape) -> Declared {
        Declared { shape, prefix: Prefix::default() }
    }

    pub fn data(self, span: Span) -> Result<Type> {
        match self.shape {
            Shape::Data(ty) => Ok(ty),
            Shape::Ignored => Err(Value::Ignored.is_not("", span)),
            _ => {
                Err(Diagnostic::error(span, "expected a type of data")
                    .help("it cannot hold clocks or channels"))
            }
        }
    }
}

pub(super) fn describe(ty: &Type) -> String {
    match ty {
        Type::Int(_) => "an integer".into(),
        Type::Bool => "a boolean".into(),
        Type::Scalar { set, .. } => format!("a scalar of set {}", set + 1),
        Type::Enum(names) => format!("one of {{{}}}", names.join(", ")),
        Type::Array { index, element } => format!("an array of {}, each {}", count(index), describe(element)),
        Type::Record(fields) => {
            format!("a record {{{}}}", fields.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(", "))
        }
        Type::Queue { capacity, element } => {
            format!("a queue of up to {capacity}, each {}", describe(element))
        }
    }
}

/// The values of a type that is known to take one slot.
pub(super) fn range(ty: &Type) -> Range {
    ty.range().unwrap_or(Range::ANY)
}

pub(super) fn count(index: &Type) -> usize {
    range(index).count() as usize
}

/// The number of elements in an array with these index types.
pub(super) fn elements(indices: &[Type]) -> usize {
    indices.iter().fold(1, |all, index| all.saturating_mul(count(index)))
}

pub(super) fn ranges(ty: &Type) -> Vec<Range> {
    let mut ranges = Vec::new();
    ty.flatten(&mut ranges);
    ranges
}

/// The narrowest type that holds the values of both, if their slots mean the same.
pub(super) fn join(a: &Type, b: &Type) -> Option<Type> {
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Type::Int(a), Type::Int(b)) => Type::Int(hull(*a, *b)),
        (Type::Array { index, element }, Type::Array { index: other_index, element: other }) => {
            join(index, other_index).filter(|_| count(index) == count(other_index))?;
            Type::Array { index: index.clone(), element: Arc::new(join(element, other)?) }
        }
        (Type::Record(a), Type::Record(b)) if a.len() == b.len() => {
            let field = |((name, a), (other, b)): (&(String, Type), &(String, Type))| {
                Some((name.clone(), join(a, b).filter(|_| name == other)?))
            };
            Type::Record(a.iter().zip(b.iter()).map(field).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// Appends the value that a variable without an initialiser has: 0, or the lowest if 0 is out of range.
pub(super) fn defaults(ty: &Type, values: &mut Vec<i32>) {
    match ty {
        Type::Array { index, element } => (0..count(index)).for_each(|_| defaults(element, values)),
        Type::Record(fields) => fields.iter().for_each(|(_, ty)| defaults(ty, values)),
        Type::Queue { .. } => values.extend(ranges(ty).iter().map(|range| range.min)),
        _ => values.push(if range(ty).contains(0) { 0 } else { range(ty).min }),
    }
}

fn depth(ty: &Type) -> usize {
    match ty {
        Type::Array { element, .. } | Type::Queue { element, .. } => 1 + depth(element),
        Type::Record(fields) => 1 + fields.iter().map(|(_, ty)| depth(ty)).max().unwrap_or(0),
        _ => 0,
    }
}

/// The number of fields and leaves in the description of a type, which bounds the time to walk it.
pub(super) fn weight(ty: &Type) -> usize {
    match ty {
        Type::Array { element, .. } | Type::Queue { element, .. } => 1 + weight(element),
        Type::Record(fields) => fields.iter().map(|(_, ty)| weight(ty)).sum(),
        _ => 1,
    }
}

/// Refuses a type without values, which only a quantifier, a loop or a `select` can use.
pub(super) fn inhabited(ty: Type, span: Span) -> Result<Type> {
    match ty {
        Type::Int(Range { min, max }) if min > max => {
            Err(Diagnostic::error(span, format!("the range from {min} to {max} is empty")))
        }
        _ => Ok(ty),
    }
}

impl Lowerer<'_> {
    fn bounded(&mut self, ty: Type, span: Span) -> Result<Type> {
        self.spend(weight(&ty), span)?;
        limits::check(depth(&ty), limits::DEPTH, "types within each other", span)?;
        limits::check(ty.size(), limits::SLOTS, "integers in one type", span)?;
        Ok(ty)
    }

    fn positive(&mut self, size: &ast::Expr, what: &str) -> Result<i32> {
        match self.constant(size)? {
            size @ 1.. => Ok(size),
            other => {
                Err(Diagnostic::error(size.span, format!("{what} must be at least 1, but this is {other}")))
            }
        }
    }

    pub(super) fn declared(&mut self, ty: &ast::Type) -> Result<Declared> {
        let mut prefix = ty.prefix;
        let shape = match &ty.kind {
            TypeKind::Void => Shape::Void,
            TypeKind::Double => Shape::Ignored,
            TypeKind::Clock if prefix.hybrid => Shape::Ignored,
            TypeKind::Clock => Shape::Clock(Vec::new()),
            TypeKind::Channel => Shape::Channel(Vec::new()),
            TypeKind::Bool => Shape::Data(Type::Bool),
            TypeKind::Int => Shape::Data(Type::Int(if prefix.constant { Range::ANY } else { INT })),
            TypeKind::Range(low, high) => {
                Shape::Data(Type::Int(Range { min: self.constant(low)?, max: self.constant(high)? }))
            }
            TypeKind::Scalar(size) => {
                let size = self.positive(size, "the size of a scalar set")? as u32;
                self.scalar_sets += 1;
                Shape::Data(Type::Scalar { set: self.scalar_sets - 1, size })
            }
            TypeKind::Enum(names) => Shape::Data(self.enumeration(names, ty.span)?),
            TypeKind::Struct(fields) => Shape::Data(self.record(fields, ty.span)?),
            TypeKind::Queue(element, capacity) => {
                let element = Arc::new(inhabited(self.declared(element)?.data(element.span)?, element.span)?);
                let capacity = self.positive(capacity, "the capacity of a queue")? as u32;
                Shape::Data(self.bounded(Type::Queue { capacity, element }, ty.span)?)
            }
            TypeKind::Named(name) => match self.lookup(&name.text, name.span)? {
                Value::Type(named) => {
                    prefix.constant |= named.prefix.constant;
                    prefix.meta |= named.prefix.meta;
                    prefix.urgent |= named.prefix.urgent;
                    prefix.broadcast |= named.prefix.broadcast;
                    named.shape
                }
                other => return Err(other.is_not("a type", name.span)),
            },
        };
        if (prefix.urgent || prefix.broadcast) && !matches!(shape, Shape::Channel(_)) {
            return Err(Diagnostic::error(ty.span, "only a channel can be `urgent` or `broadcast`"));
        }
        if (prefix.constant || prefix.meta) && matches!(shape, Shape::Clock(_) | Shape::Channel(_)) {
            return Err(Diagnostic::error(ty.span, "a clock or a channel cannot be `const` or `meta`"));
        }
        Ok(Declared { shape, prefix })
    }

    fn enumeration(&mut self, names: &[ast::Name], span: Span) -> Result<Type> {
        if names.is_empty() {
            return Err(Diagnostic::error(span, "an enumeration needs at least one name"));
        }
        self.spend(names.len(), span)?;
        let ty = Type::Enum(names.iter().map(|name| name.text.to_string()).collect());
        for (value, name) in (0..).zip(names) {
            self.declare_used(name, Value::Number(Expr::Constant(value), ty.clone()))?;
        }
        Ok(ty)
    }

    fn record(&mut self, groups: &[ast::Variables], span: Span) -> Result<Type> {
        let (mut fields, mut seen) = (Vec::new(), HashSet::new());
        for group in groups {
            let base = self.declared(&group.ty)?;
            for ast::Declarator { name, dimensions, initial, .. } in &group.declarators {
                if let Some(initial) = initial {
                    return Err(Diagnostic::error(initial.span, "a field cannot have an initial value"));
                }
                if !seen.insert(&name.text) {
                    return Err(Diagnostic::error(
                        name.span,
                        format!("the field `{}` is declared twice", name.text),
                    ));
                }
                let ty = self.with_dimensions(base.clone(), dimensions, name.span)?.data(group.ty.span)?;
                self.spend(weight(&ty), name.span)?;
                fields.push((name.text.to_string(), inhabited(ty, group.ty.span)?));
            }
        }
        if fields.is_empty() {
            return Err(Diagnostic::error(span, "a record needs at least one field"));
        }
        self.bounded(Type::Record(fields.into()), span)
    }

    fn index_type(&mut self, dimension: &Dimension) -> Result<Type> {
        let (declared, span) = match dimension {
            Dimension::Type(ty) => (self.declared(ty)?, ty.span),
            Dimension::Size(size) => match &size.kind {
                ExprKind::Name(name) if let Value::Type(declared) = self.lookup(name, size.span)? => {
                    (declared, size.span)
                }
                _ => {
                    return Ok(Type::Int(Range {
                        min: 0,
                        max: self.positive(size, "the size of an array")? - 1,
                    }));
                }
            },
        };
        inhabited(enumerable(declared, span)?, span)
    }

    pub(super) fn with_dimensions(
        &mut self,
        mut declared: Declared,
        dimensions: &[Dimension],
        span: Span,
    ) -> Result<Declared> {
        for dimension in dimensions.iter().rev() {
            let index = self.index_type(dimension)?;
            match &mut declared.shape {
                Shape::Data(ty) => {
                    let element = Arc::new(inhabited(ty.clone(), span)?);
                    *ty = self.bounded(Type::Array { index: Arc::new(index), element }, span)?;
                }
                Shape::Clock(indices) | Shape::Channel(indices) => {
                    indices.insert(0, index);
                    limits::check(indices.len(), limits::DEPTH, "dimensions", span)?;
                    limits::check(elements(indices), limits::SLOTS, "elements in one array", span)?;
                }
                Shape::Void | Shape::Ignored => {}
            }
        }
        Ok(declared)
    }

    pub(super) fn parameter_type(&mut self, parameter: &ast::Parameter) -> Result<Declared> {
        let base = self.declared(&parameter.ty)?;
        self.with_dimensions(base, &parameter.declarator.dimensions, parameter.declarator.name.span)
    }

    /// The type of a `select`, of a parameter of an action, or of an observer's key.
    pub(super) fn binder_type(&mut self, binder: &ast::Binder) -> Result<Type> {
        let base = self.declared(&binder.ty)?;
        self.with_dimensions(base, &binder.dimensions, binder.name.span)?.data(binder.ty.span)
    }

    /// The type that a quantifier or a loop runs over.
    pub(super) fn domain(&mut self, binder: &ast::Binder) -> Result<Type> {
        enumerable(self.declared(&binder.ty)?, binder.ty.span)
    }
}

fn enumerable(declared: Declared, span: Span) -> Result<Type> {
    match declared.shape {
        Shape::Data(ty) if ty.range().is_some() => Ok(ty),
        _ => Err(Diagnostic::error(span, "expected a range of integers, a scalar set or an enumeration")),
    }
}
