//! Frames as maps of named fields, in the spelling that the packet layouts give them.

use wireproof_base::Diagnostic;
use wireproof_wire::{Field, Layouts};

use crate::data::pattern::without_unit;
use crate::data::{Data, Entry, Parsed, Pattern, Value};

/// Every field of a frame, and each of its layers as `true`.
pub fn decode(layouts: &Layouts, bytes: &[u8]) -> Value {
    let packet = layouts.dissect(bytes);
    let mut fields = Vec::new();
    for layer in packet.layers() {
        fields.push((layouts.layer_name(layer), Value::new(true)));
        for id in layouts.fields(layer) {
            let field = layouts.field(id);
            let value = match packet.value(id) {
                Some(wireproof_wire::Value::List(items)) => {
                    Value::list(items.iter().map(|one| Value::new(field.show(one))))
                }
                Some(one) => Value::new(field.show(&one)),
                None => continue,
            };
            fields.push((&field.name, value));
        }
    }
    Value::map(fields)
}

/// What a frame is built from.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub layers: Vec<wireproof_wire::LayerId>,
    pub given: Vec<(wireproof_wire::FieldId, wireproof_wire::Value)>,
}

impl Recipe {
    pub fn read(layouts: &Layouts, fields: &Value) -> Parsed<Recipe> {
        let (mut layers, mut given) = (Vec::new(), Vec::new());
        for entry in fields.entries() {
            if let Ok(layer) = layouts.resolve_layer(&entry.key) {
                layers.extend(entry.value.boolean()?.then_some(layer));
                continue;
            }
            let id = resolve(layouts, entry)?;
            let field = layouts.field(id);
            let value = match &entry.value.data {
                Data::List(items) => wireproof_wire::Value::List(
                    items.iter().map(|one| item(field, one)).collect::<Parsed<_>>()?,
                ),
                _ if field.repeated => {
                    field.parse(entry.value.text()).map_err(|cause| entry.value.error(cause))?
                }
                _ => item(field, &entry.value)?,
            };
            given.push((id, value));
        }
        Ok(Recipe { layers, given })
    }
}

/// Builds a frame. A layer given as `true` is there even if none of its fields is.
pub fn build(layouts: &Layouts, fields: &Value) -> Parsed<Vec<u8>> {
    let Recipe { layers, given } = Recipe::read(layouts, fields)?;
    layouts.build_with(&layers, &given).map_err(|cause| fields.error(cause))
}

/// Reads a pattern over frames: fields with what they must hold, a layer's name, or a list of either.
pub fn pattern(layouts: &Layouts, source: &Value) -> Parsed<Pattern> {
    Pattern::new(&respell(layouts, source)?)
}

/// Whether a pattern is the word `none`, which stands for no frame at all.
pub(crate) fn is_none(pattern: &Value) -> bool {
    pattern.text().eq_ignore_ascii_case("none")
}

/// Checks the names in a frame or a pattern whose values are not all known yet.
pub(crate) fn check_names(layouts: &Layouts, source: &Value) -> Parsed<()> {
    for entry in source.items().iter().flat_map(Value::entries) {
        if entry.key == "not" {
            check_names(layouts, &entry.value)?;
        } else if layouts.resolve_layer(&entry.key).is_err() {
            resolve(layouts, entry)?;
        }
    }
    Ok(())
}

fn resolve(layouts: &Layouts, entry: &Entry) -> Parsed<wireproof_wire::FieldId> {
    layouts.resolve(&entry.key).map_err(|unknown| Diagnostic { span: entry.span, ..unknown })
}

fn item(field: &Field, value: &Value) -> Parsed<wireproof_wire::Value> {
    field.parse_item(&without_unit(value.text())).map_err(|cause| value.error(cause))
}

fn respell(layouts: &Layouts, source: &Value) -> Parsed<Value> {
    let layer = |name: &str, present: bool| {
        let name = layouts.layer_name(layouts.resolve_layer(name)?).to_owned();
        Ok((name, Value::map([("absent", Value::new(!present))])))
    };
    let part = |entry: &Entry| match layouts.resolve_layer(&entry.key) {
        _ if entry.key == "not" => Ok((entry.key.clone(), respell(layouts, &entry.value)?)),
        Ok(_) => layer(&entry.key, entry.value.is_null() || entry.value.boolean()?),
        Err(_) => {
            let field = layouts.field(resolve(layouts, entry)?);
            Ok((field.name.clone(), respell_operand(field, &entry.value)?))
        }
    };
    let respelt = match &source.data {
        Data::Text(name) => {
            Value::map([layer(name, true).map_err(|unknown| Diagnostic { span: source.span, ..unknown })?])
        }
        Data::List(items) => {
            Value::list(items.iter().map(|one| respell(layouts, one)).collect::<Parsed<Vec<_>>>()?)
        }
        _ => Value::map(source.entries().iter().map(part).collect::<Parsed<Vec<_>>>()?),
    };
    Ok(respelt.at(source.span))
}

/// A value that the field cannot hold is an error here, since it would never match.
fn respell_operand(field: &Field, operand: &Value) -> Parsed<Value> {
    let part = |entry: &Entry| match entry.key.as_str() {
        "not" | "some" | "every" => Ok((entry.key.clone(), respell_operand(field, &entry.value)?)),
        "contains" if field.repeated => Ok((entry.key.clone(), respell_operand(field, &entry.value)?)),
        key if Pattern::OPERATORS.contains(&key) => Ok((entry.key.clone(), entry.value.clone())),
        key => Err(Diagnostic::error(entry.span, format!("`{key}` is no test of a value"))
            .suggest(key, Pattern::OPERATORS.iter().copied())),
    };
    let respelt = match &operand.data {
        Data::Null => Value::default(),
        Data::Text(_) => Value::new(field.show(&item(field, operand)?)),
        Data::List(items) => {
            Value::list(items.iter().map(|one| respell_operand(field, one)).collect::<Parsed<Vec<_>>>()?)
        }
        Data::Map(entries) => Value::map(entries.iter().map(part).collect::<Parsed<Vec<_>>>()?),
    };
    Ok(respelt.at(operand.span))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::value;

    #[test]
    fn a_built_frame_matches_its_fields_in_any_spelling() {
        let layouts = Layouts::builtin();
        let frame =
            build(layouts, &value("{arp.op: reply, arp.sha: 02-00-00-00-00-0A, arp.spa: 169.254.1.2}"))
                .unwrap();
        let matches =
            |text| pattern(layouts, &value(text)).map(|pattern| pattern.accepts(&decode(layouts, &frame)));
        for text in [
            "arp",
            "{ARP.op: 2, eth.dst: broadcast, arp.sha: 0200.0000.000a}",
            "{ip: false}",
            "{not: {arp.op: request}}",
        ] {
            assert_eq!(matches(text), Ok(true), "{text}");
        }
        assert_eq!(matches("[ip, {arp.op: {not: reply}}]"), Ok(false));
        for text in ["{arp.spaa: 1.2.3.4}", "{arp.op: replay}", "{arp.spa: {nott: 1.2.3.4}}", "{arp.op: []}"]
        {
            assert!(matches(text).is_err(), "{text}");
        }
    }
}
