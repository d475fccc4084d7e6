//! The page of `check`: a section for each query, with its trace as a chart.

use std::io;
use std::path::Path;

use wireproof_base::Verdict;
use wireproof_verify::Answer;
use wireproof_verify::trace::{Step, Trace};

use super::chart::{Chart, Row};
use super::{Entry, Page, Section, tally};
use crate::check::{Report, figures, step};

/// The chart shows this many steps at each end of a longer trace.
const ENDS: usize = 250;

pub fn check(report: &Report, path: &Path) -> io::Result<()> {
    let mut page = Page::new("check", report.model.clone(), report.verdict);
    let mut sections = Vec::new();
    for (number, answer) in report.results.iter().enumerate() {
        let entry = Entry {
            number,
            verdict: answer.verdict,
            name: &answer.query,
            title: answer.title.as_deref().unwrap_or_default(),
            headline: answer.message.as_deref().filter(|_| answer.verdict != Verdict::Pass),
            seconds: Some(answer.stats.seconds),
        };
        let mut section = Section::new(entry.clone());
        section.open |= report.results.len() == 1 || answer.trace.is_some();
        section.lines =
            answer.bounds.iter().chain(&answer.message).chain(&answer.warnings).cloned().collect();
        section.lines.extend((answer.stats.stored > 0).then(|| figures(&answer.stats, &answer.reductions)));
        section.chart = answer.trace.as_ref().map(|trace| chart(trace, answer));
        page.index.push(entry);
        sections.push(section.render());
    }
    page.sections = sections.iter().map(String::as_str).collect();
    page.notes.push(format!("{}.", tally(&page.index)));
    let constants: Vec<String> =
        report.constants.iter().map(|(name, value)| format!("{name}={value}")).collect();
    page.notes.extend((!constants.is_empty()).then(|| format!("For {}.", constants.join(", "))));
    page.notes.extend(report.warnings.iter().cloned());
    page.notes.extend(
        report.unused.iter().filter(|unused| unused.is_empty()).map(|_| "Every edge and branch runs.".into()),
    );
    let unused = report.unused.iter().flatten();
    page.unused = unused.map(|one| [one.place.to_string(), one.what.clone(), one.source.clone()]).collect();
    page.write(path)
}

/// A lane for each process that moves. An arrow goes from a step's first process to the others.
fn chart(Trace(steps): &Trace, answer: &Answer) -> Chart {
    let (mut chart, mut next) = (Chart { clock: "Time", noun: "steps", ..Chart::default() }, 0);
    for (position, one) in
        steps.iter().enumerate().filter(|(position, _)| *position < ENDS || position + ENDS >= steps.len())
    {
        let mut lanes = one.moves.iter().map(|movement| chart.lane(&movement.process));
        let (from, to) = (lanes.next(), lanes.collect());
        let is_last = position + 1 == steps.len();
        let mut clauses: Vec<&str> =
            one.moves.iter().flat_map(|movement| &movement.clauses).map(String::as_str).collect();
        clauses.dedup();
        chart.rows.push(Row {
            skipped: (position - next) as u64,
            time: one.time.to_string(),
            from,
            to,
            text: match (one.moves.is_empty(), is_last) {
                (false, _) => step(one),
                (true, false) => "start".to_owned(),
                (true, true) => "end".to_owned(),
            },
            source: clauses.join(", "),
            repeats: one.repeats,
            marked: is_last && answer.verdict != Verdict::Pass,
            fields: if is_last { state(one) } else { Vec::new() },
            ..Row::default()
        });
        next = position + 1;
    }
    chart
}

fn state(step: &Step) -> Vec<(String, String)> {
    let parts = step.state.iter().flat_map(|state| {
        [("locations", &state.locations), ("variables", &state.variables), ("clocks", &state.clocks)]
    });
    parts
        .filter(|(_, items)| !items.is_empty())
        .map(|(name, items)| (name.to_owned(), items.join(", ")))
        .collect()
}
