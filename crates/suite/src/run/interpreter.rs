//! The state of one running case, as operations see it.

use std::time::Duration;

use wireproof_base::{Finding, Level, Verdict};
use wireproof_judge::Mark;
use wireproof_report::run::{CaseResult, Event, Measurement, StepResult};

use super::controls::Controls;
use super::frames::{Journal, Task};
use super::{Frame, Host, Live, Outcome, Stop, World};
use crate::data::{Quantity, Scope, Value, expression};
use crate::format::instance::Instance;
use crate::format::settings::Settings;
use crate::format::topology::{NodeId, PortId, Topology};
use crate::steps::{self, Effect};

/// Bounds a case whose loops take no time.
const MAX_OPERATIONS: u64 = 1_000_000;
/// The events that one step keeps.
const MAX_EVENTS: usize = 500;

pub struct Run<'a> {
    pub instance: &'a Instance,
    pub world: &'a mut dyn World,
    pub host: &'a dyn Host,
    /// The seed of this case, which does not depend on the others in the run.
    pub seed: u64,
    pub scope: Scope,
    /// The settings now in force.
    pub settings: Settings,
    pub result: CaseResult,
    pub tasks: Vec<Task>,
    /// Nothing more is done before the last step of the procedure.
    pub skipping: bool,
    /// What was done to each port's device or link, in order of time.
    pub marks: Vec<(PortId, Duration, Mark)>,
    pub(super) journal: Journal,
    pub(super) step: Step<'a>,
    pub(super) deadline: Duration,
    pub(super) reconfigured: Vec<NodeId>,
    pub(crate) controls: Controls,
    /// When the previous operation ended, and whether the present one has said when it did.
    mark: (Duration, bool),
    last_action: Duration,
    operations: u64,
}

/// The step of the procedure that is under way.
#[derive(Default)]
pub(super) struct Step<'a> {
    pub source: Option<&'a Value>,
    pub result: StepResult,
    pub checked: bool,
    pub stimulated: bool,
    pub follows_stimulus: bool,
    /// When the step before this one began.
    pub previous_start: Duration,
}

pub(crate) fn level(word: &Value) -> Level {
    [Level::Note, Level::Should]
        .into_iter()
        .find(|level| level.to_string() == word.text())
        .unwrap_or(Level::Must)
}

impl<'a> Run<'a> {
    pub(super) fn new(
        instance: &'a Instance,
        world: &'a mut dyn World,
        host: &'a dyn Host,
        seed: u64,
        result: CaseResult,
    ) -> Run<'a> {
        Run {
            instance,
            host,
            seed,
            scope: Scope::default(),
            settings: instance.settings.clone(),
            result,
            tasks: Vec::new(),
            skipping: false,
            marks: Vec::new(),
            journal: Journal::new(instance.topology.ports.len()),
            step: Step::default(),
            deadline: Duration::MAX,
            reconfigured: Vec::new(),
            controls: Controls::default(),
            mark: (world.now(), false),
            last_action: Duration::ZERO,
            operations: 0,
            world,
        }
    }

    pub fn topology(&self) -> &'a Topology {
        &self.instance.topology
    }

    pub fn now(&self) -> Duration {
        self.world.now()
    }

    /// The time until the case's `timeout`.
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.now())
    }

    pub fn live(&mut self) -> Outcome<&mut Live> {
        self.world.live().ok_or_else(|| Stop::Inconclusive("this step needs a real lab".into()))
    }

    /// Carries out a conforming list of operations.
    pub fn perform(&mut self, list: &Value) -> Outcome {
        self.spend()?;
        for (kind, arguments) in steps::each(list) {
            if self.skipping {
                break;
            }
            self.spend()?;
            let arguments = kind.shape.resolve(arguments, &self.scope)?;
            self.mark.1 = false;
            self.step.checked |=
                matches!(kind.effect, Effect::Check | Effect::NegativeCheck | Effect::Measurement);
            (kind.run)(self, &arguments).map_err(|stop| match stop {
                Stop::Error(problem) if problem.span.is_none() => {
                    Stop::Error(wireproof_base::Diagnostic { span: arguments.span, ..problem })
                }
                other => other,
            })?;
            if !self.mark.1 {
                self.end_at(self.now());
            }
        }
        self.mark.1 = true;
        Ok(())
    }

    fn spend(&mut self) -> Outcome {
        self.operations += 1;
        if self.operations > MAX_OPERATIONS {
            return Err(Stop::Inconclusive(format!(
                "the case is over the limit of {MAX_OPERATIONS} operations"
            )));
        }
        self.check_deadline()
    }

    pub(super) fn check_deadline(&self) -> Outcome {
        if self.now() >= self.deadline {
            return Err(Stop::Inconclusive(format!(
                "the time limit of {:.1} s was reached",
                self.deadline.as_secs_f64()
            )));
        }
        Ok(())
    }

    /// When the previous operation ended: the time from which this one's limits count.
    pub fn mark(&self) -> Duration {
        self.mark.0
    }

    /// Says that this operation ended at a time other than now, such as that of the frame it awaited.
    pub fn end_at(&mut self, time: Duration) {
        self.mark = (time, true);
    }

    /// To be called before acting on the network. Later checks see only what follows.
    pub fn begin_action(&mut self) {
        self.last_action = self.now();
        self.overlook_before(self.last_action);
    }

    pub fn last_action(&self) -> Duration {
        self.last_action
    }

    /// Records that a stimulus has reached a device.
    pub fn stimulated(&mut self) {
        self.step.stimulated = true;
    }

    /// Whether that happened in this step or the one before.
    pub fn was_stimulated(&self) -> bool {
        self.step.stimulated || self.step.follows_stimulus
    }

    /// Gives a value the name under an `as` key, if there is one.
    pub fn bind(&mut self, name: &Value, value: Value) {
        if let Some(name) = name.as_text() {
            self.scope.bind(name, value);
        }
    }

    fn mark_node(&mut self, node: NodeId, mark: Mark) {
        let now = self.now();
        self.marks.extend(self.topology().nodes[node].ports.iter().map(|&port| (port, now, mark)));
    }

    pub fn start(&mut self, node: NodeId) -> Outcome {
        self.mark_node(node, Mark::Start);
        self.world.start(node, &self.settings)?;
        self.note(format!("started {}", self.topology().nodes[node].name));
        Ok(())
    }

    pub fn stop(&mut self, node: NodeId) -> Outcome {
        self.mark_node(node, Mark::Stop);
        self.world.stop(node)?;
        self.note(format!("stopped {}", self.topology().nodes[node].name));
        Ok(())
    }

    pub fn configure(&mut self, node: NodeId, settings: Settings) -> Outcome {
        if !self.reconfigured.contains(&node) {
            self.reconfigured.push(node);
        }
        let before = std::mem::replace(&mut self.settings, settings);
        self.world.configure(node, &before, &self.settings)
    }

    /// Returns the devices to the baseline.
    pub fn restore(&mut self) -> Outcome {
        let before = std::mem::replace(&mut self.settings, self.instance.settings.clone());
        let nodes = std::mem::take(&mut self.reconfigured);
        // One device that fails must not keep the others from being restored.
        let outcomes: Vec<_> =
            nodes.into_iter().map(|node| self.world.configure(node, &before, &self.settings)).collect();
        outcomes.into_iter().collect()
    }

    /// Adds a line to the step's record.
    pub fn note(&mut self, text: impl Into<String>) {
        self.event(Event { time: self.now().as_secs_f64(), text: text.into(), file: None, frame: None });
    }

    pub(super) fn event(&mut self, event: Event) {
        let events = &mut self.step.result.events;
        match events.len() {
            ..MAX_EVENTS => events.push(event),
            MAX_EVENTS => events.push(Event {
                text: "later events are left out".into(),
                file: None,
                frame: None,
                ..event
            }),
            _ => {}
        }
    }

    /// A finding at the step's level, under the step's reference or else the case's first.
    pub fn finding(&self, message: String, frame: Option<&Frame>) -> Finding {
        let own = |key| self.step.source.and_then(|step| step.get(key));
        let reference = own("reference").or(self.instance.case.source["references"].items().first());
        Finding {
            level: own("level").map_or(Level::Must, level),
            reference: reference.map_or(&*self.instance.id, Value::text).trim().to_owned(),
            message,
            file: frame.and_then(|frame| self.world.capture_file(frame.port)),
            frame: frame.map(|frame| frame.number),
        }
    }

    /// What a check returns when it does not hold.
    pub fn failure(&self, message: String, frame: Option<&Frame>) -> Stop {
        Stop::Failed(Box::new(self.finding(message, frame)))
    }

    /// Records a finding, and goes on.
    pub fn report(&mut self, finding: Finding) {
        if finding.level == Level::Must {
            self.lower(Verdict::Fail);
        }
        if !self.result.findings.contains(&finding) {
            self.result.findings.push(finding);
        }
    }

    /// Keeps the case from passing, and goes on.
    pub fn doubt(&mut self, reason: String) {
        self.lower(Verdict::Inconclusive);
        self.result.reasons.push(reason);
    }

    /// Makes the step's and the case's verdict no better than this.
    pub fn lower(&mut self, verdict: Verdict) {
        self.result.verdict = self.result.verdict.max(verdict);
        self.step.result.verdict = self.step.result.verdict.max(Some(verdict));
    }

    /// Records a measurement, which conditions and thresholds then know by its name.
    pub fn record(
        &mut self,
        name: &str,
        quantity: Quantity,
        labels: &[(&str, String)],
        note: Option<String>,
    ) {
        self.scope.bind(name, Value::new(quantity));
        self.result.measurements.push(Measurement {
            name: name.to_owned(),
            value: quantity.value,
            unit: quantity.unit.base().to_owned(),
            text: quantity.to_string(),
            labels: labels
                .iter()
                .map(|(label, value)| ((*label).to_owned(), Value::new(value).to_json()))
                .collect(),
            note,
        });
    }

    /// A condition with the values of its names.
    pub fn explain(&self, condition: &Value) -> String {
        let mut names = expression::names(condition.text(), None).unwrap_or_default();
        names.dedup();
        let values: Vec<String> =
            names.iter().filter_map(|name| Some(format!("{name} is {}", self.scope.find(name)?))).collect();
        let condition = condition.text().trim();
        if values.is_empty() {
            condition.to_owned()
        } else {
            format!("{condition}, where {}", values.join(" and "))
        }
    }
}
