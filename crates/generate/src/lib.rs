//! Test cases from a model, and the mutants that measure them.
