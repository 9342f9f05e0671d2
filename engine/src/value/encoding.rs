//! The encodings in which a file stores text.
//!
//! Inside the engine text is always UTF-8. A file's encoding still shows wherever SQL looks at the
//! bytes of text: in the order of BINARY, and where text is taken for a blob or a blob for text.

use std::borrow::Cow;

use super::{Value, ValueRef};

/// How a file stores text, by its number in the header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum TextEncoding {
    #[default]
    Utf8 = 1,
    Utf16Le,
    Utf16Be,
}

impl TextEncoding {
    pub(crate) fn numbered(number: u32) -> Self {
        match number & 3 {
            2 => Self::Utf16Le,
            3 => Self::Utf16Be,
            _ => Self::Utf8,
        }
    }

    /// What `text` reads back as, once it has been stored. Only malformed text changes.
    pub(crate) fn as_stored(self, text: &[u8]) -> Cow<'_, [u8]> {
        if self == Self::Utf8 || str::from_utf8(text).is_ok() {
            return text.into();
        }
        self.decode(&self.encode(text)).into_owned().into()
    }

    /// Makes a function's result what it is once SQLite has put it into this encoding, which it does
    /// at once. Half a character or half a surrogate pair doesn't get through.
    #[inline]
    pub(crate) fn take_result(self, result: &mut Value) {
        if self != Self::Utf8
            && let Value::Text(text) = result
            && str::from_utf8(text).is_err()
        {
            let characters = code_points(text)
                .map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER));
            *text = String::from_iter(characters).into_bytes();
        }
    }

    /// The bytes that stand for `text` in a file.
    pub(crate) fn encode(self, text: &[u8]) -> Cow<'_, [u8]> {
        if self == Self::Utf8 { text.into() } else { self.utf16_bytes(text).collect() }
    }

    pub(crate) fn encoded_length(self, text: &[u8]) -> usize {
        if self == Self::Utf8 { text.len() } else { 2 * code_units(text).count() }
    }

    /// `||`, which joins stored bytes: a blob of odd length shifts all that follows it.
    #[cold]
    pub(crate) fn concatenate(self, parts: [ValueRef<'_>; 2]) -> Value {
        let stored = parts.map(|part| match part {
            ValueRef::Blob(blob) => Cow::Borrowed(blob),
            other => self.encode(&other.to_text()).into_owned().into(),
        });
        Value::Text(self.decode(&stored.concat()).into_owned())
    }

    pub(super) fn utf16_bytes(self, text: &[u8]) -> impl Iterator<Item = u8> {
        let bytes = if self == Self::Utf16Be { u16::to_be_bytes } else { u16::to_le_bytes };
        code_units(text).flat_map(bytes)
    }

    /// The reverse of [`Self::encode`]. Half of a surrogate pair is kept, in UTF-8's layout, so that
    /// keys which differ in the file still differ.
    pub(crate) fn decode(self, stored: &[u8]) -> Cow<'_, [u8]> {
        let unit = match self {
            Self::Utf8 => return stored.into(),
            Self::Utf16Le => u16::from_le_bytes,
            Self::Utf16Be => u16::from_be_bytes,
        };
        let mut text = Vec::with_capacity(stored.len() / 2);
        for character in char::decode_utf16(stored.as_chunks().0.iter().copied().map(unit)) {
            let code = character.map_or_else(|half| half.unpaired_surrogate().into(), u32::from);
            append_code_point(code, &mut text);
        }
        text.into()
    }
}

/// What isn't a character becomes U+FFFD.
fn code_points(mut text: &[u8]) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let first = *text.split_off_first()?;
        if first < 0xC0 {
            return Some(first.into());
        }
        let mut code = u32::from(first) & (0xFF >> (first.leading_ones() + 1));
        while let [next @ 0x80..0xC0, rest @ ..] = text {
            (code, text) = (code << 6 | u32::from(next & 0x3F), rest);
        }
        Some(if matches!(code, 0x80..=0x10FFFF) {
            code
        } else {
            char::REPLACEMENT_CHARACTER.into()
        })
    })
}

fn code_units(text: &[u8]) -> impl Iterator<Item = u16> {
    code_points(text)
        .flat_map(|code| match code.checked_sub(0x10000) {
            None => [Some(code as u16), None],
            Some(high) => {
                [Some(0xD800 | (high >> 10) as u16), Some(0xDC00 | (high & 0x3FF) as u16)]
            }
        })
        .flatten()
}

/// Appends a code point in UTF-8's layout, even if it is a surrogate or too large.
pub(crate) fn append_code_point(code: u32, out: &mut Vec<u8>) {
    let (leading, continuations) = match code {
        ..0x80 => (code, 0),
        0x80..0x800 => (0xC0 | code >> 6, 1),
        0x800..0x10000 => (0xE0 | code >> 12, 2),
        _ => (0xF0 | (code >> 18 & 0x07), 3),
    };
    out.push(leading as u8);
    out.extend((0..continuations).rev().map(|index| 0x80 | (code >> (6 * index) & 0x3F) as u8));
}
