//! The loops over a matrix. Rows are padded to whole vectors, so no loop has a remainder.

use crate::Cell;

pub(crate) const LANES: usize = 8;

pub(crate) type Lanes<T> = [T; LANES];

/// `row = min(row, via + through)`
#[inline(always)]
fn relax<T: Cell>(row: &mut [Lanes<T>], via: T, through: &[Lanes<T>]) {
    for (row, through) in row.iter_mut().zip(through) {
        let (old, through) = (*row, *through);
        *row = std::array::from_fn(|lane| old[lane].min(via.plus(through[lane])));
        opaque();
    }
}

/// Keeps the compiler from vectorising across the chunks of a row, which are vectors already.
#[inline(always)]
pub(crate) fn opaque() {
    std::hint::black_box(());
}

#[inline(always)]
fn at<T: Cell>(row: &[Lanes<T>], column: usize) -> T {
    row.as_flattened()[column]
}

/// Improves every path by way of `from -> to` at cost `step`. Row `to` itself cannot improve.
#[inline(always)]
fn route<T: Cell>(rows: &mut [Lanes<T>], width: usize, from: usize, step: T, to: usize) {
    let (before, rest) = rows.split_at_mut(to * width);
    let (through, after) = rest.split_at_mut(width);
    for mut part in [before, after] {
        while let Some((row, rest)) = part.split_at_mut_checked(width) {
            let via = step.plus(at(row, from));
            if via != T::NONE && (from == to || via < at(row, to)) {
                relax(row, via, through);
            }
            part = rest;
        }
    }
}

vectorised! {
    /// Adds `x - y <= bound` to a closed matrix that it does not empty, and keeps it closed.
    pub(crate) fn tighten<T: Cell>(rows: &mut [Lanes<T>], width: usize, x: usize, y: usize, bound: T) {
        route(rows, width, x, bound, y);
    }
}

vectorised! {
    /// Floyd and Warshall's closure of a matrix that is not empty.
    pub(crate) fn close<T: Cell>(rows: &mut [Lanes<T>], width: usize, dimension: usize) {
        for pivot in 0..dimension {
            route(rows, width, pivot, T::ZERO, pivot);
        }
    }
}

vectorised! {
    /// Bounds each clock of a closed matrix by its ceiling, which leaves it some value. With `delay`, time
    /// passes first.
    pub(crate) fn limit<T: Cell>(rows: &mut [Lanes<T>], ceilings: &[Lanes<T>], delay: bool) {
        let (zero, mut rest) = rows.split_at_mut(ceilings.len());
        while let Some((row, later)) = rest.split_at_mut_checked(ceilings.len()) {
            let mut most = [T::NONE; LANES];
            for (row, ceilings) in row.iter().zip(ceilings) {
                let (row, ceilings) = (*row, *ceilings);
                most = std::array::from_fn(|lane| {
                    most[lane].min(if row[lane] == T::NONE { T::NONE } else { row[lane].plus(ceilings[lane]) })
                });
                opaque();
            }
            let most = most.into_iter().fold(T::NONE, T::min);
            if most < row[0][0] {
                relax(row, most, zero);
            } else if delay {
                row[0][0] = most;
            }
            rest = later;
        }
    }
}

vectorised! {
    /// Gives `x` the row and column of `from`, moved by an offset whose bounds are `ahead` and `behind`.
    pub(crate) fn assign<T: Cell>(rows: &mut [Lanes<T>], width: usize, x: usize, from: usize, ahead: T, behind: T) {
        for chunk in 0..width {
            let source = rows[from * width + chunk];
            rows[x * width + chunk] = std::array::from_fn(|lane| ahead.plus(source[lane]));
            opaque();
        }
        let mut rest = rows.as_flattened_mut();
        while let Some((row, later)) = rest.split_at_mut_checked(width * LANES) {
            row[x] = behind.plus(row[from]);
            rest = later;
        }
    }
}
