//! How many of a model's mutants a suite catches, on a simulated clock.
//!
//! A mutant is set aside only if it is shown to refine the model. It is caught if some run of some case gives
//! a finding, a warning included, that the model itself gets in no run of that case. All others survive.

mod operators;
mod refinement;
mod relay;
mod simulation;
mod subject;

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use wireproof_base::{Level, Place, Sources, Verdict};
use wireproof_lang::Document;
use wireproof_suite::format::instance::Instance;
use wireproof_suite::format::topology::Topology;
use wireproof_suite::run::{Frame, Host, JudgeRequest, Judgement, Outcome, Peer, execute};
use wireproof_wire::Mac;

use crate::Result;
use operators::Mutant;
pub use relay::score_relay;
use simulation::Simulation;
pub use subject::score_subject;

/// What to measure, and with what.
pub struct Trial<'a> {
    pub cases: &'a [Instance],
    /// The texts that they were read from.
    pub sources: &'a Sources,
    pub seed: u64,
    pub threads: usize,
    pub deadline: Option<Instant>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It can do nothing that the model cannot.
    SetAside,
    /// By the case with this id.
    Caught(String),
    Survived,
    /// The time ran out before its turn.
    Untried,
}

#[derive(Clone, Debug)]
pub struct Mutation {
    pub description: String,
    pub place: Place,
    pub fate: Fate,
}

#[derive(Clone, Debug)]
pub struct Score {
    pub mutants: Vec<Mutation>,
    /// The cases that the model itself does not pass in every run, each with its worst verdict and why.
    pub troubled: Vec<(String, Verdict, String)>,
}

/// A kind of model that can be mutated.
trait Species: Sync {
    /// A model, or a mutant, ready to run.
    type Specimen: Send;

    /// How many differently tempered devices each specimen gives.
    const RUNS: usize;

    /// The mutant at this position, or the model itself.
    fn specimen(&self, mutant: Option<usize>) -> Result<Self::Specimen>;

    /// False also where that cannot be decided.
    fn refines(&self, mutant: &Self::Specimen) -> bool;

    fn device(
        &self,
        specimen: &Self::Specimen,
        run: usize,
        macs: &[Mac],
        seed: u64,
    ) -> Outcome<Box<dyn Peer>>;

    fn judge(
        &self,
        request: &JudgeRequest,
        topology: &Topology,
        captures: &[Vec<Frame>],
        end: Duration,
    ) -> Outcome<Judgement>;
}

struct Unattended;

impl Host for Unattended {
    fn model(&self, name: &str, _folder: Option<&Path>) -> std::result::Result<Document, String> {
        Err(format!("{name} is not read on a simulated clock"))
    }

    fn judge(&self, _: &JudgeRequest, _: &[(PathBuf, Mac)]) -> std::result::Result<Judgement, String> {
        Err("a simulation has no capture files".into())
    }
}

/// A finding without the addresses, times and counts that differ from run to run.
type Symptom = (Level, String, String);

struct Bench<'a, S> {
    species: &'a S,
    trial: &'a Trial<'a>,
    /// Most runs of a mutant are runs of the model, frame for frame.
    judged: Mutex<HashMap<u64, Judgement>>,
}

impl<S: Species> Bench<'_, S> {
    fn run(
        &self,
        specimen: &S::Specimen,
        case: usize,
        run: usize,
        seed: u64,
    ) -> (BTreeSet<Symptom>, Verdict, String) {
        let (instance, starts) = (&self.trial.cases[case], AtomicUsize::new(0));
        let maker = |macs: &[Mac]| {
            let seed = seed.wrapping_add(((run as u64) << 8) + starts.fetch_add(1, Ordering::Relaxed) as u64);
            self.species.device(specimen, run, macs, seed)
        };
        let referee =
            |request: &JudgeRequest, topology: &Topology, captures: &[Vec<Frame>], end: Duration| {
                let frames: Vec<_> =
                    captures.iter().flatten().map(|frame| (frame.port, frame.time, &frame.bytes)).collect();
                let key = foldhash::quality::FixedState::default().hash_one((case, end, frames));
                let known = self.judged.lock().ok().and_then(|judged| judged.get(&key).cloned());
                let judgement =
                    known.map_or_else(|| self.species.judge(request, topology, captures, end), Ok)?;
                self.judged.lock().map(|mut judged| judged.insert(key, judgement.clone())).ok();
                Ok(judgement)
            };
        let mut world = Simulation::new(&instance.topology, &maker, &referee);
        let result = execute(instance, &mut world, &Unattended, self.trial.sources, seed, None);
        let findings = || result.findings.iter().filter(|finding| finding.level != Level::Note);
        let general = |message: &str| {
            message
                .split_whitespace()
                .filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
                .collect::<String>()
        };
        let why = findings().map(|finding| &finding.message).chain(&result.reasons).next().cloned();
        let symptoms =
            findings().map(|finding| (finding.level, finding.reference.clone(), general(&finding.message)));
        (symptoms.collect(), result.verdict, why.unwrap_or_default())
    }
}

/// Maps the numbers below `count` on several threads.
fn in_parallel<T: Send>(count: usize, threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..threads.max(1) {
            scope.spawn(|| {
                for at in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                    .take_while(|&at| at < count)
                {
                    let result = work(at);
                    done.lock().map(|mut done| done.push((at, result))).ok();
                }
            });
        }
    });
    let mut done = done.into_inner().unwrap_or_default();
    done.sort_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}

fn score<S: Species>(species: &S, mutants: &[Mutant], trial: &Trial) -> Result<Score> {
    let bench = Bench { species, trial, judged: Mutex::default() };
    let baselines = in_parallel(trial.cases.len(), trial.threads, |case| {
        let (original, mut symptoms, mut worst) =
            (species.specimen(None)?, BTreeSet::new(), (Verdict::Pass, String::new()));
        for (run, seed) in
            (0..2).flat_map(|round| (0..S::RUNS).map(move |run| (run, trial.seed.wrapping_add(round << 32))))
        {
            let (found, verdict, why) = bench.run(&original, case, run, seed);
            symptoms.extend(found);
            worst = worst.max((verdict, why));
        }
        Ok((symptoms, worst))
    });
    let baselines = baselines.into_iter().collect::<Result<Vec<_>>>()?;
    let fates = in_parallel(mutants.len(), trial.threads, |at| {
        if trial.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Some(Fate::Untried);
        }
        // A change that the engine refuses gives no model, and so no mutant.
        let specimen = species.specimen(Some(at)).ok()?;
        if species.refines(&specimen) {
            return Some(Fate::SetAside);
        }
        let mut runs = (0..S::RUNS).flat_map(|run| (0..trial.cases.len()).map(move |case| (run, case)));
        let catch = runs.find(|&(run, case)| {
            !bench.run(&specimen, case, run, trial.seed).0.is_subset(&baselines[case].0)
        });
        Some(catch.map_or(Fate::Survived, |(_, case)| Fate::Caught(trial.cases[case].id.clone())))
    });
    let results = mutants.iter().zip(fates).filter_map(|(mutant, fate)| {
        Some(Mutation { description: mutant.description.clone(), place: mutant.place.clone(), fate: fate? })
    });
    let troubled = trial
        .cases
        .iter()
        .zip(baselines)
        .filter(|(_, (_, (verdict, why)))| *verdict != Verdict::Pass || !why.is_empty());
    Ok(Score {
        mutants: results.collect(),
        troubled: troubled.map(|(case, (_, (verdict, why)))| (case.id.clone(), verdict, why)).collect(),
    })
}
