//! Timed events held against a model.
