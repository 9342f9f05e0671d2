//! Whether a blob is JSONB: at a glance, or through and through.

use super::element::{Element, Kind, MAX_DEPTH};
use super::text::{Escape, is_special};

/// An error is the offset of the first fault.
type Checked = Result<(), usize>;

/// Whether functions take the blob for JSONB. Any other blob is read as text.
pub(super) fn looks_like_jsonb(blob: &[u8]) -> bool {
    let Some(root) = Element::at(blob, 0) else { return false };
    // Such a header is also how JSON text starts, and some short text has just the length for it.
    let could_be_text = matches!(blob[0], b'{' | b'[' | b'0'..=b'9');
    root.end == blob.len()
        && root.kind != Kind::Reserved
        && (!root.kind.is_word() || root.payload_size() == 0)
        && (!could_be_text || check(blob).is_ok())
}

pub(super) fn check(document: &[u8]) -> Checked {
    let mut element = Element::at(document, 0).ok_or(0_usize)?;
    // Each container that is being read, and whether a label is due in it.
    let mut open = Vec::<(Element, bool)>::new();
    loop {
        let mut next = element.end;
        if open.len() == MAX_DEPTH {
            return Err(element.start);
        } else if element.kind.is_container() {
            open.push((element, element.kind == Kind::Object));
            next = element.payload_start;
        } else {
            check_scalar(document, element)?;
        }
        element = loop {
            let Some((container, wants_label)) = open.last_mut() else { return Ok(()) };
            let is_object = container.kind == Kind::Object;
            if next == container.end && *wants_label == is_object {
                open.pop();
                continue;
            }
            let child = Element::at(&document[..container.end], next);
            let child = child.filter(|child| !*wants_label || child.kind.is_text()).ok_or(next)?;
            *wants_label ^= is_object;
            break child;
        };
    }
}

/// The fault of a payload: at an offset in it, or with `None` as a whole.
type Fault = Option<usize>;

fn check_scalar(document: &[u8], element: Element) -> Checked {
    let payload = element.payload(document);
    let sign = usize::from(payload.first() == Some(&b'-'));
    let all_from = |first: usize, test: fn(&u8) -> bool| {
        (first..payload.len()).find(|&at| !test(&payload[at])).map_or(Ok(()), |at| Err(Some(at)))
    };
    let checked = match (element.kind, &payload[sign..]) {
        (kind, _) if kind.is_word() && element.span().len() == 1 => Ok(()),
        (Kind::Integer, [b'0', _, ..]) => Err(Some(sign)),
        (Kind::Integer, [_, ..]) => all_from(sign, u8::is_ascii_digit),
        (Kind::HexInteger, [b'0', b'x' | b'X', _, ..]) => all_from(sign + 2, u8::is_ascii_hexdigit),
        (Kind::HexInteger, [b'0', _, _, ..]) => Err(Some(sign + 1)),
        (Kind::Real | Kind::Real5, [_, _, ..]) => check_real(element.kind, payload, sign),
        (Kind::Text, _) => all_from(0, |&byte| !is_special(byte)),
        (Kind::EscapedText | Kind::Text5, _) => check_escapes(element.kind, payload),
        (Kind::RawText, _) => Ok(()),
        _ => Err(None),
    };
    checked.map_err(|fault| fault.map_or(element.start, |offset| element.payload_start + offset))
}

fn check_real(kind: Kind, payload: &[u8], first: usize) -> Result<(), Fault> {
    let is_strict = kind == Kind::Real;
    let is_digit = |at: usize| payload.get(at).is_some_and(u8::is_ascii_digit);
    let starts_badly = match &payload[first..] {
        [b'.', ..] => is_strict || !is_digit(first + 1),
        [b'0', b'.' | b'e' | b'E', _, ..] => false,
        [b'0', b'0'..=b'9', ..] => true,
        [b'0', ..] => is_strict,
        _ => !is_digit(first),
    };
    if starts_badly {
        return Err(Some(first));
    }
    let (mut has_point, mut has_exponent, mut at) = (false, false, first);
    while let Some(byte) = payload.get(at) {
        match byte {
            b'0'..=b'9' => {}
            b'.' if !has_point && !has_exponent && (!is_strict || is_digit(at + 1)) => {
                has_point = true;
            }
            b'e' | b'E' if !has_exponent => {
                has_exponent = true;
                at += usize::from(matches!(payload.get(at + 1), Some(b'+' | b'-')));
                if at + 1 == payload.len() {
                    return Err(Some(at));
                }
            }
            _ => return Err(Some(at)),
        }
        at += 1;
    }
    if has_point || has_exponent { Ok(()) } else { Err(None) }
}

/// Like SQLite, it doesn't look at the digits of `\x`, nor at those of `\u` after a line break.
fn check_escapes(kind: Kind, payload: &[u8]) -> Result<(), Fault> {
    // Where the line breaks start that the next character follows.
    let (mut at, mut breaks) = (0, None);
    while let rest @ [byte, ..] = &payload[at..] {
        let is_lax = breaks.is_some() || rest.starts_with(br"\x");
        let escape = if is_lax { Escape::stored_at(rest) } else { Escape::at(rest) };
        let start = breaks.take().unwrap_or(at);
        at += match escape {
            Some(escape) if kind == Kind::Text5 || !escape.is_json5 => {
                let is_half = start < at && matches!(escape.code, Some(0xD800..0xDC00));
                let low = Escape::stored_at(&rest[escape.length..]).and_then(|low| low.code);
                let goes_on =
                    escape.code.is_none() || (is_half && matches!(low, Some(0xDC00..0xE000)));
                breaks = goes_on.then_some(start);
                escape.length
            }
            None if !is_special(*byte) || (kind == Kind::Text5 && *byte != b'\\') => 1,
            None if start == at && rest.starts_with(b"\\\0") => 2,
            _ => return Err(Some(start)),
        };
    }
    Ok(())
}
