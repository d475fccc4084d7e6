//! Conditions on a frame's fields.

use wireproof_wire::{FieldId, LayerId, Mac, Packet, Value};

use super::Reading;

/// A set of values of one field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// From the first to the second, both included.
    Between(u128, u128),
    /// The subject's Ethernet address.
    Subject,
}

impl Pattern {
    #[inline]
    pub fn matches(self, bits: u128, subject: Mac) -> bool {
        match self {
            Pattern::Between(low, high) => (low..=high).contains(&bits),
            Pattern::Subject => bits == subject.bits().into(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Test {
    Has(LayerId),
    /// False if the frame lacks the field.
    Is(Reading, Pattern),
    /// Some item of a repeated field fits.
    Lists(FieldId, Pattern),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Test {
    pub fn holds(&self, packet: &Packet<'_>, subject: Mac) -> bool {
        match self {
            Test::Has(layer) => packet.has(*layer),
            Test::Is(reading, pattern) => {
                reading.read(packet).is_some_and(|bits| pattern.matches(bits, subject))
            }
            Test::Lists(field, pattern) => {
                let Some(Value::List(items)) = packet.value(*field) else { return false };
                items.iter().filter_map(Value::bits).any(|bits| pattern.matches(bits, subject))
            }
            Test::Not(test) => !test.holds(packet, subject),
            Test::All(tests) => tests.iter().all(|test| test.holds(packet, subject)),
            Test::Any(tests) => tests.iter().any(|test| test.holds(packet, subject)),
        }
    }

    pub fn reads(&self, field: FieldId) -> bool {
        match self {
            Test::Has(_) => false,
            Test::Is(Reading { field: read, .. }, _) | Test::Lists(read, _) => *read == field,
            Test::Not(test) => test.reads(field),
            Test::All(tests) | Test::Any(tests) => tests.iter().any(|test| test.reads(field)),
        }
    }
}
