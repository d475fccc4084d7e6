//! Draws a graph that has no coordinates. Nodes are boxes. As in a state chart, an arrow that returns to
//! its node is written inside the box, and arrows between the same two nodes share one line.

use std::collections::BTreeMap;

use super::canvas::{Canvas, LINE_HEIGHT, MONOSPACE, Position, text_width};
use super::layers::{Layout, lay_out};
use super::{Diagram, Label, Style};

const PADDING: f64 = 9.0;
const COLUMNS: usize = 46;
const PARAGRAPH_GAP: f64 = 7.0;

/// Lines of text, each with its distance from the top.
#[derive(Default)]
struct Block {
    lines: Vec<(f64, Style, String)>,
    size: Position,
}

impl Block {
    fn line(&mut self, style: Style, text: String) {
        let (top, width) = (self.size.1, text_width(&text));
        self.size = (self.size.0.max(width), top + LINE_HEIGHT);
        self.lines.push((top, style, text));
    }

    /// Adds the labels of one rule, wrapped at blanks. `lead` stands before the first line.
    fn paragraph(&mut self, lead: &str, labels: &[Label]) {
        if !self.lines.is_empty() {
            self.size.1 += PARAGRAPH_GAP;
        }
        let indent = " ".repeat(lead.chars().count());
        for (number, label) in labels.iter().enumerate() {
            let mut line = if number == 0 { lead.to_owned() } else { indent.clone() };
            for (position, word) in label.text.split_whitespace().enumerate() {
                if position > 0 && line.len() + word.len() >= COLUMNS {
                    self.line(label.style, std::mem::replace(&mut line, format!("{indent} ")));
                }
                line += if position > 0 { " " } else { "" };
                line += word;
            }
            self.line(label.style, line);
        }
    }

    fn write(&self, canvas: &mut Canvas, (x, y): Position) {
        self.lines.iter().for_each(|(top, style, text)| canvas.text((x, y + top), text, *style, MONOSPACE));
    }

    fn boxed_size(&self) -> Position {
        (self.size.0.max(24.0) + 2.0 * PADDING, self.size.1.max(LINE_HEIGHT) + 2.0 * PADDING)
    }

    fn write_boxed(&self, canvas: &mut Canvas, (x, y): Position, stroke: f64) {
        canvas.rectangle((x, y), self.boxed_size(), stroke);
        self.write(canvas, (x + PADDING, y + PADDING));
    }
}

pub(super) fn draw(diagram: &Diagram, canvas: &mut Canvas) {
    let mut boxes = Vec::new();
    for node in &diagram.nodes {
        let name = (!node.name.is_empty()).then(|| Label::new(Style::Name, &node.name));
        let mark = node.mark.map(|mark| Label::new(Style::Note, mark));
        let others = node.labels.iter().filter(|label| label.style != Style::Name).cloned();
        let mut block = Block::default();
        block.paragraph("", &name.into_iter().chain(mark).chain(others).collect::<Vec<_>>());
        boxes.push(block);
    }
    let mut links: BTreeMap<(usize, usize, usize), Block> = BTreeMap::new();
    for (number, arrow) in diagram.arrows.iter().enumerate() {
        if arrow.from != arrow.to {
            // Two cables between the same devices stay two lines.
            let apart = if diagram.directed { 0 } else { number };
            links.entry((arrow.from, arrow.to, apart)).or_default().paragraph("", &arrow.labels);
        } else if arrow.labels.is_empty() {
            boxes[arrow.from].paragraph("↻ ", &[Label::new(Style::Note, "")]);
        } else {
            boxes[arrow.from].paragraph("↻ ", &arrow.labels);
        }
    }
    let sizes: Vec<Position> = boxes.iter().map(Block::boxed_size).collect();
    let ends: Vec<_> =
        links.iter().map(|(&(from, to, _), block)| (from, to, (block.size.0 + 6.0, block.size.1))).collect();
    let first = diagram.nodes.iter().position(|node| node.prominent).unwrap_or(0);
    let layout = lay_out(&sizes, &ends, first, diagram.directed);

    let ports = ports(&layout, sizes.len());
    for (link, (&(from, ..), block)) in links.iter().enumerate() {
        let (route, label) = &layout.routes[link];
        let mut points = Vec::new();
        for (position, cell) in route.iter().map(|&cell| &layout.cells[cell]).enumerate() {
            let (top, bottom) = layout.bands[cell.layer];
            match position {
                0 => points.extend([(ports[link][0], top + cell.size.1), (ports[link][0], bottom + 8.0)]),
                _ if position == route.len() - 1 => {
                    points.extend([(ports[link][1], top - 8.0), (ports[link][1], top)])
                }
                _ => points.extend([(cell.x, top), (cell.x, bottom)]),
            }
        }
        if route[0] != from {
            points.reverse();
        }
        canvas.path(&points, true);
        if diagram.directed {
            canvas.head(points[points.len() - 2], points[points.len() - 1]);
        }
        let label = &layout.cells[*label];
        block.write(canvas, (label.x + 6.0, layout.bands[label.layer].0));
    }
    for ((block, node), cell) in boxes.iter().zip(&diagram.nodes).zip(&layout.cells) {
        block.write_boxed(
            canvas,
            (cell.x - cell.anchor, layout.bands[cell.layer].0),
            if node.prominent { 2.5 } else { 1.0 },
        );
    }
    if !diagram.everywhere.is_empty() {
        let mut block = Block::default();
        block.paragraph("", &[Label::new(Style::Note, "in every location")]);
        diagram.everywhere.iter().for_each(|rule| block.paragraph("↻ ", rule));
        let right =
            layout.cells.iter().map(|cell| cell.x - cell.anchor + cell.size.0).fold(f64::MIN, f64::max);
        block.write_boxed(canvas, (right + 30.0, 0.0), 0.4);
    }
}

/// Where each link meets its upper and its lower node. Links fan out along a side in the order of where they go.
fn ports(layout: &Layout, nodes: usize) -> Vec<[f64; 2]> {
    let mut sides = vec![[Vec::new(), Vec::new()]; nodes];
    for (link, (route, _)) in layout.routes.iter().enumerate() {
        sides[route[0]][0].push((layout.cells[route[1]].x, link));
        sides[route[route.len() - 1]][1].push((layout.cells[route[route.len() - 2]].x, link));
    }
    let mut ports = vec![[0.0; 2]; layout.routes.len()];
    for (cell, sides) in layout.cells.iter().zip(sides) {
        for (end, mut side) in sides.into_iter().enumerate() {
            side.sort_by(|a, b| a.0.total_cmp(&b.0));
            let step = cell.size.0 / (side.len() + 1) as f64;
            for (position, (_, link)) in side.into_iter().enumerate() {
                ports[link][end] = (cell.x - cell.anchor + step * (position + 1) as f64).round();
            }
        }
    }
    ports
}
