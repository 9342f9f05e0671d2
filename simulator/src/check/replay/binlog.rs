//! Gives the reference the replication log's table, so that schemas and their cookies stay comparable.
//!
//! The table stays empty there. Its rows are judged by what they do to a replica.

use crate::check::cdc::{LogState, log_state};
use crate::check::reference::{Answer, Reference};
use crate::check::schedule::Schedule;
use crate::history::{Record, Sql};
use crate::sql::{LOG_PRAGMA, LOG_TABLE, PURGE_PRAGMA, Token, switch, tokens};
use crate::value::{ErrorClass, Rows, SqlError, Value};

const COLUMNS: &str = "(id INTEGER PRIMARY KEY,number,hash,events)";

/// SQLite won't drop a table whose name it reserves, so the table takes this name first.
const LAST_NAME: &str = "log that is being dropped";

/// Does what the statement must do, if it is a pragma that switches or purges the log.
pub(super) fn answer(
    schedule: &Schedule,
    reference: &Reference,
    record: &Record,
) -> Option<Answer> {
    let pragma = record.pragma().filter(|_| schedule.target_of(record.conn).replication);
    let pragma = pragma.filter(|it| it.name == LOG_PRAGMA || it.name == PURGE_PRAGMA)?;
    let tables = reference.must(&format!("SELECT 1 FROM sqlite_schema WHERE name = '{LOG_TABLE}'"));
    let is_on = !tables.is_empty();
    // The reference has no words of its own for these errors, and doesn't know how long the log is.
    let refusal = record.error().filter(|error| error.class == ErrorClass::Sql).cloned();
    let must_fail = |why| refusal.clone().or(Some(SqlError::new(ErrorClass::Sql, why)));
    let error = match pragma.value.as_deref().map(switch) {
        _ if pragma.name == PURGE_PRAGMA && is_on => {
            refusal.filter(|_| !pragma.value.is_some_and(|it| it.eq_ignore_ascii_case("all")))
        }
        _ if pragma.name == PURGE_PRAGMA => must_fail("the log is off"),
        Some(Some(wanted)) if wanted == is_on => None,
        Some(Some(true)) => {
            reference.write_schema(&format!("CREATE TABLE {LOG_TABLE}{COLUMNS}")).err()
        }
        Some(Some(false)) => drop_log(reference).err(),
        Some(None) => must_fail("the value is neither on nor off"),
        None => {
            let result =
                Rows { columns: vec![pragma.name], rows: vec![vec![Value::Integer(is_on.into())]] };
            return Some(Answer { result, ..Answer::default() });
        }
    };
    Some(Answer::of_error(error))
}

/// Stands in for a VACUUM of a database that has a log. A log names rows by their rowids, so the target
/// must keep those, which SQLite's VACUUM would not. Returns whether the statement was such a one.
pub(super) fn vacuums_in_place(reference: &Reference, sql: &Sql) -> bool {
    let is_about_main = |word: Token| word.is("VACUUM") || word.is("main") || word.text == ";";
    let is_vacuum = sql.begins_with("VACUUM") && tokens(&sql.text).all(is_about_main);
    if !(is_vacuum && reference.connection().is_autocommit()) {
        return false;
    }
    let is_log =
        |name: &str| name == LOG_TABLE || matches!(log_state(reference, name), LogState::Ready(_));
    let tables = reference.must("SELECT name FROM sqlite_schema WHERE type = 'table'");
    tables.iter().filter_map(|row| row[0].as_str()).any(is_log) && {
        let cookie = reference.must("PRAGMA schema_version")[0][0].as_integer().unwrap_or_default();
        reference.write_schema(&format!("PRAGMA schema_version = {}", cookie + 1)).is_ok()
    }
}

fn drop_log(reference: &Reference) -> Result<(), SqlError> {
    let renamed = format!(
        "name = '{LAST_NAME}', tbl_name = '{LAST_NAME}', sql = 'CREATE TABLE \"{LAST_NAME}\"{COLUMNS}'"
    );
    reference
        .write_schema(&format!("UPDATE sqlite_schema SET {renamed} WHERE name = '{LOG_TABLE}'"))?;
    reference.must("PRAGMA writable_schema = reset");
    reference.ask(&format!("DROP TABLE \"{LAST_NAME}\""), &[]).map(drop)
}
