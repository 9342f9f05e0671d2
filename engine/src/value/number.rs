//! Numbers as text and text as numbers, digit for digit as SQLite 3.55 has them.

use std::io::Write;

/// Whether SQL skips this byte around a number.
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn skip_spaces(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| is_space(byte)).count()..]
}

fn count_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn sign_length(text: &[u8]) -> usize {
    usize::from(matches!(text.first(), Some(b'+' | b'-')))
}

/// The number with which a text starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Prefix {
    /// Zero if the text starts with no number.
    pub(crate) real: f64,
    /// The same, if it has neither point nor exponent and fits.
    pub(crate) integer: Option<i64>,
    /// Whether there are digits, and nothing but spaces around the number.
    pub(crate) is_whole_text: bool,
    /// Whether that is so only up to a NUL. SQLite's arithmetic then takes the number as a real.
    pub(crate) ends_at_nul: bool,
}

/// Reads the longest prefix that is a decimal number. A NUL ends the text.
pub(crate) fn parse_prefix(text: &[u8]) -> Prefix {
    let text = skip_spaces(text);
    let sign = sign_length(text);
    let mut digits = count_digits(&text[sign..]);
    let integer_end = sign + digits;
    let mut end = integer_end;
    if text.get(end) == Some(&b'.') {
        let fraction = count_digits(&text[end + 1..]);
        digits += fraction;
        end += 1 + fraction;
    }
    if digits == 0 {
        return prefix_without_digits(text, sign);
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        let start = end + 1 + sign_length(&text[end + 1..]);
        let exponent = count_digits(&text[start..]);
        if exponent > 0 {
            end = start + exponent;
        }
    }
    let number = std::str::from_utf8(&text[..end]).unwrap_or_default();
    let integer = if end == integer_end { number.parse::<i64>().ok() } else { None };
    let real = match integer {
        Some(integer) if integer != 0 => integer as f64,
        _ => nearest_real(number),
    };
    let next = skip_spaces(&text[end..]).first();
    let ends_at_nul = next == Some(&0);
    Prefix { real, integer, is_whole_text: next.is_none() || ends_at_nul, ends_at_nul }
}

/// The real for a well-formed number. As in SQLite, only the digits that fit into 64 bits count.
fn nearest_real(number: &str) -> f64 {
    const FULL: u64 = (u64::MAX - 9) / 10;
    if number.len() <= FULL.ilog10() as usize {
        return number.parse().unwrap_or(0.0);
    }
    let (mut kept, mut is_exponent) = (0, false);
    let cut = number.chars().map(|character| match character.to_digit(10) {
        Some(_) if !is_exponent && kept >= FULL => '0',
        Some(digit) if !is_exponent => {
            kept = kept * 10 + u64::from(digit);
            character
        }
        _ => {
            is_exponent |= character.eq_ignore_ascii_case(&'e');
            character
        }
    });
    String::from_iter(cut).parse().unwrap_or(0.0)
}

fn prefix_without_digits(text: &[u8], sign: usize) -> Prefix {
    let word = text[sign..].split(|&byte| byte == 0).next().unwrap_or_default();
    if word.eq_ignore_ascii_case(b"inf") {
        let real = if text[0] == b'-' { f64::NEG_INFINITY } else { f64::INFINITY };
        return Prefix { real, integer: None, is_whole_text: false, ends_at_nul: false };
    }
    Prefix { real: 0.0, integer: Some(0), is_whole_text: false, ends_at_nul: false }
}

/// Reads the longest prefix that is an integer, stopping at the ends of the range.
pub(crate) fn parse_integer_prefix(text: &[u8]) -> i64 {
    let text = skip_spaces(text);
    let unsigned = &text[sign_length(text)..];
    let direction = if text.first() == Some(&b'-') { -1 } else { 1 };
    unsigned[..count_digits(unsigned)].iter().fold(0i64, |total, digit| {
        total.saturating_mul(10).saturating_add(direction * i64::from(digit - b'0'))
    })
}

/// The integer that equals `real`, if there is one.
pub(crate) fn exact_integer(real: f64) -> Option<i64> {
    let integer = real as i64;
    (integer as f64 == real && integer != i64::MAX).then_some(integer)
}

/// Appends an integer in decimal.
pub(crate) fn append_integer(integer: i64, out: &mut Vec<u8>) {
    if integer < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(digits_of(integer.unsigned_abs(), &mut [0; 20]));
}

fn digits_of(mut number: u64, buffer: &mut [u8; 20]) -> &[u8] {
    let mut start = buffer.len();
    loop {
        start -= 1;
        buffer[start] = b'0' + (number % 10) as u8;
        number /= 10;
        if number == 0 {
            return &buffer[start..];
        }
    }
}

/// `1st`, `2nd` and so on.
pub(crate) fn ordinal(number: u64) -> String {
    let suffix = match (number / 10 % 10, number % 10) {
        (1, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
    };
    format!("{number}{suffix}")
}

/// Appends a real as `CAST(real AS TEXT)` gives it: with a point, and up to 17 digits.
pub(crate) fn append_real(real: f64, out: &mut Vec<u8>) {
    if let Some(integer) = exact_integer(real).filter(|_| real.abs() < 1e15) {
        append_integer(integer, out);
        return out.extend_from_slice(b".0");
    }
    if real < 0.0 {
        out.push(b'-');
    }
    if !real.is_finite() {
        return out.extend_from_slice(b"Inf");
    }
    let Decimal { digits, exponent } = Decimal::seventeen_digits(real.abs());
    let mut buffer = [0; 20];
    let mut text = digits_of(digits.unsigned_abs(), &mut buffer);
    let magnitude = exponent + text.len() as i32 - 1;
    while let [rest @ .., b'0'] = text {
        text = rest;
    }
    match magnitude {
        0..=16 => append_with_point(text, magnitude as usize + 1, out),
        -4..=-1 => {
            out.extend_from_slice(&b"0.000"[..(1 - magnitude) as usize]);
            out.extend_from_slice(text);
        }
        _ => {
            append_with_point(text, 1, out);
            out.extend_from_slice(format!("e{magnitude:+03}").as_bytes());
        }
    }
}

fn append_with_point(digits: &[u8], before_point: usize, out: &mut Vec<u8>) {
    let (whole, fraction) = digits.split_at(before_point.min(digits.len()));
    out.extend_from_slice(whole);
    out.resize(out.len() + before_point - whole.len(), b'0');
    out.push(b'.');
    out.extend_from_slice(if fraction.is_empty() { b"0" } else { fraction });
}

/// `digits` times ten to the power of `exponent`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: i64,
    exponent: i32,
}

impl Decimal {
    /// A positive real to 17 digits; or to fewer, if the 17 end in a run of nines or zeros that
    /// can be dropped without changing the value that they read back as.
    fn seventeen_digits(real: f64) -> Self {
        let (long, length, exponent) = guarded_digits(real);
        let leading = |count: u32| Self {
            digits: (long / 10u64.pow(length - count)) as i64,
            exponent: exponent + (length - count) as i32,
        };
        let sixteen = leading(16).digits;
        let shorter = if sixteen % 100 == 99 {
            Some(Self { digits: leading(14).digits + 1, ..leading(14) })
        } else {
            (exponent >= 0 || sixteen % 1000 == 0).then(|| leading(13))
        };
        match shorter.filter(|shorter| shorter.to_real() == real) {
            Some(shorter) if sixteen % 100 == 99 => shorter,
            Some(shorter) => {
                let kept = 13 - shorter.trailing_zeros();
                leading(kept + 2).rounded()
            }
            None => leading(18).rounded(),
        }
    }

    fn trailing_zeros(self) -> u32 {
        (1..18).take_while(|&power| self.digits % 10i64.pow(power) == 0).count() as u32
    }

    /// Rounds the last digit away, half upwards.
    fn rounded(self) -> Self {
        Self { digits: (self.digits + 5) / 10, exponent: self.exponent + 1 }
    }

    fn to_real(self) -> f64 {
        // Both are exact as reals, so one operation on them is rounded as a parser would.
        if self.digits < 1 << f64::MANTISSA_DIGITS && (-19..=0).contains(&self.exponent) {
            return self.digits as f64 / 10u64.pow(self.exponent.unsigned_abs()) as f64;
        }
        let mut text = std::io::Cursor::new([0; 32]);
        let written = write!(text, "{}e{}", self.digits, self.exponent);
        written.map_or(f64::NAN, |()| parse_prefix(text.get_ref()).real)
    }
}

/// The 18 or 19 digits from which SQLite rounds a positive real, their count, and their exponent.
/// It scales by a power of ten that is cut to 64 bits, so the last digit may not be the nearest.
pub(crate) fn guarded_digits(real: f64) -> (u64, u32, i32) {
    let bits = real.to_bits();
    let (mantissa, power_of_two) = match (bits >> 52) as i32 {
        0 if bits == 0 => return (0, 18, -17),
        0 => (bits << bits.leading_zeros(), -1011 - bits.leading_zeros() as i32),
        biased => (bits << 11 | 1 << 63, biased - 1023),
    };
    let power_of_ten = 17 - (f64::from(power_of_two) * std::f64::consts::LOG10_2).floor() as i32;
    let (scale, scale_power) = POWERS_OF_TEN[(power_of_ten + GREATEST_POWER) as usize];
    let doubled = (u128::from(mantissa) * u128::from(scale)) >> (125 - power_of_two - scale_power);
    let digits = doubled.div_ceil(2) as u64;
    (digits, digits.ilog10() + 1, -power_of_ten)
}

const GREATEST_POWER: i32 = 342;

/// From the least to the greatest: the leading 64 bits, and the power of two of the first of them.
static POWERS_OF_TEN: [(u64, i32); 2 * GREATEST_POWER as usize + 1] = {
    /// Four of the 128 bits stay free, and the sixty below those that are kept absorb the rounding.
    const fn normalised(bits: u128, power: i32) -> (u128, i32) {
        let excess = 4 - bits.leading_zeros();
        (bits >> excess, power + excess as i32)
    }
    const ONE: usize = GREATEST_POWER as usize;
    let mut table = [(0, 0); 2 * ONE + 1];
    let (mut large, mut small) = ((1u128 << 123, 0), (1u128 << 123, 0));
    let mut distance = 0;
    while distance <= ONE {
        table[ONE + distance] = ((large.0 >> 60) as u64, large.1);
        table[ONE - distance] = ((small.0 >> 60) as u64, small.1);
        large = normalised(large.0 * 10, large.1);
        small = normalised((small.0 << 4) / 10, small.1 - 4);
        distance += 1;
    }
    table
};
