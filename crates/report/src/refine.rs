//! Results of `refines` and `selfsim`.

use serde::Serialize;
use wireproof_base::Verdict;
use wireproof_refine::{Event, EventKind, Outcome};

use crate::check::grouped;
use crate::terminal;

/// The terminal shows this many steps at the end of a longer run.
const STEPS_SHOWN: usize = 120;

#[derive(Debug, Serialize)]
pub struct Report {
    pub verdict: Verdict,
    pub results: Vec<Answer>,
}

#[derive(Debug, Serialize)]
pub struct Answer {
    pub query: String,
    pub verdict: Verdict,
    /// Why it fails, or is inconclusive.
    pub message: Option<String>,
    pub stats: Stats,
    /// The inputs, outputs and observations of quiescence of a counterexample.
    pub trace: Option<Vec<Step>>,
    /// The same with the internal steps between them.
    pub run: Option<Vec<Step>>,
    pub bounds: Vec<String>,
    pub reductions: Vec<&'static str>,
    pub remarks: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Stats {
    pub stored: u64,
    pub visited: u64,
    pub states: u64,
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub kind: &'static str,
    pub action: String,
    pub arguments: Vec<i32>,
    pub text: String,
}

const INTERNAL: &str = "internal";

impl From<&Event> for Step {
    fn from(event: &Event) -> Step {
        let kind = match event.kind {
            EventKind::Input => "input",
            EventKind::Output => "output",
            EventKind::Internal => INTERNAL,
            EventKind::Quiescence => "quiescence",
        };
        Step {
            kind,
            action: event.name.clone(),
            arguments: event.arguments.clone(),
            text: event.text.clone(),
        }
    }
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Answer {
        let failed = outcome.verdict == Verdict::Fail;
        let wireproof_refine::Stats { stored, visited, states } = outcome.stats;
        Answer {
            trace: failed.then(|| outcome.trace().map(Step::from).collect()),
            run: failed.then(|| outcome.run.iter().map(Step::from).collect()),
            query: outcome.query,
            verdict: outcome.verdict,
            message: outcome.reason,
            stats: Stats { stored, visited, states },
            bounds: outcome.bounds,
            reductions: outcome.reductions,
            remarks: outcome.remarks,
        }
    }
}

impl Report {
    pub fn new(outcomes: Vec<Outcome>) -> Report {
        let results: Vec<Answer> = outcomes.into_iter().map(Answer::from).collect();
        Report { verdict: Verdict::overall(results.iter().map(|answer| answer.verdict)), results }
    }

    pub fn print(&self) {
        self.results.iter().for_each(Answer::print);
    }
}

impl Answer {
    pub fn print(&self) {
        let detail = |text: &str| terminal::line(format_args!("      {text}"));
        terminal::verdict(self.verdict, &self.query);
        let run = self.run.as_deref().unwrap_or_default();
        let (earlier, shown) = run.split_at(run.len().saturating_sub(STEPS_SHOWN));
        if !earlier.is_empty() {
            detail(&format!("... {} earlier steps, which --json lists", earlier.len()));
        }
        for step in shown {
            detail(&match step.kind {
                INTERNAL => format!("            ({})", step.text),
                "quiescence" => "quiescence".to_owned(),
                kind => format!("{kind:<6} {}", step.text),
            });
        }
        self.message.iter().flat_map(|message| message.lines()).for_each(detail);
        if self.verdict == Verdict::Pass && !self.bounds.is_empty() {
            detail(&format!("bounds: {}", self.bounds.join(", ")));
        }
        let [stored, states] = [self.stats.stored, self.stats.states].map(grouped);
        let reductions =
            if self.reductions.is_empty() { "none".to_owned() } else { self.reductions.join(", ") };
        detail(&format!("{stored} pairs stored ({states} states); reductions: {reductions}"));
        self.remarks.iter().for_each(terminal::line);
    }
}
