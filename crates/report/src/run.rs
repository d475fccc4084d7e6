//! Results of `run`: the format of `results.json` and of `--json`, and their form on a terminal.
//!
//! Times are seconds. Files are paths from the output folder, with `/` between their parts.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wireproof_base::{Finding, Level, Verdict};

use crate::terminal;

/// Raised when a key changes its meaning or goes away.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct RunReport {
    pub version: u32,
    /// Never `pass` while cases are still to come.
    pub verdict: Verdict,
    /// How many cases were selected. An interrupted run has fewer results.
    pub planned: usize,
    /// When the run began, in RFC 3339 form.
    pub started: String,
    pub seconds: f64,
    pub seed: u64,
    pub results: Vec<CaseResult>,
    /// The ids of the opt-in cases that were left out.
    pub skipped: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct CaseResult {
    pub test_id: String,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// What made the case inconclusive, or kept it from running.
    pub reasons: Vec<String>,
    /// What the steps have to say of the result, whatever the verdict.
    #[serde(default)]
    pub remarks: Vec<String>,
    #[serde(flatten)]
    pub about: About,
    pub seconds: f64,
    pub topology: Topology,
    pub steps: Vec<StepResult>,
    pub measurements: Vec<Measurement>,
    pub coverage: Vec<Coverage>,
    pub logging: Vec<Logged>,
    pub files: Vec<File>,
}

/// What a case says of itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct About {
    pub suite: String,
    pub title: String,
    pub purpose: String,
    pub category: Vec<String>,
    pub protocol: Vec<String>,
    pub references: Vec<String>,
    pub parameters: Map<String, Value>,
    /// The id without the swept values, and those values.
    pub case_id: String,
    pub sweep: Map<String, Value>,
    pub pass_fail: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Topology {
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub name: String,
    pub role: String,
    pub driver: Option<String>,
    pub interfaces: Vec<Interface>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interface {
    pub name: String,
    pub mac: String,
    pub addresses: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// `Node:Interface`.
    pub ends: [String; 2],
    /// Its delay, jitter, loss and bandwidth in words; empty for a plain link.
    pub quality: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StepResult {
    pub step: String,
    pub action: String,
    pub evaluation: String,
    pub expected: String,
    /// `None` for a step that was not reached.
    pub verdict: Option<Verdict>,
    /// From the start of the case.
    pub start: f64,
    pub seconds: f64,
    pub events: Vec<Event>,
}

/// Something that was done or seen, an operator's answer included.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub time: f64,
    pub text: String,
    pub file: Option<String>,
    pub frame: Option<u64>,
}

/// One figure. Those of one name make a series, told apart by their labels.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    pub name: String,
    pub value: f64,
    /// `s`, `bps`, `fps`, `B`, `share` (of 1), or empty for a count.
    pub unit: String,
    /// The value with its unit, for people.
    pub text: String,
    /// The conditions, such as `frame-size`.
    pub labels: Map<String, Value>,
    /// What limits the figure's meaning.
    pub note: Option<String>,
}

/// What became of one clause of a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coverage {
    pub model: String,
    pub reference: String,
    pub text: String,
    pub level: Level,
    pub exercised: u64,
    pub violated: u64,
}

/// One item of a case's `logging`. With no files, it was not collected.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Logged {
    pub item: String,
    pub collected: bool,
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    pub kind: FileKind,
    pub path: String,
    /// The node, or for a capture `Node:Interface`.
    pub of: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Capture,
    Log,
    /// The changes of a device's state, as checks saw them.
    State,
    Configuration,
    /// The commands that were run on a node, with their output.
    Transcript,
    Other,
}

impl CaseResult {
    /// A case of which nothing has been shown yet.
    pub fn new(test_id: String, about: About) -> CaseResult {
        CaseResult {
            test_id,
            verdict: Verdict::Inconclusive,
            findings: Vec::new(),
            reasons: Vec::new(),
            remarks: Vec::new(),
            about,
            seconds: 0.0,
            topology: Topology::default(),
            steps: Vec::new(),
            measurements: Vec::new(),
            coverage: Vec::new(),
            logging: Vec::new(),
            files: Vec::new(),
        }
    }

    /// The findings, reasons, remarks and measurements, a line each.
    pub fn details(&self) -> Vec<String> {
        self.details_of(self.findings.iter())
    }

    fn details_of<'a>(&self, findings: impl Iterator<Item = &'a Finding>) -> Vec<String> {
        let findings = findings.map(|finding| {
            let place = match (&finding.file, finding.frame) {
                (Some(file), Some(frame)) => format!(" ({file}, frame {frame})"),
                _ => String::new(),
            };
            format!("{} {}: {}{place}", finding.level, finding.reference, finding.message)
        });
        let measurements = self.measurements.iter().map(|one| {
            let labels: String =
                one.labels.iter().map(|(name, value)| format!(" {name}={}", plain(value))).collect();
            let note = one.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
            format!("{}{labels}: {}{note}", one.name, one.text)
        });
        let missing = self.logging.iter().filter(|one| !one.collected && self.verdict != Verdict::Error);
        let missing = missing.map(|one| format!("not collected: {}", one.item));
        findings
            .chain(self.reasons.iter().chain(&self.remarks).cloned())
            .chain(measurements)
            .chain(missing)
            .collect()
    }

    pub fn print(&self) {
        const MOST: usize = 40;
        const ALIKE: usize = 3;
        terminal::verdict(
            self.verdict,
            format_args!("{}  {} ({:.1} s)", self.test_id, self.about.title, self.seconds),
        );
        // Findings are alike if they cite one clause, and open with the same words before a colon.
        let mut seen = HashMap::<_, usize>::new();
        let is_shown = |finding: &&Finding| {
            let kind = (finding.reference.clone(), finding.message.split(": ").next().map(str::to_owned));
            *seen.entry(kind).and_modify(|count| *count += 1).or_insert(1) <= ALIKE
        };
        let details = self.details_of(self.findings.iter().filter(is_shown));
        let repeats: usize = seen.values().map(|count| count.saturating_sub(ALIKE)).sum();
        let more = details.len().saturating_sub(MOST) + repeats;
        for line in details.iter().take(MOST).flat_map(|detail| detail.lines()) {
            terminal::line(format_args!("      {line}"));
        }
        if more > 0 {
            terminal::line(format_args!("      and {more} more in results.json"));
        }
    }
}

pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl RunReport {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.results.iter().filter(|result| result.verdict == verdict).count()
    }

    /// The drivers of the devices under test, as in ` on bird, frr`; empty if there are none.
    pub(crate) fn on_devices(&self) -> String {
        let nodes = self.results.iter().flat_map(|case| &case.topology.nodes);
        let drivers: BTreeSet<&str> =
            nodes.filter(|node| node.role == "DUT").filter_map(|node| node.driver.as_deref()).collect();
        if drivers.is_empty() { String::new() } else { format!(" on {}", Vec::from_iter(drivers).join(", ")) }
    }

    /// Prints a matrix for each case that was swept over two parameters, and then the totals.
    pub fn print_summary(&self, folder: &std::path::Path) {
        for runs in self.results.chunk_by(|a, b| a.about.case_id == b.about.case_id) {
            if runs.len() > 1 && runs[0].about.sweep.len() == 2 {
                terminal::line(format_args!("\n{}", matrix(runs)));
            }
        }
        crate::stages::tables(&self.results)
            .iter()
            .for_each(|table| terminal::line(format_args!("\n{table}")));
        if !self.skipped.is_empty() {
            terminal::line(format_args!("opt-in, so left out without --all: {}", self.skipped.join(", ")));
        }
        let counts = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive, Verdict::Error]
            .into_iter()
            .filter(|&verdict| self.count(verdict) > 0)
            .map(|verdict| format!("{} {verdict}", self.count(verdict)));
        let counts = counts.collect::<Vec<_>>().join(", ");
        terminal::verdict(
            self.verdict,
            format_args!(
                "{counts} in {:.1} s{}; see {}",
                self.seconds,
                self.on_devices(),
                folder.join(crate::html::RUN_PAGE).display()
            ),
        );
    }
}

fn matrix(runs: &[CaseResult]) -> String {
    let at =
        |run: &CaseResult, axis: usize| run.about.sweep.values().nth(axis).map(plain).unwrap_or_default();
    let [rows, columns] = [0, 1].map(|axis| {
        let mut values: Vec<String> = Vec::new();
        for value in runs.iter().map(|run| at(run, axis)) {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        values
    });
    let corner = runs[0].about.sweep.keys().cloned().collect::<Vec<_>>().join(" \\ ");
    let width = rows
        .iter()
        .chain(&columns)
        .chain([&corner])
        .map(|text| text.chars().count())
        .max()
        .unwrap_or(0)
        .max(12);
    let line = |first: &str, cells: Vec<String>| {
        let cells: String = cells.iter().map(|cell| format!("  {cell:width$}")).collect();
        format!("  {first:width$}{}\n", cells.trim_end())
    };
    let mut text = format!("{}\n{}", runs[0].about.case_id, line(&corner, columns.clone()));
    for row in &rows {
        let cell = |column: &String| runs.iter().find(|run| at(run, 0) == *row && at(run, 1) == *column);
        text += &line(
            row,
            columns
                .iter()
                .map(|column| cell(column).map_or("-".into(), |run| run.verdict.to_string()))
                .collect(),
        );
    }
    text
}
