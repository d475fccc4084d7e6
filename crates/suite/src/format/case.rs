//! A test case as written: the structure of draft-cui-bmwg-testcase-spec-00 section 4, with
//! executable keys beside its prose.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use wireproof_base::Diagnostic;
use wireproof_wire::Layouts;

use super::vocabulary::{self, Vocabulary};
use super::{instance::Instance, topology};
use crate::data::{Key, Parsed, Shape, Value};

/// The most runs that one case's sweep may ask for.
pub const MAX_SWEEP: usize = 1000;

/// The draft's five categories, each with the shorter names by which people know it.
pub const CATEGORIES: &[(&str, &[&str])] = &[
    ("Conformance Testing", &["conformance"]),
    ("Functional Testing", &["functional"]),
    ("Performance and Scalability Testing", &["performance and scalability", "performance", "scalability"]),
    ("Interoperability Testing", &["interoperability", "interop"]),
    ("Robustness Testing", &["robustness"]),
];

pub(crate) const LEVEL: Shape = Shape::Word(&["must", "should", "note"]);

const STEP: Shape = Shape::Record(&[
    Key::optional("step", Shape::Prose, "The step's number; by default its position"),
    Key::required("action", Shape::Prose, "What is done, in words"),
    Key::optional("evaluation", Shape::Prose, "How the outcome is observed, in words"),
    Key::optional("expected", Shape::Prose, "What must be observed, in words"),
    Key::optional("do", Shape::Steps, "The operations that carry out the action"),
    Key::optional("check", Shape::Steps, "The operations that measure what is expected"),
    Key::optional("reference", Shape::Prose, "The clause that a failure here breaks"),
    Key::optional("level", LEVEL, "How binding that clause is; only `must`, the default, fails a device"),
]);

const SETUP: Shape = Shape::Record(&[
    Key::optional(
        "DUT-initial-config",
        Shape::List(&Shape::Any),
        "Phrases, or maps of settings, for the DUTs",
    ),
    Key::optional("tester-initial-config", Shape::List(&Shape::Any), "The same for the testers"),
]);

const CRITERIA: Shape = Shape::Record(&[
    Key::optional("functional", Shape::List(&Shape::Prose), "The expected state or output, in words"),
    Key::optional("performance", Shape::List(&Shape::Prose), "Thresholds such as `throughput >= 100Mbps`"),
    Key::optional("pass-fail", Shape::List(&Shape::Prose), "What passes and what fails, in words"),
    Key::optional("logging", Shape::List(&Shape::Prose), "The logs and captures to keep"),
]);

const PARAMETERS: Key =
    Key::optional("parameters", Shape::Map(&Shape::Any), "Named values; -D overrides them");

pub(crate) const SHAPE: Shape = Shape::Record(&[
    Key::required("test-id", Shape::Prose, "A unique identifier"),
    Key::required("title", Shape::Prose, "A name for people"),
    Key::required("purpose", Shape::Prose, "What the test is meant to show"),
    Key::required(
        "category",
        Shape::List(&Shape::Prose),
        "Conformance, Functional, Performance, Interoperability or Robustness",
    ),
    Key::required("protocol", Shape::List(&Shape::Prose), "The protocols under test"),
    Key::required("references", Shape::List(&Shape::Prose), "The RFCs or drafts, with their sections"),
    Key::required("topology", topology::SHAPE, "Nodes, links and addresses"),
    Key::optional("test-setup", SETUP, "The baseline configuration"),
    PARAMETERS,
    Key::optional(
        "sweep",
        Shape::Map(&Shape::List(&Shape::Any)),
        "Parameters with several values: one run for each combination",
    ),
    Key::optional(
        "secrets",
        Shape::List(&Shape::Prose),
        "Parameters whose values are kept out of all output",
    ),
    Key::required("procedure", Shape::List(&STEP), "The steps, in order"),
    Key::required("evaluation-criteria", CRITERIA, "What decides the verdict, and what is logged"),
    Key::optional("opt-in", Shape::Prose, "Why the case runs only with --all or --id"),
    Key::optional(
        "exclusive",
        Shape::Boolean,
        "True runs the case with no other beside it, as measurements need",
    ),
    Key::optional("timeout", Shape::Duration, "The longest that the case may take; 15min by default"),
]);

pub(crate) const SUITE: Shape = Shape::Record(&[
    Key::optional("title", Shape::Prose, "What the suite tests"),
    Key::optional("driver", Shape::Text, "The DUT's driver when --dut is not given"),
    Key::optional(
        "tester",
        Shape::Text,
        "The testers' driver when --tester is not given; by default the DUT's",
    ),
    PARAMETERS,
    Key::optional("shared", Shape::Map(&Shape::Any), "Keys of a test case, for every case that lacks them"),
    Key::optional("layouts", Shape::List(&Shape::Text), "Files of packet layouts that the cases use"),
    vocabulary::SETTINGS,
    vocabulary::PHRASES,
    super::states::STATES,
]);

/// What the cases of one folder share.
#[derive(Debug)]
pub struct Suite {
    pub name: String,
    /// Where its paths start from. A built-in suite has none.
    pub folder: Option<PathBuf>,
    /// Its `suite.yaml`, or null.
    pub source: Value,
    pub vocabulary: Arc<Vocabulary>,
    pub layouts: Cow<'static, Layouts>,
}

#[derive(Debug)]
pub struct Case {
    pub id: String,
    /// The draft's names of its categories.
    pub categories: Vec<String>,
    /// The conforming text, with references still in it.
    pub source: Value,
    pub suite: Arc<Suite>,
}

/// Values from the command line.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub defines: Vec<(String, Value)>,
    pub sweeps: Vec<(String, Vec<Value>)>,
}

/// The draft's name for a category.
pub fn category(name: &str) -> Option<&'static str> {
    let name = name.trim().to_lowercase();
    let name = name.strip_suffix(" testing").unwrap_or(&name);
    CATEGORIES.iter().find(|(_, short)| short.contains(&name)).map(|&(full, _)| full)
}

impl Case {
    pub(crate) fn read(
        mut source: Value,
        suite: &Arc<Suite>,
        problems: &mut Vec<Diagnostic>,
    ) -> Option<Case> {
        let before = problems.len();
        if source.entries().is_empty() {
            problems
                .push(source.error("this is not a test case").help("a test case opens with `test-id: ...`"));
            return None;
        }
        for shared in suite.source["shared"].entries() {
            if !source.entries().iter().any(|own| crate::data::shape::alike(&own.key, &shared.key)) {
                source.set(&shared.key, shared.value.clone());
            }
        }
        SHAPE.conform(&mut source, true, problems);
        let mut categories = Vec::new();
        for name in source["category"].items() {
            match category(name.text()) {
                Some(full) => categories.push(full.to_owned()),
                None => {
                    let known = CATEGORIES.iter().map(|(full, _)| *full);
                    let help =
                        format!("the categories are: {}", known.clone().collect::<Vec<_>>().join(", "));
                    problems.push(
                        name.error(format!("unknown category `{name}`"))
                            .help(help)
                            .suggest(name.text(), known),
                    );
                }
            }
        }
        for key in ["test-id", "title", "category", "procedure"] {
            let entry = source.entries().iter().find(|entry| entry.key == key);
            if let Some(entry) =
                entry.filter(|one| one.value.items().iter().all(|item| item.to_string().trim().is_empty()))
            {
                problems.push(Diagnostic::error(entry.span, format!("`{key}` is empty")));
            }
        }
        let id = source["test-id"].text().trim().to_owned();
        (problems.len() == before).then(|| Case { id, categories, source, suite: suite.clone() })
    }

    /// Whether a name from the command line means anything to this case.
    pub fn takes(&self, name: &str) -> bool {
        let declared = [&self.source["parameters"], &self.source["sweep"], &self.suite.source["parameters"]];
        declared.iter().flat_map(|map| map.entries()).any(|entry| entry.key == name)
            || super::instance::split_setting(name, &self.suite.vocabulary).is_some()
    }

    /// One instance for each combination of the swept values.
    pub fn instances(self: &Arc<Case>, overrides: &Overrides) -> Parsed<Vec<Instance>> {
        let own = self.source["sweep"].entries().iter().map(|one| (one.key.as_str(), one.value.items()));
        let given = overrides.sweeps.iter().filter(|(name, _)| self.takes(name));
        let mut axes: Vec<(&str, &[Value])> = own.collect();
        for (name, values) in given {
            axes.retain(|(other, _)| other != name);
            axes.push((name, values));
        }
        axes.retain(|(name, _)| overrides.defines.iter().all(|(defined, _)| defined != name));
        let mut points: Vec<Vec<(String, Value)>> = vec![Vec::new()];
        for (name, values) in axes {
            if values.is_empty() {
                return Err(self.source["sweep"].error(format!("the sweep of `{name}` has no values")));
            }
            if points.len() * values.len() > MAX_SWEEP {
                return Err(
                    self.source["sweep"].error(format!("the sweep is over the limit of {MAX_SWEEP} runs"))
                );
            }
            let extend = |point: &Vec<_>| {
                let longer = |value: &Value| [point.clone(), vec![(name.to_owned(), value.clone())]].concat();
                values.iter().map(longer).collect::<Vec<_>>()
            };
            points = points.iter().flat_map(extend).collect();
        }
        points.into_iter().map(|point| Instance::new(self.clone(), point, &overrides.defines)).collect()
    }
}
