//! Test cases and drivers as they are written: read, resolved and checked, with no lab in sight.

pub mod case;
pub mod catalog;
pub mod driver;
pub mod instance;
mod lint;
pub mod schema;
pub mod selection;
pub mod settings;
pub(crate) mod states;
pub mod topology;
pub mod vocabulary;
