//! What can happen next, and after which delays.

use std::collections::BTreeMap;

use wireproof_engine::plain::Step;
use wireproof_engine::{Fault, Part};
use wireproof_verify::trace::Player;

use super::time::{FOR_EVER, Window};

pub struct Choice {
    /// As it is at its first delay.
    pub step: Step,
    pub windows: Vec<Window>,
}

impl Choice {
    pub fn when(&self) -> String {
        Vec::from_iter(self.windows.iter().map(Window::to_string)).join(" or ")
    }
}

/// The delays that can pass.
pub fn patience(player: &Player) -> Result<Window, Box<Fault>> {
    let allows = |ticks| Ok::<_, Box<Fault>>(player.plain.delay(&player.state, ticks)?.is_some());
    let (mut allowed, mut refused) = match (allows(1)?, allows(FOR_EVER)?) {
        (false, _) => (0, 1),
        (true, false) => (1, FOR_EVER),
        (true, true) => (FOR_EVER, FOR_EVER),
    };
    while refused - allowed > 1 {
        let middle = i64::midpoint(allowed, refused);
        if allows(middle)? { allowed = middle } else { refused = middle }
    }
    Ok(Window { first: 0, last: allowed })
}

/// Every step that some delay allows, in the order of the model's processes and edges.
pub fn choices(player: &Player) -> Result<Vec<Choice>, Box<Fault>> {
    let (longest, mut choices) = (patience(player)?.last, BTreeMap::<Vec<Part>, Choice>::new());
    player.plain.sometime(&player.state, None, |later| {
        let delay = later.clocks.first().map_or(0, |reading| reading - player.state.clocks[0]);
        // What is possible at one delay stays so until the next that is tried.
        let open = choices.values_mut().filter_map(|choice| choice.windows.last_mut());
        open.for_each(|window| window.last = window.last.min(delay - 1));
        for step in player.plain.steps(later)? {
            let choice = choices.entry(step.parts.clone()).or_insert(Choice { step, windows: Vec::new() });
            match choice.windows.last_mut() {
                Some(window) if window.last >= delay - 1 => window.last = longest,
                _ => choice.windows.push(Window { first: delay, last: longest }),
            }
        }
        Ok(false)
    })?;
    Ok(choices.into_values().collect())
}
