//! The values that variables really take, which are often far fewer than their types allow.
//! Narrow ranges give short keys, and low limits for clocks that are compared with variables.

use wireproof_engine::tree::{Cell, Memory, Network, Node};
use wireproof_lang::model::Range;

/// A range that is still growing after this many rounds gets its declared end.
const EXACT_ROUNDS: usize = 4;

/// The network's memory, with each variable's range cut down to what is ever stored in it.
pub(crate) fn narrowed(network: &Network) -> Memory {
    let (declared, mut memory) = (&network.memory, network.memory.clone());
    for address in declared.processes()..declared.state_size() {
        memory.ranges[address] = Range::single(declared.initial[address]);
    }
    let mut stores: Vec<&(Cell, Node)> = Vec::new();
    for rule in &network.rules {
        rule.update.walk(&mut |node| match node {
            Node::Store(store) if declared.is_state(store.0.base) => stores.push(store),
            _ => {}
        });
    }
    for round in 0.. {
        let mut changed = false;
        for (cell, value) in &stores {
            let stored = memory.range_of(value);
            for address in cell.addresses().map(|address| address as usize) {
                let (old, limit) = (memory.ranges[address], declared.ranges[address]);
                let grown = if round < EXACT_ROUNDS { stored } else { limit };
                let min = if stored.min < old.min { grown.min.max(limit.min) } else { old.min };
                let max = if stored.max > old.max { grown.max.min(limit.max) } else { old.max };
                memory.ranges[address] = Range { min, max };
                changed |= memory.ranges[address] != old;
            }
        }
        if !changed {
            break;
        }
    }
    memory
}
