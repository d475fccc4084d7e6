//! Nodes, interfaces and links (draft section 4.2). A [`Topology`] is consistent: names are unique,
//! and each interface is on at most one link.

use std::time::Duration;

use ipnet::IpNet;
use wireproof_base::Span;
use wireproof_wire::Mac;

use crate::data::{Key, Parsed, Shape, Unit, Value};

const MAX_PORTS: usize = 4096;

const INTERFACE: Shape = Shape::Record(&[
    Key::required("name", Shape::Text, "The interface's name, unique in its node"),
    Key::optional("ip", Shape::List(&Shape::Text), "An address with its prefix length, or several"),
    Key::optional("mac", Shape::Text, "The MAC address; by default a fixed one"),
    Key::optional("mtu", Shape::Integer, "The largest packet that it carries"),
    Key::optional("connected_to", Shape::Text, "The far end, as Node:Interface"),
]);

const NODE: Shape = Shape::Record(&[
    Key::required("name", Shape::Text, "The node's name"),
    Key::required(
        "role",
        Shape::Word(&["DUT", "tester", "switch"]),
        "A switch joins its links into one network",
    ),
    Key::optional("driver", Shape::Text, "A driver for this node alone, or `none`"),
    Key::optional("capture", Shape::Boolean, "False turns off capturing on this node"),
    Key::optional("interfaces", Shape::List(&INTERFACE), "The node's interfaces"),
]);

const LINK: Shape = Shape::Record(&[
    Key::required("node1", Shape::Text, "One end, as Node:Interface"),
    Key::required("node2", Shape::Text, "The other end"),
    Key::optional("delay", Shape::Duration, "The delay each way"),
    Key::optional("jitter", Shape::Duration, "How far the delay varies"),
    Key::optional("loss", Shape::Quantity(Unit::Share), "The share of frames that is lost"),
    Key::optional("bandwidth", Shape::Quantity(Unit::BitRate), "The rate each way"),
]);

pub(crate) const SHAPE: Shape = Shape::Record(&[
    Key::required("nodes", Shape::List(&NODE), "The devices and testers"),
    Key::optional("links", Shape::List(&LINK), "The links; `connected_to` alone makes a plain one"),
]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    Dut,
    Tester,
    Switch,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::Dut => "DUT",
            Role::Tester => "tester",
            Role::Switch => "switch",
        }
    }
}

/// An index into [`Topology::nodes`].
pub type NodeId = usize;
/// An index into [`Topology::ports`].
pub type PortId = usize;

#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub nodes: Vec<Node>,
    pub ports: Vec<Port>,
    pub links: Vec<Link>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub role: Role,
    pub driver: Option<Value>,
    pub capture: bool,
    pub ports: Vec<PortId>,
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub node: NodeId,
    pub name: String,
    pub mac: Mac,
    pub addresses: Vec<IpNet>,
    pub mtu: Option<u32>,
    pub peer: Option<PortId>,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub ends: [PortId; 2],
    pub quality: Quality,
}

/// What a link does to frames. The default does nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Quality {
    pub delay: Duration,
    pub jitter: Duration,
    pub loss: f64,
    /// Bits a second.
    pub bandwidth: Option<u64>,
}

impl Topology {
    /// Reads a conforming `topology` whose references have been expanded.
    pub fn read(source: &Value) -> Parsed<Topology> {
        let mut topology = Topology::default();
        let mut declared = Vec::new();
        for node in source["nodes"].items() {
            topology.add_node(node)?;
            declared.extend(node["interfaces"].items().iter().map(|interface| interface.get("connected_to")));
        }
        if topology.nodes.is_empty() {
            return Err(source.error("the topology has no nodes"));
        }
        for link in source["links"].items() {
            let ends = [topology.port(&link["node1"])?, topology.port(&link["node2"])?];
            topology.connect(ends, Quality::read(link)?, link)?;
        }
        for (port, far) in declared.into_iter().enumerate().filter_map(|(port, far)| Some((port, far?))) {
            let peer = topology.port(far)?;
            if topology.ports[port].peer != Some(peer) {
                topology.connect([port, peer], Quality::default(), far)?;
            }
        }
        Ok(topology)
    }

    fn add_node(&mut self, source: &Value) -> Parsed<()> {
        let (node, name) = (self.nodes.len(), source["name"].text().trim());
        if name.is_empty() || name.contains(':') {
            return Err(source["name"].error("a node needs a name without `:`"));
        }
        if self.nodes.iter().any(|other| other.name.eq_ignore_ascii_case(name)) {
            return Err(source["name"].error(format!("two nodes are named `{name}`")));
        }
        if node.max(self.ports.len() + source["interfaces"].items().len()) > MAX_PORTS {
            return Err(
                source.error(format!("the topology is over the limit of {MAX_PORTS} nodes or interfaces"))
            );
        }
        let mut ports: Vec<PortId> = Vec::new();
        for interface in source["interfaces"].items() {
            let name = interface["name"].text().trim();
            if ports.iter().any(|&other| self.ports[other].name.eq_ignore_ascii_case(name)) {
                return Err(
                    interface["name"].error(format!("two interfaces of this node are named `{name}`"))
                );
            }
            let ([a, b], [c, d]) = ((node as u16 + 1).to_be_bytes(), (ports.len() as u16 + 1).to_be_bytes());
            let mac = match interface.get("mac") {
                Some(mac) => mac
                    .text()
                    .trim()
                    .parse()
                    .map_err(|_| mac.error(format!("`{mac}` is not a MAC address")))?,
                None => Mac([2, 0, a, b, c, d]),
            };
            let (addresses, mtu) = (addresses(&interface["ip"])?, interface.get("mtu").map(mtu).transpose()?);
            ports.push(self.ports.len());
            self.ports.push(Port { node, name: name.to_owned(), mac, addresses, mtu, peer: None });
        }
        let role = [Role::Dut, Role::Switch].into_iter().find(|role| role.name() == source["role"].text());
        self.nodes.push(Node {
            name: name.to_owned(),
            role: role.unwrap_or(Role::Tester),
            driver: source.get("driver").cloned(),
            capture: source["capture"].text() != "false",
            ports,
            span: source["name"].span,
        });
        Ok(())
    }

    fn connect(&mut self, ends: [PortId; 2], quality: Quality, source: &Value) -> Parsed<()> {
        if ends[0] == ends[1] {
            return Err(source.error("a link needs two different interfaces"));
        }
        for (near, far) in [(ends[0], ends[1]), (ends[1], ends[0])] {
            if let Some(taken) = self.ports[near].peer {
                let [near, far, taken] = [near, far, taken].map(|port| self.label(port));
                let error =
                    source.error(format!("this joins {near} to {far}, but it is already linked to {taken}"));
                return Err(
                    error.help("`links` and `connected_to` must agree; join more than two through a switch")
                );
            }
        }
        self.ports[ends[0]].peer = Some(ends[1]);
        self.ports[ends[1]].peer = Some(ends[0]);
        self.links.push(Link { ends, quality });
        Ok(())
    }

    /// `Node:Interface`.
    pub fn label(&self, port: PortId) -> String {
        format!("{}:{}", self.nodes[self.ports[port].node].name, self.ports[port].name)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = NodeId> + '_ {
        (0..self.nodes.len()).filter(move |&node| self.nodes[node].role == role)
    }

    fn find_node(&self, name: &str) -> Option<NodeId> {
        let name = name.trim();
        self.nodes.iter().position(|node| node.name.eq_ignore_ascii_case(name))
    }

    pub fn node(&self, name: &Value) -> Parsed<NodeId> {
        self.find_node(name.text()).ok_or_else(|| {
            let known = self.nodes.iter().map(|node| node.name.as_str());
            name.error(format!("no node is named `{name}`")).suggest(name.text(), known)
        })
    }

    /// Finds `Node:Interface`, a node that has one interface, or an interface whose name is unique.
    pub fn port(&self, name: &Value) -> Parsed<PortId> {
        let named = |port: &PortId, text: &str| self.ports[*port].name.eq_ignore_ascii_case(text.trim());
        let found: Vec<PortId> = match (name.text().split_once(':'), self.find_node(name.text())) {
            (Some((node, interface)), _) => {
                let node = self.node(&Value::new(node).at(name.span))?;
                self.nodes[node].ports.iter().copied().filter(|port| named(port, interface)).collect()
            }
            (None, Some(node)) => self.nodes[node].ports.clone(),
            (None, None) => (0..self.ports.len()).filter(|port| named(port, name.text())).collect(),
        };
        match found[..] {
            [port] => Ok(port),
            [] => {
                let known: Vec<String> = (0..self.ports.len()).map(|port| self.label(port)).collect();
                let error = name.error(format!("no interface is named `{name}`"));
                Err(error.suggest(name.text(), known.iter().map(String::as_str)))
            }
            [first, ..] => Err(name
                .error(format!("`{name}` could mean several interfaces"))
                .help(format!("write it as `{}`", self.label(first)))),
        }
    }

    /// The node that `arguments` name under `node`, or else the only DUT.
    pub fn node_or_dut(&self, arguments: &Value) -> Parsed<NodeId> {
        match (arguments.get("node"), &self.with_role(Role::Dut).collect::<Vec<_>>()[..]) {
            (Some(name), _) => self.node(name),
            (None, &[only]) => Ok(only),
            _ => Err(arguments.error("say which `node`: the topology does not have exactly one DUT")),
        }
    }

    /// The port that `arguments` name under `port`, or else the testers' only one.
    pub fn port_or_tester(&self, arguments: &Value) -> Parsed<PortId> {
        let mut ports = self.with_role(Role::Tester).flat_map(|node| &self.nodes[node].ports);
        match (arguments.get("port"), ports.next(), ports.next()) {
            (Some(name), ..) => self.port(name),
            (None, Some(&only), None) => Ok(only),
            _ => Err(arguments.error("say which `port`: the testers do not have exactly one interface")),
        }
    }
}

impl Quality {
    fn read(link: &Value) -> Parsed<Quality> {
        let time = |key| link.get(key).map_or(Ok(Duration::ZERO), Value::duration);
        let loss = link.get("loss").map_or(Ok(0.0), |loss| loss.quantity(Unit::Share))?;
        if loss > 1.0 {
            return Err(link["loss"].error("a link cannot lose more than 100%"));
        }
        let bandwidth = link.get("bandwidth").map(|rate| rate.quantity(Unit::BitRate)).transpose()?;
        if bandwidth.is_some_and(|rate| rate < 1.0) {
            return Err(link["bandwidth"].error("the bandwidth must be above zero"));
        }
        Ok(Quality {
            delay: time("delay")?,
            jitter: time("jitter")?,
            loss,
            bandwidth: bandwidth.map(|rate| rate as u64),
        })
    }
}

pub(crate) fn addresses(source: &Value) -> Parsed<Vec<IpNet>> {
    let one = |item: &Value| {
        let wrong =
            |_| item.error(format!("`{item}` is not an address with a prefix length, such as 192.0.2.1/24"));
        item.text().trim().parse().map_err(wrong)
    };
    source.items().iter().map(one).collect()
}

pub(crate) fn mtu(source: &Value) -> Parsed<u32> {
    match source.integer()? {
        size @ 68..=65_535 => Ok(size as u32),
        _ => Err(source.error("an MTU lies between 68 and 65535")),
    }
}
