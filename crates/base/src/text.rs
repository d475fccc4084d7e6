//! Users' text on its way in and out.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The largest model, query file, test case or table that is read.
pub const MAX_BYTES: u64 = 64 << 20;

/// Reads a text file: UTF-8, or the encoding that its byte-order mark names. The error names the file.
pub fn read(path: &Path) -> io::Result<String> {
    let named = |cause: &dyn std::fmt::Display| format!("cannot read {}: {cause}", path.display());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| io::Error::new(cause.kind(), named(&cause)))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other(named(&format!("it is over the limit of {} MiB", MAX_BYTES >> 20))));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Spells out the characters that could steer a terminal. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The known name that `typed` most likely stands for.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let near = typed.len().div_ceil(3).min(4);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= near && name.len() < 200)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= near && distance < typed.len())
        .min()
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelt_out() {
        assert_eq!(printable("é\x1b[2J\n"), "é\\u{1b}[2J\n");
    }

    #[test]
    fn a_byte_order_mark_is_honoured() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in [&b"\xef\xbb\xbfa\xc3\xa9"[..], b"\xff\xfea\0\xe9\0"] {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(read(file.path()).unwrap(), "aé");
        }
    }
}
