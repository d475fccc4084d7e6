//! One state of an automaton at one instant.

use std::sync::Arc;

use wireproof_engine::Constraint;
use wireproof_judge::{Action, Datum};

use crate::Result;
use crate::automaton::{Automaton, Node, Transition};
use crate::form::Message;

/// A delay that nothing bounds.
pub(crate) const NEVER: i64 = i64::MAX / 4;

/// The numbers in play during one step: class, number, and the value on the wire if that is known.
pub(crate) type Table = Vec<(usize, i32, Option<u128>)>;

#[derive(Clone, Debug)]
pub(crate) struct State {
    /// Canonical.
    pub node: Arc<Node>,
    /// For each numbered slot.
    pub names: Vec<Option<u128>>,
    /// In microseconds. The first is always zero.
    pub clocks: Vec<i64>,
    unit: i64,
}

impl State {
    pub fn initial(automaton: &Automaton) -> Result<State> {
        let slots = automaton.canonical(&automaton.initial());
        let names = vec![None; automaton.specification.numbered_slots().len()];
        let clocks = vec![0; automaton.model().clocks.len() + 1];
        Ok(State { node: automaton.node(&slots)?, names, clocks, unit: automaton.unit() })
    }

    /// The numbers that it holds, with their names.
    pub fn table(&self, automaton: &Automaton) -> Table {
        let (specification, mut table) = (&automaton.specification, Table::new());
        for (&(at, class), &name) in specification.numbered_slots().iter().zip(&self.names) {
            let entry = (class, self.node.slots[at], name);
            if specification.free_numbers(class).contains(&entry.1) && !table.contains(&entry) {
                table.push(entry);
            }
        }
        table
    }

    /// The least and the greatest delay after which all of these hold.
    pub fn window(&self, constraints: &[Constraint]) -> Option<(i64, i64)> {
        let (mut low, mut high) = (0, NEVER);
        for bound in constraints {
            let now = self.clocks[bound.left as usize] - self.clocks[bound.right as usize];
            let room = i64::from(bound.value) * self.unit - i64::from(bound.strict) - now;
            match (bound.left, bound.right) {
                (1.., 0) => high = high.min(room),
                (0, 1..) => low = low.max(-room),
                _ if room < 0 => return None,
                _ => {}
            }
        }
        (low <= high).then_some((low, high))
    }

    /// How long it may stay.
    pub fn deadline(&self) -> i64 {
        self.window(&self.node.deadlines).filter(|_| !self.node.urgent).map_or(0, |(_, high)| high)
    }

    /// When it may take a transition of its own.
    pub fn chance(&self, transition: &Transition) -> Option<(i64, i64)> {
        let (low, high) = self.window(&transition.guard)?;
        Some((low, high.min(self.deadline()))).filter(|(low, high)| low <= high)
    }

    pub fn allows_now(&self, transition: &Transition) -> bool {
        self.window(&transition.guard).is_some_and(|(low, _)| low == 0)
    }

    pub fn delay(&mut self, time: i64) {
        self.clocks[1..].iter_mut().for_each(|clock| *clock += time);
    }

    /// `table` has the names of the numbers in play, those of the transition's message included.
    pub fn after(&self, automaton: &Automaton, transition: &Transition, table: &Table) -> Result<State> {
        let (slots, mut clocks) = (automaton.canonical(&transition.target), self.clocks.clone());
        let numbered = automaton.specification.numbered_slots().iter();
        let names = numbered.map(|&(at, class)| name_of(table, class, transition.target[at])).collect();
        for reset in &transition.resets {
            clocks[reset.clock as usize] = clocks[reset.from as usize] + i64::from(reset.value) * self.unit;
        }
        Ok(State { node: automaton.node(&slots)?, names, clocks, unit: self.unit })
    }
}

/// One value of a message, for a frame that is still to be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Term {
    Plain(i32),
    Known(u128),
    /// A class and a number that has no name yet.
    Unnamed(usize, i32),
}

impl Term {
    pub fn accepts(self, datum: Datum) -> bool {
        match (self, datum) {
            (Term::Plain(wanted), Datum::Plain(value)) => wanted == value,
            (Term::Known(wanted), Datum::Named(name)) => wanted == name,
            (term, datum) => matches!((term, datum), (Term::Unnamed(..), Datum::Named(_))),
        }
    }
}

pub(crate) fn terms(automaton: &Automaton, message: &Message, table: &Table) -> Vec<Term> {
    let slots = automaton.forms[message.form].slots.iter().zip(&message.values);
    let terms = slots.map(|(slot, &value)| {
        match slot.class.filter(|&class| automaton.specification.free_numbers(class).contains(&value)) {
            None => Term::Plain(value),
            Some(class) => name_of(table, class, value).map_or(Term::Unnamed(class, value), Term::Known),
        }
    });
    terms.collect()
}

/// Gives a number its name.
pub(crate) fn christen(table: &mut Table, class: usize, number: i32, name: u128) {
    table.retain(|entry| (entry.0, entry.1) != (class, number));
    table.push((class, number, Some(name)));
}

fn name_of(table: &Table, class: usize, number: i32) -> Option<u128> {
    table.iter().find(|entry| (entry.0, entry.1) == (class, number))?.2
}

/// An action's arguments as numbers. A name that the table lacks gets a number that it does not hold.
pub(crate) fn numbered(automaton: &Automaton, action: &Action, table: &mut Table) -> Option<Vec<i32>> {
    let number = |(slot, datum): (usize, &Datum)| match *datum {
        Datum::Plain(value) => Some(value),
        Datum::Named(name) => {
            let class = automaton.specification.class_of(action.channel, slot)?;
            let known =
                table.iter().find(|entry| (entry.0, entry.2) == (class, Some(name))).map(|entry| entry.1);
            let mut free = automaton.specification.free_numbers(class).iter().copied();
            let number = known.or_else(|| {
                free.find(|&number| table.iter().all(|entry| (entry.0, entry.1) != (class, number)))
            })?;
            christen(table, class, number, name);
            Some(number)
        }
    };
    action.arguments.iter().enumerate().map(number).collect()
}
