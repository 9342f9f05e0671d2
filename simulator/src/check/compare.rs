//! Compares outcomes and contents with the reference's, and words the differences.

use crate::content::Content;
use crate::history::{Outcome, Sql};
use crate::promise::Check;
use crate::sql::{self, Kind, Pragma, tokens};
use crate::value::{ErrorClass, Row, Rows, SqlError, Value};
use crate::verdict::Failure;

const SHOWN_ROWS: usize = 12;
const SHOWN_VALUE_CHARS: usize = 80;

/// Pragmas that show a connection's view of the schema.
const SCHEMA_PRAGMAS: &[&str] = &[
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "schema_version",
    "table_info",
    "table_list",
    "table_xinfo",
];

/// What the reference made of a statement: the rows that it gave, up to the error if there was one.
#[derive(Debug, Default)]
pub(super) struct Answer {
    pub result: Rows,
    pub error: Option<SqlError>,
}

pub(super) fn abridge(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((cut, _)) => format!("{}… ({} bytes)", &text[..cut], text.len()),
        None => text.to_owned(),
    }
}

fn show_rows<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<String> {
    let show = |row: &Row| {
        let values: Vec<_> =
            row.iter().map(|value| abridge(&value.to_string(), SHOWN_VALUE_CHARS)).collect();
        values.join(", ")
    };
    let mut rows = rows.into_iter();
    let mut lines: Vec<String> = rows.by_ref().take(SHOWN_ROWS).map(show).collect();
    match rows.count() {
        0 if lines.is_empty() => lines.push("no rows".to_owned()),
        0 => {}
        more => lines.push(format!("… and {more} more")),
    }
    lines
}

pub(super) fn show_error(error: &SqlError) -> Vec<String> {
    vec![format!("error: {error}")]
}

pub(super) fn show_result(result: &Result<Vec<Row>, SqlError>) -> Vec<String> {
    result.as_ref().map_or_else(show_error, show_rows)
}

/// The rows of `all` that are left when each row of `taken` takes one away. Both are sorted.
pub(super) fn without<'a>(all: &'a [Row], taken: &[Row]) -> Vec<&'a Row> {
    let mut taken = taken.iter().peekable();
    let is_left = |row: &&Row| {
        while taken.next_if(|other| other < row).is_some() {}
        taken.next_if_eq(row).is_none()
    };
    all.iter().filter(is_left).collect()
}

/// Two sorted sets of rows: whole if they are short, or else only where they differ.
pub(super) fn show_difference(expected: &[Row], actual: &[Row]) -> (Vec<String>, Vec<String>) {
    if expected.len().max(actual.len()) <= SHOWN_ROWS {
        return (show_rows(expected), show_rows(actual));
    }
    let side = |these: &[Row], those: &[Row]| {
        let own = without(these, those);
        let shared = format!("{} rows that both have", these.len() - own.len());
        let own = if own.is_empty() { Vec::new() } else { show_rows(own) };
        [own, vec![shared]].concat()
    };
    (side(expected, actual), side(actual, expected))
}

/// Whether the statement's rows describe the schema.
pub(super) fn is_schema_pragma(sql: &Sql) -> bool {
    sql.kind == Kind::Pragma
        && Pragma::parse(&sql.text).is_some_and(|it| SCHEMA_PRAGMAS.contains(&it.name.as_str()))
}

fn is_about_schema(error: &SqlError) -> bool {
    let phrases =
        ["no such table", "no such column", "no such index", "no such view", "no such trigger"];
    let more = [
        "already exists",
        "has no column",
        "values were supplied",
        "duplicate column",
        "there is already",
    ];
    error.class == ErrorClass::Sql
        && phrases.iter().chain(&more).any(|phrase| error.message.contains(phrase))
}

/// Judges what a target made of a statement. `exact` asks for the same error texts and column names.
pub(super) fn outcome(
    sql: &Sql,
    answer: Answer,
    observed: &Outcome,
    exact: bool,
) -> Result<(), Failure> {
    match (observed, &answer.error) {
        (Outcome::Interrupted, _) => Ok(()),
        // The rows so far came before the error that awaits this query, in whatever order it reads them.
        (Outcome::Paused(_), Some(_)) if !answer.result.columns.is_empty() => Ok(()),
        (Outcome::Done(result), None) => rows(sql, answer.result, result, true, exact),
        (Outcome::Paused(result), None) => rows(sql, answer.result, result, false, exact),
        (Outcome::Done(result) | Outcome::Paused(result), Some(expected)) => {
            let check = if is_about_schema(expected) { Check::Schema } else { Check::Error };
            let failure = Failure::new(check, "the statement should have failed");
            Err(failure.showing(show_error(expected), success(&result.rows)))
        }
        (Outcome::Rejected(error) | Outcome::Failed(error), None) => {
            let check = if is_about_schema(error) { Check::Schema } else { Check::Error };
            let mut expected = answer.result.rows;
            expected.sort_unstable();
            Err(Failure::new(check, "the statement should have succeeded")
                .showing(success(&expected), show_error(error)))
        }
        (Outcome::Rejected(error) | Outcome::Failed(error), Some(expected)) => {
            if error.class == expected.class && (!exact || error.message == expected.message) {
                return Ok(());
            }
            let check = if is_about_schema(error) != is_about_schema(expected) {
                Check::Schema
            } else {
                Check::Error
            };
            Err(Failure::new(check, "the statement failed with the wrong error")
                .showing(show_error(expected), show_error(error)))
        }
    }
}

fn success(rows: &[Row]) -> Vec<String> {
    if rows.is_empty() { vec!["success".to_owned()] } else { show_rows(rows) }
}

fn rows(
    sql: &Sql,
    mut expected: Rows,
    actual: &Rows,
    is_whole: bool,
    exact: bool,
) -> Result<(), Failure> {
    let names_differ = if exact {
        expected.columns != actual.columns
    } else {
        expected.columns.len() != actual.columns.len()
    };
    // A pragma or a schema change may name columns and give no rows, which means nothing.
    if names_differ && (matches!(sql.kind, Kind::Query | Kind::Write) || !expected.rows.is_empty())
    {
        let failure = Failure::new(Check::Schema, "the result has the wrong columns");
        return Err(
            failure.showing(vec![expected.columns.join(", ")], vec![actual.columns.join(", ")])
        );
    }
    if expected.rows == actual.rows {
        return Ok(());
    }
    let mut found = actual.rows.clone();
    mask_unpredictable(&expected.columns, expected.rows.iter_mut().chain(&mut found));
    if sql.kind == Kind::Write {
        allow_for_lost_reals(&mut expected, &mut found);
    }
    let (matches, (expected_lines, actual_lines));
    if sql::is_ordered(&sql.text) {
        let wanted = if is_whole {
            &expected.rows[..]
        } else {
            &expected.rows[..found.len().min(expected.rows.len())]
        };
        matches = wanted == found;
        let agreed = wanted.iter().zip(&found).take_while(|(one, other)| one == other).count();
        let skipped = if agreed < SHOWN_ROWS / 2 { 0 } else { agreed };
        let lead =
            if skipped == 0 { Vec::new() } else { vec![format!("{skipped} rows that both have")] };
        let show = |rows: &[Row]| [lead.clone(), show_rows(&rows[skipped..])].concat();
        (expected_lines, actual_lines) =
            if matches { Default::default() } else { (show(wanted), show(&found)) };
    } else {
        expected.rows.sort_unstable();
        found.sort_unstable();
        matches = if is_whole {
            expected.rows == found
        } else {
            without(&found, &expected.rows).is_empty()
        };
        (expected_lines, actual_lines) =
            if matches { Default::default() } else { show_difference(&expected.rows, &found) };
    }
    if matches {
        return Ok(());
    }
    let reads_schema = is_schema_pragma(sql)
        || tokens(&sql.text).any(|it| it.is("sqlite_schema") || it.is("sqlite_master"));
    let check = match Pragma::parse(&sql.text) {
        Some(pragma) if pragma.name == "integrity_check" || pragma.name == "quick_check" => {
            Check::Integrity
        }
        _ if reads_schema => Check::Schema,
        _ => Check::Result,
    };
    let giver = if sql.kind == Kind::Write { "RETURNING" } else { "the statement" };
    Err(Failure::new(check, format!("{giver} gave the wrong rows"))
        .showing(expected_lines, actual_lines))
}

/// The reference has a bug in RETURNING: a whole number in a REAL column comes back as an integer if
/// an expression such as CASE passes it on. Its documentation calls for the real, so both are taken.
fn allow_for_lost_reals(expected: &mut Rows, found: &mut [Row]) {
    let computed =
        expected.columns.iter().enumerate().filter(|(_, name)| name.contains(['(', ' ']));
    for (column, _) in computed {
        let integers: Vec<i64> =
            expected.rows.iter().filter_map(|row| row[column].as_integer()).collect();
        for value in
            expected.rows.iter_mut().chain(&mut *found).filter_map(|row| row.get_mut(column))
        {
            if let Some(&integer) =
                integers.iter().find(|&&integer| *value == Value::Real(integer as f64))
            {
                *value = Value::Integer(integer);
            }
        }
    }
}

/// Engines may place trees as they like, and noise is left to the replica check.
fn mask_unpredictable<'a>(columns: &[String], rows: impl Iterator<Item = &'a mut Row>) {
    let is_masked = |name: &String| name == "rootpage" || name == sql::NOISE_COLUMN;
    if let Some(column) = columns.iter().position(is_masked) {
        rows.filter_map(|row| row.get_mut(column)).for_each(|value| *value = Value::Null);
    }
}

/// The first way in which a database's content isn't the expected one. Change logs come last, as
/// any other difference would show in them too.
pub(super) fn content(
    expected: &Content,
    actual: &Content,
    is_log: impl Fn(&str) -> bool,
) -> Option<Failure> {
    let differ = |check, what: String, expected: &[Row], actual: &[Row]| {
        let (expected_lines, actual_lines) =
            (expected != actual).then(|| show_difference(expected, actual))?;
        Some(Failure::new(check, what).showing(expected_lines, actual_lines))
    };
    let tables = |last: bool| {
        let pairs = expected.tables.iter().zip(&actual.tables);
        pairs.filter(|((name, _), _)| (is_log(name) || name == "sqlite_sequence") == last).find_map(
            |((name, expected), (_, actual))| {
                let names_log =
                    |row: &&Row| row.first().and_then(|name| name.as_str()).is_some_and(&is_log);
                let in_log =
                    last && (is_log(name) || without(expected, actual).iter().any(names_log));
                let check = if in_log { Check::Cdc } else { Check::Result };
                differ(check, format!("the wrong rows in {name}"), expected, actual)
            },
        )
    };
    let header = |content: &Content| vec![content.header.clone()];
    differ(Check::Schema, "the wrong schema".to_owned(), &expected.schema, &actual.schema)
        .or_else(|| tables(false))
        .or_else(|| tables(true))
        .or_else(|| {
            differ(
                Check::Schema,
                "the wrong schema_version or user_version".to_owned(),
                &header(expected),
                &header(actual),
            )
        })
}
