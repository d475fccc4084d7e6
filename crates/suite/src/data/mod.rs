//! The data that test cases and drivers are made of, and what can be computed from it.

pub mod expression;
pub mod pattern;
pub mod quantity;
pub mod scope;
pub mod shape;
pub mod value;
pub mod yaml;

pub use pattern::Pattern;
pub use quantity::{Quantity, Unit};
pub use scope::Scope;
pub use shape::{Key, Shape};
pub use value::{Data, Entry, Value};

/// The result of reading or computing something that a user wrote.
pub type Parsed<T> = Result<T, wireproof_base::Diagnostic>;
