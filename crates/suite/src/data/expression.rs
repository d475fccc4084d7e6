//! Arithmetic and comparisons over names and quantities, as in `throughput >= 90% * Rate`.

use std::cmp::Ordering;

use wireproof_base::{Diagnostic, Span};

use super::{Parsed, Quantity, Scope, Unit, Value, pattern};

/// Bounds the depth of the tree as well.
const MAX_TOKENS: usize = 256;

/// Operators, the loosest first. Longer spellings come before their prefixes.
const LEVELS: &[&[&str]] =
    &[&["or"], &["and"], &["==", "!=", "<=", ">=", "≤", "≥", "<", ">"], &["+", "-"], &["*", "/"]];
const COMPARISONS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Literal(&'a str),
    Symbol(&'a str),
}

enum Tree<'a> {
    Name(&'a str),
    Literal(&'a str),
    Not(Box<Tree<'a>>),
    Binary(Box<Tree<'a>>, &'a str, Box<Tree<'a>>),
}

pub fn evaluate(source: &str, span: Option<Span>, scope: &Scope) -> Parsed<Value> {
    Ok(value_of(&parse(source, span)?, span, scope)?.at(span))
}

/// Evaluates a condition.
pub fn holds(condition: &Value, scope: &Scope) -> Parsed<bool> {
    evaluate(condition.text(), condition.span, scope)?.boolean()
}

/// The names in an expression, if it is one.
pub fn names(source: &str, span: Option<Span>) -> Parsed<Vec<&str>> {
    parse(source, span)?;
    let name = |token| if let Token::Name(name) = token { Some(name) } else { None };
    Ok(tokens(source, span)?.into_iter().filter_map(name).collect())
}

/// Whether a text is a comparison, or several, rather than prose.
pub fn is_condition(source: &str) -> bool {
    matches!(parse(source, None), Ok(Tree::Binary(_, operator, _))
        if LEVELS[..=COMPARISONS].iter().any(|level| level.contains(&operator)))
}

/// The length of the name that opens a text. A dot or a dash belongs to it only if the name goes on.
pub(crate) fn name_length(text: &str) -> usize {
    let word = |c: char| c.is_alphanumeric() || c == '_';
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return 0;
    }
    let ends = |&(at, c): &(usize, char)| match c {
        '.' => !text[at + 1..].starts_with(word),
        '-' => !text[at + 1..].starts_with(char::is_alphabetic),
        c => !word(c),
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

/// A number with its unit, which may follow a space, or an address.
fn literal_length(text: &str) -> usize {
    let word = |text: &str| {
        let end = text.find(|c: char| !c.is_alphanumeric() && !"._:%".contains(c)).unwrap_or(text.len());
        if text[..end].ends_with("bit") && text[end..].starts_with("/s") { end + 2 } else { end }
    };
    let number = word(text);
    let with_unit = text[number..].strip_prefix(' ').map_or(number, |rest| number + 1 + word(rest));
    if with_unit > number + 1 && Quantity::parse(&text[..with_unit]).is_some() { with_unit } else { number }
}

fn tokens(source: &str, span: Option<Span>) -> Parsed<Vec<Token<'_>>> {
    let error = |message: String| Diagnostic::error(span, message);
    let mut symbols = LEVELS[COMPARISONS..].concat();
    symbols.extend(["(", ")"]);
    let mut tokens = Vec::new();
    let mut rest = source.trim();
    while let Some(first) = rest.chars().next() {
        let bare = rest.strip_prefix('$').unwrap_or(rest);
        let (token, after) = if let length @ 1.. = name_length(bare) {
            match bare.split_at(length) {
                (word @ ("and" | "or" | "not"), after) => (Token::Symbol(word), after),
                (word @ ("true" | "false"), after) => (Token::Literal(word), after),
                (name, after) => (Token::Name(name), after),
            }
        } else if first.is_ascii_digit() {
            let (literal, after) = rest.split_at(literal_length(rest));
            (Token::Literal(literal), after)
        } else if first == '\'' || first == '"' {
            let quoted = rest[1..].split_once(first).ok_or_else(|| error("a quote is not closed".into()))?;
            (Token::Literal(quoted.0), quoted.1)
        } else if let Some(symbol) = symbols.iter().find(|symbol| rest.starts_with(**symbol)) {
            (Token::Symbol(symbol), &rest[symbol.len()..])
        } else {
            return Err(error(format!("`{first}` has no meaning in an expression")));
        };
        tokens.push(token);
        if tokens.len() > MAX_TOKENS {
            return Err(error(format!("the expression is over the limit of {MAX_TOKENS} words")));
        }
        rest = after.trim_start();
    }
    Ok(tokens)
}

fn parse(source: &str, span: Option<Span>) -> Parsed<Tree<'_>> {
    let tokens = tokens(source, span)?;
    let mut rest = &tokens[..];
    let tree = level(&mut rest, 0).filter(|_| rest.is_empty());
    tree.ok_or_else(|| Diagnostic::error(span, format!("`{}` is not an expression", source.trim())))
}

fn level<'a>(rest: &mut &[Token<'a>], depth: usize) -> Option<Tree<'a>> {
    if depth == COMPARISONS && rest.first() == Some(&Token::Symbol("not")) {
        rest.split_off_first();
        return Some(Tree::Not(Box::new(level(rest, depth)?)));
    }
    let Some(operators) = LEVELS.get(depth) else {
        return match *rest.split_off_first()? {
            Token::Name(name) => Some(Tree::Name(name)),
            Token::Literal(text) => Some(Tree::Literal(text)),
            Token::Symbol("-") => {
                Some(Tree::Binary(Box::new(Tree::Literal("0")), "-", Box::new(level(rest, depth)?)))
            }
            Token::Symbol("(") => {
                level(rest, 0).filter(|_| rest.split_off_first() == Some(&Token::Symbol(")")))
            }
            Token::Symbol(_) => None,
        };
    };
    let mut tree = level(rest, depth + 1)?;
    while let Some(&Token::Symbol(operator)) = rest.first()
        && operators.contains(&operator)
    {
        rest.split_off_first();
        tree = Tree::Binary(Box::new(tree), operator, Box::new(level(rest, depth + 1)?));
        if depth == COMPARISONS {
            break;
        }
    }
    Some(tree)
}

fn value_of(tree: &Tree, span: Option<Span>, scope: &Scope) -> Parsed<Value> {
    let value = |tree| value_of(tree, span, scope).map(|value| value.at(span));
    let (left, operator, right) = match tree {
        Tree::Name(name) => return scope.lookup(name, span).cloned(),
        Tree::Literal(text) => return Ok(Value::new(text)),
        Tree::Not(inner) => return Ok(Value::new(!value(inner)?.boolean()?)),
        Tree::Binary(left, "and", right) => {
            return Ok(Value::new(value(left)?.boolean()? && value(right)?.boolean()?));
        }
        Tree::Binary(left, "or", right) => {
            return Ok(Value::new(value(left)?.boolean()? || value(right)?.boolean()?));
        }
        Tree::Binary(left, operator, right) => (value(left)?, *operator, value(right)?),
    };
    if matches!(operator, "==" | "!=") {
        return Ok(Value::new(pattern::same(&left, &right) == (operator == "==")));
    }
    let impossible = || Diagnostic::error(span, format!("cannot work out `{left} {operator} {right}`"));
    let (a, b) = Quantity::parse(left.text()).zip(Quantity::parse(right.text())).ok_or_else(impossible)?;
    let order = |test: fn(Ordering) -> bool| a.compare(b).map(|order| Value::new(test(order)));
    let result = match operator {
        "<" => order(Ordering::is_lt),
        ">" => order(Ordering::is_gt),
        "<=" | "≤" => order(Ordering::is_le),
        ">=" | "≥" => order(Ordering::is_ge),
        _ => arithmetic(a, operator, b).filter(|result| result.value.is_finite()).map(Value::new),
    };
    result.ok_or_else(impossible)
}

fn arithmetic(a: Quantity, operator: &str, b: Quantity) -> Option<Quantity> {
    use Unit::{FrameRate, Share, Time};
    let unit = match (operator, a.unit, b.unit) {
        ("+" | "-", x, y) if x == y => x,
        ("+" | "-" | "*", Unit::None, unit) if unit != Share || operator != "*" => unit,
        ("*", Share, unit) | ("*", unit, Share) | (_, unit, Unit::None) => unit,
        ("*", FrameRate, Time) | ("*", Time, FrameRate) => Unit::None,
        ("/", x, y) if x == y => Unit::None,
        ("/", Unit::None, Time) => FrameRate,
        _ => return None,
    };
    let value = match operator {
        "+" => a.value + b.value,
        "-" => a.value - b.value,
        "*" => a.value * b.value,
        _ => a.value / b.value,
    };
    Some(Quantity::new(value, unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_respect_units_and_precedence() {
        let mut scope = Scope::default();
        scope.bind("line-rate", Value::new("100Mbps"));
        for (source, expected) in [
            ("1s + 2 * 250ms", "1.5s"),
            ("-(1 + 2) * 3", "-9"),
            ("90% * line-rate", "90Mbps"),
            ("$line-rate ≥ 0.1 Gbit/s", "true"),
            ("1 < 2 and not 1s == 1000ms or 'a' == 'b'", "false"),
            ("10.0.0.1 != 10.0.0.2", "true"),
            ("true or missing", "true"),
        ] {
            assert_eq!(evaluate(source, None, &scope).unwrap().text(), expected, "{source}");
        }
        for source in ["1s < 1Mbps", "1 / 0", "1 < 2 < 3", "(1", "fast enough", &"(".repeat(9999)] {
            assert!(evaluate(source, None, &scope).is_err(), "{source}");
        }
        assert!(is_condition("loss <= 1%") && !is_condition("The DUT keeps up") && !is_condition("none"));
    }
}
