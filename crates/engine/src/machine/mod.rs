//! A register machine whose registers are the program's memory. Constants have addresses too, so every
//! operand is an address, and a guard that fails on its first comparison costs one instruction.

mod assembler;
mod expression;
mod run;

use wireproof_base::Span;
use wireproof_lang::model::{BinaryOp, Range, UnaryOp};

pub(crate) use assembler::Assembler;
pub(crate) use run::Machine;

use crate::Fault;
use crate::tree::{Address, Check};

/// Where a piece of compiled code starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry(u32);

impl Entry {
    /// Does nothing, and gives 1.
    pub(crate) const EMPTY: Entry = Entry(0);
}

/// A position in [`Code::sites`].
type Site = u32;

#[derive(Clone, Copy, Debug)]
enum Op {
    Move {
        to: Address,
        from: Address,
    },
    /// A move into the state, which is logged so that it can be undone.
    Put {
        to: Address,
        from: Address,
    },
    /// The address is `base + index * stride`, in wrapping arithmetic.
    LoadAt {
        to: Address,
        base: u32,
        index: Address,
        stride: u32,
    },
    StoreAt {
        from: Address,
        base: u32,
        index: Address,
        stride: u32,
    },
    /// `to = sum + index * stride`
    Scale {
        to: Address,
        sum: Address,
        index: Address,
        stride: u32,
    },
    Unary {
        op: UnaryOp,
        to: Address,
        from: Address,
        site: Site,
    },
    Add {
        to: Address,
        left: Address,
        right: Address,
        site: Site,
    },
    Binary {
        op: BinaryOp,
        to: Address,
        left: Address,
        right: Address,
        site: Site,
    },
    Check {
        check: Check,
        value: Address,
        range: Range,
        site: Site,
    },
    Jump {
        target: u32,
    },
    IfEqual {
        left: Address,
        right: Address,
        target: u32,
    },
    IfUnequal {
        left: Address,
        right: Address,
        target: u32,
    },
    IfLess {
        left: Address,
        right: Address,
        target: u32,
    },
    IfAtMost {
        left: Address,
        right: Address,
        target: u32,
    },
    /// Below `last`, counts up and jumps.
    Next {
        counter: Address,
        last: i32,
        target: u32,
    },
    /// Counts one iteration of a loop.
    Iterate {
        site: Site,
    },
    /// The clocks' numbers are at `left` and `right`.
    Constrain {
        strict: bool,
        left: Address,
        right: Address,
        bound: Address,
        clause: u32,
    },
    SetClock {
        clock: Address,
        from: Address,
        value: Address,
    },
    /// Starts the constraints and broken clauses of an offer.
    Begin,
    /// Drops what was asked for since `Begin`.
    Discard,
    Broken {
        clause: u32,
    },
    /// Offers the rule, with the values at `Code::captures[start..end]`.
    Offer {
        timed: bool,
        rule: u32,
        start: u32,
        end: u32,
    },
    Branch {
        branch: u32,
    },
    Halt {
        fault: u32,
    },
    Return {
        value: Address,
    },
}

const NO_CLAUSE: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    ops: Vec<Op>,
    sites: Vec<Span>,
    faults: Vec<Fault>,
    captures: Vec<Address>,
    /// What each `Op::Branch` records.
    pub branches: Vec<(Span, bool)>,
}
