//! `check` against the corpus's known answers, with the reductions on and off.

use crate::support::{Outcome, Scratch, corpus, corpus_rows, wireproof};

const REDUCTIONS: [&str; 2] = ["all", "none"];

fn check(file: &str, rest: &[&str]) -> Outcome {
    wireproof([&["check", "--json", corpus(file).to_str().unwrap()], rest].concat())
}

/// Holds each row of file, question and verdict against `check`, and gives their number.
fn agree(folder: &str, option: &str, reductions: &[&str], wanted: impl Fn(&str) -> bool) -> usize {
    let mut rows = corpus_rows(&format!("{folder}/expected.tsv"));
    rows.retain(|row| wanted(&row[0]));
    let mut wrong = Vec::new();
    for (row, reductions) in
        rows.iter().flat_map(|row| reductions.iter().map(move |reductions| (row, reductions)))
    {
        let rest = [option, &row[1], "--reductions", reductions, "--timeout", "120"];
        let answer = check(&format!("{folder}/{}", row[0]), &rest).json();
        if answer["verdict"] != row[2] {
            wrong.push(format!(
                "{} {rest:?}: {} {}",
                row[0], answer["verdict"], answer["results"][0]["message"]
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    rows.len()
}

#[test]
fn tchecker_verdicts_agree() {
    assert_eq!(agree("tchecker", "--labels", &REDUCTIONS, |_| true), 131);
}

#[test]
fn tchecker_discrete_states_agree() {
    for row in corpus_rows("tchecker/discrete-counts.tsv") {
        for reductions in REDUCTIONS {
            let answer =
                check(&format!("tchecker/{}", row[0]), &["--reductions", reductions]).exits(0).json();
            assert_eq!(answer["results"][0]["stats"]["discrete"].to_string(), row[1], "{}", row[0]);
        }
    }
}

#[test]
fn the_labels_of_the_large_models_are_unreachable() {
    for row in corpus_rows("tchecker/baseline.tsv").iter().filter(|row| row[1] != "-") {
        check(&format!("tchecker/{}", row[0]), &["--labels", &row[1]]).exits(1);
    }
}

#[test]
fn uppaal_verdicts_agree() {
    assert!(
        agree("uppaal", "-q", &REDUCTIONS, |file| !file.starts_with("deep-targets") && file != DISPUTED) > 60
    );
}

/// The corpus expects a pass, from a comment in the model. But the model ships with its priorities commented
/// out, and says that it works only with one of them.
const DISPUTED: &str = "demos/interrupt.xml";

#[test]
fn the_interrupt_demo_needs_its_priorities() {
    let (scratch, text) =
        (Scratch::new(), std::fs::read_to_string(corpus(&format!("uppaal/{DISPUTED}"))).unwrap());
    let verdict = |text: &str| scratch.wireproof(["check".into(), scratch.write("interrupt.xml", text)]);
    verdict(&text).exits(1).says("down: env OFF -> ERROR");
    verdict(&text.replace("//chan priority default", "chan priority default")).exits(0);
    verdict(&text.replace("//chan priority up", "chan priority up")).exits(0);
    verdict(&text.replace("system INT,C,env;", "").replace("//system C", "system C")).exits(0);
}

#[test]
fn deep_targets_are_found() {
    assert!(agree("uppaal", "-q", &REDUCTIONS, |file| file.starts_with("deep-targets")) > 10);
}

#[test]
fn zeroconf_verdicts_agree() {
    let expected = [
        ("abstract_2_1_2", 0),
        ("full_2_1_2", 0),
        ("slow_network_2_1_4", 1),
        ("no_reply_2_1_2", 1),
        ("join_2_1_2", 1),
    ];
    for (name, code) in expected {
        let queries = std::fs::read_to_string(corpus(&format!("zeroconf/{name}.q"))).unwrap();
        let asked = queries.lines().take(if code == 0 { 2 } else { 1 }).flat_map(|query| ["-q", query]);
        check(&format!("zeroconf/{name}.xta"), &asked.collect::<Vec<_>>()).exits(code);
    }
}

#[test]
fn address_defence_is_never_exercised() {
    let answer = check("zeroconf/abstract_2_1_2.xta", &["--coverage"]).exits(0).json();
    let unused = answer["unused"].as_array().unwrap();
    assert!(unused.iter().any(|one| one["source"].as_str().unwrap().ends_with("// D")), "{unused:?}");
    assert!(!unused.iter().any(|one| one["source"].as_str().unwrap().ends_with("// H")), "{unused:?}");
}

#[test]
fn the_untimed_model_has_its_known_size() {
    let answer = check("untimed/two_bridges.xta", &["--reductions", "none"]).exits(0).json();
    let stats = &answer["results"][0]["stats"];
    assert_eq!(
        (stats["stored"].as_u64(), stats["transitions"].as_u64()),
        (Some(5_042_431), Some(21_133_475))
    );
}
