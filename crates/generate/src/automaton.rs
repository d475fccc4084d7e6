//! The subject of a model as tables: for each discrete state, what it can send, and how it takes each input.
//!
//! The tables are filled from the engine's successor function as states are met, with every clause binding.
//! The planner, the device and the check of refinement all read them, for the model and for its mutants.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use wireproof_base::Diagnostic;
use wireproof_engine::{Anywhere, Constraint, Label, Move, Moves, Options, Program, Reset, Stepper};
use wireproof_judge::Specification;
use wireproof_lang::model::{Edge, Model};

use crate::Result;
use crate::form::{Form, Message, Slot, forms};

const MAX_INPUTS: usize = 1 << 14;

/// A process, and one of its edges.
pub(crate) type EdgeId = (usize, usize);

/// The edges that one rule gives: one for each location in which it applies. By default there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Edges {
    pub process: usize,
    pub first: usize,
    pub count: usize,
}

impl Edges {
    pub fn hold(self, (process, edge): EdgeId) -> bool {
        process == self.process && (self.first..self.first + self.count).contains(&edge)
    }
}

/// A fault of a rule that the model's language cannot express.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quirk {
    Silent(Edges),
    Doubled(Edges),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Transition {
    pub edge: EdgeId,
    /// What goes on the wire, in order.
    pub sends: Vec<Message>,
    pub guard: Vec<Constraint>,
    pub resets: Vec<Reset>,
    pub target: Vec<i32>,
}

/// A discrete state.
#[derive(Debug)]
pub(crate) struct Node {
    pub id: u32,
    pub slots: Vec<i32>,
    pub deadlines: Vec<Constraint>,
    pub urgent: bool,
    /// Its outputs and hidden steps.
    pub own: Vec<Transition>,
    reactions: OnceLock<Result<Reactions>>,
}

/// How a state takes inputs. Many have the same effect, which is listed once.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Reactions {
    /// For each of [`Automaton::inputs`], its position in `effects`.
    pub of: Vec<u32>,
    pub effects: Vec<Vec<Transition>>,
}

/// The automaton that a model binds to the wire.
pub struct Automaton {
    pub(crate) specification: Arc<Specification>,
    pub(crate) forms: Arc<[Form]>,
    /// Every message that it can be sent.
    pub(crate) inputs: Arc<[Message]>,
    /// There are too many to list, and `inputs` has only some.
    pub(crate) sampled: bool,
    program: Program,
    quirk: Option<Quirk>,
    nodes: Mutex<HashMap<Vec<i32>, Arc<Node>>>,
    count: AtomicU32,
}

impl Transition {
    /// Whether it leaves the state and the clocks as they are.
    pub fn is_idle(&self, from: &Node) -> bool {
        self.target == from.slots && self.resets.is_empty()
    }
}

impl Automaton {
    pub fn new(specification: Specification) -> Result<Automaton> {
        let forms = forms(&specification);
        let all = inputs(&specification, &forms, false);
        let sampled = all.is_none() || forms.iter().flat_map(|form| &form.slots).any(Slot::is_sampled);
        let inputs = all.or_else(|| inputs(&specification, &forms, true)).ok_or_else(|| {
            Diagnostic::error(None, format!("the subject has over {MAX_INPUTS} different inputs"))
                .help("bind a test of a field, which has two values, in place of the field")
        })?;
        let program = compile(specification.model())?;
        let (specification, forms, inputs) = (Arc::new(specification), forms.into(), inputs.into());
        Ok(Automaton {
            specification,
            forms,
            inputs,
            sampled,
            program,
            quirk: None,
            nodes: Mutex::default(),
            count: 0.into(),
        })
    }

    /// Another model with the same variables and actions, on the same wire.
    pub(crate) fn variant(&self, model: &Model, quirk: Option<Quirk>) -> Result<Automaton> {
        let (specification, forms, inputs) =
            (self.specification.clone(), self.forms.clone(), self.inputs.clone());
        let (program, sampled) = (compile(model)?, self.sampled);
        Ok(Automaton {
            specification,
            forms,
            inputs,
            sampled,
            program,
            quirk,
            nodes: Mutex::default(),
            count: 0.into(),
        })
    }

    pub fn specification(&self) -> &Specification {
        &self.specification
    }

    pub(crate) fn model(&self) -> &Model {
        self.specification.model()
    }

    pub(crate) fn edge(&self, (process, edge): EdgeId) -> &Edge {
        &self.model().processes[process].edges[edge]
    }

    /// The model's unit of time, in microseconds.
    pub(crate) fn unit(&self) -> i64 {
        self.specification.unit().as_micros().clamp(1, 1 << 30) as i64
    }

    pub(crate) fn initial(&self) -> Vec<i32> {
        Stepper::new(&self.program).state().to_vec()
    }

    pub(crate) fn node(&self, slots: &[i32]) -> Result<Arc<Node>> {
        let nodes = || self.nodes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(node) = nodes().get(slots) {
            return Ok(node.clone());
        }
        let (mut stepper, mut moves) = (Stepper::new(&self.program), Moves::default());
        stepper.load(slots);
        let invariant = stepper.invariant().map_err(|fault| fault.diagnostic())?;
        let deadlines = invariant.unwrap_or_default().to_vec();
        let urgent = stepper.is_urgent().map_err(|fault| fault.diagnostic())?;
        stepper.moves(&mut moves, &mut Anywhere).map_err(|fault| fault.diagnostic())?;
        let mut own = Vec::new();
        for &of in moves.list() {
            let sends = match moves.label(of).filter(|label| self.program.is_visible(*label)) {
                None => Vec::new(),
                // The judge follows no output that the wire does not show.
                Some(label) => match self.message(label) {
                    Some(message) => vec![message],
                    None => continue,
                },
            };
            let Some(transition) = self.take(&mut stepper, &moves, of, true) else { continue };
            let sends = match self.quirk {
                Some(Quirk::Silent(edges)) if edges.hold(transition.edge) => Vec::new(),
                Some(Quirk::Doubled(edges)) if edges.hold(transition.edge) => [&sends[..], &sends].concat(),
                _ => sends,
            };
            own.push(Transition { sends, ..transition });
        }
        own.dedup();
        let id = self.count.fetch_add(1, Ordering::Relaxed);
        let node = Node { id, slots: slots.to_vec(), deadlines, urgent, own, reactions: OnceLock::new() };
        Ok(nodes().entry(slots.to_vec()).or_insert(Arc::new(node)).clone())
    }

    fn message(&self, label: Label) -> Option<Message> {
        let mut outgoing = self.forms.iter().enumerate().filter(|(_, form)| form.outgoing);
        outgoing.find_map(|(at, form)| {
            Some(Message { form: at, values: form.values(label.channel, label.arguments)? })
        })
    }

    /// A move that faults is left out, as one that the clocks forbid may do. `check` reports real faults.
    fn take(&self, stepper: &mut Stepper, moves: &Moves, of: Move, chosen: bool) -> Option<Transition> {
        let rule = &self.program.network().rules[moves.rules(of).next()?];
        let mut guard = moves.guard(of).to_vec();
        let fired = stepper.fire(moves, of).is_ok();
        let (resets, target) = (stepper.resets().to_vec(), stepper.state().to_vec());
        let invariant = fired.then(|| stepper.invariant().ok().flatten()).flatten();
        let allowed = invariant.is_some();
        if chosen {
            guard.extend(invariant.into_iter().flatten().map(|bound| bound.before(&resets)));
        }
        stepper.undo();
        allowed.then_some(Transition {
            edge: (rule.process, rule.edge),
            sends: Vec::new(),
            guard,
            resets,
            target,
        })
    }

    fn receiving(
        &self,
        stepper: &mut Stepper,
        labels: impl Iterator<Item = (usize, Vec<i32>)>,
    ) -> Result<Vec<Transition>> {
        let (mut moves, mut taken) = (Moves::default(), Vec::new());
        for (channel, arguments) in labels {
            stepper
                .receiving(Label { channel, arguments: &arguments }, &mut moves)
                .map_err(|fault| fault.diagnostic())?;
            taken.extend(moves.list().iter().filter_map(|&of| self.take(stepper, &moves, of, false)));
        }
        Ok(taken)
    }

    /// The ways in which a state takes any one of these actions.
    pub(crate) fn receive(
        &self,
        node: &Node,
        labels: impl Iterator<Item = (usize, Vec<i32>)>,
    ) -> Result<Vec<Transition>> {
        let mut stepper = Stepper::new(&self.program);
        stepper.load(&node.slots);
        self.receiving(&mut stepper, labels)
    }

    /// Whether an edge can send any of these actions from a state, whatever the clocks are.
    pub(crate) fn can_send(
        &self,
        slots: &[i32],
        edge: EdgeId,
        mut labels: impl Iterator<Item = (usize, Vec<i32>)>,
    ) -> bool {
        let (mut stepper, mut moves) = (Stepper::new(&self.program), Moves::default());
        stepper.load(slots);
        let is_it = |rule: usize| {
            (self.program.network().rules[rule].process, self.program.network().rules[rule].edge) == edge
        };
        labels.any(|(channel, arguments)| {
            stepper.sending(Label { channel, arguments: &arguments }, &mut moves).is_ok()
                && moves.list().iter().any(|&of| moves.rules(of).any(is_it))
        })
    }

    pub(crate) fn reactions<'n>(&self, node: &'n Node) -> Result<&'n Reactions> {
        let fill = || {
            let mut stepper = Stepper::new(&self.program);
            stepper.load(&node.slots);
            let mut reactions = Reactions { of: Vec::new(), effects: Vec::new() };
            for input in self.inputs.iter() {
                let effect = self.receiving(&mut stepper, self.forms[input.form].labels(&input.values))?;
                let known = reactions.effects.iter().position(|known| *known == effect);
                reactions.of.push(known.unwrap_or(reactions.effects.len()) as u32);
                reactions.effects.extend(known.is_none().then_some(effect));
            }
            Ok(reactions)
        };
        node.reactions.get_or_init(fill).as_ref().map_err(Clone::clone)
    }

    /// The state with its numbered values in their standard order.
    pub(crate) fn canonical(&self, slots: &[i32]) -> Vec<i32> {
        let mut slots = slots.to_vec();
        self.specification.renumber(&mut slots);
        slots
    }
}

fn compile(model: &Model) -> Result<Program> {
    Program::compile(model, Options { open: true, ..Options::default() })
}

fn inputs(specification: &Specification, forms: &[Form], few: bool) -> Option<Vec<Message>> {
    let mut inputs = Vec::new();
    for (at, form) in forms.iter().enumerate().filter(|(_, form)| !form.outgoing) {
        let mut all = vec![Vec::new()];
        for choices in form.slots.iter().map(|slot| slot.choices(specification, few)) {
            if inputs.len() + all.len() * choices.len() > MAX_INPUTS {
                return None;
            }
            all = all
                .iter()
                .flat_map(|start| choices.iter().map(move |&next| [&start[..], &[next]].concat()))
                .collect();
        }
        inputs.extend(all.into_iter().map(|values| Message { form: at, values }));
    }
    Some(inputs)
}
