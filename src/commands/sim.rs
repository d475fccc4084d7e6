//! `wireproof sim`: one concrete run of a model, chosen at the terminal, at random or by a saved trace.

mod choices;
mod prompt;
mod saved;
mod session;
mod time;

use std::path::PathBuf;

use wireproof_base::Verdict;
use wireproof_engine::tree::Network;
use wireproof_report::terminal;

use super::check::failure;
use crate::options::Options;
use session::{Session, Stop};

const DEFAULT_STEPS: u32 = 100;
const MAX_STEPS: i64 = 1_000_000;

#[derive(clap::Args)]
#[command(after_help = "With none of --steps, --seed and --trace, it reads commands from standard input.

Examples:
  wireproof sim ipv4ll
  wireproof sim train-gate.xml --seed 7 --steps 50
  wireproof check model.wp --json > result.json; wireproof sim model.wp --trace result.json -i")]
pub struct Args {
    /// A .wp, .xml, .xta, .ta or .tck file, or the name of a built-in model
    model: PathBuf,

    /// Take this many steps at random [default with --seed: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=MAX_STEPS))]
    steps: Option<u32>,

    /// First follow the trace that `check --json` or `sim` wrote to this file
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Which of the file's results to follow, from 1 [default: the first that has a trace]
    #[arg(long, value_name = "N", requires = "trace")]
    result: Option<usize>,

    /// Go on at the terminal after --trace or --steps
    #[arg(short, long)]
    interactive: bool,
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let model = crate::model::open(&args.model, options)?.system()?;
    Network::new(&model, Default::default()).map_err(|refusal| failure(&model, refusal))?;
    let saved = args.trace.as_ref().map(|path| saved::read(path, args.result, &model)).transpose()?;
    let start = saved.as_ref().map(|saved| saved.start(&model)).transpose()?;
    let mut session = Session::new(&model, args.model.display().to_string(), start, options)?;
    let steps = args.steps.or(options.seed.filter(|_| !args.interactive).map(|_| DEFAULT_STEPS));
    let interactive = args.interactive || (steps.is_none() && saved.is_none());

    session.show_state();
    let mut outcome = saved.map_or(Ok(()), |saved| saved.follow(&mut session));
    outcome = outcome.and_then(|()| session.wander(steps.unwrap_or(0)));
    if interactive {
        outcome = prompt::converse(&mut session, outcome);
    } else {
        session.show_state();
    }
    let (verdict, message) = match outcome {
        Ok(()) => (Verdict::Pass, session.summary()),
        Err(Stop(verdict, message)) => (verdict, message),
    };
    match options.json {
        true => terminal::json(&session.report(verdict, &message)),
        false => terminal::verdict(verdict, message),
    }
    Ok(verdict)
}
