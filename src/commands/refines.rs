//! `refines`: trace inclusion between two automata.

use std::path::PathBuf;

use wireproof_base::Verdict;
use wireproof_refine::{Outcome, Semantics, Settings};
use wireproof_report::refine::Report;
use wireproof_report::terminal;

use crate::options::Options;

#[derive(clap::Args)]
pub struct Args {
    /// A model file, or the name of a built-in
    model: PathBuf,
    /// The automaton whose traces are checked, as in "StrictBridge(3)"
    #[arg(value_name = "IMPL")]
    implementation: String,
    /// The automaton that must have them too
    #[arg(value_name = "SPEC")]
    specification: String,
    #[command(flatten)]
    search: Search,
}

/// The options that `refines` and `selfsim` share.
#[derive(clap::Args, Default)]
pub struct Search {
    /// What an observer of the automata can see
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    semantics: Seen,
    /// The automaton that gives the inputs [default: the model's Environment, or else every input]
    #[arg(long, value_name = "AUTOMATON")]
    environment: Option<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Seen {
    /// Inputs and outputs
    Traces,
    /// Those, and that no more output is coming
    #[default]
    Quiescence,
}

impl Search {
    pub fn settings(&self, options: &Options) -> anyhow::Result<Settings> {
        Ok(Settings {
            semantics: match self.semantics {
                Seen::Traces => Semantics::Traces,
                Seen::Quiescence => Semantics::Quiescence,
            },
            environment: self.environment.clone(),
            reductions: !options.allowed_reductions()?.is_empty(),
            threads: options.thread_count(),
            timeout: options.timeout,
            max_memory: Some(options.memory_limit()),
        })
    }
}

pub fn report(outcomes: Vec<Outcome>, options: &Options) -> Verdict {
    let report = Report::new(outcomes);
    if options.json {
        terminal::json(&report)
    } else {
        report.print()
    }
    report.verdict
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let (document, settings) = (crate::model::open(&args.model, options)?, args.search.settings(options)?);
    let outcome = wireproof_refine::refines(&document, &args.implementation, &args.specification, &settings)?;
    Ok(report(vec![outcome], options))
}
