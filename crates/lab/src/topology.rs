//! A lab as it is declared.

use std::collections::HashSet;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

use crate::error::invalid;
use crate::{Prefix, Result, Shape};

const MAX_NODES: usize = 4096;
const MAX_INTERFACES: usize = 1024;
pub(crate) const LOOPBACK: &str = "lo";

#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub nodes: Vec<NodeSpec>,
    pub links: Vec<Link>,
    /// Files and folders of the host that stay readable although they lie in a private folder, such as /tmp.
    pub visible: Vec<PathBuf>,
    /// Decides the loss and jitter of shaped links.
    pub seed: u64,
}

#[derive(Clone, Debug, Default)]
pub struct NodeSpec {
    pub name: String,
    pub interfaces: Vec<Interface>,
    pub bridges: Vec<Bridge>,
    pub routes: Vec<Route>,
    pub sysctls: Vec<(String, String)>,
}

/// An interface on no link still has a carrier. One named `lo` is the loopback.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub name: String,
    /// By default fixed by the positions of the node and the interface, since daemons seed choices from it.
    pub mac: Option<[u8; 6]>,
    pub addresses: Vec<Prefix>,
    pub mtu: Option<u32>,
    /// Makes it a [`crate::Port`].
    pub capture: bool,
    /// IPv6 is off, to keep the wire quiet, unless this or an IPv6 address turns it on.
    pub ipv6: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct End {
    pub node: String,
    pub interface: String,
}

impl End {
    pub fn new(node: impl Into<String>, interface: impl Into<String>) -> End {
        End { node: node.into(), interface: interface.into() }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.node, self.interface)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Link {
    pub a: End,
    pub b: End,
    pub shape: Shape,
}

/// A kernel bridge. Options have the names and units that iproute2 gives them.
#[derive(Clone, Debug, Default)]
pub struct Bridge {
    pub name: String,
    pub ports: Vec<String>,
    pub addresses: Vec<Prefix>,
    pub options: Vec<(String, String)>,
    /// Port, option and value.
    pub port_options: Vec<(String, String, String)>,
}

#[derive(Clone, Debug)]
pub struct Route {
    pub to: Prefix,
    pub via: Option<IpAddr>,
    pub interface: Option<String>,
}

impl Topology {
    pub(crate) fn validate(&self) -> Result<()> {
        if self.nodes.len() > MAX_NODES {
            return Err(invalid!("{} nodes are over the limit of {MAX_NODES}", self.nodes.len()));
        }
        let (mut names, mut free) = (HashSet::new(), HashSet::new());
        for node in &self.nodes {
            if node.name.is_empty() || !names.insert(&node.name) {
                return Err(invalid!("each node needs a name of its own, and `{}` is none", node.name));
            }
            if node.interfaces.len() > MAX_INTERFACES {
                return Err(invalid!("`{}` is over the limit of {MAX_INTERFACES} interfaces", node.name));
            }
            for interface in &node.interfaces {
                let end = End::new(&node.name, &interface.name);
                if interface.mac.is_some_and(|mac| mac[0] & 1 == 1 || mac == [0; 6]) {
                    return Err(invalid!("the MAC address of {end} must be neither multicast nor zero"));
                }
                if !free.insert(end.clone()) {
                    return Err(invalid!("the interface {end} is declared twice"));
                }
            }
        }
        let declared = free.clone();
        for link in &self.links {
            link.shape.validate().map_err(|cause| invalid!("the link {} to {}: {cause}", link.a, link.b))?;
            for end in [&link.a, &link.b] {
                if !declared.contains(end) || end.interface == LOOPBACK {
                    return Err(invalid!("a link ends at {end}, which is no declared Ethernet interface"));
                }
                if !free.remove(end) {
                    return Err(invalid!("the interface {end} is on two links"));
                }
            }
        }
        Ok(())
    }
}

/// Refuses a name that Linux would refuse or change.
pub(crate) fn check_interface_name(name: &str) -> Result<()> {
    let odd = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '/' | ':' | '%');
    if name.is_empty()
        || name.len() > 15
        || name.contains(odd)
        || matches!(name, "." | ".." | "all" | "default")
    {
        return Err(invalid!(
            "`{name}` cannot name a Linux interface: use 1 to 15 characters, and no space, `/`, `:` or `%`"
        ));
    }
    Ok(())
}
