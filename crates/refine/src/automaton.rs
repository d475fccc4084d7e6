//! An open model, compiled for the searches. It is built once and shared by the threads.

use std::collections::BTreeSet;
use std::ops::Range as Processes;

use wireproof_base::Diagnostic;
use wireproof_engine::store::Packer;
use wireproof_engine::{Options, Program};
use wireproof_lang::model::{ChannelKind, Direction, Edge, Expr, Listener, Model, Process, Range, Root};

use crate::limits::{Result, Stop};
use crate::reduction::{Groups, specialise};

/// The steps of this task need never be taken, so they do not keep a state from being quiescent.
pub(crate) const OPTIONAL_TASK: &str = "optional";
/// The most inputs that are tried in each state when no environment gives them.
const MAX_FREE_INPUTS: u64 = 1 << 16;

/// What the searches ask about one of the program's rules.
#[derive(Clone, Copy)]
pub(crate) struct Role {
    pub process: u32,
    pub group: u32,
    /// It is the system's own, and will be taken unless something disables it.
    pub due: bool,
    pub of_environment: bool,
}

pub(crate) struct Automaton {
    /// As the user wrote it. Counterexamples are replayed on this.
    pub model: Model,
    pub environment: Processes<usize>,
    pub program: Program,
    pub packer: Packer,
    pub groups: Groups,
    pub roles: Vec<Role>,
    /// By channel: the processes that are not plainly input-enabled, with the actions that they must take.
    pub obliged: Vec<Vec<(u32, Listener)>>,
    /// The inputs that nobody sends, as channel and arguments. All are offered in every state.
    pub free_inputs: Vec<(usize, Vec<i32>)>,
}

/// The error for a model that traces cannot describe.
pub(crate) fn clock_error(model: &Model) -> Option<Diagnostic> {
    let clock = model.clocks.first()?;
    let message = format!("`{}` is a clock, and traces have no time in them", clock.name);
    let help = "refinement and observers work on automata without clocks; `check` verifies timed ones";
    Some(Diagnostic::error(clock.span, message).help(help))
}

impl Automaton {
    /// `environment` is those of the model's processes that give the inputs, or `None` for a specification,
    /// which is given the implementation's.
    pub fn new(mut model: Model, environment: Option<Processes<usize>>) -> Result<Automaton> {
        clock_error(&model).map_or(Ok(()), |error| Err(Stop::broken(&model, error)))?;
        if let Some(observer) = model.observers.first().map(|observer| &model.processes[observer.process]) {
            let message = format!("`{}` is an observer, and an automaton is needed here", observer.template);
            return Err(Stop::broken(&model, Diagnostic::error(observer.span, message)));
        }
        hide_handshakes(&mut model)?;
        let mut runnable = specialise(&model);
        let groups = Groups::new(&runnable);
        let mut obliged = vec![Vec::new(); model.channels.len()];
        for (index, process) in model.processes.iter().enumerate() {
            for listener in process.listens.iter().filter(|listener| !always_takes(process, listener)) {
                obliged[listener.channel].push((index as u32, listener.clone()));
            }
        }
        // The engine would make a sender wait for a listener. Here that step is made, and then reported.
        runnable.processes.iter_mut().for_each(|process| process.listens.clear());
        let program = Program::compile(&runnable, Options { open: true, ..Options::default() })
            .map_err(|error| Stop::broken(&model, error))?;
        let memory = program.memory();
        let positions = memory.ranges.iter().copied().zip(memory.initial.iter().copied());
        let packer = Packer::new(positions.take(memory.state_size()));
        let free_inputs = environment.as_ref().map(|own| free_inputs(&model, &groups, own)).transpose()?;
        let (environment, free_inputs) = (environment.unwrap_or_default(), free_inputs.unwrap_or_default());
        let roles = program.network().rules.iter().map(|rule| {
            let earlier: usize = runnable.processes[..rule.process].iter().map(|one| one.edges.len()).sum();
            let task = runnable.processes[rule.process].edges[rule.edge].task.as_deref();
            let of_environment = environment.contains(&rule.process);
            let due = !of_environment && task != Some(OPTIONAL_TASK);
            Role { process: rule.process as u32, group: (earlier + rule.edge) as u32, due, of_environment }
        });
        let roles = roles.collect();
        Ok(Automaton { model, environment, program, packer, groups, roles, obliged, free_inputs })
    }

    /// Whether its form alone shows that it never refuses an input.
    pub fn is_plainly_input_enabled(&self) -> bool {
        self.obliged.iter().all(Vec::is_empty)
    }

    pub fn channel(&self, name: &str) -> Option<usize> {
        visible_channel(&self.model, name)
    }
}

pub(crate) fn visible_channel(model: &Model, name: &str) -> Option<usize> {
    let mut channels = model.channels.iter();
    channels.position(|one| one.name == name && !one.hidden && one.kind != ChannelKind::Internal)
}

/// A channel, unlike an action, is visible only if no process receives on it.
fn hide_handshakes(model: &mut Model) -> Result<()> {
    let edges = model.processes.iter().flat_map(|process| &process.edges);
    let ends: BTreeSet<_> =
        edges.filter_map(|edge| edge.sync.as_ref()).map(|s| (s.channel, s.direction)).collect();
    for index in 0..model.channels.len() {
        let channel = &mut model.channels[index];
        let received = channel.kind != ChannelKind::Action && ends.contains(&(index, Direction::Receive));
        channel.hidden |= received || channel.kind == ChannelKind::Event;
        if received && !ends.contains(&(index, Direction::Send)) {
            let error = Diagnostic::error(
                channel.span,
                format!("nothing sends on the channel `{}`", channel.name),
            )
            .help("an input from outside must be an action: use it in an `input` rule without declaring it");
            return Err(Stop::broken(model, error));
        }
    }
    Ok(())
}

/// Whether in each location some edge without a guard takes all of these actions.
fn always_takes(process: &Process, listener: &Listener) -> bool {
    let takes_all = |edge: &Edge| {
        let Some(sync) = edge.sync.as_ref().filter(|sync| sync.channel == listener.channel) else {
            return false;
        };
        let (mut used, binders) = (BTreeSet::new(), edge.binders.iter().map(|one| one.ty.size()).sum());
        let covers = |(argument, wanted): (&Expr, &Range)| match argument {
            Expr::Load(place) if place.root == Root::Local && place.indices.is_empty() => {
                let range = edge.locals[place.offset];
                (0..binders).contains(&place.offset)
                    && used.insert(place.offset)
                    && range.contains(wanted.min)
                    && range.contains(wanted.max)
            }
            other => other.known().map(Range::single) == Some(*wanted),
        };
        sync.direction == Direction::Receive
            && edge.guard.iter().all(|condition| condition.test == Expr::Constant(1))
            && sync.arguments.iter().zip(&listener.arguments).all(covers)
    };
    (0..process.locations.len())
        .all(|location| process.edges.iter().any(|edge| edge.source == location && takes_all(edge)))
}

/// The visible inputs that no part sends, of the actions that the environment leaves alone.
fn free_inputs(
    model: &Model,
    groups: &Groups,
    environment: &Processes<usize>,
) -> Result<Vec<(usize, Vec<i32>)>> {
    let sent =
        || groups.list.iter().filter(|group| !group.receives).filter_map(|group| group.pattern.as_ref());
    let mut inputs = BTreeSet::new();
    let signature: Vec<Listener> = model
        .processes
        .iter()
        .enumerate()
        .filter(|(index, _)| !environment.contains(index))
        .flat_map(|(_, one)| one.listens.clone())
        .collect();
    for Listener { channel, arguments } in signature {
        let declared = &model.channels[channel];
        let senders: Vec<_> = sent().filter(|pattern| pattern.channel == channel).collect();
        let count = arguments.iter().fold(1u64, |count, range| count.saturating_mul(range.count()));
        let mut given = groups.list.iter().filter(|one| environment.contains(&one.process) && !one.receives);
        if declared.hidden || given.any(|one| one.pattern.as_ref().is_some_and(|p| p.channel == channel)) {
            continue;
        }
        if count + inputs.len() as u64 > MAX_FREE_INPUTS {
            let message = format!("the input `{}` has over {MAX_FREE_INPUTS} values to try", declared.name);
            let help = "declare an `automaton Environment` whose outputs are the inputs that can happen";
            return Err(Stop::broken(model, Diagnostic::error(declared.span, message).help(help)));
        }
        for mut rest in 0..count {
            let digit = |range: &Range| {
                let value = i64::from(range.min) + (rest % range.count()) as i64;
                rest /= range.count();
                value as i32
            };
            let values: Vec<i32> = arguments.iter().map(digit).collect();
            if !senders.iter().any(|sender| sender.matches(&declared.name, &values)) {
                inputs.insert((channel, values));
            }
        }
    }
    Ok(inputs.into_iter().collect())
}
