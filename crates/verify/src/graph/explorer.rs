//! From a stored state to the stored form of its successors.

use std::ops::ControlFlow;

use wireproof_engine::store::hash;
use wireproof_engine::{Fault, Move, Moves};
use wireproof_zone::signature::{Block, Codec, is_greatest};
use wireproof_zone::{Bound, Cell, Zone};

use super::limits::Diagonal;
use super::{Layout, Mode, Packed, Space, Symbolic, Timed};
use crate::reduce::Canonical;

/// The most committed states in a row that are passed through without being stored.
pub(super) const MAX_CHAIN: usize = 32;

/// What an expansion meets, at some depth below the state that is expanded.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Visit {
    /// A state whose moves are listed and will be taken: the expanded one, or one in a committed chain.
    Inside(usize),
    /// A successor, to be stored.
    Beyond(usize),
}

/// A fault in the moves of the state that had this ordinal.
#[derive(Debug)]
pub(crate) struct Trouble {
    pub fault: Box<Fault>,
    pub ordinal: u32,
}

#[derive(Default)]
pub(crate) struct Frame<T: Cell> {
    pub timed: Timed<T>,
    pub moves: Moves,
    /// The move that is being taken.
    pub taken: Option<Move>,
    /// The last committed state that was reached at this depth, from the current state above it.
    previous: (Vec<i32>, Zone<T>),
}

/// The same stored state always gives the same visits, so their ordinals are enough to retrace a path.
pub(crate) struct Explorer<'s, T: Cell> {
    pub symbolic: Symbolic<'s, T>,
    pub frames: Vec<Frame<T>>,
    /// That of the current visit.
    pub ordinal: u32,
    pub canonical: Option<Canonical<'s, T>>,
    chains: bool,
    /// States have signatures. An untimed search does without.
    pub signs: bool,
    codec: Codec<T>,
    /// The expanded state, and its current successor.
    loaded: Vec<u32>,
    packed: Vec<u32>,
    key: Vec<u32>,
    signature: Vec<Block>,
    sides: Vec<i32>,
}

impl<'s, T: Cell> Explorer<'s, T> {
    pub fn new(space: &'s Space, mode: Mode) -> Self {
        let symbolic = Symbolic::new(space, mode.local);
        let frame =
            |_| Frame { timed: Timed { zone: Zone::zero(1), ..symbolic.timed() }, ..Frame::default() };
        let frames = (0..if mode.chains { MAX_CHAIN + 1 } else { 2 }).map(frame).collect();
        let symmetry = space.symmetry.as_ref().filter(|_| mode.symmetric);
        let canonical = symmetry
            .map(|symmetry| Canonical::new(symmetry, space.network(), symbolic.timed(), symbolic.groups));
        let (loaded, packed, key, signature, sides) = Default::default();
        let (chains, codec) = (mode.chains, Codec::new(space.width));
        Explorer {
            symbolic,
            frames,
            ordinal: 0,
            canonical,
            chains,
            signs: !space.is_untimed(),
            codec,
            loaded,
            packed,
            key,
            signature,
            sides,
        }
    }

    /// Visits the parts of an initial state, as successors.
    pub fn start(
        &mut self,
        state: &[i32],
        visit: &mut impl FnMut(&mut Self, Visit) -> ControlFlow<()>,
    ) -> Result<(), Box<Fault>> {
        self.ordinal = 0;
        self.symbolic.space.packer.pack(state, &mut self.loaded);
        if self.symbolic.enter(state, &mut self.frames[0].timed, true)? {
            let _ = self.emit(0, visit);
        }
        Ok(())
    }

    /// Loads the discrete half of a stored state, and gives the number of blocks in its signatures.
    #[inline]
    pub fn load_key(&mut self, key: &[u32]) -> usize {
        let (space, stepper) = (self.symbolic.space, &mut self.symbolic.stepper);
        space.packer.read_key(key, &mut self.loaded);
        space.packer.unpack(&self.loaded, stepper.state_mut());
        if space.is_untimed() {
            return 0;
        }
        let layout = &mut self.frames[0].timed.layout;
        layout.fill(&space.limits, stepper.state());
        space.width.blocks(&layout.limits)
    }

    /// Loads a discrete state that is not packed.
    pub fn load_state(&mut self, state: &[i32]) {
        let space = self.symbolic.space;
        space.packer.pack(state, &mut self.loaded);
        self.symbolic.stepper.load(state);
        self.frames[0].timed.layout.fill(&space.limits, state);
    }

    /// Loads the other half of a stored state.
    #[inline]
    pub fn load_zone(&mut self, signature: &[Block], cells: &[T]) {
        let (space, Timed { layout, zone, local }) = (self.symbolic.space, &mut self.frames[0].timed);
        if let Some(groups) = self.symbolic.groups {
            local.set_cells(groups.count + layout.clocks.len() - 1, cells);
            assert!(zone.synchronise(local, groups.count), "only zones with a synchronised part are stored");
        } else if !space.is_untimed() {
            self.codec.read(signature, &layout.limits, zone);
        }
        let first = space.program.memory().state_size() as u32;
        for (position, diagonal) in (first..).zip(&space.limits.diagonals) {
            let side = space.packer.get(&self.loaded, position);
            assert!(
                diagonal.keep(layout, zone, side as usize),
                "a zone lies on the side that is stored with it"
            );
        }
    }

    pub fn load(&mut self, state: Packed<T>) {
        self.load_key(state.key);
        self.load_zone(state.signature, state.local);
    }

    /// Visits the loaded state, with ordinal 0, and then what follows it.
    #[inline]
    pub fn expand(
        &mut self,
        visit: &mut impl FnMut(&mut Self, Visit) -> ControlFlow<()>,
    ) -> Result<(), Trouble> {
        self.ordinal = 0;
        self.list(0).map_err(|fault| Trouble { fault, ordinal: 0 })?;
        self.descend(0, visit).map(drop)
    }

    #[inline]
    fn list(&mut self, depth: usize) -> Result<(), Box<Fault>> {
        let frame = &mut self.frames[depth];
        self.symbolic.list(&frame.timed, &mut frame.moves)
    }

    fn descend(
        &mut self,
        depth: usize,
        visit: &mut impl FnMut(&mut Self, Visit) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Trouble> {
        let ordinal = self.ordinal;
        let mut flow = visit(self, Visit::Inside(depth));
        self.ordinal += 1;
        let mut position = 0;
        self.frames[depth + 1].previous.0.clear();
        while let (ControlFlow::Continue(()), Some(&of)) =
            (flow, self.frames[depth].moves.list().get(position))
        {
            position += 1;
            let [source, target] =
                self.frames.get_disjoint_mut([depth, depth + 1]).expect("there is a frame for each depth");
            source.taken = Some(of);
            let advanced = self.symbolic.advance(&source.timed, &source.moves, of, &mut target.timed, true);
            if advanced.map_err(|fault| Trouble { fault, ordinal })? {
                let committed = self.chains && self.symbolic.stepper.is_committed();
                flow = match committed {
                    true if self.is_repeated(depth + 1) => flow,
                    true if self.is_chained(depth + 1) => self.descend(depth + 1, visit)?,
                    _ => self.emit(depth + 1, visit),
                };
                self.symbolic.stepper.undo();
            }
        }
        Ok(flow)
    }

    /// Edges that differ only in what they would do to another input lead to one state, one after the other.
    /// Nothing is stored in a chain, so nothing else would keep it from being followed twice.
    #[inline]
    fn is_repeated(&mut self, depth: usize) -> bool {
        let (state, Frame { timed, previous, .. }) = (self.symbolic.stepper.state(), &mut self.frames[depth]);
        if previous.0 == state && previous.1 == timed.zone {
            // A record of which edges run needs each of them.
            return !self.symbolic.space.network().options.branches;
        }
        state.clone_into(&mut previous.0);
        previous.1.clone_from(&timed.zone);
        false
    }

    /// Where a committed state branches or loops, storing it lets the paths through it merge again.
    #[inline]
    fn is_chained(&mut self, depth: usize) -> bool {
        depth < MAX_CHAIN
            && !self.symbolic.space.loops_while_committed(self.symbolic.stepper.state())
            && self.list(depth).is_ok()
            && self.frames[depth].moves.list().len() == 1
    }

    /// Visits the state at `depth` as a successor, once for each of its parts.
    #[inline]
    pub fn emit(
        &mut self,
        depth: usize,
        visit: &mut impl FnMut(&mut Self, Visit) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let diagonals = &self.symbolic.space.limits.diagonals;
        let mut once = |explorer: &mut Self| {
            let flow = visit(explorer, Visit::Beyond(depth));
            explorer.ordinal += 1;
            flow
        };
        if diagonals.is_empty() {
            return once(self);
        }
        let Timed { layout, zone, .. } = &self.frames[depth].timed;
        Diagonal::split(diagonals, layout, zone).into_iter().try_for_each(|(zone, sides)| {
            (self.frames[depth].timed.zone, self.sides) = (zone, sides);
            once(self)
        })
    }

    /// The stored form of the successor that is being visited.
    #[inline]
    pub fn pack(&mut self, depth: usize) -> Packed<'_, T> {
        let (space, stepper) = (self.symbolic.space, &self.symbolic.stepper);
        let mut timed = &self.frames[depth].timed;
        match self
            .canonical
            .as_mut()
            .and_then(|canonical| canonical.of(&space.limits, stepper.state(), timed))
        {
            Some((state, renamed)) => {
                space.packer.pack(state, &mut self.packed);
                timed = renamed;
            }
            None => {
                self.packed.clone_from(&self.loaded);
                let state = stepper.state();
                stepper.changes().for_each(|at| space.packer.set(&mut self.packed, at, state[at as usize]));
            }
        }
        for (position, &side) in (stepper.state().len() as u32..).zip(&self.sides) {
            space.packer.set(&mut self.packed, position, side);
        }
        self.key.clear();
        space.packer.write_key(&self.packed, &mut self.key);
        if self.signs {
            self.codec.write(&timed.zone, &timed.layout.limits, &mut self.signature);
        }
        Packed {
            hash: hash(&self.key),
            greatest: self.signs && is_greatest(&timed.zone, &timed.layout.limits),
            key: &self.key,
            signature: &self.signature,
            local: timed.local.cells(),
        }
    }
}

impl Diagonal {
    /// Keeps the part of `zone` that is above `side` of the bounds and within the rest.
    pub fn keep<T: Cell>(&self, layout: &Layout, zone: &mut Zone<T>, side: usize) -> bool {
        let (x, y) = (layout.position(self.left), layout.position(self.right));
        let below = side.checked_sub(1).map_or(Bound::NONE, |last| self.bounds[last].complement());
        zone.constrain(y, x, below)
            && zone.constrain(x, y, self.bounds.get(side).copied().unwrap_or(Bound::NONE))
    }

    /// Cuts `zone` into parts that each lie on one side of every diagonal.
    pub fn split<T: Cell>(
        diagonals: &[Diagonal],
        layout: &Layout,
        zone: &Zone<T>,
    ) -> Vec<(Zone<T>, Vec<i32>)> {
        let mut parts = vec![(zone.clone(), Vec::new())];
        for diagonal in diagonals {
            let (x, y) = (layout.position(diagonal.left), layout.position(diagonal.right));
            for (zone, sides) in std::mem::take(&mut parts) {
                let first = diagonal.bounds.partition_point(|&bound| !zone.admits(x, y, bound));
                for side in first..=diagonal.bounds.partition_point(|&bound| !zone.implies(x, y, bound)) {
                    let mut part = zone.clone();
                    if diagonal.keep(layout, &mut part, side) {
                        parts.push((part, [&sides[..], &[side as i32]].concat()));
                    }
                }
            }
        }
        parts
    }
}
