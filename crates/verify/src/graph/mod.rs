//! The zone graph of a model, with the questions that are asked of each of its states.

mod batch;
mod deadlock;
mod explorer;
mod formula;
mod layout;
mod limits;
mod successor;

use std::collections::BTreeSet;

use wireproof_base::Diagnostic;
use wireproof_engine::Program;
use wireproof_engine::store::Packer;
use wireproof_engine::tree::{Address, Network, Node, Rule};
use wireproof_lang::model::{Extreme, LocationKind, Model, Range};
use wireproof_zone::signature::{Limits, Width};

pub(crate) use batch::{Batch, Link, Packed};
pub(crate) use explorer::{Explorer, Visit};
pub(crate) use formula::Formula;
pub(crate) use layout::{Difference, Layout};
pub(crate) use limits::ClockLimits;
pub(crate) use successor::{Symbolic, Timed};

use crate::reduce::{self, Groups, Symmetry};

/// Something to look for in every state.
#[derive(Clone, Debug)]
pub(crate) struct Aim {
    pub target: Node,
    /// With a term, the search does not stop at the target, but finds the term's extreme over all targets.
    pub term: Option<Term>,
}

#[derive(Clone, Debug)]
pub(crate) enum Term {
    Integer(Extreme, Node),
    /// Its bounds are exact up to the number.
    Clock(Extreme, Address, i32),
}

impl Aim {
    pub fn reach(target: Node) -> Aim {
        Aim { target, term: None }
    }

    pub fn code(&self) -> impl Iterator<Item = &Node> {
        let term = if let Some(Term::Integer(_, node)) = &self.term { Some(node) } else { None };
        [&self.target].into_iter().chain(term)
    }
}

/// A compiled [`Aim`].
#[derive(Debug)]
pub(crate) struct Watch {
    pub aim: Aim,
    pub formula: Formula,
    /// The value of an integer term.
    pub value: Option<wireproof_engine::Entry>,
}

/// A network and its aims, ready to be searched.
#[derive(Debug)]
pub(crate) struct Space {
    pub program: Program,
    pub watches: Vec<Watch>,
    pub limits: ClockLimits,
    pub packer: Packer,
    pub width: Width,
    /// Zones keep enough to tell a deadlock, not just to tell what can be reached.
    pub bisimilar: bool,
    /// Each committed location that has an edge to itself, with its process.
    committed_loops: Vec<(usize, i32)>,
    pub symmetry: Option<Symmetry>,
    pub groups: Option<Groups>,
}

/// The reductions that a search applies as it goes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mode {
    pub chains: bool,
    pub symmetric: bool,
    pub local: bool,
}

impl Space {
    /// `forgotten` are the positions of the state that keys leave out, besides meta variables that are
    /// always written before they are read.
    pub fn new(
        model: &Model,
        network: Network,
        aims: &[Aim],
        bisimilar: bool,
        forgotten: &[Address],
    ) -> Result<Space, Diagnostic> {
        let mut narrowed = reduce::narrowed(&network);
        let bisimilar = bisimilar || network.has_priorities();
        let limits = ClockLimits::new(&network, &narrowed, aims, bisimilar)?;
        for &address in forgotten.iter().chain(&reduce::idle_meta(model, &network, aims)) {
            narrowed.ranges[address as usize] = Range::single(narrowed.initial[address as usize]);
        }
        let positions = (0..narrowed.state_size()).map(|at| (narrowed.ranges[at], narrowed.initial[at]));
        let sides = limits.diagonals.iter().map(|pair| (Range { min: 0, max: pair.bounds.len() as i32 }, 0));
        let packer = Packer::new(positions.chain(sides));
        let commits =
            |rule: &&Rule| network.automata[rule.process].sites[rule.source].kind == LocationKind::Committed;
        let loops = network.rules.iter().filter(|rule| rule.source == rule.target).filter(commits);
        let committed_loops =
            Vec::from_iter(loops.map(|rule| (rule.process, rule.source as i32)).collect::<BTreeSet<_>>());
        let mut program = Program::new(network);
        let watch = |aim: &Aim| Watch {
            aim: aim.clone(),
            formula: Formula::new(&mut program, &aim.target),
            value: aim.code().nth(1).map(|term| program.add(term)),
        };
        let watches = aims.iter().map(watch).collect();
        let width = Width::fitting(limits.largest);
        Ok(Space {
            program,
            watches,
            limits,
            packer,
            width,
            bisimilar,
            committed_loops,
            symmetry: None,
            groups: None,
        })
    }

    pub fn network(&self) -> &Network {
        self.program.network()
    }

    /// No constant in a zone that is read from the store, or in the few steps from there, is larger.
    pub fn magnitude(&self) -> i64 {
        (self.network().clocks as i64 + 2)
            * (i64::from(self.limits.largest.max(self.limits.largest_set)) + 1)
            * 4
    }

    /// Whether zones can be made of 32-bit entries, with room for a committed chain.
    pub fn is_narrow(&self) -> bool {
        self.magnitude() * explorer::MAX_CHAIN as i64 <= NARROW_MAGNITUDE
    }

    #[inline]
    pub fn loops_while_committed(&self, state: &[i32]) -> bool {
        self.committed_loops.iter().any(|&(process, location)| state[process] == location)
    }

    pub fn is_untimed(&self) -> bool {
        self.limits.largest == Limits::UNUSED
    }
}

/// The largest constant that a zone of 32-bit entries may hold before a step.
pub(crate) const NARROW_MAGNITUDE: i64 = 1 << 27;
