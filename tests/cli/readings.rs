//! A misspelt key or value, or a reading that shows nothing, never makes a check hold.

use crate::cases::{case, on, run};
use crate::support::Scratch;

/// A check that holds if the pattern does not match a reading.
fn never(reading: &str, pattern: &str) -> String {
    format!("never: {{{reading}, match: {pattern}, during: 0s, stimulus: none}}")
}

#[test]
fn a_pattern_that_a_declared_state_cannot_match_is_refused() {
    for (pattern, message) in [
        ("{stat: Full}", "did you mean `state`?"),
        ("{not: {every: {0.stat: Full}}}", "has no key `stat`"),
        ("{state: [Init, Ful]}", "did you mean `Full`?"),
        ("{state: {matches: ^Estab}}", "matches no `state`"),
        ("{state: {name: Full}}", "matches no `state`"),
        ("{id: 192.0.2}", "`id` is an IP address"),
        ("{id: {at-least: 1}}", "matches no `id`"),
        ("Full", "say which key"),
    ] {
        on(&case(&[&never("state: ospf-neighbors", pattern)]), &["lint"]).exits(2).says(message);
    }
    let late = case(&["let: {word: Ful}", &never("state: ospf-neighbors", "{state: $word}")]);
    run(&late).exits(2).says("did you mean `Full`?");
}

#[test]
fn a_driver_that_departs_from_a_declared_state_passes_no_never() {
    let scratch = Scratch::new();
    scratch.write("suite.yaml", "states: {lamps: {colour: {words: [red, green]}, room: {type: text}}}");
    scratch.write("case.yaml", case(&[&never("state: lamps", "{colour: red}")]));
    for (output, more, code, message) in [
        ("[]", "", 0, "pass"),
        (r#"[{"colour": "green"}]"#, "", 0, "pass"),
        (r#"[{"colour": "red"}]"#, "", 1, "expected never"),
        (r#"[{"color": "red"}]"#, "", 3, "gives no `colour`"),
        (r#"[{"colour": "red/on"}]"#, "", 3, "not `red/on`"),
        ("RED", ", rows: '(?<colour>red)', sample: RED", 2, "finds no row"),
        ("unknown command", "", 3, "gives no list"),
        (" ", ", rows: '(?<colour>red)', sample: red", 3, "printed nothing"),
        (" ", ", rows: '(?<colour>red)', sample: red, may-be-empty: true", 0, "pass"),
    ] {
        scratch
            .write("d.yaml", format!("driver: d\nstate: {{lamps: {{command: [echo, '{output}']{more}}}}}"));
        scratch.wireproof(["run", "case.yaml", "--dut", "d.yaml"]).exits(code).says(message);
    }
    scratch.write(
        "d.yaml",
        "driver: d\nstate: {lamps: {command: [echo, green hall], rows: '(?<colour>.+) (?<room>.+)', sample: red hall}}",
    );
    for (room, code) in [("hall", 0), ("hal", 3)] {
        scratch
            .write("case.yaml", case(&[&never("state: lamps", &format!("{{colour: red, room: {room}}}"))]));
        scratch.wireproof(["run", "case.yaml", "--dut", "d.yaml"]).exits(code);
    }
}

#[test]
fn what_is_not_found_in_output_counts_only_if_a_reading_shows_it() {
    let json = r#"command: [echo, '{"peers": [{"state": "Full", "up": 3}], "none": []}']"#;
    let expect = |pattern| format!("expect: {{{json}, match: {pattern}}}");
    for (check, unseen) in [
        (never(json, "{peers: {stat: Full}}"), "the key `stat`"),
        (never(json, "{peer.0.state: Full}"), "the key `peer.0.state`"),
        (never(json, "{none: {state: Full}}"), "the key `state`"),
        (never(json, "{peers: {some: {state: Ful}}}"), "the value `Ful`"),
        (never(json, "{peers: {state: {at-least: 1}}}"), "a number"),
        (expect("{peers: {not: {stat: Full}}}"), "the key `stat`"),
        (expect("{peers: {state: {not: Ful}}}"), "the value `Ful`"),
        (expect("{pears: {absent: true}}"), "the key `pears`"),
        (never("command: [echo]", "{contains: Full}"), "any text"),
        ("never: {command: [ls, --misspelt], during: 0s, stimulus: none}".into(), "the command succeed"),
    ] {
        run(&case(&[&check])).exits(3).says(&format!("no reading showed {unseen}"));
    }
    run(&case(&[&never(json, "{peers: {up: 4}}"), &expect("{none: {count: 0}}")])).exits(0);
    let state = "command: [cat, /sys/class/net/eth0/operstate]";
    let control = format!("eventually: {{{state}, match: down, within: 5s}}");
    let up = control.replace("down", "up");
    run(&case(&[&up, &never(state, "down"), "link-down: Host", &control])).exits(0);
    let quiet = case(&["never: {log: panic, during: 0s, stimulus: none}"]);
    on(&quiet, &["run", "--dut", "command", "-D", "Command=sleep 60"]).exits(3).says("logs are empty");
}
