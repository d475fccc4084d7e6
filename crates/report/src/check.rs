//! Results of `check`.

use std::fmt::Write;

use serde::Serialize;
use wireproof_base::Verdict;
use wireproof_verify::trace::{Snapshot, Step, Trace};
use wireproof_verify::{Answer, Stats, Unused};

use crate::terminal;

/// The terminal shows this many steps at each end of a longer trace.
const STEPS_SHOWN: usize = 60;
/// And this many items of a state.
const ITEMS_SHOWN: usize = 40;

#[derive(Debug, Serialize)]
pub struct Report {
    pub verdict: Verdict,
    pub model: String,
    /// The constants that the verdict holds for.
    pub constants: serde_json::Map<String, serde_json::Value>,
    pub results: Vec<Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unused: Option<Vec<Unused>>,
    pub warnings: Vec<String>,
}

impl Report {
    pub fn print(&self) {
        self.warnings.iter().for_each(terminal::aside);
        for (position, answer) in self.results.iter().enumerate() {
            let title = answer.title.as_ref().map_or(String::new(), |title| format!("{title}: "));
            terminal::verdict(answer.verdict, format_args!("{title}{}", answer.query));
            let warnings = answer.warnings.iter().map(|warning| format!("warning: {warning}"));
            let details = answer
                .bounds
                .iter()
                .chain(&answer.message)
                .cloned()
                .chain(answer.trace.iter().map(trace))
                .chain(warnings);
            details.for_each(|detail| {
                detail.lines().for_each(|line| terminal::line(format_args!("      {line}")))
            });
            // Queries that shared a search have its figures once.
            let shared =
                self.results.get(position + 1).is_some_and(|next| next.stats.seconds == answer.stats.seconds);
            if answer.stats.stored > 0 && !shared {
                terminal::line(format_args!("      {}", figures(&answer.stats, &answer.reductions)));
            }
        }
        if let Some(unused) = &self.unused {
            terminal::line(if unused.is_empty() { "every edge and branch runs" } else { "these never run:" });
            unused.iter().for_each(|one| {
                terminal::line(format_args!("  {}: {}\n      {}", one.place, one.what, one.source))
            });
        }
        if !self.constants.is_empty() && self.results.iter().any(|answer| answer.verdict == Verdict::Pass) {
            let constants: Vec<String> =
                self.constants.iter().map(|(name, value)| format!("{name}={value}")).collect();
            terminal::line(format_args!("for {}", some_of(&constants)));
        }
    }
}

/// A number with its thousands marked.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

pub(crate) fn figures(stats: &Stats, reductions: &[String]) -> String {
    let [stored, discrete, visited] = [stats.stored, stats.discrete, stats.visited].map(grouped);
    let reductions = if reductions.is_empty() { "none".to_owned() } else { reductions.join(", ") };
    format!(
        "{stored} states stored ({discrete} discrete), {visited} visited, {:.2} s; reductions: {reductions}",
        stats.seconds
    )
}

fn some_of(items: &[String]) -> String {
    match items.split_at_checked(ITEMS_SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// One step, without its time.
pub fn step(step: &Step) -> String {
    let moves = step.moves.iter().map(|one| match one.from == one.to {
        true => one.process.clone(),
        false => format!("{} {} -> {}", one.process, one.from, one.to),
    });
    let mut text = some_of(&moves.collect::<Vec<_>>());
    if let Some(action) = &step.action {
        text = format!("{action}: {text}");
    }
    if !step.changes.is_empty() {
        let _ = write!(text, "; {}", some_of(&step.changes));
    }
    text
}

/// A line for the locations, one for the variables and one for the clocks.
pub fn state(state: &Snapshot) -> impl Iterator<Item = String> {
    [&state.locations, &state.variables, &state.clocks]
        .into_iter()
        .filter(|items| !items.is_empty())
        .map(|items| some_of(items))
}

pub fn trace(Trace(steps): &Trace) -> String {
    let width = steps.iter().map(|step| step.time.to_string().len()).max().unwrap_or(0);
    let mut text = String::new();
    for (position, one) in steps.iter().enumerate().skip(1) {
        let (time, mark) = (format!("t={:<width$}", one.time), if one.repeats { '*' } else { ' ' });
        let _ = match &one.state {
            Some(last) => writeln!(
                text,
                "{time}  end: {}",
                state(last).collect::<Vec<_>>().join(&format!("\n{:width$}         ", ""))
            ),
            None if position <= STEPS_SHOWN || position + STEPS_SHOWN >= steps.len() => {
                writeln!(text, "{time} {mark}{}", step(one))
            }
            None if position == STEPS_SHOWN + 1 => {
                writeln!(text, "... (--json has all {} steps)", steps.len() - 2)
            }
            None => Ok(()),
        };
    }
    text
}
