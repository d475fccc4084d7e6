//! Replays a counterexample on the plain semantics, which shares no code with the searches.

use std::collections::{BTreeSet, HashSet};

use wireproof_base::{Diagnostic, Span};
use wireproof_engine::plain::{Plain, State, Step};
use wireproof_lang::model::{Code, Direction, Edge, Expr, Location, LocationKind, Model, Process, Sync};

use crate::automaton::{Automaton, OPTIONAL_TASK, visible_channel};
use crate::label::spell;
use crate::limits::{Result, Stop};
use crate::outcome::{Event, EventKind};
use crate::selfsim::JOINED;
use crate::shortest::{Run, Seen};

const MAX_STATES: usize = 250;

impl Seen {
    pub(crate) fn event(&self) -> Event {
        let (kind, name, arguments, text) = match self {
            Seen::Nothing => (EventKind::Internal, "", &[][..], "tau"),
            Seen::Quiet => (EventKind::Quiescence, "", &[][..], "quiescence"),
            Seen::Action(label, text) => {
                let kind = if label.input { EventKind::Input } else { EventKind::Output };
                (kind, &*label.name, &label.arguments[..], &**text)
            }
        };
        Event { kind, name: name.to_owned(), arguments: arguments.to_vec(), text: text.to_owned() }
    }
}

/// An automaton closed by a last process, which can give each of some inputs at any time.
struct Closed<'a> {
    automaton: &'a Automaton,
    model: Model,
}

impl<'a> Closed<'a> {
    fn new(automaton: &'a Automaton, run: &Run, wanted: impl Fn(&(usize, Vec<i32>)) -> bool) -> Closed<'a> {
        let (mut model, span) = (automaton.model.clone(), Span::default());
        let inputs = run.trace().filter_map(|seen| match seen {
            Seen::Action(label, _) if label.input => {
                Some((visible_channel(&model, &label.name)?, label.arguments.clone()))
            }
            _ => None,
        });
        let edges = inputs.filter(wanted).collect::<BTreeSet<_>>().into_iter().map(|(channel, arguments)| {
            let arguments = arguments.into_iter().map(Expr::Constant).collect();
            Edge {
                source: 0,
                target: 0,
                binders: Vec::new(),
                locals: Vec::new(),
                guard: Vec::new(),
                sync: Some(Sync { channel, direction: Direction::Send, arguments, span }),
                update: Vec::new(),
                urgent: false,
                task: None,
                span,
                nails: Vec::new(),
            }
        });
        let only = Location {
            name: String::new(),
            kind: LocationKind::Plain,
            invariant: Code::default(),
            labels: Vec::new(),
            span,
            position: None,
        };
        model.processes.push(Process {
            name: "environment".to_owned(),
            template: String::new(),
            arguments: Vec::new(),
            locations: vec![only],
            initial: vec![0],
            edges: edges.collect(),
            listens: Vec::new(),
            priority: 0,
            span,
        });
        Closed { automaton, model }
    }

    fn state(&self, values: &[i32]) -> State {
        let (locations, slots) = values.split_at(self.model.processes.len() - 1);
        let locations = locations.iter().map(|&location| location as usize).chain([0]).collect();
        State { locations, slots: slots.to_vec(), clocks: Vec::new() }
    }

    fn steps(&self, state: &State) -> Result<Vec<Step>> {
        Plain::new(&self.model, 1).steps(state).map_err(|fault| Stop::of(&self.model, &fault))
    }

    fn is_given(&self, step: &Step) -> bool {
        step.parts[0].process == self.model.processes.len() - 1
    }

    fn is_input(&self, step: &Step) -> bool {
        self.is_given(step) || self.automaton.environment.contains(&step.parts[0].process)
    }

    fn is_quiescent(&self, steps: &[Step]) -> bool {
        steps.iter().all(|step| {
            let edge = &self.model.processes[step.parts[0].process].edges[step.parts[0].edge];
            self.is_input(step) || edge.task.as_deref() == Some(OPTIONAL_TASK)
        })
    }

    fn shows(&self, step: &Step, seen: &Seen) -> bool {
        let visible = step.label.as_ref().filter(|(channel, _)| {
            visible_channel(&self.model, &self.model.channels[*channel].name) == Some(*channel)
        });
        match (visible, seen) {
            (None, Seen::Nothing) => true,
            (Some((channel, arguments)), Seen::Action(label, _)) => {
                (&self.model.channels[*channel].name, arguments) == (&label.name, &label.arguments)
                    && self.is_input(step) == label.input
                    && (!self.is_given(step) || step.parts.len() > 1)
            }
            _ => false,
        }
    }
}

pub(crate) fn disagreement(model: &Model) -> Box<Stop> {
    let error = Diagnostic::error(None, "a counterexample could not be replayed on the plain semantics");
    Stop::broken(model, error.help("this is a bug in wireproof; please report it with the model"))
}

/// The events of `run`, once the implementation has been seen to make it.
pub(crate) fn perform(automaton: &Automaton, run: &Run) -> Result<Vec<Event>> {
    let closed = Closed::new(automaton, run, |input| automaton.free_inputs.contains(input));
    let (model, mut state) = (&closed.model, closed.state(&run.start));
    if Plain::new(model, 1).start(state.locations.clone()).ok().flatten().as_ref() != Some(&state) {
        return Err(disagreement(model));
    }
    let mut events = Vec::new();
    for (seen, values) in &run.steps {
        let (steps, next, mut event) = (closed.steps(&state)?, closed.state(values), seen.event());
        let step = steps.iter().find(|step| closed.shows(step, seen) && step.target.as_ref() == Ok(&next));
        match (seen, step) {
            (Seen::Quiet, _) if closed.is_quiescent(&steps) && next == state => {}
            (Seen::Nothing, Some(step)) => {
                let process = &model.processes[step.parts[0].process];
                event.text = match &step.label {
                    Some((channel, arguments)) => {
                        (event.name, event.arguments) =
                            (model.channels[*channel].name.clone(), arguments.clone());
                        format!("{}: {}", process.name, spell(&model.channels[*channel], arguments))
                    }
                    None => format!(
                        "{}: to {}",
                        process.name, process.locations[next.locations[step.parts[0].process]].name
                    ),
                };
            }
            (_, Some(_)) => {}
            (_, None) => return Err(disagreement(model)),
        }
        event.text = event.text.replace(&format!("{JOINED}."), "");
        events.push(event);
        state = next;
    }
    Ok(events)
}

/// Whether the trace of `run` is seen to be one of the specification's. This is a second opinion after
/// the subset construction, and is given up once it has taken [`MAX_STATES`].
pub(crate) fn accepts(specification: &Automaton, run: &Run) -> Result<bool> {
    let closed = Closed::new(specification, run, |_| true);
    let trace: Vec<&Seen> = run.trace().collect();
    let plain = Plain::new(&closed.model, 1);
    let starts = specification.program.initial_states().map(|values| closed.state(&values).locations);
    let mut states: Vec<State> =
        starts.filter_map(|locations| plain.start(locations).ok().flatten()).collect();
    let mut visited = 0;
    for seen in trace {
        let (mut closure, mut after) = (HashSet::new(), Vec::new());
        while let Some(state) = states.pop() {
            if closure.contains(&state) {
                continue;
            }
            visited += 1;
            if visited > MAX_STATES {
                return Ok(false);
            }
            let steps = closed.steps(&state)?;
            if *seen == Seen::Quiet && closed.is_quiescent(&steps) {
                after.push(state.clone());
            }
            for step in steps {
                let hidden = closed.shows(&step, &Seen::Nothing);
                if hidden || closed.shows(&step, seen) {
                    let target = step.target.map_err(|fault| Stop::of(&closed.model, &fault))?;
                    if hidden { states.push(target) } else { after.push(target) }
                }
            }
            closure.insert(state);
        }
        states = after;
    }
    Ok(!states.is_empty())
}
