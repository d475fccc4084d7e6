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
    /// Lets time pass in a closed matrix while each `x <= bound` of `limits` holds, as it does somewhere now.
    pub(crate) fn delay<T: Cell>(rows: &mut [Lanes<T>], width: usize, limits: &[(usize, T)]) {
        let (zero, mut rest) = rows.split_at_mut(width);
        while let Some((row, later)) = rest.split_at_mut_checked(width) {
            let most = limits.iter().fold(T::NONE, |most, &(x, bound)| most.min(bound.plus(at(row, x))));
            if most < row[0][0] {
                relax(row, most, zero);
            }
            row[0][0] = most;
            rest = later;
        }
    }
}
