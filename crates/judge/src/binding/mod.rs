//! A model's `wire` block: which frames are which actions.

mod syntax;
mod test;

use wireproof_base::Span;
use wireproof_wire::{FieldId, Mac, Packet, Value};

use crate::{Action, Datum, Mark};
pub(crate) use syntax::{Heading, Parser};
pub use test::{Pattern, Test};

/// A field, or one item of a repeated field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    pub field: FieldId,
    pub item: Option<usize>,
}

impl Reading {
    /// An item past the end of its list reads as zero.
    fn read(self, packet: &Packet<'_>) -> Option<u128> {
        let Some(item) = self.item else { return packet.read(self.field) };
        let Value::List(items) = packet.value(self.field)? else { return None };
        items.get(item).map_or(Some(0), Value::bits)
    }
}

/// Where one slot of an action's arguments comes from.
#[derive(Clone, Debug)]
pub enum Source {
    Constant(i32),
    /// The field's own value, which must lie between these two.
    Number(Reading, i32, i32),
    /// The field's value as a name, unless it is one of these, which have numbers of their own.
    Numbered(Reading, Vec<(u128, i32)>),
    /// 1 if the test holds, and otherwise 0.
    Flag(Test),
    /// The value of the first row that fits, or else the last.
    Table(Reading, Vec<(Pattern, i32)>, Option<i32>),
}

impl Source {
    fn datum(&self, packet: &Packet<'_>, subject: Mac) -> Option<Datum> {
        Some(match self {
            Source::Constant(value) => Datum::Plain(*value),
            Source::Number(reading, min, max) => Datum::Plain(
                reading.read(packet)?.try_into().ok().filter(|value| (min..=max).contains(&value))?,
            ),
            Source::Numbered(reading, fixed) => {
                let bits = reading.read(packet)?;
                let fixed = fixed.iter().find(|(known, _)| *known == bits);
                fixed.map_or(Datum::Named(bits), |&(_, number)| Datum::Plain(number))
            }
            Source::Flag(test) => Datum::Plain(test.holds(packet, subject).into()),
            Source::Table(reading, rows, otherwise) => {
                let bits = reading.read(packet)?;
                let row = rows.iter().find(|(pattern, _)| pattern.matches(bits, subject));
                Datum::Plain(row.map(|&(_, value)| value).or(*otherwise)?)
            }
        })
    }

    fn reads(&self, field: FieldId) -> bool {
        match self {
            Source::Constant(_) => false,
            Source::Flag(test) => test.reads(field),
            Source::Number(reading, ..) | Source::Numbered(reading, _) | Source::Table(reading, ..) => {
                reading.field == field
            }
        }
    }
}

/// An action, with a source for each slot of its arguments.
#[derive(Clone, Debug)]
pub struct Template {
    pub channel: usize,
    pub sources: Vec<Source>,
}

/// The frames that pass `filter` stand for any one of `actions`.
#[derive(Clone, Debug)]
pub struct Rule {
    pub filter: Test,
    pub actions: Vec<Template>,
    pub span: Span,
}

impl Rule {
    /// The actions that a frame stands for. There are none if it lacks a field, or holds a value that the
    /// model's types cannot.
    pub fn actions(&self, packet: &Packet<'_>, subject: Mac) -> Vec<Action> {
        let action = |template: &Template| {
            let arguments = template.sources.iter().map(|source| source.datum(packet, subject));
            Some(Action { channel: template.channel, arguments: arguments.collect::<Option<_>>()? })
        };
        self.actions.iter().filter_map(action).collect()
    }

    pub fn reads(&self, field: FieldId) -> bool {
        let mut sources = self.actions.iter().flat_map(|action| &action.sources);
        self.filter.reads(field) || sources.any(|source| source.reads(field))
    }
}

/// Of the rules for one direction, the first whose filter passes applies.
#[derive(Clone, Debug, Default)]
pub struct Binding {
    /// For the frames whose Ethernet source is the subject.
    pub outputs: Vec<Rule>,
    /// For all other frames.
    pub inputs: Vec<Rule>,
    pub marks: Vec<(Mark, Action)>,
}
