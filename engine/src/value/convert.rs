//! A value read as another type, and CAST.

use std::borrow::Cow;

use super::number::{self, exact_integer};
use super::{Affinity, Value, ValueRef};

/// Whether SQLite trusts a real of this value to stand for it.
fn is_small(integer: &i64) -> bool {
    (-(1 << 51)..1 << 51).contains(integer)
}

impl<'a> ValueRef<'a> {
    /// Whether the value is `NULL`.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    /// The length of a string or blob; 0 for any other value.
    #[inline(always)]
    pub(crate) fn size_bytes(self) -> usize {
        if let Self::Text(bytes) | Self::Blob(bytes) = self { bytes.len() } else { 0 }
    }

    /// What `typeof` calls the value.
    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Integer(_) => "integer",
            Self::Real(_) => "real",
            Self::Text(_) => "text",
            Self::Blob(_) => "blob",
        }
    }

    /// As `CAST(value AS INTEGER)`, with 0 for NULL.
    #[inline]
    pub(crate) fn to_integer(self) -> i64 {
        match self {
            Self::Null => 0,
            Self::Integer(integer) => integer,
            Self::Real(real) => real as i64,
            Self::Text(bytes) | Self::Blob(bytes) => number::parse_integer_prefix(bytes),
        }
    }

    /// As `CAST(value AS REAL)`, with 0.0 for NULL.
    #[inline]
    pub(crate) fn to_real(self) -> f64 {
        match self {
            Self::Null => 0.0,
            Self::Integer(integer) => integer as f64,
            Self::Real(real) => real,
            Self::Text(bytes) | Self::Blob(bytes) => number::parse_prefix(bytes).real,
        }
    }

    /// The bytes of `CAST(value AS TEXT)`; none for NULL.
    #[inline]
    pub fn to_text(self) -> Cow<'a, [u8]> {
        match self {
            Self::Text(bytes) | Self::Blob(bytes) => Cow::Borrowed(bytes),
            other => {
                let mut text = Vec::new();
                other.append_text(&mut text);
                Cow::Owned(text)
            }
        }
    }

    /// Appends the bytes of [`Self::to_text`].
    pub(crate) fn append_text(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Integer(integer) => number::append_integer(integer, out),
            Self::Real(real) => number::append_real(real, out),
            Self::Text(bytes) | Self::Blob(bytes) => out.extend_from_slice(bytes),
        }
    }

    /// The value as a condition; `None` for NULL.
    #[inline]
    pub(crate) fn to_truth(self) -> Option<bool> {
        match self {
            Self::Null => None,
            Self::Integer(integer) => Some(integer != 0),
            other => Some(other.to_real() != 0.0),
        }
    }

    /// The number that arithmetic takes the value for: text and blobs count by their prefix.
    #[inline]
    pub(crate) fn to_number(self) -> ValueRef<'static> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Integer(integer) => ValueRef::Integer(integer),
            Self::Real(real) => ValueRef::Real(real),
            Self::Text(bytes) | Self::Blob(bytes) => {
                let prefix = number::parse_prefix(bytes);
                let integer = prefix.integer.filter(|_| !prefix.ends_at_nul);
                integer.map_or(ValueRef::Real(prefix.real), ValueRef::Integer)
            }
        }
    }

    /// Text that is one well-formed number, as that number (`'2.0'` is a real); any other value
    /// as it is. This is `sqlite3_value_numeric_type`.
    #[inline]
    pub(crate) fn number_if_well_formed(self) -> Self {
        let Self::Text(text) = self else { return self };
        match number::parse_prefix(text) {
            prefix if !prefix.is_whole_text => self,
            prefix => {
                let integer = prefix.integer.filter(|it| !prefix.ends_at_nul || is_small(it));
                integer.map_or(Self::Real(prefix.real), Self::Integer)
            }
        }
    }

    /// The integer that the value is without loss, as a rowid or a LIMIT must be.
    #[inline]
    pub(crate) fn to_exact_integer(self) -> Option<i64> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Real(real) => exact_integer(real),
            _ => match self.with_numeric_affinity() {
                Self::Integer(integer) => Some(integer),
                _ => None,
            },
        }
    }

    /// `CAST(value AS type)`, for a type of the given affinity.
    pub(crate) fn cast(self, affinity: Affinity) -> Value {
        match (self, affinity) {
            (Self::Null, _) => Value::Null,
            (_, Affinity::Blob) => Value::Blob(self.to_text().into_owned()),
            (_, Affinity::Text) => Value::Text(self.to_text().into_owned()),
            (_, Affinity::Integer) => Value::Integer(self.to_integer()),
            (_, Affinity::Real) => Value::Real(self.to_real()),
            (Self::Integer(_) | Self::Real(_), Affinity::Numeric) => self.into(),
            (Self::Text(bytes) | Self::Blob(bytes), Affinity::Numeric) => {
                let number::Prefix { real, integer, .. } = number::parse_prefix(bytes);
                let integer = integer.or_else(|| exact_integer(real).filter(is_small));
                integer.map_or(Value::Real(real), Value::Integer)
            }
        }
    }
}
