//! What the codecs share: tables of fields, and big-endian numbers.

use std::ops::Range;

use crate::layout::{Fill, Place};
use crate::{Field, Kind, Value};

/// A row in a codec's table of fields.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub name: &'static str,
    pub kind: Kind,
    repeated: bool,
    computed: bool,
    view: bool,
    words: &'static [(&'static str, u64)],
}

impl Row {
    pub const fn new(name: &'static str, kind: Kind) -> Row {
        Row { name, kind, repeated: false, computed: false, view: false, words: &[] }
    }

    pub const fn repeated(self) -> Row {
        Row { repeated: true, ..self }
    }

    /// A length, count or checksum: filled in unless it is given.
    pub const fn computed(self) -> Row {
        Row { computed: true, ..self }
    }

    /// Another way to see bytes that other fields account for.
    pub const fn view(self) -> Row {
        Row { view: true, ..self }
    }

    pub const fn words(self, words: &'static [(&'static str, u64)]) -> Row {
        Row { words, ..self }
    }

    pub fn field(&self) -> Field {
        Field {
            words: self.words.iter().map(|&(word, number)| (word.to_owned(), number)).collect(),
            place: if self.view { Place::CodedView } else { Place::Coded },
            fill: if self.computed { Fill::Coded } else { Fill::Zero },
            ..Field::new(self.name, self.kind, self.repeated)
        }
    }
}

/// The values given for a layer, by the names of their fields. Of two for one field, the later counts.
pub(super) struct Given<'a>(pub Vec<(&'static str, &'a Value)>);

impl<'a> Given<'a> {
    pub fn get(&self, name: &str) -> Option<&'a Value> {
        self.0.iter().rfind(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.get(name).and_then(bits)
    }

    pub fn bytes(&self, name: &str) -> Option<&'a [u8]> {
        self.get(name).and_then(bytes)
    }

    pub fn items(&self, name: &str) -> &'a [Value] {
        if let Some(Value::List(items)) = self.get(name) { items } else { &[] }
    }

    /// The given value of a length, or else the true one, which must fit in `size` bytes.
    pub fn length(&self, name: &str, true_length: usize, size: usize) -> Result<u64, String> {
        self.number(name).map_or_else(|| fitting(name, true_length, size), Ok)
    }
}

pub(super) fn fitting(name: &str, length: usize, size: usize) -> Result<u64, String> {
    let fits = (length as u64) >> (8 * size) == 0;
    fits.then_some(length as u64).ok_or_else(|| format!("too much to send: {length} does not fit in {name}"))
}

pub(super) fn bits(value: &Value) -> Option<u64> {
    value.bits().map(|bits| bits as u64)
}

pub(super) fn bytes(value: &Value) -> Option<&[u8]> {
    if let Value::Bytes(bytes) = value { Some(bytes) } else { None }
}

/// The number in `range`, if all of it is there.
pub(super) fn number(bytes: &[u8], range: Range<usize>) -> Option<u64> {
    Some(bytes.get(range)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

pub(super) fn put(bytes: &mut [u8], range: Range<usize>, number: u64) {
    let size = range.len();
    bytes[range].copy_from_slice(&number.to_be_bytes()[8 - size..]);
}

pub(super) fn push(bytes: &mut Vec<u8>, size: usize, number: u64) {
    bytes.extend(&number.to_be_bytes()[8 - size..]);
}
