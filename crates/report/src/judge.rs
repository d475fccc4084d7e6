//! Results of `judge`.
