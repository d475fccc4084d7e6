//! Shaped links, on any kernel. Each end of the link leads to a namespace that no node sees, where a thread
//! passes frames and loss of carrier from one to the other.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};

use super::keeper::SocketKind;
use super::network::{VethEnd, forget_changes};
use super::packet::PacketSocket;
use super::worker::{self, Worker};
use crate::error::Doing;
use crate::port::probe_sender;
use crate::shape::Shaper;
use crate::{Result, Shape, now};

/// The most that can be under way in one direction.
const MAX_BYTES_IN_FLIGHT: usize = 256 << 20;
/// Frames are read in turns of this many, so that a flood does not hold up those that are due.
const TURN: usize = 256;

/// Shapes a link for as long as the worker lives. `ends` are the hidden ends, which must be up.
pub(super) fn start(
    shape: Shape,
    ends: [VethEnd; 2],
    seeds: &mut fastrand::Rng,
    overruns: Arc<AtomicU64>,
) -> Result<Worker> {
    let changes = ends[0].network.changes()?;
    let mut side = |end: &VethEnd| {
        let socket = PacketSocket::new(end.network.socket(SocketKind::Packet)?);
        socket.listen(end.index)?;
        let shaper = Shaper::new(shape, seeds.u64(..));
        std::io::Result::Ok(Side { socket, shaper, in_flight: VecDeque::new(), bytes: 0 })
    };
    let sides = [side(&ends[0]).doing("shape a link")?, side(&ends[1]).doing("shape a link")?];
    Worker::start(move |stop| run(sides, &ends, &changes, &overruns, stop))
}

/// One end, and the frames that came in there.
struct Side {
    socket: PacketSocket,
    shaper: Shaper,
    in_flight: VecDeque<(Duration, Vec<u8>)>,
    bytes: usize,
}

impl Side {
    /// Returns how many frames there was no room for.
    fn take_in(&mut self, far: &PacketSocket) -> u64 {
        let mut overruns = 0;
        for frame in std::iter::from_fn(|| self.socket.receive()).take(TURN).filter(|frame| !frame.outgoing) {
            if probe_sender(&frame.data).is_some() {
                let _ = far.send(&frame.data);
            } else if self.bytes > MAX_BYTES_IN_FLIGHT {
                overruns += 1;
            } else if let Some(due) = self.shaper.admit(frame.time, frame.data.len()) {
                self.bytes += frame.data.len();
                self.in_flight.push_back((due, frame.data));
            }
        }
        overruns + self.socket.take_drops()
    }

    fn deliver(&mut self, far: &PacketSocket) {
        let time = now();
        while let Some((_, frame)) = self.in_flight.pop_front_if(|(due, _)| *due <= time) {
            self.bytes -= frame.len();
            // As on a wire, a frame is lost if the far end is down or takes none so long.
            let _ = far.send(&frame);
        }
    }
}

fn run(
    [mut a, mut b]: [Side; 2],
    ends: &[VethEnd; 2],
    changes: &OwnedFd,
    overruns: &AtomicU64,
    stop: &OwnedFd,
) {
    let _ = rustix::thread::set_current_timer_slack(std::num::NonZero::new(1000));
    loop {
        let due = [&a, &b].iter().filter_map(|side| Some(side.in_flight.front()?.0)).min();
        let mut watched = [
            PollFd::new(&a.socket, PollFlags::IN),
            PollFd::new(&b.socket, PollFlags::IN),
            PollFd::new(changes, PollFlags::IN),
            PollFd::new(stop, PollFlags::IN),
        ];
        worker::poll(&mut watched, due.map(|due| due.saturating_sub(now())));
        let [from_a, from_b, changed, stopped] = watched.map(|file| !file.revents().is_empty());
        if stopped {
            return;
        }
        if changed {
            forget_changes(changes);
            // A failure shows as a link that does not come up.
            let _ = pass_carrier(&ends[0], &ends[1]).and(pass_carrier(&ends[1], &ends[0]));
        }
        if from_a {
            overruns.fetch_add(a.take_in(&b.socket), Ordering::Relaxed);
        }
        if from_b {
            overruns.fetch_add(b.take_in(&a.socket), Ordering::Relaxed);
        }
        a.deliver(&b.socket);
        b.deliver(&a.socket);
    }
}

/// Holds `to` down for as long as the node behind `from` has its own end down.
fn pass_carrier(from: &VethEnd, to: &VethEnd) -> Result<()> {
    let near = from.network.link(&from.name)?;
    let wanted = near.has_carrier() || !near.is_up();
    if to.network.link(&to.name)?.is_up() != wanted {
        to.network.set_up(&to.name, wanted)?;
    }
    Ok(())
}
