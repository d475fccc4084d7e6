//! Which steps of a model commute, and the searches that this saves.

mod access;
mod groups;
mod stubborn;

pub(crate) use groups::{Groups, specialise};
pub(crate) use stubborn::{Scratch, Stubborn};

/// A set of small numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    pub fn new(size: usize) -> Bits {
        Bits(vec![0; size.div_ceil(64)])
    }

    pub fn of(size: usize, member: impl Fn(usize) -> bool) -> Bits {
        let mut bits = Bits::new(size);
        (0..size).filter(|&index| member(index)).for_each(|index| bits.insert(index));
        bits
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, index: usize) {
        self.0[index / 64] |= 1 << (index % 64);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    /// Adds the members of `other`, and appends those that are new to `added`.
    #[inline]
    pub fn absorb(&mut self, other: &Bits, added: &mut Vec<usize>) {
        for (word, (own, other)) in self.0.iter_mut().zip(&other.0).enumerate() {
            let mut new = other & !*own;
            *own |= new;
            while new != 0 {
                added.push(word * 64 + new.trailing_zeros() as usize);
                new &= new - 1;
            }
        }
    }
}
