//! Types of data, and how their values lie in slots.

use std::fmt::Write;
use std::sync::Arc;

/// The integers from `min` to `max`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Range {
    pub min: i32,
    pub max: i32,
}

impl Range {
    pub const BOOL: Range = Range { min: 0, max: 1 };
    pub const ANY: Range = Range { min: i32::MIN, max: i32::MAX };

    pub fn single(value: i32) -> Range {
        Range { min: value, max: value }
    }

    #[inline]
    pub fn contains(self, value: i32) -> bool {
        self.min <= value && value <= self.max
    }

    pub fn count(self) -> u64 {
        (i64::from(self.max) - i64::from(self.min) + 1).max(0) as u64
    }

    pub fn values(self) -> std::ops::RangeInclusive<i32> {
        self.min..=self.max
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Int(Range),
    Bool,
    /// The values `0..size`, which can only be copied, compared for equality and used as indices.
    /// `set` tells one scalar set from another.
    Scalar {
        set: usize,
        size: u32,
    },
    /// The values `0..names.len()`.
    Enum(Arc<[String]>),
    /// One element for each value of `index`, lowest first.
    Array {
        index: Arc<Type>,
        element: Arc<Type>,
    },
    Record(Arc<[(String, Type)]>),
    /// The length, then `capacity` elements, head first. Those beyond the length hold each slot's lowest
    /// value, so that equal queues have equal slots.
    Queue {
        capacity: u32,
        element: Arc<Type>,
    },
}

impl Type {
    /// The values of a type that takes one slot.
    pub fn range(&self) -> Option<Range> {
        match self {
            Type::Int(range) => Some(*range),
            Type::Bool => Some(Range::BOOL),
            Type::Scalar { size, .. } => Some(Range { min: 0, max: *size as i32 - 1 }),
            Type::Enum(names) => Some(Range { min: 0, max: names.len() as i32 - 1 }),
            Type::Array { .. } | Type::Record(_) | Type::Queue { .. } => None,
        }
    }

    /// The number of slots that a value takes.
    pub fn size(&self) -> usize {
        match self {
            Type::Array { index, element } => {
                (index.indices().count() as usize).saturating_mul(element.size())
            }
            Type::Record(fields) => fields.iter().fold(0, |size, (_, ty)| size.saturating_add(ty.size())),
            Type::Queue { capacity, element } => {
                (*capacity as usize).saturating_mul(element.size()).saturating_add(1)
            }
            _ => 1,
        }
    }

    /// Appends the range of each slot.
    pub fn flatten(&self, ranges: &mut Vec<Range>) {
        match self {
            Type::Array { index, element } => index.indices().values().for_each(|_| element.flatten(ranges)),
            Type::Record(fields) => fields.iter().for_each(|(_, ty)| ty.flatten(ranges)),
            Type::Queue { capacity, element } => {
                ranges.push(Range { min: 0, max: *capacity as i32 });
                (0..*capacity).for_each(|_| element.flatten(ranges));
            }
            _ => ranges.extend(self.range()),
        }
    }

    /// The path to the slot at `offset`, as in `[2].src`, and that slot's type.
    pub fn part(&self, mut offset: usize) -> (String, Type) {
        let inside = |step: String, ty: &Type, offset| {
            let (path, leaf) = ty.part(offset);
            (step + &path, leaf)
        };
        match self {
            Type::Array { index, element } => {
                let position = index.indices().min + (offset / element.size()) as i32;
                inside(format!("[{}]", index.show(&[position])), element, offset % element.size())
            }
            Type::Record(fields) => {
                for (name, ty) in fields.iter() {
                    if offset < ty.size() {
                        return inside(format!(".{name}"), ty, offset);
                    }
                    offset -= ty.size();
                }
                panic!("the offset lies outside the record")
            }
            Type::Queue { capacity, .. } if offset == 0 => {
                (".len()".to_owned(), Type::Int(Range { min: 0, max: *capacity as i32 }))
            }
            Type::Queue { element, .. } => {
                inside(format!("[{}]", (offset - 1) / element.size()), element, (offset - 1) % element.size())
            }
            _ => (String::new(), self.clone()),
        }
    }

    /// The value at the start of `slots`, as a model would write it.
    pub fn show(&self, slots: &[i32]) -> String {
        let list = |element: &Type, slots: &[i32], count: usize| {
            (0..count).map(|i| element.show(&slots[i * element.size()..])).collect::<Vec<_>>().join(", ")
        };
        match self {
            Type::Bool => (slots[0] != 0).to_string(),
            Type::Enum(names) => {
                names.get(slots[0] as usize).cloned().unwrap_or_else(|| slots[0].to_string())
            }
            Type::Int(_) | Type::Scalar { .. } => slots[0].to_string(),
            Type::Array { index, element } => {
                format!("{{{}}}", list(element, slots, index.indices().count() as usize))
            }
            Type::Queue { element, .. } => format!("[{}]", list(element, &slots[1..], slots[0] as usize)),
            Type::Record(fields) => {
                let mut text = String::new();
                let mut offset = 0;
                for (name, ty) in fields.iter() {
                    let separator = if text.is_empty() { "" } else { ", " };
                    let _ = write!(text, "{separator}{name}: {}", ty.show(&slots[offset..]));
                    offset += ty.size();
                }
                format!("{{{text}}}")
            }
        }
    }

    fn indices(&self) -> Range {
        self.range().expect("an index takes one slot")
    }
}
