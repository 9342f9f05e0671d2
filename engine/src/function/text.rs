//! Functions that measure, cut and join text.

use super::characters::{self, characters, is_continuation, text_before_nul};
use super::{CallContext, any_null, text_value};

use crate::{Result, Value, ValueRef};
use std::borrow::Cow;
use std::ops::Range;

pub fn length(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    match arguments[0] {
        text @ ValueRef::Text(_) => {
            let text = text_before_nul(text);
            let count =
                if text.is_ascii() { text.len() } else { characters::starts(&text).count() };
            Ok(Value::Integer(count as i64))
        }
        ValueRef::Null => Ok(Value::Null),
        other => Ok(Value::Integer(other.to_text().len() as i64)),
    }
}

pub fn octet_length(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    Ok(match arguments[0] {
        ValueRef::Null => Value::Null,
        ValueRef::Blob(blob) => Value::Integer(blob.len() as i64),
        other => Value::Integer(context.encoding.encoded_length(&other.to_text()) as i64),
    })
}

pub fn lower(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let value = arguments[0];
    Ok(if value.is_null() {
        Value::Null
    } else {
        Value::Text(value.to_text().to_ascii_lowercase())
    })
}

pub fn upper(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let value = arguments[0];
    Ok(if value.is_null() {
        Value::Null
    } else {
        Value::Text(value.to_text().to_ascii_uppercase())
    })
}

pub fn substr(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    if any_null(arguments) {
        return Ok(Value::Null);
    }
    let start = arguments[1].to_integer();
    let count = arguments.get(2).map(|count| count.to_integer());
    if let ValueRef::Blob(blob) = arguments[0] {
        return Ok(Value::Blob(blob[substring_range(start, count, blob.len())].to_vec()));
    }
    let text = text_before_nul(arguments[0]);
    // Only a start from the end needs the number of characters; else an upper bound will do.
    let length = if start < 0 { characters::count(&text) } else { text.len() };
    let range = substring_range(start, count, length);
    let rest = &text[characters::prefix(&text, range.start).len()..];
    text_value(characters::prefix(rest, range.len()))
}

/// `start` counts from 1, or from the end if negative; a negative `count` takes what precedes it.
fn substring_range(start: i64, count: Option<i64>, length: usize) -> Range<usize> {
    let (start, length) = (i128::from(start), length as i128);
    let first = if start < 0 { length + start } else { start - 1 };
    let other = count.map_or(length, |count| first + i128::from(count));
    first.min(other).clamp(0, length) as usize..first.max(other).clamp(0, length) as usize
}

/// The offsets at which `needle`, which isn't empty, occurs.
fn occurrences<'a>(haystack: &'a [u8], needle: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let windows = haystack.windows(needle.len()).enumerate();
    windows.filter(move |(_, window)| window[0] == needle[0] && *window == needle).map(|(at, _)| at)
}

pub fn instr(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    if any_null(arguments) {
        return Ok(Value::Null);
    }
    let in_bytes = matches!(arguments, [ValueRef::Blob(_), ValueRef::Blob(_)]);
    let [haystack, needle] = [arguments[0], arguments[1]].map(|argument| match argument {
        ValueRef::Blob(blob) if !in_bytes => context.encoding.decode(blob),
        other => other.to_text(),
    });
    if arguments[1].to_text().is_empty() {
        return Ok(Value::Integer(1));
    }
    // SQLite takes a blob that is too short for a character of UTF-16 for the NUL that ends a text.
    let (haystack, needle) = match needle.is_empty() {
        true => ([&haystack[..], b"\0"].concat().into(), b"\0".into()),
        false => (haystack, needle),
    };
    let starts_unit =
        |&offset: &usize| in_bytes || offset == 0 || !is_continuation(haystack[offset]);
    let found = occurrences(&haystack, &needle).find(starts_unit);
    Ok(Value::Integer(found.map_or(0, |offset| (0..=offset).filter(starts_unit).count() as i64)))
}

pub fn replace(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    if any_null(&arguments[..2]) {
        return Ok(Value::Null);
    }
    let [text, old, new] = [0, 1, 2].map(|index| arguments[index].to_text());
    if matches!(old.first(), None | Some(0)) {
        return text_value(text);
    }
    if arguments[2].is_null() {
        return Ok(Value::Null);
    }
    let pieces = || {
        let mut rest = Some(&text[..]);
        let old = &old[..];
        std::iter::from_fn(move || {
            let whole = rest?;
            let found = occurrences(whole, old).next();
            rest = found.map(|offset| &whole[offset + old.len()..]);
            Some(&whole[..found.unwrap_or(whole.len())])
        })
    };
    join(context, &new, pieces, |piece| piece.into())
}

pub fn trim<const START: bool, const END: bool>(
    _: &CallContext<'_>,
    arguments: &[ValueRef<'_>],
) -> Result<Value> {
    if any_null(arguments) {
        return Ok(Value::Null);
    }
    let text = arguments[0].to_text();
    let unwanted = text_before_nul(arguments.get(1).copied().unwrap_or(ValueRef::Text(b" ")));
    let mut rest = &text[..];
    while START && let Some(shorter) = characters(&unwanted).find_map(|one| rest.strip_prefix(one))
    {
        rest = shorter;
    }
    while END && let Some(shorter) = characters(&unwanted).find_map(|one| rest.strip_suffix(one)) {
        rest = shorter;
    }
    text_value(rest)
}

pub fn concat(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    join(context, b"", || arguments.iter().copied().filter(|it| !it.is_null()), ValueRef::to_text)
}

pub fn concat_ws(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    if arguments[0].is_null() {
        return Ok(Value::Null);
    }
    let parts = || arguments[1..].iter().copied().filter(|part| !part.is_null());
    join(context, &arguments[0].to_text(), parts, ValueRef::to_text)
}

/// It goes through the parts twice, so as to know the length before it takes memory.
fn join<'p, Parts: Iterator>(
    context: &CallContext<'_>,
    separator: &[u8],
    parts: impl Fn() -> Parts,
    text_of: impl Fn(Parts::Item) -> Cow<'p, [u8]>,
) -> Result<Value> {
    let mut length = 0;
    for (index, part) in parts().enumerate() {
        length += text_of(part).len() + if index > 0 { separator.len() } else { 0 };
        context.limit.check(length)?;
    }
    let mut text = Vec::new();
    context.limit.reserve(&mut text, length)?;
    for (index, part) in parts().enumerate() {
        if index > 0 {
            text.extend_from_slice(separator);
        }
        text.extend_from_slice(&text_of(part));
    }
    text_value(text)
}

pub fn soundex(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    const SOUNDS: [&[u8]; 6] = [b"BFPV", b"CGJKQSXZ", b"DT", b"L", b"MN", b"R"];
    let sound = |byte: u8| {
        let letter = (byte & 0x7F).to_ascii_uppercase();
        SOUNDS
            .iter()
            .zip(b'1'..)
            .find(|(letters, _)| letters.contains(&letter))
            .map(|(_, digit)| digit)
    };
    let text = text_before_nul(arguments[0]);
    let Some(start) = text.iter().position(u8::is_ascii_alphabetic) else {
        return text_value("?000");
    };
    let sounds = text[start..].windows(2).map(|pair| (sound(pair[0]), sound(pair[1])));
    let digits = sounds.filter(|(previous, this)| previous != this).filter_map(|(_, this)| this);
    let mut code = vec![text[start].to_ascii_uppercase()];
    code.extend(digits.chain(*b"000").take(3));
    text_value(code)
}
