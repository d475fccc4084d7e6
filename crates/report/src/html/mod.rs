//! One HTML page for the results of `run`, `judge` or `check`.
//!
//! A page has no script and loads nothing. Each command fills in the same [`Page`] and [`Section`], and
//! the templates escape all that they are given, except markup that was itself made by escaping.

mod chart;
mod check;
mod frames;
mod judge;
mod plot;
mod run;

use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;
use wireproof_base::file::write_atomically;
use wireproof_base::text::printable;
use wireproof_base::{Finding, Verdict};

pub use check::check;
pub use judge::judge;
pub use run::{RUN_PAGE, RunPage};

use crate::run::{Coverage, Measurement, StepResult};

/// The findings that one section lists.
const MAX_FINDINGS: usize = 100;

#[derive(Serialize)]
struct Page<'a> {
    command: &'static str,
    subject: String,
    verdict: Verdict,
    /// Lines under the heading.
    notes: Vec<String>,
    index: Vec<Entry<'a>>,
    /// Markup, from [`Section::render`].
    sections: Vec<&'a str>,
    plots: Vec<plot::Plot>,
    stages: Vec<crate::stages::Table>,
    coverage: Vec<Coverage>,
    /// Places in a model that never run, each with what it is and its text.
    unused: Vec<[String; 3]>,
}

/// A line of the table of verdicts.
#[derive(Clone, Serialize)]
struct Entry<'a> {
    /// Tells the sections of a page apart.
    number: usize,
    verdict: Verdict,
    name: &'a str,
    title: &'a str,
    /// The one thing to know of it, such as why it did not pass.
    headline: Option<&'a str>,
    seconds: Option<f64>,
}

/// All about one test case, one query or one judgement.
#[derive(Serialize)]
struct Section<'a> {
    entry: Entry<'a>,
    open: bool,
    purpose: &'a str,
    findings: Vec<Listed<'a>>,
    /// Reasons, remarks and warnings.
    lines: Vec<String>,
    /// Markup, from [`crate::diagram::svg`].
    topology: Option<String>,
    chart: Option<chart::Chart>,
    steps: Vec<StepResult>,
    measurements: &'a [Measurement],
    facts: Vec<(String, String)>,
    files: Vec<Link>,
}

#[derive(Serialize)]
struct Listed<'a> {
    finding: &'a Finding,
    href: Option<String>,
    /// The row of the chart that shows its frame.
    row: Option<usize>,
}

#[derive(Serialize)]
struct Link {
    kind: String,
    text: String,
    href: Option<String>,
}

impl<'a> Page<'a> {
    fn new(command: &'static str, subject: String, verdict: Verdict) -> Page<'a> {
        Page {
            command,
            subject,
            verdict,
            notes: Vec::new(),
            index: Vec::new(),
            sections: Vec::new(),
            plots: Vec::new(),
            stages: Vec::new(),
            coverage: Vec::new(),
            unused: Vec::new(),
        }
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        write_atomically(path, render("page", self).as_bytes())
    }
}

impl<'a> Section<'a> {
    fn new(entry: Entry<'a>) -> Section<'a> {
        Section {
            open: entry.verdict != Verdict::Pass,
            entry,
            purpose: "",
            findings: Vec::new(),
            lines: Vec::new(),
            topology: None,
            chart: None,
            steps: Vec::new(),
            measurements: &[],
            facts: Vec::new(),
            files: Vec::new(),
        }
    }

    /// Lists findings, with links to their captures and to the chart, which must have been set.
    fn list(&mut self, findings: &'a [Finding], href: impl Fn(&str) -> Option<String>) {
        let listed = |finding: &'a Finding| Listed {
            finding,
            href: finding.file.as_deref().and_then(&href),
            row: self
                .chart
                .as_ref()
                .and_then(|chart| chart.rows.iter().position(|row| row.findings.contains(finding))),
        };
        self.findings = gravest_first(findings).into_iter().take(MAX_FINDINGS).map(listed).collect();
        if findings.len() > MAX_FINDINGS {
            self.lines
                .push(format!("{} more findings are in the JSON results.", findings.len() - MAX_FINDINGS));
        }
    }

    fn render(&self) -> String {
        render("section", self)
    }
}

fn gravest_first(findings: &[Finding]) -> Vec<&Finding> {
    let mut sorted: Vec<&Finding> = findings.iter().collect();
    sorted.sort_by_key(|finding| std::cmp::Reverse(finding.level));
    sorted
}

/// Refuses a place for a page that is one of the command's inputs, which would be lost.
pub fn check_target<'a>(page: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> io::Result<()> {
    let Ok(target) = page.canonicalize() else { return Ok(()) };
    if inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == target)) {
        return Err(io::Error::other(format!(
            "{} is an input, so the page is not written over it",
            page.display()
        )));
    }
    Ok(())
}

/// How many results have each verdict, as in `2 fail, 5 pass`.
fn tally(index: &[Entry]) -> String {
    let counted = [Verdict::Error, Verdict::Fail, Verdict::Inconclusive, Verdict::Pass]
        .into_iter()
        .filter_map(|verdict| {
            let count = index.iter().filter(|entry| entry.verdict == verdict).count();
            (count > 0).then(|| format!("{} {verdict}", crate::check::grouped(count as u64)))
        });
    counted.collect::<Vec<_>>().join(", ")
}

/// A link to a path from the page's folder. No part of it can be read as a scheme, a host or a query.
fn href(path: &[u8]) -> String {
    path.iter().fold("./".to_owned(), |mut link, &byte| {
        let _ = match byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
            true => link.write_char(byte.into()),
            false => write!(link, "%{byte:02X}"),
        };
        link
    })
}

fn render(template: &str, values: &impl Serialize) -> String {
    static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
        let mut templates = Environment::new();
        let syntax = minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        templates.set_syntax(syntax.expect("the delimiters are the usual ones"));
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_auto_escape_callback(|_| AutoEscape::Html);
        templates.set_formatter(|out, state, value| match value.as_str().filter(|_| !value.is_safe()) {
            Some(text) => minijinja::escape_formatter(out, state, &printable(text).as_ref().into()),
            None => minijinja::escape_formatter(out, state, value),
        });
        // A finding's message may end by spelling out its frame, which a chart shows better.
        templates.add_filter("brief", |text: &str| {
            text.split_once("; seen ").map_or(text, |(head, _)| head).to_owned()
        });
        templates.add_filter("fixed", |number: f64, places: usize| format!("{number:.places$}"));
        templates
            .add_global("style", minijinja::Value::from_safe_string(include_str!("style.css").to_owned()));
        templates.add_global("version", env!("CARGO_PKG_VERSION"));
        for (name, text) in [("page", include_str!("page.html")), ("section", include_str!("section.html"))] {
            templates.add_template(name, text).expect("the templates are well formed");
        }
        templates
    });
    let page = TEMPLATES.get_template(template).and_then(|template| template.render(Serde(values)));
    page.expect("the templates fit their values")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_link_stays_a_relative_path() {
        assert_eq!(super::href(b"javascript:x #?\"/a.pcap"), "./javascript%3Ax%20%23%3F%22/a.pcap");
        assert_eq!(super::href("//é".as_bytes()), ".///%C3%A9");
    }
}
