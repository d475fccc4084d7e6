//! Exact times for a path. A clock's value is the time since it was set, so every constraint on clocks is a
//! bound on the difference between the times of two steps, and the earliest solution is a longest-path problem.

use wireproof_engine::{Moves, Reset};
use wireproof_zone::Bound;

use super::{Path, Route};
use crate::graph::{Difference, Space, Symbolic};

/// Whole units, then a number of arbitrarily small steps that strict bounds ask for.
type Time = (i64, i64);

struct Timeline {
    /// `first - second` is within the bound.
    bounds: Vec<(usize, usize, Bound)>,
    /// For each clock, the moment at which it would have read the offset.
    origins: Vec<(usize, i64)>,
}

impl Timeline {
    fn new(clocks: usize) -> Timeline {
        Timeline { bounds: Vec::new(), origins: vec![(0, 0); clocks] }
    }

    /// `later` follows `earlier`, at once if `still`.
    fn order(&mut self, earlier: usize, later: usize, still: bool) {
        self.bounds.push((earlier, later, Bound::ZERO));
        self.bounds.extend(still.then_some((later, earlier, Bound::ZERO)));
    }

    fn require<'d>(&mut self, now: usize, differences: impl IntoIterator<Item = &'d Difference>) {
        self.origins[0] = (now, 0);
        for difference in differences {
            let (left, right) =
                (self.origins[difference.left as usize], self.origins[difference.right as usize]);
            self.bounds.push((right.0, left.0, difference.bound + Bound::at_most(right.1 - left.1)));
        }
    }

    fn set(&mut self, now: usize, resets: &[Reset]) {
        self.origins[0] = (now, 0);
        for reset in resets {
            let (moment, offset) = self.origins[reset.from as usize];
            self.origins[reset.clock as usize] = (moment, offset + i64::from(reset.value));
        }
    }

    /// The earliest time of each moment, with moment 0 at time 0.
    fn solve(&self, moments: usize) -> Option<Vec<Time>> {
        let mut times = vec![(0, 0); moments];
        for _ in 0..=moments {
            let mut changed = false;
            for &(first, second, bound) in self.bounds.iter().chain(self.bounds.iter().rev()) {
                let least = (times[first].0 - bound.value()?, times[first].1 + i64::from(bound.is_strict()));
                changed |= times[second] < least;
                times[second] = times[second].max(least);
            }
            if !changed || times[0] != (0, 0) {
                return (!changed).then_some(times);
            }
        }
        None
    }
}

/// The time of each leg of a path, and then of its end.
pub(crate) struct Schedule {
    /// In one unit of the model's time. All times are even.
    pub ticks: i64,
    pub times: Vec<i64>,
}

/// With `takes_time`, some time must pass between that leg and the last.
pub(crate) fn schedule(path: &Path, clocks: usize, takes_time: Option<usize>) -> Option<Schedule> {
    let mut timeline = Timeline::new(clocks);
    for (now, leg) in path.legs.iter().enumerate() {
        timeline.require(now, &leg.guard);
        timeline.set(now, &leg.resets);
        timeline.require(now, leg.entry.iter().chain(&leg.stay.invariant));
        timeline.require(now + 1, &leg.stay.invariant);
        timeline.order(now, now + 1, leg.stay.still);
    }
    timeline.require(path.legs.len(), &path.end);
    timeline.bounds.extend(takes_time.map(|first| (first, path.legs.len() - 1, Bound::below(0))));
    let times = timeline.solve(path.legs.len() + 1)?;
    let most = times.iter().map(|time| time.1).max().unwrap_or(0);
    let ticks = 2 * 10i64.pow((most + 1).ilog10() + 1);
    let times = times.into_iter().map(|(whole, steps)| whole.checked_mul(ticks)?.checked_add(2 * steps));
    Some(Schedule { ticks, times: times.collect::<Option<_>>()? })
}

/// Puts the moves of a search under local time in an order in which one global time allows them.
pub(crate) fn in_time_order(space: &Space, route: Route) -> Route {
    match local_times(space, &route) {
        Some(times) => {
            let mut moves: Vec<_> = times[1..].iter().zip(route.moves).collect();
            moves.sort_by_key(|(time, _)| **time);
            Route { start: route.start, moves: moves.into_iter().map(|(_, parts)| parts).collect() }
        }
        None => route,
    }
}

fn local_times(space: &Space, route: &Route) -> Option<Vec<Time>> {
    let (groups, network) = (space.groups.as_ref()?, space.network());
    let (mut symbolic, mut moves) = (Symbolic::<i64>::new(space, false), Moves::default());
    symbolic
        .stepper
        .state_mut()
        .iter_mut()
        .zip(&route.start)
        .for_each(|(cell, &location)| *cell = location as i32);
    let (mut timeline, mut latest) = (Timeline::new(network.clocks), vec![0; groups.count]);
    for (now, parts) in (1..).zip(route.moves.iter().map(Some).chain([None])) {
        let moving: Vec<usize> = match parts {
            Some(parts) => parts.iter().map(|part| groups.of_process[part.process]).collect(),
            None => (0..groups.count).collect(),
        };
        let invariant = symbolic.stay().ok()?.invariant;
        for &group in &moving {
            let own = || {
                invariant.iter().filter(|test| groups.of_clock[test.left.max(test.right) as usize] == group)
            };
            timeline.require(latest[group], own());
            timeline.require(now, own());
            timeline.order(latest[group], now, !groups.waits(group, network, symbolic.stepper.state()));
        }
        moving.iter().for_each(|&group| latest[group] = now);
        let Some(parts) = parts else { break };
        symbolic.list_all(&mut moves).ok()?;
        let &of = moves.list().iter().find(|&&of| space.program.parts(&moves, of) == *parts)?;
        symbolic.stepper.fire(&moves, of).ok()?;
        let leg = symbolic.leg(&moves, of).ok()?;
        timeline.require(now, &leg.guard);
        timeline.set(now, &leg.resets);
    }
    timeline.solve(route.moves.len() + 2)
}
