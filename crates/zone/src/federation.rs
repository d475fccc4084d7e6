//! Sets of clock values that are not convex, as lists of zones.

use crate::{Bound, Cell, Zone};

/// Appends the parts of `zone` that break one of `bounds`. They do not overlap.
pub fn subtract<T: Cell>(
    zone: &Zone<T>,
    bounds: impl IntoIterator<Item = (usize, usize, Bound)>,
    parts: &mut Vec<Zone<T>>,
) {
    let first = parts.len();
    let mut inside = zone.clone();
    for (x, y, bound) in bounds {
        if inside.implies(x, y, bound) {
            continue;
        }
        let mut outside = inside.clone();
        if !inside.constrain(x, y, bound) {
            // Nothing is taken away, so there is no need to cut the zone up.
            parts.truncate(first);
            parts.push(zone.clone());
            return;
        }
        if outside.constrain(y, x, bound.complement()) {
            parts.push(outside);
        }
    }
}

/// The parts of `zones` that lie in none of `holes`.
pub fn subtract_all<T: Cell>(mut zones: Vec<Zone<T>>, holes: &[Zone<T>]) -> Vec<Zone<T>> {
    for hole in holes {
        for zone in std::mem::take(&mut zones) {
            if !hole.includes(&zone) {
                subtract(&zone, hole.bounds(), &mut zones);
            }
        }
    }
    zones
}
