//! The `wireproof` command line.

mod builtin;
mod cases;
mod commands;
mod model;
mod options;
mod progress;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use wireproof_base::{Diagnostics, Verdict};
use wireproof_report::terminal;

use commands::{check, doctor, generate, init, judge, lint, plan, refines, run, schema, selfsim, show, sim};
use options::Options;

/// Verify a protocol model, then test real daemons against that same model.
///
/// Exit codes: 0 pass, 1 fail, 2 error, 3 inconclusive.
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  wireproof run bridge                       prove a model self-similar, then test the kernel's bridge
  wireproof check ipv4ll                     verify a model
  wireproof judge --model ipv4ll boot.pcap   hold a capture against it
  wireproof init my-protocol                 start a project of your own"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Verify a model's queries
    Check(check::Args),
    /// Check that every trace of one automaton is a trace of another
    Refines(refines::Args),
    /// Check that two joined devices behave like one larger device
    Selfsim(selfsim::Args),
    /// Hold captures against a model
    Judge(judge::Args),
    /// Run test cases in a lab or on a testbed
    Run(run::Args),
    /// Find the smallest topology that serves all the test cases
    Plan(plan::Args),
    /// Write test cases from a model
    Gen(generate::Args),
    /// Measure the share of a model's mutants that test cases catch
    Mutate(commands::mutate::Args),
    /// Check models and test cases without running them
    Lint(lint::Args),
    /// Print the JSON Schema of test cases or drivers, for editors
    Schema(schema::Args),
    /// Step through a model
    Sim(sim::Args),
    /// Draw a model's automata as SVG
    Show(show::Args),
    /// Start a project
    Init(init::Args),
    /// Say what this machine lacks
    Doctor(doctor::Args),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(wireproof completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// A model's code is walked recursively, and calls nest it more deeply than it was written.
const STACK_BYTES: usize = 256 << 20;

fn main() -> ExitCode {
    let cli = Cli::parse();
    // A bug of ours in any thread ends the program as an error, so that no other thread can go on to a verdict.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(Verdict::Error.exit_code().into());
    }));
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| dispatch(cli));
    thread.expect("the system can start a thread").join().unwrap_or(Verdict::Error.exit_code().into())
}

fn dispatch(Cli { command, options }: Cli) -> ExitCode {
    let outcome = match command {
        Command::Check(args) => check::run(args, &options),
        Command::Refines(args) => refines::run(args, &options),
        Command::Selfsim(args) => selfsim::run(args, &options),
        Command::Judge(args) => judge::run(args, &options),
        Command::Run(args) => run::run(args, &options),
        Command::Plan(args) => plan::run(args, &options),
        Command::Gen(args) => generate::run(args, &options),
        Command::Mutate(args) => commands::mutate::run(args, &options),
        Command::Lint(args) => lint::run(args, &options),
        Command::Schema(args) => schema::run(args, &options),
        Command::Sim(args) => sim::run(args, &options),
        Command::Show(args) => show::run(args, &options),
        Command::Init(args) => init::run(args, &options),
        Command::Doctor(args) => doctor::run(args, &options),
        Command::Completions { shell } => Ok(completions(shell)),
    };
    let verdict = outcome.unwrap_or_else(|error| {
        report_error(&error, options.json);
        Verdict::Error
    });
    ExitCode::from(verdict.exit_code())
}

fn completions(shell: clap_complete::Shell) -> Verdict {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "wireproof", &mut script);
    terminal::line(String::from_utf8_lossy(&script));
    Verdict::Pass
}

fn report_error(error: &anyhow::Error, json: bool) {
    let message = match error.downcast_ref::<Diagnostics>() {
        Some(diagnostics) => diagnostics.to_string(),
        None => format!("error: {error:#}"),
    };
    terminal::aside(&message);
    if json {
        terminal::json(&serde_json::json!({
            "verdict": Verdict::Error, "error": message, "results": [], "findings": [],
        }));
    }
}
