use wireproof_base::Verdict;

use crate::options::Options;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _options: &Options) -> anyhow::Result<Verdict> {
    anyhow::bail!("this command is not available yet")
}
