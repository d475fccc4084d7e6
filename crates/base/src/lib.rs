//! Verdicts, source text and diagnostics, shared by every part of wireproof.

mod diagnostic;
pub mod file;
mod source;
pub mod text;
mod verdict;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use source::{FileId, Place, Sources, Span};
pub use verdict::{Finding, Level, Verdict};
