//! A driver: how to start, configure and question one kind of device.
//!
//! Commands are lists of arguments, each rendered on its own. No shell sees them, so a value stays one
//! argument whatever it holds.

use std::path::PathBuf;

use minijinja::value::{Serde, ValueKind};
use minijinja::{Environment, ErrorKind, UndefinedBehavior};
use wireproof_base::Diagnostic;

use crate::data::{Key, Parsed, Quantity, Shape, Value, pattern, yaml};

const WHEN: Key =
    Key::optional("when", Shape::Prose, "A template expression; if it is false, this is left out");
const ARGUMENTS: Key = Key::required("command", Shape::List(&Shape::Prose), "The program and its arguments");

const COMMAND: Shape = Shape::Short(&[
    ARGUMENTS,
    WHEN,
    Key::optional("for-each", Shape::Prose, "A list; the command runs for each `item` of it"),
    Key::optional("input", Shape::Prose, "What the command reads"),
    Key::optional("may-fail", Shape::Boolean, "True ignores the command's exit status"),
]);

const DAEMON: Shape = Shape::Record(&[
    Key::required("name", Shape::Text, "The name of its log"),
    ARGUMENTS,
    WHEN,
    Key::optional(
        "ready",
        Shape::Record(&[
            Key::optional("log", Shape::Regex, "A line of its output"),
            Key::optional("command", Shape::List(&Shape::Prose), "A command that succeeds"),
        ]),
        "What shows that it has started",
    ),
]);

const STATE: Shape = Shape::Record(&[
    ARGUMENTS,
    Key::optional("rows", Shape::Regex, "Makes a list of the matches, with a key for each named group"),
    Key::optional("sample", Shape::Prose, "Output in which `rows` must find a row"),
    Key::optional("map", Shape::Prose, "A template that turns `output` into the neutral state, as YAML"),
    Key::optional("may-be-empty", Shape::Boolean, "True takes no output for an answer, and not for a fault"),
]);

const BRIDGE: Shape = Shape::Record(&[
    Key::optional("options", Shape::Map(&Shape::Prose), "Options of the bridge, as iproute2 names them"),
    Key::optional("port-options", Shape::Map(&Shape::Prose), "Options of each port"),
]);

pub(crate) const SHAPE: Shape = Shape::Record(&[
    Key::required("driver", Shape::Text, "The driver's name"),
    Key::optional("about", Shape::Prose, "What it drives"),
    Key::optional("requires", Shape::List(&Shape::Text), "The programs that must be installed"),
    Key::optional("install", Shape::Prose, "The command that installs them"),
    Key::optional("settings", Shape::List(&Shape::Text), "The neutral settings that it applies"),
    Key::optional("parameters", Shape::Map(&Shape::Any), "Values of its own, which -D overrides"),
    Key::optional("environment", Shape::Map(&Shape::Prose), "Variables for all its commands"),
    Key::optional("sysctls", Shape::Map(&Shape::Prose), "Kernel settings of the node"),
    Key::optional("files", Shape::Map(&Shape::Prose), "Files to write in the node, from templates"),
    Key::optional("bridge", BRIDGE, "Joins the node's interfaces in a kernel bridge"),
    Key::optional("prepare", Shape::List(&COMMAND), "Commands to run before the daemons"),
    Key::optional("daemons", Shape::List(&DAEMON), "Programs that stay in the foreground, started in order"),
    Key::optional("configure", Shape::List(&COMMAND), "Commands to run once the daemons are ready"),
    Key::optional(
        "reload",
        Shape::List(&COMMAND),
        "Commands that apply rewritten files; without them the device restarts",
    ),
    Key::optional("cleanup", Shape::List(&COMMAND), "Commands to run before the daemons are stopped"),
    Key::optional("state", Shape::Map(&STATE), "Neutral state, by name"),
    Key::optional("logs", Shape::List(&Shape::Prose), "Log files to keep, beside the daemons' output"),
]);

#[derive(Debug)]
pub struct Driver {
    pub name: String,
    /// The conforming text.
    pub source: Value,
    /// Where it was read from. A built-in driver has none.
    pub folder: Option<PathBuf>,
}

/// A command, ready to run.
#[derive(Debug, PartialEq)]
pub struct Invocation {
    pub arguments: Vec<String>,
    pub input: Option<String>,
    pub may_fail: bool,
}

/// Renders a driver's templates for one node.
#[derive(Clone)]
pub struct Renderer {
    environment: Environment<'static>,
    context: serde_json::Value,
}

impl Driver {
    pub(crate) fn read(
        mut source: Value,
        folder: Option<PathBuf>,
        problems: &mut Vec<Diagnostic>,
    ) -> Option<Driver> {
        let before = problems.len();
        SHAPE.conform(&mut source, false, problems);
        let environment = environment();
        source.walk(&mut |part| {
            if part.text().contains("{{") || part.text().contains("{%") {
                problems.extend(
                    environment.template_from_str(part.text()).err().map(|cause| failure(part, &cause)),
                );
            }
            for expression in [&part["when"], &part["for-each"]].into_iter().filter(|one| !one.is_null()) {
                let compiled = environment.compile_expression_owned(expression.text().to_owned());
                problems.extend(compiled.err().map(|cause| failure(expression, &cause)));
            }
        });
        for key in ["prepare", "configure", "reload", "cleanup"] {
            if source[key]
                .items()
                .iter()
                .any(|command| command["command"].as_text().is_some_and(|one| !one.contains("{{")))
            {
                let error = source[key]
                    .error(format!("`{key}` is a list of commands, and each is a list of arguments"));
                problems.push(error.help("write each as `- [program, argument, ...]`"));
            }
        }
        (problems.len() == before).then(|| Driver {
            name: source["driver"].text().to_owned(),
            source,
            folder,
        })
    }

    pub fn applies(&self, setting: &str) -> bool {
        self.source["settings"].items().iter().any(|known| known.text() == setting)
    }

    /// The model that plays the device, if the driver is `model:NAME`.
    pub fn model(&self) -> Option<&str> {
        self.name.strip_prefix("model:").filter(|_| self.source.is_null())
    }

    /// Says that a program is missing, and what to install.
    pub fn missing(&self, program: &str) -> Diagnostic {
        let error = Diagnostic::error(
            None,
            format!("the driver `{}` needs `{program}`, which is not installed", self.name),
        );
        match self.source.get("install") {
            Some(command) => error.help(format!("install it with `{}`", command.text().trim())),
            None => error,
        }
    }
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    let syntax = minijinja::syntax::SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    environment.set_syntax(syntax.expect("the delimiters are the usual ones"));
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_fuel(Some(50_000_000));
    let scaled = |scale: f64| {
        move |value: minijinja::Value| {
            let wrong =
                || minijinja::Error::new(ErrorKind::InvalidOperation, format!("`{value}` is not a quantity"));
            let number =
                (Quantity::parse(&value.to_string()).ok_or_else(wrong)?.value * scale * 1e6).round() / 1e6;
            Ok::<_, minijinja::Error>(if number.fract() == 0.0 {
                minijinja::Value::from(number as i64)
            } else {
                number.into()
            })
        }
    };
    environment.add_filter("seconds", scaled(1.0));
    environment.add_filter("milliseconds", scaled(1e3));
    environment.add_filter("number", scaled(1.0));
    environment.add_filter("words", |value: minijinja::Value| match value.as_str() {
        Some(text) => text.split_whitespace().map(str::to_owned).collect(),
        None => value,
    });
    environment
}

fn failure(template: &Value, cause: &minijinja::Error) -> Diagnostic {
    let line = cause.line().and_then(|line| template.text().lines().nth(line.saturating_sub(1)));
    let detail = cause.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    template.error(format!("in `{}`: {}{detail}", line.unwrap_or(template.text()).trim(), cause.kind()))
}

impl Renderer {
    pub fn new(context: serde_json::Value) -> Renderer {
        Renderer { environment: environment(), context }
    }

    fn with(&self, name: &str, value: serde_json::Value) -> Renderer {
        let mut context = self.context.clone();
        context[name] = value;
        Renderer { environment: self.environment.clone(), context }
    }

    /// Makes what the device was last configured with known as `before`.
    pub fn after(&self, earlier: &Renderer) -> Renderer {
        let mut before = earlier.context.clone();
        before["before"] = serde_json::Value::Null;
        self.with("before", before)
    }

    pub fn text(&self, template: &Value) -> Parsed<String> {
        self.environment
            .render_str(template.text(), Serde(&self.context))
            .map_err(|cause| failure(template, &cause))
    }

    /// A map of templates, without the entries that come out empty.
    pub fn pairs(&self, map: &Value) -> Parsed<Vec<(String, String)>> {
        let pair = |entry: &crate::data::Entry| {
            Ok((self.text(&Value::new(&entry.key).at(entry.span))?, self.text(&entry.value)?))
        };
        let mut pairs = map.entries().iter().map(pair).collect::<Parsed<Vec<_>>>()?;
        pairs.retain(|(_, value)| !value.is_empty());
        Ok(pairs)
    }

    fn evaluate(&self, source: &str, place: &Value) -> Parsed<minijinja::Value> {
        let value = self
            .environment
            .compile_expression_owned(source.to_owned())
            .and_then(|one| one.eval(Serde(&self.context)));
        value.map_err(|cause| failure(place, &cause))
    }

    /// Whether something's `when` holds.
    pub fn wanted(&self, item: &Value) -> Parsed<bool> {
        item.get("when").map_or(Ok(true), |when| Ok(self.evaluate(when.text(), when)?.is_true()))
    }

    /// An argument that comes out empty is left out, and one that is a list gives one for each item.
    pub fn arguments(&self, list: &Value) -> Parsed<Vec<String>> {
        let mut arguments = Vec::new();
        for argument in list.items() {
            let whole = argument.text().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
            match whole
                .filter(|inner| !inner.contains("}}"))
                .map(|inner| self.evaluate(inner, argument))
                .transpose()?
            {
                Some(list) if matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable) => {
                    arguments.extend(list.try_iter().into_iter().flatten().map(|item| item.to_string()));
                }
                Some(nothing) if nothing.is_none() => {}
                _ => arguments.extend(
                    Some(self.text(argument)?).filter(|text| !text.is_empty() || argument.text().is_empty()),
                ),
            }
        }
        if arguments.is_empty() {
            return Err(list
                .error("the command is empty")
                .help("give the driver's parameters with -D NAME=VALUE"));
        }
        Ok(arguments)
    }

    pub fn commands(&self, list: &Value) -> Parsed<Vec<Invocation>> {
        let mut invocations = Vec::new();
        for command in list.items() {
            let items = match command.get("for-each") {
                Some(each) => self
                    .evaluate(each.text(), each)?
                    .try_iter()
                    .map_err(|cause| failure(each, &cause))?
                    .collect(),
                None => vec![minijinja::Value::from(())],
            };
            for item in items {
                let renderer = self.with("item", serde_json::to_value(item).unwrap_or_default());
                if renderer.wanted(command)? {
                    invocations.push(Invocation {
                        arguments: renderer.arguments(&command["command"])?,
                        input: command.get("input").map(|input| renderer.text(input)).transpose()?,
                        may_fail: command["may-fail"].boolean()?,
                    });
                }
            }
        }
        Ok(invocations)
    }

    /// The neutral state that a command's output stands for.
    pub fn state(&self, definition: &Value, output: &str) -> Parsed<Value> {
        let parsed: serde_json::Value = match definition.get("rows") {
            Some(rows) => {
                let regex = pattern::regex(rows)?;
                // No row is also what a wrong expression finds, and `never` would hold of that.
                if !definition.get("sample").is_some_and(|sample| regex.is_match(sample.text())) {
                    return Err(rows
                        .error("`rows` finds no row in the state's `sample`")
                        .help("give as `sample` what the command prints when it has something to list"));
                }
                let row = |found: regex_lite::Captures| {
                    let group = |name| (name, found.name(name).map(|part| part.as_str()));
                    regex.capture_names().flatten().map(group).collect::<serde_json::Value>()
                };
                regex.captures_iter(output).map(row).collect()
            }
            None => serde_json::from_str(output).unwrap_or_else(|_| output.into()),
        };
        let Some(map) = definition.get("map") else { return Ok(Value::from(&parsed)) };
        let text = self.with("output", parsed).text(map)?;
        let documents = yaml::parse(&text, None)
            .map_err(|cause| map.error(format!("`map` gave `{text}`: {}", cause.message)))?;
        Ok(documents.into_iter().next().unwrap_or(Value::list([])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::value;

    #[test]
    fn a_value_stays_one_argument() {
        let renderer = Renderer::new(
            serde_json::json!({ "odd": "a; $(b) {{ c }}", "two": [1, 2], "hello": "1500ms", "no": null }),
        );
        let list = value(
            "[x, '{{ odd }}', '{{ two }}', '{{ no }}', '-t{{ hello | seconds }}', '{% if no %}-v{% endif %}']",
        );
        assert_eq!(renderer.arguments(&list).unwrap(), ["x", "a; $(b) {{ c }}", "1", "2", "-t1.5"]);
        assert!(renderer.text(&value("'{{ misspelt }}'")).unwrap_err().message.contains("undefined"));
    }

    #[test]
    fn text_and_json_become_the_same_state() {
        let renderer = Renderer::new(serde_json::json!({}));
        let rows = |sample| value(&format!(r"{{rows: '^(?<id>\S+) (?<state>\w+)/', sample: {sample}}}"));
        assert!(renderer.state(&rows("2.2.2.2 Init"), "head\n").unwrap_err().message.contains("no row"));
        let rows = renderer.state(&rows("2.2.2.2 Init/Other"), "head\n1.1.1.1 Full/DR\n");
        let map = value(
            r#"map: "{% for id in output %}- {id: {{ id | tojson }}, state: {{ output[id] | tojson }}}\n{% endfor %}""#,
        );
        assert_eq!(rows.unwrap().to_string(), "[{id: 1.1.1.1, state: Full}]");
        assert_eq!(
            renderer.state(&map, r#"{"1.1.1.1": "Full"}"#).unwrap().to_string(),
            "[{id: 1.1.1.1, state: Full}]"
        );
        assert_eq!(renderer.state(&map, "{}").unwrap().to_string(), "[]");
    }
}
