//! The messages of a model: its actions, as far as the wire shows them.

use wireproof_judge::binding::{Rule, Source};
use wireproof_judge::{Mark, Specification};
use wireproof_lang::model::Type;

/// An integer on the wire with more values than this is sampled, at its ends and at the model's constants.
const WIDE: i64 = 16;

/// One kind of frame, or a return of the link. Actions that look alike on the wire share a form.
#[derive(Debug)]
pub(crate) struct Form {
    pub outgoing: bool,
    /// Among the binding's rules for this direction. A return of the link has none.
    pub rule: Option<usize>,
    pub slots: Vec<Slot>,
    /// Each action's channel and arguments. The gaps are the slots, in order.
    pub actions: Vec<(usize, Vec<Option<i32>>)>,
}

/// An argument that a frame carries.
#[derive(Debug)]
pub(crate) struct Slot {
    /// As the model calls it.
    pub name: String,
    pub ty: Type,
    pub source: Source,
    /// Its numbered type, if it has one.
    pub class: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Message {
    pub form: usize,
    pub values: Vec<i32>,
}

impl Form {
    pub fn rule<'s>(&self, specification: &'s Specification) -> Option<&'s Rule> {
        let binding = specification.binding();
        Some(&(if self.outgoing { &binding.outputs } else { &binding.inputs })[self.rule?])
    }

    /// The channel and the arguments of each action that these values stand for.
    pub fn labels<'a>(&'a self, values: &'a [i32]) -> impl Iterator<Item = (usize, Vec<i32>)> + 'a {
        self.actions.iter().map(move |(channel, arguments)| {
            let mut values = values.iter().copied();
            (*channel, arguments.iter().filter_map(|fixed| fixed.or_else(|| values.next())).collect())
        })
    }

    /// The values of an action, if it has this form.
    pub fn values(&self, channel: usize, arguments: &[i32]) -> Option<Vec<i32>> {
        let fits = |(own, fixed): &&(usize, Vec<Option<i32>>)| {
            *own == channel && fixed.iter().zip(arguments).all(|(a, b)| a.is_none_or(|a| a == *b))
        };
        let (_, fixed) = self.actions.iter().find(fits)?;
        Some(
            fixed
                .iter()
                .zip(arguments)
                .filter(|(fixed, _)| fixed.is_none())
                .map(|(_, &value)| value)
                .collect(),
        )
    }
}

impl Slot {
    /// The values that are tried as inputs. With `few`, there are three names, and a list has one item at most.
    pub fn choices(&self, specification: &Specification, few: bool) -> Vec<i32> {
        let mut choices = match &self.source {
            Source::Constant(value) => vec![*value],
            Source::Flag(_) => vec![0, 1],
            Source::Table(_, rows, last) => rows.iter().map(|row| row.1).chain(*last).collect(),
            Source::Numbered(reading, fixed) if few && reading.item > Some(0) && !fixed.is_empty() => {
                vec![fixed[0].1]
            }
            Source::Numbered(_, fixed) => {
                let free = self.class.map_or(&[][..], |class| specification.free_numbers(class));
                fixed
                    .iter()
                    .map(|fixed| fixed.1)
                    .chain(free.iter().copied().take(if few { 3 } else { usize::MAX }))
                    .collect()
            }
            Source::Number(_, min, max) if self.is_sampled() => {
                let constants = specification.model().constants.iter().map(|constant| constant.value);
                let near = constants.flat_map(|value| [value, value.saturating_add(1)]);
                near.chain([*min, *max]).filter(|value| (min..=max).contains(&value)).collect()
            }
            Source::Number(_, min, max) => (*min..=*max).collect(),
        };
        choices.sort_unstable();
        choices.dedup();
        choices
    }

    pub fn is_sampled(&self) -> bool {
        matches!(self.source, Source::Number(_, min, max) if i64::from(max) - i64::from(min) > WIDE)
    }
}

pub(crate) fn forms(specification: &Specification) -> Vec<Form> {
    let binding = specification.binding();
    let mut forms: Vec<Form> = Vec::new();
    for (outgoing, rules) in [(true, &binding.outputs), (false, &binding.inputs)] {
        for (rule, template) in
            rules.iter().enumerate().flat_map(|(at, rule)| rule.actions.iter().map(move |one| (at, one)))
        {
            let fixed =
                |source: &Source| if let Source::Constant(value) = source { Some(*value) } else { None };
            let action = (template.channel, template.sources.iter().map(fixed).collect::<Vec<_>>());
            let open = template.sources.iter().enumerate().filter(|(_, source)| fixed(source).is_none());
            let slots: Vec<Slot> =
                open.map(|(at, source)| slot(specification, template.channel, at, source)).collect();
            let sources =
                |slots: &[Slot]| slots.iter().map(|slot| format!("{:?}", slot.source)).collect::<Vec<_>>();
            let same = |form: &&mut Form| {
                (form.outgoing, form.rule) == (outgoing, Some(rule))
                    && sources(&form.slots) == sources(&slots)
            };
            match forms.iter_mut().find(same) {
                Some(form) => form.actions.push(action),
                None => forms.push(Form { outgoing, rule: Some(rule), slots, actions: vec![action] }),
            }
        }
    }
    let actions = marked(specification, Mark::LinkUp);
    if !actions.is_empty() {
        forms.push(Form { outgoing: false, rule: None, slots: Vec::new(), actions });
    }
    forms
}

/// The inputs that a mark stands for.
pub(crate) fn marked(specification: &Specification, mark: Mark) -> Vec<(usize, Vec<Option<i32>>)> {
    let plain = |datum: &wireproof_judge::Datum| match datum {
        wireproof_judge::Datum::Plain(value) => Some(*value),
        wireproof_judge::Datum::Named(_) => None,
    };
    let bound = specification.binding().marks.iter().filter(|(bound, _)| *bound == mark);
    bound.map(|(_, action)| (action.channel, action.arguments.iter().map(plain).collect())).collect()
}

fn slot(specification: &Specification, channel: usize, at: usize, source: &Source) -> Slot {
    let mut offset = at;
    let mut parameters = specification.model().channels[channel].parameters.iter();
    let holder = parameters.find(|ty| offset.checked_sub(ty.size()).map(|rest| offset = rest).is_none());
    let (path, ty) = holder.map_or((String::new(), Type::Bool), |ty| ty.part(offset));
    let name = match source {
        Source::Number(reading, ..) | Source::Numbered(reading, _) | Source::Table(reading, ..)
            if path.is_empty() =>
        {
            specification.layouts().field(reading.field).name.clone()
        }
        _ if path.is_empty() => format!("argument {}", at + 1),
        _ => path.trim_start_matches('.').to_owned(),
    };
    Slot { name, ty, source: source.clone(), class: specification.class_of(channel, at) }
}
