//! Reads a `wire` block: first its heading, which says what to instantiate, and then its rules.

use std::time::Duration;

use wireproof_base::{Diagnostic, Sources, Span};
use wireproof_lang::model::{Model, Range};
use wireproof_lang::{Globals, Token, TokenKind, tokens_in};
use wireproof_wire::{Kind, Layouts};

use super::{Binding, Pattern, Reading, Rule, Source, Template, Test};
use crate::numbering::Numbering;
use crate::{Action, Datum, Mark};

const MAX_NESTING: usize = 32;

type Parsed<T> = Result<T, Diagnostic>;

/// A type whose values are numbered as they appear.
pub(crate) struct Numbered {
    /// The constant that sets its size.
    pub size: Span,
    /// The values that keep one number.
    pub fixed: Vec<(u128, i32)>,
}

#[derive(Default)]
pub(crate) struct Heading {
    pub unit: Option<Duration>,
    pub subject: Option<Span>,
    /// File names, with their quotes.
    pub layouts: Vec<Span>,
    pub numbered: Vec<Numbered>,
}

pub(crate) struct Parser<'a> {
    sources: &'a Sources,
    globals: &'a Globals,
    tokens: Vec<Token<'a>>,
    at: usize,
}

/// What rules refer to.
#[derive(Clone, Copy)]
struct Scope<'s> {
    model: &'s Model,
    layouts: &'s Layouts,
    numbering: &'s Numbering,
}

/// An action while its rule is read: each slot has a range and, until it has a value, a name such as `p.sender_ip`.
struct Call {
    template: Template,
    slots: Vec<(String, Range)>,
}

/// Part of a record may be left at its lowest value, since an input often needs less of it than an output.
fn is_unbound(name: &str) -> bool {
    !name.is_empty() && !name.contains(['.', '['])
}

impl<'a> Parser<'a> {
    pub fn new(sources: &'a Sources, globals: &'a Globals, block: Span) -> Parsed<Parser<'a>> {
        Ok(Parser { sources, globals, tokens: tokens_in(sources, block)?, at: 0 })
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.at]
    }

    fn next(&mut self) -> Token<'a> {
        let token = self.peek();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.at += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::error(self.peek().span, format!("expected {what}"))
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Tokens that touch each other, such as `arp.spa` or `02:00:00:00:00:01`, up to an operator or one of `stops`.
    fn word(&mut self, stops: &[&str]) -> Parsed<(&'a str, Span)> {
        let joins = |token: Token<'_>| {
            let inside = matches!(token.text, "." | ":" | "-" | "[" | "]") && !stops.contains(&token.text);
            inside || matches!(token.kind, TokenKind::Word | TokenKind::Number)
        };
        if !joins(self.peek()) {
            return Err(self.expected("a name or a value"));
        }
        let mut span = self.next().span;
        while joins(self.peek()) && self.peek().span.start == span.end {
            span = span.to(self.next().span);
        }
        Ok((self.sources.slice(span), span))
    }

    fn up_to_semicolon(&mut self) -> Parsed<Span> {
        let mut span = self.next().span;
        while self.peek().text != ";" && !self.peek().starts_line {
            span = span.to(self.next().span);
        }
        self.expect(";").map(|()| span)
    }

    fn named_constant(&self, name: &str) -> Option<i32> {
        self.globals
            .constants
            .get(name)
            .and_then(|(_, slots)| if let [one] = slots[..] { Some(one) } else { None })
    }

    /// A value of the model.
    fn constant(&mut self, range: Range) -> Parsed<i32> {
        let (text, span) = self.word(&[])?;
        let value =
            text.parse().ok().or(text.parse::<bool>().ok().map(i32::from)).or(self.named_constant(text));
        let unknown = || Diagnostic::error(span, format!("`{text}` is not a constant of the model"));
        let value = value
            .ok_or_else(|| unknown().suggest(text, self.globals.constants.keys().map(String::as_str)))?;
        if !range.contains(value) {
            return Err(Diagnostic::error(span, format!("{value} is outside {}..{}", range.min, range.max)));
        }
        Ok(value)
    }

    pub fn heading(&mut self) -> Parsed<Heading> {
        let mut heading = Heading::default();
        loop {
            if self.eat("unit") {
                let span = self.up_to_semicolon()?;
                let unit = humantime::parse_duration(self.sources.slice(span)).ok();
                let unit =
                    unit.filter(|unit| (Duration::from_micros(1)..=Duration::from_secs(60)).contains(unit));
                heading.unit = Some(unit.ok_or(Diagnostic::error(span, "expected a time from 1us to 60s"))?);
            } else if self.eat("subject") {
                heading.subject = Some(self.up_to_semicolon()?);
            } else if self.eat("layout") {
                heading.layouts.push(self.up_to_semicolon()?);
            } else if self.eat("number") {
                heading.numbered.push(self.numbered()?);
            } else {
                return Ok(heading);
            }
        }
    }

    fn numbered(&mut self) -> Parsed<Numbered> {
        let mut numbered = Numbered { size: self.peek().span, fixed: Vec::new() };
        self.constant(Range::ANY)?;
        if self.eat(";") {
            return Ok(numbered);
        }
        self.expect("{")?;
        while !self.eat("}") {
            let (text, span) = self.word(&[])?;
            let kinds = [Kind::Number(64), Kind::Ipv4, Kind::Mac, Kind::Ipv6];
            let bits = kinds.iter().find_map(|kind| kind.parse(text).ok()?.bits());
            self.expect("->")?;
            let bits = bits.ok_or(Diagnostic::error(span, "expected a number or an address"))?;
            numbered.fixed.push((bits, self.constant(Range::ANY)?));
            self.eat(",");
        }
        Ok(numbered)
    }

    pub fn rules(&mut self, model: &Model, layouts: &Layouts, numbering: &Numbering) -> Parsed<Binding> {
        let scope = Scope { model, layouts, numbering };
        let mut binding = Binding::default();
        while self.peek().kind != TokenKind::End {
            if self.eat("output") {
                binding.outputs.push(self.rule(scope)?);
            } else if self.eat("input") {
                binding.inputs.push(self.rule(scope)?);
            } else if self.eat("mark") {
                self.marks(scope, &mut binding.marks)?;
            } else {
                let fault = self.expected("`output`, `input` or `mark`");
                return Err(fault.help("`unit`, `subject`, `layout` and `number` come before these"));
            }
        }
        Ok(binding)
    }

    fn list<T>(&mut self, separator: &str, mut one: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut list = vec![one(self)?];
        while self.eat(separator) {
            list.push(one(self)?);
        }
        Ok(list)
    }

    fn marks(&mut self, scope: Scope<'_>, marks: &mut Vec<(Mark, Action)>) -> Parsed<()> {
        let named = self.list(",", |parser| match () {
            () if parser.eat("link_down") => Ok(Mark::LinkDown),
            () if parser.eat("link_up") => Ok(Mark::LinkUp),
            () => Err(parser.expected("`link_down` or `link_up`")),
        })?;
        self.expect("=")?;
        let Template { channel, sources } = self.call(scope)?.template;
        let plain =
            |source| if let Source::Constant(value) = source { Some(Datum::Plain(value)) } else { None };
        let action = Action { channel, arguments: sources.into_iter().filter_map(plain).collect() };
        marks.extend(named.into_iter().map(|mark| (mark, action.clone())));
        self.expect(";")
    }

    fn call(&mut self, scope: Scope<'_>) -> Parsed<Call> {
        let name = self.next();
        let names = || scope.model.channels.iter().map(|channel| channel.name.as_str());
        let channel = names().position(|known| known == name.text).ok_or_else(|| {
            Diagnostic::error(name.span, format!("the subject has no action `{}`", name.text))
                .suggest(name.text, names())
        })?;
        let mut call = Call { template: Template { channel, sources: Vec::new() }, slots: Vec::new() };
        let parameters = &scope.model.channels[channel].parameters;
        let bracketed = self.eat("(");
        for (position, ty) in parameters.iter().enumerate() {
            if !bracketed || (position > 0 && !self.eat(",")) {
                return Err(self.expected(&format!("{} arguments of `{}`", parameters.len(), name.text)));
            }
            let mut ranges = Vec::new();
            ty.flatten(&mut ranges);
            let first = self.peek();
            let is_constant = first.text.parse::<bool>().is_ok() || self.named_constant(first.text).is_some();
            if ranges.len() == 1 && (first.kind != TokenKind::Word || is_constant) {
                call.template.sources.push(Source::Constant(self.constant(ranges[0])?));
                call.slots.push((String::new(), ranges[0]));
                continue;
            }
            let (binder, _) = self.word(&[])?;
            for (offset, range) in ranges.into_iter().enumerate() {
                call.template.sources.push(Source::Constant(range.min));
                call.slots.push((format!("{binder}{}", ty.part(offset).0), range));
            }
        }
        if bracketed {
            self.expect(")")?;
        }
        Ok(call)
    }

    fn rule(&mut self, scope: Scope<'_>) -> Parsed<Rule> {
        let span = self.peek().span;
        let mut calls = self.list(",", |parser| parser.call(scope))?;
        self.expect("when").map_err(|fault| fault.help("say which frames these are, as in `when arp`"))?;
        let filter = self.test(scope.layouts, 0)?;
        if !self.eat(";") {
            self.expect("{")?;
            while !self.eat("}") {
                self.assignment(scope, &mut calls)?;
            }
        }
        if let Some((name, _)) = calls.iter().flat_map(|call| &call.slots).find(|(name, _)| is_unbound(name))
        {
            return Err(Diagnostic::error(span, format!("`{name}` is given no value"))
                .help("bind it to a field or a constant"));
        }
        Ok(Rule { filter, actions: calls.into_iter().map(|call| call.template).collect(), span })
    }

    fn assignment(&mut self, scope: Scope<'_>, calls: &mut [Call]) -> Parsed<()> {
        let (name, span) = self.word(&[])?;
        self.expect("=")?;
        let start = self.at;
        for Call { template, slots } in calls.iter_mut() {
            let Some(slot) = slots.iter().position(|(known, _)| known == name) else { continue };
            self.at = start;
            let fixed = scope.numbering.fixed_for(template.channel, slot);
            template.sources[slot] = self.source(scope.layouts, slots[slot].1, fixed)?;
            slots[slot].0.clear();
        }
        if self.at == start {
            let known = calls.iter().flat_map(|call| &call.slots).map(|(name, _)| name.as_str());
            return Err(Diagnostic::error(
                span,
                format!("`{name}` is no argument of this action, or has a value already"),
            )
            .suggest(name, known));
        }
        self.expect(";")
    }

    fn source(&mut self, layouts: &Layouts, range: Range, fixed: Option<&[(u128, i32)]>) -> Parsed<Source> {
        let start = self.at;
        let word = self.word(&[]).ok().filter(|_| matches!(self.peek().text, ";" | "{"));
        self.at = start;
        let Some((text, span)) = word.filter(|(text, _)| layouts.resolve_layer(text).is_err()) else {
            if range != Range::BOOL {
                return Err(self.expected("a field").help("only a `bool` can take the result of a test"));
            }
            return self.test(layouts, 0).map(Source::Flag);
        };
        if !text.contains('.') {
            return self.constant(range).map(Source::Constant);
        }
        let reading = self.reading(layouts)?;
        let field = layouts.field(reading.field);
        if field.repeated && reading.item.is_none() {
            return Err(
                Diagnostic::error(span, "this is a list").help(format!("take an item, as in `{text}[0]`"))
            );
        }
        if self.eat("{") {
            return self.table(layouts, reading, range);
        }
        match (fixed, field.kind) {
            (Some(fixed), _) => Ok(Source::Numbered(reading, fixed.to_vec())),
            (None, Kind::Number(_) | Kind::Hex(_)) => Ok(Source::Number(reading, range.min, range.max)),
            (None, _) => Err(Diagnostic::error(span, "an address needs a numbered type")
                .help("name the constant that sizes the type, as in `number ADDRESSES;`")),
        }
    }

    fn table(&mut self, layouts: &Layouts, reading: Reading, range: Range) -> Parsed<Source> {
        let (mut rows, mut otherwise) = (Vec::new(), None);
        while !self.eat("}") {
            let pattern = if self.eat("else") { None } else { Some(self.pattern(layouts, reading)?) };
            self.expect("->")?;
            let value = self.constant(range)?;
            match pattern {
                Some(pattern) => rows.push((pattern, value)),
                None => otherwise = Some(value),
            }
            self.eat(",");
        }
        Ok(Source::Table(reading, rows, otherwise))
    }

    fn reading(&mut self, layouts: &Layouts) -> Parsed<Reading> {
        let (name, span) = self.word(&["[", "]"])?;
        let field = layouts.resolve(name).map_err(|fault| Diagnostic { span: Some(span), ..fault })?;
        if layouts.field(field).kind == Kind::Bytes {
            return Err(Diagnostic::error(span, "only numbers and addresses can be bound"));
        }
        let mut item = None;
        if layouts.field(field).repeated && self.eat("[") {
            item = Some(self.peek().text.parse().map_err(|_| self.expected("a number"))?);
            self.next();
            self.expect("]")?;
        }
        Ok(Reading { field, item })
    }

    /// A value as the field's own text, or a constant of the model.
    fn bits(&mut self, layouts: &Layouts, reading: Reading) -> Parsed<u128> {
        let (text, span) = self.word(&[])?;
        // A model's integers are signed, so the upper half of the IPv4 addresses is negative there.
        let constant = self.named_constant(text).and_then(|value| match layouts.field(reading.field).kind {
            Kind::Ipv4 => Some(value.cast_unsigned().into()),
            _ => value.try_into().ok(),
        });
        let parsed =
            layouts.field(reading.field).parse_item(text).map(|value| value.bits().unwrap_or_default());
        constant.map_or(parsed, Ok).map_err(|cause| Diagnostic::error(span, cause))
    }

    fn pattern(&mut self, layouts: &Layouts, reading: Reading) -> Parsed<Pattern> {
        let kind = layouts.field(reading.field).kind;
        if kind == Kind::Mac && self.eat("subject") {
            return Ok(Pattern::Subject);
        }
        let low = self.bits(layouts, reading)?;
        if self.eat("/") {
            let width = kind.bits().unwrap_or_default() as i32;
            let open = width - self.constant(Range { min: 0, max: width })?;
            let mask = u128::MAX.checked_shr(128 - open as u32).unwrap_or(0);
            return Ok(Pattern::Between(low & !mask, low | mask));
        }
        Ok(Pattern::Between(low, if self.eat("..") { self.bits(layouts, reading)? } else { low }))
    }

    fn test(&mut self, layouts: &Layouts, depth: usize) -> Parsed<Test> {
        let joined = |mut tests: Vec<Test>, join: fn(Vec<Test>) -> Test| {
            if tests.len() == 1 { tests.remove(0) } else { join(tests) }
        };
        let all = |parser: &mut Self| {
            Ok(joined(parser.list("&&", |parser| parser.atom(layouts, depth))?, Test::All))
        };
        Ok(joined(self.list("||", all)?, Test::Any))
    }

    fn atom(&mut self, layouts: &Layouts, depth: usize) -> Parsed<Test> {
        if depth > MAX_NESTING {
            return Err(self.expected(&format!("a test that nests at most {MAX_NESTING} deep")));
        }
        if self.eat("!") {
            return Ok(Test::Not(self.atom(layouts, depth + 1)?.into()));
        }
        if self.eat("(") {
            let test = self.test(layouts, depth + 1)?;
            return self.expect(")").map(|()| test);
        }
        if self.tokens.get(self.at + 1).is_none_or(|token| token.text != ".") {
            let name = self.next();
            let layer = layouts.resolve_layer(name.text);
            return layer.map(Test::Has).map_err(|fault| Diagnostic { span: Some(name.span), ..fault });
        }
        let reading = self.reading(layouts)?;
        let negated = self.eat("!=");
        if !(negated || self.eat("==") || self.eat("in")) {
            return Err(self.expected("`==`, `!=` or `in`"));
        }
        let pattern = self.pattern(layouts, reading)?;
        let is_list = layouts.field(reading.field).repeated && reading.item.is_none();
        let test = if is_list { Test::Lists(reading.field, pattern) } else { Test::Is(reading, pattern) };
        Ok(if negated {
            Test::All(vec![Test::Has(reading.field.layer), Test::Not(test.into())])
        } else {
            test
        })
    }
}
