//! `.dump`: the database as a script.

use crate::failure::{Failure, Outcome};
use crate::literal::{append_portable_literal, quote_name};
use crate::output::Output;
use crate::schema::{Object, given_columns, objects, terminated};
use shakedown_engine::Connection;

pub fn dump(connection: &Connection, patterns: &[&str], output: &mut Output) -> Outcome {
    output.line("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;")?;
    // One snapshot for all the tables.
    connection.execute_batch("SAVEPOINT dump")?;
    let outcome = dump_objects(connection, patterns, output);
    if !connection.is_autocommit() {
        connection.execute_batch("RELEASE dump")?;
    }
    output.line(if outcome.is_ok() { "COMMIT;" } else { "ROLLBACK; -- due to errors" })?;
    outcome
}

/// Tables come first, so that no trigger fires on their rows. One that can't be read is left out,
/// and the rest are still saved.
fn dump_objects(connection: &Connection, patterns: &[&str], output: &mut Output) -> Outcome {
    let mut objects = objects(connection, patterns)?;
    objects.sort_by_key(|object| (object.kind != "table", object.is_internal()));
    let mut problems = Vec::new();
    for object in &objects {
        crate::interrupt::check()?;
        match dump_object(connection, object, output) {
            Err(Failure::Step(error)) => {
                problems.push(format!("cannot dump {}: {error}", object.name))
            }
            other => other?,
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}

fn dump_object(connection: &Connection, object: &Object, output: &mut Output) -> Outcome {
    match &object.sql {
        _ if object.name == "sqlite_sequence" => output.line("DELETE FROM sqlite_sequence;")?,
        Some(sql) if !object.is_internal() => output.line(terminated(sql))?,
        // Statistics, which ANALYZE makes again, and the indexes that come with their table.
        _ => return Ok(()),
    }
    if object.kind == "table" { dump_rows(connection, &object.name, output) } else { Ok(()) }
}

fn dump_rows(connection: &Connection, table: &str, output: &mut Output) -> Outcome {
    // A name needs no quotes if it is one word that the parser takes as a name.
    let is_word = table.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_plain = is_word && connection.prepare(&format!("SELECT 0 AS {table}")).is_ok();
    let name = if is_plain { table.to_owned() } else { quote_name(table) };
    let columns = given_columns(connection, table).map_err(Failure::Step)?.join(",");
    let mut statement =
        connection.prepare(&format!("SELECT {columns} FROM {name}")).map_err(Failure::Step)?;
    let mut line = format!("INSERT INTO {name} VALUES").into_bytes();
    let prefix_length = line.len();
    while let Some(row) = statement.step().map_err(Failure::Step)? {
        line.truncate(prefix_length);
        for (index, value) in row.values().iter().enumerate() {
            line.push(if index == 0 { b'(' } else { b',' });
            append_portable_literal(value, &mut line);
        }
        line.extend_from_slice(b");");
        output.line(&line)?;
    }
    Ok(())
}
