//! A frame split into its layers. Any bytes may come: what is missing or cut short reads as `None`.

use std::ops::Range;

use crate::layout::{Checksum, Extent, Fill, Layer, Place};
use crate::{FieldId, Kind, LayerId, Layouts, Value, checksum};

/// The most layers that are told apart in one frame. Deeper ones are payload.
pub(crate) const MAX_LAYERS: usize = 8;

/// Where one layer lies in a frame. `body` and `end` may be past the bytes that were captured.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slice {
    pub layer: LayerId,
    /// The value that led here, for the pseudo-header.
    pub protocol: u16,
    pub start: u32,
    pub body: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    layouts: &'a Layouts,
    bytes: &'a [u8],
    slices: [Slice; MAX_LAYERS],
    depth: usize,
    cut: Option<LayerId>,
}

/// `bits` bits from bit `bit` on, most significant first.
#[inline]
fn read_bits(bytes: &[u8], bit: usize, bits: u32) -> Option<u128> {
    let (first, skip) = (bit / 8, bit as u32 % 8);
    if let Some(word) = bytes.get(first..).and_then(<[u8]>::first_chunk::<8>)
        && (1..=64 - skip).contains(&bits)
    {
        return Some((u64::from_be_bytes(*word) << skip >> (64 - bits)).into());
    }
    let span = bytes.get(first..(bit + bits as usize).div_ceil(8)).filter(|span| span.len() <= 16)?;
    let wide = span.iter().fold(0u128, |wide, &byte| wide << 8 | u128::from(byte));
    Some(wide >> (8 * span.len() as u32 - skip - bits) & u128::MAX.checked_shr(128 - bits)?)
}

impl Slice {
    /// The first bit and the width of a fixed field.
    #[inline]
    pub(crate) fn locate(&self, layer: &Layer, index: u16) -> Option<(usize, u32)> {
        let Place::Fixed { bit, bits, after_variable } = layer.fields[usize::from(index)].place else {
            return None;
        };
        let base = if after_variable { self.body as usize - layer.fixed } else { self.start as usize };
        Some((8 * base + bit as usize, bits))
    }

    #[inline]
    fn read(&self, layer: &Layer, index: u16, bytes: &[u8]) -> Option<u128> {
        let (bit, bits) = self.locate(layer, index)?;
        read_bits(bytes, bit, bits)
    }

    /// The bytes that a field touches.
    fn range(&self, layer: &Layer, index: u16) -> Option<Range<usize>> {
        match layer.fields[usize::from(index)].place {
            Place::Fixed { .. } => {
                self.locate(layer, index).map(|(bit, bits)| bit / 8..(bit + bits as usize).div_ceil(8))
            }
            Place::Variable => {
                let before = layer.variable?.1;
                Some(self.start as usize + before..self.body as usize - (layer.fixed - before))
            }
            Place::Payload => Some(self.body as usize..self.end as usize),
            Place::ChecksumOk(_) | Place::Coded | Place::CodedView => None,
        }
    }

    /// Sizes a layer that starts at `self.start` and has room up to `self.end`, if it is there.
    #[inline]
    fn measure(mut self, layer: &Layer, bytes: &[u8]) -> Option<Slice> {
        let (start, room) = (self.start as usize, (self.end - self.start) as usize);
        if let Some(codec) = &layer.codec {
            let own = bytes.get(start..bytes.len().min(self.end as usize))?;
            return codec.recognises(own).then_some(Slice { body: self.end, ..self });
        }
        let (mut header, mut payload, mut packet) = (None, None, room);
        for &index in &layer.shape {
            let value = self.read(layer, index, bytes)?;
            let count = value.min(1 << 20) as usize;
            match layer.fields[usize::from(index)].fill {
                Fill::Constant(constant) if constant != value => return None,
                Fill::Length { of: Extent::Header, unit, less } => header = Some((count + less) * unit),
                Fill::Length { of: Extent::Payload, unit, less } => payload = Some((count + less) * unit),
                // A sender that leaves segmentation to its network card is captured with a length of zero.
                Fill::Length { of: Extent::Packet, .. } if count == 0 => {}
                Fill::Length { of: Extent::Packet, unit, less } => packet = room.min((count + less) * unit),
                Fill::Count => {
                    let item = layer.fields[usize::from(layer.variable?.0)].kind.bits().unwrap_or(8);
                    header = Some(layer.fixed + count * item as usize / 8);
                }
                _ => {}
            }
        }
        let header = header.unwrap_or(if layer.variable.is_some() { packet } else { layer.fixed });
        if header < layer.fixed || header > packet {
            return None;
        }
        let payload = if layer.padded { 0 } else { payload.unwrap_or(packet).min(packet - header) };
        self.body = self.start + header as u32;
        self.end = self.body + payload as u32;
        Some(self)
    }
}

/// What the checksum field `index` of the last of `slices` should hold.
pub(crate) fn expected_checksum(
    layouts: &Layouts,
    slices: &[Slice],
    index: u16,
    rule: Checksum,
    bytes: &[u8],
) -> Option<u16> {
    let (slice, outer) = slices.split_last()?;
    let layer = layouts.layer(slice.layer);
    let end = if rule.of == Extent::Header { slice.body } else { slice.end };
    let mut covered = bytes.get(slice.start as usize..end as usize)?.to_vec();
    for left_out in [Some(index), rule.except].into_iter().flatten() {
        let range = slice.range(layer, left_out)?;
        covered[range.start - slice.start as usize..range.end - slice.start as usize].fill(0);
    }
    let mut sum = checksum::sum(&covered);
    if rule.pseudo {
        let network = outer.iter().rfind(|outer| !layouts.layer(outer.layer).pseudo.is_empty())?;
        let addressed = layouts.layer(network.layer);
        for &address in &addressed.pseudo {
            sum += checksum::sum(bytes.get(network.range(addressed, address)?)?);
        }
        sum += u64::from(slice.protocol) + u64::from(slice.end - slice.start);
    }
    let value = checksum::finish(sum);
    Some(if rule.optional && value == 0 { 0xffff } else { value })
}

impl Layouts {
    /// Finds the layers of a whole Ethernet frame, without allocation.
    #[inline]
    pub fn dissect<'a>(&'a self, bytes: &'a [u8]) -> Packet<'a> {
        self.dissect_part(bytes, bytes.len())
    }

    /// The same for the first bytes of a frame that was `length` bytes long on the wire.
    #[inline]
    pub fn dissect_part<'a>(&'a self, bytes: &'a [u8], length: usize) -> Packet<'a> {
        let slices = [Slice::default(); MAX_LAYERS];
        let mut packet = Packet { layouts: self, bytes, slices, depth: 0, cut: None };
        let whole = Slice { end: length.max(bytes.len()).min(1 << 30) as u32, ..Slice::default() };
        let mut next = whole.measure(self.layer(LayerId::ETHERNET), bytes);
        while let Some(slice) = next.take().filter(|_| packet.depth < MAX_LAYERS) {
            packet.slices[packet.depth] = slice;
            packet.depth += 1;
            if slice.body as usize > bytes.len() {
                packet.cut = Some(slice.layer);
                break;
            }
            let layer = self.layer(slice.layer);
            if layer.fragment.is_some_and(|offset| slice.read(layer, offset, bytes) != Some(0)) {
                break;
            }
            let mut selector = (u16::MAX, None);
            for branch in &layer.branches {
                if selector.0 != branch.field {
                    selector = (branch.field, slice.read(layer, branch.field, bytes));
                }
                if selector.1 == Some(branch.value.into()) {
                    let (start, protocol) = (slice.body, branch.value as u16);
                    let inner = self.layer(branch.next);
                    next = Slice { layer: branch.next, protocol, start, ..slice }.measure(inner, bytes);
                    if next.is_some() {
                        break;
                    }
                    if length > bytes.len() && start as usize + inner.fixed > bytes.len() {
                        packet.cut = Some(branch.next);
                    }
                }
            }
        }
        packet
    }
}

impl<'a> Packet<'a> {
    #[inline]
    fn slices(&self) -> &[Slice] {
        &self.slices[..self.depth]
    }

    #[inline]
    fn position(&self, layer: LayerId) -> Option<usize> {
        self.slices().iter().position(|slice| slice.layer == layer)
    }

    /// The layers that were recognised, outermost first.
    pub fn layers(&self) -> impl Iterator<Item = LayerId> {
        self.slices().iter().map(|slice| slice.layer)
    }

    #[inline]
    pub fn has(&self, layer: LayerId) -> bool {
        self.position(layer).is_some()
    }

    /// Whether the capture ends inside a header, so that a missing layer or field proves nothing.
    pub fn is_cut_short(&self) -> bool {
        self.cut.is_some()
    }

    /// The layer in whose header the capture ends.
    #[inline]
    pub fn cut_layer(&self) -> Option<LayerId> {
        self.cut
    }

    /// The frame up to where its layers say that it ends: without padding or a frame check sequence.
    #[inline]
    pub fn unpadded(&self) -> &'a [u8] {
        // The first layer that knows its size decides. What it holds beyond its own payload is data.
        let end = self.slices().iter().map(|slice| slice.end as usize).find(|&end| end < self.bytes.len());
        let sized = |slice: &&Slice| {
            let layer = self.layouts.layer(slice.layer);
            layer.padded || !layer.shape.is_empty()
        };
        let outermost = end.and_then(|_| self.slices().iter().find(sized));
        &self.bytes[..outermost.map_or(usize::MAX, |slice| slice.end as usize).min(self.bytes.len())]
    }

    /// A number or an address, as [`Value::bits`] gives it. Of a layer that occurs twice, the outer is read.
    #[inline]
    pub fn read(&self, field: FieldId) -> Option<u128> {
        let position = self.position(field.layer)?;
        let layer = self.layouts.layer(field.layer);
        match layer.fields[usize::from(field.index)].place {
            Place::Fixed { .. } => self.slices[position].read(layer, field.index, self.bytes),
            Place::Variable | Place::Payload => None,
            Place::ChecksumOk(_) | Place::Coded | Place::CodedView => {
                self.value_at(position, field.index)?.bits()
            }
        }
    }

    /// The bytes of a field of a layout, if all of them were captured.
    #[inline]
    pub fn bytes(&self, field: FieldId) -> Option<&'a [u8]> {
        self.bytes.get(self.range(field)?)
    }

    /// Where those bytes are in the frame.
    #[inline]
    pub fn range(&self, field: FieldId) -> Option<Range<usize>> {
        self.slices[self.position(field.layer)?].range(self.layouts.layer(field.layer), field.index)
    }

    /// The value of any field.
    pub fn value(&self, field: FieldId) -> Option<Value> {
        self.value_at(self.position(field.layer)?, field.index)
    }

    fn value_at(&self, position: usize, index: u16) -> Option<Value> {
        let slice = &self.slices[position];
        let layer = self.layouts.layer(slice.layer);
        let field = &layer.fields[usize::from(index)];
        let bytes = || self.bytes.get(slice.range(layer, index)?);
        match field.place {
            Place::Coded | Place::CodedView => {
                let own = self.bytes.get(slice.start as usize..self.bytes.len().min(slice.end as usize))?;
                layer.codec.as_ref()?.read(index.into(), own)
            }
            Place::ChecksumOk(of) => {
                let Fill::Checksum(rule) = layer.fields[usize::from(of)].fill else { return None };
                let expected =
                    expected_checksum(self.layouts, &self.slices[..=position], of, rule, self.bytes)?;
                let held = slice.read(layer, of, self.bytes)? as u16;
                // One's complement arithmetic has two zeros.
                Some(Value::Number(
                    (held % 0xffff == expected % 0xffff || (rule.optional && held == 0)).into(),
                ))
            }
            _ if field.kind == Kind::Bytes => Some(Value::Bytes(bytes()?.to_vec())),
            Place::Variable => {
                let bits = field.kind.bits()?;
                let items = bytes()?.chunks(bits as usize / 8).filter_map(|item| read_bits(item, 0, bits));
                Some(Value::List(items.map(|item| field.kind.value(item)).collect()))
            }
            _ => slice.read(layer, index, self.bytes).map(|bits| field.kind.value(bits)),
        }
    }

    /// Every field that the frame holds, in order, and last the payload that no layout explains.
    pub fn decode(&self) -> Vec<(FieldId, Value)> {
        let mut decoded = Vec::new();
        for (position, slice) in self.slices().iter().enumerate() {
            for id in self.layouts.fields(slice.layer) {
                let field = self.layouts.field(id);
                if !field.is_view() || (field.place == Place::Payload && position + 1 == self.depth) {
                    let value = self.value_at(position, id.index);
                    decoded.extend(
                        value.filter(|value| *value != Value::Bytes(Vec::new())).map(|value| (id, value)),
                    );
                }
            }
        }
        decoded
    }

    /// One line for people: the Ethernet addresses, and the telling fields of the last layer.
    pub fn summary(&self) -> String {
        let Some(last) = self.layers().last() else { return format!("{} bytes", self.bytes.len()) };
        let telling = |(id, value): &(FieldId, Value)| {
            let field = self.layouts.field(*id);
            let addresses = matches!(field.kind, Kind::Mac | Kind::Ipv4 | Kind::Ipv6);
            let implied = field.is_computed() || matches!(field.fill, Fill::Constant(_));
            addresses || (id.layer == last && !implied && !matches!(value, Value::Bytes(_)))
        };
        let shown = self.decode().into_iter().filter(telling).map(|(id, value)| {
            let field = self.layouts.field(id);
            format!("{}={}", field.name, field.show(&value))
        });
        shown.collect::<Vec<_>>().join(" ")
    }
}
