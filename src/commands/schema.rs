//! `wireproof schema`: the JSON Schemas that let an editor complete and check our files.

use wireproof_base::Verdict;
use wireproof_report::terminal;
use wireproof_suite::format::schema;

use crate::options::Options;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wireproof schema case > case.schema.json")]
pub struct Args {
    /// Which kind of file
    #[arg(default_value = "case")]
    of: Format,
}

#[derive(Clone, clap::ValueEnum)]
enum Format {
    Case,
    Suite,
    Driver,
    /// A testbed file
    Testbed,
}

pub fn run(args: Args, _options: &Options) -> anyhow::Result<Verdict> {
    terminal::json(&match args.of {
        Format::Case => schema::case(),
        Format::Suite => schema::suite(),
        Format::Driver => schema::driver(),
        Format::Testbed => schema::testbed(),
    });
    Ok(Verdict::Pass)
}
