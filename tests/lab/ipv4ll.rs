//! The `ipv4ll` suite against avahi-autoipd and dhcpcd, as an ordinary user.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{BINARY, Outcome, Scratch, cannot_run, repository};

const NOBODY: u32 = 65534;

/// wireproof in a folder of its own, as `nobody` if the tests run as root.
pub(crate) fn unprivileged(scratch: &Scratch, arguments: &[&str]) -> Command {
    let is_root = scratch.path().metadata().unwrap().uid() == 0;
    let copy = scratch.path().join("wireproof");
    // Copied by another process, since a file that any of our threads holds open cannot be run.
    Outcome::of(Command::new("cp").arg(BINARY).arg(&copy)).exits(0);
    let mut command = Command::new(copy);
    if is_root {
        std::fs::set_permissions(scratch.path(), PermissionsExt::from_mode(0o777)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    command.args(arguments).current_dir(scratch.path());
    command
}

fn daemons_are_installed() -> bool {
    let missing = ["avahi-autoipd", "dhcpcd", "nft"]
        .into_iter()
        .find(|name| wireproof_lab::find_program(name).is_none());
    missing.inspect(|name| cannot_run(&format!("{name} is not installed"))).is_none()
}

fn finds_the_unicast_reply(driver: &str, failing: &[&str]) {
    if !daemons_are_installed() {
        return;
    }
    let scratch = Scratch::new();
    let arguments = ["run", "ipv4ll", "--dut", driver, "--json", "--out", "out"];
    let report = Outcome::of(&mut unprivileged(&scratch, &arguments)).exits(1).json();
    let results = report["results"].as_array().unwrap();
    assert_eq!(results.len(), 8);
    for result in results {
        let expected = if failing.contains(&result["test-id"].as_str().unwrap()) { "fail" } else { "pass" };
        assert_eq!(result["verdict"], expected, "{result:#}");
    }
    let reply = results.iter().find(|result| result["test-id"] == "IPV4LL-REPLY").unwrap();
    let is_the_fault =
        |finding: &&Value| finding["level"] == "must" && finding["reference"] == "RFC 3927 2.5";
    let finding = reply["findings"].as_array().unwrap().iter().find(is_the_fault).unwrap();
    assert!(finding["message"].as_str().unwrap().contains("broadcast"), "{finding}");
    assert!(
        finding["frame"].is_u64()
            && scratch.path().join("out").join(finding["file"].as_str().unwrap()).is_file()
    );
}

#[test]
fn avahi_autoipd_claims_cleanly_and_replies_by_unicast() {
    finds_the_unicast_reply("avahi-autoipd", &["IPV4LL-REPLY", "IPV4LL-LINK-FLAP"]);
}

#[test]
fn dhcpcd_claims_cleanly_and_replies_by_unicast() {
    finds_the_unicast_reply("dhcpcd", &["IPV4LL-REPLY"]);
}

#[test]
fn a_device_that_does_nothing_passes_no_case() {
    let arguments =
        ["run", "ipv4ll", "--dut", "command", "-D", "Command=sleep 60", "-D", "ProbeTime=200ms", "--json"];
    let report = Scratch::new().wireproof(arguments).json();
    assert!(report["results"].as_array().unwrap().iter().all(|result| result["verdict"] != "pass"));
    assert_eq!(report["results"][0]["verdict"], "fail");
}

#[test]
fn a_device_that_hears_nothing_fails_every_case_that_sends_to_it() {
    if !daemons_are_installed() {
        return;
    }
    let scratch = Scratch::new();
    let sound = std::fs::read_to_string(repository("drivers/avahi-autoipd.yaml")).unwrap();
    let rules = "add table netdev t; add chain netdev t c { type filter hook ingress device eth0 priority 0; policy drop; }";
    scratch.write("deaf.yaml", format!("{sound}\nprepare: [[nft, '{rules}']]"));
    let report = scratch
        .wireproof(["run", "ipv4ll", "--dut", "deaf.yaml", "--category", "conformance", "--json"])
        .exits(1)
        .json();
    for result in report["results"].as_array().unwrap() {
        assert_eq!(
            result["verdict"],
            if result["test-id"] == "IPV4LL-CLAIM" { "pass" } else { "fail" },
            "{result:#}"
        );
    }
}

#[test]
fn a_constant_of_the_model_decides_a_run() {
    if daemons_are_installed() {
        let outcome =
            Scratch::new().wireproof(["run", "ipv4ll", "--id", "IPV4LL-CLAIM", "-D", "PROBE_NUM=4"]);
        outcome.exits(1).says("must RFC 3927 2.2.1");
    }
}

/// Every process below one, and whether any of them is the daemon.
fn descendants(root: u32) -> (Vec<u32>, bool) {
    let status = |pid: u32| std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let pids = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let all: Vec<(u32, String)> = pids.map(|pid| (pid, status(pid))).collect();
    let mut found = vec![root];
    for index in 0.. {
        let Some(parent) = found.get(index).map(|pid| format!("\nPPid:\t{pid}\n")) else { break };
        found.extend(all.iter().filter(|(_, status)| status.contains(&parent)).map(|(pid, _)| pid));
    }
    let has_daemon =
        all.iter().any(|(pid, status)| found.contains(pid) && status.starts_with("Name:\tavahi-autoipd"));
    (found, has_daemon)
}

fn soon<T>(what: &str, look: impl Fn() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "{what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn nothing_outlives_an_interrupted_run() {
    if !daemons_are_installed() {
        return;
    }
    for signal in ["-INT", "-KILL"] {
        let scratch = Scratch::new();
        let arguments = ["run", "ipv4ll", "--id", "IPV4LL-RATE-LIMIT", "--timeout", "60"];
        let mut child = unprivileged(&scratch, &arguments).stdout(Stdio::null()).spawn().unwrap();
        let family =
            soon("the daemon never started", || Some(descendants(child.id())).filter(|found| found.1)).0;
        Outcome::of(Command::new("sh").args(["-c", "kill $0 $1", signal, &child.id().to_string()])).exits(0);
        assert!(child.wait().unwrap().code().is_none());
        // A process holds its namespaces for as long as it has this link.
        let holds = |pid: &u32| Path::new(&format!("/proc/{pid}/ns/net")).read_link().is_ok();
        soon("a process was left behind", || (!family.iter().any(holds)).then_some(()));
    }
}
