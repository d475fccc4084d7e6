//! Benchmarks with generated traffic. Each records a series of measurements, which thresholds then judge.
//!
//! Rates in bits a second are line rates: they count the preamble and the gap between frames, so that
//! 100Mbps is 148,809 frames of 64 bytes a second. A figure that the tester limited carries a note, and a
//! load that the tester could not offer keeps the case from passing.

mod forwarding;
mod learning;
mod search;
mod stream;

pub(super) use forwarding::{BACK_TO_BACK, FRAME_LOSS, LATENCY, THROUGHPUT};
pub(super) use learning::{ADDRESS_CAPACITY, LEARNING_RATE};

use std::time::Duration;

use wireproof_lab::{Generator, Port, Tally, Trial};

use crate::data::{Key, Parsed, Shape, Unit, Value};
use crate::format::topology::PortId;
use crate::run::{Outcome, Run, Stop};

/// A load counts as offered if the tester reached this share of it.
const HELD: f64 = 0.97;
/// How often a trial is made before the tester is taken to be too slow for it.
const ATTEMPTS: usize = 3;

const WAIT: Key =
    Key::optional("wait", Shape::Duration, "How long a late frame still counts; 200ms and the links' delays");

/// The generator on the ports of one operation.
struct Bench {
    generator: Generator,
    ports: Vec<Port>,
    wait: Duration,
}

impl Bench {
    fn open(run: &mut Run, ports: &[PortId], arguments: &Value) -> Outcome<Bench> {
        let topology = run.topology();
        if (1..ports.len()).any(|place| ports[..place].contains(&ports[place])) {
            return Err(arguments.error("the ports must differ").into());
        }
        let delays = topology.links.iter().map(|link| link.quality.delay + link.quality.jitter);
        let usual = Duration::from_millis(200) + delays.sum::<Duration>();
        let wait = arguments.get("wait").map_or(Ok(usual), Value::duration)?;
        run.begin_action();
        let live = run.live()?;
        let blind =
            |port| Stop::error(format!("{} is not captured, so it cannot measure", topology.label(port)));
        let ports = ports.iter().map(|&port| live.port(port).cloned().ok_or_else(|| blind(port)));
        let ports = ports.collect::<Outcome<Vec<_>>>()?;
        Ok(Bench { generator: live.lab().generator(&ports)?, ports, wait })
    }

    /// `count` frames at `rate`, from the first port to the second.
    fn plan<'a>(&self, frame: &'a [u8], count: u32, rate: f64) -> Trial<'a> {
        let length = Duration::try_from_secs_f64(f64::from(count) / rate).unwrap_or(Duration::MAX);
        let limit = length.saturating_add(length / 10).saturating_add(Duration::from_millis(50));
        Trial {
            from: 0,
            to: 1,
            frame,
            counting: None,
            count,
            rate,
            limit,
            wait: self.wait,
            wait_in_full: false,
        }
    }

    /// A trial that would outlast the case is not begun.
    fn trial(&mut self, run: &mut Run, trial: &Trial) -> Outcome<Tally> {
        if f64::from(trial.count) / trial.rate + trial.wait.as_secs_f64() > run.time_left().as_secs_f64() {
            return Err(Stop::Inconclusive(
                "the next trial would outlast the case; raise its `timeout`".into(),
            ));
        }
        let tally = self.generator.run(trial)?;
        // This also finds a device that has died.
        run.wait_until(run.now())?;
        if tally.sent == 0 {
            let (port, size) = (&self.ports[trial.from], trial.frame.len() + 4);
            let causes = "its link is down, or the far end's MTU is too small";
            return Err(Stop::Inconclusive(format!("{port} could send no frame of {size} bytes: {causes}")));
        }
        run.stimulated();
        Ok(tally)
    }
}

/// A quantity that must be above zero.
fn positive(arguments: &Value, key: &str, unit: Unit, default: f64) -> Parsed<f64> {
    let Some(given) = arguments.get(key) else { return Ok(default) };
    Some(given.quantity(unit)?)
        .filter(|&value| value > 0.0)
        .ok_or_else(|| given.error(format!("`{key}` must be above zero")))
}

/// A UDP frame of `size` bytes with its checksum, to the echo port as in RFC 2544 appendix C.
fn test_frame(run: &Run, mut fields: Vec<(&str, String)>, headers: usize, size: usize) -> Outcome<Vec<u8>> {
    let pattern =
        (0..size - 4 - headers).map(|place| if place < wireproof_lab::TAG_LENGTH { 0 } else { place as u8 });
    fields.extend([("udp.sport", "49184".into()), ("udp.dport", "7".into())]);
    fields.push(("udp.payload", pattern.map(|byte| format!("{byte:02x}")).collect()));
    let fields = fields.iter().map(|(name, text)| (*name, text.as_str()));
    run.instance.layouts().build_text(fields).map_err(Stop::error)
}
