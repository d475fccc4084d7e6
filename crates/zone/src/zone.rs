//! Zones as closed difference-bound matrices (Bengtsson and Yi, "Timed Automata: Semantics, Algorithms and Tools").

use crate::kernel::{self, LANES, Lanes};
use crate::{Bound, Cell};

/// A convex set of clock values that is not empty. Clock 0 is the constant zero, and entry `(x, y)` is the
/// tightest bound on `x - y`.
///
/// The caller chooses a `T` in which twice any sum of its constants fits. After a method has said that the
/// zone is empty, it must be overwritten before it is used again.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Zone<T> {
    dimension: usize,
    /// Vectors in a row. The lanes past `dimension` hold no bound.
    width: usize,
    rows: Vec<Lanes<T>>,
}

/// Where a clock's new value comes from: `clock + offset` in the old zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub clock: usize,
    pub offset: i64,
}

/// An upper bound for each clock of a zone. They are applied together, at the cost of one.
#[derive(Debug, Default)]
pub struct Ceilings<T>(Vec<Lanes<T>>);

impl<T: Cell> Ceilings<T> {
    /// Starts with no bound on any clock of `zone`.
    #[inline]
    pub fn clear(&mut self, zone: &Zone<T>) {
        self.0.clear();
        self.0.resize(zone.width, [T::NONE; LANES]);
    }

    #[inline]
    pub fn lower(&mut self, clock: usize, bound: Bound) {
        let ceiling = &mut self.0.as_flattened_mut()[clock];
        *ceiling = bound.pack::<T>().min(*ceiling);
    }
}

impl<T: Cell> Clone for Zone<T> {
    fn clone(&self) -> Self {
        Zone { rows: self.rows.clone(), ..*self }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        (self.dimension, self.width) = (source.dimension, source.width);
        self.rows.clone_from(&source.rows);
    }
}

impl<T: Cell> Zone<T> {
    /// All clocks at zero. `dimension` counts clock 0.
    pub fn zero(dimension: usize) -> Zone<T> {
        Zone::from_fn(dimension, |_, _| Bound::ZERO)
    }

    /// Every value of the clocks.
    pub fn universe(dimension: usize) -> Zone<T> {
        Zone::from_fn(dimension, |x, y| if x == 0 || x == y { Bound::ZERO } else { Bound::NONE })
    }

    /// The zone whose entries `bound` gives. They must be closed.
    pub fn from_fn(dimension: usize, mut bound: impl FnMut(usize, usize) -> Bound) -> Zone<T> {
        let mut zone = Zone::default();
        zone.reshape(dimension);
        for x in 0..dimension {
            (0..dimension).for_each(|y| zone.set(x, y, bound(x, y).pack()));
        }
        zone
    }

    #[inline]
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The bound on `x - y`.
    #[inline]
    pub fn get(&self, x: usize, y: usize) -> Bound {
        Bound::unpack(self.cell(x, y))
    }

    /// Every finite bound between two different clocks.
    pub fn bounds(&self) -> impl Iterator<Item = (usize, usize, Bound)> {
        let pairs = (0..self.dimension).flat_map(|x| (0..self.dimension).map(move |y| (x, y)));
        pairs.map(|(x, y)| (x, y, self.get(x, y))).filter(|&(x, y, bound)| x != y && bound != Bound::NONE)
    }

    /// Whether `x - y` is within `bound` somewhere in the zone.
    #[inline]
    pub fn admits(&self, x: usize, y: usize, bound: Bound) -> bool {
        bound + self.get(y, x) >= Bound::ZERO
    }

    /// Whether `x - y` is within `bound` everywhere in the zone.
    #[inline]
    pub fn implies(&self, x: usize, y: usize, bound: Bound) -> bool {
        self.get(x, y) <= bound
    }

    /// Keeps the values at which `x - y` is within `bound`. If there are none, it changes nothing and says so.
    #[inline]
    #[must_use]
    pub fn constrain(&mut self, x: usize, y: usize, bound: Bound) -> bool {
        if self.implies(x, y, bound) {
            return true;
        }
        if !self.admits(x, y, bound) {
            return false;
        }
        kernel::tighten(&mut self.rows, self.width, x, y, bound.pack());
        true
    }

    /// Keeps the values that `other` has too, and says whether there are any.
    #[must_use]
    pub fn intersect(&mut self, other: &Zone<T>) -> bool {
        other.bounds().all(|(x, y, bound)| self.constrain(x, y, bound))
    }

    pub fn includes(&self, other: &Zone<T>) -> bool {
        self.rows.as_flattened().iter().zip(other.rows.as_flattened()).all(|(mine, theirs)| mine >= theirs)
    }

    /// Adds every value that some delay leads to.
    pub fn delay(&mut self) {
        self.delay_from(0);
    }

    /// Lets time pass for the clocks that are measured from `zero`, in a zone that has several such clocks.
    pub fn delay_from(&mut self, zero: usize) {
        (0..self.dimension).filter(|&x| x != zero).for_each(|x| self.set(x, zero, T::NONE));
    }

    /// Becomes the part of `local` in which its first `zeros` clocks are equal, with those merged into clock 0,
    /// and says whether there is such a part.
    #[must_use]
    pub fn synchronise(&mut self, local: &Zone<T>, zeros: usize) -> bool {
        let least = |row: &[T]| row[..zeros].iter().copied().fold(T::NONE, T::min);
        self.reshape(local.dimension - zeros + 1);
        for x in 0..local.dimension {
            let from = &local.row(x).as_flattened()[..local.dimension];
            let into = self.row_mut((x + 1).saturating_sub(zeros)).as_flattened_mut();
            into[0] = into[0].min(least(from));
            into[1..].iter_mut().zip(&from[zeros..]).for_each(|(cell, &bound)| *cell = bound.min(*cell));
        }
        let consistent = self.cell(0, 0) >= T::ZERO;
        if consistent {
            kernel::tighten(&mut self.rows, self.width, 0, 0, T::ZERO);
        }
        consistent
    }

    /// The size of the largest constant in the zone.
    pub fn magnitude(&self) -> i64 {
        let finite =
            self.rows.as_flattened().iter().map(|&cell| if cell == T::NONE { T::ZERO } else { cell });
        let (least, most) =
            finite.fold((T::ZERO, T::ZERO), |(least, most), cell| (least.min(cell), most.max(cell)));
        most.widen().max(-least.widen()) / 2
    }

    /// The matrix as it lies in memory, which [`Zone::set_cells`] takes back.
    pub fn cells(&self) -> &[T] {
        self.rows.as_flattened()
    }

    pub fn set_cells(&mut self, dimension: usize, cells: &[T]) {
        self.reshape(dimension);
        self.rows.as_flattened_mut().copy_from_slice(cells);
    }

    /// Lets time pass while each clock stays within its ceiling. Each must be within it somewhere now.
    #[inline]
    pub fn delay_within(&mut self, ceilings: &Ceilings<T>) {
        kernel::limit(&mut self.rows, &ceilings.0, true);
    }

    /// Like [`Zone::delay_within`], but no time passes.
    #[inline]
    pub fn keep_within(&mut self, ceilings: &Ceilings<T>) {
        kernel::limit(&mut self.rows, &ceilings.0, false);
    }

    /// Adds every value from which some delay leads into the zone.
    pub fn rewind(&mut self) {
        for y in 1..self.dimension {
            let lowest = (1..self.dimension).map(|x| self.cell(x, y)).fold(T::ZERO, T::min);
            self.set(0, y, lowest);
        }
    }

    /// `x = from + offset`. With clock 0 as `from`, this resets `x`.
    #[inline]
    pub fn assign(&mut self, x: usize, from: usize, offset: i64) {
        let (ahead, behind) = (Bound::at_most(offset).pack::<T>(), Bound::at_most(-offset).pack::<T>());
        kernel::assign(&mut self.rows, self.width, x, from, ahead, behind);
    }

    /// Forgets the value of `x`.
    pub fn free(&mut self, x: usize) {
        for y in (0..self.dimension).filter(|&y| y != x) {
            self.set(x, y, T::NONE);
            self.set(y, x, self.cell(y, 0));
        }
    }

    /// Lets `x` alone grow without limit.
    pub fn release(&mut self, x: usize) {
        let dimension = self.dimension;
        let row = self.row_mut(x).as_flattened_mut();
        row[..dimension].fill(T::NONE);
        row[x] = T::ZERO;
    }

    /// Becomes `source` with its clocks reset, copied, dropped and reordered in one step: clock `x` gets
    /// the value of `origins[x]`.
    #[inline]
    pub fn gather(&mut self, source: &Zone<T>, origins: &[Origin]) {
        self.reshape(origins.len());
        let (cells, stride) = (source.rows.as_flattened(), source.width * LANES);
        for (row, origin) in self.rows.as_flattened_mut().chunks_exact_mut(self.width * LANES).zip(origins) {
            let from = &cells[origin.clock * stride..][..stride];
            row.iter_mut().zip(origins).for_each(|(cell, other)| *cell = from[other.clock]);
        }
        for (x, origin) in origins.iter().enumerate().filter(|(_, origin)| origin.offset != 0) {
            self.assign(x, x, origin.offset);
        }
    }

    /// Sets the size and removes every bound. The zone is not closed until its entries are set.
    #[inline]
    pub(crate) fn reshape(&mut self, dimension: usize) {
        (self.dimension, self.width) = (dimension, dimension.div_ceil(LANES));
        self.rows.clear();
        self.rows.resize(dimension * self.width, [T::NONE; LANES]);
    }

    pub(crate) fn close(&mut self) {
        kernel::close(&mut self.rows, self.width, self.dimension);
    }

    #[inline(always)]
    pub(crate) fn row(&self, x: usize) -> &[Lanes<T>] {
        &self.rows[x * self.width..][..self.width]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, x: usize) -> &mut [Lanes<T>] {
        &mut self.rows[x * self.width..][..self.width]
    }

    #[inline(always)]
    pub(crate) fn cell(&self, x: usize, y: usize) -> T {
        self.rows.as_flattened()[x * self.width * LANES + y]
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, x: usize, y: usize, cell: T) {
        self.rows.as_flattened_mut()[x * self.width * LANES + y] = cell;
    }
}
