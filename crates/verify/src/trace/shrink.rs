//! Removes the moves that a path does not need.

use std::time::{Duration, Instant};

use super::{Arrival, Goal, Route, reach};
use crate::graph::Space;

const PATIENCE: Duration = Duration::from_millis(400);

/// Tries leaving out runs of moves, from long ones down to single ones, for as long as that helps. The later
/// moves that depended on them go too.
pub(crate) fn shrink(space: &Space, mut best: Arrival, goal: Goal) -> Arrival {
    let (deadline, mut route) = (Instant::now() + PATIENCE, best.path.route());
    loop {
        let before = route.moves.len();
        let halves = std::iter::successors(Some(before / 2), |length| Some(length * 2 / 3))
            .take_while(|&length| length > 12);
        for length in halves.chain((1..=12).rev()) {
            let mut start = 0;
            while start + length <= route.moves.len() {
                if Instant::now() > deadline {
                    return best;
                }
                let moves = [&route.moves[..start], &route.moves[start + length..]].concat();
                match reach(space, &Route { start: route.start.clone(), moves }, goal, true) {
                    Some(shorter) => (route, best) = (shorter.path.route(), shorter),
                    None => start += length.div_ceil(12),
                }
            }
        }
        if route.moves.len() == before {
            return best;
        }
    }
}
