//! The integers that a program works on, and what can be known of their values before it runs.

use wireproof_lang::model::{BinaryOp, Model, Range, UnaryOp};

use super::{Address, Cell, Node};

/// First comes the discrete state: the location of each process, then the model's slots. The constant pool
/// follows, then the arguments of the current synchronisation, then every local of every expanded call.
#[derive(Clone, Debug)]
pub struct Memory {
    /// The values that each address can hold.
    pub ranges: Vec<Range>,
    pub initial: Vec<i32>,
    processes: usize,
    state: usize,
    arguments: usize,
}

impl Memory {
    pub(super) fn new(model: &Model) -> Memory {
        let state = model.processes.len() + model.slots.len();
        let arguments = state + model.pool.len();
        let mut memory = Memory {
            ranges: Vec::new(),
            initial: Vec::new(),
            processes: model.processes.len(),
            state,
            arguments,
        };
        for process in &model.processes {
            memory.push(Range { min: 0, max: process.locations.len() as i32 - 1 }, process.initial[0] as i32);
        }
        model.slots.iter().for_each(|slot| memory.push(slot.range, slot.initial));
        model.pool.iter().for_each(|&value| memory.push(Range::single(value), value));
        let widths = model.channels.iter().map(|channel| channel.parameters.iter().map(|ty| ty.size()).sum());
        (0..widths.max().unwrap_or(0usize)).for_each(|_| memory.push(Range::ANY, 0));
        memory
    }

    fn push(&mut self, range: Range, initial: i32) {
        self.ranges.push(range);
        self.initial.push(initial);
    }

    /// A new local.
    pub fn fresh(&mut self, range: Range) -> Address {
        self.push(range, range.min);
        self.ranges.len() as Address - 1
    }

    /// The number of addresses in the discrete state.
    pub fn state_size(&self) -> usize {
        self.state
    }

    pub fn processes(&self) -> usize {
        self.processes
    }

    pub fn slot(&self, slot: usize) -> Address {
        (self.processes + slot) as Address
    }

    pub fn argument(&self, position: usize) -> Address {
        (self.arguments + position) as Address
    }

    pub fn is_state(&self, address: Address) -> bool {
        (address as usize) < self.state
    }

    pub fn is_constant(&self, address: Address) -> bool {
        (self.state..self.arguments).contains(&(address as usize))
    }

    /// A range that holds every value that `node` can give.
    pub fn range_of(&self, node: &Node) -> Range {
        let (min, max) = self.interval(node);
        let clamp = |value: i64| value.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        Range { min: clamp(min), max: clamp(max) }
    }

    /// Whether running `node` can end in a fault.
    pub fn may_fault(&self, node: &Node) -> bool {
        node.any(&|node| self.may_fault_itself(node))
    }

    /// Whether `node` can fault although its children do not.
    pub fn may_fault_itself(&self, node: &Node) -> bool {
        let overflows = || {
            let (min, max) = self.interval(node);
            min < i32::MIN.into() || max > i32::MAX.into()
        };
        match node {
            Node::Checked(..) | Node::Halt(_) | Node::Loop(..) | Node::Each(..) => true,
            Node::Unary(..) => overflows(),
            Node::Binary(op, pair, _) => {
                let right = self.range_of(&pair[1]);
                match op {
                    BinaryOp::Divide | BinaryOp::Remainder => {
                        right.contains(0) || (right.contains(-1) && self.range_of(&pair[0]).min == i32::MIN)
                    }
                    BinaryOp::ShiftLeft | BinaryOp::ShiftRight => right.min < 0 || right.max > 31,
                    _ => overflows(),
                }
            }
            _ => false,
        }
    }

    /// Whether `node` can be left out when its value is not needed.
    pub fn is_inert(&self, node: &Node) -> bool {
        !node.has_effect() && !self.may_fault(node)
    }

    fn cell_range(&self, cell: &Cell) -> Range {
        let ranges = cell.addresses().map(|address| self.ranges[address as usize]);
        ranges.reduce(|a, b| Range { min: a.min.min(b.min), max: a.max.max(b.max) }).unwrap_or(Range::ANY)
    }

    fn interval(&self, node: &Node) -> (i64, i64) {
        let wide = |range: Range| (i64::from(range.min), i64::from(range.max));
        let of = |node| wide(self.range_of(node));
        match node {
            Node::Constant(value) | Node::Identity(value) => wide(Range::single(*value)),
            Node::Load(cell) => wide(self.cell_range(cell)),
            Node::Store(store) => of(&store.1),
            Node::Checked(value, range, ..) => {
                let ((min, max), (low, high)) = (of(value), wide(*range));
                (min.clamp(low, high), max.clamp(low, high))
            }
            Node::Unary(op, value, _) => {
                let (min, max) = of(value);
                match op {
                    UnaryOp::Negate => (-max, -min),
                    UnaryOp::Not => (0, 1),
                    UnaryOp::Complement => (!max, !min),
                    UnaryOp::Abs => (0, max.max(-min)),
                }
            }
            Node::Binary(op, pair, _) => binary_interval(*op, of(&pair[0]), of(&pair[1])),
            Node::If(three) => {
                let (then, otherwise) = (of(&three[1]), of(&three[2]));
                (then.0.min(otherwise.0), then.1.max(otherwise.1))
            }
            Node::Block(list) => list.last().map_or((0, 0), of),
            Node::Call(_, range) => wide(*range),
            _ => (0, 1),
        }
    }
}

fn binary_interval(op: BinaryOp, (a, b): (i64, i64), (c, d): (i64, i64)) -> (i64, i64) {
    let hull =
        |values: [i64; 4]| (values.into_iter().min().unwrap_or(0), values.into_iter().max().unwrap_or(0));
    let magnitude = b.max(-a);
    let any = (i32::MIN.into(), i32::MAX.into());
    match op {
        BinaryOp::Add => (a + c, b + d),
        BinaryOp::Subtract => (a - d, b - c),
        BinaryOp::Multiply => hull([a * c, a * d, b * c, b * d]),
        BinaryOp::Divide if c > 0 || d < 0 => hull([a / c, a / d, b / c, b / d]),
        BinaryOp::Divide if a >= 0 && c >= 0 => (0, b),
        BinaryOp::Divide => (-magnitude, magnitude),
        BinaryOp::Remainder => {
            let most = (d.max(-c) - 1).max(0);
            (a.clamp(-most, 0), b.clamp(0, most))
        }
        BinaryOp::ShiftLeft if a >= 0 && b << d.clamp(0, 31) <= any.1 => (a, b << d.clamp(0, 31)),
        BinaryOp::ShiftRight if c == d && (0..32).contains(&c) => (a >> c, b >> c),
        BinaryOp::ShiftRight => (a.min(0), b.max(0)),
        BinaryOp::BitAnd if a >= 0 && c >= 0 => (0, b.min(d)),
        BinaryOp::BitAnd if a >= 0 || c >= 0 => (0, if a >= 0 { b } else { d }),
        BinaryOp::BitOr | BinaryOp::BitXor if a >= 0 && c >= 0 => {
            (0, (b.max(d) as u64 + 1).next_power_of_two() as i64 - 1)
        }
        BinaryOp::Min => (a.min(c), b.min(d)),
        BinaryOp::Max => (a.max(c), b.max(d)),
        BinaryOp::ShiftLeft | BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => any,
    }
}
