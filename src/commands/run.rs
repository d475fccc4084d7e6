//! `wireproof run`: test cases in a lab.

mod host;
mod judging;
mod progress;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use wireproof_base::file::write_atomically;
use wireproof_base::{Diagnostic, Verdict};
use wireproof_report::{html, junit, terminal};
use wireproof_suite::format::catalog::Catalog;
use wireproof_suite::plan::plan;
use wireproof_suite::run::Output;
use wireproof_suite::run::batch::{Batch, Choice, Job, Progress};
use wireproof_suite::testbed::{Secrets, Testbed};
use wireproof_wire::Layouts;

use crate::cases::{self, Selected};
use crate::options::Options;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof run bridge
  wireproof run ipv4ll --dut avahi-autoipd
  wireproof run ospf --dut bird --category conformance --junit ospf.xml
  wireproof run ./cases --dut ./my-router.yaml -D OSPF.HelloInterval=2s")]
pub struct Args {
    #[command(flatten)]
    cases: cases::Args,

    /// The device under test: a driver file, or the name of a built-in one [default: the suite's]
    #[arg(long, value_name = "DRIVER")]
    dut: Option<String>,

    /// The driver of testers that speak a protocol [default: the DUT's]
    #[arg(long, value_name = "DRIVER")]
    tester: Option<String>,

    /// Run on the real devices and interfaces that this file names, in place of labs
    #[arg(long, value_name = "FILE", conflicts_with = "common_topology")]
    testbed: Option<PathBuf>,

    /// Where report.html, results.json, captures and logs go
    #[arg(long, value_name = "DIR", default_value = "wireproof-results")]
    out: PathBuf,

    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// How many cases run side by side
    #[arg(long, short, value_name = "N", default_value = "16")]
    jobs: NonZeroUsize,

    /// Run the cases one after another on the minimal common topology that `plan` shows
    #[arg(long)]
    common_topology: bool,

    /// Open a shell on the DUT's node when a case does not pass
    #[arg(long)]
    shell_on_failure: bool,
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let mut secrets = Secrets::default();
    run_masking(args, options, &mut secrets).map_err(|error| {
        let message = format!("{error:#}");
        let masked = secrets.mask_text(&message);
        if masked == message { error } else { anyhow::anyhow!("{}", masked.trim_start_matches("error: ")) }
    })
}

/// Adds to `secrets` as they become known.
fn run_masking(args: Args, options: &Options, secrets: &mut Secrets) -> anyhow::Result<Verdict> {
    let mut catalog = cases::catalog();
    let testbed = args.testbed.as_ref().and_then(|path| Testbed::load(path, &mut catalog)).map(Arc::new);
    catalog.check()?;
    let hidden = testbed.as_ref().map_or(&[][..], |testbed| &testbed.secrets);
    hidden
        .iter()
        .try_for_each(|(name, value)| secrets.add(name, value.text()))
        .map_err(anyhow::Error::msg)?;
    let Selected { mut catalog, mut overrides, instances, skipped } =
        args.cases.select_in(catalog, hidden, options)?;
    // Drivers expand no references, so they get the secrets as they are.
    overrides.defines[..hidden.len()].clone_from_slice(hidden);
    for instance in &instances {
        secrets.add_marked(instance, hidden, &overrides.defines).map_err(anyhow::Error::msg)?;
    }
    let choice = Choice { dut: args.dut, tester: args.tester, testbed: testbed.clone() };
    let job = |instance| Arc::new(Job::new(instance, &choice, &overrides.defines, &mut catalog));
    let jobs: Vec<_> = instances.into_iter().map(job).collect();
    catalog.check()?;
    // Where only some cases lack a program, each of those is an error and the others run.
    if testbed.is_none() && jobs.iter().all(|job| job.missing_program().is_some()) {
        catalog.problems.extend(jobs.iter().filter_map(|job| job.missing_program()));
    }
    check_defines(&mut catalog, &jobs, options);
    catalog.check()?;

    for warning in catalog.diagnostics().list {
        let place = warning.span.map(|span| format!("{}: ", catalog.sources.place(span))).unwrap_or_default();
        terminal::aside(secrets.mask_text(&format!("warning: {place}{}", warning.message)));
    }
    let topologies: Vec<_> = jobs.iter().map(|job| &job.instance.topology).collect();
    let common = args.common_topology.then(|| plan(&topologies));
    let status = Arc::new(progress::Status::new(jobs.len()));
    let batch = Batch {
        jobs,
        sources: catalog.sources,
        host: Arc::new(host::Terminal::new(status.clone(), args.shell_on_failure, options)?),
        output: Output::new(&args.out).masking(secrets),
        seed: options.seed.unwrap_or(0),
        width: if args.shell_on_failure { 1 } else { args.jobs.get() },
        timeout: options.timeout,
        common: common.map(|plan| (plan.topology, plan.placements)),
        skipped,
        testbed,
    };
    let layouts: HashMap<_, _> =
        batch.jobs.iter().map(|job| (&job.instance.id, job.instance.layouts())).collect();
    let mut page = html::RunPage::new(&args.out, batch.jobs.len());
    let report = batch.run(|progress| {
        match progress {
            Progress::Finished(result) => {
                status.finished(|| {
                    if !options.json {
                        result.print()
                    }
                });
                // An id may have been masked.
                page.add(result, layouts.get(&result.test_id).unwrap_or(&Layouts::builtin()))?;
            }
            Progress::Running(ids) => status.show(&ids),
            Progress::Saved(report) => {
                page.save(report)?;
                args.junit
                    .iter()
                    .try_for_each(|path| write_atomically(path, junit::render(report).as_bytes()))?;
            }
        }
        Ok(())
    })?;
    if options.json {
        terminal::json(&report);
    } else {
        report.print_summary(&args.out);
    }
    Ok(report.verdict)
}

/// A `-D` that nothing takes is a mistake, which would leave the user believing in a test never made.
fn check_defines(catalog: &mut Catalog, jobs: &[Arc<Job>], options: &Options) {
    let drivers =
        jobs.iter().flat_map(|job| job.drivers.iter().flatten()).map(|driver| &driver.source["parameters"]);
    let maps = drivers.chain(jobs.iter().map(|job| &job.instance.parameters));
    let constants = if options.defines.is_empty() { Vec::new() } else { judging::constants(jobs) };
    let mut known: Vec<&str> = maps.flat_map(|map| map.entries()).map(|entry| entry.key.as_str()).collect();
    known.extend(constants.iter().map(String::as_str));
    for (name, _) in &options.defines {
        if !known.contains(&name.as_str()) && !catalog.cases.iter().any(|case| case.takes(name)) {
            let settings = jobs.iter().take(1).flat_map(|job| job.instance.vocabulary().names());
            let error =
                Diagnostic::error(None, format!("no test case, driver or model has the parameter `{name}`"));
            catalog.problems.push(error.suggest(name, known.iter().copied().chain(settings)));
        }
    }
}
