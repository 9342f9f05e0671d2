//! UTF-16 files: records are turned into UTF-8 as they leave a tree, and back as they enter one.

use std::borrow::Cow;
use std::cmp::Ordering;

use smallvec::SmallVec;

use super::pager::Pager;
use super::record::{self, Fields, KeyOrder};
use crate::value::TextEncoding;
use crate::{Result, ValueRef};

pub(super) fn record_to_utf8(record: &[u8], encoding: TextEncoding) -> Result<Vec<u8>> {
    convert(record, |text| encoding.decode(text))
}

#[cold]
fn record_from_utf8(record: &[u8], encoding: TextEncoding) -> Result<Vec<u8>> {
    convert(record, |text| encoding.encode(text))
}

fn convert(record: &[u8], convert_text: impl Fn(&[u8]) -> Cow<'_, [u8]>) -> Result<Vec<u8>> {
    let mut fields = SmallVec::<[_; 8]>::new();
    for field in Fields::new(record)? {
        let field = field?;
        let text = if let ValueRef::Text(text) = field { Some(convert_text(text)) } else { None };
        fields.push((field, text));
    }
    let values = fields.iter().map(|(field, text)| text.as_deref().map_or(*field, ValueRef::Text));
    let mut converted = Vec::with_capacity(record.len());
    record::reserve(values.clone(), &mut converted)?;
    record::encode(values, &mut converted);
    Ok(converted)
}

/// Where a stored record stands relative to a key, which counts as what it would read back as.
#[cold]
pub(super) fn compare_with_key(
    order: &KeyOrder,
    record: &[u8],
    key: &[ValueRef<'_>],
    encoding: TextEncoding,
) -> Result<Ordering> {
    for (position, (field, &wanted)) in Fields::new(record)?.zip(key).enumerate() {
        let ordering = match (field?, wanted) {
            (ValueRef::Text(stored), ValueRef::Text(wanted)) => {
                let (stored, wanted) = (encoding.decode(stored), encoding.as_stored(wanted));
                order.compare_field(position, ValueRef::Text(&stored), ValueRef::Text(&wanted))
            }
            (field, _) => order.compare_field(position, field, wanted),
        };
        if ordering.is_ne() {
            return Ok(ordering);
        }
    }
    Ok(Ordering::Equal)
}

impl Pager {
    /// The record in the file's encoding, unless it is in that already.
    #[inline(always)]
    pub(super) fn record_to_store(&self, record: &[u8]) -> Result<Option<Vec<u8>>> {
        match self.text_encoding() {
            TextEncoding::Utf8 => Ok(None),
            encoding => record_from_utf8(record, encoding).map(Some),
        }
    }
}
