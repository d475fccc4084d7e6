//! `show`: a model's automata, or the topologies of test cases, as one SVG picture.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use wireproof_base::Verdict;
use wireproof_base::file::write_atomically;
use wireproof_lang::drawing::{self, Drawing, LabelKind, Urgency};
use wireproof_report::diagram::{self, Arrow, Diagram, Label, Node, Style};
use wireproof_report::terminal;
use wireproof_suite::format::case::Overrides;

use super::lint;
use crate::options::Options;
use crate::{cases, model};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  wireproof show ipv4ll > ipv4ll.svg\n  wireproof show train-gate.xml Gate --out gate.svg"
)]
pub struct Args {
    /// A model file, a built-in model, or test cases
    path: PathBuf,
    /// Draw only these automata or test cases
    names: Vec<String>,
    /// Write the picture to this file, not to standard output
    #[arg(short, long, value_name = "FILE.svg")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let is_model = args.path.to_str().and_then(model::built_in).is_some();
    let mut named: Vec<(String, Diagram)> =
        if !is_model && (lint::names_cases(&args.path) || args.path.is_dir()) {
            topologies(&args.path, options)?
        } else {
            let drawings = model::open(&args.path, options)?.drawings()?;
            drawings.iter().map(|one| (one.name.clone(), automaton(one))).collect()
        };
    ensure!(!named.is_empty(), "{} has nothing to draw", args.path.display());
    if let Some(missing) = args.names.iter().find(|name| !named.iter().any(|(known, _)| known == *name)) {
        let known: Vec<&str> = named.iter().map(|(name, _)| name.as_str()).collect();
        bail!("{} has no `{missing}` to draw; it has {}", args.path.display(), known.join(", "));
    }
    named.retain(|(name, _)| args.names.is_empty() || args.names.contains(name));
    let (names, diagrams): (Vec<String>, Vec<Diagram>) = named.into_iter().unzip();
    let svg = diagram::svg(&diagrams)?;
    if let Some(out) = &args.out {
        let is_input =
            out.canonicalize().is_ok_and(|out| args.path.canonicalize().is_ok_and(|input| input == out));
        ensure!(!is_input, "the picture would replace {}", args.path.display());
        write_atomically(out, format!("{svg}\n").as_bytes())?;
    }
    match &args.out {
        _ if options.json => {
            terminal::json(&serde_json::json!({ "verdict": Verdict::Pass, "drawn": names, "svg": svg }))
        }
        Some(out) => terminal::line(format_args!("drew {} in {}", names.join(", "), out.display())),
        None => terminal::line(svg),
    }
    Ok(Verdict::Pass)
}

fn topologies(path: &Path, options: &Options) -> anyhow::Result<Vec<(String, Diagram)>> {
    let mut catalog = cases::catalog();
    catalog.add(path);
    let instances = catalog.instances(&Overrides { defines: cases::defines(options), sweeps: Vec::new() });
    catalog.check()?;
    let drawn = instances.iter().map(|instance| {
        let topology = wireproof_suite::run::describe(instance).topology;
        (instance.id.clone(), Diagram::of_topology(&instance.id, &topology))
    });
    Ok(drawn.collect())
}

fn labels(written: &[drawing::Label]) -> Vec<Label> {
    let style = |kind| match kind {
        LabelKind::Name => Style::Name,
        LabelKind::Invariant => Style::Invariant,
        LabelKind::Select => Style::Select,
        LabelKind::Guard => Style::Guard,
        LabelKind::Sync => Style::Action,
        LabelKind::Update => Style::Update,
    };
    written
        .iter()
        .map(|label| Label { style: style(label.kind), text: label.text.clone(), at: label.at })
        .collect()
}

fn automaton(drawing: &Drawing) -> Diagram {
    let nodes = drawing.locations.iter().map(|location| Node {
        name: location.name.clone(),
        mark: match location.urgency {
            Urgency::Normal => None,
            Urgency::Urgent => Some("urgent"),
            Urgency::Committed => Some("committed"),
            Urgency::Branchpoint => Some("branchpoint"),
        },
        prominent: location.initial,
        at: location.at,
        labels: labels(&location.labels),
    });
    let mut diagram =
        Diagram { title: drawing.name.clone(), nodes: nodes.collect(), directed: true, ..Diagram::default() };
    if !drawing.parameters.is_empty() {
        diagram.title += &format!("({})", drawing.parameters.join(", "));
    }
    let count = diagram.nodes.len();
    for edge in &drawing.edges {
        if edge.sources.is_empty() && edge.target.is_none() && count > 1 {
            diagram.everywhere.push(labels(&edge.labels));
            continue;
        }
        let all = if edge.sources.is_empty() { 0..count } else { 0..0 };
        for from in edge.sources.iter().copied().chain(all) {
            let to = edge.target.unwrap_or(from);
            diagram.arrows.push(Arrow { from, to, via: edge.nails.clone(), labels: labels(&edge.labels) });
        }
        if count > 1 && edge.sources.is_empty() && diagram.arrows.len() > diagram::MAX_ARROWS {
            break; // The layout refuses it already.
        }
    }
    diagram
}
