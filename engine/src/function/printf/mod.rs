//! `printf`, with SQLite's flags and conversions.

mod real;

pub use real::{Digits, general_text};

use super::characters::{self, characters, text_before_nul};
use super::encoding::{append_quoted, append_string};
use super::json::append_escaped;
use super::{CallContext, text_value};
use crate::limits::LengthLimit;
use crate::value::number::{append_integer, ordinal};
use crate::{Result, Value, ValueRef};

/// What stands between a `%` and its conversion letter.
#[derive(Clone, Copy, Default)]
struct Options {
    /// `-`
    left_aligned: bool,
    /// `+` or a space: what a number that isn't negative starts with.
    plus_sign: &'static [u8],
    /// `#`
    alternate: bool,
    /// `!`: count characters rather than bytes, or show a real's full precision.
    exact: bool,
    /// `0`
    zero_padded: bool,
    /// `,`
    thousands: bool,
    width: usize,
    precision: Option<usize>,
}

struct Formatter<'a> {
    format: &'a [u8],
    arguments: &'a [ValueRef<'a>],
    limit: LengthLimit,
    out: Vec<u8>,
}

pub fn printf(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let Some((format, arguments)) = arguments.split_first().filter(|(format, _)| !format.is_null())
    else {
        return Ok(Value::Null);
    };
    let format = text_before_nul(*format);
    let length: usize = arguments.iter().map(|it| it.size_bytes().min(256) + 8).sum();
    let out = Vec::with_capacity(format.len() + length);
    let mut formatter = Formatter { format: &format, arguments, limit: context.limit, out };
    while let Some(&byte) = formatter.format.split_off_first() {
        if byte != b'%' || formatter.format.is_empty() {
            formatter.out.push(byte);
        } else if !formatter.convert()? {
            break;
        }
    }
    text_value(formatter.out)
}

impl<'a> Formatter<'a> {
    fn argument(&mut self) -> ValueRef<'a> {
        self.arguments.split_off_first().copied().unwrap_or(ValueRef::Null)
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.format.strip_prefix(&[byte]).map(|rest| self.format = rest).is_some()
    }

    /// A width or precision. As in SQLite, it wraps around to 31 bits.
    fn count(&mut self) -> (bool, usize) {
        let (negative, magnitude) = if self.eat(b'*') {
            let count = self.argument().to_integer() as i32;
            (count < 0, count.unsigned_abs())
        } else {
            let mut count = 0u32;
            while let [digit @ b'0'..=b'9', rest @ ..] = self.format {
                count = count.wrapping_mul(10).wrapping_add(u32::from(digit - b'0'));
                self.format = rest;
            }
            (false, count)
        };
        (negative, (magnitude & 0x7FFF_FFFF) as usize)
    }

    fn options(&mut self) -> Options {
        let mut options = Options::default();
        while let Some((flag, rest)) = self.format.split_first() {
            match flag {
                b'-' => options.left_aligned = true,
                b'+' => options.plus_sign = b"+",
                b' ' => options.plus_sign = b" ",
                b'#' => options.alternate = true,
                b'!' => options.exact = true,
                b'0' => options.zero_padded = true,
                b',' => options.thousands = true,
                _ => break,
            }
            self.format = rest;
        }
        let (negative, width) = self.count();
        options.left_aligned |= negative;
        options.width = width;
        if self.eat(b'.') {
            options.precision =
                Some(self.count()).filter(|count| *count != (true, 0)).map(|count| count.1);
        }
        if self.eat(b'l') {
            self.eat(b'l');
        }
        options
    }

    /// Handles what follows a `%`. Returns `false` for an unknown conversion, which ends the text.
    fn convert(&mut self) -> Result<bool> {
        if self.eat(b'd') {
            append_integer(self.argument().to_integer(), &mut self.out);
            return Ok(true);
        } else if self.eat(b's') {
            let text = text_before_nul(self.argument());
            return self.limit.append(&mut self.out, &text).map(|()| true);
        }
        let mut options = self.options();
        let Some(&letter) = self.format.split_off_first() else { return Ok(false) };
        let mut room = self.limit;
        room.spend(self.out.len())?;
        room.check(options.width)?;
        let field = match letter {
            b'd' | b'i' | b'u' | b'r' | b'x' | b'X' | b'o' | b'p' => {
                options.exact = false;
                integer(self.argument().to_integer(), letter, &options, room)?
            }
            b'f' | b'e' | b'E' | b'g' | b'G' => {
                let number = self.argument().to_real();
                room.check(real::forced_digits(number, letter, &options))?;
                real::convert(number, letter, &options)
            }
            b's' | b'z' | b'q' | b'Q' | b'w' | b'j' | b'J' => {
                string(self.argument(), letter, &options, room)?
            }
            b'c' => {
                options.exact = true;
                let repeats = options.precision.unwrap_or(1).max(1);
                character(self.argument(), repeats, room)?
            }
            b'%' => vec![b'%'],
            b'n' => return Ok(true),
            _ => return Ok(false),
        };
        self.append_padded(field, &options)?;
        Ok(true)
    }

    fn append_padded(&mut self, field: Vec<u8>, options: &Options) -> Result<()> {
        let counts = |byte: &&u8| !options.exact || !characters::is_continuation(**byte);
        let padding = options.width - field.iter().filter(counts).take(options.width).count();
        if self.out.is_empty() && padding == 0 && field.len() > self.out.capacity() {
            self.out = field;
            return Ok(());
        }
        self.limit.reserve(&mut self.out, field.len() + padding)?;
        let (before, after) = if options.left_aligned { (0, padding) } else { (padding, 0) };
        self.out.resize(self.out.len() + before, b' ');
        self.out.extend_from_slice(&field);
        self.out.resize(self.out.len() + after, b' ');
        Ok(())
    }
}

fn integer(value: i64, letter: u8, options: &Options, limit: LengthLimit) -> Result<Vec<u8>> {
    let signed = matches!(letter, b'd' | b'i' | b'r');
    let magnitude = if signed { value.unsigned_abs() } else { value.cast_unsigned() };
    let (digits, radix_prefix): (_, &[u8]) = match letter {
        b'x' => (format!("{magnitude:x}"), b"0x"),
        b'X' => (format!("{magnitude:X}"), b"0X"),
        b'p' => (format!("{magnitude:X}"), b"0x"),
        b'o' => (format!("{magnitude:o}"), b"0"),
        b'r' => (ordinal(magnitude), b""),
        _ => (magnitude.to_string(), b""),
    };
    let sign: &[u8] = match signed {
        true if value < 0 => b"-",
        true => options.plus_sign,
        false => b"",
    };
    let prefix = if options.alternate && magnitude != 0 {
        [radix_prefix, sign].concat()
    } else {
        sign.to_vec()
    };
    let filled = if options.zero_padded { options.width.saturating_sub(prefix.len()) } else { 0 };
    let length = digits.len().max(filled).max(options.precision.unwrap_or(0));
    let has_commas = options.thousands && matches!(letter, b'd' | b'i' | b'u');
    let mut field = prefix;
    limit.reserve(&mut field, length + if has_commas { (length - 1) / 3 } else { 0 })?;
    let start = field.len();
    field.resize(start + length - digits.len(), b'0');
    field.extend_from_slice(digits.as_bytes());
    if has_commas {
        insert_commas(&mut field, start);
    }
    Ok(field)
}

/// Puts a comma between each three of the digits from `start` on.
fn insert_commas(field: &mut Vec<u8>, start: usize) {
    let mut from = field.len();
    field.resize(from + (from - start).saturating_sub(1) / 3, 0);
    let mut to = field.len();
    while to > from {
        field.copy_within(from - 3..from, to - 3);
        (from, to) = (from - 3, to - 4);
        field[to] = b',';
    }
}

fn character(value: ValueRef<'_>, repeats: usize, limit: LengthLimit) -> Result<Vec<u8>> {
    let text = text_before_nul(value);
    let first = characters(&text).next().unwrap_or(b"\0");
    let first = &first[..first.len().min(4)];
    let (mut field, length) = (first.to_vec(), first.len().saturating_mul(repeats));
    limit.reserve(&mut field, length - first.len())?;
    while field.len() < length {
        field.extend_from_within(..field.len().min(length - field.len()));
    }
    Ok(field)
}

fn string(
    value: ValueRef<'_>,
    letter: u8,
    options: &Options,
    limit: LengthLimit,
) -> Result<Vec<u8>> {
    let whole = match (value, letter) {
        (ValueRef::Null, b'J') => return Ok(b"null".to_vec()),
        (ValueRef::Null, b'Q') => b"NULL".into(),
        (ValueRef::Null, b'q' | b'w') => b"(NULL)".into(),
        _ => text_before_nul(value),
    };
    let text = match options.precision {
        Some(count) if options.exact => characters::prefix(&whole, count),
        Some(count) => &whole[..count.min(whole.len())],
        None => &whole,
    };
    let mut field = Vec::new();
    match letter {
        b'Q' if !value.is_null() => append_string(text, options.alternate, limit, &mut field),
        b'q' => append_quoted(text, b'\'', options.alternate, limit, &mut field),
        b'w' => append_quoted(text, b'"', false, limit, &mut field),
        b'j' => append_json(text, b"", limit, &mut field),
        b'J' => append_json(text, b"\"", limit, &mut field),
        _ => limit.append(&mut field, text),
    }?;
    Ok(field)
}

fn append_json(text: &[u8], quote: &[u8], limit: LengthLimit, out: &mut Vec<u8>) -> Result<()> {
    limit.append(out, quote)?;
    append_escaped(text, limit, out)?;
    limit.append(out, quote)
}
