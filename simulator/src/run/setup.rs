//! Runs an application's setup on the bundled SQLite, once and without faults.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::thread::LocalKey;

use super::DATABASE_PATH;
use super::isolated::at_length;
use crate::bytes::Store;
use crate::case::application::{Application, Statement, is_setting};
use crate::case::{JournalMode, Settings};
use crate::sql::Pragma;
use crate::target::{Connection, query, rows_of};
use crate::value::{SqlError, Value};
use crate::world::{EPOCH_SECONDS, Files};

/// All that a start depends on: the application's digest, the page size and the journal mode.
type Key = (u128, u32, JournalMode);

/// One for each journal mode.
const REMEMBERED: usize = 4;

/// What the setup leaves.
struct Setup {
    files: Rc<Files>,
    temporaries: Vec<String>,
}

pub(super) type Recent<T> = RefCell<VecDeque<(Key, Rc<T>)>>;

thread_local! {
    static SETUPS: Recent<Setup> = RefCell::default();
}

pub(super) fn remembered<T>(
    recent: &'static LocalKey<Recent<T>>,
    (application, settings): (&Application, &Settings),
    make: fn(&Application, &Settings) -> Result<T, String>,
) -> Result<Rc<T>, String> {
    let key = (application.digest(), settings.page_size, settings.journal_mode);
    let known = recent.with_borrow(|recent| recent.iter().find(|it| it.0 == key).cloned());
    if let Some((_, known)) = known {
        return Ok(known);
    }
    let made = Rc::new(make(application, settings)?);
    recent.with_borrow_mut(|recent| {
        recent.push_front((key, made.clone()));
        recent.truncate(REMEMBERED);
    });
    Ok(made)
}

/// Only its files, whose blocks are in the shared store.
pub(crate) fn files(application: &Application, settings: &Settings) -> Result<Rc<Files>, String> {
    remembered(&SETUPS, (application, settings), run_setup).map(|it| it.files.clone())
}

/// The statements that give a connection the TEMP objects that the setup leaves.
pub(super) fn temporaries(settings: &Settings) -> Vec<String> {
    let setup = |application| remembered(&SETUPS, (application, settings), run_setup).ok();
    settings
        .application
        .as_ref()
        .and_then(setup)
        .map(|it| it.temporaries.clone())
        .unwrap_or_default()
}

/// All that a new connection is given.
pub(crate) fn opening(settings: &Settings) -> Vec<String> {
    [settings.statements(), temporaries(settings)].concat()
}

pub(super) fn name_of(application: &Application) -> &str {
    application.snapshot().map_or("the database", |snapshot| &snapshot.name)
}

fn run_setup(application: &Application, settings: &Settings) -> Result<Setup, String> {
    let (snapshot, setup) = (application.snapshot(), &application.program().setup);
    let (mut files, mut temporaries) = (Files::new(), Vec::new());
    let attached = application.attached().iter().map(|(name, it)| (name.as_str(), it));
    for (name, snapshot) in snapshot.map(|it| (DATABASE_PATH, it)).into_iter().chain(attached) {
        let own = snapshot.files(&Store::shared())?.into_iter();
        files.extend(own.map(|(suffix, bytes)| (format!("{name}{suffix}"), bytes)));
    }
    let is_wal = |mode| mode == JournalMode::Wal;
    let changes_mode =
        snapshot.is_some_and(|it| is_wal(it.journal_mode()) != is_wal(settings.journal_mode));
    let only_settings =
        setup.iter().all(|it| Pragma::parse(&it.sql).is_some_and(|it| is_setting(&it)));
    // Otherwise the files stay as they are, and it is for the target to recover them.
    if changes_mode || !only_settings {
        let (setup, settings) = (setup.clone(), settings.clone());
        let unusable = |cause| format!("{}: SQLite can't use it: {cause}", name_of(application));
        let body = move |connection: &dyn Connection| set_up(connection, &setup, &settings);
        let (outcome, left) = at_length(files, EPOCH_SECONDS, body).map_err(unusable)?;
        (files, temporaries) = (left, outcome?);
    }
    Ok(Setup { files: files.into(), temporaries })
}

/// Runs the setup, and gives the statements that make its TEMP objects again. The outer error is the database's, and the inner one is a statement's.
fn set_up(
    connection: &dyn Connection,
    setup: &[Statement],
    settings: &Settings,
) -> Result<Result<Vec<String>, String>, SqlError> {
    query(connection, &format!("PRAGMA page_size = {}", settings.page_size))?;
    query(connection, "PRAGMA foreign_keys = 0")?;
    query(connection, "PRAGMA schema_version")?;
    for statement in setup {
        let is_layout = |it: Pragma| it.name == "journal_mode" || it.name == "page_size";
        if !Pragma::parse(&statement.sql).is_some_and(is_layout)
            && let Err(error) = query(connection, &statement.sql)
        {
            return Ok(Err(statement.says(error.message)));
        }
    }
    if let Some(last) = setup.last().filter(|_| !connection.is_autocommit()) {
        return Ok(Err(last.says("the setup ends here, and its transaction has no COMMIT")));
    }
    query(connection, &format!("PRAGMA journal_mode = {}", settings.journal_mode.name()))?;
    // SQLite keeps a definition without the word, and an index is wherever its table is.
    let definitions = "SELECT iif(type = 'index', sql, 'CREATE TEMP' || substr(sql, 7))
        FROM sqlite_temp_schema WHERE sql NOT NULL AND sql NOT LIKE 'CREATE VIRTUAL %'
        AND name NOT GLOB 'sqlite_*' AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')
        ORDER BY rowid";
    let definitions = rows_of(connection, definitions)?.concat();
    Ok(Ok(definitions.iter().filter_map(Value::as_str).map(str::to_owned).collect()))
}
