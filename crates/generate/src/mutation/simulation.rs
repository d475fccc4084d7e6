//! A lab with no sockets: links that take a moment, devices that are models, and a clock that jumps.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use wireproof_suite::format::settings::Settings;
use wireproof_suite::format::topology::{NodeId, PortId, Role, Topology};
use wireproof_suite::run::{Frame, JudgeRequest, Judgement, Outcome, Peer, Stop, World};
use wireproof_wire::Mac;

/// The time that it takes to send a frame.
const LATENCY: Duration = Duration::from_micros(20);
/// A device falls silent after sending this many more frames than it has received, times its ports.
const MAX_SURPLUS: usize = 150;

/// Makes the device of a node with these addresses.
pub(crate) type Maker<'a> = &'a dyn Fn(&[Mac]) -> Outcome<Box<dyn Peer>>;
/// Judges each port's frames, up to a time.
pub(crate) type Referee<'a> =
    &'a dyn Fn(&JudgeRequest, &Topology, &[Vec<Frame>], Duration) -> Outcome<Judgement>;

pub(crate) struct Simulation<'a> {
    topology: &'a Topology,
    maker: Maker<'a>,
    referee: Referee<'a>,
    now: Duration,
    /// Each running device, with its node and the time of its start.
    devices: Vec<(NodeId, Duration, Box<dyn Peer>)>,
    captures: Vec<Vec<Frame>>,
    unread: Vec<Frame>,
    in_flight: VecDeque<(Duration, PortId, Arc<[u8]>)>,
    down: Vec<PortId>,
    credit: usize,
}

impl<'a> Simulation<'a> {
    pub fn new(topology: &'a Topology, maker: Maker<'a>, referee: Referee<'a>) -> Simulation<'a> {
        Simulation {
            topology,
            maker,
            referee,
            now: Duration::ZERO,
            devices: Vec::new(),
            captures: vec![Vec::new(); topology.ports.len()],
            unread: Vec::new(),
            in_flight: VecDeque::new(),
            down: Vec::new(),
            credit: MAX_SURPLUS,
        }
    }

    fn capture(&mut self, port: PortId, outgoing: bool, bytes: Arc<[u8]>) {
        let frame =
            Frame { port, number: self.captures[port].len() as u64 + 1, time: self.now, outgoing, bytes };
        self.captures[port].push(frame.clone());
        self.unread.push(frame);
    }

    fn transmit(&mut self, port: PortId, bytes: Arc<[u8]>) {
        let far = self.topology.ports[port].peer;
        if let Some(far) = far.filter(|far| !self.down.contains(far) && !self.down.contains(&port)) {
            self.capture(port, true, bytes.clone());
            self.in_flight.push_back((self.now + LATENCY, far, bytes));
        }
    }

    /// Carries out the next event, if there is one by `deadline`. A device acts before it receives.
    fn step(&mut self, deadline: Duration) -> Outcome<bool> {
        let due = self
            .devices
            .iter()
            .enumerate()
            .filter_map(|(at, (_, start, peer))| Some((*start + peer.next()?, at)));
        let (due, arrival) =
            (due.min().filter(|_| self.credit > 0), self.in_flight.front().map(|frame| frame.0));
        if let Some((time, at)) = due.filter(|&(time, _)| time <= arrival.unwrap_or(deadline).min(deadline)) {
            self.now = self.now.max(time);
            let (node, _, peer) = &mut self.devices[at];
            let ports = &self.topology.nodes[*node].ports;
            for (port, bytes) in peer.act()? {
                self.credit = self.credit.saturating_sub(1);
                self.transmit(ports[port], bytes.into());
            }
        } else if let Some((time, port, bytes)) = self.in_flight.pop_front_if(|frame| frame.0 <= deadline) {
            self.now = self.now.max(time);
            self.capture(port, false, bytes.clone());
            let node = self.topology.ports[port].node;
            let ports = &self.topology.nodes[node].ports;
            for (_, start, peer) in
                self.devices.iter_mut().filter(|device| device.0 == node && self.credit > 0)
            {
                let own = ports.iter().take_while(|&&other| other != port).count();
                peer.receive(self.now - *start, own, &bytes)?;
            }
            self.credit += if self.credit > 0 && self.has_device(node) { ports.len() } else { 0 };
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

impl World for Simulation<'_> {
    fn now(&self) -> Duration {
        self.now
    }

    fn receive(&mut self, deadline: Duration) -> Outcome<Vec<Frame>> {
        while self.unread.is_empty() && self.step(deadline)? {}
        if self.unread.is_empty() {
            self.now = self.now.max(deadline);
        }
        Ok(std::mem::take(&mut self.unread))
    }

    fn send(&mut self, port: PortId, bytes: &[u8]) -> Outcome {
        self.transmit(port, bytes.into());
        Ok(())
    }

    fn observes(&self, _port: PortId) -> bool {
        true
    }

    fn identity(&self, port: PortId) -> (String, Mac) {
        (self.topology.ports[port].name.clone(), self.topology.ports[port].mac)
    }

    fn has_device(&self, node: NodeId) -> bool {
        self.topology.nodes[node].role == Role::Dut
    }

    fn start(&mut self, node: NodeId, _settings: &Settings) -> Outcome {
        let macs: Vec<Mac> =
            self.topology.nodes[node].ports.iter().map(|&port| self.identity(port).1).collect();
        self.devices.push((node, self.now, (self.maker)(&macs)?));
        Ok(())
    }

    fn stop(&mut self, node: NodeId) -> Outcome {
        self.devices.retain(|device| device.0 != node);
        Ok(())
    }

    fn configure(&mut self, _node: NodeId, _before: &Settings, _after: &Settings) -> Outcome {
        Err(Stop::Inconclusive("a model takes no settings".into()))
    }

    fn set_link(&mut self, port: PortId, up: bool) -> Outcome {
        while self.step(self.now)? {}
        self.down.retain(|&other| other != port);
        self.down.extend((!up).then_some(port));
        let ends = [Some(port), self.topology.ports[port].peer]
            .map(|end| end.map(|end| self.topology.ports[end].node));
        let mut touched = self.devices.iter_mut().filter(|device| ends.contains(&Some(device.0)));
        touched.try_for_each(|(_, start, peer)| peer.link(self.now - *start, up))
    }

    fn judge(&mut self, request: &JudgeRequest) -> Outcome<Judgement> {
        (self.referee)(request, self.topology, &self.captures, self.now)
    }
}
