//! Questions about a model.

use wireproof_base::{Diagnostic, Span};

use super::{Expr, Place, Range};

#[derive(Clone, Debug)]
pub struct Query {
    /// The name that a model gives it.
    pub title: Option<String>,
    /// As written, on one line.
    pub text: String,
    pub locals: Vec<Range>,
    pub property: Property,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Property {
    /// `E<> p`
    Possibly(Expr),
    /// `A[] p`
    Invariantly(Expr),
    /// `A<> p`
    Eventually(Expr),
    /// `E[] p`
    PotentiallyAlways(Expr),
    /// `p --> q`
    LeadsTo(Expr, Expr),
    /// `sup{filter}: terms` or `inf{filter}: terms`. Each term has its text.
    Extremum { extreme: Extreme, filter: Expr, terms: Vec<(String, Term)> },
    /// It is wrong or not supported. The other queries are still answered.
    Refused(Diagnostic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    Sup,
    Inf,
}

#[derive(Clone, Debug)]
pub enum Term {
    Integer(Expr),
    Clock(Place),
}
