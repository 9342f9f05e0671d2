//! Gives the reference the log's table, so that schemas and their cookies stay comparable.
//!
//! The table stays empty there. Its rows are judged by what they do to a replica.

use crate::check::compare::Answer;
use crate::check::reference::Reference;
use crate::check::script::Script;
use crate::history::{Record, Sql};
use crate::sql::{Kind, LOG_PRAGMA, LOG_TABLE, PURGE_PRAGMA, Pragma, tokens};
use crate::value::{ErrorClass, Rows, SqlError, Value};

const COLUMNS: &str = "(id INTEGER PRIMARY KEY,number,hash,events)";

/// SQLite won't drop a table whose name it reserves, so the table takes this name first.
const LAST_NAME: &str = "log that is being dropped";

pub(super) fn switch(value: &str) -> Option<bool> {
    match value.to_ascii_lowercase().as_str() {
        "on" | "true" | "yes" => Some(true),
        "off" | "false" | "no" => Some(false),
        number => number.parse::<u8>().ok().map(|number| number != 0),
    }
}

pub(in crate::check) fn reads_log(sql: &Sql) -> bool {
    sql.kind == Kind::Query
        && sql.text.contains(LOG_TABLE)
        && tokens(&sql.text).any(|it| it.is(LOG_TABLE))
}

/// Does what the statement must do, if it is a pragma that switches or purges the log.
pub(in crate::check) fn answer(
    script: &Script,
    reference: &Reference,
    record: &Record,
) -> Option<Answer> {
    let sql = record
        .executed()
        .filter(|sql| sql.kind == Kind::Pragma && script.capabilities.replication)?;
    let pragma =
        Pragma::parse(&sql.text).filter(|it| it.name == LOG_PRAGMA || it.name == PURGE_PRAGMA)?;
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
            return Some(Answer { result, error: None });
        }
    };
    Some(Answer { error, ..Answer::default() })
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
