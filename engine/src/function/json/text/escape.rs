//! The escapes in strings.

use std::borrow::Cow;

use super::space::line_break_length;
use crate::Result;
use crate::function::json::element::Kind;
use crate::limits::LengthLimit;
use crate::value::append_code_point;

/// The letters that may follow a backslash in JSON, and what they stand for.
const LETTERS: &[u8] = b"\"\\bfnrt/";
const MEANINGS: &[u8] = b"\"\\\x08\x0c\n\r\t/";

/// Whether JSON has no place for the byte in a string, unless it is escaped.
#[inline]
pub(crate) fn is_special(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

/// Where the first such byte is. Most strings have none, so it tests many at a time.
#[inline]
pub(crate) fn find_special(text: &[u8]) -> Option<usize> {
    let is_plain =
        |chunk: &&[u8; 16]| !chunk.iter().fold(false, |any, &byte| any | is_special(byte));
    let start = 16 * text.as_chunks().0.iter().take_while(is_plain).count();
    text[start..].iter().position(|&byte| is_special(byte)).map(|offset| start + offset)
}

/// A backslash and what belongs to it.
#[derive(Clone, Copy)]
pub(crate) struct Escape {
    pub length: usize,
    /// `None` for a line break, which stands for nothing.
    pub code: Option<u32>,
    pub is_json5: bool,
}

/// Any byte counts as some digit.
fn hex(digits: &[u8]) -> u32 {
    let value = |digit: u8| (digit & 0xF) + 9 * (digit >> 6 & 1);
    digits.iter().fold(0, |code, &digit| code << 4 | u32::from(value(digit) & 0xF))
}

impl Escape {
    /// The escape that `text` starts with, if it is a valid one.
    pub(crate) fn at(text: &[u8]) -> Option<Self> {
        let has_digits = |escape: &Self| text[2..escape.length].iter().all(u8::is_ascii_hexdigit);
        Self::stored_at(text).filter(|escape| escape.code.is_none() || has_digits(escape))
    }

    /// The same in JSONB, where SQLite takes any bytes for hexadecimal digits.
    pub(crate) fn stored_at(text: &[u8]) -> Option<Self> {
        let [b'\\', rest @ ..] = text else { return None };
        let (length, code, is_json5) = match rest {
            [b'u', digits @ ..] => (6, Some(hex(digits.get(..4)?)), false),
            [b'x', digits @ ..] => (4, Some(hex(digits.get(..2)?)), true),
            [b'0', b'0'..=b'9', ..] => return None,
            [b'0', ..] => (2, Some(0), true),
            [b'v', ..] => (2, Some(0x0B), true),
            [b'\'', ..] => (2, Some(b'\''.into()), true),
            _ if line_break_length(rest) > 0 => (1 + line_break_length(rest), None, true),
            _ => {
                let position = LETTERS.iter().position(|letter| Some(letter) == rest.first())?;
                (2, Some(MEANINGS[position].into()), false)
            }
        };
        Some(Self { length, code, is_json5 })
    }
}

/// What the payload of a string stands for. A backslash that starts no escape is dropped, with the
/// byte after it.
pub(crate) fn string_value(kind: Kind, payload: &[u8]) -> Cow<'_, [u8]> {
    unescaped(kind, payload, b"")
}

#[inline]
pub(super) fn unescaped<'p>(kind: Kind, payload: &'p [u8], for_bad_escape: &[u8]) -> Cow<'p, [u8]> {
    if matches!(kind, Kind::Text | Kind::RawText) {
        return payload.into();
    }
    let (mut text, mut rest) = (Vec::with_capacity(payload.len()), payload);
    while let Some(offset) = rest.iter().position(|&byte| byte == b'\\') {
        text.extend_from_slice(&rest[..offset]);
        let escape = Escape::stored_at(&rest[offset..]);
        rest = rest.get(offset + escape.map_or(2, |it| it.length)..).unwrap_or_default();
        let Some(mut code) = escape.and_then(|escape| escape.code) else {
            if escape.is_none() {
                text.extend_from_slice(for_bad_escape);
            }
            // SQLite takes a last NUL after a line break for the end of the string.
            if escape.is_some() && matches!(rest, b"\0" | br"\0" | br"\x00" | br"\u0000") {
                rest = &[];
            }
            continue;
        };
        if let 0xD800..0xDC00 = code
            && let Some(Escape { code: Some(low @ 0xDC00..0xE000), length, .. }) =
                Escape::stored_at(rest)
        {
            code = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF);
            rest = &rest[length..];
        }
        append_code_point(code, &mut text);
    }
    text.extend_from_slice(rest);
    text.into()
}

/// Appends text as it stands between the quotes of a string.
pub(crate) fn append_escaped(mut text: &[u8], limit: LengthLimit, out: &mut Vec<u8>) -> Result<()> {
    while let Some(offset) = find_special(text) {
        limit.append(out, &text[..offset])?;
        let byte = text[offset];
        match MEANINGS.iter().position(|&meaning| meaning == byte) {
            Some(position) => limit.append(out, &[b'\\', LETTERS[position]]),
            None => {
                let last = b"0123456789abcdef"[usize::from(byte & 0xF)];
                limit.append(out, &[b'\\', b'u', b'0', b'0', b'0' + (byte >> 4), last])
            }
        }?;
        text = &text[offset + 1..];
    }
    limit.append(out, text)
}

pub(crate) fn append_string(text: &[u8], limit: LengthLimit, out: &mut Vec<u8>) -> Result<()> {
    limit.reserve(out, text.len() + 2)?;
    out.push(b'"');
    append_escaped(text, limit, out)?;
    limit.append(out, b"\"")
}
