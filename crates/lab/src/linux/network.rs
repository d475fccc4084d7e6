//! One network namespace: its links, addresses, routes and settings.

use std::io;
use std::net::IpAddr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use libc::{IFLA_ADDRESS, IFLA_IFNAME, IFLA_INFO_DATA, IFLA_INFO_KIND, IFLA_LINKINFO, IFLA_MTU};
use rustix::event::{PollFd, PollFlags};
use rustix::net::RecvFlags;
use rustix::net::netlink::SocketAddrNetlink;

use super::keeper::{Keeper, SocketKind};
use super::netlink::{Body, CREATE, Netlink, REPLACE, attribute, u32_at};
use super::{packet, worker};
use crate::error::{Doing, invalid};
use crate::topology::{LOOPBACK, check_interface_name};
use crate::{Error, Prefix, Result, Route};

/// How long the kernel may take to bring a link up.
const SETTLE_TIME: Duration = Duration::from_secs(10);
const VETH_INFO_PEER: u16 = 1;
const LINK_HEADER: usize = 16;
const ADDRESS_HEADER: usize = 8;

/// The start of a request about a link: an `ifinfomsg`, and the link's name.
pub(super) fn link_body(name: &str, index: u32, up: Option<bool>) -> Body {
    let (flags, change) = (u32::from(up == Some(true)), u32::from(up.is_some()));
    Body::new([0, index, flags, change].map(u32::to_ne_bytes).as_flattened()).text(IFLA_IFNAME, name)
}

/// What the kernel says of a link.
pub(super) struct LinkState(Vec<u8>);

impl LinkState {
    pub(super) fn index(&self) -> u32 {
        u32_at(&self.0, 4).unwrap_or(0)
    }

    fn has(&self, flag: i32) -> bool {
        u32_at(&self.0, 8).is_some_and(|flags| flags & flag as u32 != 0)
    }

    pub(super) fn is_up(&self) -> bool {
        self.has(libc::IFF_UP)
    }

    pub(super) fn has_carrier(&self) -> bool {
        self.has(libc::IFF_LOWER_UP)
    }

    /// The kernel has noticed the carrier, and sends frames.
    pub(super) fn is_running(&self) -> bool {
        self.has(libc::IFF_RUNNING)
    }

    pub(super) fn attribute(&self, path: &[u16]) -> Option<&[u8]> {
        attribute(self.0.get(LINK_HEADER..)?, path)
    }

    pub(super) fn number(&self, kind: u16) -> Option<u32> {
        u32_at(self.attribute(&[kind])?, 0)
    }

    pub(super) fn mac(&self) -> [u8; 6] {
        self.attribute(&[IFLA_ADDRESS]).and_then(|mac| mac.try_into().ok()).unwrap_or_default()
    }
}

/// One end of a veth pair, as it is to be made.
#[derive(Clone)]
pub(super) struct VethEnd {
    pub(super) network: Arc<Network>,
    pub(super) name: String,
    /// Unique in the whole lab, so that the index of a link's peer says which link that is.
    pub(super) index: u32,
    pub(super) mac: Option<[u8; 6]>,
    pub(super) mtu: Option<u32>,
}

impl VethEnd {
    fn body(&self) -> Body {
        let body = link_body(&self.name, self.index, None);
        let body = self.mac.into_iter().fold(body, |body, mac| body.with(IFLA_ADDRESS, mac));
        self.mtu.into_iter().fold(body, |body, mtu| body.number(IFLA_MTU, mtu))
    }

    /// Makes the pair, down and without offloads, which would leave wrong checksums in captures.
    pub(super) fn join(&self, peer: &VethEnd) -> Result<()> {
        let inside = peer.network.namespace()?.1.as_raw_fd() as u32;
        let data = Body::default().nested(VETH_INFO_PEER, peer.body().number(libc::IFLA_NET_NS_FD, inside));
        self.network.create(&self.name, "veth", self.body(), data)?;
        for end in [self, peer] {
            packet::turn_off_offloads(end.network.netlink.as_fd(), &end.name)
                .doing(format_args!("turn off the offloads of {}", end.network.label(&end.name)))?;
        }
        Ok(())
    }
}

pub(super) struct Network {
    /// The node's name, for messages.
    pub(super) name: String,
    /// `None` for the network that this process is in.
    namespace: Option<(Arc<Keeper>, OwnedFd)>,
    netlink: Netlink,
}

impl Network {
    pub(super) fn new(keeper: &Arc<Keeper>, name: &str) -> Result<Arc<Network>> {
        let [namespace, socket] = keeper.new_network()?;
        let netlink = Netlink::new(socket).doing("set up a netlink socket")?;
        let network =
            Network { name: name.to_owned(), namespace: Some((keeper.clone(), namespace)), netlink };
        network.set_up(LOOPBACK, true)?;
        Ok(Arc::new(network))
    }

    /// The network that this process is in, as a node of a testbed.
    pub(super) fn of_this_machine(name: &str) -> Result<Arc<Network>> {
        let netlink = SocketKind::Netlink.open().and_then(Netlink::new).doing("open a netlink socket")?;
        Ok(Arc::new(Network { name: name.to_owned(), namespace: None, netlink }))
    }

    pub(super) fn namespace(&self) -> Result<&(Arc<Keeper>, OwnedFd)> {
        self.namespace.as_ref().ok_or_else(|| invalid!("`{}` is not a node of a lab", self.name))
    }

    pub(super) fn label(&self, interface: &str) -> String {
        format!("{}:{interface}", self.name)
    }

    pub(super) fn socket(&self, kind: SocketKind) -> io::Result<OwnedFd> {
        match &self.namespace {
            Some((keeper, namespace)) => keeper.socket(namespace.as_fd(), kind),
            None => kind.open(),
        }
    }

    /// Makes a link of a kind, such as `veth`, that a kernel module provides.
    pub(super) fn create(&self, name: &str, kind: &str, body: Body, data: Body) -> Result<()> {
        let info = Body::default().text(IFLA_INFO_KIND, kind).nested(IFLA_INFO_DATA, data);
        match self.netlink.request(libc::RTM_NEWLINK, CREATE, body.nested(IFLA_LINKINFO, info)) {
            Err(cause) if cause.kind() == io::ErrorKind::Unsupported => Err(Error::Unavailable {
                cause: format!("the kernel cannot make the {kind} {}: {cause}", self.label(name)),
                remedy: format!("load its module with `sudo modprobe {kind}`"),
            }),
            made => made.map(drop).doing(format_args!("make the {kind} {}", self.label(name))),
        }
    }

    pub(super) fn change(&self, name: &str, change: impl FnOnce(Body) -> Body) -> Result<()> {
        check_interface_name(name)?;
        let changed = self.netlink.request(libc::RTM_NEWLINK, 0, change(link_body(name, 0, None)));
        changed.map(drop).doing(format_args!("change {}", self.label(name)))
    }

    pub(super) fn set_up(&self, name: &str, up: bool) -> Result<()> {
        self.change(name, |_| link_body(name, 0, Some(up)))
    }

    pub(super) fn link(&self, name: &str) -> Result<LinkState> {
        check_interface_name(name)?;
        let found = self.netlink.request(libc::RTM_GETLINK, 0, link_body(name, 0, None));
        let mut replies = found.doing(format_args!("find the interface {}", self.label(name)))?;
        Ok(LinkState(replies.pop().unwrap_or_default()))
    }

    /// A socket that becomes readable whenever a link changes. Empty it with [`forget_changes`].
    pub(super) fn changes(&self) -> Result<OwnedFd> {
        let socket = self.socket(SocketKind::Netlink).doing("open a netlink socket")?;
        rustix::net::bind(&socket, &SocketAddrNetlink::new(0, libc::RTMGRP_LINK as u32))
            .doing("watch links")?;
        Ok(socket)
    }

    /// Waits for a change that the kernel makes in the background.
    pub(super) fn await_link(&self, name: &str, ready: impl Fn(&LinkState) -> bool) -> Result<()> {
        if ready(&self.link(name)?) {
            return Ok(());
        }
        let (changes, deadline) = (self.changes()?, Instant::now() + SETTLE_TIME);
        while !ready(&self.link(name)?) {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                return Err(Error::WrongLab(format!("{} did not come up", self.label(name))));
            };
            worker::poll(&mut [PollFd::new(&changes, PollFlags::IN)], Some(left));
            forget_changes(&changes);
        }
        Ok(())
    }

    pub(super) fn addresses(&self, interface: &str) -> Result<Vec<Prefix>> {
        let index = self.link(interface)?.index();
        let all = self.netlink.request(libc::RTM_GETADDR, libc::NLM_F_DUMP, Body::new(&[0; ADDRESS_HEADER]));
        let read = |reply: &Vec<u8>| {
            let attributes = reply.get(ADDRESS_HEADER..).filter(|_| u32_at(reply, 4) == Some(index))?;
            let bytes =
                attribute(attributes, &[libc::IFA_LOCAL]).or(attribute(attributes, &[libc::IFA_ADDRESS]))?;
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            let address = v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?;
            Some(Prefix { address, length: reply[1] })
        };
        Ok(all.doing(format_args!("list the addresses of {}", self.name))?.iter().filter_map(read).collect())
    }

    fn address_body(&self, interface: &str, prefix: Prefix) -> Result<Body> {
        let (family, bytes) = encode(prefix.address);
        let flags = if prefix.address.is_ipv6() { libc::IFA_F_NODAD as u8 } else { 0 };
        let header = [[family, prefix.length, flags, 0], self.link(interface)?.index().to_ne_bytes()];
        Ok(Body::new(header.as_flattened()).with(libc::IFA_LOCAL, &bytes).with(libc::IFA_ADDRESS, &bytes))
    }

    pub(super) fn add_address(&self, interface: &str, prefix: Prefix) -> Result<()> {
        let body = self.address_body(interface, prefix)?;
        if prefix.address.is_ipv6() {
            self.enable_ipv6(interface)?;
        }
        let added = self.netlink.request(libc::RTM_NEWADDR, REPLACE, body);
        added.map(drop).doing(format_args!("give {} the address {prefix}", self.label(interface)))
    }

    pub(super) fn remove_address(&self, interface: &str, prefix: Prefix) -> Result<()> {
        let removed = self.netlink.request(libc::RTM_DELADDR, 0, self.address_body(interface, prefix)?);
        removed.map(drop).doing(format_args!("take the address {prefix} from {}", self.label(interface)))
    }

    /// Addresses are usable at once, and outlast a link flap as IPv4's do.
    pub(super) fn enable_ipv6(&self, interface: &str) -> Result<()> {
        let settings = [
            ("accept_dad", "0"),
            ("router_solicitations", "0"),
            ("keep_addr_on_down", "1"),
            ("disable_ipv6", "0"),
        ];
        settings.iter().try_for_each(|(key, value)| self.set(format!("ipv6/conf/{interface}/{key}"), value))
    }

    pub(super) fn add_route(&self, route: &Route) -> Result<()> {
        let (family, to) = encode(route.to.network().address);
        if route.via.is_some_and(|via| via.is_ipv4() != route.to.address.is_ipv4()) {
            return Err(invalid!("the route to {} goes via an address of the other IP version", route.to));
        }
        let scope = if route.via.is_some() { libc::RT_SCOPE_UNIVERSE } else { libc::RT_SCOPE_LINK };
        let (table, origin) = (libc::RT_TABLE_MAIN, libc::RTPROT_STATIC);
        let header = [family, route.to.length, 0, 0, table, origin, scope, libc::RTN_UNICAST, 0, 0, 0, 0];
        let mut body = Body::new(&header).with(libc::RTA_DST, to);
        if let Some(via) = route.via {
            body = body.with(libc::RTA_GATEWAY, encode(via).1);
        }
        if let Some(interface) = &route.interface {
            body = body.number(libc::RTA_OIF, self.link(interface)?.index());
        }
        let added = self.netlink.request(libc::RTM_NEWROUTE, REPLACE, body);
        added.map(drop).doing(format_args!("give {} a route to {}", self.name, route.to))
    }

    pub(super) fn sysctl(&self, key: &str, value: &str) -> Result<()> {
        self.set(sysctl_path(key)?, value)
    }

    fn set(&self, path: String, value: &str) -> Result<()> {
        let (keeper, namespace) = self.namespace()?;
        let action = format!("set net.{} to `{value}` on {}", path.replace('/', "."), self.name);
        keeper.sysctl(namespace.as_fd(), path, value).doing(action)
    }
}

/// A setting's path below /proc/sys/net. As for sysctl(8), a `/` in the key stands for a dot in a name.
pub(super) fn sysctl_path(key: &str) -> Result<String> {
    let parts: Vec<_> = key.split('.').map(|part| part.replace('/', ".")).collect();
    if parts[0] != "net" || parts.iter().any(|part| part.trim_matches('.').is_empty()) {
        return Err(invalid!("`{key}` is not a setting of one node; only those under `net.` are"));
    }
    Ok(parts[1..].join("/"))
}

pub(super) fn forget_changes(changes: &OwnedFd) {
    while rustix::net::recv(changes, &mut [0; 1], RecvFlags::DONTWAIT).is_ok() {}
}

fn encode(address: IpAddr) -> (u8, Vec<u8>) {
    match address {
        IpAddr::V4(address) => (libc::AF_INET as u8, address.octets().to_vec()),
        IpAddr::V6(address) => (libc::AF_INET6 as u8, address.octets().to_vec()),
    }
}
