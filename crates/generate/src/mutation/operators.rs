//! Mutants: copies of a model with one small fault each. The operators know the language, and no protocol.

use wireproof_base::{Place, Span};
use wireproof_lang::model::{Argument, BinaryOp, Comparison, Condition, Direction, Edge, Expr, Model};
use wireproof_lang::model::{Place as Slot, Range, Root, Stmt};

use crate::automaton::{Edges, Quirk};
use crate::words::is_deviation;

pub(crate) struct Mutant {
    pub description: String,
    pub place: Place,
    pub model: Model,
    pub quirk: Option<Quirk>,
    /// The rule that holds the fault, if one does.
    pub edges: Edges,
}

fn indices(place: &mut Slot) -> Vec<&mut Expr> {
    place.indices.iter_mut().map(|index| &mut index.value).collect()
}

/// The parts of an expression that a fault can be put into.
fn parts(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::Load(place) => indices(place),
        Expr::Unary(_, inner, _) | Expr::Quantified { body: inner, .. } => vec![inner],
        Expr::Binary(_, pair, _) | Expr::Compare(_, pair) => pair.iter_mut().collect(),
        Expr::And(all) | Expr::Or(all) | Expr::Sequence(all) => all.iter_mut().collect(),
        Expr::Conditional(three) => three.iter_mut().collect(),
        Expr::Assign { place, value, .. } => indices(place).into_iter().chain([&mut **value]).collect(),
        Expr::Copy { to: left, from: right, .. } | Expr::Same { left, right, .. } => {
            indices(left).into_iter().chain(indices(right)).collect()
        }
        Expr::Call { arguments, .. } => arguments
            .iter_mut()
            .flat_map(|argument| match argument {
                Argument::Value(value) => vec![value],
                Argument::Place(place) => indices(place),
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn symbol(comparison: Comparison) -> &'static str {
    ["<", "<=", "==", "!=", ">=", ">"][comparison as usize]
}

/// Makes the variants of the code of one edge, location or function.
struct Mutator<'m> {
    model: &'m Model,
    locals: &'m [Range],
}

impl Mutator<'_> {
    fn quote(&self, span: Span) -> String {
        let words = self.model.sources.slice(span).split_whitespace().collect::<Vec<_>>().join(" ");
        // A cited condition is quoted without its citation.
        let code = words.rsplit_once("\")").map_or(&*words, |(_, code)| code.trim());
        format!("`{}`", &code[..code.floor_char_boundary(70)])
    }

    /// The faults at the root of an expression.
    fn own(&self, expr: &Expr) -> Vec<(String, Expr)> {
        match expr {
            Expr::ClockCompare { clock, minus, op, bound, span } => [(1, "one more"), (-1, "one less")]
                .into_iter()
                .filter(|(step, _)| bound.known().is_none_or(|bound| bound.saturating_add(*step) >= 0))
                .map(|(step, how)| {
                    let bound = Box::new(Expr::Binary(
                        BinaryOp::Add,
                        Box::new([(**bound).clone(), Expr::Constant(step)]),
                        *span,
                    ));
                    let moved = Expr::ClockCompare {
                        clock: clock.clone(),
                        minus: minus.clone(),
                        op: *op,
                        bound,
                        span: *span,
                    };
                    (format!("the bound on {} is {how}", self.quote(clock.span)), moved)
                })
                .collect(),
            Expr::Compare(op, pair) => {
                let nudged = match op {
                    Comparison::Less | Comparison::Greater => Some(op.negated().mirrored()),
                    Comparison::LessOrEqual | Comparison::GreaterOrEqual => Some(op.mirrored().negated()),
                    Comparison::Equal | Comparison::NotEqual => None,
                };
                let left = if let Expr::Load(place) = &pair[0] {
                    format!(" after {}", self.quote(place.span))
                } else {
                    String::new()
                };
                let others = [op.negated()].into_iter().chain(nudged);
                let changed = |new| {
                    (
                        format!("{}{left} becomes {}", symbol(*op), symbol(new)),
                        Expr::Compare(new, pair.clone()),
                    )
                };
                let mut all: Vec<_> = others.map(changed).collect();
                if let Some(value) = pair[1].known().filter(|_| nudged.is_none()) {
                    all.extend(
                        [value.saturating_sub(1), value.saturating_add(1)]
                            .into_iter()
                            .filter(|&new| new >= 0)
                            .map(|new| {
                                (
                                    format!("{value}{left} becomes {new}"),
                                    Expr::Compare(*op, Box::new([pair[0].clone(), Expr::Constant(new)])),
                                )
                            }),
                    );
                }
                all
            }
            Expr::And(all) | Expr::Or(all) => (0..all.len())
                .map(|at| {
                    let rest = [&all[..at], &all[at + 1..]].concat();
                    let (sign, new) = if matches!(expr, Expr::And(_)) {
                        ("&&", Expr::And(rest))
                    } else {
                        ("||", Expr::Or(rest))
                    };
                    (format!("operand {} of {sign} is left out", at + 1), new)
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// A subscript that is a local variable is replaced by the ends of its range, and by its neighbour.
    fn subscripts(&self, expr: &Expr) -> Vec<(String, Expr)> {
        let Expr::Load(place @ Slot { root: Root::Local, .. }) = expr else { return Vec::new() };
        let Some(range) = self.locals.get(place.offset).filter(|range| (2..64).contains(&range.count()))
        else {
            return Vec::new();
        };
        let name = self.quote(place.span);
        let last = Expr::Compare(Comparison::Equal, Box::new([expr.clone(), Expr::Constant(range.max)]));
        let next = Expr::Binary(BinaryOp::Add, Box::new([expr.clone(), Expr::Constant(1)]), place.span);
        vec![
            (format!("the subscript {name} is always the first"), Expr::Constant(range.min)),
            (format!("the subscript {name} is always the last"), Expr::Constant(range.max)),
            (
                format!("the subscript {name} is the next"),
                Expr::Conditional(Box::new([last, Expr::Constant(range.min), next])),
            ),
        ]
    }

    fn expression(&self, expr: &Expr, is_subscript: bool) -> Vec<(String, Expr)> {
        let mut all = self.own(expr);
        all.extend(is_subscript.then(|| self.subscripts(expr)).into_iter().flatten());
        let indexes = |at: usize, count: usize| match expr {
            Expr::Load(_) | Expr::Copy { .. } | Expr::Same { .. } => true,
            Expr::Assign { .. } => at + 1 < count,
            _ => false,
        };
        let mut copy = expr.clone();
        let inner = parts(&mut copy);
        for (at, part) in inner.iter().enumerate() {
            for (description, new) in self.expression(part, indexes(at, inner.len())) {
                let mut whole = expr.clone();
                *parts(&mut whole).swap_remove(at) = new;
                all.push((description, whole));
            }
        }
        all
    }

    fn conditions(&self, conditions: &[Condition]) -> Vec<(String, Span, Vec<Condition>)> {
        let mut all = Vec::new();
        for (at, condition) in conditions.iter().enumerate().filter(|(_, one)| one.test != Expr::Constant(1))
        {
            let quote = self.quote(condition.span);
            let changed = self
                .expression(&condition.test, false)
                .into_iter()
                .map(|(how, test)| (format!("in {quote}, {how}"), test));
            for (description, test) in
                [(format!("{quote} is not tested"), Expr::Constant(1))].into_iter().chain(changed)
            {
                let mut new = conditions.to_vec();
                new[at].test = test;
                all.push((description, condition.span, new));
            }
        }
        all
    }

    fn statement(&self, statement: &Stmt) -> Vec<(String, Stmt)> {
        match statement {
            Stmt::Expr(expr) => {
                self.expression(expr, false).into_iter().map(|(how, new)| (how, Stmt::Expr(new))).collect()
            }
            Stmt::Return(Some(expr), span) => self
                .expression(expr, false)
                .into_iter()
                .map(|(how, new)| (how, Stmt::Return(Some(new), *span)))
                .collect(),
            Stmt::If { condition, then, otherwise, span } => {
                let with = |condition: &Expr, then: &[Stmt], otherwise: &[Stmt]| Stmt::If {
                    condition: condition.clone(),
                    then: then.to_vec(),
                    otherwise: otherwise.to_vec(),
                    span: *span,
                };
                let always = (format!("{} is not tested", self.quote(*span)), Expr::Constant(1));
                let conditions = [always]
                    .into_iter()
                    .chain(self.expression(condition, false))
                    .map(|(how, new)| (how, with(&new, then, otherwise)));
                let thens =
                    self.block(then).into_iter().map(|(how, new)| (how, with(condition, &new, otherwise)));
                let elses =
                    self.block(otherwise).into_iter().map(|(how, new)| (how, with(condition, then, &new)));
                conditions.chain(thens).chain(elses).collect()
            }
            Stmt::Each { local, range, body } => {
                let with = |range, body: &[Stmt]| Stmt::Each { local: *local, range, body: body.to_vec() };
                let shorter = [
                    ("first", Range { min: range.min + 1, ..*range }),
                    ("last", Range { max: range.max - 1, ..*range }),
                ];
                let shorter = shorter.map(|(which, range)| {
                    (format!("a loop leaves out its {which} round"), with(range, body))
                });
                shorter
                    .into_iter()
                    .chain(self.block(body).into_iter().map(|(how, new)| (how, with(*range, &new))))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn block(&self, block: &[Stmt]) -> Vec<(String, Vec<Stmt>)> {
        let mut all = Vec::new();
        for (at, statement) in block.iter().enumerate() {
            let with = |new: &[Stmt]| [&block[..at], new, &block[at + 1..]].concat();
            // To leave out the first value of a local variable is no fault that a program can have.
            if let Stmt::Expr(expr) = statement
                && !matches!(expr, Expr::Assign { place, .. } | Expr::Copy { to: place, .. } if place.root == Root::Local)
            {
                let what = match expr {
                    Expr::Assign { span, .. }
                    | Expr::Copy { span, .. }
                    | Expr::Call { span, .. }
                    | Expr::SetClock { span, .. } => self.quote(*span),
                    _ => format!("statement {}", at + 1),
                };
                all.push((format!("{what} is left out"), with(&[])));
                all.extend(matches!(expr, Expr::Sequence(_)).then(|| {
                    (format!("{what} is done twice"), with(&[statement.clone(), statement.clone()]))
                }));
            }
            all.extend(self.statement(statement).into_iter().map(|(how, new)| (how, with(&[new]))));
        }
        all
    }
}

/// The variants of one edge. A rule that names a deviation has one: that it is taken.
fn edge_variants(model: &Model, edge: &Edge) -> Vec<(String, Span, Edge)> {
    if is_deviation(&edge.guard) {
        let guard =
            edge.guard.iter().filter(|condition| condition.test != Expr::Constant(0)).cloned().collect();
        return vec![("this deviation is made".to_owned(), edge.span, Edge { guard, ..edge.clone() })];
    }
    let mutator = Mutator { model, locals: &edge.locals };
    let never = Condition { test: Expr::Constant(0), clause: None, span: edge.span };
    let mut all =
        vec![("the rule is lost".to_owned(), edge.span, Edge { guard: vec![never], ..edge.clone() })];
    all.extend(
        mutator
            .conditions(&edge.guard)
            .into_iter()
            .map(|(how, span, guard)| (how, span, Edge { guard, ..edge.clone() })),
    );
    all.extend(
        mutator
            .block(&edge.update)
            .into_iter()
            .map(|(how, update)| (how, edge.span, Edge { update, ..edge.clone() })),
    );
    all
}

/// `is_output` says which channels the wire shows.
pub(crate) fn mutants(model: &Model, is_output: impl Fn(usize) -> bool) -> Vec<Mutant> {
    let mut all = Vec::new();
    let mut add = |description: String, span, edges, quirk, change: &dyn Fn(&mut Model)| {
        let mut changed = model.clone();
        change(&mut changed);
        all.push(Mutant { description, place: model.sources.place(span), model: changed, quirk, edges });
    };
    for (p, process) in model.processes.iter().enumerate() {
        for (l, location) in process.locations.iter().enumerate() {
            let mutator = Mutator { model, locals: &location.invariant.locals };
            for (how, span, new) in mutator.conditions(&location.invariant.body) {
                add(format!("{}: {how}", location.name), span, Edges::default(), None, &|model| {
                    model.processes[p].locations[l].invariant.body.clone_from(&new)
                });
            }
        }
        let mut first = 0;
        for rule in process.edges.chunk_by(|a, b| a.span == b.span) {
            let (edge, edges) = (&rule[0], Edges { process: p, first, count: rule.len() });
            let name = crate::words::rule_name(model, (p, first));
            let each = |model: &mut Model, change: &dyn Fn(&Edge) -> Edge| {
                model.processes[p].edges[edges.first..][..edges.count]
                    .iter_mut()
                    .for_each(|own| *own = change(own));
            };
            first += rule.len();
            for (how, span, new) in edge_variants(model, edge) {
                let placed = |own: &Edge| Edge { source: own.source, target: own.target, ..new.clone() };
                add(format!("{name}: {how}"), span, edges, None, &|model| each(model, &placed));
            }
            if is_deviation(&edge.guard) {
                continue;
            }
            if rule.iter().any(|own| own.source != own.target) {
                let staying = |own: &Edge| Edge { target: own.source, ..own.clone() };
                add(format!("{name}: the location stays"), edge.span, edges, None, &|model| {
                    each(model, &staying)
                });
            }
            if !edge
                .sync
                .as_ref()
                .is_some_and(|sync| sync.direction == Direction::Send && is_output(sync.channel))
            {
                continue;
            }
            add(format!("{name}: the output is lost"), edge.span, edges, Some(Quirk::Silent(edges)), &|_| {});
            add(
                format!("{name}: the output is sent twice"),
                edge.span,
                edges,
                Some(Quirk::Doubled(edges)),
                &|_| {},
            );
            let elsewhere = process
                .locations
                .iter()
                .enumerate()
                .filter(|&(at, _)| rule.iter().all(|own| own.source != at));
            for (at, location) in elsewhere {
                let extra = Edge { source: at, target: at, update: Vec::new(), ..edge.clone() };
                let description = format!("{name}: the output is also sent in {}", location.name);
                let added = Edges { process: p, first: process.edges.len(), count: 1 };
                add(description, edge.span, added, None, &|model| {
                    model.processes[p].edges.push(extra.clone())
                });
            }
        }
    }
    for (f, function) in model.functions.iter().enumerate() {
        for (how, new) in (Mutator { model, locals: &function.code.locals }).block(&function.code.body) {
            add(format!("{}(): {how}", function.name), function.span, Edges::default(), None, &|model| {
                model.functions[f].code.body.clone_from(&new)
            });
        }
    }
    all
}
