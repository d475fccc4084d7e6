//! The moves of one discrete state. The lists are reused, so that a successor costs no allocation.

use std::ops::Range;

use wireproof_zone::Bound;

/// The most shares that processes may have in the moves of one state.
pub(crate) const MAX_PARTS: usize = 1 << 24;

/// `left - right < value`, or `<=`. Clock 0 is the constant zero, and clock `c` of the model is `c + 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    pub left: u32,
    pub right: u32,
    /// In the model's unit of time.
    pub value: i32,
    pub strict: bool,
    /// In a relaxed program, the clause that asks for it.
    pub clause: Option<u32>,
}

impl Constraint {
    #[inline]
    pub fn bound(self) -> Bound {
        Bound::new(self.value.into(), self.strict)
    }

    pub fn negated(self) -> Constraint {
        let value = self.value.saturating_neg();
        Constraint { left: self.right, right: self.left, value, strict: !self.strict, clause: self.clause }
    }

    /// The same demand on the clock values before `resets` happen.
    pub fn before(mut self, resets: &[Reset]) -> Constraint {
        for reset in resets.iter().rev() {
            if self.left == reset.clock {
                (self.left, self.value) = (reset.from, self.value.saturating_sub(reset.value));
            }
            if self.right == reset.clock {
                (self.right, self.value) = (reset.from, self.value.saturating_add(reset.value));
            }
        }
        self
    }
}

/// `clock = from + value`, with clocks numbered as in [`Constraint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reset {
    pub clock: u32,
    pub from: u32,
    pub value: i32,
}

/// A range of one of the lists in [`Moves`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Run {
    pub start: u32,
    pub end: u32,
}

impl Run {
    /// What `list` has gained since its length was `start`.
    #[inline]
    pub fn since<T>(start: usize, list: &[T]) -> Run {
        Run { start: start as u32, end: list.len() as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// A rule whose guard holds of the data, with one choice of its binders.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    pub rule: u32,
    /// Where its binders, and then a sender's arguments, start in `values`.
    pub values: u32,
    pub constraints: Run,
    pub broken: Run,
}

/// One way for the system to move: a handle into the [`Moves`] that it came from.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub(crate) parts: Run,
    pub(crate) constraints: Run,
    pub(crate) channel: Option<u32>,
    pub(crate) arguments: Run,
}

/// One process's share in a move.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Part {
    pub process: usize,
    /// Among the edges of that process in the model.
    pub edge: usize,
    /// The slots of the edge's binders.
    pub binders: Vec<i32>,
}

/// The action or synchronisation of a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label<'m> {
    pub channel: usize,
    pub arguments: &'m [i32],
}

#[derive(Debug, Default)]
pub struct Moves {
    pub(crate) list: Vec<Move>,
    /// Positions in `offers`, in the order in which their updates run.
    pub(crate) parts: Vec<u32>,
    pub(crate) offers: Vec<Offer>,
    pub(crate) values: Vec<i32>,
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) broken: Vec<u32>,
}

impl Moves {
    #[inline]
    pub fn list(&self) -> &[Move] {
        &self.list
    }

    /// What the clocks must satisfy. Moves that differ only here do not overlap.
    #[inline]
    pub fn guard(&self, of: Move) -> &[Constraint] {
        &self.constraints[of.constraints.range()]
    }

    pub fn label(&self, of: Move) -> Option<Label<'_>> {
        of.channel
            .map(|channel| Label { channel: channel as usize, arguments: &self.values[of.arguments.range()] })
    }

    /// In a relaxed program, the clauses that the move breaks whatever the clocks are.
    pub fn broken(&self, of: Move) -> impl Iterator<Item = usize> {
        self.offers_of(of).flat_map(|offer| &self.broken[offer.broken.range()]).map(|&clause| clause as usize)
    }

    /// The positions in [`Network::rules`](crate::tree::Network::rules) of the rules that take part.
    pub fn rules(&self, of: Move) -> impl Iterator<Item = usize> {
        self.offers_of(of).map(|offer| offer.rule as usize)
    }

    #[inline]
    pub(crate) fn offers_of(&self, of: Move) -> impl Iterator<Item = &Offer> {
        self.parts[of.parts.range()].iter().map(|&offer| &self.offers[offer as usize])
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.parts.len() > MAX_PARTS
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.list.clear();
        self.parts.clear();
        self.offers.clear();
        self.values.clear();
        self.constraints.clear();
        self.broken.clear();
    }
}
