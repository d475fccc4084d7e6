//! The little YAML that generated cases need, in flow style.

/// Text as it is where that is safe, and else in quotes.
pub(crate) fn text(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '$')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "$._-/: ".contains(c))
        && !text.contains(": ")
        && !text.ends_with([':', ' '])
        && !text.eq_ignore_ascii_case("null");
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

/// Words that are no reference, whatever they hold.
pub(crate) fn prose(words: &str) -> String {
    let words = words.replace('$', "$$");
    let is_plain = words.starts_with(|c: char| c.is_ascii_alphabetic())
        && words.chars().all(|c| c.is_ascii_alphanumeric() || " .,;-_'()=/".contains(c));
    if is_plain { words } else { serde_json::Value::from(words).to_string() }
}

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

pub(crate) fn map<'k>(entries: impl IntoIterator<Item = (&'k str, String)>) -> String {
    format!(
        "{{{}}}",
        entries.into_iter().map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", ")
    )
}

/// A time in microseconds, to the millisecond.
pub(crate) fn time(microseconds: i64) -> String {
    match (microseconds + 500) / 1000 {
        milliseconds @ ..1000 => format!("{milliseconds}ms"),
        milliseconds => format!("{}s", milliseconds as f64 / 1000.0),
    }
}
