//! Queries: alone, one to a line in a `.q` file, or in a model.

use wireproof_base::Diagnostic;

use super::ast::{Formula, Query};
use super::lexer::{Fragment, Kind, Token};
use super::parser::Parser;
use crate::model::Extreme;
use crate::{Result, unsupported};

/// The queries of a `.q` file. A line ends a query, unless a backslash ends the line.
pub(crate) fn query_file(source: Fragment<'_>) -> Result<Vec<Query>> {
    let mut parser = Parser::new(source)?;
    let mut queries = Vec::new();
    while !parser.at_end() {
        let length = parser.tokens[parser.next + 1..].iter().take_while(|token| !token.starts_line).count();
        queries.push(parser.query(length + 1));
    }
    Ok(queries)
}

/// The one query that `source` holds, unless it has only blanks and comments.
pub(crate) fn single_query(source: Fragment<'_>) -> Option<Query> {
    match Parser::new(source) {
        Ok(parser) if parser.at_end() => None,
        Ok(mut parser) => Some(parser.query(parser.tokens.len() - 1)),
        Err(error) => {
            let span = source.span(0..source.text.len());
            Some(Query { title: None, text: source.text.trim().to_owned(), span, formula: Err(error) })
        }
    }
}

impl Parser<'_> {
    /// `query { E<> P.done }`
    pub(super) fn braced_query(&mut self) -> Result<Query> {
        self.bump();
        let first = self.next + 1;
        self.skip_block()?;
        let length = self.next - 1 - first;
        self.next = first;
        let query = self.query(length);
        self.bump();
        Ok(query)
    }

    /// Takes the next `length` tokens as one query, whether or not they can be read.
    pub(super) fn query(&mut self, length: usize) -> Query {
        let (first, end) = (self.next, self.next + length);
        let after = self.tokens[end];
        let last = self.tokens[end.saturating_sub(1)].span;
        self.tokens[end] = Token { kind: Kind::End, text: "", span: last, ..after };
        let formula = self.refuse_other_logics(end).and_then(|()| self.formula());
        let formula = formula.and_then(|formula| self.finish().map(|()| formula));
        self.tokens[end] = after;
        self.next = end;
        Query {
            title: None,
            text: self.text_since(first),
            span: self.since(self.tokens[first].span),
            formula,
        }
    }

    fn refuse_other_logics(&self, end: usize) -> Result<()> {
        let tokens = &self.tokens[self.next..=end];
        let what = match (self.peek().text, self.ahead(1).text, self.ahead(2).text) {
            ("E", "[", "]") => None,
            ("Pr" | "E", "[", _) | ("Pr", "(", _) | ("simulate" | "Pmax", ..) => Some("a statistical query"),
            ("minE" | "maxE" | "minPr" | "maxPr", "(" | "[", _) => Some("a learning query"),
            ("strategy", _, "=") | ("saveStrategy" | "loadStrategy", ..) => Some("a strategy query"),
            ("control" | "control_t", ":" | "*", _) | ("{", ..) => Some("a game query"),
            ("bounds", ":" | "{", _) => Some("a `bounds` query"),
            ("sat", ":", _) => Some("a scenario query"),
            _ => None,
        };
        let within = tokens.windows(2).find_map(|pair| match (pair[0].text, pair[1]) {
            ("under", next) if Self::is_name(next) => Some("a query under a strategy"),
            ("control", Token { text: ":", .. }) if !tokens.iter().any(|t| t.text == "?") => {
                Some("a game query")
            }
            _ => None,
        });
        match what.or(within) {
            Some(what) => Err(unsupported(tokens[0].span.to(tokens[tokens.len() - 1].span), what)),
            None => Ok(()),
        }
    }

    fn formula(&mut self) -> Result<Formula> {
        let start = self.peek();
        let path: Option<fn(_) -> Formula> = match (start.text, self.ahead(1).text, self.ahead(2).text) {
            ("E", "<", ">") => Some(Formula::Possibly),
            ("A", "[", "]") => Some(Formula::Invariantly),
            ("E", "[", "]") => Some(Formula::PotentiallyAlways),
            ("A", "<", ">") => Some(Formula::Eventually),
            ("e" | "a", "<", ">") | ("e" | "a", "[", "]") => {
                return Err(self.expected("`E` or `A`").help("the path quantifier is a capital letter"));
            }
            ("sup", ":" | "{", _) => return self.extreme(Extreme::Sup),
            ("inf", ":" | "{", _) => return self.extreme(Extreme::Inf),
            _ => None,
        };
        if let Some(path) = path {
            self.next += 3;
            return Ok(path(self.expression()?));
        }
        let premise = self.expression()?;
        if !self.eat("-->") {
            return Err(Diagnostic::error(self.since(start.span), "this is not a query")
                .help("a query is `E<> p`, `A[] p`, `E[] p`, `A<> p`, `p --> q`, `sup: x` or `inf: x`"));
        }
        Ok(Formula::LeadsTo(premise, self.expression()?))
    }

    fn extreme(&mut self, kind: Extreme) -> Result<Formula> {
        self.bump();
        let mut condition = None;
        if self.eat("{") {
            condition = Some(self.expression()?);
            self.expect("}")?;
        }
        self.expect(":")?;
        let values = self.commas(|p| {
            let first = p.next;
            p.expression().map(|value| (p.text_since(first), value))
        })?;
        Ok(Formula::Extreme { kind, condition, values })
    }
}
