//! `refines` and `selfsim`.

use serde_json::Value;

use crate::support::{Outcome, Scratch, wireproof};

/// Runs a command line beside `v.wp`, which holds the bridge and its variants.
fn beside_variants(line: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("v.wp", include_str!("variants.wp"));
    scratch.wireproof(line.split(' '))
}

fn answer(line: &str) -> Value {
    let report = beside_variants(&format!("{line} --json")).json();
    assert!(report["results"][0].is_object(), "{line}: {report}");
    report["results"].as_array().unwrap().last().unwrap().clone()
}

/// Each row has the semantics to try, hosts, frames, a command, and the length of its shortest counterexample.
fn check(rows: &[(&str, u32, u32, &str, Option<usize>)]) {
    for &(letters, hosts, frames, command, length) in rows {
        for semantics in letters.chars().map(|letter| if letter == 'T' { "traces" } else { "quiescence" }) {
            let line = format!("{command} --semantics {semantics} -D HOSTS={hosts} -D FRAMES={frames}");
            let answer = answer(&line);
            assert_eq!(answer["verdict"], if length.is_some() { "fail" } else { "pass" }, "{line}: {answer}");
            assert_eq!(answer["trace"].as_array().map(Vec::len), length, "{line}: {answer}");
        }
    }
}

#[test]
fn the_general_bridge_is_self_similar_while_hosts_stay_on_their_bridge() {
    check(&[
        ("TQ", 2, 3, "selfsim bridge Bridge --ports 3,3", None),
        ("TQ", 3, 4, "selfsim bridge Bridge --ports 2,2", None),
        ("Q", 2, 2, "selfsim bridge Bridge --ports 4,3", None),
        ("Q", 2, 2, "selfsim bridge Bridge --ports 3,3,3", None),
        ("Q", 2, 2, "selfsim bridge Bridge --ports 4,4", None),
        ("Q", 2, 2, "selfsim bridge Bridge --ports 3,3 --link 1,2", None),
        ("Q", 2, 3, "selfsim v.wp Bridge --ports 3,2 --environment Roaming(3,2)", None),
    ]);
}

#[test]
fn it_is_not_when_a_host_moves_to_another_bridge() {
    check(&[
        ("T", 2, 3, "selfsim bridge Bridge --ports 3,2 -D MOBILE=1", None),
        ("T", 2, 4, "selfsim bridge Bridge --ports 2,2 -D MOBILE=1", Some(5)),
        ("T", 2, 4, "selfsim v.wp Bridge --ports 3,3 --environment Scripted", Some(5)),
        ("Q", 2, 3, "selfsim bridge Bridge --ports 2,2 -D MOBILE=1", Some(5)),
        ("Q", 2, 3, "selfsim bridge Bridge --ports 2,2 -D MOBILE=1 --reductions none", Some(5)),
        ("Q", 2, 3, "selfsim v.wp Bridge --ports 3,3 --environment Scripted", Some(6)),
    ]);
}

#[test]
fn a_strict_bridge_is_not_self_similar_but_refines_the_general_one() {
    check(&[
        ("TQ", 3, 2, "selfsim bridge StrictBridge --ports 3,3", Some(3)),
        ("TQ", 3, 4, "selfsim bridge StrictBridge --ports 2,2", None),
        ("TQ", 2, 2, "selfsim bridge AgeingStrictBridge --ports 3,3", Some(4)),
        ("Q", 2, 3, "selfsim bridge StrictBridge --ports 3,3 --against Bridge", None),
        ("TQ", 2, 2, "selfsim bridge AgeingBridge --ports 3,3 --against Bridge", None),
    ]);
}

#[test]
fn the_general_bridge_admits_ageing_and_hubs_but_no_loss() {
    check(&[
        ("TQ", 3, 3, "refines bridge AgeingStrictBridge(3) Bridge(3) -D MOBILE=1", None),
        ("TQ", 3, 3, "refines bridge Hub(3) Bridge(3) -D MOBILE=1", None),
        ("T", 2, 3, "selfsim v.wp BlackHole --ports 3,3 --against Bridge", None),
        ("Q", 3, 4, "selfsim v.wp BlackHole --ports 3,3 --against Bridge", Some(2)),
        ("T", 2, 2, "refines v.wp Lossy(3) Bridge(3)", Some(3)),
    ]);
}

#[test]
fn without_reductions_the_states_are_those_of_an_independent_checker() {
    for (arguments, states) in
        [("Bridge --ports 4,4 -D FRAMES=1", 1681), ("StrictBridge --ports 3,3 --against Bridge", 209_905)]
    {
        let answer = answer(&format!("selfsim bridge {arguments} --reductions none"));
        assert_eq!((&answer["verdict"], &answer["stats"]["states"]), (&"pass".into(), &states.into()));
    }
}

#[test]
fn the_printed_relation_breaks_at_the_link_and_the_corrected_one_holds() {
    for (relation, holds) in [
        ("Printed(2,2)", false),
        ("Printed(3,3)", false),
        ("Unfiltered(2,2)", true),
        ("Unfiltered(3,3)", false),
        ("Corrected(3,3)", true),
    ] {
        let answer = answer(&format!("refines bridge --relation {relation} -D FRAMES=2"));
        let steps =
            answer["run"].as_array().into_iter().flatten().map(|step| step["action"].as_str().unwrap());
        let expected: &[&str] = if holds { &[] } else { &["receive", "copyIn", "copyOut"] };
        assert_eq!(steps.collect::<Vec<_>>(), expected, "{answer}");
        assert_eq!(answer["verdict"], if holds { "pass" } else { "fail" });
    }
    beside_variants("refines bridge --relation Corrected(2,2) -D MOBILE=1")
        .exits(1)
        .says("the last step breaks it");
    beside_variants("refines bridge --relation Bridge(2)").exits(2).says("is not one relation");
}

#[test]
fn the_observers_hold_of_the_bridge_and_of_its_composition() {
    for arguments in ["--ports 3,3 -D FRAMES=2", "--ports 2,3"] {
        let report = beside_variants(&format!("selfsim bridge Bridge {arguments} --property all --json"))
            .exits(0)
            .json();
        let remarks =
            report["results"].as_array().unwrap().iter().map(|result| result["remarks"].to_string());
        assert!(!remarks.collect::<String>().contains("No trace"), "every clause is reached: {report}");
    }
    beside_variants("refines bridge Bridge(3) --property all -D MOBILE=1 -D FRAMES=2").exits(0);
}

#[test]
fn delivery_to_a_host_that_moves_holds_of_the_parts_only() {
    let line = "selfsim bridge Bridge --ports 2,2 -D MOBILE=1 --property";
    beside_variants(&format!("{line} NoDuplicate&&Unicast"))
        .exits(1)
        .says("pass  Bridge(2) satisfies")
        .says("parts only");
    beside_variants(&format!("{line} NoDuplicate,Order --property Broadcast"))
        .exits(0)
        .says("NoDuplicate and Order and Broadcast");
}

#[test]
fn each_observer_catches_its_fault() {
    for reductions in ["all", "none"] {
        for (observer, word, length) in [
            ("NoInvention", "invented", 1),
            ("NoReflection", "reflected", 2),
            ("NoDuplicate", "duplicated", 2),
            ("Broadcast", "lost", 2),
            ("Unicast", "destination", 3),
            ("Order", "reordered", 2),
        ] {
            let answer = answer(&format!(
                "refines v.wp Wild(2) --property {observer} -D FRAMES=2 --reductions {reductions}"
            ));
            assert!(answer["message"].as_str().unwrap().contains(word), "{answer}");
            assert_eq!(answer["trace"].as_array().unwrap().len(), length, "{answer}");
        }
    }
}

#[test]
fn a_property_that_nothing_reaches_is_inconclusive() {
    beside_variants("refines bridge Bridge(2) --property Broadcast --semantics traces")
        .exits(3)
        .says("without quiescence");
    beside_variants("refines bridge Bridge(2) --property Broadcast --environment Environment")
        .exits(3)
        .says("No trace");
}

#[test]
fn a_pass_says_what_to_test_and_under_which_bounds() {
    let outcome = beside_variants("selfsim bridge Bridge --ports 3,3 -D FRAMES=2").exits(0);
    outcome.says("Test one device with 3 ports").says("FRAMES = 2").says("not covered").says("partial order");
}

#[test]
fn proxies_are_self_similar_unless_they_must_use_their_cache() {
    beside_variants("selfsim proxy Proxy --ports 3,3").exits(0);
    beside_variants("selfsim proxy Proxy --ports 2,3 --property Answers").exits(0);
    beside_variants("selfsim proxy EagerProxy --ports 2,3").exits(1);
    beside_variants("selfsim proxy EagerProxy --ports 2,3 --against Proxy").exits(0);
    for model in ["proxy", "bridge"] {
        wireproof(["check", model]).exits(0);
    }
}

#[test]
fn limits_make_it_inconclusive() {
    let line = "selfsim bridge Bridge --ports 3,3 -D HOSTS=3 -D FRAMES=4";
    for more in ["", " --reductions none", " --threads 1"] {
        beside_variants(&format!("{line} --timeout 0.3{more}")).exits(3).says("time limit");
        beside_variants(&format!("{line} --max-memory 2MB{more}")).exits(3).says("memory limit");
    }
}

fn refines(model: &str, sides: [&str; 2]) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("m.wp", model);
    scratch.wireproof(["refines", "m.wp", sides[0], sides[1]])
}

#[test]
fn a_full_queue_is_inconclusive_unless_a_counterexample_comes_first() {
    let model = "import \"fifo\"; typedef int[0, 1] bit; automaton Line = Fifo<bit>(2);
        automaton Stack { queue<bit, 2> held; input put(bit m) { held.push(m); }
            output get(bit m) when !held.empty() && m == held[held.len() - 1] { held.remove(held.len() - 1); } }";
    refines(model, ["Line", "Line"]).exits(3).says("a queue is full");
    refines(model, ["Stack", "Line"]).exits(1).says("cannot end this trace with get(");
}

#[test]
fn what_is_no_input_enabled_untimed_automaton_is_refused() {
    let model = "automaton Open { input ask; } automaton Timed { clock x; input ask { x = 0; } }
        automaton Once { bool asked; input ask when !asked { asked = true; } }
        automaton Either { bool odd; input ask when odd { odd = false; } input ask when !odd { odd = true; } }
        automaton Asker { output ask; } automaton Inside = compose { a = Asker; b = Once; hide ask; };";
    for sides in [["Once", "Open"], ["Open", "Once"], ["Inside", "Inside"]] {
        refines(model, sides).exits(2).says("is not input-enabled: it refuses ask").says("asked = true");
    }
    refines(model, ["Either", "Either"]).exits(0);
    refines(&format!("{model} automaton Deaf {{ }}"), ["Deaf", "Open"]).exits(2).says("the same inputs");
    refines(model, ["Timed", "Open"]).exits(2).says("`x` is a clock");
    refines(model, ["Open", "Timed"]).exits(2).says("`x` is a clock");
    beside_variants("selfsim bridge Brige --ports 3,3").exits(2).says("did you mean `Bridge`?");
    beside_variants("selfsim bridge Bridge --ports 3").exits(2).says("2 to 16 devices");
    beside_variants("selfsim bridge Bridge --ports 3,3 --link 4,1").exits(2).says("do not fit");
}

#[test]
fn exported_systems_give_the_same_verdicts() {
    let scratch = Scratch::new();
    let run = |line: &str| scratch.wireproof(line.split(' '));
    run("selfsim bridge Bridge --ports 2,2 -D FRAMES=2 --export good").exits(0);
    run("refines good/impl.aut good/spec.aut").exits(0);
    run("refines bridge StrictBridge(2) good/spec.aut -D FRAMES=2").exits(0);
    run("refines bridge good/impl.aut StrictBridge(2) -D FRAMES=2").exits(1);
    run("selfsim bridge AgeingStrictBridge --ports 2,3 -D FRAMES=2 --against Hub --export bad").exits(1);
    run("refines bad/impl.aut bad/spec.aut").exits(1).says("quiescence");
}

#[test]
fn aldebaran_files_are_read_as_other_tools_write_them() {
    let scratch = Scratch::new();
    scratch
        .write("spec.aut", "des (0, 3, 3)\n(0, \"?coin\", 1)\n(1, \"!tea(1, 2)\", 0)\n(1, \"!milk\", 0)\n");
    let compare = |text: &str, semantics| {
        scratch.write("impl.aut", text);
        scratch.wireproof(["refines", "impl.aut", "spec.aut", "--semantics", semantics])
    };
    compare("\u{feff}DES (2,3,3)\r\n\r\n(2,coin?,1)\r\n(1,i,0)\r\n(0,\"tea(1,2)\",2)\r\n", "quiescence")
        .exits(0);
    let stuck = "des (0,2,3)\n(0,\"?coin\",1)\n(1,\"tau\",2)\n";
    compare(stuck, "traces").exits(0);
    compare(stuck, "quiescence").exits(1).says("cannot fall silent");
    compare("des (0,1,2)\n(0,\"milk\",1)\n", "traces").exits(1).says("with milk");
    compare("des (0,2,2)\n(0,\"milk\",1)\n", "traces").exits(2).says("announces 2 transitions");
    compare("des (0,1,2)\n(0,\"milk\",2)\n", "traces").exits(2).says("impl.aut:2:1");
    compare("", "traces").exits(2).says("expected `des");
}
