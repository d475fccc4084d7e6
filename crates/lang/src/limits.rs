//! The limits on a model. Within them, loading takes time and memory in step with the model's size.

use wireproof_base::{Diagnostic, Span};

/// Parentheses, operators, blocks and XML elements within each other.
pub(crate) const NESTING: usize = 256;
/// Types within types, compositions within compositions, imports within imports.
pub(crate) const DEPTH: usize = 64;
/// Blocks and operators within each other, counted through calls.
pub(crate) const CALL_NESTING: usize = 1024;
/// The integers in one type, in the state, and in the locals of one function.
pub(crate) const SLOTS: usize = 1 << 20;
pub(crate) const CLOCKS: usize = 20_000;
pub(crate) const PROCESSES: usize = 20_000;
/// Declarations, operators, operands and table entries, once templates and quantifiers are written out.
pub(crate) const SIZE: usize = 5_000_000;
/// Steps spent on working out constants.
pub(crate) const STEPS: usize = 20_000_000;

pub(crate) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("this is nested deeper than the limit of {NESTING} levels"))
        .help("split it into smaller parts")
}

pub(crate) fn check(count: usize, limit: usize, what: &str, span: Span) -> crate::Result<()> {
    if count <= limit {
        Ok(())
    } else {
        Err(Diagnostic::error(span, format!("this is over the limit of {limit} {what}")))
    }
}

/// Runs `job` with a stack that holds the deepest nesting allowed, whatever thread asks for it.
pub(crate) fn with_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, job);
        thread
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
