//! From a topology to a standing lab.

use std::collections::HashMap;
use std::sync::Arc;

use super::check;
use super::keeper::Keeper;
use super::network::{LinkState, Network, VethEnd};
use super::node::LabNode;
use super::relay;
use super::tap::Taps;
use super::worker::Worker;
use crate::events::Events;
use crate::lab::Site;
use crate::topology::{LOOPBACK, check_interface_name};
use crate::{Effect, End, Lab, Node, Result, Topology};

/// Leaves the low indices to the links that a node's programs make.
const FIRST_INDEX: u32 = 1000;
/// The largest MTU of a veth. Hidden ends have it, so that only the nodes' own MTUs count.
const ANY_MTU: u32 = 65535;

pub(super) struct Namespaces {
    pub(super) topology: Topology,
    /// In the order of the topology's.
    pub(super) nodes: Vec<Arc<LabNode>>,
    /// Every veth pair.
    pub(super) pairs: Vec<[VethEnd; 2]>,
    _workers: Vec<Worker>,
}

impl Site for Namespaces {
    fn check(&self, lab: &Lab) -> Result<()> {
        check::wiring(self)?;
        check::addresses(self)?;
        check::captures(&self.topology, lab)
    }

    fn permit(&self, _: Effect) -> Result<()> {
        Ok(())
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        let ending: Vec<_> = self.nodes.iter().filter_map(|node| node.end()).collect();
        ending.iter().for_each(|channel| channel.close());
    }
}

/// Hands out the ends of veth pairs.
struct Ends {
    keeper: Arc<Keeper>,
    next_index: u32,
    /// The namespace that no node sees, for relays and dead ends.
    hidden: Option<Arc<Network>>,
}

impl Ends {
    fn index(&mut self) -> u32 {
        self.next_index += 1;
        self.next_index
    }

    fn hidden(&mut self) -> Result<VethEnd> {
        let network = self.hidden.take().map_or_else(|| Network::new(&self.keeper, "wires"), Ok)?;
        self.hidden = Some(network.clone());
        let index = self.index();
        Ok(VethEnd { network, name: format!("wire{index}"), index, mac: None, mtu: Some(ANY_MTU) })
    }
}

/// Locally administered, and readable: the third node's first interface has 02:00:00:00:03:01.
fn default_mac(node: usize, interface: usize) -> [u8; 6] {
    let ([n1, n0], [i1, i0]) = ((node as u16 + 1).to_be_bytes(), (interface as u16 + 1).to_be_bytes());
    [2, 0, i1, n1, n0, i0]
}

pub(crate) fn build(topology: &Topology) -> Result<Lab> {
    let mut ends = Ends { keeper: Arc::new(Keeper::start()?), next_index: FIRST_INDEX, hidden: None };
    let mut networks = Vec::new();
    let mut loose = HashMap::new();
    for (number, node) in topology.nodes.iter().enumerate() {
        let network = Network::new(&ends.keeper, &node.name)?;
        for (position, interface) in node.interfaces.iter().enumerate().filter(|(_, it)| it.name != LOOPBACK)
        {
            check_interface_name(&interface.name)?;
            let mac = Some(interface.mac.unwrap_or(default_mac(number, position)));
            let (network, name) = (network.clone(), interface.name.clone());
            let end = VethEnd { network, name, index: ends.index(), mac, mtu: interface.mtu };
            loose.insert(End::new(&node.name, &interface.name), end);
        }
        networks.push(network);
    }

    let (mut pairs, mut shaped) = (Vec::new(), Vec::new());
    let mut peers = HashMap::<&str, HashMap<_, _>>::new();
    for link in &topology.links {
        let [a, b] = [&link.a, &link.b].map(|end| loose.remove(end).expect("the topology was validated"));
        let relayed = !link.shape.is_plain();
        peers.entry(&link.a.node).or_default().insert(a.name.clone(), (b.clone(), relayed));
        peers.entry(&link.b.node).or_default().insert(b.name.clone(), (a.clone(), relayed));
        if relayed {
            let hidden = [ends.hidden()?, ends.hidden()?];
            pairs.extend([[a, hidden[0].clone()], [b, hidden[1].clone()]]);
            shaped.push((link.shape, hidden));
        } else {
            pairs.push([a, b]);
        }
    }
    for end in loose.into_values() {
        pairs.push([end, ends.hidden()?]);
    }
    pairs.iter().try_for_each(|[a, b]| a.join(b))?;

    // Captures start before links come up, so that they miss nothing.
    let events = Events::default();
    let mut taps = Taps::new(&events, None);
    for (node, network) in topology.nodes.iter().zip(&networks) {
        for interface in &node.interfaces {
            if interface.ipv6 {
                network.enable_ipv6(&interface.name)?;
            }
            if interface.capture {
                taps.open(network, &interface.name, &interface.name)?;
            }
        }
    }
    let (ports, drainer) = taps.start()?;
    pairs.iter().flatten().try_for_each(|end| end.network.set_up(&end.name, true))?;
    pairs.iter().flatten().try_for_each(|end| end.network.await_link(&end.name, LinkState::is_running))?;
    let mut seeds = fastrand::Rng::with_seed(topology.seed);
    let overruns = Arc::default();
    let relay = |(shape, ends)| relay::start(shape, ends, &mut seeds, Arc::clone(&overruns));
    let workers = shaped.into_iter().map(relay).chain([Ok(drainer)]).collect::<Result<_>>()?;

    let mut nodes = Vec::new();
    for (node, network) in topology.nodes.iter().zip(networks) {
        for interface in &node.interfaces {
            interface
                .addresses
                .iter()
                .try_for_each(|&address| network.add_address(&interface.name, address))?;
        }
        node.bridges.iter().try_for_each(|bridge| network.add_bridge(bridge))?;
        node.sysctls.iter().try_for_each(|(key, value)| network.sysctl(key, value))?;
        node.routes.iter().try_for_each(|route| network.add_route(route))?;
        let peers = peers.remove(node.name.as_str()).unwrap_or_default();
        nodes.push(Arc::new(LabNode::new(network, peers, &topology.visible, &events)));
    }
    let handles = nodes.iter().map(|node| node.clone() as Node).collect();
    let site = Namespaces { topology: topology.clone(), nodes, pairs, _workers: workers };
    Ok(Lab { site: Box::new(site), nodes: handles, ports, events, overruns })
}
