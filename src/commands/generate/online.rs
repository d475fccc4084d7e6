//! The `explore` step: a model drives the device, and a breach is saved as a test case.

use std::path::Path;

use serde_json::json;
use wireproof_generate::Target;
use wireproof_suite::data::Value;
use wireproof_suite::run::{Outcome, Run, Stop};

use super::subject::{automaton, pairs};
use crate::model;

/// `path` is the model's, and `defines` are the values of `-D`.
pub fn explore(run: &mut Run, arguments: &Value, path: &Path, defines: &[(String, String)]) -> Outcome {
    let document = model::read(path).map_err(|cause| Stop::error(format!("{cause:#}")))?;
    let declared = document.globals().map_err(Stop::error)?.constants;
    let given = pairs(&arguments["constants"]).into_iter();
    let mut constants: Vec<_> =
        given.filter(|(name, _)| defines.iter().all(|define| define.0 != *name)).collect();
    constants.extend(defines.iter().filter(|(name, _)| declared.contains_key(name)).cloned());
    let automaton = document
        .with_defines(&constants)
        .and_then(|document| automaton(&document, path))
        .map_err(Stop::error)?;
    let is_built_in = path.to_str().and_then(model::built_in).is_some();
    let target = Target {
        name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        model: if is_built_in { path.to_owned() } else { path.canonicalize()? }.display().to_string(),
        frame: pairs(&run.instance.parameters["Frame"]),
        constants,
        ..Target::default()
    };
    let Some(text) = wireproof_generate::explore(&automaton, run, arguments, &target)? else { return Ok(()) };
    // The new case stands alone, in the lab of this one.
    let (topology, source) = (run.topology(), &run.instance.case.source);
    let port = topology.port_or_tester(arguments)?;
    let mac = |port: usize| {
        format!("${}.{}.mac", topology.nodes[topology.ports[port].node].name, topology.ports[port].name)
    };
    let text = text
        .replace("$Tester.mac", &mac(port))
        .replace("$Device.mac", &mac(topology.ports[port].peer.unwrap_or(port)));
    let mut parameters = run.instance.parameters.to_json();
    let own = target.constants.iter().map(|(name, value)| (&**name, &**value));
    own.chain([("StartTime", "15s")]).for_each(|(name, value)| parameters[name] = json!(value));
    let mut lines: Vec<String> =
        text.lines().filter(|line| !line.starts_with("parameters:")).map(str::to_owned).collect();
    lines.push(format!("parameters: {parameters}"));
    lines.extend(
        ["protocol", "topology", "test-setup"].map(|key| format!("{key}: {}", source[key].to_json())),
    );
    let file = run.live()?.output.write("shrunk.yaml", (lines.join("\n") + "\n").as_bytes())?;
    run.result.remarks.push(format!("a test case that repeats the breach is in {file}"));
    Ok(())
}
