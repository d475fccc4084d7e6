//! The frames of all captures, in the order of time, each reduced to what judging needs.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use foldhash::HashMap;
use wireproof_base::{Diagnostics, Finding, Level};
use wireproof_wire::capture::{Direction, Link, Reader, Reorder};
use wireproof_wire::{FieldId, Layouts};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::binding::{Binding, MAX_FIELDS};
use super::{Port, refusal};

/// A shorter frame is padded to this length somewhere on its way.
const MIN_FRAME: usize = 60;
/// How far, in nanoseconds, a capture's timestamps may be out of order.
const DISORDER: u64 = 10_000_000;

/// What a frame's bytes come to, without its padding.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Content {
    pub hash: u64,
    /// The exclusive or of all its blocks of this size, in which a changed byte changes one byte.
    pub fold: [u8; 32],
    pub size: u32,
}

impl Content {
    #[inline]
    fn of(bytes: &[u8], size: usize) -> Content {
        let mut padded = [0; MIN_FRAME];
        let bytes = if bytes.len() < MIN_FRAME {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded
        } else {
            bytes
        };
        let (mut fold, size) = ([0; 32], size.max(MIN_FRAME));
        for block in
            bytes.as_chunks::<32>().0.iter().chain(bytes.last_chunk().filter(|_| bytes.len() % 32 > 0))
        {
            fold = std::array::from_fn(|at| fold[at] ^ block[at]);
        }
        Content { hash: xxh3_64_with_seed(bytes, size as u64), fold, size: size as u32 }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Event {
    pub time: u64,
    pub number: u64,
    pub port: u32,
    /// It goes into the relay.
    pub enters: bool,
    /// Its direction was told from its source.
    pub inferred: bool,
    /// The relay's own protocol that it is of, if it comes from no host in the table.
    pub own: Option<u16>,
    pub source: u64,
    pub values: [u64; MAX_FIELDS],
    pub content: Content,
}

/// What the captures say of themselves, once they have been read.
#[derive(Default)]
pub(super) struct Extent {
    pub frames: u64,
    /// The time of the latest frame of any of them.
    pub latest: u64,
    /// The span that all of them cover, and when the first to be cut off ends.
    pub start: u64,
    pub end: u64,
    pub cut_off: Option<u64>,
    /// The fewest bytes kept of a frame that was cut, and the most of any frame.
    pub shortest_cut: Option<usize>,
    pub longest: usize,
    pub dropped: Option<String>,
    pub disorder: Option<String>,
    pub notes: Vec<Finding>,
}

struct Capture {
    reader: Reader,
    /// Ordered by twice the time, plus one for a frame that comes out, since it went in first.
    held: Reorder<Event>,
    next: Option<Event>,
    ended: bool,
    latest: u64,
    interface: Option<u32>,
}

pub(super) struct Stream<'a> {
    ports: &'a [Port],
    binding: &'a Binding,
    /// Only so many bytes of each frame are compared.
    snap: usize,
    source: FieldId,
    places: HashMap<u64, usize>,
    captures: Vec<Capture>,
    waiting: BinaryHeap<Reverse<(u64, usize)>>,
    earliest: Option<u64>,
    extent: Extent,
}

/// Times stay below half the range, so that they can be doubled.
fn shifted(time: u64, port: &Port) -> u64 {
    // The margin keeps a negative offset from pressing times near zero together.
    (time.min(1 << 62) + (1 << 60)).saturating_add_signed(port.offset).min(u64::MAX / 2 - (1 << 61))
}

impl<'a> Stream<'a> {
    pub fn open(ports: &'a [Port], binding: &'a Binding, snap: usize) -> Result<Stream<'a>, Diagnostics> {
        let hosts = ports
            .iter()
            .enumerate()
            .flat_map(|(index, port)| port.hosts.iter().map(move |mac| (mac.bits(), index)));
        let mut stream = Stream {
            ports,
            binding,
            snap,
            source: Layouts::builtin().resolve("eth.src").expect("Ethernet is built in"),
            places: hosts.collect(),
            captures: Vec::new(),
            waiting: BinaryHeap::new(),
            earliest: None,
            extent: Extent::default(),
        };
        for (index, port) in ports.iter().enumerate() {
            if ports[..index].iter().any(|earlier| earlier.path == port.path) {
                return Err(refusal(format!("{} is given twice", port.name)));
            }
            let reader = Reader::open(&port.path).map_err(|cause| refusal(cause.to_string()))?;
            let held = Reorder::new(2 * DISORDER);
            stream.captures.push(Capture {
                reader,
                held,
                next: None,
                ended: false,
                latest: 0,
                interface: None,
            });
            let order = stream.advance(index)?;
            stream.waiting.extend(order.map(|order| Reverse((order, index))));
        }
        Ok(stream)
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Event>, Diagnostics> {
        let Some(&Reverse((_, index))) = self.waiting.peek() else { return Ok(None) };
        let (event, order) = (self.captures[index].next, self.advance(index)?);
        match (self.waiting.peek_mut(), order) {
            (Some(mut first), Some(order)) => first.0.0 = order,
            (first, _) => drop(first.map(PeekMut::pop)),
        }
        Ok(event.map(|event| {
            self.earliest.get_or_insert(event.time);
            if event.time < self.extent.latest && self.extent.disorder.is_none() {
                let (name, number) = (&self.ports[index].name, event.number);
                self.extent.disorder = Some(format!(
                    "frame {number} of {name} is far out of the order of time; `reordercap` sorts a capture"
                ));
            }
            self.extent.latest = self.extent.latest.max(event.time);
            Event { time: self.extent.latest, ..event }
        }))
    }

    /// Makes the next frame of a capture ready, and gives its place in the order.
    #[inline]
    fn advance(&mut self, index: usize) -> Result<Option<u64>, Diagnostics> {
        loop {
            let capture = &mut self.captures[index];
            match if capture.ended { capture.held.pop() } else { capture.held.pop_ready() } {
                Some((order, event)) => {
                    capture.next = Some(event);
                    return Ok(Some(order));
                }
                None if capture.ended => return Ok(None),
                None => self.read(index)?,
            }
        }
    }

    #[inline]
    fn read(&mut self, index: usize) -> Result<(), Diagnostics> {
        let (capture, port) = (&mut self.captures[index], &self.ports[index]);
        let Some(frame) = capture.reader.next_frame().map_err(|cause| refusal(cause.to_string()))? else {
            capture.ended = true;
            return Ok(());
        };
        let (number, interface) = (frame.number, frame.interface);
        let refuse = |why: &str| refusal(format!("cannot judge frame {number} of {}: {why}", port.name));
        if frame.link != Link::Ethernet {
            return Err(refuse("it has no Ethernet header; capture on the interface itself, not on `any`"));
        }
        let time = shifted(frame.time.ok_or_else(|| refuse("it has no timestamp"))?, port);
        let bytes = &frame.bytes[..frame.bytes.len().min(self.snap)];
        let packet = Layouts::builtin().dissect_part(bytes, frame.length);
        let source = packet.read(self.source).ok_or_else(|| refuse("it ends within its addresses"))? as u64;
        let place = self.places.get(&source);
        let enters = match frame.direction {
            Some(direction) => direction == Direction::Out,
            None if port.hosts.is_empty() => {
                return Err(refuse(
                    "the capture does not record direction; name the hosts behind its port with --hosts",
                ));
            }
            None => place == Some(&index),
        };
        let mut values = [0; MAX_FIELDS];
        for (value, &(_, field)) in values.iter_mut().zip(&self.binding.fields) {
            *value = packet.read(field).unwrap_or(0) as u64;
        }
        let candidates = if enters || place.is_some() { &[][..] } else { &self.binding.own };
        let own = candidates.iter().position(|own| own.matches(&packet)).map(|own| own as u16);
        let content = packet.unpadded();
        let content =
            Content::of(content, if content.len() == bytes.len() { frame.length } else { content.len() });
        if bytes.len() < frame.length {
            self.extent.shortest_cut =
                Some(self.extent.shortest_cut.map_or(bytes.len(), |cut| cut.min(bytes.len())));
        }
        self.extent.longest = self.extent.longest.max(bytes.len());
        let inferred = frame.direction.is_none();
        let event =
            Event { time, number, port: index as u32, enters, inferred, own, source, values, content };
        capture.held.push(2 * time + u64::from(!enters), event);
        capture.latest = capture.latest.max(time);
        if let Some(earlier) = capture.interface.replace(interface).filter(|&earlier| earlier != interface) {
            let name = |interface: u32| &capture.reader.recording().interfaces[interface as usize].name;
            if name(earlier) != name(interface) {
                return Err(refuse("it is from a second interface; save one capture for each port"));
            }
        }
        Ok(())
    }

    /// Unless a capture records otherwise, it covers the time from the earliest to the latest frame of all.
    pub fn extent(self) -> Extent {
        let mut extent = Extent { end: u64::MAX, ..self.extent };
        for (capture, port) in self.captures.iter().zip(self.ports) {
            let recording = capture.reader.recording();
            extent.frames += recording.frames;
            let recorded = |time: Option<u64>| time.map(|time| shifted(time, port));
            extent.start = extent.start.max(recorded(recording.start()).or(self.earliest).unwrap_or(0));
            extent.end = extent.end.min(recorded(recording.end()).unwrap_or(extent.latest));
            if recording.cut_off {
                extent.cut_off = Some(extent.cut_off.map_or(capture.latest, |time| time.min(capture.latest)));
                let message = format!(
                    "the file is cut off after frame {}; what came later is not judged",
                    recording.frames
                );
                extent.notes.push(note(message, Some(port)));
            }
            if let dropped @ 1.. = recording.dropped() {
                extent
                    .dropped
                    .get_or_insert(format!("the capture {} itself dropped {dropped} frames", port.name));
            }
        }
        let cut = extent
            .shortest_cut
            .map(|cut| format!("frames were cut short, so only their first {cut} bytes are compared"));
        extent.notes.extend(cut.map(|message| note(message, None)));
        extent
    }
}

/// A remark on the captures themselves.
pub(super) fn note(message: String, port: Option<&Port>) -> Finding {
    let file = port.map(|port| port.name.clone());
    Finding { level: Level::Note, reference: "capture".to_owned(), message, file, frame: None }
}
