//! Ports on packet sockets, and the thread that keeps them drained.

use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

use super::jack::{self, RingJack};
use super::keeper::SocketKind;
use super::network::Network;
use super::packet::PacketSocket;
use super::worker::Worker;
use crate::error::Doing;
use crate::events::Events;
use crate::port::{Capture, Tap};
use crate::traffic::Jack;
use crate::{Consent, Effect, Error, Port, Result, lock};

/// More frames than a socket's buffer holds. A flood cannot keep a reader in `drain` for longer.
const MOST_AT_ONCE: usize = 200_000;

/// More frames a second than this are load, however they are sent.
const LOAD: u32 = 1000;

struct SocketTap {
    label: String,
    network: Arc<Network>,
    index: u32,
    listener: Arc<PacketSocket>,
    /// Apart from the listener, which would not hear its own frames.
    sender: PacketSocket,
    events: Events,
    consent: Option<Consent>,
    /// When the present second began, and how many frames have been sent in it.
    recent: Mutex<(Instant, u32)>,
}

impl SocketTap {
    fn check_consent(&self, consent: &Consent) -> Result<()> {
        consent.require(Effect::Send, format_args!("send a frame from {}", self.label))?;
        let mut recent = lock(&self.recent);
        *recent =
            if recent.0.elapsed().as_secs() == 0 { (recent.0, recent.1 + 1) } else { (Instant::now(), 1) };
        if recent.1 > LOAD {
            consent.require(
                Effect::Load,
                format_args!("send over {LOAD} frames a second from {}", self.label),
            )?;
        }
        Ok(())
    }
}

impl Tap for SocketTap {
    fn send(&self, frame: &[u8]) -> Result<()> {
        self.consent.iter().try_for_each(|consent| self.check_consent(consent))?;
        self.sender.send(frame).doing(format_args!(
            "send a frame of {} bytes from {}",
            frame.len(),
            self.label
        ))
    }

    fn drain(&self, capture: &mut Capture) {
        let waiting = std::iter::from_fn(|| self.listener.receive()).take(MOST_AT_ONCE);
        if waiting.map(|frame| capture.push(frame)).count() > 0 {
            capture.dropped += self.listener.take_drops();
            self.events.notify();
        }
    }

    fn overlook_traffic(&self) -> Result<()> {
        jack::overlook_traffic(&self.listener).doing(format_args!("filter the capture at {}", self.label))
    }

    fn jack(&self) -> Result<Box<dyn Jack>> {
        let socket = self.network.socket(SocketKind::Packet).map(PacketSocket::new);
        let jack = socket.and_then(|socket| RingJack::open(socket, self.index, self.label.clone()));
        Ok(Box::new(jack.doing(format_args!("generate traffic at {}", self.label))?))
    }
}

/// A lab's ports while it is being built.
pub(super) struct Taps {
    events: Events,
    /// What a testbed allows on its real interfaces.
    consent: Option<Consent>,
    open: Vec<(Port, Arc<PacketSocket>)>,
}

impl Taps {
    pub(super) fn new(events: &Events, consent: Option<Consent>) -> Taps {
        Taps { events: events.clone(), consent, open: Vec::new() }
    }

    /// Opens the port `interface` on the link that the kernel calls `real`.
    pub(super) fn open(&mut self, network: &Arc<Network>, interface: &str, real: &str) -> Result<()> {
        let (link, label) = (network.link(real)?, network.label(interface));
        let socket = || match network.socket(SocketKind::Packet) {
            Err(cause) if cause.kind() == std::io::ErrorKind::PermissionDenied => Err(Error::Unavailable {
                cause: format!("capturing on {real} needs the capability CAP_NET_RAW"),
                remedy: "run as root, or grant it with `sudo setcap cap_net_raw+ep $(command -v wireproof)`"
                    .into(),
            }),
            opened => opened.map(PacketSocket::new).doing("open a packet socket"),
        };
        let (listener, sender, index) = (Arc::new(socket()?), socket()?, link.index());
        listener.listen(index).and(sender.attach(index)).doing(format_args!("capture at {label}"))?;
        if self.consent.is_some() {
            listener.hear_all_addresses(index).doing(format_args!("make {real} promiscuous"))?;
        }
        let tap = SocketTap {
            label,
            network: network.clone(),
            index,
            listener: listener.clone(),
            sender,
            events: self.events.clone(),
            consent: self.consent.clone(),
            recent: Mutex::new((Instant::now(), 0)),
        };
        self.open.push((Port::new(&network.name, interface, link.mac(), Box::new(tap)), listener));
        Ok(())
    }

    /// Starts the thread that empties the kernel's buffers as frames come.
    pub(super) fn start(self) -> Result<(Vec<Port>, Worker)> {
        let watch = epoll::create(CreateFlags::CLOEXEC).doing("watch the captures")?;
        for (number, (_, listener)) in (0..).zip(&self.open) {
            epoll::add(&watch, listener, EventData::new_u64(number), EventFlags::IN)
                .doing("watch a capture")?;
        }
        let ports: Vec<Port> = self.open.into_iter().map(|(port, _)| port).collect();
        let drained = ports.clone();
        let worker = Worker::start(move |stop| {
            if epoll::add(&watch, stop.as_fd(), EventData::new_u64(u64::MAX), EventFlags::IN).is_err() {
                return;
            }
            let mut ready = Vec::with_capacity(64);
            loop {
                let _ = epoll::wait(&watch, spare_capacity(&mut ready), None);
                for event in ready.drain(..) {
                    let Some(port) = drained.get(event.data.u64() as usize) else { return };
                    drop(port.capture());
                }
            }
        })?;
        Ok((ports, worker))
    }
}
