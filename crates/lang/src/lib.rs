//! Model and query files, lowered to one typed model.
//!
//! A [`Document`] is a model file with its imports, read but not yet typed. It gives a [`model::Model`]
//! of its system line, or of any automaton in it. Whatever the input, loading ends quickly, with a model
//! or with a diagnostic that points into the text.

mod document;
pub mod drawing;
mod import;
mod limits;
mod lint;
mod lower;
pub mod model;
mod syntax;

use wireproof_base::{Diagnostic, Span};

pub use document::{Definition, DefinitionKind, Document, Globals};
pub use import::Library;
pub use syntax::lexer::{Kind as TokenKind, Token, tokens_in};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Refuses a feature of UPPAAL whose loss would change the answer.
fn unsupported(span: Span, what: &str) -> Diagnostic {
    Diagnostic::error(span, format!("{what} is not supported"))
}
