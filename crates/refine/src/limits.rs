//! What a search may spend, and the reasons for which it ends early.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use wireproof_base::{Diagnostic, Diagnostics};
use wireproof_engine::Fault;
use wireproof_lang::model::Model;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Semantics {
    /// Finite sequences of inputs and outputs. An automaton that does nothing refines every other.
    Traces,
    /// Traces in which it is also seen that no output or internal step is due.
    #[default]
    Quiescence,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub semantics: Semantics,
    /// The automaton that gives the inputs, in place of the model's `Environment`.
    pub environment: Option<String>,
    pub reductions: bool,
    pub threads: usize,
    pub timeout: Option<Duration>,
    /// In bytes.
    pub max_memory: Option<u64>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            semantics: Semantics::default(),
            environment: None,
            reductions: true,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            timeout: None,
            max_memory: None,
        }
    }
}

#[derive(Debug)]
pub(crate) enum Stop {
    /// Time or memory ran out.
    Limit(String),
    /// A queue of the model is full, so that what follows this step is unknown.
    Overflow(String),
    /// The model is wrong.
    Broken(Diagnostics),
}

pub(crate) type Result<T> = std::result::Result<T, Box<Stop>>;

impl Stop {
    pub fn broken(model: &Model, diagnostic: Diagnostic) -> Box<Stop> {
        Box::new(Stop::Broken(Diagnostics { sources: model.sources.clone(), list: vec![diagnostic] }))
    }

    pub fn of(model: &Model, fault: &Fault) -> Box<Stop> {
        if !fault.is_capacity() {
            return Stop::broken(model, fault.diagnostic());
        }
        Box::new(Stop::Overflow(format!(
            "{fault}, at {}; bound the environment, or enlarge the queue",
            model.sources.place(fault.span)
        )))
    }
}

/// An error that points at no text.
pub(crate) fn refusal(message: impl Into<String>, help: impl Into<String>) -> Diagnostics {
    Diagnostics { list: vec![Diagnostic::error(None, message).help(help)], ..Diagnostics::default() }
}

/// The limits of one command, shared by its searches and their threads.
pub(crate) struct Budget {
    deadline: Option<(Instant, Duration)>,
    pub memory: usize,
    /// Another thread has the answer.
    pub settled: AtomicBool,
}

impl Budget {
    pub fn new(settings: &Settings) -> Budget {
        let deadline = settings.timeout.and_then(|time| Some((Instant::now().checked_add(time)?, time)));
        let memory = settings.max_memory.map_or(usize::MAX, |bytes| bytes.try_into().unwrap_or(usize::MAX));
        Budget { deadline, memory, settled: AtomicBool::new(false) }
    }

    /// Half of the time that is left, for work that can be done without.
    pub fn spare(&self) -> Budget {
        let half = |end: Instant| Instant::now() + end.saturating_duration_since(Instant::now()) / 2;
        let deadline = self.deadline.map(|(end, time)| (half(end), time));
        Budget { deadline, memory: self.memory, settled: AtomicBool::new(false) }
    }

    /// `bytes` is what the tables hold. A table that grows is copied, so a third is kept in hand.
    pub fn check(&self, bytes: usize) -> Result<()> {
        let reason = match self.deadline {
            Some((end, time)) if Instant::now() >= end => format!("the time limit of {time:?} was reached"),
            _ if bytes > self.memory / 3 * 2 => {
                format!("the memory limit of {} MB was reached", self.memory / 1_000_000)
            }
            _ if self.settled.load(Ordering::Relaxed) => "another thread has ended the search".to_owned(),
            _ => return Ok(()),
        };
        Err(Box::new(Stop::Limit(reason)))
    }

    /// Table positions have 32 bits.
    pub fn full() -> Box<Stop> {
        Box::new(Stop::Limit("a table of states has reached its limit of 16 GB".to_owned()))
    }
}

impl From<Diagnostics> for Box<Stop> {
    fn from(error: Diagnostics) -> Box<Stop> {
        Box::new(Stop::Broken(error))
    }
}
