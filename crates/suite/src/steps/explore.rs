//! Letting a model drive the device.

use super::{Effect, Kind};
use crate::data::{Key, Shape};

pub(super) static EXPLORE: Kind = Kind {
    key: "explore",
    about: "Lets a model drive the device for a time. A breach is shrunk, and saved as a test case",
    shape: Shape::Record(&[
        Key::required("model", Shape::Text, "A built-in model, or a path from the suite's folder"),
        Key::required("during", Shape::Duration, "The time after which no new episode begins"),
        Key::optional("port", Shape::Port, "Where frames are sent from; by default the tester's interface"),
        Key::optional("constants", Shape::Map(&Shape::Text), "Values for the model's constants"),
        Key::optional("slack", Shape::Duration, "The tolerance on every time"),
    ]),
    effect: Effect::Check,
    run: |run, arguments| {
        let host = run.host;
        host.explore(run, arguments)?;
        super::judge::judge(run, arguments)
    },
};
