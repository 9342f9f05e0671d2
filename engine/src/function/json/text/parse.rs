//! From JSON or JSON5 to JSONB.

use super::escape::{Escape, find_special, is_special};
use super::number::scan_number;
use super::space::extra_space_length;
use crate::function::json::element::{Header, Kind, MAX_DEPTH, append_element, splice};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Json5,
}

/// An error is the offset of the fault.
type Parsed<T = ()> = Result<T, usize>;

/// Appends the JSONB for `text`, which ends at a NUL if it has one.
pub(crate) fn parse(text: &[u8], out: &mut Vec<u8>) -> Parsed<Syntax> {
    let mut parser = Parser { text, position: 0, out, syntax: Syntax::Json };
    parser.document()?;
    if parser.next_token() == 0 { Ok(parser.syntax) } else { Err(parser.position) }
}

struct Parser<'a> {
    text: &'a [u8],
    position: usize,
    out: &'a mut Vec<u8>,
    syntax: Syntax,
}

/// An array or object whose end is still to come.
struct Open {
    kind: Kind,
    /// Where its header stands in the output.
    header: std::ops::Range<usize>,
}

impl Open {
    fn closer(&self) -> u8 {
        if self.kind == Kind::Array { b']' } else { b'}' }
    }
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    #[inline]
    fn byte(&self) -> u8 {
        self.text.get(self.position).copied().unwrap_or(0)
    }

    /// Skips white space, and returns the byte after it.
    #[inline]
    fn next_token(&mut self) -> u8 {
        loop {
            match self.byte() {
                b' ' | b'\t' | b'\n' | b'\r' => self.position += 1,
                byte @ (0x0B | 0x0C | b'/' | 0x80..) => match extra_space_length(self.rest()) {
                    0 => return byte,
                    length => {
                        (self.position, self.syntax) = (self.position + length, Syntax::Json5)
                    }
                },
                byte => return byte,
            }
        }
    }

    /// Skips that byte if it is next. If not, the fault lies before any space that only JSON5 has.
    #[inline]
    fn expect(&mut self, byte: u8) -> Parsed {
        let start = self.position;
        if self.next_token() != byte {
            let is_plain_space = |byte: &&u8| b" \t\n\r".contains(byte);
            return Err(start + self.text[start..].iter().take_while(is_plain_space).count());
        }
        self.position += 1;
        Ok(())
    }

    fn document(&mut self) -> Parsed {
        let mut open = smallvec::SmallVec::<[Open; 8]>::new();
        // Where a label or colon is missing, and at what depth. SQLite reports that only if what
        // stands there instead is a sound value.
        let mut missing: Option<(usize, usize)> = None;
        // Where the search for the next value has started.
        let mut start = 0;
        loop {
            let mut needs_comma = false;
            match self.next_token() {
                b'[' | b'{' if open.len() == MAX_DEPTH => return Err(self.position),
                b'[' => open.push(self.open(Kind::Array)),
                b'{' => open.push(self.open(Kind::Object)),
                0 => return Err(start),
                b']' | b'}' | b',' | b':' if !open.is_empty() => return Err(start),
                first => needs_comma = self.scalar(first).map(|()| true)?,
            }
            // On to where the next value starts.
            loop {
                let Some(innermost) = open.last() else { return Ok(()) };
                if let Some((fault, _)) = missing.filter(|it| it.1 == open.len()) {
                    return Err(fault);
                }
                if needs_comma {
                    match self.expect(b',') {
                        Err(fault) if self.byte() != innermost.closer() => return Err(fault),
                        found => needs_comma = found.is_ok(),
                    }
                }
                start = self.position;
                if self.next_token() != innermost.closer() {
                    if innermost.kind == Kind::Object {
                        let fault = match self.label()? {
                            true => self.expect(b':').err(),
                            false => Some(start),
                        };
                        missing = fault.map(|fault| (fault, open.len())).or(missing);
                        start = fault.unwrap_or(self.position);
                    }
                    break;
                } else if needs_comma {
                    self.syntax = Syntax::Json5;
                }
                self.close(innermost);
                open.pop();
                needs_comma = true;
            }
        }
    }

    /// The header gets room for a payload as long as the rest of the text. So a long payload
    /// needn't be moved when its size is known.
    fn open(&mut self, kind: Kind) -> Open {
        let start = self.out.len();
        self.out.extend_from_slice(Header::new(kind, self.rest().len()).bytes());
        self.position += 1;
        Open { kind, header: start..self.out.len() }
    }

    fn close(&mut self, open: &Open) {
        let header = Header::new(open.kind, self.out.len() - open.header.end);
        splice(self.out, open.header.clone(), header.bytes());
        self.position += 1;
    }

    fn scalar(&mut self, first: u8) -> Parsed {
        match first {
            b'"' | b'\'' => self.string(first),
            b'+' | b'-' if starts_with_any_case(&self.rest()[1..], b"inf") => {
                let is_long = starts_with_any_case(&self.rest()[1..], b"infinity");
                self.position += if is_long { "+infinity".len() } else { "+inf".len() };
                self.syntax = Syntax::Json5;
                let payload: &[u8] = if first == b'-' { b"-9e999" } else { b"9e999" };
                append_element(Kind::Real, payload, self.out);
                Ok(())
            }
            b'+' | b'-' | b'.' | b'0'..=b'9' => self.number(first),
            _ => self.word(),
        }
    }

    fn number(&mut self, first: u8) -> Parsed {
        let (kind, length) = scan_number(self.rest()).map_err(|offset| self.position + offset)?;
        if first == b'+' || matches!(kind, Kind::HexInteger | Kind::Real5) {
            self.syntax = Syntax::Json5;
        }
        append_element(kind, &self.rest()[usize::from(first == b'+')..length], self.out);
        self.position += length;
        Ok(())
    }

    fn word(&mut self) -> Parsed {
        let length = self.rest().iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let word = &self.rest()[..length];
        let is_among =
            |names: &[&str]| names.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
        let (kind, payload, syntax): (_, &[u8], _) = match word {
            b"null" => (Kind::Null, b"", self.syntax),
            b"true" => (Kind::True, b"", self.syntax),
            b"false" => (Kind::False, b"", self.syntax),
            _ if is_among(&["inf", "infinity"]) => (Kind::Real, b"9e999", Syntax::Json5),
            _ if is_among(&["nan", "qnan", "snan"]) => (Kind::Null, b"", Syntax::Json5),
            _ => return Err(self.position),
        };
        append_element(kind, payload, self.out);
        (self.position, self.syntax) = (self.position + length, syntax);
        Ok(())
    }

    fn string(&mut self, quote: u8) -> Parsed {
        self.position += 1;
        let (start, mut kind) = (self.position, Kind::Text);
        loop {
            let plain = match quote {
                b'"' => find_special(self.rest()),
                _ => self.rest().iter().position(|&byte| is_special(byte) || byte == quote),
            };
            self.position += plain.ok_or(self.text.len())?;
            match self.byte() {
                byte if byte == quote => break,
                0 => return Err(self.position),
                b'\\' => {
                    let escape = Escape::at(self.rest()).ok_or(self.position + 1)?;
                    kind = kind.max(if escape.is_json5 { Kind::Text5 } else { Kind::EscapedText });
                    self.position += escape.length;
                }
                _ => (kind, self.position) = (Kind::Text5, self.position + 1),
            }
        }
        if quote == b'\'' || kind == Kind::Text5 {
            self.syntax = Syntax::Json5;
        }
        append_element(kind, &self.text[start..self.position], self.out);
        self.position += 1;
        Ok(())
    }

    /// Returns whether there is one.
    fn label(&mut self) -> Parsed<bool> {
        let (start, mut kind) = (self.position, Kind::Text);
        match self.byte() {
            quote @ (b'"' | b'\'') => return self.string(quote).map(|()| true),
            0 | b']' | b',' | b':' => return Err(start),
            b'0'..=b'9' => return Ok(false),
            _ => {}
        }
        loop {
            match self.rest() {
                [b'\\', b'u', ..] if Escape::at(self.rest()).is_some() => kind = Kind::EscapedText,
                [b'$' | b'_', ..] => {}
                [byte, ..] if byte.is_ascii_alphanumeric() => {}
                [0x80..=0xFF, ..] if extra_space_length(self.rest()) == 0 => {}
                _ if self.position == start => return Ok(false),
                _ => break,
            }
            self.position += 1;
        }
        self.syntax = Syntax::Json5;
        append_element(kind, &self.text[start..self.position], self.out);
        Ok(true)
    }
}

fn starts_with_any_case(text: &[u8], prefix: &[u8]) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}
