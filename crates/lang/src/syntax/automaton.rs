//! What the native format adds: automata, compositions, observers, relations, imports and titled queries.

use std::sync::Arc;

use wireproof_base::{Diagnostic, Level, Span};

use super::ast::*;
use super::lexer::Kind;
use super::network::Locations;
use super::parser::Parser;
use crate::Result;

/// A rule whose locations are still names, since they may be declared after it.
struct Rule {
    edge: Edge,
    sources: Vec<Name>,
    target: Option<Name>,
}

fn level(word: &str) -> Option<Level> {
    match word {
        "must" => Some(Level::Must),
        "should" => Some(Level::Should),
        "may" => Some(Level::Note),
        _ => None,
    }
}

impl Parser<'_> {
    pub(super) fn native_item(&mut self) -> Result<Option<Item>> {
        let (token, second) = (self.peek(), self.ahead(1));
        Ok(Some(match token.text {
            "automaton" | "observer" | "relation" if second.kind == Kind::Word => {
                Item::Definition(Arc::new(self.definition()?))
            }
            "import" if second.kind == Kind::Text || self.ahead(2).text == ";" => {
                self.bump();
                let name = self.string()?;
                self.expect(";")?;
                Item::Import(name)
            }
            "wire" if second.text == "{" => {
                self.bump();
                self.skip_block()?;
                let close = self.tokens[self.next - 1].span;
                Item::Wire(Span { start: second.span.end, end: close.start, ..close })
            }
            "query" if second.text != "{" => {
                self.bump();
                let title =
                    if second.kind == Kind::Text { Some(self.string()?.text.to_string()) } else { None };
                let rest = self.tokens[self.next..].iter();
                let length = rest.take_while(|token| !matches!(token.text, ";" | "" | "query")).count();
                let query = self.query(length);
                self.expect(";")?;
                Item::Query(Query { title, ..query })
            }
            _ => return Ok(None),
        }))
    }

    fn definition(&mut self) -> Result<Definition> {
        let keyword = self.bump().text;
        let name = self.name()?;
        let type_parameters = if self.eat("<") { self.until(">", Self::name)? } else { Vec::new() };
        let parameters = if self.at("(") { self.parameters()? } else { Vec::new() };
        let body = match keyword {
            "relation" => {
                let sides = [self.side("from")?, self.side("to")?];
                Body::Relation { sides, body: self.braces(Self::statement)? }
            }
            "observer" => {
                let mut observer = Observer::default();
                if self.eat("per") {
                    self.expect("(")?;
                    observer.key = self.until(")", Self::typed_name)?;
                }
                Body::Graph(self.graph(&name, Some(observer))?)
            }
            _ if !self.eat("=") => Body::Graph(self.graph(&name, None)?),
            _ if self.eat("compose") => self.composition()?,
            _ => {
                let of = self.usage()?;
                self.expect(";")
                    .map_err(|error| error.help("renaming and hiding go inside `compose { ... }`"))?;
                Body::Alias(of)
            }
        };
        Ok(Definition { name, type_parameters, parameters, body })
    }

    fn side(&mut self, keyword: &str) -> Result<Part> {
        self.expect(keyword)?;
        Ok(Part { of: self.usage()?, name: self.name()?, renames: Arc::default() })
    }

    fn composition(&mut self) -> Result<Body> {
        let (mut parts, mut hidden) = (Vec::new(), Vec::new());
        self.braces(|p| {
            if p.eat("hide") {
                hidden.extend(p.commas(Self::word)?);
                return p
                    .expect(";")
                    .map_err(|error| error.help("to hide part of an action, rename that part first"));
            }
            let name = p.name()?;
            p.expect("=").map_err(|error| error.help("a part is written `name = Automaton(arguments);`"))?;
            let of = p.usage()?;
            let renames = if p.eat("rename") { p.commas(Self::rename)? } else { Vec::new() };
            parts.push(Part { name, of, renames: renames.into() });
            p.expect(";")
        })?;
        Ok(Body::Composition { parts, hidden })
    }

    fn rename(&mut self) -> Result<Rename> {
        let action = |p: &mut Self| -> Result<_> {
            Ok((p.word()?, if p.eat("(") { Some(p.until(")", Self::expression)?) } else { None }))
        };
        let (from, patterns) = action(self)?;
        self.expect("as")?;
        let (to, values) = action(self)?;
        let listed = patterns.is_some() || values.is_some();
        let arguments = listed.then(|| (patterns.unwrap_or_default(), values.unwrap_or_default()));
        Ok(Rename { from, to, arguments })
    }

    fn graph(&mut self, name: &Name, mut observer: Option<Observer>) -> Result<Graph> {
        let (mut items, mut rules) = (Vec::new(), Vec::new());
        let (mut locations, mut initial) = (Locations::default(), None);
        self.braces(|p| {
            let modifier = |word| matches!(word, "initial" | "urgent" | "committed" | "commit");
            let modifiers = (0..3).take_while(|&distance| modifier(p.ahead(distance).text)).count();
            let keyword = p.ahead(modifiers);
            match (keyword.text, &mut observer) {
                ("location", _) => p.locations(&mut locations, &mut initial)?,
                ("input" | "output", None) | ("on", Some(_)) | ("internal", _) => rules.push(p.rule()?),
                ("input" | "output", Some(_)) => {
                    return Err(Diagnostic::error(keyword.span, "an observer only watches")
                        .help("write `on` before the action"));
                }
                ("finally", Some(observer)) => {
                    p.bump();
                    while p.at_condition("when") {
                        observer.finally.push(p.cited_condition()?);
                    }
                    p.expect(";")
                        .map_err(|error| error.help("write `finally must(reference, text) condition;`"))?;
                }
                (";", _) if modifiers == 0 => p.next += 1,
                _ if p.at_declaration() || p.at("typedef") => items.push(p.declaration()?),
                _ => return Err(p.expected("a declaration, a location or a rule")),
            }
            Ok(())
        })?;
        let mut edges = Vec::new();
        for Rule { edge, sources, target } in rules {
            let sources = sources.iter().map(|name| locations.find(name)).collect::<Result<_>>()?;
            edges.push(Edge {
                sources,
                target: target.map(|name| locations.find(&name)).transpose()?,
                ..edge
            });
        }
        let mut locations = locations.list;
        if locations.is_empty() {
            let only = Name { text: "running".into(), span: name.span };
            locations.push(Location { named: false, ..Location::new(only, Urgency::Normal) });
        }
        Ok(Graph { automaton: true, observer, items, locations, initial: initial.unwrap_or(0), edges })
    }

    fn locations(&mut self, locations: &mut Locations, initial: &mut Option<usize>) -> Result<()> {
        let (mut urgency, mut is_initial) = (Urgency::Normal, false);
        while !self.eat("location") {
            match self.bump().text {
                "initial" => is_initial = true,
                "urgent" if urgency == Urgency::Committed => {}
                "urgent" => urgency = Urgency::Urgent,
                _ => urgency = Urgency::Committed,
            }
        }
        self.commas(|p| {
            let name = p.name()?;
            if is_initial && initial.replace(locations.list.len()).is_some() {
                return Err(Diagnostic::error(name.span, "this automaton already has an initial location"));
            }
            let mut location = Location::new(name.clone(), urgency);
            while p.at_condition("while") {
                location.invariant.push(p.drawn_condition(LabelKind::Invariant, &mut location.labels)?);
            }
            locations.add(&name, location)
        })?;
        self.expect(";")
    }

    fn rule(&mut self) -> Result<Rule> {
        let start = self.peek().span;
        let mut edge = Edge { urgent: self.at("urgent"), ..Edge::default() };
        edge.action = Some(self.labelled(LabelKind::Sync, &mut edge.labels, Self::action)?);
        let (mut sources, mut target) = (Vec::new(), None);
        if self.eat("in") {
            sources = self.commas(Self::name)?;
        }
        if self.eat("->") {
            target = Some(self.name()?);
        }
        edge.span = self.since(start);
        loop {
            if self.eat("select") {
                let selects =
                    self.labelled(LabelKind::Select, &mut edge.labels, |p| p.commas(Self::binder))?;
                edge.selects.extend(selects);
            } else if self.eat("task") {
                edge.task = Some(self.name()?);
            } else if self.at_condition("when") {
                edge.guard.push(self.drawn_condition(LabelKind::Guard, &mut edge.labels)?);
            } else if self.eat(";") {
                return Ok(Rule { edge, sources, target });
            } else if self.at("{") {
                edge.update =
                    self.braces(|p| p.labelled(LabelKind::Update, &mut edge.labels, Self::statement))?;
                return Ok(Rule { edge, sources, target });
            } else {
                return Err(
                    self.expected("`when`, `must`, `should`, `may`, `select`, `task`, a block or `;`")
                );
            }
        }
    }

    fn action(&mut self) -> Result<Action> {
        self.eat("urgent");
        let role = match self.peek().text {
            "input" => Role::Input,
            "output" => Role::Output,
            "internal" => Role::Internal,
            "on" => Role::Watch,
            _ => return Err(self.expected("`input`, `output` or `internal`")),
        };
        self.bump();
        let name = self.word()?;
        let argument = |p: &mut Self| match p.at_declaration() {
            true => p.typed_name().map(Argument::Binder),
            false => p.expression().map(Argument::Value),
        };
        let mut arguments = Vec::new();
        while self.eat("[") {
            arguments.push(argument(self)?);
            self.expect("]")?;
        }
        if self.eat("(") {
            arguments.extend(self.until(")", argument)?);
        }
        Ok(Action { role, span: self.since(name.span), name, arguments })
    }

    fn at_condition(&self, uncited: &str) -> bool {
        self.at(uncited) || (level(self.peek().text).is_some() && self.ahead(1).text == "(")
    }

    /// A drawing shows a citation by its level and reference only.
    fn drawn_condition(&mut self, kind: LabelKind, labels: &mut Vec<Label>) -> Result<Condition> {
        let first = self.next;
        let condition = self.cited_condition()?;
        let first = (first..self.next).find(|&at| self.tokens[at].span.start >= condition.test.span.start);
        let mut text = first.map(|first| self.text_since(first)).unwrap_or_default();
        if let Some(citation) = &condition.citation {
            let test = if condition.test.span == citation.span { "" } else { &text };
            let level =
                if citation.level == Level::Note { "may".to_owned() } else { citation.level.to_string() };
            text = format!("[{level} {}] {test}", citation.reference);
        }
        labels.push(Label { kind, text, at: None });
        Ok(condition)
    }

    fn cited_condition(&mut self) -> Result<Condition> {
        let keyword = self.bump();
        let Some(level) = level(keyword.text) else {
            return Ok(Condition { citation: None, test: self.expression()? });
        };
        let form =
            |error: Diagnostic| error.help("a clause is cited as `must(\"RFC 3927 2.5\", \"what it asks\")`");
        self.expect("(")?;
        let reference = self.string().map_err(form)?.text;
        self.expect(",").map_err(form)?;
        let mut text = self.string().map_err(form)?.text;
        while self.peek().kind == Kind::Text {
            text = format!("{} {}", text.trim_end(), self.string()?.text.trim_start()).into();
        }
        self.expect(")").map_err(form)?;
        let span = self.since(keyword.span);
        let bare = matches!(self.peek().text, "{" | ";" | "," | "while" | "select")
            || self.at_condition("when")
            || (self.at("task") && Self::is_name(self.ahead(1)));
        let test = if bare { Expr::new(ExprKind::Bool(true), span)? } else { self.expression()? };
        Ok(Condition { citation: Some(Citation { level, reference, text, span }), test })
    }
}
