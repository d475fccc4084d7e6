//! Constants, variables, clocks and channels, global or in a process.

use wireproof_base::Diagnostic;

use super::Lowerer;
use super::types::{self, Declared, Shape, elements, inhabited};
use super::value::Value;
use crate::model::{Channel, ChannelKind, Clock, Constant, Place, Range, Root, Slot, Type, Variable};
use crate::syntax::ast::{self, Declarator, Name};
use crate::{Result, limits, unsupported};

impl Lowerer<'_> {
    pub(super) fn typedef(&mut self, types: &ast::Variables) -> Result<()> {
        let base = self.declared(&types.ty)?;
        for Declarator { name, dimensions, initial, carries } in &types.declarators {
            if initial.is_some() || !carries.is_empty() {
                return Err(Diagnostic::error(
                    name.span,
                    "a `typedef` only names a type, and gives no value",
                ));
            }
            let declared = self.with_dimensions(base.clone(), dimensions, name.span)?;
            self.declare(name, Value::Type(declared))?;
        }
        Ok(())
    }

    pub(super) fn variables(&mut self, variables: &ast::Variables) -> Result<()> {
        let base = self.declared(&variables.ty)?;
        for declarator in &variables.declarators {
            let name = &declarator.name;
            let Declared { shape, prefix } =
                self.with_dimensions(base.clone(), &declarator.dimensions, name.span)?;
            let value = match (shape, &declarator.initial) {
                (Shape::Data(ty), _) => self.data(declarator, inhabited(ty, variables.ty.span)?, prefix)?,
                (Shape::Ignored, initial) => self.ignored(initial, name.span)?,
                (Shape::Clock(indices), None) => self.add_clocks(name, indices)?,
                (Shape::Clock(indices), Some(zero))
                    if indices.is_empty() && self.value(zero)?.known() == Some(0) =>
                {
                    self.add_clocks(name, indices)?
                }
                (Shape::Channel(indices), None) => self.add_channel(declarator, indices, prefix)?,
                (Shape::Void, _) => {
                    return Err(Diagnostic::error(variables.ty.span, "a variable cannot be `void`"));
                }
                (Shape::Clock(_), Some(initial)) => {
                    return Err(unsupported(initial.span, "a clock that does not start at 0")
                        .help("set it on a first edge"));
                }
                (Shape::Channel(_), Some(initial)) => {
                    return Err(Diagnostic::error(initial.span, "a channel has no value"));
                }
            };
            self.declare(name, value)?;
        }
        Ok(())
    }

    fn data(&mut self, declarator: &Declarator, ty: Type, prefix: ast::Prefix) -> Result<Value> {
        let name = &declarator.name;
        let adjustable = prefix.constant && self.scopes.is_empty() && ty.range().is_some();
        let given = self.overrides.iter().rev().find(|one| adjustable && one.name.text == name.text);
        let mut slots = Vec::new();
        if let Some(initial) = &declarator.initial {
            slots = match given {
                // The value that is overridden need not fit a range that other overrides have changed.
                Some(_) => self.value(initial).map(|_| Vec::new()).unwrap_or_default(),
                None => self.constant_slots(initial, &ty, !prefix.constant)?,
            };
        }
        if let Some(given) = given {
            slots = self.constant_slots(&given.value, &ty, false)?;
        } else if prefix.constant && slots.is_empty() {
            return Err(Diagnostic::error(name.span, format!("the constant `{}` has no value", name.text)));
        } else if slots.is_empty() {
            types::defaults(&ty, &mut slots);
        }
        if adjustable {
            self.model.constants.push(Constant { name: name.text.to_string(), value: slots[0] });
        }
        if prefix.constant {
            self.constant_value(&slots, ty, name.span)
        } else {
            self.add_variable(name, ty, &slots, prefix.meta)
        }
    }

    pub(super) fn add_variable(
        &mut self,
        name: &Name,
        ty: Type,
        initial: &[i32],
        meta: bool,
    ) -> Result<Value> {
        let (slot, span) = (self.model.slots.len(), name.span);
        limits::check(slot + initial.len(), limits::SLOTS, "integers in a state", span)?;
        let slots = types::ranges(&ty).into_iter().zip(initial).map(|(range, &initial)| Slot {
            range,
            initial,
            meta,
        });
        self.model.slots.extend(slots);
        self.model.variables.push(Variable {
            name: name.text.to_string(),
            owner: self.owner,
            ty: ty.clone(),
            slot,
            span,
        });
        Ok(Value::Data { place: Place::new(Root::State, slot, span), ty, writable: true })
    }

    pub(super) fn add_clocks(&mut self, name: &Name, indices: Vec<Type>) -> Result<Value> {
        let (first, span) = (self.model.clocks.len(), name.span);
        limits::check(first + elements(&indices), limits::CLOCKS, "clocks", span)?;
        for position in combinations(&indices) {
            let subscripts =
                position.iter().zip(&indices).map(|(&value, ty)| format!("[{}]", ty.show(&[value])));
            let name = name.text.to_string() + &subscripts.collect::<String>();
            self.model.clocks.push(Clock { name, owner: self.owner, span });
        }
        Ok(Value::Clock(Place::new(Root::Clock, first, span), indices))
    }

    fn add_channel(
        &mut self,
        declarator: &Declarator,
        mut parameters: Vec<Type>,
        prefix: ast::Prefix,
    ) -> Result<Value> {
        let subscripts = parameters.len();
        for carried in &declarator.carries {
            parameters.push(inhabited(self.binder_type(carried)?, carried.ty.span)?);
        }
        let kind = if prefix.broadcast { ChannelKind::Broadcast } else { ChannelKind::Binary };
        let name = self.model.qualified(self.owner, &declarator.name.text);
        let channel = Channel {
            urgent: prefix.urgent,
            subscripts,
            ..Channel::new(name, kind, parameters, declarator.name.span)
        };
        self.model.channels.push(channel);
        Ok(Value::Channel(self.model.channels.len() - 1, Vec::new()))
    }

    /// Without `default`, the channels that are not listed share the lowest level, as in UPPAAL.
    pub(super) fn channel_priorities(&mut self, levels: &[Vec<Option<ast::Expr>>]) -> Result<()> {
        let default = levels.iter().position(|level| level.iter().any(Option::is_none)).unwrap_or(0) as i32;
        for (priority, level) in (-default..).zip(levels) {
            for expr in level.iter().flatten() {
                let (channel, given) = match self.value(expr)? {
                    Value::Channel(channel, given) => (channel, given),
                    other => return Err(other.is_not("a channel", expr.span)),
                };
                let mut ranges: Vec<Range> =
                    self.model.channels[channel].parameters.iter().flat_map(types::ranges).collect();
                for (range, index) in ranges.iter_mut().zip(&given) {
                    let index = self.evaluate(index, expr.span)?;
                    if !range.contains(index) {
                        return Err(Diagnostic::error(
                            expr.span,
                            format!("this array of channels has no element {index}"),
                        ));
                    }
                    *range = Range::single(index);
                }
                // A later entry overrides an earlier one.
                self.model.channels[channel].priorities.insert(0, (ranges, priority));
            }
        }
        Ok(())
    }
}

/// Every choice of one value from each type, the last type changing fastest.
pub(super) fn combinations(types: &[Type]) -> impl Iterator<Item = Vec<i32>> {
    (0..elements(types)).map(move |mut number| {
        let mut values = vec![0; types.len()];
        for (value, ty) in values.iter_mut().zip(types).rev() {
            *value = types::range(ty).min + (number % types::count(ty)) as i32;
            number /= types::count(ty);
        }
        values
    })
}
