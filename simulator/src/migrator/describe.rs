//! How one state of a database differs from another, in a few lines.

use rusqlite::Connection;

use crate::check::abridge;
use crate::recording::content::{COUNTERS, Content, HEADER, SCHEMA, each_row};
use crate::recording::database::Database;
use crate::recording::replay::State;
use crate::sql::quote_name;
use crate::value::{Row, Value, without};

const SHOWN_ROWS: usize = 3;
const SHOWN_ROW_CHARS: usize = 70;
const SHOWN_SQL_CHARS: usize = 160;

/// A changed row is looked for among this many of a table's first.
const SEARCHED_ROWS: usize = 1000;

pub(super) fn changes(database: &mut Database, before: &State, after: &State) -> Vec<String> {
    let [old, new] = [before, after].map(|it| database.inspect(it).unwrap_or_default());
    let mut lines = in_schema(&old, &new);
    let mut first_rows = |table: &str| {
        [before, after].map(|it| database.ask(it, |it| rows(it, table)).unwrap_or_default())
    };
    for name in old.differing(&new).into_iter().filter(|it| ![SCHEMA, HEADER].contains(it)) {
        let Some(count) = new.count(name) else { continue };
        let [former, rows] = first_rows(name);
        let unlike = without(&rows, &former);
        lines.push(match (count, old.count(name).filter(|&it| it != count)) {
            (0, _) => format!("{name} holds no rows"),
            (_, None) => format!("{name} holds {}{}", counted(count), such_as(&unlike)),
            (_, Some(former)) => {
                format!("{name} holds {}, and held {former}{}", counted(count), such_as(&unlike))
            }
        });
    }
    let [former, counters] = first_rows(COUNTERS);
    let moved = without(&counters, &former);
    lines.extend(
        (!moved.is_empty()).then(|| format!("{COUNTERS} has new counts{}", such_as(&moved))),
    );
    for field in ["application_id", "user_version"] {
        let value = |content| {
            let row = own_rows(content, HEADER).iter().find(|it| it[0].as_str() == Some(field));
            row.and_then(|it| it[1].as_integer()).unwrap_or(0)
        };
        let (old, new) = (value(&old), value(&new));
        lines.extend((old != new).then(|| format!("{field} is {new}, and was {old}")));
    }
    lines
}

fn own_rows<'a>(content: &'a Content, table: &str) -> &'a [Row] {
    content.0.get(table).and_then(|it| it.rows.as_ref()).map_or(&[], |it| &it.rows)
}

/// Each row of the schema is a kind, a name and a definition.
fn in_schema(old: &Content, new: &Content) -> Vec<String> {
    let (old, new) = (own_rows(old, SCHEMA), own_rows(new, SCHEMA));
    let has_namesake = |rows: &[Row], row: &Row| rows.iter().any(|it| it[..2] == row[..2]);
    let text = |row: &Row, column: usize| row[column].as_str().unwrap_or_default().to_owned();
    let gone = old.iter().filter(|row| !has_namesake(new, row));
    let gone = gone.map(|row| format!("{} {} is gone", text(row, 0), text(row, 1)));
    let made = without(new, old).into_iter().map(|row| {
        let sql = Vec::from_iter(text(row, 2).split_whitespace()).join(" ");
        let how = if has_namesake(old, row) { "changed" } else { "new" };
        format!("{how}: {}", abridge(&sql, SHOWN_SQL_CHARS))
    });
    gone.chain(made).collect()
}

fn rows(database: &Connection, table: &str) -> rusqlite::Result<Vec<Row>> {
    let (sql, mut rows) =
        (format!("SELECT * FROM {} LIMIT {SEARCHED_ROWS}", quote_name(table)), Vec::new());
    each_row(database, &sql, |row| rows.push(row.iter().map(start_of).collect()))?;
    Ok(rows)
}

/// A thousand long values would take much memory.
fn start_of(value: &Value) -> Value {
    let start = |bytes: &[u8]| bytes[..bytes.len().min(4 * SHOWN_ROW_CHARS)].to_vec();
    match value {
        Value::Text(text) => Value::Text(start(text)),
        Value::Blob(blob) => Value::Blob(start(blob)),
        other => other.clone(),
    }
}

fn counted(rows: u64) -> String {
    format!("{rows} row{}", if rows == 1 { "" } else { "s" })
}

fn such_as(rows: &[&Row]) -> String {
    let show = |row: &&Row| {
        let values = Vec::from_iter(row.iter().map(ToString::to_string)).join(", ");
        format!(" ({})", abridge(&values, SHOWN_ROW_CHARS))
    };
    let shown = String::from_iter(rows.iter().take(SHOWN_ROWS).map(show));
    if rows.is_empty() { shown } else { format!(", such as{shown}") }
}
