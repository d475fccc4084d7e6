//! A node of a lab: a network namespace and, once it runs a program, a process 1.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};

use super::bridge::is_settled;
use super::channel::{Channel, exactly};
use super::init::{CONTAINER_ADVICE, Request, Setup};
use super::network::{Network, VethEnd};
use super::{mounts, output, terminal, worker};
use crate::command::search_path;
use crate::error::{Doing, invalid};
use crate::events::Events;
use crate::{Bridge, Command, Error, Machine, Prefix, Process, Result, Route, find_program, lock};

const MAX_FILE: u64 = 256 << 20;

#[derive(Default)]
enum Init {
    #[default]
    NotStarted,
    Running(Arc<Channel>),
    /// The lab is gone, and nothing may start again.
    Ended,
}

pub(super) struct LabNode {
    pub(super) network: Arc<Network>,
    /// The far end of each interface's link, and whether a relay lies between.
    peers: HashMap<String, (VethEnd, bool)>,
    visible: Vec<PathBuf>,
    events: Events,
    init: Mutex<Init>,
}

impl LabNode {
    pub(super) fn new(
        network: Arc<Network>,
        peers: HashMap<String, (VethEnd, bool)>,
        visible: &[PathBuf],
        events: &Events,
    ) -> LabNode {
        LabNode { network, peers, visible: visible.to_vec(), events: events.clone(), init: Mutex::default() }
    }

    /// Tells the node's programs to die. Closing the channel waits until they have.
    pub(super) fn end(&self) -> Option<Arc<Channel>> {
        let Init::Running(channel) = std::mem::replace(&mut *lock(&self.init), Init::Ended) else {
            return None;
        };
        channel.hang_up();
        Some(channel)
    }

    fn init(&self) -> Result<Arc<Channel>> {
        let mut init = lock(&self.init);
        match &*init {
            Init::Running(channel) => return Ok(channel.clone()),
            Init::Ended => return Err(invalid!("the lab of `{}` has ended", self.name())),
            Init::NotStarted => {}
        }
        let (keeper, namespace) = self.network.namespace()?;
        let started =
            keeper.start_init(namespace.as_fd(), self.setup()).map_err(|cause| Error::Unavailable {
                cause: format!("cannot isolate the programs of `{}`: {cause}", self.name()),
                remedy: format!("labs need mount and PID namespaces; {CONTAINER_ADVICE}"),
            });
        let channel = Arc::new(started?);
        *init = Init::Running(channel.clone());
        Ok(channel)
    }

    fn setup(&self) -> Setup {
        let wanted = self.visible.iter().cloned().chain(search_path());
        let spellings = wanted.flat_map(|path| [path.canonicalize().ok(), Some(path)]).flatten();
        let shows_part = |path: &PathBuf| {
            mounts::is_hidden(path) && path.canonicalize().is_ok_and(|real| !mounts::holds_private(&real))
        };
        let mut visible: Vec<_> =
            spellings.filter(|path| path.to_str().is_some() && shows_part(path)).collect();
        visible.sort();
        visible.dedup_by(|inner, outer| inner.starts_with(outer));
        let listed = std::fs::read("/proc/net/unix").unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let mut sockets: Vec<PathBuf> =
            listed.lines().filter_map(|line| Some(line[line.find('/')?..].into())).collect();
        sockets
            .retain(|path| !mounts::is_hidden(path) || visible.iter().any(|shown| path.starts_with(shown)));
        sockets.sort();
        sockets.dedup();
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        Setup { hostname: self.name().chars().map(plain).take(63).collect(), visible, sockets }
    }

    /// Starts a program. Returns its number, and the pipe that will carry its wait status.
    fn start(&self, command: &Command, streams: [&OwnedFd; 3], terminal: bool) -> Result<(i32, OwnedFd)> {
        let path = std::env::join_paths(search_path()).unwrap_or_default().to_string_lossy().into_owned();
        let clean =
            [("PATH", path.as_str()), ("HOME", mounts::DIRECTORY), ("USER", "root"), ("LC_ALL", "C.UTF-8")];
        let clean = clean.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let request = Request::Spawn {
            program: command.program.clone(),
            arguments: command.arguments.clone(),
            environment: clean.into_iter().chain(command.environment.clone()).collect(),
            terminal,
        };
        let (status, report) = worker::pipe()?;
        let [stdin, stdout, stderr] = streams.map(AsFd::as_fd);
        match self.init()?.call(&request, &[stdin, stdout, stderr, report.as_fd()]) {
            Ok((pid, _)) => Ok((pid, status)),
            // Searching a folder that the user may not enter gives the second of these.
            Err(cause)
                if cause.kind() == io::ErrorKind::NotFound
                    || cause.kind() == io::ErrorKind::PermissionDenied
                        && !command.program.contains('/')
                        && find_program(&command.program).is_none() =>
            {
                Err(Error::MissingProgram { program: command.program.clone() })
            }
            Err(cause) => Err(cause).doing(format_args!("run `{}` on {}", command.program, self.name())),
        }
    }

    fn file(&self, request: &Request) -> Result<io::Result<File>> {
        Ok(self.init()?.call(request, &[]).and_then(|(_, files)| exactly(files)).map(|[file]| file.into()))
    }
}

impl Machine for LabNode {
    fn name(&self) -> &str {
        &self.network.name
    }

    fn directory(&self) -> &str {
        mounts::DIRECTORY
    }

    fn spawn(&self, command: &Command) -> Result<Process> {
        let ((stdout, out), (stderr, err)) = (worker::pipe()?, worker::pipe()?);
        let (group, status) =
            self.start(command, [&output::input_file(&command.input)?, &out, &err], false)?;
        let init = Arc::downgrade(&self.init()?);
        let signal = move |signal| {
            // It fails only if the program or its node has already ended.
            let _ = init
                .upgrade()
                .map(|init| init.call(&Request::Signal { group, signal: output::number(signal) }, &[]));
        };
        let exit = |status: OwnedFd| {
            // With no status, the program was killed together with its node.
            let mut raw = libc::SIGKILL.to_ne_bytes();
            let _ = rustix::io::read(status, &mut raw);
            output::exit_of(ExitStatus::from_raw(i32::from_ne_bytes(raw)))
        };
        output::watch([stdout, stderr], status, exit, signal, &self.events)
    }

    fn write(&self, path: &str, contents: &[u8]) -> Result<()> {
        let written = self.file(&Request::Create(path.into()))?.and_then(|mut file| file.write_all(contents));
        written.doing(format_args!("write {path} on {}", self.name()))
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let mut contents = Vec::new();
        let read = self
            .file(&Request::Open(path.into()))?
            .and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut contents));
        if read.doing(format_args!("read {path} on {}", self.name()))? as u64 > MAX_FILE {
            return Err(invalid!("{path} on {} is over the limit of {} MiB", self.name(), MAX_FILE >> 20));
        }
        Ok(contents)
    }

    fn create_dir(&self, path: &str) -> Result<()> {
        let made = self.init()?.call(&Request::CreateDir(path.into()), &[]);
        made.map(drop).doing(format_args!("make the folder {path} on {}", self.name()))
    }

    fn set_link(&self, interface: &str, up: bool) -> Result<()> {
        self.network.set_up(interface, up)?;
        let Some((peer, relayed)) = self.peers.get(interface) else { return Ok(()) };
        if up && peer.network.link(&peer.name)?.is_up() {
            self.network.await_link(interface, |link| link.has_carrier() && is_settled(link))?;
            peer.network.await_link(&peer.name, |link| link.has_carrier() && is_settled(link))?;
        } else if !up && *relayed {
            peer.network.await_link(&peer.name, |link| !link.has_carrier())?;
        }
        Ok(())
    }

    fn set_mtu(&self, interface: &str, mtu: u32) -> Result<()> {
        self.network.change(interface, |body| body.number(libc::IFLA_MTU, mtu))
    }

    fn mac(&self, interface: &str) -> Result<[u8; 6]> {
        Ok(self.network.link(interface)?.mac())
    }

    fn addresses(&self, interface: &str) -> Result<Vec<Prefix>> {
        self.network.addresses(interface)
    }

    fn add_address(&self, interface: &str, address: Prefix) -> Result<()> {
        self.network.add_address(interface, address)
    }

    fn remove_address(&self, interface: &str, address: Prefix) -> Result<()> {
        self.network.remove_address(interface, address)
    }

    fn add_route(&self, route: &Route) -> Result<()> {
        self.network.add_route(route)
    }

    fn sysctl(&self, key: &str, value: &str) -> Result<()> {
        self.network.sysctl(key, value)
    }

    fn add_bridge(&self, bridge: &Bridge) -> Result<()> {
        self.network.add_bridge(bridge)
    }

    fn configure_bridge(&self, bridge: &Bridge) -> Result<()> {
        self.network.configure_bridge(bridge)
    }

    fn reset(&self) -> Result<()> {
        let mut init = lock(&self.init);
        if let Init::Running(channel) = &*init {
            channel.close();
            *init = Init::NotStarted;
        }
        Ok(())
    }

    fn shell(&self) -> Result<()> {
        let shell = match find_program("bash") {
            Some(_) => Command::new("bash").arg("--norc"),
            None => Command::new("sh"),
        };
        let shell = (shell.env("TERM", std::env::var("TERM").unwrap_or("dumb".into())))
            .env("PS1", format!("{}# ", self.setup().hostname));
        terminal::lend(|terminal| Ok(self.start(&shell, [&terminal; 3], true)?.1))
    }
}
