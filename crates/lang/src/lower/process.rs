//! One instance of a template or an automaton: its declarations, locations and edges.

use std::collections::HashSet;

use wireproof_base::{Diagnostic, Span};

use super::action::Resolution;
use super::types::{self, inhabited};
use super::value::Value;
use super::{Frame, Lowerer};
use crate::model::{
    Binder, Clause, Code, Condition, Direction, Edge, Expr, Listener, Location, LocationKind,
};
use crate::model::{Observer, Process, Sync, Type};
use crate::syntax::ast::{self, Binary, ExprKind, Graph, Name, Urgency};
use crate::{Result, limits, unsupported};

/// An edge of the text, or an edge into a branchpoint together with one out of it.
#[derive(Clone, Copy)]
struct Path<'a> {
    edge: &'a ast::Edge,
    branch: Option<&'a ast::Edge>,
}

#[derive(Default)]
struct Lowered {
    edges: Vec<Edge>,
    listens: Vec<Listener>,
}

fn paths(graph: &Graph) -> Result<Vec<Path<'_>>> {
    let is_branchpoint = |&location: &usize| graph.locations[location].urgency == Urgency::Branchpoint;
    if is_branchpoint(&graph.initial) {
        return Err(Diagnostic::error(
            graph.locations[graph.initial].name.span,
            "a branchpoint cannot be initial",
        ));
    }
    let (branches, edges): (Vec<_>, Vec<_>) =
        graph.edges.iter().partition(|edge| edge.sources.iter().any(is_branchpoint));
    let plain = |edge: &ast::Edge| {
        edge.guard.is_empty() && edge.sync.is_none() && !edge.target.iter().any(is_branchpoint)
    };
    if let Some(edge) = branches.iter().find(|edge| !plain(edge)) {
        return Err(unsupported(
            edge.span,
            "a guard, a synchronisation or a second branchpoint after a branchpoint",
        ));
    }
    let mut paths = Vec::new();
    for edge in edges {
        match edge.target.filter(is_branchpoint) {
            None => paths.push(Path { edge, branch: None }),
            Some(point) => {
                let onward = branches.iter().filter(|branch| branch.sources == [point]);
                paths.extend(onward.map(|&branch| Path { edge, branch: Some(branch) }));
                limits::check(paths.len(), limits::SLOTS, "edges through branchpoints", edge.span)?;
            }
        }
    }
    Ok(paths)
}

impl Lowerer<'_> {
    /// The scope holds the parameters, and is left with every name that a query can use.
    pub(super) fn process(
        &mut self,
        template: &Name,
        graph: &Graph,
        name: &str,
        arguments: Vec<i32>,
    ) -> Result<()> {
        let process = self.add_process(name, template)?;
        let first_slot = self.model.slots.len();
        for key in graph.observer.iter().flat_map(|observer| &observer.key) {
            let ty = inhabited(self.binder_type(key)?, key.ty.span)?;
            let lowest: Vec<i32> = types::ranges(&ty).iter().map(|range| range.min).collect();
            if let Value::Data { place, ty, .. } = self.add_variable(&key.name, ty, &lowest, false)? {
                self.declare(&key.name, Value::read_only(place, ty))?;
            }
        }
        let key = first_slot..self.model.slots.len();
        graph.items.iter().try_for_each(|item| self.item(item))?;

        // Branchpoints are no locations, so the others are numbered afresh.
        let (mut locations, mut numbers) = (Vec::new(), Vec::new());
        for location in &graph.locations {
            numbers.push(locations.len());
            if location.urgency != Urgency::Branchpoint {
                locations.push(self.location(location)?);
            }
        }
        let mut lowered = Lowered::default();
        self.signature.clear();
        for path in paths(graph)? {
            self.edges(path, &numbers, &mut Vec::new(), &mut lowered)?;
        }
        self.check_signature(template)?;
        let mut seen = HashSet::new();
        lowered.listens.retain(|listener| seen.insert((listener.channel, listener.arguments.clone())));
        if let Some(observer) = &graph.observer {
            let finally = self.code("a `finally` condition", &observer.finally)?;
            self.model.observers.push(Observer {
                process,
                key,
                watches: std::mem::take(&mut lowered.listens),
                finally,
            });
        }

        for (location, &number) in graph.locations.iter().zip(&numbers) {
            if location.named && location.urgency != Urgency::Branchpoint {
                self.declare_used(
                    &location.name,
                    Value::truth(Expr::At { process, location: number }, false),
                )?;
            }
        }
        let (made, Lowered { edges, listens }) = (&mut self.model.processes[process], lowered);
        (made.arguments, made.initial) = (arguments, vec![numbers[graph.initial]]);
        (made.locations, made.edges, made.listens) = (locations, edges, listens);
        Ok(())
    }

    pub(super) fn add_process(&mut self, name: &str, template: &Name) -> Result<usize> {
        limits::check(self.model.processes.len() + 1, limits::PROCESSES, "processes", template.span)?;
        self.model.processes.push(Process {
            name: name.to_owned(),
            template: template.text.to_string(),
            arguments: Vec::new(),
            locations: Vec::new(),
            initial: Vec::new(),
            edges: Vec::new(),
            listens: Vec::new(),
            priority: 0,
            span: template.span,
        });
        Ok(self.model.processes.len() - 1)
    }

    pub(super) fn location(&mut self, location: &ast::Location) -> Result<Location> {
        self.spend(4, location.name.span)?;
        Ok(Location {
            name: location.name.text.to_string(),
            kind: match location.urgency {
                Urgency::Urgent => LocationKind::Urgent,
                Urgency::Committed => LocationKind::Committed,
                _ => LocationKind::Plain,
            },
            invariant: self.code("an invariant", &location.invariant)?,
            labels: Vec::new(),
            span: location.name.span,
            position: location.at,
        })
    }

    fn code(&mut self, what: &str, conditions: &[ast::Condition]) -> Result<Code<Vec<Condition>>> {
        let ((body, _), frame) = self.framed(Frame::default(), |this| this.conditions(what, conditions))?;
        Ok(Code { locals: frame.locals, body })
    }

    /// The conditions, and the place of the first that tests a clock.
    fn conditions(
        &mut self,
        what: &str,
        written: &[ast::Condition],
    ) -> Result<(Vec<Condition>, Option<Span>)> {
        let (mut conditions, mut timed) = (Vec::with_capacity(written.len()), None);
        for ast::Condition { citation, test } in written {
            let clause = citation.as_ref().map(|citation| self.clause(citation));
            let mut pending = vec![test];
            while let Some(expr) = pending.pop() {
                if let (ExprKind::Binary(Binary::And, left, right), None) = (&expr.kind, clause) {
                    pending.extend([&**right, &**left]);
                    continue;
                }
                let (test, has_clock) = self.pure(what, |this| this.test(expr))?;
                timed = timed.or(has_clock.then_some(expr.span));
                if clause.is_some() || test != Expr::Constant(1) {
                    conditions.push(Condition { test, clause, span: expr.span });
                }
            }
        }
        Ok((conditions, timed))
    }

    fn clause(&mut self, citation: &ast::Citation) -> usize {
        let ast::Citation { level, reference, text, span } = citation.clone();
        *self.clauses.entry((level, reference.clone(), text.clone())).or_insert_with(|| {
            self.model.clauses.push(Clause {
                level,
                reference: reference.to_string(),
                text: text.to_string(),
                span,
            });
            self.model.clauses.len() - 1
        })
    }

    /// Lowers `path` with the arguments in `fixed` held at their values, and with each value of any
    /// further argument that a renaming depends on.
    fn edges(
        &mut self,
        path: Path<'_>,
        numbers: &[usize],
        fixed: &mut Vec<(usize, i32)>,
        into: &mut Lowered,
    ) -> Result<()> {
        let before = self.size;
        let (outcome, frame) =
            self.framed(Frame::default(), |this| this.edge(path, fixed, &mut into.listens))?;
        let mut edge = match outcome {
            Resolution::Found(Some(edge)) => Edge { locals: frame.locals, ..edge },
            Resolution::Found(None) => return Ok(()),
            Resolution::DependsOn(position, range) => {
                limits::check(
                    range.count() as usize,
                    limits::SLOTS,
                    "values of an argument that a renaming tests",
                    path.edge.span,
                )?;
                for value in range.values() {
                    fixed.push((position, value));
                    self.edges(path, numbers, fixed, into)?;
                    fixed.pop();
                }
                return Ok(());
            }
        };
        let everywhere = if path.edge.sources.is_empty() { 0..numbers.len() } else { 0..0 };
        let sources: Vec<usize> = path.edge.sources.iter().copied().chain(everywhere).collect();
        self.spend((self.size - before).saturating_mul(sources.len() - 1) + 4 * sources.len(), edge.span)?;
        let target = path.branch.unwrap_or(path.edge).target;
        let place = |edge: &mut Edge, source: usize| {
            (edge.source, edge.target) = (numbers[source], numbers[target.unwrap_or(source)])
        };
        for &source in &sources[..sources.len() - 1] {
            place(&mut edge, source);
            into.edges.push(edge.clone());
        }
        place(&mut edge, sources[sources.len() - 1]);
        into.edges.push(edge);
        Ok(())
    }

    /// Lowers an edge that has no action and passes no branchpoint.
    pub(super) fn plain_edge(&mut self, edge: &ast::Edge) -> Result<Option<Edge>> {
        let (outcome, frame) = self
            .framed(Frame::default(), |this| this.edge(Path { edge, branch: None }, &[], &mut Vec::new()))?;
        let Resolution::Found(edge) = outcome else { return Ok(None) };
        Ok(edge.map(|edge| Edge { locals: frame.locals, ..edge }))
    }

    /// Gives a binder the next locals.
    fn choose(&mut self, binder: &ast::Binder, binders: &mut Vec<Binder>) -> Result<Value> {
        let ty = self.binder_type(binder)?;
        binders.push(Binder { name: binder.name.text.to_string(), ty: ty.clone() });
        Ok(Value::read_only(self.temporary(&ty, binder.name.span)?, ty))
    }

    /// There is no edge if a binder has no values. Its locations and locals are left to the caller.
    fn edge(
        &mut self,
        path: Path<'_>,
        fixed: &[(usize, i32)],
        listens: &mut Vec<Listener>,
    ) -> Result<Resolution<Option<Edge>>> {
        let (written, mut binders) = (path.edge, Vec::new());
        for (position, argument) in written.action.iter().flat_map(|action| &action.arguments).enumerate() {
            let ast::Argument::Binder(binder) = argument else { continue };
            let value = match fixed.iter().find(|(held, _)| *held == position) {
                Some(&(_, value)) => Value::Number(Expr::Constant(value), self.binder_type(binder)?),
                None => self.choose(binder, &mut binders)?,
            };
            self.declare_used(&binder.name, value)?;
        }
        for select in &written.selects {
            let value = self.choose(select, &mut binders)?;
            self.declare(&select.name, value)?;
        }
        let later = path.branch.iter().flat_map(|branch| &branch.selects);
        let later = later
            .map(|select| Ok((&select.name, self.choose(select, &mut binders)?)))
            .collect::<Result<Vec<_>>>()?;
        if binders.iter().any(|binder| matches!(binder.ty, Type::Int(range) if range.count() == 0)) {
            return Ok(Resolution::Found(None));
        }

        let mut equations = Vec::new();
        let sync = match (&written.action, &written.sync) {
            (Some(action), _) => match self.pure("an argument of an action", |this| {
                this.action(action, fixed, &mut equations, listens)
            })? {
                Resolution::Found(sync) => Some(sync),
                Resolution::DependsOn(position, range) => return Ok(Resolution::DependsOn(position, range)),
            },
            (None, Some(sync)) => Some(self.pure("a synchronisation", |this| this.sync(sync))?),
            (None, None) => None,
        };
        let (mut guard, timed) = self.conditions("a guard", &written.guard)?;
        guard.extend(equations);
        guard.shrink_to_fit();
        let urgent_channel = sync.as_ref().is_some_and(|sync| self.model.channels[sync.channel].urgent);
        if let Some(span) = timed.filter(|_| written.urgent || urgent_channel) {
            return Err(Diagnostic::error(
                span,
                "an urgent edge, or one on an urgent channel, cannot test a clock",
            )
            .help("bound the time in its location with an invariant instead"));
        }
        let mut update = self.scoped(|this| this.statements(&written.update))?;
        if let Some(branch) = path.branch {
            self.scopes.last_mut().expect("an edge has a scope").clear();
            later.into_iter().try_for_each(|(name, value)| self.declare(name, value))?;
            update.extend(self.statements(&branch.update)?);
        }
        Ok(Resolution::Found(Some(Edge {
            source: 0,
            target: 0,
            binders,
            locals: Vec::new(),
            guard,
            sync,
            update,
            urgent: written.urgent,
            task: written.task.as_ref().map(|task| task.text.to_string()),
            span: path.branch.unwrap_or(written).span,
            nails: written.nails.clone(),
        })))
    }

    fn sync(&mut self, sync: &ast::Sync) -> Result<Sync> {
        let span = sync.channel.span;
        let (channel, arguments) = match self.value(&sync.channel)? {
            Value::Channel(channel, arguments) => (channel, arguments),
            other => return Err(other.is_not("a channel", span)),
        };
        let declared = &self.model.channels[channel];
        if arguments.len() < declared.subscripts {
            return Err(
                Diagnostic::error(span, "this is an array of channels").help("pick one with a subscript")
            );
        }
        if arguments.len() == declared.subscripts && declared.parameters.len() > declared.subscripts {
            return Err(
                Diagnostic::error(span, "this channel carries values").help("give them in parentheses")
            );
        }
        Ok(Sync {
            channel,
            direction: if sync.sends { Direction::Send } else { Direction::Receive },
            arguments,
            span,
        })
    }
}
