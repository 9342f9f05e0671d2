//! Reading UTF-16 files: records are turned into UTF-8 as they leave a tree.

use super::record;
use crate::value::TextEncoding;
use crate::{Result, Value};

pub(super) fn record_to_utf8(record: &[u8], encoding: TextEncoding) -> Result<Vec<u8>> {
    let mut values = record::decode(record)?;
    for value in &mut values {
        if let Value::Text(text) = value {
            *text = encoding.decode(text).into_owned();
        }
    }
    let mut converted = Vec::new();
    record::encode(values.iter().map(Value::as_ref), &mut converted);
    Ok(converted)
}
