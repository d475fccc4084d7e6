//! Collecting a program's output and exit.

use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};

use rustix::event::{PollFd, PollFlags};

use super::worker;
use crate::error::Doing;
use crate::events::Events;
use crate::process::Record;
use crate::{Exit, Process, Result, Signal, lock};

pub(super) fn number(signal: Signal) -> i32 {
    match signal {
        Signal::Term => libc::SIGTERM,
        Signal::Kill => libc::SIGKILL,
        Signal::Hup => libc::SIGHUP,
        Signal::Int => libc::SIGINT,
        Signal::Stop => libc::SIGSTOP,
        Signal::Cont => libc::SIGCONT,
        Signal::Usr1 => libc::SIGUSR1,
        Signal::Usr2 => libc::SIGUSR2,
    }
}

pub(super) fn exit_of(status: ExitStatus) -> Exit {
    status.code().map_or(Exit::Signal(status.signal().unwrap_or(libc::SIGKILL)), Exit::Code)
}

/// A file that holds a program's input, so that nobody has to feed it.
pub(super) fn input_file(input: &[u8]) -> Result<OwnedFd> {
    let file =
        rustix::fs::memfd_create("input", rustix::fs::MemfdFlags::CLOEXEC).doing("hold a command's input")?;
    let file = std::fs::File::from(file);
    std::os::unix::fs::FileExt::write_all_at(&file, input, 0).doing("hold a command's input")?;
    Ok(file.into())
}

/// Records `streams` on a thread of its own. `ended` becomes readable when the program ends, and `exit`
/// then says how. The streams are read until they close, since a daemon may write on after its parent ends.
pub(super) fn watch(
    streams: [OwnedFd; 2],
    ended: OwnedFd,
    exit: impl FnOnce(OwnedFd) -> Exit + Send + 'static,
    signal: impl Fn(Signal) + Send + Sync + 'static,
    events: &Events,
) -> Result<Process> {
    let process = Process { record: Arc::default(), events: events.clone(), signal: Arc::new(signal) };
    let (record, events) = (process.record.clone(), events.clone());
    let [stdout, stderr] = streams;
    let mut files = [Some(stdout), Some(stderr), Some(ended)];
    let mut exit = Some(exit);
    let collect = move || {
        while files.iter().any(Option::is_some) {
            let mut watched: Vec<_> =
                files.iter().flatten().map(|file| PollFd::new(file, PollFlags::IN)).collect();
            worker::poll(&mut watched, None);
            let mut results = watched.iter().map(|file| !file.revents().is_empty());
            let ready = files.each_ref().map(|file| file.is_some() && results.next() == Some(true));
            // After the exit both streams are read, since they may have filled since the poll looked.
            for stream in 0..2 {
                let closed = |file: &mut OwnedFd| !read_waiting(file, stream, &record) && ready[stream];
                files[stream].take_if(closed);
            }
            if ready[2]
                && let Some((ended, exit)) = files[2].take().zip(exit.take())
            {
                let exit = exit(ended);
                lock(&record).exit = Some(exit);
            }
            events.notify();
        }
    };
    std::thread::Builder::new().spawn(collect).doing("start a thread")?;
    Ok(process)
}

/// Records all that waits in a pipe, and says whether there was anything.
fn read_waiting(pipe: &OwnedFd, stream: usize, record: &Mutex<Record>) -> bool {
    let mut bytes = vec![0; rustix::io::ioctl_fionread(pipe).unwrap_or(0) as usize];
    let length = rustix::io::read(pipe, &mut bytes).unwrap_or(0);
    lock(record).append(stream, &bytes[..length]);
    length > 0
}
