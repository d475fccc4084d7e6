//! What the interpreter needs from outside: a network with a clock, and the program around it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use wireproof_base::{Diagnostic, Finding, Verdict};
use wireproof_judge::Mark;
use wireproof_lang::Document;
use wireproof_report::run::{CaseResult, Coverage};
use wireproof_wire::Mac;

use super::{Live, Peer, Run};
use crate::data::Value;
use crate::format::settings::Settings;
use crate::format::topology::{NodeId, PortId};

pub type Outcome<T = ()> = Result<T, Stop>;

/// Why an operation did not end well.
#[derive(Debug)]
pub enum Stop {
    /// The device broke a rule. At the level `must` this ends the case, and below it the step.
    Failed(Box<Finding>),
    /// The evidence is not enough.
    Inconclusive(String),
    /// The case or the lab is at fault.
    Error(Diagnostic),
}

impl Stop {
    pub fn error(message: impl ToString) -> Stop {
        Stop::Error(Diagnostic::error(None, message.to_string()))
    }
}

impl From<Diagnostic> for Stop {
    fn from(problem: Diagnostic) -> Stop {
        Stop::Error(problem)
    }
}

impl From<wireproof_lab::Error> for Stop {
    fn from(cause: wireproof_lab::Error) -> Stop {
        Stop::error(cause)
    }
}

impl From<std::io::Error> for Stop {
    fn from(cause: std::io::Error) -> Stop {
        Stop::error(cause)
    }
}

/// A frame that crossed a port.
#[derive(Clone, Debug)]
pub struct Frame {
    pub port: PortId,
    /// Its place in that port's capture, from 1.
    pub number: u64,
    pub time: Duration,
    pub outgoing: bool,
    pub bytes: Arc<[u8]>,
}

/// The network of one case. All times count from the start of the case.
pub trait World {
    fn now(&self) -> Duration;

    /// The frames not yet handed over, sent ones included, each port's in order. If there are none, it
    /// waits for one until `deadline`. An empty answer promises that no frame up to `deadline` is
    /// still to come. A device that has died is a [`Stop`].
    fn receive(&mut self, deadline: Duration) -> Outcome<Vec<Frame>>;

    fn send(&mut self, port: PortId, bytes: &[u8]) -> Outcome;

    /// To be asked before sending frames that are wrong on purpose.
    fn permit_malformed(&self) -> Outcome {
        Ok(())
    }

    /// Whether `receive` reports a port's frames.
    fn observes(&self, port: PortId) -> bool;

    /// A port's name on its device, and its address.
    fn identity(&self, port: PortId) -> (String, Mac);

    /// Whether a node has a device that the set-up should start.
    fn has_device(&self, node: NodeId) -> bool;

    fn start(&mut self, node: NodeId, settings: &Settings) -> Outcome;

    fn stop(&mut self, node: NodeId) -> Outcome;

    fn configure(&mut self, node: NodeId, before: &Settings, after: &Settings) -> Outcome;

    fn set_link(&mut self, port: PortId, up: bool) -> Outcome;

    fn judge(&mut self, request: &JudgeRequest) -> Outcome<Judgement>;

    /// The file that holds a port's frames, from the output folder.
    fn capture_file(&self, _port: PortId) -> Option<String> {
        None
    }

    /// Reasons not to trust what was seen, such as dropped frames.
    fn doubts(&self) -> Vec<String> {
        Vec::new()
    }

    /// The lab, for the operations that need real processes.
    fn live(&mut self) -> Option<&mut Live> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct JudgeRequest {
    pub model: String,
    /// Where a model's path starts from.
    pub folder: Option<PathBuf>,
    pub ports: Vec<PortId>,
    pub subjects: Vec<Subject>,
    pub from_boot: bool,
    pub constants: Vec<(String, String)>,
    pub slack: Option<Duration>,
}

/// One interface of a device that is judged.
#[derive(Clone, Debug)]
pub struct Subject {
    pub mac: Mac,
    /// The port whose capture shows it, and whether that is its own.
    pub seen_at: PortId,
    pub is_own: bool,
    /// What was done to it that no frame shows.
    pub marks: Vec<(Duration, Mark)>,
    /// That port's capture. A lab fills it in, and puts the marks on the capture's clock.
    pub capture: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// Why the verdict is inconclusive.
    pub reasons: Vec<String>,
    pub coverage: Vec<Coverage>,
}

/// What an operator said.
#[derive(Clone, Debug)]
pub struct Answer {
    pub verdict: Verdict,
    pub remark: String,
}

/// The program around a run: its user, and its models.
pub trait Host: Send + Sync {
    /// Puts a question to the operator, if there is one.
    fn ask(&self, _case: &str, _question: &str) -> Option<Answer> {
        None
    }

    /// Reads a built-in model, or a file from `folder`.
    fn model(&self, name: &str, folder: Option<&Path>) -> Result<Document, String>;

    /// The values of `-D`, which win over those that a case gives a model's constants.
    fn defines(&self) -> &[(String, String)] {
        &[]
    }

    /// The bytes that a search over a model may hold.
    fn memory(&self) -> Option<u64> {
        None
    }

    /// Judges capture files, one for each port of the request, each with that port's address.
    fn judge(&self, request: &JudgeRequest, captures: &[(PathBuf, Mac)]) -> Result<Judgement, String>;

    /// A model as a device with these addresses. It takes those of `parameters` that are its constants.
    fn device(
        &self,
        model: &str,
        _parameters: &Value,
        _macs: &[Mac],
        _seed: u64,
    ) -> Result<Box<dyn Peer>, String> {
        Err(format!("the model {model} cannot be run here"))
    }

    /// Carries out the `explore` operation, short of the verdict.
    fn explore(&self, _run: &mut Run, _arguments: &Value) -> Outcome {
        Err(Stop::Inconclusive("no model can drive a device here".into()))
    }

    /// Told of a case that did not pass while its lab still stands.
    fn inspect(&self, _result: &CaseResult, _lab: &Live) {}
}
