//! State properties, evaluated on zones.

use wireproof_engine::tree::Node;
use wireproof_engine::{Entry, Moves, Program};
use wireproof_zone::{Cell, Zone, subtract_all};

use super::successor::Outcome;
use super::{Layout, Symbolic};

#[derive(Debug)]
pub(crate) struct Formula {
    /// True of the data wherever the formula is true of any clock values.
    possible: Entry,
    /// Unless the data decides it.
    timed: Option<Part>,
    /// It can be true because a state is deadlocked, and because one is not.
    pub wants_deadlock: bool,
    pub wants_progress: bool,
}

#[derive(Debug)]
enum Part {
    /// Tests the data, and asks for constraints.
    Test(Entry),
    And(Vec<Part>),
    Or(Vec<Part>),
    Deadlock(bool),
}

impl Part {
    fn new(program: &mut Program, node: &Node) -> Part {
        match node {
            _ if !node.is_timed() => Part::Test(program.add(node)),
            Node::And(list) => Part::And(list.iter().map(|node| Part::new(program, node)).collect()),
            Node::Or(list) => Part::Or(list.iter().map(|node| Part::new(program, node)).collect()),
            Node::If(three) => {
                let [condition, then, otherwise] = (**three).clone();
                let cases = [(condition.clone(), then), (program.memory().not(condition), otherwise)];
                Part::new(program, &Node::Or(cases.map(|(when, value)| Node::And(vec![when, value])).into()))
            }
            Node::Block(list) if let Some((last, first)) = list.split_last() => {
                let prepare = Node::Block([first, &[Node::TRUE]].concat());
                Part::And(vec![Part::Test(program.add(&prepare)), Part::new(program, last)])
            }
            Node::Deadlock(wanted) => Part::Deadlock(*wanted),
            _ => Part::Test(program.add(node)),
        }
    }
}

impl Formula {
    pub fn new(program: &mut Program, node: &Node) -> Formula {
        let possible = program.memory().rebuild(node, &mut |node| match node {
            Node::Constrain(_) | Node::Deadlock(_) => Node::TRUE,
            data => data,
        });
        Formula {
            possible: program.add(&possible),
            timed: node.is_timed().then(|| Part::new(program, node)),
            wants_deadlock: node.any(&|node| *node == Node::Deadlock(true)),
            wants_progress: node.any(&|node| *node == Node::Deadlock(false)),
        }
    }

    pub fn is_timed(&self) -> bool {
        self.timed.is_some()
    }

    pub fn mentions_deadlock(&self) -> bool {
        self.wants_deadlock || self.wants_progress
    }
}

impl<T: Cell> Symbolic<'_, T> {
    /// Whether the data allows `formula` in the current state. For one that is not timed, this is its truth.
    #[inline]
    pub fn allows(&mut self, formula: &Formula) -> Outcome<bool> {
        match self.stepper.evaluate(formula.possible) {
            Ok((value, _)) => Ok(value != 0),
            // A clock test may protect the code that faults.
            Err(_) if formula.is_timed() => Ok(true),
            Err(fault) => Err(fault),
        }
    }

    /// The parts of `zone` in which `formula` holds. They do not overlap. `moves` are those of the current
    /// state that `zone` or its future can take.
    pub fn satisfying(
        &mut self,
        formula: &Formula,
        layout: &Layout,
        zone: &Zone<T>,
        moves: &Moves,
    ) -> Outcome<Vec<Zone<T>>> {
        match &formula.timed {
            _ if !self.allows(formula)? => Ok(Vec::new()),
            None => Ok(vec![zone.clone()]),
            Some(part) => self.restrict(part, layout, vec![zone.clone()], moves),
        }
    }

    fn restrict(
        &mut self,
        part: &Part,
        layout: &Layout,
        mut zones: Vec<Zone<T>>,
        moves: &Moves,
    ) -> Outcome<Vec<Zone<T>>> {
        if zones.is_empty() {
            return Ok(zones);
        }
        match part {
            Part::Test(entry) => {
                let (value, constraints) = self.stepper.evaluate(*entry)?;
                zones.retain_mut(|zone| value != 0 && layout.constrain(zone, constraints));
                Ok(zones)
            }
            Part::And(parts) => {
                parts.iter().try_fold(zones, |zones, part| self.restrict(part, layout, zones, moves))
            }
            Part::Or(parts) => {
                let mut found = Vec::new();
                for part in parts {
                    let mut more = self.restrict(part, layout, zones.clone(), moves)?;
                    zones = subtract_all(zones, &more);
                    found.append(&mut more);
                }
                Ok(found)
            }
            Part::Deadlock(wanted) => {
                let mut stuck = Vec::new();
                for zone in &zones {
                    stuck.append(&mut self.deadlocked(layout, zone, moves)?);
                }
                Ok(if *wanted { stuck } else { subtract_all(zones, &stuck) })
            }
        }
    }
}
