//! A lab checks itself, so that a wrong lab is never taken for a faulty device.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::build::Namespaces;
use crate::port::probe;
use crate::{End, Error, Lab, Result, Topology};

/// Probes normally arrive before `send` returns; this allows for a machine that is very busy.
const PROBE_TIME: Duration = Duration::from_secs(5);

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::WrongLab(otherwise())) }
}

/// Asks the kernel what each interface is joined to.
pub(super) fn wiring(site: &Namespaces) -> Result<()> {
    for (end, peer) in site.pairs.iter().flat_map(|[a, b]| [(a, b), (b, a)]) {
        let label = || end.network.label(&end.name);
        let link = end.network.link(&end.name).map_err(|cause| Error::WrongLab(cause.to_string()))?;
        let joined = link.index() == end.index && link.number(libc::IFLA_LINK) == Some(peer.index);
        ensure(joined, || format!("{} is not joined to {}", label(), peer.network.label(&peer.name)))?;
        ensure(link.is_up() && link.has_carrier(), || format!("the link at {} is down", label()))?;
        ensure(end.mac.is_none_or(|mac| mac == link.mac()), || format!("{} has the wrong MAC", label()))?;
        let mtu = link.number(libc::IFLA_MTU);
        ensure(end.mtu.is_none() || end.mtu == mtu, || format!("{} has the wrong MTU", label()))?;
    }
    for (spec, node) in site.topology.nodes.iter().zip(&site.nodes) {
        for bridge in &spec.bridges {
            let index = node.network.link(&bridge.name)?.index();
            for port in &bridge.ports {
                let bridged = node.network.link(port)?.number(libc::IFLA_MASTER) == Some(index);
                ensure(bridged, || format!("{} is not a port of {}", node.network.label(port), bridge.name))?;
            }
        }
    }
    Ok(())
}

pub(super) fn addresses(site: &Namespaces) -> Result<()> {
    for (spec, node) in site.topology.nodes.iter().zip(&site.nodes) {
        let interfaces = spec.interfaces.iter().map(|interface| (&interface.name, &interface.addresses));
        let bridges = spec.bridges.iter().map(|bridge| (&bridge.name, &bridge.addresses));
        for (name, declared) in interfaces.chain(bridges).filter(|(_, declared)| !declared.is_empty()) {
            let set = node.network.addresses(name)?;
            for address in declared {
                ensure(set.contains(address), || format!("{} lacks {address}", node.network.label(name)))?;
            }
        }
    }
    Ok(())
}

/// Sends a probe from each port. It must be captured going out there, and coming in at the far end of
/// the link if that is a port too, and nowhere else.
pub(super) fn captures(topology: &Topology, lab: &Lab) -> Result<()> {
    let ports = lab.ports();
    let numbers: HashMap<End, u32> =
        ports.iter().map(|port| End::new(port.node(), port.interface())).zip(0..).collect();
    let mut expected: Vec<Vec<(u32, bool)>> =
        (0..).zip(ports).map(|(number, _)| vec![(number, true)]).collect();
    for (here, there) in topology.links.iter().flat_map(|link| [(&link.a, &link.b), (&link.b, &link.a)]) {
        if let Some((&here, &there)) = numbers.get(here).zip(numbers.get(there)) {
            expected[here as usize].push((there, false));
        }
    }
    for (number, port) in (0..).zip(ports) {
        if port.interface() == crate::topology::LOOPBACK {
            expected[number as usize].push((number, false));
        }
        port.send(&probe(number)).map_err(|cause| Error::WrongLab(cause.to_string()))?;
    }
    let deadline = Instant::now() + PROBE_TIME;
    for (port, expected) in ports.iter().zip(expected) {
        lab.wait(deadline, || (port.capture().probes.len() >= expected.len()).then_some(()));
        let seen = std::mem::take(&mut port.capture().probes);
        let complete = expected.iter().all(|probe| seen.contains(probe));
        ensure(complete, || format!("the capture at {port} missed a probe"))?;
        ensure(seen.len() == expected.len(), || {
            format!("the capture at {port} saw a probe of another link")
        })?;
    }
    Ok(())
}
