//! Turns what a search found into an answer. Nothing is reported that the plain semantics does not confirm.

use wireproof_base::{Diagnostic, Verdict};
use wireproof_engine::Fault;
use wireproof_engine::tree::Node;
use wireproof_lang::model::{Expr, Query};

use crate::graph::{Aim, Space};
use crate::safety::{Doubt, Outcome, Resolution, Subject};
use crate::search::Found;
use crate::trace::{Arrival, Goal, Path, Player, Route, Schedule, Trace, follow, reach, schedule, shrink};
use crate::{Answer, TraceKind};

pub(crate) const UNCONFIRMED: &str = "internal error: the search found a trace that the plain semantics does not confirm. Please report this model";

/// What a query claims of the states that a search looks for.
#[derive(Clone, Copy)]
pub(crate) struct Claim<'q> {
    pub query: &'q Query,
    pub property: &'q Expr,
    /// Whether the search looks for states with the property, as for `E<>`, or without it.
    pub sought: bool,
}

impl Subject<'_> {
    /// The unreduced model, for following routes.
    pub fn exact(&self, target: &Node) -> Result<Space, Diagnostic> {
        Space::new(self.model, self.network.clone(), &[Aim::reach(target.clone())], false, &[])
    }

    pub fn refusal(&self, query: &Query, diagnostic: &Diagnostic) -> Answer {
        let message = diagnostic.render(&self.model.sources);
        Answer::new(query, Verdict::Error).because(message.strip_prefix("error: ").unwrap_or(&message))
    }

    /// Adds how the search went.
    pub fn annotate(&self, mut answer: Answer, outcome: &Outcome) -> Answer {
        answer.stats = outcome.stats;
        answer.reductions = outcome.reductions.iter().map(ToString::to_string).collect();
        let dropped = self
            .abstraction
            .iter()
            .map(|abstraction| format!("abstraction of {}", abstraction.names().join(", ")));
        answer.reductions.extend(dropped.filter(|_| outcome.abstracted));
        if let Some(route) =
            outcome.time_lock.as_ref().filter(|_| !outcome.abstracted && answer.trace.is_none())
        {
            answer.warnings.push(self.time_lock(route));
        }
        answer
    }

    /// The answer where a search did not get to the end, or ran into a fault.
    pub fn unsettled(
        &self,
        query: &Query,
        target: &Node,
        resolution: &Resolution,
    ) -> Result<Option<Answer>, Diagnostic> {
        let inconclusive = |reason: String| Answer::new(query, Verdict::Inconclusive).because(reason);
        Ok(Some(match resolution {
            Resolution::Limit(limit) => inconclusive(limit.to_string()),
            Resolution::Doubt(Doubt::TooAbstract) => inconclusive(format!(
                "whether the model deadlocks depends on what was dropped, and the full model takes longer; {}, or give a --timeout",
                self.put_back(None)
            )),
            Resolution::Doubt(Doubt::Moot) => {
                inconclusive("left open, since another query has failed; to settle it, give a --timeout or ask for it with -q".to_owned())
            }
            Resolution::Fault(fault, route) => self.fault(query, fault, route, &self.exact(target)?, false),
            Resolution::Found(Found::Fault(fault, route)) => {
                self.fault(query, fault, route, &self.exact(target)?, true)
            }
            Resolution::Found(_) | Resolution::Absent => return Ok(None),
        }))
    }

    pub fn safety_answer(
        &self,
        claim: Claim,
        target: &Node,
        outcome: &Outcome,
    ) -> Result<Answer, Diagnostic> {
        let verdict = |found: bool| if found == claim.sought { Verdict::Pass } else { Verdict::Fail };
        let answer = match (self.unsettled(claim.query, target, &outcome.resolution)?, &outcome.resolution) {
            (Some(answer), _) => answer,
            (_, Resolution::Found(Found::Target(route) | Found::Extreme(_, route))) => {
                let space = self.exact(target)?;
                match self.arrive(&space, route, Goal::Target(&space.watches[0].formula)) {
                    Some(arrival) => self.shown(
                        Answer::new(claim.query, verdict(true)),
                        &arrival.path,
                        claim,
                        space.watches[0].formula.wants_deadlock,
                    ),
                    None => self.spurious(claim.query, route),
                }
            }
            _ if claim.sought => {
                Answer::new(claim.query, verdict(false)).because("no such state can be reached")
            }
            _ => Answer::new(claim.query, verdict(false)),
        };
        Ok(self.annotate(answer, outcome))
    }

    fn arrive(&self, space: &Space, route: &Route, goal: Goal) -> Option<Arrival> {
        let arrival = reach(space, route, goal, false)?;
        Some(if self.settings.trace == TraceKind::Some { shrink(space, arrival, goal) } else { arrival })
    }

    fn shown(&self, answer: Answer, path: &Path, claim: Claim, about_deadlock: bool) -> Answer {
        let confirmed = self.replay(path).and_then(|player| {
            let holds = player.plain.value(&player.state, claim.property, &claim.query.locals).ok()? != 0;
            (holds == claim.sought).then_some(player)
        });
        let Some(player) = confirmed else {
            return Answer::new(claim.query, Verdict::Error).because(UNCONFIRMED);
        };
        let stops_time = about_deadlock && player.plain.delay(&player.state, 1 << 40) == Ok(None);
        let stuck = stops_time && player.plain.is_deadlocked(&player.state) == Ok(true);
        let warnings = Vec::from_iter(
            stuck.then(|| "time lock: in the last state no step can be taken, and time must stop".to_owned()),
        );
        let message = if claim.sought {
            "this run reaches such a state"
        } else {
            "it does not hold at the end of this run"
        };
        Answer { trace: Some(player.finish()), warnings, ..answer.because(message) }
    }

    pub fn replay(&self, path: &Path) -> Option<Player<'_>> {
        self.play(path, &schedule(path, self.network.clocks, None)?, None, |_, _, _| Some(()))
    }

    /// Plays a path at these times. The legs after `repeats_from` are its loop. `check` sees the player at
    /// each leg, before the delay that follows it.
    pub fn play(
        &self,
        path: &Path,
        schedule: &Schedule,
        repeats_from: Option<usize>,
        mut check: impl FnMut(&Player, usize, i64) -> Option<()>,
    ) -> Option<Player<'_>> {
        let mut player = Player::new(self.model, schedule.ticks, path.start.clone()).ok()??;
        for (index, leg) in path.legs.iter().enumerate() {
            if !leg.parts.is_empty() {
                player.take(&leg.parts).ok()??.repeats = repeats_from.is_some_and(|first| index > first);
            }
            let delay = schedule.times[index + 1] - schedule.times[index];
            check(&player, index, delay)?;
            player.delay(delay).ok().filter(|&allowed| allowed)?;
        }
        Some(player)
    }

    fn fault(&self, query: &Query, found: &Fault, route: &Route, space: &Space, in_query: bool) -> Answer {
        let arrival = self.arrive(space, route, Goal::Fault(in_query.then_some(&space.watches[0].formula)));
        if arrival.is_none() && self.abstraction.is_some() {
            return self.spurious(query, route);
        }
        let fault =
            arrival.as_ref().and_then(|arrival| arrival.fault.as_ref()).map_or(found, |fault| &fault.0);
        let verdict = if fault.is_capacity() { Verdict::Inconclusive } else { Verdict::Error };
        let trace = arrival.as_ref().and_then(|arrival| self.fault_trace(arrival));
        Answer { verdict, trace, ..self.refusal(query, &fault.diagnostic()) }
    }

    /// The run up to a fault, with the step that it is in as the last.
    fn fault_trace(&self, arrival: &Arrival) -> Option<Trace> {
        let mut player = self.replay(&arrival.path)?;
        let parts = &arrival.fault.as_ref()?.1;
        if !parts.is_empty() {
            let _ = player.take(parts);
        }
        Some(player.finish())
    }

    fn spurious(&self, query: &Query, route: &Route) -> Answer {
        if self.abstraction.is_none() {
            return Answer::new(query, Verdict::Error).because(UNCONFIRMED);
        }
        let reason =
            format!("the abstraction has a run that the model does not have; {}", self.put_back(Some(route)));
        Answer::new(query, Verdict::Inconclusive).because(reason)
    }

    /// Advice on which dropped names matter: those tested where `route` parts from the model.
    fn put_back(&self, route: Option<&Route>) -> String {
        let Some(abstraction) = &self.abstraction else { return String::new() };
        let mut followed = 0;
        if let (Some(route), Ok(space)) = (route, self.exact(&Node::FALSE)) {
            follow(&space, route, |_, _, path| {
                followed = followed.max(path.legs.len() - 1);
                None::<()>
            });
        }
        let parts = route.and_then(|route| route.moves.get(followed)).map_or(&[][..], Vec::as_slice);
        let rules =
            self.network.rules.iter().filter(|rule| {
                parts.iter().any(|part| (part.process, part.edge) == (rule.process, rule.edge))
            });
        let tests: Vec<&Node> = rules.flat_map(|rule| rule.conditions()).collect();
        let blamed = Some(abstraction.used_by(&self.network.memory, tests.into_iter()))
            .filter(|names| !names.is_empty());
        format!("put back `{}`", blamed.unwrap_or_else(|| abstraction.names()).join("` or `"))
    }

    fn time_lock(&self, route: &Route) -> String {
        let mut locations = route.start.clone();
        for part in route.moves.iter().flatten() {
            locations[part.process] = self.model.processes[part.process].edges[part.edge].target;
        }
        let places =
            self.model.processes.iter().zip(locations).map(|(process, at)| (process, &process.locations[at]));
        let stopping = places.filter(|(_, location)| {
            location.kind != Default::default() || !location.invariant.body.is_empty()
        });
        let names: Vec<String> = stopping
            .take(6)
            .map(|(process, location)| format!("{}.{}", process.name, location.name))
            .collect();
        format!(
            "time lock: the model can reach a state in which no step can be taken and time must stop ({}); `A[] not deadlock` shows a run",
            names.join(", ")
        )
    }
}
