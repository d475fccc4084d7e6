//! Holding the captures so far against a model.

use wireproof_base::Verdict;

use super::{Effect, Kind};
use crate::data::{Key, Shape, Value};
use crate::run::{JudgeRequest, Outcome, Run};

pub(super) static JUDGE: Kind = Kind {
    key: "judge",
    about: "Holds everything captured so far against a model, from the devices' start",
    shape: Shape::Short(&[
        Key::required("model", Shape::Text, "A built-in model, or a path from the suite's folder"),
        Key::optional("port", Shape::List(&Shape::Port), "Whose captures; by default every tester interface"),
        Key::optional("subject", Shape::List(&Shape::Port), "Whose frames are judged; by default the DUTs'"),
        Key::optional("constants", Shape::Map(&Shape::Text), "Values for the model's constants"),
        Key::optional("slack", Shape::Duration, "The tolerance on every time"),
    ]),
    effect: Effect::Check,
    run: judge,
};

fn judge(run: &mut Run, arguments: &Value) -> Outcome {
    use crate::format::topology::Role;
    let topology = run.topology();
    let ports = |key: &str, role| match arguments.get(key) {
        Some(names) => names.items().iter().map(|name| topology.port(name)).collect(),
        None => Ok(topology
            .with_role(role)
            .flat_map(|node| topology.nodes[node].ports.clone())
            .collect::<Vec<_>>()),
    };
    let request = JudgeRequest {
        model: arguments["model"].text().to_owned(),
        folder: run.instance.case.suite.folder.clone(),
        ports: ports("port", Role::Tester)?,
        subjects: ports("subject", Role::Dut)?.into_iter().map(|port| run.world.identity(port).1).collect(),
        constants: arguments["constants"]
            .entries()
            .iter()
            .map(|one| (one.key.clone(), one.value.to_string()))
            .collect(),
        slack: arguments.get("slack").map(Value::duration).transpose()?,
    };
    run.confirm_arrival()?;
    let judgement = run.world.judge(&request)?;
    run.note(format!("the model {} says: {}", request.model, judgement.verdict));
    if judgement.verdict == Verdict::Inconclusive {
        run.doubt(format!("the model {} cannot decide: {}", request.model, judgement.reasons.join("; ")));
    }
    // Each judgement starts from the beginning, so a later one repeats an earlier one.
    run.result.coverage.retain(|clause| clause.model != request.model);
    run.result.coverage.extend(judgement.coverage);
    judgement.findings.into_iter().for_each(|finding| run.report(finding));
    Ok(())
}
