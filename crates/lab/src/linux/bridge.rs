//! Kernel bridges and their options.

use libc::{IFLA_INFO_DATA, IFLA_INFO_KIND, IFLA_INFO_SLAVE_DATA, IFLA_LINKINFO};

use super::netlink::Body;
use super::network::{LinkState, Network, link_body};
use crate::error::invalid;
use crate::topology::check_interface_name;
use crate::{Bridge, Result};

/// An option's name, its attribute in linux/if_link.h, and its width in bytes.
type Setting = (&'static str, u16, usize);

const BRIDGE_OPTIONS: &[Setting] = &[
    ("forward_delay", 1, 4),
    ("hello_time", 2, 4),
    ("max_age", 3, 4),
    ("ageing_time", 4, 4),
    ("stp_state", STP_STATE, 4),
    ("priority", 6, 2),
    ("vlan_filtering", 7, 1),
    ("group_fwd_mask", 9, 2),
    ("mcast_snooping", SNOOPING, 1),
    ("mcast_querier", 25, 1),
    ("fdb_max_learned", 49, 4),
];
const PORT_OPTIONS: &[Setting] = &[
    ("priority", 2, 2),
    ("cost", 3, 4),
    ("hairpin", 4, 1),
    ("guard", 5, 1),
    ("learning", 8, 1),
    ("flood", 9, 1),
    ("mcast_flood", 27, 1),
    ("bcast_flood", 30, 1),
    ("isolated", 33, 1),
];
const STP_STATE: u16 = 5;
const SNOOPING: u16 = 23;
const PORT_STATE: u16 = 1;
const DISABLED: u8 = 0;

fn set(body: Body, known: &[Setting], name: &str, text: &str) -> Result<Body> {
    let Some(&(_, kind, width)) = known.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name)) else {
        let names: Vec<_> = known.iter().map(|&(name, ..)| name).collect();
        return Err(invalid!("`{name}` is no such bridge option; there are {}", names.join(", ")));
    };
    let value = match text.trim().to_ascii_lowercase().as_str() {
        "on" | "true" => Some(1),
        "off" | "false" => Some(0),
        text => text.strip_prefix("0x").map_or(text.parse(), |hex| u32::from_str_radix(hex, 16)).ok(),
    };
    let most = u32::MAX >> (32 - 8 * width);
    let value = (value.filter(|&value| value <= most)).ok_or_else(|| {
        invalid!("the bridge option {name} takes on, off or a number up to {most}, not `{text}`")
    })?;
    Ok(match width {
        1 => body.with(kind, [value as u8]),
        2 => body.with(kind, (value as u16).to_ne_bytes()),
        _ => body.number(kind, value),
    })
}

impl Network {
    pub(super) fn add_bridge(&self, bridge: &Bridge) -> Result<()> {
        let name = &bridge.name;
        check_interface_name(name)?;
        // A snooping bridge sends IGMP reports of its own.
        self.create(name, "bridge", link_body(name, 0, None), Body::default().with(SNOOPING, [0]))?;
        let index = self.link(name)?.index();
        for port in &bridge.ports {
            self.change(port, |body| body.number(libc::IFLA_MASTER, index))?;
        }
        self.configure_bridge(bridge)?;
        bridge.addresses.iter().try_for_each(|&address| self.add_address(name, address))?;
        self.set_up(name, true)?;
        bridge.ports.iter().try_for_each(|port| self.await_link(port, is_settled))
    }

    pub(super) fn configure_bridge(&self, bridge: &Bridge) -> Result<()> {
        for (name, value) in &bridge.options {
            let data = set(Body::default(), BRIDGE_OPTIONS, name, value)?;
            let info = Body::default().text(IFLA_INFO_KIND, "bridge").nested(IFLA_INFO_DATA, data);
            self.change(&bridge.name, |body| body.nested(IFLA_LINKINFO, info))?;
        }
        for (port, name, value) in &bridge.port_options {
            let data = set(Body::default(), PORT_OPTIONS, name, value)?;
            let info = Body::default().nested(IFLA_INFO_SLAVE_DATA, data);
            self.change(port, |body| body.nested(IFLA_LINKINFO, info))?;
        }
        Ok(())
    }
}

/// Whether the kernel, and the link's bridge if it has one, have caught up with its carrier.
pub(super) fn is_settled(link: &LinkState) -> bool {
    let bridged = link.attribute(&[IFLA_LINKINFO, libc::IFLA_INFO_SLAVE_KIND]) == Some(b"bridge\0");
    let disabled = link.attribute(&[IFLA_LINKINFO, IFLA_INFO_SLAVE_DATA, PORT_STATE]) == Some(&[DISABLED]);
    !link.has_carrier() || (link.is_running() && !(bridged && disabled))
}
