//! Mistakes that show only when a case is read as a whole.

use std::collections::HashSet;

use wireproof_base::Diagnostic;

use super::instance::{Instance, split_setting, stems};
use super::states::Keys;
use crate::data::{Entry, Parsed, Scope, Shape, Value, expression, scope};
use crate::fields;
use crate::steps::{self, Effect};

pub(crate) fn lint(instance: &Instance, problems: &mut Vec<Diagnostic>) {
    problems.extend(instance.warnings.iter().cloned());
    for line in &instance.prose {
        let warning =
            line.warning("this set-up line is not a known phrase, so an operator must carry it out");
        problems.push(warning.help("use a phrase from the table, or a map of settings"));
    }
    let source = &instance.case.source;
    for key in ["test-setup", "parameters"]
        .into_iter()
        .filter(|key| source.entries().iter().all(|one| one.key != *key))
    {
        if key == "test-setup" || instance.parameters.entries().is_empty() {
            let warning = source["test-id"].warning(format!("`{key}` is missing, and the draft requires it"));
            problems.push(warning.help(format!("write `{key}: {{}}` if the defaults are meant")));
        }
    }
    measured(instance, problems);
    if let Err(problem) = names(instance, problems) {
        problems.push(problem);
    }
}

/// Warns of what no operation measures.
fn measured(instance: &Instance, problems: &mut Vec<Diagnostic>) {
    let (mut any_check, mut stimulated_before) = (false, false);
    for step in instance.procedure() {
        let (mut checks, mut stimulated) = (false, false);
        for (kind, arguments) in steps::of_step(step) {
            checks |= matches!(kind.effect, Effect::Check | Effect::NegativeCheck | Effect::Measurement);
            stimulated |= kind.effect == Effect::Stimulus;
            if kind.effect == Effect::NegativeCheck
                && !(stimulated || stimulated_before)
                && arguments.get("stimulus").is_none()
            {
                let warning = arguments.warning("nothing shows that a stimulus arrived, so this cannot pass");
                problems.push(warning.help("name the frame under `stimulus`, or write `stimulus: none`"));
            }
        }
        if steps::is_prose(step) {
            let warning = step.warning("nothing carries out or measures this step");
            problems.push(warning.help("add `do` or `check`; until then an operator is asked, and without one the case is inconclusive"));
        } else if let Some(expected) = step.get("expected").filter(|_| !checks) {
            problems.push(expected.warning("nothing measures what this step expects").help("add a `check`"));
        }
        any_check |= checks || steps::is_prose(step) || step.get("expected").is_some();
        stimulated_before = stimulated;
    }
    let thresholds = instance.case.source["evaluation-criteria"]["performance"].items();
    for prose in thresholds.iter().filter(|one| !expression::is_condition(one.text())) {
        let warning = prose.warning("nothing measures this criterion, so an operator is asked");
        problems.push(warning.help("write a threshold, as in `throughput >= 100Mbps`"));
    }
    if !any_check && thresholds.is_empty() {
        problems.push(instance.case.source["test-id"].warning("the case checks nothing, so it cannot pass"));
    }
}

/// Finds undefined and unused names, and operations that cannot work on this topology.
fn names(instance: &Instance, problems: &mut Vec<Diagnostic>) -> Parsed<()> {
    let (source, topology) = (&instance.case.source, &instance.topology);
    let scope = instance.scope(|port| {
        instance.settings.facts(topology, port, &topology.ports[port].name, topology.ports[port].mac)
    })?;
    let mut parts = Vec::new();
    for list in instance.procedure().iter().flat_map(|step| [&step["do"], &step["check"]]) {
        Shape::Steps.visit(list, &mut |shape, value| parts.push((shape, value)));
    }
    let measures = instance
        .procedure()
        .iter()
        .flat_map(steps::of_step)
        .any(|(kind, _)| kind.effect == Effect::Measurement);
    let (mut bound, mut used) = (HashSet::new(), Vec::new());
    for &(shape, value) in &parts {
        match shape {
            Shape::Binding => bound.extend([value.text()]),
            Shape::Bindings => bound.extend(value.entries().iter().map(|entry| entry.key.as_str())),
            _ => {}
        }
    }
    for (shape, value) in parts {
        let names = uses(shape, value)?;
        let later = |name: &str| stems(name).any(|stem| bound.contains(stem));
        let before = problems.len();
        for &(name, place) in names.iter().filter(|(name, _)| !later(name)) {
            if !(measures && matches!(shape, Shape::Expression)) {
                problems.extend(scope.lookup(name, place.span).err());
            }
        }
        if matches!(shape, Shape::Frame | Shape::FramePattern) {
            problems.extend(fields::check_names(instance.layouts(), value).err());
        }
        if matches!(shape, Shape::Steps) {
            problems.extend(
                steps::each(value).filter_map(|(_, arguments)| check_state(instance, &scope, arguments)),
            );
        }
        if problems.len() == before && !names.iter().any(|(name, _)| later(name)) {
            problems.extend(check_resolved(instance, &scope, shape, value).err());
        }
        used.extend(names.into_iter().map(|(name, _)| name));
    }
    for part in [
        &source["topology"],
        &source["test-setup"],
        &source["parameters"],
        &source["timeout"],
        &instance.case.suite.source["parameters"],
    ] {
        used.extend(uses(Shape::Any, part)?.into_iter().map(|(name, _)| name));
    }
    for threshold in source["evaluation-criteria"]["performance"].items() {
        used.extend(expression::names(threshold.text(), None).unwrap_or_default());
    }
    let used: HashSet<&str> = used.into_iter().flat_map(stems).collect();
    for Entry { key, span, .. } in source["parameters"].entries().iter().chain(source["sweep"].entries()) {
        if !used.contains(&**key) && split_setting(key, instance.vocabulary()).is_none() {
            let warning = Diagnostic::warning(*span, format!("the parameter `{key}` is never used"));
            let stem = key.rsplit_once('.').map_or("", |(stem, _)| stem);
            problems.push(
                warning
                    .suggest(stem, instance.vocabulary().names())
                    .suggest(key, instance.vocabulary().names()),
            );
        }
    }
    Ok(())
}

/// The names that a part refers to, each with the text that holds it.
fn uses(shape: Shape, value: &Value) -> Parsed<Vec<(&str, &Value)>> {
    let (mut texts, mut found) = (Vec::new(), Vec::new());
    value.walk(&mut |part| texts.push(part));
    for text in texts {
        let names = match shape {
            Shape::Steps | Shape::Prose => continue,
            Shape::Expression => expression::names(text.text(), text.span)?,
            _ => scope::references(text)?,
        };
        found.extend(names.into_iter().map(|name| (name, text)));
    }
    Ok(found)
}

/// Holds a pattern against its state's declaration, as far as both are known before the case runs.
fn check_state(instance: &Instance, scope: &Scope, arguments: &Value) -> Option<Diagnostic> {
    let known = |key| arguments.get(key).map(|part| scope.expand(part).unwrap_or_else(|_| part.clone()));
    Keys::of(instance.vocabulary().state(&known("state")?)?, &known("match")?).err()
}

/// Checks a part whose value is already known.
fn check_resolved(instance: &Instance, scope: &Scope, shape: Shape, value: &Value) -> Parsed<()> {
    if matches!(shape, Shape::Steps | Shape::Expression | Shape::Prose) {
        return Ok(());
    }
    let value = shape.resolve(value, scope)?;
    match shape {
        Shape::Node | Shape::List(Shape::Node) => {
            value.items().iter().try_for_each(|name| instance.topology.node(name).map(drop))
        }
        Shape::Port | Shape::List(Shape::Port) => {
            value.items().iter().try_for_each(|name| instance.topology.port(name).map(drop))
        }
        Shape::Frame => fields::build(instance.layouts(), &value).map(drop),
        Shape::FramePattern if !fields::is_none(&value) => {
            fields::pattern(instance.layouts(), &value).map(drop)
        }
        Shape::Settings => {
            value.entries().iter().try_for_each(|entry| instance.vocabulary().typed(entry).map(drop))
        }
        _ => Ok(()),
    }
}
