//! From a message to a frame: the `wire` block read backwards.
//!
//! Fields are tried with the values that the block's tests single out. A frame is accepted only when the
//! block, read forwards, gives the message back.

use fastrand::Rng;
use wireproof_base::Diagnostic;
use wireproof_judge::Specification;
use wireproof_judge::binding::{Pattern, Reading, Source, Test};
use wireproof_wire::{FieldId, Kind, LayerId, Layouts, Mac, Value};

use crate::form::Form;
use crate::state::Term;

/// The most partial assignments that are tried for one frame.
const EFFORT: usize = 20_000;

/// What a field holds where the model leaves it open.
#[derive(Clone, Debug)]
pub(crate) enum Habit {
    Value(Value),
    /// The same as this other field.
    Copy(FieldId),
}

/// Reads field names, each with a value or with the name of another field.
pub(crate) fn habits(layouts: &Layouts, given: &[(String, String)]) -> crate::Result<Vec<(FieldId, Habit)>> {
    let wrong = |cause: String| Diagnostic::error(None, format!("in the parameter `Frame`: {cause}"));
    let habit = |(name, text): &(String, String)| {
        let field = layouts.resolve(name).map_err(|fault| wrong(fault.message))?;
        match layouts.resolve(text) {
            Ok(other) => Ok((field, Habit::Copy(other))),
            Err(_) => Ok((field, Habit::Value(layouts.field(field).parse(text).map_err(wrong)?))),
        }
    };
    given.iter().map(habit).collect()
}

pub(crate) struct Request<'a> {
    pub specification: &'a Specification,
    pub form: &'a Form,
    pub terms: &'a [Term],
    pub subject: Mac,
    pub sender: Mac,
    pub habits: &'a [(FieldId, Habit)],
    /// Names that an unnamed number must not get.
    pub taken: &'a [u128],
    /// With a seed, values are drawn from all over their ranges. Without, they come from the very top, which
    /// protocols tend to keep from devices.
    pub seed: Option<u64>,
}

pub(crate) struct Solution {
    pub layers: Vec<LayerId>,
    pub fields: Vec<(FieldId, Value)>,
    pub bytes: Vec<u8>,
    /// The class, number and new name of each unnamed term.
    pub names: Vec<(usize, i32, u128)>,
}

struct Solver<'a> {
    request: &'a Request<'a>,
    tests: Vec<Test>,
    /// Each reading, with the term that it carries if that is a name.
    variables: Vec<(Reading, Option<Term>)>,
    /// Those of the first variables. `None` leaves a field out.
    values: Vec<Option<u128>>,
    effort: usize,
}

fn exactly(reading: Reading, bits: u128) -> Test {
    Test::Is(reading, Pattern::Between(bits, bits))
}

/// What a frame must satisfy for a slot to have a plain value.
pub(crate) fn condition(source: &Source, value: i32) -> Test {
    let not = |test| Test::Not(Box::new(test));
    match source {
        Source::Constant(_) => Test::All(Vec::new()),
        Source::Number(reading, ..) => exactly(*reading, value as u128),
        Source::Numbered(reading, fixed) => Test::Any(
            fixed.iter().filter(|fixed| fixed.1 == value).map(|fixed| exactly(*reading, fixed.0)).collect(),
        ),
        Source::Flag(test) if value == 0 => not(test.clone()),
        Source::Flag(test) => test.clone(),
        Source::Table(reading, rows, last) => {
            let those = |same| {
                rows.iter().filter(move |row| (row.1 == value) == same).map(|row| Test::Is(*reading, row.0))
            };
            if *last == Some(value) {
                Test::All(those(false).map(not).collect())
            } else {
                Test::Any(those(true).collect())
            }
        }
    }
}

fn atoms<'t>(test: &'t Test, positive: bool, visit: &mut impl FnMut(&'t Test, bool)) {
    match test {
        Test::Not(inner) => atoms(inner, !positive, visit),
        Test::All(tests) | Test::Any(tests) => tests.iter().for_each(|test| atoms(test, positive, visit)),
        atom => visit(atom, positive),
    }
}

/// A list is searched as one item that may be added to it.
fn comparison(test: &Test) -> Option<(Reading, Pattern)> {
    match *test {
        Test::Is(reading, pattern) => Some((reading, pattern)),
        Test::Lists(field, pattern) => Some((Reading { field, item: None }, pattern)),
        _ => None,
    }
}

pub(crate) fn solve(request: &Request) -> Option<Solution> {
    let mut tests = vec![request.form.rule(request.specification)?.filter.clone()];
    let mut variables = Vec::new();
    for (slot, &term) in request.form.slots.iter().zip(request.terms) {
        match (&slot.source, term) {
            (source, Term::Plain(value)) => tests.push(condition(source, value)),
            (Source::Numbered(reading, _), name) => variables.push((*reading, Some(name))),
            _ => return None,
        }
    }
    for test in &tests {
        atoms(test, true, &mut |atom, _| {
            let new =
                comparison(atom).filter(|(reading, _)| variables.iter().all(|(known, _)| known != reading));
            variables.extend(new.map(|(reading, _)| (reading, None)));
        });
    }
    Solver { request, tests, variables, values: Vec::new(), effort: EFFORT }.search()
}

impl Solver<'_> {
    /// `None` while it depends on a variable that has no value yet.
    fn holds(&self, test: &Test, positive: bool) -> Option<bool> {
        let any = |tests: &[Test], decisive: bool| {
            let results = || tests.iter().map(|test| self.holds(test, positive));
            if results().any(|one| one == Some(decisive)) {
                Some(decisive)
            } else {
                results().all(|one| one.is_some()).then_some(!decisive)
            }
        };
        match test {
            Test::Has(_) => Some(positive),
            Test::Not(inner) => self.holds(inner, !positive).map(|holds| !holds),
            Test::All(tests) => any(tests, false),
            Test::Any(tests) => any(tests, true),
            atom => {
                let (reading, pattern) = comparison(atom)?;
                let value =
                    self.values.get(self.variables.iter().position(|(known, _)| *known == reading)?)?;
                Some(value.is_some_and(|bits| pattern.matches(bits, self.request.subject)))
            }
        }
    }

    fn search(&mut self) -> Option<Solution> {
        self.effort = self.effort.checked_sub(1)?;
        if self.tests.iter().any(|test| self.holds(test, true) == Some(false)) {
            return None;
        }
        let Some(&(reading, term)) = self.variables.get(self.values.len()) else { return self.build() };
        self.candidates(reading, term).into_iter().find_map(|value| {
            self.values.push(value);
            let found = self.search();
            self.values.pop();
            found
        })
    }

    fn usual(&self, field: FieldId) -> Option<Value> {
        match &self.request.habits.iter().find(|(own, _)| *own == field)?.1 {
            Habit::Value(value) => Some(value.clone()),
            Habit::Copy(other) => {
                let bits = self
                    .variables
                    .iter()
                    .zip(&self.values)
                    .find(|((reading, _), _)| reading.field == *other)?
                    .1;
                Some(self.request.specification.layouts().field(field).kind.value((*bits)?))
            }
        }
    }

    fn candidates(&self, reading: Reading, term: Option<Term>) -> Vec<Option<u128>> {
        let request = self.request;
        let earlier = || self.variables.iter().zip(&self.values);
        match (term, earlier().find(|((_, known), _)| term.is_some() && *known == term)) {
            (Some(Term::Known(name)), _) => return vec![Some(name)],
            (_, Some((_, &same))) => return vec![same],
            _ => {}
        }
        let field = request.specification.layouts().field(reading.field);
        let top = u128::MAX >> (128 - field.kind.bits().unwrap_or(8));
        let mut random = request.seed.map(|seed| Rng::with_seed(seed + self.values.len() as u64));
        // A name needs several values from each range, since some may be taken.
        let tries = if term.is_some() { request.taken.len() + self.values.len() + 1 } else { 1 } as u128;
        let mut within = |low: u128, high: u128| -> Vec<u128> {
            let each = |back: u128| {
                random
                    .as_mut()
                    .map_or(high.saturating_sub(back + 1).max(low), |random| random.u128(low..=high))
            };
            (0..tries).map(each).collect()
        };
        // One name in several fields must suit the tests of them all.
        let is_tied =
            |other: Reading| other == reading || (term.is_some() && self.variables.contains(&(other, term)));
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        let usual = self.usual(reading.field).and_then(|value| value.bits());
        inside.extend(usual.into_iter().flat_map(|bits| (bits..=top).take(tries as usize)));
        inside.extend((field.kind == Kind::Mac).then(|| u128::from(request.sender.bits())));
        for test in &self.tests {
            atoms(test, true, &mut |atom, _| match comparison(atom).filter(|(own, _)| is_tied(*own)) {
                Some((_, Pattern::Subject)) => inside.push(request.subject.bits().into()),
                Some((_, Pattern::Between(low, high))) => {
                    inside.extend(within(low, high));
                    outside.extend(
                        [high.checked_add(1), low.checked_sub(1)]
                            .into_iter()
                            .flatten()
                            .filter(|&bits| bits <= top),
                    );
                }
                None => {}
            });
        }
        let spare = match field.kind {
            Kind::Ipv4 => within(0xc633_6401, 0xc633_64ff), // RFC 5737
            Kind::Mac => within(0x0200_0000_ff00, 0x0200_0000_ffff),
            _ => within(1, top),
        };
        let mut all: Vec<Option<u128>> = Vec::new();
        all.extend((field.repeated && term.is_none()).then_some(None));
        let is_free = |bits: u128| {
            term.is_none()
                || (bits != 0
                    && !request.taken.contains(&bits)
                    && !earlier().any(|((_, known), value)| known.is_some() && *value == Some(bits)))
        };
        let (first, last) = if term.is_some() { (spare, outside) } else { (outside, spare) };
        for bits in [inside, first, last].concat().into_iter().filter(|&bits| is_free(bits)) {
            all.extend((!all.contains(&Some(bits))).then_some(Some(bits)));
        }
        all.extend((term.is_none() && !field.repeated).then_some(None));
        all
    }

    fn build(&mut self) -> Option<Solution> {
        self.effort = self.effort.saturating_sub(50);
        let Request { specification, form, terms, subject, sender, .. } = *self.request;
        let layouts = specification.layouts();
        let (mut layers, mut fields, mut names) = (Vec::new(), Vec::<(FieldId, Value)>::new(), Vec::new());
        for test in &self.tests {
            atoms(test, true, &mut |atom, positive| match atom {
                Test::Has(layer) if positive && !layers.contains(layer) => layers.push(*layer),
                _ => {}
            });
        }
        let mut assigned: Vec<_> = self.variables.iter().zip(&self.values).collect();
        assigned.sort_by_key(|((reading, _), _)| (reading.field, reading.item.unwrap_or(usize::MAX)));
        for (&(reading, term), &bits) in assigned {
            let field = layouts.field(reading.field);
            if let (Some(Term::Unnamed(class, number)), Some(bits)) = (term, bits) {
                names.push((class, number, bits));
            }
            // An item past the end of a list reads as zero.
            let value =
                bits.filter(|&bits| bits != 0 || reading.item.is_none()).map(|bits| field.kind.value(bits));
            match fields.last_mut() {
                Some((last, Value::List(items))) if *last == reading.field => items.extend(value),
                _ if field.repeated => fields.push((reading.field, Value::List(value.into_iter().collect()))),
                _ if field.is_view() && layouts.build(&[(reading.field, value.clone()?)]).is_err() => {}
                _ => fields.extend(value.map(|value| (reading.field, value))),
            }
        }
        for &(field, _) in self
            .request
            .habits
            .iter()
            .filter(|(own, _)| self.variables.iter().all(|(reading, _)| reading.field != *own))
        {
            let fits = |value: &Value| {
                layouts.build_with(&layers, &[&fields[..], &[(field, value.clone())]].concat()).is_ok()
            };
            fields.extend(self.usual(field).filter(fits).map(|value| (field, value)));
        }
        fields.sort_by_key(|(field, _)| *field);
        let source = (layouts.resolve("eth.src").ok()?, Value::Mac(sender));
        let bytes = layouts.build_with(&layers, &[&[source], &fields[..]].concat()).ok()?;
        let packet = layouts.dissect(&bytes);
        let binding = specification.binding();
        let rules = if form.outgoing { &binding.outputs } else { &binding.inputs };
        let rule = rules
            .iter()
            .position(|rule| rule.filter.holds(&packet, subject))
            .filter(|&at| Some(at) == form.rule)?;
        let (channel, fixed) = &form.actions[0];
        let action =
            rules[rule].actions(&packet, subject).into_iter().find(|action| action.channel == *channel)?;
        let data = action.arguments.iter().zip(fixed).filter(|(_, fixed)| fixed.is_none());
        let agrees = data.zip(terms).all(|((&datum, _), term)| term.accepts(datum));
        agrees.then_some(Solution { layers, fields, bytes, names })
    }
}
