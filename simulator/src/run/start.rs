//! The database with which an application's runs begin.
//!
//! The bundled SQLite makes it, from the user's files and setup, with no faults. The target and the
//! reference both get that one result, so the setup may use SQL that can't be predicted.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::inspect::alone;
use super::{DATABASE_PATH, register_functions};
use crate::case::application::{Application, Snapshot, Statement, is_setting};
use crate::case::{JournalMode, Settings};
use crate::content::{Audit, Content};
use crate::history::Start;
use crate::sql::{Dialect, Pragma};
use crate::target::{Connection, Sqlite, Target, query};
use crate::value::{SqlError, Value};
use crate::world::{Disk, EPOCH_SECONDS, Files, Host, World};

/// All that a start depends on: the application's digest, the page size and the journal mode.
type Key = (u128, u32, JournalMode);

/// One for each journal mode.
const REMEMBERED: usize = 4;

thread_local! {
    static RECENT: RefCell<VecDeque<(Key, Rc<Start>)>> = RefCell::default();
}

/// The start, or what is wrong with the user's database or setup.
pub(super) fn of(application: &Application, settings: &Settings) -> Result<Rc<Start>, String> {
    let key = (application.digest(), settings.page_size, settings.journal_mode);
    let known = RECENT.with_borrow(|recent| recent.iter().find(|it| it.0 == key).cloned());
    if let Some((_, start)) = known {
        return Ok(start);
    }
    let start = Rc::new(make(application, settings)?);
    RECENT.with_borrow_mut(|recent| {
        recent.push_front((key, start.clone()));
        recent.truncate(REMEMBERED);
    });
    Ok(start)
}

/// The start, with its content as an audit of a target with this dialect reads it.
pub(super) fn in_dialect(start: Rc<Start>, dialect: Dialect) -> Result<Rc<Start>, String> {
    if dialect == Dialect::default() {
        return Ok(start);
    }
    let (content, _) = aside(bundled(), start.files.clone(), EPOCH_SECONDS, move |connection| {
        Content::read(&mut |sql| Ok(query(connection, sql)?.rows), dialect)
    })?;
    Ok(Rc::new(Start { files: start.files.clone(), image: start.image.clone(), content }))
}

fn make(application: &Application, settings: &Settings) -> Result<Start, String> {
    let (snapshot, setup) = (application.snapshot(), &application.program().setup);
    let name = snapshot.map_or("the database", |snapshot| &snapshot.name);
    let unusable = |cause: String| format!("{name}: SQLite can't use it: {cause}");
    let copy = |(suffix, bytes): (&str, &[u8])| (format!("{DATABASE_PATH}{suffix}"), bytes.into());
    let mut files: Files = snapshot.into_iter().flat_map(Snapshot::files).map(copy).collect();
    let is_wal = |mode| mode == JournalMode::Wal;
    let changes_mode =
        snapshot.is_some_and(|it| is_wal(it.journal_mode()) != is_wal(settings.journal_mode));
    let only_settings =
        setup.iter().all(|it| Pragma::parse(&it.sql).is_some_and(|it| is_setting(&it)));
    // Otherwise the files stay as they are, and it is for the target to recover them.
    if changes_mode || !only_settings {
        let (setup, settings) = (setup.clone(), settings.clone());
        let body = move |connection: &dyn Connection| set_up(connection, &setup, &settings);
        let (outcome, left) = aside(bundled(), files, EPOCH_SECONDS, body).map_err(unusable)?;
        outcome?;
        files = left;
    }
    let (audit, recovered) = aside(bundled(), files.clone(), EPOCH_SECONDS, |connection| {
        query(connection, "PRAGMA journal_mode = delete")?;
        Ok(Audit::take(&mut |sql| Ok(query(connection, sql)?.rows), Dialect::default()))
    })
    .map_err(unusable)?;
    let Audit { content, integrity, .. } = audit;
    let findings = integrity.map_err(|it| unusable(it.message))?.concat();
    if findings != [Value::text("ok")] {
        let first = findings.first().and_then(Value::as_str).unwrap_or_default();
        return Err(format!("{name} fails integrity_check before any fault: {first}"));
    }
    let image = recovered.get(DATABASE_PATH).map(|file| file.to_vec()).unwrap_or_default();
    Ok(Start { files, image, content: content.map_err(|it| unusable(it.message))? })
}

/// Runs the setup. The outer error is the database's, and the inner one is a statement's.
fn set_up(
    connection: &dyn Connection,
    setup: &[Statement],
    settings: &Settings,
) -> Result<Result<(), String>, SqlError> {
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
    Ok(Ok(()))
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
    let result = alone(&mut world, move || {
        let database = target.open(Host::CURRENT, DATABASE_PATH)?;
        let connection = database.connect()?;
        register_functions(target.as_ref(), connection.as_ref())?;
        body(connection.as_ref())
    });
    let result = result.map_err(|_| "it did not finish")?.map_err(|error| error.message)?;
    Ok((result, world.disk.files().collect()))
}
