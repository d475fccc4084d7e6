//! What a thread does with the states that an expansion meets: it looks for the aims in them, and packs
//! the successors for their owners.

use wireproof_engine::tree::Node;
use wireproof_engine::{Constraint, Fault};
use wireproof_lang::model::Extreme;
use wireproof_zone::{Bound, Cell};

use super::Ending;
use super::findings::{Found, Hit};
use super::shared::Shared;
use crate::budget::Limit;
use crate::graph::{Batch, Explorer, Link, Term, Watch};

pub(super) struct Outlet<'w, T> {
    pub shared: &'w Shared<T>,
    pub index: usize,
    /// By owner.
    pub batches: Vec<Batch<T>>,
    pub transitions: u64,
    pub best: Vec<Option<Bound>>,
    pub needs: Vec<Constraint>,
}

impl<T: Cell> Outlet<'_, T> {
    #[inline]
    pub fn store(&mut self, explorer: &mut Explorer<T>, depth: usize, link: Link) {
        let state = explorer.pack(depth);
        let owner = ((state.hash >> 48) as usize * self.batches.len()) >> 16;
        self.batches[owner].push(state, link);
    }

    /// One state can have so many successors, or such large ones, that they alone pass a limit.
    #[inline]
    pub fn allows(&self, ordinal: u32) -> Result<(), Limit> {
        match ordinal {
            Link::MAX_ORDINAL.. => Err(Limit::Size),
            _ if ordinal % 64 != 63 => Ok(()),
            _ => self.shared.review(self.batches.iter().map(Batch::bytes).sum::<usize>() as u64),
        }
    }

    #[inline]
    pub fn watch(&mut self, explorer: &mut Explorer<T>, depth: usize, link: Link) {
        let findings = &self.shared.findings;
        for (index, watch) in
            explorer.symbolic.space.watches.iter().enumerate().filter(|watch| findings.is_open(watch.0))
        {
            let found = match self.measure(explorer, depth, watch) {
                Ok(None) => continue,
                Ok(Some(_)) if watch.aim.term.is_none() => Found::Target(Hit::Stored(link)),
                Ok(value) if value <= self.best[index] => continue,
                Ok(Some(value)) => Found::Extreme(*self.best[index].insert(value), Hit::Stored(link)),
                Err(fault) => Found::Fault(fault, Hit::Stored(link)),
            };
            self.shared.record(index, found);
        }
    }

    /// If the state has a target of `watch`, the greatest value of its term there.
    #[inline]
    fn measure(
        &mut self,
        explorer: &mut Explorer<T>,
        depth: usize,
        watch: &Watch,
    ) -> Result<Option<Bound>, Box<Fault>> {
        let (symbolic, frame) = (&mut explorer.symbolic, &explorer.frames[depth]);
        let (formula, layout) = (&watch.formula, &frame.timed.layout);
        if !symbolic.allows(formula)? {
            return Ok(None);
        }
        if formula.wants_deadlock && !formula.wants_progress {
            let plain = watch.aim.target == Node::Deadlock(true);
            if plain && symbolic.is_always_live(&frame.moves, &mut self.needs)? {
                return Ok(None);
            }
            if !symbolic.space.bisimilar {
                // These zones stand for values that they only simulate, so all that the invariant allows must do.
                let everywhere = symbolic.universe(layout)?;
                let stuck = everywhere
                    .map(|zone| symbolic.satisfying(formula, layout, &zone, &frame.moves))
                    .transpose()?;
                if stuck.is_some_and(|stuck| !stuck.is_empty()) {
                    self.shared.findings.stop(Ending::MayDeadlock);
                }
                return Ok(None);
            }
        }
        let parts = symbolic.satisfying(formula, layout, &frame.timed.zone, &frame.moves)?;
        let sign = |extreme| if extreme == Extreme::Sup { 1 } else { -1 };
        Ok(match (&watch.aim.term, watch.value) {
            _ if parts.is_empty() => None,
            (Some(Term::Integer(extreme, _)), Some(value)) => {
                Some(Bound::at_most(sign(*extreme) * i64::from(symbolic.stepper.evaluate(value)?.0)))
            }
            (Some(Term::Clock(extreme, clock, _)), _) => {
                let x = layout.position(*clock);
                parts
                    .iter()
                    .map(|zone| if *extreme == Extreme::Sup { zone.get(x, 0) } else { zone.get(0, x) })
                    .max()
            }
            _ => Some(Bound::ZERO),
        })
    }
}
