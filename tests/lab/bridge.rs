//! The `bridge` suite against the kernel's bridge, Open vSwitch, and the faulty bridges in `bridge/`.
//!
//! Each fault must be named, and must also show in the captures when they are compared without a model.

use std::path::Path;

use serde_json::Value;
use wireproof_wire::capture::{Direction, Reader};

use crate::ipv4ll::unprivileged;
use crate::support::{Outcome, Scratch, cannot_run, repository};

type Frames = Vec<Vec<u8>>;

const OVS: &[&str] = &["ovs-vswitchd"];

fn can_run(programs: &[&str]) -> bool {
    let missing = programs.iter().find(|name| wireproof_lab::find_program(name).is_none());
    let has_tun =
        programs != OVS || std::fs::File::options().read(true).write(true).open("/dev/net/tun").is_ok();
    match missing {
        Some(name) => cannot_run(&format!("{name} is not installed")),
        None if !has_tun => cannot_run("/dev/net/tun cannot be opened"),
        None => return true,
    }
    false
}

/// The frames of the case BRIDGE-1 that a host sent or received.
fn frames(out: &Path, host: u8, direction: Direction) -> Frames {
    let mut reader = Reader::open(&out.join(format!("BRIDGE-1/H{host}.eth0.pcapng"))).unwrap();
    let mut frames = Vec::new();
    while let Some(frame) = reader.next_frame().unwrap() {
        frames.extend((frame.direction == Some(direction)).then(|| frame.bytes.to_vec()));
    }
    frames
}

/// Those that are echo requests from one host to another.
fn pings(frames: &Frames, from: u8, to: u8) -> Frames {
    let is_ping =
        |frame: &&Vec<u8>| frame[12..14] == [8, 0] && (frame[29], frame[33], frame[34]) == (from, to, 8);
    frames.iter().filter(is_ping).cloned().collect()
}

fn verdicts(report: &Value) -> Vec<String> {
    let line = |result: &Value| {
        format!("{} {}", result["verdict"].as_str().unwrap(), result["test-id"].as_str().unwrap())
    };
    report["results"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn the_kernels_bridge_passes_with_no_root_and_no_program() {
    let scratch = Scratch::new();
    let outcome = Outcome::of(unprivileged(&scratch, &["run", "bridge"]).env("PATH", "")).exits(0);
    let outcome =
        outcome.says("The model is self-similar").says("one bridge is picked").says("on linux-bridge");
    assert!(outcome.stderr.is_empty() && outcome.stdout.lines().count() <= 8, "{outcome:?}");

    let out = scratch.path().join("wireproof-results");
    let mut fillings = Vec::new();
    for (from, to) in
        (1..=4).flat_map(|from| (1..=4).map(move |to| (from, to))).filter(|(from, to)| from != to)
    {
        let sent = pings(&frames(&out, from, Direction::Out), from, to);
        assert_eq!((sent.len(), &sent), (10, &pings(&frames(&out, to, Direction::In), from, to)));
        fillings.extend(sent.iter().map(|frame| frame[42]));
    }
    fillings.sort();
    fillings.dedup();
    assert_eq!(fillings.len(), 8);
    // Only a bridge that has forgotten H4 shows a third host what is meant for it.
    let (aged, absent) = (frames(&out, 4, Direction::Out)[0][6..12].to_vec(), [192, 168, 0, 201]);
    let overheard = frames(&out, 3, Direction::In);
    assert!(overheard.iter().any(|frame| frame.starts_with(&aged)));
    assert_eq!(
        overheard.iter().filter(|frame| frame[12..14] == [8, 6] && frame[38..42] == absent).count(),
        3 * 2 * 5
    );
}

#[test]
fn open_vswitch_passes() {
    if can_run(OVS) {
        let scratch = Scratch::new();
        scratch.wireproof(["run", "bridge", "--dut", "ovs", "--out", "."]).exits(0).says("3 pass");
        // While the table ages, the hosts send no ARP requests of their own accord.
        let is_probe = |frame: &Vec<u8>| frame[0] != 0xff && frame[12..14] == [8, 6] && frame[21] == 1;
        assert!(!frames(scratch.path(), 2, Direction::Out).iter().any(is_probe));
    }
}

#[test]
fn a_hub_satisfies_the_model_and_fails_to_learn() {
    let report = Scratch::new().wireproof(["run", "bridge", "-D", "Learning=off", "--json"]).exits(1).json();
    assert_eq!(verdicts(&report), ["pass BRIDGE-MODEL", "pass BRIDGE-1", "fail BRIDGE-LEARNING"]);
}

#[test]
fn no_bridge_is_picked_if_hosts_may_move() {
    let outcome =
        Scratch::new().wireproof(["run", "bridge", "--id", "BRIDGE-MODEL", "-D", "MOBILE=1"]).exits(1);
    assert!(!outcome.says("does not stand for a network").stdout.contains("picked"));
}

#[test]
fn one_two_and_three_bridges_are_set_side_by_side() {
    let outcome = Scratch::new().wireproof(["run", "bridge", "--all"]).exits(0).says("5 pass");
    let row = |name: &str| {
        let line = outcome.stdout.lines().find_map(|line| line.trim().strip_prefix(name)).unwrap();
        line.split_whitespace().filter_map(|cell| cell.parse().ok()).collect::<Vec<f64>>()
    };
    assert_eq!(row("Devices under test"), [1.0, 2.0, 3.0]);
    assert_eq!(row("Total").len(), 3);
}

#[test]
fn a_device_that_forwards_nothing_does_not_pass() {
    let scratch = Scratch::new();
    scratch.write("dead.yaml", "{driver: dead, settings: [Bridge.AgeingTime]}");
    let report = scratch
        .wireproof(["run", "bridge", "--dut", "./dead.yaml", "--id", "BRIDGE-1", "--json"])
        .exits(1)
        .json();
    assert!(report["results"][0]["findings"][0]["message"].as_str().unwrap().starts_with("lost"));
}

/// What became of the pings from H1 to H2.
struct Evidence {
    sent: Frames,
    /// All that each host received, from H1 on.
    received: [Frames; 4],
}

impl Evidence {
    fn at(&self, host: usize) -> Frames {
        pings(&self.received[host - 1], 1, 2)
    }
}

/// Runs a faulty bridge, whose failures must all have one name.
fn names(fault: &str, programs: &[&str], name: &str, happened: impl Fn(&Evidence) -> bool) {
    if !can_run(programs) {
        return;
    }
    let (scratch, driver) = (Scratch::new(), repository(&format!("tests/lab/bridge/{fault}.yaml")));
    let arguments =
        ["run", "bridge", "--id", "BRIDGE-1", "--json", "--out", ".", "--dut", driver.to_str().unwrap()];
    let report = scratch.wireproof(arguments).exits(1).json();
    let evidence = Evidence {
        sent: pings(&frames(scratch.path(), 1, Direction::Out), 1, 2),
        received: [1, 2, 3, 4].map(|host| frames(scratch.path(), host, Direction::In)),
    };
    assert!(!evidence.sent.is_empty() && happened(&evidence), "the captures show no {fault}");
    let findings = report["results"][0]["findings"].as_array().unwrap();
    assert!(!findings.is_empty());
    for finding in findings {
        assert!(
            finding["level"] == "must" && finding["message"].as_str().unwrap().starts_with(name),
            "{finding}"
        );
        assert!(
            finding["frame"].is_u64() && scratch.path().join(finding["file"].as_str().unwrap()).is_file()
        );
    }
}

#[test]
fn loss_is_named() {
    names("loss", &["nft"], "lost", |seen| (1..seen.sent.len()).contains(&seen.at(2).len()));
}

#[test]
fn duplication_is_named() {
    names("duplication", &["nft"], "duplicated", |seen| seen.at(2).len() == 2 * seen.sent.len());
}

#[test]
fn corruption_is_named() {
    names("corruption", OVS, "corrupted", |seen| {
        seen.at(2).len() == seen.sent.len() && seen.at(2).iter().all(|frame| !seen.sent.contains(frame))
    });
}

#[test]
fn reflection_is_named() {
    names("reflection", &["bridge"], "reflected", |seen| {
        let own = &seen.sent[0][6..12];
        seen.received[0].iter().any(|frame| frame[6..12] == *own)
    });
}

#[test]
fn reordering_is_named() {
    names("reordering", &["nft", "tc"], "reordered", |seen| {
        let arrived = seen.at(2);
        arrived != seen.sent
            && arrived.len() == seen.sent.len()
            && seen.sent.iter().all(|frame| arrived.contains(frame))
    });
}

#[test]
fn misdirection_is_named() {
    names("misdirection", &["nft"], "misdirected", |seen| seen.at(2).is_empty() && seen.at(3) == seen.sent);
}
