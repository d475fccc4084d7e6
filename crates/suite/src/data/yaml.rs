//! YAML text to [`Value`]s, within limits that keep time and memory in step with the text's size.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Marker, Parser, ScalarStyle};
use wireproof_base::{Diagnostic, FileId, Span};

use super::{Data, Entry, Parsed, Value};

pub const MAX_DEPTH: usize = 64;
/// How much anchors and aliases may copy in one file, in bytes of memory.
const MAX_COPIED: usize = 64 << 20;

/// The documents of a text, without the empty ones. Spans point into `file`, if there is one.
pub fn parse(text: &str, file: Option<FileId>) -> Parsed<Vec<Value>> {
    let offsets = (!text.is_ascii()).then(|| text.char_indices().map(|(offset, _)| offset as u32).collect());
    let events = Parser::new_from_str(text);
    let mut reader = Reader { text, file, offsets, events, anchors: HashMap::new(), copied: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing, _) => {}
            (event, span) => {
                documents.extend(Some(reader.value(event, span, 0)?).filter(|one| !one.is_null()))
            }
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    file: Option<FileId>,
    /// The byte offset of each character, where the two differ: the parser counts characters.
    offsets: Option<Vec<u32>>,
    events: Parser<'a, saphyr_parser::StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    copied: usize,
}

impl<'a> Reader<'a> {
    fn offset(&self, mark: &Marker) -> usize {
        match &self.offsets {
            None => mark.index().min(self.text.len()),
            Some(offsets) => offsets.get(mark.index()).map_or(self.text.len(), |&offset| offset as usize),
        }
    }

    fn next(&mut self) -> Parsed<(Event<'a>, Option<Span>)> {
        match self.events.next_event() {
            None => Ok((Event::StreamEnd, None)),
            Some(Ok((event, span))) => {
                let (start, end) = (self.offset(&span.start), self.offset(&span.end));
                let first_line = self.text[start..end.max(start)].lines().next().unwrap_or_default();
                Ok((event, self.file.map(|file| Span::new(file, start..start + first_line.len()))))
            }
            Some(Err(cause)) => {
                let at = self.offset(cause.marker());
                let span = self.file.map(|file| Span::new(file, at..at));
                let error = Diagnostic::error(span, format!("this is not valid YAML: {}", cause.info()));
                let line = self.text[self.text[..at].rfind('\n').map_or(0, |end| end + 1)..].lines().next();
                Err(match line.unwrap_or_default() {
                    line if line.starts_with('\t') => error.help("YAML is indented with spaces, not tabs"),
                    line if line.starts_with("```") => {
                        error.help("remove the Markdown fence around the text")
                    }
                    _ if self.text.contains(":\u{a0}") => {
                        error.help("a no-break space follows a colon, as in text from a web page; retype it")
                    }
                    line if line.contains("${") || line.contains("{{") => {
                        error.help("put quotes around a value that holds braces")
                    }
                    _ => error,
                })
            }
        }
    }

    fn value(&mut self, event: Event<'a>, span: Option<Span>, depth: usize) -> Parsed<Value> {
        if depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        let (data, anchor) = match event {
            Event::Alias(anchor) => {
                let unfinished = || Diagnostic::error(span, "an alias cannot refer to what contains it");
                let value = self.anchors.get(&anchor).ok_or_else(unfinished)?;
                return copy(value, &mut self.copied, span, depth);
            }
            Event::Scalar(text, ScalarStyle::Plain, anchor, _)
                if matches!(&*text, "" | "~" | "null" | "Null" | "NULL") =>
            {
                (Data::Null, anchor)
            }
            Event::Scalar(text, _, anchor, _) => (Data::Text(text.into_owned()), anchor),
            Event::SequenceStart(anchor, _) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        (Event::SequenceEnd, _) => break (Data::List(items), anchor),
                        (event, span) => items.push(self.value(event, span, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(anchor, _) => (Data::Map(self.entries(depth)?), anchor),
            _ => return Err(Diagnostic::error(span, "this is not valid YAML: it ends too soon")),
        };
        let first_key = if let Data::Map(entries) = &data { entries.first() } else { None };
        let value = Value { span: first_key.and_then(|entry| entry.span).or(span), data };
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&value, &mut self.copied, span, depth)?);
        }
        Ok(value)
    }

    fn entries(&mut self, depth: usize) -> Parsed<Vec<Entry>> {
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, _) => break,
                (event, span) => self.value(event, span, depth + 1)?,
            };
            let Data::Text(name) = key.data else {
                return Err(key
                    .error("a key must be text")
                    .help("put quotes around a value that holds braces"));
            };
            let (event, span) = self.next()?;
            let mut value = self.value(event, span, depth + 1)?;
            if value.is_null() {
                value.span = key.span;
            }
            if name == "<<" {
                merged.extend(value.items().iter().flat_map(Value::entries).cloned());
            } else if seen.insert(name.clone()) {
                entries.push(Entry { key: name, span: key.span, value });
            } else {
                return Err(Diagnostic::error(key.span, format!("the key `{name}` is given twice")));
            }
        }
        entries.extend(merged.into_iter().filter(|entry: &Entry| seen.insert(entry.key.clone())));
        Ok(entries)
    }
}

fn too_deep(span: Option<Span>) -> Diagnostic {
    Diagnostic::error(span, format!("the nesting is over the limit of {MAX_DEPTH} levels"))
}

fn copy(value: &Value, copied: &mut usize, span: Option<Span>, depth: usize) -> Parsed<Value> {
    if depth + height(value) > MAX_DEPTH {
        return Err(too_deep(span));
    }
    *copied += value.weight();
    if *copied > MAX_COPIED {
        return Err(Diagnostic::error(
            span,
            format!("aliases copy more than the limit of {} MiB", MAX_COPIED >> 20),
        ));
    }
    Ok(value.clone())
}

pub(super) fn height(value: &Value) -> usize {
    match &value.data {
        Data::List(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Data::Map(entries) => 1 + entries.iter().map(|entry| height(&entry.value)).max().unwrap_or(0),
        _ => 0,
    }
}

impl Value {
    /// Roughly the bytes of memory that a copy takes.
    pub(crate) fn weight(&self) -> usize {
        let mut bytes = 0;
        self.walk(&mut |part| {
            let keys: usize = part.entries().iter().map(|entry| entry.key.len()).sum();
            bytes += size_of::<Entry>() + part.text().len() + keys;
        });
        bytes
    }
}

/// One value from text, for tests.
#[cfg(test)]
pub(crate) fn value(text: &str) -> Value {
    parse(text, None).unwrap().remove(0)
}

#[cfg(test)]
mod tests {
    use wireproof_base::Sources;

    use super::*;

    #[test]
    fn scalars_stay_as_written_and_merges_yield_to_own_keys() {
        let read = value("a: &a {x: no, y: 010}\nb: {<<: *a, y: 0.0.0.0, z: }");
        assert_eq!(read["b"].to_string(), "{y: 0.0.0.0, z: null, x: no}");
    }

    #[test]
    fn places_survive_accents_and_crlf() {
        let text = "# é è\r\ntitle: 'déjà'\r\nkey: here\r\n";
        let mut sources = Sources::default();
        let file = sources.add("t", text);
        let span = parse(text, Some(file)).unwrap()[0]["key"].span.unwrap();
        assert_eq!((sources.slice(span), sources.place(span).to_string().as_str()), ("here", "t:3:6"));
    }

    #[test]
    fn bombs_and_duplicates_are_refused() {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","));
        let laughs = format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>());
        let chain: String = (1..99).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
        for (text, cause) in [
            (laughs, "aliases copy more"),
            (format!("a0: &a0 x\n{chain}"), "64 levels"),
            (format!("{}x", "- ".repeat(100)), "64 levels"),
            ("a: &a [*a]".into(), "what contains it"),
            ("a: 1\na: 2".into(), "given twice"),
        ] {
            let message = parse(&text, None).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
