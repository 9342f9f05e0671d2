//! The order of values: NULL, then numbers, then text by a collation, then blobs.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::{TextEncoding, ValueRef, key, registered};

/// A way to compare text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Collation {
    /// Byte by byte.
    #[default]
    Binary,
    /// Ignoring the case of ASCII letters.
    NoCase,
    /// Ignoring trailing spaces.
    RTrim,
    /// What BINARY comes to in a UTF-16 file: by the bytes that the file has.
    Utf16Le,
    Utf16Be,
    /// An embedder's, by its number.
    Registered(u32),
    /// For [keys](key) that are stored as text.
    Key,
    /// One that the connection lacks, by a hash of its name. No plan compares by it.
    Unknown(u32),
}

impl Collation {
    /// The built-in collation of that name, in any case.
    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Binary, Self::NoCase, Self::RTrim]
            .into_iter()
            .find(|collation| collation.name().eq_ignore_ascii_case(name))
    }

    /// The order that it stands for in a file. NOCASE and RTRIM compare UTF-8 in any.
    pub(crate) fn in_file(self, encoding: TextEncoding) -> Self {
        match (self, encoding) {
            (Self::Binary, TextEncoding::Utf16Le) => Self::Utf16Le,
            (Self::Binary, TextEncoding::Utf16Be) => Self::Utf16Be,
            _ => self,
        }
    }

    pub(crate) fn unknown(name: &str) -> Self {
        Self::Unknown(FixedState::default().hash_one(name.to_ascii_lowercase()) as u32)
    }

    pub(crate) fn is_unknown(self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    /// Whether only the same texts are equal under it.
    pub(crate) fn is_binary(self) -> bool {
        matches!(self, Self::Binary | Self::Utf16Le | Self::Utf16Be)
    }

    pub(crate) fn is_registered(self) -> bool {
        matches!(self, Self::Registered(_))
    }

    /// For a built-in one.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::NoCase => "NOCASE",
            Self::RTrim => "RTRIM",
            _ => "BINARY",
        }
    }

    #[inline]
    pub(crate) fn compare(self, left: &[u8], right: &[u8]) -> Ordering {
        match self {
            Self::Binary | Self::Unknown(_) => left.cmp(right),
            Self::NoCase => compare_ignoring_case(left, right),
            Self::RTrim => without_trailing_spaces(left).cmp(without_trailing_spaces(right)),
            Self::Utf16Le => compare_utf16(left, right, TextEncoding::Utf16Le),
            Self::Utf16Be => compare_utf16(left, right, TextEncoding::Utf16Be),
            Self::Registered(number) => registered::compare(number, left, right),
            Self::Key => key::compare(left, right),
        }
    }

    /// Appends bytes that are the same for two texts exactly if this collation finds them equal.
    /// A registered one has no such form, and gets the text itself.
    pub(super) fn append_canonical(self, text: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Binary | Self::Registered(_) | Self::Key | Self::Unknown(_) => {
                out.extend_from_slice(text)
            }
            Self::NoCase => {
                let end = out.len() + text.len();
                out.extend(text.iter().take_while(|&&byte| byte != 0).map(u8::to_ascii_lowercase));
                out.resize(end, 0);
            }
            Self::RTrim => out.extend_from_slice(without_trailing_spaces(text)),
            Self::Utf16Le => out.extend_from_slice(&TextEncoding::Utf16Le.encode(text)),
            Self::Utf16Be => out.extend_from_slice(&TextEncoding::Utf16Be.encode(text)),
        }
    }
}

/// Like SQLite, looks no further than a NUL that both texts share, and then goes by length.
fn compare_ignoring_case(left: &[u8], right: &[u8]) -> Ordering {
    for (a, b) in left.iter().zip(right) {
        match a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase()) {
            Ordering::Equal if *a == 0 => break,
            Ordering::Equal => {}
            unequal => return unequal,
        }
    }
    left.len().cmp(&right.len())
}

#[cold]
fn compare_utf16(left: &[u8], right: &[u8], encoding: TextEncoding) -> Ordering {
    encoding.utf16_bytes(left).cmp(encoding.utf16_bytes(right))
}

fn without_trailing_spaces(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}

/// Orders two values as an index or ORDER BY does: no affinity is applied, and NULL equals NULL.
#[inline(always)]
pub(crate) fn compare(left: ValueRef<'_>, right: ValueRef<'_>, collation: Collation) -> Ordering {
    match (left, right) {
        (ValueRef::Integer(a), ValueRef::Integer(b)) => a.cmp(&b),
        (ValueRef::Text(a), ValueRef::Text(b)) if collation == Collation::Binary => {
            compare_bytes(a, b)
        }
        _ => compare_any(left, right, collation),
    }
}

/// The first eight bytes mostly decide, and take no call to compare.
#[inline(always)]
pub(crate) fn compare_bytes(left: &[u8], right: &[u8]) -> Ordering {
    match (left.first_chunk(), right.first_chunk()) {
        (Some(&a), Some(&b)) if a != b => u64::from_be_bytes(a).cmp(&u64::from_be_bytes(b)),
        _ => left.cmp(right),
    }
}

fn compare_any(left: ValueRef<'_>, right: ValueRef<'_>, collation: Collation) -> Ordering {
    use ValueRef::{Blob, Integer, Real, Text};
    match (left, right) {
        (Integer(a), Integer(b)) => a.cmp(&b),
        (Text(a), Text(b)) => collation.compare(a, b),
        (Real(a), Real(b)) => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
        (Integer(a), Real(b)) => compare_integer_with_real(a, b),
        (Real(a), Integer(b)) => compare_integer_with_real(b, a).reverse(),
        (Blob(a), Blob(b)) => a.cmp(b),
        _ => class_rank(left).cmp(&class_rank(right)),
    }
}

fn class_rank(value: ValueRef<'_>) -> u8 {
    match value {
        ValueRef::Null => 0,
        ValueRef::Integer(_) | ValueRef::Real(_) => 1,
        ValueRef::Text(_) => 2,
        ValueRef::Blob(_) => 3,
    }
}

/// Exact, although neither type can hold all of the other's values.
#[inline]
pub(super) fn compare_integer_with_real(integer: i64, real: f64) -> Ordering {
    match (integer as f64).partial_cmp(&real) {
        Some(Ordering::Equal) => i128::from(integer).cmp(&(real as i128)),
        unequal => unequal.unwrap_or(Ordering::Greater),
    }
}
