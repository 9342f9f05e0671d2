//! The arguments of one call.

use std::borrow::Cow;

use crate::function::json::element::malformed;
use crate::function::json::text::parse;
use crate::function::json::value::{Input, text_of};
use crate::limits::LengthLimit;
use crate::value::TextEncoding;
use crate::{Result, ValueRef};

/// The text that was parsed last, and its JSONB. A statement often takes several values from one
/// document, and then parses it once.
#[derive(Default)]
pub(crate) struct ParseCache {
    /// Empty if there is none.
    text: Vec<u8>,
    document: Vec<u8>,
}

impl ParseCache {
    fn parsed(&mut self, text: &[u8]) -> Result<&[u8]> {
        if self.text != text || text.is_empty() {
            self.text.clear();
            self.document.clear();
            parse(text, &mut self.document).map_err(|_| malformed())?;
            self.text.extend_from_slice(text);
        }
        Ok(&self.document)
    }
}

pub(crate) struct JsonCall<'a> {
    pub(super) arguments: &'a [ValueRef<'a>],
    /// For each argument, whether it has the subtype. Those past the end haven't.
    subtypes: &'a [bool],
    pub(super) limit: LengthLimit,
    pub(super) encoding: TextEncoding,
    cache: &'a mut ParseCache,
    pub(super) has_found_container: bool,
}

impl<'a> JsonCall<'a> {
    pub(crate) fn new(
        (arguments, subtypes): (&'a [ValueRef<'a>], &'a [bool]),
        limit: LengthLimit,
        encoding: TextEncoding,
        cache: &'a mut ParseCache,
    ) -> Self {
        Self { arguments, subtypes, limit, encoding, cache, has_found_container: false }
    }

    pub(super) fn is_json(&self, position: usize) -> bool {
        self.subtypes.get(position) == Some(&true)
    }

    /// A missing argument counts as NULL.
    pub(super) fn input(&self, position: usize) -> Input<'a> {
        Input::of(self.arguments.get(position).copied().unwrap_or(ValueRef::Null), self.encoding)
    }

    /// The first argument as JSONB, unless it is NULL.
    pub(super) fn document(&mut self) -> Result<Option<&[u8]>> {
        match self.input(0) {
            Input::Null => Ok(None),
            Input::Binary(document) => Ok(Some(document)),
            Input::Text(text) => self.cache.parsed(&text).map(Some),
        }
    }

    /// `None` for NULL, and `usual` if the argument is left out.
    pub(super) fn text(&self, position: usize, usual: &'static str) -> Option<Cow<'a, [u8]>> {
        let argument = self.arguments.get(position).copied();
        text_of(argument.unwrap_or(ValueRef::Text(usual.as_bytes())), self.encoding)
    }
}
