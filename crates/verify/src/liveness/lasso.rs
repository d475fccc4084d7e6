//! A depth-first search for a maximal run that stays inside a property.
//!
//! In one discrete state the property is a set of convex *pieces* that do not overlap. A node is a zone inside
//! one piece, closed under the delays that stay in it; a delay into the next piece is an edge like a move.
//! Zones keep enough to be bisimilar to what they stand for, so a node that includes one on the stack closes
//! a real loop, and a node that a finished one includes has no run either.

use std::ops::ControlFlow;
use std::time::Instant;

use wireproof_engine::store::{Table, hash};
use wireproof_engine::{Fault, Moves};
use wireproof_zone::signature::Block;
use wireproof_zone::{Cell, Zone, subtract_all};

use crate::budget::Limit;
use crate::graph::{Difference, Explorer, Layout, Mode, Space};
use crate::trace::{Leg, Route};
use crate::{Budget, Progress, Stats};

pub(super) enum Halt {
    Limit(Limit),
    Fault(Box<Fault>),
}

impl From<Box<Fault>> for Halt {
    fn from(fault: Box<Fault>) -> Halt {
        Halt::Fault(fault)
    }
}

/// What makes a run maximal.
#[derive(Clone, Copy)]
pub(super) enum Close {
    /// The legs after this one repeat.
    Loop(usize),
    Waits,
    Deadlock,
}

/// A run. Its first leg has no parts, and enters the property.
pub(super) struct Tail {
    pub legs: Vec<Leg>,
    pub end: Vec<Difference>,
    pub close: Close,
}

struct Node {
    /// The number of its piece, then the key of its discrete state.
    key: Vec<u32>,
    signature: Vec<Block>,
    leg: Leg,
}

/// The nodes of one piece of one discrete state.
#[derive(Default)]
struct Seen {
    finished: Vec<Block>,
    /// Positions on the stack.
    open: Vec<usize>,
}

pub(super) struct Lasso<'s, T: Cell> {
    explorer: Explorer<'s, T>,
    table: Table,
    seen: Vec<Seen>,
    budget: Budget,
    started: Instant,
    pub stats: Stats,
    /// The bytes that another search is holding.
    pub held: u64,
}

fn closed(differences: &[Difference]) -> Vec<Difference> {
    differences
        .iter()
        .map(|&difference| Difference { bound: difference.bound.closed(), ..difference })
        .collect()
}

fn inside<T: Cell>(layout: &Layout, mut zone: Zone<T>, differences: &[Difference]) -> Option<Zone<T>> {
    let holds = |test: &Difference| {
        zone.constrain(layout.position(test.left), layout.position(test.right), test.bound)
    };
    differences.iter().all(holds).then_some(zone)
}

impl<'s, T: Cell> Lasso<'s, T> {
    /// The property is the first watch of `space`.
    pub fn new(space: &'s Space, budget: Budget) -> Self {
        let (table, seen, stats) = Default::default();
        let mut explorer = Explorer::new(space, Mode::default());
        explorer.signs = true;
        Lasso { explorer, table, seen, budget, started: Instant::now(), stats, held: 0 }
    }

    pub fn search_from_start(&mut self) -> Result<Option<(Route, Tail)>, Halt> {
        let space = self.explorer.symbolic.space;
        for state in space.program.initial_states() {
            let mut timed = self.explorer.symbolic.timed();
            if self.explorer.symbolic.enter(&state, &mut timed, false)?
                && let Some(tail) = self.search_from(&state, &timed.zone)?
            {
                let start = state[..space.network().automata.len()]
                    .iter()
                    .map(|&location| location as usize)
                    .collect();
                return Ok(Some((Route { start, moves: Vec::new() }, tail)));
            }
        }
        Ok(None)
    }

    pub fn search_from(&mut self, state: &[i32], zone: &Zone<T>) -> Result<Option<Tail>, Halt> {
        self.explorer.load_state(state);
        self.explorer.frames[1].timed.layout = self.explorer.frames[0].timed.layout.clone();
        let (leg, mut roots) = (Leg { stay: self.explorer.symbolic.stay()?, ..Leg::default() }, Vec::new());
        self.enter_pieces(zone, &leg, &mut roots)?;
        // Each node on the stack, its record in `seen`, and the successors of the one before it still to try.
        let (mut stack, mut untried): (Vec<(Node, usize, Vec<Node>)>, _) = (Vec::new(), roots);
        let (width, mut covers) = (self.explorer.symbolic.space.width, Vec::new());
        loop {
            let Some(node) = untried.pop() else {
                let Some((node, record, rest)) = stack.pop() else { return Ok(None) };
                self.seen[record].open.pop();
                self.seen[record].finished.extend(&node.signature);
                self.stats.bytes += size_of_val(&node.signature[..]) as u64;
                untried = rest;
                continue;
            };
            let record = self.record(&node.key);
            let Seen { finished, open } = &self.seen[record];
            if width.compare(&node.signature, finished, &mut covers).is_some() {
                continue;
            }
            let again = open
                .iter()
                .rev()
                .find(|&&at| width.compare(&stack[at].0.signature, &node.signature, &mut covers).is_some());
            let mut successors = Vec::new();
            let close = match again {
                Some(&at) => Some((Close::Loop(at), Vec::new())),
                None => self.expand(&node, &mut successors)?,
            };
            if let Some((close, end)) = close {
                let legs = stack.into_iter().map(|(node, ..)| node.leg).chain([node.leg]).collect();
                return Ok(Some(Tail { legs, end, close }));
            }
            self.seen[record].open.push(stack.len());
            stack.push((node, record, std::mem::replace(&mut untried, successors)));
            self.account(stack.len(), untried.len())?;
        }
    }

    fn record(&mut self, key: &[u32]) -> usize {
        let packer = &self.explorer.symbolic.space.packer;
        let (id, new) = self.table.insert(hash(key), key, |words| 1 + packer.key_length(&words[1..]));
        if new {
            self.table.set_payload(id, [self.seen.len() as u32, 0]);
            self.seen.push(Seen::default());
            self.stats.discrete += 1;
            self.stats.bytes += 2 * size_of::<Seen>() as u64 + size_of_val(key) as u64;
        }
        self.table.payload(id)[0] as usize
    }

    fn account(&mut self, depth: usize, successors: usize) -> Result<(), Halt> {
        /// What a node takes on the stack, with its leg.
        const NODE_BYTES: u64 = 1024;
        let stats = &mut self.stats;
        (stats.stored, stats.visited, stats.transitions) =
            (stats.stored + 1, stats.visited + 1, stats.transitions + successors as u64);
        if !stats.visited.is_multiple_of(64) {
            return Ok(());
        }
        let bytes =
            self.held + stats.bytes + depth as u64 * NODE_BYTES * stats.transitions.div_ceil(stats.visited);
        self.budget
            .allows(Progress { stored: stats.stored, visited: stats.visited, bytes, started: self.started })
            .map_err(Halt::Limit)
    }

    /// The pieces of the property in the stepper's state, whose layout is that of frame `depth`.
    fn pieces(&mut self, depth: usize) -> Result<Vec<Vec<Difference>>, Box<Fault>> {
        let Explorer { symbolic, frames, .. } = &mut self.explorer;
        let (formula, layout, mut moves) =
            (&symbolic.space.watches[0].formula, &frames[depth].timed.layout, Moves::default());
        if !formula.is_timed() {
            return Ok(Vec::from_iter(symbolic.allows(formula)?.then(Vec::new)));
        }
        if formula.mentions_deadlock() {
            symbolic.list_all(&mut moves)?;
        }
        let Some(universe) = symbolic.universe(layout)? else { return Ok(Vec::new()) };
        Ok(symbolic
            .satisfying(formula, layout, &universe, &moves)?
            .iter()
            .map(|piece| layout.differences(piece))
            .collect())
    }

    /// Adds a node for each piece in which `zone` has values.
    fn enter_pieces(&mut self, zone: &Zone<T>, leg: &Leg, nodes: &mut Vec<Node>) -> Result<(), Box<Fault>> {
        for (number, piece) in self.pieces(1)?.iter().enumerate() {
            self.enter(zone.clone(), number, piece, Leg { entry: piece.clone(), ..leg.clone() }, nodes)?;
        }
        Ok(())
    }

    /// Adds the nodes for what delays in `piece` make of those values of `zone` that satisfy the leg's entry.
    fn enter(
        &mut self,
        zone: Zone<T>,
        number: usize,
        piece: &[Difference],
        leg: Leg,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Box<Fault>> {
        let Explorer { symbolic, frames, .. } = &mut self.explorer;
        let timed = &mut frames[1].timed;
        let Some(entered) = inside(&timed.layout, zone, &leg.entry) else { return Ok(()) };
        timed.zone = entered;
        let settled = symbolic.settle(timed, true)?;
        let Some(zone) = settled.then(|| inside(&timed.layout, timed.zone.clone(), piece)).flatten() else {
            return Ok(());
        };
        timed.zone = zone;
        let _ = self.explorer.emit(1, &mut |explorer, _| {
            let packed = explorer.pack(1);
            nodes.push(Node {
                key: [&[number as u32], packed.key].concat(),
                signature: packed.signature.to_vec(),
                leg: leg.clone(),
            });
            ControlFlow::Continue(())
        });
        Ok(())
    }

    /// Says how a run can end in `node`, and what must hold there. Failing that, it lists the successors.
    fn expand(
        &mut self,
        node: &Node,
        successors: &mut Vec<Node>,
    ) -> Result<Option<(Close, Vec<Difference>)>, Box<Fault>> {
        self.explorer.load_key(&node.key[1..]);
        self.explorer.load_zone(&node.signature, &[]);
        let (pieces, number) = (self.pieces(0)?, node.key[0] as usize);
        let (piece, mut here, mut moves) =
            (&pieces[number], self.explorer.frames[0].timed.clone(), Moves::default());
        let symbolic = &mut self.explorer.symbolic;
        if piece.iter().all(|test| test.right != 0) && symbolic.lets_time_diverge()? {
            return Ok(Some((Close::Waits, piece.clone())));
        }
        here.zone = inside(&here.layout, here.zone, piece).expect("a node lies in its piece");
        let mut future = here.clone();
        symbolic.settle(&mut future, true)?;
        symbolic.list(&future, &mut moves)?;
        let kept = inside(&here.layout, future.zone.clone(), piece);
        let mut leaving = subtract_all(vec![future.zone.clone()], kept.as_slice());
        leaving.iter_mut().for_each(Zone::rewind);
        if let Some(stuck) =
            subtract_all(symbolic.deadlocked(&here.layout, &here.zone, &moves)?, &leaving).first()
        {
            return Ok(Some((Close::Deadlock, here.layout.differences(stuck))));
        }

        let stay = symbolic.stay()?;
        self.explorer.frames[1].timed.layout = here.layout.clone();
        for (next, other) in pieces.iter().enumerate().filter(|&(next, _)| next != number && !stay.still) {
            // The moment of crossing belongs to the new piece, or to the old one.
            for (guard, entry) in [(closed(piece), other.clone()), (piece.clone(), closed(other))] {
                if let Some(zone) = inside(&here.layout, future.zone.clone(), &guard) {
                    self.enter(
                        zone,
                        next,
                        other,
                        Leg { guard, entry, stay: stay.clone(), ..Leg::default() },
                        successors,
                    )?;
                }
            }
        }
        for &of in moves.list() {
            let Explorer { symbolic, frames, .. } = &mut self.explorer;
            if symbolic.advance(&here, &moves, of, &mut frames[1].timed, false)? {
                let (mut leg, zone) = (symbolic.leg(&moves, of)?, frames[1].timed.zone.clone());
                leg.guard.extend(piece);
                self.enter_pieces(&zone, &leg, successors)?;
                self.explorer.symbolic.stepper.undo();
            }
        }
        Ok(None)
    }
}
