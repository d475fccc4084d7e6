//! The options that mean the same in every command.

use std::num::NonZeroUsize;
use std::time::Duration;

use bytesize::ByteSize;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    pub json: bool,

    /// Override a constant of the model or a parameter of the test cases
    #[arg(short = 'D', global = true, value_name = "NAME=VALUE", value_parser = definition)]
    pub defines: Vec<(String, String)>,

    /// Threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,

    /// Give up, inconclusive, after this long: seconds, or with a unit as in 5m
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,

    /// Give up, inconclusive, at this much memory, as in 4GB [default: most of what is free]
    #[arg(long, global = true, value_name = "SIZE")]
    pub max_memory: Option<ByteSize>,

    /// Seed for every random choice
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,

    /// `none` explores the plain state graph
    #[arg(long, global = true, value_name = "LIST", default_value = "all")]
    pub reductions: String,
}

fn definition(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// A bare number is in seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|cause| cause.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|cause| cause.to_string()),
    }
}
