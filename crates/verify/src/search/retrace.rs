//! From a stored state back to the moves that lead to it. The store keeps only each state's parent and
//! ordinal, so the expansions along the way are done again.

use std::ops::ControlFlow;

use wireproof_zone::Cell;

use super::{Hit, Passed};
use crate::graph::{Batch, Explorer, Link, Mode, Space, Visit};
use crate::trace::{Route, in_time_order};

impl Hit {
    pub fn route<T: Cell>(self, space: &Space, mode: Mode, stores: &[Passed<T>]) -> Route {
        match self {
            Hit::Walked(route) => route,
            Hit::Stored(last) => {
                let parent =
                    |link: &Link| link.partition().map(|partition| stores[partition].link(link.node));
                let links: Vec<Link> = std::iter::successors(Some(last), parent).collect();
                let route = retrace::<T>(space, mode, links.into_iter().rev());
                if mode.local { in_time_order(space, route) } else { route }
            }
        }
    }
}

fn retrace<T: Cell>(space: &Space, mode: Mode, links: impl Iterator<Item = Link>) -> Route {
    let (mut explorer, mut reached) = (Explorer::<T>::new(space, mode), Batch::default());
    let mut route = Route::default();
    // The renamings that lead from the real state to the stored one.
    let mut swaps: Vec<usize> = Vec::new();
    for link in links {
        let source = std::mem::take(&mut reached);
        let Route { start, moves } = &mut route;
        let mut visit = |explorer: &mut Explorer<T>, visit: Visit| {
            if explorer.ordinal < link.ordinal() {
                return ControlFlow::Continue(());
            }
            let (Visit::Inside(depth) | Visit::Beyond(depth)) = visit;
            for frame in &explorer.frames[..depth] {
                let of = frame.taken.expect("each frame above a state has taken a move");
                let parts = space.program.parts(&frame.moves, of);
                moves.push(match &space.symmetry {
                    Some(symmetry) if !swaps.is_empty() => {
                        symmetry.undo(space.network(), &swaps, frame.moves.rules(of).zip(parts).collect())
                    }
                    _ => parts,
                });
            }
            if let Visit::Beyond(_) = visit {
                reached.push(explorer.pack(depth), link);
                swaps.extend(explorer.canonical.iter().flat_map(|canonical| &canonical.swaps));
            }
            ControlFlow::Break(())
        };
        // A fault is what the route is being sought for.
        match source.iter().next() {
            Some((state, _)) => {
                explorer.load(state);
                let _ = explorer.expand(&mut visit);
            }
            None => {
                let state =
                    space.program.initial_states().nth(link.node as usize).expect("it was numbered so");
                *start = state[..space.network().automata.len()]
                    .iter()
                    .map(|&location| location as usize)
                    .collect();
                let _ = explorer.start(&state, &mut visit);
            }
        }
    }
    route
}
