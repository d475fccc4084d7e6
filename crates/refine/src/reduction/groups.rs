//! A model's edges, each with what it needs and touches.

use wireproof_lang::model::{ChannelKind, Direction, Edge, Expr, LocationKind, Model, Range, Root};

use super::Bits;
use super::access::{Access, CHANGE, Cells, Frame, PEEK, READ, WRITE, Walker};

/// The most copies made of one edge.
const MAX_COPIES: u64 = 512;
/// The tables between groups are quadratic, so a model with more edges is searched without them.
const MAX_GROUPS: usize = 4096;

fn binders(edge: &Edge) -> &[Range] {
    &edge.locals[..edge.binders.iter().map(|binder| binder.ty.size()).sum()]
}

/// Gives each edge one copy for every value of the binders that choose among variables, such as a port.
/// The behaviour stays the same, but each copy touches less.
pub(crate) fn specialise(model: &Model) -> Model {
    let (cells, mut specialised) = (Cells::new(model), model.clone());
    for process in &mut specialised.processes {
        process.edges = process.edges.iter().flat_map(|edge| copies(model, &cells, edge)).collect();
    }
    specialised
}

fn copies(model: &Model, cells: &Cells, edge: &Edge) -> Vec<Edge> {
    let (mut walker, frame) = (Walker::new(model, cells), Frame::new(binders(edge)));
    edge.guard.iter().for_each(|condition| walker.expr(&condition.test, &frame));
    walker.statements(&edge.update, &frame);
    let (mut copies, mut slot) = (vec![edge.clone()], 0);
    for binder in &edge.binders {
        let wanted = walker.subscripts.contains(&slot) && binder.ty.range().is_some();
        if wanted && copies.len() as u64 * edge.locals[slot].count() <= MAX_COPIES {
            let narrow = |copy: &Edge, value| {
                let mut copy = copy.clone();
                copy.locals[slot] = Range::single(value);
                copy
            };
            let values = || edge.locals[slot].values();
            copies = copies.iter().flat_map(|copy| values().map(|value| narrow(copy, value))).collect();
        }
        slot += binder.ty.size();
    }
    copies.retain(|copy| {
        let frame = Frame::new(binders(copy));
        let uncited = copy.guard.iter().filter(|condition| condition.clause.is_none());
        uncited.map_while(|condition| frame.value(&condition.test, None)).all(|value| value != 0)
    });
    copies
}

/// The actions that an edge can take part in.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub channel: usize,
    pub name: String,
    arguments: Vec<Range>,
}

impl Pattern {
    pub(super) fn overlaps(&self, other: &Pattern) -> bool {
        let meet = |(a, b): (&Range, &Range)| a.min <= b.max && b.min <= a.max;
        self.name == other.name && self.arguments.iter().zip(&other.arguments).all(meet)
    }

    pub fn matches(&self, name: &str, arguments: &[i32]) -> bool {
        self.name == name && self.arguments.iter().zip(arguments).all(|(range, &value)| range.contains(value))
    }
}

/// The steps that one edge starts, with the edges that join it; or, for a receiving edge, its own share.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub process: usize,
    pub source: usize,
    pub receives: bool,
    pub visible: bool,
    pub pattern: Option<Pattern>,
    /// The length slots of the queues that must hold at least so many elements.
    pub(super) needs: Vec<(usize, i32)>,
    pub(super) guard: Access,
    pub(super) whole: Access,
}

pub(crate) struct Groups {
    /// One for each edge, process by process.
    pub list: Vec<Group>,
    /// Whether the groups tell all the ways in which steps affect each other, and are few enough to use.
    pub decisive: bool,
    pub(super) cells: Cells,
}

impl Groups {
    pub fn new(model: &Model) -> Groups {
        let cells = Cells::new(model);
        let edges =
            model.processes.iter().enumerate().flat_map(|(p, one)| one.edges.iter().map(move |e| (p, e)));
        let mut list: Vec<Group> = edges.map(|(process, edge)| group(model, &cells, process, edge)).collect();
        let locations = || model.processes.iter().flat_map(|process| &process.locations);
        let decisive = list.len() <= MAX_GROUPS
            && model.vectors.is_empty()
            && locations().all(|at| at.kind != LocationKind::Committed && at.invariant.body.is_empty())
            && model.processes.iter().all(|process| process.priority == 0)
            && model.channels.iter().all(|channel| channel.priorities.is_empty());
        let receivers: Vec<Group> = list.iter().filter(|group| decisive && group.receives).cloned().collect();
        for sender in list.iter_mut().filter(|group| !group.receives) {
            for receiver in &receivers {
                if let (Some(sent), Some(taken)) = (&sender.pattern, &receiver.pattern)
                    && sent.channel == taken.channel
                    && sent.overlaps(taken)
                {
                    sender.guard.merge(&receiver.guard);
                    sender.whole.merge(&receiver.whole);
                }
            }
        }
        Groups { list, decisive, cells }
    }

    /// The name of a global variable that some edge can change.
    pub fn changed_global<'m>(&self, model: &'m Model) -> Option<&'m str> {
        let changes = |slot| self.list.iter().any(|group| group.whole.of(slot) & CHANGE != 0);
        let mut globals = model.variables.iter().filter(|variable| variable.owner.is_none());
        globals.find(|one| (one.slot..one.slot + one.ty.size()).any(changes)).map(|one| &*one.name)
    }

    /// The hidden groups that can lead up to this output.
    pub fn cone(&self, name: &str, arguments: &[i32]) -> Bits {
        let sends = |group: &&Group| {
            group.visible
                && !group.receives
                && group.pattern.as_ref().is_some_and(|p| p.matches(name, arguments))
        };
        let (mut cone, mut pending) =
            (Bits::new(self.list.len()), Vec::from_iter(self.list.iter().filter(sends)));
        while let Some(later) = pending.pop() {
            for (index, group) in self.list.iter().enumerate() {
                if !cone.contains(index)
                    && !group.visible
                    && !group.receives
                    && group.whole.feeds(&later.whole)
                {
                    cone.insert(index);
                    pending.push(group);
                }
            }
        }
        cone
    }
}

fn group(model: &Model, cells: &Cells, process: usize, edge: &Edge) -> Group {
    let (mut walker, frame) = (Walker::new(model, cells), Frame::new(binders(edge)));
    let receives = edge.sync.as_ref().is_some_and(|sync| sync.direction == Direction::Receive);
    let (mut needs, mut leading) = (Vec::new(), true);
    for condition in edge.guard.iter().filter(|condition| frame.value(&condition.test, None).is_none()) {
        // A receiver that is not enabled lets the step go on without it, so its tests decide more than that.
        match least_length(model, cells, &frame, &condition.test).filter(|_| !receives) {
            Some(need) => {
                walker.access.add(need.0, PEEK);
                needs.extend(leading.then_some(need));
            }
            None => {
                walker.expr(&condition.test, &frame);
                leading = false;
            }
        }
    }
    edge.sync.iter().flat_map(|sync| &sync.arguments).for_each(|argument| walker.expr(argument, &frame));
    walker.access.add(cells.location(process), READ);
    let guard = walker.access.clone();
    walker.statements(&edge.update, &frame);
    if edge.source != edge.target {
        walker.access.add(cells.location(process), WRITE);
    }
    let range = |argument: &Expr| match (frame.value(argument, None), argument) {
        (Some(known), _) => Range::single(known),
        (None, Expr::Load(place)) if place.root == Root::Local && place.indices.is_empty() => {
            edge.locals[place.offset]
        }
        _ => Range::ANY,
    };
    let pattern = edge.sync.as_ref().map(|sync| Pattern {
        channel: sync.channel,
        name: model.channels[sync.channel].name.clone(),
        arguments: sync.arguments.iter().map(range).collect(),
    });
    let visible = edge
        .sync
        .as_ref()
        .map(|sync| &model.channels[sync.channel])
        .is_some_and(|channel| !channel.hidden && channel.kind != ChannelKind::Internal);
    Group { process, source: edge.source, receives, visible, pattern, needs, guard, whole: walker.access }
}

/// The length slot and the bound, if `test` says only that a queue holds at least so many elements.
fn least_length(model: &Model, cells: &Cells, frame: &Frame, test: &Expr) -> Option<(usize, i32)> {
    fn first_slot(frame: &Frame, expr: &Expr) -> Option<usize> {
        match expr {
            Expr::Load(place) if place.root == Root::State => frame.fixed(place),
            Expr::Unary(_, operand, _) => first_slot(frame, operand),
            Expr::Compare(_, pair) => pair.iter().find_map(|side| first_slot(frame, side)),
            _ => None,
        }
    }
    let slot = first_slot(frame, test).filter(|&slot| cells.is_length(slot))?;
    // One more than the capacity, so that "not full" is no such test.
    let lengths = 0..=model.slots[slot].range.max + 1;
    let holds = lengths.map(|length| Some(frame.value(test, Some((slot, length)))? != 0));
    let holds: Vec<bool> = holds.collect::<Option<_>>()?;
    holds.is_sorted().then(|| (slot, holds.iter().filter(|&&holds| !holds).count() as i32))
}
