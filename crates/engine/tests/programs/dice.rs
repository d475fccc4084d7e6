//! Seeded choices for the generators of models.

#![allow(dead_code)] // No test program uses every helper.

use std::ops::Range;

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(fastrand::Rng::with_seed(seed))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.usize(..count)
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick(&mut self, choices: &[impl AsRef<str>]) -> String {
        choices[self.below(choices.len())].as_ref().to_owned()
    }

    /// One of the alternatives that ` | ` separates.
    pub fn one_of(&mut self, alternatives: &str) -> String {
        self.pick(&Vec::from_iter(alternatives.split(" | ")))
    }
}

/// The first `count` seeds, unless `WIREPROOF_SEEDS` has another count, or a range such as `100..200`.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("WIREPROOF_SEEDS") else { return 0..count };
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("WIREPROOF_SEEDS is a count or a range");
    number(first)..number(end)
}
