//! Numbering records within their transaction.

use std::collections::BTreeMap;

use super::Place;
use crate::sql::quote_name;
use crate::{Connection, Result};

/// Counts the records of one transaction after another, by table.
#[derive(Debug, Default)]
pub(super) struct Places {
    transaction_id: Option<i64>,
    /// `None` if some of the transaction's records are gone.
    counts: Option<BTreeMap<String, i64>>,
}

impl Places {
    /// The place of the record `id`, which follows the last one that was asked about.
    pub(super) fn next(
        &mut self,
        connection: &Connection,
        log: &str,
        (id, transaction_id): (i64, i64),
        table: &str,
    ) -> Result<Place> {
        if self.transaction_id.replace(transaction_id) != Some(transaction_id) {
            self.counts = count_by_table(connection, log, transaction_id, id)?;
        }
        Ok(Place {
            transaction_id,
            order: id.saturating_sub(transaction_id).saturating_add(1),
            order_in_table: self.counts.as_mut().map(|counts| count(counts, table)),
        })
    }
}

fn count(counts: &mut BTreeMap<String, i64>, table: &str) -> i64 {
    *counts.entry(table.to_owned()).and_modify(|count| *count += 1).or_insert(1)
}

/// Counts the records from `first` up to, and without, `end`. `None` unless all are there.
fn count_by_table(
    connection: &Connection,
    log: &str,
    first: i64,
    end: i64,
) -> Result<Option<BTreeMap<String, i64>>> {
    let mut counts = BTreeMap::new();
    if first < end {
        let range = "operation_id >= ? AND operation_id < ?";
        let mut select = connection
            .prepare(&format!("SELECT table_name FROM {} WHERE {range}", quote_name(log)))?;
        let mut rows = select.query([first, end])?;
        while let Some(row) = rows.next()? {
            count(&mut counts, &String::from_utf8_lossy(&row.values()[0].as_ref().to_text()));
        }
    }
    Ok((counts.values().sum::<i64>() == end.saturating_sub(first)).then_some(counts))
}
