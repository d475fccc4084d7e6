//! Neutral states whose keys and values are declared. A pattern can ask only for what the declaration
//! allows, and a driver's reading counts only if it keeps to it, so that "no item matches" means what it says.

use std::net::IpAddr;

use ipnet::IpNet;
use wireproof_base::Diagnostic;

use crate::data::{Data, Entry, Key, Parsed, Quantity, Shape, Value, pattern};

pub(crate) const STATES: Key = Key::optional(
    "states",
    Shape::Map(&Shape::Map(&Shape::Record(&[
        Key::optional("type", Shape::Word(&["text", "number", "address", "prefix"]), "What it holds"),
        Key::optional("words", Shape::List(&Shape::Text), "The only values that it holds"),
    ]))),
    "Neutral states that drivers read, each with the keys of its items",
);

/// The keys of a state that one pattern reads.
pub(crate) struct Keys<'a> {
    state: &'a Entry,
    read: Vec<&'a Entry>,
}

impl<'a> Keys<'a> {
    /// Refuses a pattern with a part that no item could match. A `$` reference is taken on trust.
    pub fn of(state: &'a Entry, pattern: &Value) -> Parsed<Keys<'a>> {
        let mut keys = Keys { state, read: Vec::new() };
        keys.check(pattern, None)?;
        Ok(keys)
    }

    /// Whether the pattern reads a key that may hold any text, and so a misspelt one.
    pub fn has_free_text(&self) -> bool {
        self.read.iter().any(|key| is_free_text(key))
    }

    /// Whether a path in the pattern ends in a key whose values have been checked.
    pub fn vouches_for(&self, path: &str) -> bool {
        self.read.iter().any(|key| path.rsplit('.').next() == Some(&key.key) && !is_free_text(key))
    }

    /// How a driver's reading departs from the declaration, in the keys that matter.
    pub fn flaw(&self, reading: &Value) -> Option<String> {
        let Data::List(items) = &reading.data else { return Some("the driver gives no list".into()) };
        let mut pairs = items.iter().flat_map(|item| self.read.iter().map(move |key| (item, *key)));
        pairs.find_map(|(item, key)| match item.get(&key.key) {
            None => Some(format!("the driver gives no `{}`", key.key)),
            Some(value) => misfit(key, value).map(|misfit| format!("the driver's {misfit}")),
        })
    }

    /// `key` is the one that the pattern is held against, or `None` for the list and its items.
    fn check(&mut self, pattern: &Value, key: Option<&'a Entry>) -> Parsed<()> {
        match (&pattern.data, key) {
            (Data::Text(text), _) if text.contains('$') => Ok(()),
            (Data::Text(_), None) => Err(self.needs_key(pattern)),
            (Data::Text(text), Some(key)) => misfit(key, pattern)
                .map_or(Ok(()), |misfit| Err(pattern.error(misfit).suggest(text, words(key)))),
            (Data::List(choices), _) => choices.iter().try_for_each(|choice| self.check(choice, key)),
            _ => pattern.entries().iter().try_for_each(|part| self.check_part(part, key)),
        }
    }

    fn check_part(&mut self, part: &Entry, key: Option<&'a Entry>) -> Parsed<()> {
        let operand = &part.value;
        let (key, possible) = match (&*part.key, key) {
            ("not" | "some" | "every", _) => return self.check(operand, key),
            ("count", None) | ("absent", _) => return Ok(()),
            ("matches" | "contains" | "at-least" | "at-most" | "in-subnet", None) => {
                return Err(self.needs_key(operand));
            }
            (_, None) => return self.check_path(part),
            ("matches" | "contains", Some(key))
                if words(key).next().is_none() || operand.text().trim_end_matches('$').contains('$') =>
            {
                return Ok(());
            }
            ("matches", Some(key)) => {
                let regex = pattern::regex(operand)?;
                (key, words(key).any(|word| regex.is_match(word)))
            }
            ("contains", Some(key)) => (key, words(key).any(|word| word.contains(operand.text()))),
            ("at-least" | "at-most", Some(key)) => (key, key.value["type"].text() == "number"),
            ("in-subnet", Some(key)) => (key, key.value["type"].text() == "address"),
            (_, Some(key)) => (key, false),
        };
        let message =
            || format!("`{}: {operand}` matches no `{}`, which is {}", part.key, key.key, kind(key));
        if possible { Ok(()) } else { Err(Diagnostic::error(part.span, message())) }
    }

    /// A key, an item's index, or both as in `0.state`.
    fn check_path(&mut self, part: &Entry) -> Parsed<()> {
        let name = match part.key.split_once('.') {
            Some((index, name)) if index.parse::<usize>().is_ok() => name,
            _ if part.key.parse::<usize>().is_ok() => return self.check(&part.value, None),
            _ => &part.key,
        };
        let Some(key) = self.state.value.entries().iter().find(|key| key.key == name) else {
            let error = Diagnostic::error(part.span, format!("`{}` has no key `{name}`", self.state.key));
            return Err(error.help(self.listing()).suggest(name, self.names()));
        };
        self.read.push(key);
        self.check(&part.value, Some(key))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.state.value.entries().iter().map(|key| key.key.as_str())
    }

    fn listing(&self) -> String {
        format!("its keys are: {}", self.names().collect::<Vec<_>>().join(", "))
    }

    fn needs_key(&self, value: &Value) -> Diagnostic {
        value.error(format!("say which key of `{}` holds `{value}`", self.state.key)).help(self.listing())
    }
}

fn words(key: &Entry) -> impl Iterator<Item = &str> {
    key.value["words"].items().iter().map(Value::text)
}

fn is_free_text(key: &Entry) -> bool {
    key.value.get("words").is_none() && matches!(key.value["type"].text(), "" | "text")
}

/// What a key holds, in words.
fn kind(key: &Entry) -> String {
    match (key.value.get("words"), key.value["type"].text()) {
        (Some(words), _) => format!("one of {words}"),
        (_, "number") => "a number".into(),
        (_, "address") => "an IP address".into(),
        (_, "prefix") => "a prefix, such as 192.0.2.0/24".into(),
        _ => "text".into(),
    }
}

/// Why a key cannot hold a value.
fn misfit(key: &Entry, value: &Value) -> Option<String> {
    let text = value.text().trim();
    let fits = match (key.value.get("words"), key.value["type"].text()) {
        (Some(words), _) => words.items().iter().any(|word| pattern::same(word, value)),
        (_, "number") => Quantity::parse(text).is_some(),
        (_, "address") => text.parse::<IpAddr>().is_ok(),
        (_, "prefix") => text.parse::<IpNet>().is_ok_and(|net| net == net.trunc()),
        _ => value.as_text().is_some(),
    };
    (!fits).then(|| format!("`{}` is {}, not `{value}`", key.key, kind(key)))
}
