//! Ports on packet sockets, and the thread that keeps them drained.

use std::os::fd::AsFd;
use std::sync::Arc;

use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

use super::keeper::SocketKind;
use super::network::Network;
use super::packet::PacketSocket;
use super::worker::Worker;
use crate::error::Doing;
use crate::events::Events;
use crate::port::{Capture, Tap};
use crate::{Port, Result};

/// More frames than a socket's buffer holds. A flood cannot keep a reader in `drain` for longer.
const MOST_AT_ONCE: usize = 200_000;

struct SocketTap {
    label: String,
    listener: Arc<PacketSocket>,
    /// Apart from the listener, which would not hear its own frames.
    sender: PacketSocket,
    events: Events,
}

impl Tap for SocketTap {
    fn send(&self, frame: &[u8]) -> Result<()> {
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
}

/// A lab's ports while it is being built.
pub(super) struct Taps {
    events: Events,
    open: Vec<(Port, Arc<PacketSocket>)>,
}

impl Taps {
    pub(super) fn new(events: &Events) -> Taps {
        Taps { events: events.clone(), open: Vec::new() }
    }

    pub(super) fn open(&mut self, network: &Arc<Network>, interface: &str) -> Result<()> {
        let (link, label) = (network.link(interface)?, network.label(interface));
        let socket =
            || network.socket(SocketKind::Packet).map(PacketSocket::new).doing("open a packet socket");
        let (listener, sender) = (Arc::new(socket()?), socket()?);
        (listener.listen(link.index()).and(sender.attach(link.index())))
            .doing(format_args!("capture at {label}"))?;
        let tap = SocketTap { label, listener: listener.clone(), sender, events: self.events.clone() };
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
