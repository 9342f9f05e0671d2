//! Gives the reference a change log in Turso's dialect, where a record of type 2 marks each commit.
//!
//! The two logs are compared by their [`DIGEST`](crate::sql::turso_log::DIGEST). So the
//! reference's may have any order and any transaction ids, and needs no images or schema changes.

use super::Entry;
use crate::check::reference::Reference;
use crate::check::schedule::Line;
use crate::coverage::{Counter, Coverage};
use crate::value::{SqlError, Value};

const SETUP: [&str; 3] = [
    "CREATE TABLE IF NOT EXISTS turso_cdc (change_id INTEGER PRIMARY KEY AUTOINCREMENT, \
     change_time INTEGER, change_txn_id INTEGER, change_type INTEGER, table_name TEXT, id, \
     before BLOB, after BLOB, updates BLOB)",
    "CREATE TABLE IF NOT EXISTS turso_cdc_version (table_name TEXT PRIMARY KEY, version TEXT NOT NULL)",
    "INSERT OR IGNORE INTO turso_cdc_version VALUES ('turso_cdc', 'v2')",
];

const APPEND: &str =
    "INSERT INTO turso_cdc (change_time, change_txn_id, change_type, table_name, id)";

/// Makes the tables, as switching capture on does.
pub(in crate::check) fn set_up(reference: &Reference) -> Result<(), SqlError> {
    SETUP.iter().try_for_each(|sql| reference.ask(sql, &[]).map(drop))
}

pub(in crate::check) fn write(
    reference: &Reference,
    line: &Line,
    entries: &[Entry],
    coverage: &mut Coverage,
) -> Result<(), SqlError> {
    for entry in entries.iter().filter(|entry| !entry.is_schema_change()) {
        let values =
            [Value::Integer(entry.operation), Value::text(&*entry.table), entry.id.clone()];
        append(reference, line, "VALUES (?1, ?2, ?3, ?4, ?5)", &values)?;
        coverage.mark(Counter::CdcRecordsChecked, true);
    }
    Ok(())
}

/// Adds the commit record of the transaction that `line` has committed, if it logged anything.
pub(in crate::check) fn close(reference: &Reference, line: &Line) {
    let if_open = "SELECT ?1, ?2, 2, NULL, NULL FROM turso_cdc WHERE change_txn_id = ?2 \
                   AND change_type <> 2 AND change_id = (SELECT max(change_id) FROM turso_cdc)";
    // The log is gone if its making was rolled back, and then nothing has been logged.
    let _ = append(reference, line, if_open, &[]);
}

/// `source` gets the time and the transaction's id as its first two parameters.
fn append(
    reference: &Reference,
    line: &Line,
    source: &str,
    values: &[Value],
) -> Result<(), SqlError> {
    let stamp = [line.record.clock, line.snapshot_since.0 as i64].map(Value::Integer);
    reference.ask(&format!("{APPEND} {source}"), &[&stamp, values].concat())?;
    // Turso numbers its records without the sequence.
    reference.ask("DELETE FROM sqlite_sequence WHERE name = 'turso_cdc'", &[]).map(drop)
}
