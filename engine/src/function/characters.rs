//! Text as characters. Text needn't be valid UTF-8, so these say what SQLite makes of any bytes.

use crate::ValueRef;
use std::borrow::Cow;

const REPLACEMENT: u32 = char::REPLACEMENT_CHARACTER as u32;

/// The value's text up to its first NUL, which is where most of SQLite's functions stop.
pub fn text_before_nul(value: ValueRef<'_>) -> Cow<'_, [u8]> {
    match value.to_text() {
        Cow::Borrowed(text) if text.contains(&0) => {
            text.split(|&byte| byte == 0).next().unwrap_or_default().into()
        }
        // The rest includes numbers, whose text has no NUL.
        text => text,
    }
}

pub fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The length of the first character: a leading byte takes all the continuation bytes after it.
fn first_length(text: &[u8]) -> usize {
    match text {
        [] => 0,
        [0xC0..=0xFF, rest @ ..] => {
            1 + rest.iter().take_while(|&&byte| is_continuation(byte)).count()
        }
        _ => 1,
    }
}

/// The bytes of each character.
pub fn characters(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        text.split_off(..first_length(text)).filter(|first| !first.is_empty())
    })
}

pub fn count(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { characters(text).count() }
}

/// Where each character starts for `length` and `substr`, to which a run of stray continuation
/// bytes is one character.
pub fn starts(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len()).filter(|&at| at == 0 || !is_continuation(text[at]) || text[at - 1].is_ascii())
}

/// The first `count` characters, or all if there are fewer.
pub fn prefix(text: &[u8], count: usize) -> &[u8] {
    &text[..starts(text).nth(count).unwrap_or(text.len())]
}

/// Takes the first character off `text`, and returns its code point.
#[inline]
pub fn take_code_point(text: &mut &[u8]) -> Option<u32> {
    let (&first, rest) = text.split_first()?;
    if first < 0xC0 {
        *text = rest;
        return Some(first.into());
    }
    let character = text.split_off(..first_length(text))?;
    let leading = u32::from(first) & (0xFF >> (first.leading_ones() + 1));
    let code = character[1..].iter().fold(leading, |code, byte| code << 6 | u32::from(byte & 0x3F));
    let invalid = matches!(code, ..0x80 | 0xD800..=0xDFFF);
    Some(if invalid { REPLACEMENT } else { code })
}
