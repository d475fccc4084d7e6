//! Evaluates the typed model's code directly, on exact clock values.

use wireproof_base::Span;
use wireproof_lang::model::{
    Argument, BinaryOp, Condition, Expr, Model, Parameter, Place, Quantifier, Range, Root, Stmt,
};

use super::{Plain, State};
use crate::fault::MAX_ITERATIONS;
use crate::{Cause, Fault};

/// Why evaluation did not finish.
pub(super) enum Stop {
    Fault(Box<Fault>),
    /// It read this slot of the edge's binders, which has no value yet.
    Needs(usize),
}

impl From<Box<Fault>> for Stop {
    fn from(fault: Box<Fault>) -> Stop {
        Stop::Fault(fault)
    }
}

type Outcome<T> = Result<T, Stop>;

#[derive(Clone, Copy)]
struct Pointer(Root, usize);

enum Flow {
    Next,
    Break,
    Continue,
    Return(i32),
}

#[derive(Default)]
struct Frame {
    base: usize,
    references: Vec<(usize, Pointer)>,
    returns: Option<Range>,
}

pub(super) struct Evaluator<'e> {
    plain: &'e Plain<'e>,
    model: &'e Model,
    pub state: std::borrow::Cow<'e, State>,
    stack: Vec<(Option<i32>, Range)>,
    frame: Frame,
    iterations: u32,
    /// The constants that clocks have been set to, or moved by.
    offsets: Vec<i64>,
}

impl<'e> Evaluator<'e> {
    pub fn new(plain: &'e Plain, state: &'e State) -> Self {
        let (state, frame) = (std::borrow::Cow::Borrowed(state), Frame::default());
        Evaluator {
            plain,
            model: plain.model,
            state,
            stack: Vec::new(),
            frame,
            iterations: 0,
            offsets: Vec::new(),
        }
    }

    /// Starts on code with these locals, of which the first are `binders`.
    pub fn enter(&mut self, locals: &[Range], binders: &[Option<i32>]) -> &mut Self {
        let value =
            |(slot, &range): (usize, &Range)| (binders.get(slot).copied().unwrap_or(Some(range.min)), range);
        (self.stack, self.frame) = (locals.iter().enumerate().map(value).collect(), Frame::default());
        self
    }

    pub fn is_invariant(&mut self) -> Outcome<bool> {
        for (index, process) in self.model.processes.iter().enumerate() {
            let invariant = &process.locations[self.state.locations[index]].invariant;
            if !self.enter(&invariant.locals, &[]).test(&invariant.body)?.unwrap_or(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the clocks satisfy a guard or an invariant, or `None` if the data does not. The tests of data
    /// come first, so no clock test protects one.
    pub fn test(&mut self, conditions: &[Condition]) -> Outcome<Option<bool>> {
        for condition in conditions {
            if !self.data_allows(&condition.test)? {
                return Ok(None);
            }
        }
        let timely = |holds, condition: &Condition| Ok(self.clocks_allow(&condition.test)? && holds);
        conditions.iter().try_fold(true, timely).map(Some)
    }

    fn data_allows(&mut self, test: &Expr) -> Outcome<bool> {
        match test {
            Expr::And(list) => list.iter().try_fold(true, |holds, part| Ok(holds && self.data_allows(part)?)),
            _ => Ok(is_timed(test) || self.holds(test)?),
        }
    }

    fn clocks_allow(&mut self, test: &Expr) -> Outcome<bool> {
        match test {
            Expr::And(list) => {
                list.iter().try_fold(true, |holds, part| Ok(self.clocks_allow(part)? && holds))
            }
            Expr::Or(list) if is_timed(test) => {
                let data = list.iter().filter(|part| !is_timed(part));
                let mut parts = data.chain(list.iter().filter(|part| is_timed(part)));
                parts.try_fold(false, |holds, part| Ok(holds || self.holds(part)?))
            }
            _ => Ok(!is_timed(test) || self.holds(test)?),
        }
    }

    fn locate(&mut self, place: &Place) -> Outcome<Pointer> {
        if let Some(prelude) = &place.prelude {
            self.value(prelude)?;
        }
        let Pointer(root, mut slot) = match place.root {
            Root::Local => Pointer(Root::Local, self.frame.base),
            Root::Reference(local) => {
                self.frame
                    .references
                    .iter()
                    .find(|entry| entry.0 == local)
                    .expect("a reference is a parameter")
                    .1
            }
            root => Pointer(root, 0),
        };
        for index in &place.indices {
            let value = self.value(&index.value)?;
            if !index.range.contains(value) {
                return Err(Cause::BadIndex(value, index.range).at(place.span).into());
            }
            slot += (value - index.range.min) as usize * index.stride;
        }
        Ok(Pointer(root, slot + place.offset))
    }

    fn read(&self, Pointer(root, slot): Pointer) -> Outcome<i32> {
        match root {
            Root::State => Ok(self.state.slots[slot]),
            Root::Constant => Ok(self.model.pool[slot]),
            _ => self.stack[slot].0.ok_or(Stop::Needs(slot)),
        }
    }

    fn write(&mut self, Pointer(root, slot): Pointer, value: i32, span: Span) -> Outcome<()> {
        if root == Root::State {
            self.state.to_mut().slots[slot] = within(value, self.model.slots[slot].range, span)?;
        } else {
            self.stack[slot].0 = Some(within(value, self.stack[slot].1, span)?);
        }
        Ok(())
    }

    fn copy(&mut self, to: Pointer, from: Pointer, size: usize, span: Span) -> Outcome<()> {
        (0..size).try_for_each(|slot| self.write(to.after(slot), self.read(from.after(slot))?, span))
    }

    fn clock(&mut self, place: Option<&Place>) -> Outcome<Option<usize>> {
        place.map(|place| Ok(self.locate(place)?.1)).transpose()
    }

    fn reading(&self, clock: Option<usize>) -> i64 {
        clock.map_or(0, |clock| self.state.clocks[clock])
    }

    pub fn holds(&mut self, expr: &Expr) -> Outcome<bool> {
        Ok(self.value(expr)? != 0)
    }

    /// Whether some operand has the truth `decisive`.
    fn finds(&mut self, operands: &[Expr], decisive: bool) -> Outcome<bool> {
        for operand in operands {
            if self.holds(operand)? == decisive {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn value(&mut self, expr: &Expr) -> Outcome<i32> {
        Ok(match expr {
            Expr::Constant(value) | Expr::Argument(value) => *value,
            Expr::Load(place) => self.locate(place).and_then(|pointer| self.read(pointer))?,
            Expr::Unary(op, value, span) => {
                op.apply(self.value(value)?).ok_or_else(|| Cause::Overflow.at(*span))?
            }
            Expr::Binary(op, pair, span) => apply(*op, self.value(&pair[0])?, self.value(&pair[1])?, *span)?,
            Expr::Compare(op, pair) => op.holds(self.value(&pair[0])?, self.value(&pair[1])?).into(),
            Expr::And(list) => (!self.finds(list, false)?).into(),
            Expr::Or(list) => self.finds(list, true)?.into(),
            Expr::Conditional(three) => {
                let branch = if self.holds(&three[0])? { 1 } else { 2 };
                self.value(&three[branch])?
            }
            Expr::Sequence(list) => list.iter().try_fold(0, |_, expr| self.value(expr))?,
            Expr::Quantified { quantifier, local, range, body, span } => {
                let mut sum = 0;
                for value in range.values() {
                    self.stack[self.frame.base + local].0 = Some(value);
                    match (quantifier, self.value(body)?) {
                        (Quantifier::Forall, 0) => return Ok(0),
                        (Quantifier::Exists, term) if term != 0 => return Ok(1),
                        (Quantifier::Sum, term) => sum = apply(BinaryOp::Add, sum, term, *span)?,
                        _ => {}
                    }
                }
                if *quantifier == Quantifier::Forall { 1 } else { sum }
            }
            Expr::Assign { place, op, value, gives_old, span } => {
                let (pointer, value) = (self.locate(place)?, self.value(value)?);
                let old = self.read(pointer)?;
                let new = op.map_or(Ok(value), |op| apply(op, old, value, *span))?;
                self.write(pointer, new, *span)?;
                if *gives_old { old } else { new }
            }
            Expr::Copy { to, from, size, span } => {
                let (to, from) = (self.locate(to)?, self.locate(from)?);
                self.copy(to, from, *size, *span).map(|()| 0)?
            }
            Expr::Same { left, right, size } => {
                let (left, right) = (self.locate(left)?, self.locate(right)?);
                for slot in 0..*size {
                    if self.read(left.after(slot))? != self.read(right.after(slot))? {
                        return Ok(0);
                    }
                }
                1
            }
            Expr::Call { function, arguments, span } => self.call(*function, arguments, *span)?,
            Expr::SetClock { clock, from, value, span } => {
                let (clock, from, value) =
                    (self.locate(clock)?.1, self.clock(from.as_deref())?, self.value(value)?);
                if value < 0 {
                    return Err(Cause::NegativeClock(value).at(*span).into());
                }
                let reading = self.reading(from) + i64::from(value) * self.plain.ticks;
                self.state.to_mut().clocks[clock] = reading;
                self.offsets.push(i64::from(value) * self.plain.ticks);
                0
            }
            Expr::ClockCompare { clock, minus, op, bound, .. } => {
                let (clock, minus) = (self.clock(Some(clock))?, self.clock(minus.as_deref())?);
                let bound = i64::from(self.value(bound)?) * self.plain.ticks;
                let difference = self.reading(clock) - self.reading(minus);
                if let Some(thresholds) = &mut *self.plain.thresholds.borrow_mut() {
                    // Either clock may stand still under a delay, because the step being tried sets it.
                    let offsets = self.offsets.iter().chain(&[0]);
                    thresholds
                        .extend(offsets.flat_map(|offset| [bound - offset, bound + offset, offset - bound]));
                }
                op.holds(difference, bound).into()
            }
            Expr::At { process, location } => (self.state.locations[*process] == *location).into(),
            Expr::Deadlock => self.plain.is_deadlocked(&self.state)?.into(),
            Expr::Halt { kind, message, span } => {
                return Err(Cause::Halt(*kind, message.clone()).at(*span).into());
            }
        })
    }

    fn call(&mut self, function: usize, arguments: &[Argument], span: Span) -> Outcome<i32> {
        let function = &self.model.functions[function];
        let mut frame = Frame { base: self.stack.len(), references: Vec::new(), returns: function.returns };
        self.stack.extend(function.code.locals.iter().map(|&range| (Some(range.min), range)));
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            let (Parameter::Value { local, .. } | Parameter::Reference { local }) = *parameter;
            let own = Pointer(Root::Local, frame.base + local);
            match (*parameter, argument) {
                (_, Argument::Value(value)) => {
                    self.value(value).and_then(|value| self.write(own, value, span))?;
                    frame.references.push((local, own));
                }
                (Parameter::Value { size, .. }, Argument::Place(place)) => {
                    self.locate(place).and_then(|from| self.copy(own, from, size, span))?;
                }
                (Parameter::Reference { .. }, Argument::Place(place)) => {
                    frame.references.push((local, self.locate(place)?))
                }
            }
        }
        let caller = std::mem::replace(&mut self.frame, frame);
        let flow = self.block(&function.code.body, function.span)?;
        self.stack.truncate(std::mem::replace(&mut self.frame, caller).base);
        match flow {
            Flow::Return(value) => Ok(value),
            _ if function.returns.is_some() => Err(Cause::NoResult.at(function.span).into()),
            _ => Ok(0),
        }
    }

    pub fn run(&mut self, list: &[Stmt], span: Span) -> Outcome<()> {
        self.block(list, span).map(drop)
    }

    fn block(&mut self, list: &[Stmt], within: Span) -> Outcome<Flow> {
        for stmt in list {
            match self.stmt(stmt, within)? {
                Flow::Next => {}
                jump => return Ok(jump),
            }
        }
        Ok(Flow::Next)
    }

    /// Runs a loop's body once, and gives the way out of the loop if it takes one.
    fn iterate(&mut self, body: &[Stmt], span: Span) -> Outcome<Option<Flow>> {
        self.iterations += 1;
        if self.iterations > MAX_ITERATIONS {
            return Err(Cause::EndlessLoop.at(span).into());
        }
        Ok(match self.block(body, span)? {
            Flow::Next | Flow::Continue => None,
            Flow::Break => Some(Flow::Next),
            leaves => Some(leaves),
        })
    }

    fn stmt(&mut self, stmt: &Stmt, enclosing: Span) -> Outcome<Flow> {
        match stmt {
            Stmt::Expr(expr) => _ = self.value(expr)?,
            Stmt::If { condition, then, otherwise, .. } => {
                let branch = if self.holds(condition)? { then } else { otherwise };
                return self.block(branch, enclosing);
            }
            Stmt::Loop { condition, body, step, tests_first, span } => {
                let mut enters = !tests_first;
                while std::mem::take(&mut enters) || self.holds(condition)? {
                    if let Some(flow) = self.iterate(body, *span)? {
                        return Ok(flow);
                    }
                    step.iter().try_for_each(|step| self.value(step).map(drop))?;
                }
            }
            Stmt::Each { local, range, body } => {
                for value in range.values() {
                    self.stack[self.frame.base + local].0 = Some(value);
                    if let Some(flow) = self.iterate(body, enclosing)? {
                        return Ok(flow);
                    }
                }
            }
            Stmt::Break => return Ok(Flow::Break),
            Stmt::Continue => return Ok(Flow::Continue),
            Stmt::Return(value, span) => {
                let value = value.as_ref().map_or(Ok(0), |value| self.value(value))?;
                return Ok(Flow::Return(within(value, self.frame.returns.unwrap_or(Range::ANY), *span)?));
            }
        }
        Ok(Flow::Next)
    }
}

impl Pointer {
    fn after(self, slots: usize) -> Pointer {
        Pointer(self.0, self.1 + slots)
    }
}

fn is_timed(test: &Expr) -> bool {
    match test {
        Expr::ClockCompare { .. } => true,
        Expr::And(list) | Expr::Or(list) => list.iter().any(is_timed),
        Expr::Conditional(three) => three.iter().any(is_timed),
        Expr::Unary(_, body, _) | Expr::Quantified { body, .. } => is_timed(body),
        _ => false,
    }
}

fn apply(op: BinaryOp, left: i32, right: i32, span: Span) -> Outcome<i32> {
    Ok(op.apply(left, right).ok_or_else(|| Cause::of(op, right).at(span))?)
}

fn within(value: i32, range: Range, span: Span) -> Outcome<i32> {
    if range.contains(value) { Ok(value) } else { Err(Cause::OutOfRange(value, range).at(span).into()) }
}
