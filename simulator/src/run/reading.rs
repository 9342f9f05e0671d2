//! Has the bundled SQLite put an application's own questions to a copy of its database.

use super::isolated::at_length;
use super::setup;
use crate::case::Settings;
use crate::case::application::Application;
use crate::history::Reading;
use crate::migration::{Applied, drifted_indexes};
use crate::sql::{Pragma, quote_name};
use crate::target::{Connection, query, rows_of};
use crate::value::{Rows, SqlError, Value};
use crate::world::{EPOCH_SECONDS, Files, Moment};

/// No more rows of a broken invariant are read.
const MOST_ROWS: usize = 1000;

/// It fails if the files can't be opened.
pub(crate) fn read_state(settings: &Settings, files: Files, clock: i64) -> Result<Reading, String> {
    let (application, mut opening) = (settings.application.clone(), setup::opening(settings));
    // The others may bear on what an invariant means. A checking statement counts as a write.
    opening.retain(|it| {
        Pragma::parse(it).is_none_or(|it| !["journal_mode", "query_only"].contains(&&*it.name))
    });
    let read = move |connection: &dyn Connection| {
        // A TEMP trigger may have lost its table to a migration.
        opening.iter().for_each(|sql| drop(query(connection, sql)));
        let invariants = application.iter().flat_map(|it| &it.program().invariants);
        let results = invariants.map(|it| first_rows(connection, &it.query.sql)).collect();
        Ok(Reading { at: Moment::default(), results, drifted: drifted_indexes(connection)? })
    };
    at_length(files, clock, read).map(|(reading, _)| reading)
}

fn first_rows(connection: &dyn Connection, sql: &str) -> Result<Rows, SqlError> {
    let mut statement = connection.prepare(sql)?;
    let rows = std::iter::from_fn(|| statement.step().transpose()).take(MOST_ROWS);
    let rows = rows.collect::<Result<_, _>>()?;
    Ok(Rows { columns: statement.column_names(), rows })
}

/// The reading of the files with which a run begins, unless an invariant doesn't hold there.
pub(crate) fn check_invariants(settings: &Settings, files: &Files) -> Result<Reading, String> {
    let reading = read_state(settings, files.clone(), EPOCH_SECONDS)?;
    let invariants = settings.application.iter().flat_map(|it| &it.program().invariants);
    for (invariant, result) in invariants.zip(&reading.results) {
        let (name, query) = (&invariant.name, &invariant.query);
        let why = match result {
            _ if invariant.holds(result.as_ref()) == Some(true) => continue,
            Err(error) if !invariant.is_check() => return Err(query.says(&error.message)),
            Err(error) => format!("It fails with `{}`", error.message),
            Ok(result) => format!(
                "An invariant selects what is wrong, so it must give no rows, and this one gives ({})",
                Vec::from_iter(result.rows.iter().take(1).flatten().map(Value::to_string))
                    .join(", ")
            ),
        };
        return Err(
            query.says(format!("the invariant `{name}` is broken before anything runs. {why}"))
        );
    }
    Ok(reading)
}

/// Fails if SQLite can't open the files, or lacks a function, collation or module that their tables need.
pub(crate) fn check_database(application: &Application, files: &Files) -> Result<(), String> {
    let checked = at_length(files.clone(), EPOCH_SECONDS, |connection| {
        let tables = "SELECT name FROM sqlite_schema WHERE type = 'table'";
        for table in rows_of(connection, tables)?.concat() {
            let name = quote_name(table.as_str().unwrap_or_default());
            connection.prepare(&format!("SELECT * FROM {name}"))?;
        }
        connection.prepare("PRAGMA integrity_check").map(drop)
    });
    let name = application.snapshot().map_or("the database", |snapshot| &snapshot.name);
    checked.map(drop).map_err(|cause| format!("{name}: SQLite can't use it: {cause}"))
}

pub(crate) fn applied(settings: &Settings) -> Result<Applied, String> {
    let Some(application) = &settings.application else { return Ok(Applied::default()) };
    let files = setup::files(application, settings)?;
    check_database(application, &files)?;
    at_length(Files::clone(&files), EPOCH_SECONDS, Applied::read).map(|(applied, _)| applied)
}
