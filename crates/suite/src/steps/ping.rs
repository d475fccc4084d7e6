//! Flood pings, built and sent as frames, so that no `ping` program is needed.
//!
//! Each burst is answered or given up before the next begins, and the operation ends with nothing
//! still on its way. An unanswered ping is no verdict on a device: that is left to the checks.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use wireproof_wire::Mac;

use super::{Effect, Kind};
use crate::data::{Key, Shape, Value};
use crate::fields;
use crate::format::topology::{PortId, Role};
use crate::run::{Filter, Outcome, Run};

const MAX_COUNT: u64 = 1000;
/// The largest payload that an IPv4 packet has room for.
const MAX_SIZE: u64 = 65_507;
/// The wait for each burst after one has gone unanswered. The full wait is made up for at the end.
const HURRIED: Duration = Duration::from_millis(20);

pub(super) static PING: Kind = Kind {
    key: "ping",
    about: "Has each host in turn send a burst of echo requests to each other, and waits for the replies",
    shape: Shape::Record(&[
        Key::optional("from", Shape::List(&Shape::Port), "The pingers; by default every tester interface"),
        Key::optional("to", Shape::List(&Shape::Port), "Whom they ping; by default every tester interface"),
        Key::optional("absent", Shape::List(&Shape::Text), "Addresses that nobody has, asked for by ARP"),
        Key::optional("count", Shape::Integer, "The frames of one burst; 5 by default"),
        Key::optional(
            "patterns",
            Shape::List(&Shape::Text),
            "Hexadecimal fillings, one for each burst in turn",
        ),
        Key::optional("sizes", Shape::List(&Shape::Integer), "Bytes of payload, likewise; 56 by default"),
        Key::optional("arp", Shape::Boolean, "False pings a present host without asking for it first"),
        Key::optional("within", Shape::Duration, "The wait for a burst's replies; 1s by default"),
    ]),
    effect: Effect::Stimulus,
    run: ping,
};

#[derive(Clone, Copy)]
struct Host {
    port: PortId,
    mac: Mac,
    address: Ipv4Addr,
}

struct Pinger<'r, 'a> {
    run: &'r mut Run<'a>,
    count: u64,
    within: Duration,
    /// Whether any wait has run out.
    late: bool,
}

fn ping(run: &mut Run, arguments: &Value) -> Outcome {
    let (from, to) = (hosts(run, &arguments["from"])?, hosts(run, &arguments["to"])?);
    let address = |item: &Value| {
        item.text().trim().parse().map_err(|_| item.error(format!("`{item}` is not an IPv4 address")))
    };
    let absent: Vec<Ipv4Addr> = arguments["absent"].items().iter().map(address).collect::<Result<_, _>>()?;
    let patterns = or_default(&arguments["patterns"], "00".to_owned(), pattern)?;
    let sizes = or_default(&arguments["sizes"], 56, |size| bounded(size, 0, MAX_SIZE))?;
    let count = arguments.get("count").map_or(Ok(5), |count| bounded(count, 1, MAX_COUNT))?;
    let within = arguments.get("within").map_or(Ok(Duration::from_secs(1)), Value::duration)?;
    let asks = arguments.get("arp").map_or(Ok(true), Value::boolean)?;
    // A later step starts further on, so that a pair of hosts does not always get the same payload.
    let mut payloads = (patterns.iter().cycle().zip(sizes.iter().cycle()))
        .skip(run.result.steps.len().saturating_sub(1))
        .map(|(pattern, &size)| pattern.chars().cycle().take(2 * size as usize).collect::<String>());

    run.begin_action();
    // Numbered on from the frames so far, so that no two bursts of a case are alike.
    let mut id = from.iter().map(|host| run.frames(host.port).len()).sum::<usize>() as u16;
    let (mut pinger, mut sent, mut answered) = (Pinger { run, count, within, late: false }, 0, 0);
    for &source in &from {
        let others: Vec<Host> = to.iter().copied().filter(|host| host.port != source.port).collect();
        for (&target, payload) in others.iter().zip(&mut payloads) {
            if asks {
                pinger.resolve(source, target)?;
            }
            id = id.wrapping_add(1);
            answered += pinger.burst(source, target, id, &payload)?;
            sent += count;
        }
        for &address in &absent {
            pinger.seek(source, address, &others)?;
        }
    }
    if pinger.late {
        run.wait_until(run.now() + within)?;
    }
    if answered > 0 {
        run.stimulated();
    }
    run.note(format!("{answered} of {sent} pings were answered"));
    if answered < sent {
        run.doubt(format!("{} of {sent} pings were not answered in time", sent - answered));
    }
    Ok(())
}

fn hosts(run: &Run, names: &Value) -> Outcome<Vec<Host>> {
    let topology = run.topology();
    let ports: Vec<PortId> = match names.items() {
        [] => topology.with_role(Role::Tester).flat_map(|node| topology.nodes[node].ports.clone()).collect(),
        names => names.iter().map(|name| topology.port(name)).collect::<Result<_, _>>()?,
    };
    let host = |port| {
        let address = run.settings.addresses(topology, port)?.iter().find_map(|net| match net.addr() {
            IpAddr::V4(address) => Some(address),
            IpAddr::V6(_) => None,
        });
        let none = || names.error(format!("{} has no IPv4 address to ping with", topology.label(port)));
        Ok(Host { port, mac: run.world.identity(port).1, address: address.ok_or_else(none)? })
    };
    ports.into_iter().map(host).collect()
}

fn or_default<T>(list: &Value, default: T, read: impl Fn(&Value) -> Outcome<T>) -> Outcome<Vec<T>> {
    if list.items().is_empty() { Ok(vec![default]) } else { list.items().iter().map(read).collect() }
}

fn bounded(number: &Value, least: u64, most: u64) -> Outcome<u64> {
    let within = Some(number.integer()?).filter(|value| (least..=most).contains(value));
    Ok(within.ok_or_else(|| number.error(format!("this lies between {least} and {most}")))?)
}

fn pattern(source: &Value) -> Outcome<String> {
    let text = source.text().trim().to_lowercase();
    let digits = text.strip_prefix("0x").unwrap_or(&text);
    if digits.is_empty() || digits.len() % 2 == 1 || !digits.chars().all(|c| c.is_ascii_hexdigit()) {
        return Err(source
            .error(format!("`{source}` is not whole bytes in hexadecimal, as `aa55` is"))
            .into());
    }
    Ok(digits.to_owned())
}

fn request(source: Host, address: Ipv4Addr) -> Value {
    Value::map([
        ("arp.op", Value::new("request")),
        ("arp.sha", Value::new(source.mac)),
        ("arp.spa", Value::new(source.address)),
        ("arp.tpa", Value::new(address)),
    ])
}

impl Pinger<'_, '_> {
    /// Asks for a host that is there, and waits for its answer.
    fn resolve(&mut self, source: Host, target: Host) -> Outcome {
        self.send(source, &[request(source, target.address)])?;
        let reply = Value::map([("arp.op", Value::new("reply")), ("arp.spa", Value::new(target.address))]);
        self.expect(source.port, &reply, self.deadline()).map(drop)
    }

    /// Asks for an address that nobody has, and waits until the others have heard it.
    fn seek(&mut self, source: Host, address: Ipv4Addr, others: &[Host]) -> Outcome {
        let request = request(source, address);
        self.send(source, &vec![request.clone(); self.count as usize])?;
        let deadline = self.deadline();
        for host in others {
            for _ in 0..self.count {
                self.expect(host.port, &request, deadline)?;
            }
        }
        let from = self.run.topology().label(source.port);
        self.run.note(format!("{from} asked {} times for the absent {address}", self.count));
        Ok(())
    }

    /// Returns how many of the requests were answered.
    fn burst(&mut self, source: Host, target: Host, id: u16, payload: &str) -> Outcome<u64> {
        let echo = |kind: &str, from: Host, to: Host| {
            Value::map([
                ("eth.dst", Value::new(to.mac)),
                ("ip.src", Value::new(from.address)),
                ("ip.dst", Value::new(to.address)),
                ("icmp.type", Value::new(kind)),
                ("icmp.id", Value::new(id)),
            ])
        };
        let numbered = |sequence: u64| {
            let mut request = echo("echo_request", source, target);
            request.set("icmp.seq", Value::new(sequence));
            request.set("icmp.payload", Value::new(payload));
            request
        };
        self.send(source, &(1..=self.count).map(numbered).collect::<Vec<_>>())?;
        let (mut reply, deadline) = (echo("echo_reply", target, source), self.deadline());
        let mut waiting: Vec<String> = (1..=self.count).map(|sequence| sequence.to_string()).collect();
        while !waiting.is_empty() {
            reply.set("icmp.seq", Value::list(waiting.iter().map(Value::new)));
            let Some(fields) = self.expect(source.port, &reply, deadline)? else { break };
            waiting.retain(|sequence| sequence != fields["icmp.seq"].text());
        }
        let answered = self.count - waiting.len() as u64;
        let [from, to] = [source, target].map(|host| self.run.topology().label(host.port));
        let (size, start) = (payload.len() / 2, &payload[..payload.len().min(16)]);
        self.run.note(format!(
            "{from} pinged {to} with {size} bytes of {start}: {answered} of {} replies",
            self.count
        ));
        Ok(answered)
    }

    /// Builds all the frames first, so that they leave back to back.
    fn send(&mut self, source: Host, frames: &[Value]) -> Outcome {
        let built = frames.iter().map(|fields| self.run.build_frame(source.port, fields));
        let built = built.collect::<Outcome<Vec<_>>>()?;
        built.iter().try_for_each(|bytes| self.run.world.send(source.port, bytes))
    }

    fn deadline(&self) -> Duration {
        self.run.now() + if self.late { self.within.min(HURRIED) } else { self.within }
    }

    /// The fields of the next frame to arrive that matches.
    fn expect(&mut self, port: PortId, pattern: &Value, deadline: Duration) -> Outcome<Option<Value>> {
        let pattern = fields::pattern(self.run.instance.layouts(), pattern)?;
        let frame =
            self.run.take_frame(&Filter { ports: vec![port], outgoing: Some(false), pattern }, deadline)?;
        self.late |= frame.is_none();
        Ok(frame.map(|frame| self.run.fields(&frame)))
    }
}
