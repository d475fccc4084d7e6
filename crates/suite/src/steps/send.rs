//! Sending frames: now, at intervals, or in answer to others.

use std::time::Duration;

use super::listen::{DIRECTION, PORTS};
use super::{Effect, Kind};
use crate::data::{Key, Shape, Value};
use crate::fields;
use crate::run::{Filter, Outcome, Run, Task, Trigger};

/// The most frames of one operation. Load is the business of the measuring steps.
pub(super) const MAX_COUNT: u64 = 100_000;

pub(super) const PORT: Key =
    Key::optional("port", Shape::Port, "Where it is sent from; by default the tester's interface");
const NAME: Key = Key::optional("name", Shape::Text, "A name for `cancel`");
const FRAME: Key =
    Key::required("frame", Shape::Frame, "The fields. The source MAC, lengths and checksums are filled in");

pub(super) static SEND: Kind = Kind {
    key: "send",
    about: "Sends a frame, and sees that it arrives",
    shape: Shape::Record(&[
        FRAME,
        PORT,
        Key::optional("count", Shape::Integer, "How many times; once by default"),
        Key::optional("every", Shape::Duration, "The time between them"),
        Key::optional("as", Shape::Binding, "A name for the frame's fields and time"),
    ]),
    effect: Effect::Stimulus,
    run: send,
};

pub(super) static KEEP_SENDING: Kind = Kind {
    key: "keep-sending",
    about: "Sends a frame now and at intervals, while the procedure goes on",
    shape: Shape::Record(&[
        Key { shape: Shape::Deferred(&Shape::Frame), ..FRAME },
        Key::required("every", Shape::Duration, "The time between frames"),
        PORT,
        Key::optional("count", Shape::Integer, "The most frames to send"),
        NAME,
    ]),
    effect: Effect::Stimulus,
    run: |run, arguments| {
        let period = arguments["every"].duration()?;
        if period < Duration::from_millis(1) {
            return Err(arguments["every"].error("the time between frames is at least 1ms").into());
        }
        run.begin_action();
        let trigger = Trigger::Clock { next: run.now(), period };
        add_task(run, arguments, trigger, run.topology().port_or_tester(arguments)?, "frame")?;
        run.wait_until(run.now())?;
        run.confirm_arrival()
    },
};

pub(super) static REACT: Kind = Kind {
    key: "react",
    about: "From now on, answers each matching frame at once, while the procedure goes on",
    shape: Shape::Record(&[
        Key::required("match", Shape::FramePattern, "The frames to answer"),
        Key::required(
            "send",
            Shape::Deferred(&Shape::Frame),
            "The answer, sent from where the frame came in",
        ),
        Key::optional("as", Shape::Binding, "The name by which the answer knows the frame"),
        PORTS,
        DIRECTION,
        Key::optional("count", Shape::Integer, "The most frames to answer"),
        NAME,
    ]),
    effect: Effect::Stimulus,
    run: |run, arguments| {
        let filter = Filter::read(run.instance, arguments)?;
        let port = filter.ports[0];
        run.wait_until(run.now())?;
        add_task(run, arguments, Trigger::Frame { filter, binding: arguments["as"].clone() }, port, "send")
    },
};

pub(super) static CANCEL: Kind = Kind {
    key: "cancel",
    about: "Ends a `keep-sending` or a `react`",
    shape: Shape::Short(&[Key::optional("name", Shape::Text, "Which one; by default all")]),
    effect: Effect::Stimulus,
    run: |run, arguments| {
        run.begin_action();
        let before = run.tasks.len();
        run.tasks.retain(|task| arguments.get("name").is_some_and(|name| name.text() != task.name));
        if run.tasks.len() == before {
            return Err(arguments.error("there is no such `keep-sending` or `react` to cancel").into());
        }
        run.stimulated();
        Ok(())
    },
};

pub(super) fn count(arguments: &Value, default: u64) -> Outcome<u64> {
    match arguments.get("count").map_or(Ok(default), Value::integer)? {
        count @ 1..=MAX_COUNT => Ok(count),
        _ => Err(arguments["count"].error(format!("the count lies between 1 and {MAX_COUNT}")).into()),
    }
}

fn add_task(run: &mut Run, arguments: &Value, trigger: Trigger, port: usize, frame: &str) -> Outcome {
    let (name, left) = (arguments["name"].text().to_owned(), count(arguments, MAX_COUNT)?);
    run.tasks.push(Task { name, trigger, port, frame: arguments[frame].clone(), left });
    Ok(())
}

fn send(run: &mut Run, arguments: &Value) -> Outcome {
    let port = run.topology().port_or_tester(arguments)?;
    let bytes = run.build_frame(port, &arguments["frame"])?;
    let period = arguments.get("every").map_or(Ok(Duration::ZERO), Value::duration)?;
    run.begin_action();
    let first = run.now();
    let mut last = first;
    for index in 0..count(arguments, 1)? {
        run.wait_until(first + period * index as u32)?;
        last = run.now();
        run.send(port, &bytes)?;
    }
    let mut sent = fields::decode(run.instance.layouts(), &bytes);
    sent.set("time", crate::run::time_value(last));
    run.bind(&arguments["as"], sent);
    run.confirm_arrival()?;
    run.end_at(last);
    Ok(())
}
