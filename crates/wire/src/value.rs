//! The values of fields, and their text.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

/// An Ethernet address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mac(pub [u8; 6]);

impl Mac {
    pub const BROADCAST: Mac = Mac([0xff; 6]);

    pub fn bits(self) -> u64 {
        self.0.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    pub fn from_bits(bits: u64) -> Mac {
        let [_, _, bytes @ ..] = bits.to_be_bytes();
        Mac(bytes)
    }
}

/// Reads `02:00:00:00:0a:01`, `02-00-00-00-0A-01`, `0200.0000.0a01` and `020000000a01`.
impl FromStr for Mac {
    type Err = String;

    fn from_str(text: &str) -> Result<Mac, String> {
        let groups: Vec<&str> = text.trim().split([':', '-', '.']).collect();
        let digits = 12 / groups.len();
        // BSD tools leave out a byte's leading zero; nobody shortens the wider groups.
        let fits = |group: &&str| {
            (group.len() == digits || (digits == 2 && group.len() == 1))
                && group.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        if !matches!(groups.len(), 1 | 2 | 3 | 6) || !groups.iter().all(fits) {
            return Err(format!("`{text}` is not a MAC address, such as 02:00:00:00:0a:01"));
        }
        let numbers = groups.iter().filter_map(|group| u64::from_str_radix(group, 16).ok());
        Ok(Mac::from_bits(numbers.fold(0, |bits, group| bits << (4 * digits) | group)))
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d, e, g] = self.0;
        write!(f, "{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{g:02x}")
    }
}

/// What a field, or each item of a repeated field, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An unsigned number of 1 to 64 bits, shown in decimal.
    Number(u8),
    /// The same, shown in hexadecimal.
    Hex(u8),
    Mac,
    Ipv4,
    Ipv6,
    Bytes,
}

impl Kind {
    /// The width on the wire. Bytes have none of their own.
    pub fn bits(self) -> Option<u32> {
        match self {
            Kind::Number(bits) | Kind::Hex(bits) => Some(bits.into()),
            Kind::Mac => Some(48),
            Kind::Ipv4 => Some(32),
            Kind::Ipv6 => Some(128),
            Kind::Bytes => None,
        }
    }

    /// The value that these bits stand for: the inverse of [`Value::bits`].
    pub fn value(self, bits: u128) -> Value {
        match self {
            Kind::Number(_) | Kind::Hex(_) => Value::Number(bits as u64),
            Kind::Mac => Value::Mac(Mac::from_bits(bits as u64)),
            Kind::Ipv4 => Value::Ipv4(Ipv4Addr::from_bits(bits as u32)),
            Kind::Ipv6 => Value::Ipv6(Ipv6Addr::from_bits(bits)),
            Kind::Bytes => Value::Bytes(bits.to_be_bytes().to_vec()),
        }
    }

    pub fn parse(self, text: &str) -> Result<Value, String> {
        let text = text.trim();
        match self {
            Kind::Number(bits) | Kind::Hex(bits) => {
                let most = u64::MAX >> (64 - bits);
                let number = parse_number(text).filter(|&number| number <= most);
                number.map(Value::Number).ok_or_else(|| format!("`{text}` is not a number from 0 to {most}"))
            }
            Kind::Mac if text.eq_ignore_ascii_case("broadcast") => Ok(Value::Mac(Mac::BROADCAST)),
            Kind::Mac => text.parse().map(Value::Mac),
            Kind::Ipv4 => {
                text.parse().map(Value::Ipv4).map_err(|_| format!("`{text}` is not an IPv4 address"))
            }
            Kind::Ipv6 => {
                text.parse().map(Value::Ipv6).map_err(|_| format!("`{text}` is not an IPv6 address"))
            }
            Kind::Bytes => parse_bytes(text).map(Value::Bytes).ok_or_else(|| {
                format!("`{text}` is not bytes: write pairs of hexadecimal digits, or text in double quotes")
            }),
        }
    }
}

pub(crate) fn parse_number(text: &str) -> Option<u64> {
    let text = text.replace('_', "").to_ascii_lowercase();
    match text.split_at_checked(2) {
        Some(("0x", digits)) => u64::from_str_radix(digits, 16).ok(),
        Some(("0b", digits)) => u64::from_str_radix(digits, 2).ok(),
        _ if text == "true" || text == "false" => Some(u64::from(text == "true")),
        _ => text.parse().ok(),
    }
}

fn parse_bytes(text: &str) -> Option<Vec<u8>> {
    if let Some(quoted) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        return Some(quoted.as_bytes().to_vec());
    }
    let digits = text.strip_prefix("0x").unwrap_or(text).chars().filter(|&c| !c.is_whitespace() && c != ':');
    let digits: Vec<u32> = digits.map(|c| c.to_digit(16)).collect::<Option<_>>()?;
    let (pairs, odd) = digits.as_chunks::<2>();
    odd.is_empty().then(|| pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Number(u64),
    Mac(Mac),
    Ipv4(Ipv4Addr),
    Ipv6(Ipv6Addr),
    Bytes(Vec<u8>),
    /// The items of a repeated field.
    List(Vec<Value>),
}

impl Value {
    /// A number or an address as it stands on the wire.
    pub fn bits(&self) -> Option<u128> {
        match self {
            Value::Number(number) => Some((*number).into()),
            Value::Mac(mac) => Some(mac.bits().into()),
            Value::Ipv4(address) => Some(address.to_bits().into()),
            Value::Ipv6(address) => Some(address.to_bits()),
            Value::Bytes(_) | Value::List(_) => None,
        }
    }
}

/// Text that [`crate::Field::parse`] reads back.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Number(number) => number.fmt(f),
            Value::Mac(mac) => mac.fmt(f),
            Value::Ipv4(address) => address.fmt(f),
            Value::Ipv6(address) => address.fmt(f),
            Value::Bytes(bytes) => bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}")),
            Value::List(items) => {
                write!(f, "[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
