//! Numbers with units.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    None,
    /// Seconds.
    Time,
    /// Bits a second.
    BitRate,
    /// Frames a second.
    FrameRate,
    /// Bytes.
    Size,
    /// A share of 1, written in per cent.
    Share,
}

/// A value in the base of its unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantity {
    pub value: f64,
    pub unit: Unit,
}

const SPELLINGS: &[(&[&str], Unit, f64)] = &[
    (&[""], Unit::None, 1.0),
    (&["ns"], Unit::Time, 1e-9),
    (&["us", "µs", "μs", "microsecond", "microseconds"], Unit::Time, 1e-6),
    (&["ms", "msec", "millisecond", "milliseconds"], Unit::Time, 1e-3),
    (&["s", "sec", "secs", "second", "seconds"], Unit::Time, 1.0),
    (&["m", "min", "mins", "minute", "minutes"], Unit::Time, 60.0),
    (&["h", "hour", "hours"], Unit::Time, 3600.0),
    (&["bps", "bit", "bit/s"], Unit::BitRate, 1.0),
    (&["kbps", "kbit", "kbit/s"], Unit::BitRate, 1e3),
    (&["mbps", "mbit", "mbit/s"], Unit::BitRate, 1e6),
    (&["gbps", "gbit", "gbit/s"], Unit::BitRate, 1e9),
    (&["fps", "pps"], Unit::FrameRate, 1.0),
    (&["kfps", "kpps"], Unit::FrameRate, 1e3),
    (&["mfps", "mpps"], Unit::FrameRate, 1e6),
    (&["b", "byte", "bytes"], Unit::Size, 1.0),
    (&["kb"], Unit::Size, 1e3),
    (&["mb"], Unit::Size, 1e6),
    (&["kib"], Unit::Size, 1024.0),
    (&["mib"], Unit::Size, 1_048_576.0),
    (&["%"], Unit::Share, 0.01),
];

impl Unit {
    pub fn example(self) -> &'static str {
        match self {
            Unit::None => "a number",
            Unit::Time => "a time, such as 10s or 250ms",
            Unit::BitRate => "a rate, such as 100Mbps",
            Unit::FrameRate => "a frame rate, such as 1000fps",
            Unit::Size => "a size, such as 64B",
            Unit::Share => "a share, such as 1.5%",
        }
    }

    /// The name of the base in which values are held.
    pub fn base(self) -> &'static str {
        match self {
            Unit::None => "",
            Unit::Time => "s",
            Unit::BitRate => "bps",
            Unit::FrameRate => "fps",
            Unit::Size => "B",
            Unit::Share => "share",
        }
    }
}

impl Quantity {
    pub fn new(value: f64, unit: Unit) -> Quantity {
        Quantity { value, unit }
    }

    pub fn parse(text: &str) -> Option<Quantity> {
        let text = text.trim();
        if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            let number = u64::from_str_radix(digits, 16).ok().filter(|&number| number < 1 << 53)?;
            return Some(Quantity::new(number as f64, Unit::None));
        }
        let end = text.find(|c: char| !c.is_ascii_digit() && !"._-+".contains(c)).unwrap_or(text.len());
        let (number, suffix) = (text[..end].replace('_', ""), text[end..].trim());
        // `MBps` may mean bytes, and `100M` a rate: neither is guessed.
        if suffix.ends_with("Bps") || suffix == "M" {
            return None;
        }
        let suffix = suffix.to_lowercase();
        let &(_, unit, scale) = SPELLINGS.iter().find(|(names, ..)| names.contains(&suffix.as_str()))?;
        let number: f64 = number.parse().ok()?;
        // Longer numbers are not held exactly, so they are compared as text.
        let value = if scale < 1.0 { number / scale.recip().round() } else { number * scale };
        (number.abs() < 9e15).then_some(Quantity::new(value, unit))
    }

    /// A bare number compares with any unit, in that unit's base.
    pub fn compare(self, other: Quantity) -> Option<std::cmp::Ordering> {
        let comparable = self.unit == other.unit || self.unit == Unit::None || other.unit == Unit::None;
        self.value.partial_cmp(&other.value).filter(|_| comparable)
    }
}

/// In a form that [`Quantity::parse`] reads back.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, name) = match (self.unit, self.value.abs()) {
            (Unit::Share, _) => (0.01, "%"),
            (Unit::Time, size) if size > 0.0 && size < 1e-3 => (1e-6, "us"),
            (Unit::Time, size) if size > 0.0 && size < 1.0 => (1e-3, "ms"),
            (Unit::BitRate, 1e9..) => (1e9, "Gbps"),
            (Unit::BitRate, 1e6..) => (1e6, "Mbps"),
            (Unit::BitRate, 1e3..) => (1e3, "kbps"),
            (unit, _) => (1.0, unit.base()),
        };
        let digits = format!("{:.9}", self.value / scale);
        write!(f, "{}{name}", digits.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_as_people_write_them() {
        for (text, shown) in [
            ("10 Seconds", "10s"),
            ("0.25s", "250ms"),
            ("2min", "120s"),
            ("1000 Mbit/s", "1Gbps"),
            ("1.5 %", "1.5%"),
            ("0x10", "16"),
            ("100_000", "100000"),
            ("0s", "0s"),
        ] {
            assert_eq!(Quantity::parse(text).unwrap().to_string(), shown);
        }
        for text in ["192.0.2.1", "10MBps", "100M", "1,5s", "s", "2-Way", "inf"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
