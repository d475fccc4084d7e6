//! Symbolic states on their way from the thread that found them to the thread that stores them.

use wireproof_zone::Cell;
use wireproof_zone::signature::Block;

/// How a state was reached: as the `ordinal`th thing that expanding a stored state met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    /// The stored state's number in its partition.
    pub node: u32,
    /// The ordinal, then eight bits of partition.
    rest: u32,
}

impl Link {
    pub const MAX_ORDINAL: u32 = (1 << 24) - 1;
    pub const MAX_PARTITIONS: usize = 255;
    /// The partition of the initial states' parent, which is nowhere.
    const OUTSIDE: usize = 255;

    #[inline]
    pub fn new(partition: usize, node: u32, ordinal: u32) -> Link {
        Link { node, rest: ordinal << 8 | partition as u32 }
    }

    /// The `ordinal`th part of the initial state with this number.
    pub fn initial(state: u32, ordinal: u32) -> Link {
        Link::new(Link::OUTSIDE, state, ordinal)
    }

    pub fn partition(self) -> Option<usize> {
        Some((self.rest & 0xff) as usize).filter(|&partition| partition != Link::OUTSIDE)
    }

    pub fn ordinal(self) -> u32 {
        self.rest >> 8
    }

    #[inline]
    pub fn to_words(self) -> [u32; 2] {
        [self.node, self.rest]
    }

    pub fn from_words([node, rest]: [u32; 2]) -> Link {
        Link { node, rest }
    }
}

/// A symbolic state as it is stored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packed<'b, T> {
    pub hash: u64,
    /// No zone of its discrete state can cover it.
    pub greatest: bool,
    pub key: &'b [u32],
    pub signature: &'b [Block],
    /// Under local time, the whole zone, which its signature cannot give back.
    pub local: &'b [T],
}

#[derive(Clone, Copy, Debug)]
struct Head {
    hash: u64,
    link: Link,
    greatest: bool,
    ends: [u32; 3],
}

#[derive(Debug, Default)]
pub(crate) struct Batch<T> {
    heads: Vec<Head>,
    keys: Vec<u32>,
    signatures: Vec<Block>,
    locals: Vec<T>,
}

impl<T: Cell> Batch<T> {
    #[inline]
    pub fn push(&mut self, state: Packed<T>, link: Link) {
        self.keys.extend_from_slice(state.key);
        self.signatures.extend_from_slice(state.signature);
        self.locals.extend_from_slice(state.local);
        let ends = [self.keys.len(), self.signatures.len(), self.locals.len()].map(|end| end as u32);
        self.heads.push(Head { hash: state.hash, link, greatest: state.greatest, ends });
    }

    pub fn count(&self) -> usize {
        self.heads.len()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.heads[..])
            + size_of_val(&self.keys[..])
            + size_of_val(&self.signatures[..])
            + size_of_val(&self.locals[..])
    }

    pub fn hashes(&self) -> impl Iterator<Item = u64> + Clone {
        self.heads.iter().map(|head| head.hash)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Packed<'_, T>, Link)> {
        self.heads.iter().scan([0; 3], |starts, head| {
            let [key, signature, local] =
                [0, 1, 2].map(|part| starts[part] as usize..head.ends[part] as usize);
            *starts = head.ends;
            let (key, signature, local) = (&self.keys[key], &self.signatures[signature], &self.locals[local]);
            Some((Packed { hash: head.hash, greatest: head.greatest, key, signature, local }, head.link))
        })
    }

    pub fn clear(&mut self) {
        self.heads.clear();
        self.keys.clear();
        self.signatures.clear();
        self.locals.clear();
    }
}
