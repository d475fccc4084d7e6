//! Queries. One that is wrong is kept as refused, so that the others are still answered.

use super::value::Value;
use super::{Frame, Lowerer};
use crate::Result;
use crate::model::{Expr, Property, Query, Term};
use crate::syntax::ast::{self, Formula};

impl Lowerer<'_> {
    pub(crate) fn query(&mut self, query: &ast::Query) {
        self.in_query = true;
        let lowered = query.formula.as_ref().map_err(Clone::clone).and_then(|formula| {
            self.framed(Frame::default(), |this| this.pure("a query", |this| this.property(formula)))
        });
        self.in_query = false;
        let (property, frame) = lowered.unwrap_or_else(|error| (Property::Refused(error), Frame::default()));
        let ast::Query { title, text, span, .. } = query;
        self.model.queries.push(Query {
            title: title.clone(),
            text: text.clone(),
            locals: frame.locals,
            property,
            span: *span,
        });
    }

    fn property(&mut self, formula: &Formula) -> Result<Property> {
        let mut test = |expr| self.test(expr).map(|(test, _)| test);
        Ok(match formula {
            Formula::Possibly(expr) => Property::Possibly(test(expr)?),
            Formula::Invariantly(expr) => Property::Invariantly(test(expr)?),
            Formula::PotentiallyAlways(expr) => Property::PotentiallyAlways(test(expr)?),
            Formula::Eventually(expr) => Property::Eventually(test(expr)?),
            Formula::LeadsTo(premise, goal) => Property::LeadsTo(test(premise)?, test(goal)?),
            Formula::Extreme { kind, condition, values } => {
                let filter = condition.as_ref().map_or(Ok(Expr::Constant(1)), test)?;
                let terms = values.iter().map(|(text, expr)| Ok((text.clone(), self.term(expr)?)));
                Property::Extremum { extreme: *kind, filter, terms: terms.collect::<Result<_>>()? }
            }
        })
    }

    fn term(&mut self, expr: &ast::Expr) -> Result<Term> {
        match self.value(expr)? {
            Value::Clock(place, indices) if indices.is_empty() => Ok(Term::Clock(place)),
            Value::Linear(_) => Err(crate::unsupported(expr.span, "`sup` or `inf` of arithmetic on clocks")),
            other => Ok(Term::Integer(self.number(other, expr.span)?.0)),
        }
    }
}
