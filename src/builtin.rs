//! The models, suites and drivers that are compiled into the binary.

use include_dir::{Dir, include_dir};

pub static MODELS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/models");
pub static SUITES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/suites");
pub static DRIVERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/drivers");
