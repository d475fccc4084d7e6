//! Names: what they stand for, and which were never used.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use wireproof_base::{Diagnostic, Span};

use super::Lowerer;
use super::types::{Declared, Shape};
use super::value::Value;
use crate::Result;
use crate::model::{Range, Type};
use crate::syntax::ast::Name;

#[derive(Clone)]
pub(super) struct Entry {
    pub value: Value,
    /// Its position in `Lowerer::declarations`.
    pub declaration: usize,
}

pub(super) type Scope = HashMap<Arc<str>, Entry>;

pub(super) struct Declaration {
    pub name: Name,
    pub used: bool,
}

/// The names that UPPAAL declares for every model.
fn predefined(name: &str) -> Option<Value> {
    let ty = |min: i32, max: i32| Value::Type(Declared::of(Shape::Data(Type::Int(Range { min, max }))));
    Some(match name {
        "INT8_MIN" => Value::integer(-128),
        "INT8_MAX" => Value::integer(127),
        "UINT8_MAX" => Value::integer(255),
        "INT16_MIN" => Value::integer(-32768),
        "INT16_MAX" => Value::integer(32767),
        "UINT16_MAX" => Value::integer(65535),
        "INT32_MIN" => Value::integer(i32::MIN),
        "INT32_MAX" => Value::integer(i32::MAX),
        "int8_t" => ty(-128, 127),
        "uint8_t" => ty(0, 255),
        "int16_t" => ty(-32768, 32767),
        "uint16_t" => ty(0, 65535),
        "int32_t" => ty(i32::MIN, i32::MAX),
        "string" => Value::Type(Declared::of(Shape::Ignored)),
        _ if FLOATING_POINT.split(' ').any(|known| known == name) => Value::Ignored,
        _ => return None,
    })
}

const FLOATING_POINT: &str = "FLT_MIN FLT_MAX DBL_MIN DBL_MAX M_PI M_PI_2 M_PI_4 M_E M_LOG2E M_LOG10E M_LN2 \
    M_LN10 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2 fabs fmod fma fmax fmin fdim exp exp2 expm1 ln log log10 \
    log2 log1p pow sqrt cbrt hypot sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc \
    tgamma lgamma ceil floor trunc round fint ldexp ilogb logb nextafter copysign fpclassify isfinite isinf \
    isnan isnormal signbit isunordered random random_arcsine random_beta random_gamma random_normal \
    random_poisson random_tri random_weibull";

impl Lowerer<'_> {
    pub(super) fn entry(&mut self, name: &Name, value: Value, used: bool) -> Entry {
        self.declarations.push(Declaration { name: name.clone(), used });
        Entry { value, declaration: self.declarations.len() - 1 }
    }

    pub(super) fn declare(&mut self, name: &Name, value: Value) -> Result<()> {
        self.declare_as(name, value, false)
    }

    /// Declares a name that is worth having even if nothing uses it.
    pub(super) fn declare_used(&mut self, name: &Name, value: Value) -> Result<()> {
        self.declare_as(name, value, true)
    }

    fn declare_as(&mut self, name: &Name, value: Value, used: bool) -> Result<()> {
        self.spend(2, name.span)?;
        let entry = self.entry(name, value, used);
        let scope = self.scopes.last_mut().unwrap_or(&mut self.globals);
        let Some(earlier) = scope.insert(name.text.clone(), entry) else { return Ok(()) };
        let first = self.model.sources.place(self.declarations[earlier.declaration].name.span);
        Err(Diagnostic::error(name.span, format!("`{}` is declared twice", name.text))
            .help(format!("it is also declared at {first}")))
    }

    pub(super) fn find(&self, name: &str) -> Option<&Entry> {
        self.scopes.iter().rev().chain([&self.globals]).find_map(|scope| scope.get(name))
    }

    pub(super) fn take(&mut self, entry: Entry) -> Value {
        self.declarations[entry.declaration].used = true;
        entry.value
    }

    pub(super) fn lookup(&mut self, name: &str, span: Span) -> Result<Value> {
        if let Some(entry) = self.find(name) {
            return Ok(self.take(entry.clone()));
        }
        predefined(name).ok_or_else(|| {
            let error = Diagnostic::error(span, format!("`{name}` is not declared"));
            let owner = self.model.variables.iter().filter(|one| one.name == name).map(|one| one.owner);
            let owner =
                owner.chain(self.model.clocks.iter().filter(|one| one.name == name).map(|one| one.owner));
            if let Some(owner) = owner.flatten().next().filter(|_| self.in_query) {
                return error.help(format!("did you mean `{}`?", self.model.qualified(Some(owner), name)));
            }
            let known = self.scopes.iter().chain([&self.globals]).flat_map(|scope| scope.keys());
            let known = known.map(|known| &**known).chain(["true", "false", "int", "bool", "clock", "chan"]);
            error.help("a name is declared before it is used").suggest(name, known)
        })
    }

    /// Runs `job` with one more scope.
    pub(super) fn scoped<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Scope::new());
        let result = job(self);
        self.scopes.pop();
        result
    }

    /// Runs `job` where only `scope` and the globals are visible, and gives back what `scope` became.
    pub(super) fn within<T>(
        &mut self,
        scope: Scope,
        job: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Scope)> {
        let outer = std::mem::replace(&mut self.scopes, vec![scope]);
        let result = job(self);
        let scope = std::mem::replace(&mut self.scopes, outer).swap_remove(0);
        Ok((result?, scope))
    }

    /// The names that no instance of their template uses, in the order of the text.
    pub(crate) fn unused(&self) -> Vec<Name> {
        let mut by_place: BTreeMap<Span, (&Name, bool)> = BTreeMap::new();
        for Declaration { name, used } in &self.declarations {
            by_place.entry(name.span).or_insert((name, false)).1 |= used;
        }
        by_place.into_values().filter(|(_, used)| !used).map(|(name, _)| name.clone()).collect()
    }
}
