//! Discrete states in little memory: packed into keys, and kept in flat tables.

mod packer;
mod table;

pub use packer::Packer;
pub use table::{Id, Table, hash};
