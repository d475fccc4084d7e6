//! Results of `run`.
