//! SVG elements, and the rectangle that they cover.

use std::fmt::Write;

use wireproof_base::text::printable;

use super::Style;

pub(super) type Position = (f64, f64);

pub(super) const LINE_HEIGHT: f64 = 15.0;
/// Of the 12-pixel monospace font, and an upper bound for most text in the proportional one.
pub(super) const CHARACTER_WIDTH: f64 = 7.3;
pub(super) const MONOSPACE: &str = "Menlo, Consolas, DejaVu Sans Mono, monospace";
pub(super) const PROPORTIONAL: &str = "Helvetica, Arial, sans-serif";
const INK: &str = "#39424e";
const MARGIN: f64 = 24.0;

#[derive(Default)]
pub(super) struct Canvas {
    body: String,
    corners: Option<(Position, Position)>,
}

fn escaped(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(super) fn text_width(text: &str) -> f64 {
    printable(text).chars().count() as f64 * CHARACTER_WIDTH
}

impl Style {
    /// The hues are those of UPPAAL's editor.
    fn attributes(self) -> &'static str {
        match self {
            Style::Name => r##"fill="#7a1f2b" font-weight="bold""##,
            Style::Invariant => r##"fill="#8e2a9e""##,
            Style::Select => r##"fill="#806600""##,
            Style::Guard => r##"fill="#1c7430""##,
            Style::Action => r##"fill="#086f86" font-weight="bold""##,
            Style::Update => r##"fill="#2b3aa5""##,
            Style::Note => r##"fill="#5c6672" font-style="italic""##,
        }
    }
}

impl Canvas {
    fn cover(&mut self, (x, y): Position) {
        let (low, high) = self.corners.unwrap_or(((x, y), (x, y)));
        self.corners = Some(((low.0.min(x), low.1.min(y)), (high.0.max(x), high.1.max(y))));
    }

    fn add(&mut self, element: std::fmt::Arguments<'_>) {
        let _ = writeln!(self.body, "{element}");
    }

    /// One line of text, by its top left corner.
    pub fn text(&mut self, (x, y): Position, text: &str, style: Style, font: &str) {
        self.cover((x, y));
        self.cover((x + text_width(text), y + LINE_HEIGHT));
        let (look, text, y) = (style.attributes(), escaped(text), y + 11.5);
        self.add(format_args!(
            r#"<text x="{x:.1}" y="{y:.1}" font-family="{font}" {look} xml:space="preserve">{text}</text>"#
        ));
    }

    pub fn circle(&mut self, (x, y): Position, radius: f64) {
        self.cover((x - radius, y - radius));
        self.cover((x + radius, y + radius));
        self.add(format_args!(
            r##"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="#dfe6f5" stroke="{INK}"/>"##
        ));
    }

    pub fn rectangle(&mut self, (x, y): Position, (width, height): Position, stroke: f64) {
        self.cover((x, y));
        self.cover((x + width, y + height));
        let place = format!(r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}""#);
        self.add(format_args!(
            r##"<rect {place} rx="8" fill="#f1f4fb" stroke="{INK}" stroke-width="{stroke}"/>"##
        ));
    }

    /// A path of straight lines, or else of curves that leave and reach each point vertically.
    pub fn path(&mut self, points: &[Position], curved: bool) {
        let mut data = format!("M{:.1} {:.1}", points[0].0, points[0].1);
        for pair in points.windows(2) {
            let [(x0, y0), (x, y)] = [pair[0], pair[1]];
            let middle = (y0 + y) / 2.0;
            let _ = match curved && x0 != x {
                true => write!(data, "C{x0:.1} {middle:.1} {x:.1} {middle:.1} {x:.1} {y:.1}"),
                false => write!(data, "L{x:.1} {y:.1}"),
            };
        }
        points.iter().for_each(|&point| self.cover(point));
        self.add(format_args!(r#"<path d="{data}" fill="none" stroke="{INK}" stroke-linejoin="round"/>"#));
    }

    /// The head of an arrow that reaches `tip` from the direction of `from`.
    pub fn head(&mut self, from: Position, tip: Position) {
        let base = towards(tip, from, 9.0);
        let (dx, dy) = ((tip.1 - base.1) * 0.42, (base.0 - tip.0) * 0.42);
        let corners = [tip, (base.0 + dx, base.1 + dy), (base.0 - dx, base.1 - dy)]
            .map(|(x, y)| format!("{x:.1},{y:.1}"));
        self.add(format_args!(r#"<polygon points="{}" fill="{INK}"/>"#, corners.join(" ")));
    }
}

/// The point at `distance` from `start` in the direction of `goal`.
pub(super) fn towards(start: Position, goal: Position, distance: f64) -> Position {
    let (dx, dy) = (goal.0 - start.0, goal.1 - start.1);
    let scale = distance / dx.hypot(dy).max(1e-6);
    (start.0 + dx * scale, start.1 + dy * scale)
}

pub(super) fn document(panels: &[(&str, Canvas)]) -> String {
    let (mut body, mut width, mut top) = (String::new(), 0f64, MARGIN);
    for (title, canvas) in panels {
        let (low, high) = canvas.corners.unwrap_or_default();
        let heading = format!(
            r#"x="{MARGIN}" y="{:.1}" font-family="{PROPORTIONAL}" font-size="17" font-weight="bold""#,
            top + 14.0
        );
        let shift = format!("translate({:.1} {:.1})", MARGIN - low.0, top + 34.0 - low.1);
        let _ = writeln!(
            body,
            "<text {heading}>{}</text>\n<g transform=\"{shift}\">\n{}</g>",
            escaped(title),
            canvas.body
        );
        width = width.max(high.0 - low.0).max(text_width(title) * 1.5);
        top += 34.0 + high.1 - low.1 + 1.5 * MARGIN;
    }
    let (width, height) = ((width + 2.0 * MARGIN).ceil(), top.ceil());
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-size=\"12\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>"
    )
}
