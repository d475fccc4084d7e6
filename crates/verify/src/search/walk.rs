//! Random walks beside the exhaustive search, for targets that lie too deep for it.
//!
//! A walk stores nothing. At each step it tries a few moves and takes the one after which the target looks
//! nearest. Walks differ in length and in how many moves they try, from one, which is a blind walk.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use fastrand::Rng;
use wireproof_engine::tree::{Automaton, Network, Node};
use wireproof_engine::{Fault, Move, Moves};
use wireproof_lang::model::Comparison;

use crate::graph::{Space, Symbolic, Timed};
use crate::trace::Route;

/// Walks start once a search has run this long.
const GRACE: Duration = Duration::from_millis(40);
/// The share of a thread's time that they get at first. It halves after 10 s, and again after 100 s.
const SHARE: f64 = 0.08;
const LONGEST: usize = 1 << 16;
const FAR: u32 = 1 << 16;

/// An estimate of the steps that it takes to make a property true.
enum Distance {
    /// From each location of the process.
    Location(usize, Vec<u32>),
    /// To a comparison of a position of the state with a constant.
    Value(usize, Comparison, i32),
    All(Vec<Distance>),
    Any(Vec<Distance>),
}

impl Distance {
    /// `sources` has, by process and location, the locations that lead there.
    fn new(network: &Network, sources: &[Vec<Vec<usize>>], node: &Node) -> Distance {
        let each = |list: &[Node]| list.iter().map(|node| Distance::new(network, sources, node)).collect();
        match node {
            Node::And(list) => Distance::All(each(list)),
            Node::Or(list) => Distance::Any(each(list)),
            Node::Compare(op, pair)
                if let (Some(address), Some(value)) = (pair[0].loaded(), pair[1].constant())
                    && network.memory.is_state(address) =>
            {
                let position = address as usize;
                let Some(automaton) = network.automata.get(position) else {
                    return Distance::Value(position, *op, value);
                };
                let mut steps: Vec<u32> = (0..automaton.sites.len() as i32)
                    .map(|at| if op.holds(at, value) { 0 } else { FAR })
                    .collect();
                let mut reached: VecDeque<usize> = (0..steps.len()).filter(|&at| steps[at] == 0).collect();
                while let Some(target) = reached.pop_front() {
                    for &source in &sources[position][target] {
                        if steps[source] == FAR {
                            steps[source] = (steps[target] + 1).min(FAR - 1);
                            reached.push_back(source);
                        }
                    }
                }
                Distance::Location(position, steps)
            }
            _ => Distance::All(Vec::new()),
        }
    }

    fn from(&self, state: &[i32]) -> u64 {
        match self {
            Distance::Location(process, steps) => steps[state[*process] as usize].into(),
            Distance::Value(position, op, value) if op.holds(state[*position], *value) => 0,
            Distance::Value(position, _, value) => state[*position].abs_diff(*value).max(1).into(),
            Distance::All(parts) => parts.iter().map(|part| part.from(state)).sum(),
            Distance::Any(parts) => parts.iter().map(|part| part.from(state)).min().unwrap_or(0),
        }
    }
}

pub(super) struct Walker<'s> {
    symbolic: Symbolic<'s, i64>,
    /// The watches that have a target, with the distance to it once it is needed.
    targets: Vec<(usize, Option<Distance>)>,
    rng: Rng,
    spent: Duration,
    walks: u32,
    /// The current walk: its target, how many moves it tries, and the steps that it has left.
    aim: usize,
    tries: usize,
    left: usize,
    route: Route,
    here: Timed<i64>,
    next: Timed<i64>,
    moves: Moves,
    untried: Vec<Move>,
}

impl<'s> Walker<'s> {
    pub fn new(space: &'s Space, rng: Rng) -> Option<Walker<'s>> {
        let reachable = |watch: &usize| {
            let aim = &space.watches[*watch].aim;
            aim.term.is_none() && aim.target.constant().is_none()
        };
        let targets: Vec<_> = (0..space.watches.len()).filter(reachable).map(|watch| (watch, None)).collect();
        let symbolic = (!targets.is_empty()).then(|| Symbolic::new(space, false))?;
        let (here, next) = (symbolic.timed(), symbolic.timed());
        let (spent, route, moves, untried) = Default::default();
        Some(Walker {
            symbolic,
            targets,
            rng,
            spent,
            walks: 0,
            aim: 0,
            tries: 0,
            left: 0,
            route,
            here,
            next,
            moves,
            untried,
        })
    }

    /// Walks until walks have had their share of the time, or one reaches the target of an open watch.
    pub fn catch_up(&mut self, started: Instant, is_open: impl Fn(usize) -> bool) -> Option<(usize, Route)> {
        let (begun, elapsed) = (Instant::now(), started.elapsed().saturating_sub(GRACE));
        let halvings = (elapsed.as_secs_f64().log10() as i32).clamp(0, 2);
        let due = elapsed.mul_f64(SHARE * 0.5f64.powi(halvings)).checked_sub(self.spent)?;
        self.targets.retain(|target| is_open(target.0));
        let mut found = None;
        while found.is_none() && !self.targets.is_empty() && begun.elapsed() < due {
            // The exhaustive search reports faults.
            found = self.step().unwrap_or_else(|_| {
                self.left = 0;
                None
            });
        }
        self.spent += begun.elapsed();
        found
    }

    fn restart(&mut self) -> Result<(), Box<Fault>> {
        let space = self.symbolic.space;
        self.walks += 1;
        self.aim = self.rng.usize(..self.targets.len());
        self.tries = [128, 16, 1, 4, 64, 2][self.rng.usize(..6)];
        // Each length gets about the same number of steps in all, and grows with the model.
        let shortest = 32 + 8 * space.network().automata.len();
        self.left = (shortest << self.walks.trailing_zeros()).min(LONGEST);
        let mut state: Vec<i32> = space.program.initial_states().next().unwrap_or_default();
        let choose = |automaton: &Automaton| automaton.initial[self.rng.usize(..automaton.initial.len())];
        self.route =
            Route { start: space.network().automata.iter().map(choose).collect(), moves: Vec::new() };
        state.iter_mut().zip(&self.route.start).for_each(|(cell, &location)| *cell = location as i32);
        if !self.symbolic.enter(&state, &mut self.here, true)? {
            self.left = 0;
        }
        self.next.clone_from(&self.here);
        Ok(())
    }

    fn step(&mut self) -> Result<Option<(usize, Route)>, Box<Fault>> {
        if self.left == 0 || self.aim >= self.targets.len() {
            return self.restart().map(|()| None);
        }
        self.left -= 1;
        let Walker { symbolic, here, next, moves, untried, rng, .. } = self;
        let space = symbolic.space;
        symbolic.list(here, moves)?;
        for &(watch, _) in &self.targets {
            if !symbolic
                .satisfying(&space.watches[watch].formula, &here.layout, &here.zone, moves)?
                .is_empty()
            {
                self.left = 0;
                return Ok(Some((watch, std::mem::take(&mut self.route))));
            }
        }
        let (watch, distance) = &mut self.targets[self.aim];
        let distance = distance.get_or_insert_with(|| {
            let network = space.network();
            let mut sources: Vec<_> =
                network.automata.iter().map(|automaton| vec![Vec::new(); automaton.sites.len()]).collect();
            network.rules.iter().for_each(|rule| sources[rule.process][rule.target].push(rule.source));
            Distance::new(network, &sources, &space.watches[*watch].aim.target)
        });
        moves.list().clone_into(untried);
        let mut tried = Vec::new();
        while !untried.is_empty() {
            tried.clear();
            for _ in 0..self.tries.min(untried.len()) {
                let of = untried.swap_remove(rng.usize(..untried.len()));
                let steps =
                    symbolic.stepper.fire(moves, of).map(|()| distance.from(symbolic.stepper.state()));
                symbolic.stepper.undo();
                tried.extend(steps.map(|steps| (steps, of)));
            }
            tried.sort_by_key(|&(steps, _)| steps);
            for &(_, of) in &tried {
                if symbolic.advance(here, moves, of, next, true)? {
                    self.route.moves.push(space.program.parts(moves, of));
                    std::mem::swap(here, next);
                    return Ok(None);
                }
            }
        }
        self.left = 0;
        Ok(None)
    }
}
