//! `wireproof mutate`: the share of a model's mutants that a suite catches.

use std::path::{Path, PathBuf};

use serde_json::json;
use wireproof_base::Verdict;
use wireproof_generate::mutation::{Fate, Mutation, Score, Trial};
use wireproof_report::terminal;
use wireproof_suite::format::case::Overrides;

use super::generate::subject::Subject;
use crate::cases;
use crate::options::Options;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof mutate ipv4ll
  wireproof mutate ipv4ll ipv4ll
  wireproof mutate ./vrrp.wp ./cases --at-least 95")]
pub struct Args {
    /// A model file with a `wire` block, or the name of a built-in one
    model: PathBuf,

    /// Test case files, folders of them, or built-in suites, with their opt-in cases [default: what `gen` writes]
    #[arg(value_name = "SUITE")]
    suites: Vec<PathBuf>,

    /// Fail unless this share of the mutants is caught
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = clap::value_parser!(u8).range(..=100))]
    at_least: u8,
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let (subject, mut catalog) =
        (Subject::open(&args.model, None, Path::new("."), options)?, cases::catalog());
    args.suites.iter().for_each(|path| catalog.add(path));
    if args.suites.is_empty() {
        let generated = subject.generate()?;
        let suite =
            catalog.suite(&subject.target.name, Some(".".into()), Some(("suite.yaml", &generated.shared)));
        generated.cases.iter().for_each(|case| catalog.add_text(&case.file, &case.text, &suite));
    }
    let cases = catalog.instances(&Overrides::default());
    catalog.check()?;
    let (seed, threads) = (options.seed.unwrap_or(0), options.thread_count());
    let score = subject.score(&Trial {
        cases: &cases,
        sources: &catalog.sources,
        seed,
        threads,
        deadline: options.deadline(),
    })?;
    Ok(report(&score, args.at_least.into(), options))
}

fn report(score: &Score, at_least: usize, options: &Options) -> Verdict {
    let with = |fate: Fate| score.mutants.iter().filter(move |mutant| mutant.fate == fate);
    let [aside, survived, untried] =
        [Fate::SetAside, Fate::Survived, Fate::Untried].map(|fate| with(fate).count());
    let caught = score.mutants.len() - aside - survived - untried;
    let percent = 100.0 * caught as f64 / (caught + survived).max(1) as f64;
    let verdict = match () {
        _ if untried > 0 || caught + survived == 0 => Verdict::Inconclusive,
        _ if 100 * caught < at_least * (caught + survived) => Verdict::Fail,
        _ => Verdict::Pass,
    };
    if options.json {
        let each = |Mutation { description, place, fate }: &Mutation| {
            let (fate, case) = match fate {
                Fate::SetAside => ("set-aside", None),
                Fate::Caught(case) => ("caught", Some(case)),
                Fate::Survived => ("survived", None),
                Fate::Untried => ("untried", None),
            };
            json!({"description": description, "place": place.to_string(), "fate": fate, "test-id": case})
        };
        let troubled = score
            .troubled
            .iter()
            .map(|(id, verdict, why)| json!({"test-id": id, "verdict": verdict, "message": why}));
        terminal::json(&json!({
            "verdict": verdict,
            "caught": caught,
            "survived": survived,
            "set-aside": aside,
            "untried": untried,
            "percent": percent,
            "mutants": score.mutants.iter().map(each).collect::<Vec<_>>(),
            "unmutated": troubled.collect::<Vec<_>>(),
        }));
        return verdict;
    }
    for (id, verdict, why) in &score.troubled {
        terminal::line(format_args!("note: with the unmutated model, {id} can end in {verdict}: {why}"));
    }
    with(Fate::Survived).for_each(|mutant| {
        terminal::line(format_args!("survived  {}  {}", mutant.place, mutant.description))
    });
    let late = if untried > 0 { format!("; the time ran out before {untried} more") } else { String::new() };
    let total = caught + survived;
    terminal::verdict(
        verdict,
        format_args!(
            "caught {caught} of {total} mutants ({percent:.1}%); {aside} others refine the model{late}"
        ),
    );
    verdict
}
