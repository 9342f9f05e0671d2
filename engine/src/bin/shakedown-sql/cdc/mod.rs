//! `.cdc`: see `docs/cdc.md`.

mod event;
mod feed;
mod file;
mod options;

use crate::connections::{Connections, connect};
use crate::failure::Outcome;
use crate::output::Output;
use crate::spool::Spool;
use crate::{follow, interrupt};
use feed::Feed;
use file::EventFile;
use options::Options;
use shakedown_engine::Connection;
use shakedown_engine::capture::DEFAULT_LOG;

pub fn cdc(connections: &mut Connections, arguments: &[&str], output: &mut Output) -> Outcome {
    let options = Options::parse(arguments)?;
    if options.follows {
        return follow::run(connections, || follow(connections, &options, output));
    }
    let log = chosen_log(&connections.active, options.log)?;
    warn_of_unknown_tables(&connections.active, &options)?;
    let (mut target, mut feed, needs_snapshot) = begin(connections, &log, &options, output)?;
    let connection = &mut connections.active;
    if needs_snapshot {
        target.take(|batch| feed.read_snapshot(connection, batch))?;
    }
    // What is committed from here on is left for the next time, so that this comes to an end.
    let mut end = None;
    while end.is_none_or(|end| feed.position < end) {
        let newest = target.take(|batch| feed.read_changes(connection, batch))?;
        end = Some(newest.min(end.unwrap_or(newest)));
    }
    Ok(())
}

fn follow(connections: &Connections, options: &Options<'_>, output: &mut Output) -> Outcome {
    let mut connection = connect(&connections.database, follow::BUSY_TIMEOUT)?;
    interrupt::aim_at(&connection);
    let log = chosen_log(&connections.active, options.log)?;
    follow::retry(|| warn_of_unknown_tables(&connection, options))?;
    let (mut target, mut feed, needs_snapshot) = begin(connections, &log, options, output)?;
    let wait = |connection: &Connection, target: &Target<'_>, after| {
        follow::wait(connections, |timeout| {
            target.require_reader()?;
            Ok(connection.wait_for_changes(&log, after, timeout)?)
        })
    };
    if feed.position == 0 {
        wait(&connection, &target, -1)?;
    }
    if needs_snapshot {
        follow::retry(|| target.take(|batch| feed.read_snapshot(&mut connection, batch)))?;
    }
    loop {
        let newest = follow::retry(|| target.take(|batch| feed.read_changes(&connection, batch)))?;
        if feed.position >= newest {
            wait(&connection, &target, feed.position)?;
        }
    }
}

/// Finds where the events go and where they begin. Also tells whether a snapshot comes first.
fn begin<'a>(
    connections: &Connections,
    log: &'a str,
    options: &'a Options<'a>,
    output: &'a mut Output,
) -> Outcome<(Target<'a>, Feed<'a>, bool)> {
    let wants_snapshot = options.begins_with_snapshot;
    let (target, bookmark) = match options.append_to {
        None => (Target::Output(output), None),
        Some(path) => {
            let (file, bookmark) = EventFile::open(&connections.file, path, log, wants_snapshot)?;
            (Target::File(file), bookmark)
        }
    };
    let needs_snapshot = wants_snapshot && bookmark.is_none();
    Ok((target, Feed::new(log, options, bookmark), needs_snapshot))
}

/// It is no error, as a log may tell of a table that is gone, or is still to come.
fn warn_of_unknown_tables(connection: &Connection, options: &Options<'_>) -> Outcome {
    let exists =
        "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE";
    for table in &options.tables {
        if connection.query_row(exists, [*table], |row| row.get::<i64>(0))? == 0 {
            log::warn!("the database has no table {table} now");
        }
    }
    Ok(())
}

/// The log that was named, or else the one that the connection writes, or else the usual one.
pub fn chosen_log(connection: &Connection, named: Option<&str>) -> Outcome<String> {
    let setting = "PRAGMA unstable_capture_data_changes_conn";
    let own: Option<String> = connection.query_row(setting, [], |row| row.get("table"))?;
    Ok(named.or(own.as_deref()).unwrap_or(DEFAULT_LOG).to_owned())
}

enum Target<'a> {
    Output(&'a mut Output),
    File(EventFile),
}

impl Target<'_> {
    /// Has `read` fill a batch, and gives out what that keeps, even if it then fails.
    fn take<T>(&mut self, read: impl FnOnce(&mut Spool) -> Outcome<T>) -> Outcome<T> {
        let mut batch = Spool::new();
        let outcome = read(&mut batch);
        match self {
            Self::Output(output) => output.deliver(batch.into_reader()?)?,
            Self::File(file) => file.append(batch.into_reader()?)?,
        }
        outcome
    }

    fn require_reader(&self) -> Outcome {
        match self {
            Self::Output(output) => output.require_reader(),
            Self::File(file) => file.require_in_place(),
        }
    }
}
