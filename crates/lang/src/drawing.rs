//! A model's automata as their author wrote them, one for each template, for drawing.

use wireproof_base::Diagnostics;

use crate::Document;
use crate::document::Format;
use crate::model::{LocationKind, Model, Process};
use crate::syntax::ast::{Body, Definition, Graph, Item};
pub use crate::syntax::ast::{Label, LabelKind, Point, Urgency};
use crate::syntax::lexer::Fragment;
use crate::syntax::tchecker;

#[derive(Clone, Debug)]
pub struct Drawing {
    pub name: String,
    pub parameters: Vec<String>,
    pub locations: Vec<Location>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug)]
pub struct Location {
    /// Empty if it has none.
    pub name: String,
    pub urgency: Urgency,
    pub initial: bool,
    pub at: Option<Point>,
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    /// None at all stands for every location.
    pub sources: Vec<usize>,
    /// Without one, the edge returns to its source.
    pub target: Option<usize>,
    pub nails: Vec<Point>,
    pub labels: Vec<Label>,
}

impl Document {
    /// Templates are not instantiated, so even a model with unsupported features in them can be drawn.
    pub fn drawings(&self) -> Result<Vec<Drawing>, Diagnostics> {
        self.lower(|lowerer| {
            if self.format == Format::TChecker {
                return lowerer
                    .model
                    .processes
                    .iter()
                    .map(|process| of_process(&lowerer.model, process))
                    .collect();
            }
            let drawings = self.items.iter().filter_map(|item| match item {
                Item::Definition(definition) if let Body::Graph(graph) = &definition.body => {
                    Some(of_graph(definition, graph))
                }
                _ => None,
            });
            Ok(drawings.collect())
        })
    }
}

fn of_graph(definition: &Definition, graph: &Graph) -> Drawing {
    let locations = graph.locations.iter().enumerate().map(|(number, location)| Location {
        name: if location.named { location.name.text.to_string() } else { String::new() },
        urgency: location.urgency,
        initial: number == graph.initial,
        at: location.at,
        labels: location.labels.clone(),
    });
    let edges = graph.edges.iter().map(|edge| Edge {
        sources: edge.sources.clone(),
        target: edge.target,
        nails: edge.nails.clone(),
        labels: edge.labels.clone(),
    });
    Drawing {
        name: definition.name.text.to_string(),
        parameters: definition.parameters.iter().map(|one| one.declarator.name.text.to_string()).collect(),
        locations: locations.collect(),
        edges: edges.collect(),
    }
}

fn of_process(model: &Model, process: &Process) -> crate::Result<Drawing> {
    let label = |kind, text: &str| Label { kind, text: text.to_owned(), at: None };
    let locations = process.locations.iter().enumerate().map(|(number, location)| Location {
        name: location.name.clone(),
        urgency: match location.kind {
            LocationKind::Plain => Urgency::Normal,
            LocationKind::Urgent => Urgency::Urgent,
            LocationKind::Committed => Urgency::Committed,
        },
        initial: process.initial.contains(&number),
        at: None,
        labels: location
            .invariant
            .body
            .iter()
            .map(|one| label(LabelKind::Invariant, model.sources.slice(one.span)))
            .collect(),
    });
    let mut edges = Vec::new();
    for edge in &process.edges {
        let line =
            tchecker::declaration(&mut Fragment::whole(edge.span.file, model.sources.slice(edge.span)))?;
        let mut labels = Vec::from_iter(
            edge.sync.iter().map(|sync| label(LabelKind::Sync, &model.channels[sync.channel].name)),
        );
        for (key, value) in line.iter().flat_map(|line| &line.attributes) {
            match key.text {
                "provided" => labels.push(label(LabelKind::Guard, value.text)),
                "do" => labels.push(label(LabelKind::Update, value.text)),
                _ => {}
            }
        }
        edges.push(Edge { sources: vec![edge.source], target: Some(edge.target), nails: Vec::new(), labels });
    }
    Ok(Drawing { name: process.name.clone(), parameters: Vec::new(), locations: locations.collect(), edges })
}
