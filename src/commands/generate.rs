//! `wireproof gen`: test cases from a model.

pub mod online;
pub mod players;
pub mod subject;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde_json::json;
use wireproof_base::Verdict;
use wireproof_base::file::write_atomically;
use wireproof_generate::{BANNER, Suite};
use wireproof_report::terminal;

use crate::options::Options;
use subject::Subject;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof gen ipv4ll --out cases
  wireproof gen ipv4ll --trace counterexample.json --out joined
  wireproof gen ./vrrp.wp --base vrrp-lab.yaml --out cases")]
pub struct Args {
    /// A model file with a `wire` block, or the name of a built-in one
    model: PathBuf,

    /// The folder for the suite
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// The suite.yaml to start from, for a device that needs addresses or settings [default: MODEL.suite.yaml]
    #[arg(long, value_name = "FILE")]
    base: Option<PathBuf>,

    /// Write one case, from the trace in what `check --json` or `selfsim --json` printed
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Replace the cases that were generated into DIR before, with any edits to them
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let subject = Subject::open(&args.model, args.base.as_deref(), &args.out, options)?;
    let suite = args.trace.map_or_else(|| subject.generate(), |file| subject.stage(&file))?;
    save(&suite, &args.out, args.force)?;
    report(&suite, &args.out, options);
    Ok(Verdict::Pass)
}

/// Touches nothing unless the folder can become exactly this suite.
fn save(suite: &Suite, folder: &Path, force: bool) -> anyhow::Result<()> {
    let mut stale = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten() {
        let path = entry?.path();
        let ours = suite.files().find(|(name, _)| path.file_name().is_some_and(|own| own == *name));
        let is_yaml = path.extension().is_some_and(|extension| extension == "yaml");
        let Some(text) = wireproof_base::text::read(&path).ok().filter(|_| is_yaml) else { continue };
        match (text.starts_with(BANNER.trim_end()), ours) {
            (_, Some((_, new))) if new == text => {}
            (false, None) => {}
            (false, Some(_)) => {
                bail!("{} was not generated, and is in the way; choose another --out", path.display())
            }
            (true, _) if !force => {
                bail!("{} differs from what would be written now; --force replaces it", path.display())
            }
            (true, new) => stale.extend(new.is_none().then_some(path)),
        }
    }
    for (name, text) in suite.files() {
        let path = folder.join(name);
        write_atomically(&path, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(stale.iter().try_for_each(std::fs::remove_file)?)
}

fn report(suite: &Suite, folder: &Path, options: &Options) {
    if options.json {
        let share = |(covered, total)| json!({"covered": covered, "total": total});
        let cases = suite.cases.iter().map(|case| json!({"test-id": case.id, "title": case.title, "file": case.file, "opt-in": case.is_slow}));
        let gaps = suite.gaps.iter().map(|gap| json!({"rule": gap.rule, "place": gap.place.to_string()}));
        return terminal::json(&json!({
            "verdict": Verdict::Pass,
            "cases": cases.collect::<Vec<_>>(),
            "edges": share(suite.edges),
            "clauses": share(suite.clauses),
            "unreached": gaps.collect::<Vec<_>>(),
        }));
    }
    for case in &suite.cases {
        terminal::line(format_args!(
            "{}  {}{}",
            case.id,
            case.title,
            if case.is_slow { " (opt-in)" } else { "" }
        ));
    }
    if !suite.gaps.is_empty() {
        terminal::line("\nNo tester can bring these about. They are judged where a device takes them:");
        for edges in suite.gaps.chunk_by(|a, b| a.place == b.place) {
            let more = if edges.len() > 1 {
                format!(", and {} more of this rule", edges.len() - 1)
            } else {
                String::new()
            };
            terminal::line(format_args!("  {}  {}{more}", edges[0].place, edges[0].rule));
        }
    }
    let ((edges, all_edges), (clauses, all_clauses)) = (suite.edges, suite.clauses);
    let cited =
        if all_clauses > 0 { format!(" and {clauses} of {all_clauses} clauses") } else { String::new() };
    let reach =
        if all_edges > 0 { format!(", for {edges} of {all_edges} edges{cited}") } else { String::new() };
    terminal::line("");
    terminal::verdict(
        Verdict::Pass,
        format_args!(
            "{} in {}{reach}",
            if suite.cases.len() == 1 { "1 case".to_owned() } else { format!("{} cases", suite.cases.len()) },
            folder.display()
        ),
    );
}
