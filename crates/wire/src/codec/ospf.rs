//! OSPFv2 packets (RFC 2328 A.3), with their checksum and their keyed MD5 digest (D.4).
//!
//! A field reads as missing in a packet of a type that lacks it, and cannot be written into one.
//! A `payload` is written in place of all that follows the header.

use std::ops::Range;

use super::Codec;
use super::lsa::{self, Form};
use super::parts::{self, Given, Row, number, push, put};
use crate::{Field, Kind, Value, checksum};

const HELLO: u8 = 1;
const DESCRIPTION: u8 = 2;
const REQUEST: u8 = 3;
const UPDATE: u8 = 4;
const ACK: u8 = 5;
const TYPES: &[(&str, u64)] = &[("hello", 1), ("description", 2), ("request", 3), ("update", 4), ("ack", 5)];
const AUTYPES: &[(&str, u64)] = &[("none", 0), ("simple", 1), ("md5", 2)];

const HEADER: usize = 24;
const LENGTH: Range<usize> = 2..4;
const CHECKSUM: Range<usize> = 12..14;
const AUTYPE: Range<usize> = 14..16;
const PASSWORD: Range<usize> = 16..24;
const DIGEST_LENGTH: usize = 19;
const MD5_SIZE: usize = 16;

/// Where a field is. Offsets count bytes from the start of the packet.
#[derive(Clone, Copy)]
enum At {
    Header(usize),
    /// In the header, under cryptographic authentication.
    Crypto(usize),
    /// At these offsets in packets of these types.
    Body(&'static [(u8, usize)]),
    /// The bit with this mask in such a byte.
    Flag(&'static [(u8, usize)], u8),
    Password,
    Neighbors,
    Digest,
    /// Nowhere: the digest is made with it.
    Key,
    ChecksumOk,
    Payload,
}

const OPTIONS: &[(u8, usize)] = &[(HELLO, 30), (DESCRIPTION, 26)];
const DD_FLAGS: &[(u8, usize)] = &[(DESCRIPTION, 27)];

/// Written in this order, so a flag overrides the byte that holds it.
static FIELDS: &[(Row, At)] = &[
    (Row::new("version", Kind::Number(8)), At::Header(0)),
    (Row::new("type", Kind::Number(8)).words(TYPES), At::Header(1)),
    (Row::new("length", Kind::Number(16)).computed(), At::Header(LENGTH.start)),
    (Row::new("router", Kind::Ipv4), At::Header(4)),
    (Row::new("area", Kind::Ipv4), At::Header(8)),
    (Row::new("checksum", Kind::Hex(16)).computed(), At::Header(CHECKSUM.start)),
    (Row::new("autype", Kind::Number(16)).words(AUTYPES), At::Header(AUTYPE.start)),
    (Row::new("password", Kind::Bytes), At::Password),
    (Row::new("key_id", Kind::Number(8)), At::Crypto(18)),
    (Row::new("digest_length", Kind::Number(8)).computed(), At::Crypto(DIGEST_LENGTH)),
    (Row::new("crypto_sequence", Kind::Number(32)), At::Crypto(20)),
    (Row::new("mask", Kind::Ipv4), At::Body(&[(HELLO, 24)])),
    (Row::new("hello_interval", Kind::Number(16)), At::Body(&[(HELLO, 28)])),
    (Row::new("mtu", Kind::Number(16)), At::Body(&[(DESCRIPTION, 24)])),
    (Row::new("options", Kind::Hex(8)), At::Body(OPTIONS)),
    (Row::new("external", Kind::Number(1)).view(), At::Flag(OPTIONS, 0x02)),
    (Row::new("priority", Kind::Number(8)), At::Body(&[(HELLO, 31)])),
    (Row::new("dead_interval", Kind::Number(32)), At::Body(&[(HELLO, 32)])),
    (Row::new("dr", Kind::Ipv4), At::Body(&[(HELLO, 36)])),
    (Row::new("bdr", Kind::Ipv4), At::Body(&[(HELLO, 40)])),
    (Row::new("neighbors", Kind::Ipv4).repeated(), At::Neighbors),
    (Row::new("flags", Kind::Hex(8)), At::Body(DD_FLAGS)),
    (Row::new("init", Kind::Number(1)).view(), At::Flag(DD_FLAGS, 0x04)),
    (Row::new("more", Kind::Number(1)).view(), At::Flag(DD_FLAGS, 0x02)),
    (Row::new("master", Kind::Number(1)).view(), At::Flag(DD_FLAGS, 0x01)),
    (Row::new("dd_sequence", Kind::Number(32)), At::Body(&[(DESCRIPTION, 28)])),
    (Row::new("lsa_count", Kind::Number(32)).computed(), At::Body(&[(UPDATE, 24)])),
    (Row::new("digest", Kind::Bytes).computed(), At::Digest),
    (Row::new("key", Kind::Bytes).view(), At::Key),
    (Row::new("checksum_ok", Kind::Number(1)).view(), At::ChecksumOk),
    (Row::new("payload", Kind::Bytes).view(), At::Payload),
];

/// The size of a packet's fixed part, and the form of the LSAs that follow it.
fn shape(kind: u8) -> (usize, Option<Form>) {
    match kind {
        HELLO => (44, None),
        DESCRIPTION => (32, Some(Form::Header)),
        REQUEST => (HEADER, Some(Form::Name)),
        UPDATE => (28, Some(Form::Whole)),
        ACK => (HEADER, Some(Form::Header)),
        _ => (HEADER, None),
    }
}

impl At {
    /// Where a number lies in a packet of this type and authentication.
    fn range(self, row: &Row, kind: u8, signed: bool) -> Option<Range<usize>> {
        let start = match self {
            At::Header(start) => start,
            At::Crypto(start) if signed => start,
            At::Body(places) | At::Flag(places, _) => places.iter().find(|place| place.0 == kind)?.1,
            _ => return None,
        };
        Some(start..start + row.kind.bits()?.div_ceil(8) as usize)
    }
}

/// The sum of all but the authentication field (RFC 2328 D.4.1).
fn sum(packet: &[u8]) -> u16 {
    checksum::finish(checksum::sum(&packet[..PASSWORD.start]) + checksum::sum(&packet[HEADER..]))
}

fn padded<const SIZE: usize>(name: &str, bytes: &[u8]) -> Result<[u8; SIZE], String> {
    let mut padded = [0; SIZE];
    let room =
        padded.get_mut(..bytes.len()).ok_or_else(|| format!("ospf.{name} has at most {SIZE} bytes"))?;
    room.copy_from_slice(bytes);
    Ok(padded)
}

fn rows() -> impl Iterator<Item = &'static Row> {
    FIELDS.iter().map(|(row, _)| row).chain(lsa::COLUMNS.iter().map(|column| &column.row))
}

pub(super) struct Ospf;

impl Codec for Ospf {
    fn name(&self) -> &str {
        "ospf"
    }

    fn parents(&self) -> Vec<(&str, u64)> {
        vec![("ip.proto", 89)]
    }

    fn fields(&self) -> Vec<Field> {
        rows().map(Row::field).collect()
    }

    fn recognises(&self, bytes: &[u8]) -> bool {
        bytes.len() >= HEADER
    }

    fn read(&self, field: usize, bytes: &[u8]) -> Option<Value> {
        let (length, signed) = (number(bytes, LENGTH)? as usize, number(bytes, AUTYPE)? == 2);
        // A digest or link-local signalling may follow the packet, outside its length.
        let packet = bytes.get(..length.min(bytes.len()).max(HEADER))?;
        let (kind, whole) = (packet[1], packet.len() == length);
        let (fixed, form) = shape(kind);
        let Some((row, at)) = FIELDS.get(field) else {
            return lsa::COLUMNS[field - FIELDS.len()].read(form?, packet.get(fixed..)?);
        };
        let plain = || number(packet, at.range(row, kind, signed)?);
        Some(match *at {
            At::Header(_) | At::Crypto(_) | At::Body(_) => row.kind.value(plain()?.into()),
            At::Flag(_, mask) => Value::Number((plain()? as u8 & mask != 0).into()),
            At::Password if !signed => {
                let used = packet[PASSWORD].iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
                Value::Bytes(packet[PASSWORD][..used].to_vec())
            }
            // Part of a list would show a neighbour as missing.
            At::Neighbors if kind == HELLO && whole => {
                let (ids, _) = packet.get(fixed..)?.as_chunks::<4>();
                Value::List(ids.iter().map(|&id| Value::Ipv4(id.into())).collect())
            }
            At::Digest if signed => {
                Value::Bytes(bytes.get(length..length + usize::from(packet[DIGEST_LENGTH]))?.to_vec())
            }
            // A signed packet carries no checksum (D.4.3).
            At::ChecksumOk => Value::Number((whole && (signed || sum(packet) == 0)).into()),
            At::Payload => Value::Bytes(packet[HEADER..].to_vec()),
            At::Password | At::Neighbors | At::Digest | At::Key => return None,
        })
    }

    fn write(&self, given: &[(usize, &Value)]) -> Result<Vec<u8>, String> {
        let given =
            Given(given.iter().filter_map(|&(at, value)| Some((rows().nth(at)?.name, value))).collect());
        let kind = given.number("type").map_or(HELLO, |kind| kind as u8);
        let implied = if given.get("key").is_some() { 2 } else { given.get("password").is_some().into() };
        let autype = given.number("autype").unwrap_or(implied);
        let signed = autype == 2;
        check_fields(&given, kind, signed)?;

        let mut packet = body(&given, kind)?;
        let length = given.length("length", packet.len(), 2)?;
        packet[..2].copy_from_slice(&[2, kind]);
        put(&mut packet, LENGTH, length);
        put(&mut packet, AUTYPE, autype);
        packet[PASSWORD].copy_from_slice(&padded::<8>("password", given.bytes("password").unwrap_or(&[]))?);
        if signed {
            packet[DIGEST_LENGTH] = MD5_SIZE as u8;
        }
        for (row, at) in FIELDS {
            match (at, at.range(row, kind, signed).zip(given.number(row.name))) {
                (At::Body(_) | At::Flag(..), _) if given.get("payload").is_some() => {}
                (At::Flag(_, mask), Some((range, 0))) => packet[range.start] &= !mask,
                (At::Flag(_, mask), Some((range, _))) => packet[range.start] |= mask,
                (_, Some((range, value))) => put(&mut packet, range, value),
                (_, None) => {}
            }
        }
        if signed {
            let key = padded::<MD5_SIZE>("key", given.bytes("key").unwrap_or(&[]))?;
            let digest = md5::compute([&packet[..], &key].concat()).0;
            packet.extend(given.bytes("digest").unwrap_or(&digest));
        } else if given.get("checksum").is_none() {
            let checksum = sum(&packet);
            put(&mut packet, CHECKSUM, checksum.into());
        }
        Ok(packet)
    }
}

/// Refuses a value that would not reach the wire.
fn check_fields(given: &Given, kind: u8, signed: bool) -> Result<(), String> {
    let own = FIELDS.iter().map(|(row, at)| match at {
        At::Header(_) | At::Payload => (row.name, true),
        At::Crypto(_) | At::Digest | At::Key => (row.name, signed),
        At::Password => (row.name, !signed),
        At::Body(_) | At::Flag(..) => (row.name, at.range(row, kind, signed).is_some()),
        At::Neighbors => (row.name, kind == HELLO),
        At::ChecksumOk => (row.name, false),
    });
    let has = |column: &lsa::Column| {
        column.row.name != "lsa_checksum_ok" && shape(kind).1.is_some_and(|form| column.is_in(form))
    };
    let mut fields = own.chain(lsa::COLUMNS.iter().map(|column| (column.row.name, has(column))));
    match fields.find(|(name, fits)| !fits && given.get(name).is_some()) {
        Some((name, _)) if name.ends_with("_ok") => {
            Err(format!("ospf.{name} can only be read: give the checksum itself"))
        }
        Some((name, _)) => Err(format!("ospf.{name} has no place with this ospf.type and autype")),
        None => Ok(()),
    }
}

/// A packet of the right size, with its lists filled in.
fn body(given: &Given, kind: u8) -> Result<Vec<u8>, String> {
    if let Some(payload) = given.bytes("payload") {
        return Ok([&[0; HEADER], payload].concat());
    }
    let (fixed, form) = shape(kind);
    let mut packet = vec![0; fixed];
    given.items("neighbors").iter().filter_map(parts::bits).for_each(|id| push(&mut packet, 4, id));
    if kind == UPDATE {
        put(&mut packet, HEADER..fixed, lsa::count(given) as u64);
    }
    form.map_or(Ok(()), |form| lsa::write(form, given, &mut packet))?;
    Ok(packet)
}
