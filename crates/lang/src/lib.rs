//! Model and query files, lowered to one typed model.

pub mod model;
