//! The generator's sockets: frames go out many to a system call, and come in through a ring that the
//! kernel shares with us (`packet_mmap` in its documentation). Both need `unsafe`, for raw pointers.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use libc::{SOL_PACKET, sock_filter};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::packet::PacketSocket;
use super::sys::checked;
use crate::Result;
use crate::error::Doing;
use crate::traffic::{BATCH, Jack, MAGIC, TAG_LENGTH, TAG_OFFSETS};

/// A slot holds the kernel's header and the first bytes of a frame, up to the end of its tag.
const SLOT: usize = 256;
const SLOTS: usize = 32 << 10;
const KEPT: usize = TAG_OFFSETS[1] + TAG_LENGTH;
const BLOCK: usize = 64 << 10;

/// Makes a socket keep `tagged` bytes of the generator's frames, and `other` bytes of the rest.
fn sort_frames(socket: &PacketSocket, tagged: u32, other: u32) -> io::Result<()> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_LEN, BPF_RET};
    let step = |code: u32, k: u32, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let mut program = Vec::new();
    for offset in TAG_OFFSETS {
        // Reading past the end of a frame would drop it, so its length comes first.
        program.extend([
            step(BPF_LD | BPF_LEN, 0, 0, 0),
            step(BPF_JMP | BPF_JGE, (offset + TAG_LENGTH) as u32, 0, 3),
            step(BPF_LD | BPF_ABS, offset as u32, 0, 0),
            step(BPF_JMP | BPF_JEQ, u32::from_be_bytes(MAGIC), 0, 1),
            step(BPF_RET, tagged, 0, 0),
        ]);
    }
    program.push(step(BPF_RET, other, 0, 0));
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    socket.set(libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, program)
}

pub(super) fn overlook_traffic(capture: &PacketSocket) -> io::Result<()> {
    sort_frames(capture, 0, u32::MAX)
}

pub(super) struct RingJack {
    label: String,
    socket: PacketSocket,
    ring: *mut u8,
    next: usize,
}

// SAFETY: the mapping belongs to this value alone, and to no thread.
unsafe impl Send for RingJack {}

impl RingJack {
    pub(super) fn open(socket: PacketSocket, index: u32, label: String) -> io::Result<RingJack> {
        socket.set(SOL_PACKET, libc::PACKET_QDISC_BYPASS, 1)?;
        socket.set(SOL_PACKET, libc::PACKET_IGNORE_OUTGOING, 1)?;
        socket.set(SOL_PACKET, libc::PACKET_VERSION, libc::tpacket_versions::TPACKET_V2 as i32)?;
        let layout = [BLOCK, SLOT * SLOTS / BLOCK, SLOT, SLOTS].map(|number| number as u32);
        socket.set(SOL_PACKET, libc::PACKET_RX_RING, layout)?;
        sort_frames(&socket, KEPT as u32, 0)?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping at an address of the kernel's choice overlaps nothing.
        let ring = unsafe { mmap(std::ptr::null_mut(), SLOT * SLOTS, access, MapFlags::SHARED, &socket, 0) }?;
        let jack = RingJack { label, socket, ring: ring.cast(), next: 0 };
        jack.socket.bind(index, libc::ETH_P_ALL as u16)?;
        // The default timer slack of 50 us would bunch the frames.
        let _ = rustix::thread::set_current_timer_slack(std::num::NonZero::new(1000));
        Ok(jack)
    }
}

impl Drop for RingJack {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `open` made, and no borrow of it outlives `receive`.
        let _ = unsafe { munmap(self.ring.cast(), SLOT * SLOTS) };
    }
}

impl Jack for RingJack {
    fn send(&mut self, frames: &[u8], length: usize) -> Result<usize> {
        let count = (frames.len() / length).min(BATCH);
        // SAFETY: all zeroes is valid for both structures. Each message points to one vector, and that to
        // one frame, which the kernel only reads; all outlive the call.
        let sent = unsafe {
            let mut vectors: [libc::iovec; BATCH] = std::mem::zeroed();
            let mut messages: [libc::mmsghdr; BATCH] = std::mem::zeroed();
            for ((frame, vector), message) in frames.chunks_exact(length).zip(&mut vectors).zip(&mut messages)
            {
                *vector = libc::iovec { iov_base: frame.as_ptr().cast_mut().cast(), iov_len: length };
                (message.msg_hdr.msg_iov, message.msg_hdr.msg_iovlen) = (vector, 1);
            }
            let socket = self.socket.as_fd().as_raw_fd();
            checked(libc::sendmmsg(socket, messages.as_mut_ptr(), count as u32, libc::MSG_DONTWAIT as _))
        };
        match sent.as_ref().err().and_then(io::Error::raw_os_error) {
            // The interface is busy, or the socket reports that its link was down earlier.
            Some(libc::ENOBUFS | libc::EAGAIN | libc::EINTR | libc::ENETDOWN) => Ok(0),
            _ => {
                Ok(sent.doing(format_args!("send frames of {} bytes from {}", length + 4, self.label))?
                    as usize)
            }
        }
    }

    fn receive(&mut self, each: &mut dyn FnMut(&[u8], usize, Duration)) {
        for _ in 0..SLOTS {
            // SAFETY: the slot lies in the ring, and opens with an aligned header whose first word says who
            // owns it. While that says that we do, the kernel leaves the slot alone.
            unsafe {
                let slot = self.ring.add(self.next * SLOT);
                let owner = AtomicU32::from_ptr(slot.cast());
                if owner.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
                    return;
                }
                let header = slot.cast::<libc::tpacket2_hdr>().read();
                let frame = &std::slice::from_raw_parts(slot, SLOT)[header.tp_mac.into()..];
                let time = Duration::new(header.tp_sec.into(), header.tp_nsec);
                each(&frame[..header.tp_snaplen as usize], header.tp_len as usize, time);
                owner.store(libc::TP_STATUS_KERNEL, Ordering::Release);
            }
            self.next = (self.next + 1) % SLOTS;
        }
    }

    fn take_drops(&mut self) -> u64 {
        self.socket.take_drops()
    }
}
