//! A tree of text, lists and maps that remembers where each part was written.
//!
//! Every scalar is text, and is given a type only by its use. So `no`, `010` and `0.0.0.0` mean what
//! they say, whichever YAML version the author had in mind.

use std::fmt;
use std::time::Duration;

use wireproof_base::{Diagnostic, Span};

use super::{Parsed, Quantity, Unit};

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub data: Data,
    pub span: Option<Span>,
}

#[derive(Clone, Debug, Default)]
pub enum Data {
    #[default]
    Null,
    Text(String),
    List(Vec<Value>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    /// The place of the key.
    pub span: Option<Span>,
    pub value: Value,
}

static NULL: Value = Value { data: Data::Null, span: None };

impl Value {
    pub fn new(text: impl ToString) -> Value {
        Value { data: Data::Text(text.to_string()), span: None }
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
        Value { data: Data::List(items.into_iter().collect()), span: None }
    }

    pub fn map(entries: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Value {
        let entries = entries.into_iter().map(|(key, value)| Entry { key: key.into(), span: None, value });
        Value { data: Data::Map(entries.collect()), span: None }
    }

    pub fn at(self, span: Option<Span>) -> Value {
        Value { span, ..self }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    /// `None` for a key that is absent or has no value.
    pub fn get(&self, key: &str) -> Option<&Value> {
        Some(&self[key]).filter(|value| !value.is_null())
    }

    /// Adds or replaces an entry. Anything but a map becomes one.
    pub fn set(&mut self, key: &str, value: Value) {
        if !matches!(self.data, Data::Map(_)) {
            self.data = Data::Map(Vec::new());
        }
        let Data::Map(entries) = &mut self.data else { unreachable!() };
        match entries.iter_mut().find(|entry| entry.key == key) {
            Some(entry) => entry.value = value,
            None => entries.push(Entry { key: key.to_owned(), span: value.span, value }),
        }
    }

    /// Follows a dotted path through maps and lists. Keys may hold dots themselves.
    pub fn find(&self, path: &str) -> Option<&Value> {
        let step = |key: &str| match &self.data {
            Data::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => self.entries().iter().find(|entry| entry.key == key).map(|entry| &entry.value),
        };
        step(path).or_else(|| {
            path.rmatch_indices('.').find_map(|(dot, _)| step(&path[..dot])?.find(&path[dot + 1..]))
        })
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The text of a scalar, and nothing for anything else.
    pub fn text(&self) -> &str {
        self.as_text().unwrap_or_default()
    }

    /// The items of a list. A lone value counts as a list of one.
    pub fn items(&self) -> &[Value] {
        match &self.data {
            Data::Null => &[],
            Data::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn texts(&self) -> Vec<String> {
        self.items().iter().map(|item| item.text().trim().to_owned()).collect()
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.data {
            Data::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span, message)
    }

    pub fn warning(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::warning(self.span, message)
    }

    /// A number in `unit`'s base: seconds, bits or frames a second, bytes, or a share of 1.
    pub fn quantity(&self, unit: Unit) -> Parsed<f64> {
        let bare = |found: &Quantity| found.unit == Unit::None && (unit != Unit::Share || found.value <= 1.0);
        Quantity::parse(self.text())
            .filter(|found| found.value >= 0.0 && (found.unit == unit || bare(found)))
            .map(|found| found.value)
            .ok_or_else(|| self.error(format!("`{self}` is not {}", unit.example())))
    }

    /// A time of at most a year. A bare number is in seconds.
    pub fn duration(&self) -> Parsed<Duration> {
        match self.quantity(Unit::Time)? {
            seconds if seconds <= 365.0 * 86_400.0 => Ok(Duration::from_secs_f64(seconds)),
            _ => Err(self.error(format!("`{self}` is over the limit of a year"))),
        }
    }

    pub fn integer(&self) -> Parsed<u64> {
        Quantity::parse(self.text())
            .filter(|found| matches!(found.unit, Unit::None | Unit::Size))
            .filter(|found| found.value.fract() == 0.0 && (0.0..9e15).contains(&found.value))
            .map(|found| found.value as u64)
            .ok_or_else(|| self.error(format!("`{self}` is not a whole number")))
    }

    /// No value counts as false.
    pub fn boolean(&self) -> Parsed<bool> {
        match self.text().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ if self.is_null() => Ok(false),
            _ => Err(self.error(format!("`{self}` is neither true nor false"))),
        }
    }

    /// Visits this value and everything inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        visit(self);
        match &self.data {
            Data::List(items) => items.iter().for_each(|item| item.walk(visit)),
            Data::Map(entries) => entries.iter().for_each(|entry| entry.value.walk(visit)),
            _ => {}
        }
    }

    /// As JSON, with `true`, `false` and plain whole numbers given their types.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.data {
            Data::Null => serde_json::Value::Null,
            Data::Text(text) if text.eq_ignore_ascii_case("true") => true.into(),
            Data::Text(text) if text.eq_ignore_ascii_case("false") => false.into(),
            Data::Text(text) => match text.parse::<i64>() {
                Ok(number) if number.to_string() == *text => number.into(),
                _ => text.as_str().into(),
            },
            Data::List(items) => items.iter().map(Value::to_json).collect(),
            Data::Map(entries) => entries.iter().map(|one| (one.key.clone(), one.value.to_json())).collect(),
        }
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Value {
        match json {
            serde_json::Value::Null => Value::default(),
            serde_json::Value::String(text) => Value::new(text),
            serde_json::Value::Array(items) => Value::list(items.iter().map(Value::from)),
            serde_json::Value::Object(map) => Value::map(map.iter().map(|(key, one)| (key, one.into()))),
            scalar => Value::new(scalar),
        }
    }
}

/// The value of a key, or null.
impl std::ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.entries().iter().find(|entry| entry.key == key).map_or(&NULL, |entry| &entry.value)
    }
}

/// On one line, for messages.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.data {
            Data::Null => f.write_str("null"),
            Data::Text(text) => f.write_str(text),
            Data::List(items) => {
                write!(f, "[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
            }
            Data::Map(entries) => {
                let entries: Vec<_> =
                    entries.iter().map(|one| format!("{}: {}", one.key, one.value)).collect();
                write!(f, "{{{}}}", entries.join(", "))
            }
        }
    }
}
