//! Layered layout, after Sugiyama, Tagawa and Toda (1981). Nodes stand in the even layers and the labels
//! of links in the odd ones. A link holds a place in every layer that it crosses, so nothing overlaps.

use super::canvas::Position;

const GAP: f64 = 22.0;
const LAYER_GAP: f64 = 24.0;
const SWEEPS: usize = 12;

/// A node, a label, or the point at which a link crosses a layer.
#[derive(Default)]
pub(super) struct Cell {
    pub layer: usize,
    pub size: Position,
    /// From its left side to where links meet it.
    pub anchor: f64,
    /// Of its anchor.
    pub x: f64,
    /// The cells that it is linked to in the layer above and in the layer below.
    neighbours: [Vec<usize>; 2],
}

pub(super) struct Layout {
    /// The nodes come first.
    pub cells: Vec<Cell>,
    /// The cells of each link from top to bottom, both nodes included, and which cell holds its label.
    pub routes: Vec<(Vec<usize>, usize)>,
    /// The top and the bottom of each layer.
    pub bands: Vec<(f64, f64)>,
}

/// The rank of each node, such that no link joins two nodes of one rank and most point downwards.
fn ranks(count: usize, links: &[(usize, usize, Position)], first: usize, directed: bool) -> Vec<usize> {
    let (mut onward, mut adjacent) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for &(from, to, _) in links {
        onward[from].push(to);
        adjacent[from].push(to);
        adjacent[to].push(from);
    }
    let (mut order, mut seen) = (Vec::new(), vec![false; count]);
    for root in [first].into_iter().chain(0..count) {
        let mut next = order.len();
        order.extend((!std::mem::replace(&mut seen[root], true)).then_some(root));
        while let Some(&node) = order.get(next) {
            let successors: &Vec<usize> = if directed { &onward[node] } else { &adjacent[node] };
            order.extend(successors.iter().filter(|&&other| !std::mem::replace(&mut seen[other], true)));
            next += 1;
        }
    }
    let mut ranks: Vec<Option<usize>> = vec![None; count];
    for node in order {
        ranks[node] =
            Some(adjacent[node].iter().filter_map(|&other| ranks[other]).max().map_or(0, |above| above + 1));
    }
    ranks.into_iter().flatten().collect()
}

/// Lays out nodes of these sizes, `first` at the top. A link joins two different nodes, and has a label of some size.
pub(super) fn lay_out(
    nodes: &[Position],
    links: &[(usize, usize, Position)],
    first: usize,
    directed: bool,
) -> Layout {
    let node = |(&size, rank): (&Position, usize)| Cell {
        layer: 2 * rank,
        size,
        anchor: size.0 / 2.0,
        ..Cell::default()
    };
    let mut cells: Vec<Cell> =
        nodes.iter().zip(ranks(nodes.len(), links, first, directed)).map(node).collect();
    let mut routes = Vec::new();
    for &(from, to, label) in links {
        let (upper, lower) = if cells[from].layer < cells[to].layer { (from, to) } else { (to, from) };
        let labelled = if upper == from { cells[from].layer + 1 } else { cells[from].layer - 1 };
        let (mut route, mut label_cell) = (vec![upper], upper);
        for layer in cells[upper].layer + 1..cells[lower].layer {
            if layer == labelled {
                label_cell = cells.len();
            }
            route.push(cells.len());
            cells.push(Cell {
                layer,
                size: if layer == labelled { label } else { (0.0, 0.0) },
                ..Cell::default()
            });
        }
        route.push(lower);
        for pair in route.windows(2) {
            cells[pair[0]].neighbours[1].push(pair[1]);
            cells[pair[1]].neighbours[0].push(pair[0]);
        }
        routes.push((route, label_cell));
    }
    let mut layers = vec![Vec::new(); cells.iter().map(|cell| cell.layer + 1).max().unwrap_or(0)];
    cells.iter().enumerate().for_each(|(number, cell)| layers[cell.layer].push(number));
    order(&mut cells, &mut layers);
    for _ in 0..SWEEPS {
        layers.iter().chain(layers.iter().rev()).for_each(|layer| spread(&mut cells, layer));
    }
    for (route, _) in routes.iter().chain(&routes) {
        straighten(&mut cells, &layers, &route[1..route.len() - 1]);
    }
    let mut top = 0.0;
    let bands = layers.iter().map(|layer| {
        let band = (top, top + layer.iter().map(|&cell| cells[cell].size.1).fold(0.0, f64::max));
        top = band.1 + LAYER_GAP + 2.0 * layer.len().min(12) as f64;
        band
    });
    Layout { bands: bands.collect(), cells, routes }
}

fn mean(cells: &[Cell], own: usize, sides: &[Vec<usize>]) -> f64 {
    match sides.iter().map(Vec::len).sum::<usize>() {
        0 => cells[own].x,
        count => sides.iter().flatten().map(|&other| cells[other].x).sum::<f64>() / count as f64,
    }
}

/// Sorts each layer by where its neighbours are, downwards and upwards in turn, to lessen crossings.
fn order(cells: &mut [Cell], layers: &mut [Vec<usize>]) {
    let count = layers.len();
    for sweep in 0..=SWEEPS {
        let side = sweep % 2;
        for number in 0..count {
            let layer = &mut layers[if side == 0 { number } else { count - 1 - number }];
            let mut keyed: Vec<_> = layer
                .iter()
                .map(|&cell| (mean(cells, cell, &cells[cell].neighbours[side..=side]), cell))
                .collect();
            keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
            let middle = keyed.len() as f64 / 2.0;
            for (position, (_, cell)) in keyed.into_iter().enumerate() {
                (layer[position], cells[cell].x) = (cell, position as f64 - middle);
            }
        }
    }
}

/// Puts as many consecutive cells of a link in one vertical line as there is room for.
fn straighten(cells: &mut [Cell], layers: &[Vec<usize>], mut rest: &[usize]) {
    while !rest.is_empty() {
        let (mut low, mut high, mut length) = (f64::MIN, f64::MAX, 0);
        for &cell in rest {
            let (own, layer) = (&cells[cell], &layers[cells[cell].layer]);
            let position = layer.partition_point(|&other| cells[other].x < own.x);
            let left = position.checked_sub(1).map(|before| &cells[layer[before]]);
            let right = layer.get(position + 1).map(|&after| &cells[after]);
            let from =
                left.map_or(low, |left| (left.x - left.anchor + left.size.0 + GAP).min(own.x).max(low));
            let to =
                right.map_or(high, |right| (right.x - right.anchor - own.size.0 - GAP).max(own.x).min(high));
            if from > to {
                break;
            }
            (low, high, length) = (from, to, length + 1);
        }
        let middle = cells[rest[length / 2]].x.clamp(low, high);
        rest[..length].iter().for_each(|&cell| cells[cell].x = middle);
        rest = &rest[length..];
    }
}

/// Moves a layer's cells as near to their neighbours as their order and widths allow, by pooling
/// the cells that would overlap into blocks.
fn spread(cells: &mut [Cell], layer: &[usize]) {
    let (mut offsets, mut edge) = (Vec::new(), 0.0);
    // The sum of the shifts that a block's cells ask for, and how many they are.
    let mut blocks: Vec<(f64, usize)> = Vec::new();
    for &cell in layer {
        offsets.push(edge + cells[cell].anchor);
        let mut block = (mean(cells, cell, &cells[cell].neighbours) - edge - cells[cell].anchor, 1);
        edge += cells[cell].size.0 + GAP;
        while let Some(before) = blocks.pop_if(|before| before.0 / before.1 as f64 > block.0 / block.1 as f64)
        {
            block = (block.0 + before.0, block.1 + before.1);
        }
        blocks.push(block);
    }
    let shifts = blocks.into_iter().flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    for ((&cell, offset), shift) in layer.iter().zip(offsets).zip(shifts) {
        cells[cell].x = (offset + shift).round();
    }
}
