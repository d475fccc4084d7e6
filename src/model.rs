//! Finds the model that an argument names.
