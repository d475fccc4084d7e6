//! Requests and replies between a lab's processes, with open files attached.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;

use rustix::io::retry_on_intr;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, Shutdown, SocketFlags, SocketType,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::lock;

const MAX_FILES: usize = 4;

/// A number, such as a process's, and files.
pub(super) type Answer = (i32, Vec<OwnedFd>);

#[derive(Serialize, Deserialize)]
enum Reply {
    Done(i32),
    Errno(i32),
    Failed(String),
}

pub(super) struct Channel {
    socket: OwnedFd,
    /// Held from a request to its reply.
    turn: Mutex<()>,
}

impl From<OwnedFd> for Channel {
    fn from(socket: OwnedFd) -> Channel {
        Channel { socket, turn: Mutex::default() }
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Channel {
    /// Our end, and the socket for the other process.
    pub(super) fn pair() -> io::Result<(Channel, OwnedFd)> {
        let (ours, theirs) =
            net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        Ok((ours.into(), theirs))
    }

    pub(super) fn call(&self, request: &impl Serialize, files: &[BorrowedFd]) -> io::Result<Answer> {
        let _turn = lock(&self.turn);
        self.send(request, files)?;
        self.answer()
    }

    /// Waits for a reply. A new process sends one unasked, to say whether it could start.
    pub(super) fn answer(&self) -> io::Result<Answer> {
        match self.receive()? {
            (Reply::Done(number), files) => Ok((number, files)),
            (Reply::Errno(code), _) => Err(io::Error::from_raw_os_error(code)),
            (Reply::Failed(message), _) => Err(io::Error::other(message)),
        }
    }

    /// A reply that cannot be sent is let go: the next `receive` finds that the caller has gone.
    pub(super) fn reply(&self, answer: io::Result<Answer>) {
        let _ = match answer {
            Ok((number, files)) => {
                self.send(&Reply::Done(number), &files.iter().map(AsFd::as_fd).collect::<Vec<_>>())
            }
            Err(cause) => {
                self.send(&cause.raw_os_error().map_or(Reply::Failed(cause.to_string()), Reply::Errno), &[])
            }
        };
    }

    /// Tells the other side to end, and waits until every process that holds its socket has.
    pub(super) fn close(&self) {
        self.hang_up();
        let _turn = lock(&self.turn);
        while self.receive::<Reply>().is_ok() {}
    }

    pub(super) fn hang_up(&self) {
        let _ = net::shutdown(&self.socket, Shutdown::Write);
    }

    fn send(&self, message: &impl Serialize, files: &[BorrowedFd]) -> io::Result<()> {
        let bytes = serde_json::to_vec(message)?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        assert!(files.is_empty() || control.push(SendAncillaryMessage::ScmRights(files)));
        retry_on_intr(|| net::sendmsg(self, &[IoSlice::new(&bytes)], &mut control, SendFlags::NOSIGNAL))?;
        Ok(())
    }

    pub(super) fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let (_, length) = retry_on_intr(|| net::recv(self, &mut [0; 1], RecvFlags::PEEK | RecvFlags::TRUNC))?;
        if length == 0 {
            return Err(io::Error::other("the lab has ended"));
        }
        let mut bytes = vec![0; length];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let got =
            net::recvmsg(self, &mut [IoSliceMut::new(&mut bytes)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
        if got.flags.contains(net::ReturnFlags::CTRUNC) {
            return Err(io::Error::other("too many files are open; raise the limit with `ulimit -n`"));
        }
        let mut files = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                files.extend(received);
            }
        }
        Ok((serde_json::from_slice(&bytes)?, files))
    }
}

/// The files of a message, of which there must be `N`.
pub(super) fn exactly<const N: usize>(files: Vec<OwnedFd>) -> io::Result<[OwnedFd; N]> {
    files.try_into().map_err(|_| io::Error::other("a message came with the wrong number of files"))
}
