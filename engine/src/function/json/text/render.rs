//! From JSONB to JSON. Whatever was written in JSON5's ways comes out in JSON's.

use smallvec::SmallVec;

use super::escape::{append_escaped, append_string, is_special};
use super::number::number_value;
use super::space::line_break_length;
use crate::function::json::element::{Element, Kind, MAX_DEPTH, malformed, too_deep};
use crate::limits::LengthLimit;
use crate::{Result, Value};

/// Appends an element's text, with no space in it.
pub(crate) fn render(
    document: &[u8],
    element: Element,
    limit: LengthLimit,
    out: &mut Vec<u8>,
) -> Result<()> {
    out.reserve(element.span().len() + element.span().len() / 4 + 4);
    Renderer { document, indent: None, limit, out }.tree(element)
}

/// Appends it with a line for each value.
pub(crate) fn render_pretty(
    document: &[u8],
    indent: &[u8],
    limit: LengthLimit,
    out: &mut Vec<u8>,
) -> Result<()> {
    Renderer { document, indent: Some(indent), limit, out }.tree(Element::root(document)?)
}

struct Renderer<'a> {
    document: &'a [u8],
    indent: Option<&'a [u8]>,
    limit: LengthLimit,
    out: &'a mut Vec<u8>,
}

impl Renderer<'_> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.limit.append(self.out, bytes)
    }

    #[inline]
    fn new_line(&mut self, depth: usize) -> Result<()> {
        let Some(indent) = self.indent else { return Ok(()) };
        self.put(b"\n")?;
        (0..depth).try_for_each(|_| self.put(indent))
    }

    fn tree(&mut self, mut element: Element) -> Result<()> {
        // Each container that is being written, and how many of its elements have been started.
        let mut open = SmallVec::<[(Element, usize); 8]>::new();
        loop {
            let mut next = element.end;
            if element.kind.is_container() {
                let is_indented = self.indent.is_some() && element.payload_size() > 0;
                if open.len() + usize::from(is_indented) >= MAX_DEPTH {
                    return Err(too_deep());
                }
                self.put(if element.kind == Kind::Array { b"[" } else { b"{" })?;
                open.push((element, 0));
                next = element.payload_start;
            } else {
                self.scalar(element.kind, element.payload(self.document))?;
            }
            element = loop {
                let depth = open.len();
                let Some((container, count)) = open.last_mut() else { return Ok(()) };
                let awaits_value = container.kind == Kind::Object && *count % 2 == 1;
                if awaits_value {
                    self.put(if self.indent.is_some() { b": " } else { b":" })?;
                } else if next < container.end {
                    if *count > 0 {
                        self.put(b",")?;
                    }
                    self.new_line(depth)?;
                } else {
                    if *count > 0 {
                        self.new_line(depth - 1)?;
                    }
                    self.put(if container.kind == Kind::Array { b"]" } else { b"}" })?;
                    open.pop();
                    continue;
                }
                *count += 1;
                break container.child_at(self.document, next)?;
            };
        }
    }

    fn scalar(&mut self, kind: Kind, payload: &[u8]) -> Result<()> {
        match kind {
            Kind::Null | Kind::True | Kind::False if payload.is_empty() => {
                self.put(kind.name().as_bytes())
            }
            Kind::Text | Kind::EscapedText => {
                self.limit.reserve(self.out, payload.len() + 2)?;
                self.out.push(b'"');
                self.out.extend_from_slice(payload);
                self.out.push(b'"');
                Ok(())
            }
            Kind::Text5 => self.text5(payload),
            Kind::RawText => append_string(payload, self.limit, self.out),
            _ if payload.is_empty() => Err(malformed()),
            Kind::Integer | Kind::Real => self.put(payload),
            Kind::HexInteger => match number_value(kind, payload)? {
                Value::Real(f64::INFINITY) => self.put(b"9.0e+999"),
                Value::Real(f64::NEG_INFINITY) => self.put(b"-9.0e+999"),
                number => self.put(&number.as_ref().to_text()),
            },
            Kind::Real5 => self.real5(payload),
            _ => Err(malformed()),
        }
    }

    /// Puts a zero on whichever side of the point has no digit.
    fn real5(&mut self, payload: &[u8]) -> Result<()> {
        let first_digit = usize::from(payload[0] == b'-');
        for (at, &byte) in payload.iter().enumerate() {
            if byte == b'.' && at == first_digit {
                self.put(b"0")?;
            }
            self.put(&[byte])?;
            if byte == b'.' && !payload.get(at + 1).is_some_and(u8::is_ascii_digit) {
                self.put(b"0")?;
            }
        }
        Ok(())
    }

    fn text5(&mut self, mut rest: &[u8]) -> Result<()> {
        self.put(b"\"")?;
        while let Some(offset) = rest.iter().position(|&byte| is_special(byte)) {
            self.put(&rest[..offset])?;
            rest = &rest[offset..];
            let length = match rest {
                [b'\\', b'\'', ..] => self.put(b"'").map(|()| 2),
                [b'\\', b'v', ..] => self.put(br"\u000b").map(|()| 2),
                [b'\\', b'0', ..] => self.put(br"\u0000").map(|()| 2),
                &[b'\\', b'x', high, low, ..] => {
                    self.put(&[b'\\', b'u', b'0', b'0', high, low]).map(|()| 4)
                }
                [b'\\', after @ ..] if line_break_length(after) > 0 => {
                    Ok(1 + line_break_length(after))
                }
                [b'\\'] | [b'\\', b'x' | 0xE2, ..] => Err(malformed()),
                [b'\\', ..] => self.put(&rest[..2]).map(|()| 2),
                _ => append_escaped(&rest[..1], self.limit, self.out).map(|()| 1),
            }?;
            rest = &rest[length..];
        }
        self.put(rest)?;
        self.put(b"\"")
    }
}
