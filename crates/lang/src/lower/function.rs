//! Functions and calls. A function's effects are known, so a guard that would change the state is refused.

use std::rc::Rc;

use wireproof_base::{Diagnostic, Span};

use super::types::{Declared, Shape, describe, inhabited, join};
use super::value::{Value, after, unary};
use super::{Frame, Lowerer};
use crate::model::{
    Argument, Code, Expr, Function, Halt, Parameter, Place, Range, Root, Stmt, Type, UnaryOp,
};
use crate::syntax::ast::{self, ExprKind};
use crate::{Result, limits, unsupported};

pub(super) struct Signature {
    pub function: usize,
    parameters: Vec<Formal>,
    returns: Shape,
    /// Whether it changes a variable or a clock other than through its parameters.
    pub writes_state: bool,
    /// Its nesting and its terms, with every call written out, which is how the searches run it.
    depth: usize,
    size: usize,
}

struct Formal {
    declared: Declared,
    /// The local that holds a reference parameter.
    reference: Option<usize>,
    written: bool,
}

pub(super) fn check_count(name: &str, wanted: usize, given: usize, span: Span) -> Result<()> {
    if wanted == given {
        return Ok(());
    }
    let plural = if wanted == 1 { "" } else { "s" };
    Err(Diagnostic::error(span, format!("`{name}` takes {wanted} argument{plural}, but is given {given}")))
}

impl Lowerer<'_> {
    pub(super) fn function(&mut self, function: &ast::Function) -> Result<()> {
        let returns = match self.declared(&function.returns)?.shape {
            Shape::Data(ty) => Shape::Data(inhabited(ty, function.returns.span)?),
            Shape::Clock(_) | Shape::Channel(_) => {
                return Err(Diagnostic::error(
                    function.returns.span,
                    "a function cannot return a clock or a channel",
                ));
            }
            other => other,
        };
        let signature = self.routine(&function.name, returns, &function.parameters, &function.body)?;
        if signature.writes_state && matches!(&*function.name.text, "__ON_CONSTRUCT__" | "__ON_BEGIN__") {
            return Err(unsupported(function.name.span, "changing variables before the search starts"));
        }
        self.declare(&function.name, Value::Function(Rc::new(signature)))
    }

    pub(super) fn routine(
        &mut self,
        name: &ast::Name,
        returns: Shape,
        formals: &[ast::Parameter],
        body: &[ast::Statement],
    ) -> Result<Signature> {
        let frame = Frame { function: Some((name.text.clone(), returns.clone())), ..Frame::default() };
        let range = if let Shape::Data(ty) = &returns { ty.range() } else { None };
        let returns_place = matches!(returns, Shape::Data(_)) && range.is_none();
        let before = self.size;
        let (mut parameters, mut described) = (Vec::new(), Vec::new());
        let (mut body, frame) = self.framed(frame, |this| {
            if returns_place {
                parameters.push(Parameter::Reference {
                    local: this.temporary(&Type::Int(Range::ANY), name.span)?.offset,
                });
            }
            for formal in formals {
                described.push(this.formal(formal, &mut parameters)?);
            }
            this.scoped(|this| this.statements(body))
        })?;
        if returns_place {
            let message = format!("`{}` ends without returning a value", name.text);
            body.push(Stmt::Expr(Expr::Halt { kind: Halt::Fault, message, span: name.span }));
        }
        let writes = |root| frame.writes.iter().any(|(written, _)| *written == root);
        for formal in &mut described {
            formal.written = formal.reference.is_some_and(|local| writes(Root::Reference(local)));
        }
        let writes_state = writes(Root::State) || writes(Root::Clock);
        let (depth, size) = (frame.deepest, frame.called.saturating_add(self.size - before));
        limits::check(depth, limits::CALL_NESTING, "levels of nesting, counted through calls", name.span)?;
        limits::check(size, limits::SIZE, "terms in a function with its calls written out", name.span)?;
        self.model.functions.push(Function {
            name: name.text.to_string(),
            owner: self.owner,
            parameters,
            returns: range,
            code: Code { locals: frame.locals, body },
            span: name.span,
        });
        let function = self.model.functions.len() - 1;
        Ok(Signature { function, parameters: described, returns, writes_state, depth, size })
    }

    fn formal(&mut self, formal: &ast::Parameter, parameters: &mut Vec<Parameter>) -> Result<Formal> {
        let (declared, name) = (self.parameter_type(formal)?, &formal.declarator.name);
        let writable = !declared.prefix.constant;
        let mut reference = None;
        let mut refer = |this: &mut Self| -> Result<Place> {
            let local = this.temporary(&Type::Int(Range::ANY), name.span)?.offset;
            parameters.push(Parameter::Reference { local });
            reference = Some(local);
            Ok(Place::new(Root::Reference(local), 0, name.span))
        };
        let value = match &declared.shape {
            Shape::Data(ty) if formal.by_reference => {
                Value::Data { place: refer(self)?, ty: inhabited(ty.clone(), name.span)?, writable }
            }
            Shape::Clock(indices) if formal.by_reference => Value::Clock(refer(self)?, indices.clone()),
            Shape::Data(ty) => {
                let place = self.temporary(&inhabited(ty.clone(), name.span)?, name.span)?;
                parameters.push(Parameter::Value { local: place.offset, size: ty.size() });
                Value::Data { place, ty: ty.clone(), writable }
            }
            Shape::Ignored => Value::Ignored,
            _ => {
                return Err(Diagnostic::error(
                    formal.ty.span,
                    "a function cannot have a parameter of this type",
                )
                .help("a clock is passed by reference, as in `clock &x`"));
            }
        };
        self.declare(name, value)?;
        Ok(Formal { declared, reference, written: false })
    }

    /// `wanted` says whether the result is used.
    pub(super) fn call(
        &mut self,
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        wanted: bool,
        span: Span,
    ) -> Result<Value> {
        let target = match &callee.kind {
            ExprKind::Field(base, name) => match self.value(base)? {
                queue @ Value::Data { ty: Type::Queue { .. }, .. } => {
                    return self.queue_operation(queue, name, arguments, wanted, span);
                }
                owner => self.field(owner, name, callee.span)?,
            },
            ExprKind::Name(name) if &**name == "abs" && self.find(name).is_none() => {
                check_count(name, 1, arguments.len(), span)?;
                let (operand, range) = self.integer(&arguments[0])?;
                let range = Range { min: 0, max: range.max.saturating_abs().max(range.min.saturating_abs()) };
                return Ok(Value::Number(unary(UnaryOp::Abs, operand, span), Type::Int(range)));
            }
            ExprKind::Name(name) if self.frame.function.as_ref().is_some_and(|(own, _)| own == name) => {
                return Err(Diagnostic::error(span, format!("`{name}` calls itself"))
                    .help("write the recursion as a loop"));
            }
            _ => self.value(callee)?,
        };
        match target {
            Value::Function(signature) => self.invoke(&signature, arguments, span),
            Value::Family(family) => {
                check_count(
                    self.model.sources.slice(callee.span),
                    family.parameters.len(),
                    arguments.len(),
                    span,
                )?;
                let mut key = Vec::new();
                for (argument, ty) in arguments.iter().zip(&family.parameters) {
                    key.extend(self.constant_slots(argument, ty, false)?);
                }
                Ok(Value::Instance(family.members[&key].clone()))
            }
            Value::Channel(channel, mut given) if given.len() == self.model.channels[channel].subscripts => {
                let carried = self.model.channels[channel].parameters[given.len()..].to_vec();
                check_count(&self.model.channels[channel].name, carried.len(), arguments.len(), span)?;
                for (argument, ty) in arguments.iter().zip(&carried) {
                    let value = self.value_as(argument, ty)?;
                    given.extend(self.slots(value, argument.span)?);
                }
                Ok(Value::Channel(channel, given))
            }
            Value::Ignored => self.ignored(arguments, span),
            other => Err(other.is_not("a function", callee.span)),
        }
    }

    fn invoke(&mut self, signature: &Signature, given: &[ast::Expr], span: Span) -> Result<Value> {
        let function = signature.function;
        check_count(&self.model.functions[function].name, signature.parameters.len(), given.len(), span)?;
        self.frame.deepest = self.frame.deepest.max(self.frame.nesting + signature.depth);
        self.frame.called = self.frame.called.saturating_add(signature.size);
        let writes = self.frame.writes.len();
        if signature.writes_state {
            self.frame.writes.push((Root::State, span));
        }
        let mut arguments = Vec::new();
        for (formal, expr) in signature.parameters.iter().zip(given) {
            arguments.extend(self.argument(formal, expr)?);
        }
        Ok(match &signature.returns {
            Shape::Data(ty) if ty.range().is_some() => {
                Value::Number(Expr::Call { function, arguments, span }, ty.clone())
            }
            Shape::Data(ty) => {
                let result = self.temporary(ty, span)?;
                arguments.insert(0, Argument::Place(result.clone()));
                Value::read_only(after(vec![Expr::Call { function, arguments, span }], result), ty.clone())
            }
            Shape::Ignored => self.ignored_since(writes, span)?,
            _ => Value::Effect(Expr::Call { function, arguments, span }),
        })
    }

    fn argument(&mut self, formal: &Formal, expr: &ast::Expr) -> Result<Option<Argument>> {
        let span = expr.span;
        let ty = match &formal.declared.shape {
            Shape::Data(ty) => ty,
            Shape::Clock(indices) => {
                let place = self.clock_argument(expr, indices)?;
                self.frame.writes.extend(formal.written.then_some((place.root, span)));
                return Ok(Some(Argument::Place(place)));
            }
            _ => return self.ignored([expr], span).map(|_| None),
        };
        if formal.reference.is_none() {
            return Ok(Some(match self.value_as(expr, ty)? {
                Value::Data { place, ty, .. } if ty.range().is_none() => Argument::Place(place),
                value => Argument::Value(self.single(value, "a value", span)?.0),
            }));
        }
        let value = if matches!(expr.kind, ExprKind::Braces(..)) {
            self.value_as(expr, ty)?
        } else {
            self.value(expr)?
        };
        Ok(Some(Argument::Place(match value {
            Value::Data { ty: ref found, .. } if join(found, ty).is_some() && formal.written => {
                self.written(value, span)?.0
            }
            Value::Data { place, ty: found, .. } if join(&found, ty).is_some() => place,
            other if formal.written => {
                return Err(other.is_not(&format!("a variable that is {}", describe(ty)), span));
            }
            other => {
                let (value, place) = (self.convert(other, ty, span)?, self.temporary(ty, span)?);
                after(vec![self.store(place.clone(), value, span)?], place)
            }
        })))
    }

    pub(super) fn clock_argument(&mut self, expr: &ast::Expr, indices: &[Type]) -> Result<Place> {
        match self.value(expr)? {
            Value::Clock(place, found) if same_dimensions(&found, indices) => Ok(place),
            other if indices.is_empty() => Err(other.is_not("a clock", expr.span)),
            other => Err(other.is_not("an array of clocks of the parameter's size", expr.span)),
        }
    }
}

pub(super) fn same_dimensions(a: &[Type], b: &[Type]) -> bool {
    let alike =
        |(a, b): (&Type, &Type)| join(a, b).is_some() && super::types::count(a) == super::types::count(b);
    a.len() == b.len() && a.iter().zip(b).all(alike)
}
