//! The forwarding benchmarks of RFC 2544 section 26, which RFC 5180 carries over to IPv6.

use std::time::Duration;

use super::search::{Limit, largest};
use super::stream::Stream;
use super::{WAIT, positive};
use crate::data::{Key, Quantity, Shape, Unit, Value};
use crate::run::{Outcome, Run};
use crate::steps::{Effect, Kind};

/// The keys of every stream, and then a benchmark's own.
macro_rules! stream_keys {
    ($($own:expr),*) => {
        Shape::Record(&[
            Key::required("from", Shape::Port, "The tester port that sends"),
            Key::required("to", Shape::Port, "The tester port that receives"),
            Key::required("line-rate", Shape::Quantity(Unit::BitRate), "The rate of the medium: the most to offer"),
            Key::optional("protocol", Shape::Word(&["IPv4", "IPv6"]), "IPv4 by default"),
            Key::optional("frame-sizes", Shape::List(&Shape::Integer), "In bytes with the checksum; by default RFC 2544's"),
            Key::optional("trial", Shape::Duration, "The length of a trial; 1s by default"),
            WAIT,
            $($own),*
        ])
    };
}

const REPEATS: Key = Key::optional("repeats", Shape::Integer, "How many results are averaged; 1 by default");

pub(crate) static THROUGHPUT: Kind = Kind {
    key: "throughput",
    about: "Measures `throughput` and `frame-rate`: the highest rate at which no frame is lost",
    shape: stream_keys!(),
    effect: Effect::Measurement,
    run: throughput,
};

pub(crate) static LATENCY: Kind = Kind {
    key: "latency",
    about: "Measures `latency`, `max-latency` and `jitter` under load",
    shape: stream_keys!(
        Key::optional("rate", Shape::Quantity(Unit::BitRate), "The load; by default the throughput"),
        REPEATS
    ),
    effect: Effect::Measurement,
    run: latency,
};

pub(crate) static FRAME_LOSS: Kind = Kind {
    key: "frame-loss",
    about: "Measures `loss` from the line rate downwards, until two trials in a row lose nothing",
    shape: stream_keys!(),
    effect: Effect::Measurement,
    run: frame_loss,
};

pub(crate) static BACK_TO_BACK: Kind = Kind {
    key: "back-to-back",
    about: "Measures `burst`: the most frames at the line rate of which none is lost",
    shape: stream_keys!(REPEATS),
    effect: Effect::Measurement,
    run: back_to_back,
};

fn throughput(run: &mut Run, arguments: &Value) -> Outcome {
    let mut stream = Stream::open(run, arguments)?;
    for size in stream.sizes.clone() {
        let load = stream.load(run, size)?;
        let (rate, limit) = stream.throughput(run, &load)?;
        let note = match limit {
            Limit::Device => None,
            Limit::Ceiling => Some("the line rate was the limit, not the device"),
            Limit::Tester => Some("the generator was the limit, not the device"),
        };
        load.record(run, "throughput", load.bit_rate(rate), note);
        load.record(run, "frame-rate", Quantity::new(rate.floor(), Unit::FrameRate), note);
    }
    Ok(())
}

fn repeats(arguments: &Value) -> Outcome<u32> {
    Ok(positive(arguments, "repeats", Unit::None, 1.0)?.min(1000.0) as u32)
}

fn latency(run: &mut Run, arguments: &Value) -> Outcome {
    let mut stream = Stream::open(run, arguments)?;
    for size in stream.sizes.clone() {
        let load = stream.load(run, size)?;
        let rate = match arguments.get("rate") {
            Some(_) => load.frame_rate(positive(arguments, "rate", Unit::BitRate, 0.0)?),
            None => stream.throughput(run, &load)?.0,
        };
        let (mut times, mut changes) = (Vec::new(), Vec::new());
        for _ in (0..repeats(arguments)?).filter(|_| rate > 0.0) {
            let Some(tally) = stream.send_in_full(run, &load, stream.count(rate), rate)? else { break };
            changes.extend(tally.latencies.windows(2).map(|pair| pair[0].abs_diff(pair[1])));
            times.extend(tally.latencies);
        }
        if changes.is_empty() {
            run.doubt(format!("too few frames of {size} bytes could be timed"));
            continue;
        }
        let mean = |all: &[Duration]| all.iter().sum::<Duration>().div_f64(all.len() as f64);
        let longest = times.iter().copied().max().unwrap_or_default();
        for (name, time) in [("latency", mean(&times)), ("max-latency", longest), ("jitter", mean(&changes))]
        {
            load.record(run, name, Quantity::new(time.as_secs_f64(), Unit::Time), None);
        }
    }
    Ok(())
}

fn frame_loss(run: &mut Run, arguments: &Value) -> Outcome {
    let mut stream = Stream::open(run, arguments)?;
    for size in stream.sizes.clone() {
        let (load, mut clean) = (stream.load(run, size)?, 0);
        for percent in (1..=10).rev().map(|tenths| tenths * 10) {
            let rate = load.full_rate * f64::from(percent) / 100.0;
            let Some(tally) = stream.send_in_full(run, &load, stream.count(rate), rate)? else { continue };
            let loss = f64::from(tally.sent - tally.received[1]) / f64::from(tally.sent);
            let labels = load.labels_with("load-percent", percent.to_string());
            run.record("loss", Quantity::new(loss, Unit::Share), &labels, None);
            clean = if loss == 0.0 { clean + 1 } else { 0 };
            if clean == 2 {
                break;
            }
        }
    }
    Ok(())
}

fn back_to_back(run: &mut Run, arguments: &Value) -> Outcome {
    let mut stream = Stream::open(run, arguments)?;
    for size in stream.sizes.clone() {
        let load = stream.load(run, size)?;
        let (most, mut bursts, mut in_full) = (stream.count(load.full_rate), Vec::new(), true);
        for _ in 0..repeats(arguments)? {
            bursts.push(largest(most, |count| {
                let tally =
                    if in_full { stream.send_in_full(run, &load, count, load.full_rate)? } else { None };
                in_full = tally.is_some();
                Ok(tally.is_some_and(|tally| tally.received[1] == count))
            })?);
        }
        if in_full {
            let mean = bursts.iter().copied().map(f64::from).sum::<f64>() / bursts.len() as f64;
            let note = bursts.contains(&most).then_some("no frame of the longest burst was lost");
            load.record(run, "burst", Quantity::new(mean.floor(), Unit::None), note);
        }
    }
    Ok(())
}
