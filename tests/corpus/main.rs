//! Known answers from the corpus that `WIREPROOF_CORPUS` names.

mod captures;
mod cases;
mod check;
mod differential;
mod language;
mod refine;
#[path = "../cli/support.rs"]
mod support;
