//! Results of `run` as JUnit XML, for CI systems.
//!
//! JUnit has no word for inconclusive. Such a case is an `error`, since `skipped` would show as green.

use std::fmt::Write;

use wireproof_base::Verdict;
use wireproof_base::text::printable;

use crate::run::{CaseResult, RunReport};

pub fn render(report: &RunReport) -> String {
    let missing = report.planned.saturating_sub(report.results.len());
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"wireproof\" {} time=\"{:.3}\">\n",
        counts(&report.results, usize::from(missing > 0)),
        report.seconds
    );
    for cases in report.results.chunk_by(|a, b| a.about.suite == b.about.suite) {
        let (name, time) =
            (escape(&cases[0].about.suite), cases.iter().map(|case| case.seconds).sum::<f64>());
        let _ = writeln!(xml, "  <testsuite name=\"{name}\" {} time=\"{time:.3}\">", counts(cases, 0));
        cases.iter().for_each(|case| xml += &test_case(case));
        xml += "  </testsuite>\n";
    }
    if missing > 0 {
        let _ = writeln!(xml, "  <testsuite name=\"wireproof\" {}>", counts(&[], 1));
        let error = format!("<error type=\"inconclusive\" message=\"{missing} cases did not finish\"/>");
        let _ = writeln!(
            xml,
            "    <testcase classname=\"wireproof\" name=\"the whole run\">{error}</testcase>\n  </testsuite>"
        );
    }
    xml + "</testsuites>\n"
}

fn counts(cases: &[CaseResult], unfinished: usize) -> String {
    let count = |verdict| cases.iter().filter(|case| case.verdict == verdict).count();
    let errors = count(Verdict::Error) + count(Verdict::Inconclusive) + unfinished;
    format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{errors}\"",
        cases.len() + unfinished,
        count(Verdict::Fail)
    )
}

fn test_case(case: &CaseResult) -> String {
    let details = case.details();
    let (message, text) = (escape(details.first().map_or("", String::as_str)), escape(&details.join("\n")));
    let problem = |tag| format!("<{tag} type=\"{}\" message=\"{message}\">{text}</{tag}>", case.verdict);
    let body = match case.verdict {
        Verdict::Pass if details.is_empty() => String::new(),
        Verdict::Pass => format!("<system-out>{text}</system-out>"),
        Verdict::Fail => problem("failure"),
        Verdict::Inconclusive | Verdict::Error => problem("error"),
    };
    let (class, name) =
        (escape(&case.about.suite), escape(&format!("{}: {}", case.test_id, case.about.title)));
    format!(
        "    <testcase classname=\"{class}\" name=\"{name}\" time=\"{:.3}\">{body}</testcase>\n",
        case.seconds
    )
}

/// Safe in an attribute and in content. Characters that XML cannot hold are spelt out.
fn escape(text: &str) -> String {
    let one = |c: char| match c {
        '&' | '<' | '>' | '"' | '\n' | '\t' => format!("&#{};", u32::from(c)),
        '\u{fffe}' | '\u{ffff}' => c.escape_default().to_string(),
        c => c.to_string(),
    };
    printable(text).chars().map(one).collect()
}
