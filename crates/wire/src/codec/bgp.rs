//! The BGP-4 messages (RFC 4271 4) of one TCP segment that begins with one.
//!
//! The types, lengths and prefixes are lists over all its messages. Any other field is that of the first
//! message that has it. Segments are not reassembled: a message that is cut off gives what is there.
//! A `payload` is written in place of all that follows the header.

use super::Codec;
use super::parts::{self, Given, Row, fitting, number, push};
use crate::{Field, Kind, Value};

const OPEN: u64 = 1;
const UPDATE: u64 = 2;
const NOTIFICATION: u64 = 3;
const KEEPALIVE: u64 = 4;
const MARKER: [u8; 16] = [0xff; 16];
const HEADER: usize = 19;

const AS_PATH: u8 = 2;
const AS_SEQUENCE: u8 = 2;
const OPTIONAL: u8 = 0x80;
const TRANSITIVE: u8 = 0x40;
const EXTENDED_LENGTH: u8 = 0x10;
const CAPABILITIES: u8 = 2;

const TYPES: &[(&str, u64)] =
    &[("open", 1), ("update", 2), ("notification", 3), ("keepalive", 4), ("route_refresh", 5)];
const ORIGINS: &[(&str, u64)] = &[("igp", 0), ("egp", 1), ("incomplete", 2)];
const ERRORS: &[(&str, u64)] = &[
    ("header", 1),
    ("open", 2),
    ("update", 3),
    ("hold_timer_expired", 4),
    ("state_machine", 5),
    ("cease", 6),
];

/// The three parts of an UPDATE.
#[derive(Clone, Copy)]
enum Part {
    Withdrawn,
    Attributes,
    Reachable,
}

#[derive(Clone, Copy)]
enum At {
    Marker,
    /// At this offset in each message's header.
    Header(usize),
    /// In messages of this type, at this offset after the header.
    Body(u64, usize),
    /// The same, up to the end of the message.
    Rest(u64, usize),
    Capabilities,
    Addresses(Part),
    PrefixLengths(Part),
    /// The value of the path attribute with these flags and this code.
    Attribute(u8, u8),
    AsPath,
    AsSize,
    Attributes,
    Payload,
}

static FIELDS: &[(Row, At)] = &[
    (Row::new("marker", Kind::Bytes).computed(), At::Marker),
    (Row::new("length", Kind::Number(16)).repeated().computed(), At::Header(16)),
    (Row::new("type", Kind::Number(8)).repeated().words(TYPES), At::Header(18)),
    (Row::new("version", Kind::Number(8)), At::Body(OPEN, 0)),
    (Row::new("as", Kind::Number(16)), At::Body(OPEN, 1)),
    (Row::new("hold_time", Kind::Number(16)), At::Body(OPEN, 3)),
    (Row::new("id", Kind::Ipv4), At::Body(OPEN, 5)),
    (Row::new("parameters_length", Kind::Number(8)).computed(), At::Body(OPEN, 9)),
    (Row::new("parameters", Kind::Bytes), At::Rest(OPEN, 10)),
    (Row::new("capabilities", Kind::Number(8)).repeated().view(), At::Capabilities),
    (Row::new("withdrawn", Kind::Ipv4).repeated(), At::Addresses(Part::Withdrawn)),
    (Row::new("withdrawn_bits", Kind::Number(8)).repeated(), At::PrefixLengths(Part::Withdrawn)),
    (Row::new("origin", Kind::Number(8)).words(ORIGINS), At::Attribute(TRANSITIVE, 1)),
    (Row::new("as_path", Kind::Number(32)).repeated(), At::AsPath),
    (Row::new("as_size", Kind::Number(8)), At::AsSize),
    (Row::new("next_hop", Kind::Ipv4), At::Attribute(TRANSITIVE, 3)),
    (Row::new("med", Kind::Number(32)), At::Attribute(OPTIONAL, 4)),
    (Row::new("local_pref", Kind::Number(32)), At::Attribute(TRANSITIVE, 5)),
    (Row::new("attributes", Kind::Bytes).view(), At::Attributes),
    (Row::new("nlri", Kind::Ipv4).repeated(), At::Addresses(Part::Reachable)),
    (Row::new("nlri_bits", Kind::Number(8)).repeated(), At::PrefixLengths(Part::Reachable)),
    (Row::new("error", Kind::Number(8)).words(ERRORS), At::Body(NOTIFICATION, 0)),
    (Row::new("suberror", Kind::Number(8)), At::Body(NOTIFICATION, 1)),
    (Row::new("data", Kind::Bytes), At::Rest(NOTIFICATION, 2)),
    (Row::new("payload", Kind::Bytes).view(), At::Payload),
];

impl At {
    /// The one type of message that has the field.
    fn message(self) -> Option<u64> {
        match self {
            At::Marker | At::Header(_) | At::Payload => None,
            At::Body(kind, _) | At::Rest(kind, _) => Some(kind),
            At::Capabilities => Some(OPEN),
            _ => Some(UPDATE),
        }
    }
}

fn size(row: &Row) -> usize {
    row.kind.bits().unwrap_or(0) as usize / 8
}

fn messages(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = number(bytes, 16..18).filter(|_| bytes.len() >= HEADER && bytes.starts_with(&MARKER))?;
        bytes.split_off(..(length as usize).clamp(HEADER, bytes.len()))
    })
}

/// Takes a length of `size` bytes, and then that many bytes.
fn counted<'a>(bytes: &mut &'a [u8], size: usize) -> Option<&'a [u8]> {
    let length = number(bytes.split_off(..size)?, 0..size)?;
    bytes.split_off(..(length as usize).min(bytes.len()))
}

/// The types and values of a list of parameters or capabilities.
fn tagged(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || Some((*bytes.split_off_first()?, counted(&mut bytes, 1)?)))
}

fn part(mut update: &[u8], part: Part) -> Option<&[u8]> {
    for _ in 0..part as usize {
        counted(&mut update, 2)?;
    }
    if let Part::Reachable = part { Some(update) } else { counted(&mut update, 2) }
}

/// The address and the length of each prefix.
fn prefixes(mut bytes: &[u8]) -> impl Iterator<Item = ([u8; 4], u8)> {
    std::iter::from_fn(move || {
        let (bits, mut address) = (*bytes.split_off_first()?, [0; 4]);
        let size = usize::from(bits).div_ceil(8);
        address.get_mut(..size)?.copy_from_slice(bytes.split_off(..size)?);
        // The bits after the prefix mean nothing.
        let mask = u32::MAX.checked_shl(32 - u32::from(bits)).unwrap_or(0);
        Some(((u32::from_be_bytes(address) & mask).to_be_bytes(), bits))
    })
}

fn attribute(update: &[u8], wanted: u8) -> Option<&[u8]> {
    let mut rest = part(update, Part::Attributes)?;
    loop {
        let (flags, code) = (*rest.split_off_first()?, *rest.split_off_first()?);
        let value = counted(&mut rest, if flags & EXTENDED_LENGTH == 0 { 1 } else { 2 })?;
        if code == wanted {
            return Some(value);
        }
    }
}

/// The size of the numbers in an AS_PATH, and the numbers. The size was agreed when the session opened
/// (RFC 6793), so here it is the one that fits, and 4 if both do.
fn as_path(update: &[u8]) -> Option<(usize, Vec<Value>)> {
    [4, 2].into_iter().find_map(|size| {
        let (mut rest, mut path) = (attribute(update, AS_PATH)?, Vec::new());
        while let Some(&[1..=4, count]) = rest.get(..2) {
            let segment = &rest.split_off(..2 + usize::from(count) * size)?[2..];
            path.extend(segment.chunks(size).filter_map(|one| number(one, 0..size)).map(Value::Number));
        }
        rest.is_empty().then_some((size, path))
    })
}

pub(super) struct Bgp;

impl Codec for Bgp {
    fn name(&self) -> &str {
        "bgp"
    }

    fn parents(&self) -> Vec<(&str, u64)> {
        vec![("tcp.dport", 179), ("tcp.sport", 179)]
    }

    fn fields(&self) -> Vec<Field> {
        FIELDS.iter().map(|(row, _)| row.field()).collect()
    }

    fn recognises(&self, bytes: &[u8]) -> bool {
        messages(bytes).next().is_some()
    }

    fn read(&self, field: usize, bytes: &[u8]) -> Option<Value> {
        let (row, at) = &FIELDS[field];
        let plain =
            |bytes: &[u8], start| Some(row.kind.value(number(bytes, start..start + size(row))?.into()));
        let has_field = |message: &&[u8]| at.message().is_none_or(|kind| kind == u64::from(message[18]));
        let mut bodies = messages(bytes).filter(has_field).map(|message| &message[HEADER..]).peekable();
        let first = *bodies.peek()?;
        Some(match *at {
            At::Marker => Value::Bytes(MARKER.to_vec()),
            At::Header(start) => Value::List(messages(bytes).filter_map(|one| plain(one, start)).collect()),
            At::Body(_, start) => plain(first, start)?,
            At::Rest(_, start) => Value::Bytes(first.get(start..)?.to_vec()),
            At::Capabilities => {
                let lists = tagged(first.get(10..)?).filter(|(kind, _)| *kind == CAPABILITIES);
                let codes = lists.flat_map(|(_, list)| tagged(list));
                Value::List(codes.map(|(code, _)| Value::Number(code.into())).collect())
            }
            At::Addresses(which) | At::PrefixLengths(which) => {
                let all = bodies.filter_map(|update| part(update, which)).flat_map(prefixes);
                let item = |(address, bits): ([u8; 4], u8)| match row.kind {
                    Kind::Ipv4 => Value::Ipv4(address.into()),
                    _ => Value::Number(bits.into()),
                };
                Value::List(all.map(item).collect())
            }
            At::Attribute(_, code) => bodies.find_map(|update| plain(attribute(update, code)?, 0))?,
            At::AsPath => Value::List(bodies.find_map(as_path)?.1),
            At::AsSize => Value::Number(bodies.find_map(as_path)?.0 as u64),
            At::Attributes => Value::Bytes(part(first, Part::Attributes)?.to_vec()),
            At::Payload => Value::Bytes(first.to_vec()),
        })
    }

    fn write(&self, given: &[(usize, &Value)]) -> Result<Vec<u8>, String> {
        let named = Given(given.iter().map(|&(field, value)| (FIELDS[field].0.name, value)).collect());
        let mut kinds: Vec<u64> = named.items("type").iter().filter_map(parts::bits).collect();
        if kinds.is_empty() {
            kinds.push(given.iter().find_map(|&(field, _)| FIELDS[field].1.message()).unwrap_or(KEEPALIVE));
        }
        let raw = named.bytes("payload");
        for (row, at) in given.iter().map(|&(field, _)| &FIELDS[field]) {
            if matches!(at, At::Capabilities) {
                return Err("bgp.capabilities can only be read: give bgp.parameters".into());
            } else if at.message().is_some_and(|kind| !kinds.contains(&kind)) {
                return Err(format!("bgp.{} has no place with this bgp.type", row.name));
            }
        }
        let marker = named.bytes("marker").unwrap_or(&MARKER);
        if marker.len() != MARKER.len() {
            return Err(format!("bgp.marker has {} bytes", MARKER.len()));
        }
        let mut segment = Vec::new();
        for (index, &kind) in kinds.iter().enumerate() {
            let body = match raw {
                Some(payload) => payload.to_vec(),
                None if kind == UPDATE => update(&named)?,
                None => fixed_body(&named, kind)?,
            };
            let length = named.items("length").get(index).and_then(parts::bits);
            segment.extend(marker);
            push(&mut segment, 2, length.map_or_else(|| fitting("length", HEADER + body.len(), 2), Ok)?);
            push(&mut segment, 1, kind);
            segment.extend(body);
        }
        Ok(segment)
    }
}

/// The body of any message but an UPDATE: its fields, one after the other.
fn fixed_body(given: &Given, kind: u64) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    for (row, at) in FIELDS.iter().filter(|(_, at)| at.message() == Some(kind)) {
        let value = match row.name {
            "version" => given.number(row.name).unwrap_or(4),
            "parameters_length" => {
                given.length(row.name, given.bytes("parameters").map_or(0, <[u8]>::len), 1)?
            }
            _ => given.number(row.name).unwrap_or(0),
        };
        match at {
            At::Body(..) => push(&mut body, size(row), value),
            _ => body.extend(given.bytes(row.name).unwrap_or_default()),
        }
    }
    Ok(body)
}

/// `attributes` follow those that are given by name.
fn update(given: &Given) -> Result<Vec<u8>, String> {
    let mut attributes = Vec::new();
    for (row, at) in FIELDS.iter().filter(|(row, _)| given.get(row.name).is_some()) {
        let mut value = Vec::new();
        let (flags, code) = match *at {
            At::Attribute(flags, code) => {
                push(&mut value, size(row), given.number(row.name).unwrap_or(0));
                (flags, code)
            }
            At::AsPath => {
                value = write_as_path(given)?;
                (TRANSITIVE, AS_PATH)
            }
            _ => continue,
        };
        let (flags, size) = if value.len() > 255 { (flags | EXTENDED_LENGTH, 2) } else { (flags, 1) };
        attributes.extend([flags, code]);
        push(&mut attributes, size, fitting(row.name, value.len(), size)?);
        attributes.extend(value);
    }
    attributes.extend(given.bytes("attributes").unwrap_or_default());
    let mut body = Vec::new();
    for part in [write_prefixes(given, "withdrawn", "withdrawn_bits")?, attributes] {
        push(&mut body, 2, fitting("an UPDATE", part.len(), 2)?);
        body.extend(part);
    }
    body.extend(write_prefixes(given, "nlri", "nlri_bits")?);
    Ok(body)
}

fn write_as_path(given: &Given) -> Result<Vec<u8>, String> {
    let size @ (2 | 4) = given.number("as_size").unwrap_or(4) as usize else {
        return Err("bgp.as_size is 2 or 4".into());
    };
    let mut path = Vec::new();
    for segment in given.items("as_path").chunks(255) {
        path.extend([AS_SEQUENCE, segment.len() as u8]);
        for system in segment.iter().filter_map(parts::bits) {
            push(&mut path, size, fitting("as_size", system as usize, size)?);
        }
    }
    Ok(path)
}

fn write_prefixes(given: &Given, addresses: &str, lengths: &str) -> Result<Vec<u8>, String> {
    if given.items(addresses).len() != given.items(lengths).len() {
        return Err(format!("bgp.{lengths} needs a length for each address of bgp.{addresses}"));
    }
    let numbers = |name| given.items(name).iter().filter_map(parts::bits);
    let mut bytes = Vec::new();
    for (address, bits) in numbers(addresses).zip(numbers(lengths)) {
        let padded = (address as u32).to_be_bytes().into_iter().chain(std::iter::repeat(0));
        bytes.push(bits as u8);
        bytes.extend(padded.take(bits.div_ceil(8) as usize));
    }
    Ok(bytes)
}
