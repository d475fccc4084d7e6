//! Standard output and standard error. Colour appears only on a terminal, users' text cannot steer
//! it, and a closed pipe is no error.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use wireproof_base::Verdict;
use wireproof_base::text::printable;

/// Prints one line, or several, on standard output.
pub fn line(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{}", printable(&text.to_string()));
}

/// Prints on standard error, which keeps `--json` output clean.
pub fn aside(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(&text.to_string()));
}

/// Prints a line that opens with a verdict.
pub fn verdict(verdict: Verdict, text: impl Display) {
    let colour = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::Inconclusive => AnsiColor::Yellow,
        Verdict::Fail | Verdict::Error => AnsiColor::Red,
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let _ = writeln!(anstream::stdout(), "{style}{verdict:<5}{style:#} {}", printable(&text.to_string()));
}

/// Prints the one object of `--json`.
pub fn json(object: &impl Serialize) {
    let text = serde_json::to_string_pretty(object).expect("results have string keys");
    let _ = writeln!(std::io::stdout(), "{text}");
}
