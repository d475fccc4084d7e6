//! Works out constants, which may call functions. All evaluation in one model shares one limit on steps.

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::types::ranges;
use super::value::Value;
use crate::model::{Argument, Expr, Model, Parameter, Place, Quantifier, Range, Root, Stmt, Type};
use crate::syntax::ast;
use crate::{Result, limits};

#[derive(Clone, Copy)]
enum Cell {
    Unset,
    Value(i32),
    Reference(Address),
}

/// A local's offset counts from the bottom of the stack.
#[derive(Clone, Copy)]
struct Address(Root, usize);

enum Flow {
    Next,
    Break,
    Continue,
    Return(i32),
}

struct Machine<'a> {
    model: &'a Model,
    stack: Vec<(Cell, Range)>,
    base: usize,
    steps: &'a mut usize,
    /// Whether variables can be read, at their initial values.
    reads_state: bool,
    span: Span,
}

fn out_of_range(what: &str, value: i32, range: Range, span: Span) -> Diagnostic {
    Diagnostic::error(
        span,
        format!("{what} {value} is outside the range from {} to {}", range.min, range.max),
    )
}

fn within(value: i32, range: Range, span: Span) -> Result<i32> {
    if range.contains(value) { Ok(value) } else { Err(out_of_range("the value", value, range, span)) }
}

impl Lowerer<'_> {
    fn machine(&mut self, reads_state: bool, span: Span) -> Machine<'_> {
        self.steps += self.frame.locals.len() / 8;
        let stack = self.frame.locals.iter().map(|&range| (Cell::Unset, range)).collect();
        Machine { model: &self.model, stack, base: 0, steps: &mut self.steps, reads_state, span }
    }

    pub(super) fn evaluate(&mut self, expr: &Expr, span: Span) -> Result<i32> {
        match expr {
            Expr::Constant(value) | Expr::Argument(value) => Ok(*value),
            _ => self.machine(false, span).value(expr),
        }
    }

    pub(super) fn constant(&mut self, expr: &ast::Expr) -> Result<i32> {
        Ok(self.constant_slots(expr, &Type::Int(Range::ANY), false)?[0])
    }

    /// The slots of a value of type `ty`, each within its range.
    pub(super) fn constant_slots(
        &mut self,
        expr: &ast::Expr,
        ty: &Type,
        reads_state: bool,
    ) -> Result<Vec<i32>> {
        let (pool, locals, writes) =
            (self.model.pool.len(), self.frame.locals.len(), self.frame.writes.len());
        let slots = match self.value_as(expr, ty)? {
            value if let Some(known) = value.known() => vec![known],
            Value::Data { place, .. } => {
                let mut machine = self.machine(reads_state, expr.span);
                let address = machine.address(&place)?;
                machine.read_all(address, ty.size(), place.span)?
            }
            value => {
                let (code, _) = self.single(value, "a constant", expr.span)?;
                vec![self.machine(reads_state, expr.span).value(&code)?]
            }
        };
        self.model.pool.truncate(pool);
        self.frame.locals.truncate(locals);
        self.frame.writes.truncate(writes);
        slots.into_iter().zip(ranges(ty)).map(|(value, range)| within(value, range, expr.span)).collect()
    }
}

impl Machine<'_> {
    fn tick(&mut self, steps: usize) -> Result<()> {
        *self.steps += steps;
        limits::check(*self.steps, limits::STEPS, "steps to work out constants", self.span)
            .map_err(|error| error.help("a loop that it runs may never end"))
    }

    fn varies(&self, cause: Span) -> Diagnostic {
        Diagnostic::error(self.span, "this must be known when the model is loaded")
            .help(format!("`{}` is not a constant", self.model.sources.slice(cause)))
    }

    fn address(&mut self, place: &Place) -> Result<Address> {
        if let Some(prelude) = &place.prelude {
            self.value(prelude)?;
        }
        let Address(root, mut offset) = match place.root {
            Root::Local => Address(Root::Local, self.base),
            Root::Reference(local) => match self.stack[self.base + local].0 {
                Cell::Reference(address) => address,
                _ => return Err(self.varies(place.span)),
            },
            root => Address(root, 0),
        };
        for index in &place.indices {
            let value = self.value(&index.value)?;
            if !index.range.contains(value) {
                return Err(out_of_range("the index", value, index.range, place.span));
            }
            offset += value.abs_diff(index.range.min) as usize * index.stride;
        }
        Ok(Address(root, offset + place.offset))
    }

    fn read(&self, Address(root, offset): Address, span: Span) -> Result<i32> {
        match root {
            Root::Constant => Ok(self.model.pool[offset]),
            Root::State if self.reads_state => Ok(self.model.slots[offset].initial),
            Root::Local if let Cell::Value(value) = self.stack[offset].0 => Ok(value),
            _ => Err(self.varies(span)),
        }
    }

    fn read_all(&mut self, Address(root, offset): Address, size: usize, span: Span) -> Result<Vec<i32>> {
        self.tick(size)?;
        (offset..offset + size).map(|offset| self.read(Address(root, offset), span)).collect()
    }

    fn fetch(&mut self, place: &Place, size: usize) -> Result<Vec<i32>> {
        let address = self.address(place)?;
        self.read_all(address, size, place.span)
    }

    fn write(&mut self, Address(root, offset): Address, values: &[i32], span: Span) -> Result<()> {
        if root != Root::Local {
            return Err(self.varies(span));
        }
        for ((cell, range), &value) in self.stack[offset..].iter_mut().zip(values) {
            *cell = Cell::Value(within(value, *range, span)?);
        }
        Ok(())
    }

    fn value(&mut self, expr: &Expr) -> Result<i32> {
        self.tick(1)?;
        let undefined =
            |span: &Span| Diagnostic::error(*span, "this overflows, divides by zero or shifts too far");
        Ok(match expr {
            Expr::Constant(value) | Expr::Argument(value) => *value,
            Expr::Load(place) => {
                let address = self.address(place)?;
                self.read(address, place.span)?
            }
            Expr::Unary(op, operand, span) => {
                op.apply(self.value(operand)?).ok_or_else(|| undefined(span))?
            }
            Expr::Binary(op, pair, span) => {
                op.apply(self.value(&pair[0])?, self.value(&pair[1])?).ok_or_else(|| undefined(span))?
            }
            Expr::Compare(op, pair) => op.holds(self.value(&pair[0])?, self.value(&pair[1])?).into(),
            Expr::And(parts) | Expr::Or(parts) => {
                let all = matches!(expr, Expr::And(_));
                for part in parts {
                    if (self.value(part)? != 0) != all {
                        return Ok((!all).into());
                    }
                }
                all.into()
            }
            Expr::Conditional(parts) => {
                let holds = self.value(&parts[0])? != 0;
                self.value(&parts[if holds { 1 } else { 2 }])?
            }
            Expr::Sequence(parts) => parts.iter().try_fold(0, |_, part| self.value(part))?,
            Expr::Quantified { quantifier, local, range, body, span } => {
                let mut total = i32::from(*quantifier == Quantifier::Forall);
                for bound in range.values() {
                    self.stack[self.base + local].0 = Cell::Value(bound);
                    match (quantifier, self.value(body)?) {
                        (Quantifier::Sum, term) => {
                            total = total.checked_add(term).ok_or_else(|| undefined(span))?
                        }
                        (_, truth) if truth != total => return Ok(truth),
                        _ => {}
                    }
                }
                total
            }
            Expr::Assign { place, op, value, gives_old, span } => {
                let (address, mut new) = (self.address(place)?, self.value(value)?);
                let mut old = new;
                if let Some(op) = op {
                    old = self.read(address, place.span)?;
                    new = op.apply(old, new).ok_or_else(|| undefined(span))?;
                }
                self.write(address, &[new], *span)?;
                if *gives_old { old } else { new }
            }
            Expr::Copy { to, from, size, span } => {
                let (address, values) = (self.address(to)?, self.fetch(from, *size)?);
                self.write(address, &values, *span).map(|()| 0)?
            }
            Expr::Same { left, right, size } => {
                (self.fetch(left, *size)? == self.fetch(right, *size)?).into()
            }
            Expr::Call { function, arguments, span } => self.call(*function, arguments, *span)?,
            Expr::Halt { message, span, .. } => return Err(Diagnostic::error(*span, message)),
            Expr::SetClock { .. } | Expr::ClockCompare { .. } | Expr::At { .. } | Expr::Deadlock => {
                return Err(self.varies(self.span));
            }
        })
    }

    fn call(&mut self, function: usize, arguments: &[Argument], span: Span) -> Result<i32> {
        let function = &self.model.functions[function];
        let base = self.stack.len();
        self.tick(function.code.locals.len())?;
        self.stack.extend(function.code.locals.iter().map(|&range| (Cell::Unset, range)));
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            let (local, values) = match (*parameter, argument) {
                (Parameter::Reference { local }, Argument::Place(place)) => {
                    self.stack[base + local].0 = Cell::Reference(self.address(place)?);
                    continue;
                }
                (Parameter::Value { local, size }, Argument::Place(place)) => {
                    (local, self.fetch(place, size)?)
                }
                (Parameter::Value { local, .. } | Parameter::Reference { local }, Argument::Value(value)) => {
                    (local, vec![self.value(value)?])
                }
            };
            self.write(Address(Root::Local, base + local), &values, span)?;
        }
        let caller = std::mem::replace(&mut self.base, base);
        let flow = self.run(&function.code.body)?;
        self.base = caller;
        self.stack.truncate(base);
        match (flow, function.returns) {
            (_, None) => Ok(0),
            (Flow::Return(value), Some(range)) => within(value, range, span),
            _ => Err(Diagnostic::error(
                function.span,
                format!("`{}` ends without returning a value", function.name),
            )),
        }
    }

    /// Runs the body of a loop, and says how the loop ends if it does.
    fn round(&mut self, body: &[Stmt]) -> Result<Option<Flow>> {
        self.tick(1)?;
        Ok(match self.run(body)? {
            Flow::Next | Flow::Continue => None,
            Flow::Break => Some(Flow::Next),
            returned => Some(returned),
        })
    }

    fn run(&mut self, code: &[Stmt]) -> Result<Flow> {
        for statement in code {
            let mut flow = None;
            match statement {
                Stmt::Expr(expr) => self.value(expr).map(drop)?,
                Stmt::If { condition, then, otherwise, .. } => {
                    let holds = self.value(condition)? != 0;
                    flow = Some(self.run(if holds { then } else { otherwise })?);
                }
                Stmt::Loop { condition, body, step, tests_first, .. } => {
                    let mut tests = *tests_first;
                    while flow.is_none() && (!tests || self.value(condition)? != 0) {
                        (tests, flow) = (true, self.round(body)?);
                        if let (None, Some(step)) = (&flow, step) {
                            self.value(step)?;
                        }
                    }
                }
                Stmt::Each { local, range, body } => {
                    let mut values = range.values();
                    while let (None, Some(value)) = (&flow, values.next()) {
                        self.stack[self.base + local].0 = Cell::Value(value);
                        flow = self.round(body)?;
                    }
                }
                Stmt::Break => return Ok(Flow::Break),
                Stmt::Continue => return Ok(Flow::Continue),
                Stmt::Return(None, _) => return Ok(Flow::Return(0)),
                Stmt::Return(Some(value), _) => return Ok(Flow::Return(self.value(value)?)),
            }
            if let Some(flow @ (Flow::Break | Flow::Continue | Flow::Return(_))) = flow {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }
}
