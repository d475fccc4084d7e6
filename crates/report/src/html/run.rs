//! The page of a run, which is kept up to date as cases end, and the comments in its captures.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use wireproof_base::Verdict;
use wireproof_base::file::write_atomically;
use wireproof_wire::Layouts;
use wireproof_wire::capture::{Reader, annotate};

use super::chart::Chart;
use super::frames::{self, Source};
use super::{Entry, Link, Page, Section, href, plot, tally};
use crate::diagram::{self, Diagram};
use crate::run::{CaseResult, Coverage, File, FileKind, RunReport, StepResult, plain};

/// The page's name in the output folder.
pub const RUN_PAGE: &str = "report.html";

/// How many cases get a topology, a chart and their steps' events. In a larger run, none that passes does.
const MAX_DETAILED: usize = 100;
/// How many sections are open at first.
const MAX_OPEN: usize = 10;

pub struct RunPage {
    folder: PathBuf,
    planned: usize,
    /// Each finished case's number and markup, by its id.
    sections: HashMap<String, (usize, String)>,
    detailed: usize,
    opened: usize,
}

impl RunPage {
    pub fn new(folder: &Path, planned: usize) -> RunPage {
        RunPage { folder: folder.to_owned(), planned, sections: HashMap::new(), detailed: 0, opened: 0 }
    }

    /// Takes in a finished case, and writes its findings into its captures.
    pub fn add(&mut self, case: &CaseResult, layouts: &Layouts) -> io::Result<()> {
        self.captures(case).try_for_each(|capture| self.comment(case, capture))?;
        let number = self.sections.len();
        let mut section = Section::new(entry(number, case));
        section.open = (section.open || self.planned == 1) && self.opened < MAX_OPEN;
        let detailed =
            self.detailed < MAX_DETAILED && (case.verdict != Verdict::Pass || self.planned <= MAX_DETAILED);
        self.opened += usize::from(section.open);
        self.detailed += usize::from(detailed);

        section.purpose = &case.about.purpose;
        section.lines = [&case.reasons[..], &case.remarks].concat();
        let missing = case.logging.iter().filter(|one| !one.collected);
        section.lines.extend(missing.map(|one| format!("Not collected: {}", one.item)));
        if detailed && !case.topology.links.is_empty() {
            section.topology = diagram::svg(&[Diagram::of_topology("", &case.topology)]).ok();
        }
        if detailed {
            section.chart = self.chart(case, layouts)?;
        }
        let step = |step: &StepResult| StepResult {
            events: if detailed { step.events.clone() } else { Vec::new() },
            ..step.clone()
        };
        section.steps = case.steps.iter().map(step).collect();
        section.list(&case.findings, |file| Some(href(file.as_bytes())));
        section.measurements = &case.measurements;
        section.facts = facts(case);
        section.files = case.files.iter().map(link).collect();
        self.sections.insert(case.test_id.clone(), (number, section.render()));
        Ok(())
    }

    /// Replaces the page with the results so far.
    pub fn save(&self, report: &RunReport) -> io::Result<()> {
        let mut suites: Vec<&str> = report.results.iter().map(|case| &*case.about.suite).collect();
        suites.dedup();
        let more = if suites.len() > 4 { ", …" } else { "" };
        let mut page = Page::new("run", suites[..suites.len().min(4)].join(", ") + more, report.verdict);
        let mut cases: Vec<&CaseResult> = report.results.iter().collect();
        cases.sort_by_key(|case| std::cmp::Reverse(case.verdict));
        for case in cases {
            if let Some((number, markup)) = self.sections.get(&case.test_id) {
                page.index.push(entry(*number, case));
                page.sections.push(markup);
            }
        }
        let counts = if page.index.is_empty() { "No result".to_owned() } else { tally(&page.index) };
        page.notes.push(format!(
            "{counts} in {:.1} s{}. Started {}, seed {}.",
            report.seconds,
            report.on_devices(),
            report.started,
            report.seed
        ));
        if report.results.len() < report.planned {
            page.notes.push(format!(
                "Only {} of {} cases have ended: the run is under way, or was interrupted.",
                report.results.len(),
                report.planned
            ));
        }
        if !report.skipped.is_empty() {
            page.notes.push(format!("Opt-in, so left out: {}.", report.skipped.join(", ")));
        }
        page.plots = plot::plots(&report.results);
        page.stages = crate::stages::tables(&report.results);
        page.coverage = coverage(&report.results);
        page.write(&self.folder.join(RUN_PAGE))
    }

    /// A path in which a secret was masked leads nowhere.
    fn captures<'a>(&self, case: &'a CaseResult) -> impl Iterator<Item = &'a File> {
        case.files
            .iter()
            .filter(|file| file.kind == FileKind::Capture && self.folder.join(&file.path).is_file())
    }

    fn comment(&self, case: &CaseResult, capture: &File) -> io::Result<()> {
        let mut comments: BTreeMap<u64, Vec<String>> = BTreeMap::new();
        for finding in case.findings.iter().filter(|finding| finding.file.as_ref() == Some(&capture.path)) {
            let text = format!("{} {}: {}", finding.level, finding.reference, finding.message);
            finding.frame.into_iter().for_each(|frame| comments.entry(frame).or_default().push(text.clone()));
        }
        if comments.is_empty() {
            return Ok(());
        }
        let path = self.folder.join(&capture.path);
        write_atomically(&path, &annotate(Reader::open(&path)?, Vec::new(), &comments)?)
    }

    /// A lane for each node, and each link's frames as one of its ends saw them.
    fn chart(&self, case: &CaseResult, layouts: &Layouts) -> io::Result<Option<Chart>> {
        let is_cited =
            |file: &File| case.findings.iter().any(|finding| finding.file.as_ref() == Some(&file.path));
        let is_tester = |file: &File| {
            case.topology.nodes.iter().any(|one| one.name == node(&file.of) && one.role != "DUT")
        };
        let mut files: Vec<&File> = self.captures(case).collect();
        files.sort_by_key(|file| (!is_cited(file), !is_tester(file)));
        let (mut sources, mut links) = (Vec::new(), Vec::<(&str, Option<&str>)>::new());
        for file in files {
            let only_marked = links.iter().any(|&(_, far)| far == Some(&file.of));
            if only_marked && !is_cited(file) {
                continue;
            }
            let link = case.topology.links.iter().find(|link| link.ends.contains(&file.of));
            links.push((
                &file.of,
                link.and_then(|link| link.ends.iter().find(|end| **end != file.of)).map(String::as_str),
            ));
            sources.push(Source {
                name: &file.path,
                path: self.folder.join(&file.path),
                label: file.of.clone(),
                only_marked,
            });
        }
        // The devices stand in the middle, with testers on both sides.
        let (devices, mut order): (Vec<_>, Vec<_>) =
            case.topology.nodes.iter().partition(|node| node.role != "tester");
        order.splice(order.len() / 2..order.len() / 2, devices);
        let mut chart = Chart::default();
        order.iter().for_each(|node| _ = chart.lane(&node.name));
        frames::draw(chart, &sources, &case.findings, layouts, |chart, seen| {
            let (near, far) = links[seen.source];
            let (near, far) = (Some(chart.lane(node(near))), far.map(|far| chart.lane(node(far))));
            if seen.outgoing { (near, far) } else { (far, near) }
        })
    }
}

/// The node of `Node:Interface`.
fn node(port: &str) -> &str {
    port.split_once(':').map_or(port, |(node, _)| node)
}

fn entry(number: usize, case: &CaseResult) -> Entry<'_> {
    let finding = super::gravest_first(&case.findings).first().map(|finding| &finding.message);
    let headline = match case.verdict {
        Verdict::Pass | Verdict::Fail => finding.or(case.reasons.first()).or(case.remarks.last()),
        Verdict::Inconclusive | Verdict::Error => case.reasons.first().or(finding),
    };
    Entry {
        number,
        verdict: case.verdict,
        name: &case.test_id,
        title: &case.about.title,
        headline: headline.map(String::as_str),
        seconds: Some(case.seconds),
    }
}

fn facts(case: &CaseResult) -> Vec<(String, String)> {
    let about = &case.about;
    let lists = [
        ("Category", &about.category),
        ("Protocol", &about.protocol),
        ("References", &about.references),
        ("Criteria", &about.pass_fail),
    ];
    let lists = lists
        .into_iter()
        .filter(|(_, list)| !list.is_empty())
        .map(|(name, list)| (name.to_owned(), list.join("; ")));
    lists.chain(about.parameters.iter().map(|(name, value)| (name.clone(), plain(value)))).collect()
}

fn link(file: &File) -> Link {
    Link {
        kind: format!("{:?}", file.kind),
        text: file.path.rsplit('/').next().unwrap_or_default().to_owned(),
        href: Some(href(file.path.as_bytes())),
    }
}

/// Each clause once, with the counts of all cases added up.
fn coverage(results: &[CaseResult]) -> Vec<Coverage> {
    let (mut clauses, mut places) = (Vec::<Coverage>::new(), HashMap::new());
    for one in results.iter().flat_map(|case| &case.coverage) {
        let place = *places.entry((&one.model, &one.reference, &one.text, one.level)).or_insert_with(|| {
            clauses.push(Coverage { exercised: 0, violated: 0, ..one.clone() });
            clauses.len() - 1
        });
        clauses[place].exercised += one.exercised;
        clauses[place].violated += one.violated;
    }
    clauses
}
