//! A row as a JSON object by column name, from which every value comes back exactly.
//!
//! | Value | JSON |
//! |---|---|
//! | NULL, integer, text | `null`, digits, a string |
//! | real | a number with a point or an exponent; the infinities are `9e999` and `-9e999` |
//! | blob | `{"blob":"00FF"}` |
//! | text that isn't UTF-8 | `{"text":"FF"}` |

use std::fmt::{self, Write};

use crate::{Value, ValueRef};

/// A row's values with their columns' names, in the table's order. It displays as its JSON.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image(Vec<(String, Value)>);

impl Image {
    /// The value of a column, named in any ASCII case. [`FromSql`](crate::FromSql) converts it.
    pub fn get(&self, column: &str) -> Option<&Value> {
        self.iter().find(|(name, _)| name.eq_ignore_ascii_case(column)).map(|(_, value)| value)
    }

    /// Each column's name and value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// `None` unless `json` is an image.
    pub(crate) fn parse(json: &[u8]) -> Option<Self> {
        let mut reader = Reader(std::str::from_utf8(json).ok()?);
        reader.expect('{')?;
        let mut columns = Vec::new();
        while reader.expect('}').is_none() {
            if !columns.is_empty() {
                reader.expect(',')?;
            }
            columns.push((reader.key()?, reader.value()?));
        }
        reader.0.trim_ascii().is_empty().then_some(Self(columns))
    }
}

impl<N: Into<String>> FromIterator<(N, Value)> for Image {
    fn from_iter<I: IntoIterator<Item = (N, Value)>>(columns: I) -> Self {
        Self(columns.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl fmt::Display for Image {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_object(self.iter().map(|(name, value)| (name, value.as_ref())), out)
    }
}

/// The JSON of an image, as an SQL value.
pub(super) fn encode<'a>(columns: impl Iterator<Item = (&'a str, ValueRef<'a>)>) -> Value {
    let mut json = String::with_capacity(128);
    write_object(columns, &mut json).expect("a string takes all that is written");
    Value::Text(json.into_bytes())
}

fn write_object<'a>(
    columns: impl Iterator<Item = (&'a str, ValueRef<'a>)>,
    out: &mut impl Write,
) -> fmt::Result {
    out.write_char('{')?;
    for (position, (name, value)) in columns.enumerate() {
        if position > 0 {
            out.write_char(',')?;
        }
        write_string(name, out)?;
        out.write_char(':')?;
        write_value(value, out)?;
    }
    out.write_char('}')
}

fn write_value(value: ValueRef<'_>, out: &mut impl Write) -> fmt::Result {
    match value {
        ValueRef::Null => out.write_str("null"),
        ValueRef::Integer(integer) => write!(out, "{integer}"),
        ValueRef::Real(f64::INFINITY) => out.write_str("9e999"),
        ValueRef::Real(f64::NEG_INFINITY) => out.write_str("-9e999"),
        // The fewest digits that read back as the same real, never without a point or an exponent.
        ValueRef::Real(real) => write!(out, "{real:?}"),
        ValueRef::Text(bytes) => match std::str::from_utf8(bytes) {
            Ok(text) => write_string(text, out),
            Err(_) => write_bytes("text", bytes, out),
        },
        ValueRef::Blob(bytes) => write_bytes("blob", bytes, out),
    }
}

fn write_string(mut text: &str, out: &mut impl Write) -> fmt::Result {
    out.write_char('"')?;
    while let Some(at) = text.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
        out.write_str(&text[..at])?;
        match text.as_bytes()[at] {
            0x08 => out.write_str("\\b"),
            0x0c => out.write_str("\\f"),
            b'\n' => out.write_str("\\n"),
            b'\r' => out.write_str("\\r"),
            b'\t' => out.write_str("\\t"),
            control @ ..b' ' => write!(out, "\\u{control:04x}"),
            mark => write!(out, "\\{}", char::from(mark)),
        }?;
        text = &text[at + 1..];
    }
    out.write_str(text)?;
    out.write_char('"')
}

fn write_bytes(kind: &str, bytes: &[u8], out: &mut impl Write) -> fmt::Result {
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    write!(out, "{{\"{kind}\":\"")?;
    for half in bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]) {
        out.write_char(char::from(DIGITS[usize::from(half)]))?;
    }
    out.write_str("\"}")
}

/// The text that is still to be read. A general JSON reader won't do: the usual ones refuse
/// `9e999`, or make `1` and `1.0` one value.
struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn expect(&mut self, mark: char) -> Option<()> {
        self.0 = self.0.trim_ascii_start().strip_prefix(mark)?;
        Some(())
    }

    fn take(&mut self, length: usize) -> Option<&str> {
        let taken;
        (taken, self.0) = self.0.split_at_checked(length)?;
        Some(taken)
    }

    fn key(&mut self) -> Option<String> {
        self.string().filter(|_| self.expect(':').is_some())
    }

    fn value(&mut self) -> Option<Value> {
        self.0 = self.0.trim_ascii_start();
        match self.0.bytes().next()? {
            b'"' => self.string().map(|text| Value::Text(text.into_bytes())),
            b'{' => self.bytes(),
            b'n' => (self.take(4)? == "null").then_some(Value::Null),
            _ => self.number(),
        }
    }

    fn number(&mut self) -> Option<Value> {
        let length = self.0.find(|next| !matches!(next, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
        parse_number(self.take(length?)?)
    }

    fn bytes(&mut self) -> Option<Value> {
        self.expect('{')?;
        let (kind, digits) = (self.key()?, self.string()?);
        self.expect('}')?;
        let bytes = parse_hex(digits.as_bytes())?;
        match kind.as_str() {
            "blob" => Some(Value::Blob(bytes)),
            "text" => Some(Value::Text(bytes)),
            _ => None,
        }
    }

    fn string(&mut self) -> Option<String> {
        self.expect('"')?;
        let mut text = String::new();
        loop {
            text.push_str(self.take(self.0.find(['"', '\\'])?)?);
            if self.take(1)? == "\"" {
                return Some(text);
            }
            text.push(self.escape()?);
        }
    }

    /// What follows a backslash.
    fn escape(&mut self) -> Option<char> {
        match self.take(1)? {
            "b" => Some('\u{8}'),
            "f" => Some('\u{c}'),
            "n" => Some('\n'),
            "r" => Some('\r'),
            "t" => Some('\t'),
            "u" => {
                let first = hexadecimal(self.take(4)?.as_bytes())?;
                char::from_u32(first.into()).or_else(|| {
                    let second = hexadecimal(self.take(6)?.strip_prefix("\\u")?.as_bytes())?;
                    char::decode_utf16([first, second]).next()?.ok()
                })
            }
            mark @ ("\"" | "\\" | "/") => mark.chars().next(),
            _ => None,
        }
    }
}

/// A real if it has a point or an exponent, and else an integer.
pub(super) fn parse_number(number: &str) -> Option<Value> {
    if number.contains(['.', 'e', 'E']) {
        number.parse().ok().map(Value::Real)
    } else {
        number.parse().ok().map(Value::Integer)
    }
}

/// The bytes that pairs of digits stand for.
pub(super) fn parse_hex(digits: &[u8]) -> Option<Vec<u8>> {
    let byte = |pair: &[u8]| hexadecimal(pair).filter(|_| pair.len() == 2).map(|it| it as u8);
    digits.chunks(2).map(byte).collect()
}

/// The value of up to four digits.
fn hexadecimal(digits: &[u8]) -> Option<u16> {
    digits.iter().try_fold(0, |sum, &digit| Some(sum << 4 | char::from(digit).to_digit(16)? as u16))
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::value::properties::seeded;

    pub(in crate::change) fn any_value() -> impl Strategy<Value = Value> {
        prop_oneof![
            Just(Value::Null),
            any::<i64>().prop_map(Value::Integer),
            (any::<u64>().prop_map(f64::from_bits)).prop_map(Value::real),
            prop::num::f64::ANY.prop_map(Value::real),
            "(?s).{0,9}".prop_map(|text| Value::Text(text.into_bytes())),
            any::<Vec<u8>>().prop_map(Value::Text),
            any::<Vec<u8>>().prop_map(Value::Blob),
        ]
    }

    fn any_image() -> impl Strategy<Value = Image> {
        prop::collection::vec(("(?s).{0,4}", any_value()), 0..5).prop_map(Image)
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn an_image_reads_back_as_it_was_written(image in any_image()) {
            prop_assert_eq!(Image::parse(image.to_string().as_bytes()), Some(image));
        }

        #[test]
        fn no_part_of_an_image_is_one(image in any_image()) {
            let json = image.to_string().into_bytes();
            prop_assert!((0..json.len()).all(|length| Image::parse(&json[..length]).is_none()));
        }
    }

    #[test]
    fn other_writers_spellings_are_understood() {
        let json = br#" { "a\/" : "\ud83d\ude00\b\u00e9" , "b" : 1E+2, "c": {"blob" : "0a"} } "#;
        let expected =
            [("a/", "😀\u{8}é".into()), ("b", Value::Real(100.0)), ("c", Value::Blob(vec![10]))];
        assert_eq!(Image::parse(json), Some(Image::from_iter(expected)));
    }

    #[test]
    fn what_no_column_can_hold_is_refused() {
        let values = r#"true [1] {} nan -inf 1,  9223372036854775808 1e "\ud83d" "\ud83d\u0041" "\é"
            "\u00é" {"blob":"0"} {"blob":"+1"} {"blob":"é"} {"blob":1} {"other":"00"} 1}{"#;
        for value in values.split_whitespace() {
            assert_eq!(Image::parse(format!("{{\"a\":{value}}}").as_bytes()), None, "{value}");
        }
    }
}
