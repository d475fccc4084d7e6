//! A running program: its output so far, and how it ended.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::events::Events;
use crate::lock;

/// Output past this is read and thrown away, so that a chatty daemon neither blocks nor fills memory.
const MAX_OUTPUT: usize = 64 << 20;

/// How long a killed process may take to go.
const KILL_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// We killed it, because it outlived its time.
    TimedOut,
}

impl Exit {
    pub fn success(self) -> bool {
        self == Exit::Code(0)
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Exit::Code(code) => write!(f, "exited with code {code}"),
            Exit::Signal(signal) => write!(f, "was ended by signal {signal}"),
            Exit::TimedOut => f.write_str("timed out"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Term,
    Kill,
    Hup,
    Int,
    Stop,
    Cont,
    Usr1,
    Usr2,
}

/// All that a finished command left.
#[derive(Clone, Debug)]
pub struct Output {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The command wrote more than was kept.
    pub truncated: bool,
}

#[derive(Default)]
pub(crate) struct Record {
    /// Standard output, then standard error.
    streams: [Vec<u8>; 2],
    log: Vec<u8>,
    truncated: bool,
    /// Set only after all that the process wrote has been recorded.
    pub(crate) exit: Option<Exit>,
}

impl Record {
    pub(crate) fn append(&mut self, stream: usize, bytes: &[u8]) {
        let kept = &bytes[..bytes.len().min(MAX_OUTPUT - self.log.len())];
        self.truncated |= kept.len() < bytes.len();
        self.streams[stream].extend_from_slice(kept);
        self.log.extend_from_slice(kept);
    }
}

/// A handle on a program. Dropping it leaves the program running until its node is reset or its lab ends.
#[derive(Clone)]
pub struct Process {
    pub(crate) record: Arc<Mutex<Record>>,
    pub(crate) events: Events,
    pub(crate) signal: Arc<dyn Fn(Signal) + Send + Sync>,
}

impl Process {
    pub fn exit(&self) -> Option<Exit> {
        lock(&self.record).exit
    }

    pub fn stdout(&self) -> Vec<u8> {
        lock(&self.record).streams[0].clone()
    }

    pub fn stderr(&self) -> Vec<u8> {
        lock(&self.record).streams[1].clone()
    }

    /// Both streams, in the order in which they were read.
    pub fn log(&self) -> Vec<u8> {
        lock(&self.record).log.clone()
    }

    /// Whether the program wrote more than was kept.
    pub fn truncated(&self) -> bool {
        lock(&self.record).truncated
    }

    /// Signals the program and the children that stayed in its process group.
    pub fn signal(&self, signal: Signal) {
        (self.signal)(signal);
    }

    pub fn wait(&self, deadline: Instant) -> Option<Exit> {
        self.events.wait(deadline, || self.exit())
    }

    /// Asks the program to end, and kills it if it is still there after `grace`.
    pub fn stop(&self, grace: Duration) -> Exit {
        self.signal(Signal::Term);
        self.wait(Instant::now() + grace).unwrap_or_else(|| self.kill())
    }

    fn kill(&self) -> Exit {
        self.signal(Signal::Kill);
        self.wait(Instant::now() + KILL_TIME).unwrap_or(Exit::TimedOut)
    }

    /// Waits for the end, and kills the program if that takes longer than `timeout`.
    pub(crate) fn finish(&self, timeout: Duration) -> Output {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        let exit = self.wait(Instant::now() + timeout.min(YEAR)).unwrap_or_else(|| {
            self.kill();
            Exit::TimedOut
        });
        Output { exit, stdout: self.stdout(), stderr: self.stderr(), truncated: self.truncated() }
    }
}
