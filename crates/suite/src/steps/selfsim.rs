//! Showing that a model is self-similar, which is what lets a suite test one device in place of many.

use wireproof_base::Verdict;
use wireproof_refine::{Chain, Settings};

use super::{Effect, Kind};
use crate::data::{Key, Shape, Value};
use crate::run::{Outcome, Run, Stop};

pub(super) static SELFSIM: Kind = Kind {
    key: "selfsim",
    about: "Checks that linked copies of a model's automaton behave like one larger copy",
    shape: Shape::Record(&[
        Key::required("model", Shape::Text, "A built-in model, or a path from the suite's folder"),
        Key::required("automaton", Shape::Text, "An automaton whose one parameter is its number of ports"),
        Key::required("ports", Shape::List(&Shape::Integer), "The ports of each copy"),
        Key::optional("constants", Shape::Map(&Shape::Text), "Values for the model's constants"),
        Key::optional(
            "therefore",
            Shape::Prose,
            "What follows for the suite; shown with the claim if that holds",
        ),
    ]),
    effect: Effect::Check,
    run: selfsim,
};

fn selfsim(run: &mut Run, arguments: &Value) -> Outcome {
    let folder = run.instance.case.suite.folder.as_deref();
    let constants = arguments["constants"].entries().iter();
    let mut constants: Vec<_> = constants.map(|one| (one.key.clone(), one.value.to_string())).collect();
    let document = run.host.model(arguments["model"].text(), folder).map_err(Stop::error)?;
    let declared = document.globals().map_err(Stop::error)?.constants;
    for define in run.host.defines().iter().filter(|(name, _)| declared.contains_key(name)) {
        constants.retain(|(name, _)| *name != define.0);
        constants.push(define.clone());
    }
    let document = document.with_defines(&constants).map_err(Stop::error)?;
    let count = |ports: &Value| ports.integer().map(|ports| u32::try_from(ports).unwrap_or(u32::MAX));
    let ports = arguments["ports"].items().iter().map(count).collect::<Result<Vec<_>, _>>()?;
    let chain = Chain::new(arguments["automaton"].text(), &ports);
    let settings =
        Settings { timeout: Some(run.time_left()), max_memory: run.host.memory(), ..Settings::default() };

    let outcome = wireproof_refine::selfsim(&document, &chain, None, &settings).map_err(Stop::error)?;
    let reason = outcome.reason.clone().unwrap_or_default();
    match outcome.verdict {
        Verdict::Pass => {
            run.note(format!("{}, for {}", outcome.query, outcome.bounds.join(", ")));
            if let Some(conclusion) = arguments.get("therefore") {
                let given: Vec<_> = constants.iter().map(|(name, value)| format!("{name}={value}")).collect();
                let bounds = if given.is_empty() { &outcome.bounds } else { &given };
                let claim = format!("{}, for {}", outcome.query, bounds.join(" "));
                run.result.remarks.extend([claim, conclusion.text().trim().to_owned()]);
            }
            outcome.remarks.into_iter().for_each(|remark| run.note(remark));
            Ok(())
        }
        Verdict::Fail => {
            outcome.trace().for_each(|event| run.note(&event.text));
            let message = format!(
                "one device does not stand for a network, since it is false that {}: {reason}",
                outcome.query
            );
            Err(run.failure(message, None))
        }
        _ => Err(Stop::Inconclusive(reason)),
    }
}
