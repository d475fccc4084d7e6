//! The compiled model and its successor function.
