//! The system line, and the binding of arguments to the parameters of templates and automata.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::function::{check_count, same_dimensions};
use super::scope::Scope;
use super::types::{self, Declared, Shape, describe, elements, inhabited, join};
use super::value::{Family, Value};
use super::variable::combinations;
use crate::model::{ChannelKind, Expr, Place, Relation, Type};
use crate::syntax::ast::{self, Body, Definition, Name, Use};
use crate::syntax::lexer::Fragment;
use crate::syntax::parser::Parser;
use crate::{Result, limits};

#[derive(Clone, Copy)]
pub(super) enum Arguments<'a> {
    Written(&'a Use),
    /// One combination of values for parameters that the system line left free.
    Chosen(&'a [i32]),
}

/// `outer.inner`, or `inner` alone at the top.
pub(super) fn part_name(outer: &str, inner: &str) -> String {
    if outer.is_empty() { inner.to_owned() } else { format!("{outer}.{inner}") }
}

impl Lowerer<'_> {
    pub(crate) fn system(&mut self, levels: &[Vec<Name>]) -> Result<()> {
        let (mut made, mut seen) = (Vec::new(), HashSet::new());
        for (priority, level) in (0..).zip(levels) {
            let first = self.model.processes.len();
            for name in level {
                if !seen.insert(&name.text) {
                    return Err(Diagnostic::error(
                        name.span,
                        format!("`{}` is in the system line twice", name.text),
                    )
                    .help("give each instance a name of its own, as in `P1 = P();`"));
                }
                made.push((name, self.all_instances(name)?));
                if !self.model.observers.is_empty() || !self.model.relations.is_empty() {
                    return Err(Diagnostic::error(
                        name.span,
                        "an observer or a relation cannot run in the system line",
                    )
                    .help(
                        "`refines`, `selfsim` and `judge` use them; here, write an automaton with inputs",
                    ));
                }
            }
            self.model.processes[first..].iter_mut().for_each(|process| process.priority = priority);
        }
        // From here on the names stand for the processes, which is what queries mean by them.
        for (name, value) in made {
            let entry = self.entry(name, value, true);
            self.globals.insert(name.text.clone(), entry);
        }
        Ok(())
    }

    /// Makes the automata that `text` lists. The parts of a lone composition keep their bare names.
    pub(crate) fn instantiate(&mut self, text: &str) -> Result<()> {
        let mut parser = Parser::new(Fragment::whole(self.model.sources.add("argument", text), text))?;
        parser.native = true;
        let uses = parser.commas(Parser::usage)?;
        parser.finish()?;
        let mut visible = Vec::new();
        for of in &uses {
            let text = &text[of.span.start as usize..of.span.end as usize];
            let has_parts = self.has_parts(&of.name);
            let scope = self.instance(of, if has_parts && uses.len() == 1 { "" } else { text })?;
            if has_parts {
                visible.extend(scope.iter().map(|(name, entry)| (name.clone(), entry.clone())));
            }
            visible.push((of.name.text.clone(), self.entry(&of.name, Value::Instance(scope), true)));
        }
        self.globals.extend(visible);
        Ok(())
    }

    fn has_parts(&self, name: &Name) -> bool {
        let mut name = name;
        for _ in 0..limits::DEPTH {
            match self.globals.get(&name.text).map(|entry| &entry.value) {
                Some(Value::Definition(definition)) => match &definition.body {
                    Body::Alias(of) => name = &of.name,
                    body => return !matches!(body, Body::Graph(_)),
                },
                _ => break,
            }
        }
        false
    }

    fn definition(&mut self, name: &Name) -> Result<Arc<Definition>> {
        match self.lookup(&name.text, name.span)? {
            Value::Definition(definition) => Ok(definition),
            other => Err(other.is_not("a template or an automaton", name.span)),
        }
    }

    fn all_instances(&mut self, name: &Name) -> Result<Value> {
        let definition = self.definition(name)?;
        let unbound = |what: &Name| {
            Diagnostic::error(
                name.span,
                format!("`{}` needs a value for its parameter `{}`", name.text, what.text),
            )
            .help(format!(
                "only a bounded integer or a scalar can be left free; write `One = {}(...);` and list `One`",
                name.text
            ))
        };
        if let Some(parameter) = definition.type_parameters.first() {
            return Err(unbound(parameter));
        }
        let mut parameters = Vec::new();
        for parameter in &definition.parameters {
            let bounded = !parameter.by_reference && !matches!(parameter.ty.kind, ast::TypeKind::Int);
            match self.parameter_type(parameter)?.shape {
                Shape::Data(ty) if bounded && ty.range().is_some() => parameters.push(ty),
                _ => return Err(unbound(&parameter.declarator.name)),
            }
        }
        if parameters.is_empty() {
            return self
                .make(&definition, Arguments::Chosen(&[]), &name.text, name.span)
                .map(Value::Instance);
        }
        limits::check(elements(&parameters), limits::PROCESSES, "processes", name.span)?;
        let mut members = HashMap::new();
        for values in combinations(&parameters) {
            let shown: Vec<String> =
                values.iter().zip(&parameters).map(|(&value, ty)| ty.show(&[value])).collect();
            let full = format!("{}({})", name.text, shown.join(", "));
            let member = self.make(&definition, Arguments::Chosen(&values), &full, name.span)?;
            members.insert(values, member);
        }
        Ok(Value::Family(Rc::new(Family { parameters, members })))
    }

    /// Makes the processes of `of` under this name, and gives the names inside them.
    pub(super) fn instance(&mut self, of: &Use, name: &str) -> Result<Rc<Scope>> {
        let definition = self.definition(&of.name)?;
        check_count(&of.name.text, definition.parameters.len(), of.arguments.len(), of.span)?;
        if of.types.len() != definition.type_parameters.len() {
            let wanted = definition.type_parameters.len();
            return Err(Diagnostic::error(
                of.span,
                format!("`{}` takes {wanted} types between `<` and `>`", of.name.text),
            ));
        }
        self.make(&definition, Arguments::Written(of), name, of.span)
    }

    pub(super) fn make(
        &mut self,
        definition: &Definition,
        arguments: Arguments<'_>,
        name: &str,
        span: Span,
    ) -> Result<Rc<Scope>> {
        limits::check(self.depth + 1, limits::DEPTH, "instantiations within each other", span).map_err(
            |error| error.help(format!("is `{}` defined in terms of itself?", definition.name.text)),
        )?;
        self.spend(1, span)?;
        self.owner = matches!(definition.body, Body::Graph(_)).then_some(self.model.processes.len());
        let (scope, values) = self.bind(definition, arguments)?;
        self.depth += 1;
        let (inner, scope) = self.within(scope, |this| match &definition.body {
            Body::Graph(graph) => this.process(&definition.name, graph, name, values).map(|()| None),
            Body::Alias(of) => this.instance(of, name).map(Some),
            Body::Composition { parts, hidden } => {
                this.composition(&definition.name, parts, hidden, name).map(|()| None)
            }
            Body::Relation { sides, body } => {
                this.relation(&definition.name, sides, body, name).map(|()| None)
            }
        })?;
        self.depth -= 1;
        self.made.insert(definition.name.span);
        self.owner = None;
        Ok(inner.unwrap_or_else(|| Rc::new(scope)))
    }

    /// The scope of the parameters, and the values of those that are integers.
    fn bind(&mut self, definition: &Definition, arguments: Arguments<'_>) -> Result<(Scope, Vec<i32>)> {
        let (mut scope, mut values) = (Scope::new(), Vec::new());
        if let Arguments::Written(of) = arguments {
            for (name, ty) in definition.type_parameters.iter().zip(&of.types) {
                let declared = self.declared(ty)?;
                scope = self.within(scope, |this| this.declare(name, Value::Type(declared)))?.1;
            }
        }
        for (position, parameter) in definition.parameters.iter().enumerate() {
            let name = &parameter.declarator.name;
            let declared;
            (declared, scope) = self.within(scope, |this| this.parameter_type(parameter))?;
            let refers = match arguments {
                Arguments::Written(of)
                    if self.version_3 && !declared.prefix.constant && !parameter.by_reference =>
                {
                    self.value(&of.arguments[position])
                        .is_ok_and(|value| matches!(value, Value::Data { writable: true, .. }))
                }
                _ => parameter.by_reference,
            };
            let value = match (&declared.shape, arguments) {
                (Shape::Data(ty), Arguments::Chosen(chosen)) => {
                    values.push(chosen[position]);
                    self.by_value(definition, name, &declared, ty, &chosen[position..=position])?
                }
                (Shape::Data(ty), Arguments::Written(of)) if !refers => {
                    let slots = self.constant_slots(
                        &of.arguments[position],
                        &inhabited(ty.clone(), name.span)?,
                        false,
                    )?;
                    values.extend(ty.range().map(|_| slots[0]));
                    self.by_value(definition, name, &declared, ty, &slots)?
                }
                (_, Arguments::Written(of)) => self.by_reference(&declared, &of.arguments[position])?,
                (_, Arguments::Chosen(_)) => {
                    return Err(Diagnostic::error(name.span, "this parameter has no value"));
                }
            };
            // A free parameter numbers the instances even if nothing reads it.
            let declare =
                if matches!(arguments, Arguments::Chosen(_)) { Self::declare_used } else { Self::declare };
            scope = self.within(scope, |this| declare(this, name, value))?.1;
        }
        Ok((scope, values))
    }

    /// Only in a `process` is a parameter without `const` a variable.
    fn by_value(
        &mut self,
        definition: &Definition,
        name: &Name,
        declared: &Declared,
        ty: &Type,
        slots: &[i32],
    ) -> Result<Value> {
        match &definition.body {
            Body::Graph(graph) if !graph.automaton && !declared.prefix.constant => {
                self.add_variable(name, ty.clone(), slots, declared.prefix.meta)
            }
            Body::Graph(_) if ty.range().is_some() => Ok(Value::Number(Expr::Argument(slots[0]), ty.clone())),
            _ => self.constant_value(slots, ty.clone(), name.span),
        }
    }

    fn by_reference(&mut self, declared: &Declared, argument: &ast::Expr) -> Result<Value> {
        let (span, constant) = (argument.span, declared.prefix.constant);
        match &declared.shape {
            Shape::Clock(indices) => {
                let place = self.clock_argument(argument, indices)?;
                Ok(Value::Clock(self.fixed(place)?, indices.clone()))
            }
            Shape::Data(ty) => match self.value(argument)? {
                Value::Data { place, ty: found, writable }
                    if join(&found, ty).is_some() && (writable || constant) =>
                {
                    Ok(Value::Data {
                        place: self.fixed(place)?,
                        ty: join(ty, &found).unwrap_or(found),
                        writable: !constant,
                    })
                }
                Value::Number(..) if constant => {
                    let slots = self.constant_slots(argument, ty, false)?;
                    self.constant_value(&slots, ty.clone(), span)
                }
                other => Err(other
                    .is_not(&format!("a variable that is {}", describe(ty)), span)
                    .help("this parameter is a reference")),
            },
            Shape::Channel(indices) => {
                let (number, given) = match self.value(argument)? {
                    Value::Channel(number, given) => (number, given),
                    other => return Err(other.is_not("a channel", span)),
                };
                let channel = &self.model.channels[number];
                let left = channel.parameters.get(given.len()..channel.subscripts);
                let starts_alike =
                    |left: &[Type]| left.iter().zip(indices).all(|(a, b)| types::range(a) == types::range(b));
                if !left.is_some_and(|left| same_dimensions(left, indices) && starts_alike(left)) {
                    return Err(Diagnostic::error(
                        span,
                        "this channel's dimensions are not those of the parameter",
                    ));
                }
                if (declared.prefix.urgent && !channel.urgent)
                    || (declared.prefix.broadcast && channel.kind != ChannelKind::Broadcast)
                {
                    return Err(Diagnostic::error(
                        span,
                        "the parameter is `urgent` or `broadcast`, but this channel is not",
                    ));
                }
                let given = given.iter().map(|index| self.evaluate(index, span).map(Expr::Constant));
                Ok(Value::Channel(number, given.collect::<Result<_>>()?))
            }
            Shape::Ignored => self.ignored([argument], span),
            Shape::Void => Err(Diagnostic::error(span, "a parameter cannot be `void`")),
        }
    }

    /// A reference names one place for good, so its subscripts must be constants.
    fn fixed(&mut self, mut place: Place) -> Result<Place> {
        if place.prelude.is_some() {
            return Err(Diagnostic::error(
                place.span,
                "a reference parameter needs a variable, not a computed value",
            ));
        }
        for index in &mut place.indices {
            let value = self.evaluate(&index.value, place.span)?;
            if !index.range.contains(value) {
                return Err(Diagnostic::error(place.span, format!("this array has no element {value}")));
            }
            index.value = Expr::Constant(value);
        }
        Ok(place)
    }

    fn relation(
        &mut self,
        title: &Name,
        sides: &[ast::Part; 2],
        body: &[ast::Statement],
        name: &str,
    ) -> Result<()> {
        let mut bounds = vec![self.model.processes.len()];
        for side in sides {
            let inside = self.instance(&side.of, &part_name(name, &side.name.text))?;
            self.declare_used(&side.name, Value::Instance(inside))?;
            bounds.push(self.model.processes.len());
        }
        let signature = self.routine(title, Shape::Data(Type::Bool), &[], body)?;
        if signature.writes_state {
            return Err(Diagnostic::error(title.span, "a relation cannot change a variable"));
        }
        let (from, to) = (bounds[0]..bounds[1], bounds[1]..bounds[2]);
        self.model.relations.push(Relation {
            name: title.text.to_string(),
            from,
            to,
            function: signature.function,
        });
        Ok(())
    }
}
