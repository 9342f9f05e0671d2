//! How a record says which row it is about: by the log's `id`, and by the row's primary key.

use super::{Image, image};
use crate::Value;
use crate::catalog::{ROWID_NAMES, Table};

/// The key itself, or for a key of several columns the text of an SQL row value: `(1,'a')`.
pub(crate) fn row_id(key: &[usize], row: &[Value]) -> Value {
    if let [place] = key {
        return row[*place].clone();
    }
    let mut text = Vec::new();
    for &place in key {
        text.push(if text.is_empty() { b'(' } else { b',' });
        append_literal(&row[place], &mut text);
    }
    text.push(b')');
    Value::Text(text)
}

/// The positions of the declared primary key's columns, in its order.
pub(crate) fn primary_key_places(table: &Table) -> Vec<usize> {
    match table.primary_key() {
        Some(index) => index.key().iter().filter_map(|field| field.column()).collect(),
        None => table.rowid_alias.into_iter().collect(),
    }
}

/// A name for the table's rowid, if it has one that no column holds.
pub(crate) fn hidden_rowid(table: &Table) -> Option<&'static str> {
    let is_hidden = !table.without_rowid && table.rowid_alias.is_none();
    ROWID_NAMES.into_iter().find(|name| is_hidden && table.column_position(name).is_none())
}

/// The primary key of the row that a record is about, or its rowid if the table declares none.
/// `None` if the record doesn't hold it, or doesn't fit the table as it is now.
pub(crate) fn primary_key(table: &Table, id: &Value, image: Option<&Image>) -> Option<Image> {
    if !table.without_rowid && !matches!(id, Value::Integer(_)) {
        return None;
    }
    let places = primary_key_places(table);
    let names = places.iter().map(|&place| table.columns[place].name.as_str());
    let values = match (image, places.len()) {
        (_, 0) => return Some(Image::from_iter([(hidden_rowid(table)?, id.clone())])),
        (Some(image), _) => names.clone().map(|name| image.get(name).cloned()).collect(),
        (None, _) if !table.without_rowid && table.rowid_alias.is_none() => None,
        (None, 1) => Some(vec![id.clone()]),
        (None, count) => parse_row_value(id).filter(|values| values.len() == count),
    };
    Some(names.zip(values?).collect())
}

fn append_literal(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend(b"NULL"),
        Value::Real(f64::INFINITY) => out.extend(b"9.0e+999"),
        Value::Real(f64::NEG_INFINITY) => out.extend(b"-9.0e+999"),
        Value::Integer(_) | Value::Real(_) => value.as_ref().append_text(out),
        Value::Text(text) => {
            out.push(b'\'');
            for &byte in text {
                out.extend(std::iter::repeat_n(byte, if byte == b'\'' { 2 } else { 1 }));
            }
            out.push(b'\'');
        }
        Value::Blob(blob) => {
            out.extend(b"X'");
            blob.iter().for_each(|byte| out.extend(format!("{byte:02X}").bytes()));
            out.push(b'\'');
        }
    }
}

/// Reads what [`row_id`] writes for a key of several columns.
fn parse_row_value(id: &Value) -> Option<Vec<Value>> {
    let Value::Text(text) = id else { return None };
    let mut is_quoted = false;
    let literals = text.strip_prefix(b"(")?.strip_suffix(b")")?.split(|&byte| {
        is_quoted ^= byte == b'\'';
        byte == b',' && !is_quoted
    });
    literals.map(parse_literal).collect()
}

fn parse_literal(literal: &[u8]) -> Option<Value> {
    match literal {
        b"NULL" => Some(Value::Null),
        [b'X', b'\'', digits @ .., b'\''] => image::parse_hex(digits).map(Value::Blob),
        [b'\'', text @ .., b'\''] => {
            let pieces: Vec<_> = text.split(|&byte| byte == b'\'').step_by(2).collect();
            Some(Value::Text(pieces.join(&b'\'')))
        }
        number => image::parse_number(str::from_utf8(number).ok()?),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::change::image::tests::any_value;
    use crate::value::properties::seeded;

    proptest! {
        #![proptest_config(seeded(1024))]

        #[test]
        fn a_key_of_several_columns_reads_back(
            mut key in prop::collection::vec(any_value(), 1..4),
            marks in "[',()X]{0,6}",
        ) {
            key.insert(0, marks.into());
            let places: Vec<_> = (0..key.len()).collect();
            prop_assert_eq!(parse_row_value(&row_id(&places, &key)), Some(key));
        }
    }
}
