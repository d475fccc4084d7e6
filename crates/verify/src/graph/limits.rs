//! The constants with which each clock can still be compared, for each location of each process
//! (Behrmann, Bouyer, Fleury and Larsen, "Static guard analysis in timed automata verification").

use std::collections::{BTreeMap, BTreeSet};

use wireproof_base::Diagnostic;
use wireproof_engine::Selection;
use wireproof_engine::tree::{Address, Constrain, Memory, Network, Node, Rule};
use wireproof_lang::model::{ChannelKind, Extreme};
use wireproof_zone::Bound;
use wireproof_zone::signature::Limits;

use super::{Aim, Term};

/// The most different constants with which the differences of clocks may be compared.
const MAX_DIAGONALS: u64 = 1 << 16;

/// One zone of this many clocks takes hundreds of megabytes.
const MAX_CLOCKS: usize = 5000;

type Needs = Vec<(Address, Limits)>;
type Table = BTreeMap<Address, Limits>;

#[derive(Debug)]
pub(crate) struct ClockLimits {
    /// Limits that hold in every state.
    pub everywhere: Needs,
    /// By process and location, and the locations that have any.
    pub local: Vec<Vec<Needs>>,
    pub timed: Selection,
    /// For each rule: the zones before and after it have the same clocks and limits.
    pub unchanged_by: Vec<bool>,
    pub diagonals: Vec<Diagonal>,
    pub largest: i32,
    /// The largest constant in an assignment to a clock, or below zero in a test.
    pub largest_set: i32,
}

/// The bounds with which `left - right` is compared, in rising order.
///
/// Simulation by limits does not preserve such tests. So each zone is cut to lie between two neighbouring
/// bounds, which side that is counts as part of the discrete state, and both clocks get limits under
/// which the side after an assignment is preserved.
#[derive(Debug)]
pub(crate) struct Diagonal {
    pub left: Address,
    pub right: Address,
    pub bounds: Vec<Bound>,
}

struct Analysis<'a> {
    memory: &'a Memory,
    bisimilar: bool,
    diagonals: Vec<&'a Constrain>,
    largest_set: i32,
}

impl ClockLimits {
    /// `memory` has the ranges that variables really take.
    pub fn new(
        network: &Network,
        memory: &Memory,
        aims: &[Aim],
        bisimilar: bool,
    ) -> Result<ClockLimits, Diagnostic> {
        let mut analysis = Analysis { memory, bisimilar, diagonals: Vec::new(), largest_set: 0 };
        let mut tables: Vec<Vec<Table>> =
            network.automata.iter().map(|automaton| vec![Table::new(); automaton.sites.len()]).collect();
        for (process, location, test) in network.invariants() {
            analysis.note(test, false, &mut tables[process][location]);
        }
        for rule in &network.rules {
            // Whether it receives a broadcast depends on its guard being false as much as on its being true.
            let negated = rule.receives()
                && rule
                    .port
                    .as_ref()
                    .is_some_and(|port| network.channels[port.channel].kind == ChannelKind::Broadcast);
            rule.conditions()
                .for_each(|test| analysis.note(test, negated, &mut tables[rule.process][rule.source]));
        }
        propagate(network, &mut tables);

        let mut everywhere = Table::new();
        for aim in aims {
            analysis.note(&aim.target, false, &mut everywhere);
            if let Some(Term::Clock(extreme, clock, exact)) = aim.term {
                analysis.raise(&mut everywhere, clock, exact, extreme == Extreme::Inf, false);
            }
        }
        let copies = analysis.assignments(network);
        let diagonals = analysis.diagonals(&copies, &mut everywhere)?;
        inherit(&copies, &tables, &mut everywhere);

        let all = tables.iter().flatten().chain([&everywhere]).flat_map(Table::values);
        let largest = all.map(|limits| limits.largest()).max().unwrap_or(Limits::UNUSED);
        let unchanged = |rule: &Rule| tables[rule.process][rule.source] == tables[rule.process][rule.target];
        let unchanged_by = network.rules.iter().map(unchanged).collect();
        let timed = Selection::new(tables.iter().map(|tables| tables.iter().map(|table| !table.is_empty())));
        let own = tables.iter().map(|tables| tables.iter().map(Table::len).max().unwrap_or(0));
        if (everywhere.len() + own.sum::<usize>()).min(network.clocks - 1) > MAX_CLOCKS {
            return Err(Diagnostic::error(
                None,
                format!("the model is over the limit of {MAX_CLOCKS} clocks in use at once"),
            ));
        }
        let local =
            tables.into_iter().map(|tables| tables.into_iter().map(Vec::from_iter).collect()).collect();
        Ok(ClockLimits {
            everywhere: Vec::from_iter(everywhere),
            local,
            timed,
            unchanged_by,
            diagonals,
            largest,
            largest_set: analysis.largest_set,
        })
    }
}

impl<'a> Analysis<'a> {
    fn raise(&self, table: &mut Table, clock: Address, value: i32, upper: bool, negated: bool) {
        // A test against a negative number is settled, but it is made on a clock that must be in the zone.
        let (value, unused) = (value.max(0), Limits::UNUSED);
        let limits = if upper {
            Limits { lower: unused, upper: value }
        } else {
            Limits { lower: value, upper: unused }
        };
        join(table, clock, if negated || self.bisimilar { limits.both() } else { limits });
    }

    fn note(&mut self, code: &'a Node, negated: bool, table: &mut Table) {
        code.walk(&mut |node| {
            let Node::Constrain(test) = node else { return };
            let bound = self.memory.range_of(&test.bound);
            match (test.left.base, test.right.base) {
                (_, 0) => test.left.addresses().for_each(|x| self.raise(table, x, bound.max, true, negated)),
                (0, _) => test
                    .right
                    .addresses()
                    .for_each(|x| self.raise(table, x, bound.min.saturating_neg(), false, negated)),
                _ => self.diagonals.push(test),
            }
        });
    }

    /// Each pair of clocks of which the first is set from the second.
    fn assignments(&mut self, network: &Network) -> Vec<(Address, Address)> {
        let mut copies = Vec::new();
        for rule in &network.rules {
            rule.update.walk(&mut |node| {
                let Node::SetClock(set) = node else { return };
                self.largest_set = self.largest_set.max(self.memory.range_of(&set.value).max);
                for from in set.from.addresses().filter(|&from| from != 0) {
                    copies.extend(set.clock.addresses().map(|clock| (clock, from)));
                }
            });
        }
        copies
    }

    fn diagonals(
        &self,
        copies: &[(Address, Address)],
        everywhere: &mut Table,
    ) -> Result<Vec<Diagonal>, Diagnostic> {
        let mut pairs: BTreeMap<(Address, Address), BTreeSet<Bound>> = BTreeMap::new();
        let mut count = 0u64;
        for test in &self.diagonals {
            let values = self.memory.range_of(&test.bound);
            for (x, y) in test.left.addresses().flat_map(|x| test.right.addresses().map(move |y| (x, y))) {
                if copies.iter().any(|&(clock, _)| clock == x || clock == y) {
                    return Err(Diagnostic::error(
                        test.span,
                        "this compares two clocks, one of which is set from another clock",
                    )
                    .help("together these make reachability undecidable; set the clock to an integer"));
                }
                let bounds = pairs.entry((x.min(y), x.max(y))).or_default();
                count += values.count().saturating_sub(bounds.len() as u64);
                if count > MAX_DIAGONALS {
                    return Err(Diagnostic::error(
                        test.span,
                        format!("clocks are compared with each other at over {MAX_DIAGONALS} distances"),
                    )
                    .help("give the variables in this bound a narrower range"));
                }
                let turned = |bound: Bound| if x <= y { bound } else { bound.complement() };
                bounds.extend(values.values().map(|value| turned(Bound::new(value.into(), test.strict))));
                let reach = values.max.max(values.min.saturating_neg()).saturating_add(self.largest_set);
                [x, y].into_iter().for_each(|clock| self.raise(everywhere, clock, reach, true, true));
            }
        }
        let distinct = pairs.into_iter().filter(|((left, right), _)| left != right);
        Ok(distinct
            .map(|((left, right), bounds)| Diagonal { left, right, bounds: Vec::from_iter(bounds) })
            .collect())
    }
}

/// Raises a clock's limits, and says whether that changed them.
fn join(table: &mut Table, clock: Address, limits: Limits) -> bool {
    let entry = table.entry(clock).or_insert(Limits::NONE);
    let old = std::mem::replace(entry, entry.max(limits));
    *entry != old
}

/// The clocks that `code` sets whenever it runs.
fn always_set(code: &Node) -> Vec<Address> {
    match code {
        Node::SetClock(set) => set.clock.fixed().into_iter().collect(),
        Node::Block(list) => list.iter().flat_map(always_set).collect(),
        _ => Vec::new(),
    }
}

/// A location needs what the locations after it need, of the clocks that are not set on the way.
fn propagate(network: &Network, tables: &mut [Vec<Table>]) {
    let mut entering: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for rule in network.rules.iter().filter(|rule| rule.source != rule.target) {
        entering.entry((rule.process, rule.target)).or_default().push((rule, always_set(&rule.update)));
    }
    let mut changed: BTreeSet<(usize, usize)> = entering.keys().copied().collect();
    while let Some((process, target)) = changed.pop_last() {
        let needed = tables[process][target].clone();
        for (rule, set) in entering.get(&(process, target)).into_iter().flatten() {
            for (&clock, &limits) in needed.iter().filter(|(clock, _)| !set.contains(clock)) {
                if join(&mut tables[process][rule.source], clock, limits) {
                    changed.insert((process, rule.source));
                }
            }
        }
    }
}

/// A clock that is copied needs, everywhere, all that its copy needs anywhere.
fn inherit(copies: &[(Address, Address)], tables: &[Vec<Table>], everywhere: &mut Table) {
    let mut changed = !copies.is_empty();
    while std::mem::take(&mut changed) {
        for &(clock, from) in copies {
            let needs =
                tables.iter().flatten().chain([&*everywhere]).filter_map(|table| table.get(&clock)).copied();
            changed |= needs.reduce(Limits::max).is_some_and(|limits| join(everywhere, from, limits));
        }
    }
}
