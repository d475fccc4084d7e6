//! Statements, and the declarations of locals among them.

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::types::{self, Shape, inhabited};
use super::value::{Value, conditional, sequence};
use crate::Result;
use crate::model::{Expr, Halt, Place, Root, Stmt};
use crate::syntax::ast::{self, ExprKind, Statement};

impl Lowerer<'_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<Vec<Stmt>> {
        let mut code = Vec::with_capacity(statements.len());
        for statement in statements {
            self.size += 1;
            self.nested(|this| this.statement(statement, &mut code))?;
        }
        Ok(code)
    }

    fn branch(&mut self, statement: &Statement) -> Result<Vec<Stmt>> {
        self.scoped(|this| this.statements(std::slice::from_ref(statement)))
    }

    fn loop_body(&mut self, statement: &Statement) -> Result<Vec<Stmt>> {
        self.frame.loops += 1;
        let body = self.branch(statement);
        self.frame.loops -= 1;
        body
    }

    fn effect(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let value = match &expr.kind {
            ExprKind::Call(callee, arguments) => {
                self.spend(1, expr.span)?;
                self.call(callee, arguments, false, expr.span)?
            }
            _ => self.value(expr)?,
        };
        if matches!(expr.kind, ExprKind::Binary(ast::Binary::Equal, ..)) {
            self.warn(
                Diagnostic::warning(expr.span, "this comparison has no effect").help("assign with `=`"),
            );
        }
        self.discard(value, expr.span)
    }

    fn statement(&mut self, statement: &Statement, code: &mut Vec<Stmt>) -> Result<()> {
        match statement {
            Statement::Variables(variables) => self.locals(variables, code)?,
            Statement::Typedef(types) => self.typedef(types)?,
            Statement::Block(inner) => code.extend(self.scoped(|this| this.statements(inner))?),
            Statement::Expressions(exprs) => {
                for expr in exprs {
                    match self.effect(expr)? {
                        Expr::Constant(_) => {}
                        Expr::Sequence(parts) => code.extend(parts.into_iter().map(Stmt::Expr)),
                        effect => code.push(Stmt::Expr(effect)),
                    }
                }
            }
            Statement::If(test, then, otherwise) => {
                let (condition, then) = (self.boolean(test)?, self.branch(then)?);
                let otherwise =
                    otherwise.as_deref().map(|branch| self.branch(branch)).transpose()?.unwrap_or_default();
                code.push(Stmt::If { condition, then, otherwise, span: test.span });
            }
            Statement::Loop { condition, tests_first, body, step, span } => {
                let (condition, body) = (self.boolean(condition)?, self.loop_body(body)?);
                let step = step.iter().map(|expr| self.effect(expr)).collect::<Result<Vec<_>>>()?;
                let step = (!step.is_empty()).then(|| sequence(step));
                code.push(Stmt::Loop { condition, body, step, tests_first: *tests_first, span: *span });
            }
            Statement::ForEach(binder, body) => {
                let ty = self.domain(binder)?;
                let (range, place) = (types::range(&ty), self.temporary(&ty, binder.name.span)?);
                let local = place.offset;
                let body = self.scoped(|this| {
                    this.declare_used(&binder.name, Value::read_only(place, ty))?;
                    this.loop_body(body)
                })?;
                if range.count() > 0 {
                    code.push(Stmt::Each { local, range, body });
                } else {
                    self.frame.locals[local].max = range.min;
                }
            }
            Statement::Return(value, span) => self.return_statement(value.as_ref(), *span, code)?,
            Statement::Break(span) | Statement::Continue(span) if self.frame.loops == 0 => {
                return Err(Diagnostic::error(*span, "this stands outside any loop"));
            }
            Statement::Break(_) => code.push(Stmt::Break),
            Statement::Continue(_) => code.push(Stmt::Continue),
            Statement::Assert(test) => {
                let halt =
                    Expr::Halt { kind: Halt::Fault, message: "an assertion fails".into(), span: test.span };
                code.push(Stmt::Expr(conditional(self.boolean(test)?, Expr::Constant(0), halt)));
            }
        }
        Ok(())
    }

    fn return_statement(
        &mut self,
        value: Option<&ast::Expr>,
        span: Span,
        code: &mut Vec<Stmt>,
    ) -> Result<()> {
        let Some((name, returns)) = self.frame.function.clone() else {
            return Err(Diagnostic::error(span, "`return` stands outside any function"));
        };
        let result = match (returns, value) {
            (Shape::Data(ty), Some(expr)) => {
                let value = self.value_as(expr, &ty)?;
                if ty.range().is_some() {
                    Some(self.single(value, "a value", span)?.0)
                } else {
                    code.push(Stmt::Expr(self.store(
                        Place::new(Root::Reference(0), 0, span),
                        value,
                        span,
                    )?));
                    None
                }
            }
            (Shape::Data(_), None) => {
                return Err(Diagnostic::error(span, format!("`{name}` must return a value")));
            }
            (Shape::Ignored, Some(expr)) => self.ignored([expr], span).map(|_| None)?,
            (_, Some(_)) => {
                return Err(Diagnostic::error(span, format!("`{name}` is `void`, so it returns no value")));
            }
            (_, None) => None,
        };
        code.push(Stmt::Return(result, span));
        Ok(())
    }

    fn locals(&mut self, variables: &ast::Variables, code: &mut Vec<Stmt>) -> Result<()> {
        let base = self.declared(&variables.ty)?;
        for ast::Declarator { name, dimensions, initial, .. } in &variables.declarators {
            let declared = self.with_dimensions(base.clone(), dimensions, name.span)?;
            if matches!(declared.shape, Shape::Ignored) {
                let value = self.ignored(initial, name.span)?;
                self.declare(name, value)?;
                continue;
            }
            let writable = !declared.prefix.constant;
            let ty = inhabited(declared.data(variables.ty.span)?, variables.ty.span)?;
            let value = match initial {
                Some(expr) => self.value_as(expr, &ty)?,
                None => self.default_value(&ty, name.span)?,
            };
            if !writable && value.known().is_some_and(|known| types::range(&ty).contains(known)) {
                self.declare(name, value)?;
                continue;
            }
            let place = self.temporary(&ty, name.span)?;
            let span = initial.as_ref().map_or(name.span, |expr| name.span.to(expr.span));
            code.push(Stmt::Expr(self.store(place.clone(), value, span)?));
            self.declare(name, Value::Data { place, ty, writable })?;
        }
        Ok(())
    }
}
