//! `check` against TChecker, on seeded random networks. `TCK_REACH` names another build of `tck-reach`.
//!
//! It runs 2,000 seeds, or as many as fit in a minute. With `WIREPROOF_SEEDS`, it runs all that are asked for.

#[path = "../../crates/engine/tests/programs/dice.rs"]
mod dice;
#[path = "../../crates/verify/tests/oracle/tchecker.rs"]
mod tchecker;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use wireproof_base::Verdict;
use wireproof_lang::Document;
use wireproof_verify::{Reduction, Settings, check, labels};

use crate::support::{Outcome, Scratch, corpus};
use dice::Dice;

const PATIENCE: Duration = Duration::from_secs(60);

fn peer_reaches(file: &Path, wanted: &[String]) -> bool {
    let tool = std::env::var_os("TCK_REACH").unwrap_or_else(|| corpus("../tools/tck-reach").into());
    let outcome =
        Outcome::of(Command::new(tool).args(["-a", "aLU-covreach", "-l", &wanted.join(",")]).arg(file));
    let answer = outcome.stdout.lines().find_map(|line| line.strip_prefix("REACHABLE "));
    answer
        .and_then(|answer| answer.parse().ok())
        .unwrap_or_else(|| panic!("TChecker gives no answer: {outcome:?}"))
}

/// Whether a location of each of some processes can be reached together, on which both tools agree.
fn agreed(seed: u64, scratch: &Scratch) -> bool {
    let mut dice = Dice::new(seed);
    let network = tchecker::network(&mut dice, seed.is_multiple_of(2));
    let mut places = Vec::from_iter((0..3).map(|_| dice.pick(&network.places).replace('.', "_")));
    places.sort();
    places.dedup_by_key(|label| label.split('_').next().map(str::to_owned));
    let reached = peer_reaches(&scratch.write("random.tck", &network.text), &places);

    let model = Document::parse("random.tck", &network.text, |_| None)
        .and_then(|document| document.system())
        .unwrap();
    let query = [labels(&model, &places).unwrap()];
    for (reductions, threads) in [(Vec::new(), 1), (Reduction::ALL.to_vec(), 2)] {
        let settings = Settings { reductions, threads, warm_up: 0, ..Settings::default() };
        let answer = check(&model, &query, &settings).unwrap().remove(0);
        let right = if reached { Verdict::Pass } else { Verdict::Fail };
        assert_eq!(answer.verdict, right, "seed {seed}: {answer:?}\n{}", network.text);
    }
    reached
}

#[test]
fn random_networks_agree_with_tchecker() {
    let scratch = Scratch::new();
    // The tool installs itself when it first runs.
    agreed(0, &scratch);
    let (started, is_asked) = (Instant::now(), std::env::var_os("WIREPROOF_SEEDS").is_some());
    let seeds = dice::seeds(2000).take_while(|_| is_asked || started.elapsed() < PATIENCE);
    let answers = Vec::from_iter(seeds.map(|seed| agreed(seed, &scratch)));
    let reached = answers.iter().filter(|&&reached| reached).count();
    println!("{} networks agree; the labels are reachable in {reached}", answers.len());
    assert!(reached.min(answers.len() - reached) * 5 > answers.len(), "{reached} of {}", answers.len());
}
