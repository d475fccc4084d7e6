//! A case's topology as the lab builds it: on its own, or laid into a larger common one.

use ipnet::IpNet;
use wireproof_lab as lab;

use crate::data::Parsed;
use crate::format::instance::Instance;
use crate::format::topology::{NodeId, PortId, Role, Topology};

/// Where each node and port of a case is in the topology that is built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    pub nodes: Vec<NodeId>,
    pub ports: Vec<PortId>,
}

impl Placement {
    /// A case in its own topology.
    pub fn own(topology: &Topology) -> Placement {
        Placement { nodes: (0..topology.nodes.len()).collect(), ports: (0..topology.ports.len()).collect() }
    }
}

/// A port's name in the kernel: its own, if the kernel and the daemons can take that.
pub(super) fn interface_name(topology: &Topology, port: PortId) -> String {
    let name = &topology.ports[port].name;
    let plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if plain && name.len() < 16 && !matches!(&**name, "all" | "default") {
        name.clone()
    } else {
        format!("wp-port{port}")
    }
}

pub(super) fn prefix(net: IpNet) -> lab::Prefix {
    lab::Prefix { address: net.addr(), length: net.prefix_len() }
}

/// The lab for `built`, with the addresses of the case that is placed in it.
pub(super) fn lab_topology(
    instance: &Instance,
    built: &Topology,
    placement: &Placement,
) -> Parsed<lab::Topology> {
    let own = &instance.topology;
    let mut nodes: Vec<lab::NodeSpec> = Vec::new();
    for (id, node) in built.nodes.iter().enumerate() {
        let mut spec = lab::NodeSpec { name: node.name.clone(), ..Default::default() };
        let mut used = Vec::new();
        for &port in &node.ports {
            let mut interface =
                lab::Interface { name: interface_name(built, port), capture: false, ..Default::default() };
            if let Some(port) = placement.ports.iter().position(|&placed| placed == port) {
                let is_loopback = interface.name == "lo";
                interface.mac = (!is_loopback).then_some(own.ports[port].mac.0);
                interface.addresses =
                    instance.settings.addresses(own, port)?.into_iter().map(prefix).collect();
                interface.mtu = instance.settings.mtu(own, port)?;
                interface.capture =
                    own.nodes[own.ports[port].node].capture && node.role != Role::Switch && !is_loopback;
                used.push(interface.name.clone());
            }
            spec.interfaces.push(interface);
        }
        if node.role == Role::Switch && placement.nodes.contains(&id) {
            spec.bridges.push(lab::Bridge { name: "wp-switch".into(), ports: used, ..Default::default() });
        }
        nodes.push(spec);
    }
    let end =
        |port: PortId| lab::End::new(&built.nodes[built.ports[port].node].name, interface_name(built, port));
    let links = built.links.iter().map(|link| {
        let quality = link.quality;
        let shape = lab::Shape {
            delay: quality.delay,
            jitter: quality.jitter,
            loss: quality.loss,
            bandwidth: quality.bandwidth,
            ..Default::default()
        };
        lab::Link { a: end(link.ends[0]), b: end(link.ends[1]), shape }
    });
    Ok(lab::Topology { nodes, links: links.collect(), ..Default::default() })
}
