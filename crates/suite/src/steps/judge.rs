//! Holding the captures so far against a model.

use std::path::PathBuf;

use wireproof_base::{Finding, Level, Verdict};

use super::{Effect, Kind};
use crate::data::{Key, Parsed, Shape, Value};
use crate::format::topology::{PortId, Role, Topology};
use crate::run::{JudgeRequest, Judgement, Outcome, Run, Stop, Subject};

pub(super) static JUDGE: Kind = Kind {
    key: "judge",
    about: "Holds everything captured so far against a model, from the devices' start",
    shape: Shape::Short(&[
        Key::required("model", Shape::Text, "A built-in model, or a path from the suite's folder"),
        Key::optional("port", Shape::List(&Shape::Port), "Whose captures; by default every tester interface"),
        Key::optional("subject", Shape::List(&Shape::Port), "Whose frames are judged; by default the DUTs'"),
        Key::optional("constants", Shape::Map(&Shape::Text), "Values for the model's constants"),
        Key::optional(
            "from-boot",
            Shape::Boolean,
            "False if the device may have been running before the case began",
        ),
        Key::optional("slack", Shape::Duration, "The tolerance on every time"),
        Key::optional("therefore", Shape::Prose, "What a pass shows; said under the case's verdict"),
    ]),
    effect: Effect::Check,
    run: judge,
};

/// The ports under a key, or else all those of a role.
fn ports(topology: &Topology, names: &Value, role: Role) -> Parsed<Vec<PortId>> {
    match names.items() {
        [] => Ok(topology.with_role(role).flat_map(|node| topology.nodes[node].ports.clone()).collect()),
        names => names.iter().map(|name| topology.port(name)).collect(),
    }
}

/// A subject's own capture has the truest times. Without it, a port on the same network will do.
fn subject(run: &Run, port: PortId, others: &[PortId]) -> Option<Subject> {
    let topology = run.topology();
    let switch = |port: PortId| {
        let far = topology.ports[topology.ports[port].peer?].node;
        (topology.nodes[far].role == Role::Switch).then_some(far)
    };
    let hears = |&other: &PortId| {
        topology.ports[other].peer == Some(port) || switch(port).is_some_and(|own| switch(other) == Some(own))
    };
    let seen_at = if run.world.observes(port) { port } else { others.iter().copied().find(hears)? };
    let marks = run.marks.iter().filter(|(marked, ..)| *marked == port).map(|&(_, time, mark)| (time, mark));
    Some(Subject {
        mac: run.world.identity(port).1,
        seen_at,
        is_own: seen_at == port,
        marks: marks.collect(),
        capture: PathBuf::new(),
    })
}

fn request(run: &Run, arguments: &Value) -> Outcome<JudgeRequest> {
    let testers = ports(run.topology(), &arguments["port"], Role::Tester)?;
    let subjects = ports(run.topology(), &arguments["subject"], Role::Dut)?;
    Ok(JudgeRequest {
        model: arguments["model"].text().to_owned(),
        folder: run.instance.case.suite.folder.clone(),
        subjects: subjects.into_iter().filter_map(|port| subject(run, port, &testers)).collect(),
        ports: testers,
        from_boot: arguments["from-boot"].text() != "false",
        constants: arguments["constants"]
            .entries()
            .iter()
            .map(|one| (one.key.clone(), one.value.to_string()))
            .collect(),
        slack: arguments.get("slack").map(Value::duration).transpose()?,
    })
}

/// What the model says of everything so far. It is no part of the case's verdict.
pub fn judgement(run: &mut Run, arguments: &Value) -> Outcome<Judgement> {
    run.confirm_arrival()?;
    let request = request(run, arguments)?;
    run.world.judge(&request)
}

pub(super) fn judge(run: &mut Run, arguments: &Value) -> Outcome {
    let (request, judgement) = (request(run, arguments)?, judgement(run, arguments)?);
    run.note(format!("the model {} says: {}", request.model, judgement.verdict));
    if judgement.verdict == Verdict::Inconclusive {
        run.doubt(format!("the model {} cannot decide: {}", request.model, judgement.reasons.join("; ")));
    }
    if let Some(conclusion) = arguments.get("therefore").filter(|_| judgement.verdict == Verdict::Pass) {
        let frames: usize = request.ports.iter().map(|&port| run.frames(port).len()).sum();
        run.result.remarks.push(format!("{frames} frames judged: {}", conclusion.text().trim()));
    }
    let is_breach = |finding: &&Finding| finding.level == Level::Must && judgement.verdict == Verdict::Fail;
    let breach = judgement.findings.iter().find(is_breach).cloned();
    // Each judgement starts from the beginning, so a later one repeats an earlier one.
    run.result.coverage.retain(|clause| clause.model != request.model);
    run.result.coverage.extend(judgement.coverage);
    for finding in judgement.findings {
        // A capture that the judge cannot trust fails nobody.
        if judgement.verdict == Verdict::Inconclusive && !run.result.findings.contains(&finding) {
            run.result.findings.push(finding);
        } else if judgement.verdict != Verdict::Inconclusive {
            run.report(finding);
        }
    }
    run.lower(judgement.verdict);
    breach.map_or(Ok(()), |finding| Err(Stop::Failed(Box::new(finding))))
}
