//! Delay, jitter, loss and bandwidth: what one direction of a link does to each frame.
//!
//! The fate of a frame depends only on the seed and on the times and lengths of the frames so far, never
//! on when the relay gets to run.

use std::collections::VecDeque;
use std::time::Duration;

/// Without a stated queue, a frame is dropped if it would wait longer than this for the line.
const DEFAULT_QUEUE_TIME: Duration = Duration::from_millis(20);
/// Even a slow line queues this many frames.
const LEAST_DEFAULT_QUEUE: usize = 2;
const MAX_DELAY: Duration = Duration::from_secs(3600);

/// The default is a plain wire. Each direction is shaped on its own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    pub delay: Duration,
    /// Each delay varies evenly by up to this much, either way. Frames keep their order.
    pub jitter: Duration,
    /// The chance that a frame is lost, from 0 to 1.
    pub loss: f64,
    /// The line rate in bits a second, counted as [`line_bits`] does.
    pub bandwidth: Option<u64>,
    /// How many frames can wait for the line, the one being sent included.
    pub queue: Option<usize>,
}

impl Shape {
    pub fn is_plain(&self) -> bool {
        *self == Shape::default()
    }

    pub(crate) fn validate(&self) -> Result<(), &'static str> {
        if !(0.0..=1.0).contains(&self.loss) {
            Err("loss must be from 0% to 100%")
        } else if self.bandwidth == Some(0) || self.queue == Some(0) {
            Err("bandwidth and queue must be above zero")
        } else if self.delay.max(self.jitter) > MAX_DELAY {
            Err("delay and jitter are limited to an hour")
        } else {
            Ok(())
        }
    }
}

/// The bit times that a frame takes on Ethernet: padded, with its checksum, preamble and gap.
pub fn line_bits(length: usize) -> u64 {
    (length.max(60) as u64 + 4 + 8 + 12) * 8
}

pub(crate) struct Shaper {
    shape: Shape,
    random: fastrand::Rng,
    /// When each queued frame will have left the line.
    queue: VecDeque<Duration>,
    last_arrival: Duration,
}

impl Shaper {
    pub(crate) fn new(shape: Shape, seed: u64) -> Shaper {
        let random = fastrand::Rng::with_seed(seed);
        Shaper { shape, random, queue: VecDeque::new(), last_arrival: Duration::ZERO }
    }

    /// When a frame that was sent at `time` arrives, if it does.
    pub(crate) fn admit(&mut self, time: Duration, length: usize) -> Option<Duration> {
        // Both draws are made for every frame, so that the nth frame always gets the same ones.
        let (chance, swing) = (self.random.f64(), self.random.f64());
        let left = match self.shape.bandwidth {
            Some(bandwidth) => self.transmit(time, line_bits(length), bandwidth)?,
            None => time,
        };
        if chance < self.shape.loss {
            return None;
        }
        let Shape { delay, jitter, .. } = self.shape;
        let arrival = left + (delay + jitter.mul_f64(2.0 * swing)).saturating_sub(jitter);
        self.last_arrival = self.last_arrival.max(arrival);
        Some(self.last_arrival)
    }

    fn transmit(&mut self, time: Duration, bits: u64, bandwidth: u64) -> Option<Duration> {
        while self.queue.pop_front_if(|left| *left <= time).is_some() {}
        let start = self.queue.back().copied().unwrap_or(time);
        let full = match self.shape.queue {
            Some(frames) => self.queue.len() >= frames,
            None => self.queue.len() >= LEAST_DEFAULT_QUEUE && start - time > DEFAULT_QUEUE_TIME,
        };
        if full {
            return None;
        }
        let left = start + Duration::from_nanos((bits * 1_000_000_000 + bandwidth / 2) / bandwidth);
        self.queue.push_back(left);
        Some(left)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arrivals(shape: Shape, seed: u64, gap: Duration, count: u32) -> Vec<Option<Duration>> {
        let mut shaper = Shaper::new(shape, seed);
        (0..count).map(|index| shaper.admit(gap * index, 60)).collect()
    }

    #[test]
    fn a_line_carries_what_rfc_2544_lists_for_it() {
        let shape = Shape { bandwidth: Some(10_000_000), ..Shape::default() };
        let arrived = arrivals(shape, 0, Duration::from_micros(10), 100_000);
        assert_eq!(arrived.iter().flatten().filter(|time| time.as_secs() < 1).count(), 14_880);
    }

    #[test]
    fn a_burst_longer_than_the_queue_loses_its_tail() {
        let shape = Shape { bandwidth: Some(1_000_000), queue: Some(7), ..Shape::default() };
        assert_eq!(arrivals(shape, 0, Duration::ZERO, 10).iter().position(Option::is_none), Some(7));
    }

    #[test]
    fn the_seed_decides_loss_and_jitter_and_order_is_kept() {
        let (delay, jitter) = (Duration::from_millis(5), Duration::from_millis(2));
        let shape = Shape { delay, jitter, loss: 0.25, ..Shape::default() };
        let gap = Duration::from_millis(1);
        let arrived = arrivals(shape, 1, gap, 4000);
        assert_eq!(arrived, arrivals(shape, 1, gap, 4000));
        assert_ne!(arrived, arrivals(shape, 2, gap, 4000));
        assert!((2900..3100).contains(&arrived.iter().flatten().count()));
        assert!(arrived.iter().flatten().is_sorted());
        for (index, time) in (0..).zip(arrived) {
            assert!(time.is_none_or(|time| (time - gap * index).abs_diff(delay) <= jitter));
        }
    }
}
