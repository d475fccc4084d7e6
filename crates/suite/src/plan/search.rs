//! The smallest labelled multigraph that holds each of some graphs: a greedy answer first, and then
//! branch and bound. The work is counted in steps, so the answer is the same on every machine.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crate::format::topology::Role;

/// The steps allowed for improving on first fits, and again for the exact search.
const WORK: u64 = 4_000_000;
/// The search recurses once for each node of each graph that adds an edge.
const STACK: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Edge {
    pub ends: [usize; 2],
    pub label: usize,
}

impl Edge {
    pub fn new([a, b]: [usize; 2], label: usize) -> Edge {
        Edge { ends: [a.min(b), a.max(b)], label }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Graph {
    roles: Vec<Role>,
    /// How many of each edge there are.
    edges: BTreeMap<Edge, usize>,
}

impl Graph {
    pub fn new(roles: Vec<Role>, edges: impl Iterator<Item = Edge>) -> Graph {
        let mut graph = Graph { roles, edges: BTreeMap::new() };
        edges.for_each(|edge| *graph.edges.entry(Edge::new(edge.ends, edge.label)).or_default() += 1);
        graph
    }
}

pub(super) struct Found {
    pub roles: Vec<Role>,
    /// For each graph, the place of each node.
    pub maps: Vec<Vec<usize>>,
    pub lower_bound: usize,
}

/// A graph's nodes in the order in which they are placed.
struct Shape(Vec<Turn>);

struct Turn {
    node: usize,
    role: Role,
    /// An earlier turn whose node could swap with this one. Only one order of the two is tried.
    twin: Option<usize>,
    bundles: Vec<Bundle>,
}

/// Parallel edges to the node of an earlier turn, or of the same one.
struct Bundle {
    turn: usize,
    label: usize,
    count: usize,
    /// Edges with the same label between the same roles.
    class: usize,
}

impl Shape {
    fn new(graph: &Graph, classes: &mut BTreeMap<([Role; 2], usize), usize>) -> Shape {
        let size = graph.roles.len();
        let mut around = vec![Vec::new(); size];
        for (&Edge { ends: [a, b], label }, &count) in &graph.edges {
            around[a].push((b, label, count));
            if a != b {
                around[b].push((a, label, count));
            }
        }
        let (mut turn_of, mut ties, mut last_alike) = (vec![None; size], vec![0; size], BTreeMap::new());
        let mut turns = Vec::new();
        // The node most tied to those already placed goes next, so that a bad start shows soon.
        while let Some(node) = (0..size)
            .filter(|&node| turn_of[node].is_none())
            .min_by_key(|&node| Reverse((ties[node], around[node].len())))
        {
            turn_of[node] = Some(turns.len());
            let mut bundles = Vec::new();
            for &(other, label, count) in &around[node] {
                ties[other] += 1;
                let (roles, fresh) = ([graph.roles[node], graph.roles[other]], classes.len());
                let class = *classes
                    .entry(([roles[0].min(roles[1]), roles[0].max(roles[1])], label))
                    .or_insert(fresh);
                bundles.extend(turn_of[other].map(|turn| Bundle { turn, label, count, class }));
            }
            let twin = last_alike.insert((graph.roles[node], &around[node]), turns.len());
            // Two nodes with equal lists can swap, unless a list names the node itself.
            let twin = twin.filter(|&twin: &usize| {
                let earlier: &Turn = &turns[twin];
                around[node].iter().all(|&(other, ..)| other != node && other != earlier.node)
            });
            turns.push(Turn { node, role: graph.roles[node], twin, bundles });
        }
        Shape(turns)
    }
}

/// The common graph as it grows and shrinks.
#[derive(Clone)]
struct Common<'a> {
    roles: &'a [Role],
    /// For each node, its edges as (other node, label, count), in the order in which they were added.
    around: Vec<Vec<(usize, usize, usize)>>,
    size: usize,
    /// For each class, how many more edges some graph needs; below zero once there are more.
    lacking: Vec<isize>,
    /// The size, and all that is still lacking.
    bound: usize,
    work: u64,
}

type Flow = ControlFlow<()>;

/// What limits a walk over the mappings of one shape.
struct Limits<'a> {
    /// Only mappings that keep this figure below `below` are visited.
    figure: fn(&Common) -> usize,
    below: &'a Cell<usize>,
    /// The count of steps at which the walk gives up.
    work: &'a Cell<u64>,
}

impl Common<'_> {
    fn deficit(&mut self, bundle: &Bundle, place: usize, map: &[usize]) -> usize {
        let other = map.get(bundle.turn).copied().unwrap_or(place);
        self.work += 1 + self.around[place].len() as u64 / 16;
        let parallel = self.around[place].iter().filter(|edge| (edge.0, edge.1) == (other, bundle.label));
        bundle.count.saturating_sub(parallel.map(|edge| edge.2).sum())
    }

    /// Adds what a node lacks in its place, which is the last of `map`. Returns how to undo that.
    fn add(&mut self, turn: &Turn, map: &[usize]) -> Vec<(usize, usize, usize)> {
        let (place, mut added) = (map[map.len() - 1], Vec::new());
        for bundle in &turn.bundles {
            let (other, count @ 1..) = (map[bundle.turn], self.deficit(bundle, place, map)) else { continue };
            self.around[place].push((other, bundle.label, count));
            if other != place {
                self.around[other].push((place, bundle.label, count));
            }
            self.count(bundle.class, count as isize);
            added.push((other, bundle.class, count));
        }
        added
    }

    fn remove(&mut self, place: usize, added: Vec<(usize, usize, usize)>) {
        for (other, class, count) in added {
            self.around[place].pop();
            if other != place {
                self.around[other].pop();
            }
            self.count(class, -(count as isize));
        }
    }

    fn count(&mut self, class: usize, change: isize) {
        let before = self.lacking[class].max(0);
        self.lacking[class] -= change;
        self.size = self.size.strict_add_signed(change);
        self.bound = self.bound.strict_add_signed(change + self.lacking[class].max(0) - before);
    }

    /// Visits the ways to place the rest of a shape, the cheapest step first, with their edges added.
    fn walk(
        &mut self,
        shape: &Shape,
        map: &mut Vec<usize>,
        limits: &Limits,
        visit: &mut dyn FnMut(&mut Self, &[usize]) -> Flow,
    ) -> Flow {
        let Some(turn) = shape.0.get(map.len()) else { return visit(self, map) };
        if self.work >= limits.work.get() {
            return Flow::Break(());
        }
        let (mut places, mut seen_bare, mut taken) = (Vec::new(), false, vec![false; self.roles.len()]);
        map.iter().for_each(|&place| taken[place] = true);
        self.work += 4 + self.roles.len() as u64 / 8;
        for place in (0..self.roles.len()).filter(|&place| self.roles[place] == turn.role && !taken[place]) {
            // Places with no edges are all alike, so one stands for them.
            if !(self.around[place].is_empty() && std::mem::replace(&mut seen_bare, true)) {
                let cost: usize = turn.bundles.iter().map(|bundle| self.deficit(bundle, place, map)).sum();
                places.push((cost, place));
            }
        }
        // A walk that may give up must not be led into a dead end by the order of twins.
        let ordered = limits.below.get() < usize::MAX;
        places.retain(|&(_, place)| !ordered || turn.twin.is_none_or(|twin| place > map[twin]));
        places.sort_unstable();
        for (_, place) in places {
            map.push(place);
            let added = self.add(turn, map);
            let flow = if (limits.figure)(self) < limits.below.get() {
                self.walk(shape, map, limits, visit)
            } else {
                Flow::Continue(())
            };
            self.remove(place, added);
            map.pop();
            flow?;
        }
        Flow::Continue(())
    }

    /// Adds a shape as cheaply as can be found in `work` steps beyond its first fit.
    fn add_cheaply(&mut self, shape: &Shape, work: u64) -> Vec<usize> {
        let (below, stop, before) = (Cell::new(usize::MAX), Cell::new(u64::MAX), self.size);
        let mut best = Vec::new();
        let limits = Limits { figure: |common| common.size, below: &below, work: &stop };
        let mut keep = |common: &mut Self, map: &[usize]| {
            best = map.to_vec();
            stop.set(stop.get().min(common.work + work));
            below.set(common.size);
            if common.size == before { Flow::Break(()) } else { Flow::Continue(()) }
        };
        let _ = self.walk(shape, &mut Vec::new(), &limits, &mut keep);
        (0..best.len()).for_each(|turn| drop(self.add(&shape.0[turn], &best[..=turn])));
        best
    }

    /// Tries every way to add the shapes that `maps` does not yet cover. Breaks when out of work.
    fn complete(
        &mut self,
        shapes: &[Shape],
        maps: &mut Vec<Vec<usize>>,
        limits: &Limits,
        best: &mut Vec<Vec<usize>>,
    ) -> Flow {
        let depth = maps.len();
        // A shape that already fits can do no better than to go there.
        while let Some(shape) = shapes.get(maps.len()) {
            let (mut fit, free) = (None, Cell::new(self.size + 1));
            let flow = self.walk(
                shape,
                &mut Vec::new(),
                &Limits { figure: |common| common.size, below: &free, work: limits.work },
                &mut |_, map| {
                    fit = Some(map.to_vec());
                    Flow::Break(())
                },
            );
            let Some(map) = fit else {
                flow?;
                break;
            };
            maps.push(map);
        }
        match shapes.get(maps.len()) {
            Some(shape) => self.walk(shape, &mut Vec::new(), limits, &mut |common, map| {
                maps.push(map.to_vec());
                common.complete(shapes, maps, limits, best)?;
                maps.pop();
                Flow::Continue(())
            })?,
            None => {
                limits.below.set(self.size);
                best.clone_from(maps);
            }
        }
        maps.truncate(depth);
        Flow::Continue(())
    }
}

/// The fewest edges of each class that can hold every shape.
///
/// The k-th busiest node of the common graph has at least the edges of any shape's k-th busiest, and the
/// same goes for pairs of nodes. Summing over k gives a bound for the pairs, and one for each role.
fn least_per_class(shapes: &[Shape], classes: usize) -> Vec<isize> {
    // For a class and a role, or with no role for pairs: the largest k-th count, doubled.
    let mut ranked: BTreeMap<(usize, Option<Role>), Vec<usize>> = BTreeMap::new();
    for Shape(turns) in shapes {
        let mut own: BTreeMap<_, BTreeMap<[usize; 2], usize>> = BTreeMap::new();
        for (near, turn) in turns.iter().enumerate() {
            for &Bundle { turn: far, class, count, .. } in &turn.bundles {
                own.entry((class, None)).or_default().insert([near, far], 2 * count);
                // An edge within one role is met at both of its ends.
                let share = if turn.role == turns[far].role { count } else { 2 * count };
                for end in [near, far] {
                    *own.entry((class, Some(turns[end].role))).or_default().entry([end; 2]).or_default() +=
                        share;
                }
            }
        }
        for (key, counts) in own {
            let (mut counts, most) = (Vec::from_iter(counts.into_values()), ranked.entry(key).or_default());
            counts.sort_unstable_by_key(|&count| Reverse(count));
            most.resize(most.len().max(counts.len()), 0);
            most.iter_mut().zip(counts).for_each(|(most, count)| *most = count.max(*most));
        }
    }
    let mut least = vec![0; classes];
    for ((class, _), most) in ranked {
        least[class] = least[class].max(most.iter().sum::<usize>().div_ceil(2) as isize);
    }
    least
}

pub(super) fn smallest(graphs: &[Graph]) -> Found {
    std::thread::scope(|scope| {
        let search = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, || search(graphs));
        search
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn search(graphs: &[Graph]) -> Found {
    let most = |role| graphs.iter().map(|graph| graph.roles.iter().filter(|&&own| own == role).count()).max();
    let roles =
        [Role::Dut, Role::Tester, Role::Switch].map(|role| vec![role; most(role).unwrap_or(0)]).concat();
    let rank = |graph: &Graph| Reverse(graph.edges.values().sum::<usize>());
    let mut distinct: Vec<_> = graphs.iter().map(|graph| (rank(graph), graph)).collect();
    distinct.sort();
    distinct.dedup();
    let mut classes = BTreeMap::new();
    let shapes: Vec<Shape> = distinct.iter().map(|(_, graph)| Shape::new(graph, &mut classes)).collect();

    let lacking = least_per_class(&shapes, classes.len());
    let bound = lacking.iter().sum::<isize>() as usize;
    let mut empty =
        Common { roles: &roles, around: vec![Vec::new(); roles.len()], size: 0, lacking, bound, work: 0 };

    let mut greedy = empty.clone();
    let mut best: Vec<Vec<usize>> =
        shapes.iter().map(|shape| greedy.add_cheaply(shape, WORK / shapes.len() as u64)).collect();
    let below = Cell::new(greedy.size);
    let limits = Limits { figure: |common| common.bound, below: &below, work: &Cell::new(WORK) };
    let finished =
        greedy.size == bound || empty.complete(&shapes, &mut Vec::new(), &limits, &mut best).is_continue();

    let map = |graph: &Graph| {
        let index =
            distinct.binary_search(&(rank(graph), graph)).expect("every graph is among the distinct ones");
        let mut map = vec![0; graph.roles.len()];
        shapes[index].0.iter().zip(&best[index]).for_each(|(turn, &place)| map[turn.node] = place);
        map
    };
    Found {
        maps: graphs.iter().map(map).collect(),
        lower_bound: if finished { below.get() } else { bound },
        roles,
    }
}
