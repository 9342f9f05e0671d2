//! Text to tokens.

use super::keyword::Keyword;
use crate::value::number::is_space;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Keyword(Keyword),
    /// Bare or quoted.
    Identifier,
    String,
    Blob,
    Integer,
    Real,
    Parameter,
    LeftParen,
    RightParen,
    Comma,
    Dot,
    Semicolon,
    Plus,
    Minus,
    Star,
    Slash,
    Percent,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Ampersand,
    Bar,
    Tilde,
    Concatenate,
    /// `->` or `->>`
    Arrow,
    /// No token of SQL, or a quote that is never closed.
    Illegal,
    End,
}

impl From<Keyword> for Kind {
    fn from(keyword: Keyword) -> Self {
        Self::Keyword(keyword)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// For the first bytes that tell a token's kind: `Identifier` for a word, or else a token of one byte.
static PLAIN_STARTS: [Option<Kind>; 256] = {
    let mut kinds = [None; 256];
    let mut byte: u8 = 0;
    while byte < 0x80 {
        kinds[byte as usize] = match byte {
            b'x' | b'X' => None,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => Some(Kind::Identifier),
            b'(' | b')' | b',' | b';' | b'+' | b'*' => Some(punctuation(byte)),
            _ => None,
        };
        byte += 1;
    }
    kinds
};

/// The first token at or after `position`, skipping spaces and comments.
#[inline(always)]
pub(super) fn token_at(text: &str, position: usize) -> Token {
    let bytes = text.as_bytes();
    let mut start = position + usize::from(bytes.get(position) == Some(&b' '));
    let (kind, length) = match bytes.get(start).and_then(|&first| PLAIN_STARTS[usize::from(first)])
    {
        Some(Kind::Identifier) => word(&bytes[start..]),
        Some(kind) => (kind, 1),
        None => match bytes[start..] {
            [] => (Kind::End, 0),
            [b'?'] | [b'?', b' ' | b',' | b')', ..] => (Kind::Parameter, 1),
            [symbol @ (b'=' | b'<' | b'>'), b' ', ..] => (punctuation(symbol), 1),
            _ => {
                start = token_start(bytes, position);
                scan(&bytes[start..])
            }
        },
    };
    Token { kind, start, end: start + length }
}

fn token_start(bytes: &[u8], position: usize) -> usize {
    match bytes[position..] {
        [b' ', b'0'..=b'z' | b'\'', ..] => position + 1,
        _ => skip_blanks(bytes, position),
    }
}

#[inline(always)]
fn word(bytes: &[u8]) -> (Kind, usize) {
    let length = run_end(bytes, 1, is_word_byte);
    (Keyword::find(&bytes[..length]).map_or(Kind::Identifier, Kind::Keyword), length)
}

fn is_word_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let mut table = [true; 256];
        let mut byte: u8 = 0;
        while byte < 0x80 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The end of the run of matching bytes that starts at `start`.
fn run_end(bytes: &[u8], start: usize, matches: impl Fn(u8) -> bool) -> usize {
    let mut end = start;
    while end < bytes.len() && matches(bytes[end]) {
        end += 1;
    }
    end
}

#[inline(never)]
fn skip_blanks(bytes: &[u8], mut position: usize) -> usize {
    loop {
        position = match &bytes[position..] {
            [b' ' | b'\t' | b'\n' | b'\x0c' | b'\r', ..] => run_end(bytes, position + 1, is_space),
            [b'-', b'-', ..] => run_end(bytes, position, |byte| byte != b'\n'),
            [b'/', b'*', rest @ ..] if !rest.is_empty() => {
                let close = rest.windows(2).position(|pair| pair == b"*/");
                close.map_or(bytes.len(), |offset| position + offset + 4)
            }
            rest @ [0xEF, ..] if rest.starts_with(BYTE_ORDER_MARK) => {
                position + BYTE_ORDER_MARK.len()
            }
            _ => return position,
        };
    }
}

/// The length of `blanks`, which has only spaces and comments, up to its last closed `/* */`.
pub(super) fn length_through_block_comments(blanks: &str) -> usize {
    let (mut rest, mut length) = (blanks, 0);
    while let Some(start) = rest.find(['/', '-']) {
        let is_block = rest[start..].starts_with('/');
        let Some((_, after)) = rest[start + 2..].split_once(if is_block { "*/" } else { "\n" })
        else {
            break;
        };
        rest = after;
        if is_block {
            length = blanks.len() - rest.len();
        }
    }
    length
}

/// The kind and length of the token that `bytes` starts with.
#[inline(never)]
fn scan(bytes: &[u8]) -> (Kind, usize) {
    match bytes {
        [] => (Kind::End, 0),
        [b'x' | b'X', b'\'', ..] => blob(bytes),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., ..] => word(bytes),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(bytes),
        [b'\'', ..] => quoted(bytes, Kind::String),
        [b'"' | b'`', ..] => quoted(bytes, Kind::Identifier),
        [b'[', ..] => match bytes.iter().position(|&byte| byte == b']') {
            Some(close) => (Kind::Identifier, close + 1),
            None => (Kind::Illegal, bytes.len()),
        },
        [b'?', ..] => (Kind::Parameter, run_end(bytes, 1, |byte| byte.is_ascii_digit())),
        [b':' | b'@' | b'$' | b'#', ..] => named_parameter(bytes),
        [b'-', b'>', b'>', ..] => (Kind::Arrow, 3),
        [b'-', b'>', ..] => (Kind::Arrow, 2),
        [b'=', b'=', ..] => (Kind::Equal, 2),
        [b'!', b'=', ..] | [b'<', b'>', ..] => (Kind::NotEqual, 2),
        [b'<', b'=', ..] => (Kind::LessOrEqual, 2),
        [b'<', b'<', ..] => (Kind::ShiftLeft, 2),
        [b'>', b'=', ..] => (Kind::GreaterOrEqual, 2),
        [b'>', b'>', ..] => (Kind::ShiftRight, 2),
        [b'|', b'|', ..] => (Kind::Concatenate, 2),
        [byte, ..] => (punctuation(*byte), 1),
    }
}

const fn punctuation(byte: u8) -> Kind {
    match byte {
        b'(' => Kind::LeftParen,
        b')' => Kind::RightParen,
        b',' => Kind::Comma,
        b'.' => Kind::Dot,
        b';' => Kind::Semicolon,
        b'+' => Kind::Plus,
        b'-' => Kind::Minus,
        b'*' => Kind::Star,
        b'/' => Kind::Slash,
        b'%' => Kind::Percent,
        b'=' => Kind::Equal,
        b'<' => Kind::Less,
        b'>' => Kind::Greater,
        b'&' => Kind::Ampersand,
        b'|' => Kind::Bar,
        b'~' => Kind::Tilde,
        _ => Kind::Illegal,
    }
}

/// A token in quotes, inside which a doubled quote stands for one.
fn quoted(bytes: &[u8], kind: Kind) -> (Kind, usize) {
    let quote = bytes[0];
    let mut position = 1;
    loop {
        position = run_end(bytes, position, |byte| byte != quote);
        match &bytes[position..] {
            [] => return (Kind::Illegal, position),
            [_, next, ..] if *next == quote => position += 2,
            _ => return (kind, position + 1),
        }
    }
}

#[inline(never)]
fn blob(bytes: &[u8]) -> (Kind, usize) {
    let digits_end = run_end(bytes, 2, |byte| byte.is_ascii_hexdigit());
    let close = run_end(bytes, digits_end, |byte| byte != b'\'');
    if close == bytes.len() {
        return (Kind::Illegal, close);
    }
    let valid = close == digits_end && digits_end.is_multiple_of(2);
    (if valid { Kind::Blob } else { Kind::Illegal }, close + 1)
}

#[inline(never)]
fn number(bytes: &[u8]) -> (Kind, usize) {
    let digits = run_end(bytes, 0, |byte| byte.is_ascii_digit());
    if bytes.get(digits).is_none_or(|&next| next != b'.' && !is_word_byte(next)) {
        return (Kind::Integer, digits);
    }
    let hexadecimal = matches!(bytes, [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit());
    let is_digit = |byte: u8| byte.is_ascii_digit() || (hexadecimal && byte.is_ascii_hexdigit());
    let digits_end = |start| run_end(bytes, start, |byte| is_digit(byte) || byte == b'_');
    let mut kind = Kind::Integer;
    let mut end = digits_end(if hexadecimal { 2 } else { 0 });
    if !hexadecimal {
        if bytes.get(end) == Some(&b'.') {
            (kind, end) = (Kind::Real, digits_end(end + 1));
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
            bytes[end..]
        {
            (kind, end) = (Kind::Real, digits_end(end + 2));
        }
    }
    let word_end = run_end(bytes, end, is_word_byte);
    let stray_separator = (1..end).any(|index| {
        bytes[index] == b'_'
            && !(is_digit(bytes[index - 1]) && index + 1 < end && is_digit(bytes[index + 1]))
    });
    if word_end > end || stray_separator { (Kind::Illegal, word_end) } else { (kind, end) }
}

/// `:name`, with Tcl's extensions: `::` inside the name, and a `(suffix)` after it.
#[inline(never)]
fn named_parameter(bytes: &[u8]) -> (Kind, usize) {
    let (mut position, mut named) = (1, false);
    loop {
        match &bytes[position..] {
            [byte, ..] if is_word_byte(*byte) => (position, named) = (position + 1, true),
            [b':', b':', ..] => position += 2,
            [b'(', ..] if named => {
                let end = run_end(bytes, position, |byte| byte != b')' && !is_space(byte));
                let closed = bytes.get(end) == Some(&b')');
                return if closed { (Kind::Parameter, end + 1) } else { (Kind::Illegal, end) };
            }
            _ => return (if named { Kind::Parameter } else { Kind::Illegal }, position),
        }
    }
}

/// If `text` starts with a quote, what stands inside it; otherwise all of `text`.
pub(super) fn unquote(text: &str) -> String {
    let quote = match text.as_bytes().first() {
        Some(b'[') => return text[1..].split(']').next().unwrap_or_default().to_owned(),
        Some(&quote @ (b'\'' | b'"' | b'`')) => quote,
        _ => return text.to_owned(),
    };
    let mut unquoted = String::with_capacity(text.len());
    let mut rest = &text[1..];
    while let Some(end) = rest.bytes().position(|byte| byte == quote) {
        unquoted.push_str(&rest[..end]);
        let Some(after_pair) = rest[end + 1..].strip_prefix(char::from(quote)) else { break };
        unquoted.push(char::from(quote));
        rest = after_pair;
    }
    unquoted
}
