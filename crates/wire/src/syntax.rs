//! Reads layout files. Whatever is accepted here can be read and built without further checks.

use wireproof_base::{Diagnostic, FileId, Span};

use crate::layout::{Checksum, Extent, Fill, Layer, Place};
use crate::value::parse_number;
use crate::{Field, FieldId, Kind, Layouts, Value};

const MAX_LAYOUTS: usize = 256;
const MAX_FIELDS: usize = 256;
const MAX_PARENTS: usize = 64;

type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    span: Span,
}

impl Token<'_> {
    fn fault(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span, message)
    }
}

/// Words, signs and line ends, and then an empty token.
fn tokens(file: FileId, text: &str) -> Vec<Token<'_>> {
    let in_word = |c: char| c.is_alphanumeric() || "_.:-".contains(c);
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let comment = rest.starts_with("//") || first == '#';
        let length = match first {
            _ if comment => rest.find('\n').unwrap_or(rest.len()),
            _ if rest.starts_with("==") => 2,
            _ if in_word(first) && first != '-' => rest.find(|c| !in_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        if !comment && (first == '\n' || !first.is_whitespace()) {
            let text = if first == '\n' { ";" } else { &rest[..length] };
            found.push(Token { text, span: Span::new(file, at..at + length) });
        }
        at += length;
    }
    found.push(Token { text: "", span: Span::new(file, at..at) });
    found
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
}

pub(crate) fn parse(layouts: &mut Layouts, file: FileId, text: &str) -> Parsed<()> {
    let mut parser = Parser { tokens: tokens(file, text), at: 0 };
    loop {
        parser.skip_line_ends();
        if parser.peek().text.is_empty() {
            return Ok(());
        }
        parser.layout(layouts)?;
    }
}

/// A layout while it is read.
#[derive(Default)]
struct Draft<'a> {
    layer: Layer,
    bit: u32,
    /// Counts and checksums, by index, and the fields that they name, which may come later.
    references: Vec<(usize, Token<'a>)>,
    /// Where each field was declared.
    names: Vec<Token<'a>>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.at]
    }

    fn next(&mut self) -> Token<'a> {
        let token = self.peek();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text.eq_ignore_ascii_case(text);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.peek().fault(format!("expected `{text}`"))) }
    }

    fn skip_line_ends(&mut self) {
        while self.eat(";") {}
    }

    fn name(&mut self) -> Parsed<Token<'a>> {
        let token = self.next();
        let plain = token.text.chars().all(|c| c.is_alphanumeric() || c == '_');
        if plain && token.text.starts_with(char::is_alphabetic) {
            return Ok(token);
        }
        Err(token.fault("expected a name"))
    }

    fn number(&mut self, most: u64) -> Parsed<u64> {
        let token = self.next();
        let number = parse_number(token.text).filter(|&number| number <= most);
        number.ok_or_else(|| token.fault(format!("expected a number up to {most}")))
    }

    fn value(&mut self, field: &Field) -> Parsed<Value> {
        let token = self.next();
        field.parse(token.text).map_err(|cause| token.fault(cause))
    }

    /// A field of an earlier layout that can choose the next layer.
    fn selector(&mut self, layouts: &Layouts) -> Parsed<FieldId> {
        let token = self.next();
        let id =
            layouts.resolve(token.text).map_err(|fault| Diagnostic { span: Some(token.span), ..fault })?;
        if !is_number(layouts.field(id)) {
            return Err(token.fault("only a number at a fixed place can choose the next layer"));
        }
        Ok(id)
    }

    fn layout(&mut self, layouts: &mut Layouts) -> Parsed<()> {
        self.expect("layout")?;
        let name = self.name()?;
        if layouts.resolve_layer(name.text).is_ok() {
            return Err(name.fault(format!("there is already a layout `{}`", name.text)));
        }
        if layouts.layers.len() == MAX_LAYOUTS {
            return Err(name.fault(format!("this is over the limit of {MAX_LAYOUTS} layouts")));
        }
        let parents = if layouts.layers.is_empty() { Vec::new() } else { self.parents(layouts)? };
        self.skip_line_ends();
        self.expect("{")?;
        let mut draft = Draft::default();
        draft.layer.name = name.text.to_owned();
        loop {
            self.skip_line_ends();
            if self.eat("}") {
                break;
            }
            self.field(layouts, &mut draft)?;
        }
        layouts.push(draft.finish(name)?, &parents);
        Ok(())
    }

    fn parents(&mut self, layouts: &Layouts) -> Parsed<Vec<(FieldId, u64)>> {
        self.expect("on").map_err(|fault| fault.help("say what leads here, as in `on ip.proto = 112`"))?;
        let mut parents = Vec::new();
        while parents.len() < MAX_PARENTS {
            self.skip_line_ends();
            let selector = self.selector(layouts)?;
            self.expect("=")?;
            parents.push((selector, self.value(layouts.field(selector))?.bits().unwrap_or_default() as u64));
            if !self.eat(",") {
                return Ok(parents);
            }
        }
        Err(self.peek().fault(format!("this is over the limit of {MAX_PARENTS} ways into a layout")))
    }

    fn field(&mut self, layouts: &Layouts, draft: &mut Draft<'a>) -> Parsed<()> {
        let name = self.name()?;
        if name.text.eq_ignore_ascii_case("padding") && matches!(self.peek().text, ";" | "}") {
            draft.layer.padded = true;
            return Ok(());
        }
        let index = draft.names.len();
        if index == MAX_FIELDS {
            return Err(name.fault(format!("this is over the limit of {MAX_FIELDS} fields in a layout")));
        }
        if draft.find(name).is_some() || name.text.eq_ignore_ascii_case("payload") {
            return Err(name.fault(format!("this layout already has a field `{}`", name.text)));
        }
        let mut field = self.typed(name, draft)?;
        if self.eat("==") {
            let constant = self.value(&field)?.bits();
            field.fill = Fill::Constant(constant.ok_or(name.fault("a constant is a number or an address"))?);
        } else if self.eat("=") {
            field.fill = self.fill(&field, draft)?;
        }
        while !matches!(self.peek().text, ";" | "}") {
            let word = self.next();
            let aligned = matches!(field.place, Place::Fixed { bit, bits, .. } if (bit | bits) % 8 == 0);
            match word.text.to_ascii_lowercase().as_str() {
                "{" if is_number(&field) => field.words = self.words(field.kind)?,
                "pseudo" if aligned => draft.layer.pseudo.push(index as u16),
                "fragment" if is_number(&field) => draft.layer.fragment = Some(index as u16),
                "like" if is_number(&field) => {
                    draft.layer.likes.push((index as u16, self.selector(layouts)?))
                }
                _ => return Err(word.fault("expected the end of this field").help("write one field a line")),
            }
        }
        if matches!(field.fill, Fill::Constant(_) | Fill::Length { .. } | Fill::Count) {
            if draft.layer.variable.is_some() {
                return Err(name.fault("a constant, length or count must come before the variable field"));
            }
            draft.layer.shape.push(index as u16);
        }
        draft.layer.fields.push(field);
        draft.names.push(name);
        Ok(())
    }

    /// Reads a type, and gives the field its place.
    fn typed(&mut self, name: Token<'a>, draft: &mut Draft<'a>) -> Parsed<Field> {
        let token = self.next();
        let width = |digits: &str| digits.parse().ok().filter(|bits| (1..=64).contains(bits));
        let kind = match token.text.to_ascii_lowercase().as_str() {
            "mac" => Some(Kind::Mac),
            "ipv4" => Some(Kind::Ipv4),
            "ipv6" => Some(Kind::Ipv6),
            "bytes" => Some(Kind::Bytes),
            other => match other.split_at_checked(1) {
                Some(("u", digits)) => width(digits).map(Kind::Number),
                Some(("x", digits)) => width(digits).map(Kind::Hex),
                _ => None,
            },
        };
        let help =
            "the types are u1 to u64, x1 to x64, mac, ipv4, ipv6, bytes[N], bytes, and lists such as ipv4[]";
        let kind = kind.ok_or_else(|| token.fault("expected a type").help(help))?;
        let mut field = Field::new(format!("{}.{}", draft.layer.name, name.text), kind, false);
        let mut bits = kind.bits();
        if self.eat("[") {
            field.repeated = kind != Kind::Bytes;
            bits = if field.repeated { None } else { Some(8 * self.number(65535)? as u32) };
            self.expect("]").map_err(|fault| fault.help(help))?;
        }
        let is_bit_field = matches!(kind, Kind::Number(_) | Kind::Hex(_)) && !field.repeated;
        if !is_bit_field && !(draft.bit | kind.bits().unwrap_or(0)).is_multiple_of(8) {
            return Err(name.fault("this field must take whole bytes, and start on one"));
        }
        let after_variable = draft.layer.variable.is_some();
        field.place = match bits {
            Some(bits) => Place::Fixed { bit: draft.bit, bits, after_variable },
            None if after_variable => return Err(name.fault("a layout can have only one variable field")),
            None => {
                draft.layer.variable = Some((draft.names.len() as u16, draft.bit as usize / 8));
                Place::Variable
            }
        };
        draft.bit += bits.unwrap_or(0);
        Ok(field)
    }

    fn fill(&mut self, field: &Field, draft: &mut Draft<'a>) -> Parsed<Fill> {
        if self.tokens.get(self.at + 1).is_none_or(|token| token.text != "(") {
            return self.value(field).map(Fill::Default);
        }
        let function = self.next();
        self.expect("(")?;
        let is_word = matches!(field.place, Place::Fixed { bit, bits: 16, .. } if bit % 16 == 0);
        match function.text.to_ascii_lowercase().as_str() {
            _ if !is_number(field) => Err(function.fault("only a number can be computed")),
            "length" => {
                let of = self.extent()?;
                self.expect(")")?;
                let unit = if self.eat("/") { self.number(256)?.max(1) } else { 1 };
                let less = if self.eat("-") { self.number(256)? } else { 0 };
                Ok(Fill::Length { of, unit: unit as usize, less: less as usize })
            }
            "count" => {
                draft.references.push((draft.names.len(), self.name()?));
                self.expect(")").map(|()| Fill::Count)
            }
            "checksum" if is_word => {
                let pseudo = self.eat("pseudo") && self.eat(",");
                let mut checksum = Checksum { of: self.extent()?, pseudo, optional: false, except: None };
                while self.eat(",") {
                    if self.eat("except") {
                        draft.references.push((draft.names.len(), self.name()?));
                    } else {
                        self.expect("optional")?;
                        checksum.optional = true;
                    }
                }
                if checksum.of == Extent::Payload {
                    return Err(function.fault("a checksum covers the `header` or the `packet`"));
                }
                self.expect(")").map(|()| Fill::Checksum(checksum))
            }
            "checksum" => Err(function.fault("a checksum has 16 bits, and starts at an even byte")),
            _ => Err(function.fault("expected `length`, `count` or `checksum`")),
        }
    }

    fn extent(&mut self) -> Parsed<Extent> {
        let extents = [("header", Extent::Header), ("payload", Extent::Payload), ("packet", Extent::Packet)];
        let found = extents.into_iter().find(|(word, _)| self.eat(word));
        found
            .map(|(_, extent)| extent)
            .ok_or_else(|| self.peek().fault("expected `header`, `payload` or `packet`"))
    }

    fn words(&mut self, kind: Kind) -> Parsed<Vec<(String, u64)>> {
        let mut words = Vec::new();
        loop {
            while self.eat(",") || self.eat(";") {}
            if self.eat("}") {
                return Ok(words);
            }
            let word = self.name()?.text.to_owned();
            self.expect("=")?;
            words.push((word, self.number(u64::MAX >> (64 - kind.bits().unwrap_or(64)))?));
        }
    }
}

fn is_number(field: &Field) -> bool {
    matches!((field.kind, field.place), (Kind::Number(_) | Kind::Hex(_), Place::Fixed { .. }))
}

impl Draft<'_> {
    fn find(&self, name: Token<'_>) -> Option<usize> {
        self.names.iter().position(|known| known.text.eq_ignore_ascii_case(name.text))
    }

    fn finish(mut self, name: Token<'_>) -> Parsed<Layer> {
        if !self.bit.is_multiple_of(8) {
            return Err(name.fault(format!("the fields take {} bits, which is not whole bytes", self.bit)));
        }
        self.layer.fixed = self.bit as usize / 8;
        for (user, named) in std::mem::take(&mut self.references) {
            let index = self.find(named).ok_or_else(|| named.fault("this layout has no such field"))?;
            let place = self.layer.fields[index].place;
            match (&mut self.layer.fields[user].fill, place) {
                (Fill::Count, Place::Variable) => {}
                (Fill::Checksum(checksum), Place::Fixed { bit, bits, .. }) if (bit | bits) % 16 == 0 => {
                    checksum.except = Some(index as u16);
                }
                (Fill::Count, _) => return Err(named.fault("only the variable field can be counted")),
                _ => return Err(named.fault("a checksum can leave out only whole 16-bit words")),
            }
        }
        let mut views = Vec::new();
        for (index, field) in self.layer.fields.iter().enumerate() {
            if let Fill::Checksum(_) = field.fill {
                let view = Field::new(format!("{}_ok", field.name), Kind::Number(1), false);
                views.push(Field { place: Place::ChecksumOk(index as u16), ..view });
            }
        }
        let payload = Field::new(format!("{}.payload", name.text), Kind::Bytes, false);
        views.push(Field { place: Place::Payload, ..payload });
        self.layer.fields.extend(views);
        Ok(self.layer)
    }
}
