//! Finds the model that an argument names.

use std::path::Path;

use anyhow::bail;
use wireproof_base::text::closest;
use wireproof_lang::Document;

use crate::builtin::MODELS;
use crate::options::Options;

/// The text of a built-in model.
pub fn built_in(name: &str) -> Option<&'static str> {
    MODELS.get_file(format!("{name}.wp"))?.contents_utf8()
}

fn built_in_names() -> Vec<&'static str> {
    MODELS.files().filter_map(|file| file.path().to_str()?.strip_suffix(".wp")).collect()
}

/// Reads MODEL, a path or the bare name of a built-in, and applies `-D`.
pub fn open(argument: impl AsRef<Path>, options: &Options) -> anyhow::Result<Document> {
    Ok(read(argument)?.with_defines(&options.defines)?)
}

/// Reads MODEL as it is written. A built-in wins over a file of the same name, which is written `./name`.
pub fn read(argument: impl AsRef<Path>) -> anyhow::Result<Document> {
    let path = argument.as_ref();
    if let Some(name) = path.to_str().filter(|name| !name.contains(['/', '\\', '.'])) {
        if let Some(text) = built_in(name) {
            return Ok(Document::parse(&format!("{name}.wp"), text, built_in)?);
        }
        if !path.exists() {
            let names = built_in_names();
            let hint = match closest(name, names.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the built-in models are {}", names.join(", ")),
            };
            bail!("`{name}` is neither a file nor a built-in model; {hint}");
        }
    }
    Ok(Document::read(path, built_in)?)
}
