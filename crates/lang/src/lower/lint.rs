//! Checks the definitions that the system line leaves out, by making them with sample arguments.

use wireproof_base::Diagnostic;

use super::Lowerer;
use super::instance::Arguments;
use super::types::Shape;
use crate::Result;
use crate::syntax::ast::Definition;

/// Tried in turn for every integer parameter, within its range.
const SAMPLES: [i32; 3] = [2, 3, 1];

impl Lowerer<'_> {
    /// Runs `job`, and then lets the names of templates stand for templates again.
    pub(crate) fn keeping_templates(&mut self, job: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let globals = self.globals.clone();
        job(self)?;
        self.globals = globals;
        Ok(())
    }

    /// What is wrong with a definition, unless it has been made already or needs references or types.
    pub(crate) fn try_out(&mut self, definition: &Definition) -> Option<Diagnostic> {
        if self.made.contains(&definition.name.span) || !definition.type_parameters.is_empty() {
            return None;
        }
        let mut ranges = Vec::new();
        for parameter in &definition.parameters {
            match self.parameter_type(parameter).ok()?.shape {
                Shape::Data(ty) if !parameter.by_reference => {
                    ranges.push(ty.range().filter(|range| range.count() > 0)?)
                }
                _ => return None,
            }
        }
        let mut errors = Vec::new();
        for sample in SAMPLES {
            let values: Vec<i32> = ranges.iter().map(|range| sample.clamp(range.min, range.max)).collect();
            self.actions.clear();
            errors.push(
                self.make(
                    definition,
                    Arguments::Chosen(&values),
                    &definition.name.text,
                    definition.name.span,
                )
                .err()?,
            );
            (self.depth, self.owner) = (0, None);
            self.compositions.clear();
        }
        // An error that changes with the arguments may be the samples' fault.
        errors.dedup();
        errors.pop().filter(|_| errors.is_empty())
    }
}
