//! Removes the locals that only hold a constant or a copy. Expanded calls and record literals leave many.

use std::collections::HashSet;

use super::{Address, Memory, Node};

/// At most this many values are remembered at once, which keeps the pass linear.
const MAX_KNOWN: usize = 64;

/// Locals, each with the constant or the load that it is equal to.
#[derive(Clone, Default)]
struct Known(Vec<(Address, Node)>);

impl Known {
    fn forget(&mut self, written: Address) {
        self.0.retain(|(local, value)| *local != written && value.loaded() != Some(written));
    }
}

impl Memory {
    /// Simplifies an update. No other code reads the locals that it writes.
    pub(super) fn propagated(&self, update: &Node) -> Node {
        let update = self.propagate(update, &mut Known::default());
        let mut read = HashSet::new();
        update.each_read(&mut |address| _ = read.insert(address));
        let is_unread = |local: Address| !self.is_state(local) && !read.contains(&local);
        self.rebuild(&update, &mut |node| match node {
            Node::Store(store) if store.0.fixed().is_some_and(is_unread) => store.1,
            other => other,
        })
    }

    fn propagate(&self, node: &Node, known: &mut Known) -> Node {
        match node {
            Node::Load(cell)
                if let Some((_, value)) = known.0.iter().find(|entry| cell.fixed() == Some(entry.0)) =>
            {
                value.clone()
            }
            // Their children may not run, or may run again.
            Node::If(_) | Node::And(_) | Node::Or(_) | Node::Each(..) | Node::Loop(..) | Node::Call(..) => {
                node.each_write(&mut |address| known.forget(address));
                self.with_children(node, &mut |child| self.propagate(child, &mut known.clone()))
            }
            _ => {
                let node = self.with_children(node, &mut |child| self.propagate(child, known));
                if let Node::Store(store) = &node {
                    store.0.addresses().for_each(|address| known.forget(address));
                    let plain = store.1.constant().is_some()
                        || store.1.loaded().is_some_and(|from| from != store.0.base);
                    let local = store
                        .0
                        .fixed()
                        .filter(|&local| plain && !self.is_state(local) && known.0.len() < MAX_KNOWN);
                    known.0.extend(local.map(|local| (local, store.1.clone())));
                }
                node
            }
        }
    }
}
