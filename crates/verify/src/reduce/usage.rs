//! Which parts of the state a rule needs, and which it replaces.

use std::collections::BTreeSet;

use wireproof_engine::tree::{Address, Memory, Node, Rule};

pub(super) type Addresses = BTreeSet<Address>;

#[derive(Default)]
pub(super) struct Usage {
    /// Read before the rule is taken.
    pub tested: Addresses,
    /// Read by the update before it has written them.
    pub needed: Addresses,
    /// Written whenever the update runs.
    pub replaced: Addresses,
    pub written: Addresses,
}

/// The positions of the state that `code` can read.
pub(super) fn reads<'n>(memory: &Memory, code: impl IntoIterator<Item = &'n Node>) -> Addresses {
    let mut read = Addresses::new();
    code.into_iter().for_each(|node| {
        node.each_read(&mut |address| read.extend(memory.is_state(address).then_some(address)))
    });
    read
}

/// The clocks that `code` can test, set or copy.
pub(super) fn clocks<'n>(code: impl IntoIterator<Item = &'n Node>) -> Addresses {
    let mut used = Addresses::new();
    let mut note = |node: &Node| match node {
        Node::Constrain(test) => used.extend(test.left.addresses().chain(test.right.addresses())),
        Node::SetClock(set) => used.extend(set.clock.addresses().chain(set.from.addresses())),
        _ => {}
    };
    code.into_iter().for_each(|node| node.walk(&mut note));
    used.remove(&0);
    used
}

impl Usage {
    pub fn of(memory: &Memory, rule: &Rule) -> Usage {
        let mut usage = Usage { tested: reads(memory, rule.conditions()), ..Usage::default() };
        rule.update
            .each_write(&mut |address| usage.written.extend(memory.is_state(address).then_some(address)));
        usage.follow(memory, &rule.update);
        usage
    }

    /// Goes through code that certainly runs.
    fn follow(&mut self, memory: &Memory, node: &Node) {
        match node {
            Node::Block(list) => list.iter().for_each(|node| self.follow(memory, node)),
            Node::Store(store) => {
                node.each_child(&mut |child| self.follow(memory, child));
                self.replaced.extend(store.0.fixed().filter(|&address| memory.is_state(address)));
            }
            Node::If(three) => {
                self.follow(memory, &three[0]);
                let before = self.replaced.clone();
                self.follow(memory, &three[1]);
                let then = std::mem::replace(&mut self.replaced, before);
                self.follow(memory, &three[2]);
                self.replaced.retain(|address| then.contains(address));
            }
            _ => self.needed.extend(reads(memory, [node]).difference(&self.replaced)),
        }
    }
}
