//! Every model of the corpus loads, or is refused for the feature that it uses.

use std::path::{Path, PathBuf};

use wireproof_base::Severity;
use wireproof_lang::Document;
use wireproof_lang::model::{Model, Property};

use crate::support::{corpus, corpus_rows};

fn models(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("unsupported") {
            found.extend(models(&path));
        } else if path
            .extension()
            .is_some_and(|end| ["xml", "xta", "ta", "tck"].iter().any(|known| end == *known))
        {
            found.push(path);
        }
    }
    found
}

fn read(path: &Path) -> Document {
    Document::read(path, |_| None).unwrap_or_else(|error| panic!("{error}"))
}

fn refusals(model: &Model) -> Vec<String> {
    let refused = model.queries.iter().filter_map(|query| match &query.property {
        Property::Refused(reason) => Some(reason.render(&model.sources)),
        _ => None,
    });
    refused.collect()
}

fn failures(document: &Document) -> Vec<String> {
    document.system().map_or_else(|error| vec![error.to_string()], |model| refusals(&model))
}

#[test]
fn every_symbolic_model_loads_with_its_queries() {
    let paths: Vec<PathBuf> =
        ["uppaal", "zeroconf", "untimed", "tchecker"].iter().flat_map(|part| models(&corpus(part))).collect();
    assert!(paths.len() > 100);
    let failed: Vec<String> = paths.iter().flat_map(|path| failures(&read(path))).collect();
    for path in &paths {
        let linted = read(path).lint();
        assert!(linted.list.iter().all(|one| one.severity == Severity::Warning), "{linted}");
    }
    assert!(failed.is_empty(), "{}", failed.join("\n\n"));
}

#[test]
fn every_query_with_a_known_answer_is_understood() {
    for row in corpus_rows("uppaal/expected.tsv") {
        let document = read(&corpus("uppaal").join(&row[0])).with_queries(&[&row[1]]).unwrap();
        assert_eq!(failures(&document), Vec::<String>::new(), "{row:?}");
    }
}

#[test]
fn statistical_stopwatch_and_game_models_are_refused_by_name_and_place() {
    let stopwatch = failures(&read(&corpus("uppaal/unsupported/stopwatch.xml")));
    assert!(
        stopwatch[0].contains("stopwatch, or") && stopwatch[0].contains("stopwatch.xml:81:"),
        "{stopwatch:?}"
    );
    for file in ["smc.xml", "stratego.xml"] {
        let model =
            read(&corpus("uppaal/unsupported").join(file)).system().unwrap_or_else(|error| panic!("{error}"));
        let refused = refusals(&model);
        assert!(!refused.is_empty() && refused.len() == model.queries.len());
        assert!(
            refused.iter().all(|reason| reason.contains("is not supported") && reason.contains(file)),
            "{refused:?}"
        );
    }
}
