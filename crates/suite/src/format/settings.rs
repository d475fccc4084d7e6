//! The neutral settings of each node and interface. A later setting replaces an earlier one wherever
//! the two overlap; what was never set has the protocol's default.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::{IpNet, Ipv4Net};

use super::topology::{self, NodeId, PortId, Role, Topology};
use super::vocabulary::Vocabulary;
use crate::data::{Parsed, Value};

const ADDRESS: &str = "Interface.Address";
const MTU: &str = "Interface.MTU";
const MASK: &str = "Network.Mask";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Node(NodeId),
    Port(PortId),
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    values: BTreeMap<Target, BTreeMap<String, Value>>,
}

/// Whether the lab applies a setting itself, with no driver.
pub fn is_for_the_lab(name: &str) -> bool {
    [ADDRESS, MTU, MASK].contains(&name)
}

impl Target {
    pub fn node(self, topology: &Topology) -> NodeId {
        match self {
            Target::Node(node) => node,
            Target::Port(port) => topology.ports[port].node,
        }
    }

    /// What the tail of a parameter's name stands for, and how narrow that is.
    pub(crate) fn named(tail: &str, topology: &Topology) -> Option<(u8, Vec<Target>)> {
        let role = [Role::Dut, Role::Tester].into_iter().find(|role| role.name().eq_ignore_ascii_case(tail));
        if tail.is_empty() {
            let nodes = topology.with_role(Role::Dut).chain(topology.with_role(Role::Tester));
            Some((0, nodes.map(Target::Node).collect()))
        } else if let Some(role) = role {
            Some((1, topology.with_role(role).map(Target::Node).collect()))
        } else if let Ok(node) = topology.node(&Value::new(tail)) {
            Some((2, vec![Target::Node(node)]))
        } else {
            let port = |name: &str| topology.port(&Value::new(name)).ok();
            Some((3, vec![Target::Port(port(tail).or_else(|| port(&tail.replacen('.', ":", 1)))?)]))
        }
    }
}

impl Settings {
    pub fn set(&mut self, topology: &Topology, target: Target, name: &str, value: Value) {
        if let Target::Node(node) = target {
            for &port in &topology.nodes[node].ports {
                self.values.entry(Target::Port(port)).or_default().remove(name);
            }
        }
        self.values.entry(target).or_default().insert(name.to_owned(), value);
    }

    /// What was set for a target, or for the node that it is part of.
    pub fn get(&self, topology: &Topology, target: Target, name: &str) -> Option<&Value> {
        let at = |target| self.values.get(&target)?.get(name);
        at(target).or_else(|| at(Target::Node(target.node(topology)))).filter(|value| !value.is_null())
    }

    /// Every setting with the value that holds for a target.
    pub fn effective<'a>(
        &'a self,
        topology: &'a Topology,
        vocabulary: &'a Vocabulary,
        target: Target,
    ) -> impl Iterator<Item = (&'a str, &'a Value)> {
        vocabulary
            .defaults()
            .map(move |(name, default)| (name, self.get(topology, target, name).unwrap_or(default)))
    }

    /// What was set anywhere on a node.
    pub fn of_node<'a>(
        &'a self,
        topology: &'a Topology,
        node: NodeId,
    ) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let here = self.values.iter().filter(move |(target, _)| target.node(topology) == node);
        here.flat_map(|(_, values)| values)
            .map(|(name, value)| (name.as_str(), value))
            .filter(|one| !one.1.is_null())
    }

    pub fn addresses(&self, topology: &Topology, port: PortId) -> Parsed<Vec<IpNet>> {
        let get = |name| self.get(topology, Target::Port(port), name);
        let mut addresses =
            get(ADDRESS).map_or(Ok(topology.ports[port].addresses.clone()), topology::addresses)?;
        if let Some(mask) = get(MASK) {
            let wrong = || mask.error(format!("`{mask}` is not a mask, such as 255.255.255.0"));
            let mask: Ipv4Addr = mask.text().trim().parse().map_err(|_| wrong())?;
            for address in &mut addresses {
                if let IpNet::V4(net) = address {
                    *net = Ipv4Net::with_netmask(net.addr(), mask).map_err(|_| wrong())?;
                }
            }
        }
        Ok(addresses)
    }

    pub fn mtu(&self, topology: &Topology, port: PortId) -> Parsed<Option<u32>> {
        let set = self.get(topology, Target::Port(port), MTU).map(topology::mtu).transpose()?;
        Ok(set.or(topology.ports[port].mtu))
    }

    /// What test cases and drivers may know of an interface. `device` is its name on the device.
    pub fn facts(
        &self,
        topology: &Topology,
        port: PortId,
        device: &str,
        mac: wireproof_wire::Mac,
    ) -> Parsed<Value> {
        let addresses = self.addresses(topology, port)?;
        let mut facts = Value::map([
            ("name", Value::new(device)),
            ("mac", Value::new(mac)),
            ("mtu", Value::new(self.mtu(topology, port)?.unwrap_or(1500))),
            ("ips", Value::list(addresses.iter().map(Value::new))),
        ]);
        for (suffix, is_v6) in [("", false), ("6", true)] {
            let net = addresses.iter().find(|net| net.addr().is_ipv6() == is_v6);
            let mut add = |key: &str, part: fn(&IpNet) -> String| {
                facts.set(&format!("{key}{suffix}"), net.map(part).map(Value::new).unwrap_or_default());
            };
            add("ip", |net| net.to_string());
            add("address", |net| net.addr().to_string());
            add("prefix", |net| net.prefix_len().to_string());
            add("mask", |net| net.netmask().to_string());
            add("network", |net| net.trunc().to_string());
        }
        Ok(facts)
    }
}
