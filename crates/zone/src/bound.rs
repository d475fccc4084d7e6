//! Upper bounds on the difference of two clocks.

use std::fmt::Debug;
use std::hash::Hash;
use std::ops::{Add, BitAnd, BitOr, Not, Sub};

/// `< value`, `<= value`, or no bound. A smaller bound is a tighter one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound(i64);

impl Bound {
    pub const NONE: Bound = Bound(i64::MAX);
    /// `<= 0`
    pub const ZERO: Bound = Bound(1);

    #[inline]
    pub const fn new(value: i64, strict: bool) -> Bound {
        Bound(value * 2 + !strict as i64)
    }

    #[inline]
    pub const fn at_most(value: i64) -> Bound {
        Bound::new(value, false)
    }

    #[inline]
    pub const fn below(value: i64) -> Bound {
        Bound::new(value, true)
    }

    /// `None` for no bound.
    #[inline]
    pub fn value(self) -> Option<i64> {
        (self != Bound::NONE).then_some(self.0 >> 1)
    }

    #[inline]
    pub fn is_strict(self) -> bool {
        self.0 & 1 == 0
    }

    /// The bound on `y - x` that holds exactly where this bound on `x - y` does not.
    #[inline]
    pub fn complement(self) -> Bound {
        debug_assert!(self != Bound::NONE);
        Bound(1 - self.0)
    }

    /// The same bound with `<=` for `<`.
    pub fn closed(self) -> Bound {
        Bound(self.0 | 1)
    }

    #[inline]
    pub(crate) fn pack<T: Cell>(self) -> T {
        if self == Bound::NONE { T::NONE } else { T::narrow(self.0) }
    }

    #[inline]
    pub(crate) fn unpack<T: Cell>(cell: T) -> Bound {
        if cell == T::NONE { Bound::NONE } else { Bound(cell.widen()) }
    }
}

impl Add for Bound {
    type Output = Bound;

    #[inline]
    fn add(self, other: Bound) -> Bound {
        if self == Bound::NONE { self } else { Bound(self.0.plus(other.0)) }
    }
}

/// An integer that holds a bound: twice its value, plus one if it is not strict.
pub trait Cell:
    bytemuck::Pod
    + Ord
    + Hash
    + Debug
    + Default
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Not<Output = Self>
{
    const NONE: Self;
    const LOWEST: Self;
    /// `<= 0`
    const ZERO: Self;

    fn narrow(wide: i64) -> Self;
    fn widen(self) -> i64;
    fn wrapping(self, other: Self) -> Self;

    /// The sum of two bounds, of which `self` is finite.
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let sum = self.wrapping(other).wrapping(Self::default() - ((self | other) & Self::ZERO));
        if other == Self::NONE { other } else { sum }
    }
}

macro_rules! cells {
    ($($integer:ty),*) => {$(
        impl Cell for $integer {
            const NONE: Self = Self::MAX;
            const LOWEST: Self = Self::MIN;
            const ZERO: Self = 1;

            #[inline(always)]
            fn narrow(wide: i64) -> Self {
                wide as Self
            }

            #[inline(always)]
            fn widen(self) -> i64 {
                self as i64
            }

            #[inline(always)]
            fn wrapping(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
        }
    )*};
}

cells!(i8, i16, i32, i64);
