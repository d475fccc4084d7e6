//! Whether every timed trace of a mutant is one of the model's, with time in whole units.
//!
//! The mutant is followed beside the set of the model's states that explain it. Where both are in the same
//! state and their tables agree, they stay together, so the search begins only at the reachable states whose
//! tables differ, and ends wherever the two meet again. The slack closes strict bounds, and widens the model's
//! by as many whole units as it holds.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use wireproof_engine::Constraint;

use crate::Result;
use crate::automaton::{Automaton, Node, Transition};
use crate::ceilings::Ceilings;
use crate::form::Message;
use crate::state::terms;
use crate::walk::Walker;

const MAX_CLOCKS: usize = 8;
const MAX_STATES: usize = 2_000_000;
/// The most states of the model that are followed beside one mutant, away from those that the two share.
const MAX_EFFORT: usize = 300_000;

/// The first is always zero. Each stops one above its ceiling.
type Clocks = [i16; MAX_CLOCKS];
/// A node's id, and the clocks.
type Point = (u32, Clocks);

/// One automaton on whole units of time.
struct Side<'a> {
    automaton: &'a Automaton,
    ceilings: &'a Ceilings,
    slack: i32,
    nodes: HashMap<u32, Arc<Known<'a>>>,
}

struct Known<'a> {
    node: Arc<Node>,
    canonical: u32,
    ceilings: &'a [i32],
}

/// Whether some real values of the clocks satisfy each pair of these bounds.
fn is_satisfiable(guard: &[Constraint]) -> bool {
    let clash = |a: &Constraint, b: &Constraint| {
        (a.left, a.right) == (b.right, b.left) && a.value + b.value < i32::from(a.strict || b.strict)
    };
    !guard.iter().any(|a| guard.iter().any(|b| clash(a, b)))
}

impl<'a> Side<'a> {
    fn new(automaton: &'a Automaton, ceilings: &'a Ceilings, slack: i32) -> Side<'a> {
        Side { automaton, ceilings, slack, nodes: HashMap::default() }
    }

    fn at(&self, point: Point) -> Arc<Known<'a>> {
        self.nodes[&point.0].clone()
    }

    fn point(&mut self, slots: &[i32], clocks: Clocks) -> Result<Point> {
        let node = self.automaton.node(slots)?;
        let id = node.id;
        if !self.nodes.contains_key(&id) {
            let canonical = self.automaton.node(&self.automaton.canonical(slots))?;
            let ceilings = self.ceilings.of(&canonical.slots).unwrap_or_default();
            self.nodes.insert(id, Arc::new(Known { node, canonical: canonical.id, ceilings }));
        }
        Ok(self.capped((id, clocks)))
    }

    fn capped(&self, (id, mut clocks): Point) -> Point {
        for (clock, &ceiling) in clocks.iter_mut().zip(self.nodes[&id].ceilings) {
            *clock = (*clock).min(if ceiling < 0 { 0 } else { (ceiling + 1 + self.slack) as i16 });
        }
        (id, clocks)
    }

    fn holds(&self, bounds: &[Constraint], clocks: &Clocks) -> bool {
        bounds.iter().all(|bound| {
            i32::from(clocks[bound.left as usize] - clocks[bound.right as usize]) <= bound.value + self.slack
        }) && is_satisfiable(bounds)
    }

    /// The transitions among these that are enabled, each with where it leads.
    fn take<'t>(
        &mut self,
        (_, clocks): Point,
        transitions: impl Iterator<Item = &'t Transition>,
    ) -> Result<Vec<(&'t Transition, Point)>> {
        let mut taken = Vec::new();
        for transition in transitions {
            if self.holds(&transition.guard, &clocks) {
                let mut clocks = clocks;
                transition
                    .resets
                    .iter()
                    .for_each(|reset| clocks[reset.clock as usize] = reset.value.min(i16::MAX.into()) as i16);
                taken.push((transition, self.point(&transition.target, clocks)?));
            }
        }
        Ok(taken)
    }

    /// An input that no rule takes changes nothing.
    fn receive(&mut self, point: Point, effect: u32) -> Result<Vec<Point>> {
        let known = self.at(point);
        let taken =
            self.take(point, self.automaton.reactions(&known.node)?.effects[effect as usize].iter())?;
        Ok(if taken.is_empty() { vec![point] } else { taken.into_iter().map(|(_, point)| point).collect() })
    }

    /// A unit later, and whether the deadlines allow that.
    fn tick(&self, (id, mut clocks): Point) -> (Point, bool) {
        let node = &self.nodes[&id].node;
        clocks[1..=self.automaton.model().clocks.len()].iter_mut().for_each(|clock| *clock += 1);
        (self.capped((id, clocks)), !node.urgent && self.holds(&node.deadlines, &clocks))
    }

    fn close(&mut self, points: &mut Vec<Point>) -> Result<()> {
        let mut next = 0;
        while let Some(&point) = points.get(next) {
            let known = self.at(point);
            for (_, later) in self.take(point, known.node.own.iter().filter(|one| one.sends.is_empty()))? {
                points.extend((!points.contains(&later)).then_some(later));
            }
            next += 1;
        }
        points.sort_unstable();
        points.dedup();
        Ok(())
    }

    fn send(&mut self, points: &[Point], message: &Message) -> Result<Vec<Point>> {
        let mut after = Vec::new();
        for &point in points {
            let known = self.at(point);
            let taken =
                self.take(point, known.node.own.iter().filter(|one| one.sends.first() == Some(message)))?;
            after.extend(taken.into_iter().map(|(_, point)| point));
        }
        self.close(&mut after).map(|()| after)
    }
}

/// The model's reachable states.
pub(crate) struct Reference<'a> {
    automaton: &'a Automaton,
    ceilings: Ceilings,
    slack: i32,
    /// By the id of a canonical node. It is empty if the model is beyond this method.
    reachable: HashMap<u32, HashSet<Clocks>>,
}

fn is_tractable(automaton: &Automaton, ceilings: &Ceilings) -> bool {
    let is_small =
        |node: &Arc<Node>| ceilings.of(&node.slots).into_iter().flatten().all(|&ceiling| ceiling < 10_000);
    ceilings.exact
        && !automaton.sampled
        && automaton.model().clocks.len() < MAX_CLOCKS
        && ceilings.nodes.iter().all(is_small)
}

impl<'a> Reference<'a> {
    /// `slack` is in microseconds.
    pub fn new(automaton: &'a Automaton, slack: i64) -> Result<Reference<'a>> {
        let (ceilings, slack) = (Ceilings::new(automaton)?, (slack / automaton.unit()).min(1000) as i32);
        let (mut reachable, mut count) = (HashMap::<u32, HashSet<Clocks>>::default(), 0);
        let mut side = Side::new(automaton, &ceilings, slack);
        let mut open = Vec::new();
        if is_tractable(automaton, &ceilings) {
            open.push(side.point(&automaton.initial(), Clocks::default())?);
        }
        while let Some((id, clocks)) = open.pop() {
            if !reachable.entry(side.at((id, clocks)).canonical).or_default().insert(clocks) {
                continue;
            }
            count += 1;
            if count > MAX_STATES {
                reachable.clear();
                break;
            }
            let (point, known) = ((id, clocks), side.at((id, clocks)));
            let inputs = automaton.reactions(&known.node)?.effects.iter().flatten();
            let changing = known.node.own.iter().chain(inputs).filter(|one| !one.is_idle(&known.node));
            open.extend(side.take(point, changing)?.into_iter().map(|(_, point)| point));
            open.extend(Some(side.tick(point)).filter(|(_, allowed)| *allowed).map(|(later, _)| later));
        }
        Ok(Reference { automaton, ceilings, slack, reachable })
    }

    /// False also where that cannot be decided.
    pub fn is_refined_by(&self, mutant: &Automaton) -> Result<bool> {
        if self.reachable.is_empty() {
            return Ok(false);
        }
        let ceilings = Ceilings::new(mutant)?;
        if !is_tractable(mutant, &ceilings) {
            return Ok(false);
        }
        let (model, mutant_side) =
            (Side::new(self.automaton, &self.ceilings, self.slack), Side::new(mutant, &ceilings, 0));
        let mut search = Search {
            reference: self,
            model,
            mutant: mutant_side,
            walker: Walker::new(mutant),
            seen: HashSet::default(),
            effort: 0,
            inputs: HashMap::default(),
        };
        for own in &ceilings.nodes {
            let original = self.automaton.node(&own.slots)?;
            let shared = Shared {
                own: own.own.iter().map(|one| original.own.contains(one)).collect(),
                inputs: !own.urgent
                    && !original.urgent
                    && mutant.reactions(own)? == self.automaton.reactions(&original)?,
            };
            let alike = (&own.own, &own.deadlines, own.urgent)
                == (&original.own, &original.deadlines, original.urgent)
                && mutant.reactions(own)? == self.automaton.reactions(&original)?;
            for &clocks in self.reachable.get(&original.id).filter(|_| !alike).into_iter().flatten() {
                if !search.from(&own.slots, clocks, &shared)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// The steps of one of the mutant's states that the model has too, and that need no check from there.
#[derive(Default)]
struct Shared {
    own: Vec<bool>,
    inputs: bool,
}

struct Search<'a> {
    reference: &'a Reference<'a>,
    model: Side<'a>,
    mutant: Side<'a>,
    walker: Walker<'a>,
    seen: HashSet<(Point, Vec<Point>)>,
    effort: usize,
    /// For some nodes, the mutant's first: each different way in which they take one input.
    inputs: HashMap<Vec<u32>, Arc<[Vec<u32>]>>,
}

impl Search<'_> {
    /// Checks a reachable state of the model against the mutant in the same state.
    fn from(&mut self, slots: &[i32], clocks: Clocks, shared: &Shared) -> Result<bool> {
        let original = self.model.point(slots, clocks)?;
        let mut own = vec![self.mutant.point(slots, clocks)?];
        // Where the model has stopped counting and the mutant has not, any later value is possible.
        let (lower, higher) = (self.model.at(original).ceilings, self.mutant.at(own[0]).ceilings);
        for clock in (1..lower.len()).filter(|&clock| i32::from(clocks[clock]) > lower[clock]) {
            let later = |(id, clocks): Point| {
                (i32::from(clocks[clock])..=(higher[clock] + 1).max(clocks[clock].into())).map(move |value| {
                    let mut clocks = clocks;
                    clocks[clock] = value as i16;
                    (id, clocks)
                })
            };
            own = own.into_iter().flat_map(later).collect();
        }
        let mut explaining = vec![original];
        self.model.close(&mut explaining)?;
        let mut open: Vec<_> = own.into_iter().map(|point| (point, explaining.clone(), shared)).collect();
        let nothing = Shared::default();
        while let Some((point, explaining, shared)) = open.pop() {
            for (point, explaining) in self.successors(point, &explaining, shared)? {
                if explaining.is_empty() || self.effort > MAX_EFFORT {
                    return Ok(false);
                }
                if !self.have_met(point, &explaining) && self.seen.insert((point, explaining.clone())) {
                    self.effort += explaining.len();
                    open.push((point, explaining, &nothing));
                }
            }
        }
        Ok(true)
    }

    fn have_met(&self, point: Point, explaining: &[Point]) -> bool {
        let own = self.mutant.at(point);
        explaining.iter().any(|&other| {
            let known = self.model.at(other);
            let agrees = |clock: usize| {
                let top = (own.ceilings[clock].min(known.ceilings[clock]) + 1) as i16;
                point.1[clock].min(top) == other.1[clock].min(top)
            };
            known.node.slots == own.node.slots
                && (1..own.ceilings.len().min(known.ceilings.len())).all(agrees)
                && self.reference.reachable.get(&known.canonical).is_some_and(|all| all.contains(&other.1))
        })
    }

    fn successors(
        &mut self,
        point: Point,
        explaining: &[Point],
        shared: &Shared,
    ) -> Result<Vec<(Point, Vec<Point>)>> {
        let (known, mut all, mut can_move) = (self.mutant.at(point), Vec::new(), false);
        let (ticked, allowed) = self.mutant.tick(point);
        // Where time cannot pass, every step is needed to tell whether the mutant is stuck.
        let own = known
            .node
            .own
            .iter()
            .enumerate()
            .filter(|&(at, _)| !allowed || shared.own.get(at) != Some(&true));
        for (transition, later) in self.mutant.take(point, own.map(|(_, one)| one))? {
            let is_sayable = |message: &Message| {
                self.walker.is_sayable(message.form, &terms(self.mutant.automaton, message, &Vec::new()))
            };
            if transition.sends.iter().all(is_sayable) {
                can_move |= !transition.is_idle(&known.node);
                let after = transition
                    .sends
                    .iter()
                    .try_fold(explaining.to_vec(), |points, message| self.model.send(&points, message))?;
                all.push((later, after));
            }
        }
        // A deadline that nothing can meet does not stop time.
        if allowed || !can_move {
            let later = explaining.iter().map(|&point| self.model.tick(point));
            let mut after = later.filter(|(_, allowed)| *allowed).map(|(point, _)| point).collect();
            self.model.close(&mut after)?;
            all.push((ticked, after));
        }
        if shared.inputs || (known.node.urgent && can_move) {
            return Ok(all);
        }
        let listening: Vec<Point> =
            explaining.iter().copied().filter(|&point| !self.model.at(point).node.urgent).collect();
        for effects in self.effects(point, &listening)?.iter() {
            let mut after = Vec::new();
            for (&point, &effect) in listening.iter().zip(&effects[1..]) {
                after.extend(self.model.receive(point, effect)?);
            }
            self.model.close(&mut after)?;
            all.extend(
                self.mutant.receive(point, effects[0])?.into_iter().map(|later| (later, after.clone())),
            );
        }
        Ok(all)
    }

    fn effects(&mut self, point: Point, listening: &[Point]) -> Result<Arc<[Vec<u32>]>> {
        let key: Vec<u32> = [point].iter().chain(listening).map(|point| point.0).collect();
        if !self.inputs.contains_key(&key) {
            let mut rows = vec![Vec::new(); self.mutant.automaton.inputs.len()];
            for (side, &point) in
                [(&self.mutant, &point)].into_iter().chain(listening.iter().map(|point| (&self.model, point)))
            {
                let known = side.at(point);
                rows.iter_mut()
                    .zip(&side.automaton.reactions(&known.node)?.of)
                    .for_each(|(row, &effect)| row.push(effect));
            }
            rows.sort_unstable();
            rows.dedup();
            self.inputs.insert(key.clone(), rows.into());
        }
        Ok(self.inputs[&key].clone())
    }
}
