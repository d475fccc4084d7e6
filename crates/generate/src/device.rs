//! A model that acts as a device: it takes frames, and says which to send and when. It reads no clock.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use wireproof_judge::Mark;
use wireproof_suite::run::{Outcome, Peer};
use wireproof_wire::Mac;

use crate::Result;
use crate::automaton::{Automaton, Edges, Transition};
use crate::form::marked;
use crate::frames::{Request, solve};
use crate::state::{NEVER, State, Table, christen, numbered, terms};

/// The steps that may follow each other at one instant, before time is made to pass.
const MAX_HASTE: u32 = 16;

/// When, within the time that the model allows, a device acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    Earliest,
    Latest,
    /// At random, within a unit of time from the earliest.
    Prompt,
}

/// Which rule it takes, where the model allows several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Taste {
    First,
    Last,
    Random,
}

/// How a device uses the freedom that the model leaves it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Temper {
    pub pace: Pace,
    pub taste: Taste,
    /// A rule that it takes whenever it can.
    pub favourite: Edges,
    /// In each state it also sends one frame that it need not. Otherwise it does so only by its favourite rule.
    pub is_chatty: bool,
}

/// The next step, which an input may yet cancel.
struct Intent {
    time: i64,
    transition: Transition,
    table: Table,
    frames: Vec<Vec<u8>>,
}

pub struct Device {
    automaton: Arc<Automaton>,
    mac: Mac,
    temper: Temper,
    random: Rng,
    state: State,
    /// In microseconds since it started.
    now: i64,
    intent: Option<Intent>,
    haste: u32,
    /// It has sent something unprompted since it last changed state.
    has_chatted: bool,
}

impl Device {
    /// A conforming device that makes its choices at random, and promptly.
    pub fn new(automaton: Arc<Automaton>, mac: Mac, seed: u64) -> Result<Device> {
        Device::with(
            automaton,
            mac,
            seed,
            Temper {
                pace: Pace::Prompt,
                taste: Taste::Random,
                favourite: Edges::default(),
                is_chatty: false,
            },
        )
    }

    pub(crate) fn with(automaton: Arc<Automaton>, mac: Mac, seed: u64, temper: Temper) -> Result<Device> {
        let (state, random) = (State::initial(&automaton)?, Rng::with_seed(seed));
        let mut device = Device {
            automaton,
            mac,
            temper,
            random,
            state,
            now: 0,
            intent: None,
            haste: 0,
            has_chatted: false,
        };
        device.plan();
        Ok(device)
    }

    fn plan(&mut self) {
        let (node, Temper { taste, favourite, is_chatty, .. }) = (self.state.node.clone(), self.temper);
        let wanted = |one: &&Transition| {
            !one.is_idle(&node) || ((is_chatty || favourite.hold(one.edge)) && !self.has_chatted)
        };
        let candidates = || node.own.iter().filter(wanted);
        let mut options: Vec<_> =
            candidates().filter_map(|one| Some((one, self.state.chance(one)?))).collect();
        if options.iter().all(|(one, _)| one.is_idle(&node)) && self.state.deadline() < NEVER {
            // A deadline cannot stop time. What is overdue is done as soon as its guard allows.
            let late = candidates().filter_map(|one| Some((one, self.state.window(&one.guard)?.0)));
            options.extend(late.map(|(one, low)| (one, (low, low))));
        }
        self.random.shuffle(&mut options);
        let salt = self.random.u64(..);
        options.sort_by_cached_key(|(one, _)| {
            let position = (one.edge.0 << 20 | one.edge.1) as u64;
            let rank = match taste {
                Taste::First => position,
                Taste::Last => !position,
                Taste::Random => Rng::with_seed(salt ^ position).u64(..),
            };
            (!favourite.hold(one.edge), !one.is_idle(&node), rank)
        });
        self.intent = options.into_iter().find_map(|(transition, window)| self.intend(transition, window));
    }

    /// `None` if no frame says what the transition sends.
    fn intend(&mut self, transition: &Transition, (mut low, mut high): (i64, i64)) -> Option<Intent> {
        let automaton = &*self.automaton;
        let (mut table, mut frames) = (self.state.table(automaton), Vec::new());
        for message in &transition.sends {
            let taken: Vec<u128> = table.iter().filter_map(|entry| entry.2).collect();
            let solution = solve(&Request {
                specification: &automaton.specification,
                form: &automaton.forms[message.form],
                terms: &terms(automaton, message, &table),
                subject: self.mac,
                sender: self.mac,
                habits: &[],
                taken: &taken,
                seed: Some(self.random.u32(..).into()),
            })?;
            solution
                .names
                .iter()
                .for_each(|&(class, number, name)| christen(&mut table, class, number, name));
            frames.push(solution.bytes);
        }
        let unit = automaton.unit();
        if high >= NEVER / 2 {
            high = low + unit;
        }
        if transition.target == self.state.node.slots && low == 0 {
            // What can be repeated at once is not.
            low = high.min(unit) / 2;
        }
        let delay = match self.temper.pace {
            _ if self.haste >= MAX_HASTE => low.max(unit),
            Pace::Earliest => low,
            Pace::Latest => high,
            Pace::Prompt => {
                let room = (high - low).min(unit);
                low + self.random.i64(room / 8..=room - room / 4)
            }
        };
        Some(Intent { time: self.now + delay, transition: transition.clone(), table, frames })
    }

    fn pass_to(&mut self, time: i64) {
        if time > self.now {
            self.state.delay(time - self.now);
            (self.now, self.haste) = (time, 0);
        }
    }

    fn take(&mut self, transition: &Transition, table: &Table) -> Result<()> {
        self.has_chatted = transition.is_idle(&self.state.node);
        self.state = self.state.after(&self.automaton, transition, table)?;
        self.haste += 1;
        self.plan();
        Ok(())
    }

    fn input(&mut self, time: Duration, readings: Vec<(usize, Vec<i32>, Table)>) -> Result<()> {
        self.pass_to(time.as_micros() as i64);
        let mut options = Vec::new();
        for (channel, arguments, table) in &readings {
            let all =
                self.automaton.receive(&self.state.node, [(*channel, arguments.clone())].into_iter())?;
            options.extend(all.into_iter().filter(|one| self.state.allows_now(one)).map(|one| (one, table)));
        }
        self.random.shuffle(&mut options);
        options.sort_by_key(|(one, _)| !self.temper.favourite.hold(one.edge));
        match options.first() {
            Some((transition, table)) if !transition.is_idle(&self.state.node) => {
                self.haste = 0;
                self.take(transition, table)
            }
            _ => Ok(()),
        }
    }
}

impl Peer for Device {
    fn next(&self) -> Option<Duration> {
        self.intent.as_ref().map(|intent| Duration::from_micros(intent.time as u64))
    }

    fn act(&mut self) -> Outcome<Vec<(usize, Vec<u8>)>> {
        let Some(Intent { time, transition, table, frames }) = self.intent.take() else {
            return Ok(Vec::new());
        };
        self.pass_to(time);
        self.take(&transition, &table)?;
        Ok(frames.into_iter().map(|frame| (0, frame)).collect())
    }

    fn receive(&mut self, time: Duration, _port: usize, bytes: &[u8]) -> Outcome {
        let specification = self.automaton.specification.clone();
        let (packet, table) = (specification.layouts().dissect(bytes), self.state.table(&self.automaton));
        let rule = specification.binding().inputs.iter().find(|rule| rule.filter.holds(&packet, self.mac));
        let actions = rule.map(|rule| rule.actions(&packet, self.mac)).unwrap_or_default();
        let readings = actions.iter().filter_map(|action| {
            let mut table = table.clone();
            Some((action.channel, numbered(&self.automaton, action, &mut table)?, table))
        });
        let readings = readings.collect();
        Ok(self.input(time, readings)?)
    }

    fn link(&mut self, time: Duration, up: bool) -> Outcome {
        let actions = marked(&self.automaton.specification, if up { Mark::LinkUp } else { Mark::LinkDown });
        let table = self.state.table(&self.automaton);
        let readings = actions
            .into_iter()
            .map(|(channel, fixed)| (channel, fixed.into_iter().flatten().collect(), table.clone()));
        Ok(self.input(time, readings.collect())?)
    }
}
