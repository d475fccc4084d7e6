//! The files of a generated suite.

use std::fmt::Write;

use wireproof_base::Place;

use crate::cases::Step;
use crate::words::Heading;
use crate::yaml;

/// The first line of every generated file.
pub const BANNER: &str = "# Written by `wireproof gen`.\n";

pub(crate) const CRITERION: &str = "PASS if the model finds no breach of a MUST.";

/// What a suite is written for.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The model's name, for ids and titles.
    pub name: String,
    /// How a case names it: as a built-in, or by a path from the suite's folder.
    pub model: String,
    /// The model's files of packet layouts, likewise.
    pub layouts: Vec<String>,
    /// The constants that were given other values, which the judge must be given too.
    pub constants: Vec<(String, String)>,
    /// The `suite.yaml` to start from.
    pub base: Option<String>,
    /// Fields for the tester's frames, where the model leaves them open. A value may name another field.
    pub frame: Vec<(String, String)>,
    /// The base has a parameter `Slack`, for the judge.
    pub has_slack: bool,
    pub seed: u64,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub file: String,
    pub title: String,
    pub is_slow: bool,
    pub text: String,
}

/// A rule that no case is planned to reach.
#[derive(Clone, Debug)]
pub struct Gap {
    pub rule: String,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Suite {
    /// The text of `suite.yaml`.
    pub shared: String,
    pub cases: Vec<Case>,
    /// How many the cases are planned to reach, and how many there are.
    pub edges: (usize, usize),
    pub clauses: (usize, usize),
    pub gaps: Vec<Gap>,
}

impl Suite {
    /// `nodes` are the lines of the topology, unless the target brings its own.
    pub(crate) fn new(target: &Target, nodes: &str, cases: Vec<Case>) -> Suite {
        let mut shared = BANNER.to_owned();
        match &target.base {
            Some(base) => _ = writeln!(shared, "{}", base.trim_end()),
            None => {
                let name = yaml::prose(&target.name);
                let _ = writeln!(
                    shared,
                    "title: {}",
                    yaml::prose(&format!("Tests from the model {}", target.name))
                );
                let _ = write!(
                    shared,
                    "shared:\n  protocol: {name}\n  test-setup: {{}}\n  topology:\n    nodes:\n{nodes}"
                );
            }
        }
        if !target.layouts.is_empty() && !shared.lines().any(|line| line.starts_with("layouts:")) {
            let _ = writeln!(
                shared,
                "layouts: {}",
                yaml::list(target.layouts.iter().map(|file| yaml::text(file)))
            );
        }
        Suite { shared, cases, edges: (0, 0), clauses: (0, 0), gaps: Vec::new() }
    }

    /// Each file's name and text.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        [("suite.yaml", &*self.shared)]
            .into_iter()
            .chain(self.cases.iter().map(|case| (&*case.file, &*case.text)))
    }
}

impl Target {
    pub(crate) fn judge(&self) -> String {
        let model = yaml::text(&self.model.replace('$', "$$"));
        let constants = yaml::map(self.constants.iter().map(|(name, _)| (&**name, format!("${name}"))));
        let constants = (!self.constants.is_empty()).then(|| format!(", constants: {constants}"));
        let more = constants.unwrap_or_default() + if self.has_slack { ", slack: $Slack" } else { "" };
        if more.is_empty() { format!("judge: {model}") } else { format!("judge: {{model: {model}{more}}}") }
    }

    pub(crate) fn case(
        &self,
        number: usize,
        heading: &Heading,
        slow: Option<String>,
        steps: &[Step],
    ) -> Case {
        let stem: String = self
            .name
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '-' })
            .collect();
        let id = format!("{stem}-{number:02}-{}", heading.kind.to_uppercase());
        let mut text = format!("{BANNER}test-id: {}\n", yaml::text(&id));
        let _ = writeln!(
            text,
            "title: {}\npurpose: {}",
            yaml::prose(&heading.title),
            yaml::prose(&heading.purpose)
        );
        let own = [format!("model {}", self.name)];
        let references = if heading.references.is_empty() { &own[..] } else { &heading.references };
        let _ = writeln!(
            text,
            "category: Conformance Testing\nreferences: {}",
            yaml::list(references.iter().map(|one| yaml::text(one)))
        );
        slow.iter().for_each(|why| _ = writeln!(text, "opt-in: {why}"));
        let mut procedure = String::new();
        steps.iter().for_each(|step| step.write(&mut procedure));
        let start = procedure.contains("$StartTime").then(|| ("StartTime", "15s".to_owned()));
        let parameters: Vec<_> = start
            .into_iter()
            .chain(self.constants.iter().map(|(name, value)| (&**name, yaml::text(value))))
            .collect();
        let _ = writeln!(text, "parameters: {}", yaml::map(parameters));
        let _ = writeln!(text, "\nprocedure:\n{procedure}");
        let _ =
            writeln!(text, "evaluation-criteria:\n  pass-fail: {CRITERION}\n  logging: [Packet captures]");
        Case {
            id,
            file: format!("{number:02}-{}.yaml", heading.kind),
            title: heading.title.clone(),
            is_slow: slow.is_some(),
            text,
        }
    }
}
