//! What the region graph says that each answer must be.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use wireproof_base::Verdict;
use wireproof_lang::model::{Expr, Extreme, Model, Property, Query, Term};
use wireproof_verify::{Answer, Budget, Settings, TraceKind, check};

use crate::compare::Tally;
use crate::regions::{Grain, Graph};

/// A clock that is said to have no bound must be seen to pass this.
const FAR: i64 = 9;

pub struct Reference<'r> {
    model: &'r Model,
    grain: &'r Grain,
    graph: &'r Graph<'r>,
    /// For each query, unless its own code faults.
    truths: Vec<Option<Truth>>,
}

#[derive(Clone)]
struct Truth {
    /// The regions in which a witness of the query ends, or starts if it is a whole run.
    witnesses: Vec<bool>,
    /// Whether a witness makes the query true.
    sought: bool,
    /// Whether a fault stands in the way of showing that there is no witness.
    obstructed: bool,
}

fn truths(graph: &Graph, query: &Query, expr: &Expr, truth: bool) -> Option<Vec<bool>> {
    Some(graph.values(expr, &query.locals)?.into_iter().map(|value| (value != 0) == truth).collect())
}

impl Truth {
    fn of(graph: &Graph, query: &Query) -> Option<Truth> {
        let both = |a: &[bool], b: Vec<bool>| Vec::from_iter(a.iter().zip(b).map(|(&a, b)| a && b));
        let (property, sought, starts) = match &query.property {
            Property::Possibly(p) | Property::Extremum { filter: p, .. } => (p, true, None),
            Property::Invariantly(p) => (p, false, None),
            Property::LeadsTo(p, q) => (q, false, Some(truths(graph, query, p, true)?)),
            Property::PotentiallyAlways(p) | Property::Eventually(p) => {
                let initial = (0..graph.regions.len()).map(|at| graph.initial.contains(&at));
                (p, matches!(query.property, Property::PotentiallyAlways(_)), Some(initial.collect()))
            }
            Property::Refused(why) => panic!("{}: {}", query.text, why.message),
        };
        let holds = truths(graph, query, property, sought)?;
        let Some(starts) = starts else {
            return Some(Truth { witnesses: holds, sought, obstructed: graph.faults() });
        };
        let obstructed = match query.property {
            Property::LeadsTo(..) => graph.faults(),
            _ => both(&starts, graph.lasting(holds.clone(), true)).contains(&true),
        };
        Some(Truth { witnesses: both(&starts, graph.lasting(holds, false)), sought, obstructed })
    }
}

fn same<T: PartialEq + std::fmt::Debug>(what: &str, given: T, right: T) -> Result<(), String> {
    if given == right { Ok(()) } else { Err(format!("{what} is {given:?}, not {right:?}")) }
}

impl<'r> Reference<'r> {
    /// For the same model with another unit of time, which changes no verdict.
    pub fn scaled(&self, model: &'r Model) -> Self {
        Reference { model, truths: self.truths.clone(), ..*self }
    }

    pub fn new(model: &'r Model, grain: &'r Grain, graph: &'r Graph<'r>) -> Self {
        for (at, region) in graph.regions.iter().enumerate().step_by(5).filter(|_| !graph.faults()) {
            let stuck = graph.plain.is_deadlocked(&region.state);
            assert_eq!(stuck, Ok(graph.is_deadlocked(at)), "{:?} of {:?}", region.state, model.sources);
        }
        let truths = model.queries.iter().map(|query| Truth::of(graph, query)).collect();
        Reference { model, grain, graph, truths }
    }

    /// Checks the queries that are `asked`, and says what is wrong with the first wrong answer.
    pub fn hold(
        &self,
        asked: std::ops::Range<usize>,
        settings: &Settings,
        tally: &mut Tally,
    ) -> Result<(), String> {
        let budget = Budget { deadline: Some(Instant::now() + Duration::from_secs(30)), ..Budget::default() };
        let (queries, settings) =
            (&self.model.queries[asked.clone()], &Settings { budget, ..settings.clone() });
        let answers = match catch_unwind(AssertUnwindSafe(|| check(self.model, queries, settings))) {
            Err(_) => return Err("it panics".to_owned()),
            Ok(Err(refusal))
                if ["--abstract", "is urgent in"].iter().any(|why| refusal.message.contains(why)) =>
            {
                return Ok(());
            }
            Ok(answers) => answers.map_err(|refusal| refusal.message)?,
        };
        for ((query, truth), answer) in queries.iter().zip(&self.truths[asked]).zip(answers) {
            tally.count("answers");
            let verdict = answer.verdict.to_string();
            answer.reductions.iter().filter(|name| !name.contains(' ')).for_each(|name| tally.count(name));
            tally.count(&if settings.abstracted.is_empty() {
                verdict
            } else {
                format!("abstract {verdict}")
            });
            self.judge(query, truth.as_ref(), &answer, settings)
                .map_err(|why| format!("{}: {why} ({:?})", query.text, answer.message))?;
        }
        Ok(())
    }

    fn judge(
        &self,
        query: &Query,
        truth: Option<&Truth>,
        answer: &Answer,
        settings: &Settings,
    ) -> Result<(), String> {
        let message = answer.message.as_deref().unwrap_or_default();
        let exact = settings.abstracted.is_empty();
        if message.contains("internal error") {
            return Err("the trace is not confirmed".to_owned());
        }
        let Some(truth) = truth else { return Ok(()) };
        match answer.verdict {
            Verdict::Inconclusive | Verdict::Error if !exact && message.contains("abstract") => return Ok(()),
            Verdict::Inconclusive if !exact && message.contains("put back") => return Ok(()),
            Verdict::Error if self.graph.initial.iter().any(|&at| self.graph.regions[at].faults) => {
                return Ok(());
            }
            Verdict::Error if self.graph.faults() => {
                return same("a fault's trace", answer.trace.is_some(), true);
            }
            _ => {}
        }
        let found = truth.witnesses.contains(&true);
        let is_extremum = matches!(query.property, Property::Extremum { .. });
        let right = match found == truth.sought {
            _ if exact && truth.obstructed && (is_extremum || !found) => Verdict::Error,
            true => Verdict::Pass,
            false => Verdict::Fail,
        };
        same("the verdict", answer.verdict, right)?;
        match &query.property {
            _ if !found || !exact => Ok(()),
            Property::Extremum { extreme, filter, terms } => {
                self.bound(query, *extreme, filter, &terms[0], &answer.bounds[0])
            }
            Property::Possibly(target) | Property::Invariantly(target) => {
                let steps = &answer.trace.as_ref().ok_or("there is no trace")?.0;
                match settings.trace {
                    TraceKind::Some => Ok(()),
                    TraceKind::Shortest => {
                        same("the length", Some(steps.len() - 2), self.graph.distance(&truth.witnesses))
                    }
                    TraceKind::Fastest if self.graph.faults() => Ok(()),
                    TraceKind::Fastest => {
                        self.fastest(query, target, truth.sought, steps[steps.len() - 1].time)
                    }
                }
            }
            _ => same("a run's trace", answer.trace.is_some(), true),
        }
    }

    fn fastest(&self, query: &Query, target: &Expr, truth: bool, time: f64) -> Result<(), String> {
        let mut grain = self.grain.clone();
        grain.ceilings.push(time.ceil() as i64);
        let Some(graph) = Graph::new(self.model, &grain) else { return Ok(()) };
        let targets = truths(&graph, query, target, truth).expect("it did not fault before");
        let halves = time as i64 * 2 + i64::from(time.fract() != 0.0);
        same("twice the time", Some(&halves), graph.halves(grain.ceilings.len() - 1, &targets).first())
    }

    fn bound(
        &self,
        query: &Query,
        extreme: Extreme,
        filter: &Expr,
        (text, term): &(String, Term),
        given: &str,
    ) -> Result<(), String> {
        let sup = extreme == Extreme::Sup;
        let clock = match term {
            Term::Clock(place) => {
                place.offset
                    + place.indices.iter().filter_map(|index| index.value.known()).sum::<i32>() as usize
            }
            Term::Integer(value) => {
                let chosen = truths(self.graph, query, filter, true).expect("it did not fault before");
                let values = self.graph.values(value, &query.locals).expect("terms do not fault");
                let values =
                    values.into_iter().zip(chosen).filter_map(|(value, chosen)| chosen.then_some(value));
                let (op, value) = if sup { ("<=", values.max()) } else { (">=", values.min()) };
                return same("the bound", given, &format!("{text} {op} {}", value.expect("one is chosen")));
            }
        };
        let mut grain = self.grain.clone();
        let ceiling = given.rsplit(' ').next().and_then(|claimed| claimed.parse().ok()).unwrap_or(FAR);
        grain.ceilings[clock] = grain.ceilings[clock].max(ceiling + i64::from(!sup));
        let Some(graph) = Graph::new(self.model, &grain) else { return Ok(()) };
        let halves =
            graph.halves(clock, &truths(&graph, query, filter, true).expect("it did not fault before"));
        let right = match (sup, halves.first().expect("one is chosen"), halves.last().expect("one is chosen"))
        {
            (true, _, most) if *most > 2 * FAR.max(ceiling) => "is unbounded".to_owned(),
            (true, _, most) => format!("{} {}", ["<=", "<"][*most as usize % 2], (most + 1) / 2),
            (false, least, _) => format!("{} {}", [">=", ">"][*least as usize % 2], least / 2),
        };
        same("the bound", given, &format!("{text} {right}"))
    }
}
