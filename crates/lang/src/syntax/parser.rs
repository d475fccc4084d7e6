//! The cursor over tokens that all the grammar rules share, with the limit on nesting.

use wireproof_base::{Diagnostic, Span};

use super::ast::Name;
use super::lexer::{self, Fragment, Kind, Token};
use crate::{Result, limits};

/// Words that can never be a name. All other keywords are known by their position.
const RESERVED: &[&str] = &[
    "and",
    "assign",
    "bool",
    "broadcast",
    "chan",
    "clock",
    "commit",
    "const",
    "do",
    "double",
    "else",
    "exists",
    "false",
    "for",
    "forall",
    "guard",
    "if",
    "imply",
    "int",
    "meta",
    "not",
    "or",
    "process",
    "return",
    "select",
    "struct",
    "sync",
    "system",
    "trans",
    "true",
    "typedef",
    "urgent",
    "void",
    "while",
];

pub(crate) struct Parser<'a> {
    pub(super) tokens: Vec<Token<'a>>,
    pub(super) next: usize,
    depth: usize,
    /// Whether the additions of the native format are read.
    pub native: bool,
    /// Whether anything was met that only version 3 of UPPAAL's syntax has.
    pub saw_version_3: bool,
}

impl<'a> Parser<'a> {
    pub fn new(source: Fragment<'a>) -> Result<Parser<'a>> {
        let tokens = lexer::tokens(source)?;
        Ok(Parser { tokens, next: 0, depth: 0, native: false, saw_version_3: false })
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    pub fn at(&self, text: &str) -> bool {
        self.tokens[self.next].text == text
    }

    pub fn at_end(&self) -> bool {
        self.peek().kind == Kind::End
    }

    pub fn bump(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += usize::from(token.kind != Kind::End);
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.next += usize::from(found);
        found
    }

    /// From `start` to the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next.saturating_sub(1)].span)
    }

    /// The text from token number `first` to the last token taken, on one line and without comments.
    pub fn text_since(&self, first: usize) -> String {
        let mut text = String::new();
        let mut end = self.tokens[first].at;
        for token in &self.tokens[first..self.next] {
            if token.at > end {
                text.push(' ');
            }
            text.push_str(token.text);
            end = token.at + token.text.len();
        }
        text
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let token = self.peek();
        let found = match token.kind {
            Kind::End => "the end of the text".to_owned(),
            _ => format!("`{}`", token.text.chars().take(40).collect::<String>()),
        };
        let error = Diagnostic::error(token.span, format!("expected {what}, found {found}"));
        match token.text {
            "“" | "”" | "‘" | "’" | "–" | "—" | "−" | "≤" | "≥" | "→" => {
                error.help("this is a typographic character; type its plain ASCII form")
            }
            "#" => error.help("comments start with `//`"),
            "\u{fffd}" | "\0" => error.help("the file is not UTF-8 text; save it as UTF-8"),
            _ => error,
        }
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            return Ok(());
        }
        let mut error = self.expected(&format!("`{text}`"));
        if text == ";" && self.next > 0 && self.peek().starts_line && error.help.is_none() {
            error.span = Some(self.tokens[self.next - 1].span);
            error = error.help("add `;` after this");
        }
        Err(error)
    }

    /// Takes the first character of a two-character symbol such as `>>`, or else the whole token.
    pub fn eat_part(&mut self, text: &str) -> bool {
        let token = &mut self.tokens[self.next];
        if token.kind == Kind::Symbol && token.text.len() == 2 && token.text.starts_with(text) {
            (token.text, token.at) = (&token.text[1..], token.at + 1);
            return true;
        }
        self.eat(text)
    }

    pub fn finish(&self) -> Result<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("nothing more")) }
    }

    pub fn is_name(token: Token<'_>) -> bool {
        token.kind == Kind::Word && RESERVED.binary_search(&token.text).is_err()
    }

    pub fn name(&mut self) -> Result<Name> {
        let token = self.peek();
        if token.kind == Kind::Word && !Self::is_name(token) {
            return Err(self.expected("a name").help(format!("`{}` is a reserved word", token.text)));
        }
        self.word()
    }

    /// A name in a position where no keyword can stand.
    pub fn word(&mut self) -> Result<Name> {
        if self.peek().kind != Kind::Word {
            return Err(self.expected("a name"));
        }
        let token = self.bump();
        Ok(Name { text: token.text.into(), span: token.span })
    }

    /// A string, without its quotes.
    pub fn string(&mut self) -> Result<Name> {
        if self.peek().kind != Kind::Text {
            return Err(self.expected("a string in double quotes"));
        }
        let token = self.bump();
        let text = token.text[1..token.text.len() - 1].replace("\\\"", "\"");
        Ok(Name { text: text.into(), span: token.span })
    }

    /// One or more items with commas between them.
    pub fn commas<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between them, and then `close`.
    pub fn until<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.at(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// Any number of items in braces.
    pub fn braces<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let open = self.peek().span;
        self.expect("{")?;
        let mut items = Vec::new();
        while !self.eat("}") {
            if self.at_end() {
                return Err(Diagnostic::error(open, "this `{` is never closed"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Passes over a block in braces whose contents change no answer.
    pub fn skip_block(&mut self) -> Result<()> {
        self.nested(|p| {
            p.braces(|p| {
                if p.at("{") {
                    return p.skip_block();
                }
                p.bump();
                Ok(())
            })
        })
        .map(drop)
    }

    /// Runs a rule that can contain itself.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::NESTING {
            return Err(limits::too_deep(self.peek().span));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }
}

#[test]
fn the_reserved_words_are_sorted_for_searching() {
    assert!(RESERVED.is_sorted());
}
