//! `wireproof doctor`: what this machine lacks, found by building small labs, and the command that mends it.

use std::time::Duration;

use serde::Serialize;
use wireproof_base::Verdict;
use wireproof_lab::{self as lab, Bridge, Command, Interface, Lab, NodeSpec, Topology};
use wireproof_report::terminal;
use wireproof_suite::data::Value;

use crate::cases;
use crate::options::Options;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof doctor
  wireproof doctor frr ./my-router.yaml")]
pub struct Args {
    /// Drivers that must work. Without any, all built-in ones are listed and none is required
    #[arg(value_name = "DRIVER")]
    drivers: Vec<String>,
}

#[derive(Serialize)]
struct Check {
    name: String,
    /// Whether the verdict depends on it.
    required: bool,
    problem: Option<String>,
    remedy: Option<String>,
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let mut checks = labs();
    let (mut catalog, required) = (cases::catalog(), !args.drivers.is_empty());
    let builtin = catalog.builtins().driver_names().into_iter().map(str::to_owned).collect();
    for name in if required { args.drivers } else { builtin } {
        if let Some(driver) = catalog.driver(&Value::new(name), None) {
            let install = driver.source.get("install").map(|command| command.text().trim());
            checks.push(programs(
                format!("driver {}", driver.name),
                required,
                &driver.source["requires"].texts(),
                install,
            ));
        }
    }
    catalog.check()?;
    checks.push(programs("testbeds".into(), false, &["ssh".into()], Some("apt-get install openssh-client")));

    let lacking = checks.iter().filter(|check| check.problem.is_some());
    let verdict = if lacking.clone().any(|check| check.required) { Verdict::Fail } else { Verdict::Pass };
    if options.json {
        terminal::json(&serde_json::json!({ "verdict": verdict, "checks": checks }));
        return Ok(verdict);
    }
    for Check { name, problem, remedy, .. } in &checks {
        terminal::line(
            problem
                .as_ref()
                .map_or(format!("ok       {name}"), |problem| format!("missing  {name}: {problem}")),
        );
        remedy.iter().for_each(|remedy| terminal::line(format_args!("         {remedy}")));
    }
    let summary = match (verdict, lacking.count()) {
        (_, 0) => "this machine lacks nothing",
        (Verdict::Pass, _) => "labs work; what is missing is needed only where it is used",
        _ => "`run` cannot work until this is mended; the other commands need none of it",
    };
    terminal::verdict(verdict, summary);
    Ok(verdict)
}

fn programs(name: String, required: bool, programs: &[String], install: Option<&str>) -> Check {
    let missing: Vec<&str> =
        programs.iter().map(String::as_str).filter(|name| lab::find_program(name).is_none()).collect();
    let problem = (!missing.is_empty()).then(|| format!("{} not found", missing.join(", ")));
    let remedy = install.filter(|_| problem.is_some()).map(|command| format!("install it with `{command}`"));
    Check { name, required, problem, remedy }
}

/// Builds ever larger labs. One that fails would make the later ones fail alike, so they are left out.
fn labs() -> Vec<Check> {
    let build = |node: &NodeSpec| Lab::build(&Topology { nodes: vec![node.clone()], ..Topology::default() });
    let bare = NodeSpec { name: "doctor".into(), ..NodeSpec::default() };
    let interface = Interface { name: "eth0".into(), capture: true, ..Interface::default() };
    let wired = NodeSpec { interfaces: vec![interface.clone()], ..bare.clone() };
    let bridge = Bridge { name: "br0".into(), ports: vec!["eth0".into()], ..Bridge::default() };
    let bridged = NodeSpec { bridges: vec![bridge], ..wired.clone() };
    let ipv6 = NodeSpec { interfaces: vec![Interface { ipv6: true, ..interface }], ..bare.clone() };

    let mut checks = Vec::new();
    let mut check = |name: &str, required, outcome: lab::Result<()>| {
        let works = outcome.is_ok();
        let (problem, remedy) = match outcome {
            Ok(()) => (None, None),
            Err(lab::Error::Unavailable { cause, remedy }) => (Some(cause), Some(remedy)),
            Err(other) => (Some(other.to_string()), None),
        };
        checks.push(Check { name: name.into(), required, problem, remedy });
        works
    };
    if check("user and network namespaces", true, build(&bare).map(drop)) {
        let run =
            |lab: Lab| lab.node("doctor")?.run(&Command::new("true"), Duration::from_secs(30)).map(drop);
        check("isolated programs", true, build(&bare).and_then(run));
        if check("veth links and captures", true, build(&wired).map(drop)) {
            check("bridges", true, build(&bridged).map(drop));
            let remedy = |cause: lab::Error| lab::Error::Unavailable {
                cause: cause.to_string(),
                remedy: "boot without `ipv6.disable=1`, or load the module with `sudo modprobe ipv6`".into(),
            };
            check("IPv6", false, build(&ipv6).map(drop).map_err(remedy));
        }
    }
    checks
}
