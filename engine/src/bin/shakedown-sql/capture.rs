//! `.cdc` and `.rebuild`: the commands that read a change log.

use crate::connections::Connections;
use crate::failure::Outcome;
use crate::files::{database_name, file_name};
use crate::interrupt;
use crate::output::Output;
use crate::schema::{Object, objects};
use crate::words::number;
use serde_json::json;
use shakedown_engine::capture::{Change, DEFAULT_LOG, Image, Operation, Record};
use shakedown_engine::{Connection, Database, Value};
use std::collections::BTreeSet;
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
        transaction?.records.iter().try_for_each(|record| output.line(event(&log, record)))?;
    }
    Ok(())
}

/// Makes a new database from the log. If that fails, no file is left.
pub fn rebuild(connections: &Connections, log: Option<&str>, path: &str) -> Outcome {
    let (source, log) = (&connections.active, chosen_log(&connections.active, log)?);
    let path = database_name(Some(file_name(path)?))?;
    let path = path.ok_or_else(|| "a rebuilt database needs a file".to_owned())?;
    connections.file.create_new(path)?;
    fill(path, source, &log).inspect_err(|_| {
        // The error that matters is the first.
        let _ = std::fs::remove_file(path);
    })
}

fn fill(path: &Path, source: &Connection, log: &str) -> Outcome {
    let mut copy = Database::open(path)?.connect()?;
    copy.rebuild_from(source, log)?;
    // The library doesn't compare the copy with a source that holds nothing but the log.
    let known: BTreeSet<_> = objects(source, &[])?.into_iter().map(|object| object.name).collect();
    match objects(&copy, &[])?.iter().find(|object| !known.contains(&object.name)) {
        Some(Object { name, .. }) => Err(format!(
            "cannot rebuild from {log}: it lacks changes to {name}, so the copy would differ"
        )
        .into()),
        None => Ok(()),
    }
}

/// The log that was named, or else the one that the connection writes, or else the usual one.
fn chosen_log(connection: &Connection, named: Option<&str>) -> Outcome<String> {
    let setting = "PRAGMA unstable_capture_data_changes_conn";
    let own: Option<String> = connection.query_row(setting, [], |row| row.get("table"))?;
    Ok(named.or(own.as_deref()).unwrap_or(DEFAULT_LOG).to_owned())
}

/// Debezium's change event, or its schema change event, as it writes them without schemas.
fn event(log: &str, record: &Record) -> String {
    let time_ms = record.time.saturating_mul(1000);
    let common = format!(r#""source":{},"ts_ms":{time_ms}"#, source(log, record, time_ms));
    match &record.change {
        Change::Row { before, after, .. } => {
            let place = record.place.map(|place| {
                Image::from_iter([
                    ("id", Value::from(place.transaction_id.to_string())),
                    ("total_order", place.order.into()),
                    ("data_collection_order", place.order_in_table.into()),
                ])
            });
            let op = match record.operation {
                Operation::Insert => 'c',
                Operation::Update => 'u',
                Operation::Delete => 'd',
            };
            let [before, after, place] = [before, after, &place].map(or_null);
            format!(
                r#"{{"op":"{op}","before":{before},"after":{after},{common},"transaction":{place}}}"#
            )
        }
        Change::Schema { sql, .. } => {
            format!(r#"{{"ddl":{},"databaseName":"main",{common}}}"#, json!(sql))
        }
        _ => format!("{{{common}}}"),
    }
}

/// Where an event comes from. `lsn` is what to read on from.
fn source(log: &str, record: &Record, time_ms: i64) -> Image {
    let (table, key) = match &record.change {
        Change::Row { table, key, .. } => (table.as_str().into(), key.clone()),
        _ => (Value::Null, Value::Null),
    };
    Image::from_iter([
        ("table", table),
        ("key", key),
        ("lsn", record.id.into()),
        ("txId", record.place.map(|place| place.transaction_id).into()),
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
