//! Patterns over frames, device state, JSON and text.
//!
//! A value that is absent matches nothing but `absent`, not even `not`. Where a check holds because
//! something is not found, [`Pattern::unseen`] says whether that could be a misspelling.

use std::net::IpAddr;

use ipnet::IpNet;
use regex_lite::Regex;

use super::{Data, Parsed, Quantity, Unit, Value};

#[derive(Clone, Debug)]
pub enum Pattern {
    Equal(Value),
    AnyOf(Vec<Pattern>),
    AllOf(Vec<Pattern>),
    Field(String, Box<Pattern>),
    Not(Box<Pattern>),
    Matches(Regex),
    Contains(Value),
    AtLeast(Quantity),
    AtMost(Quantity),
    InSubnet(IpNet),
    Absent(bool),
    Some(Box<Pattern>),
    Every(Box<Pattern>),
    Count(Box<Pattern>),
}

impl Pattern {
    pub const OPERATORS: &[&str] = &[
        "not",
        "matches",
        "contains",
        "at-least",
        "at-most",
        "in-subnet",
        "absent",
        "some",
        "every",
        "count",
    ];

    /// Reads a pattern. A part with no value is refused, since it may be a slip that matches everything.
    pub fn new(source: &Value) -> Parsed<Pattern> {
        Ok(match &source.data {
            Data::Null => {
                return Err(source
                    .error("this pattern has no value")
                    .help("for any value, write `{absent: false}`"));
            }
            Data::Text(_) => Pattern::Equal(source.clone()),
            Data::List(items) if items.is_empty() => {
                return Err(source
                    .error("a list means any of its items, so this never matches")
                    .help("for an empty list, write `{count: 0}`"));
            }
            Data::List(items) => Pattern::AnyOf(items.iter().map(Pattern::new).collect::<Parsed<_>>()?),
            _ => {
                let parts = source.entries().iter().map(|entry| Pattern::part(&entry.key, &entry.value));
                Pattern::AllOf(parts.collect::<Parsed<_>>()?)
            }
        })
    }

    fn part(key: &str, operand: &Value) -> Parsed<Pattern> {
        let inner = || Pattern::new(operand).map(Box::new);
        let bound = || {
            Quantity::parse(operand.text())
                .ok_or_else(|| operand.error(format!("`{operand}` is not a number")))
        };
        Ok(match key {
            "not" => Pattern::Not(inner()?),
            "matches" => Pattern::Matches(regex(operand)?),
            "contains" => Pattern::Contains(operand.clone()),
            "at-least" => Pattern::AtLeast(bound()?),
            "at-most" => Pattern::AtMost(bound()?),
            "in-subnet" => {
                Pattern::InSubnet(operand.text().parse().map_err(|_| {
                    operand.error(format!("`{operand}` is not a subnet, such as 192.0.2.0/24"))
                })?)
            }
            "absent" => Pattern::Absent(operand.boolean()?),
            "some" => Pattern::Some(inner()?),
            "every" => Pattern::Every(inner()?),
            "count" => Pattern::Count(inner()?),
            field => Pattern::Field(field.to_owned(), inner()?),
        })
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.test(Some(value))
    }

    /// This pattern with nothing asked of some fields.
    pub(crate) fn without(&self, dropped: &dyn Fn(&str) -> bool) -> Pattern {
        let each = |parts: &[Pattern]| parts.iter().map(|part| part.without(dropped)).collect();
        let boxed = |inner: &Pattern| Box::new(inner.without(dropped));
        match self {
            Pattern::Field(name, _) if dropped(name) => Pattern::AllOf(Vec::new()),
            Pattern::Field(name, inner) => Pattern::Field(name.clone(), boxed(inner)),
            Pattern::AnyOf(parts) => Pattern::AnyOf(each(parts)),
            Pattern::AllOf(parts) => Pattern::AllOf(each(parts)),
            Pattern::Not(inner) => Pattern::Not(boxed(inner)),
            Pattern::Some(inner) => Pattern::Some(boxed(inner)),
            Pattern::Every(inner) => Pattern::Every(boxed(inner)),
            other => other.clone(),
        }
    }

    /// A key or value that none of `found` has, and whose lack helps the pattern to come out as `matched`.
    /// Numbers and addresses need only be of the kind found, and searches in text need only some text.
    pub(crate) fn unseen(&self, found: &[&Value], matched: bool) -> Option<String> {
        let items = || found.iter().flat_map(|value| value.items());
        let inside = || found.iter().flat_map(|value| members(value)).collect::<Vec<_>>();
        let unless = |seen: bool, what: &dyn Fn() -> String| (!seen).then(what);
        match self {
            Pattern::AnyOf(parts) | Pattern::AllOf(parts) => {
                parts.iter().find_map(|part| part.unseen(found, matched))
            }
            Pattern::Not(inner) => inner.unseen(found, !matched),
            Pattern::Some(inner) | Pattern::Every(inner) => inner.unseen(&inside(), matched),
            Pattern::Field(name, inner) => {
                let values: Vec<&Value> =
                    found.iter().copied().chain(items()).filter_map(|value| value.find(name)).collect();
                if values.is_empty() {
                    return unless(inner.test(None) != matched, &|| format!("the key `{name}`"));
                }
                inner.unseen(&values, matched)
            }
            _ if matched => None,
            Pattern::Absent(_) => None,
            Pattern::Equal(wanted) => {
                unless(items().any(|value| comparable(wanted, value)), &|| format!("the value `{wanted}`"))
            }
            Pattern::AtLeast(bound) | Pattern::AtMost(bound) => {
                let bound = Value::new(bound);
                unless(items().any(|value| comparable(&bound, value)), &|| format!("a number like {bound}"))
            }
            Pattern::InSubnet(_) => {
                unless(items().any(|value| value.text().parse::<IpAddr>().is_ok()), &|| "an address".into())
            }
            Pattern::Count(_) => {
                unless(found.iter().any(|value| value.as_text().is_none()), &|| "a list or a map".into())
            }
            Pattern::Contains(part) if found.iter().all(|value| value.as_text().is_none()) => {
                Pattern::Equal(part.clone()).unseen(&inside(), matched)
            }
            Pattern::Matches(_) | Pattern::Contains(_) => {
                unless(found.iter().any(|value| !value.is_null() && value.as_text() != Some("")), &|| {
                    "any text".into()
                })
            }
        }
    }

    /// Whether this makes sense only for an item of a list. It then holds of a list if it holds of any item.
    fn is_for_one_item(&self) -> bool {
        match self {
            Pattern::Equal(_) | Pattern::AtLeast(_) | Pattern::AtMost(_) | Pattern::InSubnet(_) => true,
            Pattern::Field(name, _) => !name.starts_with(|c: char| c.is_ascii_digit()),
            Pattern::AllOf(parts) => !parts.is_empty() && parts.iter().all(Pattern::is_for_one_item),
            _ => false,
        }
    }

    fn test(&self, found: Option<&Value>) -> bool {
        let Some(value) = found.filter(|value| !value.is_null()) else {
            return match self {
                Pattern::Absent(wanted) => *wanted,
                Pattern::AnyOf(parts) => parts.iter().any(|part| part.test(None)),
                Pattern::AllOf(parts) => !parts.is_empty() && parts.iter().all(|part| part.test(None)),
                _ => false,
            };
        };
        let order = |bound| Quantity::parse(value.text()).and_then(|found| found.compare(bound));
        match self {
            _ if matches!(value.data, Data::List(_)) && self.is_for_one_item() => {
                value.items().iter().any(|item| self.accepts(item))
            }
            Pattern::Equal(wanted) => same(wanted, value),
            Pattern::AnyOf(parts) => parts.iter().any(|part| part.accepts(value)),
            Pattern::AllOf(parts) => parts.iter().all(|part| part.accepts(value)),
            Pattern::Field(name, inner) => inner.test(value.find(name)),
            Pattern::Not(inner) => !inner.accepts(value),
            Pattern::Matches(regex) => regex.is_match(&value.to_string()),
            Pattern::Contains(part) => match value.as_text() {
                Some(text) => text.contains(&part.to_string()),
                None => members(value).any(|member| same(member, part)),
            },
            Pattern::AtLeast(bound) => order(*bound).is_some_and(|order| order.is_ge()),
            Pattern::AtMost(bound) => order(*bound).is_some_and(|order| order.is_le()),
            Pattern::InSubnet(net) => value.text().parse::<IpAddr>().is_ok_and(|one| net.contains(&one)),
            Pattern::Absent(wanted) => !wanted,
            Pattern::Some(inner) => members(value).any(|member| inner.accepts(member)),
            // Nothing is shown by "every" of none.
            Pattern::Every(inner) => {
                members(value).count() > 0 && members(value).all(|one| inner.accepts(one))
            }
            Pattern::Count(inner) => inner.accepts(&Value::new(members(value).count())),
        }
    }
}

/// A regular expression in which `^` and `$` match at each line.
pub fn regex(source: &Value) -> Parsed<Regex> {
    let built = regex_lite::RegexBuilder::new(source.text()).multi_line(true).crlf(true).build();
    built.map_err(|cause| source.error(format!("this is not a regular expression: {cause}")))
}

/// The items of a list, or the values of a map.
fn members(value: &Value) -> Box<dyn Iterator<Item = &Value> + '_> {
    match &value.data {
        Data::Map(entries) => Box::new(entries.iter().map(|entry| &entry.value)),
        _ => Box::new(value.items().iter()),
    }
}

fn both<T>(a: &str, b: &str, parse: impl Fn(&str) -> Option<T>) -> Option<(T, T)> {
    Some((parse(a)?, parse(b)?))
}

/// Whether two values are the same, or else are both numbers, truth values or addresses of one kind.
fn comparable(a: &Value, b: &Value) -> bool {
    let (one, other) = (a.text().trim(), b.text().trim());
    same(a, b)
        || both(one, other, Quantity::parse).is_some_and(|(a, b)| a.compare(b).is_some())
        || both(one, other, |text| text.to_ascii_lowercase().parse::<bool>().ok()).is_some()
        || both(one, other, |text| text.parse::<wireproof_wire::Mac>().ok()).is_some()
        || both(one, other, |text| text.parse::<IpAddr>().ok()).is_some()
        || both(one, other, |text| text.parse::<IpNet>().ok()).is_some()
}

/// Equality that looks past letter case and the spelling of numbers, units and addresses.
pub fn same(a: &Value, b: &Value) -> bool {
    match (&a.data, &b.data) {
        (Data::Text(a), Data::Text(b)) => {
            let (a, b) = (a.trim(), b.trim());
            a.eq_ignore_ascii_case(b)
                || both(a, b, Quantity::parse)
                    .is_some_and(|(a, b)| a.compare(b).is_some_and(|order| order.is_eq()))
                || both(a, b, |text| text.parse::<wireproof_wire::Mac>().ok()).is_some_and(|(a, b)| a == b)
                || both(a, b, |text| text.parse::<IpAddr>().ok()).is_some_and(|(a, b)| a == b)
        }
        (Data::List(a), Data::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Data::Map(a), Data::Map(others)) => {
            a.len() == others.len() && a.iter().all(|entry| same(&entry.value, &b[&entry.key]))
        }
        (Data::Null, Data::Null) => true,
        _ => false,
    }
}

/// A text as a packet field takes it: `10s` is 10.
pub(crate) fn without_unit(text: &str) -> String {
    match Quantity::parse(text) {
        // A bare `B` is left alone, since it may be a hexadecimal digit.
        Some(Quantity { value, unit: Unit::Time }) => Quantity::new(value, Unit::None).to_string(),
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::value;

    #[test]
    fn patterns_match_what_they_say() {
        let seen = value(
            "{arp.sha: '02:00:00:00:00:0a', hello: 10, ip: 169.254.3.4, none: [], \
              peers: [{id: 1.1.1.1, state: Full}, {id: 2.2.2.2, state: Init}]}",
        );
        for (pattern, expected) in [
            ("{arp.sha: 0200.0000.000A, hello: 10s}", true),
            ("{hello: [5, 10], ip: {in-subnet: 169.254.0.0/16, not: 169.254.3.5}}", true),
            ("{hello: {at-least: 11}}", false),
            ("{peers: {id: 2.2.2.2, state: full}}", false),
            ("{peers: {id: 2.2.2.2, state: init}}", true),
            ("{peers: {not: {state: init}}}", false),
            ("{peers: {some: {id: 1.1.1.1, state: full}, count: 2}}", true),
            ("{peers.1.state: {matches: ^In}}", true),
            ("{none: {every: x}}", false),
            ("{missing: {not: 1}}", false),
            ("{missing: {absent: true}, hello: {absent: false}}", true),
            ("{missing: {absent: false}}", false),
        ] {
            assert_eq!(Pattern::new(&value(pattern)).unwrap().accepts(&seen), expected, "{pattern}");
        }
    }
}
