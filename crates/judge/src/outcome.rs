//! What the judge of a capture is told, and what it answers.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{fmt, io};

use wireproof_base::{Diagnostics, Finding, Verdict};
use wireproof_wire::Mac;
use wireproof_wire::capture::Direction;

use crate::Coverage;

#[derive(Clone, Debug)]
pub struct Settings {
    /// With none, every station that sends one of the model's outputs is judged.
    pub subject: Option<Mac>,
    pub from_boot: bool,
    pub slack: Duration,
    /// The direction in which the subject's frames were captured, where that is known. A frame in the other
    /// direction is then an input, whatever its source address.
    pub sent: Option<Direction>,
    /// When [`crate::judge_capture`] gives up.
    pub deadline: Option<Instant>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            subject: None,
            from_boot: false,
            slack: Duration::from_millis(50),
            sent: None,
            deadline: None,
        }
    }
}

/// A station that was judged, and how many of its frames were outputs of the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject {
    pub mac: Mac,
    pub frames: u64,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    /// In the order of their frames.
    pub findings: Vec<Finding>,
    /// Why the capture cannot earn a pass.
    pub doubts: Vec<String>,
    pub coverage: Coverage,
    pub subjects: Vec<Subject>,
    pub frames: u64,
}

#[derive(Debug)]
pub enum Error {
    Capture(io::Error),
    Model(Diagnostics),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Capture(cause) => cause.fmt(f),
            Error::Model(cause) => cause.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

/// Why a capture cannot earn a pass.
#[derive(Default)]
pub(crate) struct Doubts {
    pub reasons: BTreeSet<String>,
    /// Frames are missing or misplaced. That can invent findings too, so it cannot earn a fail either.
    pub blind: bool,
}

impl Doubts {
    pub fn add(&mut self, reason: &str) {
        if !self.reasons.contains(reason) {
            self.reasons.insert(reason.to_owned());
        }
    }

    pub fn add_blinding(&mut self, reason: &str) {
        self.add(reason);
        self.blind = true;
    }
}
