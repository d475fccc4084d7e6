//! What may be written where. One description of each format serves the loader, `lint` and the JSON
//! Schema, so they cannot disagree.

use serde_json::json;
use wireproof_base::Diagnostic;

use super::{Data, Entry, Parsed, Pattern, Scope, Unit, Value, expression, pattern};
use crate::steps;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Any,
    Text,
    /// Text for people, in which `$` is only a dollar sign.
    Prose,
    Integer,
    Boolean,
    Duration,
    Quantity(Unit),
    Regex,
    /// One of these words, in any letter case.
    Word(&'static [&'static str]),
    /// A condition or a sum. It is evaluated by the step, not expanded before it.
    Expression,
    /// The name of a node.
    Node,
    /// `Node:Interface`, or a node that has one interface.
    Port,
    /// A name that the step gives a value.
    Binding,
    /// A map of such names to their values.
    Bindings,
    /// A map of neutral settings to their values.
    Settings,
    Pattern,
    /// A pattern over packet fields.
    FramePattern,
    /// A map of packet fields to their values, or a list of such maps in which later ones win.
    Frame,
    /// A list. One item may be written alone.
    List(&'static Shape),
    Map(&'static Shape),
    Record(&'static [Key]),
    /// A record, of which the first key may be written alone as text or as a list.
    Short(&'static [Key]),
    /// A list of operations. Each is expanded when its turn comes.
    Steps,
    /// Something that the step expands itself, when it needs it.
    Deferred(&'static Shape),
}

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    pub about: &'static str,
}

impl Key {
    pub const fn required(name: &'static str, shape: Shape, about: &'static str) -> Key {
        Key { name, shape, required: true, about }
    }

    pub const fn optional(name: &'static str, shape: Shape, about: &'static str) -> Key {
        Key { name, shape, required: false, about }
    }
}

/// Whether two keys or words differ only in letter case, or in `_` for `-`.
pub(crate) fn alike(a: &str, b: &str) -> bool {
    let plain = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    a.bytes().map(plain).eq(b.bytes().map(plain))
}

impl Shape {
    /// Checks a value, and brings its keys, words and short forms into their one spelling.
    /// With `pending`, a value that holds a `$` reference is left for after its expansion.
    pub fn conform(self, value: &mut Value, pending: bool, problems: &mut Vec<Diagnostic>) {
        if let Err(problem) = self.try_conform(value, pending, problems) {
            problems.push(problem);
        }
    }

    fn try_conform(self, value: &mut Value, pending: bool, problems: &mut Vec<Diagnostic>) -> Parsed<()> {
        let waits = pending && value.text().contains('$');
        let span = value.span;
        match (self, &mut value.data) {
            (Shape::Any, _) | (Shape::Prose, Data::Text(_) | Data::Null) => {}
            (Shape::Steps | Shape::Deferred(_), _) if !pending => {}
            (Shape::Deferred(inner), _) => inner.conform(value, pending, problems),
            (Shape::Expression, Data::Text(text)) => drop(expression::names(text, span)?),
            (Shape::Short(keys), Data::Text(_) | Data::List(_)) => {
                *value = Value::map([(keys[0].name, std::mem::take(value))]).at(span);
                self.conform(value, pending, problems);
            }
            (Shape::Steps, Data::List(items)) => {
                items.iter_mut().for_each(|one| steps::conform(one, problems))
            }
            (Shape::Steps, Data::Map(_) | Data::Text(_)) => steps::conform(value, problems),
            _ if waits => {}
            (Shape::Text | Shape::Node | Shape::Port, Data::Text(_)) => {}
            (Shape::Binding, Data::Text(name)) => check_name(name, span)?,
            (Shape::Integer, _) => drop(value.integer()?),
            (Shape::Boolean, _) => *value = Value::new(value.boolean()?).at(span),
            (Shape::Duration, _) => drop(value.duration()?),
            (Shape::Quantity(unit), _) => drop(value.quantity(unit)?),
            (Shape::Regex, Data::Text(_)) => drop(pattern::regex(value)?),
            (Shape::Word(words), Data::Text(text)) => {
                match words.iter().find(|word| alike(word, text.trim())) {
                    Some(word) => *text = (*word).to_owned(),
                    None => {
                        let error =
                            Diagnostic::error(span, format!("`{text}` is not one of: {}", words.join(", ")));
                        return Err(error.suggest(text, words.iter().copied()));
                    }
                }
            }
            (Shape::Pattern | Shape::FramePattern, _) => {
                let mut open = false;
                value.walk(&mut |part| open |= pending && part.text().contains('$'));
                if !open {
                    Pattern::new(value)?;
                }
            }
            (Shape::Bindings, Data::Map(entries)) => {
                entries.iter().try_for_each(|entry| check_name(&entry.key, entry.span))?;
            }
            (Shape::Settings | Shape::Frame, Data::Map(_)) => {}
            (Shape::Frame, Data::List(parts)) => {
                parts.iter_mut().try_for_each(|part| self.try_conform(part, pending, problems))?;
                if !pending {
                    value.data = Data::Map(parts.iter().flat_map(Value::entries).cloned().collect());
                }
            }
            (Shape::List(_) | Shape::Map(_) | Shape::Settings | Shape::Steps, Data::Null) => {}
            (Shape::List(item), Data::List(items)) => {
                items.iter_mut().for_each(|one| item.conform(one, pending, problems));
            }
            (Shape::List(item), _) => item.conform(value, pending, problems),
            (Shape::Map(item), Data::Map(entries)) => {
                entries.iter_mut().for_each(|entry| item.conform(&mut entry.value, pending, problems));
            }
            (Shape::Record(keys) | Shape::Short(keys), Data::Map(entries)) => {
                conform_record(keys, entries, span, pending, problems);
            }
            (Shape::Record(keys) | Shape::Short(keys), Data::Null) => {
                conform_record(keys, &mut [], span, pending, problems);
            }
            (Shape::Record(_) | Shape::Map(_) | Shape::Frame | Shape::Settings | Shape::Bindings, _) => {
                return Err(value.error("expected keys with values here, as in `name: value`"));
            }
            (_, Data::Map(_)) => {
                return Err(value
                    .error("expected text here")
                    .help("put quotes around text that holds `: ` or braces"));
            }
            _ => return Err(value.error("expected one value here")),
        }
        Ok(())
    }

    /// Expands the references in a conforming value, and checks what they stood for.
    pub fn resolve(self, value: &Value, scope: &Scope) -> Parsed<Value> {
        let mut expanded = self.expand(value, scope)?;
        let mut problems = Vec::new();
        self.conform(&mut expanded, false, &mut problems);
        problems.into_iter().next().map_or(Ok(expanded), Err)
    }

    fn expand(self, value: &Value, scope: &Scope) -> Parsed<Value> {
        let data = match (self, &value.data) {
            (Shape::Steps | Shape::Deferred(_) | Shape::Expression | Shape::Prose, data) => data.clone(),
            (Shape::List(item), Data::List(items)) => {
                Data::List(items.iter().map(|one| item.expand(one, scope)).collect::<Parsed<_>>()?)
            }
            (Shape::List(item), _) => return item.expand(value, scope),
            (Shape::Record(_) | Shape::Short(_) | Shape::Map(_), Data::Map(entries)) => {
                let entry = |entry: &Entry| {
                    let value = self.of_key(&entry.key).expand(&entry.value, scope)?;
                    Ok(Entry { key: entry.key.clone(), span: entry.span, value })
                };
                Data::Map(entries.iter().map(entry).collect::<Parsed<_>>()?)
            }
            _ => return scope.expand(value),
        };
        Ok(Value { data, span: value.span })
    }

    fn of_key(self, name: &str) -> Shape {
        match self {
            Shape::Record(keys) | Shape::Short(keys) => {
                keys.iter().find(|key| key.name == name).map_or(Shape::Any, |key| key.shape)
            }
            Shape::Map(item) => *item,
            _ => Shape::Any,
        }
    }

    /// Visits each part of a conforming value with its shape, down through nested operations.
    pub fn visit<'a>(self, value: &'a Value, visitor: &mut impl FnMut(Shape, &'a Value)) {
        match (self, &value.data) {
            (_, Data::Null) => {}
            (Shape::Deferred(inner), _) => inner.visit(value, visitor),
            // A reference may stand for the whole list.
            (Shape::List(_), Data::Text(text)) if text.contains('$') => visitor(self, value),
            (Shape::List(item), _) => value.items().iter().for_each(|one| item.visit(one, visitor)),
            (Shape::Record(_) | Shape::Short(_) | Shape::Map(_), Data::Map(entries)) => {
                entries.iter().for_each(|entry| self.of_key(&entry.key).visit(&entry.value, visitor));
            }
            (Shape::Steps, _) => {
                visitor(self, value);
                steps::each(value).for_each(|(kind, arguments)| kind.shape.visit(arguments, visitor));
            }
            _ => visitor(self, value),
        }
    }

    /// The JSON Schema of this shape. Operations refer to `#/$defs/operation`.
    pub fn schema(self) -> serde_json::Value {
        let reference = json!({ "type": "string", "pattern": "\\$" });
        let one_or_more = |item: serde_json::Value| json!({ "anyOf": [{ "type": ["array", "null"], "items": item }, item] });
        match self {
            Shape::Any | Shape::Pattern => json!({}),
            Shape::Prose => json!({ "type": ["string", "number", "null"] }),
            Shape::Text | Shape::Expression => json!({ "type": ["string", "number", "boolean"] }),
            Shape::Regex | Shape::Node | Shape::Port | Shape::Binding => json!({ "type": "string" }),
            Shape::Integer | Shape::Duration | Shape::Quantity(_) => json!({ "type": ["number", "string"] }),
            Shape::Boolean => json!({ "anyOf": [{ "type": "boolean" }, reference] }),
            Shape::Word(words) => json!({ "anyOf": [{ "enum": words }, reference] }),
            Shape::FramePattern => json!({ "type": ["object", "array", "string"] }),
            Shape::Frame => one_or_more(Shape::Settings.schema()),
            Shape::Settings | Shape::Bindings => {
                json!({ "type": ["object", "string", "null"] })
            }
            Shape::List(item) => one_or_more(item.schema()),
            Shape::Map(item) => json!({ "type": ["object", "null"], "additionalProperties": item.schema() }),
            Shape::Record(keys) => {
                let property = |key: &Key| {
                    let mut schema = key.shape.schema();
                    schema["description"] = key.about.into();
                    (key.name, schema)
                };
                let required: Vec<_> = keys.iter().filter(|key| key.required).map(|key| key.name).collect();
                json!({
                    "type": if required.is_empty() { json!(["object", "null"]) } else { json!("object") },
                    "properties": keys.iter().map(property).collect::<serde_json::Value>(),
                    "required": required,
                    "additionalProperties": false,
                })
            }
            Shape::Short(keys) => json!({ "anyOf": [Shape::Record(keys).schema(), keys[0].shape.schema()] }),
            Shape::Steps => one_or_more(json!({ "$ref": "#/$defs/operation" })),
            Shape::Deferred(inner) => inner.schema(),
        }
    }
}

fn check_name(name: &str, span: Option<wireproof_base::Span>) -> Parsed<()> {
    if name.is_empty() || expression::name_length(name) != name.len() {
        let error = Diagnostic::error(span, format!("`{name}` cannot be a name"));
        return Err(error.help("start with a letter, and go on with letters, digits and `_`"));
    }
    Ok(())
}

fn conform_record(
    keys: &[Key],
    entries: &mut [Entry],
    span: Option<wireproof_base::Span>,
    pending: bool,
    problems: &mut Vec<Diagnostic>,
) {
    let names = || keys.iter().map(|key| key.name);
    let mut given = Vec::new();
    // Any entry beyond the keys is a mistake, so the rest of a huge map need not be looked at.
    for entry in entries.iter_mut().take(keys.len() + 20) {
        let Some(key) = keys.iter().find(|key| alike(key.name, &entry.key)) else {
            let error = Diagnostic::error(entry.span, format!("unknown key `{}`", entry.key));
            let error = error.help(format!("the keys here are: {}", names().collect::<Vec<_>>().join(", ")));
            problems.push(error.suggest(&entry.key, names()));
            // A misspelt key is one mistake, not also a missing one.
            given.extend(wireproof_base::text::closest(&entry.key, names()).map(|name| (name, false)));
            continue;
        };
        if given.contains(&(key.name, true)) {
            problems.push(Diagnostic::error(entry.span, format!("the key `{}` is given twice", key.name)));
        }
        given.push((key.name, true));
        key.name.clone_into(&mut entry.key);
        if key.required || !entry.value.is_null() || matches!(key.shape, Shape::Pattern | Shape::FramePattern)
        {
            key.shape.conform(&mut entry.value, pending, problems);
        }
    }
    for key in keys.iter().filter(|key| key.required && given.iter().all(|(name, _)| *name != key.name)) {
        problems.push(Diagnostic::error(span, format!("`{}` is missing", key.name)).help(key.about));
    }
}
