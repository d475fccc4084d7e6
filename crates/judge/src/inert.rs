//! Most frames change nothing: traffic between others, and the subject's own while it is at rest.
//! They are told here from the data alone, and need no search.

use wireproof_engine::{Fault, Label, Moves, Stepper};

use crate::state::State;
use crate::{Event, Specification};

type Outcome<T> = Result<T, Box<Fault>>;

/// Whether a state stays as it is, however long, until an event comes.
pub(crate) fn is_at_rest(stepper: &mut Stepper<'_>, moves: &mut Moves, state: &State) -> Outcome<bool> {
    if state.key.slots.is_empty() || !state.key.overdue.is_empty() {
        return Ok(false);
    }
    stepper.load(&state.key.slots);
    let unbounded =
        stepper.invariant()?.is_some_and(<[_]>::is_empty) && stepper.invariant_broken().next().is_none();
    stepper.hidden_moves(moves)?;
    Ok(unbounded && moves.list().is_empty() && !stepper.is_urgent()?)
}

/// If every lawful way to take an event leaves a state as it is, whatever the clocks say: the rules that do.
pub(crate) fn idle_rules(
    specification: &Specification,
    stepper: &mut Stepper<'_>,
    moves: &mut Moves,
    state: &State,
    event: &Event,
    is_output: bool,
) -> Outcome<Option<Vec<usize>>> {
    let table = specification.numbering.table(&state.key.slots, &state.key.names);
    let mut rules = Vec::new();
    stepper.load(&state.key.slots);
    for action in &event.actions {
        let readings = specification.numbering.readings(action, &table);
        // With more readings than one, the event may name an address.
        let [(arguments, _)] = &readings[..] else { return Ok(None) };
        let label = Label { channel: action.channel, arguments };
        if is_output { stepper.sending(label, moves) } else { stepper.receiving(label, moves) }?;
        for &of in moves.list().iter().filter(|&&of| moves.broken(of).next().is_none()) {
            if !moves.guard(of).is_empty() {
                return Ok(None);
            }
            stepper.fire(moves, of)?;
            if stepper.state() != state.key.slots || !stepper.resets().is_empty() {
                return Ok(None);
            }
            rules.extend(moves.rules(of));
        }
    }
    Ok((!is_output || !rules.is_empty()).then_some(rules))
}
