//! A relay's automaton as a device. It gathers frames for a moment, and then passes them all on.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use wireproof_engine::{Anywhere, Label, Move, Moves, Program, Stepper};
use wireproof_judge::observers::Outline;
use wireproof_lang::model::{Model, Range};
use wireproof_suite::run::{Outcome, Peer, Stop};
use wireproof_wire::Layouts;

use super::{Relay, channel, compile};
use crate::automaton::{Edges, Quirk};

/// How long frames are gathered, so that several are inside at once.
const TRANSIT: Duration = Duration::from_micros(200);
/// The most steps for one gathering.
const MAX_STEPS: usize = 400;

/// An automaton, compiled for some number of ports.
pub(crate) struct Blueprint {
    program: Program,
    outline: Outline,
    /// The channels of a frame that goes in, and that comes out.
    channels: [usize; 2],
    /// The range of each slot of a message.
    ranges: Vec<Range>,
    pub quirk: Option<Quirk>,
    /// A rule that is taken as soon as it can be.
    pub favourite: Edges,
}

impl Blueprint {
    pub fn new(relay: &Relay, model: &Model) -> super::Result<Blueprint> {
        let [enter, leave] = relay
            .outline
            .actions
            .each_ref()
            .map(|name| channel(model, name).map_err(|fault| relay.placed(fault)));
        let (channels, mut ranges) = ([enter?, leave?], Vec::new());
        model.channels[channels[0]].parameters.iter().for_each(|ty| ty.flatten(&mut ranges));
        Ok(Blueprint {
            program: compile(model)?,
            outline: relay.outline.clone(),
            channels,
            ranges,
            quirk: None,
            favourite: Edges::default(),
        })
    }
}

pub struct RelayDevice {
    blueprint: Arc<Blueprint>,
    state: Vec<i32>,
    random: Rng,
    /// Whether it takes its favourite edge first, or as any other.
    is_partial: bool,
    waiting: VecDeque<(usize, Vec<u8>)>,
    due: Option<Duration>,
    /// The value of a field, and its number in the model.
    numbers: Vec<(u64, i32)>,
    /// The last frame that had each serial number.
    frames: Vec<Vec<u8>>,
}

impl Relay {
    /// The first of the model's devices.
    pub fn device(&self, ports: usize, seed: u64) -> super::Result<RelayDevice> {
        let blueprint = Blueprint::new(self, &self.instance(&self.outline.devices[0], ports)?)?;
        Ok(RelayDevice::new(Arc::new(blueprint), seed, false))
    }
}

impl RelayDevice {
    pub(crate) fn new(blueprint: Arc<Blueprint>, seed: u64, is_partial: bool) -> RelayDevice {
        let (state, numbers) =
            (Stepper::new(&blueprint.program).state().to_vec(), blueprint.outline.fixed.clone());
        let frames = vec![Vec::new(); blueprint.ranges[blueprint.outline.serial].count().min(64) as usize];
        RelayDevice {
            blueprint,
            state,
            random: Rng::with_seed(seed),
            is_partial,
            waiting: VecDeque::new(),
            due: None,
            numbers,
            frames,
        }
    }

    /// The arguments of a frame that goes in, unless it lacks a field.
    fn arguments(&mut self, serial: usize, port: usize, bytes: &[u8]) -> Outcome<Option<Vec<i32>>> {
        let Blueprint { outline, ranges, .. } = &*self.blueprint;
        let (packet, mut arguments) = (Layouts::builtin().dissect(bytes), vec![0; ranges.len()]);
        arguments[outline.serial] = ranges[outline.serial].min + serial as i32;
        arguments[ranges.len() - 1] = ranges[ranges.len() - 1].min + port as i32;
        for &(slot, field) in &outline.fields {
            let Some(bits) = packet.read(field).map(|bits| bits as u64) else { return Ok(None) };
            let known = self.numbers.iter().find(|entry| entry.0 == bits).map(|entry| entry.1);
            let unused =
                || ranges[slot].values().find(|&number| self.numbers.iter().all(|entry| entry.1 != number));
            arguments[slot] = known
                .or_else(unused)
                .ok_or_else(|| Stop::Inconclusive("the model's device has met too many addresses".into()))?;
            self.numbers.extend(known.is_none().then_some((bits, arguments[slot])));
        }
        Ok(Some(arguments))
    }

    /// The port and the bytes of a frame that comes out.
    fn frame(&self, arguments: &[i32]) -> Option<(usize, Vec<u8>)> {
        let Blueprint { outline, ranges, .. } = &*self.blueprint;
        let original = self.frames.get((arguments[outline.serial] - ranges[outline.serial].min) as usize)?;
        let (packet, mut bytes) = (Layouts::builtin().dissect(original), original.clone());
        for &(slot, field) in &outline.fields {
            let (place, bits) =
                (packet.range(field)?, self.numbers.iter().find(|entry| entry.1 == arguments[slot])?.0);
            if packet.read(field) != Some(bits.into()) {
                bytes[place.clone()]
                    .iter_mut()
                    .rev()
                    .zip(bits.to_le_bytes())
                    .for_each(|(to, from)| *to = from);
            }
        }
        Some(((arguments[ranges.len() - 1] - ranges[ranges.len() - 1].min) as usize, bytes))
    }
}

/// Takes the first of these moves that does not fault.
fn take(stepper: &mut Stepper, moves: &Moves, order: &[Move]) -> Option<Move> {
    order.iter().copied().find(|&of| stepper.fire(moves, of).inspect_err(|_| stepper.undo()).is_ok())
}

impl Peer for RelayDevice {
    fn next(&self) -> Option<Duration> {
        self.due
    }

    fn act(&mut self) -> Outcome<Vec<(usize, Vec<u8>)>> {
        let blueprint = self.blueprint.clone();
        let (mut stepper, mut moves, mut sent) =
            (Stepper::new(&blueprint.program), Moves::default(), Vec::new());
        stepper.load(&self.state);
        for serial in 0..self.frames.len() {
            let Some((port, bytes)) = self.waiting.pop_front() else { break };
            if let Some(arguments) = self.arguments(serial, port, &bytes)?
                && stepper
                    .receiving(Label { channel: blueprint.channels[0], arguments: &arguments }, &mut moves)
                    .is_ok()
            {
                take(&mut stepper, &moves, moves.list());
                self.frames[serial] = bytes;
            }
        }
        let rules = &blueprint.program.network().rules;
        for _ in 0..MAX_STEPS {
            if stepper.moves(&mut moves, &mut Anywhere).is_err() {
                break;
            }
            let edge = |of: Move| moves.rules(of).next().map(|rule| (rules[rule].process, rules[rule].edge));
            let mut order = moves.list().to_vec();
            self.random.shuffle(&mut order);
            order.sort_by_key(|&of| {
                !self.is_partial || !edge(of).is_some_and(|edge| blueprint.favourite.hold(edge))
            });
            let Some(of) = take(&mut stepper, &moves, &order) else { break };
            let copies = match blueprint.quirk {
                Some(Quirk::Silent(own)) if edge(of).is_some_and(|edge| own.hold(edge)) => 0,
                Some(Quirk::Doubled(own)) if edge(of).is_some_and(|edge| own.hold(edge)) => 2,
                _ => 1,
            };
            let frame = moves
                .label(of)
                .filter(|label| label.channel == blueprint.channels[1])
                .and_then(|label| self.frame(label.arguments));
            sent.extend(frame.into_iter().flat_map(|frame| std::iter::repeat_n(frame, copies)));
        }
        self.state.copy_from_slice(stepper.state());
        self.due = self.due.filter(|_| !self.waiting.is_empty());
        Ok(sent)
    }

    fn receive(&mut self, time: Duration, port: usize, bytes: &[u8]) -> Outcome {
        self.waiting.push_back((port, bytes.to_vec()));
        self.due.get_or_insert(time + TRANSIT);
        Ok(())
    }

    fn link(&mut self, _time: Duration, _up: bool) -> Outcome {
        Ok(())
    }
}
