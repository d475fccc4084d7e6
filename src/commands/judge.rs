//! `wireproof judge`: holds captures against a model.

mod observers;

use std::collections::BTreeMap;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use wireproof_base::{Finding, Verdict};
use wireproof_judge::observers::is_relay;
use wireproof_judge::{Coverage, Error, Settings, Specification, judge_capture};
use wireproof_lang::Document;
use wireproof_report::judge::{Capture, Clause, Edge, Report, Status, Subject};
use wireproof_report::{html, terminal};
use wireproof_wire::capture::{self, Reader};
use wireproof_wire::{Layouts, Mac};

use crate::options::{Options, duration};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof judge --model ipv4ll boot.pcap --subject 02:00:00:00:0a:01
  wireproof judge --model ipv4ll boot.pcap --annotate marked.pcapng
  wireproof judge --model bridge h1.pcap h2.pcap h3.pcap --hosts hosts.tsv
  tcpdump -i eth0 -c 100 -w - arp | wireproof judge --model ipv4ll -")]
pub struct Args {
    /// A model file, or the name of a built-in model
    #[arg(long, short)]
    model: PathBuf,

    /// pcap or pcapng files, plain or gzipped; `-` is standard input
    #[arg(required = true, value_name = "CAPTURE")]
    captures: Vec<PathBuf>,

    /// Judge only this station [default: every one that does what the model describes]
    #[arg(long, value_name = "MAC")]
    subject: Option<Mac>,

    /// For captures of several ports: a table with the columns `file` and `mac`
    #[arg(long, value_name = "FILE.tsv")]
    hosts: Option<PathBuf>,

    /// For captures of several ports: add this to one capture's timestamps, as in h2.pcap=-1.5ms
    #[arg(long, value_name = "FILE=TIME", value_parser = observers::offset)]
    offset: Vec<(PathBuf, i64)>,

    /// The captures begin before the subject starts
    #[arg(long)]
    from_boot: bool,

    /// How early or late a frame may be
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "50ms")]
    slack: Duration,

    /// List each clause as exercised, violated or never reached
    #[arg(long)]
    coverage: bool,

    /// Write the capture as pcapng, with the findings as comments for Wireshark
    #[arg(long, value_name = "FILE")]
    annotate: Option<PathBuf>,

    /// Also write the results as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    if args.annotate.is_some() {
        let is_one_file = matches!(&args.captures[..], [only] if only != Path::new("-"));
        ensure!(is_one_file, "--annotate needs exactly one capture, and one that is a file");
    }
    let document = crate::model::open(&args.model, options)?;
    let follow = if is_relay(&document) { observers::follow } else { follow_subjects };
    let report = follow(&args, options, &document)?;
    if options.json {
        terminal::json(&report);
    } else {
        report.print(args.coverage);
    }
    if let Some(target) = &args.annotate {
        annotate(&args.captures[0], target, &report.findings)
            .with_context(|| format!("cannot write {}", target.display()))?;
    }
    if let Some(page) = &args.html {
        html::check_target(page, args.captures.iter().chain(&args.hosts).chain([&args.model]))?;
        // Only a model that follows a subject brings layouts of its own.
        let own = Specification::new(&document, args.model.parent()).ok();
        html::judge(
            &report,
            &args.captures,
            own.as_ref().map_or(Layouts::builtin(), Specification::layouts),
            page,
        )?;
    }
    Ok(report.verdict)
}

/// Holds each capture, by itself, against the model's subject.
fn follow_subjects(args: &Args, options: &Options, document: &Document) -> anyhow::Result<Report> {
    ensure!(args.hosts.is_none(), "this model follows one station at a time: use --subject, not --hosts");
    ensure!(args.offset.is_empty(), "this model judges each capture by itself, so --offset has no use");
    let specification = Specification::new(document, args.model.parent())?;
    let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let settings = Settings {
        subject: args.subject,
        from_boot: args.from_boot,
        slack: args.slack,
        sent: None,
        deadline,
    };
    let (mut findings, mut captures, mut coverage) = (Vec::new(), Vec::new(), Coverage::none(&specification));
    for path in &args.captures {
        let reader = Reader::open(path)?;
        let file = reader.name().to_owned();
        let outcome = judge_capture(&specification, &settings, reader, &[]).map_err(|error| match error {
            Error::Capture(cause) => anyhow::Error::from(cause),
            Error::Model(diagnostics) => diagnostics.into(),
        })?;
        coverage.merge(&outcome.coverage);
        findings.extend(outcome.findings);
        let subjects =
            outcome.subjects.iter().map(|one| Subject { mac: one.mac.to_string(), frames: one.frames });
        let (verdict, frames, doubts) = (outcome.verdict, outcome.frames, outcome.doubts);
        captures.push(Capture { file, verdict, frames, subjects: subjects.collect(), doubts });
    }
    let clauses = coverage.clauses.into_iter().map(|clause| Clause {
        status: Status::new(clause.exercised, clause.violated),
        level: clause.level,
        reference: clause.reference,
        text: clause.text,
        violations: clause.violated,
    });
    let edges = coverage.edges.into_iter().map(|edge| Edge {
        name: edge.name,
        place: edge.place.to_string(),
        exercised: edge.exercised,
    });
    Ok(Report {
        verdict: Verdict::overall(captures.iter().map(|capture| capture.verdict)),
        model: args.model.display().to_string(),
        findings,
        captures,
        coverage: clauses.collect(),
        edges: edges.collect(),
    })
}

/// Copies `source` with a comment for each finding. One that names no frame goes on the first.
fn annotate(source: &Path, target: &Path, findings: &[Finding]) -> anyhow::Result<()> {
    let is_source =
        target.canonicalize().is_ok_and(|target| source.canonicalize().is_ok_and(|source| source == target));
    ensure!(!is_source, "it is the capture itself");
    let mut comments: BTreeMap<u64, Vec<String>> = BTreeMap::new();
    for Finding { level, reference, message, frame, .. } in findings {
        comments.entry(frame.unwrap_or(1)).or_default().push(format!("{level} ({reference}) {message}"));
    }
    let folder = target.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().make_in(folder, |name| std::fs::File::create_new(name))?;
    capture::annotate(Reader::open(source)?, BufWriter::new(draft.as_file_mut()), &comments)?;
    draft.persist(target)?;
    Ok(())
}
