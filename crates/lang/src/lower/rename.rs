//! Renaming of actions. Patterns are matched while the model is loaded, so a search never sees them.

use wireproof_base::Diagnostic;

use super::Lowerer;
use super::action::{Argument, Resolution};
use super::function::check_count;
use crate::Result;
use crate::model::{Range, Type};
use crate::syntax::ast::{self, ExprKind, Name};

impl Argument {
    fn unknown<T>(&self) -> Option<Resolution<T>> {
        self.value.known().is_none().then(|| Some(Resolution::DependsOn(self.origin?, self.ty.range()?)))?
    }
}

impl Lowerer<'_> {
    /// Applies the first renaming of the current part that matches.
    pub(super) fn rename(
        &mut self,
        level: usize,
        name: &mut Name,
        arguments: &mut Vec<Argument>,
    ) -> Result<Resolution<()>> {
        let renames = self.compositions[level].renames.clone();
        self.spend(renames.len(), name.span)?;
        for rename in renames.iter().filter(|rename| rename.from.text == name.text) {
            if let Some((patterns, values)) = &rename.arguments {
                check_count(&name.text, arguments.len(), patterns.len(), rename.from.span)?;
                let scope = self.compositions[level].scope.clone();
                match self.within(scope, |this| this.rewrite(patterns, values, arguments))?.0 {
                    Resolution::Found(Some(new)) => *arguments = new,
                    Resolution::Found(None) => continue,
                    Resolution::DependsOn(position, range) => {
                        return Ok(Resolution::DependsOn(position, range));
                    }
                }
            }
            *name = rename.to.clone();
            break;
        }
        Ok(Resolution::Found(()))
    }

    /// The new arguments, if the patterns match the old ones.
    fn rewrite(
        &mut self,
        patterns: &[ast::Expr],
        values: &[ast::Expr],
        old: &[Argument],
    ) -> Result<Resolution<Option<Vec<Argument>>>> {
        let mut variables = Vec::new();
        for (pattern, argument) in patterns.iter().zip(old) {
            if let ExprKind::Name(text) = &pattern.kind
                && self.find(text).is_none()
            {
                variables.extend(
                    (&**text != "_").then(|| (Name { text: text.clone(), span: pattern.span }, argument)),
                );
                continue;
            }
            let ty = if matches!(argument.ty, Type::Int(_)) { &Type::Int(Range::ANY) } else { &argument.ty };
            let wanted = self.constant_slots(pattern, ty, false)?[0];
            match (argument.ty.range(), argument.value.known(), argument.unknown()) {
                (Some(range), ..) if !range.contains(wanted) => return Ok(Resolution::Found(None)),
                (_, Some(known), _) if known != wanted => return Ok(Resolution::Found(None)),
                (_, Some(_), _) => {}
                (_, None, Some(depends)) => return Ok(depends),
                (_, None, None) => {
                    return Err(Diagnostic::error(
                        pattern.span,
                        "a pattern cannot test a record or a value computed from one",
                    ));
                }
            }
        }
        for (name, argument) in &variables {
            self.declare_used(name, argument.value.clone())?;
        }
        let mut new = Vec::new();
        for value in values {
            let mut used = variables
                .iter()
                .filter(|(name, _)| value.mentions(&name.text))
                .map(|&(_, argument)| argument);
            if let (ExprKind::Name(_), Some(argument)) = (&value.kind, used.clone().next()) {
                new.push(argument.clone());
            } else if let Some(depends) = used.find_map(Argument::unknown) {
                return Ok(depends);
            } else {
                new.push(Argument::new(self.value(value)?, None, value.span)?);
            }
        }
        Ok(Resolution::Found(Some(new)))
    }
}
