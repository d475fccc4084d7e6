//! `refines`: trace inclusion between two automata.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use wireproof_base::Verdict;
use wireproof_base::file::write_atomically;
use wireproof_lang::Document;
use wireproof_refine::{Graph, Outcome, Semantics, Settings, Side};
use wireproof_report::refine::Report;
use wireproof_report::terminal;

use crate::options::Options;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wireproof refines bridge 'StrictBridge(3)' 'Bridge(3)'
  wireproof refines bridge 'Bridge(3)' --property Order
  wireproof refines bridge --relation 'Printed(2, 2)'
  wireproof refines impl.aut spec.aut --semantics traces")]
pub struct Args {
    /// A model file, or the name of a built-in. Leave it out to compare two .aut files
    model: PathBuf,
    /// The automaton whose traces are checked, as in "StrictBridge(3)", or an .aut file
    #[arg(value_name = "IMPL", required_unless_present = "relation")]
    implementation: Option<String>,
    /// The automaton that must have them too, or an .aut file
    #[arg(value_name = "SPEC", conflicts_with = "property")]
    specification: Option<String>,
    /// Check that a relation of the model is a simulation, and show the step that breaks it
    #[arg(long, conflicts_with_all = ["implementation", "property", "export", "semantics"])]
    relation: Option<String>,
    #[command(flatten)]
    search: Search,
}

/// The options that `refines` and `selfsim` share.
#[derive(clap::Args, Default)]
pub struct Search {
    /// What an observer of the automata can see
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    semantics: Seen,
    /// The automaton that gives the inputs [default: the model's Environment, or else every input]
    #[arg(long, value_name = "AUTOMATON")]
    environment: Option<String>,
    /// Check observers of the model instead: one, several joined by commas or &&, or `all`
    #[arg(long, value_name = "OBSERVER")]
    property: Vec<String>,
    /// Also write both sides to DIR as impl.aut and spec.aut, for mCRL2 or CADP
    #[arg(long, value_name = "DIR", conflicts_with = "property")]
    export: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Seen {
    /// Inputs and outputs
    Traces,
    /// Those, and that no more output is coming
    #[default]
    Quiescence,
}

impl Search {
    /// The observers of the conjunction that `--property` names.
    pub fn observers(&self, document: &Document) -> anyhow::Result<Vec<String>> {
        let mut observers = Vec::new();
        for text in &self.property {
            let mut depth = 0;
            let names = text.split(|c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0 && matches!(c, ',' | '&')
            });
            for name in names.map(str::trim).filter(|name| !name.is_empty()) {
                let named =
                    if name == "all" { wireproof_refine::observers(document) } else { vec![name.to_owned()] };
                observers
                    .extend(named.into_iter().filter(|one| !observers.contains(one)).collect::<Vec<_>>());
            }
        }
        ensure!(
            observers.is_empty() == self.property.is_empty(),
            "--property names no observer of the model"
        );
        Ok(observers)
    }

    /// Writes the two automata out, if that was asked for.
    pub fn export(&self, document: &Document, sides: [&str; 2], settings: &Settings) -> anyhow::Result<()> {
        let Some(folder) = &self.export else { return Ok(()) };
        for (file, automaton) in ["impl.aut", "spec.aut"].into_iter().zip(sides) {
            let graph = wireproof_refine::unroll(document, automaton, settings)?;
            write_atomically(&folder.join(file), graph.write(settings.semantics).as_bytes())?;
        }
        Ok(())
    }

    pub fn settings(&self, options: &Options) -> anyhow::Result<Settings> {
        Ok(Settings {
            semantics: match self.semantics {
                Seen::Traces => Semantics::Traces,
                Seen::Quiescence => Semantics::Quiescence,
            },
            environment: self.environment.clone(),
            reductions: !options.allowed_reductions()?.is_empty(),
            threads: options.thread_count(),
            timeout: options.timeout,
            max_memory: Some(options.memory_limit()),
        })
    }
}

pub fn report(outcomes: Vec<Outcome>, options: &Options) -> Verdict {
    let report = Report::new(outcomes);
    if options.json {
        terminal::json(&report)
    } else {
        report.print()
    }
    report.verdict
}

fn is_aldebaran(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("aut"))
}

/// Compares two sides, of which at least one is a file.
fn explicit(
    document: Option<&Document>,
    sides: [&str; 2],
    search: &Search,
    settings: &Settings,
) -> anyhow::Result<Outcome> {
    ensure!(
        search.property.is_empty() && search.export.is_none(),
        "--property and --export need automata of a model"
    );
    let side = |name| -> anyhow::Result<_> {
        Ok(match document.filter(|_| !is_aldebaran(name)) {
            Some(document) => (name, Side::Automaton(document)),
            None => (name, Side::Graph(Graph::read(Path::new(name))?)),
        })
    };
    Ok(wireproof_refine::refines_explicit([side(sides[0])?, side(sides[1])?], settings)?)
}

pub fn run(args: Args, options: &Options) -> anyhow::Result<Verdict> {
    let (search, settings) = (&args.search, &args.search.settings(options)?);
    let named = (args.implementation.as_deref(), args.specification.as_deref());
    if is_aldebaran(&args.model) {
        let (Some(specification), None) = named else {
            bail!("two .aut files need no model: refines IMPL.aut SPEC.aut")
        };
        let outcome = explicit(None, [&args.model.to_string_lossy(), specification], search, settings)?;
        return Ok(report(vec![outcome], options));
    }
    let document = &crate::model::open(&args.model, options)?;
    let observers = search.observers(document)?;
    let outcome = match (&args.relation, named) {
        (Some(relation), _) => wireproof_refine::simulates(document, relation, settings)?,
        (_, (Some(automaton), None)) if !observers.is_empty() && !is_aldebaran(automaton) => {
            wireproof_refine::satisfies(document, automaton, &observers, settings)?
        }
        (_, (Some(first), Some(second))) if is_aldebaran(first) || is_aldebaran(second) => {
            explicit(Some(document), [first, second], search, settings)?
        }
        (_, (Some(implementation), Some(specification))) => {
            search.export(document, [implementation, specification], settings)?;
            wireproof_refine::refines(document, implementation, specification, settings)?
        }
        _ => bail!("name an automaton of the model and then its specification, or --property"),
    };
    Ok(report(vec![outcome], options))
}
