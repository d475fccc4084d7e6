//! A sequence chart: lanes side by side, and a row for each frame or step.

use serde::Serialize;
use wireproof_base::Finding;

/// Beyond this many lanes, the rest share the last.
const MAX_LANES: usize = 16;

#[derive(Default, Serialize)]
pub(super) struct Chart {
    /// The heading of the times.
    pub clock: &'static str,
    /// What the rows are, in the plural.
    pub noun: &'static str,
    pub lanes: Vec<String>,
    pub rows: Vec<Row>,
    /// How many rows are left out at the end.
    pub skipped: u64,
}

#[derive(Default, Serialize)]
pub(super) struct Row {
    /// How many rows are left out before this one.
    pub skipped: u64,
    pub time: String,
    /// The lane where it starts, and those where it ends.
    pub from: Option<usize>,
    pub to: Vec<usize>,
    pub text: String,
    /// The capture and the frame's number, or the clauses of a step.
    pub source: String,
    /// It is part of a loop.
    pub repeats: bool,
    /// The row is what the verdict is about.
    pub marked: bool,
    pub findings: Vec<Finding>,
    /// The names and values that a marked row shows.
    pub fields: Vec<(String, String)>,
}

impl Chart {
    /// The lane with this name, which is added if it is new.
    pub fn lane(&mut self, name: &str) -> usize {
        self.lanes.iter().position(|lane| lane == name).unwrap_or_else(|| {
            if self.lanes.len() <= MAX_LANES {
                self.lanes.push(if self.lanes.len() < MAX_LANES { name } else { "others" }.to_owned());
            }
            self.lanes.len() - 1
        })
    }
}
