//! `sup` and `inf`, and the fastest trace, which is the `inf` of a clock that is never set.
//!
//! Zones tell a clock's bounds exactly only up to its limit, so the limit is raised until the bound is below it.

use std::collections::HashMap;

use wireproof_base::{Diagnostic, Verdict};
use wireproof_engine::tree::{Address, Cell, Constrain, Node};
use wireproof_lang::model::{self, Comparison, Expr, Extreme, Query};
use wireproof_zone::Bound;

use crate::Answer;
use crate::graph::{Aim, Space, Term};
use crate::safety::{Outcome, Resolution, Subject};
use crate::search::Found;
use crate::trace::{Leg, Path, Route, follow, schedule};
use crate::witness::Claim;

const FIRST_LIMIT: i32 = 62;
/// A clock that passes this, with no run to show that it grows for ever, is given up on.
const LAST_LIMIT: i32 = 1 << 28;

impl Subject<'_> {
    pub fn extremum(
        &mut self,
        query: &Query,
        extreme: Extreme,
        filter: &Expr,
        terms: &[(String, model::Term)],
    ) -> Result<Answer, Diagnostic> {
        let target = self.lower(query, filter, true)?;
        let mut answer = Answer::new(query, Verdict::Pass);
        for (text, term) in terms {
            let term = match term {
                model::Term::Integer(value) => {
                    Term::Integer(extreme, self.network.lower(self.model, value, &query.locals, query.span)?)
                }
                model::Term::Clock(place) => Term::Clock(extreme, self.clock(query, place)?, FIRST_LIMIT),
            };
            let (outcome, bound) = self.extreme(Aim { target: target.clone(), term: Some(term) })?;
            if let Some(unsettled) = self.unsettled(query, &target, &outcome.resolution)? {
                return Ok(self.annotate(unsettled, &outcome));
            }
            answer.warnings.clear();
            answer = self.annotate(answer, &outcome);
            let Some(bound) = bound else {
                return Ok(match outcome.resolution {
                    Resolution::Absent => Answer { verdict: Verdict::Fail, ..answer }
                        .because("no state satisfies the condition"),
                    _ => Answer { verdict: Verdict::Inconclusive, ..answer }
                        .because(format!("`{text}` can pass {LAST_LIMIT}")),
                });
            };
            answer.bounds.push(match (bound.value(), extreme, bound.is_strict()) {
                (None, ..) => format!("{text} is unbounded"),
                (Some(value), Extreme::Sup, strict) => {
                    format!("{text} {} {value}", if strict { "<" } else { "<=" })
                }
                (Some(value), Extreme::Inf, strict) => {
                    format!("{text} {} {}", if strict { ">" } else { ">=" }, -value)
                }
            });
        }
        Ok(answer)
    }

    fn clock(&mut self, query: &Query, place: &model::Place) -> Result<Address, Diagnostic> {
        let (bound, span) = (Box::new(Expr::Constant(0)), place.span);
        let test =
            Expr::ClockCompare { clock: place.clone(), minus: None, op: Comparison::Less, bound, span };
        match self.network.lower(self.model, &test, &query.locals, span)? {
            Node::Constrain(test) if let Some(clock) = test.left.fixed() => Ok(clock),
            _ => Err(Diagnostic::error(span, "`sup` and `inf` need one fixed clock")
                .help("write the index as a constant")),
        }
    }

    /// The bound on the aim's term, or for `inf` on its negation, if the search settles it.
    fn extreme(&self, mut aim: Aim) -> Result<(Outcome, Option<Bound>), Diagnostic> {
        loop {
            let outcome = self.explore(std::slice::from_ref(&aim), false)?.remove(0);
            let Resolution::Found(Found::Extreme(bound, route)) = &outcome.resolution else {
                return Ok((outcome, None));
            };
            let (bound, target) = (*bound, aim.target.clone());
            let Some(Term::Clock(extreme, clock, limit)) = &mut aim.term else {
                return Ok((outcome, Some(bound)));
            };
            if bound.value().is_some_and(|value| value.abs() < i64::from(*limit)) {
                return Ok((outcome, Some(bound)));
            }
            if *extreme == Extreme::Sup && self.grows_for_ever(route, &target, *clock)? {
                return Ok((outcome, Some(Bound::NONE)));
            }
            if *limit >= LAST_LIMIT {
                return Ok((outcome, None));
            }
            *limit = (*limit * 16).min(LAST_LIMIT);
        }
    }

    /// Whether `route` shows that `clock` has no bound where `target` holds: by a delay without end, or by a
    /// loop that takes time, does not set the clock, and can be repeated before the rest of the route.
    fn grows_for_ever(&self, route: &Route, target: &Node, clock: Address) -> Result<bool, Diagnostic> {
        // The test keeps the clock in the zones.
        let (left, right, span) = (Cell::at(0), Cell::at(clock), Default::default());
        let started = Node::Constrain(Box::new(Constrain {
            left,
            right,
            bound: Node::Constant(0),
            strict: false,
            span,
        }));
        let space = self.exact(&self.network.memory.and(vec![target.clone(), started]))?;
        let formula = &space.watches[0].formula;
        let (mut moves, mut paths) = (Default::default(), Vec::new());
        let unbounded = follow(&space, route, |symbolic, timed, path| {
            symbolic.list(timed, &mut moves).ok()?;
            let parts = symbolic.satisfying(formula, &timed.layout, &timed.zone, &moves).ok()?;
            let last = parts.first().filter(|_| path.legs.len() > route.moves.len());
            paths.extend(last.map(|part| Path { end: timed.layout.differences(part), ..path.clone() }));
            parts.iter().any(|part| part.get(timed.layout.position(clock), 0) == Bound::NONE).then_some(())
        });
        Ok(unbounded.is_some() || paths.iter().any(|path| self.pumps(path, clock, &space)))
    }

    /// Whether two moments of a run, with time between them, are alike but for clocks that are past every
    /// constant, among them `clock`, which is not set after the first.
    fn pumps(&self, path: &Path, clock: Address, space: &Space) -> bool {
        let is_set = |leg: &Leg| leg.resets.iter().any(|reset| reset.clock == clock);
        let first = path.legs.iter().rposition(is_set).unwrap_or(0);
        let (mut seen, mut pumps) = (HashMap::new(), false);
        let Some(schedule) = schedule(path, self.network.clocks, None) else { return false };
        let past = (i64::from(space.limits.largest) + 1) * schedule.ticks;
        self.play(path, &schedule, None, |player, leg, _| {
            if leg >= first && player.state.clocks[clock as usize - 1] >= past {
                let mut state = player.state.clone();
                state.clocks.iter_mut().for_each(|reading| *reading = past.min(*reading));
                pumps |= *seen.entry(state).or_insert(player.now) < player.now;
            }
            Some(())
        });
        pumps && space.limits.diagonals.is_empty()
    }

    /// Replaces the trace of an answer by one that ends as early as any.
    pub fn fastest(&mut self, claim: Claim, aim: &Aim, answer: Answer) -> Result<Answer, Diagnostic> {
        let found = matches!(answer.verdict, Verdict::Pass | Verdict::Fail) && self.abstraction.is_none();
        let Some(end) = answer.trace.as_ref().and_then(|trace| trace.0.last()).filter(|_| found) else {
            return Ok(answer);
        };
        let elapsed = Term::Clock(Extreme::Inf, self.network.clocks as Address, end.time as i32 + 2);
        self.network.clocks += 1;
        let outcome = self.extreme(Aim { term: Some(elapsed), ..aim.clone() });
        let fastest = outcome.and_then(|(outcome, bound)| {
            let Some(bound) = bound else { return Ok(None) };
            let (left, right) = (Cell::at(self.network.clocks as Address - 1), Cell::at(0));
            let least = -bound.value().unwrap_or(0) as i32;
            let bound = Node::Constant(least + i32::from(bound.is_strict()));
            let soon = Constrain {
                left,
                right,
                strict: bound != Node::Constant(least),
                bound,
                span: Default::default(),
            };
            let target = self.network.memory.and(vec![aim.target.clone(), Node::Constrain(Box::new(soon))]);
            self.safety_answer(claim, &target, &outcome).map(Some)
        });
        self.network.clocks -= 1;
        let warnings =
            vec!["the search for a faster trace did not finish, so this may not be the fastest".to_owned()];
        Ok(fastest?.unwrap_or(Answer { warnings, ..answer }))
    }
}
