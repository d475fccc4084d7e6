//! Generated suites, unedited, on models and on real devices.

use serde_json::Value;

use crate::support::{Scratch, cannot_run, repository};

fn have(programs: &[&str]) -> bool {
    let missing = programs.iter().find(|name| wireproof_lab::find_program(name).is_none());
    missing.inspect(|name| cannot_run(&format!("{name} is not installed"))).is_none()
}

fn generated(model: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.wireproof(["gen", model, "--out", "cases"]).exits(0);
    scratch
}

fn run(scratch: &Scratch, dut: &str, ids: &[&str], code: i32) -> Value {
    let ids = ids.iter().flat_map(|id| ["--id", id]);
    scratch
        .wireproof(["run", "./cases", "--dut", dut, "--jobs", "64", "--json"].into_iter().chain(ids))
        .exits(code)
        .json()
}

fn finds(report: &Value, level: &str, text: &str) -> bool {
    let mut findings = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|result| result["findings"].as_array().unwrap());
    findings.any(|finding| finding["level"] == level && finding["message"].as_str().unwrap().contains(text))
}

#[test]
fn models_pass_their_own_suites() {
    run(&generated("bridge"), "model:bridge", &[], 0);
    let report = run(&generated("ipv4ll"), "model:ipv4ll", &[], 0);
    assert!(report["results"].as_array().unwrap().len() > 30);
}

#[test]
fn the_daemons_faults_are_found() {
    if !have(&["avahi-autoipd", "dhcpcd"]) {
        return;
    }
    let scratch = generated("ipv4ll");
    let [avahi, dhcpcd] = ["avahi-autoipd", "dhcpcd"].map(|dut| run(&scratch, dut, &["*-REPEAT"], 1));
    for report in [&avahi, &dhcpcd] {
        assert!(finds(report, "must", "broadcast every ARP packet"), "{report:#}");
    }
    let gives_up = |report| finds(report, "should", "keep an address unless a conflicting packet arrives");
    assert!(gives_up(&dhcpcd) && !gives_up(&avahi));
}

#[test]
fn each_fault_of_a_real_bridge_is_caught() {
    if !have(&["nft", "tc", "bridge", "ovs-vswitchd"]) {
        return;
    }
    let scratch = generated("bridge");
    run(&scratch, "linux-bridge", &[], 0);
    // The corrupting bridge cuts these frames short, so that they never arrive.
    for (fault, name) in [
        ("loss", "lost"),
        ("duplication", "duplicated"),
        ("corruption", "lost"),
        ("reflection", "reflected"),
        ("reordering", "reordered"),
        ("misdirection", "misdirected"),
    ] {
        let driver = repository(&format!("tests/lab/bridge/{fault}.yaml"));
        let report = run(&scratch, driver.to_str().unwrap(), &["BRIDGE-02-*", "BRIDGE-04-*"], 1);
        assert!(finds(&report, "must", name), "{fault}: {report:#}");
    }
}

#[test]
fn routers_refuse_another_hello_interval() {
    if !have(&["bird", "vtysh"]) {
        return;
    }
    let scratch = Scratch::new();
    let suite = scratch.wireproof(["gen", "ospf", "--out", "cases", "--json"]).exits(0).json();
    let is_it = |case: &&Value| case["title"] == "Drop a Hello with another HelloInterval";
    let id = suite["cases"].as_array().unwrap().iter().find(is_it).unwrap()["test-id"].as_str().unwrap();
    for dut in ["frr", "bird"] {
        assert!(!finds(&run(&scratch, dut, &[id], 0), "note", "skipped"));
    }
}

#[test]
fn joined_networks_keep_a_duplicate_address() {
    if !have(&["avahi-autoipd"]) {
        return;
    }
    let scratch = Scratch::new();
    let query = "joined && Host(0).in_use && Host(1).in_use --> !(Host(0).in_use && Host(1).in_use)";
    let check = [
        "check",
        "ipv4ll",
        "-DJOIN=true",
        "-DMAX_CONFLICTS=0",
        "-DRATE_LIMIT_INTERVAL=1",
        "-q",
        query,
        "--json",
    ];
    scratch.write("trace.json", scratch.wireproof(check).exits(1).json().to_string());
    scratch.wireproof(["gen", "ipv4ll", "--trace", "trace.json", "--out", "cases"]).exits(0);
    let report = scratch.wireproof(["run", "./cases", "-DStartTime=6s", "--json"]).exits(1).json();
    assert!(finds(&report, "must", "the devices follow the run"), "{report:#}");
}

#[test]
fn a_breach_found_online_is_saved_as_a_case_that_repeats_it() {
    if !have(&["dhcpcd"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write(
        "cases/online.yaml",
        r#"
test-id: ONLINE
title: The model drives the device
purpose: Finds what no case was written for.
category: Conformance Testing
protocol: IPv4LL
references: [RFC 3927]
topology:
  nodes:
    - {name: Host, role: DUT, interfaces: [{name: eth0, connected_to: "Peer:eth0"}]}
    - {name: Peer, role: tester, interfaces: [{name: eth0}]}
test-setup: {}
parameters: {}
procedure:
  - action: Let the model drive.
    check: [explore: {model: ipv4ll, during: 60s}]
evaluation-criteria: {logging: [Packet captures]}
"#,
    );
    assert!(finds(&run(&scratch, "dhcpcd", &[], 1), "must", "broadcast every ARP packet"));
    let again =
        ["run", "wireproof-results/ONLINE/shrunk.yaml", "--dut", "dhcpcd", "--out", "again", "--json"];
    assert!(finds(&scratch.wireproof(again).exits(1).json(), "must", "broadcast every ARP packet"));
}
