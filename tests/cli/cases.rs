//! Test cases and drivers: `lint`, `schema`, `plan`, and `run` against the bare kernel.

use serde_json::Value;

use crate::support::{Outcome, Scratch, repository, wireproof};

/// A DUT that is the kernel alone, which answers ARP, and a tester.
const HEAD: &str = "\
test-id: T-1
title: A title
purpose: A purpose
category: Conformance Testing
protocol: ARP
references: [RFC 826]
topology:
  nodes:
    - {name: Host, role: DUT, interfaces: [{name: eth0, ip: 192.0.2.1/24, connected_to: 'Tester:eth0'}]}
    - {name: Tester, role: tester, interfaces: [{name: eth0}]}
test-setup: {}
parameters: {}
evaluation-criteria: {}
";
const ASK: &str = "send: {frame: {arp.sha: $Tester.mac, arp.spa: 192.0.2.9, arp.tpa: $Host.address}}";
const REPLY: &str = "{arp.op: reply}";

/// A case whose one step holds these operations.
pub(crate) fn case(operations: &[&str]) -> String {
    let list: String = operations.iter().map(|operation| format!("      - {operation}\n")).collect();
    format!("{HEAD}procedure:\n  - action: Act.\n    expected: As stated.\n    check:\n{list}")
}

fn sound_case() -> String {
    case(&[ASK, "await: {match: arp, within: 5s}"])
}

pub(crate) fn on(text: &str, arguments: &[&str]) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("case.yaml", text);
    scratch.wireproof(arguments.iter().chain(&["case.yaml"]))
}

pub(crate) fn run(text: &str) -> Outcome {
    on(text, &["run", "--dut", "none"])
}

/// The first block of YAML on a page of the manual.
fn example(page: &str) -> String {
    let text = std::fs::read_to_string(repository(page)).unwrap();
    text.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

#[test]
fn the_manuals_examples_and_all_built_in_files_are_clean() {
    on(&example("docs/test-cases.md"), &["run", "-D", "ReplyTime=500ms"]).exits(0).says("pass  ARP-1");
    let scratch = Scratch::new();
    let driver = scratch.write("driver.yaml", example("docs/drivers.md"));
    let linted =
        scratch.wireproof(["lint".into(), driver, repository("suites"), repository("drivers")]).exits(0);
    assert!(!format!("{linted:?}").contains("warning:"), "{linted:?}");
}

#[test]
fn lint_names_each_mistake_with_its_line_and_column() {
    let sound = sound_case();
    for (from, to, code, place, message) in [
        ("purpose: A purpose\n", "", 2, "1:1", "`purpose` is missing"),
        ("title:", "titel:", 2, "2:1", "did you mean `title`?"),
        ("within: 5s", "within: soon", 2, "19:37", "is not a time"),
        ("within: 5s", "within: $Limit", 2, "19:37", "`Limit` has no value"),
        ("match: arp", "match: ", 2, "19:17", "this pattern has no value"),
        ("await:", "awiat:", 2, "19:9", "did you mean `await`?"),
        ("arp.spa", "arp.spx", 2, "18:46", "no packet field `arp.spx`"),
        ("match: arp", "port: Testre", 2, "19:23", "no interface is named `Testre`"),
        ("[{name: eth0}]", "[{name: eth0, connected_to: 'Host:eth9'}]", 2, "10:76", "`Host:eth9`"),
        ("parameters: {}", "parameters: {Spare: 1}", 0, "12:14", "`Spare` is never used"),
        ("parameters: {}", "parameters: {A: $B, B: $A}", 2, "12:17", "in terms of itself"),
        (
            "await: {match: arp, within: 5s}",
            "wait: 1s",
            0,
            "16:15",
            "nothing measures what this step expects",
        ),
        ("Conformance", "Conformence", 2, "4:11", "unknown category"),
    ] {
        on(&sound.replacen(from, to, 1), &["lint"])
            .exits(code)
            .says(&format!("case.yaml:{place}"))
            .says(message);
    }
    on(&format!("{sound}---\n{sound}"), &["lint"])
        .exits(2)
        .says("`T-1` is used twice")
        .says("case.yaml:1:10");
    let crossed = sound.replace(
        "[{name: eth0}]}",
        "[{name: eth0}, {name: eth1}]}\n  links: [{node1: 'Host:eth0', node2: 'Tester:eth1'}]",
    );
    on(&crossed, &["lint"]).exits(2).says("already linked to Tester:eth1");
}

#[test]
fn parameters_win_over_set_up_lines_and_lint_says_so() {
    let text = case(&["assert: OSPF.HelloInterval.Host == 3s and OSPF.RouterDeadInterval.Host == 40s"])
        .replace(
            "test-setup: {}",
            "test-setup: {DUT-initial-config: [Set OSPF.HelloInterval = 2 seconds on eth0]}",
        )
        .replace("parameters: {}", "parameters: {OSPF.HelloInterval.DUT: 3s, OSPF.HelloInterval: 9s}");
    on(&text, &["lint"]).exits(0).says("to 2 seconds, but 3s overrules it");
    let scratch = Scratch::new();
    scratch.write("case.yaml", text);
    scratch.write(
        "takes.yaml",
        "driver: takes\nsettings: [OSPF.HelloInterval]\nfiles: {conf: '{{ OSPF.HelloInterval | seconds }}'}",
    );
    scratch.write("ignores.yaml", "driver: ignores");
    scratch.wireproof(["run", "case.yaml", "--dut", "takes.yaml", "--out", "out"]).exits(0);
    assert_eq!(std::fs::read_to_string(scratch.path().join("out/T-1/Host.conf")).unwrap(), "3");
    scratch
        .wireproof(["run", "case.yaml", "--dut", "ignores.yaml"])
        .exits(3)
        .says("cannot set OSPF.HelloInterval");
    scratch
        .wireproof(["run", "case.yaml", "--dut", "takes.yaml", "-D", "OSPF.HelloInterval.DUT=4s"])
        .exits(1);
    scratch.wireproof(["run", "case.yaml", "--dut", "takes.yaml", "-D", "Helo=4s"]).exits(2).says("`Helo`");
}

#[test]
fn a_file_as_people_save_it_gives_the_same_result() {
    let clean = on(&sound_case(), &["plan", "--json"]).exits(0).json();
    let messy = sound_case()
        .replace("test-id", "# déjà vu\n\nTest_ID")
        .replace("role: DUT", "Role: dut")
        .replace('\n', "\r\n");
    assert_eq!(on(&format!("\u{feff}{messy}"), &["plan", "--json"]).exits(0).json(), clean);
}

#[test]
fn checks_on_frames_can_pass_and_can_fail() {
    let (reply, quiet) = (
        format!("await: {{match: {REPLY}, within: 5s, as: got}}"),
        format!("silence: {{match: {REPLY}, during: 200ms}}"),
    );
    run(&case(&[ASK, &reply, "assert: got.arp.sha == Host.mac", &quiet])).exits(0);
    run(&case(&[ASK, &reply, &reply.replace("5s", "200ms")]))
        .exits(1)
        .says("must RFC 826: no frame matching");
    run(&case(&[ASK, &quiet])).exits(1).says("T-1/Tester.eth0.pcapng, frame 2");
    run(&case(&[ASK, &quiet]).replace("    check:", "    level: should\n    check:"))
        .exits(0)
        .says("should RFC 826");
    let branch = "await: {within: 5s, cases: [{match: ip, do: [fail: wrong]}, {match: arp, do: [inconclusive: right]}]}";
    run(&case(&[ASK, branch])).exits(3).says("right");
    run(&case(&["await: {within: 50ms, otherwise: [fail: none came]}"])).exits(1).says("none came");
}

#[test]
fn a_reaction_answers_while_the_procedure_waits() {
    let again = ASK.replace("send: {frame:", &format!("react: {{match: {REPLY}, count: 4, send:"));
    run(&case(&[&again, ASK, "await: {match: arp, count: 5, within: 5s}", "silence: {during: 200ms}"]))
        .exits(0);
    let flap = ["link-down", "wait: 100ms", "link-up", "await: {within: 5s}"];
    run(&case(&[&[&*ASK.replace("send: {", "keep-sending: {every: 20ms, ")], &flap[..]].concat())).exits(0);
    let steady = ASK.replace("send: {", "keep-sending: {every: 20ms, ");
    run(&case(&[
        &steady,
        "await: {count: 5, within: 5s}",
        "cancel",
        "wait: 200ms",
        "silence: {during: 200ms}",
    ]))
    .exits(0);
}

#[test]
fn a_pass_is_earned() {
    let quiet = "silence: {during: 50ms}";
    for (text, reason) in [
        (case(&[ASK]), "nothing measured what this step expects"),
        (case(&[ASK]).replace("    expected: As stated.\n", ""), "checked nothing"),
        (format!("{}  - action: Pull the cable.\n", sound_case()), "step 2: this step has only words"),
        (
            sound_case().replace("test-setup: {}", "test-setup: {DUT-initial-config: [Paint it red]}"),
            "Paint it red",
        ),
        (case(&[quiet]), "nothing shows that a stimulus arrived"),
        (case(&["silence: {during: 50ms, stimulus: {match: ip}}"]), "did not arrive at [Host:eth0]"),
        (case(&["link-down: Host", ASK, quiet]), "never arrived"),
        (
            case(&[ASK, quiet])
                .replace("test-setup", "  links: [{node1: Host, node2: Tester, loss: 100%}]\ntest-setup"),
            "nothing shows",
        ),
        (case(&["never: {command: [cat, /missing], match: x, during: 50ms, stimulus: none}"]), "cannot tell"),
        (format!("timeout: 100ms\n{}", case(&["await: {within: 1h}"])), "time limit"),
        (
            sound_case().replace("criteria: {}", "criteria: {performance: speed > 1}"),
            "nothing measured `speed`",
        ),
    ] {
        run(&text).exits(3).says(reason);
    }
}

#[test]
fn eventually_always_and_never_differ() {
    let carrier = |check: &str| format!("{check}, command: [cat, /sys/class/net/eth0/carrier], match: 0}}");
    let (soon, always) =
        (carrier("eventually: {within: 5s, record: outage"), carrier("always: {during: 100ms"));
    let never = carrier("never: {during: 100ms, stimulus: none");
    let sound = case(&[&never, "link-down", &soon, &always]);
    run(&sound.replace("criteria: {}", "criteria: {performance: outage < 5s}")).exits(0).says("outage: ");
    run(&sound.replace("criteria: {}", "criteria: {performance: outage > 5s}"))
        .exits(1)
        .says("where outage is");
    run(&case(&[&always])).exits(1);
    run(&case(&["link-down", &never])).exits(1);
    run(&case(&[
        r#"expect: {command: [echo, '{"peers": [{"state": "Full"}]}'], match: {peers: {state: full}}}"#,
    ]))
    .exits(0);
}

#[test]
fn a_run_removes_the_files_of_an_earlier_one_and_no_others() {
    let scratch = Scratch::new();
    let named = |id| format!("---\n{}", sound_case().replace("T-1", id));
    scratch.write("case.yaml", ["T-1", "T-2", "T-3"].map(named).concat());
    let run =
        |id| scratch.wireproof(["run", "case.yaml", "--dut", "none", "--out", "out", "--id", id]).exits(0);
    run("T-*");
    let own = [scratch.write("out/T-3/notes.txt", "mine"), scratch.write("outside.txt", "mine")];
    let results = std::fs::read_to_string(scratch.path().join("out/results.json")).unwrap();
    scratch.write("out/results.json", results.replace("T-1/Host.eth0.pcapng", "../outside.txt"));
    run("T-1");
    let exists = |path| scratch.path().join("out").join(path).exists();
    assert!(exists("T-1/Tester.eth0.pcapng") && !exists("T-2") && !exists("T-3/Tester.eth0.pcapng"));
    assert!(own.iter().all(|file| file.exists()));
}

#[test]
fn configuration_returns_to_the_baseline() {
    let mtu = |size| format!("expect: {{command: [cat, /sys/class/net/eth0/mtu], match: {size}}}");
    run(&case(&["configure: {set: {Interface.MTU: 1400}}", &mtu(1400), "restore", &mtu(1500)])).exits(0);
}

#[test]
fn a_driver_reloads_or_restarts_its_device() {
    let scratch = Scratch::new();
    let log = |line: &str| format!("eventually: {{log: '^{line}$', within: 5s}}");
    let set = "configure: {set: {OSPF.Area: 0.0.0.7}}";
    let daemon = "driver: d\nsettings: [OSPF.Area]\ndaemons: [{name: d, command: [sh, -c, 'echo $0; exec sleep 60', '{{ OSPF.Area }}']}]\n";
    scratch.write("restarts.yaml", daemon);
    scratch.write("reloads.yaml", format!("{daemon}logs: [said]\nreload: [{{command: [tee, -a, said], input: \"{{{{ before.OSPF.Area }}}} to {{{{ OSPF.Area }}}}\\n\"}}]"));
    scratch.write("restart.yaml", case(&[&log("0.0.0.0"), set, &log("0.0.0.7")]));
    scratch.write(
        "reload.yaml",
        case(&[
            set,
            &log("0.0.0.0 to 0.0.0.7"),
            "restore",
            &log("0.0.0.7 to 0.0.0.0"),
            "never: {log: ^0.0.0.7$, during: 0s}",
        ]),
    );
    scratch.wireproof(["run", "restart.yaml", "--dut", "restarts.yaml"]).exits(0);
    scratch.wireproof(["run", "reload.yaml", "--dut", "reloads.yaml"]).exits(0);
}

#[test]
fn a_dead_or_missing_daemon_never_passes() {
    let slow = case(&["wait: 20s", "assert: 1 == 1"]);
    on(&slow, &["run", "--dut", "command", "-D", "Command=sleep 1"]).exits(1).says("exited with status 0");
    on(&slow, &["run"]).exits(2).says("give --dut");
    let scratch = Scratch::new();
    scratch.write("case.yaml", slow);
    scratch.write("d.yaml", "driver: d\nrequires: [no-such-daemon]\ninstall: apt-get install such");
    scratch
        .wireproof(["run", "case.yaml", "--dut", "d.yaml"])
        .exits(2)
        .says("install it with `apt-get install such`");
}

#[test]
fn text_stays_text() {
    let scratch = Scratch::new();
    let odd = case(&["run: {command: [echo, $Odd], as: said}", "assert: said == Odd", "fail: $Odd"])
        .replace("T-1", "../../escaped")
        .replace("A title", r#""<b>\e[2J""#)
        .replace("parameters: {}", "parameters: {Odd: x}");
    scratch.write("case.yaml", odd);
    let arguments = [
        "run",
        "case.yaml",
        "--dut",
        "none",
        "--out",
        "a/b/out",
        "--junit",
        "j.xml",
        "-D",
        "Odd=$(true); ]]>&",
    ];
    let outcome = scratch.wireproof(arguments).exits(1).says("RFC 826: $(true); ]]>&");
    assert!(!outcome.stdout.contains('\x1b') && !scratch.path().join("a/escaped").exists());
    let junit = std::fs::read_to_string(scratch.path().join("j.xml")).unwrap();
    assert!(
        junit.contains("failures=\"1\"")
            && !junit.contains("<b>")
            && !junit.contains("]]>")
            && !junit.contains('\x1b'),
        "{junit}"
    );
    let saved: Value =
        serde_json::from_slice(&std::fs::read(scratch.path().join("a/b/out/results.json")).unwrap()).unwrap();
    let files = saved["results"][0]["files"].as_array().unwrap();
    assert!(
        files.len() == 3
            && files.iter().all(|file| scratch
                .path()
                .join("a/b/out")
                .join(file["path"].as_str().unwrap())
                .is_file())
    );
}

#[test]
fn an_interrupted_run_keeps_its_results_and_is_no_pass() {
    let scratch = Scratch::new();
    scratch.write(
        "case.yaml",
        format!("{}---\n{}", sound_case(), case(&["await: {within: 60s}"]).replace("T-1", "T-2")),
    );
    let mut command = std::process::Command::new(crate::support::BINARY);
    command.args(["run", "case.yaml", "--dut", "none", "--out", ".", "--json"]).current_dir(scratch.path());
    let mut child = command.spawn().unwrap();
    let read =
        || serde_json::from_slice::<Value>(&std::fs::read(scratch.path().join("results.json")).ok()?).ok();
    let saved = (0..3000).find_map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        read().filter(|saved| saved["results"][0]["verdict"] == "pass")
    });
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(read(), saved);
    assert_eq!(
        saved.map(|saved| (saved["verdict"].clone(), saved["planned"].clone())),
        Some(("inconclusive".into(), 2.into()))
    );
}

#[test]
fn cases_are_selected_swept_and_sharded() {
    let named = |id: &str, more: &str| format!("---\n{more}\n{}", sound_case().replace("T-1", id));
    let text = named("A-1", "sweep: {Size: [64, 128]}")
        + &named("A-2", "opt-in: Slow.")
        + &named("B-1", "").replace("Conformance", "Robustness");
    let ids = |arguments: &[&str]| {
        let results = on(&text, &[&["plan", "--json"], arguments].concat()).exits(0).json();
        results["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["test-id"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(ids(&[]), "A-1[Size=64] A-1[Size=128] B-1");
    assert_eq!(ids(&["--id", "a-*", "--all", "-D", "Size=9"]), "A-1 A-2");
    assert_eq!(ids(&["--id", "A-2"]), "A-2");
    assert_eq!(ids(&["--category", "robustness", "--protocol", "arp"]), "B-1");
    assert_eq!(ids(&["--id", "A-1", "--sweep", "Size=1"]), "A-1[Size=1]");
    assert_eq!([ids(&["--shard", "1/2"]), ids(&["--shard", "2/2"])], ["A-1[Size=128] B-1", "A-1[Size=64]"]);
    on(&text, &["plan", "--id", "A-1", "--id", "C-1"]).exits(2).says("`C-1`");
    on(&text, &["plan", "--shard", "4/4"]).exits(2).says("4/4 is empty");
    let digits = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    on(&named("C", &format!("sweep: {{a: {digits}, b: {digits}, c: {digits}, d: {digits}}}")), &["plan"])
        .exits(2)
        .says("limit of 1000");
}

#[test]
fn input_that_would_grow_without_bound_is_refused() {
    let doubling: Vec<String> = (1..60).map(|n| format!("p{n}: $p{0}$p{0}", n - 1)).collect();
    let parameters = format!("parameters: {{p0: x, {}}}", doubling.join(", "));
    on(&sound_case().replace("parameters: {}", &parameters), &["lint"]).exits(2).says("limit of 4 MiB");
    on(&"[".repeat(100_000), &["lint"]).exits(2).says("limit");
    on("# Nothing but a comment.", &["lint"]).exits(2).says("case.yaml is empty");
    run(&case(&["repeat: {times: 99999999999, do: []}"])).exits(3).says("limit of 1000000 operations");
}

#[test]
fn no_state_leaks_on_a_common_topology() {
    let marks = case(&[
        "never: {command: [test, -e, /run/mark], during: 0s, stimulus: none}",
        "never: {command: [cat, /proc/net/arp], match: {contains: 192.0.2.9}, during: 0s, stimulus: none}",
        "expect: {command: [cat, /proc/sys/net/ipv4/ip_default_ttl], match: 64}",
        "run: [touch, /run/mark]",
        "run: [sh, -c, echo 7 > /proc/sys/net/ipv4/ip_default_ttl]",
        ASK,
        "await: {match: {arp.spa: $Host.address}, within: 5s}",
    ]);
    let other = marks
        .replace("T-1", "T-2")
        .replace("192.0.2.1/", "192.0.2.2/")
        .replace("[{name: eth0}]", "[{name: eth0, mac: 0200.0000.00AA}]");
    let wider =
        marks.replace("T-1", "T-3").replace("test-setup", "    - {name: Spare, role: DUT}\ntest-setup");
    let wider = wider
        .replace("{command", "{node: Host, command")
        .replace("      - run: [touch, /run/mark]\n", "")
        .replace("      - run: [sh", "      # [sh");
    let text = format!("{marks}---\n{other}---\n{wider}");
    on(&text, &["plan"]).exits(0).says("3 nodes and 1 link serve 3 cases; proved minimal");
    on(&text, &["run", "--dut", "none", "--common-topology"]).exits(0).says("3 pass");
}

#[test]
fn the_schema_and_the_manual_know_every_operation() {
    let schema = wireproof(["schema", "case"]).exits(0).json();
    let manual = std::fs::read_to_string(repository("docs/test-cases.md")).unwrap();
    let operations = schema["$defs"]["operation"]["anyOf"][0]["properties"].as_object().unwrap();
    assert_eq!(operations["await"]["required"], serde_json::json!(["within"]));
    for key in operations.keys().chain(schema["properties"].as_object().unwrap().keys()) {
        assert!(manual.contains(&format!("`{key}")), "the manual lacks `{key}`");
    }
    assert!(wireproof(["schema", "driver"]).exits(0).json()["properties"]["daemons"].is_object());
}
