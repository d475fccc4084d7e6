//! The command line, used as people use it.

mod cases;
mod check;
mod generate;
mod judge;
mod language;
mod manual;
mod observers;
mod readings;
mod refine;
mod relay;
mod report;
mod sim;
mod support;
mod tools;
