//! The captures of a relay's ports, held together against the model's observers.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use wireproof_judge::observers::{self, Port, Settings};
use wireproof_lang::Document;
use wireproof_report::judge::{Capture, Clause, Report, Status};

use super::Args;
use crate::options::{Options, duration};

/// Reads `FILE=TIME` or `FILE=-TIME`, and gives the time in nanoseconds.
pub fn offset(text: &str) -> Result<(PathBuf, i64), String> {
    let (file, time) = text.rsplit_once('=').ok_or("write it as FILE=TIME, as in h2.pcap=-1.5ms")?;
    let (time, sign) = time.trim().strip_prefix('-').map_or((time.trim(), 1), |time| (time, -1));
    let nanoseconds = i64::try_from(duration(time.trim_start_matches('+'))?.as_nanos());
    Ok((file.into(), sign * nanoseconds.map_err(|_| "this time is too long")?))
}

fn ports(args: &Args) -> anyhow::Result<Vec<Port>> {
    let port =
        |path: &PathBuf| Port { path: path.clone(), name: path.display().to_string(), ..Port::default() };
    let mut ports: Vec<Port> = args.captures.iter().map(port).collect();
    for (file, offset) in &args.offset {
        let is_named = |path: &Path| path.ends_with(file) || path == file;
        let mut named = ports.iter_mut().filter(|port| is_named(&port.path));
        let port = named
            .next()
            .with_context(|| format!("--offset: {} is not among the captures", file.display()))?;
        ensure!(named.next().is_none(), "--offset: several captures are called {}", file.display());
        port.offset = *offset;
    }
    if let Some(table) = &args.hosts {
        observers::read_hosts(table, &mut ports)?;
    }
    Ok(ports)
}

pub fn follow(args: &Args, options: &Options, document: &Document) -> anyhow::Result<Report> {
    ensure!(
        args.subject.is_none(),
        "this model judges the device between the captures: use --hosts, not --subject"
    );
    let (deadline, max_memory) = (options.deadline(), Some(options.memory_limit()));
    let settings = Settings { from_boot: args.from_boot, deadline, max_memory };
    let judgement = observers::judge(document, &ports(args)?, &settings)?;
    let clauses = judgement.coverage.into_iter().map(|clause| Clause {
        status: Status::new(clause.exercised > 0, clause.violated),
        level: clause.level,
        reference: clause.reference,
        text: clause.text,
        violations: clause.violated,
    });
    // The captures have one verdict between them.
    let together = Capture {
        file: format!("{} captures", args.captures.len()),
        verdict: judgement.verdict,
        frames: judgement.frames,
        subjects: Vec::new(),
        doubts: Vec::from_iter(judgement.reason),
    };
    Ok(Report {
        verdict: judgement.verdict,
        model: args.model.display().to_string(),
        findings: judgement.findings,
        captures: vec![together],
        coverage: clauses.collect(),
        edges: Vec::new(),
    })
}
