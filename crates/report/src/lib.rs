//! Results for the terminal, JSON, JUnit and HTML.
//!
//! Each command has its own result types here. They are its JSON format, so internals stay free to change.

pub mod check;
pub mod diagram;
pub mod html;
pub mod judge;
pub mod junit;
pub mod refine;
pub mod run;
pub mod stages;
pub mod terminal;
