//! One thread's share of the states that have been reached, and of those that wait to be expanded.

use wireproof_engine::store::{Id, Table};
use wireproof_zone::Cell;
use wireproof_zone::signature::Block;

use super::Plan;
use super::queue::{Queue, Waiting};
use crate::graph::{Batch, Explorer, Link, Packed, Space};

/// Marks a node whose successors have been computed.
const EXPANDED: u32 = 1 << 31;
/// In the payload of a discrete state, the bits that count its signatures. The rest hold the logarithm
/// of the room for them.
const COUNT_BITS: u32 = 27;

/// The signatures of one discrete state lie side by side, so that subsumption is one pass over memory.
/// An untimed state has none, and its table entry is its node.
pub(crate) struct Passed<'s, T> {
    space: &'s Space,
    table: Table,
    signatures: Vec<Block>,
    /// At the position of each signature's first block, its node.
    owners: Vec<u32>,
    /// Runs of `signatures` that can be used again, by their length.
    spare: Vec<Vec<u32>>,
    links: Vec<Link>,
    pub queue: Queue,
    locals: Vec<Vec<T>>,
    spare_locals: Vec<u32>,
    local_bytes: usize,
    covered: Vec<usize>,
    pub stored: u64,
    /// Expand even a waiting state that a later one covers, so that paths stay shortest.
    keeps_covered: bool,
}

/// Where a discrete state's signatures are.
#[derive(Clone, Copy)]
struct Bucket {
    start: usize,
    count: usize,
    room: usize,
}

impl Bucket {
    #[inline]
    fn read([start, rest]: [u32; 2]) -> Bucket {
        let (count, room) = (rest & ((1 << COUNT_BITS) - 1), (1u32 << (rest >> COUNT_BITS)) >> 1);
        Bucket { start: start as usize, count: count as usize, room: room as usize }
    }

    #[inline]
    fn write(self) -> [u32; 2] {
        [self.start as u32, self.count as u32 | (self.room.trailing_zeros() + 1) << COUNT_BITS]
    }
}

impl<'s, T: Cell> Passed<'s, T> {
    pub fn new(space: &'s Space, plan: &Plan) -> Self {
        let (table, signatures, owners, spare, links, locals, spare_locals, covered) = Default::default();
        Passed {
            space,
            table,
            signatures,
            owners,
            spare,
            links,
            queue: Queue::new(plan.order),
            locals,
            spare_locals,
            local_bytes: 0,
            covered,
            stored: 0,
            keeps_covered: plan.shortest,
        }
    }

    pub fn discrete(&self) -> u64 {
        self.table.count() as u64
    }

    pub fn bytes(&self) -> u64 {
        let zones = size_of_val(&self.signatures[..]) + size_of_val(&self.owners[..]) + self.local_bytes;
        (self.table.bytes() + zones + size_of_val(&self.links[..]) + self.queue.bytes()) as u64
    }

    pub fn is_full(&self) -> bool {
        self.table.is_full() || self.signatures.len().max(self.links.len()) > (EXPANDED - (1 << 28)) as usize
    }

    /// How a node was reached.
    pub fn link(&self, node: u32) -> Link {
        if self.space.is_untimed() {
            Link::from_words(self.table.payload(node))
        } else {
            self.links[node as usize]
        }
    }

    pub fn add_all(&mut self, batch: &Batch<T>) {
        self.table.warm(batch.hashes());
        let packer = &self.space.packer;
        for (state, link) in batch.iter() {
            let (id, new) = self.table.insert(state.hash, state.key, |words| packer.key_length(words));
            if !self.space.is_untimed() {
                self.add_zone(id, state, link);
            } else if new {
                self.table.set_payload(id, link.to_words());
                self.queue.add(Waiting { state: id, node: id, local: 0 }, false, false);
                self.stored += 1;
            }
        }
    }

    #[inline]
    fn add_zone(&mut self, id: Id, state: Packed<T>, link: Link) {
        let (mut bucket, size) = (Bucket::read(self.table.payload(id)), state.signature.len());
        let stored = &self.signatures[bucket.start..][..bucket.count * size];
        if self.space.width.compare(state.signature, stored, &mut self.covered).is_some() {
            return;
        }
        let mut late = false;
        for &position in &self.covered {
            let at = bucket.start + position * size;
            let expanded = self.owners[at] & EXPANDED != 0;
            if expanded || !self.keeps_covered {
                late |= expanded;
                bucket.count -= 1;
                let last = bucket.start + bucket.count * size;
                self.signatures.copy_within(last..last + size, at);
                self.owners[at] = self.owners[last];
                self.stored -= 1;
            }
        }
        if bucket.count == bucket.room {
            bucket = self.enlarge(bucket, size);
        }
        let (at, node) = (bucket.start + bucket.count * size, self.links.len() as u32);
        self.signatures[at..at + size].copy_from_slice(state.signature);
        self.owners[at] = node;
        self.table.set_payload(id, Bucket { count: bucket.count + 1, ..bucket }.write());
        self.links.push(link);
        self.stored += 1;
        let waiting = Waiting { state: id, node, local: self.keep_local(state.local) };
        self.queue.add(waiting, late, state.greatest);
    }

    fn enlarge(&mut self, old: Bucket, size: usize) -> Bucket {
        const REUSED_BELOW: usize = 1 << 14;
        let room = (old.room * 2).max(1);
        let start = self
            .spare
            .get_mut(room * size)
            .and_then(Vec::pop)
            .map_or(self.signatures.len(), |start| start as usize);
        let end = self.signatures.len().max(start + room * size);
        self.signatures.resize(end, Block::default());
        self.owners.resize(end, 0);
        let length = old.room * size;
        self.signatures.copy_within(old.start..old.start + length, start);
        self.owners.copy_within(old.start..old.start + length, start);
        if (1..REUSED_BELOW).contains(&length) {
            self.spare.resize(self.spare.len().max(length + 1), Vec::new());
            self.spare[length].push(old.start as u32);
        }
        Bucket { start, room, ..old }
    }

    #[inline]
    fn keep_local(&mut self, cells: &[T]) -> u32 {
        if cells.is_empty() {
            return 0;
        }
        let slot = self.spare_locals.pop().unwrap_or(self.locals.len() as u32);
        self.locals.resize(self.locals.len().max(slot as usize + 1), Vec::new());
        let kept = &mut self.locals[slot as usize];
        self.local_bytes -= kept.capacity() * size_of::<T>();
        cells.clone_into(kept);
        self.local_bytes += kept.capacity() * size_of::<T>();
        slot
    }

    /// Loads a state to be expanded, unless it has been covered while it waited.
    #[inline]
    pub fn load(&mut self, waiting: &Waiting, explorer: &mut Explorer<T>) -> bool {
        let size = explorer.load_key(self.table.key(waiting.state));
        if self.space.is_untimed() {
            return true;
        }
        let local = self.locals.get(waiting.local as usize).map_or(&[][..], |cells| {
            self.spare_locals.push(waiting.local);
            cells
        });
        let bucket = Bucket::read(self.table.payload(waiting.state));
        let mut starts = (0..bucket.count).rev().map(|position| bucket.start + position * size);
        let Some(at) = starts.find(|&at| self.owners[at] == waiting.node) else { return false };
        self.owners[at] |= EXPANDED;
        explorer.load_zone(&self.signatures[at..at + size], local);
        true
    }

    /// Loads each stored state of a search in global time in turn, and gives `visit` its node.
    pub fn each<'e, E>(
        &self,
        explorer: &mut Explorer<'e, T>,
        mut visit: impl FnMut(&mut Explorer<'e, T>, u32) -> Result<(), E>,
    ) -> Result<(), E> {
        for id in self.table.ids(|words| self.space.packer.key_length(words)) {
            let size = explorer.load_key(self.table.key(id));
            if self.space.is_untimed() {
                visit(explorer, id)?;
                continue;
            }
            let bucket = Bucket::read(self.table.payload(id));
            for at in (0..bucket.count).map(|position| bucket.start + position * size) {
                explorer.load_zone(&self.signatures[at..at + size], &[]);
                visit(explorer, self.owners[at] & !EXPANDED)?;
            }
        }
        Ok(())
    }
}
