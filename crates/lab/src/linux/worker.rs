//! Background threads that wait on files, and end with their owner.

use std::os::fd::OwnedFd;
use std::thread::JoinHandle;
use std::time::Duration;

use rustix::event::{PollFd, Timespec};
use rustix::pipe::{PipeFlags, pipe_with};

use crate::error::{Doing, Result};

/// Waits until a file is ready or the time is up. It may also return early, so callers look again.
pub(super) fn poll(files: &mut [PollFd], timeout: Option<Duration>) {
    let _ = rustix::event::poll(files, timeout.and_then(|time| Timespec::try_from(time).ok()).as_ref());
}

/// The reading end, then the writing end.
pub(super) fn pipe() -> Result<(OwnedFd, OwnedFd)> {
    pipe_with(PipeFlags::CLOEXEC).doing("make a pipe")
}

pub(super) struct Worker {
    stop: OwnedFd,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    /// `work` must return once the file that it is given becomes readable.
    pub(super) fn start(work: impl FnOnce(&OwnedFd) + Send + 'static) -> Result<Worker> {
        let stop =
            rustix::event::eventfd(0, rustix::event::EventfdFlags::CLOEXEC).doing("make an event file")?;
        let stopped = stop.try_clone().doing("make an event file")?;
        let thread = std::thread::Builder::new().spawn(move || work(&stopped)).doing("start a thread")?;
        Ok(Worker { stop, thread: Some(thread) })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = rustix::io::write(&self.stop, &1u64.to_ne_bytes());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
