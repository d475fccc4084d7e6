//! Expressions, statements and functions. Every value is one `i32`; larger values are reached as places.

use wireproof_base::Span;

use super::Range;

/// Where the slots of a place lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// In `Model::slots`.
    State,
    /// In `Model::pool`.
    Constant,
    /// In the locals of the enclosing function, edge, location or query.
    Local,
    /// In `Model::clocks`.
    Clock,
    /// From wherever the reference parameter in this local points: data, or a clock.
    Reference(usize),
}

/// The slot `root + offset + Σ (index.value - index.range.min) * index.stride`.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// Runs first, to fill a temporary local: a call that returns a record, a literal, or a `?:` of records.
    pub prelude: Option<Box<Expr>>,
    pub root: Root,
    pub offset: usize,
    /// Every subscript is here, constant ones too.
    pub indices: Vec<Index>,
    pub span: Span,
}

/// A subscript. A value outside `range` is a fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    pub value: Expr,
    pub range: Range,
    pub stride: usize,
}

impl Place {
    pub fn new(root: Root, offset: usize, span: Span) -> Place {
        Place { prelude: None, root, offset, indices: Vec::new(), span }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
    Abs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

impl UnaryOp {
    /// `None` on overflow.
    #[inline]
    pub fn apply(self, value: i32) -> Option<i32> {
        match self {
            UnaryOp::Negate => value.checked_neg(),
            UnaryOp::Not => Some(i32::from(value == 0)),
            UnaryOp::Complement => Some(!value),
            UnaryOp::Abs => value.checked_abs(),
        }
    }
}

impl BinaryOp {
    /// `None` on overflow, division by zero, or a shift by a negative count or by 32 or more.
    #[inline]
    pub fn apply(self, left: i32, right: i32) -> Option<i32> {
        match self {
            BinaryOp::Add => left.checked_add(right),
            BinaryOp::Subtract => left.checked_sub(right),
            BinaryOp::Multiply => left.checked_mul(right),
            BinaryOp::Divide => left.checked_div(right),
            BinaryOp::Remainder => left.checked_rem(right),
            BinaryOp::ShiftLeft => left.checked_shl(right as u32),
            BinaryOp::ShiftRight => left.checked_shr(right as u32),
            BinaryOp::BitAnd => Some(left & right),
            BinaryOp::BitOr => Some(left | right),
            BinaryOp::BitXor => Some(left ^ right),
            BinaryOp::Min => Some(left.min(right)),
            BinaryOp::Max => Some(left.max(right)),
        }
    }
}

impl Comparison {
    #[inline]
    pub fn holds<T: Ord>(self, left: T, right: T) -> bool {
        match self {
            Comparison::Less => left < right,
            Comparison::LessOrEqual => left <= right,
            Comparison::Equal => left == right,
            Comparison::NotEqual => left != right,
            Comparison::GreaterOrEqual => left >= right,
            Comparison::Greater => left > right,
        }
    }

    /// The comparison that holds exactly when this one does not.
    pub fn negated(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::GreaterOrEqual,
            Comparison::LessOrEqual => Comparison::Greater,
            Comparison::Equal => Comparison::NotEqual,
            Comparison::NotEqual => Comparison::Equal,
            Comparison::GreaterOrEqual => Comparison::Less,
            Comparison::Greater => Comparison::LessOrEqual,
        }
    }

    /// The same comparison with its operands swapped.
    pub fn mirrored(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::LessOrEqual => Comparison::GreaterOrEqual,
            Comparison::GreaterOrEqual => Comparison::LessOrEqual,
            Comparison::Greater => Comparison::Less,
            symmetric => symmetric,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Forall,
    Exists,
    Sum,
}

/// Why a model stops itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Halt {
    /// The model is wrong: a failed assertion, or the head of an empty queue.
    Fault,
    /// A queue is full, so the search is inconclusive.
    Capacity,
}

/// Zero is false and anything else is true. Logical operators and comparisons give 0 or 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Constant(i32),
    /// A constant that is the bare value of a template's parameter, which symmetry needs to know.
    Argument(i32),
    Load(Place),
    Unary(UnaryOp, Box<Expr>, Span),
    Binary(BinaryOp, Box<[Expr; 2]>, Span),
    Compare(Comparison, Box<[Expr; 2]>),
    /// Left to right, as far as needed.
    And(Vec<Expr>),
    /// Left to right, as far as needed. `a imply b` is `!a || b`.
    Or(Vec<Expr>),
    /// Condition, value if true, value if false.
    Conditional(Box<[Expr; 3]>),
    /// Left to right. The value is that of the last.
    Sequence(Vec<Expr>),
    Quantified {
        quantifier: Quantifier,
        local: usize,
        range: Range,
        body: Box<Expr>,
        span: Span,
    },
    /// `place = value`, or `place op= value`. Gives the new value, or the old one for `i++` and `i--`.
    Assign {
        place: Place,
        op: Option<BinaryOp>,
        value: Box<Expr>,
        gives_old: bool,
        span: Span,
    },
    /// Assigns `size` slots. Gives 0.
    Copy {
        to: Place,
        from: Place,
        size: usize,
        span: Span,
    },
    /// Whether two runs of `size` slots are equal.
    Same {
        left: Place,
        right: Place,
        size: usize,
    },
    /// A function that returns an array or a record takes a reference to the result as its first parameter.
    Call {
        function: usize,
        arguments: Vec<Argument>,
        span: Span,
    },
    /// `clock = value`, or `clock = from + value`. Gives 0.
    SetClock {
        clock: Place,
        from: Option<Box<Place>>,
        value: Box<Expr>,
        span: Span,
    },
    /// `clock op bound`, or `clock - minus op bound`. It stands only in a guard, an invariant or a query,
    /// and there only below `And`, `Or`, `Not`, `Forall`, `Exists` and the branches of a `Conditional`.
    ClockCompare {
        clock: Place,
        minus: Option<Box<Place>>,
        op: Comparison,
        bound: Box<Expr>,
        span: Span,
    },
    /// Whether a process is in a location.
    At {
        process: usize,
        location: usize,
    },
    /// Only in a query, where `ClockCompare` may stand.
    Deadlock,
    Halt {
        kind: Halt,
        message: String,
        span: Span,
    },
}

impl Expr {
    /// The value of a constant or of a template's argument.
    pub fn known(&self) -> Option<i32> {
        match self {
            Expr::Constant(value) | Expr::Argument(value) => Some(*value),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Value(Expr),
    /// For a reference parameter, or for an array or record passed by value.
    Place(Place),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stmt {
    /// Locals have no value on entry, so a declaration is an assignment too.
    Expr(Expr),
    /// `span` is that of the condition.
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
        span: Span,
    },
    /// `while`, `do` and C's `for`. `step` runs after the body, also on `continue`.
    Loop {
        condition: Expr,
        body: Vec<Stmt>,
        step: Option<Expr>,
        tests_first: bool,
        span: Span,
    },
    /// `for (i : type)`.
    Each {
        local: usize,
        range: Range,
        body: Vec<Stmt>,
    },
    Break,
    Continue,
    Return(Option<Expr>, Span),
}

/// Some code, with the ranges of the locals that it uses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code<T> {
    pub locals: Vec<Range>,
    pub body: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// Copied into `size` locals from `local` on.
    Value { local: usize, size: usize },
    /// Reached through [`Root::Reference`].
    Reference { local: usize },
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub owner: Option<usize>,
    pub parameters: Vec<Parameter>,
    /// The values that it may return. With `Some`, to reach the end of the body is a fault.
    pub returns: Option<Range>,
    pub code: Code<Vec<Stmt>>,
    pub span: Span,
}
