//! Known answers from the corpus that `WIREPROOF_CORPUS` names.

mod captures;
mod cases;
mod check;
mod differential;
mod language;
mod refine;
mod routers;
#[path = "../cli/support.rs"]
mod support;
