//! What `check` says of a query. These types are also its JSON format.

use serde::Serialize;
use wireproof_base::{Place, Verdict};
use wireproof_lang::model::Query;

use crate::trace::Trace;

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    pub query: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub verdict: Verdict,
    /// What the trace shows, or why there is no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// For `sup` and `inf`: each term's bound, as in `x <= 5`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bounds: Vec<String>,
    pub stats: Stats,
    pub reductions: Vec<String>,
    pub warnings: Vec<String>,
    pub trace: Option<Trace>,
}

/// The size of the search that gave an answer. Several queries may share one.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Stats {
    /// Symbolic states in the store when the search ended.
    pub stored: u64,
    /// Symbolic states whose successors were computed.
    pub visited: u64,
    pub transitions: u64,
    /// Different values of the locations and variables among the stored states.
    pub discrete: u64,
    pub bytes: u64,
    pub seconds: f64,
}

/// An edge or a branch that no run of the model uses.
#[derive(Clone, Debug, Serialize)]
pub struct Unused {
    pub what: String,
    pub place: Place,
    /// The line on which it starts.
    pub source: String,
}

impl Answer {
    pub(crate) fn new(query: &Query, verdict: Verdict) -> Answer {
        Answer {
            query: query.text.clone(),
            title: query.title.clone(),
            verdict,
            message: None,
            bounds: Vec::new(),
            stats: Stats::default(),
            reductions: Vec::new(),
            warnings: Vec::new(),
            trace: None,
        }
    }

    pub(crate) fn because(self, message: impl ToString) -> Answer {
        Answer { message: Some(message.to_string()), ..self }
    }
}

impl std::ops::AddAssign for Stats {
    fn add_assign(&mut self, other: Stats) {
        self.stored += other.stored;
        self.visited += other.visited;
        self.transitions += other.transitions;
        self.discrete += other.discrete;
        self.bytes += other.bytes;
        self.seconds += other.seconds;
    }
}
