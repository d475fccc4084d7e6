//! A run from `check`, as a test case in which each process of the subject's kind is a real device.
//!
//! The case awaits each device's frames in turn, with equal names in the model as equal values on the wire.
//! It fails if the devices follow the run to its end, and is inconclusive if they leave it.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;
use wireproof_base::Diagnostic;
use wireproof_judge::binding::{Reading, Source};
use wireproof_lang::model::{Direction, Type};

use crate::automaton::Automaton;
use crate::cases::Step;
use crate::form::Form;
use crate::suite::{Suite, Target};
use crate::words::Heading;
use crate::{Result, yaml};

/// The first result with a run, of what `--json` printed.
pub(crate) fn counterexample(report: &Value) -> Result<(&Value, &[Value])> {
    let mut results = report["results"].as_array().into_iter().flatten();
    results
        .find_map(|result| Some((result, &result["trace"].as_array().filter(|steps| !steps.is_empty())?[..])))
        .ok_or_else(|| {
            Diagnostic::error(None, "the file holds no trace")
                .help("save what `check --json` or `selfsim --json` prints for a claim that fails")
        })
}

pub(crate) fn mismatch(action: &str) -> Diagnostic {
    Diagnostic::error(None, format!("the trace has `{action}`, which does not fit this model"))
}

/// An action's name, and its arguments' slots as they are written.
fn split(action: &str) -> (&str, Vec<&str>) {
    let (name, rest) = action.split_once(['(', '[']).unwrap_or((action, ""));
    let words = rest.split([',', '(', ')', '{', '}', '[', ']']).filter_map(|part| part.rsplit(':').next());
    (name, words.map(str::trim).filter(|word| !word.is_empty()).collect())
}

fn number(word: &str, ty: &Type) -> Option<i32> {
    match ty {
        Type::Bool => Some((word == "true").into()),
        Type::Enum(names) => names.iter().position(|name| name == word).map(|at| at as i32),
        _ => word.parse().ok(),
    }
}

/// The form of an action, and its values. The arguments that the binding fixes say who acts, and are left out.
fn message<'a>(automaton: &'a Automaton, action: &str, outgoing: bool) -> Option<(&'a Form, Vec<i32>)> {
    let (name, words) = split(action);
    automaton.forms.iter().filter(|form| form.outgoing == outgoing).find_map(|form| {
        let is_it = |(channel, fixed): &&(usize, Vec<_>)| {
            automaton.model().channels[*channel].name == name && fixed.len() == words.len()
        };
        let open = form.actions.iter().find(is_it)?.1.iter().zip(&words).filter(|(fixed, _)| fixed.is_none());
        Some((
            form,
            open.zip(&form.slots).map(|((_, word), slot)| number(word, &slot.ty)).collect::<Option<_>>()?,
        ))
    })
}

fn flow(value: &Value) -> String {
    match value {
        Value::Object(map) => yaml::map(map.iter().map(|(key, value)| (&**key, flow(value)))),
        Value::Array(list) => yaml::list(list.iter().map(flow)),
        Value::String(text) => yaml::text(text),
        other => other.to_string(),
    }
}

/// Each device is behind a switch of its own, so that the links between them can be cut with no loss of carrier.
fn topology(devices: usize) -> String {
    let mut text = "topology:\n  nodes:\n".to_owned();
    for n in 1..=devices {
        let _ = writeln!(
            text,
            "    - {{name: Device{n}, role: DUT, interfaces: [{{name: eth0, connected_to: \"Switch{n}:down\"}}]}}"
        );
        let _ = writeln!(
            text,
            "    - {{name: Switch{n}, role: switch, interfaces: [{{name: down}}, {{name: up, connected_to: \"Core:p{n}\"}}]}}"
        );
    }
    let ports = yaml::list((0..=devices).map(|n| format!("{{name: p{n}}}")));
    let _ = writeln!(text, "    - {{name: Core, role: switch, interfaces: {ports}}}");
    text + "    - {name: Tester, role: tester, interfaces: [{name: eth0, connected_to: \"Core:p0\"}]}\n"
}

/// `actions` has, under `start` and under the names of actions, the operations that stand for them in a lab.
/// Those under `start NAME` are for traces in which that constant is not zero.
pub fn from_trace(automaton: &Automaton, report: &Value, actions: &Value, target: &Target) -> Result<Suite> {
    let (result, run) = counterexample(report)?;
    let (subject, layouts) = (&automaton.model().processes[0], automaton.specification.layouts());
    let operations =
        |name: &str| actions[name].as_array().map(|list| list.iter().map(flow).collect::<Vec<_>>());
    let is_set = |name: &str| report["constants"][name].as_i64().is_some_and(|value| value != 0);
    let keys = actions.as_object().into_iter().flat_map(|map| map.keys());
    let first = keys
        .filter(|key| *key == "start" || key.strip_prefix("start ").is_some_and(is_set))
        .filter_map(|key| operations(key));
    let start = Step {
        action: "Start the devices.".to_owned(),
        operations: first.flatten().chain(["start".to_owned()]).collect(),
        ..Step::default()
    };
    let (mut steps, mut devices, mut names, mut said) =
        (vec![start], Vec::new(), BTreeMap::new(), Vec::new());
    let mut layer = None;
    for (position, event) in run.iter().enumerate() {
        let Some(action) = event["action"].as_str() else { continue };
        let is_device = |movement: &&Value| {
            movement["process"].as_str().is_some_and(|name| split(name).0 == subject.template)
        };
        let movement = event["moves"].as_array().ok_or_else(|| mismatch(action))?.iter().find(is_device);
        let step =
            |operations| Step { action: format!("Bring about {action}."), operations, ..Step::default() };
        if let Some(operations) = operations(action).or_else(|| operations(split(action).0)) {
            steps.push(step(operations));
            continue;
        }
        let unstaged = || {
            Diagnostic::error(None, format!("nothing says how a lab brings about `{action}`"))
                .help("list its operations under `parameters: {Actions: ...}` in the file that --base names")
        };
        let Some(movement) = movement else {
            event["changes"].as_array().is_none_or(Vec::is_empty).then_some(()).ok_or_else(unstaged)?;
            continue;
        };
        devices.extend((!devices.contains(&&movement["process"])).then_some(&movement["process"]));
        let node =
            format!("Device{}", devices.iter().take_while(|&&name| *name != movement["process"]).count() + 1);
        let edge = movement["edge"]
            .as_u64()
            .and_then(|edge| subject.edges.get(edge as usize))
            .ok_or_else(|| mismatch(action))?;
        let is_input = edge.sync.as_ref().is_some_and(|sync| sync.direction == Direction::Receive);
        let Some((form, values)) = message(automaton, action, !is_input) else {
            (!is_input).then_some(()).ok_or_else(unstaged)?;
            continue;
        };
        let fields = form.slots.iter().zip(values).filter_map(|(slot, value)| match &slot.source {
            Source::Numbered(Reading { field, item: None }, fixed) => {
                Some((*field, slot.class, value, fixed))
            }
            _ => None,
        });
        let content: Vec<_> = fields.clone().map(|(field, _, value, _)| (field, value)).collect();
        match (is_input, form.rule) {
            (true, None) => steps.push(step(vec![
                format!("link-down: {node}"),
                "wait: 2s".to_owned(),
                format!("link-up: {node}"),
            ])),
            // The network delivers what a device sent, and nothing else.
            (true, _) => said.contains(&content).then_some(()).ok_or_else(unstaged)?,
            (false, _) => {
                let (mut pattern, mut new, binding) = (Vec::new(), Vec::new(), format!("frame{position}"));
                for (id, class, value, fixed) in fields {
                    let field = layouts.field(id);
                    let literal = fixed
                        .iter()
                        .find(|fixed| fixed.1 == value)
                        .map(|fixed| field.show(&field.kind.value(fixed.0)));
                    match literal.or_else(|| names.get(&(class, value)).cloned()) {
                        Some(text) => pattern.push((&*field.name, yaml::text(&text))),
                        None => new.push(((class, value), format!("${binding}.{}", field.name))),
                    }
                    layer = Some(layouts.layer_name(id.layer));
                }
                pattern.extend(layer.filter(|_| pattern.is_empty()).map(|layer| (layer, "true".to_owned())));
                let binding = if new.is_empty() { String::new() } else { format!("as: {binding}, ") };
                let (pattern, otherwise) = (yaml::map(pattern), "[inconclusive: the devices left the run]");
                let last = steps.last_mut().ok_or_else(|| mismatch(action))?;
                last.checks.push(format!("await: {{port: {node}, direction: out, match: {pattern}, within: $StartTime, {binding}otherwise: {otherwise}}}"));
                let place = |key: &str| movement[key].as_str().unwrap_or_default();
                last.expected.push(format!("{} -> {} on {node}", place("from"), place("to")));
                names.extend(new);
                said.push(content);
            }
        }
    }
    if said.is_empty() {
        return Err(Diagnostic::error(
            None,
            format!("no {} sends a frame in this trace, so a lab cannot show it", subject.template),
        ));
    }
    let query = result["query"].as_str().unwrap_or_default();
    let claim = result["title"].as_str().unwrap_or(query);
    let ports = yaml::list((1..=devices.len()).map(|n| format!("Device{n}")));
    let ends_quietly = !query.starts_with("A[]")
        && !query.starts_with("E<>")
        && run.iter().all(|event| event["repeats"] != true || event["action"].is_null());
    let quiet = layer.filter(|_| ends_quietly).map(|layer| {
        format!("await: {{port: {ports}, direction: out, within: $StartTime, cases: [{{match: {layer}, do: [inconclusive: the devices left the run]}}], otherwise: []}}")
    });
    let ending = match result["verdict"] == "pass" {
        true => "assert: true".to_owned(),
        false => {
            format!("fail: {}", yaml::prose(&format!("the devices follow the run that breaks: {claim}")))
        }
    };
    steps.push(Step {
        action: "The run is at its end.".to_owned(),
        operations: quiet.into_iter().chain([ending]).collect(),
        ..Step::default()
    });
    let (title, purpose) = (
        format!("Follows the run for: {claim}"),
        "Real devices are led along a run of the model.".to_owned(),
    );
    let mut case =
        target.case(1, &Heading { kind: "trace", title, purpose, references: Vec::new() }, None, &steps);
    case.text =
        case.text.replace(crate::suite::CRITERION, "FAIL if the devices follow a run that breaks the claim.")
            + &topology(devices.len());
    Ok(Suite::new(target, crate::cases::DIRECT_LINK, vec![case]))
}
