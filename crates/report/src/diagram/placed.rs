//! Draws a graph at its author's coordinates, as UPPAAL's editor does.

use super::canvas::{Canvas, LINE_HEIGHT, PROPORTIONAL, Position, towards};
use super::{Diagram, Label, Point, Style};

const RADIUS: f64 = 13.0;

fn position((x, y): Point) -> Position {
    (x.into(), y.into())
}

/// Labels without a place of their own go below each other from `spare` on.
fn labels(canvas: &mut Canvas, labels: &[Label], mut spare: Position) {
    for label in labels {
        let (x, mut y) = label.at.map_or(spare, position);
        for line in label.text.lines() {
            canvas.text((x, y), &line.replace('\t', "    "), label.style, PROPORTIONAL);
            y += LINE_HEIGHT;
        }
        if label.at.is_none() {
            spare.1 = y;
        }
    }
}

pub(super) fn draw(diagram: &Diagram, canvas: &mut Canvas) {
    let centre = |node: usize| position(diagram.nodes[node].at.unwrap_or_default());
    for arrow in &diagram.arrows {
        let (from, to) = (centre(arrow.from), centre(arrow.to));
        let mut via: Vec<Position> = arrow.via.iter().copied().map(position).collect();
        if via.is_empty() && arrow.from == arrow.to {
            via = vec![(from.0 - 20.0, from.1 - 44.0), (from.0 + 20.0, from.1 - 44.0)];
        }
        let (first, last) = (via.first().copied().unwrap_or(to), via.last().copied().unwrap_or(from));
        let tip = towards(to, last, RADIUS);
        let points: Vec<Position> =
            [towards(from, first, RADIUS)].into_iter().chain(via).chain([tip]).collect();
        canvas.path(&points, false);
        canvas.head(last, tip);
        labels(canvas, &arrow.labels, ((from.0 + first.0) / 2.0 + 6.0, (from.1 + first.1) / 2.0));
    }
    for (number, node) in diagram.nodes.iter().enumerate() {
        let (x, y) = centre(number);
        canvas.circle((x, y), RADIUS);
        if node.prominent {
            canvas.circle((x, y), RADIUS - 3.5);
        }
        if let Some(letter) = node.mark.and_then(|mark| mark.get(..1)) {
            canvas.text((x - 4.3, y - 7.3), &letter.to_uppercase(), Style::Name, PROPORTIONAL);
        }
        labels(canvas, &node.labels, (x + RADIUS + 4.0, y - 2.0 * RADIUS));
    }
}
