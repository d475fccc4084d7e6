//! Route netlink messages (rtnetlink(7)): a fixed header, then nested attributes.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;

use rustix::io::retry_on_intr;
use rustix::net::{self, RecvFlags, SendFlags};

use crate::lock;

const HEADER: usize = 16;
/// The attribute of an error that holds the kernel's own words.
const ERROR_TEXT: u16 = 1;
/// Set on an error that does not quote the request.
const CAPPED: u16 = 0x100;

pub(super) const CREATE: i32 = libc::NLM_F_CREATE | libc::NLM_F_EXCL;
pub(super) const REPLACE: i32 = libc::NLM_F_CREATE | libc::NLM_F_REPLACE;

/// The body of a request, or of a nested attribute.
#[derive(Default)]
pub(super) struct Body(Vec<u8>);

impl Body {
    pub(super) fn new(header: &[u8]) -> Body {
        Body(header.to_vec())
    }

    pub(super) fn with(mut self, kind: u16, value: impl AsRef<[u8]>) -> Body {
        let value = value.as_ref();
        self.0.extend((value.len() as u16 + 4).to_ne_bytes());
        self.0.extend(kind.to_ne_bytes());
        self.0.extend(value);
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        self
    }

    pub(super) fn number(self, kind: u16, value: u32) -> Body {
        self.with(kind, value.to_ne_bytes())
    }

    pub(super) fn text(self, kind: u16, value: &str) -> Body {
        self.with(kind, [value.as_bytes(), &[0]].concat())
    }

    pub(super) fn nested(self, kind: u16, inner: Body) -> Body {
        self.with(kind, inner.0)
    }
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    bytes.get(at..)?.first_chunk().copied().map(u16::from_ne_bytes)
}

pub(super) fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_ne_bytes)
}

/// The value of an attribute, found by the kinds of the attributes that lead to it.
pub(super) fn attribute<'a>(mut bytes: &'a [u8], path: &[u16]) -> Option<&'a [u8]> {
    let Some((&kind, rest)) = path.split_first() else { return Some(bytes) };
    loop {
        let length = usize::from(u16_at(bytes, 0)?);
        let value = bytes.get(4..length)?;
        if u16_at(bytes, 2)? & libc::NLA_TYPE_MASK as u16 == kind {
            return attribute(value, rest);
        }
        bytes = bytes.get(length.next_multiple_of(4)..)?;
    }
}

pub(super) struct Netlink {
    socket: OwnedFd,
    /// For replies. Held from a request to its last one.
    buffer: Mutex<Vec<u8>>,
}

impl AsFd for Netlink {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Netlink {
    pub(super) fn new(socket: OwnedFd) -> io::Result<Netlink> {
        for option in [libc::NETLINK_EXT_ACK, libc::NETLINK_CAP_ACK] {
            super::packet::set_option(socket.as_fd(), libc::SOL_NETLINK, option, 1)?;
        }
        Ok(Netlink { socket, buffer: Mutex::new(Vec::with_capacity(32 << 10)) })
    }

    /// Sends a request, and returns the bodies of the replies.
    pub(super) fn request(&self, kind: u16, flags: i32, body: Body) -> io::Result<Vec<Vec<u8>>> {
        let flags = (flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16;
        let length = (HEADER + body.0.len()) as u32;
        let request =
            [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], &body.0];
        let mut buffer = lock(&self.buffer);
        retry_on_intr(|| net::send(self, &request.concat(), SendFlags::empty()))?;
        let mut replies = Vec::new();
        loop {
            buffer.clear();
            retry_on_intr(|| {
                net::recv(self, rustix::buffer::spare_capacity(&mut buffer), RecvFlags::empty())
            })?;
            let mut rest = &buffer[..];
            while let Some(length) = u32_at(rest, 0).map(|length| length as usize) {
                let body = rest.get(HEADER..length).ok_or(io::ErrorKind::InvalidData)?;
                if matches!(u16_at(rest, 4).map(i32::from), Some(libc::NLMSG_ERROR | libc::NLMSG_DONE)) {
                    let capped = u16_at(rest, 6).is_some_and(|flags| flags & CAPPED != 0);
                    return outcome(body, capped).map(|()| replies);
                }
                replies.push(body.to_vec());
                rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
            }
        }
    }
}

fn outcome(body: &[u8], capped: bool) -> io::Result<()> {
    let code = u32_at(body, 0).unwrap_or(0) as i32;
    if code >= 0 {
        return Ok(());
    }
    let error = io::Error::from_raw_os_error(-code);
    let words = body.get(4 + HEADER..).filter(|_| capped).and_then(|rest| attribute(rest, &[ERROR_TEXT]));
    Err(match words {
        Some(words) => io::Error::new(error.kind(), String::from_utf8_lossy(words).trim_end_matches('\0')),
        None => error,
    })
}
