//! One module for each command: its arguments, and the glue between the libraries and the terminal.

pub mod check;
pub mod doctor;
pub mod generate;
pub mod init;
pub mod judge;
pub mod lint;
pub mod mutate;
pub mod plan;
pub mod refines;
pub mod run;
pub mod schema;
pub mod selfsim;
pub mod show;
pub mod sim;
