//! The run so far. Each delay and step is taken on the plain semantics, and printed as it is taken.

use std::fmt::Display;
use std::time::Instant;

use wireproof_base::Verdict;
use wireproof_engine::{Fault, Part};
use wireproof_lang::model::{Model, Process};
use wireproof_report::{check as report, terminal};
use wireproof_verify::trace::{Player, Step, Trace};

use super::choices::{Choice, choices, patience};
use super::time::{self, LATEST, TICKS};
use crate::options::Options;

/// How many combinations of initial locations are tried for one whose invariants hold.
const STARTS: usize = 1000;

/// Why something could not be done.
pub struct Stop(pub Verdict, pub String);

pub type Outcome<T = ()> = Result<T, Stop>;

impl Stop {
    pub fn error(message: impl Display) -> Stop {
        Stop(Verdict::Error, message.to_string())
    }
}

pub struct Session<'m> {
    pub model: &'m Model,
    pub player: Player<'m>,
    name: String,
    start: Vec<usize>,
    /// Each delay, with the step that followed it if one did.
    events: Vec<(i64, Vec<Part>)>,
    /// The last step ran into a fault, and so leads nowhere.
    broken: bool,
    rng: fastrand::Rng,
    deadline: Option<Instant>,
    /// Standard output is kept for the one JSON object.
    json: bool,
}

pub fn constants(model: &Model) -> serde_json::Map<String, serde_json::Value> {
    model.constants.iter().map(|constant| (constant.name.clone(), constant.value.into())).collect()
}

fn faulted(model: &Model, fault: &Fault) -> Stop {
    let text = fault.diagnostic().render(&model.sources);
    let verdict = if fault.is_capacity() { Verdict::Inconclusive } else { Verdict::Error };
    Stop(verdict, text.strip_prefix("error: ").unwrap_or(&text).to_owned())
}

impl<'m> Session<'m> {
    /// With no `start`, the seed chooses among the initial locations.
    pub fn new(
        model: &'m Model,
        name: String,
        start: Option<Vec<usize>>,
        options: &Options,
    ) -> anyhow::Result<Self> {
        let mut rng = fastrand::Rng::with_seed(options.seed.unwrap_or_default());
        for _ in 0..STARTS {
            let choose = |process: &Process| process.initial[rng.usize(..process.initial.len())];
            let start = start.clone().unwrap_or_else(|| model.processes.iter().map(choose).collect());
            let player = Player::new(model, TICKS, start.clone());
            if let Some(player) = player.map_err(|fault| anyhow::anyhow!(faulted(model, &fault).1))? {
                let (deadline, json) = (options.deadline(), options.json);
                return Ok(Session {
                    model,
                    player,
                    name,
                    start,
                    events: Vec::new(),
                    broken: false,
                    rng,
                    deadline,
                    json,
                });
            }
        }
        anyhow::bail!(
            "the model cannot start: a location is not initial, or its invariant does not hold at time 0"
        )
    }

    /// Prints a line of the conversation.
    pub fn say(&self, text: impl Display) {
        if self.json { terminal::aside(text) } else { terminal::line(text) }
    }

    fn narrate(&self, text: impl Display) {
        if !self.json {
            terminal::line(format_args!("t={}  {text}", time::show(self.player.now)));
        }
    }

    pub fn show_state(&self) {
        self.narrate(Vec::from_iter(report::state(&self.player.snapshot())).join("\n    "));
    }

    pub fn choices(&self) -> Outcome<Vec<Choice>> {
        choices(&self.player).map_err(|fault| faulted(self.model, &fault))
    }

    pub fn patience(&self) -> Outcome<time::Window> {
        patience(&self.player).map_err(|fault| faulted(self.model, &fault))
    }

    /// Waits, and then takes the step of `parts` unless there are none. `None` if the model does not allow
    /// that, and then nothing has changed.
    pub fn advance(&mut self, delay: i64, parts: &[Part]) -> Outcome<Option<Step>> {
        if self.player.now + delay > LATEST {
            return Err(Stop(
                Verdict::Inconclusive,
                format!("a run cannot go on past t={}", time::show(LATEST)),
            ));
        }
        let (model, plain) = (self.model, &self.player.plain);
        let stop = |fault: Box<Fault>| faulted(model, &fault);
        let Some(later) = plain.delay(&self.player.state, delay).map_err(stop)? else { return Ok(None) };
        let step = if parts.is_empty() { None } else { plain.step(&later, parts).map_err(stop)? };
        if step.is_none() && !parts.is_empty() {
            return Ok(None);
        }
        self.events.extend((delay > 0 || step.is_some()).then(|| (delay, parts.to_vec())));
        self.player.delay(delay).map_err(stop)?;
        let Some(step) = step else { return Ok(Some(Step::default())) };
        let written = self.player.describe(&step);
        self.narrate(report::step(&written));
        self.broken = step.target.is_err();
        self.player.take(parts).map_err(stop)?;
        Ok(Some(written))
    }

    /// Takes random steps after random delays, until there is none to take.
    pub fn wander(&mut self, steps: u32) -> Outcome {
        for _ in 0..steps {
            if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(Stop(Verdict::Inconclusive, "the time limit was reached (--timeout)".to_owned()));
            }
            let (choices, now) = (self.choices()?, self.player.now);
            let timed = choices.iter().flat_map(|choice| {
                choice.windows.iter().filter_map(move |window| Some((choice, window.round(now)?)))
            });
            let Some((choice, (least, count, grain))) = self.rng.choice(Vec::from_iter(timed)) else { break };
            let delay = least + grain * self.rng.i64(0..count);
            self.advance(delay, &choice.step.parts)?.expect("a step is possible in its window");
        }
        Ok(())
    }

    fn replayed(&self) -> Player<'m> {
        let mut player =
            Player::new(self.model, TICKS, self.start.clone()).ok().flatten().expect("it started before");
        for (delay, parts) in &self.events {
            // A fault was reported when it happened.
            let _ = player.delay(*delay);
            let _ = (!parts.is_empty()).then(|| player.take(parts));
        }
        player
    }

    pub fn back(&mut self, count: usize) -> Outcome {
        let kept = self
            .events
            .len()
            .checked_sub(count)
            .ok_or_else(|| Stop::error("the run does not go back that far"))?;
        self.events.truncate(kept);
        self.player = self.replayed();
        Ok(())
    }

    /// Takes back a step that ran into a fault, if the last one did.
    pub fn recover(&mut self) {
        if std::mem::take(&mut self.broken) {
            let _ = self.back(1);
        }
    }

    pub fn trace(&self) -> Trace {
        self.replayed().finish()
    }

    pub fn summary(&self) -> String {
        let steps = self.events.iter().filter(|(_, parts)| !parts.is_empty()).count();
        let stuck = self.player.plain.is_deadlocked(&self.player.state) == Ok(true);
        let (plural, end) =
            (if steps == 1 { "" } else { "s" }, if stuck { ", ending in a deadlock" } else { "" });
        format!("{steps} step{plural} up to t={}{end}", time::show(self.player.now))
    }

    /// What `--json` prints, and `save` writes.
    pub fn report(&self, verdict: Verdict, message: &str) -> serde_json::Value {
        serde_json::json!({
            "verdict": verdict,
            "model": self.name,
            "constants": constants(self.model),
            "message": message,
            "trace": self.trace(),
        })
    }
}
