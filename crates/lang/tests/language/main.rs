//! Text in, and a value, a model or an error out.

mod automata;
mod errors;
mod formats;
mod limits;
mod networks;
mod values;

use wireproof_base::Diagnostics;
use wireproof_lang::Document;
use wireproof_lang::model::Model;

/// A process that does nothing, to end a model with.
const IDLE: &str = "process Idle() { state s; init s; } system Idle;";

fn parse(name: &str, text: &str) -> Result<Document, Diagnostics> {
    Document::parse(name, text, |name| (name == "shapes").then_some("const int SIDES = 4;"))
}

#[track_caller]
fn ok<T>(result: Result<T, Diagnostics>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn load(name: &str, text: &str) -> Model {
    ok(ok(parse(name, text)).system())
}

/// Checks that loading fails with a message or a help that holds `expected`, at the text between « and ».
#[track_caller]
fn refused(name: &str, marked: &str, expected: &str) {
    let text = marked.replace(['«', '»'], "");
    let Diagnostics { sources, list } =
        parse(name, &text).map_or_else(|error| error, |document| document.lint());
    let error = list.first().unwrap_or_else(|| panic!("accepted: {marked}"));
    let said = format!("{} / {}", error.message, error.help.as_deref().unwrap_or_default());
    assert!(said.contains(expected), "wanted `{expected}`, got:\n{}", error.render(&sources));
    if let Some((before, rest)) = marked.split_once('«') {
        let span = error.span.expect("the error has a place");
        let place = (span.start as usize, sources.slice(span));
        assert_eq!(place, (before.len(), rest.split_once('»').unwrap().0), "{}", error.render(&sources));
    }
}
