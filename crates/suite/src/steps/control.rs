//! Names, branches, loops and verdicts of the case's own making.

use super::{Effect, Kind};
use crate::data::{Key, Quantity, Shape, Value, expression};
use crate::format::case::LEVEL;
use crate::run::{Outcome, Run, Stop};

pub(super) static LET: Kind = Kind {
    key: "let",
    about: "Gives names to values",
    shape: Shape::Bindings,
    effect: Effect::None,
    run: |run, names| {
        names.entries().iter().for_each(|entry| run.scope.bind(&entry.key, entry.value.clone()));
        run.end_at(run.mark());
        Ok(())
    },
};

pub(super) static IF: Kind = Kind {
    key: "if",
    about: "Chooses between two lists of operations",
    shape: Shape::Record(&[
        Key::required("that", Shape::Expression, "The condition"),
        Key::optional("then", Shape::Steps, "What follows if it holds"),
        Key::optional("else", Shape::Steps, "What follows if not"),
    ]),
    effect: Effect::None,
    run: |run, arguments| {
        let branch = if expression::holds(&arguments["that"], &run.scope)? { "then" } else { "else" };
        run.perform(&arguments[branch])
    },
};

pub(super) static REPEAT: Kind = Kind {
    key: "repeat",
    about: "Repeats operations a number of times, or for each item of a list",
    shape: Shape::Record(&[
        Key::required("do", Shape::Steps, "The operations"),
        Key::optional("times", Shape::Integer, "How often"),
        Key::optional("for-each", Shape::List(&Shape::Any), "The items"),
        Key::optional("as", Shape::Binding, "A name for the item, or for the round counted from 1"),
        Key::optional("until", Shape::Expression, "Ends the loop early, once this holds after a round"),
    ]),
    effect: Effect::None,
    run: repeat,
};

pub(super) static ASSERT: Kind = Kind {
    key: "assert",
    about: "Fails unless a condition holds",
    shape: Shape::Short(&[
        Key::required("that", Shape::Expression, "The condition"),
        Key::optional("message", Shape::Text, "What a failure means"),
    ]),
    effect: Effect::Check,
    run: |run, arguments| {
        let shown = run.explain(&arguments["that"]);
        run.end_at(run.mark());
        if expression::holds(&arguments["that"], &run.scope)? {
            run.note(format!("it holds that {shown}"));
            return Ok(());
        }
        let meaning = arguments.get("message").map(|message| format!("{message}: ")).unwrap_or_default();
        Err(run.failure(format!("{meaning}expected {shown}"), None))
    },
};

pub(super) static RECORD: Kind = Kind {
    key: "record",
    about: "Records values as measurements",
    shape: Shape::Bindings,
    effect: Effect::None,
    run: |run, names| {
        for entry in names.entries() {
            let wrong = || entry.value.error(format!("`{}` is not a number", entry.value));
            run.record(&entry.key, Quantity::parse(entry.value.text()).ok_or_else(wrong)?, &[], None);
        }
        run.end_at(run.mark());
        Ok(())
    },
};

pub(super) static FAIL: Kind = Kind {
    key: "fail",
    about: "Reports a finding. Below the level `must`, the step goes on",
    shape: Shape::Short(&[
        Key::required("message", Shape::Text, "What was seen and what was allowed"),
        Key::optional("level", LEVEL, "By default the step's"),
        Key::optional("reference", Shape::Text, "By default the step's"),
    ]),
    effect: Effect::None,
    run: |run, arguments| {
        let mut finding = run.finding(arguments["message"].text().to_owned(), run.last_frame());
        finding.level = arguments.get("level").map_or(finding.level, crate::run::level);
        finding.reference = arguments.get("reference").map_or(finding.reference, Value::to_string);
        if finding.level == wireproof_base::Level::Must {
            return Err(Stop::Failed(Box::new(finding)));
        }
        run.report(finding);
        run.end_at(run.mark());
        Ok(())
    },
};

pub(super) static INCONCLUSIVE: Kind = Kind {
    key: "inconclusive",
    about: "Ends the case with no verdict on the device, for the reason given",
    shape: Shape::Text,
    effect: Effect::None,
    run: |_, reason| Err(Stop::Inconclusive(reason.to_string())),
};

pub(super) static SKIP: Kind = Kind {
    key: "skip",
    about: "Goes on with the last step of the procedure, and notes the reason given",
    shape: Shape::Text,
    effect: Effect::None,
    run: |run, reason| {
        let finding = run.finding(format!("steps were skipped: {reason}"), None);
        run.report(wireproof_base::Finding { level: wireproof_base::Level::Note, ..finding });
        run.skipping = true;
        Ok(())
    },
};

fn repeat(run: &mut Run, arguments: &Value) -> Outcome {
    let items: Box<dyn Iterator<Item = Value>> = match (arguments.get("times"), arguments.get("for-each")) {
        (Some(times), None) => Box::new((1..=times.integer()?).map(Value::new)),
        (None, Some(items)) => Box::new(items.items().iter().cloned()),
        _ => return Err(arguments.error("give either `times` or `for-each`").into()),
    };
    for item in items {
        run.bind(&arguments["as"], item);
        run.perform(&arguments["do"])?;
        if arguments.get("until").map_or(Ok(false), |until| expression::holds(until, &run.scope))? {
            break;
        }
    }
    Ok(())
}
