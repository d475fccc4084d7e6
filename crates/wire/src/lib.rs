//! Packet fields, read and written, and capture files.
//!
//! A packet format is data: a [`Layouts`] table read from `builtin.layout` and from users' files. Only a
//! format whose shape varies needs a [`Codec`]. Either way a field has a name such as `arp.spa`, which is
//! resolved once to a [`FieldId`] and then read from any frame without allocation.

mod build;
pub mod capture;
mod checksum;
mod codec;
mod layout;
mod packet;
mod syntax;
mod value;

pub use codec::Codec;
pub use layout::{Field, FieldId, LayerId, Layouts};
pub use packet::Packet;
pub use value::{Kind, Mac, Value};
