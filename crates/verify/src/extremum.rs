//! `sup` and `inf`, and the fastest trace, which is the `inf` of a clock that is never set.
//!
//! Zones tell a clock's bounds exactly only up to its limit, so the limit is raised until the bound is below it.

use std::collections::{BTreeSet, HashMap};

use wireproof_base::{Diagnostic, Verdict};
use wireproof_engine::Reset;
use wireproof_engine::plain::State;
use wireproof_engine::tree::{Address, Cell, Constrain, Node};
use wireproof_lang::model::{self, Comparison, Expr, Extreme, Query};
use wireproof_zone::Bound;

use crate::Answer;
use crate::graph::{Aim, Difference, Space, Term};
use crate::safety::{Outcome, Resolution, Subject};
use crate::search::Found;
use crate::trace::{Path, Player, Route, follow, schedule};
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
            for part in &parts {
                let Some(most) = part.get(timed.layout.position(clock), 0).value() else { return Some(()) };
                if path.legs.len() > route.moves.len() {
                    let mut end = timed.layout.differences(part);
                    end.push(Difference { left: 0, right: clock, bound: Bound::at_most(1 - most) });
                    paths.push(Path { end, ..path.clone() });
                }
            }
            None
        });
        Ok(unbounded.is_some() || paths.iter().any(|path| self.pumps(path, clock, &space)))
    }

    /// Whether a run comes back to a region while the value that ends up in `clock` grows. Every state of a
    /// region can do what any other does, so that part of the run can be repeated at will.
    fn pumps(&self, path: &Path, clock: Address, space: &Space) -> bool {
        let Some(schedule) = schedule(path, self.network.clocks, None) else { return false };
        // At each leg, the clock that holds that value, and what assignments will still add to it.
        let mut carriers = vec![(clock, 0); path.legs.len()];
        for (index, leg) in path.legs.iter().enumerate().skip(1).rev() {
            let earlier = |(clock, added), reset: &Reset| match reset.clock == clock && clock != 0 {
                true => (reset.from, added + i64::from(reset.value)),
                false => (clock, added),
            };
            carriers[index - 1] = leg.resets.iter().rev().fold(carriers[index], earlier);
        }
        let (mut seen, mut pumps) = (HashMap::new(), false);
        self.play(path, &schedule, None, |player, leg, _| {
            let (carrier, added) = carriers[leg];
            let growth = player.now / schedule.ticks - added;
            pumps = carrier != 0 && *seen.entry((carrier, region(player, space))).or_insert(growth) < growth;
            (!pumps).then_some(())
        });
        pumps
    }

    /// Replaces the trace of an answer by one that ends as early as any.
    pub fn fastest(&mut self, claim: Claim, aim: &Aim, answer: Answer) -> Result<Answer, Diagnostic> {
        let found = matches!(answer.verdict, Verdict::Pass | Verdict::Fail) && self.abstraction.is_none();
        let Some(end) = answer.trace.as_ref().and_then(|trace| trace.0.last()).filter(|_| found) else {
            return Ok(answer);
        };
        let limit = (end.time as i32).min(LAST_LIMIT) + 2;
        let elapsed = Term::Clock(Extreme::Inf, self.network.clocks as Address, limit);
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

/// The player's state with its clocks replaced by their region. The fraction of the time itself counts too,
/// so that each round of a loop of regions passes as many whole times as the first.
fn region(player: &Player, space: &Space) -> State {
    let (ticks, clocks) = (player.plain.ticks(), &player.state.clocks);
    let past = i64::from(space.limits.largest) * ticks;
    let readings = clocks.iter().copied().chain([player.now % ticks]);
    let readings = Vec::from_iter(readings.map(|reading| (reading <= past.max(ticks)).then_some(reading)));
    let fractions = BTreeSet::from_iter(readings.iter().flatten().map(|reading| reading % ticks).chain([0]));
    let place = |reading: i64| [reading / ticks, fractions.range(..reading % ticks).count() as i64];
    let mut region = Vec::from_iter(readings.iter().flat_map(|reading| reading.map_or([-1; 2], place)));
    for diagonal in &space.limits.diagonals {
        let difference = clocks[diagonal.left as usize - 1] - clocks[diagonal.right as usize - 1];
        let rounded = Bound::new(-(-difference).div_euclid(ticks), difference % ticks != 0);
        region.push(diagonal.bounds.partition_point(|&bound| bound < rounded) as i64);
    }
    State { clocks: region, ..player.state.clone() }
}
