//! A topology laid onto a testbed. Only the devices and interfaces that the testbed names are touched.

use std::sync::Arc;

use super::network::Network;
use super::remote::RemoteNode;
use super::tap::Taps;
use super::worker::Worker;
use crate::error::invalid;
use crate::events::Events;
use crate::lab::Site;
use crate::{
    Consent, Device, Effect, Error, Lab, Machine, Node, NodeSpec, Prefix, Result, Testbed, Topology,
};

struct Attached {
    consent: Consent,
    remotes: Vec<(Arc<RemoteNode>, NodeSpec)>,
    locals: Vec<(Arc<LocalNode>, NodeSpec)>,
    _drainer: Worker,
}

impl Site for Attached {
    /// Sends no probe, so it cannot tell how the interfaces are cabled.
    fn check(&self, _: &Lab) -> Result<()> {
        for (node, spec) in &self.locals {
            for interface in &spec.interfaces {
                let real = node.device.named(&interface.name)?;
                if !node.network.link(real)?.has_carrier() {
                    return Err(Error::WrongLab(format!("this machine's interface {real} is down")));
                }
            }
        }
        for (node, spec) in &self.remotes {
            for interface in spec.interfaces.iter().filter(|interface| !interface.addresses.is_empty()) {
                let set = node.addresses(&interface.name)?;
                if let Some(address) = interface.addresses.iter().find(|address| !set.contains(address)) {
                    return Err(Error::WrongLab(format!("{}:{} lacks {address}", spec.name, interface.name)));
                }
            }
        }
        Ok(())
    }

    fn permit(&self, effect: Effect) -> Result<()> {
        let what = match effect {
            Effect::Observe | Effect::Send => "send frames",
            Effect::Configure => "run a test case's own command",
            Effect::Load => "generate load",
            Effect::Malformed => "send malformed frames",
        };
        self.consent.require(effect, what)
    }

    fn restore(&self) -> Result<()> {
        // One device that fails must not keep the others from being restored.
        let outcomes: Vec<_> = self.remotes.iter().map(|(node, _)| node.disconnect()).collect();
        outcomes.into_iter().collect()
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        let _ = self.restore();
    }
}

/// Interfaces of this machine. They send and capture, and are never changed.
struct LocalNode {
    device: Device,
    network: Arc<Network>,
}

impl Machine for LocalNode {
    fn name(&self) -> &str {
        &self.device.node
    }

    fn directory(&self) -> &str {
        "/"
    }

    fn interface<'a>(&'a self, name: &'a str) -> &'a str {
        self.device.real_name(name).unwrap_or(name)
    }

    fn mac(&self, interface: &str) -> Result<[u8; 6]> {
        Ok(self.network.link(self.device.named(interface)?)?.mac())
    }

    fn addresses(&self, interface: &str) -> Result<Vec<Prefix>> {
        self.network.addresses(self.device.named(interface)?)
    }
}

pub(crate) fn attach(testbed: &Testbed, topology: &Topology) -> Result<Lab> {
    if let Some(link) = topology.links.iter().find(|link| !link.shape.is_plain()) {
        return Err(invalid!(
            "a testbed cannot give the link {} to {} a delay, loss or rate",
            link.a,
            link.b
        ));
    }
    // Everything is looked up before anything is touched.
    let placed = topology.nodes.iter().map(|spec| place(testbed, spec)).collect::<Result<Vec<_>>>()?;
    let (events, consent) = (Events::default(), &testbed.consent);
    let mut taps = Taps::new(&events, Some(consent.clone()));
    let (mut nodes, mut remotes, mut locals) = (Vec::<Node>::new(), Vec::new(), Vec::new());
    for (device, spec) in placed {
        if let Some(ssh) = &device.ssh {
            let node = Arc::new(RemoteNode::connect(&device, ssh, consent, &events)?);
            nodes.push(node.clone());
            remotes.push((node, spec));
            continue;
        }
        let node = Arc::new(LocalNode { network: Network::of_this_machine(&spec.name)?, device });
        for interface in spec.interfaces.iter().filter(|interface| interface.capture) {
            taps.open(&node.network, &interface.name, node.device.named(&interface.name)?)?;
        }
        nodes.push(node.clone());
        locals.push((node, spec));
    }
    let (ports, drainer) = taps.start()?;
    let site = Attached { consent: consent.clone(), remotes, locals, _drainer: drainer };
    site.remotes.iter().try_for_each(|(node, spec)| set_up(node, spec))?;
    Ok(Lab { site: Box::new(site), nodes, ports, events, overruns: Arc::default() })
}

/// The device that stands in for a node, and what the node asks of it.
fn place(testbed: &Testbed, spec: &NodeSpec) -> Result<(Device, NodeSpec)> {
    let node = spec.name.clone();
    if !spec.bridges.is_empty() {
        // A switch of the topology is the testbed's own cabling.
        return Ok((
            Device { node: node.clone(), ..Device::default() },
            NodeSpec { name: node, ..NodeSpec::default() },
        ));
    }
    let found = testbed.devices.iter().find(|device| device.node.eq_ignore_ascii_case(&node));
    let device = found.ok_or_else(|| invalid!("the testbed file has no node `{node}`"))?;
    let device = Device { node, ..device.clone() };
    spec.interfaces.iter().try_for_each(|interface| device.named(&interface.name).map(drop))?;
    Ok((device, spec.clone()))
}

/// Makes up what a device lacks of its node's declaration. A device that lacks nothing needs no consent.
fn set_up(node: &RemoteNode, spec: &NodeSpec) -> Result<()> {
    for interface in &spec.interfaces {
        let set = node.addresses(&interface.name)?;
        for &address in interface.addresses.iter().filter(|address| !set.contains(address)) {
            node.add_address(&interface.name, address)?;
        }
        interface.mtu.map_or(Ok(()), |mtu| node.set_mtu(&interface.name, mtu))?;
    }
    spec.sysctls.iter().try_for_each(|(key, value)| node.sysctl(key, value))?;
    spec.routes.iter().try_for_each(|route| node.add_route(route))
}
