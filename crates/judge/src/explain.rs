//! A broken clause in words: what was seen, and what was allowed.

use wireproof_base::Finding;
use wireproof_engine::Constraint;

use crate::state::{Breach, Manner};
use crate::{Datum, Event, Specification};

fn seconds(microseconds: i64) -> String {
    let text = format!("{:.3}", microseconds as f64 / 1e6);
    format!("{} s", text.trim_end_matches('0').trim_end_matches('.'))
}

/// What a constraint tests, and what it allows.
fn demand(specification: &Specification, constraint: Constraint) -> (String, String) {
    let name = |clock: u32| {
        let clock = specification.model().clocks.get(clock as usize - 1);
        clock.map_or("the wait".to_owned(), |clock| format!("`{}`", clock.name))
    };
    let limit = i64::from(constraint.value) * specification.unit().as_micros() as i64;
    let (above, below) = if constraint.strict { ("over", "under") } else { ("at least", "at most") };
    match (constraint.left, constraint.right) {
        (0, 0) => ("the clock".to_owned(), "none".to_owned()),
        (0, clock) => (name(clock), format!("{above} {}", seconds(-limit))),
        (clock, 0) => (name(clock), format!("{below} {}", seconds(limit))),
        (left, right) => (format!("{} - {}", name(left), name(right)), format!("{below} {}", seconds(limit))),
    }
}

fn seen(specification: &Specification, event: &Event) -> String {
    match event.actions.first() {
        Some(action) if event.bytes.is_empty() => {
            let shown = action.arguments.iter().map(|datum| match datum {
                Datum::Plain(value) => value.to_string(),
                Datum::Named(name) => format!("#{name}"),
            });
            let name = &specification.model().channels[action.channel].name;
            format!("{name}({})", shown.collect::<Vec<_>>().join(", "))
        }
        _ => specification.layouts().dissect(&event.bytes).summary(),
    }
}

pub(crate) fn finding(specification: &Specification, breach: &Breach) -> Finding {
    let (model, clause) = (specification.model(), &specification.clauses[breach.clause]);
    let locations = model.processes.iter().zip(&breach.slots);
    let locations: Vec<&str> =
        locations.map(|(process, &at)| process.locations[at as usize].name.as_str()).collect();
    let place = if locations.concat().is_empty() {
        "here".to_owned()
    } else {
        format!("in {}", locations.join(", "))
    };
    let detail = match breach.manner {
        Manner::Data(edge) => {
            let guard = edge.map_or(&[][..], |(process, edge)| &model.processes[process].edges[edge].guard);
            let cited = guard.iter().find(|condition| condition.clause == Some(breach.clause));
            let text = cited
                .map(|condition| model.sources.slice(condition.span).split_whitespace().collect::<Vec<_>>());
            match text.filter(|words| words.last() != Some(&"false")) {
                Some(words) => format!("{place}, `{}` does not hold", words.join(" ")),
                None => format!("this is not allowed {place}"),
            }
        }
        Manner::Clock(guard, least, most) => {
            let (clock, allowed) = demand(specification, guard);
            // Of the values that fit the frames, the one nearest to what is allowed.
            let nearest = if guard.left == 0 { most.unwrap_or(least) } else { least };
            format!("{place}, {clock} was {} where {allowed} is allowed", seconds(nearest))
        }
        Manner::Deadline(deadline) => {
            let (clock, allowed) = demand(specification, deadline);
            let since = breach.cause.map_or(String::new(), |frame| format!(" after frame {frame}"));
            format!("the deadline{since} passed: {place}, {clock} may be {allowed}")
        }
        Manner::NoRule => format!("no rule allows this {place}"),
    };
    let witness = breach.witness.as_ref();
    let seen = witness.map_or(String::new(), |event| format!("; seen {}", seen(specification, event)));
    Finding {
        level: clause.level,
        reference: clause.reference.clone(),
        message: format!("{}: {detail}{seen}", clause.text),
        file: None,
        frame: witness.and_then(|event| event.frame).or(breach.cause),
    }
}
