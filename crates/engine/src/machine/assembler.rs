//! Turns guards, invariants and updates into instructions.

use std::collections::HashMap;

use wireproof_base::Span;
use wireproof_lang::model::{Comparison, Range};

use super::expression::Exits;
use super::{Code, Entry, NO_CLAUSE, Op, Site};
use crate::tree::{Address, Memory, Node, Step};

/// A place in the code that jumps can name before it is known.
#[derive(Clone, Copy)]
pub(super) struct Target(pub u32);

#[derive(Clone, Debug)]
pub(crate) struct Assembler {
    pub code: Code,
    pub memory: Memory,
    constants: HashMap<i32, Address>,
    scratch: Vec<Address>,
    /// How many of `scratch` hold a value.
    pub(super) busy: usize,
    targets: Vec<u32>,
    pub(super) clause: u32,
}

impl Assembler {
    pub fn new(memory: Memory) -> Assembler {
        let (constants, scratch, targets) = Default::default();
        let mut assembler = Assembler {
            code: Code::default(),
            memory,
            constants,
            scratch,
            busy: 0,
            targets,
            clause: NO_CLAUSE,
        };
        assembler.routine(|assembler| assembler.constant(1));
        assembler
    }

    /// Code that gives the value of `node`.
    pub fn value(&mut self, node: &Node) -> Entry {
        self.routine(|assembler| assembler.operand(node, Exits::NONE))
    }

    pub fn update(&mut self, node: &Node) -> Entry {
        if self.memory.is_inert(node) {
            return Entry::EMPTY;
        }
        self.routine(|assembler| {
            assembler.statement(node, Exits::NONE);
            assembler.constant(1)
        })
    }

    /// Code that asks for the invariant's constraints, and says whether the data satisfies it.
    pub fn invariant(&mut self, steps: &[Step]) -> Entry {
        if steps.is_empty() {
            return Entry::EMPTY;
        }
        self.routine(|assembler| {
            let fails = assembler.target();
            steps.iter().for_each(|step| _ = assembler.step(step, fails));
            let value = assembler.constant(1);
            assembler.push(Op::Return { value });
            assembler.here(fails);
            assembler.constant(0)
        })
    }

    /// Code that makes the offers of each rule: its number, its guard, and the values that an offer carries.
    pub fn offers<'r>(&mut self, rules: impl Iterator<Item = (usize, &'r [Step], Vec<&'r Node>)>) -> Entry {
        let mut rules = rules.peekable();
        if rules.peek().is_none() {
            return Entry::EMPTY;
        }
        self.routine(|assembler| {
            rules.for_each(|(rule, guard, carried)| assembler.offer(rule as u32, guard, &carried));
            assembler.constant(1)
        })
    }

    fn offer(&mut self, rule: u32, guard: &[Step], carried: &[&Node]) {
        let asks =
            |step: &Step| matches!(step, Step::Test(test, clause) if clause.is_some() || test.is_timed());
        let (data, timed) = guard.split_at(guard.iter().position(asks).unwrap_or(guard.len()));
        self.busy = 0;
        let mut fails = self.target();
        let mut loops = Vec::new();
        for step in data {
            if let Some((counter, range)) = self.step(step, fails) {
                let again = self.target();
                self.here(again);
                loops.push((counter, range, again, fails));
                fails = self.target();
            }
        }
        let discard = self.target();
        if !timed.is_empty() {
            self.push(Op::Begin);
            timed.iter().for_each(|step| _ = self.step(step, discard));
        }
        let values: Vec<Address> = carried.iter().map(|node| self.operand(node, Exits::NONE)).collect();
        let start = self.code.captures.len() as u32;
        self.code.captures.extend(values);
        self.push(Op::Offer { timed: !timed.is_empty(), rule, start, end: self.code.captures.len() as u32 });
        if timed.iter().any(|step| !matches!(step, Step::Test(Node::Constrain(_), _))) {
            self.push(Op::Jump { target: fails.0 });
            self.here(discard);
            self.push(Op::Discard);
        }
        self.here(fails);
        for (counter, range, again, done) in loops.into_iter().rev() {
            self.push(Op::Next { counter, last: range.max, target: again.0 });
            self.here(done);
        }
    }

    /// Assembles one step. For a choice it sets the first value, and leaves the loop to the caller.
    fn step(&mut self, step: &Step, fails: Target) -> Option<(Address, Range)> {
        self.busy = 0;
        match step {
            Step::Choose(binder, range) => {
                let from = self.constant(range.min);
                self.push(Op::Move { to: *binder, from });
                return Some((*binder, *range));
            }
            Step::Define(binder, range, value) => {
                let (possible, from) = (self.memory.range_of(value), self.operand(value, Exits::NONE));
                let limits = [
                    (possible.min < range.min, Comparison::Less, range.min),
                    (possible.max > range.max, Comparison::Greater, range.max),
                ];
                for (_, op, limit) in limits.into_iter().filter(|limit| limit.0) {
                    let limit = self.constant(limit);
                    self.jump_if(op, from, limit, fails);
                }
                self.push(Op::Move { to: *binder, from });
            }
            Step::Test(test, None) => self.branch(test, false, fails, Exits::NONE),
            Step::Test(test, Some(clause)) => {
                let holds = self.target();
                self.clause = *clause as u32;
                self.branch(test, true, holds, Exits::NONE);
                self.push(Op::Broken { clause: self.clause });
                self.clause = NO_CLAUSE;
                self.here(holds);
            }
        }
        None
    }

    fn routine(&mut self, body: impl FnOnce(&mut Assembler) -> Address) -> Entry {
        let start = self.code.ops.len();
        self.targets.clear();
        self.busy = 0;
        let value = body(self);
        self.push(Op::Return { value });
        for op in &mut self.code.ops[start..] {
            if let Op::Jump { target }
            | Op::IfEqual { target, .. }
            | Op::IfUnequal { target, .. }
            | Op::IfLess { target, .. }
            | Op::IfAtMost { target, .. }
            | Op::Next { target, .. } = op
            {
                *target = self.targets[*target as usize];
            }
        }
        Entry(start as u32)
    }

    pub(super) fn push(&mut self, op: Op) {
        self.code.ops.push(op);
    }

    pub(super) fn target(&mut self) -> Target {
        self.targets.push(u32::MAX);
        Target(self.targets.len() as u32 - 1)
    }

    pub(super) fn here(&mut self, target: Target) {
        self.targets[target.0 as usize] = self.code.ops.len() as u32;
    }

    pub(super) fn jump_if(&mut self, op: Comparison, left: Address, right: Address, Target(target): Target) {
        self.push(match op {
            Comparison::Equal => Op::IfEqual { left, right, target },
            Comparison::NotEqual => Op::IfUnequal { left, right, target },
            Comparison::Less => Op::IfLess { left, right, target },
            Comparison::LessOrEqual => Op::IfAtMost { left, right, target },
            Comparison::Greater => Op::IfLess { left: right, right: left, target },
            Comparison::GreaterOrEqual => Op::IfAtMost { left: right, right: left, target },
        });
    }

    pub(super) fn constant(&mut self, value: i32) -> Address {
        *self.constants.entry(value).or_insert_with(|| self.memory.fresh(Range::single(value)))
    }

    pub(super) fn temporary(&mut self) -> Address {
        if self.busy == self.scratch.len() {
            self.scratch.push(self.memory.fresh(Range::ANY));
        }
        self.busy += 1;
        self.scratch[self.busy - 1]
    }

    pub(super) fn site(&mut self, span: Span) -> Site {
        self.code.sites.push(span);
        self.code.sites.len() as Site - 1
    }
}
