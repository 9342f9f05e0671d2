//! `{:?}` for values, with text shown as text and not as a list of bytes.

use std::fmt;

use super::{Value, ValueRef};

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(out)
    }
}

impl fmt::Debug for ValueRef<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("Null"),
            Self::Integer(integer) => write!(out, "Integer({integer})"),
            Self::Real(real) => write!(out, "Real({real:?})"),
            Self::Text(bytes) => match std::str::from_utf8(bytes) {
                Ok(text) => write!(out, "Text({text:?})"),
                Err(_) => write!(out, "Text(b\"{}\")", bytes.escape_ascii()),
            },
            Self::Blob(bytes) => write!(out, "Blob({bytes:?})"),
        }
    }
}
