//! The Internet-Draft's example on real routers, and the OSPF captures.

use serde_json::Value;
use wireproof_wire::capture::{Reader, Writer};
use wireproof_wire::{Layouts, Mac};

use crate::support::{Scratch, corpus, wireproof};

const EXAMPLE: &str = "draft/TC-OSPF-HI-001.yaml";

/// What makes the example executable: lines to go before step 2, and before the criteria.
const ADDED: [(&str, &str); 2] = [
    (
        "  - step: 2\n",
        "    check:
      - eventually: {state: ospf-interfaces, match: {hello-interval: $OSPF.HelloInterval.DUT}, within: 5s}
      - eventually: {node: TesterA, state: ospf-interfaces, match: {hello-interval: $OSPF.HelloInterval.Tester}, within: 5s}
",
    ),
    (
        "evaluation-criteria:\n",
        "    check:
      - never:
          state: ospf-neighbors
          match: {count: {at-least: 1}}
          during: ${OSPF.HelloInterval.DUT + 2s}
          stimulus: {match: {ospf.hello_interval: $OSPF.HelloInterval.Tester}, count: 2}
",
    ),
];

#[test]
fn the_example_as_it_stands_sets_up_both_routers_and_is_inconclusive() {
    let path = corpus(EXAMPLE);
    for (driver, file, line) in [("frr", "frr.conf", "hello-interval "), ("bird", "bird.conf", "hello ")] {
        let scratch = Scratch::new();
        let outcome =
            scratch.wireproof(["run", path.to_str().unwrap(), "--dut", driver, "--out", ".", "--json"]);
        let report = outcome.exits(3).says("no operator").json();
        assert_eq!(report["results"][0]["steps"][0]["verdict"], "pass");
        for (node, hello) in [("DeviceA", 10), ("TesterA", 5)] {
            let saved = scratch.path().join(format!("TC-OSPF-HI-001/{node}.{file}"));
            assert!(std::fs::read_to_string(saved).unwrap().contains(&format!("{line}{hello}")));
        }
    }
}

fn passes_with_a_few_lines_added_and_fails_with_equal_intervals(driver: &str) {
    let original = std::fs::read_to_string(corpus(EXAMPLE)).unwrap();
    let add =
        |text: String, (before, lines): &(&str, &str)| text.replace(before, &format!("{lines}{before}"));
    let executable = ADDED.iter().fold(original.clone(), add);
    assert!((1..=12).contains(&(executable.lines().count() - original.lines().count())));
    let scratch = Scratch::new();
    scratch.write("case.yaml", executable);
    scratch.wireproof(["run", "case.yaml", "--dut", driver, "--timeout", "25s"]).exits(0);
    scratch
        .wireproof(["run", "case.yaml", "--dut", driver, "-D", "OSPF.HelloInterval.Tester=10s"])
        .exits(1)
        .says("id: 192.0.2.100");
}

#[test]
fn the_example_runs_on_frr() {
    passes_with_a_few_lines_added_and_fails_with_equal_intervals("frr");
}

#[test]
fn the_example_runs_on_bird() {
    passes_with_a_few_lines_added_and_fails_with_equal_intervals("bird");
}

const DUT: &str = "02:00:00:00:00:01";
const TESTER: &str = "02:00:00:00:00:64";

/// Each capture, and the tester's HelloInterval and RouterDeadInterval. The device has 10 and 40.
const CAPTURES: [(&str, u32, u32); 7] = [
    ("frr-match", 10, 40),
    ("bird-match", 10, 40),
    ("frr-bird-match", 10, 40),
    ("frr-mismatch", 5, 40),
    ("bird-mismatch", 5, 40),
    ("frr-mismatch-default-dead", 5, 20),
    ("bird-mismatch-default-dead", 5, 20),
];

fn capture(name: &str) -> String {
    corpus(&format!("captures/ospf/{name}.pcap")).to_str().unwrap().to_owned()
}

fn judge(path: &str, subject: &str, more: &[&str]) -> crate::support::Outcome {
    wireproof([&["judge", "--model", "ospf", path, "--from-boot", "--subject", subject], more].concat())
}

#[test]
fn both_routers_of_every_capture_follow_the_model_with_their_own_intervals() {
    for (name, hello, dead) in CAPTURES {
        let (hello_is, dead_is) = (format!("HELLO_INTERVAL={hello}"), format!("DEAD_INTERVAL={dead}"));
        judge(&capture(name), TESTER, &["-D", &hello_is, "-D", &dead_is]).exits(0);
        let report = judge(&capture(name), DUT, &["--coverage", "-D", "MASK=255.255.255.0"]).exits(0);
        let dropped =
            report.stdout.lines().find(|line| line.ends_with("drop a Hello with another HelloInterval"));
        // Where both intervals differ, the capture shows nothing about either.
        assert_eq!(dropped.unwrap().starts_with("exercised"), hello != 10 && dead == 40, "{name}");
    }
    judge(&capture("bird-mismatch-default-dead"), TESTER, &[]).exits(1).says("interface's HelloInterval");
}

#[test]
fn a_capture_needs_no_word_of_where_it_begins_or_whom_it_shows() {
    wireproof(["judge", "--model", "ospf", &capture("frr-bird-match")]).exits(0).says("2 stations");
}

/// The first finding at the level `must` once a field of one router's Hellos has been changed from a time on.
fn verdict_after_forgery(name: &str, sender: &str, from_second: u64, field: &str, value: &str) -> Value {
    let (layouts, scratch) = (Layouts::builtin(), Scratch::new());
    let (id, sender) = (layouts.resolve(field).unwrap(), sender.parse::<Mac>().unwrap());
    let path = scratch.path().join("forged.pcapng");
    let mut writer = Writer::new(std::fs::File::create(&path).unwrap()).unwrap();
    let interface = writer.interface("eth0").unwrap();
    let (mut reader, mut start) = (Reader::open(capture(name).as_ref()).unwrap(), None);
    while let Some(frame) = reader.next_frame().unwrap() {
        let (packet, mut bytes) = (layouts.dissect(frame.bytes), frame.bytes.to_vec());
        let time = frame.time.unwrap();
        let second = (time - *start.get_or_insert(time)) / 1_000_000_000;
        if bytes[6..12] == sender.0 && packet.value(id).is_some() && second >= from_second {
            let mut fields = packet.decode();
            fields.retain(|(id, _)| !layouts.field(*id).is_computed());
            fields.push((id, layouts.field(id).parse(value).unwrap()));
            bytes = layouts.build(&fields).unwrap();
        }
        writer.frame(interface, time, None, &bytes).unwrap();
    }
    writer.finish().unwrap();
    let report = judge(path.to_str().unwrap(), DUT, &["--json"]).exits(1).json();
    report["findings"].as_array().unwrap().iter().find(|finding| finding["level"] == "must").unwrap().clone()
}

#[test]
fn a_device_that_is_made_to_look_faulty_fails_on_the_right_clause() {
    for (name, sender, from_second, field, value, clause) in [
        ("frr-match", TESTER, 0, "ospf.hello_interval", "5", "list only routers"),
        ("bird-match", TESTER, 0, "ospf.dead_interval", "20", "list only routers"),
        ("frr-match", TESTER, 0, "ospf.mask", "255.255.0.0", "list only routers"),
        ("frr-mismatch", TESTER, 0, "ospf.hello_interval", "10", "list every router"),
        ("bird-mismatch", DUT, 15, "ospf.neighbors", "192.0.2.77", "list only routers"),
        ("bird-match", DUT, 25, "ospf.area", "0.0.0.1", "send the interface's Area ID"),
    ] {
        let finding = verdict_after_forgery(name, sender, from_second, field, value);
        assert!(finding["message"].as_str().unwrap().contains(clause), "{name} {field}: {finding}");
    }
}
