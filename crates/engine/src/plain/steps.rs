//! The steps of a concrete state.

use wireproof_lang::model::{ChannelKind, Direction, Edge, Expr, LocationKind, Root, SyncVector};

use super::evaluator::{Evaluator, Stop};
use super::{Outcome, Plain, State, finished};
use crate::priority::channel_priority;
use crate::{Cause, Part};

#[derive(Clone, Debug)]
pub struct Step {
    pub parts: Vec<Part>,
    /// The channel, and its arguments.
    pub label: Option<(usize, Vec<i32>)>,
    /// The next state, or the fault that the updates run into.
    pub target: Outcome<State>,
}

/// An edge whose guard holds, with the arguments that it sends or takes.
type Offer = (Part, Vec<i32>);
/// Processes that can move together, and the first one's arguments.
type Joint = (Vec<Part>, Vec<i32>);

impl Plain<'_> {
    fn edge(&self, part: &Part) -> &Edge {
        &self.model.processes[part.process].edges[part.edge]
    }

    pub(super) fn has_priorities(&self) -> bool {
        self.model.channels.iter().any(|channel| !channel.priorities.is_empty())
            || self.model.processes.iter().any(|process| process.priority != 0)
    }

    fn leaving(&self, state: &State, process: usize) -> impl Iterator<Item = (usize, &Edge)> {
        let at = state.locations[process];
        self.model.processes[process].edges.iter().enumerate().filter(move |(_, edge)| edge.source == at)
    }

    /// The arguments of `edge`, if its guard holds and they are the `wanted` ones.
    fn arguments(
        &self,
        state: &State,
        edge: &Edge,
        binders: &[Option<i32>],
        wanted: Option<&[i32]>,
    ) -> Result<Option<Vec<i32>>, Stop> {
        let mut evaluator = Evaluator::new(self, state);
        let mut given = edge.sync.iter().flat_map(|sync| &sync.arguments).zip(wanted.unwrap_or_default());
        if given.any(|(argument, wanted)| argument.known().is_some_and(|value| value != *wanted)) {
            return Ok(None);
        }
        let Some(timely) = evaluator.enter(&edge.locals, binders).test(&edge.guard)? else { return Ok(None) };
        let (mut ranges, mut values) = (Vec::new(), Vec::new());
        let Some(sync) = &edge.sync else { return Ok(timely.then_some(values)) };
        let channel = &self.model.channels[sync.channel];
        channel.parameters.iter().for_each(|ty| ty.flatten(&mut ranges));
        for (position, (argument, range)) in sync.arguments.iter().zip(ranges).enumerate() {
            let value = evaluator.value(argument)?;
            if !range.contains(value) {
                let cause = if position < channel.subscripts { Cause::BadIndex } else { Cause::OutOfRange };
                return Err(cause(value, range).at(sync.span).into());
            }
            if wanted.is_some_and(|wanted| wanted[position] != value) {
                return Ok(None);
            }
            values.push(value);
        }
        Ok(timely.then_some(values))
    }

    /// Tries the values of an edge's binders, each slot when it is first read.
    fn offers(
        &self,
        state: &State,
        (process, index): (usize, usize),
        known: Option<&[i32]>,
        wanted: Option<&[i32]>,
    ) -> Outcome<Vec<Offer>> {
        let edge = &self.model.processes[process].edges[index];
        let mut first = vec![None; edge.binders.iter().map(|binder| binder.ty.size()).sum()];
        first.iter_mut().zip(known.unwrap_or_default()).for_each(|(slot, &value)| *slot = Some(value));
        for (argument, &value) in
            edge.sync.iter().flat_map(|sync| &sync.arguments).zip(wanted.unwrap_or_default())
        {
            if let Expr::Load(place) = argument
                && place.root == Root::Local
                && place.indices.is_empty()
                && let Some(slot) = first.get_mut(place.offset)
            {
                *slot = Some(value);
            }
        }
        let fits = first
            .iter()
            .zip(&edge.locals)
            .all(|(slot, range)| slot.is_none_or(|value| range.contains(value)));
        let (mut open, mut offers) = (Vec::from_iter(fits.then_some(first)), Vec::new());
        while let Some(binders) = open.pop() {
            let needed = match self.arguments(state, edge, &binders, wanted) {
                Ok(None) => continue,
                Err(Stop::Fault(fault)) => return Err(fault),
                Err(Stop::Needs(slot)) => slot,
                Ok(Some(_)) if let Some(slot) = binders.iter().position(Option::is_none) => slot,
                Ok(Some(arguments)) => {
                    offers.push((
                        Part { process, edge: index, binders: binders.into_iter().flatten().collect() },
                        arguments,
                    ));
                    continue;
                }
            };
            for value in edge.locals[needed].values().rev() {
                open.push(binders.clone());
                open.last_mut().expect("it was just pushed")[needed] = Some(value);
            }
        }
        Ok(offers)
    }

    /// The ways in which `process` can use `channel` in this direction.
    fn users(
        &self,
        state: &State,
        process: usize,
        channel: usize,
        direction: Direction,
        wanted: Option<&[i32]>,
    ) -> Outcome<Vec<Part>> {
        let mut parts = Vec::new();
        for (index, edge) in self.leaving(state, process) {
            if edge.sync.as_ref().is_some_and(|sync| sync.channel == channel && sync.direction == direction) {
                parts.extend(
                    self.offers(state, (process, index), None, wanted)?.into_iter().map(|offer| offer.0),
                );
            }
        }
        Ok(parts)
    }

    fn with_receivers(&self, state: &State, (sender, arguments): Offer) -> Outcome<Vec<Joint>> {
        let sync = self.edge(&sender).sync.as_ref();
        let (channel, kind) = sync.map_or((0, ChannelKind::Internal), |sync| {
            (sync.channel, self.model.channels[sync.channel].kind)
        });
        let (mut together, mut pairs) = (vec![vec![sender.clone()]], Vec::new());
        let heard = !matches!(kind, ChannelKind::Internal | ChannelKind::Event);
        for (index, process) in
            self.model.processes.iter().enumerate().filter(|&(index, _)| heard && index != sender.process)
        {
            let receivers = self.users(state, index, channel, Direction::Receive, Some(&arguments))?;
            let listens = process.listens.iter().any(|listener| {
                listener.channel == channel
                    && listener.arguments.iter().zip(&arguments).all(|(range, &value)| range.contains(value))
            });
            if kind == ChannelKind::Binary {
                pairs.extend(receivers.into_iter().map(|receiver| vec![sender.clone(), receiver]));
            } else if listens || !receivers.is_empty() {
                together = extended(together, &receivers);
            }
        }
        let all = if kind == ChannelKind::Binary { pairs } else { together };
        Ok(all.into_iter().map(|parts| (parts, arguments.clone())).collect())
    }

    fn of_vector(&self, state: &State, vector: &SyncVector) -> Outcome<Vec<Joint>> {
        let mut together = vec![Vec::new()];
        for &(process, event, weak) in &vector.parts {
            let present = self
                .leaving(state, process)
                .any(|(_, edge)| edge.sync.as_ref().is_some_and(|sync| sync.channel == event));
            if (present || !weak) && !together.is_empty() {
                together = extended(together, &self.users(state, process, event, Direction::Send, None)?);
            }
        }
        Ok(together.into_iter().filter(|parts| !parts.is_empty()).map(|parts| (parts, Vec::new())).collect())
    }

    /// What can move together by the guards alone, started by `only`'s first edge or by any that is `wanted`.
    fn joints(
        &self,
        state: &State,
        only: Option<&[Part]>,
        wanted: impl Fn(usize, &Edge) -> bool,
    ) -> Outcome<Vec<Joint>> {
        let mut joints = Vec::new();
        for process in 0..self.model.processes.len() {
            for (index, edge) in self.leaving(state, process).filter(|(_, edge)| wanted(process, edge)) {
                let in_vector = |channel| {
                    self.model
                        .vectors
                        .iter()
                        .flat_map(|vector| &vector.parts)
                        .any(|part| (part.0, part.1) == (process, channel))
                };
                if only.is_none_or(|parts| (parts[0].process, parts[0].edge) == (process, index))
                    && edge
                        .sync
                        .as_ref()
                        .is_none_or(|sync| sync.direction == Direction::Send && !in_vector(sync.channel))
                {
                    for offer in
                        self.offers(state, (process, index), only.map(|parts| &parts[0].binders[..]), None)?
                    {
                        joints.extend(self.with_receivers(state, offer)?);
                    }
                }
            }
        }
        Ok(joints)
    }

    pub fn is_urgent(&self, state: &State) -> Outcome<bool> {
        if (0..state.locations.len()).any(|process| self.kind(state, process) != LocationKind::Plain) {
            return Ok(true);
        }
        let channel = |edge: &Edge| edge.sync.as_ref().map(|sync| sync.channel);
        let urgent = |edge: &Edge| {
            edge.urgent || channel(edge).is_some_and(|channel| self.model.channels[channel].urgent)
        };
        let leaving = (0..state.locations.len()).flat_map(|process| self.leaving(state, process));
        let channels: Vec<usize> =
            leaving.filter(|(_, edge)| edge.urgent).filter_map(|(_, edge)| channel(edge)).collect();
        let joints = self.joints(state, None, |_, edge| {
            urgent(edge) || channel(edge).is_some_and(|channel| channels.contains(&channel))
        })?;
        Ok(joints.iter().flat_map(|joint| &joint.0).any(|part| urgent(self.edge(part))))
    }

    fn target(&self, state: &State, parts: &[Part]) -> Outcome<Option<State>> {
        let mut evaluator = Evaluator::new(self, state);
        for part in parts {
            let (edge, binders) = (self.edge(part), Vec::from_iter(part.binders.iter().copied().map(Some)));
            finished(evaluator.enter(&edge.locals, &binders).run(&edge.update, edge.span))?;
            evaluator.state.to_mut().locations[part.process] = edge.target;
        }
        Ok(finished(evaluator.is_invariant())?.then(|| evaluator.state.into_owned()))
    }

    pub(super) fn steps_of(&self, state: &State, only: Option<&[Part]>) -> Outcome<Vec<Step>> {
        let committed = |process| self.kind(state, process) == LocationKind::Committed;
        let any_committed = (0..state.locations.len()).any(committed);
        let joins = |(_, edge): (usize, &Edge)| {
            edge.sync.as_ref().is_some_and(|sync| sync.direction == Direction::Receive)
        };
        // A guard that cannot matter is not evaluated, so it cannot fault.
        let others_matter = !any_committed
            || (0..state.locations.len())
                .any(|process| committed(process) && self.leaving(state, process).any(joins));
        let mut joints = self.joints(state, only, |process, _| others_matter || committed(process))?;
        for vector in &self.model.vectors {
            if !any_committed || vector.parts.iter().any(|part| committed(part.0)) {
                joints.extend(self.of_vector(state, vector)?);
            }
        }
        if any_committed {
            joints.retain(|joint| joint.0.iter().any(|part| committed(part.process)));
        }
        let step = |(parts, arguments): Joint| {
            let label = self.edge(&parts[0]).sync.as_ref().map(|sync| (sync.channel, arguments));
            Some(Step { target: self.target(state, &parts).transpose()?, parts, label })
        };
        let mut steps: Vec<Step> = joints.into_iter().filter_map(step).collect();
        let priority = |step: &Step| {
            let channel = step
                .label
                .as_ref()
                .map(|(channel, arguments)| channel_priority(&self.model.channels[*channel], arguments));
            (
                channel.unwrap_or(0),
                step.parts.iter().map(|part| self.model.processes[part.process].priority).max(),
            )
        };
        let highest = steps.iter().map(priority).max();
        steps.retain(|step| Some(priority(step)) == highest);
        Ok(steps)
    }
}

/// Each list followed by each choice.
fn extended(lists: Vec<Vec<Part>>, choices: &[Part]) -> Vec<Vec<Part>> {
    lists
        .iter()
        .flat_map(|list| choices.iter().map(move |choice| [list, std::slice::from_ref(choice)].concat()))
        .collect()
}
