//! For each discrete state, the largest value of each clock that can still make a difference.

use std::sync::Arc;

use foldhash::HashMap;
use wireproof_base::Diagnostic;
use wireproof_engine::{Constraint, Reset};

use crate::Result;
use crate::automaton::{Automaton, Node};

const MAX_STATES: usize = 50_000;

pub(crate) struct Ceilings {
    /// The canonical states that are reachable if clocks are ignored.
    pub nodes: Vec<Arc<Node>>,
    index: HashMap<Vec<i32>, usize>,
    /// By state and clock. It is -1 for a clock that is set before it is next read.
    values: Vec<Vec<i32>>,
    /// No two clocks are compared or copied, so that values above a ceiling are all alike.
    pub exact: bool,
}

impl Ceilings {
    pub fn new(automaton: &Automaton) -> Result<Ceilings> {
        let first = automaton.canonical(&automaton.initial());
        let mut this = Ceilings {
            nodes: vec![automaton.node(&first)?],
            index: HashMap::default(),
            values: Vec::new(),
            exact: true,
        };
        this.index.insert(first, 0);
        let mut steps: Vec<(usize, usize, Vec<Reset>)> = Vec::new();
        while let Some(node) = this.nodes.get(this.values.len()).cloned() {
            let (from, mut own) = (this.values.len(), vec![-1; automaton.model().clocks.len() + 1]);
            let transitions = || {
                Ok::<_, Diagnostic>(
                    node.own.iter().chain(automaton.reactions(&node)?.effects.iter().flatten()),
                )
            };
            for &Constraint { left, right, value, .. } in
                node.deadlines.iter().chain(transitions()?.flat_map(|one| &one.guard))
            {
                this.exact &= left == 0 || right == 0;
                for clock in [left as usize, right as usize].into_iter().filter(|&clock| clock != 0) {
                    own[clock] = own[clock].max(value.saturating_abs());
                }
            }
            this.values.push(own);
            for transition in transitions()?.filter(|one| !one.is_idle(&node)) {
                let target = automaton.canonical(&transition.target);
                if !this.index.contains_key(&target) {
                    this.index.insert(target.clone(), this.nodes.len());
                    this.nodes.push(automaton.node(&target)?);
                }
                this.exact &= transition.resets.iter().all(|reset| reset.from == 0);
                steps.push((from, this.index[&target], transition.resets.clone()));
            }
            steps.dedup();
            if this.nodes.len() > MAX_STATES {
                return Err(Diagnostic::error(
                    None,
                    format!("the subject has over {MAX_STATES} discrete states"),
                )
                .help("make its counters and types smaller with -D"));
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (from, to, resets) in steps.iter().rev() {
                for clock in 1..this.values[*from].len() {
                    let later = this.values[*to][clock];
                    if later > this.values[*from][clock]
                        && resets.iter().all(|reset| reset.clock as usize != clock)
                    {
                        (this.values[*from][clock], changed) = (later, true);
                    }
                }
            }
        }
        Ok(this)
    }

    /// Those of a canonical state, if it is reachable.
    pub fn of(&self, slots: &[i32]) -> Option<&[i32]> {
        self.index.get(slots).map(|&at| &self.values[at][..])
    }
}
