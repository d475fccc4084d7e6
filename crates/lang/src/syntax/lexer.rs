//! Text to tokens. Every span points into the file as it was saved, also where XML escapes were undone.

use std::ops::Range;

use wireproof_base::{Diagnostic, FileId, Sources, Span};

use crate::Result;

/// A piece of a file that holds declarations, an expression or a query.
#[derive(Clone, Copy)]
pub(crate) struct Fragment<'a> {
    pub text: &'a str,
    pub file: FileId,
    pub origin: Origin<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    /// The text stands in the file unchanged, from this offset.
    Offset(usize),
    /// The offset in the file of each byte of the text, and of its end.
    Table(&'a [u32]),
}

impl<'a> Fragment<'a> {
    pub fn whole(file: FileId, text: &'a str) -> Fragment<'a> {
        Fragment { text, file, origin: Origin::Offset(0) }
    }

    pub fn slice(&self, bytes: Range<usize>) -> Fragment<'a> {
        let origin = match self.origin {
            Origin::Offset(offset) => Origin::Offset(offset + bytes.start),
            Origin::Table(table) => Origin::Table(&table[bytes.start..]),
        };
        Fragment { text: &self.text[bytes], file: self.file, origin }
    }

    pub fn span(&self, bytes: Range<usize>) -> Span {
        match self.origin {
            Origin::Offset(offset) => Span::new(self.file, offset + bytes.start..offset + bytes.end),
            Origin::Table(table) => {
                Span { file: self.file, start: table[bytes.start], end: table[bytes.end] }
            }
        }
    }
}

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// Anything that starts with a digit; the parser gives it a value.
    Number,
    /// A string, with its quotes.
    Text,
    Symbol,
    /// A character that the language does not use.
    Stray,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    /// The offset in the fragment.
    pub(crate) at: usize,
    /// Whether a line ended, outside comments and not after a backslash, since the token before.
    pub starts_line: bool,
}

fn symbol_length(rest: &[u8]) -> Option<usize> {
    Some(match rest {
        [b'-', b'u', b'-', b'>', ..] => 4,
        [b'-', b'-', b'>', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
        [
            b'+' | b'-' | b'*' | b'/' | b'%' | b'|' | b'&' | b'^' | b':' | b'<' | b'>' | b'=' | b'!',
            b'=',
            ..,
        ] => 2,
        [b'-', b'>' | b'-', ..]
        | [b'<', b'<' | b'?', ..]
        | [b'>', b'>' | b'?', ..]
        | [b'=', b'<' | b'>', ..] => 2,
        [b'.', b'.', ..] | [b'+', b'+', ..] | [b'*', b'*', ..] | [b'|', b'|', ..] | [b'&', b'&', ..] => 2,
        [one, ..] if b"+-*/%|&^~:<>=!?'.,;()[]{}".contains(one) => 1,
        _ => return None,
    })
}

fn length_while(text: &str, keep: impl Fn(char) -> bool) -> usize {
    text.find(|c| !keep(c)).unwrap_or(text.len())
}

/// The length of a string with its quotes, if it closes on its line.
fn string_length(rest: &str) -> Option<usize> {
    let mut bytes = rest.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (at, b'"') => return Some(at + 1),
            (_, b'\n') => return None,
            (_, b'\\') => drop(bytes.next()),
            _ => {}
        }
    }
}

/// The tokens of `source`, the last of which is `End`.
pub(crate) fn tokens<'a>(source: Fragment<'a>) -> Result<Vec<Token<'a>>> {
    let mut tokens = Vec::new();
    let (mut at, mut starts_line) = (0, true);
    while let Some(first) = source.text[at..].chars().next() {
        let rest = &source.text[at..];
        let unclosed = |what: &str, close: &str| {
            Diagnostic::error(source.span(at..at + close.len()), format!("this {what} is never closed"))
                .help(format!("end it with `{close}`"))
        };
        let (kind, length) = match first {
            '\n' | '\r' => {
                starts_line = true;
                (None, 1)
            }
            _ if first.is_whitespace() || first == '\u{feff}' => (None, first.len_utf8()),
            '/' if rest.starts_with("//") => (None, length_while(rest, |c| c != '\n' && c != '\r')),
            '/' if rest.starts_with("/*") => {
                (None, rest[2..].find("*/").ok_or_else(|| unclosed("comment", "*/"))? + 4)
            }
            '\\' => {
                let blanks = 1 + length_while(&rest[1..], |c| matches!(c, ' ' | '\t' | '\r'));
                if rest[blanks..].starts_with('\n') { (None, blanks + 1) } else { (Some(Kind::Stray), 1) }
            }
            '"' => (Some(Kind::Text), string_length(rest).ok_or_else(|| unclosed("string", "\""))?),
            '0'..='9' => (Some(Kind::Number), number_length(rest)),
            _ if first.is_alphabetic() || first == '_' => {
                // Combining accents belong to the letter before them.
                let in_word =
                    |c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '#' | '\u{300}'..='\u{36f}');
                (Some(Kind::Word), length_while(rest, in_word))
            }
            _ => match symbol_length(rest.as_bytes()) {
                Some(length) => (Some(Kind::Symbol), length),
                None => (Some(Kind::Stray), first.len_utf8()),
            },
        };
        if let Some(kind) = kind {
            let span = source.span(at..at + length);
            tokens.push(Token { kind, text: &rest[..length], span, at, starts_line });
            starts_line = false;
        }
        at += length;
    }
    let end = tokens.last().map_or(0, |last| last.at + last.text.len());
    tokens.push(Token { kind: Kind::End, text: "", span: source.span(end..end), at: end, starts_line: true });
    Ok(tokens)
}

/// The tokens of part of a native file, such as a `wire` block. The last is `End`.
pub fn tokens_in(sources: &Sources, span: Span) -> Result<Vec<Token<'_>>> {
    tokens(Fragment::whole(span.file, sources.text(span.file)).slice(sources.range(span)))
}

fn number_length(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let continues = |at: usize| match bytes[at] {
        b'.' => bytes.get(at + 1).is_some_and(u8::is_ascii_digit),
        b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E') && !matches!(bytes[1], b'x' | b'X'),
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len())
}
