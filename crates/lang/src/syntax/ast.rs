//! The syntax tree that the textual formats and the XML format share. Names are not resolved yet.

use std::sync::Arc;

use wireproof_base::{Level, Span};

use crate::model::Extreme;

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: Arc<str>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The longest path to a leaf, which the parser keeps within the limit.
    pub height: u16,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    Int(i64),
    Bool(bool),
    Real,
    Text,
    Name(Arc<str>),
    Index(Box<Expr>, Box<Expr>),
    Field(Box<Expr>, Name),
    Call(Box<Expr>, Vec<Expr>),
    /// `x'`
    Rate(Box<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// `a = b`, or `a += b` with its operator.
    Assign(Option<Binary>, Box<Expr>, Box<Expr>),
    /// `++` and `--`.
    Step {
        target: Box<Expr>,
        by: i8,
        prefix: bool,
    },
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Quantified(Quantifier, Box<Binder>, Box<Expr>),
    /// `{ 1, 2 }` or `{ a: 1, b: 2 }`, perhaps after the name of its type.
    Braces(Option<Name>, Vec<(Option<Name>, Expr)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Plus,
    Minus,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Power,
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Min,
    Max,
    Less,
    LessEqual,
    GreaterEqual,
    Greater,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Xor,
    Imply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantifier {
    Forall,
    Exists,
    Sum,
}

/// `i : id_t`
#[derive(Clone, Debug)]
pub(crate) struct Binder {
    pub name: Name,
    pub dimensions: Vec<Dimension>,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Prefix {
    pub constant: bool,
    pub meta: bool,
    pub urgent: bool,
    pub broadcast: bool,
    pub hybrid: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Type {
    pub prefix: Prefix,
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum TypeKind {
    Void,
    Bool,
    Int,
    Range(Box<Expr>, Box<Expr>),
    Scalar(Box<Expr>),
    Clock,
    Channel,
    Double,
    Named(Name),
    Struct(Vec<Variables>),
    Enum(Vec<Name>),
    /// The type of the elements, and the capacity.
    Queue(Box<Type>, Box<Expr>),
}

/// What stands between the brackets of an array. A lone name may be either a type or a constant.
#[derive(Clone, Debug)]
pub(crate) enum Dimension {
    Size(Expr),
    Type(Type),
}

#[derive(Clone, Debug)]
pub(crate) struct Declarator {
    pub name: Name,
    pub dimensions: Vec<Dimension>,
    /// The values that a channel carries.
    pub carries: Vec<Binder>,
    pub initial: Option<Expr>,
}

/// `int a, b[2] = { 1, 2 };`
#[derive(Clone, Debug)]
pub(crate) struct Variables {
    pub ty: Type,
    pub declarators: Vec<Declarator>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub ty: Type,
    pub by_reference: bool,
    pub declarator: Declarator,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub returns: Type,
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Variables(Variables),
    Typedef(Variables),
    Block(Vec<Statement>),
    Expressions(Vec<Expr>),
    If(Expr, Box<Statement>, Option<Box<Statement>>),
    /// `while`, `do` and the three-part `for`.
    Loop {
        condition: Expr,
        tests_first: bool,
        body: Box<Statement>,
        step: Vec<Expr>,
        span: Span,
    },
    ForEach(Binder, Box<Statement>),
    Return(Option<Expr>, Span),
    Break(Span),
    Continue(Span),
    Assert(Expr),
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Variables(Variables),
    Typedef(Variables),
    Function(Function),
    Definition(Arc<Definition>),
    /// Levels from the lowest up. `None` is `default`.
    ChannelPriority(Vec<Vec<Option<Expr>>>, Span),
    /// Levels from the lowest up.
    System(Vec<Vec<Name>>, Span),
    Query(Query),
    Import(Name),
    /// What stands between the braces of `wire { ... }`.
    Wire(Span),
}

/// Anything that can be given arguments and made into processes.
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub name: Name,
    pub type_parameters: Vec<Name>,
    pub parameters: Vec<Parameter>,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Graph(Graph),
    /// `Q(const int i) = P(x, i);`
    Alias(Use),
    Composition {
        parts: Vec<Part>,
        hidden: Vec<Name>,
    },
    Relation {
        sides: [Part; 2],
        body: Vec<Statement>,
    },
}

/// `Fifo<Frame>(3)`
#[derive(Clone, Debug)]
pub(crate) struct Use {
    pub name: Name,
    pub types: Vec<Type>,
    pub arguments: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub name: Name,
    pub of: Use,
    pub renames: Arc<[Rename]>,
}

/// `send(m, 1) as put(m)`. Without parentheses on either side, the arguments stay as they are.
#[derive(Clone, Debug)]
pub(crate) struct Rename {
    pub from: Name,
    pub to: Name,
    pub arguments: Option<(Vec<Expr>, Vec<Expr>)>,
}

/// Coordinates in UPPAAL's editor.
pub type Point = (i32, i32);

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    /// Whether it was written with rules, and not as a `process`.
    pub automaton: bool,
    pub observer: Option<Observer>,
    pub items: Vec<Item>,
    pub locations: Vec<Location>,
    pub initial: usize,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Observer {
    pub key: Vec<Binder>,
    pub finally: Vec<Condition>,
}

/// `must("RFC 3927 2.2.1", "wait before probing")`
#[derive(Clone, Debug)]
pub(crate) struct Citation {
    pub level: Level,
    pub reference: Arc<str>,
    pub text: Arc<str>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub citation: Option<Citation>,
    pub test: Expr,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Urgency {
    #[default]
    Normal,
    Urgent,
    Committed,
    /// A probabilistic choice within one edge.
    Branchpoint,
}

/// One label of a location or an edge, as it is drawn.
#[derive(Clone, Debug)]
pub struct Label {
    pub kind: LabelKind,
    pub text: String,
    pub at: Option<Point>,
}

/// What a label says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelKind {
    Name,
    Invariant,
    Select,
    Guard,
    Sync,
    Update,
}

#[derive(Clone, Debug)]
pub(crate) struct Location {
    /// For a location without a name, its XML identifier.
    pub name: Name,
    pub named: bool,
    pub invariant: Vec<Condition>,
    pub urgency: Urgency,
    pub at: Option<Point>,
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug)]
pub(crate) struct Sync {
    pub channel: Expr,
    pub sends: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Output,
    Internal,
    /// An observer's `on`.
    Watch,
}

#[derive(Clone, Debug)]
pub(crate) enum Argument {
    Binder(Binder),
    Value(Expr),
}

#[derive(Clone, Debug)]
pub(crate) struct Action {
    pub role: Role,
    pub name: Name,
    pub arguments: Vec<Argument>,
    pub span: Span,
}

/// An edge of a process, or a rule of an automaton.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edge {
    /// None at all stands for every location.
    pub sources: Vec<usize>,
    /// Without one, the edge returns to its source.
    pub target: Option<usize>,
    pub action: Option<Action>,
    pub urgent: bool,
    pub task: Option<Name>,
    pub selects: Vec<Binder>,
    pub guard: Vec<Condition>,
    pub sync: Option<Sync>,
    pub update: Vec<Statement>,
    pub span: Span,
    pub nails: Vec<Point>,
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub title: Option<String>,
    pub text: String,
    pub span: Span,
    /// A query that cannot be read does not stop the others.
    pub formula: crate::Result<Formula>,
}

#[derive(Clone, Debug)]
pub(crate) enum Formula {
    Possibly(Expr),
    Invariantly(Expr),
    PotentiallyAlways(Expr),
    Eventually(Expr),
    LeadsTo(Expr, Expr),
    Extreme { kind: Extreme, condition: Option<Expr>, values: Vec<(String, Expr)> },
}

impl Expr {
    /// Whether `test` holds of this expression or of one inside it.
    pub fn any(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        use ExprKind::*;
        test(self)
            || match &self.kind {
                Int(_) | Bool(_) | Real | Text | Name(_) => false,
                Field(a, _) | Rate(a) | Unary(_, a) | Step { target: a, .. } => a.any(test),
                Quantified(_, binder, a) => {
                    a.any(test)
                        || matches!(&binder.ty.kind, TypeKind::Range(b, c) if b.any(test) || c.any(test))
                }
                Index(a, b) | Binary(_, a, b) | Assign(_, a, b) => a.any(test) || b.any(test),
                Conditional(a, b, c) => a.any(test) || b.any(test) || c.any(test),
                Call(a, rest) => a.any(test) || rest.iter().any(|one| one.any(test)),
                Braces(_, items) => items.iter().any(|(_, one)| one.any(test)),
            }
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.any(&mut |expr| matches!(&expr.kind, ExprKind::Name(text) if &**text == name))
    }
}
