//! The acts of a test, as operations of a test case. Tokens become fields of the frames that showed them.

use std::collections::BTreeMap;

use wireproof_judge::binding::{Pattern, Reading, Source, Test};
use wireproof_wire::{FieldId, Mac, Value};

use crate::automaton::{Automaton, Transition};
use crate::frames::{Habit, Request, Solution, condition, solve};
use crate::state::{State, Term};
use crate::walk::{DEVICE, Sketch, TESTER};
use crate::yaml;

/// A name in one case.
struct Name {
    /// A value that it may have.
    sample: u128,
    /// How the case writes it.
    text: String,
}

pub(crate) struct Script<'a> {
    automaton: &'a Automaton,
    /// The same model with its cited conditions left out.
    lenient: &'a Automaton,
    habits: &'a [(FieldId, Habit)],
    names: BTreeMap<u128, Name>,
    /// The last name that the device chose.
    latest: Option<String>,
    seed: u64,
    frames: usize,
}

/// A frame to await.
pub(crate) struct Expectation {
    pub pattern: String,
    /// The name that it must be given, since it shows something new.
    pub binding: Option<String>,
}

impl<'a> Script<'a> {
    pub fn new(
        automaton: &'a Automaton,
        lenient: &'a Automaton,
        habits: &'a [(FieldId, Habit)],
        seed: u64,
    ) -> Script<'a> {
        Script { automaton, lenient, habits, names: BTreeMap::new(), latest: None, seed, frames: 0 }
    }

    /// Finds a frame, and the samples of the tokens that are new in it.
    fn solve(&self, sketch: &Sketch, sender: Mac) -> Option<(Solution, Vec<(u128, u128)>)> {
        const NEW: usize = usize::MAX;
        let place =
            |token| sketch.terms.iter().take_while(|&&term| term != Term::Known(token)).count() as i32;
        let concrete = |&term: &Term| match term {
            // A frame of the device's is solved only for what is new in it. Its other values need not fit the samples.
            Term::Known(token) if sender == DEVICE => Term::Unnamed(NEW, place(token)),
            Term::Known(token) => self
                .names
                .get(&token)
                .map_or(Term::Unnamed(NEW, place(token)), |name| Term::Known(name.sample)),
            other => other,
        };
        let solution = solve(&Request {
            specification: &self.automaton.specification,
            form: &self.automaton.forms[sketch.form],
            terms: &sketch.terms.iter().map(concrete).collect::<Vec<_>>(),
            subject: DEVICE,
            sender,
            habits: if sender == DEVICE { &[] } else { self.habits },
            taken: &self.names.values().map(|name| name.sample).collect::<Vec<_>>(),
            seed: (sender == DEVICE).then_some(self.seed % (1 << 32) + 64 * self.frames as u64),
        })?;
        let new = solution
            .names
            .iter()
            .filter(|name| name.0 == NEW)
            .filter_map(|&(_, place, sample)| match sketch.terms[place as usize] {
                Term::Known(token) if !self.names.contains_key(&token) => Some((token, sample)),
                _ => None,
            })
            .collect();
        Some((solution, new))
    }

    fn literal(&self, field: FieldId, bits: u128) -> String {
        let field = self.automaton.specification.layouts().field(field);
        match field.kind.value(bits) {
            Value::Mac(DEVICE) => "$Device.mac".to_owned(),
            Value::Mac(TESTER) => "$Tester.mac".to_owned(),
            value => field.show(&value),
        }
    }

    fn field_name(&self, field: FieldId) -> &str {
        &self.automaton.specification.layouts().field(field).name
    }

    /// The reading of each term that is a token.
    fn tokens(&self, sketch: &'a Sketch) -> impl Iterator<Item = (Reading, u128)> + use<'a> {
        self.automaton.forms[sketch.form].slots.iter().zip(&sketch.terms).filter_map(|pair| {
            match (&pair.0.source, *pair.1) {
                (Source::Numbered(reading, _), Term::Known(token)) => Some((*reading, token)),
                _ => None,
            }
        })
    }

    /// The fields of a frame that the tester sends.
    pub fn stimulus(&mut self, sketch: &'a Sketch) -> Option<String> {
        let (solution, new) = self.solve(sketch, TESTER)?;
        for (reading, token) in self.tokens(sketch) {
            if let Some(&(_, sample)) = new.iter().find(|(own, _)| *own == token) {
                self.names.insert(token, Name { sample, text: self.literal(reading.field, sample) });
            }
        }
        let show = |field: FieldId, value: &Value| {
            let mut named = self
                .tokens(sketch)
                .filter(|(reading, _)| {
                    reading.field == field
                        || self.habits.iter().any(|(own, habit)| {
                            *own == field && matches!(habit, Habit::Copy(other) if *other == reading.field)
                        })
                })
                .filter_map(|(_, token)| self.names.get(&token));
            let name = named.find(|name| Some(name.sample) == value.bits());
            yaml::text(
                &name
                    .map_or_else(|| self.literal(field, value.bits().unwrap_or(0)), |name| name.text.clone()),
            )
        };
        let layouts = self.automaton.specification.layouts();
        let bare = solution
            .layers
            .iter()
            .filter(|&&layer| solution.fields.iter().all(|(field, _)| field.layer != layer));
        let layers = bare.map(|&layer| (layouts.layer_name(layer), "true".to_owned()));
        let fields = solution.fields.iter().map(|(field, value)| match value {
            Value::List(items) => {
                (self.field_name(*field), yaml::list(items.iter().map(|item| show(*field, item))))
            }
            value => (self.field_name(*field), show(*field, value)),
        });
        Some(yaml::map(layers.chain(fields)))
    }

    /// Which slots tell this transition's frames from others. Those that only clauses decide are left to the
    /// judge, so that a faulty frame does not put a case off its course.
    fn telling(&self, from: &State, transition: &Transition) -> Vec<bool> {
        let message = &transition.sends[0];
        let form = &self.automaton.forms[message.form];
        let is_telling = |at: usize| {
            let others = form.slots[at]
                .choices(&self.automaton.specification, false)
                .into_iter()
                .filter(|&other| other != message.values[at]);
            others.into_iter().any(|other| {
                let mut values = message.values.clone();
                values[at] = other;
                !self.lenient.can_send(&from.node.slots, transition.edge, form.labels(&values))
            })
        };
        (0..form.slots.len()).map(is_telling).collect()
    }

    /// Adds the parts of a test that a pattern can hold. Without the others, the pattern is only wider.
    fn require(&self, test: &Test, positive: bool, parts: &mut Vec<(String, String)>) {
        match test {
            Test::Not(inner) => self.require(inner, !positive, parts),
            Test::All(tests) | Test::Any(tests)
                if tests.len() == 1 || positive == matches!(test, Test::All(_)) =>
            {
                tests.iter().for_each(|test| self.require(test, positive, parts));
            }
            Test::Has(layer) => parts.push((
                self.automaton.specification.layouts().layer_name(*layer).to_owned(),
                positive.to_string(),
            )),
            Test::Is(Reading { field, item: None }, pattern) | Test::Lists(field, pattern) => {
                let value = match *pattern {
                    Pattern::Subject => "$Device.mac".to_owned(),
                    Pattern::Between(low, high) if low == high => self.literal(*field, low),
                    Pattern::Between(..) => return,
                };
                let value = yaml::text(&value);
                parts.push((
                    self.field_name(*field).to_owned(),
                    if positive { value } else { format!("{{not: {value}}}") },
                ));
            }
            _ => {}
        }
    }

    pub fn expectation(
        &mut self,
        sketch: &'a Sketch,
        from: &State,
        transition: &Transition,
    ) -> Option<Expectation> {
        self.frames += 1;
        let (form, (solution, new)) = (&self.automaton.forms[sketch.form], self.solve(sketch, DEVICE)?);
        let (mut parts, telling) = (Vec::new(), self.telling(from, transition));
        self.require(&form.rule(&self.automaton.specification)?.filter, true, &mut parts);
        for ((slot, &term), _) in
            form.slots.iter().zip(&sketch.terms).zip(telling).filter(|(_, telling)| *telling)
        {
            match (&slot.source, term) {
                (source, Term::Plain(value)) => self.require(&condition(source, value), true, &mut parts),
                (Source::Numbered(Reading { field, item: None }, _), Term::Known(token)) => {
                    // A new name differs from the last that the device chose, which may still be in the air.
                    let last = self.latest.as_ref().map(|name| format!("{{not: {}}}", yaml::text(name)));
                    let value = self.names.get(&token).map(|name| yaml::text(&name.text)).or(last);
                    parts.extend(value.map(|value| (self.field_name(*field).to_owned(), value)));
                }
                _ => {}
            }
        }
        if parts.is_empty() {
            let layouts = self.automaton.specification.layouts();
            let packet = layouts.dissect(&solution.bytes);
            parts.extend(
                packet.layers().last().map(|layer| (layouts.layer_name(layer).to_owned(), "true".to_owned())),
            );
        }
        let binding = (!new.is_empty()).then(|| format!("frame{}", self.frames));
        for (reading, token) in self.tokens(sketch) {
            if let Some((binding, &(_, sample))) =
                binding.as_ref().zip(new.iter().find(|(own, _)| *own == token))
            {
                let item = reading.item.map(|item| format!(".{item}")).unwrap_or_default();
                let text = format!("${binding}.{}{item}", self.field_name(reading.field));
                self.latest = Some(self.names.entry(token).or_insert(Name { sample, text }).text.clone());
            }
        }
        let mut keys = Vec::new();
        parts.retain(|(key, _)| {
            !keys.contains(key) && {
                keys.push(key.clone());
                true
            }
        });
        Some(Expectation {
            pattern: yaml::map(parts.iter().map(|(key, value)| (&**key, value.clone()))),
            binding,
        })
    }
}
