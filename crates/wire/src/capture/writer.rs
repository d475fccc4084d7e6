//! Writes pcapng: little-endian, with nanoseconds.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::pcapng::{BYTE_ORDER, INTERFACE, PACKET, SECTION, STATISTICS, option};
use super::reader::check_length;
use super::{Direction, ETHERNET, Reader};

/// The account of one interface, written when its capture ends.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub received: Option<u64>,
    pub dropped: u64,
}

/// Each block is one write, so give it a buffered sink.
pub struct Writer<W> {
    sink: W,
    block: Vec<u8>,
    interfaces: u32,
}

fn timestamp(time: u64) -> [u8; 8] {
    time.rotate_left(32).to_le_bytes()
}

impl<W: Write> Writer<W> {
    pub fn new(sink: W) -> io::Result<Writer<W>> {
        let mut writer = Writer { sink, block: Vec::new(), interfaces: 0 };
        writer.open(SECTION, &[&BYTE_ORDER.to_le_bytes(), &[1, 0, 0, 0], &[0xff; 8]]);
        writer.option(option::SHB_USERAPPL, b"wireproof");
        writer.close(true)?;
        Ok(writer)
    }

    /// Describes an Ethernet interface, and gives the number by which frames name it.
    pub fn interface(&mut self, name: &str) -> io::Result<u32> {
        self.any_interface(Some(name), ETHERNET)
    }

    fn any_interface(&mut self, name: Option<&str>, link_type: u16) -> io::Result<u32> {
        self.open(INTERFACE, &[&link_type.to_le_bytes(), &[0; 6]]);
        name.into_iter().for_each(|name| self.text(option::IF_NAME, name));
        self.option(option::IF_TSRESOL, &[9]);
        self.close(true)?;
        self.interfaces += 1;
        Ok(self.interfaces - 1)
    }

    /// Writes a whole frame.
    pub fn frame(
        &mut self,
        interface: u32,
        time: u64,
        direction: Option<Direction>,
        bytes: &[u8],
    ) -> io::Result<()> {
        self.commented(interface, time, direction, bytes, bytes.len(), &[])
    }

    /// Writes the first `bytes` of a frame that was `length` long, with comments for Wireshark.
    pub fn commented(
        &mut self,
        interface: u32,
        time: u64,
        direction: Option<Direction>,
        bytes: &[u8],
        length: usize,
        comments: &[String],
    ) -> io::Result<()> {
        check_length(bytes.len())?;
        let [captured, length] = [bytes.len(), length].map(|size| (size as u32).to_le_bytes());
        self.open(PACKET, &[&interface.to_le_bytes(), &timestamp(time), &captured, &length, bytes]);
        if let Some(direction) = direction {
            self.option(option::EPB_FLAGS, &[if direction == Direction::In { 1 } else { 2 }, 0, 0, 0]);
        }
        comments.iter().for_each(|comment| self.text(option::COMMENT, comment));
        self.close(direction.is_some() || !comments.is_empty())
    }

    pub fn statistics(&mut self, interface: u32, statistics: Statistics) -> io::Result<()> {
        self.open(STATISTICS, &[&interface.to_le_bytes(), &timestamp(statistics.end.unwrap_or_default())]);
        let values = [
            (option::ISB_STARTTIME, statistics.start.map(timestamp)),
            (option::ISB_ENDTIME, statistics.end.map(timestamp)),
            (option::ISB_IFRECV, statistics.received.map(u64::to_le_bytes)),
            (option::ISB_IFDROP, Some(statistics.dropped.to_le_bytes())),
        ];
        for (code, value) in values {
            value.into_iter().for_each(|value| self.option(code, &value));
        }
        self.close(true)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }

    /// Flushes the sink and gives it back.
    pub fn finish(mut self) -> io::Result<W> {
        self.flush().map(|()| self.sink)
    }

    fn open(&mut self, kind: u32, parts: &[&[u8]]) {
        self.block.clear();
        self.append(&[&kind.to_le_bytes(), &[0; 4]]);
        self.append(parts);
    }

    fn append(&mut self, parts: &[&[u8]]) {
        parts.iter().for_each(|part| self.block.extend_from_slice(part));
        self.block.resize(self.block.len().next_multiple_of(4), 0);
    }

    fn option(&mut self, code: u16, value: &[u8]) {
        self.append(&[&code.to_le_bytes(), &(value.len() as u16).to_le_bytes(), value]);
    }

    fn text(&mut self, code: u16, text: &str) {
        self.option(code, &text.as_bytes()[..text.floor_char_boundary(u16::MAX.into())]);
    }

    fn close(&mut self, has_options: bool) -> io::Result<()> {
        if has_options {
            self.option(0, &[]);
        }
        let size = (self.block.len() as u32 + 4).to_le_bytes();
        self.block[4..8].copy_from_slice(&size);
        self.block.extend(size);
        self.sink.write_all(&self.block)
    }
}

/// Copies a capture's frames, interfaces and losses as pcapng, with `comments` on the frames that they number.
pub fn annotate<W: Write>(
    mut reader: Reader,
    sink: W,
    comments: &BTreeMap<u64, Vec<String>>,
) -> io::Result<W> {
    let mut writer = Writer::new(sink)?;
    loop {
        let record = reader.next_record()?;
        for interface in &reader.recording().interfaces[writer.interfaces as usize..] {
            writer.any_interface(interface.name.as_deref(), interface.link_type)?;
        }
        let Some(record) = record else { break };
        let own = comments.get(&reader.recording().frames).map_or(&[][..], Vec::as_slice);
        let (time, bytes) = (record.time.unwrap_or_default(), reader.input.taken(record.bytes));
        writer.commented(record.interface, time, record.direction, bytes, record.length, own)?;
    }
    for (id, interface) in (0..).zip(&reader.recording().interfaces) {
        let (start, end, dropped) = (interface.start, interface.end, interface.dropped);
        if start.is_some() || end.is_some() || dropped != 0 {
            writer.statistics(id, Statistics { start, end, received: None, dropped })?;
        }
    }
    writer.finish()
}
