//! The searches for the highest rate, or the largest number, that a device copes with.

use super::HELD;
use crate::run::Outcome;

/// A search ends when its bounds are within this share of each other.
const RESOLUTION: f64 = 0.01;

/// How one trial at a rate went.
#[derive(Clone, Copy, Debug)]
pub(super) enum Attempt {
    /// The device coped with the rate that was really offered.
    Coped { offered: f64 },
    /// It did not. `managed` is the rate that got through; `ours` says that the tester's own losses are
    /// enough to explain that.
    Lost { managed: f64, ours: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Limit {
    Device,
    /// The device coped with the most that was asked for.
    Ceiling,
    Tester,
}

/// The highest rate from `floor` to `ceiling` that the device was seen to cope with, or zero. The result is
/// always a rate that one trial really offered.
pub(super) fn highest_rate(
    floor: f64,
    ceiling: f64,
    mut attempt: impl FnMut(f64) -> Outcome<Attempt>,
) -> Outcome<(f64, Limit)> {
    let (mut low, mut high, mut best, mut limit) = (0.0, ceiling, 0.0_f64, Limit::Ceiling);
    // What got through an overload is a good guess, so the search fans out from there before it bisects.
    let (mut rate, mut stride) = (ceiling, RESOLUTION);
    loop {
        let mut guess = high;
        match attempt(rate)? {
            Attempt::Coped { offered } => (low, best) = (rate, best.max(offered)),
            Attempt::Lost { managed, ours } => {
                (high, guess) = (rate, managed.clamp(rate / 100.0, rate));
                limit = if ours { Limit::Tester } else { Limit::Device };
            }
        }
        if high - low <= high * RESOLUTION || high <= floor {
            break;
        }
        stride = (stride * 2.0).min(0.5);
        rate = if low == 0.0 {
            (guess * (1.0 - stride)).max(floor)
        } else {
            (low * (1.0 + stride)).min(low.midpoint(high))
        };
    }
    // A tester that was only held up for a moment may do better another time.
    for _ in 1..super::ATTEMPTS {
        if (low * 0.8..low * HELD).contains(&best)
            && let Attempt::Coped { offered } = attempt(low)?
        {
            best = best.max(offered);
        }
    }
    Ok((best, if best < low * HELD { Limit::Tester } else { limit }))
}

/// The largest number up to `most` for which `copes` holds, or zero.
pub(super) fn largest(most: u32, mut copes: impl FnMut(u32) -> Outcome<bool>) -> Outcome<u32> {
    if copes(most)? {
        return Ok(most);
    }
    let (mut low, mut high) = (0, most);
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if copes(middle)? { &mut low } else { &mut high }) = middle;
    }
    Ok(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(device: f64, collapse: f64, tester: f64) -> (f64, Limit) {
        let attempt = |rate: f64| {
            let offered = rate.min(tester);
            let lost = Attempt::Lost { managed: device * collapse, ours: false };
            Ok(if offered <= device { Attempt::Coped { offered } } else { lost })
        };
        highest_rate(10.0, 1e6, attempt).unwrap()
    }

    #[test]
    fn the_search_ends_just_below_the_devices_limit_whatever_an_overload_lets_through() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let device = 10f64.powf(1.5 + 4.4 * random.f64());
            let (found, limit) = search(device, 2.0 * random.f64(), f64::MAX);
            assert!((device * 0.99..=device).contains(&found) && limit == Limit::Device, "{found} {device}");
        }
    }

    #[test]
    fn what_limited_the_search_is_named() {
        assert_eq!(search(2e6, 1.0, f64::MAX), (1e6, Limit::Ceiling));
        assert_eq!(search(5e5, 1.0, 2e5), (2e5, Limit::Tester));
        assert_eq!(search(0.0, 1.0, f64::MAX), (0.0, Limit::Device));
    }

    #[test]
    fn the_largest_number_is_exact() {
        for limit in 0..=20 {
            assert_eq!(largest(17, |number| Ok(number <= limit)).unwrap(), limit.min(17));
        }
    }
}
