//! Waiting for frames, and for their absence.
//!
//! Both go by the frames' own timestamps, so a busy machine changes no verdict.

use super::{Effect, Kind};
use crate::data::{Key, Shape, Value};
use crate::fields;
use crate::run::{Filter, Outcome, Run, Stop};

pub(super) const PORTS: Key =
    Key::optional("port", Shape::List(&Shape::Port), "Where to look; by default at the tester's interface");
pub(super) const DIRECTION: Key = Key::optional(
    "direction",
    Shape::Word(&["in", "out", "any"]),
    "Which way the frame crosses the port; `in` by default",
);
const MATCH: Key = Key::optional("match", Shape::FramePattern, "What the frame's fields must hold");
const AS: Key = Key::optional("as", Shape::Binding, "A name for the frame's fields, `time` and `port`");

pub(super) const STIMULUS: Key = Key::optional(
    "stimulus",
    Shape::Short(&[
        Key::required("match", Shape::FramePattern, "The frame that must have arrived, or `none`"),
        Key::optional("port", Shape::List(&Shape::Port), "Where it must have arrived; by default at a DUT"),
        Key::optional("count", Shape::Integer, "How many at least"),
    ]),
    "What shows that the device was put to the test. Not needed just after `send` or another action",
);

pub(super) static AWAIT: Kind = Kind {
    key: "await",
    about: "Waits for a frame, and fails if none comes in time",
    shape: Shape::Record(&[
        Key::required("within", Shape::Duration, "The time allowed, from the end of the previous operation"),
        MATCH,
        PORTS,
        DIRECTION,
        AS,
        Key::optional("count", Shape::Integer, "How many frames; the last one is named"),
        Key::optional(
            "cases",
            Shape::List(&Shape::Record(&[
                Key { required: true, ..MATCH },
                Key::optional("do", Shape::Steps, "What follows if this is what came"),
            ])),
            "Alternatives: the first frame that fits any of them decides",
        ),
        Key::optional("otherwise", Shape::Steps, "What follows if nothing came, in place of failing"),
    ]),
    effect: Effect::Check,
    run: await_frame,
};

pub(super) static SILENCE: Kind = Kind {
    key: "silence",
    about: "Fails if a matching frame comes during a time",
    shape: Shape::Record(&[
        Key::required("during", Shape::Duration, "How long, from the end of the previous operation"),
        MATCH,
        PORTS,
        DIRECTION,
        STIMULUS,
    ]),
    effect: Effect::NegativeCheck,
    run: silence,
};

pub(super) static WAIT: Kind = Kind {
    key: "wait",
    about: "Lets protocol time pass. To wait for something, use `await` or `eventually`",
    shape: Shape::Duration,
    effect: Effect::None,
    run: |run, time| {
        let end = run.mark() + time.duration()?;
        run.wait_until(end)?;
        run.overlook_before(end);
        run.end_at(end);
        Ok(())
    },
};

fn await_frame(run: &mut Run, arguments: &Value) -> Outcome {
    let mut filter = Filter::read(run.instance, arguments)?;
    let cases = arguments["cases"].items();
    let patterns = cases.iter().map(|case| fields::pattern(run.instance.layouts(), &case["match"]));
    let patterns = patterns.collect::<Result<Vec<_>, _>>()?;
    if !cases.is_empty() {
        use crate::data::Pattern::{AllOf, AnyOf};
        filter.pattern = AllOf(vec![filter.pattern, AnyOf(patterns.clone())]);
    }
    let deadline = run.mark() + arguments["within"].duration()?;
    let wanted = arguments.get("count").map_or(Ok(1), Value::integer)?.max(1);
    let mut last = Value::default();
    for seen in 0..wanted {
        let Some(frame) = run.take_frame(&filter, deadline)? else {
            run.end_at(deadline);
            let alternatives = Value::list(cases.iter().map(|case| case["match"].clone()));
            let what = describe(arguments.get("match").unwrap_or(&alternatives));
            let how_many =
                if wanted == 1 { "no frame".to_owned() } else { format!("only {seen} of {wanted} frames") };
            let message = format!("{how_many}{what} came within {}", arguments["within"]);
            if arguments.get("otherwise").is_none() {
                return Err(run.failure(message, None));
            }
            run.note(message);
            return run.perform(&arguments["otherwise"]);
        };
        run.note_frame("saw", &frame);
        run.end_at(frame.time.max(run.mark()));
        last = run.fields(&frame);
    }
    let chosen = patterns.iter().position(|pattern| pattern.accepts(&last));
    run.bind(&arguments["as"], last);
    chosen.map_or(Ok(()), |index| run.perform(&cases[index]["do"]))
}

fn silence(run: &mut Run, arguments: &Value) -> Outcome {
    let filter = Filter::read(run.instance, arguments)?;
    let end = run.mark() + arguments["during"].duration()?;
    let what = describe(&arguments["match"]);
    if let Some(frame) = run.take_frame(&filter, end)? {
        let seen = run.instance.layouts().dissect(&frame.bytes).summary();
        return Err(run.failure(
            format!("expected no frame{what} for {}, but saw {seen}", arguments["during"]),
            Some(&frame),
        ));
    }
    run.note(format!("no frame{what} came for {}", arguments["during"]));
    run.end_at(end);
    require_stimulus(run, arguments)
}

fn describe(pattern: &Value) -> String {
    if pattern.items().is_empty() { String::new() } else { format!(" matching {pattern}") }
}

/// Ends the case as inconclusive unless the device is known to have been put to the test.
pub(super) fn require_stimulus(run: &mut Run, arguments: &Value) -> Outcome {
    let Some(stimulus) = arguments.get("stimulus") else {
        let unshown = "nothing shows that a stimulus arrived; name it under `stimulus`";
        return if run.was_stimulated() { Ok(()) } else { Err(Stop::Inconclusive(unshown.into())) };
    };
    if fields::is_none(&stimulus["match"]) {
        return Ok(());
    }
    let topology = run.topology();
    let mut located = stimulus.clone();
    if stimulus.get("port").is_none() {
        let ports = topology
            .with_role(crate::format::topology::Role::Dut)
            .flat_map(|node| &topology.nodes[node].ports);
        located.set("port", Value::list(ports.map(|&port| Value::new(topology.label(port)))));
    }
    let filter = Filter::read(run.instance, &located)?;
    let wanted = stimulus.get("count").map_or(Ok(1), Value::integer)?.max(1) as usize;
    match run.stimuli(&filter).get(wanted - 1).cloned() {
        Some(frame) => {
            run.note_frame("the stimulus arrived:", &frame);
            Ok(())
        }
        None => Err(Stop::Inconclusive(format!(
            "the stimulus {} did not arrive at {}",
            stimulus["match"], located["port"]
        ))),
    }
}
