//! Exact decimal times. Every time that a run reaches is an even number of ticks, so an odd number stands
//! for the moments just beside one.

use std::fmt;

const DIGITS: usize = 7;
/// In one unit of the model's time.
pub const TICKS: i64 = 2 * 10i64.pow(DIGITS as u32);
/// A delay past every constant that a model can have.
pub const FOR_EVER: i64 = TICKS << 33;
/// No run goes on longer, so that `FOR_EVER` can always be added.
pub const LATEST: i64 = TICKS * 100_000_000_000;

pub fn parse(text: &str) -> Result<i64, String> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = format!("{whole}{:0<DIGITS$}", fraction.trim_end_matches('0'));
    let is_decimal = text != "."
        && digits.len() == whole.len() + DIGITS
        && digits.bytes().all(|byte| byte.is_ascii_digit());
    let ticks = digits.parse::<i64>().ok().filter(|&half| is_decimal && half <= LATEST / 2);
    ticks.map(|half| 2 * half).ok_or_else(|| {
        format!("`{text}` is not a time: write a number such as 2 or 0.5, up to {} and with at most {DIGITS} decimals", show(LATEST))
    })
}

pub fn show(ticks: i64) -> String {
    let text = format!("{}.{:0DIGITS$}", ticks / TICKS, ticks % TICKS / 2);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The delays from `first` to `last`, both included.
#[derive(Clone, Copy)]
pub struct Window {
    pub first: i64,
    pub last: i64,
}

impl Window {
    pub fn contains(self, delay: i64) -> bool {
        self.first <= delay && (delay <= self.last || self.last == FOR_EVER)
    }

    /// The delays in the window that lead from `now` to the roundest times: the least, how many there are,
    /// and the distance between them. A window without end is cut short.
    pub fn round(self, now: i64) -> Option<(i64, i64, i64)> {
        let last = if self.last == FOR_EVER { 2 * self.first + 5 * TICKS } else { self.last };
        (0..=DIGITS as u32).map(|digits| TICKS / 10i64.pow(digits)).find_map(|grain| {
            let least = (now + self.first + grain - 1) / grain * grain - now;
            (least <= last).then(|| (least, (last - least) / grain + 1, grain))
        })
    }

    /// The least delay, or if there is no least, a round one.
    pub fn soonest(self, now: i64) -> Option<i64> {
        if self.first % 2 == 0 { Some(self.first) } else { self.round(now).map(|(least, ..)| least) }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (from, until) = (show(self.first), show(self.last + self.last % 2));
        let [opens, closes] = [self.first, self.last].map(|end| if end % 2 == 0 { "<=" } else { "<" });
        match (self.first, self.last) {
            (0, 0) => write!(f, "now"),
            (0, FOR_EVER) => write!(f, "any delay"),
            (first, last) if first == last && first % 2 == 0 => write!(f, "delay = {from}"),
            (0, _) => write!(f, "delay {closes} {until}"),
            (_, FOR_EVER) => write!(f, "delay {} {from}", opens.replace('<', ">")),
            _ => write!(f, "{from} {opens} delay {closes} {until}"),
        }
    }
}
