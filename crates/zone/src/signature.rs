//! What a search keeps of a zone.
//!
//! Herbreteau, Srivathsan and Walukiewicz ("Better abstractions for timed automata") show that every value of
//! `Z` is LU-simulated by one of `Z'` unless, for some clocks `x` and `y`,
//!
//! ```text
//! Z[0,x] >= (<=, -U(x))   and   Z'[y,x] < Z[y,x]   and   Z'[y,x] + (<, -L(y)) < Z[0,x].
//! ```
//!
//! So `Z` asks of each entry of `Z'` only that it reach a threshold, and the matrix of those thresholds is the
//! signature of `Z`. It has three uses. One zone is simulated by another exactly when its signature is nowhere
//! greater. Its entries lie between `-U` and `L + 1`, so they fit a narrow integer and are finitely many.
//! And it can be read back as a zone with the same signature, which takes the place of extrapolation.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::kernel::{LANES, Lanes, opaque};
use crate::{Cell, Zone};

/// Signatures are runs of these.
pub type Block = [u64; 4];

/// The largest constants with which a clock can still be compared, or [`Limits::UNUSED`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// In `x > c` and `x >= c`.
    pub lower: i32,
    /// In `x < c` and `x <= c`.
    pub upper: i32,
}

impl Limits {
    pub const UNUSED: i32 = -1;
    pub const NONE: Limits = Limits { lower: Limits::UNUSED, upper: Limits::UNUSED };
    /// Those of clock 0.
    pub const ZERO: Limits = Limits { lower: 0, upper: 0 };

    #[inline]
    pub fn max(self, other: Limits) -> Limits {
        Limits { lower: self.lower.max(other.lower), upper: self.upper.max(other.upper) }
    }

    pub fn largest(self) -> i32 {
        self.lower.max(self.upper)
    }

    /// The limits under which simulation works both ways.
    pub fn both(self) -> Limits {
        Limits { lower: self.largest(), upper: self.largest() }
    }
}

/// The size of a signature's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    One = 1,
    Two = 2,
    Four = 4,
    Eight = 8,
}

macro_rules! by_width {
    ($width:expr, $function:ident::<_ $(, $rest:ty)?>($($argument:expr),*)) => {
        match $width {
            Width::One => $function::<i8 $(, $rest)?>($($argument),*),
            Width::Two => $function::<i16 $(, $rest)?>($($argument),*),
            Width::Four => $function::<i32 $(, $rest)?>($($argument),*),
            Width::Eight => $function::<i64 $(, $rest)?>($($argument),*),
        }
    };
}

/// Writes, reads and compares the signatures of one model.
#[derive(Debug)]
pub struct Codec<T> {
    width: Width,
    /// For each column, the threshold of a row whose `L` is 0.
    caps: Vec<Lanes<T>>,
}

impl Width {
    /// The narrowest that fits when no limit is above `largest`.
    pub fn fitting(largest: i32) -> Width {
        let top = 2 * i64::from(largest) + 2;
        let fits = |width: &Width| top < 1 << (8 * *width as u32 - 1);
        [Width::One, Width::Two, Width::Four].into_iter().find(fits).unwrap_or(Width::Eight)
    }

    /// The length of a signature under these limits.
    #[inline]
    pub fn blocks(self, limits: &[Limits]) -> usize {
        let rows = limits.iter().filter(|limit| limit.lower != Limits::UNUSED).count();
        (rows * limits.len() * self as usize).div_ceil(size_of::<Block>())
    }

    /// Says which signature of `list` covers `new`, trying the last first. If none does, `covers` gets
    /// the positions of those that `new` covers, in falling order.
    #[inline]
    pub fn compare(self, new: &[Block], list: &[Block], covers: &mut Vec<usize>) -> Option<usize> {
        covers.clear();
        by_width!(self, compare::<_>(new, list, covers))
    }
}

impl<T: Cell> Codec<T> {
    pub fn new(width: Width) -> Codec<T> {
        Codec { width, caps: Vec::new() }
    }

    /// Replaces `signature` by that of `zone`. `limits` has an entry for each clock, clock 0 first.
    #[inline]
    pub fn write(&mut self, zone: &Zone<T>, limits: &[Limits], signature: &mut Vec<Block>) {
        let blocks = self.width.blocks(limits);
        // Rows are written as whole vectors, the last of which can overhang.
        signature.clear();
        signature.resize(blocks + 2, Block::default());
        self.set_caps(limits, |x| zone.cell(0, x));
        by_width!(self.width, write::<_, T>(zone, limits, &self.caps, signature));
        signature.truncate(blocks);
    }

    /// Makes `zone` one that has this signature, and that includes every zone that has it.
    #[inline]
    pub fn read(&mut self, signature: &[Block], limits: &[Limits], zone: &mut Zone<T>) {
        zone.reshape(limits.len());
        by_width!(self.width, read::<_, T>(self, signature, limits, zone));
        zone.close();
    }

    #[inline(always)]
    fn set_caps(&mut self, limits: &[Limits], least: impl Fn(usize) -> T) {
        self.caps.clear();
        self.caps.resize(limits.len().div_ceil(LANES), [T::LOWEST; LANES]);
        for (x, (cap, limit)) in self.caps.as_flattened_mut().iter_mut().zip(limits).enumerate() {
            let matters = least(x).widen() > -2 * i64::from(limit.upper);
            *cap = if matters { (least(x) + T::ZERO) & !T::ZERO } else { T::LOWEST };
        }
    }
}

/// Whether `zone` simulates every value of its clocks, so that no other can cover it.
#[inline]
pub fn is_greatest<T: Cell>(zone: &Zone<T>, limits: &[Limits]) -> bool {
    rows::<T>(limits).all(|(y, lower)| {
        let least = if y == 0 { T::ZERO } else { lower + T::ZERO + T::ZERO };
        limits
            .iter()
            .enumerate()
            .all(|(x, limit)| zone.cell(y, x) >= least || x == y || limit.upper == Limits::UNUSED)
    })
}

/// The rows that a signature has, each with twice its `L`.
#[inline(always)]
fn rows<T: Cell>(limits: &[Limits]) -> impl Iterator<Item = (usize, T)> {
    let used = limits.iter().enumerate().filter(|(_, limit)| limit.lower != Limits::UNUSED);
    used.map(|(y, limit)| (y, T::narrow(2 * i64::from(limit.lower))))
}

vectorised! {
    fn write<N: Cell, T: Cell>(zone: &Zone<T>, limits: &[Limits], caps: &[Lanes<T>], signature: &mut [Block]) {
        let mut entries: &mut [N] = cast_slice_mut(signature);
        for (y, lower) in rows::<T>(limits) {
            for ((row, caps), into) in zone.row(y).iter().zip(caps).zip(entries.as_chunks_mut::<LANES>().0) {
                let (row, caps) = (*row, *caps);
                *into = std::array::from_fn(|lane| {
                    let threshold = row[lane].min(caps[lane].wrapping(lower));
                    N::narrow(if caps[lane] == T::LOWEST { N::LOWEST.widen() } else { threshold.widen() })
                });
                opaque();
            }
            entries = &mut entries[limits.len()..];
        }
    }
}

fn read<N: Cell, T: Cell>(codec: &mut Codec<T>, signature: &[Block], limits: &[Limits], zone: &mut Zone<T>) {
    let entries: &[N] = cast_slice(signature);
    for (x, limit) in limits.iter().enumerate() {
        let least = match entries[x] {
            entry if entry != N::LOWEST => entry.widen(),
            _ => (-2 * i64::from(limit.upper)).min(1),
        };
        zone.set(0, x, T::narrow(least));
    }
    codec.set_caps(limits, |x| zone.cell(0, x));
    for ((y, lower), entries) in rows::<T>(limits).zip(entries.chunks_exact(limits.len())).skip(1) {
        let cells = zone.row_mut(y).as_flattened_mut().iter_mut();
        for ((cell, entry), &cap) in cells.zip(entries).zip(codec.caps.as_flattened()) {
            let entry = T::narrow(entry.widen());
            *cell = if cap != T::LOWEST && entry < cap.wrapping(lower) { entry } else { T::NONE };
        }
    }
    (0..limits.len()).for_each(|x| zone.set(x, x, T::ZERO));
}

/// Whether any entry of `new` is above, and whether any is below, its counterpart.
#[inline(always)]
fn differs<N: Cell>(new: &Block, old: &Block) -> (bool, bool) {
    let pairs = || cast_slice::<u64, N>(new).iter().zip(cast_slice::<u64, N>(old));
    (
        pairs().fold(false, |any, (new, old)| any | (new > old)),
        pairs().fold(false, |any, (new, old)| any | (new < old)),
    )
}

vectorised! {
    fn compare<N: Cell>(new: &[Block], mut list: &[Block], covers: &mut Vec<usize>) -> Option<usize> {
        'list: while let Some(start) = list.len().checked_sub(new.len()) {
            let old = &list[start..];
            list = &list[..start];
            let (mut above, mut below) = (false, false);
            for (new, old) in new.iter().zip(old) {
                let here = differs::<N>(new, old);
                (above, below) = (above | here.0, below | here.1);
                if above & below {
                    continue 'list;
                }
            }
            if !above {
                return Some(start / new.len());
            }
            covers.push(start / new.len());
        }
        None
    }
}
