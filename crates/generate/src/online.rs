//! Online testing: the model drives a device, and steers toward what has been tried least.
//!
//! The time is spent in episodes, each from a fresh start of the device, and the judge reads each. The first
//! episode that breaks a clause is repeated with one stimulus after another left out, and what still breaks
//! that clause becomes a test case.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use wireproof_base::{Finding, Level};
use wireproof_judge::Action;
use wireproof_suite::data::{Pattern, Value};
use wireproof_suite::format::topology::{NodeId, PortId, Role};
use wireproof_suite::run::{Filter, Frame, Outcome, Run};
use wireproof_suite::steps::judgement;
use wireproof_wire::{FieldId, Mac};

use crate::automaton::{Automaton, EdgeId, Transition};
use crate::cases::Writer;
use crate::frames::{Habit, Request, habits, solve};
use crate::plan::{Purpose, Test};
use crate::state::{State, Table, Term, christen, terms};
use crate::suite::Target;
use crate::walk::{Act, MARGIN, SECOND, Sketch, Stimulus, Walk, Walker};
use crate::words::{Heading, capitalised};

/// The stimuli of one episode.
const STIMULI: usize = 4;
/// The longest that a frame is awaited.
const PATIENCE: Duration = Duration::from_secs(15);

/// A stimulus, and how many of the device's frames are awaited before it.
#[derive(Clone)]
struct Choice {
    frames: usize,
    delay: i64,
    class: Sketch,
}

struct Session<'a, 'r> {
    run: &'a mut Run<'r>,
    arguments: &'a Value,
    walker: Walker<'a>,
    node: NodeId,
    mac: Mac,
    port: PortId,
    random: Rng,
    habits: Vec<(FieldId, Habit)>,
    /// How often each edge has taken each class of input.
    tried: BTreeMap<(Option<EdgeId>, Sketch), usize>,
    covered: BTreeSet<EdgeId>,
    known: Vec<Finding>,
}

/// Drives the case's one device for a time. A breach gives the text of a case that repeats it, less its topology.
pub fn explore(
    automaton: &Automaton,
    run: &mut Run,
    arguments: &Value,
    target: &Target,
) -> Outcome<Option<String>> {
    let topology = run.topology();
    let port = topology.port_or_tester(arguments)?;
    let far =
        topology.ports[port].peer.filter(|&far| topology.nodes[topology.ports[far].node].role == Role::Dut);
    let far = far.ok_or_else(|| arguments.error("the tester's port must be linked to the device"))?;
    let (node, mac, random) = (topology.ports[far].node, run.world.identity(far).1, Rng::with_seed(run.seed));
    let (end, walker) = (run.now() + arguments["during"].duration()?, Walker::new(automaton));
    let mut session = Session {
        run,
        arguments,
        walker,
        node,
        mac,
        port,
        random,
        habits: habits(automaton.specification.layouts(), &target.frame)?,
        tried: BTreeMap::new(),
        covered: BTreeSet::new(),
        known: Vec::new(),
    };
    let mut episodes = 0;
    let breach = loop {
        let (choices, walk, findings) = session.episode(None)?;
        episodes += 1;
        match findings
            .into_iter()
            .max_by_key(|finding| finding.level)
            .filter(|finding| finding.level == Level::Must)
        {
            Some(finding) => break Some((choices, walk, finding)),
            None if session.run.now() >= end => break None,
            None => {}
        }
    };
    let (edges, classes) = (session.covered.len(), session.tried.len());
    session.run.note(format!(
        "{episodes} episodes took {edges} edges of the model, with {classes} kinds of stimulus"
    ));
    let Some((mut choices, mut walk, mut finding)) = breach else { return Ok(None) };
    for at in (0..choices.len()).rev() {
        let mut fewer = choices.clone();
        let dropped = fewer.remove(at);
        fewer.get_mut(at).into_iter().for_each(|next| next.frames += dropped.frames);
        let (_, shorter, findings) = session.episode(Some(&fewer))?;
        if let Some(again) = findings
            .into_iter()
            .find(|other| (other.level, &other.reference) == (finding.level, &finding.reference))
        {
            (choices, walk, finding) = (fewer, shorter, again);
        }
    }
    session.run.note(format!("the breach was shrunk to {} stimuli", choices.len()));
    let heading = Heading {
        kind: "online",
        title: format!("Repeats a breach of {}", finding.reference),
        purpose: capitalised(&finding.message),
        references: vec![finding.reference],
    };
    let settling = session.walker.settle(&walk, false, true)?.time - walk.time;
    let test = Test { purpose: Purpose::Undisturbed, sequel: walk.clone(), walk, settling };
    Ok(Writer::new(automaton, target)?.case(&test, &heading, 1).map(|case| case.text))
}

impl Session<'_, '_> {
    /// Follows `script`, or else makes its own choices. Gives those, the walk up to the last, and the new findings.
    fn episode(&mut self, script: Option<&[Choice]>) -> Outcome<(Vec<Choice>, Walk, Vec<Finding>)> {
        self.run.stop(self.node)?;
        self.run.begin_action();
        self.run.start(self.node)?;
        let (mut walk, mut made) = (Walk::start(self.walker.automaton)?, Vec::new());
        let mut at_last = walk.clone();
        'stimuli: for turn in 0..script.map_or(STIMULI, <[_]>::len) {
            let given = script.map(|script| &script[turn]);
            let wanted =
                given.map_or_else(|| self.random.usize(usize::from(turn == 0)..8), |choice| choice.frames);
            let mut frames = 0;
            // A reaction is always awaited, and nothing is sent while the device may be between two hidden steps.
            while (frames < wanted || !self.is_known(&walk.state))
                && !self.walker.choices(&walk.state).is_empty()
            {
                let Some(next) = self.listen(&walk)? else { break 'stimuli };
                (walk, frames) = (next, frames + 1);
            }
            let delay = given.map_or_else(|| self.delay(&walk), |choice| Ok(choice.delay))?;
            let Some(later) = self.walker.wait(&walk, delay)? else { break };
            let stimuli = self.walker.stimuli(&later.state)?;
            let chosen = match given {
                Some(choice) => stimuli.iter().find(|one| one.class == choice.class),
                None => self.least_tried(&later.state, &stimuli)?,
            };
            let Some(stimulus) = chosen else { break };
            self.run.wait_until(self.run.now() + Duration::from_micros(delay as u64))?;
            let Some(next) = self.send(later, stimulus)? else { break };
            made.push(Choice { frames, delay, class: stimulus.class.clone() });
            (walk, at_last) = (next.clone(), next);
        }
        let settling = (self.walker.settle(&walk, false, false)?.time - walk.time).min(3 * SECOND) + SECOND;
        self.run.wait_until(self.run.now() + Duration::from_micros(settling as u64))?;
        self.covered.extend(&walk.edges);
        let mut findings = judgement(self.run, self.arguments)?.findings;
        findings.retain(|finding| !self.known.contains(finding));
        self.known.extend(findings.clone());
        Ok((made, at_last, findings))
    }

    fn is_known(&self, state: &State) -> bool {
        let is_imminent =
            |(one, (low, _)): &(&Transition, (i64, i64))| *low <= MARGIN && one.target != state.node.slots;
        !state.node.urgent && !self.walker.choices(state).iter().any(is_imminent)
    }

    /// Mostly a moment, and now and then a while, so that timers run out.
    fn delay(&mut self, walk: &Walk) -> crate::Result<i64> {
        let long = self.random.i64(1..=60) * MARGIN;
        Ok(if self.random.u8(..4) == 0 && self.walker.wait(walk, long)?.is_some() { long } else { MARGIN })
    }

    fn least_tried<'s>(&mut self, state: &State, stimuli: &'s [Stimulus]) -> Outcome<Option<&'s Stimulus>> {
        let mut ranked = Vec::new();
        for stimulus in
            stimuli.iter().filter(|one| self.walker.automaton.forms[one.class.form].rule.is_some())
        {
            let taker = self.walker.takers(state, stimulus)?.first().copied();
            let key = (taker.map(|one| one.edge), stimulus.class.clone());
            let of_edge: usize =
                self.tried.iter().filter(|(known, _)| known.0 == key.0).map(|(_, count)| count).sum();
            let rank = (
                of_edge,
                taker.is_none_or(|one| one.is_idle(&state.node)),
                self.tried.get(&key).copied(),
                self.random.u32(..),
            );
            ranked.push((rank, key, stimulus));
        }
        let best = ranked.into_iter().min_by_key(|(rank, ..)| *rank);
        Ok(best.map(|(_, key, stimulus)| {
            *self.tried.entry(key).or_default() += 1;
            stimulus
        }))
    }

    fn send(&mut self, mut walk: Walk, stimulus: &Stimulus) -> Outcome<Option<Walk>> {
        let (automaton, state) = (self.walker.automaton, walk.state.clone());
        let mut table = state.table(automaton);
        let Some(solution) = solve(&Request {
            specification: &automaton.specification,
            form: &automaton.forms[stimulus.message.form],
            terms: &terms(automaton, &stimulus.message, &table),
            subject: self.mac,
            sender: self.run.world.identity(self.port).1,
            taken: &table.iter().filter_map(|entry| entry.2).collect::<Vec<_>>(),
            habits: &self.habits,
            seed: None,
        }) else {
            return Ok(None);
        };
        self.run.begin_action();
        self.run.send(self.port, &solution.bytes)?;
        solution.names.iter().for_each(|&(class, number, name)| christen(&mut table, class, number, name));
        let taker = self.walker.takers(&state, stimulus)?.first().copied();
        let sketch =
            Sketch { form: stimulus.message.form, terms: terms(automaton, &stimulus.message, &table) };
        walk.act(Act::Send {
            sketches: vec![sketch],
            at: state.clone(),
            edge: taker.map(|one| one.edge),
            count: 1,
            gap: 0,
        });
        if let Some(taker) = taker {
            walk.state = state.after(automaton, taker, &table)?;
            walk.edges.push(taker.edge);
        }
        Ok(Some(walk))
    }

    /// Follows the device's next frame that changes something. `None` if none comes that the model explains.
    fn listen(&mut self, walk: &Walk) -> Outcome<Option<Walk>> {
        let filter =
            Filter { ports: vec![self.port], outgoing: Some(false), pattern: Pattern::AllOf(Vec::new()) };
        let deadline = self.run.now() + PATIENCE;
        while let Some(frame) = self.run.take_frame(&filter, deadline)? {
            let mut open = vec![walk.clone()];
            for at in 0..64 {
                let Some(walk) = open.get(at).cloned() else { break };
                for (transition, (low, _)) in self.walker.choices(&walk.state) {
                    match self.explains(&walk.state, transition, &frame) {
                        Some(table) => {
                            return Ok(Some(self.walker.follow_with(&walk, transition, low, table)?));
                        }
                        None if transition.sends.is_empty() => {
                            open.push(self.walker.follow(&walk, transition, low)?)
                        }
                        None => {}
                    }
                }
            }
        }
        Ok(None)
    }

    /// The names in play, if the frame carries those of the transition's message. The rest is the judge's business.
    fn explains(&self, state: &State, transition: &Transition, frame: &Frame) -> Option<Table> {
        let (automaton, message) = (self.walker.automaton, transition.sends.first()?);
        let (form, packet) =
            (&automaton.forms[message.form], automaton.specification.layouts().dissect(&frame.bytes));
        let rule = form.rule(&automaton.specification).filter(|rule| rule.filter.holds(&packet, self.mac))?;
        let Action { arguments, .. } =
            rule.actions(&packet, self.mac).into_iter().find(|action| action.channel == form.actions[0].0)?;
        let data = arguments
            .iter()
            .zip(&form.actions[0].1)
            .filter(|(_, fixed)| fixed.is_none())
            .map(|(&datum, _)| datum);
        let mut table = state.table(automaton);
        for (at, datum) in data.enumerate().filter(|&(at, _)| form.slots[at].class.is_some()) {
            match (terms(automaton, message, &table)[at], datum) {
                (Term::Unnamed(class, number), wireproof_judge::Datum::Named(name)) => {
                    christen(&mut table, class, number, name)
                }
                (term, datum) => term.accepts(datum).then_some(())?,
            }
        }
        Some(table)
    }
}
