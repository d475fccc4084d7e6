//! Vectorised difference-bound matrices.
//!
//! A [`Zone`] is a convex set of clock values, on which successors are computed. A [`signature`] is what a
//! search stores of it: a few narrow integers, on which subsumption is one vector comparison.
//! The instruction set is chosen when the program runs.

/// Compiles a function once for each instruction set, and calls the best that the processor has.
macro_rules! vectorised {
    ($function:item) => {
        #[multiversion::multiversion(targets("x86_64+avx2+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
        $function
    };
}

mod bound;
mod federation;
mod kernel;
pub mod signature;
mod zone;

pub use bound::{Bound, Cell};
pub use federation::{subtract, subtract_all};
pub use zone::{Ceilings, Origin, Zone};
