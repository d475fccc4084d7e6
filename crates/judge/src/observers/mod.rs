//! Several captures of one relay, one for each port, held against a model's observers.
//!
//! The captures are merged by time. A frame that a host puts in gets the next serial number, and one that
//! comes out gets that of the frame with the same bytes. What is right or wrong is then for the observers
//! to say. Only the frames of one transit time are kept, so memory does not grow with a capture's length.

mod binding;
mod findings;
mod flights;
mod hosts;
mod instances;
mod stream;
mod traffic;

use std::path::PathBuf;
use std::time::Instant;

use wireproof_base::{Diagnostic, Diagnostics, Finding, Level, Verdict};
use wireproof_lang::Document;
use wireproof_wire::Mac;

use binding::Binding;
pub use binding::{Outline, is_relay, outline};
pub use hosts::read_hosts;
use stream::{Extent, Stream};
use traffic::{Stop, Traffic, Window};

/// The field values that are told apart at first, and at most.
const VALUES: [u32; 3] = [1 << 12, 1 << 15, 1 << 18];

/// The capture of one port, taken on the side of the hosts: what they send goes into the relay.
#[derive(Clone, Debug, Default)]
pub struct Port {
    pub path: PathBuf,
    /// What findings call it.
    pub name: String,
    /// The hosts behind it. They tell the direction where the capture does not.
    pub hosts: Vec<Mac>,
    /// Nanoseconds to add to its timestamps.
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The captures began before the first frame went in and ended after the last came out.
    pub from_boot: bool,
    pub deadline: Option<Instant>,
    /// In bytes.
    pub max_memory: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Why it is inconclusive.
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
    pub coverage: Vec<Coverage>,
    pub frames: u64,
}

#[derive(Clone, Debug)]
pub struct Coverage {
    pub level: Level,
    pub reference: String,
    pub text: String,
    /// How often it was evaluated, and how many findings it gave.
    pub exercised: u64,
    pub violated: u64,
}

fn refusal(message: impl Into<String>) -> Diagnostics {
    Diagnostics { list: vec![Diagnostic::error(None, message)], ..Diagnostics::default() }
}

/// Judges the captures by all the observers of a document whose `wire` block describes a relay.
pub fn judge(document: &Document, ports: &[Port], settings: &Settings) -> Result<Judgement, Diagnostics> {
    if ports.len() < 2 {
        return Err(refusal(
            "this model is of a relay, so it needs one capture for each of at least two ports",
        ));
    }
    // Some things about a capture show only once it has been read. Then it is read again, if it can be.
    let rereadable = ports.iter().all(|port| port.path.is_file());
    let (mut values, mut snap, mut window) = (VALUES.iter(), usize::MAX, None);
    let mut binding = Binding::new(document, ports.len(), *values.next().unwrap_or(&0))?;
    loop {
        let mut stream = Stream::open(ports, &binding, snap)?;
        let mut traffic = Traffic::new(&binding, ports, settings, window)?;
        let ended = traffic.follow(&mut stream);
        let extent = stream.extent();
        let mut doubt = match ended {
            Ok(()) => None,
            Err(Stop::Broken(error)) => return Err(error),
            Err(Stop::Limit(reason)) => Some(reason),
            Err(Stop::Values) => match values.next().filter(|_| rereadable) {
                Some(&more) => {
                    binding = Binding::new(document, ports.len(), more)?;
                    continue;
                }
                None => Some(format!("the captures hold over {} different addresses", binding.values)),
            },
        };
        let complete = doubt.is_none();
        let recorded = Window::of(&extent, binding.transit, settings.from_boot);
        let misjudged = window.is_none() && traffic.depends_on(&recorded, extent.latest);
        let shortest = extent.shortest_cut.filter(|&cut| cut < extent.longest && cut < snap);
        if complete && (misjudged || shortest.is_some()) {
            if rereadable {
                (window, snap) = (Some(recorded), shortest.unwrap_or(snap));
                continue;
            }
            doubt = Some(
                "the captures differ in their span or snap length; save them to files to judge them"
                    .to_owned(),
            );
        }
        if complete {
            traffic.finish(&recorded)?;
        }
        return Ok(conclude(traffic, &extent, doubt, complete));
    }
}

fn conclude(traffic: Traffic, extent: &Extent, doubt: Option<String>, complete: bool) -> Judgement {
    let nothing = traffic.nothing_judged();
    let (mut findings, coverage) = traffic.results();
    findings.extend(extent.notes.iter().cloned());
    let failed = findings.iter().any(|finding| finding.level == Level::Must);
    // A limit leaves the findings so far true. A flawed capture may be the cause of them.
    let flaw = extent.dropped.clone().or(extent.disorder.clone().filter(|_| failed));
    let flaw = flaw.or(doubt.clone().filter(|_| complete));
    if flaw.is_some() {
        for finding in findings.iter_mut().filter(|finding| finding.level != Level::Note) {
            (finding.level, finding.message) = (Level::Note, format!("unconfirmed: {}", finding.message));
        }
    }
    let (verdict, reason) = match (flaw, doubt.or(nothing)) {
        (None, _) if failed => (Verdict::Fail, None),
        (None, None) => (Verdict::Pass, None),
        (flaw, doubt) => (Verdict::Inconclusive, flaw.or(doubt)),
    };
    Judgement { verdict, reason, findings, coverage, frames: extent.frames }
}
