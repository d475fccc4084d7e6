//! UPPAAL's XML format, versions 4 and 5. Nothing outside the file is read, and no entity is expanded
//! beyond XML's own five and numbered characters.

use std::sync::Arc;

use roxmltree::{Document, Node, ParsingOptions};
use wireproof_base::{Diagnostic, FileId, Span};

use super::ast::*;
use super::lexer::{Fragment, Origin};
use super::network::Locations;
use super::parser::Parser;
use super::query::single_query;
use crate::{Result, limits, unsupported};

pub(crate) struct Reader<'a> {
    file: FileId,
    raw: &'a str,
    pub saw_version_3: bool,
}

/// The text of an element, and where each of its bytes stands in the file.
struct Content {
    text: String,
    offsets: Vec<u32>,
}

fn child<'a, 'i>(node: Node<'a, 'i>, tag: &str) -> Option<Node<'a, 'i>> {
    node.children().find(|child| child.has_tag_name(tag))
}

fn point(node: Node<'_, '_>) -> Option<Point> {
    Some((node.attribute("x")?.parse().ok()?, node.attribute("y")?.parse().ok()?))
}

impl<'a> Reader<'a> {
    pub fn new(file: FileId, raw: &'a str) -> Reader<'a> {
        Reader { file, raw, saw_version_3: false }
    }

    pub fn items(&mut self) -> Result<Vec<Item>> {
        self.check_limits()?;
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document =
            Document::parse_with_options(self.raw, options).map_err(|cause| self.malformed(&cause))?;
        let root = document.root_element();
        if !root.has_tag_name("nta") {
            return Err(Diagnostic::error(self.tag(root), "this XML file is not an UPPAAL model")
                .help("the outermost element of a model is `<nta>`"));
        }
        let mut items = Vec::new();
        for node in root.children() {
            match node.tag_name().name() {
                "declaration" | "instantiation" | "system" => {
                    items.extend(self.parse(node, |p| p.items())?.unwrap_or_default());
                }
                "template" => items.push(Item::Definition(Arc::new(self.template(node)?))),
                "lsc" => return Err(unsupported(self.tag(node), "a live sequence chart")),
                "queries" => {
                    for formula in node.children().filter_map(|query| child(query, "formula")) {
                        items.extend(single_query(self.fragment(&self.content(formula))).map(Item::Query));
                    }
                }
                _ => {}
            }
        }
        Ok(items)
    }

    /// The XML library recurses into elements and expands entities, so both are bounded before it runs.
    fn check_limits(&self) -> Result<()> {
        let (mut at, mut depth) = (0, 0usize);
        while let Some(found) = self.raw[at..].find('<') {
            at += found;
            let rest = &self.raw[at..];
            let span = Span::new(self.file, at..at + 1);
            let past = |close: &str| rest.find(close).map_or(rest.len(), |end| end + close.len());
            at += match rest.as_bytes().get(1) {
                _ if rest.starts_with("<!--") => 4 + rest[4..].find("-->").unwrap_or(rest.len() - 4),
                _ if rest.starts_with("<![CDATA[") => past("]]>"),
                Some(b'?') => past("?>"),
                Some(b'/') => {
                    depth = depth.saturating_sub(1);
                    1
                }
                second => {
                    let mut quote = None;
                    let end = rest.find(|c| {
                        match quote {
                            None if c == '"' || c == '\'' => quote = Some(c),
                            Some(open) if c == open => quote = None,
                            _ => {}
                        }
                        quote.is_none() && (c == '>' || c == '[')
                    });
                    let end = end.unwrap_or(rest.len());
                    if second == Some(&b'!') && rest[end..].starts_with('[') {
                        return Err(Diagnostic::error(span, "a model may not declare XML entities")
                            .help("remove the part of the DOCTYPE between `[` and `]`"));
                    }
                    depth += usize::from(second != Some(&b'!') && !rest[..end].ends_with('/'));
                    end
                }
            };
            if depth > limits::NESTING {
                return Err(limits::too_deep(span));
            }
        }
        Ok(())
    }

    fn malformed(&self, cause: &roxmltree::Error) -> Diagnostic {
        use roxmltree::Error::*;
        let (row, column) = (cause.pos().row as usize, cause.pos().col as usize);
        let line: usize = self.raw.split_inclusive('\n').take(row.saturating_sub(1)).map(str::len).sum();
        let mut at =
            line + self.raw[line..].chars().take(column.saturating_sub(1)).map(char::len_utf8).sum::<usize>();
        let help = match cause {
            UnclosedRootNode | UnexpectedEndOfStream => {
                at = self.raw.trim_end().len();
                "the file seems to be cut short"
            }
            NoRootNode => "the file holds no element",
            UnexpectedDeclaration(_) => "nothing may stand before `<?xml`, not even a blank line",
            _ => "inside XML, write `<` as `&lt;` and `&` as `&amp;`",
        };
        Diagnostic::error(Span::new(self.file, at..at + 1), format!("this is not well-formed XML: {cause}"))
            .help(help)
    }

    /// The opening tag of an element.
    fn tag(&self, node: Node<'_, '_>) -> Span {
        let start = node.range().start;
        Span::new(self.file, start..start + self.raw[start..].find('>').map_or(1, |end| end + 1))
    }

    /// Walks the decoded text and the file side by side.
    fn content(&self, node: Node<'_, '_>) -> Content {
        let mut content = Content { text: String::new(), offsets: Vec::new() };
        let mut at = self.tag(node).end as usize;
        for part in node.children().filter(Node::is_text) {
            let text = part.text().unwrap_or_default();
            let mut in_cdata = false;
            at = part.range().start;
            for c in text.chars() {
                let rest = loop {
                    let rest = self.raw.get(at..).unwrap_or_default();
                    let marker = if in_cdata { "]]>" } else { "<![CDATA[" };
                    if !rest.starts_with(marker) {
                        break rest;
                    }
                    (at, in_cdata) = (at + marker.len(), !in_cdata);
                };
                content.offsets.extend(std::iter::repeat_n(at as u32, c.len_utf8()));
                at += match rest.as_bytes() {
                    [b'&', ..] if !in_cdata => rest.find(';').map_or(1, |end| end + 1),
                    [b'\r', b'\n', ..] => 2,
                    _ => c.len_utf8(),
                };
            }
            content.text.push_str(text);
        }
        content.offsets.push(at as u32);
        content
    }

    fn fragment<'c>(&self, content: &'c Content) -> Fragment<'c> {
        Fragment { text: &content.text, file: self.file, origin: Origin::Table(&content.offsets) }
    }

    /// Reads the whole text of an element by `rule`, unless it has only blanks and comments.
    fn parse<T>(
        &mut self,
        node: Node<'_, '_>,
        rule: impl FnOnce(&mut Parser<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let content = self.content(node);
        let mut parser = Parser::new(self.fragment(&content))?;
        if parser.at_end() {
            return Ok(None);
        }
        parser.saw_version_3 = self.saw_version_3;
        let value = rule(&mut parser)?;
        parser.finish()?;
        self.saw_version_3 = parser.saw_version_3;
        Ok(Some(value))
    }

    fn missing(&self, node: Node<'_, '_>, what: &str) -> Diagnostic {
        Diagnostic::error(self.tag(node), format!("this `<{}>` has no {what}", node.tag_name().name()))
    }

    /// Passing over a misspelt guard or invariant would change the answer.
    fn unknown_label(&self, node: Node<'_, '_>, kind: &str) -> Diagnostic {
        let known = ["select", "guard", "synchronisation", "assignment", "invariant"];
        Diagnostic::error(self.tag(node), format!("a label of kind `{kind}` cannot stand here"))
            .suggest(kind, known.into_iter().filter(|&known| known != kind))
    }

    fn attribute(&self, node: Node<'_, '_>, name: &str) -> Result<Name> {
        let value = node.attribute(name).ok_or_else(|| self.missing(node, &format!("`{name}` attribute")))?;
        Ok(Name { text: value.into(), span: self.tag(node) })
    }

    fn reference(&self, node: Node<'_, '_>, tag: &str, locations: &Locations) -> Result<usize> {
        let link = child(node, tag).ok_or_else(|| self.missing(node, &format!("`<{tag}>` location")))?;
        locations.find(&self.attribute(link, "ref")?)
    }

    fn template(&mut self, node: Node<'_, '_>) -> Result<Definition> {
        let (mut name, mut parameters, mut items) = (None, Vec::new(), Vec::new());
        let mut locations = Locations::default();
        for part in node.children() {
            match part.tag_name().name() {
                "name" => name = self.parse(part, |p| p.name())?,
                "parameter" => parameters = self.parse(part, |p| p.parameter_list())?.unwrap_or_default(),
                "declaration" => items.extend(self.parse(part, |p| p.local_items())?.unwrap_or_default()),
                "location" | "branchpoint" => {
                    let id = self.attribute(part, "id")?;
                    locations.add(&id, self.location(part, id.clone())?)?;
                }
                _ => {}
            }
        }
        let name = name.ok_or_else(|| self.missing(node, "name"))?;
        let initial = self.reference(node, "init", &locations)?;
        let edges = node.children().filter(|part| part.has_tag_name("transition"));
        let edges = edges.map(|part| self.edge(part, &locations)).collect::<Result<_>>()?;
        let graph =
            Graph { automaton: false, observer: None, items, locations: locations.list, initial, edges };
        Ok(Definition { name, type_parameters: Vec::new(), parameters, body: Body::Graph(graph) })
    }

    /// Gives a label that was just read its place, and the line breaks that its author chose.
    fn place(&self, node: Node<'_, '_>, labels: &mut [Label]) {
        if let Some(label) = labels.last_mut() {
            label.at = point(node);
            label.text = node.text().unwrap_or_default().trim_end().to_owned();
        }
    }

    fn location(&mut self, node: Node<'_, '_>, id: Name) -> Result<Location> {
        let urgency = if node.has_tag_name("branchpoint") {
            Urgency::Branchpoint
        } else if child(node, "committed").is_some() {
            Urgency::Committed
        } else if child(node, "urgent").is_some() {
            Urgency::Urgent
        } else {
            Urgency::Normal
        };
        let mut location = Location { named: false, at: point(node), ..Location::new(id, urgency) };
        for part in node.children() {
            let labels = &mut location.labels;
            if part.has_tag_name("name") {
                let Some(name) = self.parse(part, |p| p.labelled(LabelKind::Name, labels, Parser::name))?
                else {
                    continue;
                };
                (location.name, location.named) = (name, true);
            } else if part.attribute("kind") == Some("invariant") {
                let read =
                    self.parse(part, |p| p.labelled(LabelKind::Invariant, labels, Parser::condition))?;
                let Some(invariant) = read else { continue };
                location.invariant.extend(invariant);
            } else {
                match part.attribute("kind") {
                    None
                    | Some("exponentialrate" | "comments" | "comment" | "testcodeEnter" | "testcodeExit") => {
                        continue;
                    }
                    Some(other) => return Err(self.unknown_label(part, other)),
                }
            }
            self.place(part, labels);
        }
        Ok(location)
    }

    fn edge(&mut self, node: Node<'_, '_>, locations: &Locations) -> Result<Edge> {
        let mut edge = Edge {
            sources: vec![self.reference(node, "source", locations)?],
            target: Some(self.reference(node, "target", locations)?),
            span: self.tag(node),
            nails: node.children().filter(|part| part.has_tag_name("nail")).filter_map(point).collect(),
            ..Edge::default()
        };
        for part in node.children().filter(|part| part.has_tag_name("label")) {
            let kind = match part.attribute("kind").unwrap_or_default() {
                "select" => LabelKind::Select,
                "guard" => LabelKind::Guard,
                "synchronisation" => LabelKind::Sync,
                "assignment" => LabelKind::Update,
                "comments" | "comment" | "probability" | "testcode" => continue,
                other => return Err(self.unknown_label(part, other)),
            };
            if edge.labels.iter().any(|label| label.kind == kind) {
                return Err(Diagnostic::error(self.tag(part), "this edge already has a label of this kind"));
            }
            if self.parse(part, |p| p.edge_label(kind, &mut edge))?.is_some() {
                self.place(part, &mut edge.labels);
            }
        }
        Ok(edge)
    }
}

impl Parser<'_> {
    fn local_items(&mut self) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        while !self.at_end() {
            if !self.eat(";") {
                items.push(self.declaration()?);
            }
        }
        Ok(items)
    }
}
