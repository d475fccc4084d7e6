//! The options that mean the same in every command.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::Context;
use bytesize::ByteSize;
use wireproof_verify::Reduction;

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

    /// `all`, `none`, or some of dead-variables, committed-chains, symmetry and local-time
    #[arg(long, global = true, value_name = "LIST", default_value = "all")]
    pub reductions: String,
}

impl Options {
    pub fn thread_count(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    /// What a search may hold. By default it leaves a quarter of the free memory to the rest of the machine.
    pub fn memory_limit(&self) -> u64 {
        self.max_memory.map_or_else(|| free_memory() / 4 * 3, |size| size.as_u64())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.timeout.and_then(|timeout| Instant::now().checked_add(timeout))
    }

    pub fn allowed_reductions(&self) -> anyhow::Result<Vec<Reduction>> {
        let named = |name: &str| {
            Reduction::ALL
                .into_iter()
                .find(|reduction| reduction.name().eq_ignore_ascii_case(name.trim()))
                .with_context(|| {
                    let known = Reduction::ALL.map(Reduction::name).join(", ");
                    format!("--reductions: `{name}` is unknown; use `all`, `none`, or some of {known}")
                })
        };
        match &*self.reductions.to_ascii_lowercase() {
            "all" => Ok(Reduction::ALL.to_vec()),
            "none" => Ok(Vec::new()),
            list => list.split(',').map(named).collect(),
        }
    }
}

/// On the machine, or in this container if that is less.
fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let contained = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(contained.unwrap_or(u64::MAX))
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
