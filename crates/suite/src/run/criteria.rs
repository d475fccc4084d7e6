//! The evaluation criteria (draft section 4.6): thresholds on measurements, and what is to be logged.

use wireproof_base::Verdict;
use wireproof_report::run::{CaseResult, FileKind, Logged, Measurement};

use super::procedure::unanswered;
use super::{Outcome, Run};
use crate::data::{Value, expression};
use crate::format::instance::Instance;

/// Holds each threshold against every measurement that it names.
pub(super) fn thresholds(run: &mut Run) -> Outcome {
    for criterion in run.instance.case.source["evaluation-criteria"]["performance"].items() {
        let text = criterion.text().trim();
        if !expression::is_condition(text) {
            match run.ask(&format!("Criterion: {text}\nIs it met?")) {
                Some(Verdict::Pass) => run.step.checked = true,
                Some(Verdict::Fail) => {
                    run.report(run.finding(format!("the operator did not see: {text}"), None))
                }
                answer => run.doubt(unanswered(answer, &format!("nothing measured the criterion `{text}`"))),
            }
            continue;
        }
        let names = expression::names(text, criterion.span)?;
        if let Some(name) = names.iter().find(|name| run.scope.find(name).is_none()) {
            run.doubt(format!("nothing measured `{name}`, which the criterion `{text}` needs"));
            continue;
        }
        run.step.checked = true;
        let named: Vec<Measurement> =
            run.result.measurements.iter().filter(|one| names.contains(&&*one.name)).cloned().collect();
        if named.is_empty() {
            hold(run, criterion, None)?;
        }
        for measurement in &named {
            // The others that it is compared with are those taken under the same conditions.
            for one in named.iter().filter(|other| other.labels == measurement.labels).chain([measurement]) {
                run.scope.bind(&one.name, Value::new(&one.text));
            }
            hold(run, criterion, Some(measurement))?;
        }
    }
    Ok(())
}

fn hold(run: &mut Run, criterion: &Value, measurement: Option<&Measurement>) -> Outcome {
    if expression::holds(criterion, &run.scope)? {
        return Ok(());
    }
    let labels = measurement.iter().flat_map(|one| &one.labels);
    let labels: String = labels.map(|(name, value)| format!(" at {name} {}", Value::from(value))).collect();
    let message = format!("expected {}{labels}", run.explain(criterion));
    match measurement.and_then(|one| one.note.as_ref()) {
        // The figure says more of the tester than of the device.
        Some(note) => run.doubt(format!("{message}, but {note}")),
        None => run.report(run.finding(message, None)),
    }
    Ok(())
}

/// Says of each `logging` item which files hold it. An item is known by the words in it.
pub(super) fn logging(instance: &Instance, result: &CaseResult) -> Vec<Logged> {
    const WORDS: &[(&[&str], FileKind)] = &[
        (&["capture", "captures", "pcap", "pcapng"], FileKind::Capture),
        (&["log", "logs"], FileKind::Log),
        (&["state", "states"], FileKind::State),
        (&["configuration", "configurations"], FileKind::Configuration),
        (&["transcript", "transcripts", "commands"], FileKind::Transcript),
    ];
    let item = |item: String| {
        let lower = item.to_lowercase();
        let says =
            |words: &[&str]| lower.split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word));
        let of_kind = |kind| {
            result.files.iter().filter(|file| file.kind == kind).map(|file| file.path.clone()).collect()
        };
        let mut groups: Vec<Vec<String>> =
            WORDS.iter().filter(|(words, _)| says(words)).map(|&(_, kind)| of_kind(kind)).collect();
        if says(&["measurement", "measurements"]) {
            groups.push(
                result.measurements.first().map(|_| super::batch::RESULTS.to_owned()).into_iter().collect(),
            );
        }
        Logged {
            item,
            collected: !groups.is_empty() && groups.iter().all(|files| !files.is_empty()),
            files: groups.concat(),
        }
    };
    instance.case.source["evaluation-criteria"]["logging"].texts().into_iter().map(item).collect()
}
