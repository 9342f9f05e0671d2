//! `.cdc` and `.rebuild`: the commands that read a change log.

use crate::failure::{Failure, Outcome};
use crate::interrupt;
use crate::output::Output;
use crate::words::number;
use serde_json::json;
use shakedown_engine::capture::{Change, DEFAULT_LOG, Image, Operation, Record, Transaction};
use shakedown_engine::{Connection, Database, Value};
use std::collections::BTreeMap;
use std::path::Path;

/// Prints each record after an id as a line of JSON.
pub fn print(
    connection: &Connection,
    log: Option<&str>,
    after: Option<&str>,
    output: &mut Output,
) -> Outcome {
    let log = chosen_log(connection, log)?;
    for transaction in connection.captured_changes(&log, after.map_or(Ok(0), number)?)? {
        interrupt::check()?;
        events(&log, &transaction?).try_for_each(|event| output.line(event))?;
    }
    Ok(())
}

/// Makes a new database from the log. If that fails, no file is left.
pub fn rebuild(source: &Connection, log: Option<&str>, path: &str) -> Outcome {
    let (log, path) = (chosen_log(source, log)?, Path::new(path));
    std::fs::File::create_new(path)
        .map_err(|error| format!("cannot create \"{}\": {error}", path.display()))?;
    let rebuilt = Database::open(path).and_then(|new| new.connect()?.rebuild_from(source, &log));
    rebuilt.map(drop).map_err(|error| {
        // The error that matters is the first.
        let _ = std::fs::remove_file(path);
        Failure::from(error)
    })
}

/// The log that was named, or else the one that the connection writes, or else the usual one.
fn chosen_log(connection: &Connection, named: Option<&str>) -> Outcome<String> {
    let setting = "PRAGMA unstable_capture_data_changes_conn";
    let own: Option<String> = connection.query_row(setting, [], |row| row.get("table"))?;
    Ok(named.or(own.as_deref()).unwrap_or(DEFAULT_LOG).to_owned())
}

/// Debezium's change events, and its schema change events, as it writes them without schemas.
fn events<'a>(log: &'a str, transaction: &'a Transaction) -> impl Iterator<Item = String> + 'a {
    let mut counts_by_table = BTreeMap::new();
    transaction.records.iter().map(move |record| {
        let time_ms = record.time.saturating_mul(1000);
        let source = source(log, transaction.id, record, time_ms);
        let common = format!(r#""source":{source},"ts_ms":{time_ms}"#);
        match &record.change {
            Change::Row { table, before, after, .. } => {
                let count = counts_by_table.entry(table).and_modify(|it| *it += 1).or_insert(1_i64);
                let place = transaction.id.map(|first| {
                    let order = record.id.saturating_sub(first).saturating_add(1);
                    Image::from_iter([
                        ("id", Value::from(first.to_string())),
                        ("total_order", order.into()),
                        ("data_collection_order", (*count).into()),
                    ])
                });
                let op = match record.operation {
                    Operation::Insert => 'c',
                    Operation::Update => 'u',
                    Operation::Delete => 'd',
                };
                let [before, after, place] = [before, after, &place].map(or_null);
                format!(r#"{{"op":"{op}","before":{before},"after":{after},{common},"transaction":{place}}}"#)
            }
            Change::Schema { sql, .. } => {
                format!(r#"{{"ddl":{},"databaseName":"main",{common}}}"#, json!(sql))
            }
            _ => format!("{{{common}}}"),
        }
    })
}

/// Where an event comes from. `lsn` is what to read on from.
fn source(log: &str, transaction_id: Option<i64>, record: &Record, time_ms: i64) -> Image {
    let (table, key) = match &record.change {
        Change::Row { table, key, .. } => (table.as_str().into(), key.clone()),
        _ => (Value::Null, Value::Null),
    };
    Image::from_iter([
        ("table", table),
        ("key", key),
        ("lsn", record.id.into()),
        ("txId", transaction_id.into()),
        ("ts_ms", time_ms.into()),
        ("db", "main".into()),
        ("name", log.into()),
        ("connector", "shakedown".into()),
        ("version", env!("CARGO_PKG_VERSION").into()),
        ("snapshot", "false".into()),
    ])
}

fn or_null(object: &Option<Image>) -> String {
    object.as_ref().map_or_else(|| "null".to_owned(), Image::to_string)
}
