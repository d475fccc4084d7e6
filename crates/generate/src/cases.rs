//! Tests, written as test cases. The steps only steer: the verdict is the judge's, so a device that makes
//! another legal choice than the one that was planned for cannot fail.

use std::fmt::Write;

use wireproof_base::Diagnostic;
use wireproof_lang::model::Expr;
use wireproof_wire::FieldId;

use crate::automaton::{Automaton, EdgeId};
use crate::frames::{Habit, habits};
use crate::plan::{Purpose, Test, plan};
use crate::script::Script;
use crate::suite::{Case, Gap, Suite, Target};
use crate::walk::{Act, MARGIN, SECOND};
use crate::words::{self, Heading};
use crate::{Result, yaml};

/// A case that is planned to take longer is opt-in.
const SLOW: i64 = 45 * SECOND;
/// How long a device that has settled is watched for frames that it should not send.
const LINGER: i64 = 3 * SECOND;

/// The suite of a model whose `wire` block names a subject.
pub fn generate(automaton: &Automaton, target: &Target) -> Result<Suite> {
    let (writer, mut cases, mut covered) = (Writer::new(automaton, target)?, Vec::new(), Vec::new());
    let mut tests = plan(automaton)?;
    tests.sort_by_key(|test| test.walk.time + test.settling > SLOW);
    for test in &tests {
        let heading = words::heading(automaton, test);
        if let Some(case) = writer.case(test, &heading, cases.len() + 1) {
            cases.push(case);
            covered.extend(&test.sequel.edges);
        }
    }
    if tests.iter().all(|test| test.sequel.acts.iter().all(|(_, act)| matches!(**act, Act::Send { .. }))) {
        return Err(Diagnostic::error(
            None,
            "no test makes the subject send a frame, so none could be judged",
        )
        .help("check that the `wire` block binds an output, and that some frame passes its filter"));
    }
    let mut suite = Suite::new(target, DIRECT_LINK, cases);
    account(automaton, &covered, &mut suite);
    Ok(suite)
}

pub(crate) const DIRECT_LINK: &str = r#"      - {name: Device, role: DUT, interfaces: [{name: eth0, connected_to: "Tester:eth0"}]}
      - {name: Tester, role: tester, interfaces: [{name: eth0}]}
"#;

/// Counts the rules and clauses that the tests reach, and says why they miss the others.
fn account(automaton: &Automaton, covered: &[EdgeId], suite: &mut Suite) {
    let model = automaton.model();
    let all = model
        .processes
        .iter()
        .enumerate()
        .flat_map(|(at, process)| (0..process.edges.len()).map(move |edge| (at, edge)));
    let lawful: Vec<EdgeId> = all.filter(|&id| !words::is_deviation(&automaton.edge(id).guard)).collect();
    let cited = |edges: &[EdgeId]| {
        edges
            .iter()
            .flat_map(|&id| words::clauses(automaton, id))
            .collect::<std::collections::BTreeSet<_>>()
            .len()
    };
    suite.edges = (lawful.iter().filter(|id| covered.contains(id)).count(), lawful.len());
    suite.clauses = (cited(covered), cited(&lawful));
    let missed = lawful.iter().filter(|id| !covered.contains(id));
    suite.gaps = missed
        .map(|&id| Gap {
            rule: words::edge_name(automaton, id),
            place: model.sources.place(automaton.edge(id).span),
        })
        .collect();
}

pub(crate) struct Writer<'a> {
    automaton: &'a Automaton,
    lenient: Automaton,
    habits: Vec<(FieldId, Habit)>,
    target: &'a Target,
}

impl<'a> Writer<'a> {
    pub fn new(automaton: &'a Automaton, target: &'a Target) -> Result<Writer<'a>> {
        let mut model = automaton.model().clone();
        let guards = model
            .processes
            .iter_mut()
            .flat_map(|process| &mut process.edges)
            .flat_map(|edge| &mut edge.guard);
        guards
            .filter(|condition| condition.clause.is_some())
            .for_each(|condition| condition.test = Expr::Constant(1));
        Ok(Writer {
            automaton,
            lenient: automaton.variant(&model, None)?,
            habits: habits(automaton.specification.layouts(), &target.frame)?,
            target,
        })
    }

    /// `None` if some frame of the test cannot be made.
    pub fn case(&self, test: &Test, heading: &Heading, number: usize) -> Option<Case> {
        let mut script = Script::new(self.automaton, &self.lenient, &self.habits, self.target.seed);
        // After a burst the next frame may already have passed.
        let awaited = usize::from(matches!(
            test.purpose,
            Purpose::Undisturbed | Purpose::Edge(_) | Purpose::Reaction(_) | Purpose::Boundary(..)
        ));
        let acts = &test.sequel.acts[..test.sequel.acts.len().min(test.walk.acts.len() + awaited)];
        let mut steps = vec![Step {
            action: "Start the device.".to_owned(),
            operations: vec!["start".to_owned()],
            ..Step::default()
        }];
        let mut previous = 0;
        for (position, (time, act)) in acts.iter().enumerate() {
            match &**act {
                Act::Await { sketch, from, transition, patience } => {
                    let (expectation, step) =
                        (script.expectation(sketch, from, transition)?, steps.last_mut()?);
                    let within = patience.map_or("$StartTime".to_owned(), |time| yaml::time(time + SECOND));
                    let is_needed = acts[position..].iter().any(|(_, act)| matches!(**act, Act::Send { .. }));
                    let otherwise = if is_needed { "[skip: the device took another course]" } else { "[]" };
                    let binding = expectation.binding.filter(|_| is_needed).map(|name| ("as", name));
                    let arguments =
                        [("match", expectation.pattern), ("within", within)].into_iter().chain(binding);
                    step.checks.push(format!(
                        "await: {}",
                        yaml::map(arguments.chain([("otherwise", otherwise.to_owned())]))
                    ));
                    step.expected.push(words::edge_name(self.automaton, transition.edge));
                }
                Act::Send { sketches, at, edge, count, gap } => {
                    let mut step = Step::default();
                    step.operations
                        .extend((*time > previous).then(|| format!("wait: {}", yaml::time(time - previous))));
                    let place = words::location(self.automaton, at);
                    let repeated = if *count > 1 { " twice" } else { "" };
                    let first = sketches.first()?;
                    if self.automaton.forms[first.form].rule.is_none() {
                        step.action = format!("With the device {place}, take its link down and up.");
                        step.operations.extend(["link-down", "wait: 2s", "link-up"].map(str::to_owned));
                    } else {
                        let what = edge.map_or("each frame that it ignores".to_owned(), |_| {
                            words::message(self.automaton, at, first)
                        });
                        step.action = format!("With the device {place}, give it {what}{repeated}.");
                        for frame in sketches.iter().filter_map(|sketch| script.stimulus(sketch)) {
                            let again = [("count", count.to_string()), ("every", yaml::time(*gap))]
                                .into_iter()
                                .filter(|_| *count > 1);
                            step.operations.push(format!(
                                "send: {}",
                                yaml::map([("frame", frame)].into_iter().chain(again))
                            ));
                        }
                        step.operations.last().filter(|last| last.starts_with("send"))?;
                    }
                    steps.push(step);
                }
            }
            previous = *time;
        }
        let watch = (test.settling + test.walk.time - previous.max(test.walk.time) + LINGER + MARGIN)
            / SECOND
            * SECOND;
        steps.push(Step {
            action: "Let the device settle, and hold the capture against the model.".to_owned(),
            operations: vec![format!("wait: {}", yaml::time(watch))],
            checks: vec![self.target.judge()],
            ..Step::default()
        });
        let time = test.walk.time + test.settling;
        let slow = (time > SLOW).then(|| format!("It takes {} s or more.", time / SECOND));
        Some(self.target.case(number, heading, slow, &steps))
    }
}

/// One step of a procedure.
#[derive(Default)]
pub(crate) struct Step {
    pub action: String,
    pub operations: Vec<String>,
    /// The rules by which the awaited frames come.
    pub expected: Vec<String>,
    pub checks: Vec<String>,
}

impl Step {
    pub fn write(&self, text: &mut String) {
        let list = |text: &mut String, key: &str, items: &[String]| {
            if !items.is_empty() {
                let _ = writeln!(text, "    {key}:");
                items.iter().for_each(|item| _ = writeln!(text, "      - {item}"));
            }
        };
        let _ = writeln!(text, "  - action: {}", yaml::prose(&self.action));
        list(text, "do", &self.operations);
        if !self.checks.is_empty() {
            let expected = match &self.expected[..] {
                [] => "Every frame and interval is one that the model allows.".to_owned(),
                rules => format!("It may take {}.", rules.join(", then ")),
            };
            let _ = writeln!(text, "    expected: {}", yaml::prose(&expected));
        }
        list(text, "check", &self.checks);
    }
}
