//! Reading the files of a model. Each import is read once, and its declarations stand where it is named.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wireproof_base::{Diagnostic, FileId, Sources, text};

use crate::syntax::ast::{Item, Name};
use crate::syntax::lexer::Fragment;
use crate::syntax::parser::Parser;
use crate::{Result, limits};

/// The text of the built-in model with this name, if there is one.
pub type Library = fn(&str) -> Option<&'static str>;

const FIFO: &str = include_str!("../library/fifo.wp");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    BuiltIn(String),
    File(PathBuf),
}

impl Source {
    pub fn file(path: &Path) -> Source {
        Source::File(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Importer {
    library: Library,
    read: HashSet<Source>,
    /// The chain of imports that leads to the file being read.
    open: Vec<Source>,
}

impl Importer {
    pub fn new(library: Library) -> Importer {
        Importer { library, read: HashSet::new(), open: Vec::new() }
    }

    /// The items of a native file, with those of its imports in their places.
    pub fn items(&mut self, sources: &mut Sources, file: FileId, source: Source) -> Result<Vec<Item>> {
        let text = sources.text(file).clone();
        let mut parser = Parser::new(Fragment::whole(file, &text))?;
        parser.native = true;
        let folder = Path::new(sources.name(file)).parent().unwrap_or(Path::new("")).to_owned();
        self.read.insert(source.clone());
        self.open.push(source);
        let mut items = Vec::new();
        for item in parser.items()? {
            match item {
                Item::Import(name) => items.extend(self.import(sources, &name, &folder)?),
                other => items.push(other),
            }
        }
        self.open.pop();
        Ok(items)
    }

    fn import(&mut self, sources: &mut Sources, name: &Name, folder: &Path) -> Result<Vec<Item>> {
        let error = |message: String| Diagnostic::error(name.span, message);
        let path: PathBuf = folder.join(&*name.text).components().collect();
        let built_in = !name.text.contains(['/', '\\', '.']);
        let source = if built_in { Source::BuiltIn(name.text.to_string()) } else { Source::file(&path) };
        if self.open.contains(&source) {
            return Err(error(format!("`{}` imports itself, directly or through other files", name.text))
                .help("move what the files share into one that imports neither"));
        }
        if self.read.contains(&source) {
            return Ok(Vec::new());
        }
        limits::check(self.open.len() + 1, limits::DEPTH, "imports within each other", name.span)?;
        let file = if built_in {
            let text = if &*name.text == "fifo" { Some(FIFO) } else { (self.library)(&name.text) };
            let text = text.ok_or_else(|| {
                error(format!("there is no built-in `{}`", name.text))
                    .help(format!("a file is imported by its path, as in \"./{}.wp\"", name.text))
            })?;
            sources.add(format!("{}.wp", name.text), text)
        } else if path.exists() && !path.is_file() {
            return Err(error(format!("{} is not a file", path.display())));
        } else {
            let text: Arc<str> = text::read(&path).map_err(|cause| error(cause.to_string()))?.into();
            sources.add(path.display().to_string(), text)
        };
        let mut items = self.items(sources, file, source)?;
        items.retain(|item| !matches!(item, Item::System(..) | Item::Query(_)));
        Ok(items)
    }
}
