//! A built lab: its nodes, its ports, and the events of both.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use crate::error::invalid;
use crate::events::Events;
use crate::{Generator, Node, Port, Result, Testbed, Topology};

/// What a step does to the network. A lab allows everything; a testbed, what its file consents to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Capturing, and commands that only read.
    Observe,
    /// Sending well-formed frames, a few at a time.
    Send,
    /// Changing a device, or running a command that might.
    Configure,
    /// Generating traffic at a rate.
    Load,
    /// Sending frames that are wrong on purpose.
    Malformed,
}

/// What lies behind the nodes and ports, and is torn down with them.
pub(crate) trait Site: Send + Sync {
    fn check(&self, lab: &Lab) -> Result<()>;

    fn permit(&self, effect: Effect) -> Result<()>;
    fn restore(&self) -> Result<()> {
        Ok(())
    }
}

/// Dropping a lab ends its processes before it returns. The kernel frees the namespaces once the last
/// handle on a node or port is gone.
pub struct Lab {
    pub(crate) site: Box<dyn Site>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) ports: Vec<Port>,
    pub(crate) events: Events,
    /// The frames that shaped links lost for lack of speed.
    pub(crate) overruns: Arc<AtomicU64>,
}

impl Lab {
    /// Builds a lab and checks it. Any number can exist side by side.
    pub fn build(topology: &Topology) -> Result<Lab> {
        topology.validate()?;
        let lab = system::build(topology)?;
        lab.check()?;
        Ok(lab)
    }

    /// Lays a topology onto real devices and interfaces, and checks them.
    pub fn attach(testbed: &Testbed, topology: &Topology) -> Result<Lab> {
        topology.validate()?;
        let lab = system::attach(testbed, topology)?;
        lab.check()?;
        Ok(lab)
    }

    /// Undoes what was changed on a testbed's devices, and leaves them. Dropping the lab does the same, but
    /// cannot say whether it worked.
    pub fn restore(&self) -> Result<()> {
        self.site.restore()
    }

    /// Checks that each link is up and wired as declared, each address is set and each capture is live.
    /// No frame of the check shows in a capture, and no bridge learns from one.
    pub fn check(&self) -> Result<()> {
        self.site.check(self)
    }

    pub fn node(&self, name: &str) -> Result<Node> {
        let found = self.nodes.iter().find(|node| node.name() == name);
        found.cloned().ok_or_else(|| invalid!("the lab has no node `{name}`"))
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn port(&self, node: &str, interface: &str) -> Result<Port> {
        let found = self.ports.iter().find(|port| port.node() == node && port.interface() == interface);
        found.cloned().ok_or_else(|| invalid!("frames cannot be sent or captured at {node}:{interface}"))
    }

    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    /// Calls `look` until it finds something: at once, after each frame, output or exit anywhere in the
    /// lab, and a last time at the deadline.
    pub fn wait<T>(&self, deadline: Instant, look: impl FnMut() -> Option<T>) -> Option<T> {
        self.events.wait(deadline, look)
    }

    /// For another thread to wait on.
    pub fn events(&self) -> Events {
        self.events.clone()
    }

    /// The ways in which the lab itself has lost evidence. With any, a test is inconclusive.
    pub fn doubts(&self) -> Vec<String> {
        let lossy = self.ports.iter().map(|port| (port, port.dropped())).filter(|&(_, dropped)| dropped > 0);
        let captures = lossy.map(|(port, dropped)| format!("the capture at {port} dropped {dropped} frames"));
        let overruns = self.overruns.load(Ordering::Relaxed);
        let links =
            (overruns > 0).then(|| format!("a shaped link could not keep up, and lost {overruns} frames"));
        captures.chain(links).collect()
    }

    /// A traffic generator on some ports, which its trials name by their positions in `ports`.
    pub fn generator(&self, ports: &[Port]) -> Result<Generator> {
        self.permit(Effect::Load)?;
        self.ports.iter().try_for_each(|port| port.tap().overlook_traffic())?;
        let jacks = ports.iter().map(|port| port.tap().jack()).collect::<Result<_>>()?;
        Ok(Generator { jacks, overruns: self.overruns.clone() })
    }

    pub fn permit(&self, effect: Effect) -> Result<()> {
        self.site.permit(effect)
    }
}

#[cfg(target_os = "linux")]
use crate::linux as system;

#[cfg(not(target_os = "linux"))]
mod system {
    use crate::{Error, Lab, Result, Testbed, Topology};

    pub(super) fn attach(_: &Testbed, topology: &Topology) -> Result<Lab> {
        build(topology)
    }

    pub(super) fn build(_: &Topology) -> Result<Lab> {
        Err(Error::Unavailable {
            cause: "labs and testbeds need Linux".into(),
            remedy: "run this command in a Linux virtual machine or under WSL 2".into(),
        })
    }
}
