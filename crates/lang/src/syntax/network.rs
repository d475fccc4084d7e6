//! The top level of UPPAAL's textual format: templates, instantiations, priorities and the system line.

use std::collections::HashMap;
use std::sync::Arc;

use wireproof_base::Diagnostic;

use super::ast::*;
use super::lexer::Kind;
use super::parser::Parser;
use crate::{Result, unsupported};

/// The locations of one template by name, while it is read.
#[derive(Default)]
pub(super) struct Locations {
    pub list: Vec<Location>,
    numbers: HashMap<Arc<str>, usize>,
}

impl Locations {
    pub fn add(&mut self, key: &Name, location: Location) -> Result<()> {
        if self.numbers.insert(key.text.clone(), self.list.len()).is_some() {
            return Err(Diagnostic::error(
                key.span,
                format!("the location `{}` is declared twice", key.text),
            ));
        }
        self.list.push(location);
        Ok(())
    }

    pub fn find(&self, name: &Name) -> Result<usize> {
        self.numbers.get(&name.text).copied().ok_or_else(|| {
            Diagnostic::error(name.span, format!("there is no location `{}`", name.text))
                .suggest(&name.text, self.numbers.keys().map(|known| &**known))
        })
    }
}

impl Location {
    pub fn new(name: Name, urgency: Urgency) -> Location {
        Location { name, named: true, invariant: Vec::new(), urgency, at: None, labels: Vec::new() }
    }
}

impl Parser<'_> {
    /// Everything up to the end of the text.
    pub fn items(&mut self) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        while !self.at_end() {
            items.extend(self.item()?);
        }
        Ok(items)
    }

    fn item(&mut self) -> Result<Option<Item>> {
        if self.native
            && let Some(item) = self.native_item()?
        {
            return Ok(Some(item));
        }
        let (token, second) = (self.peek(), self.ahead(1));
        Ok(Some(match (token.text, second.text) {
            (";", _) => {
                self.bump();
                return Ok(None);
            }
            ("progress" | "gantt", "{") => {
                self.bump();
                self.skip_block()?;
                return Ok(None);
            }
            ("process", _) => Item::Definition(Arc::new(self.template()?)),
            ("system", _) => {
                self.bump();
                Item::System(self.levels(Self::name)?, self.since(token.span))
            }
            ("chan", "priority") if !matches!(self.ahead(2).text, ";" | "," | "[") => {
                self.next += 2;
                let levels =
                    self.levels(|p| if p.eat("default") { Ok(None) } else { p.postfix().map(Some) })?;
                Item::ChannelPriority(levels, self.since(token.span))
            }
            ("before_update" | "after_update", "{") => {
                return Err(unsupported(token.span, &format!("`{}`", token.text)));
            }
            ("query", "{") => Item::Query(self.braced_query()?),
            ("import", _) if second.kind == Kind::Text => {
                return Err(unsupported(token.span.to(second.span), "calling an external library"));
            }
            ("automaton" | "observer", _) if !self.native && matches!(self.ahead(2).text, "{" | "<") => {
                return Err(self
                    .expected("a declaration")
                    .help("this belongs in a file whose name ends in `.wp`"));
            }
            ("dynamic", _) if second.kind == Kind::Word => {
                return Err(unsupported(token.span.to(second.span), "a dynamic template"));
            }
            (_, "=" | ":=" | "(") if Self::is_name(token) => {
                Item::Definition(Arc::new(self.instantiation()?))
            }
            _ if self.at_declaration() || token.text == "typedef" => self.declaration()?,
            _ => return Err(self.expected("a declaration")),
        }))
    }

    /// `a, b < c;`
    fn levels<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<Vec<T>>> {
        let mut levels = vec![self.commas(&mut item)?];
        while self.eat("<") {
            levels.push(self.commas(&mut item)?);
        }
        self.expect(";")?;
        Ok(levels)
    }

    fn instantiation(&mut self) -> Result<Definition> {
        let name = self.name()?;
        let parameters = if self.at("(") { self.parameters()? } else { Vec::new() };
        if !self.eat(":=") {
            self.expect("=").map_err(|error| error.help("a function needs a return type, such as `void`"))?;
        }
        let outside = |error: Diagnostic| {
            error.help("outside a function, `NAME = ...` instantiates a template; a variable needs a type")
        };
        if !Self::is_name(self.peek()) {
            return Err(outside(self.expected("the name of a template")));
        }
        let body = Body::Alias(self.usage()?);
        self.expect(";").map_err(outside)?;
        Ok(Definition { name, type_parameters: Vec::new(), parameters, body })
    }

    /// `Name`, `Name(arguments)` or `Name<types>(arguments)`.
    pub fn usage(&mut self) -> Result<Use> {
        let name = self.name()?;
        let mut types = Vec::new();
        if self.native && self.eat("<") {
            types = self.commas(Self::ty)?;
            self.close_angle()?;
        }
        let arguments = if self.eat("(") { self.until(")", Self::expression)? } else { Vec::new() };
        Ok(Use { span: self.since(name.span), name, types, arguments })
    }

    /// Runs `rule` and keeps the text that it took, for drawing.
    pub(super) fn labelled<T>(
        &mut self,
        kind: LabelKind,
        labels: &mut Vec<Label>,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let first = self.next;
        let value = rule(self)?;
        labels.push(Label { kind, text: self.text_since(first), at: None });
        Ok(value)
    }

    fn template(&mut self) -> Result<Definition> {
        self.bump();
        let name = self.name()?;
        self.saw_version_3 |= self.at("{") && !self.native;
        let parameters = if self.at("{") { Vec::new() } else { self.parameters()? };
        self.expect("{")?;
        let mut items = Vec::new();
        while !self.eat("state") {
            if !self.at_declaration() && !self.at("typedef") {
                return Err(self.expected("a declaration or `state`"));
            }
            items.push(self.declaration()?);
        }
        let mut locations = Locations::default();
        self.commas(|p| p.location(&mut locations))?;
        self.expect(";")?;
        self.location_flags(&mut locations)?;
        self.expect("init")?;
        let initial = locations.find(&self.name()?)?;
        self.expect(";")?;
        let mut edges = Vec::new();
        if self.eat("trans") {
            let mut source = None;
            edges = self.commas(|p| p.edge(&locations, &mut source))?;
            self.expect(";")
                .map_err(|error| error.help("edges have `,` between them and `;` after the last"))?;
        }
        self.expect("}")?;
        let graph =
            Graph { automaton: false, observer: None, items, locations: locations.list, initial, edges };
        Ok(Definition { name, type_parameters: Vec::new(), parameters, body: Body::Graph(graph) })
    }

    fn location(&mut self, locations: &mut Locations) -> Result<()> {
        let name = self.name()?;
        let mut location = Location::new(name.clone(), Urgency::Normal);
        if self.eat("{") {
            if !self.at(";") && !self.at("}") {
                location.invariant =
                    self.labelled(LabelKind::Invariant, &mut location.labels, Self::condition)?;
            }
            // An exponential rate weighs delays, and rules none out.
            if self.eat(";") && !self.at("}") {
                self.expression()?;
                if self.eat(":") {
                    self.expression()?;
                }
            }
            self.expect("}")?;
        }
        locations.add(&name, location)
    }

    fn location_flags(&mut self, locations: &mut Locations) -> Result<()> {
        loop {
            let urgency = match self.peek().text {
                "commit" => Urgency::Committed,
                "urgent" => Urgency::Urgent,
                "branchpoint" => Urgency::Branchpoint,
                _ => return Ok(()),
            };
            self.bump();
            for name in self.commas(Self::name)? {
                if urgency == Urgency::Branchpoint {
                    locations.add(&name, Location::new(name.clone(), urgency))?;
                    continue;
                }
                let number = locations.find(&name)?;
                let location = &mut locations.list[number];
                if location.urgency != Urgency::Committed {
                    location.urgency = urgency;
                }
            }
            self.expect(";")?;
        }
    }

    /// An edge without a source leaves the same location as the edge before it.
    fn edge(&mut self, locations: &Locations, last_source: &mut Option<usize>) -> Result<Edge> {
        let start = self.peek().span;
        let source = match *last_source {
            Some(source) if self.at("->") || self.at("-u->") => source,
            _ => locations.find(&self.name()?)?,
        };
        *last_source = Some(source);
        if !self.eat("-u->") {
            self.expect("->")?;
        }
        let target = locations.find(&self.name()?)?;
        let mut edge = Edge { sources: vec![source], target: Some(target), ..Edge::default() };
        self.expect("{")?;
        for (keyword, kind) in [
            ("select", LabelKind::Select),
            ("guard", LabelKind::Guard),
            ("sync", LabelKind::Sync),
            ("assign", LabelKind::Update),
        ] {
            if self.eat(keyword) {
                self.edge_label(kind, &mut edge)?;
                self.expect(";")?;
            }
        }
        if self.eat("probability") {
            self.expression()?;
            self.expect(";")?;
        }
        self.expect("}").map_err(|error| {
            error.help("an edge has at most one `select`, `guard`, `sync` and `assign`, in that order")
        })?;
        Ok(Edge { span: self.since(start), ..edge })
    }

    pub(super) fn edge_label(&mut self, kind: LabelKind, edge: &mut Edge) -> Result<()> {
        self.labelled(kind, &mut edge.labels, |p| {
            match kind {
                LabelKind::Select => edge.selects = p.commas(Self::binder)?,
                LabelKind::Guard => edge.guard = p.condition()?,
                LabelKind::Sync => {
                    let channel = p.postfix()?;
                    let sends = p.eat("!");
                    if !sends && !p.eat("?") {
                        return Err(p.expected("`!` to send or `?` to receive"));
                    }
                    edge.sync = Some(Sync { channel, sends });
                }
                _ => edge.update = vec![Statement::Expressions(p.commas(Self::expression)?)],
            }
            Ok(())
        })
    }
}
