//! Process 1 of a node. It starts the node's programs, reports their exits and opens the node's files.
//!
//! When it ends, the kernel kills all that is left in its PID namespace, daemons that forked included.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};

use super::channel::{Answer, Channel, exactly};
use super::{mounts, sys};

pub(super) const CONTAINER_ADVICE: &str = "in Docker, add `--security-opt seccomp=unconfined \
    --security-opt apparmor=unconfined --security-opt systempaths=unconfined`";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) hostname: String,
    /// Paths of the host that stay readable.
    pub(super) visible: Vec<PathBuf>,
    /// The host's Unix sockets. A read-only mount does not stop a connection, so each is covered.
    pub(super) sockets: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Comes with the three standard streams, and a pipe for the wait status.
    Spawn {
        program: String,
        arguments: Vec<String>,
        environment: Vec<(String, String)>,
        terminal: bool,
    },
    Signal {
        group: i32,
        signal: i32,
    },
    Open(PathBuf),
    Create(PathBuf),
    CreateDir(PathBuf),
}

/// Runs in a child of the keeper that is already in the node's network namespace. That child holds the
/// channel open until process 1 and all below it are gone, which is how the caller learns of it.
pub(super) fn start(channel: Channel, setup: &Setup) {
    sys::reap_automatically(false);
    let namespaces = UnshareFlags::NEWPID | UnshareFlags::NEWNS | UnshareFlags::NEWUTS | UnshareFlags::NEWIPC;
    let forked = sys::unshare(namespaces).and_then(|()| {
        sys::fork(|| match prepare(setup) {
            Ok(signals) => serve(&channel, &signals),
            Err(cause) => channel.reply(Err(cause)),
        })
    });
    match forked {
        Ok(init) => drop(rustix::io::retry_on_intr(|| process::waitpid(Some(init), WaitOptions::empty()))),
        Err(cause) => channel.reply(Err(cause)),
    }
}

fn prepare(setup: &Setup) -> io::Result<OwnedFd> {
    rustix::system::sethostname(setup.hostname.as_bytes())?;
    mounts::isolate(setup)?;
    // Keeps the node's programs away from this process's files and memory.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    sys::child_signals()
}

fn serve(channel: &Channel, signals: &OwnedFd) {
    channel.reply(Ok(Answer::default()));
    let mut status_pipes = HashMap::new();
    loop {
        let mut watched = [PollFd::new(channel, PollFlags::IN), PollFd::new(signals, PollFlags::IN)];
        let _ = poll(&mut watched, None);
        if !watched[1].revents().is_empty() {
            let _ = rustix::io::read(signals, &mut [0; 1024]);
            while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
                if let Some(pipe) = status_pipes.remove(&pid.as_raw_pid()) {
                    let _ = rustix::io::write(&pipe, &status.as_raw().to_ne_bytes());
                }
            }
        }
        if !watched[0].revents().is_empty() {
            let Ok((request, files)) = channel.receive() else { return };
            channel.reply(obey(request, files, &mut status_pipes));
        }
    }
}

fn obey(
    request: Request,
    files: Vec<OwnedFd>,
    status_pipes: &mut HashMap<i32, OwnedFd>,
) -> io::Result<Answer> {
    match request {
        Request::Spawn { program, arguments, environment, terminal } => {
            let [stdin, stdout, stderr, status] = exactly(files)?;
            let mut command = Command::new(program);
            command.args(arguments).env_clear().envs(environment).stdin(stdin).stdout(stdout).stderr(stderr);
            sys::in_new_session(&mut command, terminal);
            let pid = command.spawn()?.id() as i32;
            status_pipes.insert(pid, status);
            Ok((pid, Vec::new()))
        }
        Request::Signal { group, signal } => {
            let (group, signal) = Pid::from_raw(group)
                .zip(Signal::from_named_raw(signal))
                .ok_or(io::ErrorKind::InvalidInput)?;
            process::kill_process_group(group, signal)?;
            Ok(Answer::default())
        }
        // Not blocking, so that a named pipe cannot hold this process up.
        Request::Open(path) => {
            Ok((0, vec![File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?.into()]))
        }
        Request::Create(path) => Ok((0, vec![mounts::create(&path)?.into()])),
        Request::CreateDir(path) => fs::create_dir_all(path).map(|()| Answer::default()),
    }
}
