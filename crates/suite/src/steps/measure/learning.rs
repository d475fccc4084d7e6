//! The address benchmarks of RFC 2889 sections 5.7 and 5.8.
//!
//! Frames from many addresses enter at the learning port. Then the test port sends a frame to each. All must
//! reach the learning port and none the monitor, where a frame shows that the switch had to flood.

use std::time::Duration;

use wireproof_lab::{Counting, Tally, Trial};
use wireproof_wire::Mac;

use super::search::{Attempt, Limit, highest_rate, largest};
use super::{Bench, WAIT, positive, test_frame};
use crate::data::{Key, Quantity, Shape, Unit, Value};
use crate::run::{Outcome, Run, Stop};
use crate::steps::{Effect, Kind};

const MAX_ADDRESSES: f64 = (1 << 24) as f64;
/// The positions of the ports in the bench.
const TEST: usize = 0;
const LEARNING: usize = 1;
const MONITOR: usize = 2;

macro_rules! table_keys {
    ($($own:expr),*) => {
        Shape::Record(&[
            Key::required("learning", Shape::Port, "The tester port behind which the addresses are"),
            Key::required("test", Shape::Port, "The tester port that sends to them"),
            Key::required("monitor", Shape::Port, "A tester port that only flooded frames reach"),
            Key::required("addresses", Shape::Integer, "The most addresses to offer"),
            Key::required("forget", Shape::Steps, "The operations that empty the switch's table"),
            Key::optional("rate", Shape::Quantity(Unit::FrameRate), "A rate that is safe; 10000fps by default"),
            WAIT,
            $($own),*
        ])
    };
}

pub(crate) static ADDRESS_CAPACITY: Kind = Kind {
    key: "address-capacity",
    about: "Measures `capacity`: the most addresses that a switch holds without flooding",
    shape: table_keys!(),
    effect: Effect::Measurement,
    run: capacity,
};

pub(crate) static LEARNING_RATE: Kind = Kind {
    key: "learning-rate",
    about: "Measures `learning`: the highest rate at which a switch learns every new address",
    shape: table_keys!(Key::required("max-rate", Shape::Quantity(Unit::FrameRate), "The most to offer")),
    effect: Effect::Measurement,
    run: learning_rate,
};

struct Table<'a> {
    bench: Bench,
    forget: &'a Value,
    addresses: u32,
    safe_rate: f64,
    /// Each round has addresses of its own, so that none can pass on what an earlier one taught.
    round: u8,
}

/// What one round showed.
struct Round {
    /// The rate at which the addresses were offered.
    offered: f64,
    /// How many of them the switch held.
    held: u32,
    tester_dropped: bool,
}

impl<'a> Table<'a> {
    fn open(run: &mut Run, arguments: &'a Value) -> Outcome<Table<'a>> {
        let port = |key| run.topology().port(&arguments[key]);
        let ports = [port("test")?, port("learning")?, port("monitor")?];
        let addresses = positive(arguments, "addresses", Unit::None, 0.0)?;
        if addresses >= MAX_ADDRESSES {
            return Err(arguments["addresses"].error(format!("this must be below {MAX_ADDRESSES}")).into());
        }
        Ok(Table {
            safe_rate: positive(arguments, "rate", Unit::FrameRate, 10_000.0)?,
            bench: Bench::open(run, &ports, arguments)?,
            forget: &arguments["forget"],
            addresses: addresses as u32,
            round: 0,
        })
    }

    /// Sends from the learning port to the test port, or the other way, with the round's addresses.
    fn send(&mut self, run: &mut Run, from: usize, count: u32, rate: f64) -> Outcome<Tally> {
        let (fixed, first) = (Mac(self.bench.ports[TEST].mac()), Mac([0x06, 0x28, self.round, 0, 0, 0]));
        let (source, destination, to, counting) = match from {
            LEARNING => (first, fixed, TEST, Counting::Source),
            _ => (fixed, first, LEARNING, Counting::Destination),
        };
        let fields = vec![
            ("eth.src", source.to_string()),
            ("eth.dst", destination.to_string()),
            ("ip.src", "198.18.0.2".into()),
            ("ip.dst", "198.19.0.2".into()),
        ];
        let frame = test_frame(run, fields, 42, 64)?;
        let plan = self.bench.plan(&frame, count, rate);
        // Every address must be sent, however slow the tester is.
        let trial = Trial {
            from,
            to,
            counting: Some(counting),
            limit: run.time_left(),
            wait_in_full: from == TEST,
            ..plan
        };
        self.bench.trial(run, &trial)
    }

    /// A frame to an unknown address must reach the monitor, or its silence would show nothing. That frame
    /// also teaches the switch where the test port is.
    fn await_flooding(&mut self, run: &mut Run) -> Outcome {
        let deadline = run.now() + Duration::from_secs(60).min(run.time_left());
        let mut pause = Duration::from_millis(5);
        while run.now() < deadline {
            let received = self.send(run, TEST, 1, self.safe_rate)?.received;
            if received[MONITOR] > 0 && received[LEARNING] > 0 {
                return Ok(());
            }
            run.wait_until(run.now() + pause)?;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
        Err(Stop::Inconclusive(
            "frames to unknown addresses do not reach the learning and monitor ports".into(),
        ))
    }

    fn round(&mut self, run: &mut Run, count: u32, rate: f64) -> Outcome<Round> {
        run.perform(self.forget)?;
        self.round = self.round.wrapping_add(1);
        self.await_flooding(run)?;
        let taught = self.send(run, LEARNING, count, rate)?;
        let tested = self.send(run, TEST, count, self.safe_rate)?;
        let (arrived, flooded) = (tested.received[LEARNING], tested.received[MONITOR]);
        run.note(format!(
            "offered {count} addresses at {:.0}fps; of the frames to them, {arrived} arrived and {flooded} were flooded",
            taught.offered
        ));
        let tester_dropped = tested.tester_drops + taught.tester_drops > 0;
        Ok(Round {
            offered: taught.offered,
            held: if tester_dropped { 0 } else { arrived.saturating_sub(flooded) },
            tester_dropped,
        })
    }
}

const TESTER_LIMIT: &str = "the generator was the limit, not the device";

fn capacity(run: &mut Run, arguments: &Value) -> Outcome {
    let mut table = Table::open(run, arguments)?;
    let mut note = Some("the device held all the addresses that were offered");
    let held = largest(table.addresses, |count| {
        let round = table.round(run, count, table.safe_rate)?;
        if round.held < count {
            note = round.tester_dropped.then_some(TESTER_LIMIT);
        }
        Ok(round.held == count)
    })?;
    run.record("capacity", Quantity::new(held.into(), Unit::None), &[], note.map(str::to_owned));
    Ok(())
}

fn learning_rate(run: &mut Run, arguments: &Value) -> Outcome {
    let (mut table, most) =
        (Table::open(run, arguments)?, positive(arguments, "max-rate", Unit::FrameRate, 0.0)?);
    let count = table.addresses;
    if table.round(run, count, table.safe_rate.min(most))?.held < count {
        return Err(Stop::Inconclusive(format!(
            "the device does not hold {count} addresses even at the safe rate; lower `addresses` or `rate`"
        )));
    }
    let (rate, limit) = highest_rate(table.safe_rate.min(most), most, |rate| {
        let Round { offered, held, tester_dropped } = table.round(run, count, rate)?;
        let managed = offered * f64::from(held) / f64::from(count);
        Ok(if held == count {
            Attempt::Coped { offered }
        } else {
            Attempt::Lost { managed, ours: tester_dropped }
        })
    })?;
    let note = match limit {
        Limit::Device => None,
        Limit::Ceiling => Some("the device learnt at the highest rate that was asked for".to_owned()),
        Limit::Tester => Some(TESTER_LIMIT.to_owned()),
    };
    run.record(
        "learning",
        Quantity::new(rate.round(), Unit::FrameRate),
        &[("addresses", count.to_string())],
        note,
    );
    Ok(())
}
