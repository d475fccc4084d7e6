//! TChecker's format: one declaration to a line, with attributes in braces.

use wireproof_base::{Diagnostic, Span};

use super::ast::*;
use super::expression::{binary_operator, number};
use super::lexer::{Fragment, Kind};
use super::parser::Parser;
use crate::Result;

/// `edge:P:a:b:tau{provided: x < 1 : do: x = 0}`
pub(crate) struct Declaration<'a> {
    /// The parts between colons, from the keyword on, without blanks around them.
    pub fields: Vec<Fragment<'a>>,
    pub attributes: Vec<(Fragment<'a>, Fragment<'a>)>,
    pub span: Span,
}

impl<'a> Fragment<'a> {
    pub fn all(&self) -> Span {
        self.span(0..self.text.len())
    }

    pub fn trimmed(&self) -> Fragment<'a> {
        let start = self.text.len() - self.text.trim_start().len();
        self.slice(start..start + self.text.trim().len())
    }

    pub fn split(self, separator: char) -> impl Iterator<Item = Fragment<'a>> {
        let mut at = 0;
        self.text.split(separator).map(move |part| {
            let start = at;
            at += part.len() + 1;
            self.slice(start..start + part.len()).trimmed()
        })
    }
}

/// Whether a text starts as only TChecker's files do.
pub(crate) fn recognise(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    first.and_then(|line| line.strip_prefix("system")).is_some_and(|rest| rest.trim_start().starts_with(':'))
}

/// Takes the next declaration off the front of `rest`.
pub(crate) fn declaration<'a>(rest: &mut Fragment<'a>) -> Result<Option<Declaration<'a>>> {
    loop {
        let source = rest.slice(rest.text.len() - rest.text.trim_start().len()..rest.text.len());
        let text = source.text;
        if text.is_empty() {
            return Ok(None);
        }
        let mut end = text.find(['\n', '\r', '#', '{']).unwrap_or(text.len());
        let head = source.slice(0..end).trimmed();
        let mut attributes = Vec::new();
        if text[end..].starts_with('{') {
            let close = text[end + 1..].find(['}', '{', '#']).map(|length| end + 1 + length);
            let Some(close) = close.filter(|&close| text[close..].starts_with('}')) else {
                return Err(Diagnostic::error(source.span(end..end + 1), "this `{` is never closed"));
            };
            attributes = attribute_list(source.slice(end + 1..close).trimmed())?;
            end = close + 1;
        }
        let line_end = text[end..].find(['\n', '\r']).map_or(text.len(), |length| end + length);
        let tail = source.slice(end..line_end).trimmed();
        if !tail.text.is_empty() && !tail.text.starts_with('#') {
            return Err(Diagnostic::error(tail.all(), "expected the end of the line"));
        }
        *rest = source.slice(line_end..text.len());
        if end > 0 {
            return Ok(Some(Declaration {
                fields: head.split(':').collect(),
                attributes,
                span: source.span(0..end),
            }));
        }
    }
}

fn attribute_list(source: Fragment<'_>) -> Result<Vec<(Fragment<'_>, Fragment<'_>)>> {
    let mut attributes = Vec::new();
    let mut parts = source.split(':').filter(|_| !source.text.is_empty());
    while let Some(key) = parts.next() {
        let named =
            !key.text.is_empty() && key.text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');
        let value = parts.next().filter(|_| named).ok_or_else(|| {
            Diagnostic::error(key.all(), "expected an attribute, written `key: value`")
                .help("colons separate attributes too, as in `{initial: : labels: a}`")
        })?;
        attributes.push((key, value));
    }
    Ok(attributes)
}

pub(crate) fn formula(source: Fragment<'_>) -> Result<Expr> {
    let mut parser = Parser::new(source)?;
    let formula = parser.conjunction()?;
    parser.finish().map(|()| formula)
}

pub(crate) fn statements(source: Fragment<'_>) -> Result<Vec<Statement>> {
    let mut parser = Parser::new(source)?;
    let statements = parser.sequence()?;
    parser.finish().map(|()| statements)
}

impl Parser<'_> {
    fn conjunction(&mut self) -> Result<Expr> {
        let mut parts = vec![self.atom()?];
        while self.eat("&&") {
            parts.push(self.atom()?);
        }
        Expr::chain(Binary::And, parts)
    }

    /// Here `!` takes a whole comparison, and `1 < x < 3` is two comparisons.
    fn atom(&mut self) -> Result<Expr> {
        let start = self.peek().span;
        if self.eat("!") {
            let operand = self.nested(Self::atom)?;
            return Expr::new(ExprKind::Unary(Unary::Not, Box::new(operand)), self.since(start));
        }
        let comparison = |p: &mut Self| {
            let found = matches!(p.peek().text, "==" | "!=" | "<" | "<=" | ">=" | ">");
            found.then(|| binary_operator(p.bump().text)).flatten().map(|(operator, _)| operator)
        };
        let left = self.term(&["+", "-"])?;
        let Some(first) = comparison(self) else { return Ok(left) };
        let middle = self.term(&["+", "-"])?;
        let Some(second) = comparison(self) else { return Expr::binary(first, left, middle) };
        let upper = Expr::binary(second, middle.clone(), self.term(&["+", "-"])?)?;
        if middle.any(&mut |inner| matches!(inner.kind, ExprKind::Binary(Binary::And, ..))) {
            return Err(Diagnostic::error(
                middle.span,
                "write this double comparison as two, joined by `&&`",
            ));
        }
        Expr::binary(Binary::And, Expr::binary(first, left, middle)?, upper)
    }

    fn term(&mut self, operators: &[&str]) -> Result<Expr> {
        let operand = |p: &mut Self| {
            if operators[0] == "+" { p.term(&["*", "/", "%"]) } else { p.nested(Self::factor) }
        };
        let mut left = operand(self)?;
        while let Some((operator, _)) =
            operators.iter().find(|text| self.eat_part(text)).and_then(|text| binary_operator(text))
        {
            left = Expr::binary(operator, left, operand(self)?)?;
        }
        Ok(left)
    }

    fn factor(&mut self) -> Result<Expr> {
        let token = self.peek();
        let kind = if self.eat_part("-") {
            ExprKind::Unary(Unary::Minus, Box::new(self.nested(Self::factor)?))
        } else if token.kind == Kind::Number {
            number(self.bump())?
        } else if self.eat("(") {
            let kind = if self.eat("if") { self.inline_if()? } else { self.conjunction()?.kind };
            self.expect(")")?;
            kind
        } else if token.kind == Kind::Word {
            let name = Expr::new(ExprKind::Name(self.bump().text.into()), token.span)?;
            if !self.eat("[") {
                return Ok(name);
            }
            let index = self.conjunction()?;
            self.expect("]")?;
            ExprKind::Index(Box::new(name), Box::new(index))
        } else {
            return Err(self.expected("an expression"));
        };
        Expr::new(kind, self.since(token.span))
    }

    fn inline_if(&mut self) -> Result<ExprKind> {
        let condition = self.conjunction()?;
        self.expect("then")?;
        let then = self.conjunction()?;
        self.expect("else")?;
        Ok(ExprKind::Conditional(Box::new(condition), Box::new(then), Box::new(self.conjunction()?)))
    }

    fn sequence(&mut self) -> Result<Vec<Statement>> {
        let mut statements = vec![self.nested(Self::step)?];
        while self.eat(";") && !matches!(self.peek().text, "" | "end" | "else") {
            statements.push(self.nested(Self::step)?);
        }
        Ok(statements)
    }

    fn step(&mut self) -> Result<Statement> {
        let start = self.peek().span;
        let block = |p: &mut Self| p.sequence().map(|body| Box::new(Statement::Block(body)));
        let statement = if self.eat("if") {
            let condition = self.conjunction()?;
            self.expect("then")?;
            Statement::If(condition, block(self)?, if self.eat("else") { Some(block(self)?) } else { None })
        } else if self.eat("while") {
            let condition = self.conjunction()?;
            self.expect("do")?;
            Statement::Loop {
                condition,
                tests_first: true,
                body: block(self)?,
                step: Vec::new(),
                span: start,
            }
        } else if self.eat("nop") {
            return Ok(Statement::Block(Vec::new()));
        } else if self.eat("local") {
            return self.local(start);
        } else {
            let target = self.factor()?;
            self.expect("=")?;
            let kind = ExprKind::Assign(None, Box::new(target), Box::new(self.conjunction()?));
            return Ok(Statement::Expressions(vec![Expr::new(kind, self.since(start))?]));
        };
        self.expect("end")?;
        Ok(statement)
    }

    fn local(&mut self, span: Span) -> Result<Statement> {
        let mut declarator =
            Declarator { name: self.word()?, dimensions: Vec::new(), carries: Vec::new(), initial: None };
        if self.eat("=") {
            declarator.initial = Some(self.conjunction()?);
        } else if self.eat("[") {
            declarator.dimensions.push(Dimension::Size(self.conjunction()?));
            self.expect("]")?;
        }
        let bound = |value: i32| Expr::new(ExprKind::Int(value.into()), span).map(Box::new);
        let ty = Type {
            prefix: Prefix::default(),
            kind: TypeKind::Range(bound(i32::MIN)?, bound(i32::MAX)?),
            span,
        };
        Ok(Statement::Variables(Variables { ty, declarators: vec![declarator] }))
    }
}
