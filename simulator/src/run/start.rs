//! The database with which an application's runs begin.
//!
//! The bundled SQLite makes it, from the user's files and setup, with no faults. The target and the
//! reference both get that one result, so the setup may use SQL that can't be predicted.

use std::cell::RefCell;
use std::rc::Rc;

use super::DATABASE_PATH;
use super::isolated::{aside, bundled};
use super::reading::{check_database, read_state};
use super::setup::{Recent, files, name_of, remembered, temporaries};
use crate::bytes::Bytes;
use crate::case::Settings;
use crate::case::application::{Application, Snapshot};
use crate::content::{Audit, Content};
use crate::history::Start;
use crate::sql::Dialect;
use crate::target::{query, rows_of};
use crate::value::Value;
use crate::world::{EPOCH_SECONDS, Files};

/// A run that the reference judges keeps several readings of every row in memory.
const MOST_JUDGED_MIB: usize = 64;

thread_local! {
    static STARTS: Recent<Start> = RefCell::default();
}

/// The start, or what is wrong with the user's database or setup.
pub(super) fn of(application: &Application, settings: &Settings) -> Result<Rc<Start>, String> {
    remembered(&STARTS, (application, settings), make)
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
