//! Chooses the tests: for each aim, the quickest walk that meets it.
//!
//! States are visited in the order of the time that a test needs to reach them. States that offer the same
//! rules and deadlines are one *phase*, and a phase in which another timer is still running is another
//! *window*. A walk becomes a test only if its last stimulus meets an aim that no earlier test has met.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use foldhash::HashSet;
use wireproof_base::Diagnostic;
use wireproof_engine::Constraint;

use crate::Result;
use crate::automaton::{Automaton, EdgeId, Transition};
use crate::ceilings::Ceilings;
use crate::state::{State, Term};
use crate::walk::{Act, MARGIN, SECOND, Sketch, Stimulus, Walk, Walker};

const MAX_VISITS: usize = 20_000;
/// The most inputs in one burst. Of more, those are kept that differ in one value from an input that counts.
const MAX_BURST: usize = 48;
const MAX_HASTY: usize = 6;

/// Locations, the edges that the data allows, and deadlines.
type Phase = (Vec<i32>, Vec<EdgeId>, Vec<(u32, i32)>);

/// A value of a clock at which the model's answer changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Boundary {
    pub clock: usize,
    pub value: i32,
    pub after: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Aim {
    Class(EdgeId, Sketch),
    Phase(EdgeId, Phase),
    Boundary(EdgeId, Boundary),
    /// Inputs that are ignored, or one that is answered, in a phase with these timers running.
    Repeat(Option<Sketch>, Phase, Vec<usize>),
    Refusal(EdgeId),
}

/// What a test is for.
#[derive(Clone, Debug)]
pub(crate) enum Purpose {
    Undisturbed,
    /// The device takes this edge of its own accord.
    Edge(EdgeId),
    Reaction(EdgeId),
    Boundary(EdgeId, Boundary),
    /// These timers are running.
    Answered(EdgeId, Vec<usize>),
    Ignored(Vec<usize>),
    /// An input that a clause says to ignore.
    Refusal(EdgeId),
}

#[derive(Clone, Debug)]
pub(crate) struct Test {
    pub purpose: Purpose,
    /// Up to the last stimulus, or to the edge that is aimed at.
    pub walk: Walk,
    /// The same, and then as the device most readily goes on.
    pub sequel: Walk,
    /// The longest that it reasonably takes to settle after `walk`.
    pub settling: i64,
}

struct Planner<'a> {
    walker: Walker<'a>,
    ceilings: Ceilings,
    met: BTreeSet<Aim>,
    tests: Vec<Test>,
    /// The quickest walk to each edge that the device takes by itself.
    witnesses: BTreeMap<EdgeId, Walk>,
    walks: Vec<Option<Walk>>,
    open: BinaryHeap<Reverse<(i64, usize)>>,
    visited: HashSet<(u32, Vec<bool>)>,
}

pub(crate) fn plan(automaton: &Automaton) -> Result<Vec<Test>> {
    let mut planner = Planner {
        walker: Walker::new(automaton),
        ceilings: Ceilings::new(automaton)?,
        met: BTreeSet::new(),
        tests: Vec::new(),
        witnesses: BTreeMap::new(),
        walks: Vec::new(),
        open: BinaryHeap::new(),
        visited: HashSet::default(),
    };
    let start = Walk::start(automaton)?;
    planner.add(Purpose::Undisturbed, start.clone())?;
    planner.push(start);
    while let Some(Reverse((_, at))) = planner.open.pop() {
        if let Some(walk) = planner.walks[at].take()
            && planner.visited.insert(planner.key(&walk))
        {
            planner.visit(&walk)?;
        }
        if planner.visited.len() > MAX_VISITS {
            return Err(Diagnostic::error(
                None,
                format!("a tester can bring the subject into over {MAX_VISITS} situations"),
            )
            .help("make its counters and types smaller with -D"));
        }
    }
    // The longest walks come first, since they pass the most other edges.
    let mut witnesses: Vec<_> = std::mem::take(&mut planner.witnesses).into_iter().collect();
    witnesses.sort_by_key(|(_, walk)| Reverse(walk.edges.len()));
    for (edge, walk) in witnesses {
        let is_quick = |test: &&Test| test.sequel.time <= walk.time + 30 * SECOND;
        if !planner.tests.iter().filter(is_quick).any(|test| test.sequel.edges.contains(&edge)) {
            planner.add(Purpose::Edge(edge), walk)?;
        }
    }
    Ok(planner.tests)
}

fn distance(a: &Sketch, b: &Sketch) -> usize {
    if a.form == b.form { a.terms.iter().zip(&b.terms).filter(|(a, b)| a != b).count() } else { usize::MAX }
}

impl Planner<'_> {
    fn automaton(&self) -> &Automaton {
        self.walker.automaton
    }

    fn key(&self, Walk { state, is_vague, acts, .. }: &Walk) -> (u32, Vec<bool>) {
        let (ceilings, unit) =
            (self.ceilings.of(&state.node.slots).unwrap_or_default(), self.automaton().unit());
        let running =
            ceilings.iter().zip(&state.clocks).map(|(&ceiling, &value)| value < i64::from(ceiling) * unit);
        (
            state.node.id,
            running
                .chain(state.names.iter().map(Option::is_some))
                .chain([*is_vague, acts.is_empty()])
                .collect(),
        )
    }

    fn push(&mut self, walk: Walk) {
        if !self.visited.contains(&self.key(&walk)) {
            let stimuli =
                walk.acts.iter().filter(|(_, act)| matches!(**act, Act::Send { .. })).count() as i64;
            // A stimulus costs more than waiting, so that a test has as few as it can.
            // To count on an unlikely choice of the device costs more still.
            self.open.push(Reverse((
                walk.time + 20 * SECOND * stimuli + 30 * SECOND * walk.gambles + walk.edges.len() as i64,
                self.walks.len(),
            )));
            self.walks.push(Some(walk));
        }
    }

    fn add(&mut self, purpose: Purpose, walk: Walk) -> Result<()> {
        let [first, last] = [false, true].map(|last| self.walker.settle(&walk, last, true));
        let (settling, sequel) =
            (first?.time.max(last?.time) - walk.time, self.walker.settle(&walk, false, false)?);
        self.tests.push(Test { purpose, walk, sequel, settling });
        Ok(())
    }

    fn phase(&self, state: &State) -> Phase {
        let edges: BTreeSet<EdgeId> =
            state.node.own.iter().filter(|one| !one.is_idle(&state.node)).map(|one| one.edge).collect();
        let deadlines = state.node.deadlines.iter().map(|bound| (bound.left, bound.value)).collect();
        (
            state.node.slots[..self.automaton().model().processes.len()].to_vec(),
            edges.into_iter().collect(),
            deadlines,
        )
    }

    fn visit(&mut self, walk: &Walk) -> Result<()> {
        let choices = self.walker.choices(&walk.state);
        for &(transition, (low, _)) in &choices {
            let mut next = self.walker.follow(walk, transition, low)?;
            next.gambles += i64::from(transition.edge != choices[0].0.edge);
            self.witnesses.entry(transition.edge).or_insert_with(|| next.clone());
            self.push(next);
        }
        // A tester can tell where the device is only from frames, and from steps that take no time. Before
        // its first frame it may not have booted.
        if walk.state.node.urgent || ((walk.is_vague || walk.acts.is_empty()) && !choices.is_empty()) {
            return Ok(());
        }
        let calm = self.walker.wait(walk, MARGIN)?.filter(|later| later.state.node.id == walk.state.node.id);
        let soon = calm.as_ref().unwrap_or(walk);
        let stimuli = self.walker.stimuli(&soon.state)?;
        let (mut effective, mut ignored, mut timers) = (Vec::new(), Vec::new(), BTreeSet::new());
        for stimulus in stimuli.iter() {
            let all = &self.automaton().reactions(&soon.state.node)?.effects[stimulus.effect];
            for one in all.iter().filter(|one| !one.is_idle(&soon.state.node)) {
                let pending = self
                    .tested_by(one)?
                    .into_iter()
                    .filter(|&boundary| self.until(&soon.state, boundary) > 0);
                timers.extend(pending.map(|boundary| boundary.clock));
            }
            let takers = self.walker.takers(&soon.state, stimulus)?;
            match takers.into_iter().find(|one| !one.is_idle(&soon.state.node)) {
                Some(transition) => effective.push((stimulus, transition)),
                None => ignored.push(stimulus),
            }
        }
        let timers: Vec<usize> = timers.into_iter().collect();
        let mut pushed = BTreeSet::new();
        for &(stimulus, transition) in &effective {
            self.react(soon, stimulus, transition, &timers)?;
            if pushed.insert(stimulus.effect) {
                self.push(self.walker.send(soon, stimulus, transition, 1)?);
            }
        }
        let mut tried = BTreeSet::new();
        for stimulus in stimuli.iter().filter(|one| {
            self.walker.automaton.forms[one.class.form].rule.is_some() && tried.insert(one.effect)
        }) {
            self.straddle(walk, stimulus)?;
        }
        self.outwait(walk, &ignored)?;
        let counting: Vec<&Sketch> = effective.iter().map(|(stimulus, _)| &stimulus.class).collect();
        self.ignore(soon, ignored, &counting, timers)
    }

    /// The boundaries that an input's guard tests, or the guards of what follows it at once.
    fn tested_by(&self, input: &Transition) -> Result<Vec<Boundary>> {
        let target = self.automaton().node(&self.automaton().canonical(&input.target))?;
        let reactions = target.own.iter().filter(|_| target.urgent).flat_map(|one| &one.guard);
        // A guard also holds the deadlines of the state that it leads to, which are no part of the reaction.
        let own = reactions.filter(|bound| bound.left == 0).map(|bound| bound.before(&input.resets));
        Ok(boundaries(input.guard.iter().copied().chain(own)))
    }

    /// The delay after which a clock is on that side of a boundary, by the margin.
    fn until(&self, state: &State, Boundary { clock, value, after }: Boundary) -> i64 {
        i64::from(value) * self.automaton().unit() - state.clocks[clock]
            + if after { MARGIN } else { -MARGIN }
    }

    fn react(
        &mut self,
        walk: &Walk,
        stimulus: &Stimulus,
        transition: &Transition,
        timers: &[usize],
    ) -> Result<()> {
        let (edge, phase) = (transition.edge, self.phase(&walk.state));
        let sent = self.walker.send(walk, stimulus, transition, 1)?;
        let ways = self.walker.choices(&sent.state);
        let returns = |one: &Transition| {
            !one.sends.is_empty() && self.automaton().canonical(&one.target) == walk.state.node.slots
        };
        let answered = sent.state.node.urgent
            && !ways.is_empty()
            && ways.iter().all(|(one, _)| returns(one) && one.resets.is_empty());
        if answered {
            if self.met.insert(Aim::Repeat(Some(stimulus.class.clone()), phase, timers.to_vec())) {
                self.add(
                    Purpose::Answered(edge, timers.to_vec()),
                    self.walker.send(walk, stimulus, transition, 2)?,
                )?;
            }
        } else if self.met.insert(Aim::Class(edge, stimulus.class.clone()))
            | self.met.insert(Aim::Phase(edge, phase))
        {
            self.add(Purpose::Reaction(edge), sent)?;
        }
        Ok(())
    }

    /// Sends a stimulus just before, and just after, each boundary that is still ahead.
    fn straddle(&mut self, walk: &Walk, stimulus: &Stimulus) -> Result<()> {
        let node = walk.state.node.clone();
        let effect = &self.walker.automaton.reactions(&node)?.effects[stimulus.effect];
        let Some(input) = effect.iter().find(|one| !one.is_idle(&node)) else { return Ok(()) };
        let progress = node.own.iter().filter(|one| one.target != node.slots).flat_map(|one| &one.guard);
        let ahead =
            [self.tested_by(input)?, boundaries(progress.copied().filter(|bound| bound.left == 0))].concat();
        for boundary in
            ahead.into_iter().flat_map(|boundary| [boundary, Boundary { after: true, ..boundary }])
        {
            let (delay, aim) = (self.until(&walk.state, boundary), Aim::Boundary(input.edge, boundary));
            if delay <= 2 * MARGIN || self.met.contains(&aim) {
                continue;
            }
            let Some(later) = self.walker.wait(walk, delay)? else { continue };
            let stimuli = self.walker.stimuli(&later.state)?;
            let alike = stimuli.iter().filter(|one| one.class.form == stimulus.class.form);
            let Some(again) =
                alike.min_by_key(|one| (one.class != stimulus.class, one.message != stimulus.message))
            else {
                continue;
            };
            if let Some(transition) = self.walker.takers(&later.state, again)?.first() {
                self.met.insert(aim);
                self.add(
                    Purpose::Boundary(input.edge, boundary),
                    self.walker.send(&later, again, transition, 1)?,
                )?;
            }
        }
        Ok(())
    }

    /// The same for an input that is ignored until a timer runs out, and counts from then on.
    fn outwait(&mut self, walk: &Walk, ignored: &[&Stimulus]) -> Result<()> {
        let hidden = walk.state.node.own.iter().filter(|one| one.sends.is_empty()).flat_map(|one| &one.guard);
        for before in boundaries(hidden.copied().filter(|bound| bound.left == 0)) {
            let after = Boundary { after: true, ..before };
            let [early, late] =
                [before, after].map(|side| self.walker.wait(walk, self.until(&walk.state, side).max(0)));
            let (Some(early), Some(late)) = (early?, late?) else { continue };
            for stimulus in self.walker.stimuli(&late.state)?.iter() {
                let takers = self.walker.takers(&late.state, stimulus)?;
                let Some(taker) = takers.into_iter().find(|one| !one.is_idle(&late.state.node)) else {
                    continue;
                };
                let same = ignored
                    .iter()
                    .find(|one| one.class == stimulus.class && early.state.node.id == walk.state.node.id);
                if let Some(same) = same
                    && let Some(idle) = self.walker.takers(&early.state, same)?.first()
                    && self.met.insert(Aim::Boundary(taker.edge, after))
                {
                    self.add(Purpose::Boundary(idle.edge, before), self.walker.send(&early, same, idle, 1)?)?;
                    self.add(
                        Purpose::Boundary(idle.edge, after),
                        self.walker.send(&late, stimulus, taker, 1)?,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// After a frame that must be refused, and the device's next, sends the most similar frame that must not.
    /// Without that, a device that hears nothing at all would pass.
    fn control(&self, mut walk: Walk, refused: &Stimulus) -> Result<Walk> {
        let state = walk.state.clone();
        if let Some(&(one, (low, _))) =
            self.walker.choices(&state).iter().find(|(one, _)| !one.sends.is_empty())
        {
            walk = self.walker.follow(&walk, one, low)?;
        }
        let walk = self.walker.wait(&walk, MARGIN)?.unwrap_or(walk);
        let mut stimuli = self.walker.stimuli(&walk.state)?.to_vec();
        stimuli.sort_by_key(|one| distance(&one.class, &refused.class));
        for stimulus in &stimuli {
            if let Some(taker) = self
                .walker
                .takers(&walk.state, stimulus)?
                .into_iter()
                .find(|one| !one.is_idle(&walk.state.node))
            {
                return self.walker.send(&walk, stimulus, taker, 1);
            }
        }
        Ok(walk)
    }

    fn ignore(
        &mut self,
        walk: &Walk,
        mut ignored: Vec<&Stimulus>,
        counting: &[&Sketch],
        timers: Vec<usize>,
    ) -> Result<()> {
        let automaton = self.walker.automaton;
        ignored.retain(|one| automaton.forms[one.class.form].rule.is_some());
        if ignored.is_empty() || !self.met.insert(Aim::Repeat(None, self.phase(&walk.state), timers.clone()))
        {
            return Ok(());
        }
        let nearness =
            |one: &Stimulus| counting.iter().map(|other| distance(&one.class, other)).min().unwrap_or(0);
        let mut taken = BTreeSet::new();
        let mut nearest = ignored.clone();
        nearest.sort_by_cached_key(|one| nearness(one));
        for &stimulus in &nearest {
            let takers = self.walker.takers(&walk.state, stimulus)?;
            taken.extend(takers.iter().map(|one| one.edge));
            if let [only] = takers[..]
                && automaton.edge(only.edge).guard.iter().any(|condition| condition.clause.is_some())
                && self.met.insert(Aim::Refusal(only.edge))
            {
                let refused = self.walker.send(walk, stimulus, only, 2)?;
                self.add(Purpose::Refusal(only.edge), self.control(refused, stimulus)?)?;
            }
        }
        if ignored.len() > MAX_BURST {
            ignored = nearest.into_iter().take_while(|one| nearness(one) <= 1).take(MAX_BURST).collect();
        }
        let progress = self
            .walker
            .choices(&walk.state)
            .into_iter()
            .filter(|(one, _)| one.target != walk.state.node.slots);
        let room = progress.map(|(_, (low, _))| low - MARGIN).min().unwrap_or(4 * SECOND);
        if room <= 0 {
            // The device may leave at once, so there is time only for the frames that name most of what it holds.
            let named = |one: &&Stimulus| {
                one.class.terms.iter().filter(|term| matches!(term, Term::Known(_))).count()
            };
            ignored.sort_by_key(|one| Reverse(named(one).min(1)));
            ignored.truncate(if ignored.iter().any(|one| named(one) > 0) { MAX_HASTY } else { 1 });
        }
        let gap = if room <= 0 { 50 } else { (room / (2 * ignored.len().max(1) as i64) / 1000).clamp(2, 50) }
            * 1000;
        let sketches = ignored.iter().map(|one| self.walker.sketch(&walk.state, one)).collect();
        let mut burst = walk.clone();
        burst.act(Act::Send { sketches, at: walk.state.clone(), edge: None, count: 2, gap });
        burst.edges.extend(taken);
        self.add(Purpose::Ignored(timers), burst)
    }
}

fn boundaries(constraints: impl Iterator<Item = Constraint>) -> Vec<Boundary> {
    let simple = constraints.filter(|bound| (bound.left == 0) != (bound.right == 0) && bound.value != 0);
    let all = simple.map(|bound| Boundary {
        clock: (bound.left + bound.right) as usize,
        value: bound.value.abs(),
        after: false,
    });
    all.collect::<BTreeSet<_>>().into_iter().collect()
}
