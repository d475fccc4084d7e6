//! The frames of a running case: the journal of all that was seen, and the tasks that send more.
//!
//! A check sees the frames that came after the latest action, and after what earlier checks on the same
//! port have passed over. So an answer is not missed for coming before its `await` began.

use std::collections::HashMap;
use std::time::Duration;

use wireproof_judge::Mark;
use wireproof_report::run::Event;

use super::{Frame, Outcome, Run, Stop};
use crate::data::{Parsed, Pattern, Quantity, Shape, Unit, Value};
use crate::fields;
use crate::format::instance::Instance;
use crate::format::topology::{PortId, Role};

/// How long a frame may take to arrive, beyond the links' own delay.
const ARRIVAL: Duration = Duration::from_secs(2);
/// The length to which hardware pads a frame.
const PADDED: usize = 60;

pub(super) struct Journal {
    /// Each port's frames, and how many of them checks have passed over.
    ports: Vec<(Vec<Frame>, usize)>,
    visible_from: Duration,
    /// Frames that were sent and not yet seen to arrive, padded, with their ports.
    in_flight: HashMap<Vec<u8>, Vec<PortId>>,
    last_taken: Option<Frame>,
    /// The ports that the case has taken down.
    down: Vec<PortId>,
}

impl Journal {
    pub fn new(ports: usize) -> Journal {
        Journal {
            ports: vec![Default::default(); ports],
            visible_from: Duration::ZERO,
            in_flight: HashMap::new(),
            last_taken: None,
            down: Vec::new(),
        }
    }
}

/// Which frames an operation is about.
#[derive(Clone, Debug)]
pub struct Filter {
    pub ports: Vec<PortId>,
    /// `None` for both ways.
    pub outgoing: Option<bool>,
    pub pattern: Pattern,
}

/// Sends frames while the procedure waits for something else.
pub struct Task {
    pub name: String,
    pub trigger: Trigger,
    pub port: PortId,
    /// The fields, expanded anew for each frame.
    pub frame: Value,
    pub left: u64,
}

pub enum Trigger {
    Clock { next: Duration, period: Duration },
    Frame { filter: Filter, binding: Value },
}

impl Filter {
    /// Reads the keys `port`, `direction` and `match`.
    pub fn read(instance: &Instance, arguments: &Value) -> Parsed<Filter> {
        let topology = &instance.topology;
        let ports = match arguments["port"].items() {
            [] => vec![topology.port_or_tester(arguments)?],
            names => names.iter().map(|name| topology.port(name)).collect::<Parsed<_>>()?,
        };
        let direction = arguments["direction"].text();
        let pattern = fields::pattern(instance.layouts(), &arguments["match"])?;
        Ok(Filter { ports, outgoing: (direction != "any").then_some(direction == "out"), pattern })
    }

    pub fn accepts(&self, instance: &Instance, frame: &Frame) -> bool {
        self.ports.contains(&frame.port)
            && self.outgoing.is_none_or(|outgoing| outgoing == frame.outgoing)
            && self.pattern.accepts(&fields::decode(instance.layouts(), &frame.bytes))
    }
}

pub(crate) fn time_value(time: Duration) -> Value {
    Value::new(Quantity::new(time.as_micros() as f64 / 1e6, Unit::Time))
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().max(PADDED), 0);
    padded
}

impl Run<'_> {
    /// A frame's fields, with its `time` and `port`.
    pub fn fields(&self, frame: &Frame) -> Value {
        let mut fields = fields::decode(self.instance.layouts(), &frame.bytes);
        fields.set("time", time_value(frame.time));
        fields.set("port", Value::new(self.topology().label(frame.port)));
        fields
    }

    pub fn note_frame(&mut self, what: &str, frame: &Frame) {
        self.event(Event {
            time: frame.time.as_secs_f64(),
            text: format!("{what} {}", self.instance.layouts().dissect(&frame.bytes).summary()),
            file: self.world.capture_file(frame.port),
            frame: Some(frame.number),
        });
    }

    /// Every frame that has crossed a port so far.
    pub fn frames(&self, port: PortId) -> &[Frame] {
        &self.journal.ports[port].0
    }

    /// The frame that the latest check took, if it took one.
    pub fn last_frame(&self) -> Option<&Frame> {
        self.journal.last_taken.as_ref()
    }

    /// Hides earlier frames from later checks.
    pub fn overlook_before(&mut self, time: Duration) {
        self.journal.visible_from = time;
    }

    /// Builds a frame whose source is a port, unless its fields say otherwise.
    pub fn build_frame(&self, port: PortId, fields: &Value) -> Outcome<Vec<u8>> {
        let layouts = self.instance.layouts();
        let overrides = |name: &str| layouts.resolve(name).is_ok_and(|id| layouts.field(id).is_computed());
        if fields.entries().iter().any(|entry| overrides(&entry.key)) {
            self.world.permit_malformed()?;
        }
        Ok(fields::build(layouts, &self.with_source(port, fields))?)
    }

    /// The fields, with the port's MAC address as the source if they name none.
    pub fn with_source(&self, port: PortId, fields: &Value) -> Value {
        let mut fields = fields.clone();
        if !fields.entries().iter().any(|entry| entry.key.eq_ignore_ascii_case("eth.src")) {
            fields.set("eth.src", Value::new(self.world.identity(port).1));
        }
        fields
    }

    pub fn set_link(&mut self, port: PortId, up: bool) -> Outcome {
        self.journal.down.retain(|&other| other != port);
        self.journal.down.extend((!up).then_some(port));
        let (now, mark) = (self.now(), if up { Mark::LinkUp } else { Mark::LinkDown });
        let ends = [Some(port), self.topology().ports[port].peer].into_iter().flatten();
        self.marks.extend(ends.map(|end| (end, now, mark)));
        self.world.set_link(port, up)
    }

    fn is_down(&self, port: PortId) -> bool {
        self.journal.down.iter().any(|&down| down == port || self.topology().ports[port].peer == Some(down))
    }

    /// Sends a frame. If its arrival can be seen, the case cannot pass without it.
    pub fn send(&mut self, port: PortId, bytes: &[u8]) -> Outcome {
        let topology = self.topology();
        if self.is_down(port) {
            return Err(Stop::Inconclusive(format!(
                "a frame from {} never arrived: its link is down",
                topology.label(port)
            )));
        }
        self.world.send(port, bytes)?;
        self.note(format!(
            "{} sent {}",
            topology.label(port),
            self.instance.layouts().dissect(bytes).summary()
        ));
        let witnessed = |far: PortId| match topology.nodes[topology.ports[far].node].role {
            Role::Switch => (0..topology.ports.len()).any(|other| self.witnesses(other, port)),
            _ => self.world.observes(far),
        };
        if topology.ports[port].peer.is_none_or(witnessed) {
            self.journal.in_flight.entry(padded(bytes)).or_default().push(port);
        }
        Ok(())
    }

    /// Whether a frame seen at one port shows that what another sent has arrived. A switch does not.
    fn witnesses(&self, port: PortId, sender: PortId) -> bool {
        let node = &self.topology().nodes[self.topology().ports[port].node];
        let is_peer = self.topology().ports[sender].peer == Some(port);
        port != sender
            && self.world.observes(port)
            && node.role != Role::Switch
            && (is_peer || node.role == Role::Dut)
    }

    /// Waits until all that was sent has arrived. Loss is excused only where a link is declared lossy.
    pub fn confirm_arrival(&mut self) -> Outcome {
        let links = self.topology().links.iter().map(|link| link.quality);
        let deadline = self.now() + ARRIVAL + links.clone().map(|link| link.delay + link.jitter).sum();
        while !self.journal.in_flight.is_empty() && self.pump(deadline, false)? < deadline {}
        match std::mem::take(&mut self.journal.in_flight).into_iter().min() {
            Some((bytes, ports)) if !links.clone().any(|link| link.loss > 0.0) => {
                let (from, frame) =
                    (self.topology().label(ports[0]), self.instance.layouts().dissect(&bytes).summary());
                Err(Stop::Inconclusive(format!("a frame from {from} never arrived: {frame}")))
            }
            _ => Ok(()),
        }
    }

    /// Lets time pass, with the tasks at work, until every frame up to `time` is in the journal.
    pub fn wait_until(&mut self, time: Duration) -> Outcome {
        while self.pump(time, true)? < time {}
        Ok(())
    }

    /// Takes the first frame that a check may see and the filter accepts, if one comes by `deadline`.
    pub fn take_frame(&mut self, filter: &Filter, deadline: Duration) -> Outcome<Option<Frame>> {
        if let Some(&blind) = filter.ports.iter().find(|&&port| !self.world.observes(port)) {
            return Err(Stop::Inconclusive(format!(
                "frames at {} are not captured",
                self.topology().label(blind)
            )));
        }
        self.journal.last_taken = None;
        let mut complete = false;
        loop {
            let earliest = |&port: &PortId| {
                let (frames, passed) = &self.journal.ports[port];
                frames.get(*passed).filter(|frame| frame.time <= deadline)
            };
            match filter.ports.iter().filter_map(earliest).min_by_key(|frame| frame.time).cloned() {
                Some(frame) => {
                    self.journal.ports[frame.port].1 += 1;
                    if frame.time >= self.journal.visible_from && filter.accepts(self.instance, &frame) {
                        self.journal.last_taken = Some(frame.clone());
                        return Ok(Some(frame));
                    }
                }
                None if complete => return Ok(None),
                None => complete = self.pump(deadline, true)? >= deadline,
            }
        }
    }

    /// The frames that a filter accepts, from the start of the step before this one.
    pub fn stimuli(&self, filter: &Filter) -> Vec<Frame> {
        let frames = filter.ports.iter().flat_map(|&port| self.frames(port));
        frames
            .filter(|frame| frame.time >= self.step.previous_start && filter.accepts(self.instance, frame))
            .cloned()
            .collect()
    }

    /// Takes in what has come, waiting at most until `limit`. Returns a time up to which the journal
    /// is now complete.
    fn pump(&mut self, limit: Duration, with_clocks: bool) -> Outcome<Duration> {
        self.check_deadline()?;
        let mut until = limit.min(self.deadline);
        for index in (0..self.tasks.len()).filter(|_| with_clocks) {
            let now = self.now();
            let Task { trigger: Trigger::Clock { next, period }, left: 1.., port, .. } =
                &mut self.tasks[index]
            else {
                continue;
            };
            let (due, port) = (*next <= now, *port);
            if due {
                *next = (*next + *period).max(now + *period / 2);
            }
            until = until.min(*next);
            if due {
                self.fire(index, port)?;
            }
        }
        let asked = self.now();
        let frames = self.world.receive(until)?;
        let complete = if frames.is_empty() { until.max(asked) } else { asked };
        frames.into_iter().try_for_each(|frame| self.take_in(frame))?;
        Ok(complete)
    }

    fn take_in(&mut self, frame: Frame) -> Outcome {
        if !frame.outgoing && !self.journal.in_flight.is_empty() {
            let key = padded(&frame.bytes);
            let senders = self.journal.in_flight.get(&key).map_or(&[][..], Vec::as_slice);
            if let Some(index) = senders.iter().position(|&sender| self.witnesses(frame.port, sender)) {
                self.journal.in_flight.entry(key).or_default().swap_remove(index);
                self.journal.in_flight.retain(|_, senders| !senders.is_empty());
                self.stimulated();
            }
        }
        for index in 0..self.tasks.len() {
            if let Task { trigger: Trigger::Frame { filter, binding }, left: 1.., .. } = &self.tasks[index]
                && filter.accepts(self.instance, &frame)
            {
                self.bind(&binding.clone(), self.fields(&frame));
                self.fire(index, frame.port)?;
            }
        }
        self.journal.ports[frame.port].0.push(frame);
        Ok(())
    }

    fn fire(&mut self, task: usize, port: PortId) -> Outcome {
        if self.is_down(port) {
            return Ok(());
        }
        self.tasks[task].left -= 1;
        let bytes = self.build_frame(port, &Shape::Frame.resolve(&self.tasks[task].frame, &self.scope)?)?;
        self.send(port, &bytes)
    }
}
