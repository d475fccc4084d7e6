//! A window on a stream of bytes, so that records are read in place and memory stays flat.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;

const CHUNK: usize = 64 << 10;

pub(super) struct Input {
    source: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// How many bytes have been taken.
    pub offset: u64,
    /// A compressed stream stopped early.
    pub cut_off: bool,
}

impl Input {
    pub fn new(source: Box<dyn Read + Send>) -> Input {
        Input { source, buffer: vec![0; CHUNK], unread: 0..0, offset: 0, cut_off: false }
    }

    /// The next `count` bytes, or `None` if the stream ends first.
    #[inline]
    pub fn peek(&mut self, count: usize) -> io::Result<Option<&[u8]>> {
        if self.unread.len() < count {
            self.fill(count)?;
        }
        Ok(self.rest().get(..count))
    }

    #[cold]
    fn fill(&mut self, count: usize) -> io::Result<()> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        self.buffer.resize(self.buffer.len().max(count), 0);
        while self.unread.end < count && !self.cut_off {
            match self.source.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => break,
                Ok(read) => self.unread.end += read,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => self.cut_off = true,
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }

    /// What has been read from the source and not yet taken.
    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    /// Takes bytes that were peeked. Their range is good for [`Input::taken`] until the next `peek`.
    #[inline]
    pub fn take(&mut self, count: usize) -> Range<usize> {
        self.unread.start += count;
        self.offset += count as u64;
        self.unread.start - count..self.unread.start
    }

    #[inline]
    pub fn taken(&self, range: Range<usize>) -> &[u8] {
        &self.buffer[range]
    }

    /// The same stream, with gzip taken off.
    pub fn decompressed(self) -> Input {
        let whole = io::Cursor::new(self.rest().to_vec()).chain(self.source);
        Input::new(Box::new(flate2::read::MultiGzDecoder::new(whole)))
    }
}

/// The byte order of a file or section.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Order {
    pub big: bool,
}

impl Order {
    #[inline]
    fn bytes<const N: usize>(self, bytes: &[u8], at: usize) -> Option<[u8; N]> {
        let mut little = *bytes.get(at..)?.first_chunk::<N>()?;
        if self.big {
            little.reverse();
        }
        Some(little)
    }

    #[inline]
    pub fn u16(self, bytes: &[u8], at: usize) -> Option<u16> {
        self.bytes(bytes, at).map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(self, bytes: &[u8], at: usize) -> Option<u32> {
        self.bytes(bytes, at).map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(self, bytes: &[u8], at: usize) -> Option<u64> {
        self.bytes(bytes, at).map(u64::from_le_bytes)
    }
}
