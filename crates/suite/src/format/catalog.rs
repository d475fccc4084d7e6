//! Finds and reads suites and drivers, and keeps all that is wrong with them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wireproof_base::{Diagnostic, Diagnostics, Severity, Sources, text};
use wireproof_wire::Layouts;

use super::case::{self, Case, Overrides, Suite};
use super::driver::Driver;
use super::instance::Instance;
use super::lint::lint;
use super::vocabulary::Vocabulary;
use crate::data::{Value, yaml};

const SUITE_FILE: &str = "suite.yaml";
const MAX_SHOWN: usize = 200;
const MAX_INSTANCES: usize = 100_000;

/// The files that are compiled into the program, each as a path and its text.
#[derive(Clone, Debug, Default)]
pub struct Builtins {
    /// Paths are `SUITE/FILE.yaml`.
    pub suites: Vec<(String, &'static str)>,
    /// Paths are `DRIVER.yaml`.
    pub drivers: Vec<(String, &'static str)>,
}

#[derive(Debug, Default)]
pub struct Catalog {
    pub sources: Sources,
    pub problems: Vec<Diagnostic>,
    pub cases: Vec<Arc<Case>>,
    builtins: Builtins,
    drivers: HashMap<PathBuf, Option<Arc<Driver>>>,
    read: HashSet<PathBuf>,
}

fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml"))
}

fn is_driver(document: &Value) -> bool {
    let has = |key| document.entries().iter().any(|entry| crate::data::shape::alike(&entry.key, key));
    has("driver") && !has("test-id") && !has("procedure")
}

impl Builtins {
    pub fn suite_names(&self) -> Vec<&str> {
        let mut names: Vec<_> =
            self.suites.iter().filter_map(|(path, _)| Some(path.split_once('/')?.0)).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn driver_names(&self) -> Vec<&str> {
        self.drivers.iter().filter_map(|(path, _)| path.strip_suffix(".yaml")).collect()
    }
}

impl Catalog {
    pub fn new(builtins: Builtins) -> Catalog {
        Catalog { builtins, ..Catalog::default() }
    }

    pub fn builtins(&self) -> &Builtins {
        &self.builtins
    }

    /// Adds a built-in suite by its bare name, or else a file or a folder with all below it.
    pub fn add(&mut self, argument: &Path) {
        let name = argument.to_string_lossy();
        let builtins = self.builtins.clone();
        if builtins.suite_names().contains(&&*name) {
            let mut files: Vec<_> =
                builtins.suites.iter().filter(|(path, _)| path.starts_with(&format!("{name}/"))).collect();
            files.sort();
            files.retain(|(path, _)| is_yaml(Path::new(path)) && self.read.insert(path.into()));
            let (own, cases): (Vec<_>, Vec<_>) =
                files.into_iter().partition(|(path, _)| path.ends_with(&format!("/{SUITE_FILE}")));
            let suite = self.suite(&name, None, own.first().map(|(path, text)| (path.as_str(), *text)));
            cases.into_iter().for_each(|(path, text)| self.add_text(path, text, &suite));
        } else if argument.is_dir() {
            self.add_folder(argument, None);
        } else if argument.exists() {
            let folder =
                argument.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let suite = self.suite_of(folder);
            self.add_file(argument, &suite);
        } else {
            let error = Diagnostic::error(None, format!("`{name}` is no file, folder or built-in suite"));
            let help = format!("the built-in suites are: {}", builtins.suite_names().join(", "));
            self.problems.push(error.help(help).suggest(&name, builtins.suite_names()));
        }
    }

    fn add_folder(&mut self, folder: &Path, outer: Option<&Arc<Suite>>) {
        if !self.read.insert(folder.canonicalize().unwrap_or_else(|_| folder.to_owned())) {
            return;
        }
        let listing = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listing.unwrap_or_else(|cause| {
            self.problems.push(Diagnostic::error(None, format!("cannot read {}: {cause}", folder.display())));
            Vec::new()
        });
        paths.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
        paths.sort();
        let suite = match outer {
            Some(outer) if !folder.join(SUITE_FILE).exists() => outer.clone(),
            _ => self.suite_of(folder),
        };
        for path in paths {
            if path.is_dir() {
                self.add_folder(&path, Some(&suite));
            } else if is_yaml(&path) {
                self.add_file(&path, &suite);
            }
        }
    }

    fn suite_of(&mut self, folder: &Path) -> Arc<Suite> {
        let path = folder.join(SUITE_FILE);
        let text = path.exists().then(|| self.text(&path)).flatten();
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.suite(&name, Some(folder), Some(&*path.to_string_lossy()).zip(text.as_deref()))
    }

    /// Makes a suite from the name and text of its `suite.yaml`, if it has one.
    pub fn suite(&mut self, name: &str, folder: Option<PathBuf>, file: Option<(&str, &str)>) -> Arc<Suite> {
        let documents = file.map(|(path, text)| self.documents(path, text)).unwrap_or_default();
        let (mut source, mut vocabulary) =
            (documents.into_iter().next().unwrap_or_default(), Vocabulary::builtin());
        case::SUITE.conform(&mut source, true, &mut self.problems);
        if ["settings", "phrases", "states"].iter().any(|key| source.get(key).is_some()) {
            self.problems.extend(Arc::make_mut(&mut vocabulary).extend(&source).err());
        }
        let mut layouts = Cow::Borrowed(Layouts::builtin());
        for file in source["layouts"].items() {
            let added = layouts.to_mut().add_file(&folder.clone().unwrap_or_default().join(file.text()));
            self.problems.extend(
                added.err().map(|cause| file.error("these layouts cannot be used").help(cause.to_string())),
            );
        }
        Arc::new(Suite { name: name.to_owned(), folder, source, vocabulary, layouts })
    }

    fn add_file(&mut self, path: &Path, suite: &Arc<Suite>) {
        let fresh = self.read.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        if fresh
            && path.file_name() != Some(SUITE_FILE.as_ref())
            && let Some(text) = self.text(path)
        {
            self.add_text(&path.to_string_lossy(), &text, suite);
        }
    }

    /// Adds the test cases in a text. A driver among them is only checked.
    pub fn add_text(&mut self, name: &str, text: &str, suite: &Arc<Suite>) {
        let (before, documents) = (self.problems.len(), self.documents(name, text));
        if documents.is_empty() && self.problems.len() == before {
            self.problems.push(Diagnostic::error(None, format!("{name} is empty")));
        }
        for document in documents {
            if is_driver(&document) {
                Driver::read(document, None, &mut self.problems);
            } else if document.get("testbed").is_none() {
                self.cases.extend(Case::read(document, suite, &mut self.problems).map(Arc::new));
            }
        }
    }

    fn text(&mut self, path: &Path) -> Option<String> {
        text::read(path).map_err(|cause| self.problems.push(Diagnostic::error(None, cause.to_string()))).ok()
    }

    /// Reads YAML, and keeps its text for messages.
    pub fn documents(&mut self, name: &str, text: &str) -> Vec<Value> {
        let file = self.sources.add(name, text);
        yaml::parse(text, Some(file)).map_err(|problem| self.problems.push(problem)).unwrap_or_default()
    }

    /// A built-in driver by its bare name, or else a file, looked for from `folder`.
    pub fn driver(&mut self, name: &Value, folder: Option<&Path>) -> Option<Arc<Driver>> {
        if let Some(model) = name.text().strip_prefix("model:") {
            let path = folder.filter(|_| model.contains(['/', '.'])).unwrap_or(Path::new("")).join(model);
            let name = format!("model:{}", path.display());
            return Some(Arc::new(Driver { name, source: Value::default(), folder: None }));
        }
        let builtin = self
            .builtins
            .drivers
            .iter()
            .find(|(path, _)| path.strip_suffix(".yaml") == Some(name.text()))
            .cloned();
        let path = folder.filter(|_| builtin.is_none()).unwrap_or(Path::new("")).join(name.text());
        if let Some(known) = self.drivers.get(&path) {
            return known.clone();
        }
        let (documents, folder) = match builtin {
            Some((path, text)) => (Some(self.documents(&path, text)), None),
            None if path.is_file() => {
                let folder = path.canonicalize().ok().and_then(|path| Some(path.parent()?.to_owned()));
                (self.text(&path).map(|text| self.documents(&path.to_string_lossy(), &text)), folder)
            }
            None => {
                let names = self.builtins.driver_names();
                let error = name.error(format!("`{name}` is no file or built-in driver"));
                self.problems.push(
                    error
                        .help(format!("the built-in drivers are: {}", names.join(", ")))
                        .suggest(name.text(), names),
                );
                (None, None)
            }
        };
        let source = documents.map(|documents| documents.into_iter().next().unwrap_or_default());
        let driver = source.and_then(|source| Driver::read(source, folder, &mut self.problems)).map(Arc::new);
        self.drivers.insert(path, driver.clone());
        driver
    }

    /// Every instance of every case, each checked as a whole. Those with errors are left out.
    pub fn instances(&mut self, overrides: &Overrides) -> Vec<Instance> {
        let (mut all, mut ids) = (Vec::new(), HashMap::new());
        for case in &self.cases {
            let id = &case.source["test-id"];
            if let Some(first) = ids.insert(case.id.to_lowercase(), id.span) {
                let first = first.map(|span| format!("it is also used at {}", self.sources.place(span)));
                self.problems.push(
                    id.error(format!("the id `{}` is used twice", case.id)).help(first.unwrap_or_default()),
                );
            }
            match case.instances(overrides) {
                Ok(instances) => {
                    instances.iter().for_each(|instance| lint(instance, &mut self.problems));
                    all.extend(instances);
                }
                Err(problem) => self.problems.push(problem),
            }
            if all.len() > MAX_INSTANCES {
                self.problems.push(
                    id.error(format!("the sweeps add up to more than the limit of {MAX_INSTANCES} runs")),
                );
                break;
            }
        }
        all
    }

    /// The problems so far, each once, in the order of the files.
    pub fn diagnostics(&self) -> Diagnostics {
        let mut list = self.problems.clone();
        list.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
        list.dedup();
        if list.len() > MAX_SHOWN {
            list.sort_by_key(|problem| std::cmp::Reverse(problem.severity));
            let (severity, more) = (list[MAX_SHOWN].severity, list.len() - MAX_SHOWN);
            list.truncate(MAX_SHOWN);
            list.push(Diagnostic {
                severity,
                ..Diagnostic::error(None, format!("{more} more are not shown"))
            });
        }
        Diagnostics { sources: self.sources.clone(), list }
    }

    /// Fails with the errors, if there are any.
    pub fn check(&self) -> Result<(), Diagnostics> {
        let mut diagnostics = self.diagnostics();
        diagnostics.list.retain(|problem| problem.severity == Severity::Error);
        if diagnostics.list.is_empty() { Ok(()) } else { Err(diagnostics) }
    }
}
