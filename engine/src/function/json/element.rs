//! The layout of JSONB.
//!
//! An element is a header and a payload. The low half of the first byte is its [`Kind`]. The high
//! half is the payload's size, up to 11; 12 to 15 say that the size follows in 1, 2, 4 or 8 bytes.
//! A number's or string's payload is its text, as it was written. An array's is its elements, and
//! an object's is labels and values in turn.

use std::ops::Range;

use crate::{Error, Result};

/// Arrays and objects inside one another, and steps in a path.
pub(super) const MAX_DEPTH: usize = 1000;

#[cold]
pub(super) fn malformed() -> Error {
    Error::sql("malformed JSON")
}

#[cold]
pub(super) fn too_deep() -> Error {
    Error::sql("JSON nested too deep")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Null,
    True,
    False,
    Integer,
    /// JSON5's hexadecimal.
    HexInteger,
    Real,
    /// With no digit on one side of its point.
    Real5,
    /// Has nothing that needs an escape.
    Text,
    /// Has escapes of JSON.
    EscapedText,
    /// Has escapes of JSON5, or characters that only JSON5 leaves without.
    Text5,
    /// Has no escapes, but may need them.
    RawText,
    Array,
    Object,
    Reserved,
}

impl Kind {
    #[inline]
    pub(super) fn of(byte: u8) -> Self {
        use Kind::*;
        const KINDS: [Kind; 16] = [
            Null,
            True,
            False,
            Integer,
            HexInteger,
            Real,
            Real5,
            Text,
            EscapedText,
            Text5,
            RawText,
            Array,
            Object,
            Reserved,
            Reserved,
            Reserved,
        ];
        KINDS[usize::from(byte & 0xF)]
    }

    pub(super) fn is_text(self) -> bool {
        (Self::Text..=Self::RawText).contains(&self)
    }

    pub(super) fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Object)
    }

    /// Whether it is `null`, `true` or `false`, which have no payload.
    pub(super) fn is_word(self) -> bool {
        self <= Self::False
    }

    /// As `json_type` gives it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::True => "true",
            Self::False => "false",
            Self::Integer | Self::HexInteger => "integer",
            Self::Real | Self::Real5 => "real",
            Self::Text | Self::EscapedText | Self::Text5 | Self::RawText => "text",
            Self::Array => "array",
            Self::Object => "object",
            Self::Reserved => "",
        }
    }
}

/// The place of one element in a document.
#[derive(Clone, Copy, Debug)]
pub(super) struct Element {
    pub kind: Kind,
    pub start: usize,
    pub payload_start: usize,
    pub end: usize,
}

impl Element {
    /// The element at `start`, if all of it lies within `bytes`.
    #[inline]
    pub(super) fn at(bytes: &[u8], start: usize) -> Option<Self> {
        let first = *bytes.get(start)?;
        let (payload_start, size) = match first >> 4 {
            size @ ..12 => (start + 1, usize::from(size)),
            code => {
                let digits = bytes.get(start + 1..start + 1 + (1 << (code - 12)))?;
                let size = digits.iter().fold(0, |size, &digit| size << 8 | u64::from(digit));
                (start + 1 + digits.len(), usize::try_from(size).ok()?)
            }
        };
        let end = payload_start.checked_add(size).filter(|&end| end <= bytes.len())?;
        Some(Self { kind: Kind::of(first), start, payload_start, end })
    }

    pub(super) fn root(document: &[u8]) -> Result<Self> {
        Self::at(document, 0).ok_or_else(malformed)
    }

    /// The element at `start`, which is inside this one.
    #[inline]
    pub(super) fn child_at(self, document: &[u8], start: usize) -> Result<Self> {
        Self::at(&document[..self.end], start).ok_or_else(malformed)
    }

    /// The label at `start`, which is inside this object, and its value.
    #[inline]
    pub(super) fn member_at(self, document: &[u8], start: usize) -> Result<(Self, Self)> {
        let label = self.child_at(document, start)?;
        let value = self.child_at(document, label.end)?;
        let is_sound = label.kind.is_text() && value.kind != Kind::Reserved;
        if is_sound { Ok((label, value)) } else { Err(malformed()) }
    }

    /// The members of an object. An error is the last item.
    pub(super) fn members(self, document: &[u8]) -> impl Iterator<Item = Result<(Self, Self)>> {
        let mut next = self.payload_start;
        std::iter::from_fn(move || {
            let member = (next < self.end).then(|| self.member_at(document, next))?;
            next = member.as_ref().map_or(self.end, |(_, value)| value.end);
            Some(member)
        })
    }

    /// The elements of an array. An error is the last item.
    pub(super) fn children(self, document: &[u8]) -> impl Iterator<Item = Result<Self>> {
        let mut next = self.payload_start;
        std::iter::from_fn(move || {
            let child = (next < self.end).then(|| self.child_at(document, next))?;
            next = child.as_ref().map_or(self.end, |child| child.end);
            Some(child)
        })
    }

    pub(super) fn span(self) -> Range<usize> {
        self.start..self.end
    }

    pub(super) fn header_span(self) -> Range<usize> {
        self.start..self.payload_start
    }

    pub(super) fn payload_size(self) -> usize {
        self.end - self.payload_start
    }

    #[inline]
    pub(super) fn payload(self, document: &[u8]) -> &[u8] {
        &document[self.payload_start..self.end]
    }
}

pub(super) struct Header {
    bytes: [u8; 9],
    length: usize,
}

impl Header {
    /// The shortest for a payload of that size.
    #[inline]
    pub(super) fn new(kind: Kind, size: usize) -> Self {
        let length = match size {
            ..12 => 1,
            12..0x100 => 2,
            0x100..0x1_0000 => 3,
            _ if u32::try_from(size).is_ok() => 5,
            _ => 9,
        };
        Self::of_length(kind, size, length).expect("these are the lengths that a header has")
    }

    /// One of just that length, if there is such. It must be no shorter than the shortest.
    #[inline]
    pub(super) fn of_length(kind: Kind, size: usize, length: usize) -> Option<Self> {
        let code = match length {
            1 => size as u8,
            2 => 12,
            3 => 13,
            5 => 14,
            9 => 15,
            _ => return None,
        };
        let mut bytes = [code << 4 | kind as u8; 9];
        bytes[1..]
            .copy_from_slice(&(size as u64).wrapping_shl(8 * (9 - length) as u32).to_be_bytes());
        Some(Self { bytes, length })
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

#[inline]
pub(super) fn append_element(kind: Kind, payload: &[u8], out: &mut Vec<u8>) {
    match payload.len() {
        size @ ..12 => out.push((size as u8) << 4 | kind as u8),
        size => out.extend_from_slice(Header::new(kind, size).bytes()),
    }
    out.extend_from_slice(payload);
}

/// Puts `bytes` in the place of a range.
pub(super) fn splice(document: &mut Vec<u8>, range: Range<usize>, bytes: &[u8]) {
    let (old_length, end) = (document.len(), range.start + bytes.len());
    if end != range.end {
        let new_length = old_length - range.len() + bytes.len();
        document.resize(old_length.max(new_length), 0);
        document.copy_within(range.end..old_length, end);
        document.truncate(new_length);
    }
    document[range.start..end].copy_from_slice(bytes);
}
