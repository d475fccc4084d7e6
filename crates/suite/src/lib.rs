//! Test cases: read, checked, planned and run.
//!
//! - [`data`] is the tree that YAML becomes, with its quantities, expressions and patterns.
//! - [`format`] reads test cases, suites and drivers, and finds what is wrong with them.
//! - [`steps`] holds one module for each kind of operation, behind one registry.
//! - [`plan`] finds the smallest topology that serves many cases.
//! - [`testbed`] reads the files that name real devices, and keeps secrets out of the output.
//! - [`run`] interprets a case in a [`run::World`], which is a lab or anything that acts like one.

pub mod data;
pub mod fields;
pub mod format;
pub mod plan;
pub mod run;
pub mod steps;
pub mod testbed;
