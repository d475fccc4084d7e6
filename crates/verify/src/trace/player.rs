//! Takes delays and steps on the plain semantics, and writes them down as a trace.

use wireproof_engine::plain::{self, Plain, State};
use wireproof_engine::{Fault, Part};
use wireproof_lang::model::{ChannelKind, Model, Range, Type, Variable};

use super::{Movement, Snapshot, Step, Trace};

pub struct Player<'m> {
    pub plain: Plain<'m>,
    pub state: State,
    /// In ticks.
    pub now: i64,
    steps: Vec<Step>,
}

impl<'m> Player<'m> {
    /// `None` if the model cannot start in these locations.
    pub fn new(
        model: &'m Model,
        ticks: i64,
        locations: Vec<usize>,
    ) -> Result<Option<Player<'m>>, Box<Fault>> {
        let plain = Plain::new(model, ticks);
        Ok(plain.start(locations)?.map(|state| {
            let mut player = Player { plain, state, now: 0, steps: Vec::new() };
            player.steps.push(player.here());
            player
        }))
    }

    /// Lets `ticks` pass, if they can.
    pub fn delay(&mut self, ticks: i64) -> Result<bool, Box<Fault>> {
        let Some(later) = self.plain.delay(&self.state, ticks)? else { return Ok(false) };
        (self.state, self.now) = (later, self.now + ticks);
        Ok(true)
    }

    /// Takes the step of `parts`, if they have one, and gives what was written down.
    pub fn take(&mut self, parts: &[Part]) -> Result<Option<&mut Step>, Box<Fault>> {
        let Some(step) = self.plain.step(&self.state, parts)? else { return Ok(None) };
        self.steps.push(self.describe(&step));
        self.state = step.target?;
        Ok(self.steps.last_mut())
    }

    /// How a step of the current state would be written down.
    pub fn describe(&self, step: &plain::Step) -> Step {
        let model = self.plain.model();
        let mut changes = Vec::new();
        for (next, variable) in
            step.target.iter().flat_map(|next| shown(model).map(move |variable| (next, variable)))
        {
            let [old, new] =
                [&self.state, next].map(|state| &state.slots[variable.slot..][..variable.ty.size()]);
            if old != new {
                changed(
                    model.qualified(variable.owner, &variable.name),
                    &variable.ty,
                    old,
                    new,
                    &mut changes,
                );
            }
        }
        let action = step.label.as_ref().and_then(|(channel, arguments)| action(model, *channel, arguments));
        let moves = step.parts.iter().map(|part| movement(model, part)).collect();
        Step { time: self.time(self.now), action, moves, changes, repeats: false, state: None }
    }

    pub fn snapshot(&self) -> Snapshot {
        let (model, state) = (self.plain.model(), &self.state);
        let locations = model.processes.iter().zip(&state.locations);
        let clocks = model.clocks.iter().zip(&state.clocks);
        Snapshot {
            locations: locations
                .map(|(process, &at)| format!("{}.{}", process.name, process.locations[at].name))
                .collect(),
            variables: shown(model).map(|variable| assignment(model, variable, state)).collect(),
            clocks: clocks
                .map(|(clock, &ticks)| {
                    format!("{} = {}", model.qualified(clock.owner, &clock.name), self.time(ticks))
                })
                .collect(),
        }
    }

    fn here(&self) -> Step {
        Step { time: self.time(self.now), state: Some(self.snapshot()), ..Step::default() }
    }

    fn time(&self, ticks: i64) -> f64 {
        ticks as f64 / self.plain.ticks() as f64
    }

    pub fn finish(mut self) -> Trace {
        self.steps.push(self.here());
        Trace(self.steps)
    }
}

/// The variables that are part of the state.
fn shown(model: &Model) -> impl Iterator<Item = &Variable> {
    model.variables.iter().filter(|variable| model.slots.get(variable.slot).is_some_and(|slot| !slot.meta))
}

/// Notes the new value, or in an array the elements that differ.
fn changed(name: String, ty: &Type, old: &[i32], new: &[i32], changes: &mut Vec<String>) {
    let Type::Array { index, element } = ty else {
        return changes.push(format!("{name} = {}", ty.show(new)));
    };
    let elements = old.chunks(element.size()).zip(new.chunks(element.size()));
    for (position, (old, new)) in index.range().into_iter().flat_map(Range::values).zip(elements) {
        if old != new {
            changed(format!("{name}[{}]", index.show(&[position])), element, old, new, changes);
        }
    }
}

fn assignment(model: &Model, variable: &Variable, state: &State) -> String {
    format!(
        "{} = {}",
        model.qualified(variable.owner, &variable.name),
        variable.ty.show(&state.slots[variable.slot..])
    )
}

fn movement(model: &Model, part: &Part) -> Movement {
    let process = &model.processes[part.process];
    let edge = &process.edges[part.edge];
    let cited = edge.guard.iter().filter_map(|condition| condition.clause);
    let mut clauses: Vec<String> = cited.map(|clause| model.clauses[clause].reference.clone()).collect();
    clauses.sort();
    clauses.dedup();
    let [from, to] = [edge.source, edge.target].map(|location| process.locations[location].name.clone());
    Movement {
        process: process.name.clone(),
        from,
        to,
        edge: part.edge,
        binders: part.binders.clone(),
        clauses,
    }
}

fn action(model: &Model, channel: usize, mut arguments: &[i32]) -> Option<String> {
    let channel = &model.channels[channel];
    let values =
        channel.parameters.iter().map(|ty| ty.show(arguments.split_off(..ty.size()).unwrap_or_default()));
    let values: Vec<String> = values.collect();
    let (subscripts, carried) = values.split_at(channel.subscripts);
    let subscripts: String = subscripts.iter().map(|value| format!("[{value}]")).collect();
    let carried = if carried.is_empty() { String::new() } else { format!("({})", carried.join(", ")) };
    (channel.kind != ChannelKind::Event || channel.name != "tau")
        .then(|| format!("{}{subscripts}{carried}", channel.name))
}
