//! The page of `judge`.

use std::io;
use std::path::{Path, PathBuf};

use wireproof_base::Level;
use wireproof_wire::{Layouts, Mac};

use super::chart::Chart;
use super::frames::{self, Source};
use super::{Entry, Link, Page, Section, href};
use crate::judge::{Clause, Report, Status};
use crate::run::Coverage;

/// The stations of one capture that are named.
const MAX_SUBJECTS: usize = 8;

/// `captures` are the files that were judged. Findings name each by its path as it is displayed.
pub fn judge(judged: &Report, captures: &[PathBuf], layouts: &Layouts, path: &Path) -> io::Result<()> {
    let names: Vec<String> = captures.iter().map(|capture| capture.display().to_string()).collect();
    let title = if let [only] = &names[..] { only.clone() } else { format!("{} captures", names.len()) };
    let entry =
        Entry { number: 0, verdict: judged.verdict, name: &title, title: "", headline: None, seconds: None };
    let mut section = Section { open: true, lines: account(judged), ..Section::new(entry) };

    let mut sources = Vec::new();
    for (capture, name) in captures.iter().zip(&names) {
        if name == "-" || !capture.is_file() {
            section.lines.push(format!("{name} cannot be read again, so its frames are not in the chart."));
            continue;
        }
        let label = capture.file_name().unwrap_or_default().display().to_string();
        sources.push(Source { name, path: capture.clone(), label, only_marked: false });
    }
    section.chart = frames::draw(Chart::default(), &sources, &judged.findings, layouts, |chart, seen| {
        let mut lane = |at: usize| {
            let address = Mac(seen.bytes.get(at..at + 6).filter(|_| seen.is_ethernet)?.try_into().ok()?);
            Some(chart.lane(&if address == Mac::BROADCAST {
                "broadcast".to_owned()
            } else {
                address.to_string()
            }))
        };
        (lane(6), lane(0))
    })?;
    let link = |name: &str| relative(&sources.iter().find(|source| source.name == name)?.path, path);
    section.list(&judged.findings, link);
    section.files = names
        .iter()
        .map(|name| Link { kind: "Capture".into(), text: name.clone(), href: link(name) })
        .collect();

    let counts = [Level::Must, Level::Should, Level::Note].map(|level| {
        format!("{} {level}", judged.findings.iter().filter(|finding| finding.level == level).count())
    });
    let coverage = |clause: &Clause| Coverage {
        model: judged.model.clone(),
        reference: clause.reference.clone(),
        text: clause.text.clone(),
        level: clause.level,
        exercised: u64::from(clause.status != Status::NeverReached),
        violated: clause.violations,
    };
    let markup = section.render();
    let page = Page {
        notes: vec![format!("Findings: {}.", counts.join(", "))],
        sections: vec![&markup],
        coverage: judged.coverage.iter().map(coverage).collect(),
        ..Page::new("judge", judged.model.clone(), judged.verdict)
    };
    page.write(path)
}

/// Each capture's size and subjects, and why it cannot earn a pass.
fn account(judged: &Report) -> Vec<String> {
    let lines = judged.captures.iter().map(|capture| {
        let subjects = capture
            .subjects
            .iter()
            .take(MAX_SUBJECTS)
            .map(|one| format!(", {} from {}", one.frames, one.mac));
        let doubts = capture.doubts.iter().map(|doubt| format!("; {doubt}"));
        let details: String = subjects.chain(doubts).collect();
        format!("{} ({}): {} frames{details}", capture.file, capture.verdict, capture.frames)
    });
    lines.collect()
}

/// A link from a page to a file, which holds when both are moved together.
fn relative(file: &Path, page: &Path) -> Option<String> {
    let folder = std::path::absolute(page).ok()?.parent()?.to_owned();
    std::fs::create_dir_all(&folder).ok()?;
    let (file, folder) = (file.canonicalize().ok()?, folder.canonicalize().ok()?);
    let (up, rest) = folder
        .ancestors()
        .enumerate()
        .find_map(|(up, common)| Some((up, file.strip_prefix(common).ok()?)))?;
    let parts = std::iter::repeat_n(&b".."[..], up).chain(rest.iter().map(|part| part.as_encoded_bytes()));
    Some(href(&parts.collect::<Vec<_>>().join(&b'/')))
}
