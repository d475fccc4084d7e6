//! The frames that went in within the last transit time, by serial number and by content.

use foldhash::HashMap;

use super::binding::MAX_FIELDS;
use super::stream::{Content, Event};

/// Counted from 1.
pub(super) type Serial = u32;

/// A frame that comes out altered is looked for among so many of the latest.
const RESEMBLING_FRAMES: usize = 4096;
/// The most bytes of the fold in which it differs from the original.
const RESEMBLING_BYTES: usize = 6;

#[derive(Clone, Copy, Default)]
pub(super) struct Flight {
    pub time: u64,
    pub number: u64,
    pub port: u32,
    /// The next frame with the same bytes, or 0.
    pub twin: Serial,
    /// The numbers of its fields' values.
    pub values: [i32; MAX_FIELDS],
    /// The ports that it has come out of, modulo 64.
    pub out: u64,
    pub content: Content,
    /// It may be an earlier frame coming back, since only its source says that it went in.
    pub maybe_reflected: bool,
    /// It has had its one finding.
    pub reported: bool,
}

impl Flight {
    pub fn came_out(&self, port: u32) -> bool {
        self.out >> (port % 64) & 1 != 0
    }
}

#[derive(Clone, Copy)]
struct Twins {
    first: Serial,
    last: Serial,
    has_cursors: bool,
}

pub(super) struct Flights {
    /// A ring whose size is a power of two, and beside it the observers' words for each frame.
    ring: Vec<Flight>,
    words: Vec<i32>,
    block: usize,
    oldest: Serial,
    next: Serial,
    /// By content, in two generations. The older is emptied at once when all its frames have gone, which
    /// is far cheaper than removing each. Until then an entry may be stale.
    twins: [HashMap<u64, Twins>; 2],
    /// The first frame of the newer generation.
    generation: Serial,
    /// By content and port: the last of several twins to have come out there.
    cursors: HashMap<(u64, u32), Serial>,
}

impl Flights {
    pub fn new(block: usize) -> Flights {
        let (ring, words) = (vec![Flight::default(); 256], vec![0; 256 * block]);
        let (twins, cursors) = Default::default();
        Flights { ring, words, block, oldest: 1, next: 1, twins, cursors, generation: 1 }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.ring[..])
            + size_of_val(&self.words[..])
            + 24 * (self.twins[0].capacity() + self.twins[1].capacity() + self.cursors.capacity())
    }

    /// The number that the next frame gets.
    pub fn next(&self) -> Serial {
        self.next
    }

    #[inline]
    pub fn get(&mut self, serial: Serial) -> (&mut Flight, &mut [i32]) {
        let at = serial as usize & (self.ring.len() - 1);
        (&mut self.ring[at], &mut self.words[at * self.block..][..self.block])
    }

    #[inline]
    pub fn flight(&self, serial: Serial) -> &Flight {
        &self.ring[serial as usize & (self.ring.len() - 1)]
    }

    #[inline]
    pub fn push(&mut self, event: &Event, values: [i32; MAX_FIELDS]) -> Serial {
        if (self.next - self.oldest) as usize == self.ring.len() {
            // Two copies hold each frame at both of the places that one more bit of its number can name.
            self.ring.extend_from_within(..);
            self.words.extend_from_within(..);
        }
        let (serial, Event { time, number, port, content, .. }) = (self.next, *event);
        let [newer, older] = &mut self.twins;
        if self.oldest >= self.generation && newer.len() > older.capacity().max(self.cursors.capacity()) / 4 {
            older.clear();
            std::mem::swap(newer, older);
            self.generation = serial;
            self.cursors.retain(|_, cursor| *cursor >= self.oldest);
        }
        let alone = Twins { first: serial, last: serial, has_cursors: false };
        let known = || older.get(&content.hash).copied().unwrap_or(alone);
        let twins = newer.entry(content.hash).or_insert_with(known);
        if twins.last < self.oldest {
            *twins = alone;
        }
        let earlier = std::mem::replace(&mut twins.last, serial);
        self.get(earlier).0.twin = serial;
        let maybe_reflected = event.inferred && earlier != serial;
        *self.get(serial).0 =
            Flight { time, number, port, values, content, maybe_reflected, ..Flight::default() };
        self.next += 1;
        serial
    }

    fn change(&mut self, hash: u64, change: impl FnMut(&mut Twins)) {
        self.twins.iter_mut().find_map(|map| map.get_mut(&hash)).into_iter().for_each(change);
    }

    /// Removes the oldest frame if it went in before `time`. It can be read until the next is pushed.
    #[inline]
    pub fn pop_before(&mut self, time: u64) -> Option<Serial> {
        let (serial, flight) = (self.oldest, self.flight(self.oldest));
        if serial == self.next || flight.time >= time {
            return None;
        }
        let (hash, twin) = (flight.content.hash, flight.twin);
        if twin != 0 {
            self.change(hash, |twins| twins.first = twin);
        }
        self.oldest += 1;
        Some(serial)
    }

    /// Of the frames with this content: the first that can be the next to come out of the port, and the last.
    #[inline]
    pub fn twins(&self, event: &Event) -> Option<(Serial, Serial)> {
        let twins = self.twins.iter().find_map(|map| map.get(&event.content.hash));
        let twins = twins.filter(|twins| twins.last >= self.oldest)?;
        let cursor = twins.has_cursors.then(|| self.cursors.get(&(event.content.hash, event.port))).flatten();
        let first = match cursor.filter(|&&cursor| cursor >= self.oldest) {
            Some(&cursor) if cursor == twins.last => cursor,
            Some(&cursor) => self.flight(cursor).twin,
            None => twins.first,
        };
        Some((first, twins.last))
    }

    /// Records that one of several twins came out of a port, so that none before it will.
    pub fn pass(&mut self, event: &Event, serial: Serial) {
        self.change(event.content.hash, |twins| twins.has_cursors = true);
        self.cursors.insert((event.content.hash, event.port), serial);
    }

    /// The frame that `event` is most likely an altered copy of.
    pub fn resembling(&self, event: &Event) -> Option<Serial> {
        let distance = |serial| {
            let flight = self.flight(serial);
            let possible = flight.content.size == event.content.size
                && flight.port != event.port
                && !flight.came_out(event.port);
            possible.then(|| {
                (flight.content.fold.iter().zip(&event.content.fold).filter(|(a, b)| a != b).count(), serial)
            })
        };
        let nearest = (self.oldest..self.next).rev().take(RESEMBLING_FRAMES).filter_map(distance).min();
        nearest.filter(|&(distance, _)| distance <= RESEMBLING_BYTES).map(|(_, serial)| serial)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twins_are_those_of_a_plain_list() {
        let (mut rng, mut flights, mut list) = (fastrand::Rng::with_seed(1), Flights::new(1), Vec::new());
        for time in 0..5000 {
            let before = time - rng.u64(..=if time % 1000 < 600 { 0 } else { 40 }).min(time);
            while time % 1000 >= 600 && flights.pop_before(before).is_some() {
                list.remove(0);
            }
            let content = Content { hash: rng.u64(..300), ..Content::default() };
            let event = Event { time, content, ..Event::default() };
            let same = || list.iter().filter(|(hash, _)| *hash == content.hash).map(|&(_, serial)| serial);
            assert_eq!(flights.twins(&event), same().next().zip(same().next_back()), "at {time}");
            list.push((content.hash, flights.push(&event, [0; MAX_FIELDS])));
            assert_eq!(flights.flight(list[0].1).content.hash, list[0].0);
        }
    }
}
