//! Addresses as small numbers.
//!
//! A model only compares the values of a numbered type, so each state numbers for itself the few that it
//! holds, in the order of its slots. A number that the model chose by itself has no name until a frame
//! shows one, and a number that the state no longer holds is free again. The numbers therefore never run
//! out, however many addresses a capture has.

use wireproof_lang::model::{Model, Range};

use crate::{Action, Datum};

/// The value on the wire that a number stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Known(u128),
    /// Not seen yet. It was chosen as different from these.
    NoneOf(Vec<u128>),
}

/// One for each numbered slot of a state.
pub(crate) type Names = Vec<Name>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    class: usize,
    number: i32,
    name: Name,
}

impl Entry {
    fn is(&self, class: usize, number: i32) -> bool {
        (self.class, self.number) == (class, number)
    }

    fn known(&self, class: usize) -> Option<u128> {
        if let Name::Known(name) = self.name { (self.class == class).then_some(name) } else { None }
    }
}

/// The numbers that are in play during one step.
pub(crate) type Table = Vec<Entry>;

#[derive(Clone, Debug, Default)]
struct Class {
    fixed: Vec<(u128, i32)>,
    /// The other numbers.
    free: Vec<i32>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Numbering {
    classes: Vec<Class>,
    /// The numbered positions of a discrete state, with their classes.
    slots: Vec<(usize, usize)>,
    /// For each channel, the class of each slot of its arguments.
    arguments: Vec<Vec<Option<usize>>>,
}

/// The ranges of the state's slots, and then of each channel's arguments.
pub(crate) fn ranges(model: &Model) -> Vec<Vec<Range>> {
    let mut all = vec![model.slots.iter().map(|slot| slot.range).collect::<Vec<_>>()];
    for channel in &model.channels {
        let mut ranges = Vec::new();
        channel.parameters.iter().for_each(|ty| ty.flatten(&mut ranges));
        all.push(ranges);
    }
    all
}

impl Numbering {
    /// `members` is laid out as [`ranges`] is, and gives the class of each slot.
    pub fn new(model: &Model, members: &[Vec<Option<usize>>], fixed: Vec<Vec<(u128, i32)>>) -> Numbering {
        let ranges = ranges(model).concat();
        let class = |(class, fixed): (usize, Vec<(u128, i32)>)| {
            let own = members.iter().flatten().zip(&ranges).filter(|(member, _)| **member == Some(class));
            let shared = own
                .map(|(_, range)| *range)
                .reduce(|a, b| Range { min: a.min.max(b.min), max: a.max.min(b.max) });
            let free = shared.into_iter().flat_map(Range::values);
            Class {
                free: free.filter(|number| fixed.iter().all(|(_, taken)| taken != number)).collect(),
                fixed,
            }
        };
        let slots =
            (model.processes.len()..).zip(&members[0]).filter_map(|(at, class)| Some((at, (*class)?)));
        Numbering {
            classes: fixed.into_iter().enumerate().map(class).collect(),
            slots: slots.collect(),
            arguments: members[1..].to_vec(),
        }
    }

    /// The values with numbers of their own, if this slot of an action is numbered.
    pub fn fixed_for(&self, channel: usize, slot: usize) -> Option<&[(u128, i32)]> {
        self.arguments[channel][slot].map(|class| &self.classes[class].fixed[..])
    }

    pub fn class_of(&self, channel: usize, slot: usize) -> Option<usize> {
        self.arguments[channel][slot]
    }

    pub fn slots(&self) -> &[(usize, usize)] {
        &self.slots
    }

    pub fn free(&self, class: usize) -> &[i32] {
        &self.classes[class].free
    }

    pub fn table(&self, state: &[i32], names: &Names) -> Table {
        let mut table = Table::new();
        for (&(at, class), name) in self.slots.iter().zip(names) {
            let number = state[at];
            if self.classes[class].free.contains(&number)
                && !table.iter().any(|entry| entry.is(class, number))
            {
                table.push(Entry { class, number, name: name.clone() });
            }
        }
        table
    }

    /// Renumbers a state in the order of its slots, so that states that differ only by numbers are equal.
    pub fn canonical(&self, state: &mut [i32], table: &Table) -> Names {
        let mut seen: Vec<(usize, i32)> = Vec::new();
        let rename = |&(at, class): &(usize, usize)| {
            let (old, free) = (state[at], &self.classes[class].free);
            if !free.contains(&old) {
                return Name::NoneOf(Vec::new());
            }
            if !seen.contains(&(class, old)) {
                seen.push((class, old));
            }
            state[at] =
                free[seen.iter().filter(|entry| entry.0 == class).take_while(|entry| entry.1 != old).count()];
            let known = table.iter().find(|entry| entry.is(class, old)).map(|entry| entry.name.clone());
            known.unwrap_or_else(|| {
                Name::NoneOf(table.iter().filter_map(|entry| entry.known(class)).collect())
            })
        };
        self.slots.iter().map(rename).collect()
    }

    /// Every way to give numbers to an action's arguments. A name that the state does not know is new to it,
    /// which is the first reading, or that of one of its unnamed numbers.
    pub fn readings(&self, action: &Action, table: &Table) -> Vec<(Vec<i32>, Table)> {
        let mut readings = vec![(Vec::with_capacity(action.arguments.len()), table.clone())];
        for (datum, class) in action.arguments.iter().zip(&self.arguments[action.channel]) {
            match (*datum, *class) {
                (Datum::Plain(value), _) => readings.iter_mut().for_each(|(values, _)| values.push(value)),
                (Datum::Named(name), Some(class)) => {
                    (0..readings.len()).for_each(|reading| self.extend(&mut readings, reading, class, name));
                }
                (Datum::Named(_), None) => return Vec::new(),
            }
        }
        readings
    }

    fn extend(&self, readings: &mut Vec<(Vec<i32>, Table)>, reading: usize, class: usize, name: u128) {
        let (values, table) = &mut readings[reading];
        if let Some(known) = table.iter().find(|entry| entry.known(class) == Some(name)) {
            return values.push(known.number);
        }
        let may_be = |&at: &usize| {
            table[at].class == class
                && matches!(&table[at].name, Name::NoneOf(others) if !others.contains(&name))
        };
        let guess = |unnamed: usize| {
            let mut named = table.clone();
            named[unnamed].name = Name::Known(name);
            ([&values[..], &[table[unnamed].number]].concat(), named)
        };
        let guesses: Vec<_> = (0..table.len()).filter(may_be).map(guess).collect();
        let unused = |number: &&i32| !table.iter().any(|entry| entry.is(class, **number));
        let number = *self.classes[class]
            .free
            .iter()
            .find(unused)
            .expect("a class has room for a state and an action");
        values.push(number);
        table.push(Entry { class, number, name: Name::Known(name) });
        readings.extend(guesses);
    }
}
