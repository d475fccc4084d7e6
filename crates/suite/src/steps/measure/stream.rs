//! Test frames from one tester port, through the device, to another.

use std::net::IpAddr;
use std::time::Duration;

use wireproof_lab::{TAG_LENGTH, Tally, Trial, line_bits};
use wireproof_wire::Mac;

use super::search::{Attempt, Limit, highest_rate};
use super::{ATTEMPTS, Bench, HELD, positive, test_frame};
use crate::data::{Quantity, Unit, Value};
use crate::format::topology::PortId;
use crate::run::{Outcome, Run, Stop};

/// RFC 2544 section 9.1.
const SIZES: [usize; 7] = [64, 128, 256, 512, 1024, 1280, 1518];
const MAX_SIZE: usize = 9238;
/// How long a device may take to forward its first frame.
const LEARNING_TIME: Duration = Duration::from_secs(15);
/// A trial of fewer frames than this shows nothing.
const LEAST_FRAMES: f64 = 10.0;

pub(super) struct Stream {
    bench: Bench,
    ports: [PortId; 2],
    addresses: [IpAddr; 2],
    /// The device's own address if it routes, and else the far station's.
    next_hop: Mac,
    line_rate: f64,
    /// The length of a trial, in seconds.
    pub length: f64,
    pub sizes: Vec<usize>,
}

/// The stream's frames at one size.
pub(super) struct Load {
    frame: Vec<u8>,
    /// The frames a second that fill the line.
    pub full_rate: f64,
    labels: Vec<(&'static str, String)>,
}

impl Load {
    pub fn bit_rate(&self, frame_rate: f64) -> Quantity {
        Quantity::new((frame_rate * line_bits(self.frame.len()) as f64).round(), Unit::BitRate)
    }

    pub fn frame_rate(&self, bit_rate: f64) -> f64 {
        bit_rate / line_bits(self.frame.len()) as f64
    }

    pub fn record(&self, run: &mut Run, name: &str, figure: Quantity, note: Option<&str>) {
        run.record(name, figure, &self.labels, note.map(str::to_owned));
    }

    pub fn labels_with(&self, name: &'static str, value: String) -> Vec<(&'static str, String)> {
        [&self.labels[..], &[(name, value)]].concat()
    }

    fn size(&self) -> usize {
        self.frame.len() + 4
    }
}

impl Stream {
    pub fn open(run: &mut Run, arguments: &Value) -> Outcome<Stream> {
        let topology = run.topology();
        let ports = [topology.port(&arguments["from"])?, topology.port(&arguments["to"])?];
        let ipv6 = arguments["protocol"].text() == "IPv6";
        // The ranges that are set aside for benchmarks.
        let usual = if ipv6 { ["2001:2::2", "2001:2:0:1::2"] } else { ["198.18.0.2", "198.19.0.2"] };
        let mut addresses: [IpAddr; 2] = usual.map(|text| text.parse().expect("these are addresses"));
        for (address, port) in addresses.iter_mut().zip(ports) {
            let own = run.settings.addresses(topology, port)?;
            *address = own.iter().map(|net| net.addr()).find(|own| own.is_ipv6() == ipv6).unwrap_or(*address);
        }
        let least = (headers(addresses[0]) + TAG_LENGTH + 4).max(64);
        let size = |given: &Value| match given.integer()? as usize {
            size @ 64..=MAX_SIZE => Ok(size),
            _ => Err(given.error(format!("a frame size must be from 64 to {MAX_SIZE} bytes"))),
        };
        let given: Vec<usize> =
            arguments["frame-sizes"].items().iter().map(size).collect::<Result<_, _>>()?;
        let mut sizes: Vec<_> =
            if given.is_empty() { &SIZES } else { &given[..] }.iter().map(|&size| size.max(least)).collect();
        sizes.dedup();
        let mut stream = Stream {
            line_rate: positive(arguments, "line-rate", Unit::BitRate, 0.0)?,
            length: positive(arguments, "trial", Unit::Time, 1.0)?,
            bench: Bench::open(run, &ports, arguments)?,
            next_hop: station(run.world.identity(ports[1]).1),
            ports,
            addresses,
            sizes,
        };
        stream.find_path(run, least)?;
        Ok(stream)
    }

    fn frame(&self, run: &Run, from: usize, next_hop: Mac, size: usize) -> Outcome<Vec<u8>> {
        let [source, destination] =
            if self.addresses[0].is_ipv6() { ["ipv6.src", "ipv6.dst"] } else { ["ip.src", "ip.dst"] };
        let fields = vec![
            ("eth.src", station(run.world.identity(self.ports[from]).1).to_string()),
            ("eth.dst", next_hop.to_string()),
            (source, self.addresses[from].to_string()),
            (destination, self.addresses[1 - from].to_string()),
        ];
        test_frame(run, fields, headers(self.addresses[0]), size)
    }

    /// Lets the device learn both ends (RFC 2544 section 23), and finds whether it routes or bridges.
    fn find_path(&mut self, run: &mut Run, size: usize) -> Outcome {
        let [near, far] = self.ports.map(|port| station(run.world.identity(port).1));
        let router = run.topology().ports[self.ports[0]].peer.map(|peer| run.world.identity(peer).1);
        let (deadline, mut wait) = (run.now() + LEARNING_TIME + self.bench.wait, Duration::from_millis(10));
        let [from, to] = self.ports.map(|port| run.topology().label(port));
        while run.now() < deadline {
            self.bench.ports[1].send(&self.frame(run, 1, near, size)?)?;
            for next_hop in router.into_iter().chain([far]) {
                let frame = self.frame(run, 0, next_hop, size)?;
                let trial = Trial { wait, ..self.bench.plan(&frame, 1, 1000.0) };
                if self.bench.trial(run, &trial)?.received[1] == 1 {
                    self.next_hop = next_hop;
                    let how = if next_hop == far { "bridged" } else { "routed" };
                    run.note(format!("frames from {from} to {to} are {how}"));
                    return Ok(());
                }
            }
            wait = (wait * 2).min(self.bench.wait);
        }
        Err(Stop::Inconclusive(format!("no test frame from {from} reached {to}, either routed or bridged")))
    }

    pub fn load(&self, run: &Run, size: usize) -> Outcome<Load> {
        let protocol = if self.addresses[0].is_ipv6() { "IPv6" } else { "IPv4" };
        Ok(Load {
            frame: self.frame(run, 0, self.next_hop, size)?,
            full_rate: self.line_rate / line_bits(size - 4) as f64,
            labels: vec![("protocol", protocol.into()), ("frame-size", size.to_string())],
        })
    }

    /// How many frames a trial at `rate` holds.
    pub fn count(&self, rate: f64) -> u32 {
        (rate * self.length).ceil() as u32
    }

    pub fn send(&mut self, run: &mut Run, load: &Load, count: u32, rate: f64) -> Outcome<Tally> {
        let tally = self.bench.trial(run, &self.bench.plan(&load.frame, count, rate))?;
        let Tally { sent, offered, duplicates, tester_drops, .. } = tally;
        let (size, rate, lost) = (load.size(), load.bit_rate(offered), sent - tally.received[1]);
        run.note(format!(
            "sent {sent} frames of {size} bytes at {rate}: {lost} lost, {duplicates} duplicated, \
             {tester_drops} dropped by the tester"
        ));
        Ok(tally)
    }

    /// A trial whose figures mean nothing at a lower rate. If the tester cannot keep it up, the case is in doubt.
    pub fn send_in_full(
        &mut self,
        run: &mut Run,
        load: &Load,
        count: u32,
        rate: f64,
    ) -> Outcome<Option<Tally>> {
        // The time of a short burst says little of its rate, so it gets a millisecond's grace.
        let is_held =
            |tally: &Tally| f64::from(count) / tally.offered <= f64::from(count) / (rate * HELD) + 1e-3;
        for _ in 0..ATTEMPTS {
            let tally = self.send(run, load, count, rate)?;
            if is_held(&tally) && tally.tester_drops == 0 {
                return Ok(Some(tally));
            }
        }
        let (rate, size) = (load.bit_rate(rate), load.size());
        run.doubt(format!(
            "the generator was the limit: it could not carry {rate} in frames of {size} bytes"
        ));
        Ok(None)
    }

    /// RFC 2544 section 26.1: the highest frame rate at which no frame is lost.
    pub fn throughput(&mut self, run: &mut Run, load: &Load) -> Outcome<(f64, Limit)> {
        highest_rate(LEAST_FRAMES / self.length, load.full_rate, |rate| {
            let Tally { sent, offered, received, tester_drops, .. } =
                self.send(run, load, self.count(rate), rate)?;
            Ok(match sent - received[1] {
                0 => Attempt::Coped { offered },
                lost => Attempt::Lost {
                    managed: offered * f64::from(received[1]) / f64::from(sent),
                    ours: tester_drops >= lost.into(),
                },
            })
        })
    }
}

/// The address of the station that a port plays. It is not the port's own, so that the tester's kernel drops
/// bridged frames at once, where taking them through its IP stack would cost a quarter of the generator's speed.
fn station(Mac(mut address): Mac) -> Mac {
    address[0] = (address[0] | 0x02) ^ 0x08;
    Mac(address)
}

/// The bytes before the UDP payload.
fn headers(address: IpAddr) -> usize {
    14 + if address.is_ipv6() { 40 } else { 20 } + 8
}
