//! UTF-16 text with half of a surrogate pair, which a blob that is cast to text may hold.
//!
//! A target may hand the half out in UTF-8's layout. SQLite joins it with whatever follows.

use crate::value::Value;

/// What SQLite makes of such text. None for any other value.
pub(super) fn joined(value: &Value) -> Option<Value> {
    let Value::Text(text) = value else { return None };
    if str::from_utf8(text).is_ok() {
        return None;
    }
    let mut units = code_units(text)?;
    let mut rest = units.iter_mut();
    while let Some(half) = rest.find(|unit| (0xD800..0xE000).contains(*unit)) {
        let next = rest.next()?;
        (*half, *next) = (0xD800 | *half & 0x3FF, 0xDC00 | *next & 0x3FF);
    }
    String::from_utf16(&units).ok().map(Value::text)
}

fn code_units(mut text: &[u8]) -> Option<Vec<u16>> {
    let mut units = Vec::new();
    while let Some(chunk) = text.utf8_chunks().next() {
        units.extend(chunk.valid().encode_utf16());
        text = match text[chunk.valid().len()..] {
            [] => break,
            [0xED, high @ 0xA0..0xC0, low @ 0x80..0xC0, ref rest @ ..] => {
                units.push(0xD000 | u16::from(high & 0x3F) << 6 | u16::from(low & 0x3F));
                rest
            }
            _ => return None,
        };
    }
    Some(units)
}
