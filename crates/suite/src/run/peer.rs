//! A device that is part of this program, such as a model, on the ports of a real lab.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use wireproof_lab::{self as lab, Lab};

use super::{Outcome, Stop};

/// The longest that the thread sleeps, and so the longest that it takes to stop.
const NAP: Duration = Duration::from_millis(100);

/// A device that reads no clock and no socket. Times count from its start, and never go back. Its ports
/// are those of its node, from 0.
pub trait Peer: Send {
    /// When it will next act, unless something arrives before.
    fn next(&self) -> Option<Duration>;

    /// Acts at that time, and gives the frames to send.
    fn act(&mut self) -> Outcome<Vec<(usize, Vec<u8>)>>;

    /// Not before it has acted on all that is due by `time`.
    fn receive(&mut self, time: Duration, port: usize, bytes: &[u8]) -> Outcome;

    fn link(&mut self, time: Duration, up: bool) -> Outcome;
}

enum Arrival {
    Frame(usize, Vec<u8>),
    Link(bool),
}

/// A peer at work on a thread of its own, until this is dropped.
pub(super) struct Running {
    links: mpsc::Sender<(Duration, bool)>,
    stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<Outcome>>,
}

impl Running {
    pub fn start(mut peer: Box<dyn Peer>, lab: &Lab, ports: Vec<lab::Port>) -> Running {
        let ((links, changes), stopping) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let (events, stop, origin) = (lab.events(), stopping.clone(), lab::now());
        let mut read: Vec<usize> = ports.iter().map(lab::Port::len).collect();
        let work = move || {
            let mut is_up = true;
            while !stop.load(Ordering::Relaxed) {
                let now = lab::now().saturating_sub(origin);
                let mut arrivals: Vec<_> =
                    changes.try_iter().map(|(time, up)| (time, Arrival::Link(up))).collect();
                for (at, port) in ports.iter().enumerate() {
                    let frames = port.frames(read[at]);
                    read[at] += frames.len();
                    let incoming = frames.into_iter().filter(|frame| !frame.outgoing);
                    arrivals.extend(incoming.map(|frame| (frame.time, Arrival::Frame(at, frame.data))));
                }
                arrivals.sort_by_key(|arrival| arrival.0);
                let timed =
                    arrivals.into_iter().map(|(time, arrival)| (time.saturating_sub(origin), Some(arrival)));
                for (time, arrival) in timed.chain([(now, None)]) {
                    while peer.next().is_some_and(|next| next <= time) {
                        for (port, bytes) in peer.act()?.into_iter().filter(|_| is_up) {
                            // A frame that is refused is missing from the capture, where the judge sees it.
                            let _ = ports[port].send(&bytes);
                        }
                    }
                    match arrival {
                        Some(Arrival::Frame(port, bytes)) => peer.receive(time, port, &bytes)?,
                        Some(Arrival::Link(up)) => {
                            is_up = up;
                            peer.link(time, up)?;
                        }
                        None => {}
                    }
                }
                let left = peer.next().map_or(NAP, |next| (origin + next).saturating_sub(lab::now()));
                let news = || ports.iter().zip(&read).any(|(port, &read)| port.len() > read).then_some(());
                events.wait(Instant::now() + left.min(NAP), news);
            }
            Ok(())
        };
        Running { links, stopping, thread: Some(std::thread::spawn(work)) }
    }

    pub fn set_link(&self, up: bool) {
        let _ = self.links.send((lab::now(), up));
    }

    /// Why it has ended by itself, once.
    pub fn failure(&mut self) -> Option<Stop> {
        let ended = self.thread.take_if(|thread| thread.is_finished())?.join();
        ended.unwrap_or_else(|_| Err(Stop::error("the model's device broke down"))).err()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::Relaxed);
        drop(self.thread.take().map(JoinHandle::join));
    }
}
