//! The typed model: what every input format is lowered to, and all that the searches see.
//!
//! A model is flat. Templates are instantiated, constants and parameters are replaced by their values,
//! and every variable is a run of integer slots. Names, types and spans stay, for messages and traces.

mod code;
mod network;
mod property;
mod query;
mod types;

pub use code::{Argument, BinaryOp, Code, Expr, Function, Index, Parameter, Place, Quantifier, Root, Stmt};
pub use code::{Comparison, Halt, UnaryOp};
pub use network::{Binder, Channel, ChannelKind, Clause, Condition, Direction, Edge, Location, LocationKind};
pub use network::{Listener, Process, Sync, SyncVector};
pub use property::{Observer, Relation};
pub use query::{Extreme, Property, Query, Term};
pub use types::{Range, Type};

use wireproof_base::{Diagnostic, Sources, Span};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub sources: Sources,
    /// The state's integers. [`Root::State`] places count from the first.
    pub slots: Vec<Slot>,
    /// The named runs of `slots`, in order. Together they cover every slot.
    pub variables: Vec<Variable>,
    /// Constant arrays and records. [`Root::Constant`] places count from the first.
    pub pool: Vec<i32>,
    /// The global integer constants, with overrides applied. A bounded proof prints them.
    pub constants: Vec<Constant>,
    /// [`Root::Clock`] places count from the first.
    pub clocks: Vec<Clock>,
    pub channels: Vec<Channel>,
    /// A function calls only those before it.
    pub functions: Vec<Function>,
    pub processes: Vec<Process>,
    pub vectors: Vec<SyncVector>,
    pub clauses: Vec<Clause>,
    pub queries: Vec<Query>,
    pub observers: Vec<Observer>,
    pub relations: Vec<Relation>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub range: Range,
    pub initial: i32,
    /// Not part of the state: two states that differ only here are the same state.
    pub meta: bool,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// As declared, without its process.
    pub name: String,
    /// The process that declares it.
    pub owner: Option<usize>,
    pub ty: Type,
    /// Its first slot.
    pub slot: usize,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub value: i32,
}

#[derive(Clone, Debug)]
pub struct Clock {
    /// As declared, without its process. An element of an array has its indices, as in `x[2]`.
    pub name: String,
    pub owner: Option<usize>,
    pub span: Span,
}

impl Model {
    /// A name as a query would write it: `id`, or `P(1).x`.
    pub fn qualified(&self, owner: Option<usize>, name: &str) -> String {
        match owner {
            Some(process) => format!("{}.{name}", self.processes[process].name),
            None => name.to_owned(),
        }
    }

    /// The variable that `slot` is part of.
    pub fn variable_at(&self, slot: usize) -> &Variable {
        &self.variables[self.variables.partition_point(|variable| variable.slot <= slot) - 1]
    }

    /// The full name of one slot, as in `Gate.list[2]`.
    pub fn slot_name(&self, slot: usize) -> String {
        let variable = self.variable_at(slot);
        self.qualified(variable.owner, &variable.name) + &variable.ty.part(slot - variable.slot).0
    }
}
