//! The database with which an application's runs begin.
//!
//! The bundled SQLite makes it, from the user's files and setup, with no faults. The target and the
//! reference both get that one result, so the setup may use SQL that can't be predicted.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::thread::LocalKey;

use super::inspect::{alone, alone_within};
use super::reading::{check_database, read_state};
use super::{DATABASE_PATH, register_functions};
use crate::case::application::{Application, Snapshot, Statement, is_setting};
use crate::case::{JournalMode, Settings};
use crate::content::{Audit, Content};
use crate::history::{BreakdownCause, Start};
use crate::sql::{Dialect, Pragma};
use crate::target::{Connection, Sqlite, Target, query, rows_of};
use crate::value::{SqlError, Value};
use crate::world::{Bytes, Disk, EPOCH_SECONDS, Files, Host, Store, World};

/// A run that the reference judges keeps several readings of every row in memory.
const MOST_JUDGED_MIB: usize = 64;

/// A file may grow by this many times the size that all had at the start, beyond the usual limit.
const MOST_GROWTH: u64 = 8;

/// All that a start depends on: the application's digest, the page size and the journal mode.
type Key = (u128, u32, JournalMode);

/// One for each journal mode.
const REMEMBERED: usize = 4;

/// What the setup leaves.
struct Setup {
    files: Rc<Files>,
    temporaries: Vec<String>,
}

type Recent<T> = RefCell<VecDeque<(Key, Rc<T>)>>;

thread_local! {
    static STARTS: Recent<Start> = RefCell::default();
    static SETUPS: Recent<Setup> = RefCell::default();
}

fn remembered<T>(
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

/// The start, or what is wrong with the user's database or setup.
pub(super) fn of(application: &Application, settings: &Settings) -> Result<Rc<Start>, String> {
    remembered(&STARTS, (application, settings), make)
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

/// The start, with its content as an audit of a target with this dialect reads it.
pub(super) fn in_dialect(start: Rc<Start>, dialect: Dialect) -> Result<Rc<Start>, String> {
    if dialect == Dialect::default() {
        return Ok(start);
    }
    let (content, _) = aside(bundled(), start.files.clone(), EPOCH_SECONDS, move |connection| {
        Content::read(&mut |sql| rows_of(connection, sql), dialect)
    })?;
    Ok(Rc::new(Start { content, ..Start::clone(&start) }))
}

fn name_of(application: &Application) -> &str {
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

fn make(application: &Application, settings: &Settings) -> Result<Start, String> {
    let name = name_of(application);
    let unusable = |cause: String| format!("{name}: SQLite can't use it: {cause}");
    let too_large = |bytes: usize| {
        (bytes > MOST_JUDGED_MIB << 20).then(|| {
            format!(
                "{name} is larger than {MOST_JUDGED_MIB} MiB, and each run of a workload reads all its \
                 rows several times. Start from a copy with fewer rows, or `sweep` the SQL as a \
                 migration, which takes any size"
            )
        })
    };
    too_large(application.snapshot().map_or(0, Snapshot::size_bytes)).map_or(Ok(()), Err)?;
    let stored = files(application, settings)?;
    too_large(stored.values().map(Bytes::len).sum()).map_or(Ok(()), Err)?;
    check_database(application, &stored)?;
    let drifted =
        read_state(settings, Files::clone(&stored), EPOCH_SECONDS).map_err(unusable)?.drifted;
    // What many runs write must not pile up in the store.
    let held = |(name, bytes): (&String, &Bytes)| (name.clone(), bytes.to_vec()[..].into());
    let files: Files = stored.iter().map(held).collect();
    let (audit, recovered) = aside(bundled(), files.clone(), EPOCH_SECONDS, |connection| {
        query(connection, "PRAGMA journal_mode = delete")?;
        Ok(Audit::take(&mut |sql| rows_of(connection, sql), Dialect::default()))
    })
    .map_err(unusable)?;
    let Audit { content, integrity, .. } = audit;
    let findings = integrity.map_err(|it| unusable(it.message))?.concat();
    if findings != [Value::text("ok")] {
        let first = findings.first().and_then(Value::as_str).unwrap_or_default();
        return Err(format!("{name} fails integrity_check before any fault: {first}"));
    }
    let image = recovered.get(DATABASE_PATH).map(|file| file.to_vec()).unwrap_or_default();
    Ok(Start {
        files,
        image,
        content: content.map_err(|it| unusable(it.message))?,
        temporaries: temporaries(settings),
        drifted,
    })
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

pub(super) fn bundled() -> Rc<dyn Target> {
    Rc::new(Sqlite::bundled())
}

/// Runs `body` on a connection to a copy of the files, in a world without faults or rivals.
/// Returns its result and the files after the close, or why there is none.
pub(super) fn aside<T: 'static>(
    target: Rc<dyn Target>,
    files: Files,
    clock: i64,
    body: impl FnOnce(&dyn Connection) -> Result<T, SqlError> + 'static,
) -> Result<(T, Files), String> {
    let mut world = World::new(Disk::with_files(files));
    world.current().clock = clock;
    let result = alone(&mut world, move || connected(target.as_ref(), body));
    finished(result, &world)
}

/// Likewise on the bundled SQLite, for files and work of any size.
pub(super) fn at_length<T: 'static>(
    files: Files,
    clock: i64,
    body: impl FnOnce(&dyn Connection) -> Result<T, SqlError> + 'static,
) -> Result<(T, Files), String> {
    let mut world = roomy_world(files);
    world.current().clock = clock;
    let result = alone_within(&mut world, u64::MAX, move || connected(&Sqlite::bundled(), body));
    Store::shared().check().and_then(|()| finished(result, &world))
}

/// Its large files are kept in the shared store, unless those that it is given are in memory.
pub(crate) fn roomy_world(files: Files) -> World {
    let (bytes, is_new) = (files.values().map(Bytes::len).sum::<usize>(), files.is_empty());
    let mut world = World::new(Disk::with_files(files));
    world.extra_file_bytes = MOST_GROWTH * bytes as u64;
    if is_new {
        world.disk.store = Some(Store::shared());
    }
    world
}

fn connected<T>(
    target: &dyn Target,
    body: impl FnOnce(&dyn Connection) -> Result<T, SqlError>,
) -> Result<T, SqlError> {
    let database = target.open(Host::CURRENT, DATABASE_PATH)?;
    let connection = database.connect()?;
    register_functions(target, connection.as_ref())?;
    body(connection.as_ref())
}

fn finished<T>(
    result: Result<Result<T, SqlError>, BreakdownCause>,
    world: &World,
) -> Result<(T, Files), String> {
    let result = result.map_err(|_| "it did not finish")?.map_err(|error| error.message)?;
    Ok((result, world.disk.files().collect()))
}
