//! Compares what a target gave with what the reference gives.

pub(super) mod content;
pub(super) mod outcome;
mod surrogates;
mod ties;

use crate::value::{Row, Value};

fn blank(rows: &mut [Row], column: usize) {
    rows.iter_mut().filter_map(|row| row.get_mut(column)).for_each(|value| *value = Value::Null);
}

/// SQLite notes a sequence at 0 after any statement that could have inserted. No row means the same.
fn drop_unused_sequences(sequences: &mut Vec<Row>) {
    sequences.retain(|row| row.last() != Some(&Value::Integer(0)));
}
