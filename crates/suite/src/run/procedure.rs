//! One case from its set-up to its verdict. A pass needs a check that held, and nothing left unchecked.

use std::time::Duration;

use wireproof_base::{Diagnostic, Level, Sources, Verdict};
use wireproof_report::run::{self as report, About, CaseResult, StepResult};

use super::interpreter::Step;
use super::{Host, Outcome, Run, Stop, World, criteria};
use crate::data::{Quantity, Unit, Value};
use crate::format::instance::Instance;
use crate::format::topology::{Quality, Topology};
use crate::steps;

const TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// Runs a case in a world. `sources` are the texts that it was read from, and `limit` is a time
/// limit beside the case's own.
pub fn execute(
    instance: &Instance,
    world: &mut dyn World,
    host: &dyn Host,
    sources: &Sources,
    seed: u64,
    limit: Option<Duration>,
) -> CaseResult {
    let result = CaseResult { verdict: Verdict::Pass, ..describe(instance) };
    let mut run = Run::new(instance, world, host, seed, result);
    let mut checked = false;
    let mut going = run.step(None, sources, |run| run.set_up(limit));
    for (index, source) in instance.procedure().iter().enumerate() {
        let words = |key| source[key].text().trim().to_owned();
        let step = source.get("step").map_or((index + 1).to_string(), Value::to_string);
        let result = StepResult {
            step,
            action: words("action"),
            evaluation: words("evaluation"),
            expected: words("expected"),
            ..StepResult::default()
        };
        run.skipping &= index + 1 < instance.procedure().len();
        if going && !run.skipping {
            going = run.step(Some((source, result)), sources, |run| run.carry_out(source));
            checked |= run.step.checked;
        } else {
            run.result.steps.push(result);
        }
    }
    run.step = Step::default();
    if going {
        let ending = run.wind_up();
        going = run.conclude(ending, sources);
    }
    if going && !(checked || run.step.checked) && run.result.verdict == Verdict::Pass {
        run.doubt("the case checked nothing".into());
    }
    let doubts = run.world.doubts();
    if !doubts.is_empty() && run.result.verdict != Verdict::Error {
        // Frames that went unseen can fail a sound device just as they can pass a faulty one.
        run.result.verdict = Verdict::Inconclusive;
        run.result.reasons.extend(doubts);
    }
    run.result.seconds = run.now().as_secs_f64();
    run.result
}

impl<'a> Run<'a> {
    /// Runs one step, or with `None` the set-up. Returns whether the case goes on.
    fn step(
        &mut self,
        step: Option<(&'a Value, StepResult)>,
        sources: &Sources,
        body: impl FnOnce(&mut Run<'a>) -> Outcome,
    ) -> bool {
        let set_up = || StepResult {
            step: "set-up".into(),
            action: "Apply the baseline, and start the devices.".into(),
            ..StepResult::default()
        };
        let (source, result) = step.unzip();
        self.step = Step {
            source,
            result: StepResult {
                verdict: Some(Verdict::Pass),
                start: self.now().as_secs_f64(),
                ..result.unwrap_or_else(set_up)
            },
            follows_stimulus: self.step.stimulated,
            previous_start: Duration::from_secs_f64(self.step.result.start),
            ..Step::default()
        };
        let outcome = body(self);
        let going = self.conclude(outcome, sources);
        self.step.result.seconds = self.now().as_secs_f64() - self.step.result.start;
        self.result.steps.push(self.step.result.clone());
        going
    }

    fn conclude(&mut self, outcome: Outcome, sources: &Sources) -> bool {
        match outcome {
            Ok(()) => true,
            Err(Stop::Failed(mut finding)) => {
                let binding = finding.level == Level::Must;
                if finding.reference.is_empty() {
                    finding.reference = self.finding(String::new(), None).reference;
                }
                self.report(*finding);
                self.end_at(self.now());
                !binding
            }
            Err(Stop::Inconclusive(reason)) => {
                self.doubt(self.placed(&reason));
                false
            }
            Err(Stop::Error(problem)) => {
                self.lower(Verdict::Error);
                self.result.reasons.push(self.placed(&one_line(&problem, sources)));
                false
            }
        }
    }

    fn placed(&self, text: &str) -> String {
        if self.step.source.is_some() {
            format!("step {}: {text}", self.step.result.step)
        } else {
            text.to_owned()
        }
    }

    fn set_up(&mut self, limit: Option<Duration>) -> Outcome {
        let (instance, topology) = (self.instance, self.topology());
        self.scope = instance.scope(|port| {
            let (name, mac) = self.world.identity(port);
            instance.settings.facts(topology, port, &name, mac)
        })?;
        let own = instance
            .case
            .source
            .get("timeout")
            .map(|time| self.scope.expand(time)?.duration())
            .transpose()?;
        self.deadline = own.unwrap_or(TIMEOUT).min(limit.unwrap_or(Duration::MAX));
        let later = steps::started_by_procedure(instance);
        for node in (0..topology.nodes.len()).filter(|node| !later.contains(node)) {
            if self.world.has_device(node) {
                self.start(node)?;
            }
        }
        for line in &instance.prose {
            let line = line.text().trim();
            match self.ask(&format!("Set up: {line}\nIs it done?")) {
                Some(Verdict::Pass) => {}
                _ => return Err(Stop::Inconclusive(format!("nobody carried out the set-up line: {line}"))),
            }
        }
        self.end_at(self.now());
        Ok(())
    }

    fn carry_out(&mut self, step: &Value) -> Outcome {
        self.perform(&step["do"])?;
        self.perform(&step["check"])?;
        let is_prose = steps::is_prose(step);
        if !is_prose && (self.step.checked || self.skipping || step.get("expected").is_none()) {
            return Ok(());
        }
        let StepResult { action, evaluation, expected, .. } = self.step.result.clone();
        let parts = [
            ("Action", if is_prose { &*action } else { "" }),
            ("Evaluation", &evaluation),
            ("Expected", &expected),
        ];
        let lines: String = parts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| format!("{name}: {text}\n"))
            .collect();
        let question = if expected.is_empty() { "Is it done?" } else { "Is it as expected?" };
        match self.ask(&self.placed(&format!("\n{lines}{question}"))) {
            Some(Verdict::Pass) => {
                self.step.checked |= !expected.is_empty();
                self.step.stimulated |= is_prose;
                Ok(())
            }
            Some(Verdict::Fail) if !expected.is_empty() => {
                Err(self.failure(format!("the operator did not see: {expected}"), None))
            }
            // What follows may depend on an action that was never taken.
            answer if is_prose => Err(Stop::Inconclusive(unanswered(answer, "this step has only words"))),
            answer => {
                self.doubt(self.placed(&unanswered(answer, "nothing measured what this step expects")));
                Ok(())
            }
        }
    }

    /// Asks the operator, and records the answer. The time that it takes does not count against the case.
    pub(super) fn ask(&mut self, question: &str) -> Option<Verdict> {
        let asked = self.now();
        let answer = self.host.ask(&self.instance.id, question)?;
        self.deadline = self.deadline.saturating_add(self.now() - asked);
        self.end_at(self.now());
        let word = match answer.verdict {
            Verdict::Pass => "yes",
            Verdict::Fail => "no",
            _ => "unknown",
        };
        self.note(format!("{question} The operator answered: {word} {}", answer.remark).trim_end());
        Some(answer.verdict)
    }

    /// Sees that the devices are still alive and all frames arrived, and applies the thresholds.
    fn wind_up(&mut self) -> Outcome {
        self.tasks.clear();
        self.confirm_arrival()?;
        self.wait_until(self.now())?;
        self.controls.doubts().into_iter().for_each(|doubt| self.doubt(doubt));
        criteria::thresholds(self)
    }
}

pub(super) fn unanswered(answer: Option<Verdict>, what: &str) -> String {
    format!(
        "{what}, and {}",
        if answer.is_some() { "the operator could not confirm it" } else { "no operator is at a terminal" }
    )
}

pub(super) fn one_line(problem: &Diagnostic, sources: &Sources) -> String {
    let help = problem.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
    let place = problem.span.map(|span| format!(" ({})", sources.place(span))).unwrap_or_default();
    format!("{}{help}{place}", problem.message)
}

/// The result of a case that has not run: all that its text says.
pub fn describe(instance: &Instance) -> CaseResult {
    let (case, source) = (&instance.case, &instance.case.source);
    let about = About {
        suite: case.suite.name.clone(),
        title: source["title"].text().trim().to_owned(),
        purpose: source["purpose"].text().trim().to_owned(),
        category: case.categories.clone(),
        protocol: source["protocol"].texts(),
        references: source["references"].texts(),
        parameters: instance
            .parameters
            .entries()
            .iter()
            .map(|one| (one.key.clone(), one.value.to_json()))
            .collect(),
        case_id: case.id.clone(),
        sweep: instance.point.iter().map(|(name, value)| (name.clone(), value.to_json())).collect(),
        pass_fail: source["evaluation-criteria"]["pass-fail"].texts(),
    };
    let addresses = |port| instance.settings.addresses(&instance.topology, port).unwrap_or_default();
    CaseResult {
        topology: instance.topology.describe(addresses),
        ..CaseResult::new(instance.id.clone(), about)
    }
}

impl Topology {
    pub fn describe(&self, addresses: impl Fn(usize) -> Vec<ipnet::IpNet>) -> report::Topology {
        let interface = |&port: &usize| report::Interface {
            name: self.ports[port].name.clone(),
            mac: self.ports[port].mac.to_string(),
            addresses: addresses(port).iter().map(ToString::to_string).collect(),
        };
        let nodes = self.nodes.iter().map(|node| report::Node {
            name: node.name.clone(),
            role: node.role.name().to_owned(),
            driver: None,
            interfaces: node.ports.iter().map(interface).collect(),
        });
        let links = self.links.iter().map(|link| report::Link {
            ends: link.ends.map(|port| self.label(port)),
            quality: link.quality.to_string(),
        });
        report::Topology { nodes: nodes.collect(), links: links.collect() }
    }
}

impl std::fmt::Display for Quality {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = [
            ("delay", self.delay.as_secs_f64(), Unit::Time),
            ("jitter", self.jitter.as_secs_f64(), Unit::Time),
            ("loss", self.loss, Unit::Share),
            ("bandwidth", self.bandwidth.unwrap_or(0) as f64, Unit::BitRate),
        ];
        let set = parts.into_iter().filter(|&(_, value, _)| value > 0.0);
        f.write_str(
            &set.map(|(name, value, unit)| format!("{name} {}", Quantity::new(value, unit)))
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}
