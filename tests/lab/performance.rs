//! The benchmarks, against links and bridges whose limits are known.
//!
//! A busy machine can only lower a rate or lengthen a delay. So the bounds on that side are wide here, and
//! `benches/lab.rs` has the figures.

#![cfg(target_os = "linux")]

use serde_json::Value;

use crate::support::{Outcome, Scratch};

/// Runs one operation across a router whose second link has a shape.
fn across(shape: &str, operation: &str, arguments: &str, threshold: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write(
        "case.yaml",
        format!(
            "test-id: T\ntitle: T\npurpose: T\ncategory: Performance\nprotocol: IPv4\nreferences: [RFC 2544]
topology:
  nodes:
    - {{name: A, role: tester, interfaces: [{{name: eth0, connected_to: 'R:eth0'}}]}}
    - {{name: R, role: DUT, interfaces: [{{name: eth0, ip: 198.18.0.1/24}}, {{name: eth1, ip: 198.19.0.1/24}}]}}
    - {{name: B, role: tester, interfaces: [{{name: eth0, ip: 198.19.0.2/24}}]}}
  links: [{{node1: 'R:eth1', node2: 'B:eth0', {shape}}}]
procedure: [{{action: Measure., check: [{operation}: {{from: A, to: B, {arguments}}}]}}]
evaluation-criteria: {{performance: [{threshold}]}}"
        ),
    );
    scratch.wireproof(["run", "case.yaml", "--dut", "linux-router", "--json"])
}

/// A folder with drivers for three kernel bridges.
fn bridges() -> Scratch {
    let scratch = Scratch::new();
    for (name, options) in [
        ("plain", ""),
        ("hub", "port-options: {learning: 'off'}"),
        ("small", "options: {fdb_max_learned: 41}"),
    ] {
        scratch.write(&format!("{name}.yaml"), format!("driver: {name}\nbridge: {{{options}}}\n"));
    }
    scratch
}

fn series(outcome: &Outcome, name: &str) -> Vec<Value> {
    let results = outcome.json()["results"].as_array().unwrap().clone();
    let all = results.iter().flat_map(|result| result["measurements"].as_array().unwrap().clone());
    all.filter(|one| one["name"] == name).collect()
}

#[track_caller]
fn assert_within(point: &Value, range: std::ops::RangeInclusive<f64>) {
    assert!(range.contains(&point["value"].as_f64().unwrap()), "{point} is not in {range:?}");
}

#[test]
fn throughput_is_the_rate_of_a_shaped_link_and_a_higher_threshold_does_not_pass() {
    let outcome = across(
        "bandwidth: 2Mbps",
        "throughput",
        "line-rate: 10Mbps, frame-sizes: 128",
        "throughput >= 3Mbps",
    );
    let [point] = &series(&outcome, "throughput")[..] else { panic!("{outcome:?}") };
    // Only a tester that owns up to having been the limit may be further off.
    let (least, code) = if point["note"].is_null() { (1.9e6, 1) } else { (1e6, 3) };
    assert_within(point, least..=2.1e6);
    outcome.exits(code).says("expected throughput >= 3Mbps");
}

#[test]
fn a_generator_that_is_too_slow_says_so_and_blames_no_device() {
    let arguments = "line-rate: 400Gbps, frame-sizes: 64, trial: 20ms";
    across("", "throughput", arguments, "throughput >= 100Gbps").exits(3).says("the generator was the limit");
    let outcome = across("", "frame-loss", arguments, "").exits(3).says("the generator was the limit");
    assert!(series(&outcome, "loss").is_empty());
}

#[test]
fn latency_jitter_and_loss_are_those_of_the_link() {
    let arguments = "line-rate: 1Mbps, rate: 100kbps, frame-sizes: 1024, trial: 2s";
    let outcome = across("delay: 40ms, jitter: 15ms", "latency", arguments, "latency <= 30ms").exits(1);
    assert_within(&series(&outcome, "latency")[0], 0.032..=0.1);
    assert_within(&series(&outcome, "jitter")[0], 0.005..=0.05);

    let arguments = "line-rate: 14kbps, frame-sizes: 64, trial: 1s";
    let outcome = across("loss: 25%", "frame-loss", arguments, "loss <= 1%").exits(1);
    let points = series(&outcome, "loss");
    assert_within(&points[0], 0.04..=0.55);
    assert!(points.len() > 2 && points.iter().all(|point| point["labels"]["load-percent"].is_number()));
}

#[test]
fn the_longest_burst_is_what_the_links_queue_holds() {
    // The link queues two frames of 123 ms, and the next comes after 12 ms.
    let arguments = "line-rate: 1Mbps, frame-sizes: 1518, trial: 70ms, wait: 500ms";
    let outcome = across("bandwidth: 100kbps", "back-to-back", arguments, "burst >= 5").exits(1);
    assert_within(&series(&outcome, "burst")[0], 2.0..=2.0);
}

#[test]
fn rfc2544_measures_a_router_and_a_bridge_with_both_ip_versions() {
    let scratch = bridges();
    for (driver, how) in [("linux-router", "are routed"), ("plain.yaml", "are bridged")] {
        let line = "run rfc2544 --json -D LineRate=12kbps -D FrameSizes=[64,256] -D Trial=200ms -D MinBurst=2 \
            -D MinThroughput=6kbps -D MaxLatency=100ms -D MaxJitter=100ms --dut";
        let outcome = scratch.wireproof(line.split(' ').chain([driver])).exits(0).says(how);
        for name in ["throughput", "latency", "jitter", "burst"] {
            let sizes: Vec<Value> =
                series(&outcome, name).iter().map(|one| one["labels"]["frame-size"].clone()).collect();
            assert_eq!(sizes, [64, 256, 78, 256], "{name}");
        }
    }
}

#[test]
fn rfc2889_finds_the_size_of_a_bridges_table_and_that_a_hub_has_none() {
    let scratch = bridges();
    let run = |rest: &str| {
        scratch.wireproof(format!("run rfc2889 --json -D Wait=20ms -D Addresses=64 {rest}").split(' '))
    };
    let outcome = run("--dut plain.yaml -D MinCapacity=64 -D MinRate=100").exits(0);
    assert_within(&series(&outcome, "capacity")[0], 64.0..=64.0);
    assert_within(&series(&outcome, "learning")[0], 100.0..=1_488_095.0);
    let outcome = run("--id RFC2889-CAPACITY --dut hub.yaml").exits(1);
    assert_within(&series(&outcome, "capacity")[0], 0.0..=0.0);

    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let version: Vec<u32> = release.split('.').take(2).filter_map(|part| part.parse().ok()).collect();
    if version < vec![6, 7] {
        return crate::support::cannot_run("a bridge's table can be limited only from Linux 6.7");
    }

    // The test port's own address takes one entry.
    let outcome = run("--id RFC2889-CAPACITY --dut small.yaml").exits(1);
    assert_within(&series(&outcome, "capacity")[0], 40.0..=40.0);
}
