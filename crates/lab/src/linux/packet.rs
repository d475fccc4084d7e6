//! Packet sockets (packet(7)). `unsafe` is needed because no safe wrapper covers their addresses, options
//! and control messages.

use std::io;
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::net::SendFlags;

use super::sys::checked;
use crate::Frame;

/// The longest frame that an interface can carry, with two VLAN tags.
const MAX_FRAME: usize = 65535 + 14 + 8;
/// The kernel lowers this to `net.core.rmem_max`.
const BUFFER_BYTES: i32 = 32 << 20;
const PACKET_OUTGOING: u8 = 4;

pub(super) fn set_option<T: Copy>(socket: BorrowedFd, level: i32, name: i32, value: T) -> io::Result<()> {
    let (pointer, size) = ((&raw const value).cast(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the kernel reads at most `size` bytes of `value`.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, pointer, size) }).map(drop)
}

/// Makes the kernel compute checksums and cut segments before a frame reaches the wire.
pub(super) fn turn_off_offloads(any_socket: BorrowedFd, interface: &str) -> io::Result<()> {
    // Segmentation offloads depend on this one, and go off with it.
    const ETHTOOL_STXCSUM: u32 = 0x17;
    let mut command = [ETHTOOL_STXCSUM, 0];
    // SAFETY: all zeroes is a valid `ifreq`; the name keeps its last zero; `command` outlives the call.
    unsafe {
        let mut request: libc::ifreq = zeroed();
        for (slot, byte) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(interface.bytes()) {
            *slot = byte as _;
        }
        request.ifr_ifru.ifru_data = command.as_mut_ptr().cast();
        checked(libc::ioctl(any_socket.as_raw_fd(), libc::SIOCETHTOOL as _, &mut request)).map(drop)
    }
}

pub(super) struct PacketSocket(Option<OwnedFd>);

impl AsFd for PacketSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_ref().expect("it is only taken when dropped").as_fd()
    }
}

/// Closing a packet socket waits some 15 ms for the kernel's readers. Many are closed side by side.
impl Drop for PacketSocket {
    fn drop(&mut self) {
        let socket = self.0.take();
        let _ = std::thread::Builder::new().stack_size(64 << 10).spawn(move || drop(socket));
    }
}

impl PacketSocket {
    /// A socket that is on no interface yet.
    pub(super) fn new(socket: OwnedFd) -> PacketSocket {
        PacketSocket(Some(socket))
    }

    /// Puts the socket on an interface, to send only.
    pub(super) fn attach(&self, index: u32) -> io::Result<()> {
        self.bind(index, 0)
    }

    /// Puts the socket on an interface, where it hears every frame but those that it sends itself.
    pub(super) fn listen(&self, index: u32) -> io::Result<()> {
        self.set(libc::SOL_SOCKET, libc::SO_TIMESTAMPNS, 1)?;
        self.set(libc::SOL_SOCKET, libc::SO_RCVBUF, BUFFER_BYTES)?;
        self.set(libc::SOL_PACKET, libc::PACKET_AUXDATA, 1)?;
        self.bind(index, libc::ETH_P_ALL as u16)
    }

    /// Keeps a real interface promiscuous for as long as the socket is open.
    pub(super) fn hear_all_addresses(&self, index: u32) -> io::Result<()> {
        let mr_type = libc::PACKET_MR_PROMISC as u16;
        let membership =
            libc::packet_mreq { mr_ifindex: index as i32, mr_type, mr_alen: 0, mr_address: [0; 8] };
        self.set(libc::SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP, membership)
    }

    pub(super) fn bind(&self, index: u32, protocol: u16) -> io::Result<()> {
        // SAFETY: all zeroes is a valid `sockaddr_ll`, and the kernel is told its size.
        unsafe {
            let mut address: libc::sockaddr_ll = zeroed();
            address.sll_family = libc::AF_PACKET as u16;
            address.sll_protocol = protocol.to_be();
            address.sll_ifindex = index as i32;
            checked(libc::bind(self.raw(), (&raw const address).cast(), size_of_val(&address) as _)).map(drop)
        }
    }

    pub(super) fn set<T: Copy>(&self, level: i32, name: i32, value: T) -> io::Result<()> {
        set_option(self.as_fd(), level, name, value)
    }

    fn raw(&self) -> i32 {
        self.as_fd().as_raw_fd()
    }

    pub(super) fn send(&self, frame: &[u8]) -> io::Result<()> {
        let send = || retry_on_intr(|| rustix::net::send(self, frame, SendFlags::empty()));
        match send() {
            // The first failure may only report that the link was down at some earlier time.
            Err(rustix::io::Errno::NETDOWN) => send()?,
            sent => sent?,
        };
        Ok(())
    }

    /// How many frames the kernel has had no room for since the last call.
    pub(super) fn take_drops(&self) -> u64 {
        let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
        let mut size = size_of_val(&counts) as libc::socklen_t;
        // SAFETY: the kernel writes at most `size` bytes of `counts`.
        unsafe {
            libc::getsockopt(
                self.raw(),
                libc::SOL_PACKET,
                libc::PACKET_STATISTICS,
                (&raw mut counts).cast(),
                &mut size,
            )
        };
        counts.tp_drops.into()
    }

    /// The next frame that is waiting, with the VLAN tag that the kernel took off put back.
    pub(super) fn receive(&self) -> Option<Frame> {
        let mut buffer = std::mem::MaybeUninit::<[u8; MAX_FRAME]>::uninit();
        let mut control = [0u64; 16];
        // SAFETY: all zeroes is valid for both structures. Every pointer in `message` is to a local that
        // outlives its use, with its true size. Only the bytes that the kernel wrote are read, and control
        // messages are read as the types that their headers name.
        unsafe {
            let mut address: libc::sockaddr_ll = zeroed();
            let mut vector = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: MAX_FRAME };
            let mut message: libc::msghdr = zeroed();
            (message.msg_name, message.msg_namelen) = ((&raw mut address).cast(), size_of_val(&address) as _);
            (message.msg_iov, message.msg_iovlen) = (&mut vector, 1);
            (message.msg_control, message.msg_controllen) =
                (control.as_mut_ptr().cast(), size_of_val(&control) as _);
            let length = loop {
                match checked(libc::recvmsg(self.raw(), &mut message, libc::MSG_DONTWAIT)) {
                    Ok(length) => break length as usize,
                    // A link that went down is reported once, ahead of the frames that still wait.
                    Err(cause) if cause.raw_os_error() == Some(libc::ENETDOWN) => {}
                    Err(_) => return None,
                }
            };
            let data = std::slice::from_raw_parts(buffer.as_ptr().cast::<u8>(), length).to_vec();
            let mut frame =
                Frame { time: Duration::ZERO, outgoing: address.sll_pkttype == PACKET_OUTGOING, data };
            let mut next = libc::CMSG_FIRSTHDR(&message);
            while let Some(header) = next.as_ref() {
                let value = libc::CMSG_DATA(next);
                match (header.cmsg_level, header.cmsg_type) {
                    (libc::SOL_SOCKET, libc::SCM_TIMESTAMPNS) => {
                        let stamp = value.cast::<libc::timespec>().read_unaligned();
                        frame.time = Duration::new(stamp.tv_sec as u64, stamp.tv_nsec as u32);
                    }
                    (libc::SOL_PACKET, libc::PACKET_AUXDATA) => {
                        restore_tag(&mut frame.data, &value.cast::<libc::tpacket_auxdata>().read_unaligned());
                    }
                    _ => {}
                }
                next = libc::CMSG_NXTHDR(&message, next);
            }
            Some(frame)
        }
    }
}

fn restore_tag(frame: &mut Vec<u8>, extra: &libc::tpacket_auxdata) {
    if extra.tp_status & libc::TP_STATUS_VLAN_VALID != 0 && frame.len() >= 12 {
        let tag = [extra.tp_vlan_tpid.to_be_bytes(), extra.tp_vlan_tci.to_be_bytes()];
        frame.splice(12..12, tag.into_iter().flatten());
    }
}
