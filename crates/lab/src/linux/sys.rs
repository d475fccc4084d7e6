//! The system calls for processes and mounts that have no safe wrapper.

use std::ffi::CString;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;

use rustix::process::Pid;
use rustix::thread::UnshareFlags;

/// Turns the -1 of a C function into the error that it stands for.
pub(super) fn checked<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Leaves namespaces.
pub(super) fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    assert!(!namespaces.contains(UnshareFlags::FILES));
    // SAFETY: only unsharing the file table can break what other threads assume.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
}

/// Runs `body` in a child process, which then exits. Only the keeper and its children call this.
pub(super) fn fork(body: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: the keeper starts before `main` and never makes a thread, so the child inherits no held lock.
    let pid = checked(unsafe { libc::fork() })?;
    Pid::from_raw(pid).ok_or(()).or_else(|()| {
        body();
        exit()
    })
}

/// Ends the process without the exit handlers of the program that it was copied from.
pub(super) fn exit() -> ! {
    // SAFETY: `_exit` has no precondition.
    unsafe { libc::_exit(0) }
}

/// Closes the files that the user's shell left open to us. To be called before any other is opened.
pub(super) fn close_inherited_files() -> io::Result<()> {
    // SAFETY: nothing in this process owns a descriptor above 2 yet.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) }).map(drop)
}

/// Whether the kernel clears away ended children by itself.
pub(super) fn reap_automatically(on: bool) {
    // SAFETY: neither disposition runs code of ours.
    unsafe { libc::signal(libc::SIGCHLD, if on { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// A file that is readable when a child has ended.
pub(super) fn child_signals() -> io::Result<OwnedFd> {
    // SAFETY: the set is initialised before use, and the new descriptor has no other owner.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGCHLD);
        checked(libc::sigprocmask(libc::SIG_BLOCK, &set, std::ptr::null_mut()))?;
        Ok(OwnedFd::from_raw_fd(checked(libc::signalfd(-1, &set, libc::SFD_CLOEXEC))?))
    }
}

/// Starts the command in its own session, with no signal blocked or ignored. With `terminal`, its standard
/// input becomes its controlling terminal.
pub(super) fn in_new_session(command: &mut std::process::Command, terminal: bool) {
    // SAFETY: the closure makes only system calls, which is all that is allowed between fork and exec.
    unsafe {
        command.pre_exec(move || {
            let mut none = std::mem::zeroed();
            libc::sigemptyset(&mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
            for signal in 1..32 {
                libc::signal(signal, libc::SIG_DFL);
            }
            rustix::process::setsid()?;
            if terminal {
                rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            Ok(())
        })
    };
}

/// Makes the mount at `path` read-only, and all mounts below it. Needs Linux 5.12.
pub(super) fn make_read_only(path: &str) -> io::Result<()> {
    let path = CString::new(path)?;
    // The kernel's `mount_attr`: flags to set, flags to clear, propagation, user namespace.
    let attributes: [u64; 4] = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    // SAFETY: both pointers outlive the call, and the size is that of what is pointed to.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    })
    .map(drop)
}

/// The C runtime calls this before `main`, in whatever program links this crate. So any such program,
/// tests included, can be started again as a keeper, and is one before it has a thread.
#[used]
#[unsafe(link_section = ".init_array")]
pub(super) static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        if std::env::var_os(super::keeper::MARKER).is_some() {
            super::keeper::serve();
            exit();
        }
    }
    before_main
};
