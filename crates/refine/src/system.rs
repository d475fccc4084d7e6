//! The states and steps of an automaton, found as they are asked for and then remembered.

use std::ops::Range;

use wireproof_base::Diagnostic;
use wireproof_engine::store::{Table, hash};
use wireproof_engine::{Anywhere, Fault, Move, Moves, Stepper};

use crate::automaton::Automaton;
use crate::label::{HIDDEN, Label, LabelId, Labels, QUIET, spell};
use crate::limits::{Budget, Result, Stop};
use crate::reduction::{Bits, Scratch, Stubborn};

pub(crate) type State = u32;

/// The target of a step that overflows a queue.
pub(crate) const OVERFLOW: State = State::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub label: LabelId,
    pub target: State,
}

/// A labelled transition system. A quiescent state has a step labelled [`QUIET`] to itself.
pub(crate) trait Transitions {
    fn initial(&mut self) -> Result<Vec<State>>;
    /// Where all the steps of `state` lie in [`Transitions::list`].
    fn steps(&mut self, state: State, labels: &mut Labels) -> Result<Range<usize>>;
    /// The steps of a stubborn set of `state`, and whether they are all of its steps.
    fn enough_steps(&mut self, state: State, labels: &mut Labels) -> Result<(Range<usize>, bool)> {
        Ok((self.steps(state, labels)?, true))
    }
    fn list(&self) -> &[Step];
    /// Appends the states after an input.
    fn receive(
        &mut self,
        state: State,
        label: LabelId,
        labels: &mut Labels,
        into: &mut Vec<State>,
    ) -> Result<()>;
    /// Why some step led to [`OVERFLOW`].
    fn overflow(&self) -> Box<Stop>;
    /// The locations and variables of a state, if it has any.
    fn values(&mut self, state: State) -> Vec<i32>;
    fn count(&self) -> usize;
    fn bytes(&self) -> usize;
}

pub(crate) struct System<'a> {
    pub automaton: &'a Automaton,
    stubborn: Option<&'a Stubborn>,
    stepper: Stepper<'a>,
    /// The payload is where a state's steps lie in `steps`: all of them, and a stubborn set of them.
    states: Table,
    /// Each run of steps follows an entry whose target is its length.
    steps: Vec<Step>,
    /// From channel, direction and arguments to a label.
    labels: Table,
    overflow: Option<Box<Fault>>,
    loaded: Option<State>,
    moves: Moves,
    enabled: Vec<(u32, bool)>,
    scratch: Scratch,
    packed: Vec<u32>,
    changed: Vec<u32>,
    key: Vec<u32>,
}

impl<'a> System<'a> {
    pub fn new(automaton: &'a Automaton, stubborn: Option<&'a Stubborn>) -> System<'a> {
        System {
            automaton,
            stubborn,
            stepper: Stepper::new(&automaton.program),
            states: Table::default(),
            steps: Vec::new(),
            labels: Table::default(),
            overflow: None,
            loaded: None,
            moves: Moves::default(),
            enabled: Vec::new(),
            scratch: Scratch::default(),
            packed: Vec::new(),
            changed: Vec::new(),
            key: Vec::new(),
        }
    }

    fn stop(&self, fault: &Fault) -> Box<Stop> {
        Stop::of(&self.automaton.model, fault)
    }

    fn load(&mut self, state: State) {
        if self.loaded.replace(state) != Some(state) {
            self.automaton.packer.read_key(self.states.key(state), &mut self.packed);
            self.automaton.packer.unpack(&self.packed, self.stepper.state_mut());
        }
    }

    /// Numbers the state in `changed`.
    fn store(&mut self) -> Result<State> {
        let packer = &self.automaton.packer;
        if self.states.is_full() || self.steps.len() >= OVERFLOW as usize / 2 {
            return Err(Budget::full());
        }
        self.key.clear();
        packer.write_key(&self.changed, &mut self.key);
        Ok(self.states.insert(hash(&self.key), &self.key, |words| packer.key_length(words)).0)
    }

    /// The state after a move of the loaded one, unless an invariant forbids it.
    fn fire(&mut self, of: Move) -> Result<Option<State>> {
        let fired = self.stepper.fire(&self.moves, of).and_then(|()| Ok(self.stepper.invariant()?.is_some()));
        self.changed.clone_from(&self.packed);
        for position in self.stepper.changes() {
            self.automaton.packer.set(&mut self.changed, position, self.stepper.state()[position as usize]);
        }
        self.stepper.undo();
        match fired {
            Ok(allowed) => allowed.then(|| self.store()).transpose(),
            Err(fault) if fault.is_capacity() => {
                self.overflow = Some(fault);
                Ok(Some(OVERFLOW))
            }
            Err(fault) => Err(self.stop(&fault)),
        }
    }

    fn label(&mut self, of: Move, input: bool, labels: &mut Labels) -> LabelId {
        let automaton = self.automaton;
        let Some(label) = self.moves.label(of).filter(|&label| automaton.program.is_visible(label)) else {
            return HIDDEN;
        };
        self.key.clear();
        self.key.extend([label.arguments.len() as u32, label.channel as u32 * 2 + u32::from(input)]);
        self.key.extend(label.arguments.iter().map(|&value| value as u32));
        let (entry, new) = self.labels.insert(hash(&self.key), &self.key, |words| 2 + words[0] as usize);
        if new {
            let (channel, arguments) = (&automaton.model.channels[label.channel], label.arguments);
            let label = Label { name: channel.name.clone(), arguments: arguments.to_vec(), input };
            self.labels.set_payload(entry, [labels.number(label, || spell(channel, arguments)), 0]);
        }
        self.labels.payload(entry)[0]
    }

    /// Reports a process that should take part in an action, and is not among those that do.
    fn check_taken(&self, action: wireproof_engine::Label, takes_part: impl Fn(u32) -> bool) -> Result<()> {
        let model = &self.automaton.model;
        for (process, listener) in &self.automaton.obliged[action.channel] {
            let mut pairs = listener.arguments.iter().zip(action.arguments);
            if pairs.all(|(range, &value)| range.contains(value)) && !takes_part(*process) {
                let (index, state) = (*process as usize, self.stepper.state());
                let (process, slots) = (&model.processes[index], &state[model.processes.len()..]);
                let location = &process.locations[state[index] as usize].name;
                let variables = model.variables.iter().filter(|variable| variable.owner == Some(index));
                let facts: Vec<String> = (process.locations.len() > 1)
                    .then(|| format!("it is in {location}"))
                    .into_iter()
                    .chain(variables.map(|one| format!("{} = {}", one.name, one.ty.show(&slots[one.slot..]))))
                    .collect();
                let action = spell(&model.channels[action.channel], action.arguments);
                let message = format!("`{}` is not input-enabled: it refuses {action}", process.name);
                let when = if facts.is_empty() {
                    "at once".to_owned()
                } else {
                    format!("when {}", facts.join(", "))
                };
                let help =
                    format!("this happens {when}; add an input rule for that case, if only to ignore it");
                return Err(Stop::broken(model, Diagnostic::error(process.span, message).help(help)));
            }
        }
        Ok(())
    }

    fn check_move(&self, of: Move) -> Result<()> {
        let takes_part =
            |process| self.moves.rules(of).any(|rule| self.automaton.roles[rule].process == process);
        self.moves.label(of).map_or(Ok(()), |action| self.check_taken(action, takes_part))
    }

    fn starter(&self, of: Move) -> crate::automaton::Role {
        self.automaton.roles[self.moves.rules(of).next().expect("a move has a rule")]
    }

    fn list_moves(&mut self, state: State) -> Result<()> {
        self.load(state);
        self.stepper.moves(&mut self.moves, &mut Anywhere).map_err(|fault| self.stop(&fault))
    }

    /// Lists the moves in which the loaded state takes an input.
    fn list_receipts(&mut self, channel: usize, arguments: &[i32]) -> Result<()> {
        let action = wireproof_engine::Label { channel, arguments };
        self.stepper.receiving(action, &mut self.moves).map_err(|fault| self.stop(&fault))?;
        if self.moves.list().is_empty() {
            self.check_taken(action, |_| false)?;
        }
        self.moves.list().iter().try_for_each(|&of| self.check_move(of))
    }

    /// Appends the steps of the listed moves whose groups are `among` these, and says whether one is due.
    fn take(&mut self, among: Option<&Bits>, inputs: bool, labels: &mut Labels) -> Result<bool> {
        let mut busy = false;
        for index in 0..self.moves.list().len() {
            let of = self.moves.list()[index];
            let role = self.starter(of);
            if among.is_none_or(|among| among.contains(role.group as usize)) {
                self.check_move(of)?;
                if let Some(target) = self.fire(of)? {
                    let label = self.label(of, inputs || role.of_environment, labels);
                    self.steps.push(Step { label, target });
                    busy |= role.due;
                }
            }
        }
        Ok(busy)
    }

    fn run_at(&self, start: u32) -> Range<usize> {
        start as usize..start as usize + self.steps[start as usize - 1].target as usize
    }

    /// Records the steps of the listed moves, and gives their start.
    fn record(&mut self, state: State, among: Option<&Bits>, labels: &mut Labels) -> Result<u32> {
        self.steps.push(Step { label: HIDDEN, target: 0 });
        let start = self.steps.len();
        if !self.take(among, false, labels)? {
            self.steps.push(Step { label: QUIET, target: state });
        }
        for (channel, arguments) in &self.automaton.free_inputs {
            self.list_receipts(*channel, arguments)?;
            self.take(None, true, labels)?;
        }
        self.steps[start - 1].target = (self.steps.len() - start) as u32;
        Ok(start as u32)
    }

    /// Appends the states after the hidden steps of these groups. They are not remembered.
    pub fn hidden_steps(&mut self, state: State, among: &Bits, into: &mut Vec<State>) -> Result<()> {
        self.load(state);
        self.stepper.hidden_moves(&mut self.moves).map_err(|fault| self.stop(&fault))?;
        self.targets(Some(among), into)
    }

    /// Appends the states after an output.
    pub fn send(
        &mut self,
        state: State,
        action: wireproof_engine::Label,
        into: &mut Vec<State>,
    ) -> Result<()> {
        self.load(state);
        self.stepper.sending(action, &mut self.moves).map_err(|fault| self.stop(&fault))?;
        self.targets(None, into)
    }

    fn targets(&mut self, among: Option<&Bits>, into: &mut Vec<State>) -> Result<()> {
        for index in 0..self.moves.list().len() {
            let of = self.moves.list()[index];
            if among.is_none_or(|among| among.contains(self.starter(of).group as usize)) {
                into.extend(self.fire(of)?);
            }
        }
        Ok(())
    }
}

impl Transitions for System<'_> {
    fn initial(&mut self) -> Result<Vec<State>> {
        let mut states = Vec::new();
        for values in self.automaton.program.initial_states() {
            self.loaded = None;
            self.stepper.load(&values);
            if self.stepper.invariant().map(|asked| asked.is_some()).map_err(|fault| self.stop(&fault))? {
                self.automaton.packer.pack(&values, &mut self.changed);
                states.push(self.store()?);
            }
        }
        if states.is_empty() {
            let error =
                Diagnostic::error(None, "the initial state breaks an invariant, so there are no traces");
            return Err(Stop::broken(&self.automaton.model, error));
        }
        Ok(states)
    }

    fn steps(&mut self, state: State, labels: &mut Labels) -> Result<Range<usize>> {
        let [mut all, enough] = self.states.payload(state);
        if all == 0 {
            self.list_moves(state)?;
            all = self.record(state, None, labels)?;
            self.states.set_payload(state, [all, enough]);
        }
        Ok(self.run_at(all))
    }

    fn enough_steps(&mut self, state: State, labels: &mut Labels) -> Result<(Range<usize>, bool)> {
        let Some(stubborn) = self.stubborn else { return Ok((self.steps(state, labels)?, true)) };
        let [mut all, mut enough] = self.states.payload(state);
        if enough == 0 {
            self.list_moves(state)?;
            let (mut enabled, mut scratch) =
                (std::mem::take(&mut self.enabled), std::mem::take(&mut self.scratch));
            enabled.clear();
            enabled.extend(
                self.moves.list().iter().map(|&of| self.starter(of)).map(|role| (role.group, role.due)),
            );
            let chosen = stubborn.choose(self.stepper.state(), &enabled, &mut scratch);
            enough = self.record(state, chosen, labels)?;
            all = if chosen.is_none() { enough } else { all };
            (self.enabled, self.scratch) = (enabled, scratch);
            self.states.set_payload(state, [all, enough]);
        }
        Ok((self.run_at(enough), enough == all))
    }

    #[inline]
    fn list(&self) -> &[Step] {
        &self.steps
    }

    fn receive(
        &mut self,
        state: State,
        label: LabelId,
        labels: &mut Labels,
        into: &mut Vec<State>,
    ) -> Result<()> {
        let label = labels.get(label);
        let Some(channel) = self.automaton.channel(&label.name) else { return Ok(()) };
        self.load(state);
        self.list_receipts(channel, &label.arguments)?;
        self.targets(None, into)
    }

    fn overflow(&self) -> Box<Stop> {
        self.stop(self.overflow.as_ref().expect("a step has overflowed"))
    }

    fn values(&mut self, state: State) -> Vec<i32> {
        self.load(state);
        self.stepper.state().to_vec()
    }

    fn count(&self) -> usize {
        self.states.count()
    }

    fn bytes(&self) -> usize {
        self.states.bytes() + size_of_val(&self.steps[..])
    }
}
