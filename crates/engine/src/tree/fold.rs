//! Builds nodes in their simplest form. No fold changes a value, an effect or a fault.

use wireproof_base::Span;
use wireproof_lang::model::{BinaryOp, Comparison, Range, UnaryOp};

use super::{Address, Cell, Check, Constrain, Memory, Node, SetClock, Subscript};

/// A loop over a range is written out if it is this short, and stays this small.
const UNROLL_COUNT: u64 = 64;
const UNROLL_SIZE: u64 = 4096;

impl Memory {
    pub fn cell(&self, mut base: Address, mut subscripts: Vec<Subscript>) -> Cell {
        subscripts.retain(|subscript| match subscript.value.constant() {
            Some(value) => {
                base += (value - subscript.range.min) as Address * subscript.stride;
                false
            }
            None => true,
        });
        Cell { base, subscripts }
    }

    pub fn load(&self, cell: Cell) -> Node {
        match cell.fixed() {
            Some(address) if self.is_constant(address) => Node::Constant(self.initial[address as usize]),
            _ => Node::Load(cell),
        }
    }

    pub fn checked(&self, value: Node, range: Range, check: Check, span: Span) -> Node {
        let possible = self.range_of(&value);
        if range.contains(possible.min) && range.contains(possible.max) {
            return value;
        }
        Node::Checked(Box::new(value), range, check, span)
    }

    pub fn unary(&self, op: UnaryOp, value: Node, span: Span) -> Node {
        if op == UnaryOp::Not {
            return self.not(value);
        }
        match value.constant().and_then(|value| op.apply(value)) {
            Some(result) => Node::Constant(result),
            None => Node::Unary(op, Box::new(value), span),
        }
    }

    pub fn binary(&self, op: BinaryOp, left: Node, right: Node, span: Span) -> Node {
        match (left.constant(), right.constant()) {
            (Some(a), Some(b)) if let Some(result) = op.apply(a, b) => Node::Constant(result),
            (Some(0), _) if op == BinaryOp::Add => right,
            (_, Some(0)) if matches!(op, BinaryOp::Add | BinaryOp::Subtract) => left,
            _ => Node::Binary(op, Box::new([left, right]), span),
        }
    }

    pub fn compare(&self, op: Comparison, left: Node, right: Node) -> Node {
        match (left.constant(), right.constant()) {
            (Some(a), Some(b)) => return Node::Constant(op.holds(a, b).into()),
            (Some(_), None) => return self.compare(op.mirrored(), right, left),
            _ => {}
        }
        let (a, b) = (self.range_of(&left), self.range_of(&right));
        let settled = match op {
            Comparison::Equal | Comparison::NotEqual => a.max < b.min || b.max < a.min,
            _ => op.holds(a.min, b.max) == op.holds(a.max, b.min),
        };
        if settled {
            return self.block(vec![left, right, Node::Constant(op.holds(a.min, b.max).into())]);
        }
        Node::Compare(op, Box::new([left, right]))
    }

    /// 1 if `value` is not zero, else 0.
    pub fn truth(&self, value: Node) -> Node {
        match value {
            value if value.is_boolean() => value,
            Node::If(three) if three[1].is_timed() || three[2].is_timed() => {
                let [condition, then, otherwise] = *three;
                self.choose(condition, self.truth(then), self.truth(otherwise))
            }
            Node::Block(mut list) => {
                let last = list.pop().map(|last| self.truth(last));
                list.extend(last);
                self.block(list)
            }
            value => self.compare(Comparison::NotEqual, value, Node::FALSE),
        }
    }

    /// The negation, pushed down to the tests.
    pub fn not(&self, value: Node) -> Node {
        let each = |list: Vec<Node>| list.into_iter().map(|node| self.not(node)).collect();
        match value {
            Node::Compare(op, pair) => Node::Compare(op.negated(), pair),
            Node::And(list) => self.or(each(list)),
            Node::Or(list) => self.and(each(list)),
            Node::If(three) => {
                let [condition, then, otherwise] = *three;
                self.choose(condition, self.not(then), self.not(otherwise))
            }
            Node::Block(mut list) => {
                let last = list.pop().map(|last| self.not(last));
                list.extend(last);
                self.block(list)
            }
            Node::Constrain(test) => {
                let Constrain { left, right, bound, strict, span } = *test;
                let bound = self.unary(UnaryOp::Negate, bound, span);
                Node::Constrain(Box::new(Constrain {
                    left: right,
                    right: left,
                    bound,
                    strict: !strict,
                    span,
                }))
            }
            Node::Deadlock(wanted) => Node::Deadlock(!wanted),
            value => self.compare(Comparison::Equal, value, Node::FALSE),
        }
    }

    pub fn and(&self, operands: Vec<Node>) -> Node {
        self.junction(operands, true)
    }

    pub fn or(&self, operands: Vec<Node>) -> Node {
        self.junction(operands, false)
    }

    /// `neutral` is the value of an operand that changes nothing: true for `And`.
    fn junction(&self, operands: Vec<Node>, neutral: bool) -> Node {
        let mut list = Vec::with_capacity(operands.len());
        for operand in operands {
            match self.truth(operand) {
                Node::And(inner) if neutral => list.extend(inner),
                Node::Or(inner) if !neutral => list.extend(inner),
                Node::Constant(value) if (value != 0) == neutral => {}
                decisive @ Node::Constant(_) => {
                    while list.pop_if(|last| !self.may_fault(last) && !last.any(&is_update)).is_some() {}
                    list.push(decisive);
                    break;
                }
                other => list.push(other),
            }
        }
        match list.len() {
            0 => Node::Constant(neutral.into()),
            1 => list.remove(0),
            _ if neutral => Node::And(list),
            _ => Node::Or(list),
        }
    }

    pub fn choose(&self, condition: Node, then: Node, otherwise: Node) -> Node {
        let condition = self.truth(condition);
        match (condition.constant(), &then, &otherwise) {
            (Some(0), ..) => otherwise,
            (Some(_), ..) => then,
            (_, Node::Constant(a), Node::Constant(b)) if a == b => self.block(vec![condition, then]),
            (_, Node::Constant(1), rest) if rest.is_boolean() => self.or(vec![condition, otherwise]),
            (_, Node::Constant(0), rest) if rest.is_boolean() => {
                self.and(vec![self.not(condition), otherwise])
            }
            (_, rest, Node::Constant(0)) if rest.is_boolean() => self.and(vec![condition, then]),
            (_, rest, Node::Constant(1)) if rest.is_boolean() => self.or(vec![self.not(condition), then]),
            _ => Node::If(Box::new([condition, then, otherwise])),
        }
    }

    pub fn block(&self, nodes: Vec<Node>) -> Node {
        let mut list: Vec<Node> = Vec::with_capacity(nodes.len());
        for node in nodes {
            if matches!(list.last(), Some(Node::Return(_) | Node::Break | Node::Continue)) {
                break;
            }
            list.pop_if(|last| !matches!(last, Node::Store(_)) && self.is_inert(last));
            match node {
                Node::Block(inner) => list.extend(inner),
                other => list.push(other),
            }
        }
        match list.len() {
            0 => Node::NOTHING,
            1 => list.remove(0),
            _ => Node::Block(list),
        }
    }

    /// A copy of `body` for each value of `counter`, if that is small enough or `force` says so.
    pub(super) fn unrolled(
        &self,
        counter: Address,
        range: Range,
        body: &Node,
        force: bool,
    ) -> Option<Vec<Node>> {
        let small = range.count() <= UNROLL_COUNT && range.count() * body.size() as u64 <= UNROLL_SIZE;
        let mut assigned = false;
        body.each_write(&mut |address| assigned |= address == counter);
        let copy =
            |value| self.substitute(body, &|address| (address == counter).then_some(Node::Identity(value)));
        ((small || force) && !assigned && !body.breaks()).then(|| range.values().map(copy).collect())
    }

    /// Replaces the loads of those fixed addresses for which `value` has a node.
    pub fn substitute(&self, node: &Node, value: &dyn Fn(Address) -> Option<Node>) -> Node {
        self.rebuild(node, &mut |node| node.loaded().and_then(value).unwrap_or(node))
    }

    /// Builds `node` again from the leaves up, passing each new node through `finish`.
    pub fn rebuild(&self, node: &Node, finish: &mut dyn FnMut(Node) -> Node) -> Node {
        let built = self.with_children(node, &mut |child| self.rebuild(child, finish));
        finish(built)
    }

    /// Builds `node` again from what `map` makes of its children.
    pub fn with_children(&self, node: &Node, map: &mut dyn FnMut(&Node) -> Node) -> Node {
        let cell = |cell: &Cell, map: &mut dyn FnMut(&Node) -> Node| {
            let subscripts = cell.subscripts.iter().map(|old| Subscript { value: map(&old.value), ..*old });
            self.cell(cell.base, subscripts.collect())
        };
        match node {
            Node::Load(from) => self.load(cell(from, map)),
            Node::Store(store) => Node::store(cell(&store.0, map), map(&store.1)),
            Node::Checked(value, range, check, span) => self.checked(map(value), *range, *check, *span),
            Node::Unary(op, value, span) => self.unary(*op, map(value), *span),
            Node::Binary(op, pair, span) => self.binary(*op, map(&pair[0]), map(&pair[1]), *span),
            Node::Compare(op, pair) => self.compare(*op, map(&pair[0]), map(&pair[1])),
            Node::And(list) => self.and(list.iter().map(map).collect()),
            Node::Or(list) => self.or(list.iter().map(map).collect()),
            Node::If(three) => self.choose(map(&three[0]), map(&three[1]), map(&three[2])),
            Node::Block(list) => self.block(list.iter().map(map).collect()),
            Node::Each(counter, range, body, span) => {
                Node::Each(*counter, *range, Box::new(map(body)), *span)
            }
            Node::Loop(pair, span) => Node::Loop(Box::new([map(&pair[0]), map(&pair[1])]), *span),
            Node::Call(body, range) => self.call(map(body), *range),
            Node::Return(value) => Node::Return(Box::new(map(value))),
            Node::SetClock(set) => Node::SetClock(Box::new(SetClock {
                clock: cell(&set.clock, map),
                from: cell(&set.from, map),
                value: map(&set.value),
                span: set.span,
            })),
            Node::Constrain(test) => Node::Constrain(Box::new(Constrain {
                left: cell(&test.left, map),
                right: cell(&test.right, map),
                bound: map(&test.bound),
                ..**test
            })),
            leaf => leaf.clone(),
        }
    }
}

/// Whether running it matters even where the truth of a junction is settled without it.
fn is_update(node: &Node) -> bool {
    matches!(
        node,
        Node::Store(_)
            | Node::SetClock(_)
            | Node::Branch(..)
            | Node::Return(_)
            | Node::Break
            | Node::Continue
    )
}
