//! Results of `judge`.

use serde::Serialize;
use wireproof_base::{Finding, Level, Verdict};

use crate::terminal;

/// The most findings that the terminal shows. Those that fail a capture go first; JSON has them all.
const MAX_SHOWN: usize = 50;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub verdict: Verdict,
    pub model: String,
    pub findings: Vec<Finding>,
    pub captures: Vec<Capture>,
    pub coverage: Vec<Clause>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Capture {
    pub file: String,
    pub verdict: Verdict,
    pub frames: u64,
    pub subjects: Vec<Subject>,
    /// Why it cannot earn a pass.
    pub doubts: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Subject {
    pub mac: String,
    /// How many frames it sent that the model describes.
    pub frames: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Exercised,
    Violated,
    NeverReached,
}

#[derive(Clone, Debug, Serialize)]
pub struct Clause {
    pub level: Level,
    pub reference: String,
    pub text: String,
    pub status: Status,
    pub violations: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Edge {
    pub name: String,
    pub place: String,
    pub exercised: bool,
}

impl Status {
    pub fn new(exercised: bool, violations: u64) -> Status {
        match (exercised, violations) {
            (_, 1..) => Status::Violated,
            (true, 0) => Status::Exercised,
            (false, 0) => Status::NeverReached,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Status::Exercised => "exercised",
            Status::Violated => "violated",
            Status::NeverReached => "never reached",
        }
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Report {
    /// Prints the findings, each capture's verdict, and the coverage: in sum, or clause by clause.
    pub fn print(&self, each_clause: bool) {
        self.print_findings();
        for capture in &self.captures {
            let subjects = match &capture.subjects[..] {
                [] => String::new(),
                [only] => format!(", {} from {}", only.frames, only.mac),
                many => format!(", {} judged", counted(many.len() as u64, "station")),
            };
            terminal::verdict(
                capture.verdict,
                format!("{}: {}{subjects}", capture.file, counted(capture.frames, "frame")),
            );
            capture.doubts.iter().for_each(|doubt| terminal::line(format!("      {doubt}")));
        }
        for clause in self.coverage.iter().filter(|_| each_clause) {
            terminal::line(format!(
                "{:<13} {:<6} {}: {}",
                clause.status.word(),
                clause.level,
                clause.reference,
                clause.text
            ));
        }
        let count = |status: Status| {
            format!(
                "{} {}",
                self.coverage.iter().filter(|clause| clause.status == status).count(),
                status.word()
            )
        };
        let counts = [Status::Exercised, Status::Violated, Status::NeverReached].map(count).join(", ");
        terminal::line(format!(
            "clauses: {counts}{}",
            if each_clause { "" } else { " (--coverage lists them)" }
        ));
        if self.captures.len() > 1 {
            terminal::verdict(self.verdict, counted(self.captures.len() as u64, "capture"));
        }
    }

    fn print_findings(&self) {
        let musts =
            self.findings.iter().filter(|finding| finding.level == Level::Must).count().min(MAX_SHOWN);
        let mut room = [MAX_SHOWN - musts, musts];
        for finding in &self.findings {
            let room = &mut room[usize::from(finding.level == Level::Must)];
            let Some(left) = room.checked_sub(1) else { continue };
            *room = left;
            let frame = finding.frame.map_or(String::new(), |frame| format!(" frame {frame}"));
            let file = finding.file.as_deref().unwrap_or_default();
            terminal::line(format!("{:<6} {file}{frame}: {}", finding.level, finding.reference));
            terminal::line(format!("       {}", finding.message.replace("; seen ", "\n       seen ")));
        }
        if self.findings.len() > MAX_SHOWN {
            terminal::line(format!("and {} more (--json lists them)", self.findings.len() - MAX_SHOWN));
        }
    }
}
