//! Trace properties: observers in the place of the specification.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use wireproof_base::{Diagnostics, Verdict};
use wireproof_lang::Document;

use crate::automaton::visible_channel;
use crate::inclusion::{Inclusion, conclude};
use crate::label::{LabelId, Labels, QUIET};
use crate::limits::{Budget, Result, Semantics, Settings, Stop, refusal};
use crate::monitor::{Monitor, Watch};
use crate::outcome::Outcome;
use crate::reduction::{Groups, specialise};
use crate::replay;
use crate::shortest::Run;
use crate::specification::{Set, Sets, Specification};
use crate::subject::{ENVIRONMENT, Subject, ports};

/// The environment in which properties are checked, if the model declares one for that.
const PROPERTY_ENVIRONMENT: &str = "PropertyEnvironment";

/// A set is the shared variables, and then each instance as its slice, key length, key and block.
struct Observed<'m> {
    monitor: &'m Monitor,
    watch: Watch<'m>,
    sets: Sets,
    /// The clauses that have been evaluated, on any thread.
    exercised: &'m [AtomicBool],
    /// The clause that caused the last refusal.
    broken: Option<usize>,
}

type Instances = BTreeMap<(usize, Vec<i32>), Vec<i32>>;

impl<'m> Observed<'m> {
    fn new(monitor: &'m Monitor, exercised: &'m [AtomicBool]) -> Observed<'m> {
        Observed { monitor, watch: Watch::new(monitor), sets: Sets::default(), exercised, broken: None }
    }

    fn open(&mut self, set: Set) -> Instances {
        let words: Vec<i32> = self.sets.members(set).iter().map(|&word| word as i32).collect();
        let (mut rest, mut instances) = (self.watch.restore(&words), Instances::new());
        while let [slice, length, more @ ..] = rest {
            let (key, more) = more.split_at(*length as usize);
            let (block, more) = more.split_at(self.monitor.slices()[*slice as usize].size());
            instances.insert((*slice as usize, key.to_vec()), block.to_vec());
            rest = more;
        }
        instances
    }

    fn close(&mut self, instances: &Instances) -> Result<Set> {
        let mut words: Vec<u32> = self.watch.shared().map(|value| value as u32).collect();
        for ((slice, key), block) in instances {
            words.extend([*slice as u32, key.len() as u32]);
            words.extend(key.iter().chain(block).map(|&value| value as u32));
        }
        self.sets.number(&words)
    }

    /// The clause that the label breaks, if any.
    fn step(&mut self, instances: &mut Instances, label: LabelId, labels: &Labels) -> Result<Option<usize>> {
        let (monitor, watch) = (self.monitor, &mut self.watch);
        let stop = |fault: Box<_>| Stop::of(monitor.model(), &fault);
        if label == QUIET {
            let finished = instances.iter().map(|((slice, _), block)| {
                watch.load(*slice, block);
                watch.finish(*slice).map_err(stop).transpose()
            });
            return finished.flatten().next().transpose();
        }
        let label = labels.get(label);
        let Some(action) = monitor.action(&label.name) else { return Ok(None) };
        let keys = monitor.actions()[action].keys.iter();
        let keys: Vec<(usize, Vec<i32>)> =
            keys.map(|(slice, key)| (*slice, key.iter().map(|&at| label.arguments[at]).collect())).collect();
        for key in &keys {
            watch.load(key.0, instances.entry(key.clone()).or_insert_with(|| fresh(monitor, key)));
        }
        let broken = watch.observe(action, &label.arguments).map_err(stop)?;
        instances
            .iter_mut()
            .filter(|(key, _)| keys.contains(key))
            .for_each(|(key, block)| watch.save(key.0, block));
        Ok(broken)
    }
}

fn fresh(monitor: &Monitor, (slice, key): &(usize, Vec<i32>)) -> Vec<i32> {
    let mut block = vec![0; monitor.slices()[*slice].size()];
    monitor.slices()[*slice].start(key.iter().copied(), &mut block);
    block
}

impl Specification for Observed<'_> {
    fn start(&mut self, _: &mut Labels) -> Result<Set> {
        self.watch = Watch::new(self.monitor);
        // An observer without a key is there from the start.
        let keyed = |slice| {
            self.monitor
                .actions()
                .iter()
                .flat_map(|one| &one.keys)
                .any(|key| key.0 == slice && !key.1.is_empty())
        };
        let single =
            (0..self.monitor.slices().len()).filter(|&slice| !keyed(slice)).map(|slice| (slice, Vec::new()));
        let instances = single.map(|key| (key.clone(), fresh(self.monitor, &key))).collect();
        self.close(&instances)
    }

    fn after(&mut self, set: Set, label: LabelId, labels: &mut Labels) -> Result<Option<Set>> {
        let entry = match self.sets.recall(set, label) {
            Ok(answer) => return Ok(answer),
            Err(entry) => entry,
        };
        let mut instances = self.open(set);
        self.broken = self.step(&mut instances, label, labels)?;
        for (exercised, _) in self.exercised.iter().zip(self.watch.counts()).filter(|(_, count)| **count > 0)
        {
            exercised.store(true, Ordering::Relaxed);
        }
        let answer = self.broken.is_none().then(|| self.close(&instances)).transpose()?;
        Ok(self.sets.keep(entry, answer))
    }

    fn bytes(&self) -> usize {
        self.sets.bytes()
    }
}

/// Checks that no trace of an automaton trips any of the observers. It is given as the model writes it, and
/// as the user is told of it.
pub(crate) fn holds(
    document: &Document,
    (automaton, shown): (&str, &str),
    observers: &[String],
    settings: &Settings,
    budget: &Budget,
) -> std::result::Result<Outcome, Diagnostics> {
    conclude(Outcome::new(format!("{shown} satisfies {}", observers.join(" and "))), |outcome| {
        let ports = ports(&document.instantiate(automaton)?);
        let monitor = Monitor::of(document, observers, ports)?;
        let subject = Subject::new(document, automaton, &[PROPERTY_ENVIRONMENT, ENVIRONMENT], settings)?;
        outcome.bounds.clone_from(&subject.bounds);
        let subject = subject.compile()?;
        for action in monitor.actions() {
            let own = visible_channel(&subject.model, &action.name).map(|own| &subject.model.channels[own]);
            if own.is_some_and(|own| {
                own.parameters.iter().map(|ty| ty.size()).sum::<usize>() != action.ranges.len()
            }) {
                let message =
                    format!("the observers give `{}` other parameters than {shown} does", action.name);
                return Err(refusal(message, "an `on` rule names every argument of its action").into());
            }
        }
        let exercised: Vec<AtomicBool> =
            monitor.model().clauses.iter().map(|_| AtomicBool::new(false)).collect();
        let groups = Groups::new(&specialise(monitor.model()));
        let mut inclusion = Inclusion::new(&subject, &groups, settings, budget, outcome);
        match inclusion.decide(|| Observed::new(&monitor, &exercised))? {
            Some(run) => inclusion.fail(&run, broken_clause(&run, Observed::new(&monitor, &exercised))?)?,
            None => pass(&monitor, &exercised, settings, outcome),
        }
        Ok(())
    })
}

fn broken_clause(run: &Run, mut observed: Observed) -> Result<String> {
    let model = observed.monitor.model();
    run.is_refused_by(&mut observed)?;
    let clause = &model.clauses[observed.broken.ok_or_else(|| replay::disagreement(model))?];
    Ok(format!("this breaks {}: {}", clause.reference, clause.text))
}

/// No trace breaks a clause. That counts only for the clauses that some trace reaches.
fn pass(monitor: &Monitor, exercised: &[AtomicBool], settings: &Settings, outcome: &mut Outcome) {
    let unreached = (0..exercised.len()).filter(|&clause| !exercised[clause].load(Ordering::Relaxed));
    let unreached: Vec<String> = unreached
        .map(|clause| {
            let unseen =
                settings.semantics == Semantics::Traces && monitor.final_clauses().any(|one| one == clause);
            let why = if unseen {
                "Traces without quiescence cannot show"
            } else {
                "No trace within the bounds reaches"
            };
            format!("{why} the clause \"{}\".", monitor.model().clauses[clause].text)
        })
        .collect();
    if unreached.len() < exercised.len() {
        outcome.verdict = Verdict::Pass;
    } else {
        outcome.reason = Some("no clause of the observers was ever evaluated".to_owned());
    }
    outcome.remarks = unreached;
}
