//! Names and their values, and the expansion of `$name` and `${expression}` in a test case.
//!
//! What a name stands for is never expanded again, so a device's output cannot become an expression.

use std::collections::HashMap;

use wireproof_base::{Diagnostic, Span};

use super::{Data, Entry, Parsed, Value, expression, yaml};

/// The most that one expansion may produce, in bytes of memory.
const MAX_EXPANDED: usize = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct Scope {
    names: HashMap<String, Value>,
}

/// A part of a text that may hold references.
#[derive(Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Literal(&'a str),
    Expression(&'a str),
}

impl Scope {
    pub fn bind(&mut self, name: impl Into<String>, value: Value) {
        self.names.insert(name.into(), value);
    }

    /// The value of a name, or of a path into one such as `probe.arp.tpa`.
    pub fn find(&self, path: &str) -> Option<&Value> {
        self.names.get(path).or_else(|| {
            path.rmatch_indices('.').find_map(|(dot, _)| self.names.get(&path[..dot])?.find(&path[dot + 1..]))
        })
    }

    pub fn lookup(&self, path: &str, span: Option<Span>) -> Parsed<&Value> {
        self.find(path).filter(|value| !value.is_null()).ok_or_else(|| {
            let inner = |(name, value): (&String, &Value)| {
                let fields = value.entries().iter().map(|entry| format!("{name}.{}", entry.key));
                fields.chain([name.clone()]).collect::<Vec<_>>()
            };
            let known: Vec<String> = self.names.iter().flat_map(inner).filter(|name| name != path).collect();
            Diagnostic::error(span, format!("`{path}` has no value"))
                .suggest(path, known.iter().map(|n| &**n))
        })
    }

    /// Replaces the references in a value. A text that is one reference takes its value whole.
    pub fn expand(&self, value: &Value) -> Parsed<Value> {
        self.expand_within(value, &mut 0)
    }

    fn expand_within(&self, value: &Value, used: &mut usize) -> Parsed<Value> {
        let mut evaluate = |source: &str| {
            let result = expression::evaluate(source, value.span, self)?;
            *used += result.weight();
            if *used > MAX_EXPANDED || yaml::height(&result) > yaml::MAX_DEPTH {
                return Err(value.error(format!(
                    "this expands past the limit of {} MiB or {} levels",
                    MAX_EXPANDED >> 20,
                    yaml::MAX_DEPTH
                )));
            }
            Ok(result)
        };
        let data = match &value.data {
            Data::Text(text) if text.contains('$') => match &pieces(text, value.span)?[..] {
                [Piece::Expression(source)] => evaluate(source)?.data,
                pieces => {
                    let part = |piece: &Piece| match *piece {
                        Piece::Literal(text) => Ok(text.to_owned()),
                        Piece::Expression(source) => Ok(evaluate(source)?.to_string()),
                    };
                    Data::Text(pieces.iter().map(part).collect::<Parsed<_>>()?)
                }
            },
            Data::List(items) => {
                Data::List(items.iter().map(|item| self.expand_within(item, used)).collect::<Parsed<_>>()?)
            }
            Data::Map(entries) => {
                let entry = |entry: &Entry| {
                    let value = self.expand_within(&entry.value, used)?;
                    Ok(Entry { key: entry.key.clone(), span: entry.span, value })
                };
                Data::Map(entries.iter().map(entry).collect::<Parsed<_>>()?)
            }
            plain => plain.clone(),
        };
        Ok(Value { data, span: value.span })
    }
}

/// Splits a text at its references. `$$` is a dollar sign, and so is one that no name follows.
pub(crate) fn pieces(mut text: &str, span: Option<Span>) -> Parsed<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once('$') {
        pieces.push(Piece::Literal(before));
        let (piece, rest) = if let Some(inside) = after.strip_prefix('{') {
            let (source, rest) =
                inside.split_once('}').ok_or_else(|| Diagnostic::error(span, "`${` has no closing `}`"))?;
            (Piece::Expression(source), rest)
        } else {
            match expression::name_length(after) {
                0 => (Piece::Literal("$"), after.strip_prefix('$').unwrap_or(after)),
                length => (Piece::Expression(&after[..length]), &after[length..]),
            }
        };
        pieces.push(piece);
        text = rest;
    }
    pieces.push(Piece::Literal(text));
    pieces.retain(|piece| *piece != Piece::Literal(""));
    Ok(pieces)
}

/// The names that a text refers to.
pub(crate) fn references(value: &Value) -> Parsed<Vec<&str>> {
    let mut names = Vec::new();
    for piece in pieces(value.text(), value.span)? {
        if let Piece::Expression(source) = piece {
            names.extend(expression::names(source, value.span)?);
        }
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::value;

    #[test]
    fn references_are_replaced_once() {
        let mut scope = Scope::default();
        scope.bind("OSPF.Dead", Value::new("4s"));
        scope.bind("probe", value("{arp.tpa: 169.254.1.1, list: [a, $b]}"));
        let expanded =
            scope.expand(&value("[$probe.arp.tpa/16, '${OSPF.Dead * 2} ends$', $$x, $probe.list]"));
        assert_eq!(expanded.unwrap().to_string(), "[169.254.1.1/16, 8s ends$, $x, [a, $b]]");
        let error = scope.expand(&value("$probe.arp.tap")).unwrap_err();
        assert_eq!(error.help.unwrap(), "did you mean `probe.arp.tpa`?");
    }
}
