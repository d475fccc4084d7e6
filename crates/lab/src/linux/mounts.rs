//! What a node sees of the file system: the host's files read-only, and private folders to write in.
//!
//! The mounts are locked, so that the node's root can neither make them writable nor look beneath them.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, symlink};
use std::path::Path;

use rustix::fs::{CWD, FileType};
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::process::{self, Signal, WaitOptions};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};

use super::init::Setup;
use super::keeper::ignore_missing;
use super::sys;

/// A node's run directory.
pub(super) const DIRECTORY: &str = "/run/wireproof";
/// Holds the files that are bound over the host's.
const BOUND: &str = "/run/.bound";

/// Each node has its own of these, empty at first.
const PRIVATE: [&str; 9] =
    ["/run", "/tmp", "/var/run", "/var/lib", "/var/log", "/var/tmp", "/var/cache", "/var/spool", "/dev"];
/// The host's devices that a node may use. A read-only mount would not protect a disk.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/net/tun"];

/// Whether a path of the host lies in a private folder.
pub(super) fn is_hidden(path: &Path) -> bool {
    PRIVATE.iter().any(|folder| path.starts_with(folder))
}

/// Whether showing a path of the host would show a whole private folder.
pub(super) fn holds_private(path: &Path) -> bool {
    PRIVATE.iter().any(|folder| Path::new(folder).starts_with(path))
}

fn step<T, E: Into<io::Error>>(what: impl std::fmt::Display, result: Result<T, E>) -> io::Result<T> {
    result.map_err(|cause| io::Error::other(format!("{what}: {}", cause.into())))
}

/// To be called by process 1 of new mount and PID namespaces.
pub(super) fn isolate(setup: &Setup) -> io::Result<()> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    step("parting from the host's mounts", mount::mount_change("/", private))?;
    // Only a file system that is wholly visible and writable can be mounted anew, so these come first.
    mount_new("proc", "/proc", c"")?;
    mount_new("sysfs", "/sys", c"")?;
    let (processes, network_settings) = (detach("/proc".as_ref())?, detach("/proc/sys/net".as_ref())?);
    step("making the host's files read-only (this needs Linux 5.12)", sys::make_read_only("/"))?;
    attach(&processes, "/proc".as_ref())?;
    protect_kernel_settings()?;
    attach(&network_settings, "/proc/sys/net".as_ref())?;

    let kept = DEVICES.iter().map(Path::new).chain(setup.visible.iter().map(AsRef::as_ref));
    let kept: Vec<_> = kept.filter_map(|path| Some((path, detach(path).ok()?))).collect();
    for folder in PRIVATE {
        if fs::symlink_metadata(folder).is_ok_and(|found| found.is_dir()) {
            mount_new("tmpfs", folder, if folder.ends_with("tmp") { c"mode=1777" } else { c"mode=755" })?;
        }
    }
    furnish()?;
    for (path, tree) in kept {
        make_mount_point(path, &tree)?;
        attach(&tree, path)?;
    }
    for socket in &setup.sockets {
        if fs::metadata(socket).is_ok_and(|found| found.file_type().is_socket()) {
            mount::mount_bind("/dev/null", socket).map_err(io::Error::from).or_else(ignore_missing)?;
        }
    }
    step("locking the mounts", lock())?;
    std::env::set_current_dir(DIRECTORY)
}

fn mount_new(kind: &str, path: &str, options: &CStr) -> io::Result<()> {
    let flags = match kind {
        "tmpfs" | "devpts" => MountFlags::NOSUID,
        _ => MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC,
    };
    step(format_args!("mounting {path}"), mount::mount(kind, path, kind, flags, options))
}

/// A copy of the mounts at a path, which stays usable when the path is covered.
fn detach(path: &Path) -> io::Result<OwnedFd> {
    let flags =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    step(format_args!("copying {}", path.display()), mount::open_tree(CWD, path, flags))
}

fn attach(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_SYMLINKS;
    step(format_args!("showing {}", path.display()), mount::move_mount(tree, "", CWD, path, flags))
}

fn make_mount_point(path: &Path, tree: &OwnedFd) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    if FileType::from_raw_mode(rustix::fs::fstat(tree)?.st_mode).is_dir() {
        return fs::create_dir_all(path);
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::create(path).map(drop)
}

/// When real root runs a lab, the node's root owns these files, though they steer the whole machine.
fn protect_kernel_settings() -> io::Result<()> {
    for entry in fs::read_dir("/proc")? {
        let entry = entry?;
        let path = entry.path().display().to_string();
        let writable = entry.metadata().is_ok_and(|found| found.is_dir() || !found.permissions().readonly());
        if writable && !entry.file_type()?.is_symlink() && path != "/proc/1" {
            step(format_args!("protecting {path}"), mount::mount_bind(&path, &path))?;
            sys::make_read_only(&path)?;
        }
    }
    Ok(())
}

/// Makes what programs expect to find in the private folders.
fn furnish() -> io::Result<()> {
    for folder in [DIRECTORY, BOUND, "/run/lock", "/dev/shm", "/dev/pts"] {
        fs::create_dir_all(folder)?;
    }
    mount_new("devpts", "/dev/pts", c"newinstance,ptmxmode=0666")?;
    symlink("pts/ptmx", "/dev/ptmx")?;
    symlink("/proc/self/fd", "/dev/fd")?;
    for (number, name) in ["stdin", "stdout", "stderr"].into_iter().enumerate() {
        symlink(format!("/proc/self/fd/{number}"), format!("/dev/{name}"))?;
    }
    Ok(())
}

/// The kernel locks the mounts that it copies into the mount namespace of another user namespace
/// (mount_namespaces(7)). A short-lived child makes such a copy, and this process moves into it.
fn lock() -> io::Result<()> {
    let child = sys::fork(|| {
        if sys::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS).is_ok() {
            let _ = process::kill_process(process::getpid(), Signal::STOP);
        }
    })?;
    if !process::waitpid(Some(child), WaitOptions::UNTRACED)?.is_some_and(|(_, status)| status.stopped()) {
        return Err(io::Error::other("a nested user namespace was refused; raise user.max_user_namespaces"));
    }
    let copy = File::open(format!("/proc/{}/ns/mnt", child.as_raw_pid()))?;
    process::kill_process(child, Signal::KILL)?;
    process::waitpid(Some(child), WaitOptions::empty())?;
    Ok(move_into_link_name_space(copy.as_fd(), Some(LinkNameSpaceType::Mount))?)
}

/// Opens a file for writing. If it is one of the host's, a private one is first bound over it.
pub(super) fn create(path: &Path) -> io::Result<File> {
    let open =
        || File::options().write(true).create(true).truncate(true).custom_flags(libc::O_NONBLOCK).open(path);
    let opened = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| open());
    match opened.as_ref().err().and_then(io::Error::raw_os_error) {
        Some(libc::EROFS | libc::EACCES) if path.is_file() => {
            let private = format!("{BOUND}/{}", fs::read_dir(BOUND)?.count());
            File::create(&private)?;
            mount::mount_bind(private, path)?;
            open()
        }
        Some(libc::EROFS | libc::EACCES) => Err(io::Error::other(
            "a node can make new files only under /run, /tmp, /var/lib, /var/log and /var/tmp",
        )),
        _ => opened,
    }
}
