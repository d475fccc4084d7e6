//! Runs `check` on a sample under many settings, and holds each answer against the region graph.

use std::collections::BTreeMap;
use std::time::Instant;

use wireproof_lang::Document;
use wireproof_lang::model::{Model, Property};
use wireproof_verify::{Order, Reduction, Settings, TraceKind};

use crate::dice::{Dice, seeds};
use crate::reference::Reference;
use crate::regions::{Grain, Graph};

/// No generator compares a clock with more, or sets one to more than `LARGEST_SET`.
const LARGEST: i64 = 3;
const LARGEST_SET: i64 = 1;
/// A model that declares its unit of time like this is also checked with one of `UNITS`, which lie on both
/// sides of each size of a zone's entries.
pub const UNIT: &str = "const int T = 1;";
const UNITS: [i32; 9] = [21, 31, 62, 5461, 8191, 50_000, 357_913_941, 536_870_911, 715_827_882];

#[derive(Clone)]
pub struct Sample {
    pub file: &'static str,
    pub text: String,
    pub queries: Vec<String>,
    /// Names for `--abstract`.
    pub droppable: Vec<String>,
    pub diagonals: bool,
}

/// How many answers had each verdict and each reduction.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub fn count(&mut self, what: &str) {
        *self.0.entry(what.to_owned()).or_default() += 1;
    }

    #[track_caller]
    pub fn often(&self, what: &str, percent: usize) {
        let count = |what| self.0.get(what).copied().unwrap_or(0);
        assert!(count(what) * 100 >= count("answers").max(1) * percent, "`{what}` is too rare in {self:?}");
    }
}

/// A wrong answer: what is wrong, and the query and settings that give it.
struct Mismatch(String, Vec<String>, Box<Settings>);

pub fn agree(count: u64, generate: impl Fn(&mut Dice) -> Sample) -> Tally {
    let (mut tally, mut reports) = (Tally::default(), Vec::new());
    for seed in seeds(count) {
        let mut dice = Dice::new(seed);
        let sample = generate(&mut dice);
        if let Err(mismatch) = examine(&sample, &mut dice, &mut tally) {
            reports.push(format!("seed {seed}: {}", smallest(sample, mismatch)));
        }
        if reports.len() == 4 {
            break;
        }
    }
    println!("{tally:?}");
    assert!(reports.is_empty(), "{}", reports.join("\n\n"));
    tally
}

pub fn load(file: &str, text: &str, queries: &[impl AsRef<str> + Sync]) -> Result<Model, String> {
    let document = Document::parse(file, text, |_| None).and_then(|document| document.with_queries(queries));
    document.and_then(|document| document.system()).map_err(|error| error.to_string())
}

fn grain(sample: &Sample, model: &Model) -> Grain {
    let ceiling = if sample.diagonals { LARGEST + LARGEST_SET } else { LARGEST };
    Grain { ceilings: vec![ceiling; model.clocks.len()], diagonals: sample.diagonals }
}

/// No reduction, all of them, and a few other settings at random.
fn variety(sample: &Sample, dice: &mut Dice) -> Vec<Settings> {
    const ORDERS: [Order; 4] =
        [Order::Mixed, Order::BreadthFirst, Order::DepthFirst, Order::RandomDepthFirst];
    let mut random = |reductions: &[Reduction], threads| Settings {
        reductions: reductions.to_vec(),
        threads,
        order: ORDERS[dice.below(4)],
        seed: dice.below(100) as u64,
        warm_up: 0,
        ..Settings::default()
    };
    let mut list = vec![random(&[], 1), random(&Reduction::ALL, 1), random(&Reduction::ALL, 2)];
    let (mut alone, mut traced) = (random(&[], 1), random(&Reduction::ALL, 1));
    let mut dropping = random(&Reduction::ALL, 1);
    alone.reductions = vec![Reduction::ALL[dice.below(Reduction::ALL.len())]];
    traced.trace = if dice.chance(50) { TraceKind::Shortest } else { TraceKind::Fastest };
    traced.warm_up = [0, 10_000][dice.below(2)];
    list.extend([alone, traced]);
    if !sample.droppable.is_empty() {
        dropping.abstracted = (0..=dice.below(2)).map(|_| dice.pick(&sample.droppable)).collect();
        list.push(dropping);
    }
    list
}

fn examine(sample: &Sample, dice: &mut Dice, tally: &mut Tally) -> Result<(), Mismatch> {
    let model = load(sample.file, &sample.text, &sample.queries)
        .unwrap_or_else(|error| panic!("{error}\n{}", sample.text));
    let grain = grain(sample, &model);
    let Some(graph) = Graph::new(&model, &grain).filter(|graph| !graph.initial.is_empty()) else {
        tally.count("skipped");
        return Ok(());
    };
    tally.count("models");
    let reference = Reference::new(&model, &grain, &graph);
    for query in 0..model.queries.len() {
        for settings in variety(sample, dice) {
            let texts = sample.queries[query..=query].to_vec();
            reference
                .hold(query..query + 1, &settings, tally)
                .map_err(|why| Mismatch(why, texts, settings.into()))?;
        }
    }
    if sample.text.contains(UNIT) && !sample.diagonals {
        let unit = UNIT.replace('1', &UNITS[dice.below(UNITS.len())].to_string());
        let model = load(sample.file, &sample.text.replace(UNIT, &unit), &sample.queries).unwrap();
        let scaled = reference.scaled(&model);
        for query in
            (0..model.queries.len()).filter(|&query| sample.queries[query].starts_with(['E', 'A', '(', '!']))
        {
            let (texts, settings) = (sample.queries[query..=query].to_vec(), variety(sample, dice).remove(1));
            let held = scaled.hold(query..query + 1, &settings, tally);
            held.map_err(|why| Mismatch(format!("with {unit} {why}"), texts, settings.into()))?;
        }
    }
    let settings = Settings { warm_up: [0, 3, 10_000][dice.below(3)], ..Settings::default() };
    let together = reference.hold(0..model.queries.len(), &settings, tally);
    together.map_err(|why| Mismatch(why, sample.queries.clone(), settings.into()))
}

/// Describes a mismatch, on a model without the lines that it does not need.
fn smallest(sample: Sample, Mismatch(mut why, queries, settings): Mismatch) -> String {
    let complaint = |text: &str| {
        let model = load(sample.file, text, &queries).ok()?;
        model.queries.iter().all(|query| !matches!(query.property, Property::Refused(_))).then_some(())?;
        let grain = grain(&sample, &model);
        let graph = Graph::new(&model, &grain).filter(|graph| !graph.initial.is_empty())?;
        Reference::new(&model, &grain, &graph).hold(0..queries.len(), &settings, &mut Tally::default()).err()
    };
    let (mut lines, started) = (Vec::from_iter(sample.text.lines()), Instant::now());
    for line in (0..lines.len()).rev().take_while(|_| started.elapsed().as_secs() < 5) {
        if let Some(still) = complaint(&[&lines[..line], &lines[line + 1..]].concat().join("\n")) {
            lines.remove(line);
            why = still;
        }
    }
    let Settings { threads, order, trace, reductions, abstracted, warm_up, .. } = *settings;
    let how = format!("{threads} {order:?} {trace:?} {reductions:?} {abstracted:?} warm-up {warm_up}");
    format!("{why}\n{queries:?}\n{how}\n{}", lines.join("\n"))
}
