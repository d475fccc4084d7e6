//! A model file that has been read, and the models that can be made from it.

use std::collections::BTreeMap;
use std::path::Path;

use wireproof_base::{Diagnostic, Diagnostics, FileId, Sources, Span, text};

use crate::import::{Importer, Library, Source};
use crate::limits::with_stack;
use crate::lower::{Lowerer, Override};
use crate::model::{Model, Type};
use crate::syntax::ast::{self, Body, Item};
use crate::syntax::lexer::Fragment;
use crate::syntax::parser::Parser;
use crate::syntax::query::{query_file, single_query};
use crate::syntax::{tchecker, xml};

type Result<T> = std::result::Result<T, Diagnostics>;

#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) sources: Sources,
    /// The file that was named; the others are imports, queries and arguments.
    pub(crate) file: FileId,
    pub(crate) items: Vec<Item>,
    pub(crate) format: Format,
    importer: Importer,
    overrides: Vec<Override>,
    /// Queries that replace the model's own.
    pub(crate) queries: Option<Vec<ast::Query>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Native,
    Uppaal { version_3: bool },
    TChecker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionKind {
    Process,
    Automaton,
    Composition,
    Observer,
    Relation,
    /// Another definition with some of its arguments given.
    Alias,
}

/// Something that [`Document::instantiate`] can make.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub kind: DefinitionKind,
    pub type_parameters: Vec<String>,
    pub parameters: Vec<String>,
    pub span: Span,
}

/// The global types and constants, with overrides applied.
#[derive(Clone, Debug, Default)]
pub struct Globals {
    pub types: BTreeMap<String, Type>,
    /// Each with its type and slots. The names of an enumeration are here too.
    pub constants: BTreeMap<String, (Type, Vec<i32>)>,
}

fn unreadable(cause: std::io::Error) -> Diagnostics {
    Diagnostics { sources: Sources::default(), list: vec![Diagnostic::error(None, cause.to_string())] }
}

impl Document {
    /// Reads a model file of any format. `library` serves imports of built-in models.
    pub fn read(path: &Path, library: Library) -> Result<Document> {
        let text = text::read(path).map_err(unreadable)?;
        Document::new(&path.display().to_string(), &text, Source::file(path), library)
    }

    /// Reads a model that is already in memory. XML and TChecker's format are known by their contents.
    /// Other text is UPPAAL's if `name` ends in `.xta` or `.ta`, and otherwise native.
    pub fn parse(name: &str, text: &str, library: Library) -> Result<Document> {
        Document::new(name, text, Source::File(name.into()), library)
    }

    fn new(name: &str, text: &str, source: Source, library: Library) -> Result<Document> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut sources = Sources::default();
        let file = sources.add(name, text);
        let extension = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let document = Document {
            sources,
            file,
            items: Vec::new(),
            format: Format::Native,
            importer: Importer::new(library),
            overrides: Vec::new(),
            queries: None,
        };
        document.edit(|document| {
            if extension == "tck" || tchecker::recognise(text) {
                document.format = Format::TChecker;
                return Ok(());
            }
            if extension == "q" {
                return Err(Diagnostic::error(None, format!("{name} holds queries, not a model"))
                    .help("name the model first"));
            }
            if extension == "xml" || text.trim_start().starts_with('<') {
                let mut reader = xml::Reader::new(file, text);
                document.items = reader.items()?;
                document.format = Format::Uppaal { version_3: reader.saw_version_3 };
            } else if extension == "xta" || extension == "ta" {
                let mut parser = Parser::new(Fragment::whole(file, text))?;
                document.items = parser.items()?;
                document.format = Format::Uppaal { version_3: parser.saw_version_3 || extension == "ta" };
            } else {
                document.items = document.importer.items(&mut document.sources, file, source)?;
            }
            Ok(())
        })
    }

    fn edit(mut self, change: impl FnOnce(&mut Document) -> crate::Result<()> + Send) -> Result<Document> {
        match with_stack(|| change(&mut self)) {
            Ok(()) => Ok(self),
            Err(error) => Err(Diagnostics { sources: self.sources, list: vec![error] }),
        }
    }

    /// Overrides global constants. Each value is a constant expression, and the last for a name wins.
    pub fn with_defines(
        self,
        defines: &[(impl AsRef<str> + Sync, impl AsRef<str> + Sync)],
    ) -> Result<Document> {
        if defines.is_empty() {
            return Ok(self);
        }
        self.edit(|document| {
            for (name, value) in defines {
                let (name, mut value) = (name.as_ref(), value.as_ref());
                value = ["true", "false"]
                    .into_iter()
                    .find(|word| word.eq_ignore_ascii_case(value))
                    .unwrap_or(value);
                // A dotted quad stands for its 32 bits.
                let quad = value.parse().map(|quad: std::net::Ipv4Addr| quad.to_bits().cast_signed());
                let text = quad.map_or(format!("{name}={value}"), |bits| format!("{name}={bits}"));
                let whole = Fragment::whole(document.sources.add("-D", &*text), &text);
                let mut parser = Parser::new(whole.slice(name.len() + 1..text.len()))?;
                let value = parser.expression()?;
                parser.finish()?;
                let name = ast::Name { text: name.into(), span: whole.span(0..name.len()) };
                document.overrides.push(Override { name, value });
            }
            Ok(())
        })
    }

    /// Adds declarations in the native format. A system line among them replaces the model's own.
    pub fn with_source(self, name: &str, text: &str) -> Result<Document> {
        self.edit(|document| {
            let file = document.sources.add(name, text);
            let items = document.importer.items(&mut document.sources, file, Source::File(name.into()))?;
            if items.iter().any(|item| matches!(item, Item::System(..))) {
                document.items.retain(|item| !matches!(item, Item::System(..)));
            }
            document.items.extend(items);
            Ok(())
        })
    }

    /// Adds queries that replace the model's own. With an empty list, the model's own are dropped.
    pub fn with_queries(self, queries: &[impl AsRef<str> + Sync]) -> Result<Document> {
        self.edit(|document| {
            let list = document.queries.get_or_insert_default();
            for text in queries.iter().map(AsRef::as_ref) {
                let source = Fragment::whole(document.sources.add("query", text), text);
                list.push(
                    single_query(source)
                        .ok_or_else(|| Diagnostic::error(source.all(), "the query is empty"))?,
                );
            }
            Ok(())
        })
    }

    /// Adds the queries of a `.q` file, which replace the model's own.
    pub fn with_query_file(self, path: &Path) -> Result<Document> {
        self.with_query_text(&path.display().to_string(), &text::read(path).map_err(unreadable)?)
    }

    /// As [`Document::with_query_file`], for a file that is already in memory.
    pub fn with_query_text(self, name: &str, text: &str) -> Result<Document> {
        self.edit(|document| {
            let queries = query_file(Fragment::whole(document.sources.add(name, text), text))?;
            if queries.is_empty() {
                return Err(Diagnostic::error(None, format!("{name} holds no query")));
            }
            document.queries.get_or_insert_default().extend(queries);
            Ok(())
        })
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// What stands between the braces of each `wire` block, imported ones included.
    pub fn wires(&self) -> Vec<Span> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Wire(span) = item { Some(*span) } else { None })
            .collect()
    }

    pub fn has_system(&self) -> bool {
        self.format == Format::TChecker || self.items.iter().any(|item| matches!(item, Item::System(..)))
    }

    pub fn definitions(&self) -> Vec<Definition> {
        let describe = |item: &Item| {
            let Item::Definition(definition) = item else { return None };
            let kind = match &definition.body {
                Body::Graph(graph) if graph.observer.is_some() => DefinitionKind::Observer,
                Body::Graph(graph) if graph.automaton => DefinitionKind::Automaton,
                Body::Graph(_) => DefinitionKind::Process,
                Body::Alias(_) => DefinitionKind::Alias,
                Body::Composition { .. } => DefinitionKind::Composition,
                Body::Relation { .. } => DefinitionKind::Relation,
            };
            Some(Definition {
                name: definition.name.text.to_string(),
                kind,
                type_parameters: definition
                    .type_parameters
                    .iter()
                    .map(|name| name.text.to_string())
                    .collect(),
                parameters: definition
                    .parameters
                    .iter()
                    .map(|one| one.declarator.name.text.to_string())
                    .collect(),
                span: definition.name.span,
            })
        };
        self.items.iter().filter_map(describe).collect()
    }

    /// Lowers the global declarations, and then runs `job`.
    pub(crate) fn lower<T: Send>(
        &self,
        job: impl FnOnce(&mut Lowerer<'_>) -> crate::Result<T> + Send,
    ) -> Result<T> {
        with_stack(|| {
            let mut lowerer = Lowerer::new(
                self.sources.clone(),
                &self.overrides,
                self.format == Format::Uppaal { version_3: true },
            );
            let declared = match self.format {
                Format::TChecker => {
                    lowerer.tchecker(Fragment::whole(self.file, self.sources.text(self.file)))
                }
                _ => lowerer.declarations(&self.items),
            };
            let result = declared.and_then(|()| job(&mut lowerer));
            result.map_err(|error| Diagnostics { sources: lowerer.model.sources, list: vec![error] })
        })
    }

    pub fn globals(&self) -> Result<Globals> {
        self.lower(|lowerer| Ok(lowerer.globals()))
    }

    /// The closed model of the system line, with its queries.
    pub fn system(&self) -> Result<Model> {
        self.lower(|lowerer| {
            self.lower_system(lowerer)?;
            Ok(std::mem::take(&mut lowerer.model))
        })
    }

    pub(crate) fn lower_system(&self, lowerer: &mut Lowerer<'_>) -> crate::Result<()> {
        let mut lines = self.items.iter().filter_map(|item| {
            if let Item::System(levels, span) = item { Some((levels, *span)) } else { None }
        });
        match (lines.next(), lines.next()) {
            _ if self.format == Format::TChecker => {}
            (Some((levels, _)), None) => lowerer.system(levels)?,
            (_, Some((_, span))) => return Err(Diagnostic::error(span, "a model has only one system line")),
            (None, None) => {
                return Err(Diagnostic::error(
                    None,
                    format!("{} has no system line", self.sources.name(self.file)),
                )
                .help("list the processes to run at its end, as in `system Sender, Receiver;`"));
            }
        }
        let own = self
            .items
            .iter()
            .filter_map(|item| if let Item::Query(query) = item { Some(query) } else { None });
        own.filter(|_| self.queries.is_none())
            .chain(self.queries.iter().flatten())
            .for_each(|query| lowerer.query(query));
        Ok(())
    }

    /// The model of one automaton, composition, observer or relation, written as in `Bridge(3)`. Several,
    /// with commas between them, share their visible actions. Only queries that were added are kept.
    pub fn instantiate(&self, text: &str) -> Result<Model> {
        self.lower(|lowerer| {
            lowerer.instantiate(text)?;
            self.queries.iter().flatten().for_each(|query| lowerer.query(query));
            Ok(std::mem::take(&mut lowerer.model))
        })
    }
}
