//! Types, variables, functions and statements.

use wireproof_base::Diagnostic;

use super::ast::*;
use super::lexer::Kind;
use super::parser::Parser;
use crate::Result;

/// The level above which operators are only arithmetic, so that `>` can close a type.
const ARITHMETIC: u8 = 9;

impl Type {
    /// The height of the tallest expression in this type.
    pub fn height(&self) -> u16 {
        match &self.kind {
            TypeKind::Range(low, high) => low.height.max(high.height),
            TypeKind::Scalar(size) | TypeKind::Queue(_, size) => size.height,
            _ => 0,
        }
    }
}

impl Parser<'_> {
    /// Whether a keyword that only a type can start with is next.
    fn at_type_keyword(&self) -> bool {
        match self.peek().text {
            "const" | "meta" | "urgent" | "broadcast" => true,
            "void" | "bool" | "int" | "clock" | "chan" | "double" | "struct" => true,
            "scalar" => self.ahead(1).text == "[",
            "hybrid" => self.ahead(1).text == "clock",
            "enum" => self.native && self.ahead(1).text == "{",
            "queue" => self.native && self.ahead(1).text == "<",
            _ => false,
        }
    }

    pub fn at_declaration(&self) -> bool {
        self.at_type_keyword() || (Self::is_name(self.peek()) && Self::is_name(self.ahead(1)))
    }

    pub fn ty(&mut self) -> Result<Type> {
        let start = self.peek().span;
        let mut prefix = Prefix::default();
        loop {
            match self.peek().text {
                "const" => prefix.constant = true,
                "meta" => prefix.meta = true,
                "urgent" => prefix.urgent = true,
                "broadcast" => prefix.broadcast = true,
                "hybrid" if self.ahead(1).text == "clock" => prefix.hybrid = true,
                _ => break,
            }
            self.bump();
        }
        let kind = if self.at_type_keyword() {
            self.nested(Self::built_in_type)?
        } else if !Self::is_name(self.peek()) {
            return Err(self.expected("a type"));
        } else if prefix.constant && !self.native && self.at_untyped_constant() {
            self.saw_version_3 = true;
            TypeKind::Int
        } else {
            TypeKind::Named(self.name()?)
        };
        Ok(Type { prefix, kind, span: self.since(start) })
    }

    /// Version 3 writes `const N 5;`, `const M N + 1;` and the parameter `const id`.
    fn at_untyped_constant(&self) -> bool {
        let (second, third) = (self.ahead(1), self.ahead(2));
        match second.kind {
            Kind::Word => {
                matches!(third.text, "+" | "-" | "*" | "/") || (self.saw_version_3 && third.text == ";")
            }
            _ => !matches!(second.text, "&" | "="),
        }
    }

    fn built_in_type(&mut self) -> Result<TypeKind> {
        Ok(match self.bump().text {
            "void" => TypeKind::Void,
            "bool" => TypeKind::Bool,
            "clock" => TypeKind::Clock,
            "chan" => TypeKind::Channel,
            "double" => TypeKind::Double,
            "struct" => TypeKind::Struct(self.braces(Self::variables)?),
            "enum" => {
                self.bump();
                TypeKind::Enum(self.until("}", Self::name)?)
            }
            "queue" => {
                self.bump();
                let element = self.ty()?;
                self.expect(",").map_err(|error| error.help("a queue is written `queue<Type, CAPACITY>`"))?;
                let capacity = self.operators(ARITHMETIC)?;
                self.close_angle()?;
                TypeKind::Queue(Box::new(element), Box::new(capacity))
            }
            "scalar" => {
                self.expect("[")?;
                let size = self.expression()?;
                self.expect("]")?;
                TypeKind::Scalar(Box::new(size))
            }
            _ if self.eat("[") => {
                let low = self.expression()?;
                self.expect(",").map_err(|error| {
                    error
                        .help("a range is written `int[0, 9]`; an array's size follows its name: `int a[10]`")
                })?;
                let high = self.expression()?;
                self.expect("]")?;
                TypeKind::Range(Box::new(low), Box::new(high))
            }
            _ => TypeKind::Int,
        })
    }

    pub fn declarator(&mut self) -> Result<Declarator> {
        let name = self.name()?;
        let mut dimensions = Vec::new();
        while self.eat("[") {
            dimensions.push(self.dimension()?);
            self.expect("]")?;
        }
        Ok(Declarator { name, dimensions, carries: Vec::new(), initial: None })
    }

    fn dimension(&mut self) -> Result<Dimension> {
        if self.at_type_keyword() {
            return Ok(Dimension::Type(self.ty()?));
        }
        let size = self.expression()?;
        if !self.native || !self.eat("..") {
            return Ok(Dimension::Size(size));
        }
        let start = size.span;
        let kind = TypeKind::Range(Box::new(size), Box::new(self.expression()?));
        Ok(Dimension::Type(Type { prefix: Prefix::default(), kind, span: self.since(start) }))
    }

    pub(super) fn close_angle(&mut self) -> Result<()> {
        if self.eat_part(">") { Ok(()) } else { Err(self.expected("`>`")) }
    }

    /// `Frame m`
    pub(super) fn typed_name(&mut self) -> Result<Binder> {
        let (ty, Declarator { name, dimensions, .. }) = (self.ty()?, self.declarator()?);
        Ok(Binder { name, dimensions, ty })
    }

    pub fn variables(&mut self) -> Result<Variables> {
        let ty = self.ty()?;
        self.variables_of(ty)
    }

    fn variables_of(&mut self, ty: Type) -> Result<Variables> {
        let declarators = self.commas(|p| {
            let mut declarator = p.declarator()?;
            if p.native && matches!(ty.kind, TypeKind::Channel) && p.eat("(") {
                declarator.carries = p.until(")", Self::typed_name)?;
            }
            let bare_value = p.saw_version_3 && ty.prefix.constant && !p.at(",") && !p.at(";");
            if p.eat("=") || p.eat(":=") || bare_value {
                declarator.initial = Some(p.expression()?);
            }
            Ok(declarator)
        })?;
        self.expect(";")?;
        Ok(Variables { ty, declarators })
    }

    /// Parameters up to a closing parenthesis or the end. Version 3 writes `int a, b; const c`.
    pub fn parameter_list(&mut self) -> Result<Vec<Parameter>> {
        let mut parameters: Vec<Parameter> = Vec::new();
        while !self.at(")") && !self.at_end() {
            let shares_type = !self.native
                && Self::is_name(self.peek())
                && matches!(self.ahead(1).text, "," | ";" | ")" | "")
                && self.tokens[self.next.saturating_sub(1)].text == ",";
            let ty = match parameters.last() {
                Some(last) if shares_type => last.ty.clone(),
                _ => self.ty()?,
            };
            parameters.push(Parameter { ty, by_reference: self.eat("&"), declarator: self.declarator()? });
            let semicolon = !self.native && self.eat(";");
            self.saw_version_3 |= semicolon || shares_type;
            if !semicolon && !self.eat(",") {
                break;
            }
        }
        Ok(parameters)
    }

    pub fn parameters(&mut self) -> Result<Vec<Parameter>> {
        self.expect("(")?;
        let parameters = self.parameter_list()?;
        self.expect(")")?;
        Ok(parameters)
    }

    /// A type, variable or function declaration.
    pub fn declaration(&mut self) -> Result<Item> {
        if self.eat("typedef") {
            return Ok(Item::Typedef(self.variables()?));
        }
        let ty = self.ty()?;
        let no_function = matches!(ty.kind, TypeKind::Channel) || (ty.prefix.constant && self.saw_version_3);
        if self.ahead(1).text != "(" || no_function {
            return Ok(Item::Variables(self.variables_of(ty)?));
        }
        let (name, parameters) = (self.name()?, self.parameters()?);
        let body = self.braces(Self::statement)?;
        self.eat(";");
        Ok(Item::Function(Function { returns: ty, name, parameters, body }))
    }

    fn parenthesised(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    pub fn statement(&mut self) -> Result<Statement> {
        self.nested(|p| {
            let token = p.peek();
            let ends = p.ahead(1).text == ";";
            let statement = match token.text {
                "{" => return Ok(Statement::Block(p.braces(Self::statement)?)),
                "if" => return p.if_statement(),
                "for" => return p.for_statement(),
                "while" => {
                    p.bump();
                    let condition = p.parenthesised()?;
                    let (span, body) = (p.since(token.span), Box::new(p.statement()?));
                    return Ok(Statement::Loop {
                        condition,
                        tests_first: true,
                        body,
                        step: Vec::new(),
                        span,
                    });
                }
                "do" => {
                    p.bump();
                    let body = Box::new(p.statement()?);
                    p.expect("while")?;
                    let condition = p.parenthesised()?;
                    Statement::Loop {
                        condition,
                        tests_first: false,
                        body,
                        step: Vec::new(),
                        span: token.span,
                    }
                }
                "typedef" => {
                    p.bump();
                    return Ok(Statement::Typedef(p.variables()?));
                }
                "return" => {
                    p.bump();
                    let value = if ends { None } else { Some(p.expression()?) };
                    Statement::Return(value, p.since(token.span))
                }
                "assert" => {
                    p.bump();
                    Statement::Assert(p.expression()?)
                }
                "break" if ends => Statement::Break(p.bump().span),
                "continue" if ends => Statement::Continue(p.bump().span),
                ";" => Statement::Block(Vec::new()),
                "else" => return Err(Diagnostic::error(token.span, "this `else` follows no `if`")),
                _ if p.at_declaration() => return Ok(Statement::Variables(p.variables()?)),
                _ => Statement::Expressions(p.commas(Self::expression)?),
            };
            p.expect(";")?;
            Ok(statement)
        })
    }

    fn if_statement(&mut self) -> Result<Statement> {
        self.bump();
        let condition = self.parenthesised()?;
        let then = Box::new(self.statement()?);
        let otherwise = if self.eat("else") { Some(Box::new(self.statement()?)) } else { None };
        Ok(Statement::If(condition, then, otherwise))
    }

    fn for_statement(&mut self) -> Result<Statement> {
        let start = self.bump().span;
        self.expect("(")?;
        if self.ahead(1).text == ":" {
            let binder = self.binder()?;
            self.expect(")")?;
            return Ok(Statement::ForEach(binder, Box::new(self.statement()?)));
        }
        let first = match self.at_declaration() {
            true => Statement::Variables(self.variables()?),
            false => Statement::Expressions(self.until(";", Self::expression)?),
        };
        let condition =
            if self.at(";") { Expr::new(ExprKind::Bool(true), start)? } else { self.expression()? };
        self.expect(";")?;
        let step = self.until(")", Self::expression)?;
        let (span, body) = (self.since(start), Box::new(self.statement()?));
        Ok(Statement::Block(vec![first, Statement::Loop { condition, tests_first: true, body, step, span }]))
    }
}
