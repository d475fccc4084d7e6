//! `gen` and `mutate`, with no lab.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Scratch, wireproof};

/// A host that greets once, and answers a request at most once in HOLD.
const GREETER: &str = r#"
const int HOLD = 4;
automaton Greeter() {
    clock x;
    initial location Fresh must("SPEC 1", "greet within two seconds") x <= 2;
    location Ready;
    location Holding while x <= HOLD;
    committed location Asked;
    output say(false) in Fresh -> Ready;
    input hear(bool request) in Ready -> Asked when request;
    input hear(bool request) in Ready when !request;
    input hear(bool request) in Fresh, Holding;
    output say(true) in Asked -> Holding must("SPEC 2", "answer a request") { x = 0; }
    internal release in Holding -> Ready must("SPEC 3", "answer once in HOLD") x >= HOLD;
}
system Greeter;
wire {
    unit 1s;
    subject Greeter();
    output say(answer) when arp { answer = arp.op == reply; }
    input hear(request) when arp { request = arp.op == request; }
}
"#;

fn files(scratch: &Scratch, folder: &str) -> BTreeMap<String, String> {
    let paths = std::fs::read_dir(scratch.path().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| {
            (path.file_name().unwrap().to_string_lossy().into_owned(), std::fs::read_to_string(path).unwrap())
        })
        .collect()
}

fn titles(report: &Value) -> Vec<&str> {
    report["cases"].as_array().unwrap().iter().map(|case| case["title"].as_str().unwrap()).collect()
}

#[test]
fn built_in_models_give_the_same_clean_suites_each_time() {
    for model in ["ipv4ll", "bridge", "ospf"] {
        let scratch = Scratch::new();
        for out in ["a", "b"] {
            scratch.wireproof(["gen", model, "--out", out]).exits(0);
        }
        assert_eq!(files(&scratch, "a"), files(&scratch, "b"));
        let lint = scratch.wireproof(["lint", "./a"]).exits(0);
        assert!(!format!("{}{}", lint.stdout, lint.stderr).contains("warning"), "{}", lint.stderr);
    }
}

#[test]
fn both_sides_of_a_boundary_are_tested_and_slow_cases_are_opt_in() {
    let report = Scratch::new().wireproof(["gen", "ipv4ll", "--out", "a", "--json"]).exits(0).json();
    for side in ["before", "after"] {
        assert!(
            titles(&report)
                .contains(&&*format!("Defend at most once in DEFEND_INTERVAL, just {side} y reaches 10s"))
        );
    }
    assert!(report["cases"].as_array().unwrap().iter().any(|case| case["opt-in"] == true));
    // Only the clause on IP packets, which a host need never send, is out of reach.
    assert_eq!(report["clauses"]["covered"].as_u64().unwrap() + 1, report["clauses"]["total"]);
}

#[test]
fn the_hello_interval_mismatch_comes_from_the_model() {
    let scratch = Scratch::new();
    scratch.wireproof(["gen", "ospf", "--out", "a", "-D", "HELLO_INTERVAL=2"]).exits(0);
    let files = files(&scratch, "a");
    let case =
        files.values().find(|text| text.contains("title: Drop a Hello with another HelloInterval")).unwrap();
    let (wrong, right) =
        (case.find("ospf.hello_interval: 3").unwrap(), case.find("ospf.hello_interval: 2").unwrap());
    assert!(wrong < right, "a right Hello follows as a control");
}

#[test]
fn edited_and_foreign_files_are_kept() {
    let scratch = Scratch::new();
    scratch.write("m.wp", GREETER);
    scratch.wireproof(["gen", "m.wp", "--out", "a"]).exits(0);
    scratch.wireproof(["gen", "m.wp", "--out", "a"]).exits(0);
    let original = files(&scratch, "a");
    scratch.write("a/01-start.yaml", format!("{}# mine\n", original["01-start.yaml"]));
    scratch.wireproof(["gen", "m.wp", "--out", "a"]).exits(2).says("--force");
    assert!(files(&scratch, "a")["01-start.yaml"].ends_with("# mine\n"));
    scratch.wireproof(["gen", "m.wp", "--out", "a", "--force"]).exits(0);
    assert_eq!(files(&scratch, "a"), original);
    scratch.write("a/suite.yaml", "title: Mine\n");
    scratch.wireproof(["gen", "m.wp", "--out", "a", "--force"]).exits(2).says("was not generated");
}

#[test]
fn what_cannot_be_generated_from_is_named() {
    let scratch = Scratch::new();
    scratch.write("m.wp", GREETER.split("wire {").next().unwrap());
    scratch.wireproof(["gen", "m.wp", "--out", "a"]).exits(2).says("no `wire` block");
    scratch.write("t.json", "{}");
    scratch.wireproof(["gen", "ipv4ll", "--out", "a", "--trace", "t.json"]).exits(2).says("holds no trace");
    scratch
        .wireproof(["gen", "ipv4ll", "--out", "a", "--trace", "m.wp"])
        .exits(2)
        .says("not what --json prints");
    assert!(!scratch.path().join("a").exists());
}

#[test]
fn mutants_are_caught_set_aside_or_listed() {
    let scratch = Scratch::new();
    scratch.write("m.wp", GREETER);
    let fate = |report: &Value, description: &str| {
        let mut mutants = report["mutants"].as_array().unwrap().iter();
        mutants.find(|one| one["description"].as_str().unwrap().contains(description)).expect(description)["fate"].clone()
    };
    let full = scratch.wireproof(["mutate", "m.wp", "--json"]).exits(0).json();
    assert_eq!(full["unmutated"], json!([]), "the model passes its own suite");
    assert_eq!(fate(&full, "Fresh: in `x <= 2`, the bound on `x` is one less"), "set-aside");
    // No frame shows when the device booted, so a late greeting cannot be told from a late boot.
    assert_eq!(fate(&full, "Fresh: in `x <= 2`, the bound on `x` is one more"), "survived");
    for caught in ["Asked -> Holding: the output is lost", "in `x >= HOLD`, the bound on `x` is one less"] {
        assert_eq!(fate(&full, caught), "caught", "{caught}");
    }

    // A suite that sends nothing cannot notice a lost answer.
    scratch.wireproof(["gen", "m.wp", "--out", "a"]).exits(0);
    let files = files(&scratch, "a");
    let others = files.keys().filter(|name| !["suite.yaml", "01-start.yaml"].contains(&name.as_str()));
    others.for_each(|name| std::fs::remove_file(scratch.path().join("a").join(name)).unwrap());
    let weak = scratch.wireproof(["mutate", "m.wp", "./a", "--json", "--at-least", "95"]).exits(1).json();
    assert_eq!(fate(&weak, "Asked -> Holding: the output is lost"), "survived");
    assert_eq!(weak["set-aside"], full["set-aside"]);
}

#[test]
fn a_trace_of_selfsim_becomes_a_case_on_the_same_chain() {
    let scratch = Scratch::new();
    let arguments =
        ["selfsim", "bridge", "Bridge", "--ports", "2,2", "-D", "MOBILE=1", "-D", "FRAMES=4", "--json"];
    let report = wireproof(arguments).exits(1).json();
    scratch.write("t.json", report.to_string());
    scratch.wireproof(["gen", "bridge", "--trace", "t.json", "--out", "a"]).exits(0);
    scratch.wireproof(["lint", "./a"]).exits(0);
    let inputs =
        report["results"][0]["trace"].as_array().unwrap().iter().filter(|event| event["kind"] == "input");
    let case = &files(&scratch, "a")["01-trace.yaml"];
    assert_eq!(case.matches("send:").count(), inputs.count());
    assert!(case.contains("Device2:p1"));
}
