//! The log's table in the reference.

use super::{Entry, FirstRecords, Log};
use crate::check::reference::Reference;
use crate::coverage::{Counter, Coverage};
use crate::sql::{CaptureMode, quote_name, tokens};
use crate::value::{ErrorClass, SqlError, Value};

/// The names of a narrow log's columns, and of a wide one's.
pub(super) const COLUMNS: [&[&str]; 2] = [NAMES.split_at(5).0, NAMES];

const NAMES: &[&str] = &[
    "operation_id",
    "operation_time",
    "operation_type",
    "table_name",
    "id",
    "transaction_id",
    "row_before",
    "row_after",
];
const NARROW: &str = "operation_id INTEGER PRIMARY KEY AUTOINCREMENT, operation_time INTEGER, operation_type INTEGER, table_name TEXT, id";
const ADDED: &str = "transaction_id INTEGER, row_before TEXT, row_after TEXT";

/// The state of the table that a connection logs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum LogState {
    Missing,
    Ready(Table),
    WrongShape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) struct Table {
    root: i64,
    is_wide: bool,
    /// It has a trigger, or is the parent of a foreign key.
    is_watched: bool,
}

pub(in crate::check) fn log_state(reference: &Reference, log: &str) -> LogState {
    let sql = "SELECT rootpage, sql, type != 'trigger' AND name = ?1 COLLATE NOCASE, type = 'trigger' \
        FROM sqlite_schema WHERE iif(type = 'trigger', tbl_name, name) = ?1 COLLATE NOCASE \
        OR type = 'table' AND sql LIKE '%REFERENCES%'";
    let objects = reference.ask(sql, &[Value::text(log)]).unwrap_or_default();
    let is_set = |flag: &Value| flag.as_integer() == Some(1);
    let Some(table) = objects.iter().find(|it| is_set(&it[2])) else { return LogState::Missing };
    let definition = table[1].as_str().unwrap_or_default();
    let by_columns = || {
        let select = reference.connection().prepare(&format!("SELECT * FROM {}", quote_name(log)));
        let mut names = select.ok()?.column_names();
        names.iter_mut().for_each(|name| name.make_ascii_lowercase());
        let has_counter = tokens(definition).any(|it| it.is("AUTOINCREMENT"));
        (has_counter && COLUMNS.iter().any(|known| names == *known)).then(|| names == NAMES)
    };
    let by_text = [false, true].into_iter().find(|&wide| definition.ends_with(&column_list(wide)));
    match by_text.or_else(by_columns) {
        Some(is_wide) => {
            let root = table[0].as_integer().unwrap_or_default();
            let is_watched = objects
                .iter()
                .any(|it| is_set(&it[3]) || refers_to(it[1].as_str().unwrap_or_default(), log));
            LogState::Ready(Table { root, is_wide, is_watched })
        }
        None => LogState::WrongShape,
    }
}

fn refers_to(definition: &str, parent: &str) -> bool {
    let mut follows_keyword = false;
    tokens(definition).any(|token| {
        std::mem::replace(&mut follows_keyword, token.is("REFERENCES"))
            && token.unquoted().eq_ignore_ascii_case(parent)
    })
}

/// The id that the log's next record will get.
pub(in crate::check) fn next_id(reference: &Reference, log: &str) -> i64 {
    let newest = format!("SELECT max(_rowid_) FROM {}", quote_name(log));
    let counter =
        format!("SELECT seq FROM sqlite_sequence WHERE lower(name) = lower({})", Value::text(log));
    let ask = |sql: String| reference.ask(&sql, &[]).ok()?.concat().first()?.as_integer();
    ask(newest).max(ask(counter)).unwrap_or(0).saturating_add(1)
}

fn column_list(is_wide: bool) -> String {
    if is_wide { format!("({NARROW}, {ADDED})") } else { format!("({NARROW})") }
}

pub(in crate::check) fn wrong_shape(log: &str) -> SqlError {
    let needs =
        "it needs the columns operation_id, operation_time, operation_type, table_name and id";
    SqlError::new(ErrorClass::Sql, format!("table {log} is not a change log: {needs}"))
}

/// Makes the log if it is missing, widens it if the mode needs that, and appends the entries.
pub(in crate::check) fn write(
    reference: &Reference,
    log: Log,
    (clock, entries): (i64, &[Entry]),
    first_records: &mut FirstRecords,
    coverage: &mut Coverage,
) -> Result<(), SqlError> {
    let table = prepare(reference, log, coverage)?;
    if entries.is_empty() {
        return Ok(());
    }
    super::count(entries, coverage);
    let first = first_records.get(table.root);
    coverage.mark(Counter::CdcTransactionsContinued, table.is_wide && first.is_some());
    coverage
        .mark(Counter::CdcRowidOnlyInWideLog, table.is_wide && log.mode == CaptureMode::RowidOnly);
    let write = || append(reference, log.name, table.is_wide, clock, entries, first);
    let written = if table.is_watched { reference.unwatched(write) } else { write() };
    written.map(|first| first_records.note(table.root, first))
}

fn prepare(reference: &Reference, log: Log, coverage: &mut Coverage) -> Result<Table, SqlError> {
    let (name, needs_width) = (quote_name(log.name), log.mode != CaptureMode::RowidOnly);
    match log_state(reference, log.name) {
        LogState::WrongShape => return Err(wrong_shape(log.name)),
        LogState::Ready(table) if table.is_wide || !needs_width => return Ok(table),
        LogState::Ready(_) => {
            coverage.mark(Counter::CdcLogsWidened, true);
            for column in ADDED.split(", ") {
                reference.ask(&format!("ALTER TABLE {name} ADD COLUMN {column}"), &[])?;
            }
        }
        LogState::Missing => {
            reference.ask(&format!("CREATE TABLE {name} {}", column_list(needs_width)), &[])?;
        }
    }
    prepare(reference, log, coverage)
}

/// Returns the id of the transaction's first record, which is the first of these unless it is given.
fn append(
    reference: &Reference,
    log: &str,
    is_wide: bool,
    clock: i64,
    entries: &[Entry],
    mut first: Option<i64>,
) -> Result<i64, SqlError> {
    let (name, connection) = (quote_name(log), reference.connection());
    let wide = if is_wide { ", ?, ?, ?" } else { "" };
    let insert = format!("INSERT INTO {name} VALUES (NULL, ?, ?, ?, ?{wide})");
    for Entry { operation, table, id, images, .. } in entries {
        let [before, after] = images.clone();
        let transaction = first.map_or(Value::Null, Value::Integer);
        let row = [
            Value::Integer(clock),
            Value::Integer(*operation),
            Value::text(&**table),
            id.clone(),
            transaction,
            before,
            after,
        ];
        reference.ask(&insert, &row)?;
        if first.is_none() {
            let id = *first.insert(connection.last_insert_rowid());
            if is_wide {
                let name_it =
                    format!("UPDATE {name} SET transaction_id = ?1 WHERE operation_id = ?1");
                reference.ask(&name_it, &[Value::Integer(id)])?;
            }
        }
    }
    Ok(first.unwrap_or_default())
}
