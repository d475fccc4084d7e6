//! The lists of link state advertisements in OSPFv2 packets (RFC 2328 A.3.3 to A.4.1).
//!
//! Each field of the LSA header is a list with an item for each LSA of the packet.

use std::ops::Range;

use super::parts::{self, Given, Row, fitting, number, put};
use crate::{Kind, Value};

const HEADER: usize = 20;
const REQUEST: usize = 12;
const CHECKSUM: Range<usize> = 16..18;
const LENGTH: Range<usize> = 18..20;
const INITIAL_SEQUENCE: u64 = 0x8000_0001;
const TYPES: &[(&str, u64)] =
    &[("router", 1), ("network", 2), ("summary", 3), ("asbr_summary", 4), ("external", 5)];

/// How much of each LSA a packet holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// The type, id and router, in a Link State Request.
    Name,
    Header,
    Whole,
}

pub(super) struct Column {
    pub row: Row,
    in_header: Option<Range<usize>>,
    in_request: Option<Range<usize>>,
}

const fn column(row: Row, in_header: Option<Range<usize>>, in_request: Option<Range<usize>>) -> Column {
    Column { row: row.repeated(), in_header, in_request }
}

pub(super) static COLUMNS: [Column; 10] = [
    column(Row::new("lsa_age", Kind::Number(16)), Some(0..2), None),
    column(Row::new("lsa_options", Kind::Hex(8)), Some(2..3), None),
    column(Row::new("lsa_type", Kind::Number(8)).words(TYPES), Some(3..4), Some(3..4)),
    column(Row::new("lsa_id", Kind::Ipv4), Some(4..8), Some(4..8)),
    column(Row::new("lsa_router", Kind::Ipv4), Some(8..12), Some(8..12)),
    column(Row::new("lsa_sequence", Kind::Hex(32)), Some(12..16), None),
    column(Row::new("lsa_checksum", Kind::Hex(16)).computed(), Some(CHECKSUM), None),
    column(Row::new("lsa_length", Kind::Number(16)).computed(), Some(LENGTH), None),
    column(Row::new("lsa_body", Kind::Bytes), None, None),
    column(Row::new("lsa_checksum_ok", Kind::Number(1)).view(), None, None),
];

impl Column {
    fn place(&self, form: Form) -> Option<Range<usize>> {
        if form == Form::Name { self.in_request.clone() } else { self.in_header.clone() }
    }

    pub fn is_in(&self, form: Form) -> bool {
        form == Form::Whole || self.place(form).is_some()
    }

    /// This field of every LSA in `list`, up to the first that is cut off.
    pub fn read(&self, form: Form, mut list: &[u8]) -> Option<Value> {
        let each = std::iter::from_fn(|| {
            let size = match form {
                Form::Name => REQUEST,
                Form::Header => HEADER,
                Form::Whole => Some(number(list, LENGTH)? as usize).filter(|&size| size >= HEADER)?,
            };
            list.split_off(..size)
        });
        let item = |lsa: &[u8]| match self.place(form) {
            Some(place) => Some(self.row.kind.value(number(lsa, place)?.into())),
            None if self.row.kind == Kind::Bytes => Some(Value::Bytes(lsa[HEADER..].to_vec())),
            None => Some(Value::Number((fletcher_sums(lsa) == (0, 0)).into())),
        };
        self.is_in(form).then(|| Value::List(each.filter_map(item).collect()))
    }
}

/// As many LSAs as the longest given list has items.
pub(super) fn count(given: &Given) -> usize {
    COLUMNS.iter().map(|column| given.items(column.row.name).len()).max().unwrap_or(0)
}

pub(super) fn write(form: Form, given: &Given, packet: &mut Vec<u8>) -> Result<(), String> {
    for index in 0..count(given) {
        let item = |name| given.items(name).get(index);
        let mut lsa = vec![0; if form == Form::Name { REQUEST } else { HEADER }];
        lsa.extend(item("lsa_body").and_then(parts::bytes).unwrap_or_default());
        if form != Form::Name {
            let length = fitting("lsa_length", lsa.len(), 2)?;
            put(&mut lsa, 12..16, INITIAL_SEQUENCE);
            put(&mut lsa, LENGTH, length);
        }
        for column in &COLUMNS {
            if let (Some(place), Some(value)) =
                (column.place(form), item(column.row.name).and_then(parts::bits))
            {
                put(&mut lsa, place, value);
            }
        }
        if form != Form::Name && item("lsa_checksum").is_none() {
            let checksum = fletcher(&lsa);
            lsa[CHECKSUM].copy_from_slice(&checksum);
        }
        packet.extend(lsa);
    }
    Ok(())
}

/// The two running sums over all of an LSA but its age (RFC 2328 12.1.7). Both are zero if it is intact.
fn fletcher_sums(lsa: &[u8]) -> (i64, i64) {
    lsa[2..].iter().fold((0, 0), |(first, second), &byte| {
        let first = (first + i64::from(byte)) % 255;
        (first, (second + first) % 255)
    })
}

/// The two bytes that bring both sums to zero, for an LSA whose checksum is still zero.
fn fletcher(lsa: &[u8]) -> [u8; 2] {
    let (first, second) = fletcher_sums(lsa);
    let after = (lsa.len() - CHECKSUM.start - 1) as i64;
    [after * first - second, second - (after + 1) * first].map(|byte| ((byte - 1).rem_euclid(255) + 1) as u8)
}
