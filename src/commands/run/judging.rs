//! The captures of a running case, held against a model.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wireproof_base::Verdict;
use wireproof_judge::{Coverage, Settings, Specification, judge_capture, observers};
use wireproof_lang::Document;
use wireproof_report::run;
use wireproof_suite::run::batch::Job;
use wireproof_suite::run::{JudgeRequest, Judgement};
use wireproof_suite::steps;
use wireproof_wire::Mac;
use wireproof_wire::capture::{Direction, Reader};

use crate::model;

/// What a test case means by a model's name: a built-in, or a path from its suite's folder.
pub fn model_path(name: &str, folder: Option<&Path>) -> PathBuf {
    folder.filter(|_| model::built_in(name).is_none()).unwrap_or(Path::new("")).join(name)
}

/// The constants of the models that these cases are judged by.
pub fn constants(jobs: &[Arc<Job>]) -> Vec<String> {
    let mut paths = BTreeSet::new();
    for instance in jobs.iter().map(|job| &job.instance) {
        let judged = instance
            .procedure()
            .iter()
            .flat_map(steps::of_step)
            .filter(|(kind, _)| ["judge", "explore", "selfsim"].contains(&kind.key));
        let folder = instance.case.suite.folder.as_deref();
        paths.extend(judged.map(|(_, arguments)| model_path(arguments["model"].text(), folder)));
    }
    let globals = paths.iter().filter_map(|path| model::read(path).ok()?.globals().ok());
    globals.flat_map(|globals| globals.constants.into_keys()).collect()
}

pub fn judge(
    request: &JudgeRequest,
    captures: &[(PathBuf, Mac)],
    defines: &[(String, String)],
) -> anyhow::Result<Judgement> {
    let path = model_path(&request.model, request.folder.as_deref());
    let document = model::read(&path)?;
    let mut values = request.constants.clone();
    if !defines.is_empty() {
        let declared = document.globals()?.constants;
        values.retain(|(name, _)| defines.iter().all(|(given, _)| given != name));
        values.extend(defines.iter().filter(|(name, _)| declared.contains_key(name)).cloned());
    }
    let document = document.with_defines(&values)?;
    if observers::is_relay(&document) {
        return judge_relay(request, &document, captures);
    }
    judge_subjects(request, &document, path.parent())
}

fn judge_relay(
    request: &JudgeRequest,
    document: &Document,
    captures: &[(PathBuf, Mac)],
) -> anyhow::Result<Judgement> {
    let port = |(path, host): &(PathBuf, Mac)| observers::Port {
        path: path.clone(),
        name: path.display().to_string(),
        hosts: vec![*host],
        offset: 0,
    };
    let settings = observers::Settings { from_boot: request.from_boot, ..observers::Settings::default() };
    let judged = observers::judge(document, &captures.iter().map(port).collect::<Vec<_>>(), &settings)?;
    let coverage = judged.coverage.into_iter().map(|clause| run::Coverage {
        model: request.model.clone(),
        reference: clause.reference,
        text: clause.text,
        level: clause.level,
        exercised: clause.exercised,
        violated: clause.violated,
    });
    let reasons = Vec::from_iter(judged.reason);
    Ok(Judgement {
        verdict: judged.verdict,
        findings: judged.findings,
        reasons,
        coverage: coverage.collect(),
    })
}

fn judge_subjects(
    request: &JudgeRequest,
    document: &Document,
    folder: Option<&Path>,
) -> anyhow::Result<Judgement> {
    let specification = Specification::new(document, folder)?;
    let (mut verdicts, mut findings, mut reasons) = (Vec::new(), Vec::new(), Vec::new());
    let mut coverage = Coverage::none(&specification);
    for subject in &request.subjects {
        let mut settings = Settings {
            subject: Some(subject.mac),
            from_boot: request.from_boot,
            sent: Some(if subject.is_own { Direction::Out } else { Direction::In }),
            ..Settings::default()
        };
        settings.slack = request.slack.unwrap_or(settings.slack);
        let marks: Vec<_> =
            subject.marks.iter().map(|&(time, mark)| (time.as_nanos() as u64, mark)).collect();
        let outcome = judge_capture(&specification, &settings, Reader::open(&subject.capture)?, &marks)?;
        verdicts.push(outcome.verdict);
        findings.extend(outcome.findings);
        reasons.extend(outcome.doubts);
        coverage.merge(&outcome.coverage);
    }
    reasons.extend(verdicts.is_empty().then(|| "no capture shows a device".to_owned()));
    let coverage = coverage.clauses.into_iter().map(|clause| run::Coverage {
        model: request.model.clone(),
        reference: clause.reference,
        text: clause.text,
        level: clause.level,
        exercised: clause.exercised.into(),
        violated: clause.violated,
    });
    Ok(Judgement { verdict: Verdict::overall(verdicts), findings, reasons, coverage: coverage.collect() })
}
