//! What can go wrong while a model's own code runs.

use std::fmt;

use wireproof_base::{Diagnostic, Span};
use wireproof_lang::model::{BinaryOp, Halt, Range};

use crate::moves::MAX_PARTS;

/// The most times that loops may repeat within one guard, update or query.
pub(crate) const MAX_ITERATIONS: u32 = 10_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: Cause,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A value that its variable, parameter or result cannot hold.
    OutOfRange(i32, Range),
    BadIndex(i32, Range),
    Overflow,
    DivisionByZero,
    BadShift(i32),
    NegativeClock(i32),
    EndlessLoop,
    NoResult,
    /// The receivers of one synchronisation can combine in too many ways.
    TooManyMoves,
    Halt(Halt, String),
}

impl Cause {
    /// Why `op` has no result with this right operand.
    pub(crate) fn of(op: BinaryOp, right: i32) -> Cause {
        match op {
            BinaryOp::Divide | BinaryOp::Remainder if right == 0 => Cause::DivisionByZero,
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => Cause::BadShift(right),
            _ => Cause::Overflow,
        }
    }

    #[cold]
    pub(crate) fn at(self, span: Span) -> Box<Fault> {
        Box::new(Fault { cause: self, span })
    }
}

impl Fault {
    /// Whether a bound of the model was reached, which is inconclusive, not wrong.
    pub fn is_capacity(&self) -> bool {
        matches!(self.cause, Cause::Halt(Halt::Capacity, _) | Cause::TooManyMoves)
    }

    pub fn diagnostic(&self) -> Diagnostic {
        Diagnostic::error(self.span, self.to_string())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::OutOfRange(value, Range { min, max }) => {
                write!(f, "overflow: the value {value} is out of the range {min} to {max}")
            }
            Cause::BadIndex(value, Range { min, max }) => {
                write!(f, "the index {value} is out of the range {min} to {max}")
            }
            Cause::Overflow => f.write_str("overflow: the result does not fit in 32 bits"),
            Cause::DivisionByZero => f.write_str("division by zero"),
            Cause::BadShift(count) => write!(f, "a shift by {count} bits"),
            Cause::NegativeClock(value) => write!(f, "a clock is set to the negative value {value}"),
            Cause::EndlessLoop => {
                write!(f, "this loop is still running at the limit of {MAX_ITERATIONS} iterations")
            }
            Cause::TooManyMoves => {
                write!(f, "the moves of one state on this channel are over the limit of {MAX_PARTS} edges")
            }
            Cause::NoResult => f.write_str("this function ends without returning a value"),
            Cause::Halt(_, message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Fault {}
