//! Processes, and the ways in which they move together.

use wireproof_base::{Level, Span};

use super::{Code, Expr, Range, Stmt, Type};

/// A rule of the protocol's specification, which guards and deadlines cite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    pub level: Level,
    /// As in `RFC 3927 2.2.1`.
    pub reference: String,
    pub text: String,
    pub span: Span,
}

/// One part of a guard or an invariant. It changes no variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub test: Expr,
    /// The clause that it cites. Only such a condition can be relaxed.
    pub clause: Option<usize>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ChannelKind {
    /// One sender and one receiver.
    Binary,
    /// One sender, and every other process that has an enabled receiving edge.
    Broadcast,
    /// An action of I/O automata: one sender, and every other process that listens for it. It waits for
    /// a listener that has no enabled edge, which never happens among input-enabled automata.
    Action,
    /// An internal action: its edge moves alone, and the channel only names the step.
    Internal,
    /// A TChecker event: its edge moves as the [`SyncVector`]s say, or alone if none names it for its process.
    Event,
}

/// A family of synchronisations. The indices of an array of channels and the values that an action
/// carries are alike its arguments.
#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    pub kind: ChannelKind,
    /// Time does not pass while this synchronisation is enabled.
    pub urgent: bool,
    /// The first `subscripts` are written `[i]`, and the rest `(a, b)`.
    pub parameters: Vec<Type>,
    pub subscripts: usize,
    /// An action that a composition hides: it synchronises as ever, but is no part of a trace.
    pub hidden: bool,
    /// Relative to the default, 0. The first entry whose ranges hold the arguments applies.
    pub priorities: Vec<(Vec<Range>, i32)>,
    pub span: Span,
}

impl Channel {
    /// A visible channel that is not urgent and has neither subscripts nor priorities.
    pub fn new(name: String, kind: ChannelKind, parameters: Vec<Type>, span: Span) -> Channel {
        Channel {
            name,
            kind,
            urgent: false,
            parameters,
            subscripts: 0,
            hidden: false,
            priorities: Vec::new(),
            span,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// Also that of internal actions and events.
    Send,
    Receive,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sync {
    pub channel: usize,
    pub direction: Direction,
    /// One for each slot of the channel's parameters. A value outside its range is a fault.
    pub arguments: Vec<Expr>,
    pub span: Span,
}

/// A name whose value is chosen when an edge is taken: a `select`, or a parameter of an action.
#[derive(Clone, Debug, PartialEq)]
pub struct Binder {
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub source: usize,
    pub target: usize,
    /// Their slots are the first of `locals`, in order.
    pub binders: Vec<Binder>,
    /// Shared by the guard, the synchronisation and the update.
    pub locals: Vec<Range>,
    pub guard: Vec<Condition>,
    pub sync: Option<Sync>,
    pub update: Vec<Stmt>,
    /// Time does not pass while this edge is enabled. Its guard tests no clock.
    pub urgent: bool,
    /// The task of an I/O automaton that this edge belongs to.
    pub task: Option<String>,
    /// The same in every instance of a template, and in every edge that one rule gives.
    pub span: Span,
    /// The corners of its drawing.
    pub nails: Vec<(i32, i32)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LocationKind {
    #[default]
    Plain,
    /// Time does not pass here.
    Urgent,
    /// Time does not pass here, and the next step leaves a committed location.
    Committed,
}

#[derive(Clone, Debug)]
pub struct Location {
    pub name: String,
    pub kind: LocationKind,
    pub invariant: Code<Vec<Condition>>,
    /// TChecker's labels.
    pub labels: Vec<String>,
    pub span: Span,
    /// Where it is drawn.
    pub position: Option<(i32, i32)>,
}

/// Part of an automaton's input signature: the action `channel`, with each argument in its range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listener {
    pub channel: usize,
    pub arguments: Vec<Range>,
}

#[derive(Clone, Debug)]
pub struct Process {
    /// As a query writes it: `Gate`, or `Train(2)`.
    pub name: String,
    pub template: String,
    /// The values of the template's integer parameters.
    pub arguments: Vec<i32>,
    pub locations: Vec<Location>,
    /// Only TChecker allows more than one.
    pub initial: Vec<usize>,
    pub edges: Vec<Edge>,
    /// The actions of kind [`ChannelKind::Action`] in which it must take part.
    pub listens: Vec<Listener>,
    /// Higher goes first.
    pub priority: i32,
    pub span: Span,
}

/// A TChecker synchronisation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyncVector {
    /// Process, event, and whether it is weak: a weak process takes part if its location has an edge
    /// with that event.
    pub parts: Vec<(usize, usize, bool)>,
}
