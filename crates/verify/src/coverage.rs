//! The edges and the branches of functions that no run of a model uses.

use std::collections::{BTreeMap, HashSet};

use wireproof_base::{Diagnostic, Span};
use wireproof_engine::Options;
use wireproof_lang::model::{Model, Stmt};

use crate::graph::{Mode, Space};
use crate::reduce::forget_dead;
use crate::safety::Subject;
use crate::search::{Ending, Plan, search};
use crate::{Reduction, Settings, Unused};

/// Explores every state. What one instance of a template uses counts for all. `Ok(Err(reason))` is a search
/// that did not finish.
pub fn unused(model: &Model, settings: &Settings) -> Result<Result<Vec<Unused>, String>, Diagnostic> {
    let Subject { mut network, .. } =
        Subject::new(model, settings, Options { branches: true, ..Options::default() })?;
    let forgotten =
        settings.allows(Reduction::DeadVariables).then(|| forget_dead(&mut network, &[])).flatten();
    let space = Space::new(model, network, &[], false, &forgotten.unwrap_or_default())?;
    let mode = Mode { chains: settings.allows(Reduction::CommittedChains), ..Mode::default() };
    let report = search(&space, Plan { mode, exhaustive: true, ..Plan::new(settings) });
    match report.ending {
        Ending::Limit(limit) => return Ok(Err(limit.to_string())),
        Ending::Fault(fault, _) => return Ok(Err(format!("the model runs into a fault: {fault}"))),
        _ => {}
    }
    let mut unused = BTreeMap::new();
    let fired = space.network().rules.iter().zip(&report.rules).filter(|(_, fired)| **fired);
    let fired: HashSet<_> = fired
        .map(|(rule, _)| &model.processes[rule.process].edges[rule.edge])
        .map(|edge| (edge.span, edge.source))
        .collect();
    for process in &model.processes {
        for edge in process.edges.iter().filter(|edge| !fired.contains(&(edge.span, edge.source))) {
            let [from, to] = [edge.source, edge.target].map(|location| &process.locations[location].name);
            unused
                .insert((edge.span, edge.source), format!("the edge {from} -> {to} of {}", process.template));
        }
    }
    let ran: HashSet<(Span, bool)> = space
        .program
        .branches()
        .iter()
        .zip(&report.branches)
        .filter(|(_, ran)| **ran)
        .map(|(branch, _)| *branch)
        .collect();
    let functions =
        model.functions.iter().map(|function| (&function.code.body, format!("in {}()", function.name)));
    let edges =
        model.processes.iter().flat_map(|process| process.edges.iter().map(move |edge| (process, edge)));
    let edges = edges.filter(|(_, edge)| fired.contains(&(edge.span, edge.source)));
    for (body, place) in
        functions.chain(edges.map(|(process, edge)| (&edge.update, format!("in {}", process.template))))
    {
        branches(body, &ran, &mut |span, what| {
            _ = unused.insert((span, usize::MAX - what.len()), format!("{what} {place}"))
        });
    }
    let describe = |((span, _), what): ((Span, usize), String)| {
        let place = model.sources.place(span);
        let source = model.sources.text(span.file).lines().nth(place.line - 1).unwrap_or_default().trim();
        Unused { what, source: source.chars().take(160).collect(), place }
    };
    Ok(Ok(unused.into_iter().map(describe).collect()))
}

/// Reports the outermost branches that have code and did not run.
fn branches(list: &[Stmt], ran: &HashSet<(Span, bool)>, report: &mut dyn FnMut(Span, &str)) {
    for stmt in list {
        let mut visit = |body: &[Stmt], branch: (Span, bool), what| match ran.contains(&branch) {
            true => branches(body, ran, report),
            false if body.is_empty() => {}
            false => report(branch.0, what),
        };
        match stmt {
            Stmt::If { then, otherwise, span, .. } => {
                visit(then, (*span, true), "the branch");
                visit(otherwise, (*span, false), "the else branch");
            }
            Stmt::Loop { body, span, .. } => visit(body, (*span, true), "the loop"),
            Stmt::Each { body, .. } => branches(body, ran, report),
            _ => {}
        }
    }
}
