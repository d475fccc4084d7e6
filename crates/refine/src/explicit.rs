//! Refinement where a side is an Aldebaran file, and automata written out as such files.

use wireproof_base::{Diagnostics, Verdict};
use wireproof_lang::Document;
use wireproof_lang::model::Model;

use crate::aldebaran::Graph;
use crate::inclusion::{conclude, refusal};
use crate::label::Labels;
use crate::limits::{self, Budget, Result, Settings, Stop};
use crate::outcome::Outcome;
use crate::shortest::{Seen, Shortest};
use crate::specification::Subsets;
use crate::subject::{ENVIRONMENT, Subject};
use crate::system::System;

/// One side of a comparison.
pub enum Side<'d> {
    Graph(Graph),
    /// An automaton of a document, which is unrolled in its environment.
    Automaton(&'d Document),
}

fn unrolled(
    document: &Document,
    automaton: &str,
    settings: &Settings,
    budget: &Budget,
) -> Result<(Graph, Vec<String>)> {
    let subject = Subject::new(document, automaton, &[ENVIRONMENT], settings)?;
    let bounds = subject.bounds.clone();
    Ok((Graph::unroll(System::new(&subject.compile()?, None), budget)?, bounds))
}

/// All that an automaton does in its environment. A limit is an error here, since half a system is of no use.
pub fn unroll(
    document: &Document,
    automaton: &str,
    settings: &Settings,
) -> std::result::Result<Graph, Diagnostics> {
    let graph = unrolled(document, automaton, settings, &Budget::new(settings));
    graph.map(|(graph, _)| graph).map_err(|stop| match *stop {
        Stop::Broken(error) => error,
        Stop::Limit(reason) | Stop::Overflow(reason) => {
            limits::refusal(format!("cannot write out all the states: {reason}"), "try smaller bounds")
        }
    })
}

/// As [`crate::refines`], for sides that are given with their names.
pub fn refines_explicit(
    sides: [(&str, Side); 2],
    settings: &Settings,
) -> std::result::Result<Outcome, Diagnostics> {
    let (budget, name) = (&Budget::new(settings), sides[1].0);
    conclude(Outcome::new(crate::claim(sides[0].0, name, settings)), |outcome| {
        let mut labels = Labels::default();
        let [implementation, specification] = sides.map(|(name, side)| -> Result<Graph> {
            let mut graph = match side {
                Side::Graph(graph) => graph,
                Side::Automaton(document) => {
                    let (graph, bounds) = unrolled(document, name, settings, budget)?;
                    outcome.bounds = bounds;
                    graph
                }
            };
            graph.adopt(&mut labels);
            Ok(graph)
        });
        let (implementation, specification) = (implementation?, specification?);
        let subsets = Subsets::new(&specification, budget);
        let mut search = Shortest::new(&implementation, subsets, labels.clone(), settings.semantics, budget);
        let found = search.search(usize::MAX, u64::MAX);
        (outcome.stats, outcome.reductions) = (search.stats(), vec!["antichains"]);
        let Some(run) = found? else {
            outcome.verdict = Verdict::Pass;
            return Ok(());
        };
        let trace: Vec<_> = run.trace().map(|seen| seen.number(&mut labels)).collect();
        if !implementation.has_trace(&trace) || specification.has_trace(&trace) {
            return Err(crate::replay::disagreement(&Model::default()));
        }
        outcome.run = run.trace().map(Seen::event).collect();
        (outcome.verdict, outcome.reason) = (Verdict::Fail, Some(refusal(&run, name)));
        Ok(())
    })
}
