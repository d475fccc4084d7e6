//! TChecker's declarations. Processes, events, locations and variables each have names of their own.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::scope::Scope;
use super::types::inhabited;
use super::value::Value;
use crate::model::{Channel, ChannelKind, Direction, Edge, Expr, Range, Sync, SyncVector, Type};
use crate::syntax::ast::{self, Name, Urgency};
use crate::syntax::lexer::Fragment;
use crate::syntax::tchecker::{Declaration, declaration, formula, statements};
use crate::{Result, limits};

const FORMS: [&str; 8] = [
    "system:NAME",
    "process:NAME",
    "event:NAME",
    "clock:SIZE:NAME",
    "int:SIZE:MIN:MAX:INITIAL:NAME",
    "location:PROCESS:NAME",
    "edge:PROCESS:SOURCE:TARGET:EVENT",
    "sync:PROCESS@EVENT:PROCESS@EVENT",
];

/// Numbers things of one kind in the order of their declarations.
#[derive(Default)]
struct Numbers<'a>(HashMap<&'a str, usize>);

impl<'a> Numbers<'a> {
    fn add(&mut self, what: &str, field: Fragment<'a>) -> Result<Name> {
        if self.0.insert(field.text, self.0.len()).is_some() {
            return Err(Diagnostic::error(
                field.all(),
                format!("the {what} `{}` is declared twice", field.text),
            ));
        }
        name(field)
    }

    fn find(&self, what: &str, field: Fragment<'_>) -> Result<usize> {
        self.0.get(field.text).copied().ok_or_else(|| {
            Diagnostic::error(field.all(), format!("the {what} `{}` is not declared", field.text))
                .help("everything is declared before it is used")
                .suggest(field.text, self.0.keys().copied())
        })
    }
}

#[derive(Default)]
struct Names<'a> {
    processes: Numbers<'a>,
    events: Numbers<'a>,
    locations: Vec<Numbers<'a>>,
}

fn name(field: Fragment<'_>) -> Result<Name> {
    let allowed = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    if !field.text.starts_with(|c: char| c.is_alphabetic() || c == '_') || !field.text.chars().all(allowed) {
        return Err(Diagnostic::error(field.all(), "expected a name"));
    }
    Ok(Name { text: field.text.into(), span: field.all() })
}

fn integer(field: Fragment<'_>) -> Result<i32> {
    field.text.parse().map_err(|_| Diagnostic::error(field.all(), "expected a 32-bit integer"))
}

/// The index type of an array of this size, unless it is a single variable.
fn dimension(field: Fragment<'_>) -> Result<Option<Type>> {
    match integer(field)? {
        ..=0 => Err(Diagnostic::error(field.all(), "the size must be at least 1")),
        1 => Ok(None),
        size => limits::check(size as usize, limits::SLOTS, "elements in one array", field.all())
            .map(|()| Some(Type::Int(Range { min: 0, max: size - 1 }))),
    }
}

impl Lowerer<'_> {
    pub(crate) fn tchecker(&mut self, mut rest: Fragment<'_>) -> Result<()> {
        let (mut names, mut started, mut guarded) = (Names::default(), false, Vec::new());
        // Attributes are read once all variables are known, as TChecker does.
        let mut later = Vec::new();
        while let Some(line) = declaration(&mut rest)? {
            let keyword = line.fields[0];
            if started == (keyword.text == "system") {
                return Err(Diagnostic::error(
                    line.span,
                    "a TChecker model starts with `system:NAME`, and has only one",
                ));
            }
            started = true;
            match (keyword.text, &line.fields[1..]) {
                ("system", &[title]) => drop(name(title)?),
                ("process", &[title]) => {
                    let name = names.processes.add("process", title)?;
                    self.add_process(&name.text, &name)?;
                    names.locations.push(Numbers::default());
                }
                ("event", &[title]) => {
                    let name = names.events.add("event", title)?;
                    self.model.channels.push(Channel::new(
                        name.text.to_string(),
                        ChannelKind::Event,
                        Vec::new(),
                        name.span,
                    ));
                }
                ("clock", &[size, title]) => {
                    let clocks = self.add_clocks(&name(title)?, Vec::from_iter(dimension(size)?))?;
                    self.declare(&name(title)?, clocks)?;
                }
                ("int", &[size, min, max, initial, title]) => {
                    self.bounded_integer(
                        dimension(size)?,
                        Range { min: integer(min)?, max: integer(max)? },
                        initial,
                        &name(title)?,
                    )?;
                }
                ("location", &[process, title]) => {
                    let process = names.processes.find("process", process)?;
                    names.locations[process].add("location", title)?;
                    later.push((process, line));
                }
                ("edge", &[process, _, _, _]) => {
                    later.push((names.processes.find("process", process)?, line))
                }
                ("sync", parts @ [_, ..]) => self.model.vectors.push(vector(parts, &names)?),
                _ => return Err(malformed(&line)),
            }
        }
        for (process, line) in &later {
            match line.fields[2..] {
                [title] => self.tchecker_location(*process, title, line)?,
                _ => self.tchecker_edge(*process, &names, line, &mut guarded)?,
            }
        }
        self.check_tchecker(&guarded)?;
        self.name_processes();
        self.check_overrides()
    }

    fn bounded_integer(
        &mut self,
        index: Option<Type>,
        range: Range,
        initial: Fragment<'_>,
        name: &Name,
    ) -> Result<()> {
        let mut ty = inhabited(Type::Int(range), name.span)?;
        if !range.contains(integer(initial)?) {
            return Err(Diagnostic::error(
                initial.all(),
                "the initial value is outside the variable's range",
            ));
        }
        if let Some(index) = index {
            ty = Type::Array { index: Arc::new(index), element: Arc::new(ty) };
        }
        let variable = self.add_variable(name, ty.clone(), &vec![integer(initial)?; ty.size()], false)?;
        self.declare(name, variable)
    }

    fn unknown_attribute(&mut self, key: Fragment<'_>, known: &[&str]) {
        let warning = Diagnostic::warning(
            key.all(),
            format!("the attribute `{}` is not known, and is ignored", key.text),
        );
        self.warn(warning.suggest(key.text, known.iter().copied()));
    }

    fn tchecker_location(
        &mut self,
        process: usize,
        title: Fragment<'_>,
        line: &Declaration<'_>,
    ) -> Result<()> {
        let mut written = ast::Location::new(name(title)?, Urgency::Normal);
        let (mut labels, mut initial) = (Vec::new(), false);
        for &(key, value) in &line.attributes {
            match key.text {
                "initial" => initial = true,
                "committed" => written.urgency = Urgency::Committed,
                "urgent" if written.urgency == Urgency::Committed => {}
                "urgent" => written.urgency = Urgency::Urgent,
                "labels" => labels.extend(
                    value.split(',').map(|label| label.text.to_owned()).filter(|label| !label.is_empty()),
                ),
                "invariant" => {
                    written.invariant.push(ast::Condition { citation: None, test: formula(value)? })
                }
                _ => self.unknown_attribute(key, &["initial", "committed", "urgent", "labels", "invariant"]),
            }
        }
        let location = crate::model::Location { labels, ..self.location(&written)? };
        let process = &mut self.model.processes[process];
        process.initial.extend(initial.then_some(process.locations.len()));
        process.locations.push(location);
        Ok(())
    }

    fn tchecker_edge(
        &mut self,
        process: usize,
        names: &Names<'_>,
        line: &Declaration<'_>,
        guarded: &mut Vec<(usize, usize, Span)>,
    ) -> Result<()> {
        let location = |field| names.locations[process].find("location", line.fields[field]);
        let (source, target, channel) =
            (location(2)?, location(3)?, names.events.find("event", line.fields[4])?);
        let mut written = ast::Edge { span: line.span, ..ast::Edge::default() };
        for &(key, value) in &line.attributes {
            match key.text {
                "provided" => {
                    written.guard.push(ast::Condition { citation: None, test: formula(value)? });
                    guarded.push((process, channel, value.all()));
                }
                "do" => written.update.extend(statements(value)?),
                _ => self.unknown_attribute(key, &["provided", "do"]),
            }
        }
        let sync = Some(Sync {
            channel,
            direction: Direction::Send,
            arguments: Vec::new(),
            span: line.fields[4].all(),
        });
        let edge = self.plain_edge(&written)?.map(|edge| Edge { source, target, sync, ..edge });
        self.model.processes[process].edges.extend(edge);
        Ok(())
    }

    fn check_tchecker(&self, guarded: &[(usize, usize, Span)]) -> Result<()> {
        if self.model.processes.is_empty() {
            return Err(Diagnostic::error(None, "the model has no process"));
        }
        if let Some(process) = self.model.processes.iter().find(|process| process.initial.is_empty()) {
            return Err(Diagnostic::error(
                process.span,
                format!("the process `{}` has no initial location", process.name),
            )
            .help("give a location the attribute `{initial:}`"));
        }
        let parts = self.model.vectors.iter().flat_map(|vector| &vector.parts);
        let weak: HashSet<_> =
            parts.filter(|part| part.2).map(|&(process, event, _)| (process, event)).collect();
        match guarded.iter().find(|&&(process, event, _)| weak.contains(&(process, event))) {
            Some(&(.., span)) => {
                Err(Diagnostic::error(span, "an edge whose event is weakly synchronised cannot have a guard"))
            }
            None => Ok(()),
        }
    }

    /// Lets queries write `P.location`.
    fn name_processes(&mut self) {
        for process in 0..self.model.processes.len() {
            let made = &self.model.processes[process];
            let title = Name { text: made.name.as_str().into(), span: made.span };
            let locations: Vec<Arc<str>> =
                made.locations.iter().map(|location| location.name.as_str().into()).collect();
            let mut scope = Scope::new();
            for (location, text) in locations.into_iter().enumerate() {
                scope.insert(
                    text,
                    self.entry(&title, Value::truth(Expr::At { process, location }, false), true),
                );
            }
            let entry = self.entry(&title, Value::Instance(Rc::new(scope)), true);
            self.globals.entry(title.text).or_insert(entry);
        }
    }
}

/// The parts are in the order of their processes, which is the order in which their updates run.
fn vector(fields: &[Fragment<'_>], names: &Names<'_>) -> Result<SyncVector> {
    let (mut parts, mut seen) = (Vec::new(), HashSet::new());
    for field in fields {
        let [process, event] = field.split('@').collect::<Vec<_>>()[..] else {
            return Err(Diagnostic::error(field.all(), "expected `PROCESS@EVENT`"));
        };
        let weak = event.text.ends_with('?');
        let event = event.slice(0..event.text.len() - usize::from(weak)).trimmed();
        let process = names.processes.find("process", process)?;
        if !seen.insert(process) {
            return Err(Diagnostic::error(field.all(), "this process is in the synchronisation twice"));
        }
        parts.push((process, names.events.find("event", event)?, weak));
    }
    parts.sort_unstable();
    Ok(SyncVector { parts })
}

fn malformed(line: &Declaration<'_>) -> Diagnostic {
    let keyword = line.fields[0];
    let keywords = FORMS.map(|form| form.split(':').next().unwrap_or(form));
    match keywords.iter().position(|&known| known == keyword.text) {
        Some(form) => Diagnostic::error(line.span, format!("expected `{}`", FORMS[form])),
        None => Diagnostic::error(keyword.all(), "this is not a TChecker declaration")
            .suggest(keyword.text, keywords),
    }
}
