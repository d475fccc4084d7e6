//! From syntax trees to the typed model: names are resolved, types checked and templates written out.
//!
//! One pass does all three, since the type of almost anything can depend on a template's arguments.

mod action;
mod assignment;
mod evaluate;
mod expression;
mod function;
mod instance;
mod lint;
mod operator;
mod process;
mod query;
mod queue;
mod rename;
mod scope;
mod statement;
mod tchecker;
mod types;
mod value;
mod variable;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use wireproof_base::{Diagnostic, Level, Sources, Span};

use crate::model::{Model, Root};
use crate::syntax::ast::{self, Item};
use crate::{Globals, Result, limits};
use scope::{Declaration, Scope};
use types::Shape;
use value::Value;

/// A value given on the command line for a global constant.
#[derive(Clone, Debug)]
pub(crate) struct Override {
    pub name: ast::Name,
    pub value: ast::Expr,
}

/// The function, edge, invariant or query that is being lowered.
#[derive(Default)]
struct Frame {
    locals: Vec<crate::model::Range>,
    /// Everything that it assigns to, directly or through a call.
    writes: Vec<(Root, Span)>,
    function: Option<(Arc<str>, Shape)>,
    /// The loops around the current statement.
    loops: usize,
    /// The statements and operators around the current one.
    nesting: usize,
    /// The most that `nesting` has been, counted through calls.
    deepest: usize,
    /// The terms in the functions that it calls, once for each call.
    called: usize,
}

#[derive(Default)]
pub(crate) struct Lowerer<'a> {
    pub model: Model,
    overrides: &'a [Override],
    /// In version 3 of UPPAAL's syntax, a variable is passed by reference without a `&`.
    version_3: bool,
    globals: Scope,
    /// Innermost last.
    scopes: Vec<Scope>,
    declarations: Vec<Declaration>,
    frame: Frame,
    /// The process whose declarations are being lowered.
    owner: Option<usize>,
    in_query: bool,
    /// The written-out quantifiers around the current expression.
    unrolling: usize,
    /// The instantiations under way.
    depth: usize,
    /// The definitions that have been made into processes.
    made: HashSet<Span>,
    scalar_sets: usize,
    /// The channels of visible actions, and those of the internal actions of the current process.
    actions: HashMap<(Option<usize>, Arc<str>), usize>,
    /// The compositions around the current automaton, innermost last.
    compositions: Vec<action::Composition>,
    /// The actions of the current automaton.
    signature: Vec<action::Occurrence>,
    clauses: HashMap<(Level, Arc<str>, Arc<str>), usize>,
    warned: HashSet<Option<Span>>,
    size: usize,
    steps: usize,
}

impl<'a> Lowerer<'a> {
    pub fn new(sources: Sources, overrides: &'a [Override], version_3: bool) -> Lowerer<'a> {
        Lowerer { model: Model { sources, ..Model::default() }, overrides, version_3, ..Lowerer::default() }
    }

    /// Lowers the global declarations. Templates are only noted.
    pub fn declarations(&mut self, items: &[Item]) -> Result<()> {
        let mut has_priorities = false;
        for item in items {
            match item {
                Item::ChannelPriority(_, span) if has_priorities => {
                    return Err(Diagnostic::error(*span, "a model has only one `chan priority` declaration"));
                }
                Item::ChannelPriority(levels, _) => {
                    has_priorities = true;
                    self.channel_priorities(levels)?;
                }
                _ => self.item(item)?,
            }
        }
        self.check_overrides()
    }

    fn item(&mut self, item: &Item) -> Result<()> {
        match item {
            Item::Variables(variables) => self.variables(variables),
            Item::Typedef(types) => self.typedef(types),
            Item::Function(function) => self.function(function),
            Item::Definition(definition) => {
                self.declare(&definition.name, Value::Definition(definition.clone()))
            }
            Item::ChannelPriority(..)
            | Item::System(..)
            | Item::Query(_)
            | Item::Import(_)
            | Item::Wire(_) => Ok(()),
        }
    }

    fn check_overrides(&self) -> Result<()> {
        let known = || self.model.constants.iter().map(|constant| &*constant.name);
        let Some(Override { name, .. }) =
            self.overrides.iter().find(|one| !known().any(|name| name == &*one.name.text))
        else {
            return Ok(());
        };
        let names = known().take(40).collect::<Vec<_>>().join(", ");
        Err(Diagnostic::error(
            name.span,
            format!("the model has no global integer or boolean constant `{}`", name.text),
        )
        .help(if names.is_empty() {
            "it has no constants at all".into()
        } else {
            format!("its constants are {names}")
        })
        .suggest(&name.text, known()))
    }

    pub fn globals(&self) -> Globals {
        let mut globals = Globals::default();
        for (name, entry) in &self.globals {
            let name = name.to_string();
            match &entry.value {
                Value::Type(types::Declared { shape: Shape::Data(ty), .. }) => {
                    drop(globals.types.insert(name, ty.clone()))
                }
                Value::Number(expr, ty) => {
                    globals.constants.extend(expr.known().map(|value| (name, (ty.clone(), vec![value]))))
                }
                Value::Data { place, ty, .. } => {
                    globals.constants.extend(
                        self.pooled(place, ty.size()).map(|slots| (name, (ty.clone(), slots.to_vec()))),
                    );
                }
                _ => {}
            }
        }
        globals
    }

    /// Counts towards the limit on a model's size.
    fn spend(&mut self, size: usize, span: Span) -> Result<()> {
        self.afford(size, span)?;
        self.size += size;
        Ok(())
    }

    fn afford(&self, size: usize, span: Span) -> Result<()> {
        limits::check(self.size.saturating_add(size), limits::SIZE, "terms in a model", span).map_err(
            |error| error.help("every instance of a template counts, and every process that a query names"),
        )
    }

    /// Warns once for each place, however many instances there are.
    fn warn(&mut self, warning: Diagnostic) {
        if self.warned.insert(warning.span) {
            self.model.warnings.push(warning);
        }
    }

    /// Runs `job` with locals and a scope of its own.
    fn framed<T>(&mut self, frame: Frame, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Frame)> {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = self.scoped(job);
        let frame = std::mem::replace(&mut self.frame, outer);
        Ok((result?, frame))
    }

    /// Runs `job` one level further in.
    fn nested<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.frame.nesting += 1;
        self.frame.deepest = self.frame.deepest.max(self.frame.nesting);
        let result = job(self);
        self.frame.nesting -= 1;
        result
    }

    /// Runs `job`, which lowers `what`, and refuses it if it changes anything.
    fn pure<T>(&mut self, what: &str, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = self.frame.writes.len();
        let result = job(self)?;
        match self.frame.writes.get(before) {
            None => Ok(result),
            Some(&(_, span)) => Err(Diagnostic::error(span, format!("{what} cannot change a variable"))
                .help(
                    "compare with `==`, and call only functions that assign to nothing but their own locals",
                )),
        }
    }
}
