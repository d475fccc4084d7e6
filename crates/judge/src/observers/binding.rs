//! The `wire` block of a relay: which actions frames are, and which of their fields the observers see.

use wireproof_base::{Diagnostic, Diagnostics, Span};
use wireproof_lang::model::{Clause, Range, Type};
use wireproof_lang::{Document, Globals, Token, TokenKind, tokens_in};
use wireproof_refine::monitor::Monitor;
use wireproof_wire::{FieldId, Layouts, Packet};

/// The most packet fields in a message.
pub(super) const MAX_FIELDS: usize = 4;
/// Serial numbers, and the monitor's counts, have 31 bits.
pub(super) const MAX_FRAMES: u32 = 2_000_000_000;

type Result<T> = std::result::Result<T, Diagnostic>;

fn block(document: &Document) -> Option<(Span, Vec<Token<'_>>)> {
    let blocks = document.wires().into_iter().rev();
    let mut blocks = blocks.filter_map(|span| Some((span, tokens_in(document.sources(), span).ok()?)));
    blocks.find(|(_, tokens)| tokens.first().is_some_and(|token| token.text == "relay"))
}

/// Whether captures are held against this model's observers, and not against an automaton.
pub fn is_relay(document: &Document) -> bool {
    block(document).is_some()
}

/// A protocol that the relay may speak itself.
pub(super) struct Own {
    pub name: String,
    field: FieldId,
    values: Vec<u128>,
}

impl Own {
    pub fn matches(&self, packet: &Packet) -> bool {
        packet.read(self.field).is_some_and(|value| self.values.contains(&value))
    }
}

/// The block as it is written.
#[derive(Default)]
struct Written<'t> {
    actions: Option<[Token<'t>; 2]>,
    devices: Vec<Token<'t>>,
    fields: Vec<(Token<'t>, FieldId)>,
    /// The field, and the constant that bounds it.
    serial: Option<[Token<'t>; 2]>,
    values: Option<Token<'t>>,
    fixed: Vec<[Token<'t>; 2]>,
    hosts: Option<Token<'t>>,
    /// The constant, and the nanoseconds in its unit.
    transit: Option<(Token<'t>, u64)>,
    own: Vec<Own>,
}

struct Parser<'t> {
    tokens: std::iter::Peekable<std::vec::IntoIter<Token<'t>>>,
    end: Span,
}

fn unquoted<'t>(token: &Token<'t>) -> &'t str {
    token.text.trim_matches('"')
}

fn value(field: FieldId, token: &Token) -> Result<u128> {
    let parsed = Layouts::builtin().field(field).parse_item(unquoted(token));
    let bits = parsed.map_err(|cause| Diagnostic::error(token.span, cause))?.bits();
    bits.ok_or_else(|| Diagnostic::error(token.span, "this field is no number or address"))
}

impl<'t> Parser<'t> {
    fn take(&mut self, what: &str, test: impl Fn(&Token) -> bool) -> Result<Token<'t>> {
        let span = self.tokens.peek().map_or(self.end, |token| token.span);
        self.tokens
            .next_if(|token| test(token))
            .ok_or_else(|| Diagnostic::error(span, format!("expected {what}")))
    }

    fn name(&mut self) -> Result<Token<'t>> {
        self.take("a name", |token| token.kind == TokenKind::Word)
    }

    fn text(&mut self) -> Result<Token<'t>> {
        self.take("text in double quotes", |token| token.kind == TokenKind::Text)
    }

    fn expect(&mut self, words: &str) -> Result<&mut Self> {
        for word in words.split(' ') {
            self.take(&format!("`{word}`"), |token| token.text == word)?;
        }
        Ok(self)
    }

    fn field(&mut self) -> Result<FieldId> {
        let (layer, name) = (self.name()?, self.expect(".")?.name()?);
        let span = Some(layer.span.to(name.span));
        let field = Layouts::builtin().resolve(&format!("{}.{}", layer.text, name.text));
        field.map_err(|error| Diagnostic { span, ..error })
    }

    fn statement(&mut self, written: &mut Written<'t>) -> Result<()> {
        const WORDS: [&str; 9] =
            ["relay", "device", "field", "serial", "values", "value", "hosts", "transit", "own"];
        let keyword =
            self.take(&format!("one of {}", WORDS.join(", ")), |token| WORDS.contains(&token.text))?;
        match keyword.text {
            "relay" => written.actions = Some([self.name()?, self.expect("to")?.name()?]),
            "device" => loop {
                written.devices.push(self.name()?);
                if self.expect(",").is_err() {
                    break;
                }
            },
            "field" => written.fields.push((self.name()?, self.expect("=")?.field()?)),
            "serial" => written.serial = Some([self.name()?, self.expect("up to")?.name()?]),
            "values" => written.values = Some(self.expect("up to")?.name()?),
            "value" => written.fixed.push([self.name()?, self.expect("=")?.text()?]),
            "hosts" => written.hosts = Some(self.name()?),
            "transit" => {
                let unit = |text: &str| ["us", "ms", "s"].iter().position(|unit| *unit == text);
                let (constant, word) =
                    (self.name()?, self.take("`s`, `ms` or `us`", |t| unit(t.text).is_some())?);
                written.transit = Some((constant, 1000u64.pow(unit(word.text).unwrap_or(0) as u32 + 1)));
            }
            _ => {
                let (name, field) = (unquoted(&self.text()?).to_owned(), self.field()?);
                let mut values = vec![value(field, &self.expect("=")?.text()?)?];
                while self.expect(",").is_ok() {
                    values.push(value(field, &self.text()?)?);
                }
                written.own.push(Own { name, field, values });
            }
        }
        self.expect(";").map(drop)
    }
}

/// What a relay's `wire` block says, for making frames and not only reading them.
#[derive(Clone, Debug)]
pub struct Outline {
    /// The automata of the device: the model, and then any implementations of it.
    pub devices: Vec<String>,
    /// The actions of a frame that goes in, and that comes out.
    pub actions: [String; 2],
    /// The constant that bounds the fields' values.
    pub values: Option<String>,
    /// The slot of each packet field, and of the serial number.
    pub fields: Vec<(usize, FieldId)>,
    pub serial: usize,
    pub fixed: Vec<(u64, i32)>,
    /// In nanoseconds.
    pub transit: u64,
    /// Those of the observers.
    pub clauses: Vec<Clause>,
}

pub fn outline(document: &Document) -> std::result::Result<Outline, Diagnostics> {
    let Binding { monitor, names: (devices, actions, values), fields, serial, fixed, transit, .. } =
        Binding::new(document, 2, 16)?;
    Ok(Outline {
        devices,
        actions,
        values,
        fields,
        serial,
        fixed,
        transit,
        clauses: monitor.model().clauses.clone(),
    })
}

pub(super) struct Binding {
    /// As in [`Outline`].
    names: (Vec<String>, [String; 2], Option<String>),
    pub monitor: Monitor,
    /// The actions of a frame that goes in, and that comes out. Their arguments are a message and a port.
    pub enter: Option<usize>,
    pub leave: Option<usize>,
    /// The action that says which port a host is behind.
    pub attach: Option<usize>,
    /// The slots of a message.
    pub width: usize,
    /// The slot of each packet field, and of the serial number.
    pub fields: Vec<(usize, FieldId)>,
    pub serial: usize,
    /// The numbers that field values get, how many there are, and those that constants fix.
    pub numbers: Range,
    pub values: u32,
    pub fixed: Vec<(u64, i32)>,
    /// In nanoseconds.
    pub transit: u64,
    pub own: Vec<Own>,
}

fn constant(globals: &Globals, name: &Token) -> Result<i32> {
    match globals.constants.get(name.text) {
        Some((_, slots)) if slots.len() == 1 => Ok(slots[0]),
        _ => Err(Diagnostic::error(
            name.span,
            format!("`{}` is not an integer constant of the model", name.text),
        )
        .suggest(name.text, globals.constants.keys().map(String::as_str))),
    }
}

impl Binding {
    /// Makes every observer for this many ports, with room for this many field values.
    pub fn new(document: &Document, ports: usize, values: u32) -> std::result::Result<Binding, Diagnostics> {
        let located = |error| Diagnostics { sources: document.sources().clone(), list: vec![error] };
        let (span, mut tokens) =
            block(document).ok_or_else(|| super::refusal("the model describes no relay"))?;
        tokens.retain(|token| token.kind != TokenKind::End);
        let (first, end) = (tokens[0].span, Span { start: span.end, ..span });
        let (mut parser, mut written) =
            (Parser { tokens: tokens.into_iter().peekable(), end }, Written::default());
        while parser.tokens.peek().is_some() {
            parser.statement(&mut written).map_err(located)?;
        }
        let (Some([_, frames]), Some(_)) = (&written.serial, &written.transit) else {
            return Err(located(Diagnostic::error(first, "a relay needs a `serial` and a `transit` line")));
        };
        let globals = document.globals()?;
        let mut defines = Vec::new();
        for (name, most) in
            [(frames, MAX_FRAMES)].into_iter().chain(written.values.iter().map(|name| (name, values)))
        {
            constant(&globals, name).map_err(located)?;
            defines.push((name.text, most.to_string()));
        }
        let widened = document.clone().with_defines(&defines)?;
        let observers = wireproof_refine::observers(&widened);
        if observers.is_empty() {
            return Err(located(Diagnostic::error(first, "the model has no observer to judge by")));
        }
        let monitor = Monitor::of(&widened, &observers, ports as i32)?;
        written.bind(monitor, &widened.globals()?, values).map_err(located)
    }
}

impl Written<'_> {
    fn bind(self, monitor: Monitor, globals: &Globals, values: u32) -> Result<Binding> {
        let (Some(actions), Some([serial, _]), Some((transit, unit))) =
            (self.actions, self.serial, self.transit)
        else {
            unreachable!("these lines have been seen")
        };
        let channels = || monitor.model().channels.iter();
        let mut shapes =
            channels().filter(|channel| actions.iter().any(|action| action.text == channel.name));
        let (shape, other) = (shapes.next().map(|one| &one.parameters[..]), shapes.next());
        let message = match shape {
            Some([Type::Record(message), Type::Int(_)])
                if other.is_none_or(|other| Some(&other.parameters[..]) == shape) =>
            {
                message
            }
            _ => {
                let error = Diagnostic::error(
                    actions[0].span.to(actions[1].span),
                    "no observer watches these as a relay's actions",
                );
                return Err(error.help("both take the same record, and then a port"));
            }
        };
        let slot = |name: &Token| {
            let found =
                message.iter().position(|(known, ty)| known == name.text && matches!(ty, Type::Int(_)));
            found.ok_or_else(|| {
                Diagnostic::error(name.span, format!("the message has no integer field `{}`", name.text))
            })
        };
        let range = |slot: usize| message[slot].1.range().unwrap_or(Range::ANY);
        let (mut fields, mut numbers) = (Vec::new(), Range::ANY);
        for (name, field) in &self.fields {
            if Layouts::builtin().field(*field).kind.bits().is_none_or(|bits| bits > 64)
                || fields.len() == MAX_FIELDS
            {
                return Err(Diagnostic::error(
                    name.span,
                    format!("a message has up to {MAX_FIELDS} fields of up to 64 bits"),
                ));
            }
            let slot = slot(name)?;
            numbers = Range { min: numbers.min.max(range(slot).min), max: numbers.max.min(range(slot).max) };
            fields.push((slot, *field));
        }
        let (span, serial) = (serial.span, slot(&serial)?);
        let bound =
            |slot| fields.iter().filter(|field| field.0 == slot).count() + usize::from(slot == serial);
        if let Some(slot) = (0..message.len()).find(|&slot| bound(slot) != 1) {
            return Err(Diagnostic::error(
                span,
                format!("`{}` needs exactly one `field` or `serial` line", message[slot].0),
            ));
        }
        if !range(serial).contains(1) || !range(serial).contains(MAX_FRAMES as i32) {
            return Err(Diagnostic::error(
                span,
                "the type of this field must run from 1 up to that constant",
            ));
        }
        let mut fixed = Vec::new();
        for [name, text] in &self.fixed {
            let mut readings = fields.iter().map(|field| value(field.1, text));
            let first =
                readings.next().ok_or_else(|| Diagnostic::error(name.span, "no field has this value"))?;
            fixed.push((readings.fold(first, Result::or)? as u64, constant(globals, name)?));
        }
        let attach = self.hosts.as_ref().and_then(|name| Some((name, monitor.action(name.text)?)));
        if let Some((name, _)) = attach.filter(|&(_, action)| monitor.actions()[action].ranges.len() != 2) {
            return Err(Diagnostic::error(name.span, "this action must take an address and a port"));
        }
        let time = u64::try_from(constant(globals, &transit)?).ok().filter(|&time| time > 0);
        let text = |token: &Token| token.text.to_owned();
        Ok(Binding {
            names: (
                self.devices.iter().map(text).collect(),
                actions.each_ref().map(text),
                self.values.as_ref().map(text),
            ),
            enter: monitor.action(actions[0].text),
            leave: monitor.action(actions[1].text),
            attach: attach.map(|(_, action)| action),
            width: message.len(),
            transit: time
                .ok_or_else(|| Diagnostic::error(transit.span, "the transit time must be above zero"))?
                * unit,
            own: self.own,
            monitor,
            fields,
            serial,
            numbers,
            values,
            fixed,
        })
    }
}
