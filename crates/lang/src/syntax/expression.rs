//! Expressions, with the precedences of UPPAAL's manual. No tree is taller than the limit, so every
//! later pass can recurse; long chains of one associative operator are balanced to stay within it.

use wireproof_base::{Diagnostic, Span};

use super::ast::{Binary, Binder, Condition, Expr, ExprKind, Name, Quantifier, Unary};
use super::lexer::{Kind, Token};
use super::parser::Parser;
use crate::{Result, limits};

/// Chains up to this length keep the shape in which they were written.
const SHORT_CHAIN: usize = 16;

pub(super) fn binary_operator(text: &str) -> Option<(Binary, u8)> {
    Some(match text {
        "||" | "or" => (Binary::Or, 1),
        "xor" => (Binary::Xor, 1),
        "imply" => (Binary::Imply, 1),
        "&&" | "and" => (Binary::And, 2),
        "|" => (Binary::BitOr, 3),
        "^" => (Binary::BitXor, 4),
        "&" => (Binary::BitAnd, 5),
        "==" => (Binary::Equal, 6),
        "!=" => (Binary::NotEqual, 6),
        "<" => (Binary::Less, 7),
        "<=" | "=<" => (Binary::LessEqual, 7),
        ">=" | "=>" => (Binary::GreaterEqual, 7),
        ">" => (Binary::Greater, 7),
        "<?" => (Binary::Min, 8),
        ">?" => (Binary::Max, 8),
        "<<" => (Binary::ShiftLeft, 9),
        ">>" => (Binary::ShiftRight, 9),
        "+" => (Binary::Add, 10),
        "-" => (Binary::Subtract, 10),
        "*" => (Binary::Multiply, 11),
        "/" => (Binary::Divide, 11),
        "%" => (Binary::Remainder, 11),
        "**" => (Binary::Power, 12),
        _ => return None,
    })
}

fn assignment_operator(text: &str) -> Option<Option<Binary>> {
    match text {
        "=" | ":=" => Some(None),
        "+=" | "-=" | "*=" | "/=" | "%=" | "|=" | "&=" | "^=" | "<<=" | ">>=" => {
            binary_operator(&text[..text.len() - 1]).map(|(operator, _)| Some(operator))
        }
        _ => None,
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Result<Expr> {
        use ExprKind::*;
        let below = match &kind {
            Int(_) | Bool(_) | Real | Text | Name(_) => 0,
            Field(a, _) | Rate(a) | Unary(_, a) | Step { target: a, .. } => a.height,
            Quantified(_, binder, a) => a.height.max(binder.ty.height()),
            Index(a, b) | Binary(_, a, b) | Assign(_, a, b) => a.height.max(b.height),
            Conditional(a, b, c) => a.height.max(b.height).max(c.height),
            Call(a, rest) => rest.iter().fold(a.height, |height, one| height.max(one.height)),
            Braces(_, items) => items.iter().fold(0, |height, (_, one)| height.max(one.height)),
        };
        if usize::from(below) >= limits::NESTING {
            return Err(limits::too_deep(span));
        }
        Ok(Expr { kind, span, height: below + 1 })
    }

    pub fn binary(operator: Binary, left: Expr, right: Expr) -> Result<Expr> {
        let span = left.span.to(right.span);
        Expr::new(ExprKind::Binary(operator, Box::new(left), Box::new(right)), span)
    }

    /// Joins one or more operands, keeping their order.
    pub fn chain(operator: Binary, mut operands: Vec<Expr>) -> Result<Expr> {
        use Binary::*;
        if operands.len() > SHORT_CHAIN && matches!(operator, And | Or | Add | BitOr | BitAnd | Min | Max) {
            let second = operands.split_off(operands.len() / 2);
            return Expr::binary(operator, Expr::chain(operator, operands)?, Expr::chain(operator, second)?);
        }
        let mut operands = operands.into_iter();
        let first = operands.next().expect("a chain has an operand");
        operands.try_fold(first, |left, right| Expr::binary(operator, left, right))
    }
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(|p| {
            let left = p.operators(0)?;
            let start = left.span;
            let kind = if let Some(operator) = assignment_operator(p.peek().text) {
                p.bump();
                ExprKind::Assign(operator, Box::new(left), Box::new(p.expression()?))
            } else if p.eat("?") {
                let then = p.expression()?;
                p.expect(":")?;
                ExprKind::Conditional(Box::new(left), Box::new(then), Box::new(p.expression()?))
            } else {
                return Ok(left);
            };
            Expr::new(kind, p.since(start))
        })
    }

    /// A guard or an invariant. Version 3 joins its parts with commas.
    pub fn condition(&mut self) -> Result<Vec<Condition>> {
        let parts = self.commas(Self::expression)?;
        self.saw_version_3 |= parts.len() > 1;
        Ok(parts.into_iter().map(|test| Condition { citation: None, test }).collect())
    }

    /// Operators that bind more tightly than `level`.
    pub(super) fn operators(&mut self, level: u8) -> Result<Expr> {
        let mut left = self.unary()?;
        while let Some((operator, binds)) = binary_operator(self.peek().text).filter(|found| found.1 > level)
        {
            let mut operands = vec![left];
            while binary_operator(self.peek().text) == Some((operator, binds)) {
                let token = self.bump();
                if self.native && matches!(token.text, "=<" | "=>") {
                    return Err(Diagnostic::error(token.span, format!("`{}` is no operator", token.text))
                        .help("write `<=`, `>=` or `imply`"));
                }
                operands.push(self.nested(|p| p.operators(binds))?);
            }
            left = Expr::chain(operator, operands)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let token = self.peek();
        let operand = |p: &mut Self| {
            p.bump();
            p.nested(Self::unary).map(Box::new)
        };
        let kind = match token.text {
            "+" => ExprKind::Unary(Unary::Plus, operand(self)?),
            "-" => ExprKind::Unary(Unary::Minus, operand(self)?),
            "!" | "not" => ExprKind::Unary(Unary::Not, operand(self)?),
            "~" => ExprKind::Unary(Unary::Complement, operand(self)?),
            "++" => ExprKind::Step { target: operand(self)?, by: 1, prefix: true },
            "--" => ExprKind::Step { target: operand(self)?, by: -1, prefix: true },
            "forall" => self.quantified(Quantifier::Forall)?,
            "exists" => self.quantified(Quantifier::Exists)?,
            "sum" if self.ahead(1).text == "(" && self.ahead(3).text == ":" => {
                self.quantified(Quantifier::Sum)?
            }
            _ => return self.postfix(),
        };
        Expr::new(kind, self.since(token.span))
    }

    fn quantified(&mut self, quantifier: Quantifier) -> Result<ExprKind> {
        self.bump();
        self.expect("(")?;
        let binder = self.binder()?;
        self.expect(")")?;
        Ok(ExprKind::Quantified(quantifier, Box::new(binder), Box::new(self.expression()?)))
    }

    pub fn binder(&mut self) -> Result<Binder> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Binder { name, dimensions: Vec::new(), ty: self.ty()? })
    }

    /// A name, a literal or parentheses, with its indices, fields and calls.
    pub fn postfix(&mut self) -> Result<Expr> {
        let start = self.peek().span;
        let mut expr = self.primary()?;
        loop {
            let text = self.peek().text;
            if !matches!(text, "[" | "." | "(" | "'" | "++" | "--") {
                return Ok(expr);
            }
            self.bump();
            let base = Box::new(expr);
            let kind = match text {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    ExprKind::Index(base, Box::new(index))
                }
                "." => ExprKind::Field(base, self.word()?),
                "(" => ExprKind::Call(base, self.until(")", Self::expression)?),
                "'" => ExprKind::Rate(base),
                _ => ExprKind::Step { target: base, by: if text == "++" { 1 } else { -1 }, prefix: false },
            };
            expr = Expr::new(kind, self.since(start))?;
        }
    }

    /// Tells `Arp{ a, b }` from a name before a block: a block is empty or has a semicolon or an assignment.
    fn literal_follows(&self) -> bool {
        if self.ahead(1).text != "{" || self.ahead(2).text == "}" {
            return false;
        }
        let mut depth = 0;
        for token in &self.tokens[self.next + 1..] {
            match token.text {
                "{" => depth += 1,
                "}" if depth == 1 => return true,
                "}" => depth -= 1,
                ";" | "=" | "if" | "for" | "while" => break,
                _ => {}
            }
        }
        false
    }

    fn literal(&mut self, ty: Option<Name>) -> Result<ExprKind> {
        self.bump();
        let items = self.until("}", |p| {
            let labelled = p.peek().kind == Kind::Word && p.ahead(1).text == ":";
            let field = if labelled { Some(p.word()?) } else { None };
            p.next += usize::from(labelled);
            Ok((field, p.expression()?))
        })?;
        Ok(ExprKind::Braces(ty, items))
    }

    fn primary(&mut self) -> Result<Expr> {
        let token = self.peek();
        let kind = match (token.kind, token.text) {
            (Kind::Number, _) => number(self.bump())?,
            (Kind::Text, _) => self.string().map(|_| ExprKind::Text)?,
            (_, "true" | "false") => ExprKind::Bool(self.bump().text == "true"),
            (_, "(") => {
                self.bump();
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(Expr { span: self.since(token.span), ..inner });
            }
            (_, "{") => self.literal(None)?,
            _ if self.native && Self::is_name(token) && self.literal_follows() => {
                let ty = self.name()?;
                self.literal(Some(ty))?
            }
            (_, "spawn") if self.ahead(1).kind == Kind::Word && self.ahead(2).text == "(" => {
                return Err(crate::unsupported(token.span, "spawning a process"));
            }
            _ if Self::is_name(token) => ExprKind::Name(self.bump().text.into()),
            _ => return Err(self.expected("an expression")),
        };
        Expr::new(kind, self.since(token.span))
    }
}

pub(super) fn number(token: Token<'_>) -> Result<ExprKind> {
    let text = token.text.replace('_', "").to_ascii_lowercase();
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None if text.contains(['.', 'e']) && text.parse::<f64>().is_ok() => return Ok(ExprKind::Real),
        None => text.parse(),
    };
    parsed.map(ExprKind::Int).map_err(|cause| match cause.kind() {
        std::num::IntErrorKind::PosOverflow => Diagnostic::error(token.span, "this number is too large"),
        _ => Diagnostic::error(token.span, "this is not a number").help("a name cannot start with a digit"),
    })
}
