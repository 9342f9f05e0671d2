//! SQL values: SQLite's five storage classes, and its rules for comparing and converting them.

mod affinity;
pub(crate) mod arithmetic;
mod convert;
mod debug;
mod encoding;
pub(crate) mod key;
pub(crate) mod number;
mod order;
#[cfg(test)]
pub(crate) mod properties;
mod registered;
mod rule;

pub(crate) use affinity::Affinity;
pub(crate) use encoding::{TextEncoding, append_code_point};
pub(crate) use order::{Collation, compare, compare_bytes};
pub(crate) use registered::RegisteredCollations;
pub(crate) use rule::Rule;

/// An SQL value.
///
/// `==` compares type and content, so `1` differs from `1.0`. SQL's own comparison is elsewhere.
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    /// `NULL`.
    #[default]
    Null,
    /// A 64-bit integer.
    Integer(i64),
    /// A floating-point number; never NaN.
    Real(f64),
    /// Text. It is UTF-8 as a rule, but like SQLite the engine keeps whatever bytes it is given.
    Text(Vec<u8>),
    /// Bytes.
    Blob(Vec<u8>),
}

/// A [`Value`] that borrows its bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueRef<'a> {
    /// `NULL`.
    Null,
    /// A 64-bit integer.
    Integer(i64),
    /// A floating-point number; never NaN.
    Real(f64),
    /// Text, UTF-8 as a rule.
    Text(&'a [u8]),
    /// Bytes.
    Blob(&'a [u8]),
}

impl Value {
    /// Borrows the value.
    #[inline]
    pub fn as_ref(&self) -> ValueRef<'_> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Integer(integer) => ValueRef::Integer(*integer),
            Self::Real(real) => ValueRef::Real(*real),
            Self::Text(text) => ValueRef::Text(text),
            Self::Blob(blob) => ValueRef::Blob(blob),
        }
    }

    /// Whether the value is `NULL`.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The length of a string or blob; 0 for any other value.
    #[inline(always)]
    pub(crate) fn size_bytes(&self) -> usize {
        self.as_ref().size_bytes()
    }

    /// A real, or `NULL` in place of NaN.
    #[inline]
    pub(crate) fn real(real: f64) -> Self {
        if real.is_nan() { Self::Null } else { Self::Real(real) }
    }

    /// Overwrites the value with a copy of `source`, reusing its buffer.
    #[inline(always)]
    pub(crate) fn assign(&mut self, source: ValueRef<'_>) {
        match source {
            ValueRef::Integer(integer) => match self {
                Self::Integer(held) => *held = integer,
                _ => self.assign_other(ValueRef::Integer(integer)),
            },
            ValueRef::Real(real) => match self {
                Self::Real(held) => *held = real,
                _ => self.assign_other(ValueRef::Real(real)),
            },
            ValueRef::Text(bytes) => match self {
                Self::Text(held) => {
                    held.clear();
                    held.extend_from_slice(bytes);
                }
                _ => self.assign_other(ValueRef::Text(bytes)),
            },
            ValueRef::Null if self.is_null() => {}
            ValueRef::Null => self.assign_other(ValueRef::Null),
            ValueRef::Blob(bytes) => self.assign_other(ValueRef::Blob(bytes)),
        }
    }

    #[inline(never)]
    fn assign_other(&mut self, source: ValueRef<'_>) {
        match (&mut *self, source) {
            (Self::Blob(held), ValueRef::Blob(bytes)) => bytes.clone_into(held),
            _ => *self = source.into(),
        }
    }
}

impl From<ValueRef<'_>> for Value {
    #[inline]
    fn from(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(integer) => Self::Integer(integer),
            ValueRef::Real(real) => Self::Real(real),
            ValueRef::Text(text) => Self::Text(text.to_vec()),
            ValueRef::Blob(blob) => Self::Blob(blob.to_vec()),
        }
    }
}
