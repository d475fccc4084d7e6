//! What is wrong with an input: the reason, the place and the likely cause.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};

use crate::text::printable;
use crate::{Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Option<Span>,
    /// The likely cause, or the way to mend it.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(span: impl Into<Option<Span>>, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Error, message: message.into(), span: span.into(), help: None }
    }

    pub fn warning(span: impl Into<Option<Span>>, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(span, message) }
    }

    pub fn help(self, help: impl Into<String>) -> Diagnostic {
        Diagnostic { help: Some(help.into()), ..self }
    }

    /// Offers the known name that is closest to a mistyped one, if any is close.
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        match crate::text::closest(typed, known) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// The message with its file, line and source text, free of terminal escapes.
    pub fn render(&self, sources: &Sources) -> String {
        let level = match self.severity {
            Severity::Warning => annotate_snippets::Level::WARNING,
            Severity::Error => annotate_snippets::Level::ERROR,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(span) = self.span {
            let snippet = Snippet::source(&**sources.text(span.file)).path(sources.name(span.file));
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(sources.range(span))));
        }
        if let Some(help) = &self.help {
            group = group.element(annotate_snippets::Level::HELP.message(help));
        }
        printable(&Renderer::plain().render(&[group])).into_owned()
    }
}

/// Diagnostics together with the texts that they point into: the error of anything that loads a file.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    pub sources: Sources,
    pub list: Vec<Diagnostic>,
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rendered: Vec<String> = self.list.iter().map(|one| one.render(&self.sources)).collect();
        f.write_str(&rendered.join("\n\n"))
    }
}

impl std::error::Error for Diagnostics {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diagnostic_shows_file_line_text_and_cause() {
        let mut sources = Sources::default();
        let file = sources.add("m.wp", "clock x;\nint é = cuont;\n");
        let shown =
            Diagnostic::error(Span::new(file, 18..23), "unknown name").suggest("cuont", ["count", "x"]);
        let shown = shown.render(&sources);
        for part in ["m.wp:2:9", "int é = cuont;", "did you mean `count`?"] {
            assert!(shown.contains(part), "{shown}");
        }
    }
}
