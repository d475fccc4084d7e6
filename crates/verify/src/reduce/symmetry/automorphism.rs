//! Finds automorphisms of a picture that exchange two equal processes or values.
//!
//! Colour refinement proposes them: the picture is refined once with the equals numbered in order, and once
//! with two numbers exchanged, and vertices that end in the same colour correspond. Each proposal is then checked.

use std::collections::{BTreeMap, HashMap};

use super::picture::{Entity, Picture, colour};

/// The most visits to vertices and edges that are spent on looking.
const MAX_WORK: usize = 150_000_000;

type Colours = Vec<u64>;

struct Refiner<'p> {
    picture: &'p Picture,
    /// Sorted.
    edges: Vec<(u32, u32, u32)>,
    work: usize,
}

fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15)
        * u128::from(b.wrapping_mul(0xbf58_476d_1ce4_e5b9) | 1 << 63 | 1);
    (product >> 64) as u64 ^ product as u64
}

fn classes(colours: &Colours) -> usize {
    let mut sorted = colours.clone();
    sorted.sort_unstable();
    sorted.dedup();
    sorted.len()
}

/// For each, the image of every vertex.
pub(super) fn swaps(picture: &Picture) -> Vec<Vec<usize>> {
    let mut refiner = Refiner { picture, edges: picture.edges.clone(), work: 0 };
    refiner.edges.sort_unstable();
    let (mut base, mut found) = (refiner.refined(picture.colours.clone()), Vec::new());
    while let Some(equals) = first_equals(picture, &base).filter(|_| refiner.work < MAX_WORK) {
        let numbered = |order: &[usize]| {
            let mut colours = base.clone();
            order
                .iter()
                .enumerate()
                .for_each(|(number, &vertex)| colours[vertex] = colour((colours[vertex], number)));
            colours
        };
        let plain = refiner.refined(numbered(&equals));
        for first in 0..equals.len() - 1 {
            let mut order = equals.clone();
            order.swap(first, first + 1);
            let swapped = refiner.refined(numbered(&order));
            match refiner.matching(plain.clone(), swapped) {
                Some(image) if refiner.work < MAX_WORK => found.push(image),
                _ => break,
            }
        }
        base = plain;
    }
    found
}

/// Some processes that nothing has told apart yet or, failing that, some values of one sort.
fn first_equals(picture: &Picture, colours: &Colours) -> Option<Vec<usize>> {
    let mut cells: BTreeMap<_, Vec<(i32, usize)>> = BTreeMap::new();
    for (vertex, entity) in picture.entities() {
        match entity {
            _ if vertex < picture.processes => {
                cells.entry((colours[vertex], None)).or_default().push((0, vertex))
            }
            Entity::Value(sort, value) => {
                cells.entry((colours[vertex], Some(sort))).or_default().push((value, vertex))
            }
            _ => {}
        }
    }
    let mut equals = cells.into_values().filter(|cell| cell.len() > 1).min_by_key(|cell| cell[0].1)?;
    equals.sort_unstable();
    Some(equals.into_iter().map(|(_, vertex)| vertex).collect())
}

impl Refiner<'_> {
    fn round(&mut self, colours: &Colours) -> Colours {
        let mut next: Colours = colours.iter().map(|&own| mix(own, 1)).collect();
        for &(from, to, label) in &self.picture.edges {
            let (from, to, label) = (from as usize, to as usize, u64::from(label));
            next[from] = next[from].wrapping_add(mix(colours[to], 2 * label + 2));
            next[to] = next[to].wrapping_add(mix(colours[from], 2 * label + 3));
        }
        self.work += colours.len() + self.picture.edges.len();
        next
    }

    /// Tells vertices apart by their neighbours' colours, until that tells no more apart.
    fn refined(&mut self, mut colours: Colours) -> Colours {
        let mut count = 0;
        while self.work < MAX_WORK {
            colours = (0..4).fold(colours, |colours, _| self.round(&colours));
            if std::mem::replace(&mut count, classes(&colours)) == count {
                break;
            }
        }
        colours
    }

    /// An automorphism that takes each vertex to one with its colour in `after`, and leaves alone what it can.
    fn matching(&mut self, mut before: Colours, mut after: Colours) -> Option<Vec<usize>> {
        for (vertex, _) in self.picture.entities() {
            if before[vertex] == after[vertex] {
                before[vertex] = colour((before[vertex], vertex));
                after[vertex] = before[vertex];
            }
        }
        let (before, after) = (self.refined(before), self.refined(after));
        let mut candidates: HashMap<u64, Vec<usize>> = HashMap::new();
        after
            .iter()
            .enumerate()
            .rev()
            .for_each(|(vertex, &colour)| candidates.entry(colour).or_default().push(vertex));
        let image: Vec<usize> =
            before.iter().map(|colour| candidates.get_mut(colour)?.pop()).collect::<Option<_>>()?;
        self.preserves(&image).then_some(image)
    }

    /// Whether it keeps all edges and colours, and is its own inverse.
    fn preserves(&self, image: &[usize]) -> bool {
        let (picture, moved) = (self.picture, |vertex: u32| image[vertex as usize] as u32);
        let mut images: Vec<_> =
            picture.edges.iter().map(|&(from, to, label)| (moved(from), moved(to), label)).collect();
        images.sort_unstable();
        let exchanges = |(vertex, _)| image[image[vertex]] == vertex;
        images == self.edges
            && picture.entities().all(exchanges)
            && image.iter().enumerate().all(|(vertex, &to)| picture.colours[vertex] == picture.colours[to])
    }
}
