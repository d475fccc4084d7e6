//! Capture files: pcap and pcapng read as a stream, and pcapng written.
//!
//! The formats are those of draft-ietf-opsawg-pcap and draft-ietf-opsawg-pcapng. Times are nanoseconds
//! since 1970.

mod input;
mod link;
mod pcapng;
mod reader;
mod reorder;
mod writer;

pub use reader::Reader;
pub use reorder::Reorder;
pub use writer::{Statistics, Writer, annotate};

/// The longest frame that is read or built, which is libpcap's limit too.
pub const MAX_FRAME: usize = 262_144;

/// The link type of Ethernet.
pub const ETHERNET: u16 = 1;

/// Which way a frame crossed the interface on which it was captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    In,
    Out,
}

/// How much of an Ethernet header the capture recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Ethernet,
    /// A Linux cooked header, rewritten as Ethernet. It has no destination address. An incoming frame gets
    /// the broadcast address if it was broadcast, `01:00:00:00:00:00` if multicast, and zeros otherwise.
    /// An outgoing frame gets the broadcast address, whatever it had.
    Cooked,
    /// This other link type. The bytes are as recorded, and are no Ethernet frame.
    Other(u16),
}

#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// Counted from 1.
    pub number: u64,
    /// A simple packet block records none.
    pub time: Option<u64>,
    /// An index into [`Recording::interfaces`].
    pub interface: u32,
    pub direction: Option<Direction>,
    pub link: Link,
    pub bytes: &'a [u8],
    /// The length on the wire, which is more than that of `bytes` under a short snap length.
    pub length: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    pub name: Option<String>,
    pub link_type: u16,
    /// Frames that the capture itself lost.
    pub dropped: u64,
    /// When the capture began and ended, where the file says so.
    pub start: Option<u64>,
    pub end: Option<u64>,
}

/// What a file says besides its frames. It is complete only after the last frame has been read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recording {
    pub frames: u64,
    /// Those of all sections, in order.
    pub interfaces: Vec<Interface>,
    /// The file ends in the middle of a record, which was left out.
    pub cut_off: bool,
}

impl Recording {
    pub fn dropped(&self) -> u64 {
        self.interfaces.iter().fold(0, |sum, interface| sum.saturating_add(interface.dropped))
    }

    pub fn start(&self) -> Option<u64> {
        self.interfaces.iter().filter_map(|interface| interface.start).min()
    }

    pub fn end(&self) -> Option<u64> {
        self.interfaces.iter().filter_map(|interface| interface.end).max()
    }
}
