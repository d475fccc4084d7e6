//! `wireproof check`

use std::path::PathBuf;

use wireproof_base::{Diagnostic, Diagnostics, Verdict};
use wireproof_lang::model::Model;
use wireproof_report::check::Report;
use wireproof_report::{html, terminal};
use wireproof_verify::{Budget, Order, Settings, TraceKind};

use crate::options::Options;
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof check ipv4ll -D NETWORKS=4 -D MAX_DELAY=4
  wireproof check train-gate.xml -q 'Train(0).Appr --> Train(0).Cross'
  wireproof check fischer.tck --labels cs1,cs2")]
pub struct Args {
    /// A .wp, .xml, .xta, .ta or .tck file, or the name of a built-in model
    model: PathBuf,

    /// A file of queries, which replace the model's own
    #[arg(value_name = "FILE.q")]
    query_file: Option<PathBuf>,

    /// A query, in place of the model's own
    #[arg(short, long = "query", value_name = "QUERY", allow_hyphen_values = true)]
    queries: Vec<String>,

    /// Ask whether these TChecker labels can all hold at once
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    labels: Vec<String>,

    /// Drop these variables and clocks, which over-approximates the model
    #[arg(long = "abstract", value_name = "NAME,...", value_delimiter = ',')]
    abstracted: Vec<String>,

    /// The order of the search
    #[arg(long, default_value = "mixed")]
    order: OrderName,

    /// The kind of trace to find
    #[arg(long, default_value = "some")]
    trace: TraceName,

    /// Also list the edges and function branches that never run
    #[arg(long)]
    coverage: bool,

    /// Also write the results as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OrderName {
    /// Broadly breadth first, with random walks beside it
    Mixed,
    #[value(alias = "bfs")]
    BreadthFirst,
    #[value(alias = "dfs")]
    DepthFirst,
    #[value(alias = "rdfs")]
    RandomDepthFirst,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TraceName {
    Some,
    /// The fewest steps
    Shortest,
    /// The least time
    Fastest,
}

impl Args {
    fn settings(&self, options: &Options) -> anyhow::Result<Settings> {
        Ok(Settings {
            threads: options.thread_count(),
            budget: Budget {
                deadline: options.deadline(),
                memory: Some(options.memory_limit()),
                progress: progress::reporter(),
            },
            order: match self.order {
                OrderName::Mixed => Order::Mixed,
                OrderName::BreadthFirst => Order::BreadthFirst,
                OrderName::DepthFirst => Order::DepthFirst,
                OrderName::RandomDepthFirst => Order::RandomDepthFirst,
            },
            trace: match self.trace {
                TraceName::Some => TraceKind::Some,
                TraceName::Shortest => TraceKind::Shortest,
                TraceName::Fastest => TraceKind::Fastest,
            },
            reductions: options.allowed_reductions()?,
            abstracted: names(&self.abstracted),
            seed: options.seed.unwrap_or_default(),
            // Queries that were asked for, and those of UPPAAL's files, are each settled whatever it takes.
            hurries_after_failure: self.queries.is_empty()
                && self.query_file.is_none()
                && self.model.extension().is_none_or(|extension| extension == "wp"),
            ..Settings::default()
        })
    }

    fn load(&self, options: &Options) -> anyhow::Result<Model> {
        let mut document = crate::model::open(&self.model, options)?;
        if let Some(path) = &self.query_file {
            document = document.with_query_file(path)?;
        }
        if !self.queries.is_empty() || !self.labels.is_empty() {
            document = document.with_queries(&self.queries)?;
        }
        let mut model = document.system()?;
        if !self.labels.is_empty() {
            let query = wireproof_verify::labels(&model, &names(&self.labels))
                .map_err(|error| failure(&model, error))?;
            model.queries.push(query);
        }
        Ok(model)
    }
}

fn names(list: &[String]) -> Vec<String> {
    list.iter().map(|name| name.trim().to_owned()).collect()
}

pub fn failure(model: &Model, diagnostic: Diagnostic) -> Diagnostics {
    Diagnostics { sources: model.sources.clone(), list: vec![diagnostic] }
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let (settings, model) = (args.settings(options)?, args.load(options)?);
    let results = wireproof_verify::check(&model, &model.queries, &settings);
    let unused =
        (args.coverage && results.is_ok()).then(|| wireproof_verify::unused(&model, &settings)).transpose();
    progress::erase();
    let results = results.map_err(|error| failure(&model, error))?;
    let mut verdict = Verdict::overall(results.iter().map(|answer| answer.verdict));
    let mut warnings: Vec<String> =
        model.warnings.iter().map(|warning| warning.render(&model.sources)).collect();
    let unused = unused.map_err(|error| failure(&model, error))?.transpose().unwrap_or_else(|reason| {
        warnings.push(format!("warning: what never runs is not known, since {reason}"));
        verdict = verdict.max(Verdict::Inconclusive);
        None
    });
    let constants =
        model.constants.iter().map(|constant| (constant.name.clone(), constant.value.into())).collect();
    let report =
        Report { verdict, model: args.model.display().to_string(), constants, results, unused, warnings };
    if options.json {
        terminal::json(&report)
    } else {
        report.print()
    }
    if let Some(page) = &args.html {
        html::check_target(page, args.query_file.iter().chain([&args.model]))?;
        html::check(&report, page)?;
    }
    Ok(verdict)
}
