//! `E[]`, `A<>` and `-->`. All three ask for a maximal run on which a property always holds.
//!
//! As in UPPAAL, a run is maximal if it takes steps for ever, even in a finite time; if it waits for ever;
//! or if it ends in a deadlock.

mod lasso;

use std::time::Instant;

use wireproof_base::{Diagnostic, Verdict};
use wireproof_engine::Moves;
use wireproof_engine::tree::Node;
use wireproof_lang::model::{Expr, Query};
use wireproof_zone::Cell;

use crate::graph::{Aim, Explorer, Link, Mode, Space};
use crate::reduce::forget_dead;
use crate::safety::Subject;
use crate::search::{Ending, Hit, Plan, search_with};
use crate::trace::{Path, Route, follow, schedule};
use crate::witness::UNCONFIRMED;
use crate::{Answer, Reduction, Stats, zeno};
use lasso::{Close, Halt, Lasso, Tail};

/// The successors after which `-->` first looks for a counterexample among the states that it has.
const FIRST_LOOK: u64 = 200_000;

/// The way to where the property starts to hold, and the run from there.
type Run = (Route, Tail);

impl Subject<'_> {
    /// Looks for a maximal run on which `property` keeps the truth `exists`, from the start or from wherever
    /// `trigger` holds. With `exists` the query claims that there is one, and otherwise that there is none.
    pub fn liveness(
        &mut self,
        query: &Query,
        trigger: Option<&Expr>,
        property: &Expr,
        exists: bool,
    ) -> Result<Answer, Diagnostic> {
        let mut aims = vec![Aim::reach(self.lower(query, property, exists)?)];
        if let Some(trigger) = trigger {
            aims.push(Aim::reach(self.lower(query, trigger, true)?));
        }
        let mut network = self.network.clone();
        let forgotten = self
            .settings
            .allows(Reduction::DeadVariables)
            .then(|| forget_dead(&mut network, &aims))
            .flatten();
        let space = Space::new(self.model, network, &aims, true, forgotten.as_deref().unwrap_or_default())?;
        let (started, mut stats) = (Instant::now(), Stats::default());
        let run = if space.is_narrow() {
            self.run::<i32>(&space, &mut stats)
        } else {
            self.run::<i64>(&space, &mut stats)
        };
        let verdict = |found: bool| if found == exists { Verdict::Pass } else { Verdict::Fail };
        let answer = match run {
            Ok(None) if exists => Answer::new(query, verdict(false)).because("every run leaves the property"),
            Ok(None) => Answer::new(query, verdict(false)),
            Ok(Some(run)) => {
                let shown = self.show_run(
                    Answer::new(query, verdict(true)),
                    &space,
                    &run,
                    (query, trigger, property, exists),
                );
                shown.unwrap_or_else(|| Answer::new(query, Verdict::Error).because(UNCONFIRMED))
            }
            Err(Halt::Limit(limit)) => Answer::new(query, Verdict::Inconclusive).because(limit),
            Err(Halt::Fault(fault)) => {
                let outcome = self.explore(&[Aim::reach(Node::FALSE)], false)?.remove(0);
                let traced = self
                    .unsettled(query, &Node::FALSE, &outcome.resolution)?
                    .filter(|answer| answer.trace.is_some());
                traced.unwrap_or_else(|| self.refusal(query, &fault.diagnostic()))
            }
        };
        let reductions = Vec::from_iter(forgotten.map(|_| Reduction::DeadVariables.to_string()));
        Ok(Answer {
            stats: Stats { seconds: started.elapsed().as_secs_f64(), ..stats },
            reductions,
            ..answer
        })
    }

    fn run<T: Cell>(&self, space: &Space, stats: &mut Stats) -> Result<Option<Run>, Halt> {
        let mut lasso = Lasso::<T>::new(space, self.settings.budget);
        let run = match space.watches.len() {
            1 => lasso.search_from_start(),
            _ => self.triggered(space, &mut lasso, stats),
        };
        *stats += lasso.stats;
        run
    }

    /// Tries a run from each reachable state in which the trigger holds.
    fn triggered<T: Cell>(
        &self,
        space: &Space,
        lasso: &mut Lasso<T>,
        stats: &mut Stats,
    ) -> Result<Option<Run>, Halt> {
        let (mut explorer, mut moves) = (Explorer::<T>::new(space, Mode::default()), Moves::default());
        let trigger = &space.watches[1].formula;
        for patience in [Some(FIRST_LOOK), None] {
            let (report, stores) =
                search_with::<T>(space, Plan { patience, exhaustive: true, ..Plan::new(self.settings) });
            (*stats, lasso.held) = (report.stats, report.stats.bytes);
            for (partition, store) in stores.iter().enumerate() {
                let ended = store.each(&mut explorer, |Explorer { symbolic, frames, .. }, node| {
                    let (timed, halt) = (&frames[0].timed, |fault| Err(Halt::Fault(fault)));
                    if trigger.mentions_deadlock() {
                        symbolic.list(timed, &mut moves).map_err(halt)?;
                    }
                    for zone in
                        symbolic.satisfying(trigger, &timed.layout, &timed.zone, &moves).map_err(halt)?
                    {
                        if let Some(tail) = lasso.search_from(symbolic.stepper.state(), &zone).map_err(Err)? {
                            return Err(Ok((
                                Hit::Stored(Link::new(partition, node, 0)).route(
                                    space,
                                    Mode::default(),
                                    &stores,
                                ),
                                tail,
                            )));
                        }
                    }
                    Ok(())
                });
                if let Err(ended) = ended {
                    return ended.map(Some);
                }
            }
            match report.ending {
                Ending::Limit(limit) => return Err(Halt::Limit(limit)),
                Ending::Fault(fault, _) => return Err(Halt::Fault(fault)),
                Ending::Exhausted => break,
                _ => {}
            }
        }
        Ok(None)
    }

    /// Gives the run exact times, and confirms it.
    fn show_run(
        &self,
        answer: Answer,
        space: &Space,
        (route, tail): &Run,
        claim: (&Query, Option<&Expr>, &Expr, bool),
    ) -> Option<Answer> {
        let (query, trigger, property, truth) = claim;
        let (first, mut moves) = (route.moves.len() + 1, Moves::default());
        let repeats_from = if let Close::Loop(leg) = tail.close { Some(first + leg) } else { None };
        let (path, times, takes_time) = follow(space, route, |symbolic, timed, prefix| {
            (prefix.legs.len() == first).then_some(())?;
            let starts = match space.watches.get(1) {
                Some(trigger) => {
                    if trigger.formula.mentions_deadlock() {
                        symbolic.list(timed, &mut moves).ok()?;
                    }
                    symbolic.satisfying(&trigger.formula, &timed.layout, &timed.zone, &moves).ok()?
                }
                None => vec![timed.zone.clone()],
            };
            starts.iter().find_map(|start| {
                let mut path = Path {
                    legs: [&prefix.legs[..], &tail.legs].concat(),
                    end: tail.end.clone(),
                    ..prefix.clone()
                };
                path.legs[first].guard = timed.layout.differences(start);
                path.legs[0].stay.still |= trigger.is_none();
                let timing = |takes_time| {
                    schedule(&path, self.network.clocks, takes_time)
                        .map(|times| (times, takes_time.is_some()))
                };
                let (times, takes_time) = timing(repeats_from).or_else(|| timing(None))?;
                Some((path, times, takes_time))
            })
        })?;
        let player = self.play(&path, &times, repeats_from, |player, leg, delay| {
            let (plain, state) = (&player.plain, &player.state);
            let breaks = |now: &_| Ok((plain.value(now, property, &query.locals)? != 0) != truth);
            let span = if leg + 1 == path.legs.len() && repeats_from.is_none() { None } else { Some(delay) };
            let triggered = leg != first
                || trigger.is_none_or(|trigger| {
                    plain.value(state, trigger, &query.locals).is_ok_and(|value| value != 0)
                });
            (triggered && (leg < first || plain.sometime(state, span, breaks) == Ok(false))).then_some(())
        })?;
        let (ending, warning) = match tail.close {
            Close::Loop(leg) if !takes_time || zeno::is_bounded(&tail.legs[leg + 1..]) => (
                "repeats the marked steps for ever",
                Some("Zeno loop: time does not pass without end while these steps repeat"),
            ),
            Close::Loop(_) => ("repeats the marked steps for ever", None),
            Close::Waits => {
                (player.plain.delay(&player.state, 1 << 40).ok()?.map(|_| "then waits for ever")?, None)
            }
            Close::Deadlock => {
                player.plain.is_deadlocked(&player.state).ok().filter(|&stuck| stuck)?;
                (
                    "ends in a deadlock",
                    Some("time lock: in the last state no step can be taken, and time must stop"),
                )
            }
        };
        let kept = if truth { "keeps the property" } else { "never reaches the goal" };
        let warnings = Vec::from_iter(warning.map(str::to_owned));
        Some(Answer {
            trace: Some(player.finish()),
            warnings,
            ..answer.because(format!("this run {kept}, and {ending}"))
        })
    }
}
