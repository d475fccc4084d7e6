//! The `ospf`, `bgp` and `interop` suites against FRR and BIRD, as an ordinary user.

use serde_json::Value;

use crate::ipv4ll::unprivileged;
use crate::support::{Outcome, Scratch, cannot_run, wireproof};

/// A case, what is wrong with the device, and the step that must then fail.
const WRONG_DEVICES: &[(&str, &[&str], &str)] = &[
    ("OSPF-HELLO-FORMAT", &["OSPF.Priority.DUT=3"], "1"),
    ("OSPF-HELLO-TIMER", &["OSPF.HelloInterval.DUT=1s"], "1"),
    ("OSPF-HELLO-TIMER", &["OSPF.HelloInterval=1s", "OSPF.HelloInterval.DUT=2s"], "1"),
    ("OSPF-HELLO-INTERVAL", &["OSPF.Passive.DUT=true"], "1"),
    ("OSPF-HELLO-INTERVAL", &["OSPF.HelloInterval.DUT=2s"], "2"),
    // It rejects the wrong Hellos, but for another reason. Only the control shows that.
    ("OSPF-HELLO-INTERVAL", &["OSPF.RouterDeadInterval.DUT=4s"], "3"),
    ("OSPF-DEAD-INTERVAL", &["OSPF.RouterDeadInterval.DUT=7s"], "2"),
    ("OSPF-MASK", &["Network.Mask.DUT=255.255.255.128"], "2"),
    ("OSPF-OPTIONS", &["OSPF.StubArea.DUT=true"], "2"),
    ("OSPF-OPTIONS-STUB", &["OSPF.StubArea.DUT=false"], "2"),
    ("OSPF-AREA", &["OSPF.Area.DUT=0.0.0.1"], "2"),
    ("OSPF-SUBNET", &["Interface.Address.DUT=198.51.100.1/24"], "2"),
    ("OSPF-AUTH-TYPE", &["OSPF.AuType.DUT=none"], "2"),
    ("OSPF-AUTH-PASSWORD", &["OSPF.Key.DUT=barley"], "2"),
    ("OSPF-AUTH-MD5", &["OSPF.Key.DUT=barley"], "2"),
    ("OSPF-TWO-WAY", &["OSPF.Area.DUT=0.0.0.1"], "1"),
    ("OSPF-TWO-WAY", &["OSPF.Network.Type.DUT=point-to-point"], "2"),
    ("OSPF-INACTIVITY", &["OSPF.RouterDeadInterval.DUT=3s", "Extra={ospf.dead_interval: 3}"], "1"),
    ("OSPF-INACTIVITY", &["OSPF.RouterDeadInterval.DUT=30s", "Extra={ospf.dead_interval: 30}"], "2"),
    ("OSPF-MTU", &["Router.ID.DUT=192.0.2.2"], "1"),
    ("OSPF-MTU", &["Interface.MTU.DUT=1501"], "2"),
    ("OSPF-MTU", &["Interface.MTU.DUT=1400"], "3"),
    ("OSPF-MTU-SMALLER", &["Interface.MTU.DUT=1300"], "2"),
    ("OSPF-DR-WAIT", &["OSPF.RouterDeadInterval.DUT=2s"], "1"),
    ("OSPF-DR-WAIT", &["OSPF.Priority.DUT=0"], "2"),
    ("OSPF-DR-PRIORITY", &["OSPF.Priority.DUT=8"], "1"),
    ("OSPF-DR-TIE", &["OSPF.Priority.DUT=11"], "1"),
    ("OSPF-DR-INCUMBENT", &["OSPF.Priority.DUT=0"], "1"),
    ("OSPF-DR-INCUMBENT", &["OSPF.RouterDeadInterval.DUT=30s", "Extra={ospf.dead_interval: 30}"], "2"),
    ("OSPF-DR-INELIGIBLE", &["OSPF.Priority.DUT=1"], "1"),
    ("OSPF-REPLAY", &["OSPF.AuType=none"], "2"),
    ("BGP-BAD-PEER-AS", &["BGP.PeerAS.DUT=64511", "SettleTime=8s"], "1"),
    ("BGP-HOLD-TIMER", &["BGP.HoldTime.DUT=3s"], "2"),
];

/// Every setting is changed on a running router, and then taken back, with its Hellos as the witness.
const RELOAD: &str = r#"
test-id: RELOAD
title: Settings reach a running router
purpose: Each shows in its Hellos.
category: Functional
protocol: OSPFv2
references: [RFC 2328 C.3]
topology:
  nodes:
    - {name: Router, role: DUT, interfaces: [{name: eth0, ip: 192.0.2.1/24, connected_to: "Tester:eth0"}]}
    - {name: Tester, role: tester, interfaces: [{name: eth0}]}
test-setup: {DUT-initial-config: [Enable OSPFv2, Set HelloInterval = 1s]}
parameters:
  Baseline: {ospf.router: 192.0.2.1, ospf.area: 0.0.0.0, ospf.external: 1, ospf.autype: none, ospf.priority: 1}
procedure:
  - action: Change the area, the timers and the authentication, twice.
    expected: The Hellos follow.
    check:
      - await: {match: $Baseline, within: 10s}
      - configure: {set: {OSPF.Area: 0.0.0.7, OSPF.StubArea: true, OSPF.AuType: simple, OSPF.Key: one, OSPF.Priority: 5}}
      - await: {match: {ospf.area: 0.0.0.7, ospf.external: 0, ospf.autype: simple, ospf.priority: 5}, within: 10s}
      - configure: {set: {OSPF.AuType: md5, OSPF.KeyID: 9, OSPF.RouterDeadInterval: 7s, Router.ID: 10.0.0.1}}
      - await: {match: {ospf.key_id: 9, ospf.dead_interval: 7, ospf.router: 10.0.0.1}, within: 10s}
      - expect: {state: ospf-interfaces, match: {name: eth0, area: 0.0.0.7, hello-interval: 1s, dead-interval: 7s}}
  - action: Silence the interface in either way, and return to the baseline.
    expected: The Hellos stop, and come back as they were.
    check:
      - configure: {set: {OSPF.Passive: true}}
      - wait: 1s
      - silence: {match: ospf, during: 2s}
      - restore
      - await: {match: $Baseline, within: 10s}
      - configure: {set: {OSPF.Enabled: false}}
      - wait: 1s
      - silence: {match: ospf, during: 2s}
      - restore
      - await: {match: $Baseline, within: 10s}
  - action: Give it a value that it refuses.
    do: [configure: {set: {OSPF.Cost: 70000}}]
evaluation-criteria: {}
"#;

fn routers_are_installed() -> bool {
    let missing = ["vtysh", "bird"].into_iter().find(|name| wireproof_lab::find_program(name).is_none());
    missing.inspect(|name| cannot_run(&format!("{name} is not installed"))).is_none()
}

fn results(outcome: Outcome) -> Vec<Value> {
    outcome.json()["results"].as_array().unwrap().clone()
}

fn run(arguments: &[&str]) -> Vec<Value> {
    let scratch = Scratch::new();
    results(Outcome::of(unprivileged(&scratch, &["run", "--json", "--jobs", "32"]).args(arguments)))
}

/// The first step that did not pass, and its verdict.
fn first_trouble(result: &Value) -> Option<(&str, &str)> {
    let step = result["steps"].as_array()?.iter().find(|step| step["verdict"] != "pass")?;
    step["step"].as_str().zip(step["verdict"].as_str())
}

fn passes_all_but(driver: &str, deviations: &[&str]) {
    let results = run(&["ospf", "bgp", "--dut", driver]);
    assert_eq!(results.len(), 32);
    for result in &results {
        let id = result["test-id"].as_str().unwrap();
        assert_eq!(result["verdict"], if deviations.contains(&id) { "fail" } else { "pass" }, "{result:#}");
        let conformance = result["category"].to_string().contains("Conformance");
        assert!(
            !conformance || WRONG_DEVICES.iter().any(|wrong| wrong.0 == id),
            "{id} is never seen to fail"
        );
    }
    let judged = results.iter().filter(|result| !result["coverage"].as_array().unwrap().is_empty());
    assert_eq!(judged.count(), 16);
    let reconvergence = results.iter().find(|result| result["test-id"] == "OSPF-RECONVERGENCE").unwrap();
    assert!(reconvergence["measurements"][0]["value"].as_f64().unwrap() > 0.0);
}

fn fails_when_set_up_wrongly(driver: &str) {
    let scratch = Scratch::new();
    let mut commands = Vec::new();
    for (index, (id, defines, _)) in WRONG_DEVICES.iter().enumerate() {
        let mut command = unprivileged(&scratch, &["run", "ospf", "bgp", "--json", "--dut", driver]);
        command.args(["--id", id, "--out", &index.to_string()]);
        command.args(defines.iter().flat_map(|define| ["-D", define]));
        commands.push(command);
    }
    std::thread::scope(|scope| {
        for (mut command, (_, defines, step)) in commands.into_iter().zip(WRONG_DEVICES) {
            scope.spawn(move || {
                let result = &results(Outcome::of(&mut command).exits(1))[0];
                let why = (&result["test-id"], defines, &result["findings"]);
                assert_eq!(first_trouble(result), Some((*step, "fail")), "{why:?}");
            });
        }
    });
}

#[test]
fn the_model_is_verified_and_a_dead_interval_of_one_hello_is_refuted() {
    wireproof(["check", "ospf"]).exits(0);
    wireproof(["check", "ospf", "-D", "DEAD_INTERVAL=10"]).exits(1).says("fail  routers are two-way");
}

#[test]
fn frr_passes_every_case() {
    if routers_are_installed() {
        passes_all_but("frr", &[]);
    }
}

#[test]
fn bird_passes_but_for_refusing_a_smaller_mtu() {
    if routers_are_installed() {
        passes_all_but("bird", &["OSPF-MTU-SMALLER"]);
    }
}

#[test]
fn each_conformance_case_fails_on_an_frr_that_is_set_up_wrongly() {
    if routers_are_installed() {
        fails_when_set_up_wrongly("frr");
    }
}

#[test]
fn each_conformance_case_fails_on_a_bird_that_is_set_up_wrongly() {
    if routers_are_installed() {
        fails_when_set_up_wrongly("bird");
    }
}

#[test]
fn every_pairing_works_together_and_is_shown_as_a_matrix() {
    if routers_are_installed() {
        let scratch = Scratch::new();
        let outcome = Outcome::of(&mut unprivileged(&scratch, &["run", "interop"])).exits(0).says("8 pass");
        let rows = outcome.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        assert_eq!(rows.filter(|row| matches!(row[..], ["frr" | "bird", "pass", "pass"])).count(), 4);
    }
}

#[test]
fn a_table_of_routes_is_carried_and_withdrawn() {
    if routers_are_installed() {
        for (dut, tester) in [("frr", "bird"), ("bird", "frr")] {
            let case = ["bgp", "--id", "BGP-CONVERGENCE", "-D", "Routes=700"];
            let result = &run(&[&case[..], &["--dut", dut, "--tester", tester]].concat())[0];
            assert_eq!(result["verdict"], "pass", "{result:#}");
            assert_eq!(result["measurements"].as_array().unwrap().len(), 2);
        }
    }
}

#[test]
fn settings_reach_a_running_router_and_a_refused_one_is_an_error() {
    if routers_are_installed() {
        let scratch = Scratch::new();
        scratch.write("reload.yaml", RELOAD);
        for driver in ["frr", "bird"] {
            let mut command = unprivileged(&scratch, &["run", "reload.yaml", "--json", "--dut", driver]);
            let result = &results(Outcome::of(&mut command))[0];
            let why = (driver, &result["findings"], &result["reasons"]);
            assert_eq!(first_trouble(result), Some(("3", "error")), "{why:?}");
        }
    }
}
