//! Runs instructions.

use super::{Code, Entry, NO_CLAUSE, Op};
use crate::fault::MAX_ITERATIONS;
use crate::moves::{Offer, Run};
use crate::tree::{Address, Check};
use crate::{Cause, Constraint, Fault, Moves, Reset};

#[derive(Clone, Debug)]
pub(crate) struct Machine {
    pub memory: Vec<i32>,
    state_size: usize,
    /// Each store to the state, with the value that it replaced.
    pub log: Vec<(Address, i32)>,
    pub resets: Vec<Reset>,
    /// Which of `Code::branches` have run.
    pub branches: Vec<bool>,
}

impl Machine {
    pub fn new(code: &Code, memory: Vec<i32>, state_size: usize) -> Machine {
        Machine {
            memory,
            state_size,
            log: Vec::new(),
            resets: Vec::new(),
            branches: vec![false; code.branches.len()],
        }
    }

    /// Runs from `entry`. Offers, constraints and broken clauses are appended to `out`.
    #[inline]
    pub fn run(&mut self, code: &Code, entry: Entry, out: &mut Moves) -> Result<i32, Box<Fault>> {
        if entry == Entry::EMPTY { Ok(1) } else { self.execute(code, entry, out) }
    }

    fn execute(&mut self, code: &Code, entry: Entry, out: &mut Moves) -> Result<i32, Box<Fault>> {
        let (ops, memory) = (&code.ops[..], &mut self.memory[..]);
        let fault = |cause: Cause, site: u32| cause.at(code.sites[site as usize]);
        let (mut next, mut iterations, mut begun) = (entry.0, 0, (0, 0));
        macro_rules! at {
            ($address:expr) => {
                memory[$address as usize]
            };
        }
        macro_rules! jump_if {
            ($condition:expr, $target:expr) => {
                if $condition {
                    next = $target;
                    // A real branch lets the processor run ahead on its guess.
                    std::hint::black_box(());
                }
            };
        }
        loop {
            let op = &ops[next as usize];
            next += 1;
            match *op {
                Op::Move { to, from } => at!(to) = at!(from),
                Op::Put { to, from } => {
                    self.log.push((to, at!(to)));
                    at!(to) = at!(from);
                }
                Op::LoadAt { to, base, index, stride } => at!(to) = at!(scale(base, at!(index), stride)),
                Op::StoreAt { from, base, index, stride } => {
                    let to = scale(base, at!(index), stride);
                    if (to as usize) < self.state_size {
                        self.log.push((to, at!(to)));
                    }
                    at!(to) = at!(from);
                }
                Op::Scale { to, sum, index, stride } => {
                    at!(to) = scale(at!(sum) as u32, at!(index), stride) as i32
                }
                Op::Unary { op, to, from, site } => {
                    at!(to) = op.apply(at!(from)).ok_or_else(|| fault(Cause::Overflow, site))?;
                }
                Op::Add { to, left, right, site } => {
                    at!(to) =
                        at!(left).checked_add(at!(right)).ok_or_else(|| fault(Cause::Overflow, site))?;
                }
                Op::Binary { op, to, left, right, site } => {
                    let right = at!(right);
                    at!(to) = op.apply(at!(left), right).ok_or_else(|| fault(Cause::of(op, right), site))?;
                }
                Op::Check { check, value, range, site } => {
                    let value = at!(value);
                    if !range.contains(value) {
                        let cause = match check {
                            Check::Value => Cause::OutOfRange(value, range),
                            Check::Index => Cause::BadIndex(value, range),
                            Check::Clock => Cause::NegativeClock(value),
                        };
                        return Err(fault(cause, site));
                    }
                }
                Op::Jump { target } => next = target,
                Op::IfEqual { left, right, target } => jump_if!(at!(left) == at!(right), target),
                Op::IfUnequal { left, right, target } => jump_if!(at!(left) != at!(right), target),
                Op::IfLess { left, right, target } => jump_if!(at!(left) < at!(right), target),
                Op::IfAtMost { left, right, target } => jump_if!(at!(left) <= at!(right), target),
                Op::Next { counter, last, target } => {
                    if at!(counter) < last {
                        at!(counter) += 1;
                        next = target;
                    }
                }
                Op::Iterate { site } => {
                    iterations += 1;
                    if iterations > MAX_ITERATIONS {
                        return Err(fault(Cause::EndlessLoop, site));
                    }
                }
                Op::Constrain { strict, left, right, bound, clause } => out.constraints.push(Constraint {
                    left: at!(left) as u32,
                    right: at!(right) as u32,
                    value: at!(bound),
                    strict,
                    clause: (clause != NO_CLAUSE).then_some(clause),
                }),
                Op::SetClock { clock, from, value } => {
                    self.resets.push(Reset {
                        clock: at!(clock) as u32,
                        from: at!(from) as u32,
                        value: at!(value),
                    });
                }
                Op::Begin => begun = (out.constraints.len(), out.broken.len()),
                Op::Discard => {
                    out.constraints.truncate(begun.0);
                    out.broken.truncate(begun.1);
                }
                Op::Broken { clause } => out.broken.push(clause),
                Op::Offer { timed, rule, start, end } => {
                    let (constraints, broken) = match timed {
                        true => (Run::since(begun.0, &out.constraints), Run::since(begun.1, &out.broken)),
                        false => Default::default(),
                    };
                    out.offers.push(Offer { rule, values: out.values.len() as u32, constraints, broken });
                    for &from in &code.captures[start as usize..end as usize] {
                        out.values.push(at!(from));
                    }
                    iterations = 0;
                }
                Op::Branch { branch } => self.branches[branch as usize] = true,
                Op::Halt { fault } => return Err(Box::new(code.faults[fault as usize].clone())),
                Op::Return { value } => return Ok(at!(value)),
            }
        }
    }
}

#[inline]
fn scale(base: u32, index: i32, stride: u32) -> u32 {
    base.wrapping_add((index as u32).wrapping_mul(stride))
}
