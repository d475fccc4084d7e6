//! The traffic generator: frames at a steady rate, each one numbered and accounted for.
//!
//! A trial reports the rate that it really offered and the frames that the tester itself lost, so that a
//! weak tester is never taken for a weak device. Its frames stay out of the captures.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::error::invalid;
use crate::{Result, now};

/// The bytes that a frame must leave free, as zeroes, at the start of its UDP payload.
pub const TAG_LENGTH: usize = 12;
/// Where that payload starts over IPv4, and over IPv6.
pub(crate) const TAG_OFFSETS: [usize; 2] = [42, 62];
pub(crate) const MAGIC: [u8; 4] = *b"\xd7wp\x9e";

pub(crate) const BATCH: usize = 64;
/// A sender that was held up makes good this much at once, or one frame. The rest is lost time, since a
/// longer burst would test the device's buffers and not its rate.
const CATCH_UP: f64 = 0.005;
/// Sleeping for less than this costs more than it gains in evenness.
const LEAST_SLEEP: f64 = 20e-6;
/// How often the receivers are looked at while nothing is sent.
const LOOK_INTERVAL: Duration = Duration::from_micros(500);
const MAX_TIMED: f64 = 100_000.0;

/// A fast way in and out of one port.
pub(crate) trait Jack: Send {
    /// Sends frames that lie end to end, at most [`BATCH`]. Returns how many the interface took.
    fn send(&mut self, frames: &[u8], length: usize) -> Result<usize>;
    /// Gives the first bytes, the whole length and the time of each frame that has come in.
    fn receive(&mut self, each: &mut dyn FnMut(&[u8], usize, Duration));
    /// How many frames there was no room for since the last call.
    fn take_drops(&mut self) -> u64;
}

/// A MAC address that goes up by one from frame to frame.
#[derive(Clone, Copy, Debug)]
pub enum Counting {
    Destination,
    Source,
}

#[derive(Clone, Copy, Debug)]
pub struct Trial<'a> {
    /// Which of the generator's ports sends.
    pub from: usize,
    /// The port at which the frames are due.
    pub to: usize,
    /// UDP over IPv4 or IPv6, with room for the tag. The tag leaves its checksum right.
    pub frame: &'a [u8],
    pub counting: Option<Counting>,
    pub count: u32,
    /// Frames a second.
    pub rate: f64,
    /// Sending stops after this long, even if the tester could not send all the frames.
    pub limit: Duration,
    /// How long after the last frame a late one still counts.
    pub wait: Duration,
    /// Waits that long even when all frames are in, since copies may yet reach other ports.
    pub wait_in_full: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub sent: u32,
    /// The rate really offered, in frames a second.
    pub offered: f64,
    /// For each port, how many different frames came in whole.
    pub received: Vec<u32>,
    /// Further copies at the port where the frames were due.
    pub duplicates: u64,
    /// Frames lost by the tester's receivers or by the lab's shaped links, for lack of speed.
    pub tester_drops: u64,
    /// The transit times of a sample of the frames, in the order of their arrival.
    pub latencies: Vec<Duration>,
}

pub struct Generator {
    pub(crate) jacks: Vec<Box<dyn Jack>>,
    pub(crate) overruns: Arc<AtomicU64>,
}

/// The tag of a frame. Its 16-bit words add up to zero in the arithmetic of the Internet checksum.
fn tag(trial: u16, number: u32) -> [u8; TAG_LENGTH] {
    let magic = u32::from_be_bytes(MAGIC);
    let sum = (magic >> 16) + (magic & 0xffff) + u32::from(trial) + (number >> 16) + (number & 0xffff);
    let balance = 0xffff - sum % 0xffff;
    let whole = u128::from(magic) << 96 | u128::from(trial) << 80 | u128::from(number) << 48;
    *(whole | u128::from(balance) << 32).to_be_bytes().first_chunk().expect("a tag is under 16 bytes")
}

/// What has come in during one trial.
struct Arrivals<'a> {
    trial: &'a Trial<'a>,
    id: u16,
    offset: usize,
    /// For each port, a bit for each frame.
    seen: Vec<Vec<u64>>,
    /// The numbers and sending times of the frames that are timed.
    timed: Vec<(u32, Duration)>,
    /// A bit for each frame, set if it is among those.
    is_timed: Vec<u64>,
    tally: Tally,
}

/// Sets a bit, and says whether it was clear.
fn mark(bits: &mut Vec<u64>, number: u32) -> bool {
    let (word, bit) = (number as usize / 64, 1 << (number % 64));
    if bits.len() <= word {
        bits.resize(word + 1, 0);
    }
    let was_clear = bits[word] & bit == 0;
    bits[word] |= bit;
    was_clear
}

impl Arrivals<'_> {
    fn collect(&mut self, jacks: &mut [Box<dyn Jack>]) {
        for (port, jack) in jacks.iter_mut().enumerate() {
            jack.receive(&mut |start, length, time| self.count(port, start, length, time));
        }
    }

    fn count(&mut self, port: usize, start: &[u8], length: usize, time: Duration) {
        let Some(found) = start.get(self.offset..).and_then(<[u8]>::first_chunk::<TAG_LENGTH>) else {
            return;
        };
        let number = u32::from_be_bytes([found[6], found[7], found[8], found[9]]);
        if *found != tag(self.id, number) || number >= self.tally.sent || length < self.trial.frame.len() {
            return;
        }
        if !mark(&mut self.seen[port], number) {
            self.tally.duplicates += u64::from(port == self.trial.to);
            return;
        }
        self.tally.received[port] += 1;
        if port == self.trial.to
            && self.is_timed.get(number as usize / 64).is_some_and(|word| word >> (number % 64) & 1 == 1)
            && let Ok(place) = self.timed.binary_search_by_key(&number, |&(number, _)| number)
        {
            self.tally.latencies.push(time.saturating_sub(self.timed[place].1));
        }
    }

    /// Makes `frames` the next ones to send.
    fn stamp(&self, frames: &mut [u8]) {
        for (number, frame) in (self.tally.sent..).zip(frames.chunks_exact_mut(self.trial.frame.len())) {
            frame[self.offset..][..TAG_LENGTH].copy_from_slice(&tag(self.id, number));
            if let Some(counting) = self.trial.counting {
                let at = if matches!(counting, Counting::Destination) { 2 } else { 8 };
                let first =
                    u32::from_be_bytes(*self.trial.frame[at..].first_chunk().expect("it has a header"));
                frame[at..at + 4].copy_from_slice(&first.wrapping_add(number).to_be_bytes());
            }
        }
    }
}

impl Generator {
    pub fn run(&mut self, trial: &Trial) -> Result<Tally> {
        static TRIALS: AtomicU16 = AtomicU16::new(0);
        let offset = TAG_OFFSETS[usize::from(trial.frame.get(12..14) == Some(&[0x86, 0xdd]))];
        if trial.frame.len() < offset + TAG_LENGTH || !trial.rate.is_normal() || trial.rate < 0.0 {
            return Err(invalid!("a trial needs a rate above zero, and frames with room for a tag"));
        }
        let ports = self.jacks.len();
        let mut arrivals = Arrivals {
            trial,
            id: TRIALS.fetch_add(1, Ordering::Relaxed),
            offset,
            seen: vec![Vec::new(); ports],
            timed: Vec::new(),
            is_timed: Vec::new(),
            tally: Tally { received: vec![0; ports], ..Tally::default() },
        };
        arrivals.collect(&mut self.jacks);
        self.take_drops();
        let earlier_overruns = self.overruns.load(Ordering::Relaxed);

        self.offer(&mut arrivals)?;
        let ended = Instant::now();
        loop {
            let late = ended.elapsed() >= trial.wait;
            arrivals.collect(&mut self.jacks);
            if late || !trial.wait_in_full && arrivals.tally.received[trial.to] == arrivals.tally.sent {
                break;
            }
            std::thread::sleep(LOOK_INTERVAL);
        }
        // Overruns that the trial caused are its own to account for, and leave the lab's doubts.
        let overruns =
            self.overruns.swap(earlier_overruns, Ordering::Relaxed).saturating_sub(earlier_overruns);
        Ok(Tally { tester_drops: self.take_drops() + overruns, ..arrivals.tally })
    }

    fn take_drops(&mut self) -> u64 {
        self.jacks.iter_mut().map(|jack| jack.take_drops()).sum()
    }

    fn offer(&mut self, arrivals: &mut Arrivals) -> Result<()> {
        let &Trial { frame, count, rate, from, limit, .. } = arrivals.trial;
        let (mut frames, catch_up) = (frame.repeat(BATCH), CATCH_UP.max(rate.recip()));
        let timing_interval = (f64::from(count) / rate).min(limit.as_secs_f64()) / MAX_TIMED;
        let (began, mut lost_time, mut next_timing) = (Instant::now(), 0.0, 0.0);
        while arrivals.tally.sent < count {
            let (sent, time) = (arrivals.tally.sent, began.elapsed().as_secs_f64());
            let behind = time - lost_time - f64::from(sent) / rate;
            lost_time += (behind - catch_up).max(0.0);
            if time > limit.as_secs_f64() && sent > 0 || time > limit.as_secs_f64() + 1.0 {
                break;
            }
            if behind < 0.0 {
                std::thread::sleep(Duration::from_secs_f64((-behind).clamp(LEAST_SLEEP, 0.01)));
                arrivals.collect(&mut self.jacks);
                continue;
            }
            let due = ((behind.min(catch_up) * rate) as usize).saturating_add(1);
            let batch = &mut frames[..due.min(BATCH).min((count - sent) as usize) * frame.len()];
            arrivals.stamp(batch);
            // Only the first frame of a batch leaves at a time that we know.
            let leaving = now();
            let taken = self.jacks[from].send(batch, frame.len())?;
            if taken > 0 && time >= next_timing {
                next_timing = time + timing_interval;
                arrivals.timed.push((sent, leaving));
                mark(&mut arrivals.is_timed, sent);
            }
            arrivals.tally.sent += taken as u32;
            arrivals.collect(&mut self.jacks);
        }
        let planned = f64::from(arrivals.tally.sent) / rate;
        let taken = began.elapsed().as_secs_f64();
        arrivals.tally.offered = if taken > planned { f64::from(arrivals.tally.sent) / taken } else { rate };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// A device that loses frame 3, doubles frame 5, cuts frame 7 short and damages frame 9's tag.
    struct Faulty(Arc<Mutex<Vec<Vec<u8>>>>, bool);

    impl Jack for Faulty {
        fn send(&mut self, frames: &[u8], length: usize) -> Result<usize> {
            for mut frame in frames.chunks(length).map(<[u8]>::to_vec) {
                let number = frame[51];
                frame.truncate(if number == 7 { length - 1 } else { length });
                frame[52] ^= u8::from(number == 9);
                let copies = if number == 3 { 0 } else { 1 + usize::from(number == 5) };
                self.0.lock().unwrap().extend(std::iter::repeat_n(frame, copies));
            }
            Ok(frames.len() / length)
        }

        fn receive(&mut self, each: &mut dyn FnMut(&[u8], usize, Duration)) {
            if self.1 {
                self.0.lock().unwrap().drain(..).for_each(|frame| each(&frame, frame.len(), now()));
            }
        }

        fn take_drops(&mut self) -> u64 {
            0
        }
    }

    #[test]
    fn a_duplicate_does_not_make_up_for_a_lost_or_damaged_frame() {
        let (wire, overruns) = (Arc::default(), Arc::default());
        let jacks: Vec<Box<dyn Jack>> =
            vec![Box::new(Faulty(Arc::clone(&wire), false)), Box::new(Faulty(wire, true))];
        let (limit, wait) = (Duration::from_secs(60), Duration::ZERO);
        let trial = Trial {
            from: 0,
            to: 1,
            frame: &[0; 60],
            counting: None,
            count: 100,
            rate: 1e6,
            limit,
            wait,
            wait_in_full: false,
        };
        let tally = Generator { jacks, overruns }.run(&trial).unwrap();
        assert_eq!((tally.sent, tally.received, tally.duplicates), (100, vec![0, 97], 1));
        assert!(tally.offered <= 1e6);
    }

    #[test]
    fn a_tag_leaves_the_checksum_as_it_was() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let tag = tag(random.u16(..), random.u32(..));
            let sum: u32 = tag.chunks(2).map(|word| u32::from(word[0]) << 8 | u32::from(word[1])).sum();
            assert_eq!(sum % 0xffff, 0);
        }
    }
}
