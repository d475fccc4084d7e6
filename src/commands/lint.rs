//! `lint`: what is wrong with models, query files and test cases, found without running them.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use wireproof_base::{Diagnostic, Diagnostics, Severity, Verdict};
use wireproof_report::terminal;

use crate::options::Options;
use crate::{cases, model};

/// The diagnostics printed for one path; the rest are only counted.
const SHOWN: usize = 200;
const MODEL_ENDINGS: [&str; 5] = ["wp", "xta", "xml", "ta", "tck"];
const CASE_ENDINGS: [&str; 2] = ["yaml", "yml"];

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  wireproof lint model.wp\n  wireproof lint train-gate.xml train-gate.q\n  wireproof lint tests/"
)]
pub struct Args {
    /// Models, each perhaps followed by query files; test cases; folders of either; or built-ins
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Whether an argument is a file of test cases or a built-in suite.
pub fn names_cases(path: &Path) -> bool {
    let is_suite = |name| cases::catalog().builtins().suite_names().contains(&name);
    ends_in(path, &CASE_ENDINGS) || path.to_str().is_some_and(is_suite)
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let (mut results, mut suites) = (Vec::new(), Vec::new());
    for group in args.paths.chunk_by(|_, next| ends_in(next, &["q"])) {
        let (path, queries) = (&group[0], &group[1..]);
        let (is_built_in, is_cases) = (path.to_str().and_then(model::built_in).is_some(), names_cases(path));
        suites.extend(is_cases.then(|| path.clone()));
        if is_built_in || !(is_cases || path.is_dir()) {
            let name = format!("{}{}", path.display(), if is_built_in { ".wp" } else { "" });
            results.push((name, lint_model(path, queries, options)));
            continue;
        }
        ensure!(queries.is_empty(), "a query file follows its model, and {} is none", path.display());
        if is_cases {
            continue;
        }
        let mut files = Vec::new();
        collect(path, &mut files).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!files.is_empty(), "{} holds no model and no test case", path.display());
        suites.extend(files.iter().any(|file| ends_in(file, &CASE_ENDINGS)).then(|| path.clone()));
        for file in files.iter().filter(|file| !ends_in(file, &CASE_ENDINGS)) {
            let beside = Vec::from_iter(Some(file.with_extension("q")).filter(|queries| queries.is_file()));
            results.push((file.display().to_string(), lint_model(file, &beside, options)));
        }
    }
    // Test cases are checked together, so that an id that two of them share shows.
    if !suites.is_empty() {
        let names: Vec<String> = suites.iter().map(|path| path.display().to_string()).collect();
        results.push((names.join(", "), cases::lint(&suites, options)));
    }
    Ok(report(&results, options.json))
}

/// The models and test cases in a folder and below it. Hidden folders and links to folders are left out.
fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let mut entries = std::fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
        let path = entry.path();
        // Reports and other tools' files are XML too.
        let foreign = || {
            ends_in(&path, &["xml"])
                && wireproof_base::text::read(&path).is_ok_and(|text| !text.contains("<nta"))
        };
        if entry.file_type()?.is_dir() {
            collect(&path, files)?;
        } else if ends_in(&path, &CASE_ENDINGS) || ends_in(&path, &MODEL_ENDINGS) && !foreign() {
            files.push(path);
        }
    }
    Ok(())
}

fn lint_model(path: &Path, queries: &[PathBuf], options: &Options) -> Diagnostics {
    let document = model::open(path, options).and_then(|document| {
        Ok(queries.iter().try_fold(document, |document, file| document.with_query_file(file))?)
    });
    document.map(|document| document.lint()).unwrap_or_else(as_diagnostics)
}

fn as_diagnostics(error: anyhow::Error) -> Diagnostics {
    let plain = |error| Diagnostics {
        list: vec![Diagnostic::error(None, format!("{error:#}"))],
        ..Diagnostics::default()
    };
    error.downcast().unwrap_or_else(plain)
}

fn report(results: &[(String, Diagnostics)], json: bool) -> Verdict {
    let (mut overall, mut objects) = (Verdict::Pass, Vec::new());
    for (path, Diagnostics { sources, list }) in results {
        let errors = list.iter().filter(|one| one.severity == Severity::Error).count();
        let verdict = if errors == 0 { Verdict::Pass } else { Verdict::Error };
        overall = overall.max(verdict);
        if json {
            let diagnostics = list.iter().take(SHOWN).map(|one| {
                let place = one.span.map(|span| sources.place(span));
                serde_json::json!({ "severity": one.severity, "message": one.message, "help": one.help, "place": place })
            });
            objects.push(serde_json::json!({ "path": path, "verdict": verdict, "errors": errors, "warnings": list.len() - errors, "diagnostics": Vec::from_iter(diagnostics) }));
            continue;
        }
        list.iter().take(SHOWN).for_each(|one| terminal::aside(format_args!("{}\n", one.render(sources))));
        let counts =
            [(errors, "error"), (list.len() - errors, "warning")].into_iter().filter(|(count, _)| *count > 0);
        let counts: String = counts
            .map(|(count, what)| format!(", {count} {what}{}", if count == 1 { "" } else { "s" }))
            .collect();
        terminal::verdict(verdict, format_args!("{path}{}", counts.replacen(',', ":", 1)));
    }
    if json {
        terminal::json(&serde_json::json!({ "verdict": overall, "results": objects }));
    }
    overall
}
