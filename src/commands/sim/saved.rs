//! Traces that `check --json` and `sim` have written.

use std::path::Path;

use anyhow::{Context, bail};
use serde_json::Value;
use wireproof_base::Verdict;
use wireproof_engine::Part;
use wireproof_lang::model::Model;
use wireproof_report::check as report;
use wireproof_verify::trace::{Movement, Step, Trace};

use super::session::{Outcome, Session, Stop, constants};
use super::time;

pub struct Saved {
    steps: Vec<Step>,
    /// Names the constants that had other values when it was made, if any did.
    hint: String,
}

/// `result` counts from 1.
pub fn read(path: &Path, result: Option<usize>, model: &Model) -> anyhow::Result<Saved> {
    let name = path.display();
    let text = wireproof_base::text::read(path).with_context(|| format!("cannot read {name}"))?;
    let advice = || format!("{name} is not what `check --json` or `sim` writes");
    let file: Value = serde_json::from_str(&text).with_context(advice)?;
    let results = file["results"].as_array().map_or(std::slice::from_ref(&file), Vec::as_slice);
    let mut asked = (1..).zip(results).filter(|(number, _)| result.is_none_or(|result| result == *number));
    let Some((_, found)) = asked.find(|(_, result)| result["trace"].is_array()) else {
        bail!("{name} has no trace{}", result.map_or(String::new(), |result| format!(" in result {result}")));
    };
    let Trace(steps) = serde_json::from_value(found["trace"].clone()).with_context(advice)?;
    let differ = constants(model).into_iter().filter_map(|(name, now)| {
        file["constants"].get(&name).filter(|then| **then != now).map(|then| format!(" -D {name}={then}"))
    });
    let defines: String = differ.collect();
    let hint = if defines.is_empty() { defines } else { format!("; it was made with{defines}") };
    Ok(Saved { steps, hint })
}

fn part(model: &Model, movement: &Movement) -> Option<Part> {
    let process = model.processes.iter().position(|process| process.name == movement.process)?;
    let (edge, locations) =
        (model.processes[process].edges.get(movement.edge)?, &model.processes[process].locations);
    let slots: usize = edge.binders.iter().map(|binder| binder.ty.size()).sum();
    let ends = [edge.source, edge.target].map(|location| &locations[location].name);
    (ends == [&movement.from, &movement.to] && slots == movement.binders.len()).then(|| Part {
        process,
        edge: movement.edge,
        binders: movement.binders.clone(),
    })
}

impl Saved {
    /// The locations in which it starts.
    pub fn start(&self, model: &Model) -> anyhow::Result<Vec<usize>> {
        let state = self.steps.first().and_then(|step| step.state.as_ref());
        let given = &state.context("the trace does not start with a state")?.locations;
        let find = |(process, given): (&wireproof_lang::model::Process, &String)| {
            process.locations.iter().position(|at| *given == format!("{}.{}", process.name, at.name))
        };
        let start: Option<Vec<usize>> = model.processes.iter().zip(given).map(find).collect();
        start.filter(|_| given.len() == model.processes.len()).with_context(|| {
            format!("the trace is of a model with other processes or locations{}", self.hint)
        })
    }

    /// Fails at the first step that the model does not have, or that changes other variables in it.
    pub fn follow(&self, session: &mut Session) -> Outcome {
        for (number, step) in self.steps.iter().enumerate().skip(1) {
            let then = time::parse(&step.time.to_string())
                .map_err(|why| Stop::error(format!("step {number}: {why}")))?;
            let parts: Option<Vec<Part>> =
                step.moves.iter().map(|movement| part(session.model, movement)).collect();
            let taken =
                parts.map(|parts| session.advance(then - session.player.now, &parts)).transpose()?.flatten();
            let what = if step.moves.is_empty() { "waiting".to_owned() } else { report::step(step) };
            let why = match taken {
                Some(taken) if taken.changes == step.changes => continue,
                Some(_) => "has another effect in this model",
                None => "is not possible in this model",
            };
            let message =
                format!("step {number} of the trace, at t={}, {why}: {what}{}", step.time, self.hint);
            return Err(Stop(Verdict::Fail, message));
        }
        Ok(())
    }
}
