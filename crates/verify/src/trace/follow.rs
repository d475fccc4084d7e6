//! Follows a route with exact zones, to collect what its times must satisfy.

use wireproof_engine::{Fault, Move, Moves, Part, Reset};
use wireproof_zone::Cell;

use super::Route;
use crate::graph::{Difference, Formula, Space, Symbolic, Timed};

/// What holds while the system is in one discrete state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stay {
    pub invariant: Vec<Difference>,
    /// No time passes.
    pub still: bool,
}

/// One move, or with no parts a moment between moves at which something must hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Leg {
    pub parts: Vec<Part>,
    pub guard: Vec<Difference>,
    pub resets: Vec<Reset>,
    /// What must hold on arrival.
    pub entry: Vec<Difference>,
    pub stay: Stay,
}

/// A route with its constraints. The first leg has no parts, and enters the initial state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Path {
    pub start: Vec<usize>,
    pub legs: Vec<Leg>,
    /// What must hold at the last moment.
    pub end: Vec<Difference>,
}

#[derive(Clone, Copy)]
pub(crate) enum Goal<'g> {
    Target(&'g Formula),
    /// A fault in the model's code, or in this formula's.
    Fault(Option<&'g Formula>),
}

/// A path that ends at a goal.
pub(crate) struct Arrival {
    pub path: Path,
    /// The fault, and the move that runs into it if it is in a move.
    pub fault: Option<(Box<Fault>, Vec<Part>)>,
}

impl Path {
    pub fn route(&self) -> Route {
        let moves = self.legs.iter().filter(|leg| !leg.parts.is_empty()).map(|leg| leg.parts.clone());
        Route { start: self.start.clone(), moves: moves.collect() }
    }
}

impl<T: Cell> Symbolic<'_, T> {
    pub(crate) fn stay(&mut self) -> Result<Stay, Box<Fault>> {
        let invariant = self.stepper.invariant()?.unwrap_or_default().iter().map(Difference::from).collect();
        Ok(Stay { invariant, still: self.stepper.is_urgent()? })
    }

    /// The leg of the move that was just taken.
    pub(crate) fn leg(&mut self, moves: &Moves, of: Move) -> Result<Leg, Box<Fault>> {
        Ok(Leg {
            parts: self.space.program.parts(moves, of),
            guard: moves.guard(of).iter().map(Difference::from).collect(),
            resets: self.stepper.resets().to_vec(),
            entry: Vec::new(),
            stay: self.stay()?,
        })
    }
}

/// An abstraction gives edges more binders than they have, after their own.
fn matches(real: &[Part], planned: &[Part]) -> bool {
    let same = |(real, planned): (&Part, &Part)| {
        (real.process, real.edge) == (planned.process, planned.edge)
            && planned.binders.starts_with(&real.binders)
    };
    real.len() == planned.len() && real.iter().zip(planned).all(same)
}

/// Offers `accept` each state along `route`, with the path to it, until it gives a result. Where the clocks
/// split a move into cases, all are tried.
pub(crate) fn follow<R>(
    space: &Space,
    route: &Route,
    accept: impl FnMut(&mut Symbolic<i64>, &Timed<i64>, &Path) -> Option<R>,
) -> Option<R> {
    walk(space, route, false, accept)
}

/// With `lenient`, a move that cannot be taken is left out.
fn walk<R>(
    space: &Space,
    route: &Route,
    lenient: bool,
    mut accept: impl FnMut(&mut Symbolic<i64>, &Timed<i64>, &Path) -> Option<R>,
) -> Option<R> {
    let (mut symbolic, mut moves) = (Symbolic::<i64>::new(space, false), Moves::default());
    let (mut state, mut timed) = (symbolic.stepper.state().to_vec(), symbolic.timed());
    state.iter_mut().zip(&route.start).for_each(|(cell, &location)| *cell = location as i32);
    symbolic.enter(&state, &mut timed, true).ok().filter(|&valid| valid)?;
    let mut open = vec![(0, 0, state, timed, Leg { stay: symbolic.stay().ok()?, ..Leg::default() })];
    let mut path = Path { start: route.start.clone(), ..Path::default() };
    while let Some((depth, position, state, timed, leg)) = open.pop() {
        path.legs.truncate(depth);
        path.legs.push(leg);
        symbolic.stepper.load(&state);
        if let Some(result) = accept(&mut symbolic, &timed, &path) {
            return Some(result);
        }
        if position == route.moves.len() || symbolic.list(&timed, &mut moves).is_err() {
            continue;
        }
        let (rules, others) = (&space.network().rules, open.len());
        for (position, planned) in route.moves.iter().enumerate().skip(position) {
            for &of in moves.list() {
                let likely =
                    moves.rules(of).zip(planned).all(|(rule, part)| rules[rule].process == part.process);
                if !likely || !matches(&space.program.parts(&moves, of), planned) {
                    continue;
                }
                let mut next = timed.clone();
                if symbolic.advance(&timed, &moves, of, &mut next, true) == Ok(true) {
                    let (leg, state) = (symbolic.leg(&moves, of), symbolic.stepper.state());
                    open.extend(leg.map(|leg| (depth + 1, position + 1, state.to_vec(), next, leg)));
                    symbolic.stepper.undo();
                }
            }
            if !lenient || open.len() > others {
                break;
            }
        }
        open.drain(..if lenient { open.len().saturating_sub(1) } else { 0 });
    }
    None
}

/// The first point along `route` at which `goal` is met. With `lenient`, moves that cannot be taken are left out.
pub(crate) fn reach(space: &Space, route: &Route, goal: Goal, lenient: bool) -> Option<Arrival> {
    let mut moves = Moves::default();
    walk(space, route, lenient, |symbolic, timed, path| {
        let arrival = |end, fault| Some(Arrival { path: Path { end, ..path.clone() }, fault });
        let mut holds = |formula: &Formula| {
            if formula.mentions_deadlock() {
                symbolic.list(timed, &mut moves)?;
            }
            symbolic.satisfying(formula, &timed.layout, &timed.zone, &moves)
        };
        match goal {
            Goal::Target(formula) if formula.is_timed() => {
                arrival(timed.layout.differences(holds(formula).ok()?.first()?), None)
            }
            Goal::Target(formula) => holds(formula).ok()?.first().and_then(|_| arrival(Vec::new(), None)),
            Goal::Fault(Some(formula)) => arrival(Vec::new(), Some((holds(formula).err()?, Vec::new()))),
            Goal::Fault(None) => {
                if let Err(fault) = symbolic.list(timed, &mut moves) {
                    return arrival(Vec::new(), Some((fault, Vec::new())));
                }
                let mut next = timed.clone();
                moves.list().iter().find_map(|&of| {
                    match symbolic.advance(timed, &moves, of, &mut next, true) {
                        Ok(taken) => {
                            taken.then(|| symbolic.stepper.undo());
                            None
                        }
                        Err(fault) => {
                            let guard = moves.guard(of).iter().map(Difference::from).collect();
                            arrival(guard, Some((fault, space.program.parts(&moves, of))))
                        }
                    }
                })
            }
        }
    })
}
