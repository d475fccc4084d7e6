//! Holds `check` against a plain region graph, on seeded random networks and on models written to trip it.
//!
//! `WIREPROOF_SEEDS=5000` runs that many seeds of each family, and `WIREPROOF_SEEDS=100..200` those seeds.
//! With `--nocapture`, each family says how often each reduction was used.

mod actions;
mod cases;
mod compare;
#[path = "../../../engine/tests/programs/dice.rs"]
mod dice;
mod mixed;
#[path = "../../../engine/tests/programs/generator.rs"]
mod programs;
mod queries;
mod reference;
mod regions;
mod symmetric;
mod tchecker;

use compare::{Sample, agree};
use dice::Dice;
use queries::Vocabulary;

#[test]
fn networks_with_every_feature_agree() {
    let tally = agree(150, |dice| mixed::network(dice, false));
    tally.often("dead-variables", 10);
    tally.often("committed-chains", 3);
    ["pass", "fail"].into_iter().for_each(|verdict| tally.often(verdict, 25));
    tally.often("error", 1);
}

#[test]
fn networks_that_share_nothing_agree() {
    agree(100, |dice| mixed::network(dice, true)).often("local-time", 5);
}

#[test]
fn symmetric_and_almost_symmetric_networks_agree() {
    agree(150, symmetric::network).often("symmetry", 8);
}

#[test]
fn automata_with_actions_agree() {
    agree(80, actions::network).often("pass", 25);
}

#[test]
fn tchecker_networks_agree() {
    let tally = agree(100, |dice| {
        let network = tchecker::network(dice, false);
        let words = Vocabulary {
            places: network.places,
            variables: network.variables,
            clocks: network.clocks,
            diagonals: false,
        };
        Sample { file: "random.tck", ..words.sample(dice, network.text) }
    });
    tally.often("local-time", 4);
}

#[test]
fn forgetting_dead_values_changes_no_program() {
    let tally = agree(80, |dice| Sample {
        file: "random.wp",
        text: programs::program(dice),
        queries: ["sup: a", "inf: b", "sup: list[1]", "sup: one.p", "A[] !deadlock"].map(String::from).into(),
        droppable: vec!["list".to_owned(), "one".to_owned()],
        diagonals: false,
    });
    tally.often("dead-variables", 10);
}

/// `stem0`, `stem1` and so on.
fn names(stem: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{stem}{number}")).collect()
}

/// Up to `most` phrases.
fn phrases(dice: &mut Dice, most: usize, mut phrase: impl FnMut(&mut Dice) -> String) -> Vec<String> {
    (0..dice.below(most + 1)).map(|_| phrase(dice)).collect()
}
