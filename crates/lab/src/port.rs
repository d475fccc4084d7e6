//! A tester's port: it sends frames, and records all that pass its interface.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::error::Result;
use crate::lock;
use crate::traffic::Jack;

/// Frames past this much memory count as dropped.
const MAX_CAPTURE_BYTES: usize = 512 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The kernel's stamp, since the Unix epoch. Compare with [`crate::now`].
    pub time: Duration,
    /// Sent by the port's node, or by the port itself.
    pub outgoing: bool,
    /// From the Ethernet header on, with its VLAN tag and without a checksum.
    pub data: Vec<u8>,
}

/// The frame with which a lab tests its links: no source, and a destination that no bridge forwards. Its
/// EtherType is IEEE 802's first experimental one.
const PROBE: &[u8] = b"\x01\x80\xc2\0\0\x0e\0\0\0\0\0\0\x88\xb5wireproof self-check";

/// A probe that carries the number of the port that sends it.
pub(crate) fn probe(sender: u32) -> Vec<u8> {
    let mut frame = [PROBE, &sender.to_be_bytes()].concat();
    frame.resize(60, 0);
    frame
}

pub(crate) fn probe_sender(frame: &[u8]) -> Option<u32> {
    frame.strip_prefix(PROBE)?.first_chunk().copied().map(u32::from_be_bytes)
}

#[derive(Default)]
pub(crate) struct Capture {
    frames: Vec<Frame>,
    bytes: usize,
    pub(crate) dropped: u64,
    /// The sender of each probe seen, and whether it was going out. Probes are kept out of `frames`.
    pub(crate) probes: Vec<(u32, bool)>,
}

impl Capture {
    pub(crate) fn push(&mut self, frame: Frame) {
        if let Some(sender) = probe_sender(&frame.data) {
            self.probes.push((sender, frame.outgoing));
        } else if self.bytes > MAX_CAPTURE_BYTES {
            self.dropped += 1;
        } else {
            self.bytes += frame.data.len() + size_of::<Frame>();
            self.frames.push(frame);
        }
    }
}

/// The system's side of a port.
pub(crate) trait Tap: Send + Sync {
    fn send(&self, frame: &[u8]) -> Result<()>;
    /// Moves what the kernel holds into `capture`, and tells waiters if there was anything.
    fn drain(&self, capture: &mut Capture);
    /// From now on, leaves the generator's frames out of the capture.
    fn overlook_traffic(&self) -> Result<()>;
    fn jack(&self) -> Result<Box<dyn Jack>>;
}

struct Shared {
    node: String,
    interface: String,
    mac: [u8; 6],
    tap: Box<dyn Tap>,
    capture: Mutex<Capture>,
}

/// Every look at a port includes all frames that passed before the look.
#[derive(Clone)]
pub struct Port(Arc<Shared>);

impl Port {
    pub(crate) fn new(node: &str, interface: &str, mac: [u8; 6], tap: Box<dyn Tap>) -> Port {
        let (node, interface) = (node.to_owned(), interface.to_owned());
        Port(Arc::new(Shared { node, interface, mac, tap, capture: Mutex::default() }))
    }

    pub fn node(&self) -> &str {
        &self.0.node
    }

    pub fn interface(&self) -> &str {
        &self.0.interface
    }

    pub fn mac(&self) -> [u8; 6] {
        self.0.mac
    }

    /// Sends a frame as it is. It shows in this port's own capture as outgoing.
    pub fn send(&self, frame: &[u8]) -> Result<()> {
        self.0.tap.send(frame)
    }

    pub fn len(&self) -> usize {
        self.capture().frames.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The frames so far, from index `from` on.
    pub fn frames(&self, from: usize) -> Vec<Frame> {
        self.capture().frames.get(from..).unwrap_or_default().to_vec()
    }

    /// How many frames passed without being recorded.
    pub fn dropped(&self) -> u64 {
        self.capture().dropped
    }

    /// Starts the capture anew.
    pub fn clear(&self) {
        *self.capture() = Capture::default();
    }

    pub(crate) fn tap(&self) -> &dyn Tap {
        &*self.0.tap
    }

    pub(crate) fn capture(&self) -> MutexGuard<'_, Capture> {
        let mut capture = lock(&self.0.capture);
        self.0.tap.drain(&mut capture);
        capture
    }
}

impl std::fmt::Display for Port {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.node(), self.interface())
    }
}
