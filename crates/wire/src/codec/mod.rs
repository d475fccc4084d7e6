//! The way in for formats whose shape varies too much for a layout.

mod bgp;
mod lsa;
mod ospf;
mod parts;

use std::sync::Arc;

use crate::{Field, Value};

/// The codecs that ship with wireproof.
pub(crate) fn builtin() -> [Arc<dyn Codec>; 2] {
    [Arc::new(ospf::Ospf), Arc::new(bgp::Bgp)]
}

/// A last layer that is read and written by code. Its fields are used like any others, and are named here
/// by their index in [`Codec::fields`].
pub trait Codec: Send + Sync {
    /// The prefix of its fields' names.
    fn name(&self) -> &str;

    /// The fields of earlier layers, and their values, that lead here: `("tcp.dport", 179)`. A frame is
    /// built with the first that fits.
    fn parents(&self) -> Vec<(&str, u64)>;

    /// The fields, named without the prefix.
    fn fields(&self) -> Vec<Field>;

    /// Whether `bytes` begin with this format.
    fn recognises(&self, bytes: &[u8]) -> bool;

    /// The field's value, if `bytes` hold it. Any bytes may come; a number or address needs no allocation.
    fn read(&self, field: usize, bytes: &[u8]) -> Option<Value>;

    /// The layer with the `given` values, right or wrong, and with the rest filled in. The values are of
    /// their fields' kinds.
    fn write(&self, given: &[(usize, &Value)]) -> Result<Vec<u8>, String>;
}
