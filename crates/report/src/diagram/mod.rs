//! Graphs as SVG: automata and network topologies. A graph whose nodes all have coordinates is drawn
//! at them, and any other is laid out in layers. Names and labels only ever become text.

mod automatic;
mod canvas;
mod layers;
mod placed;
mod topology;

use canvas::Canvas;

/// The largest graph that is laid out automatically.
pub const MAX_NODES: usize = 500;
pub const MAX_ARROWS: usize = 2_000;

pub type Point = (i32, i32);

#[derive(Clone, Debug, Default)]
pub struct Diagram {
    pub title: String,
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
    /// Whether arrows have heads.
    pub directed: bool,
    /// Rules that hold in every node, each with its lines.
    pub everywhere: Vec<Vec<Label>>,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    /// A word on its kind, such as `committed`.
    pub mark: Option<&'static str>,
    /// Drawn with a heavier outline: an initial location, or the device under test.
    pub prominent: bool,
    pub at: Option<Point>,
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug, Default)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub via: Vec<Point>,
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub style: Style,
    pub text: String,
    /// Its top left corner.
    pub at: Option<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Name,
    Invariant,
    Select,
    Guard,
    Action,
    Update,
    Note,
}

impl Label {
    pub fn new(style: Style, text: impl Into<String>) -> Label {
        Label { style, text: text.into(), at: None }
    }
}

/// A graph beyond [`MAX_NODES`] or [`MAX_ARROWS`], by its title.
#[derive(Debug)]
pub struct TooLarge(String);

impl std::fmt::Display for TooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "`{}` is too large to lay out: the limit is {MAX_NODES} nodes and {MAX_ARROWS} edges",
            self.0
        )
    }
}

impl std::error::Error for TooLarge {}

/// One `<svg>` element with the diagrams below each other. It needs no style sheet, so it can stand in a page.
pub fn svg(diagrams: &[Diagram]) -> Result<String, TooLarge> {
    let mut panels = Vec::new();
    for diagram in diagrams {
        let mut canvas = Canvas::default();
        if diagram.nodes.iter().all(|node| node.at.is_some()) {
            placed::draw(diagram, &mut canvas);
        } else if diagram.nodes.len() <= MAX_NODES && diagram.arrows.len() <= MAX_ARROWS {
            automatic::draw(diagram, &mut canvas);
        } else {
            return Err(TooLarge(diagram.title.clone()));
        }
        panels.push((diagram.title.as_str(), canvas));
    }
    Ok(canvas::document(&panels))
}
