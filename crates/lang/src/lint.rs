//! Static checks beyond those of loading: definitions that the system line leaves out, and unused names.

use std::collections::HashSet;

use wireproof_base::{Diagnostic, Diagnostics, Severity};

use crate::Document;
use crate::document::Format;
use crate::lower::Lowerer;
use crate::model::Property;
use crate::syntax::ast::Item;

impl Document {
    /// The errors and warnings that can be found without a search, errors first.
    pub fn lint(&self) -> Diagnostics {
        let linted = self.lower(|lowerer| {
            let mut list = self.errors(lowerer)?;
            // After an error, the rest of a template has not been read, so its names would seem unused.
            if list.is_empty() {
                list.extend(self.unused(lowerer));
            }
            list.append(&mut lowerer.model.warnings);
            list.sort_by_key(|one| (one.severity != Severity::Error, one.span));
            list.dedup();
            Ok(Diagnostics { sources: lowerer.model.sources.clone(), list })
        });
        linted.unwrap_or_else(|errors| errors)
    }

    fn errors(&self, lowerer: &mut Lowerer<'_>) -> crate::Result<Vec<Diagnostic>> {
        if self.has_system()
            || self.format != Format::Native
            || self.queries.is_some()
            || self.items.is_empty()
        {
            lowerer.keeping_templates(|lowerer| self.lower_system(lowerer))?;
        }
        let mut list = Vec::new();
        for query in &lowerer.model.queries {
            if let Property::Refused(reason) = &query.property {
                list.push(reason.clone());
            }
        }
        // From the last, since a composition makes the automata before it with arguments that make sense.
        for item in self.items.iter().rev() {
            if let Item::Definition(definition) = item {
                // Nothing can run an UPPAAL template that the system line leaves out, so its mistakes are harmless.
                let severity =
                    if self.format == Format::Native { Severity::Error } else { Severity::Warning };
                list.extend(lowerer.try_out(definition).map(|found| Diagnostic { severity, ..found }));
            }
        }
        Ok(list)
    }

    fn unused(&self, lowerer: &Lowerer<'_>) -> Vec<Diagnostic> {
        let wires = self.wires().into_iter().map(|span| self.sources.slice(span));
        let on_the_wire: HashSet<&str> =
            wires.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
        // Commands and importing files can name any automaton of a native file.
        let offered = self.definitions().into_iter().filter(|_| self.format == Format::Native);
        let offered: HashSet<_> = offered.map(|definition| definition.span).collect();
        let mut names = lowerer.unused();
        names.retain(|name| name.span.file == self.file && !offered.contains(&name.span));
        names.retain(|name| !name.text.starts_with('_') && !on_the_wire.contains(&*name.text));
        names
            .iter()
            .map(|name| Diagnostic::warning(name.span, format!("`{}` is never used", name.text)))
            .collect()
    }
}
