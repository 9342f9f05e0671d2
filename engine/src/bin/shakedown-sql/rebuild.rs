//! `.rebuild`: a new database from a change log.

use crate::cdc::chosen_log;
use crate::connections::Connections;
use crate::failure::Outcome;
use crate::files::{database_name, file_name};
use crate::schema::{Object, objects};
use shakedown_engine::{Connection, Database};
use std::collections::BTreeSet;
use std::path::Path;

/// Makes a new database from the log. If that fails, no file is left.
pub fn rebuild(connections: &Connections, log: Option<&str>, path: &str) -> Outcome {
    let (source, log) = (&connections.active, chosen_log(&connections.active, log)?);
    let path = database_name(Some(file_name(path)?))?;
    let path = path.ok_or_else(|| "a rebuilt database needs a file".to_owned())?;
    connections.file.create_new(path)?;
    fill(path, source, &log).inspect_err(|_| {
        // The error that matters is the first.
        let _ = std::fs::remove_file(path);
    })
}

fn fill(path: &Path, source: &Connection, log: &str) -> Outcome {
    let mut copy = Database::open(path)?.connect()?;
    copy.rebuild_from(source, log)?;
    // The library doesn't compare the copy with a source that holds nothing but the log.
    let known: BTreeSet<_> = objects(source, &[])?.into_iter().map(|object| object.name).collect();
    match objects(&copy, &[])?.iter().find(|object| !known.contains(&object.name)) {
        Some(Object { name, .. }) => Err(format!(
            "cannot rebuild from {log}: it lacks changes to {name}, so the copy would differ"
        )
        .into()),
        None => Ok(()),
    }
}
