//! Plots of the measurements that have several values, within one case or across its sweep.
//!
//! The numeric condition with the most values goes along the axis, at even steps. Each combination of
//! the others is a line. Values are drawn from zero.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::run::{CaseResult, Measurement, plain};

const MAX_PLOTS: usize = 60;
const MAX_POINTS: usize = 2000;
/// The labels that the horizontal axis has room for.
const MAX_LABELS: usize = 9;
/// The area within the axes, in a picture of 480 by 260.
const LEFT: f64 = 76.0;
const WIDTH: f64 = 392.0;
const BOTTOM: f64 = 216.0;
const HEIGHT: f64 = 204.0;

#[derive(Serialize)]
pub(super) struct Plot {
    case: String,
    name: String,
    axis: String,
    columns: Vec<(f64, String)>,
    levels: Vec<(f64, String)>,
    lines: Vec<Line>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Line {
    name: String,
    /// Each with its place, its value in words, and what limits its meaning.
    points: Vec<(f64, f64, String, Option<String>)>,
}

struct Point<'a> {
    measurement: &'a Measurement,
    conditions: Vec<(&'a str, String)>,
}

impl Point<'_> {
    fn condition(&self, name: &str) -> &str {
        self.conditions.iter().find(|(own, _)| *own == name).map_or("", |(_, value)| value)
    }
}

/// The position of an item, which is added if it is new.
fn place<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: impl FnOnce() -> T) -> usize {
    items.iter().position(is_it).unwrap_or_else(|| {
        items.push(new());
        items.len() - 1
    })
}

pub(super) fn plots(results: &[CaseResult]) -> Vec<Plot> {
    let of_case = |runs: &[CaseResult]| {
        let mut series: Vec<((&String, &String), Vec<Point>)> = Vec::new();
        for (run, one) in runs.iter().flat_map(|run| run.measurements.iter().map(move |one| (run, one))) {
            let key = (&one.name, &one.unit);
            let conditions = one.labels.iter().chain(run.about.sweep.iter());
            let conditions = conditions.map(|(name, value)| (name.as_str(), plain(value))).collect();
            let index = place(&mut series, |(own, _)| *own == key, || (key, Vec::new()));
            series[index].1.extend(one.value.is_finite().then_some(Point { measurement: one, conditions }));
        }
        series.retain(|(_, points)| (2..=MAX_POINTS).contains(&points.len()));
        series.iter().map(|(_, points)| Plot::new(&runs[0].about.case_id, points)).collect::<Vec<_>>()
    };
    results.chunk_by(|a, b| a.about.case_id == b.about.case_id).flat_map(of_case).take(MAX_PLOTS).collect()
}

impl Plot {
    fn new(case: &str, points: &[Point]) -> Plot {
        let varying = varying(points);
        let label = |(index, point): (usize, &Point)| {
            varying.first().map_or((index + 1).to_string(), |axis| point.condition(axis).to_owned())
        };
        let labels: Vec<String> = points.iter().enumerate().map(label).collect();
        let columns = columns(&labels);
        let positions = labels.iter().filter_map(|label| columns.iter().position(|own| own == label));
        let x = |column: usize| LEFT + WIDTH * (column as f64 + 0.5) / columns.len() as f64;
        let levels = levels(points.iter().map(|point| point.measurement.value));
        let (low, high) = (levels[0], levels[levels.len() - 1]);
        let y = |value: f64| BOTTOM - HEIGHT * (value - low) / (high - low);

        let (mut lines, mut notes) = (Vec::<Line>::new(), Vec::new());
        for (point, column) in points.iter().zip(positions) {
            let others = varying.iter().skip(1).map(|name| format!("{name}={}", point.condition(name)));
            let (name, one) = (others.collect::<Vec<_>>().join(" "), point.measurement);
            let line = place(
                &mut lines,
                |line| line.name == name,
                || Line { name: name.clone(), points: Vec::new() },
            );
            lines[line].points.push((
                x(column),
                y(one.value),
                format!("{}: {}", columns[column], one.text),
                one.note.clone(),
            ));
            notes.extend(one.note.clone().filter(|note| notes.len() < 3 && !notes.contains(note)));
        }
        lines.iter_mut().for_each(|line| line.points.sort_by(|a, b| a.0.total_cmp(&b.0)));
        let first = points[0].measurement;
        let labelled = columns.iter().enumerate().step_by(columns.len().div_ceil(MAX_LABELS));
        Plot {
            case: case.to_owned(),
            name: first.name.clone(),
            axis: varying.first().unwrap_or(&"measurement").to_string(),
            columns: labelled.map(|(column, label)| (x(column), label.clone())).collect(),
            levels: levels
                .iter()
                .map(|&level| (y(level), spell(level, high.max(-low), &first.unit)))
                .collect(),
            lines,
            notes,
        }
    }
}

/// The conditions that tell points apart, with the one for the axis first.
fn varying<'a>(points: &[Point<'a>]) -> Vec<&'a str> {
    let mut names: Vec<&str> = Vec::new();
    for &(name, _) in points.iter().flat_map(|point| &point.conditions) {
        // A swept parameter is often a label too, under another name.
        let repeats =
            |other: &&str| points.iter().all(|point| point.condition(other) == point.condition(name));
        if !names.contains(&name) && !names.iter().any(repeats) {
            names.push(name);
        }
    }
    let values = |name: &str| points.iter().map(|point| point.condition(name)).collect::<BTreeSet<_>>();
    names.retain(|name| values(name).len() > 1);
    let merit = |&index: &usize| {
        let values = values(names[index]);
        (values.iter().all(|value| quantity(value).is_some()), values.len())
    };
    if let Some(axis) = (0..names.len()).max_by_key(merit) {
        names[..=axis].rotate_right(1);
    }
    names
}

/// The number that a text opens with, and what follows it.
fn quantity(text: &str) -> Option<(f64, &str)> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    Some((text[..text.len() - unit.len()].parse().ok()?, unit))
}

/// Each label once: ascending if all are numbers of one unit, and else as they came.
fn columns(labels: &[String]) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let mut columns: Vec<String> = labels.iter().filter(|&label| seen.insert(label)).cloned().collect();
    let unit = quantity(&labels[0]).map(|(_, unit)| unit);
    if labels.iter().all(|label| quantity(label).map(|(_, own)| own) == unit) {
        let number = |label: &str| quantity(label).map_or(0.0, |(number, _)| number);
        columns.sort_by(|a, b| number(a).total_cmp(&number(b)));
    }
    columns
}

/// Round values at even steps, at least two, that span zero and all `values`.
fn levels(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let (low, high) = values.fold((0f64, 0f64), |(low, high), value| (low.min(value), high.max(value)));
    let least = Some(high / 5.0 - low / 5.0).filter(|step| step.is_normal()).unwrap_or(1.0);
    let power = 10f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|digit| digit * power)
        .into_iter()
        .find(|&step| step >= least)
        .unwrap_or(10.0 * power);
    let (first, last) = ((low / step).floor() as i64, (high / step).ceil() as i64);
    (first..=last.max(first + 1)).map(|level| level as f64 * step).collect()
}

/// A value with the prefix that suits the axis's `largest`.
fn spell(value: f64, largest: f64, unit: &str) -> String {
    let prefixes = [(1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""), (1e-3, "m"), (1e-6, "µ"), (1e-9, "n")];
    let (scale, prefix, unit) = match unit {
        "share" => (0.01, "", "%"),
        "s" if largest >= 1.0 => (1.0, "", unit),
        _ if unit != "s" && largest < 1.0 => (1.0, "", unit),
        _ => prefixes
            .into_iter()
            .find(|&(scale, _)| largest >= scale)
            .map_or((1.0, "", unit), |(scale, prefix)| (scale, prefix, unit)),
    };
    format!("{} {prefix}{unit}", (value / scale * 1e6).round() / 1e6).trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_goes_along_the_axis_and_a_name_makes_lines() {
        let measurement = Measurement::default();
        let point = |(protocol, load): (&str, &str)| Point {
            measurement: &measurement,
            conditions: vec![
                ("protocol", protocol.into()),
                ("load", load.into()),
                ("Protocol", protocol.into()),
            ],
        };
        let plot =
            Plot::new("", &[("IPv4", "100%"), ("IPv4", "90%"), ("IPv6", "100%"), ("IPX", "90%")].map(point));
        assert_eq!(Vec::from_iter(plot.columns.iter().map(|(_, label)| label)), ["90%", "100%"]);
        assert_eq!((&*plot.axis, &*plot.lines[1].name, plot.lines.len()), ("load", "protocol=IPv6", 3));
    }

    #[test]
    fn an_axis_spans_zero_and_every_value_in_round_steps() {
        assert_eq!(levels([130.0, 940.0].into_iter()), [0.0, 200.0, 400.0, 600.0, 800.0, 1000.0]);
        assert_eq!(levels([-1.5, 2.0].into_iter()), [-2.0, -1.0, 0.0, 1.0, 2.0]);
        assert_eq!(levels([0.0, 0.0].into_iter()), [0.0, 1.0]);
        assert_eq!(
            [spell(2e8, 1e9, "bps"), spell(0.0004, 0.002, "s"), spell(0.3, 1.0, "share")],
            ["0.2 Gbps", "0.4 ms", "30 %"]
        );
    }
}
