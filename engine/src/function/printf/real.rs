//! Reals as decimal digits. SQLite rounds half upwards, from the first 18 or 19 digits, and
//! shows at most 16 of them unless asked for all.

use super::{Options, insert_commas};
use crate::ValueRef;
use crate::value::number::guarded_digits;

const MAX_PRECISION: usize = 100_000_000;

/// A number that isn't negative: `0.digits` times ten to the power of `point`.
pub struct Digits {
    /// Without trailing zeros, so empty for zero.
    digits: Vec<u8>,
    point: i64,
}

impl Digits {
    fn new(mut digits: Vec<u8>, point: i64) -> Self {
        while digits.pop_if(|digit| *digit == b'0').is_some() {}
        Self { point: if digits.is_empty() { 1 } else { point }, digits }
    }

    fn of(magnitude: f64) -> Self {
        if magnitude.is_infinite() {
            return Self::new(vec![b'9'], 1000);
        }
        if magnitude == 0.0 {
            return Self::new(Vec::new(), 1);
        }
        let (digits, count, exponent) = guarded_digits(magnitude);
        Self::new(digits.to_string().into_bytes(), i64::from(count) + i64::from(exponent))
    }

    /// Rounded to `count` significant digits, which may be none or fewer.
    fn rounded(self, count: i64, exact: bool) -> Self {
        let Self { mut digits, point } = self;
        let Ok(count) = usize::try_from(if exact { count } else { count.min(16) }) else {
            return Self::new(Vec::new(), 1);
        };
        let rounds_up = digits.get(count).is_some_and(|digit| *digit >= b'5');
        digits.truncate(count);
        if rounds_up {
            while digits.pop_if(|digit| *digit == b'9').is_some() {}
            match digits.last_mut() {
                Some(last) => *last += 1,
                None => return Self::new(vec![b'1'], point + 1),
            }
        }
        Self::new(digits, point)
    }

    /// `magnitude` to `count` significant digits.
    fn to_significant(magnitude: f64, count: i64, exact: bool) -> Self {
        let digits = Self::of(magnitude);
        if !(exact && count == 17 && magnitude.is_finite()) {
            return digits.rounded(count, exact);
        }
        // These 17 are the digits of a real as text, which are fewer where fewer will do.
        let text = ValueRef::Real(magnitude).to_text();
        let mantissa = text.iter().take_while(|&&byte| byte != b'e');
        let shown =
            mantissa.filter(|byte| byte.is_ascii_digit()).skip_while(|&&digit| digit == b'0');
        let shown = Self::new(shown.copied().collect(), 0).digits;
        digits.rounded(shown.len() as i64, exact)
    }

    /// `magnitude` to `places` digits after the point.
    pub fn to_places(magnitude: f64, places: i64, exact: bool) -> Self {
        let digits = Self::of(magnitude);
        match digits.point + places {
            17 if exact => Self::to_significant(magnitude, 17, exact),
            count => digits.rounded(count, exact),
        }
    }

    pub fn to_real(&self) -> f64 {
        let text = format!("0.{}0e{}", String::from_utf8_lossy(&self.digits), self.point);
        ValueRef::Text(text.as_bytes()).to_real()
    }

    /// The digits at the given positions, counted from the first significant one.
    fn range(&self, positions: std::ops::Range<i64>) -> Vec<u8> {
        let digit =
            |position| usize::try_from(position).ok().and_then(|index| self.digits.get(index));
        positions.map(|position| digit(position).copied().unwrap_or(b'0')).collect()
    }
}

/// As `%.{precision}g` gives it.
pub fn general_text(real: f64, precision: usize) -> Vec<u8> {
    convert(real, b'g', &Options { precision: Some(precision), ..Options::default() })
}

/// How many digits [`convert`] gives however few of them are significant.
pub(super) fn forced_digits(real: f64, letter: u8, options: &Options) -> usize {
    if trims_zeros(letter, options) || (real.is_infinite() && !options.zero_padded) {
        return 0;
    }
    options.precision.unwrap_or(0).min(MAX_PRECISION)
}

fn trims_zeros(letter: u8, options: &Options) -> bool {
    if letter.eq_ignore_ascii_case(&b'g') { !options.alternate } else { options.exact }
}

/// `%f`, `%e` or `%g`, padded only if that is with zeros.
pub(super) fn convert(real: f64, letter: u8, options: &Options) -> Vec<u8> {
    let mut sign = if real < 0.0 { b"-" } else { options.plus_sign };
    if real.is_infinite() && !options.zero_padded {
        return [sign, b"Inf"].concat();
    }
    let precision = options.precision.unwrap_or(6).min(MAX_PRECISION) as i64;
    let general = letter.eq_ignore_ascii_case(&b'g');
    let digits = match letter {
        b'f' => Digits::to_places(real.abs(), precision, options.exact),
        _ if general => Digits::to_significant(real.abs(), precision.max(1), options.exact),
        _ => Digits::to_significant(real.abs(), precision + 1, options.exact),
    };
    if options.alternate && options.plus_sign.is_empty() && digits.digits.is_empty() {
        sign = b"";
    }
    let exponent = digits.point - 1;
    let (scientific, places) = match letter {
        b'f' => (false, precision),
        _ if !general => (true, precision),
        _ if (-4..precision.max(1)).contains(&exponent) => (false, precision.max(1) - digits.point),
        _ => (true, precision.max(1) - 1),
    };
    let trimmed = trims_zeros(letter, options);
    let mut text =
        mantissa(&digits, if scientific { 1 } else { digits.point }, places, trimmed, options);
    if scientific {
        text.push(if letter.is_ascii_uppercase() { b'E' } else { b'e' });
        text.extend_from_slice(format!("{exponent:+03}").as_bytes());
    }
    let filled = if options.zero_padded && !options.left_aligned { options.width } else { 0 };
    let zeros = std::iter::repeat_n(b'0', filled.saturating_sub(sign.len() + text.len()));
    text.splice(..0, sign.iter().copied().chain(zeros));
    text
}

/// The digits, with a point after the first `point` of them and `places` after that.
fn mantissa(digits: &Digits, point: i64, places: i64, trimmed: bool, options: &Options) -> Vec<u8> {
    let mut text = if point > 0 { digits.range(0..point) } else { vec![b'0'] };
    if options.thousands {
        insert_commas(&mut text, 0);
    }
    let places = if trimmed { places.min(digits.digits.len() as i64 - point) } else { places };
    let places = places.max((trimmed && options.exact).into());
    if places > 0 || (!trimmed && (options.alternate || options.exact)) {
        text.push(b'.');
    }
    text.extend(digits.range(point..point + places));
    text
}
