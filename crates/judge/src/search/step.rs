//! The steps of a hypothesis, with their guards kept or broken.

use wireproof_base::Level;
use wireproof_engine::{Constraint, Label, Move, Moves, Stepper};
use wireproof_lang::model::{Condition, Expr};
use wireproof_zone::Bound;

use super::{Outcome, Search};
use crate::Event;
use crate::numbering::Table;
use crate::state::{Manner, State};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Hidden,
    /// The next input is read. The subject is not to blame for it, so its conditions cannot be broken.
    Input(Option<u64>),
    Output,
    /// An output that is overdue, and has been reported, is taken as sent so that judging can go on.
    Missing,
}

impl Search<'_, '_> {
    pub(super) fn boot(&mut self, mut state: State) -> Outcome {
        state.key.slots = Stepper::new(&self.specification.program).state().to_vec();
        state.key.names = self.specification.numbering.canonical(&mut state.key.slots, &Table::new());
        (1..self.timing.now).chain([self.timing.now + 1]).for_each(|clock| state.zone.assign(clock, 0, 0));
        self.settle(state)
    }

    /// Reads the next input. One for which the model has no rule changes nothing.
    pub(super) fn read(&mut self, mut state: State, input: &Event, moves: &mut Moves) -> Outcome {
        state.key.consumed += 1;
        if state.key.slots.is_empty() {
            return self.settle(state);
        }
        let numbering = &self.specification.numbering;
        let table = numbering.table(&state.key.slots, &state.key.names);
        let mut untaken = vec![state.zone.clone()];
        for action in &input.actions {
            for (position, (arguments, table)) in numbering.readings(action, &table).iter().enumerate() {
                self.stepper.load(&state.key.slots);
                self.stepper.receiving(Label { channel: action.channel, arguments }, moves)?;
                self.take_all(&state, moves, table, Step::Input(input.frame))?;
                // The first reading guesses no name, so it is the one that is left if no rule applies.
                for &of in
                    moves.list().iter().filter(|&&of| position == 0 && moves.broken(of).next().is_none())
                {
                    let mut outside = Vec::new();
                    for (zone, &guard) in
                        untaken.iter().flat_map(|zone| moves.guard(of).iter().map(move |guard| (zone, guard)))
                    {
                        let bound = Bound::new(i64::from(guard.value) * self.timing.unit, guard.strict);
                        let mut zone = zone.clone();
                        if zone.constrain(guard.right as usize, guard.left as usize, bound.complement()) {
                            outside.push(zone);
                        }
                    }
                    untaken = outside;
                }
            }
        }
        if !untaken.is_empty() && self.stay(&state.key)?.is_some_and(|stay| !stay.busy) {
            untaken.into_iter().try_for_each(|zone| self.settle(State { zone, ..state.clone() }))?;
        }
        Ok(())
    }

    pub(super) fn take_all(&mut self, state: &State, moves: &Moves, table: &Table, step: Step) -> Outcome {
        for &of in moves.list() {
            for guarded in self.guarded(state, moves, of, step) {
                self.fire(guarded, moves, of, table, step)?;
            }
        }
        Ok(())
    }

    /// The part of a state in which a move's guard holds, and each part in which clauses of it are broken.
    fn guarded(&self, state: &State, moves: &Moves, of: Move, step: Step) -> Vec<State> {
        let breakable = matches!(step, Step::Hidden | Step::Output);
        let allowed = |clause: usize| {
            breakable && (self.goal.may_break_must || self.specification.clauses[clause].level < Level::Must)
        };
        if !moves.broken(of).all(allowed) {
            return Vec::new();
        }
        let rules = &self.specification.program.network().rules;
        let edge = moves.rules(of).next().map(|rule| (rules[rule].process, rules[rule].edge));
        // An output may have crossed an input, but a mere warning must not rest on that: a forbidden answer
        // would pass for an unprompted frame that happened to be sent at that very moment.
        let guard = edge.map_or(&[][..], |(process, edge)| {
            &self.specification.model().processes[process].edges[edge].guard
        });
        let is_mild_deviation = |condition: &Condition| {
            condition.test == Expr::Constant(0)
                && condition
                    .clause
                    .is_some_and(|clause| self.specification.clauses[clause].level < Level::Must)
        };
        if step == Step::Output && self.next_input(state).is_some() && guard.iter().any(is_mild_deviation) {
            return Vec::new();
        }
        let mut parts = vec![(state.clone(), moves.broken(of).collect::<Vec<_>>())];
        for clause in moves.broken(of) {
            parts[0].0.blame(
                clause,
                self.specification.clauses[clause].level,
                Manner::Data(edge),
                self.goal.output,
            );
        }
        for &guard in moves.guard(of).iter().filter(|_| step != Step::Missing) {
            let (left, right, bound) = (guard.left as usize, guard.right as usize, self.timing.bound(guard));
            let clause = guard.clause.map(|clause| clause as usize);
            let mut outside = Vec::new();
            parts.retain_mut(|(part, broken)| {
                if clause.is_some_and(|clause| broken.contains(&clause))
                    || part.zone.implies(left, right, bound)
                {
                    return true;
                }
                if let Some(clause) = clause.filter(|&clause| allowed(clause)) {
                    let mut wrong = part.clone();
                    if wrong.zone.constrain(right, left, bound.complement()) {
                        let (high, low) = if left == 0 { (right, left) } else { (left, right) };
                        let least = -wrong.zone.get(low, high).value().unwrap_or(0);
                        let manner = Manner::Clock(guard, least, wrong.zone.get(high, low).value());
                        wrong.blame(
                            clause,
                            self.specification.clauses[clause].level,
                            manner,
                            self.goal.output,
                        );
                        outside.push((wrong, [&broken[..], &[clause]].concat()));
                    }
                }
                part.zone.constrain(left, right, bound)
            });
            parts.extend(outside);
        }
        parts.into_iter().map(|(part, _)| part).collect()
    }

    fn fire(&mut self, mut state: State, moves: &Moves, of: Move, table: &Table, step: Step) -> Outcome {
        let specification = self.specification;
        let awaited = self.stay(&state.key)?.map(|stay| stay.deadlines).unwrap_or_default();
        self.stepper.fire(moves, of)?;
        for reset in self.stepper.resets() {
            state.zone.assign(
                reset.clock as usize,
                reset.from as usize,
                i64::from(reset.value) * self.timing.unit,
            );
        }
        let changed = self.stepper.state() != state.key.slots || !self.stepper.resets().is_empty();
        state.key.slots.copy_from_slice(self.stepper.state());
        state.key.names = specification.numbering.canonical(&mut state.key.slots, table);
        if step != Step::Missing {
            moves.rules(of).for_each(|rule| state.cover_rule(specification, rule));
            awaited
                .iter()
                .filter(|_| changed)
                .for_each(|&(clause, _)| state.cover_clause(specification, clause));
        }
        if changed {
            state.zone.assign(self.timing.now + 1, 0, 0);
            match step {
                Step::Input(frame) => state.cause = frame.or(state.cause),
                Step::Output => state.cause = self.goal.output.and_then(|output| output.frame),
                Step::Hidden | Step::Missing => {}
            }
        }
        if !state.key.overdue.is_empty() {
            // A deadline stays excused while it is still past, and across a reaction that interrupts the wait.
            let Some(stay) = self.stay(&state.key)? else { return Ok(()) };
            let is_past = |&(_, deadline): &(usize, Constraint)| {
                !state.zone.implies(
                    deadline.left as usize,
                    deadline.right as usize,
                    self.timing.bound(deadline),
                )
            };
            state.key.overdue.retain(|clause| {
                match stay.deadlines.iter().find(|(cited, _)| cited == clause) {
                    Some(deadline) => is_past(deadline),
                    None => stay.busy || stay.broken.contains(clause),
                }
            });
        }
        if step == Step::Output {
            if self.stay(&state.key)?.is_some() {
                self.reach(state);
            }
            return Ok(());
        }
        self.settle(state)
    }
}
