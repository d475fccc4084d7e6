//! Loops and quantifiers over a range.

use wireproof_base::Span;
use wireproof_lang::model::{BinaryOp, Quantifier, Range};

use super::lower::{Frame, Lowering};
use super::{Address, Cell, Memory, Node};

impl Lowering<'_> {
    /// Lowers the body of a loop over `range`, and also gives a copy of it for each value if those are few.
    pub(super) fn unrolled(
        &mut self,
        frame: &Frame,
        local: usize,
        range: Range,
        body: impl FnOnce(&mut Self) -> Node,
    ) -> (Node, Option<Vec<Node>>) {
        let before = self.assigned.len();
        let body = body(self);
        let size = range.count().saturating_mul(body.size() as u64);
        let force = body.is_timed() && self.spend(size);
        let Some(mut copies) = self.memory.unrolled(frame.base + local as Address, range, &body, force)
        else {
            return (body, None);
        };
        self.spend(if force { 0 } else { size });
        // A local is assigned where it is declared, so those first assigned in the body belong to one round.
        // With its own, each copy is independent of the others, which symmetry needs to see.
        let mut own: Vec<Address> =
            self.assigned[before..].iter().copied().filter(|&local| local >= frame.base).collect();
        own.sort_unstable();
        for copy in copies.iter_mut().skip(1).filter(|_| !own.is_empty()) {
            let first = self.memory.ranges.len() as Address;
            for &local in &own {
                let fresh = self.memory.fresh(self.memory.ranges[local as usize]);
                self.note_assigned(&Cell::at(fresh));
            }
            self.spend(own.len() as u64);
            let moved = |base: &mut Address| {
                *base = own.binary_search(base).map_or(*base, |position| first + position as Address)
            };
            *copy = self.memory.rebuild(copy, &mut |mut node| {
                match &mut node {
                    Node::Load(cell) => moved(&mut cell.base),
                    Node::Store(store) => moved(&mut store.0.base),
                    Node::Each(counter, ..) => moved(counter),
                    _ => {}
                }
                node
            });
        }
        (body, Some(copies))
    }

    pub(super) fn quantified(
        &mut self,
        quantifier: Quantifier,
        counter: Address,
        range: Range,
        (body, copies): (Node, Option<Vec<Node>>),
        span: Span,
    ) -> Node {
        let add = |memory: &Memory, sum, term| memory.binary(BinaryOp::Add, sum, term, span);
        let each = |body| Node::Each(counter, range, Box::new(body), span);
        match (quantifier, copies) {
            (Quantifier::Forall, Some(copies)) => self.memory.and(copies),
            (Quantifier::Exists, Some(copies)) => self.memory.or(copies),
            (Quantifier::Sum, Some(copies)) => {
                copies.into_iter().fold(Node::Constant(0), |sum, term| add(self.memory, sum, term))
            }
            (Quantifier::Sum, None) => {
                let sum = self.memory.fresh(Range::ANY);
                let step = Node::store(Cell::at(sum), add(self.memory, Node::load(sum), body));
                Node::Block(vec![Node::store(Cell::at(sum), Node::Constant(0)), each(step), Node::load(sum)])
            }
            (_, None) => {
                let exists = quantifier == Quantifier::Exists;
                let decides = if exists { body } else { self.memory.not(body) };
                let answer = |value: bool| Node::Return(Box::new(Node::Constant(value.into())));
                let step = self.memory.choose(decides, answer(exists), Node::NOTHING);
                Node::Call(Box::new(Node::Block(vec![each(step), answer(!exists)])), Range::BOOL)
            }
        }
    }
}
