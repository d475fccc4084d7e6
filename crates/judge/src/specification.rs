//! The automaton that a model's `wire` block names, compiled for the judge.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use wireproof_base::{Diagnostic, Diagnostics, Level, Span};
use wireproof_engine::tree::Node;
use wireproof_engine::{Options, Program};
use wireproof_lang::Document;
use wireproof_lang::model::{Clause, Model};
use wireproof_wire::Layouts;

use crate::binding::{Binding, Heading, Parser};
use crate::numbering::{self, Numbering};
use crate::start;

/// The size at which numbered types are first instantiated, to see which slots grow with them.
const TRIAL_SIZE: usize = 8;

#[derive(Debug)]
pub struct Specification {
    model: Model,
    layouts: Layouts,
    layout_files: Vec<PathBuf>,
    binding: Binding,
    unit: Duration,
    /// Compiled so that a move says which clauses it breaks.
    pub(crate) program: Program,
    pub(crate) numbering: Numbering,
    /// The model's clauses, and then the two below.
    pub(crate) clauses: Vec<Clause>,
    /// Stands for every deadline that cites nothing.
    pub(crate) uncited_deadline: usize,
    /// Broken by a frame that no rule explains.
    pub(crate) no_rule: usize,
    /// Where each process's edges start, when all are counted in a row, and then their number.
    pub(crate) first_edge: Vec<usize>,
    /// No guard tells apart clock values above this, in the model's unit.
    pub(crate) ceiling: Option<i32>,
    reachable: OnceLock<Result<Vec<Vec<i32>>, Diagnostic>>,
}

impl Specification {
    /// Layout files are found from `folder`, or else from the working directory.
    pub fn new(document: &Document, folder: Option<&Path>) -> Result<Specification, Diagnostics> {
        let sources = document.sources();
        let placed = |fault: Diagnostic| Diagnostics { sources: sources.clone(), list: vec![fault] };
        let block = *document.wires().last().ok_or_else(|| {
            let help =
                "add one that says which frames are which actions; the model `ipv4ll` ends with an example";
            placed(Diagnostic::error(None, "the model has no `wire` block").help(help))
        })?;
        let globals = document.globals()?;
        let mut parser = Parser::new(sources, &globals, block).map_err(placed)?;
        let heading = parser.heading().map_err(placed)?;
        let subject = heading.subject.ok_or_else(|| {
            let fault =
                Diagnostic::error(Span { end: block.start, ..block }, "this `wire` block names no subject");
            placed(fault.help("begin with the automaton to follow, as in `subject Host(0);`"))
        })?;
        let mut layouts = Layouts::builtin().clone();
        let path = |&file| folder.unwrap_or(Path::new("")).join(sources.slice(file).trim_matches('"'));
        let layout_files: Vec<PathBuf> = heading.layouts.iter().map(path).collect();
        layout_files.iter().try_for_each(|file| layouts.add_file(file))?;
        let (model, numbering) = instantiate(document, sources.slice(subject), &heading)?;
        let binding = parser.rules(&model, &layouts, &numbering).map_err(placed)?;
        let program = Program::compile(&model, Options { open: true, relaxed: true, branches: false })
            .map_err(|fault| Diagnostics { sources: model.sources.clone(), list: vec![fault] })?;
        let reference = Path::new(sources.name(block.file)).file_stem().unwrap_or_default().to_string_lossy();
        let own = ["act by the model's deadline", "send only what the model allows"].map(|text| Clause {
            level: Level::Must,
            reference: format!("model {reference}"),
            text: text.to_owned(),
            span: subject,
        });
        let mut first_edge = vec![0];
        model
            .processes
            .iter()
            .enumerate()
            .for_each(|(at, process)| first_edge.push(first_edge[at] + process.edges.len()));
        Ok(Specification {
            layouts,
            layout_files,
            binding,
            unit: heading.unit.unwrap_or(Duration::from_secs(1)),
            numbering,
            clauses: [&model.clauses[..], &own].concat(),
            uncited_deadline: model.clauses.len(),
            no_rule: model.clauses.len() + 1,
            first_edge,
            ceiling: ceiling(&program),
            reachable: OnceLock::new(),
            program,
            model,
        })
    }

    /// The subject alone, with its numbered types widened.
    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn layouts(&self) -> &Layouts {
        &self.layouts
    }

    pub fn binding(&self) -> &Binding {
        &self.binding
    }

    /// The files that the `wire` block takes layouts from.
    pub fn layout_files(&self) -> &[PathBuf] {
        &self.layout_files
    }

    /// Which numbered type this slot of an action has, if any.
    pub fn class_of(&self, channel: usize, slot: usize) -> Option<usize> {
        self.numbering.class_of(channel, slot)
    }

    /// The positions of a discrete state that have a numbered type, each with its class.
    pub fn numbered_slots(&self) -> &[(usize, usize)] {
        self.numbering.slots()
    }

    /// The numbers of a class that stand for no fixed value.
    pub fn free_numbers(&self, class: usize) -> &[i32] {
        self.numbering.free(class)
    }

    /// Renumbers a discrete state, so that states that differ only by numbers are equal.
    pub fn renumber(&self, state: &mut [i32]) {
        self.numbering.canonical(state, &Vec::new());
    }

    /// The model's unit of time.
    pub fn unit(&self) -> Duration {
        self.unit
    }

    /// Whether this slot of an action's arguments takes a [`crate::Datum::Named`], and if so the values on
    /// the wire that are plain numbers instead.
    pub fn numbered(&self, channel: usize, slot: usize) -> Option<&[(u128, i32)]> {
        self.numbering.fixed_for(channel, slot)
    }

    /// Every discrete state that the subject can reach without breaking a clause.
    pub(crate) fn reachable(&self) -> Result<&[Vec<i32>], Diagnostic> {
        self.reachable.get_or_init(|| start::reachable(self)).as_deref().map_err(Clone::clone)
    }
}

/// Instantiates the subject, with each numbered type just large enough for one state and one action.
fn instantiate(
    document: &Document,
    subject: &str,
    heading: &Heading,
) -> Result<(Model, Numbering), Diagnostics> {
    let sized = |sizes: &[usize]| {
        let define =
            |(numbered, size): (Span, &usize)| (document.sources().slice(numbered), size.to_string());
        let defines: Vec<_> =
            heading.numbered.iter().map(|numbered| numbered.size).zip(sizes).map(define).collect();
        document.clone().with_defines(&defines)?.instantiate(subject)
    };
    let trial = vec![TRIAL_SIZE; heading.numbered.len()];
    let mut model = sized(&trial)?;
    let ranges = numbering::ranges(&model);
    let mut members: Vec<Vec<Option<usize>>> = ranges.iter().map(|slots| vec![None; slots.len()]).collect();
    let mut sizes = Vec::new();
    for (class, numbered) in heading.numbered.iter().enumerate() {
        let mut larger = trial.clone();
        larger[class] += 1;
        let grown = numbering::ranges(&sized(&larger)?);
        if !grown.iter().map(Vec::len).eq(ranges.iter().map(Vec::len)) {
            let fault = Diagnostic::error(numbered.size, "the subject has an array of this size")
                .help("a numbered type can be stored and compared, but cannot be an index");
            return Err(Diagnostics { sources: document.sources().clone(), list: vec![fault] });
        }
        let pairs = ranges.iter().flatten().zip(grown.iter().flatten());
        for (member, _) in members.iter_mut().flatten().zip(pairs).filter(|(_, (old, new))| old != new) {
            *member = Some(class);
        }
        let count =
            |slots: &Vec<Option<usize>>| slots.iter().filter(|&&member| member == Some(class)).count();
        let in_action = members[1..].iter().map(count).max().unwrap_or(0);
        sizes.push(numbered.fixed.len() + count(&members[0]) + in_action.max(1));
    }
    if sizes != trial {
        model = sized(&sizes)?;
    }
    let fixed = heading.numbered.iter().map(|numbered| numbered.fixed.clone()).collect();
    let numbering = Numbering::new(&model, &members, fixed);
    Ok((model, numbering))
}

/// The largest constant that a clock is compared with, if all are constants and no two clocks are compared.
fn ceiling(program: &Program) -> Option<i32> {
    let largest = Cell::new(0);
    let unbounded = |node: &Node| {
        let Node::Constrain(test) = node else { return false };
        let simple = test.left.fixed() == Some(0) || test.right.fixed() == Some(0);
        let bound = test.bound.constant().filter(|_| simple);
        bound.inspect(|bound| largest.set(largest.get().max(bound.saturating_abs()))).is_none()
    };
    (!program.network().code().any(|node| node.any(&unbounded))).then(|| largest.get())
}
