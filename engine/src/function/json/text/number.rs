//! Numbers: where one ends, and what it is worth.

use crate::function::json::element::{Kind, malformed};
use crate::value::number::parse_prefix;
use crate::{Result, Value};

/// The kind and the length of the number that `text` starts with, or the offset of its fault.
pub(super) fn scan_number(text: &[u8]) -> Result<(Kind, usize), usize> {
    let byte = |at: usize| text.get(at).copied().unwrap_or(0);
    let skip = |from: usize, test: fn(&u8) -> bool| {
        from + text.iter().skip(from).take_while(|byte| test(byte)).count()
    };
    let first = usize::from(matches!(byte(0), b'+' | b'-'));
    match (byte(first), byte(first + 1)) {
        (b'0', b'x' | b'X') if byte(first + 2).is_ascii_hexdigit() => {
            return Ok((Kind::HexInteger, skip(first + 2, u8::is_ascii_hexdigit)));
        }
        (b'0', b'0'..=b'9') => return Err(1),
        (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => {}
        (b'.', _) if first == 1 => return Err(2),
        _ => return Err(0),
    }
    let (mut kind, mut end) = (Kind::Integer, skip(first, u8::is_ascii_digit));
    if byte(end) == b'.' {
        let point = end;
        end = skip(point + 1, u8::is_ascii_digit);
        kind = if point == first || end == point + 1 { Kind::Real5 } else { Kind::Real };
    }
    if matches!(byte(end), b'e' | b'E') {
        end += usize::from(matches!(byte(end + 1), b'+' | b'-'));
        if !byte(end + 1).is_ascii_digit() {
            return Err(end);
        }
        (kind, end) = (kind.max(Kind::Real), skip(end + 1, u8::is_ascii_digit));
    }
    // A second point or exponent is a fault of the number, and not the start of something else.
    if matches!(byte(end), b'.' | b'e' | b'E') { Err(end) } else { Ok((kind, end)) }
}

/// An integer that 64 bits can't hold becomes a real.
pub(crate) fn number_value(kind: Kind, payload: &[u8]) -> Result<Value> {
    if kind == Kind::HexInteger {
        return hex_value(payload).ok_or_else(malformed);
    }
    let number = parse_prefix(payload);
    let is_of_its_kind =
        kind != Kind::Integer || payload.iter().all(|it| it.is_ascii_digit() || b"+-".contains(it));
    match number.integer {
        _ if !number.is_whole_text || !is_of_its_kind => Err(malformed()),
        Some(integer) if kind == Kind::Integer => Ok(Value::Integer(integer)),
        _ => Ok(Value::Real(number.real)),
    }
}

fn hex_value(text: &[u8]) -> Option<Value> {
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let [b'0', b'x' | b'X', digits @ ..] = text else { return None };
    let (mut exact, mut scale) = (0_u64, 1.0);
    for &digit in digits {
        let digit = char::from(digit).to_digit(16)?;
        match exact.checked_mul(16) {
            Some(shifted) => exact = shifted | u64::from(digit),
            None => scale *= 16.0,
        }
    }
    let signed = sign * i128::from(exact);
    let integer = i64::try_from(signed).ok().filter(|_| scale == 1.0);
    Some(integer.map_or(Value::Real(signed as f64 * scale), Value::Integer))
}
