//! A model, with what a suite for it starts from.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use serde_json::json;
use wireproof_base::{Diagnostic, Diagnostics};
use wireproof_generate::mutation::{Score, Trial, score_relay, score_subject};
use wireproof_generate::{Automaton, Relay, Suite, Target, from_trace};
use wireproof_judge::Specification;
use wireproof_judge::observers::is_relay;
use wireproof_lang::Document;
use wireproof_suite::data::Value;
use wireproof_suite::format::catalog::Catalog;

use crate::builtin::MODELS;
use crate::options::Options;
use crate::{cases, model};

pub struct Subject {
    pub document: Document,
    pub target: Target,
    /// The parameter `Actions` of the base.
    actions: serde_json::Value,
    path: PathBuf,
    out: PathBuf,
}

/// The way from a folder, which need not exist yet, to a file.
fn relative(from: &Path, to: &Path) -> anyhow::Result<String> {
    let from = std::path::absolute(from)?;
    let existing = from.ancestors().find(|folder| folder.exists()).unwrap_or(&from);
    let (from, to) = (existing.canonicalize()?.join(from.strip_prefix(existing)?), to.canonicalize()?);
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf =
        [Component::CurDir].into_iter().filter(|_| from.components().count() == shared).chain(up).collect();
    Ok(way.join(to.components().skip(shared).collect::<PathBuf>()).to_string_lossy().into_owned())
}

/// The text of a `suite.yaml`, with its paths leading from `out` to the files that they name beside `file`.
fn moved(
    mut text: String,
    suite: &Value,
    catalog: &Catalog,
    file: &Path,
    out: &Path,
) -> anyhow::Result<String> {
    let nodes = suite["shared"]["topology"]["nodes"].items().iter().map(|node| &node["driver"]);
    let built_in = catalog.builtins().driver_names();
    let drivers =
        nodes.chain([&suite["driver"], &suite["tester"]]).filter(|name| !built_in.contains(&name.text()));
    let mut paths: Vec<_> = drivers
        .chain(suite["layouts"].items())
        .filter_map(|name| Some((catalog.sources.range(name.span?), file.parent()?.join(name.text()))))
        .filter(|(_, path)| path.is_file())
        .collect();
    paths.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    paths.dedup();
    for (range, path) in paths {
        text.replace_range(range, &json!(relative(out, &path)?).to_string());
    }
    Ok(text)
}

/// The entries of a map, as text.
pub fn pairs(map: &Value) -> Vec<(String, String)> {
    map.entries().iter().map(|entry| (entry.key.clone(), entry.value.to_string())).collect()
}

/// The tables of a model's subject. `path` is where it was read from.
pub fn automaton(document: &Document, path: &Path) -> Result<Arc<Automaton>, Diagnostics> {
    let specification = Specification::new(document, path.parent())?;
    let sources = specification.model().sources.clone();
    Automaton::new(specification).map(Arc::new).map_err(|fault| Diagnostics { sources, list: vec![fault] })
}

impl Subject {
    /// Paths in the suite will start from `out`.
    pub fn open(path: &Path, base: Option<&Path>, out: &Path, options: &Options) -> anyhow::Result<Subject> {
        let document = model::read(path)?;
        let built_in = path.to_str().filter(|name| model::built_in(name).is_some());
        let beside = path.with_extension("suite.yaml");
        let file = base.or(Some(&*beside).filter(|file| built_in.is_none() && file.exists()));
        let text = match file {
            Some(file) => Some(wireproof_base::text::read(file)?),
            None => built_in.and_then(|_| Some(MODELS.get_file(&beside)?.contents_utf8()?.to_owned())),
        };
        let mut target = Target {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            model: built_in.map_or_else(|| relative(out, path), |name| Ok(name.to_owned()))?,
            seed: options.seed.unwrap_or(0),
            ..Target::default()
        };
        let mut actions = serde_json::Value::Null;
        if let Some(text) = text {
            let (mut catalog, file) = (cases::catalog(), file.unwrap_or(&beside));
            let suite = catalog.suite(
                "base",
                file.parent().map(Path::to_owned),
                Some((&file.to_string_lossy(), &text)),
            );
            catalog.check()?;
            let (parameters, declared) = (&suite.source["parameters"], document.globals()?.constants);
            target
                .constants
                .extend(pairs(parameters).into_iter().filter(|(name, _)| declared.contains_key(name)));
            actions = parameters["Actions"].to_json();
            target.has_slack = parameters.get("Slack").is_some();
            let text = moved(text, &suite.source, &catalog, file, out)?;
            (target.base, target.frame) = (Some(text), pairs(&parameters["Frame"]));
        }
        for (name, value) in &options.defines {
            target.constants.retain(|(known, _)| known != name);
            target.constants.push((name.clone(), value.clone()));
        }
        Ok(Subject {
            document: document.with_defines(&target.constants)?,
            target,
            actions,
            path: path.to_owned(),
            out: out.to_owned(),
        })
    }

    pub fn automaton(&self) -> anyhow::Result<Arc<Automaton>> {
        Ok(automaton(&self.document, &self.path)?)
    }

    /// The target, with the files of layouts that the model reads.
    pub fn target_for(&self, automaton: &Automaton) -> anyhow::Result<Target> {
        let files = automaton.specification().layout_files().iter();
        let layouts = files.map(|file| relative(&self.out, file).with_context(|| file.display().to_string()));
        Ok(Target { layouts: layouts.collect::<anyhow::Result<_>>()?, ..self.target.clone() })
    }

    /// The case for the first trace in a file of results.
    pub fn stage(&self, file: &Path) -> anyhow::Result<Suite> {
        let report = serde_json::from_str(&wireproof_base::text::read(file)?);
        let report = report.with_context(|| format!("{} is not what --json prints", file.display()))?;
        if is_relay(&self.document) {
            return Ok(Relay::new(&self.document)?.from_trace(&report, &self.target)?);
        }
        let automaton = self.automaton()?;
        Ok(from_trace(&automaton, &report, &self.actions, &self.target_for(&automaton)?)
            .map_err(placed(&automaton))?)
    }

    pub fn score(&self, trial: &Trial) -> anyhow::Result<Score> {
        if is_relay(&self.document) {
            return Ok(score_relay(&Relay::new(&self.document)?, trial)?);
        }
        let automaton = self.automaton()?;
        Ok(score_subject(&automaton, trial).map_err(placed(&automaton))?)
    }

    pub fn generate(&self) -> anyhow::Result<Suite> {
        if is_relay(&self.document) {
            return Ok(Relay::new(&self.document)?.generate(&self.target)?);
        }
        let automaton = self.automaton()?;
        Ok(wireproof_generate::generate(&automaton, &self.target_for(&automaton)?)
            .map_err(placed(&automaton))?)
    }
}

/// Gives a fault of a model its place in the text.
pub fn placed(automaton: &Automaton) -> impl Fn(Diagnostic) -> Diagnostics {
    |fault| Diagnostics { sources: automaton.specification().model().sources.clone(), list: vec![fault] }
}
