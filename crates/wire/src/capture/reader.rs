//! Reads the frames of a capture one at a time, whatever its format.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use super::input::{Input, Order};
use super::pcapng::{self, Section};
use super::{Direction, ETHERNET, Frame, Interface, Link, MAX_FRAME, Recording, link};

/// A frame as the file has it, with its bytes still in the input.
pub(super) struct Record {
    pub time: Option<u64>,
    pub interface: u32,
    pub direction: Option<Direction>,
    pub bytes: Range<usize>,
    pub length: usize,
}

enum Format {
    /// `tick` is the nanoseconds in one unit of a timestamp's fraction.
    Pcap {
        order: Order,
        tick: u64,
    },
    Pcapng(Section),
}

pub struct Reader {
    name: String,
    pub(super) input: Input,
    format: Format,
    recording: Recording,
    uncooked: Vec<u8>,
}

pub(super) fn malformed(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

pub(super) fn check_length(captured: usize) -> io::Result<()> {
    if captured > MAX_FRAME {
        return Err(malformed(format!("a frame of {captured} bytes is over the limit of {MAX_FRAME}")));
    }
    Ok(())
}

fn named(name: &str, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot read {name}: {cause}"))
}

impl Reader {
    /// Opens a pcap or pcapng file, plain or gzipped. `-` is standard input. All errors name the file.
    pub fn open(path: &Path) -> io::Result<Reader> {
        let name = path.display().to_string();
        if name == "-" {
            return Reader::new("standard input", io::stdin());
        }
        Reader::new(&name, File::open(path).map_err(|cause| named(&name, &cause))?)
    }

    pub fn new(name: &str, source: impl Read + Send + 'static) -> io::Result<Reader> {
        Reader::begin(name, Input::new(Box::new(source))).map_err(|cause| named(name, &cause))
    }

    fn begin(name: &str, mut input: Input) -> io::Result<Reader> {
        if input.peek(2)? == Some(&[0x1f, 0x8b]) {
            input = input.decompressed();
        }
        let mut recording = Recording::default();
        let Some(header) = input.peek(24)? else {
            let cause =
                if input.rest().is_empty() { "it is empty" } else { "it is too short to be a capture" };
            return Err(malformed(cause));
        };
        let order = Order { big: header[0] == 0xa1 };
        let format = match order.u32(header, 0) {
            Some(pcapng::SECTION) => Format::Pcapng(Section::default()),
            Some(0xa1b2_c3d4) => Format::Pcap { order, tick: 1000 },
            Some(0xa1b2_3c4d) => Format::Pcap { order, tick: 1 },
            _ => return Err(malformed("it is neither pcap nor pcapng (`editcap` converts other formats)")),
        };
        if let Format::Pcap { .. } = format {
            let link_type = order.u32(header, 20).unwrap_or_default() as u16;
            recording.interfaces.push(Interface { link_type, ..Interface::default() });
            input.take(24);
        }
        Ok(Reader { name: name.to_owned(), input, format, recording, uncooked: Vec::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// The next frame, or `None` at the end of the file.
    #[inline]
    pub fn next_frame(&mut self) -> io::Result<Option<Frame<'_>>> {
        let Some(record) = self.next_record()? else { return Ok(None) };
        let mut frame = Frame {
            number: self.recording.frames,
            time: record.time,
            interface: record.interface,
            direction: record.direction,
            link: Link::Ethernet,
            length: record.length.max(record.bytes.len()),
            bytes: self.input.taken(record.bytes),
        };
        let link_type = self.recording.interfaces[record.interface as usize].link_type;
        if link_type != ETHERNET {
            frame.link = Link::Other(link_type);
            if let Some(direction) = link::uncook(link_type, frame.bytes, &mut self.uncooked) {
                frame.length -= frame.bytes.len() - self.uncooked.len();
                frame =
                    Frame { link: Link::Cooked, direction: Some(direction), bytes: &self.uncooked, ..frame };
            }
        }
        Ok(Some(frame))
    }

    #[inline]
    pub(super) fn next_record(&mut self) -> io::Result<Option<Record>> {
        let record = match &mut self.format {
            Format::Pcap { order, tick } => pcap_record(&mut self.input, *order, *tick),
            Format::Pcapng(section) => section.next_record(&mut self.input, &mut self.recording.interfaces),
        };
        match record {
            Ok(Some(_)) => self.recording.frames += 1,
            Ok(None) => self.recording.cut_off = self.input.cut_off || !self.input.rest().is_empty(),
            Err(cause) => {
                let place = format!(
                    "{} after frame {} (byte {})",
                    self.name, self.recording.frames, self.input.offset
                );
                return Err(named(&place, &cause));
            }
        }
        record
    }
}

#[inline]
fn pcap_record(input: &mut Input, order: Order, tick: u64) -> io::Result<Option<Record>> {
    let Some(header) = input.peek(16)? else { return Ok(None) };
    let [seconds, fraction, captured, length] =
        [0, 4, 8, 12].map(|at| order.u32(header, at).unwrap_or_default());
    let captured = captured as usize;
    check_length(captured)?;
    if input.peek(16 + captured)?.is_none() {
        return Ok(None);
    }
    input.take(16);
    let time = Some(u64::from(seconds) * 1_000_000_000 + u64::from(fraction) * tick);
    Ok(Some(Record {
        time,
        interface: 0,
        direction: None,
        bytes: input.take(captured),
        length: length as usize,
    }))
}
