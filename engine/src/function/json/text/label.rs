//! When two labels of an object are the same.

use std::borrow::Cow;

use super::escape::unescaped;
use crate::function::json::element::Kind;

pub(crate) struct Label<'a> {
    text: Cow<'a, [u8]>,
    may_have_escapes: bool,
}

impl<'a> Label<'a> {
    /// A backslash that begins no escape makes it differ from any sound label.
    #[inline]
    pub(crate) fn new(kind: Kind, payload: &'a [u8]) -> Self {
        let may_have_escapes = !matches!(kind, Kind::Text | Kind::RawText);
        Self { text: unescaped(kind, payload, b"\xff"), may_have_escapes }
    }

    /// What stands before any NUL. Labels that are the same agree in it.
    pub(crate) fn stem(&self) -> &[u8] {
        self.text.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// As in SQLite, a NUL ends both if either may have escapes.
    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        match self.may_have_escapes || other.may_have_escapes {
            true => self.stem() == other.stem(),
            false => self.text == other.text,
        }
    }
}
