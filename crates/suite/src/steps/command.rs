//! Running a program on a node.

use std::time::Duration;

use super::{Effect, Kind};
use crate::data::{Key, Shape, Value};
use crate::run::{Outcome, Run, Stop};

pub(super) const COMMAND: Shape = Shape::List(&Shape::Any);

pub(super) static RUN: Kind = Kind {
    key: "run",
    about: "Runs a program on a node, with no shell. It must succeed",
    shape: Shape::Short(&[
        Key::required("command", COMMAND, "The program and its arguments, as a list"),
        Key::optional("node", Shape::Node, "Where it runs; by default on the DUT"),
        Key::optional("within", Shape::Duration, "How long it may take; 30s by default"),
        Key::optional("as", Shape::Binding, "A name for its output"),
    ]),
    effect: Effect::Stimulus,
    run: run_command,
};

/// The arguments of a command. A list inside the list gives one argument for each item.
pub(super) fn arguments_of(command: &Value) -> Outcome<Vec<String>> {
    if command.items().is_empty() || command.text().trim().contains(' ') {
        return Err(command
            .error("a command is a list of arguments")
            .help("write it as `[program, argument, ...]`")
            .into());
    }
    Ok(command.items().iter().flat_map(Value::items).map(Value::to_string).collect())
}

/// A command's output: a tree if it is a JSON object or array, and else text.
pub(super) fn output_value(stdout: &[u8]) -> Value {
    match serde_json::from_slice::<serde_json::Value>(stdout) {
        Ok(json) if json.is_object() || json.is_array() => Value::from(&json),
        _ => Value::new(String::from_utf8_lossy(stdout).trim_end()),
    }
}

fn run_command(run: &mut Run, arguments: &Value) -> Outcome {
    let (node, command) = (run.topology().node_or_dut(arguments)?, arguments_of(&arguments["command"])?);
    let limit = arguments.get("within").map_or(Ok(Duration::from_secs(30)), Value::duration)?;
    run.begin_action();
    let limit = limit.min(run.time_left());
    let output = run.live()?.command(node, &command, limit, false)?;
    if !output.exit.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Stop::error(format!(
            "`{}` {}: {}",
            command.join(" "),
            crate::run::ending(output.exit),
            said.trim()
        )));
    }
    run.note(format!("ran `{}` on {}", command.join(" "), run.topology().nodes[node].name));
    run.bind(&arguments["as"], output_value(&output.stdout));
    run.stimulated();
    Ok(())
}
