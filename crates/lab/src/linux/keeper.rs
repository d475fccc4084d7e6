//! The process that owns a lab's user namespace, and acts inside it for the caller.
//!
//! It keeps no state: each request brings the network namespace that it is about.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{Resource, Rlimit, getegid, geteuid, getrlimit, setrlimit};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};
use serde::{Deserialize, Serialize};

use super::channel::{Answer, Channel, exactly};
use super::{init, sys};
use crate::error::{Doing, Error, Result};

/// In the environment, this turns a program into a keeper.
pub(super) const MARKER: &str = "WIREPROOF_LAB_KEEPER";

/// Settings for each new network namespace. A kernel that lacks one also lacks what it turns off.
const QUIET: [(&str, &str); 8] = [
    ("ipv6/conf/default/disable_ipv6", "1"),
    // A namespace inherits these from the host.
    ("ipv4/ip_forward", "0"),
    ("ipv4/conf/all/rp_filter", "0"),
    ("ipv4/conf/default/rp_filter", "0"),
    ("ipv4/conf/default/arp_notify", "0"),
    // With these on, a bridge drops malformed IP packets and trims padding.
    ("bridge/bridge-nf-call-iptables", "0"),
    ("bridge/bridge-nf-call-ip6tables", "0"),
    ("bridge/bridge-nf-call-arptables", "0"),
];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum SocketKind {
    Netlink,
    Packet,
}

impl SocketKind {
    /// Opens a socket in this process's network namespace. A packet socket hears nothing until it is bound.
    pub(super) fn open(self) -> io::Result<OwnedFd> {
        let family = match self {
            SocketKind::Netlink => AddressFamily::NETLINK,
            SocketKind::Packet => AddressFamily::PACKET,
        };
        Ok(socket_with(family, SocketType::RAW, SocketFlags::CLOEXEC, None)?)
    }
}

#[derive(Serialize, Deserialize)]
enum Request {
    NewNetwork,
    Socket(SocketKind),
    /// The path is below /proc/sys/net.
    Sysctl {
        path: String,
        value: String,
    },
    StartInit(init::Setup),
}

/// The caller's handle on a keeper.
pub(super) struct Keeper {
    channel: Channel,
    process: Child,
}

impl Keeper {
    pub(super) fn start() -> Result<Keeper> {
        // Naming the hook makes sure that the linker keeps it.
        std::hint::black_box(&sys::BEFORE_MAIN);
        // Each node costs a few descriptors, and the usual soft limit is 1024.
        limit_open_files(None);
        let (channel, theirs) = Channel::pair().doing("make a socket pair")?;
        // In its own process group, so that Ctrl-C leaves the lab standing while results are saved.
        let process = Command::new("/proc/self/exe")
            .arg0("wireproof-lab")
            .env_clear()
            .envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
            .env(MARKER, "1")
            .current_dir("/")
            .process_group(0)
            .stdin(theirs)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .doing("start the lab's process")?;
        let keeper = Keeper { channel, process };
        keeper.channel.answer().map_err(forbidden)?;
        Ok(keeper)
    }

    /// A new network namespace, and a netlink socket in it.
    pub(super) fn new_network(&self) -> Result<[OwnedFd; 2]> {
        let made = self.channel.call(&Request::NewNetwork, &[]).and_then(|(_, files)| exactly(files));
        made.map_err(|cause| match cause.raw_os_error() {
            Some(libc::ENOSPC) => Error::Unavailable {
                cause: "the limit on network namespaces has been reached".into(),
                remedy: "raise it with `sudo sysctl -w user.max_net_namespaces=15000`".into(),
            },
            Some(libc::EPERM | libc::EACCES) => forbidden(cause),
            _ => Error::System { doing: "make a network namespace".into(), cause },
        })
    }

    pub(super) fn socket(&self, network: BorrowedFd, kind: SocketKind) -> io::Result<OwnedFd> {
        let [socket] = exactly(self.channel.call(&Request::Socket(kind), &[network])?.1)?;
        Ok(socket)
    }

    pub(super) fn sysctl(&self, network: BorrowedFd, path: String, value: &str) -> io::Result<()> {
        self.channel.call(&Request::Sysctl { path, value: value.to_owned() }, &[network]).map(drop)
    }

    pub(super) fn start_init(&self, network: BorrowedFd, setup: init::Setup) -> io::Result<Channel> {
        let (channel, theirs) = Channel::pair()?;
        self.channel.call(&Request::StartInit(setup), &[network, theirs.as_fd()])?;
        drop(theirs);
        channel.answer()?;
        Ok(channel)
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.channel.hang_up();
        let _ = self.process.wait();
    }
}

/// Sets the soft limit on open files, at most to the hard one.
fn limit_open_files(wanted: Option<u64>) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = wanted.into_iter().chain(maximum).min();
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// Finds the setting that forbids user namespaces.
fn forbidden(cause: io::Error) -> Error {
    let is = |key: &str, value: &str| {
        fs::read_to_string(format!("/proc/sys/{}", key.replace('.', "/")))
            .is_ok_and(|now| now.trim() == value)
    };
    let settings = [
        ("kernel.unprivileged_userns_clone", "0", "1"),
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("user.max_user_namespaces", "0", "15000"),
    ];
    let remedy = match settings.iter().find(|(key, forbids, _)| is(key, forbids)) {
        _ if cause.raw_os_error() == Some(libc::ENOSYS) => "labs need Linux 5.12 or later".to_owned(),
        Some((key, _, allows)) => format!("enable them with `sudo sysctl -w {key}={allows}`"),
        None if cause.raw_os_error() == Some(libc::ENOSPC) => {
            "raise their limit with `sudo sysctl -w user.max_user_namespaces=15000`".to_owned()
        }
        None => format!("they do not work under chroot; {}", init::CONTAINER_ADVICE),
    };
    Error::Unavailable {
        cause: format!("a lab needs user namespaces, which this system refuses: {cause}"),
        remedy,
    }
}

/// The keeper's whole life. Its channel is its standard input.
pub(super) fn serve() {
    let entered = sys::close_inherited_files().and_then(|()| enter_user_namespace());
    let Ok(channel) = take_stdin() else { return };
    let failed = entered.is_err();
    channel.reply(entered.map(|()| Answer::default()));
    if failed {
        return;
    }
    // Some daemons size their tables by this limit, and others still use `select`.
    limit_open_files(Some(1024));
    sys::reap_automatically(true);
    let mut channel = Some(channel);
    while let Some(Ok((request, files))) = channel.as_ref().map(Channel::receive) {
        let answer = obey(request, files, &mut channel);
        if let Some(channel) = &channel {
            channel.reply(answer);
        }
    }
}

fn take_stdin() -> io::Result<Channel> {
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(socket.into())
}

/// Becomes root of a new user namespace. Real root does the same, so a lab behaves alike for everybody.
fn enter_user_namespace() -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    sys::unshare(UnshareFlags::NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("0 {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("0 {group} 1"))
}

fn obey(request: Request, files: Vec<OwnedFd>, own: &mut Option<Channel>) -> io::Result<Answer> {
    if let Some(network) = files.first() {
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?;
    }
    let set = |path: &str, value: &str| fs::write(format!("/proc/sys/net/{path}"), value);
    let files = match request {
        Request::NewNetwork => {
            sys::unshare(UnshareFlags::NEWNET)?;
            for (path, value) in QUIET {
                set(path, value).or_else(ignore_missing)?;
            }
            vec![File::open("/proc/self/ns/net")?.into(), SocketKind::Netlink.open()?]
        }
        Request::Socket(kind) => vec![kind.open()?],
        Request::Sysctl { path, value } => set(&path, &value).map(|()| Vec::new())?,
        Request::StartInit(setup) => {
            let [_, socket] = exactly(files)?;
            sys::fork(|| {
                // Only the child closes the keeper's channel, so that the node cannot reach it.
                *own = None;
                init::start(socket.into(), &setup);
            })?;
            Vec::new()
        }
    };
    Ok((0, files))
}

pub(super) fn ignore_missing(cause: io::Error) -> io::Result<()> {
    if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) }
}
