//! A set of keys, each with two words of its owner's.

/// Where a record starts in its table. Records never move.
pub type Id = u32;

const PAYLOAD: usize = 2;

#[inline]
pub fn hash(key: &[u32]) -> u64 {
    let mix = |hash: u64, word: u64| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    };
    let (pairs, last) = key.as_chunks::<2>();
    let hash = pairs
        .iter()
        .fold(0x243f_6a88_85a3_08d3, |hash, pair| mix(hash, u64::from(pair[0]) << 32 | u64::from(pair[1])));
    mix(hash, last.first().map_or(0, |&word| word.into()))
}

/// The records lie end to end in one arena, and an index of four bytes a slot finds them: each slot has a
/// record's position in its low bits and part of its hash in the rest. To grow, the index is dropped and
/// built again from the arena, so two indices never exist at once.
///
/// No key may be the beginning of another.
#[derive(Debug)]
pub struct Table {
    arena: Vec<u32>,
    index: Vec<u32>,
    /// The bits of a slot that hold a position.
    position_mask: u32,
    count: usize,
}

impl Default for Table {
    fn default() -> Table {
        // No record starts at 0, which marks a free slot.
        Table { arena: vec![0], index: vec![0; 64], position_mask: 0xffff, count: 0 }
    }
}

impl Table {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        4 * (self.arena.len() + self.index.len())
    }

    /// Whether it is too near the limit of 32-bit positions to take many more keys.
    pub fn is_full(&self) -> bool {
        self.arena.len() > u32::MAX as usize - (1 << 28)
    }

    #[inline]
    fn home(&self, hash: u64) -> usize {
        hash as usize & (self.index.len() - 1)
    }

    #[inline]
    fn tag(&self, hash: u64) -> u32 {
        (hash >> 24) as u32 & !self.position_mask
    }

    /// Reads what looking for these hashes will read. The loads do not wait for each other, so a batch
    /// pays for about one cache miss where single look-ups would pay for each.
    #[inline]
    pub fn warm(&self, hashes: impl Iterator<Item = u64> + Clone) {
        let slots = hashes.map(|hash| self.index[self.home(hash)]);
        std::hint::black_box(slots.clone().fold(0, |all, slot| all ^ slot));
        let word =
            |slot: u32| self.arena.get((slot & self.position_mask) as usize + PAYLOAD).copied().unwrap_or(0);
        std::hint::black_box(slots.fold(0, |all, slot| all ^ word(slot)));
    }

    /// Finds `key`, or adds it with a payload of zeros, and says whether it is new. `length` tells the length
    /// of the key with which some words start.
    #[inline]
    pub fn insert(&mut self, hash: u64, key: &[u32], length: impl Fn(&[u32]) -> usize) -> (Id, bool) {
        let (mut at, tag) = (self.home(hash), self.tag(hash));
        while self.index[at] != 0 {
            let id = self.index[at] ^ tag;
            if id <= self.position_mask
                && self.key(id).iter().zip(key).all(|(stored, sought)| stored == sought)
            {
                return (id, false);
            }
            at = (at + 1) & (self.index.len() - 1);
        }
        let id = self.arena.len() as Id;
        self.arena.extend([0; PAYLOAD]);
        self.arena.extend_from_slice(key);
        self.count += 1;
        if self.count * 4 > self.index.len() * 3 || id > self.position_mask {
            self.rebuild(length);
        } else {
            self.index[at] = tag | id;
        }
        (id, true)
    }

    #[cold]
    fn rebuild(&mut self, length: impl Fn(&[u32]) -> usize) {
        let slots = (self.count * 2).next_power_of_two().max(self.index.len());
        self.index = Vec::new();
        self.index = vec![0; slots];
        self.position_mask =
            ((self.arena.len() as u64 * 4).next_power_of_two() - 1).clamp(0xffff, u32::MAX.into()) as u32;
        let (mut next, mut batch) = (1, Vec::new());
        while next < self.arena.len() {
            batch.clear();
            while next < self.arena.len() && batch.len() < 64 {
                let key = self.key(next as Id);
                let key = &key[..length(key)];
                batch.push((hash(key), next as Id));
                next += PAYLOAD + key.len();
            }
            std::hint::black_box(batch.iter().fold(0, |all, entry| all ^ self.index[self.home(entry.0)]));
            for &(hash, id) in &batch {
                let mut at = self.home(hash);
                while self.index[at] != 0 {
                    at = (at + 1) & (slots - 1);
                }
                self.index[at] = self.tag(hash) | id;
            }
        }
    }

    /// The words from the start of a record's key on.
    #[inline]
    pub fn key(&self, id: Id) -> &[u32] {
        &self.arena[id as usize + PAYLOAD..]
    }

    #[inline]
    pub fn payload(&self, id: Id) -> [u32; PAYLOAD] {
        [self.arena[id as usize], self.arena[id as usize + 1]]
    }

    #[inline]
    pub fn set_payload(&mut self, id: Id, payload: [u32; PAYLOAD]) {
        self.arena[id as usize..][..PAYLOAD].copy_from_slice(&payload);
    }

    /// Every record, oldest first.
    pub fn ids(&self, length: impl Fn(&[u32]) -> usize) -> impl Iterator<Item = Id> {
        let stored = |id: Id| Some(id).filter(|&id| (id as usize) < self.arena.len());
        std::iter::successors(stored(1), move |&id| stored(id + (PAYLOAD + length(self.key(id))) as Id))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn a_table_agrees_with_a_hash_map() {
        let (mut rng, mut table, mut map) = (fastrand::Rng::with_seed(1), Table::default(), HashMap::new());
        let length = |words: &[u32]| 1 + words[0] as usize;
        for _ in 0..100_000 {
            let mut key = vec![rng.u32(..4)];
            key.extend((0..key[0]).map(|_| rng.u32(..60)));
            let (id, new) = table.insert(hash(&key), &key, length);
            assert_eq!(new, !map.contains_key(&key));
            assert_eq!(id, *map.entry(key).or_insert(id));
        }
        assert_eq!(table.ids(length).count(), map.len());
    }
}
