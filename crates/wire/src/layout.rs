//! The table of packet formats, and the names of their fields.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use wireproof_base::{Diagnostic, Diagnostics, Sources, text};

use crate::{Codec, Kind, Value, syntax};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LayerId(pub(crate) u16);

impl LayerId {
    /// The layer with which every frame begins.
    pub const ETHERNET: LayerId = LayerId(0);
}

/// A resolved field name. It stays valid when more layouts are added to its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldId {
    pub layer: LayerId,
    pub(crate) index: u16,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// The whole name, such as `arp.spa`.
    pub name: String,
    pub kind: Kind,
    /// Whether its value is a [`Value::List`] of `kind`.
    pub repeated: bool,
    /// Words that stand for numbers, such as `request`.
    pub words: Vec<(String, u64)>,
    pub(crate) place: Place,
    pub(crate) fill: Fill,
}

/// Where a field is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// `bit` counts from the start of the layer as if its variable field were empty.
    Fixed { bit: u32, bits: u32, after_variable: bool },
    /// The one field of a layout whose size varies.
    Variable,
    /// What follows the header.
    Payload,
    /// Whether the checksum with this index is right.
    ChecksumOk(u16),
    /// Known to the layer's codec.
    Coded,
    /// The same, and a view of the codec's other fields.
    CodedView,
}

/// What a field holds when a frame is built without a value for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fill {
    Zero,
    Default(Value),
    /// Also tells the layout from others: bytes with another value here are not read as this layer.
    Constant(u128),
    /// The size of `of` in units of `unit` bytes, minus `less`.
    Length {
        of: Extent,
        unit: usize,
        less: usize,
    },
    /// The number of items in the variable field.
    Count,
    Checksum(Checksum),
    /// Worked out from the rest by the layer's codec.
    Coded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    Header,
    Payload,
    /// Header and payload.
    Packet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Checksum {
    pub of: Extent,
    /// Also covers the enclosing layer's addresses, the protocol number and the length.
    pub pseudo: bool,
    /// Zero means "not computed", so a computed zero is sent as all ones (RFC 768).
    pub optional: bool,
    /// A field that the sum leaves out.
    pub except: Option<u16>,
}

impl Field {
    /// A field of a [`Codec`].
    pub fn new(name: impl Into<String>, kind: Kind, repeated: bool) -> Field {
        Field { name: name.into(), kind, repeated, words: Vec::new(), place: Place::Coded, fill: Fill::Zero }
    }

    /// Reads a value as users type it. The items of a repeated field are separated by commas.
    pub fn parse(&self, text: &str) -> Result<Value, String> {
        if !self.repeated {
            return self.parse_item(text);
        }
        let items = text.trim().trim_start_matches('[').trim_end_matches(']');
        let items = items.split([',', ' ']).filter(|item| !item.is_empty());
        items.map(|item| self.parse_item(item)).collect::<Result<_, _>>().map(Value::List)
    }

    /// Reads a plain field's value, or one item of a repeated field.
    pub fn parse_item(&self, text: &str) -> Result<Value, String> {
        let same = |word: &str| word.eq_ignore_ascii_case(&text.trim().replace('-', "_"));
        if let Some(&(_, number)) = self.words.iter().find(|(word, _)| same(word)) {
            return Ok(Value::Number(number));
        }
        self.kind.parse(text).map_err(|cause| {
            let words: Vec<&str> = self.words.iter().map(|(word, _)| word.as_str()).collect();
            let or = if words.is_empty() { "" } else { ", nor one of: " };
            format!("{}: {cause}{or}{}", self.name, words.join(", "))
        })
    }

    /// Text that [`Field::parse`] reads back, with the field's own words and base.
    pub fn show(&self, value: &Value) -> String {
        let Value::Number(number) = value else { return value.to_string() };
        match (self.words.iter().find(|(_, named)| named == number), self.kind) {
            (Some((word, _)), _) => word.clone(),
            (None, Kind::Hex(bits)) => {
                format!("0x{number:0digits$x}", digits = usize::from(bits).div_ceil(4))
            }
            (None, _) => number.to_string(),
        }
    }

    /// Whether a built frame gets this field's value from the rest: a length, a count or a checksum.
    pub fn is_computed(&self) -> bool {
        matches!(self.fill, Fill::Length { .. } | Fill::Count | Fill::Checksum(_) | Fill::Coded)
    }

    /// Whether it is a view of other fields, `payload` or `checksum_ok`, and takes no room in the header.
    pub fn is_view(&self) -> bool {
        matches!(self.place, Place::Payload | Place::ChecksumOk(_) | Place::CodedView)
    }
}

/// A way from one layer to the next: `field` holds `value`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch {
    pub field: u16,
    pub value: u64,
    pub next: LayerId,
}

#[derive(Clone, Default)]
pub(crate) struct Layer {
    pub name: String,
    pub fields: Vec<Field>,
    /// The bytes of all fixed fields.
    pub fixed: usize,
    /// The variable field: its index, and the bytes before it.
    pub variable: Option<(u16, usize)>,
    /// The indices of the constants, lengths and counts, which decide whether the layer is there and its size.
    pub shape: Vec<u16>,
    /// The fields that it gives to the pseudo-headers of later layers.
    pub pseudo: Vec<u16>,
    /// When this field is not zero the payload is the middle of something, and is left alone.
    pub fragment: Option<u16>,
    /// What follows the header is padding, and no payload.
    pub padded: bool,
    /// Tried in order.
    pub branches: Vec<Branch>,
    /// Fields that lead wherever another layer's field does.
    pub likes: Vec<(u16, FieldId)>,
    pub codec: Option<Arc<dyn Codec>>,
}

/// The known packet formats.
#[derive(Clone)]
pub struct Layouts {
    pub(crate) layers: Vec<Layer>,
}

impl std::fmt::Debug for Layouts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.layers.iter().map(|layer| &layer.name)).finish()
    }
}

impl Layouts {
    /// The formats that ship with wireproof. Clone the table to add to it.
    pub fn builtin() -> &'static Layouts {
        static BUILTIN: LazyLock<Layouts> = LazyLock::new(|| {
            let mut layouts = Layouts { layers: Vec::new() };
            layouts
                .add("builtin.layout", include_str!("builtin.layout"))
                .expect("the built-in layouts are valid");
            for codec in crate::codec::builtin() {
                layouts.add_codec(codec).expect("the built-in codecs follow built-in layouts");
            }
            layouts
        });
        &BUILTIN
    }

    /// Adds the layouts in `text`. After an error the table is as it was.
    pub fn add(&mut self, name: &str, text: &str) -> Result<(), Diagnostics> {
        let mut sources = Sources::default();
        let file = sources.add(name, text);
        let mut grown = self.clone();
        syntax::parse(&mut grown, file, text).map_err(|fault| Diagnostics { sources, list: vec![fault] })?;
        *self = grown;
        Ok(())
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), Diagnostics> {
        let text = text::read(path).map_err(|cause| Diagnostics {
            sources: Sources::default(),
            list: vec![Diagnostic::error(None, cause.to_string())],
        })?;
        self.add(&path.display().to_string(), &text)
    }

    pub fn add_codec(&mut self, codec: Arc<dyn Codec>) -> Result<(), Diagnostic> {
        let name = codec.name().to_owned();
        let parents = codec.parents().into_iter().map(|(field, value)| Ok((self.resolve(field)?, value)));
        let parents = parents.collect::<Result<Vec<_>, Diagnostic>>()?;
        let whole = |field: Field| Field { name: format!("{name}.{}", field.name), ..field };
        let fields = codec.fields().into_iter().map(whole).collect();
        self.push(Layer { name, fields, codec: Some(codec), ..Layer::default() }, &parents);
        Ok(())
    }

    pub(crate) fn push(&mut self, layer: Layer, parents: &[(FieldId, u64)]) {
        let next = LayerId(self.layers.len() as u16);
        self.layers.push(layer);
        let new = usize::from(next.0);
        for (field, model) in self.layers[new].likes.clone() {
            let shared = self.layer(model.layer).branches.iter().filter(|branch| branch.field == model.index);
            let shared: Vec<Branch> = shared.map(|branch| Branch { field, ..*branch }).collect();
            self.layers[new].branches.extend(shared);
        }
        for &(parent, value) in parents {
            for (id, layer) in self.layers.iter_mut().enumerate() {
                let own = (id == usize::from(parent.layer.0)).then_some(parent.index);
                let alike = layer.likes.iter().filter(|(_, model)| *model == parent).map(|&(field, _)| field);
                layer.branches.extend(own.into_iter().chain(alike).map(|field| Branch {
                    field,
                    value,
                    next,
                }));
            }
        }
    }

    /// The field with this name, in any letter case. The error has no span yet.
    pub fn resolve(&self, name: &str) -> Result<FieldId, Diagnostic> {
        if let Some(id) = self.all_fields().find(|&id| self.field(id).name.eq_ignore_ascii_case(name.trim()))
        {
            return Ok(id);
        }
        let unknown = Diagnostic::error(None, format!("there is no packet field `{name}`"));
        let unknown = match self.resolve_layer(name.split('.').next().unwrap_or_default()) {
            Ok(layer) => {
                let names: Vec<&str> = self.fields(layer).map(|id| self.field(id).name.as_str()).collect();
                unknown.help(format!("the fields are {}", names.join(", ")))
            }
            Err(fault) => Diagnostic { help: fault.help, ..unknown },
        };
        Err(unknown.suggest(name, self.all_fields().map(|id| self.field(id).name.as_str())))
    }

    /// The layer with this name, such as `arp`, in any letter case.
    pub fn resolve_layer(&self, name: &str) -> Result<LayerId, Diagnostic> {
        let names = || self.layers.iter().map(|layer| layer.name.as_str());
        let found = names().position(|known| known.eq_ignore_ascii_case(name.trim()));
        found.map(|index| LayerId(index as u16)).ok_or_else(|| {
            Diagnostic::error(None, format!("there is no packet layout `{name}`"))
                .help(format!("the layouts are {}", names().collect::<Vec<_>>().join(", ")))
                .suggest(name, names())
        })
    }

    #[inline]
    pub fn field(&self, id: FieldId) -> &Field {
        &self.layer(id.layer).fields[usize::from(id.index)]
    }

    /// A layer's fields, in the order in which they stand on the wire, and then its views.
    pub fn fields(&self, layer: LayerId) -> impl Iterator<Item = FieldId> + use<> {
        (0..self.layer(layer).fields.len() as u16).map(move |index| FieldId { layer, index })
    }

    pub fn all_fields(&self) -> impl Iterator<Item = FieldId> {
        (0..self.layers.len() as u16).flat_map(|layer| self.fields(LayerId(layer)))
    }

    /// Whether `inner` is `outer`, or can lie inside it.
    pub fn leads_to(&self, outer: LayerId, inner: LayerId) -> bool {
        let mut found = vec![outer];
        for next in 0.. {
            let Some(&layer) = found.get(next) else { break };
            for branch in &self.layer(layer).branches {
                if !found.contains(&branch.next) {
                    found.push(branch.next);
                }
            }
        }
        found.contains(&inner)
    }

    pub fn layer_name(&self, layer: LayerId) -> &str {
        &self.layer(layer).name
    }

    #[inline]
    pub(crate) fn layer(&self, id: LayerId) -> &Layer {
        &self.layers[usize::from(id.0)]
    }
}
