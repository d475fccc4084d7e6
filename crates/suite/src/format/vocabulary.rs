//! Neutral settings with their protocol defaults, the phrases that set them, and neutral states. All of it
//! is data: the files under `protocols/`, and a suite's own `settings`, `phrases` and `states`.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use include_dir::{Dir, include_dir};
use regex_lite::Regex;
use wireproof_base::Diagnostic;

use super::states::STATES;
use crate::data::shape::alike;
use crate::data::{Entry, Key, Parsed, Quantity, Shape, Unit, Value, yaml};

static PROTOCOLS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/protocols");

const TYPES: &[&str] = &["text", "integer", "boolean", "time", "rate", "any"];

pub(crate) const SETTINGS: Key = Key::optional(
    "settings",
    Shape::Map(&Shape::Record(&[
        Key::optional("type", Shape::Word(TYPES), "What kind of value it takes"),
        Key::optional("words", Shape::List(&Shape::Text), "The only values that it takes"),
        Key::optional("at-most", Shape::Integer, "The largest value of an integer"),
        Key::optional("default", Shape::Any, "The protocol's default"),
        Key::optional("about", Shape::Prose, "What it means"),
    ])),
    "Neutral settings that drivers map to a device's own",
);

pub(crate) const PHRASES: Key = Key::optional(
    "phrases",
    Shape::List(&Shape::Record(&[
        Key::required("say", Shape::List(&Shape::Prose), "Wordings, with <interface>, <setting> and <value>"),
        Key::required("set", Shape::Map(&Shape::Any), "The settings that the phrase stands for"),
    ])),
    "Set-up lines that need no operator",
);

const FILE: Shape = Shape::Record(&[
    Key::optional("protocol", Shape::List(&Shape::Text), "The names by which test cases know the protocol"),
    SETTINGS,
    PHRASES,
    STATES,
]);

#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    settings: BTreeMap<String, Setting>,
    phrases: Vec<(Regex, Value)>,
    states: Vec<Entry>,
}

#[derive(Clone, Debug)]
struct Setting {
    protocols: Vec<String>,
    definition: Value,
}

/// What a set-up line says.
#[derive(Debug)]
pub(crate) struct Reading {
    /// An interface or a node.
    pub place: Option<String>,
    pub settings: Value,
}

impl Vocabulary {
    pub fn builtin() -> Arc<Vocabulary> {
        static BUILTIN: LazyLock<Arc<Vocabulary>> = LazyLock::new(|| {
            let mut vocabulary = Vocabulary::default();
            for file in PROTOCOLS.files() {
                let (text, mut problems) =
                    (file.contents_utf8().expect("protocol files are text"), Vec::new());
                for mut document in yaml::parse(text, None).expect("protocol files are YAML") {
                    FILE.conform(&mut document, true, &mut problems);
                    problems.extend(vocabulary.extend(&document).err());
                }
                assert!(problems.is_empty(), "{}: {problems:?}", file.path().display());
            }
            Arc::new(vocabulary)
        });
        BUILTIN.clone()
    }

    /// Adds the `settings`, `phrases` and `states` of a conforming file.
    pub(crate) fn extend(&mut self, file: &Value) -> Parsed<()> {
        for Entry { key, value, .. } in file["settings"].entries() {
            self.settings.insert(
                key.clone(),
                Setting { protocols: file["protocol"].texts(), definition: value.clone() },
            );
        }
        self.states.extend_from_slice(file["states"].entries());
        for phrase in file["phrases"].items() {
            for wording in phrase["say"].items() {
                let source = regex_lite::escape(&squeeze(wording.text()))
                    .replace(" = ", " ?= ?")
                    .replace("<interface>", r"(?<interface>\S+)")
                    .replace("<setting>", r"(?<setting>[^\s=]+)")
                    .replace("<value>", r"(?<value>\S+(?: [a-z%/]+)?)");
                let regex = Regex::new(&format!("(?i)^{source}$"))
                    .map_err(|_| wording.error("a phrase holds each of its blanks at most once"))?;
                self.phrases.push((regex, phrase["set"].clone()));
            }
        }
        Ok(())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.settings.keys().map(String::as_str)
    }

    /// The latest declaration of a state.
    pub(crate) fn state(&self, name: &Value) -> Option<&Entry> {
        self.states.iter().rfind(|state| state.key == name.text())
    }

    /// The proper spelling of a setting's name.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.names().find(|known| alike(known, name))
    }

    /// Every setting with its default, which is null where the protocol has none.
    pub fn defaults(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.settings.iter().map(|(name, setting)| (name.as_str(), &setting.definition["default"]))
    }

    /// Checks a value for a setting, and gives both in their one spelling.
    pub fn typed(&self, entry: &Entry) -> Parsed<(String, Value)> {
        let Some(name) = self.setting(&entry.key) else {
            let error = Diagnostic::error(entry.span, format!("unknown setting `{}`", entry.key));
            return Err(error
                .help("declare it under `settings` in suite.yaml")
                .suggest(&entry.key, self.names()));
        };
        let (definition, mut value) = (&self.settings[name].definition, entry.value.clone());
        if value.is_null() {
            return Ok((name.to_owned(), value));
        }
        if let Some(words) = definition.get("words") {
            let word = words.items().iter().find(|word| alike(word.text(), value.text()));
            let word =
                word.ok_or_else(|| value.error(format!("`{name}` is one of {words}, not `{value}`")))?;
            value = word.clone().at(value.span);
        }
        let shape = match definition["type"].text() {
            "text" => Shape::Text,
            "integer" => Shape::Integer,
            "boolean" => Shape::Boolean,
            "time" => Shape::Duration,
            "rate" => Shape::Quantity(Unit::BitRate),
            _ => Shape::Any,
        };
        let mut problems = Vec::new();
        shape.conform(&mut value, false, &mut problems);
        if let (Ok(number), Ok(most)) = (value.integer(), definition["at-most"].integer())
            && number > most
        {
            return Err(value.error(format!("`{name}` is at most {most}")));
        }
        problems.pop().map_or(Ok((name.to_owned(), value)), Err)
    }

    /// Reads a set-up line, if the whole of it is a known phrase.
    pub(crate) fn read(&self, line: &Value, protocols: &[String]) -> Option<Reading> {
        let text = squeeze(line.text());
        self.phrases.iter().find_map(|(regex, template)| {
            let found = regex.captures(text.strip_suffix('.').unwrap_or(&text))?;
            let blank = |name| found.name(name).map(|part| part.as_str());
            if blank("value").is_some_and(|value| value.contains(' ') && Quantity::parse(value).is_none()) {
                return None;
            }
            let mut settings = Value::default();
            for Entry { key, value, .. } in template.entries() {
                let name =
                    if key == "<setting>" { self.short_name(blank("setting")?, protocols)? } else { key };
                let value =
                    if value.text() == "<value>" { Value::new(blank("value")?) } else { value.clone() };
                settings.set(name, value.at(line.span));
            }
            Some(Reading { place: blank("interface").map(str::to_owned), settings })
        })
    }

    /// The one setting that a name stands for, in full or without its protocol.
    fn short_name(&self, name: &str, protocols: &[String]) -> Option<&str> {
        let relevant = |setting: &Setting| {
            setting.protocols.is_empty()
                || setting.protocols.iter().any(|own| protocols.iter().any(|named| alike(own, named)))
        };
        let mut fitting = self.settings.iter().filter(|(full, setting)| {
            relevant(setting) && full.split_once('.').is_some_and(|(_, short)| alike(short, name))
        });
        self.setting(name)
            .or_else(|| fitting.next().filter(|_| fitting.next().is_none()).map(|(full, _)| &**full))
    }
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_read_whole_or_not_at_all() {
        let read = |line: &str| {
            let reading = Vocabulary::builtin().read(&Value::new(line), &["OSPFv2".to_owned()])?;
            Some(format!("{} {}", reading.place.unwrap_or_default(), reading.settings))
        };
        assert_eq!(
            read("set  hellointerval=5 seconds on e1.").unwrap(),
            "e1 {OSPF.HelloInterval: 5 seconds}"
        );
        assert_eq!(read("Enable OSPFv2 on e1").unwrap(), "e1 {OSPF.Enabled: true}");
        for prose in ["Set HelloInterval = 5 later", "Enable OSPFv2 on e1 and reboot", "Set Colour = red"] {
            assert_eq!(read(prose), None, "{prose}");
        }
    }
}
