//! Builds a frame from fields. A value that is given goes on the wire as it is, right or wrong.

use std::collections::VecDeque;

use crate::layout::{Branch, Extent, Fill, Layer, Place};
use crate::packet::{MAX_LAYERS, Slice, expected_checksum};
use crate::{Field, FieldId, Kind, LayerId, Layouts, Value, capture::MAX_FRAME};

/// How many partial stacks are tried in the search for one that holds all the layers that were named.
const MAX_STACKS: usize = 10_000;

fn write_bits(bytes: &mut [u8], bit: usize, bits: u32, value: u128) {
    for (place, weight) in (bit..).zip((0..bits).rev()) {
        let mask = 0x80 >> (place % 8);
        let set = value.checked_shr(weight).is_some_and(|shifted| shifted & 1 == 1);
        bytes[place / 8] = bytes[place / 8] & !mask | if set { mask } else { 0 };
    }
}

fn fits(field: &Field, value: &Value) -> bool {
    let item_fits = |item: &Value| match (field.kind, item) {
        (Kind::Number(bits) | Kind::Hex(bits), Value::Number(number)) => u128::from(*number) >> bits == 0,
        (Kind::Bytes, Value::Bytes(bytes)) => {
            !matches!(field.place, Place::Fixed { bits, .. } if 8 * bytes.len() > bits as usize)
        }
        pair => matches!(
            pair,
            (Kind::Mac, Value::Mac(_)) | (Kind::Ipv4, Value::Ipv4(_)) | (Kind::Ipv6, Value::Ipv6(_))
        ),
    };
    match value {
        Value::List(items) => field.repeated && items.iter().all(item_fits),
        single => !field.repeated && item_fits(single),
    }
}

/// The values given for one layer, by field index.
struct Given<'a>(Vec<(usize, &'a Value)>);

impl<'a> Given<'a> {
    fn get(&self, index: usize) -> Option<&'a Value> {
        self.0.iter().rfind(|(known, _)| *known == index).map(|(_, value)| *value)
    }

    fn or_default(&self, layer: &'a Layer, index: usize) -> Option<&'a Value> {
        self.get(index).or(if let Fill::Default(value) = &layer.fields[index].fill {
            Some(value)
        } else {
            None
        })
    }
}

impl Layouts {
    /// An Ethernet frame, unpadded, with the `given` fields. The layers between those that they name,
    /// defaults, lengths and checksums are filled in.
    pub fn build(&self, given: &[(FieldId, Value)]) -> Result<Vec<u8>, String> {
        self.build_with(&[], given)
    }

    /// The same from names and values as users type them.
    pub fn build_text<'a>(
        &self,
        given: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Vec<u8>, String> {
        let typed = given.into_iter().map(|(name, text)| {
            let id = self.resolve(name).map_err(|fault| fault.message)?;
            Ok((id, self.field(id).parse(text)?))
        });
        self.build(&typed.collect::<Result<Vec<_>, String>>()?)
    }

    /// The same with these `layers` too, even if none of their fields is given.
    pub fn build_with(&self, layers: &[LayerId], given: &[(FieldId, Value)]) -> Result<Vec<u8>, String> {
        for (id, value) in given {
            let field = self.field(*id);
            if matches!(field.place, Place::ChecksumOk(_)) {
                return Err(format!("{} can only be read: give the checksum itself", field.name));
            }
            if !fits(field, value) {
                return Err(format!("{value} does not fit in {}", field.name));
            }
        }
        let stack = self.stack(layers, given)?;
        let given_to = |layer: LayerId| {
            let own = given.iter().filter(|(id, _)| id.layer == layer);
            Given(own.map(|(id, value)| (usize::from(id.index), value)).collect())
        };
        let mut frame = Vec::new();
        let mut slices = Vec::new();
        for (position, way_in) in stack.iter().enumerate() {
            let (layer, given) = (self.layer(way_in.next), given_to(way_in.next));
            let start = frame.len() as u32;
            let slice = Slice { layer: way_in.next, protocol: way_in.value as u16, start, body: 0, end: 0 };
            slices.push(write_header(layer, slice, &given, stack.get(position + 1), &mut frame)?);
            let payload = layer.fields.iter().position(|field| field.place == Place::Payload);
            if let Some(Value::Bytes(payload)) = payload.and_then(|index| given.get(index)) {
                if let Some(next) = stack.get(position + 1) {
                    return Err(format!(
                        "{}.payload leaves no room for {}",
                        layer.name,
                        self.layer_name(next.next)
                    ));
                }
                frame.extend(payload);
            }
        }
        if frame.len() > MAX_FRAME {
            return Err(format!("a frame of {} bytes is over the limit of {MAX_FRAME}", frame.len()));
        }
        slices.iter_mut().for_each(|slice| slice.end = frame.len() as u32);
        for depth in (1..=slices.len()).rev() {
            self.compute(&slices[..depth], &given_to(slices[depth - 1].layer), &mut frame)?;
        }
        Ok(frame)
    }

    /// The shortest way from Ethernet through every layer that is named.
    fn stack(&self, layers: &[LayerId], given: &[(FieldId, Value)]) -> Result<Vec<Branch>, String> {
        let mut wanted: Vec<LayerId> =
            given.iter().map(|(id, _)| id.layer).chain(layers.iter().copied()).collect();
        wanted.sort();
        wanted.dedup();
        let holds = |stack: &[Branch], layer: LayerId| stack.iter().any(|step| step.next == layer);
        let mut open = VecDeque::from([vec![Branch { field: 0, value: 0, next: LayerId::ETHERNET }]]);
        for _ in 0..MAX_STACKS {
            let Some(stack) = open.pop_front() else { break };
            if wanted.iter().all(|&layer| holds(&stack, layer)) {
                return Ok(stack);
            }
            let last = stack[stack.len() - 1].next;
            let mut branches = self.layer(last).branches.clone();
            // A branch that the given values already take goes first, so that no other selector is touched.
            branches.sort_by_key(|way| {
                !given.contains(&(FieldId { layer: last, index: way.field }, Value::Number(way.value)))
            });
            for (tried, way) in branches.iter().enumerate() {
                if stack.len() < MAX_LAYERS
                    && !holds(&stack, way.next)
                    && !holds(&branches[..tried], way.next)
                {
                    open.push_back([&stack[..], &[*way]].concat());
                }
            }
        }
        let names: Vec<&str> = wanted.iter().map(|&layer| self.layer_name(layer)).collect();
        Err(format!("no frame holds all of these layers: {}", names.join(", ")))
    }

    /// Fills in the lengths, counts and checksums of the last of `slices`, whose payload is complete.
    fn compute(&self, slices: &[Slice], given: &Given<'_>, frame: &mut [u8]) -> Result<(), String> {
        let slice = slices[slices.len() - 1];
        let layer = self.layer(slice.layer);
        let mut open: Vec<usize> =
            (0..layer.fields.len()).filter(|&index| given.get(index).is_none()).collect();
        open.sort_by_key(|&index| matches!(layer.fields[index].fill, Fill::Checksum(_)));
        for index in open {
            let field = &layer.fields[index];
            let header = (slice.body - slice.start) as usize;
            let value = match field.fill {
                Fill::Length { of, unit, less } => {
                    let size = match of {
                        Extent::Header => header,
                        Extent::Payload => (slice.end - slice.body) as usize,
                        Extent::Packet => (slice.end - slice.start) as usize,
                    };
                    size.div_ceil(unit).saturating_sub(less)
                }
                Fill::Count => {
                    let item =
                        layer.variable.and_then(|(list, _)| layer.fields[usize::from(list)].kind.bits());
                    (header - layer.fixed) * 8 / item.unwrap_or(8) as usize
                }
                Fill::Checksum(rule) => expected_checksum(self, slices, index as u16, rule, frame)
                    .ok_or_else(|| format!("{} needs a layer with addresses around it", field.name))?
                    .into(),
                _ => continue,
            };
            let Some((bit, bits)) = slice.locate(layer, index as u16) else { continue };
            if value as u128 >> bits != 0 {
                return Err(format!("the frame is too long: {value} does not fit in {}", field.name));
            }
            write_bits(frame, bit, bits, value as u128);
        }
        Ok(())
    }
}

/// Appends a header with all but its computed fields, and says where it lies.
fn write_header(
    layer: &Layer,
    mut slice: Slice,
    given: &Given<'_>,
    way_on: Option<&Branch>,
    frame: &mut Vec<u8>,
) -> Result<Slice, String> {
    if let Some(codec) = &layer.codec {
        frame.extend(codec.write(&given.0)?);
        return Ok(Slice { body: frame.len() as u32, ..slice });
    }
    let start = frame.len();
    if let Some((index, before)) = layer.variable {
        frame.resize(start + before, 0);
        let item_size = layer.fields[usize::from(index)].kind.bits().unwrap_or(8) as usize / 8;
        match given.or_default(layer, index.into()) {
            Some(Value::Bytes(bytes)) => frame.extend(bytes),
            Some(Value::List(items)) => {
                for bits in items.iter().filter_map(Value::bits) {
                    frame.extend(&bits.to_be_bytes()[16 - item_size..]);
                }
            }
            _ => {}
        }
        let unit = layer.fields.iter().find_map(|field| match field.fill {
            Fill::Length { of: Extent::Header, unit, .. } => Some(unit),
            _ => None,
        });
        let header = frame.len() - start + layer.fixed - before;
        frame.resize(start + header.next_multiple_of(unit.unwrap_or(1)), 0);
    } else {
        frame.resize(start + layer.fixed, 0);
    }
    slice.body = frame.len() as u32;
    for (index, field) in layer.fields.iter().enumerate() {
        let Some((bit, bits)) = slice.locate(layer, index as u16) else { continue };
        let selector = way_on.filter(|way| usize::from(way.field) == index && given.get(index).is_none());
        match (selector, given.or_default(layer, index), &field.fill) {
            (Some(way), ..) => write_bits(frame, bit, bits, way.value.into()),
            (_, Some(Value::Bytes(bytes)), _) => {
                frame[bit / 8..]
                    .iter_mut()
                    .zip(bytes)
                    .take(bits as usize / 8)
                    .for_each(|(to, from)| *to = *from);
            }
            (_, Some(value), _) => write_bits(frame, bit, bits, value.bits().unwrap_or_default()),
            (_, None, Fill::Constant(constant)) => write_bits(frame, bit, bits, *constant),
            _ => {}
        }
    }
    Ok(slice)
}
