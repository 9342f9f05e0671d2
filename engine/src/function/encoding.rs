//! Functions that turn values into code points, hexadecimal digits or SQL literals, and back.

use super::characters::{take_code_point, text_before_nul};
use super::{CallContext, any_null, text_value};
use crate::limits::LengthLimit;
use crate::value::append_code_point;
use crate::{Error, Result, Value, ValueRef};

pub fn char(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let mut text = Vec::new();
    for argument in arguments {
        let code =
            u32::try_from(argument.to_integer()).ok().filter(|code| *code <= char::MAX.into());
        append_code_point(code.unwrap_or(char::REPLACEMENT_CHARACTER.into()), &mut text);
    }
    text_value(text)
}

pub fn unicode(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let code = take_code_point(&mut &arguments[0].to_text()[..]).filter(|code| *code != 0);
    Ok(code.map_or(Value::Null, |code| Value::Integer(code.cast_signed().into())))
}

fn append_hex(context: &CallContext<'_>, bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    context.limit.reserve(out, bytes.len().saturating_mul(2))?;
    let digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
    out.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 0xF)]));
    Ok(())
}

pub fn hex(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let mut digits = Vec::new();
    let bytes = match arguments[0] {
        ValueRef::Text(text) => context.encoding.encode(text),
        other => other.to_text(),
    };
    append_hex(context, &bytes, &mut digits)?;
    text_value(digits)
}

/// Takes exactly `count` hexadecimal digits off `text`, or nothing.
fn take_hex(text: &mut &[u8], count: usize) -> Option<u32> {
    let (digits, rest) = text.split_at_checked(count)?;
    let append = |number: u32, digit: &u8| Some(number << 4 | char::from(*digit).to_digit(16)?);
    let number = digits.iter().try_fold(0, append)?;
    *text = rest;
    Some(number)
}

pub fn unhex(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    if any_null(arguments) {
        return Ok(Value::Null);
    }
    let ignored = arguments.get(1).map(|ignored| ignored.to_text()).unwrap_or_default();
    let is_ignored = |code| {
        let mut rest = &ignored[..];
        std::iter::from_fn(|| take_code_point(&mut rest)).any(|other| other == code)
    };
    let text = text_before_nul(arguments[0]);
    let (mut blob, mut rest) = (Vec::with_capacity(text.len() / 2), &text[..]);
    while let Some(first) = rest.first() {
        if let Some(byte) = take_hex(&mut rest, 2) {
            blob.push(byte as u8);
        } else if first.is_ascii_hexdigit() || !take_code_point(&mut rest).is_some_and(is_ignored) {
            return Ok(Value::Null);
        }
    }
    Ok(Value::Blob(blob))
}

/// `quote`; with `ESCAPE`, `unistr_quote`.
pub fn quote<const ESCAPE: bool>(
    context: &CallContext<'_>,
    arguments: &[ValueRef<'_>],
) -> Result<Value> {
    let mut literal = Vec::new();
    match arguments[0] {
        ValueRef::Null => literal.extend_from_slice(b"NULL"),
        ValueRef::Real(f64::INFINITY) => literal.extend_from_slice(b"9.0e+999"),
        ValueRef::Real(f64::NEG_INFINITY) => literal.extend_from_slice(b"-9.0e+999"),
        number @ (ValueRef::Integer(_) | ValueRef::Real(_)) => number.append_text(&mut literal),
        text @ ValueRef::Text(_) => {
            append_string(&text_before_nul(text), ESCAPE, context.limit, &mut literal)?
        }
        ValueRef::Blob(blob) => {
            context.limit.reserve(&mut literal, 2 * blob.len() + b"X''".len())?;
            literal.extend_from_slice(b"X'");
            append_hex(context, blob, &mut literal)?;
            literal.push(b'\'');
        }
    }
    text_value(literal)
}

/// Appends a string literal. With `escape`, one with control characters becomes a `unistr` call.
pub fn append_string(
    text: &[u8],
    escape: bool,
    limit: LengthLimit,
    out: &mut Vec<u8>,
) -> Result<()> {
    let escape = escape && text.iter().any(|&byte| byte < b' ');
    limit.append(out, if escape { b"unistr('" } else { b"'" })?;
    append_quoted(text, b'\'', escape, limit, out)?;
    limit.append(out, if escape { b"')" } else { b"'" })
}

/// Appends `text` with each `quote` doubled and, with `escape`, in the notation of `unistr`.
pub fn append_quoted(
    text: &[u8],
    quote: u8,
    escape: bool,
    limit: LengthLimit,
    out: &mut Vec<u8>,
) -> Result<()> {
    let length = |&byte: &u8| match byte {
        ..b' ' if escape => br"\u0000".len(),
        _ if byte == quote || (escape && byte == b'\\') => 2,
        _ => 1,
    };
    limit.reserve(out, text.iter().map(length).fold(0, usize::saturating_add))?;
    for &byte in text {
        if escape && byte < b' ' {
            out.extend_from_slice(format!("\\u{byte:04x}").as_bytes());
        } else if byte == quote || (escape && byte == b'\\') {
            out.extend_from_slice(&[byte, byte]);
        } else {
            out.push(byte);
        }
    }
    Ok(())
}

pub fn unistr(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    if arguments[0].is_null() {
        return Ok(Value::Null);
    }
    let text = arguments[0].to_text();
    let (mut decoded, mut rest) = (Vec::with_capacity(text.len()), &text[..]);
    while let Some(offset) =
        rest.iter().take_while(|&&byte| byte != 0).position(|&byte| byte == b'\\')
    {
        decoded.extend_from_slice(&rest[..offset]);
        rest = &rest[offset + 1..];
        let code = take_escape(&mut rest).ok_or_else(|| Error::sql("invalid Unicode escape"))?;
        append_code_point(code, &mut decoded);
    }
    decoded.extend_from_slice(rest);
    text_value(decoded)
}

/// Takes what follows a backslash off `text`.
fn take_escape(text: &mut &[u8]) -> Option<u32> {
    take_hex(text, 4).or_else(|| match text.split_off_first()? {
        b'\\' => Some(b'\\'.into()),
        b'u' => take_hex(text, 4),
        b'+' => take_hex(text, 6),
        b'U' => take_hex(text, 8),
        _ => None,
    })
}
