//! A network as code, with the tables that find a sender's partners.

use wireproof_base::{Diagnostic, Span};
use wireproof_lang::model::{ChannelKind, Listener, LocationKind, Model};

use crate::builder::Builder;
use crate::machine::{Assembler, Entry};
use crate::tree::{Address, Memory, Network, Node, Options};
use crate::{Constraint, Label, Move, Moves, Part, Selection};

#[derive(Clone, Debug)]
pub struct Program {
    network: Network,
    pub(crate) assembler: Assembler,
    /// Where each process's locations start in `sites`.
    pub(crate) first_site: Vec<u32>,
    pub(crate) sites: Vec<Site>,
    pub(crate) rules: Vec<Compiled>,
    pub(crate) channels: Vec<Channel>,
    pub(crate) vectors: Vec<Vec<Member>>,
    pub(crate) has_priorities: bool,
    /// The locations that can start a move, that are committed, that can stop time, and that have an invariant.
    pub(crate) starting: Selection,
    pub(crate) committing: Selection,
    pub(crate) hurrying: Selection,
    pub(crate) bounded: Selection,
}

#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub kind: LocationKind,
    /// The offers of the rules that start a move; of the urgent ones; and of those that are not visible.
    pub offers: Entry,
    pub urgent_offers: Entry,
    pub hidden_offers: Entry,
    /// Whether some rule here can join a move that another starts.
    pub joins: bool,
    /// The invariant's constant constraints, and the code for the rest.
    pub bounds: Vec<Constraint>,
    pub invariant: Entry,
}

#[derive(Clone, Debug)]
pub(crate) struct Compiled {
    pub process: u32,
    pub target: i32,
    pub committed: bool,
    pub weakened: bool,
    pub update: Entry,
    /// The addresses of the binders that are not constant.
    pub binders: Vec<Address>,
    pub channel: Option<u32>,
    pub arguments: u32,
    pub partners: Partners,
}

#[derive(Clone, Debug)]
pub(crate) enum Partners {
    Nobody,
    /// One of the channel's receivers, or all, by its kind.
    Receivers,
    /// For each vector that this rule starts, its own position in it.
    Vectors(Vec<(usize, usize)>),
}

/// A rule that joins a move, if its process is in `location`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Joiner {
    pub process: u32,
    pub location: i32,
    pub entry: Entry,
}

#[derive(Clone, Debug)]
pub(crate) struct Channel {
    pub kind: ChannelKind,
    pub visible: bool,
    /// The receivers, by process. There is a list for each value from `lowest` of the first argument, or just one.
    pub receivers: Vec<Vec<Joiner>>,
    pub lowest: i32,
    pub senders: Vec<Joiner>,
    pub listeners: Vec<(u32, Listener)>,
}

/// One process's share in a TChecker vector.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub weak: bool,
    pub rules: Vec<Joiner>,
}

impl Channel {
    #[inline]
    pub fn receivers(&self, arguments: &[i32]) -> &[Joiner] {
        match &self.receivers[..] {
            [only] => only,
            lists => lists.get(arguments[0].wrapping_sub(self.lowest) as usize).map_or(&[], Vec::as_slice),
        }
    }
}

impl Program {
    pub fn compile(model: &Model, options: Options) -> Result<Program, Diagnostic> {
        Network::new(model, options).map(Program::new)
    }

    pub fn new(network: Network) -> Program {
        let mut builder = Builder { network: &network, assembler: Assembler::new(network.memory.clone()) };
        let channels = builder.channels();
        let (vectors, starts) = builder.vectors();
        let rules: Vec<Compiled> =
            network.rules.iter().map(|rule| builder.rule(rule, &channels, &starts)).collect();
        let (first_site, sites) = builder.sites(&rules, &channels);
        let processes_with = |test: fn(&Site) -> bool| {
            let own = network
                .automata
                .iter()
                .zip(&first_site)
                .map(|(automaton, &first)| &sites[first as usize..][..automaton.sites.len()]);
            Selection::new(own.map(|sites| sites.iter().map(test)))
        };
        Program {
            starting: processes_with(|site| site.offers != Entry::EMPTY),
            committing: processes_with(|site| site.kind == LocationKind::Committed),
            hurrying: processes_with(|site| {
                site.kind != LocationKind::Plain || site.urgent_offers != Entry::EMPTY
            }),
            bounded: processes_with(|site| !site.bounds.is_empty() || site.invariant != Entry::EMPTY),
            has_priorities: network.has_priorities(),
            assembler: builder.assembler,
            first_site,
            sites,
            rules,
            channels,
            vectors,
            network,
        }
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn memory(&self) -> &Memory {
        &self.network.memory
    }

    /// Compiles a node that [`Network::lower`] gave before the program was made.
    pub fn add(&mut self, node: &Node) -> Entry {
        self.assembler.value(node)
    }

    /// The discrete states in which the system can start. Their invariants are still to be checked.
    pub fn initial_states(&self) -> impl Iterator<Item = Vec<i32>> {
        let choices = || self.network.automata.iter().map(|automaton| &automaton.initial);
        let count = choices().fold(1usize, |count, initial| count.saturating_mul(initial.len()));
        (0..count).map(move |mut rest| {
            let mut state = self.memory().initial[..self.memory().state_size()].to_vec();
            for (location, initial) in state.iter_mut().zip(choices()) {
                *location = initial[rest % initial.len()] as i32;
                rest /= initial.len();
            }
            state
        })
    }

    /// Who takes part in a move, in the order in which their updates run.
    pub fn parts(&self, moves: &Moves, of: Move) -> Vec<Part> {
        let parts = moves.offers_of(of).map(|offer| {
            let rule = &self.network.rules[offer.rule as usize];
            let mut chosen = moves.values[offer.values as usize..].iter().copied();
            let binders =
                rule.binders.iter().filter_map(|binder| binder.constant().or_else(|| chosen.next()));
            Part { process: rule.process, edge: rule.edge, binders: binders.collect() }
        });
        parts.collect()
    }

    pub fn has_committed(&self) -> bool {
        !self.committing.is_empty()
    }

    /// Whether an open system's environment sees this label.
    pub fn is_visible(&self, label: Label) -> bool {
        self.channels[label.channel].visible
    }

    /// The branches that [`Stepper::branches`](crate::Stepper::branches) counts.
    pub fn branches(&self) -> &[(Span, bool)] {
        &self.assembler.code.branches
    }

    #[inline]
    pub(crate) fn site(&self, state: &[i32], process: u32) -> &Site {
        &self.sites[self.first_site[process as usize] as usize + state[process as usize] as usize]
    }
}
