//! Ways in which a model can fail to let time pass, and so satisfy a query for no good reason.

use std::collections::BTreeSet;

use wireproof_base::Diagnostic;
use wireproof_engine::plain::Plain;
use wireproof_engine::tree::{Network, Rule};
use wireproof_lang::model::{ChannelKind, LocationKind, Model};

use crate::trace::Leg;

/// A model with no initial state satisfies every `A[]`.
pub(crate) fn can_start(model: &Model) -> Result<(), Diagnostic> {
    let plain = Plain::new(model, 1);
    let state = plain.initial_values(model.processes.iter().map(|process| process.initial[0]).collect());
    for process in &model.processes {
        let broken = |&location: &usize| {
            let invariant = &process.locations[location].invariant;
            invariant
                .body
                .iter()
                .find(|condition| plain.value(&state, &condition.test, &invariant.locals) == Ok(0))
        };
        if let Some([condition, ..]) =
            process.initial.iter().map(broken).collect::<Option<Vec<_>>>().as_deref()
        {
            return Err(Diagnostic::error(
                condition.span,
                format!("the initial state of {} breaks this invariant", process.name),
            )
            .help("the model has no run at all; every clock starts at 0"));
        }
    }
    Ok(())
}

/// Warns of each template that can go round its urgent and committed locations for ever, with nothing to stop it.
pub(crate) fn timeless_loops(model: &Model, network: &Network) -> Vec<String> {
    let is_free = |rule: &&Rule| {
        let alone = |channel: usize| {
            matches!(network.channels[channel].kind, ChannelKind::Internal | ChannelKind::Broadcast)
        };
        let timeless =
            rule.urgent || network.automata[rule.process].sites[rule.source].kind != LocationKind::Plain;
        timeless
            && rule.guard.is_empty()
            && !rule.receives()
            && rule.port.as_ref().is_none_or(|port| alone(port.channel))
    };
    let mut rules: Vec<&Rule> = network.rules.iter().filter(is_free).collect();
    loop {
        let ends = |end: fn(&Rule) -> usize| {
            rules.iter().map(|rule| (rule.process, end(rule))).collect::<BTreeSet<_>>()
        };
        let (sources, targets, before) = (ends(|rule| rule.source), ends(|rule| rule.target), rules.len());
        rules.retain(|rule| {
            sources.contains(&(rule.process, rule.target)) && targets.contains(&(rule.process, rule.source))
        });
        if rules.len() == before {
            break;
        }
    }
    rules.dedup_by_key(|rule| &model.processes[rule.process].template);
    let warn = |rule: &&Rule| {
        let process = &model.processes[rule.process];
        format!(
            "Zeno loop: from {}.{}, steps can repeat for ever while no time passes",
            process.name, process.locations[rule.source].name
        )
    };
    rules.iter().map(warn).collect()
}

/// Whether a loop keeps some clock below a bound and never sets it, so that all its rounds fit in a finite time.
pub(crate) fn is_bounded(legs: &[Leg]) -> bool {
    let mut tests = legs.iter().flat_map(|leg| leg.guard.iter().chain(&leg.stay.invariant));
    tests.any(|test| {
        test.right == 0 && legs.iter().flat_map(|leg| &leg.resets).all(|reset| reset.clock != test.left)
    })
}
