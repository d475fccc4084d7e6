//! Lends the user's terminal to a shell in a lab.
//!
//! The shell gets a pseudo-terminal of its own. So Ctrl-C reaches the shell's programs and not us, and
//! nothing in the lab ever holds the real terminal.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};

use super::worker;
use crate::error::{Doing, Result};

/// `start` is given the shell's terminal, and returns a file that becomes readable when the shell ends.
pub(super) fn lend(start: impl FnOnce(OwnedFd) -> Result<OwnedFd>) -> Result<()> {
    let user = File::options().read(true).write(true).open("/dev/tty").doing("open the terminal")?;
    let (master, slave) = open_pair(&user).doing("open a pseudo-terminal")?;
    let ended = start(slave)?;
    let cooked = termios::tcgetattr(&user).doing("read the terminal's settings")?;
    let mut raw = cooked.clone();
    raw.make_raw();
    termios::tcsetattr(&user, OptionalActions::Drain, &raw).doing("set up the terminal")?;
    // It ends with an error when either side hangs up.
    let _ = relay(&user, &master, &ended);
    termios::tcsetattr(&user, OptionalActions::Drain, &cooked).doing("restore the terminal")
}

fn open_pair(like: &File) -> io::Result<(File, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = pty::openpt(flags)?;
    pty::unlockpt(&master)?;
    let slave = pty::ioctl_tiocgptpeer(&master, flags)?;
    termios::tcsetwinsize(&slave, termios::tcgetwinsize(like)?)?;
    Ok((master.into(), slave))
}

fn relay(user: &File, master: &File, ended: &OwnedFd) -> io::Result<()> {
    let mut buffer = [0; 4096];
    loop {
        let mut watched = [
            PollFd::new(master, PollFlags::IN),
            PollFd::new(user, PollFlags::IN),
            PollFd::new(ended, PollFlags::IN),
        ];
        worker::poll(&mut watched, None);
        let (from, mut to) = match watched.iter().position(|file| !file.revents().is_empty()) {
            Some(0) => (master, user),
            Some(1) => (user, master),
            Some(_) => return Ok(()),
            None => continue,
        };
        match rustix::io::read(from, &mut buffer)? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length])?,
        }
    }
}
