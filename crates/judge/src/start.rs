//! Where a subject can be when a capture begins at no known point.
//!
//! Clocks are left out here, so the states include all that the subject can reach in time.

use std::collections::HashSet;

use wireproof_base::Diagnostic;
use wireproof_engine::{Anywhere, Label, Moves, Options, Program, Stepper};

use crate::binding::{Source, Template};
use crate::numbering::Table;
use crate::{Action, Datum, Specification};

const MAX_STATES: usize = 50_000;
const MAX_INPUTS: usize = 1 << 17;

/// A channel and its arguments.
type Input = (usize, Vec<i32>);

fn too_many(what: &str, limit: usize) -> Diagnostic {
    Diagnostic::error(None, format!("the subject has over {limit} {what}, too many to start from any state"))
        .help("judge a capture that begins at boot with --from-boot, or narrow the model's types")
}

/// Every input that a template can give, up to the choice of names.
fn inputs(template: &Template) -> Result<Vec<Action>, Diagnostic> {
    let mut all = vec![Vec::new()];
    let mut names = 0;
    for source in &template.sources {
        let choices: Vec<Datum> = match source {
            Source::Constant(value) => vec![Datum::Plain(*value)],
            Source::Number(_, min, max) => (*min..=*max).take(MAX_INPUTS + 1).map(Datum::Plain).collect(),
            Source::Flag(_) => vec![Datum::Plain(0), Datum::Plain(1)],
            Source::Table(_, rows, last) => {
                rows.iter().map(|row| row.1).chain(*last).map(Datum::Plain).collect()
            }
            Source::Numbered(_, fixed) => {
                names += 1;
                fixed
                    .iter()
                    .map(|&(_, number)| Datum::Plain(number))
                    .chain((0..names).map(Datum::Named))
                    .collect()
            }
        };
        if all.len() * choices.len() > MAX_INPUTS {
            return Err(too_many("different inputs", MAX_INPUTS));
        }
        all = all
            .iter()
            .flat_map(|start| choices.iter().map(move |&next| [&start[..], &[next]].concat()))
            .collect();
    }
    Ok(all.into_iter().map(|arguments| Action { channel: template.channel, arguments }).collect())
}

pub(crate) fn reachable(specification: &Specification) -> Result<Vec<Vec<i32>>, Diagnostic> {
    let program = Program::compile(specification.model(), Options { open: true, ..Options::default() })?;
    let (binding, numbering) = (specification.binding(), &specification.numbering);
    let mut actions: Vec<Action> = binding.marks.iter().map(|(_, action)| action.clone()).collect();
    for template in binding.inputs.iter().flat_map(|rule| &rule.actions) {
        actions.extend(inputs(template)?);
    }
    let (mut stepper, mut moves) = (Stepper::new(&program), Moves::default());
    let mut states = vec![stepper.state().to_vec()];
    let mut known: HashSet<Vec<i32>> = states.iter().cloned().collect();
    // The inputs, as numbers, for each set of numbers that a state can hold.
    let mut labels: Vec<(Table, Vec<Input>)> = Vec::new();
    let mut next = 0;
    while let Some(mut state) = states.get(next).cloned() {
        next += 1;
        let names = numbering.canonical(&mut state, &Table::new());
        let table = numbering.table(&state, &names);
        let own = labels.iter().position(|(known, _)| *known == table).unwrap_or_else(|| {
            let readings = |action: &Action| {
                let channel = action.channel;
                numbering.readings(action, &table).into_iter().map(move |(values, _)| (channel, values))
            };
            let mut all: Vec<_> = actions.iter().flat_map(readings).collect();
            all.sort();
            all.dedup();
            labels.push((table.clone(), all));
            labels.len() - 1
        });
        stepper.load(&state);
        for input in [None].into_iter().chain(labels[own].1.iter().map(Some)) {
            let listed = match input {
                Some((channel, arguments)) => {
                    stepper.receiving(Label { channel: *channel, arguments }, &mut moves)
                }
                None => stepper.moves(&mut moves, &mut Anywhere),
            };
            listed.map_err(|fault| fault.diagnostic())?;
            for &step in moves.list() {
                // A step that faults may be one that the clocks forbid. If not, it is reported when a frame takes it.
                let allowed =
                    stepper.fire(&moves, step).is_ok() && matches!(stepper.invariant(), Ok(Some(_)));
                if allowed && stepper.state() != state {
                    let mut target = stepper.state().to_vec();
                    numbering.canonical(&mut target, &Table::new());
                    if !known.contains(&target) {
                        known.insert(target.clone());
                        states.push(target);
                    }
                }
                stepper.undo();
            }
        }
        if states.len() > MAX_STATES {
            return Err(too_many("states", MAX_STATES));
        }
    }
    Ok(states)
}
