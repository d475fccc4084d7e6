//! The world of a real lab: its clock, its packet sockets and the devices that drivers run in it.

mod evidence;
mod templates;

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wireproof_base::{Finding, Level};
use wireproof_lab::{self as lab, Lab};
use wireproof_wire::Mac;

use super::batch::Job;
use super::device::Device;
use super::peer::Running;
use super::wiring::{interface_name, prefix};
use super::{Frame, Host, JudgeRequest, Judgement, Outcome, Output, Placement, Stop, World};
use crate::data::{Value, pattern};
use crate::format::settings::{self, Settings, Target};
use crate::format::topology::{NodeId, PortId, Role, Topology};

pub struct Live {
    lab: Lab,
    job: Arc<Job>,
    host: Arc<dyn Host>,
    /// The case's own folder.
    pub output: Output,
    /// The start of the case, on the clock of the frames.
    origin: Duration,
    devices: Vec<Device>,
    ports: Vec<Socket>,
    /// Each node's last reading of each state, and the record of their changes.
    states: HashMap<(NodeId, String), Value>,
    changes: BTreeMap<NodeId, String>,
    /// The latest settings of the nodes that have left the baseline.
    changed: HashMap<NodeId, Settings>,
    /// The models that run as devices, and the seed of the next.
    peers: HashMap<NodeId, Running>,
    seed: u64,
}

struct Socket {
    /// The interface's name in the lab.
    name: String,
    mac: Mac,
    capture: Option<lab::Port>,
    /// How many frames have been handed over.
    read: usize,
}

impl Live {
    /// Puts a case into a lab that was built from `built`.
    pub(super) fn new(
        lab: Lab,
        built: &Topology,
        placement: &Placement,
        job: Arc<Job>,
        host: Arc<dyn Host>,
        output: Output,
        seed: u64,
    ) -> Outcome<Live> {
        let topology = &job.instance.topology;
        let mut devices = Vec::new();
        for (id, node) in topology.nodes.iter().enumerate() {
            devices.push(Device::new(
                node.name.clone(),
                lab.node(&built.nodes[placement.nodes[id]].name)?,
                job.drivers[id].clone(),
            ));
        }
        let mut ports = Vec::new();
        for (port, &placed) in topology.ports.iter().zip(&placement.ports) {
            let name = interface_name(built, placed);
            let capture = lab.port(&built.nodes[built.ports[placed].node].name, &name).ok();
            let mac =
                capture.as_ref().map(lab::Port::mac).or_else(|| devices[port.node].node.mac(&name).ok());
            ports.push(Socket { name, mac: mac.map_or(port.mac, Mac), capture, read: 0 });
        }
        Ok(Live {
            lab,
            job,
            host,
            output,
            origin: lab::now(),
            devices,
            ports,
            states: HashMap::new(),
            changes: BTreeMap::new(),
            changed: HashMap::new(),
            peers: HashMap::new(),
            seed,
        })
    }

    pub fn lab(&self) -> &Lab {
        &self.lab
    }

    pub fn node(&self, node: NodeId) -> &lab::Node {
        &self.devices[node].node
    }

    /// The name by which the lab knows a port.
    pub fn interface(&self, port: PortId) -> &str {
        &self.ports[port].name
    }

    /// A port's packet socket, if it is captured.
    pub fn port(&self, port: PortId) -> Option<&lab::Port> {
        self.ports[port].capture.as_ref()
    }

    pub fn topology(&self) -> &Topology {
        &self.job.instance.topology
    }

    pub fn command(
        &mut self,
        node: NodeId,
        arguments: &[String],
        limit: Duration,
        observing: bool,
    ) -> Outcome<lab::Output> {
        // Only a driver vouches that a command changes nothing. A case's own could be anything.
        self.lab.permit(lab::Effect::Configure)?;
        self.devices[node].command(arguments, None, limit, observing)
    }

    /// A neutral state of a device, or why it could not be read.
    pub fn state(&mut self, node: NodeId, name: &Value) -> Outcome<Result<Value, String>> {
        let reading = self.devices[node].state(name)?;
        if let Ok(state) = &reading {
            let earlier = self.states.insert((node, name.to_string()), state.clone());
            if !earlier.is_some_and(|earlier| pattern::same(&earlier, state)) {
                let (time, text) = (self.now().as_secs_f64(), state.to_string());
                let _ = writeln!(
                    self.changes.entry(node).or_default(),
                    "{time:.3} {name} {}",
                    &text[..text.floor_char_boundary(4096)]
                );
            }
        }
        Ok(reading)
    }

    /// All of a node's logs so far, if it keeps any.
    pub fn log(&self, node: NodeId) -> Option<String> {
        let logs: Vec<Vec<u8>> = self.devices[node].logs().into_values().collect();
        (!logs.is_empty()).then(|| String::from_utf8_lossy(&logs.join(&b'\n')).into_owned())
    }

    fn interfaces(&self, node: NodeId) -> Vec<String> {
        let names = self.topology().nodes[node].ports.iter().map(|&port| self.ports[port].name.clone());
        names.filter(|name| name != "lo").collect()
    }

    /// Returns what would outlive the lab to the baseline, and has the drivers clean up.
    pub(super) fn clean_up(&mut self) -> Outcome {
        let mut outcomes = Vec::new();
        for node in 0..self.devices.len() {
            if let Some(changed) =
                self.changed.remove(&node).filter(|_| self.devices[node].outlives_the_lab())
            {
                outcomes.push(self.configure(node, &changed, &self.job.clone().instance.settings));
            }
            if self.devices[node].needs_cleanup() {
                outcomes.push(self.devices[node].stop());
            }
        }
        outcomes.into_iter().collect()
    }

    fn model(&self, node: NodeId) -> Option<&str> {
        self.job.drivers[node].as_ref()?.model()
    }

    fn start_model(&mut self, node: NodeId, model: &str) -> Outcome {
        let Topology { nodes, .. } = self.topology();
        let ports: Option<Vec<_>> = nodes[node].ports.iter().map(|&port| self.port(port).cloned()).collect();
        let ports = ports.ok_or_else(|| {
            Stop::error(format!("{} is not captured, so it cannot be a model", nodes[node].name))
        })?;
        if self.peers.contains_key(&node) {
            return Err(Stop::error(format!("{} has already been started", nodes[node].name)));
        }
        let macs: Vec<Mac> = ports.iter().map(|port| Mac(port.mac())).collect();
        self.seed = self.seed.wrapping_add(1);
        let peer =
            self.host.device(model, &self.job.instance.parameters, &macs, self.seed).map_err(Stop::error)?;
        self.peers.insert(node, Running::start(peer, &self.lab, ports));
        Ok(())
    }

    /// A DUT that dies has failed. A tester that dies is a fault of the lab.
    fn death(&self) -> Option<Stop> {
        self.devices.iter().zip(&self.topology().nodes).find_map(|(device, node)| {
            let message = device.death()?;
            Some(match node.role {
                Role::Dut if device.node.is_reachable() => Stop::Failed(Box::new(Finding {
                    level: Level::Must,
                    reference: "liveness".into(),
                    message,
                    file: None,
                    frame: None,
                })),
                _ => Stop::error(message),
            })
        })
    }
}

impl World for Live {
    fn now(&self) -> Duration {
        lab::now().saturating_sub(self.origin)
    }

    fn receive(&mut self, deadline: Duration) -> Outcome<Vec<Frame>> {
        let waiting =
            |socket: &Socket| socket.capture.as_ref().is_some_and(|capture| capture.len() > socket.read);
        while self.now() < deadline {
            let news = || (self.ports.iter().any(waiting) || self.death().is_some()).then_some(());
            if self.lab.wait(Instant::now() + deadline.saturating_sub(self.now()), news).is_some() {
                break;
            }
        }
        if let Some(stop) = self.death().or_else(|| self.peers.values_mut().find_map(Running::failure)) {
            return Err(stop);
        }
        let mut frames = Vec::new();
        for (port, socket) in self.ports.iter_mut().enumerate() {
            for frame in
                socket.capture.iter().flat_map(|capture| capture.frames(socket.read)).collect::<Vec<_>>()
            {
                socket.read += 1;
                let time = frame.time.saturating_sub(self.origin);
                frames.push(Frame {
                    port,
                    number: socket.read as u64,
                    time,
                    outgoing: frame.outgoing,
                    bytes: frame.data.into(),
                });
            }
        }
        Ok(frames)
    }

    fn send(&mut self, port: PortId, bytes: &[u8]) -> Outcome {
        let blind =
            || Stop::error(format!("{} is not captured, so it cannot send", self.topology().label(port)));
        Ok(self.port(port).ok_or_else(blind)?.send(bytes)?)
    }

    fn permit_malformed(&self) -> Outcome {
        Ok(self.lab.permit(lab::Effect::Malformed)?)
    }

    fn observes(&self, port: PortId) -> bool {
        self.port(port).is_some()
    }

    fn identity(&self, port: PortId) -> (String, Mac) {
        let Socket { name, mac, .. } = &self.ports[port];
        (self.node(self.topology().ports[port].node).interface(name).to_owned(), *mac)
    }

    fn has_device(&self, node: NodeId) -> bool {
        self.devices[node].driver.is_some()
    }

    fn start(&mut self, node: NodeId, settings: &Settings) -> Outcome {
        if let Some(model) = self.model(node).map(str::to_owned) {
            return self.start_model(node, &model);
        }
        let (renderer, interfaces) = (self.renderer(node, settings)?, self.interfaces(node));
        self.devices[node].start(&self.lab, renderer, &interfaces)
    }

    fn stop(&mut self, node: NodeId) -> Outcome {
        if self.peers.remove(&node).is_some() {
            return Ok(());
        }
        self.death().map_or_else(|| self.devices[node].stop(), Err)
    }

    fn configure(&mut self, node: NodeId, before: &Settings, after: &Settings) -> Outcome {
        self.death().map_or(Ok(()), Err)?;
        if let Some(model) = self.model(node) {
            return Err(Stop::Inconclusive(format!(
                "the model {model} has constants, and takes no settings"
            )));
        }
        self.changed.insert(node, after.clone());
        let topology = self.topology();
        for &port in &topology.nodes[node].ports {
            let (old, new) = (before.addresses(topology, port)?, after.addresses(topology, port)?);
            let (here, name) = (self.node(node), self.interface(port));
            old.iter()
                .filter(|net| !new.contains(net))
                .try_for_each(|&net| here.remove_address(name, prefix(net)))?;
            new.iter()
                .filter(|net| !old.contains(net))
                .try_for_each(|&net| here.add_address(name, prefix(net)))?;
            let mtu = after.mtu(topology, port)?;
            if before.mtu(topology, port)? != mtu {
                here.set_mtu(name, mtu.unwrap_or(1500))?;
            }
        }
        let differs = |target| {
            let effective = |settings: &'_ Settings| -> Vec<String> {
                let all = settings.effective(topology, self.job.instance.vocabulary(), target);
                all.filter(|(name, _)| !settings::is_for_the_lab(name))
                    .map(|(_, value)| value.to_string())
                    .collect()
            };
            effective(before) != effective(after)
        };
        let for_driver = differs(Target::Node(node))
            || topology.nodes[node].ports.iter().any(|&port| differs(Target::Port(port)));
        if for_driver {
            let (renderer, interfaces) = (self.renderer(node, after)?, self.interfaces(node));
            if self.devices[node].is_running() {
                self.devices[node].reconfigure(&self.lab, renderer, &interfaces)?;
            }
        }
        Ok(())
    }

    fn set_link(&mut self, port: PortId, up: bool) -> Outcome {
        let ports = &self.topology().ports;
        let ends = [Some(port), ports[port].peer].into_iter().flatten();
        let tell = || {
            ends.clone().filter_map(|end| self.peers.get(&ports[end].node)).for_each(|peer| peer.set_link(up))
        };
        // A model must not send into a link that is down.
        (!up).then(tell);
        self.node(ports[port].node).set_link(self.interface(port), up)?;
        up.then(tell);
        Ok(())
    }

    fn judge(&mut self, request: &JudgeRequest) -> Outcome<Judgement> {
        // Masking spoils checksums, so the judge then reads copies, in a folder that only this user can enter.
        let private = (!self.output.secrets().is_empty()).then(lab::private_folder).transpose()?;
        let output =
            private.as_ref().map_or(self.output.clone(), |folder| self.output.unmasked_in(folder.path()));
        let ports = request.subjects.iter().map(|one| one.seen_at).chain(request.ports.clone());
        let written = self.write_together(&ports.collect(), &output)?;
        let path = |port: PortId| match written.get(&port) {
            Some(name) => Ok(output.root().join(name)),
            None => {
                Err(Stop::Inconclusive(format!("frames at {} are not captured", self.topology().label(port))))
            }
        };
        let captures = request.ports.iter().map(|&port| Ok((path(port)?, self.ports[port].mac)));
        let (captures, mut request) = (captures.collect::<Outcome<Vec<_>>>()?, request.clone());
        for subject in &mut request.subjects {
            subject.capture = path(subject.seen_at)?;
            subject.marks.iter_mut().for_each(|(time, _)| *time += self.origin);
        }
        let mut judgement = self.host.judge(&request, &captures).map_err(Stop::error)?;
        for file in judgement.findings.iter_mut().filter_map(|finding| finding.file.as_mut()) {
            *file = written.values().find(|name| file.ends_with(*name)).unwrap_or(file).clone();
        }
        Ok(judgement)
    }

    fn capture_file(&self, port: PortId) -> Option<String> {
        self.observes(port).then(|| self.output.name(&self.capture_name(port)))
    }

    fn doubts(&self) -> Vec<String> {
        self.lab.doubts()
    }

    fn live(&mut self) -> Option<&mut Live> {
        Some(self)
    }
}
