//! The blocks of a pcapng file. Those that say nothing about frames are passed over.

use std::io;

use super::input::{Input, Order};
use super::reader::{Record, check_length, malformed};
use super::{Direction, Interface};

pub(super) const SECTION: u32 = 0x0a0d_0d0a;
pub(super) const BYTE_ORDER: u32 = 0x1a2b_3c4d;
pub(super) const INTERFACE: u32 = 1;
const OLD_PACKET: u32 = 2;
const SIMPLE_PACKET: u32 = 3;
pub(super) const STATISTICS: u32 = 5;
pub(super) const PACKET: u32 = 6;

/// Option codes, by the draft's names.
pub(super) mod option {
    pub const COMMENT: u16 = 1;
    pub const SHB_USERAPPL: u16 = 4;
    pub const IF_NAME: u16 = 2;
    pub const IF_TSRESOL: u16 = 9;
    pub const IF_TSOFFSET: u16 = 14;
    pub const EPB_FLAGS: u16 = 2;
    pub const EPB_DROPCOUNT: u16 = 4;
    pub const ISB_STARTTIME: u16 = 2;
    pub const ISB_ENDTIME: u16 = 3;
    pub const ISB_IFRECV: u16 = 4;
    pub const ISB_IFDROP: u16 = 5;
    pub const ISB_OSDROP: u16 = 7;
}

const MAX_BLOCK: usize = 16 << 20;
const MAX_INTERFACES: usize = 65_536;

/// What is needed to read the blocks of one interface.
struct Tap {
    /// Its index among the interfaces of all sections.
    index: usize,
    snap_length: usize,
    ticks_per_second: u128,
    /// The nanoseconds in a tick, when that is a whole number.
    tick: Option<u64>,
    offset_seconds: i64,
    /// The losses reported with frames, which the statistics count again.
    dropped_between_frames: u64,
}

impl Tap {
    #[inline]
    fn time(&self, order: Order, bytes: &[u8], at: usize) -> Option<u64> {
        let ticks = u64::from(order.u32(bytes, at)?) << 32 | u64::from(order.u32(bytes, at + 4)?);
        let nanoseconds = match self.tick {
            Some(tick) => ticks.saturating_mul(tick),
            None => {
                (u128::from(ticks) * 1_000_000_000 / self.ticks_per_second).try_into().unwrap_or(u64::MAX)
            }
        };
        Some(nanoseconds.saturating_add_signed(self.offset_seconds.saturating_mul(1_000_000_000)))
    }
}

#[derive(Default)]
pub(super) struct Section {
    order: Order,
    taps: Vec<Tap>,
}

#[inline]
fn options(order: Order, mut rest: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let (code, length) =
            (order.u16(rest, 0).filter(|&code| code != 0)?, usize::from(order.u16(rest, 2)?));
        let value = rest.get(4..4 + length)?;
        rest = rest.get(4 + length.next_multiple_of(4)..).unwrap_or_default();
        Some((code, value))
    })
}

fn too_short() -> io::Error {
    malformed("a block is too short for what it holds")
}

impl Section {
    #[inline]
    pub fn next_record(
        &mut self,
        input: &mut Input,
        interfaces: &mut Vec<Interface>,
    ) -> io::Result<Option<Record>> {
        loop {
            let Some(head) = input.peek(12)? else { return Ok(None) };
            let kind = self.order.u32(head, 0).unwrap_or_default();
            if kind == SECTION {
                *self = Section { order: Order { big: head[8] == 0x1a }, taps: Vec::new() };
                if self.order.u32(head, 8) != Some(BYTE_ORDER) {
                    return Err(malformed("a section has no byte-order mark; was the file copied as text?"));
                }
            }
            let size = self.order.u32(head, 4).unwrap_or_default() as usize;
            if !(12..=MAX_BLOCK).contains(&size) || !size.is_multiple_of(4) {
                return Err(malformed(format!(
                    "a block cannot be {size} bytes long (the limit is {MAX_BLOCK})"
                )));
            }
            let Some(block) = input.peek(size)? else { return Ok(None) };
            if block[4..8] != block[size - 4..] {
                return Err(malformed("the two lengths of a block disagree"));
            }
            let record = self.block(kind, &block[8..size - 4], interfaces)?;
            let body = input.take(size).start + 8;
            if let Some(record) = record {
                return Ok(Some(Record {
                    bytes: body + record.bytes.start..body + record.bytes.end,
                    ..record
                }));
            }
        }
    }

    /// A record's bytes are given as a range of `body`.
    #[inline]
    fn block(
        &mut self,
        kind: u32,
        body: &[u8],
        interfaces: &mut Vec<Interface>,
    ) -> io::Result<Option<Record>> {
        match kind {
            PACKET | OLD_PACKET => return self.packet(kind, body, interfaces).map(Some),
            SIMPLE_PACKET => {
                let length = self.order.u32(body, 0).ok_or_else(too_short)? as usize;
                let tap = self.tap(0)?;
                let captured = length.min(tap.snap_length).min(body.len() - 4);
                check_length(captured)?;
                let interface = tap.index as u32;
                return Ok(Some(Record {
                    time: None,
                    interface,
                    direction: None,
                    bytes: 4..4 + captured,
                    length,
                }));
            }
            SECTION if self.order.u16(body, 4) != Some(1) => {
                return Err(malformed("only version 1 of pcapng is known"));
            }
            INTERFACE if interfaces.len() == MAX_INTERFACES => {
                return Err(malformed(format!("it is over the limit of {MAX_INTERFACES} interfaces")));
            }
            INTERFACE => interfaces.push(self.interface(body, interfaces.len()).ok_or_else(too_short)?),
            STATISTICS => self.statistics(body, interfaces)?,
            _ => {}
        }
        Ok(None)
    }

    #[inline]
    fn tap(&mut self, id: u32) -> io::Result<&mut Tap> {
        self.taps
            .get_mut(id as usize)
            .ok_or_else(|| malformed(format!("interface {id} is used but never described")))
    }

    fn interface(&mut self, body: &[u8], index: usize) -> Option<Interface> {
        let order = self.order;
        let mut interface = Interface { link_type: order.u16(body, 0)?, ..Interface::default() };
        let snap_length =
            Some(order.u32(body, 4)? as usize).filter(|&limit| limit != 0).unwrap_or(usize::MAX);
        let (mut ticks_per_second, mut offset_seconds) = (1_000_000, 0);
        for (code, value) in options(order, &body[8..]) {
            match (code, value) {
                (option::IF_NAME, _) => {
                    interface.name = Some(String::from_utf8_lossy(value).trim_end_matches('\0').to_owned());
                }
                (option::IF_TSRESOL, &[power @ ..0x80]) => {
                    ticks_per_second = 10u128.saturating_pow(power.into())
                }
                (option::IF_TSRESOL, &[power]) => ticks_per_second = 1 << (power & 0x7f),
                (option::IF_TSOFFSET, _) => offset_seconds = order.u64(value, 0)? as i64,
                _ => {}
            }
        }
        let tick = 1_000_000_000u128
            .is_multiple_of(ticks_per_second)
            .then(|| 1_000_000_000 / ticks_per_second as u64);
        self.taps.push(Tap {
            index,
            snap_length,
            ticks_per_second,
            tick,
            offset_seconds,
            dropped_between_frames: 0,
        });
        Some(interface)
    }

    #[inline]
    fn packet(&mut self, kind: u32, body: &[u8], interfaces: &mut [Interface]) -> io::Result<Record> {
        let order = self.order;
        let header = body.first_chunk::<20>().ok_or_else(too_short)?;
        let [mut id, captured, length] = [0, 12, 16].map(|at| order.u32(header, at).unwrap_or_default());
        let (mut dropped, mut direction) = (0, None);
        if kind == OLD_PACKET {
            id = order.u16(header, 0).unwrap_or_default().into();
            dropped = order.u16(header, 2).filter(|&count| count != u16::MAX).unwrap_or_default().into();
        }
        let captured = captured as usize;
        check_length(captured)?;
        for (code, value) in
            options(order, body.get(20 + captured.next_multiple_of(4)..).ok_or_else(too_short)?)
        {
            match code {
                option::EPB_FLAGS => {
                    let ways = [None, Some(Direction::In), Some(Direction::Out), None];
                    direction = ways[order.u32(value, 0).unwrap_or_default() as usize & 3];
                }
                option::EPB_DROPCOUNT => dropped = order.u64(value, 0).unwrap_or_default(),
                _ => {}
            }
        }
        let tap = self.tap(id)?;
        if dropped != 0 {
            tap.dropped_between_frames = tap.dropped_between_frames.saturating_add(dropped);
            interfaces[tap.index].dropped = interfaces[tap.index].dropped.max(tap.dropped_between_frames);
        }
        let (time, interface) = (tap.time(order, header, 4), tap.index as u32);
        Ok(Record { time, interface, direction, bytes: 20..20 + captured, length: length as usize })
    }

    fn statistics(&mut self, body: &[u8], interfaces: &mut [Interface]) -> io::Result<()> {
        let order = self.order;
        let tap = self.tap(order.u32(body, 0).ok_or_else(too_short)?)?;
        let interface = &mut interfaces[tap.index];
        let mut dropped = 0u64;
        for (code, value) in options(order, body.get(12..).ok_or_else(too_short)?) {
            match code {
                option::ISB_STARTTIME => interface.start = tap.time(order, value, 0),
                option::ISB_ENDTIME => interface.end = tap.time(order, value, 0),
                option::ISB_IFDROP | option::ISB_OSDROP => {
                    dropped = dropped.saturating_add(order.u64(value, 0).unwrap_or_default());
                }
                _ => {}
            }
        }
        // The counters run from the start of the capture, so a later block repeats an earlier one's losses.
        interface.dropped = interface.dropped.max(dropped);
        Ok(())
    }
}
