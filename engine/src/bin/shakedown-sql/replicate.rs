//! `.replicate`: see `docs/replication.md`.

use crate::connections::{Connections, connect};
use crate::failure::{Failure, Outcome};
use crate::files::{DATABASE_MODE, database_name, file_name};
use crate::output::Output;
use crate::spool::Spool;
use crate::words::number;
use crate::{follow, interrupt};
use shakedown_engine::replication::{Replica, Source};
use shakedown_engine::{Database, OpenOptions};
use std::io::{IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

const USAGE: &str = "usage: .replicate [--follow] [--resync] FILE, or .replicate --verify FILE, or \
                     .replicate [--follow] [--after N] -, or .replicate [--resync] --from STREAM|-";

enum Request<'a> {
    Update {
        path: &'a Path,
        starts_over: bool,
    },
    Verify {
        path: &'a Path,
    },
    /// Without a number, the stream begins with a snapshot.
    Send {
        after: Option<u64>,
    },
    Receive {
        stream: &'a str,
        starts_over: bool,
    },
}

impl<'a> Request<'a> {
    fn parse(arguments: &[&'a str]) -> Outcome<Self> {
        let replica = |word: &'a str| match word.starts_with('-') {
            true => Err(Failure::from(USAGE.to_owned())),
            false => database_name(Some(file_name(word)?))?.ok_or_else(|| USAGE.to_owned().into()),
        };
        Ok(match *arguments {
            ["-"] => Self::Send { after: None },
            ["--after", after, "-"] => Self::Send { after: Some(number(after)?) },
            ["--from", stream] => Self::Receive { stream, starts_over: false },
            ["--resync", "--from", stream] | ["--from", stream, "--resync"] => {
                Self::Receive { stream, starts_over: true }
            }
            ["--verify", path] => Self::Verify { path: replica(path)? },
            ["--resync", path] => Self::Update { path: replica(path)?, starts_over: true },
            [path] => Self::Update { path: replica(path)?, starts_over: false },
            _ => return Err(USAGE.to_owned().into()),
        })
    }
}

pub fn replicate(connections: &Connections, arguments: &[&str], output: &mut Output) -> Outcome {
    let (follows, others): (Vec<_>, Vec<_>) =
        arguments.iter().partition(|word| **word == "--follow");
    match Request::parse(&others)? {
        request if follows.is_empty() => {
            let outcome = run_once(connections, request, output);
            interrupt::aim_at(&connections.active);
            outcome
        }
        Request::Update { path, starts_over } => {
            follow::run(connections, || follow_into(connections, path, starts_over))
        }
        Request::Send { after } => {
            follow::run(connections, || follow_as_stream(connections, after, output))
        }
        Request::Verify { .. } | Request::Receive { .. } => Err(USAGE.to_owned().into()),
    }
}

fn run_once(connections: &Connections, request: Request<'_>, output: &mut Output) -> Outcome {
    let timeout = connections.busy_timeout()?;
    let mut source = source_of(connections, timeout)?;
    match request {
        Request::Send { after: None } => _ = source.write_snapshot(output.writer())?,
        Request::Send { after: Some(after) } => _ = source.write_entries(after, output.writer())?,
        Request::Receive { stream, starts_over } => {
            let mut replica = replica_of(&connections.database, timeout)?;
            let position = match starts_over {
                true => replica.resynchronise_from_stream(open_stream(stream)?)?,
                false => replica.apply_stream(open_stream(stream)?)?,
            };
            position.ok_or_else(|| "the stream is empty, so there is no replica yet".to_owned())?;
        }
        Request::Verify { path } => verify(&mut source, open(path, true, timeout)?, path, output)?,
        Request::Update { path, starts_over } => {
            let mut replica = open_to_write(&mut source, connections, path, timeout)?;
            update(&mut replica, &mut source, starts_over)?;
        }
    }
    Ok(())
}

fn follow_into(connections: &Connections, path: &Path, mut starts_over: bool) -> Outcome {
    let mut source = source_of(connections, follow::BUSY_TIMEOUT)?;
    // A replica that is there already has lost its log, and waiting won't bring that back.
    if starts_over || !path.metadata().is_ok_and(|file| file.len() > 0) {
        follow::wait(connections, |timeout| Ok(source.wait_for_entries(None, timeout)?))?;
    }
    let mut replica =
        follow::retry(|| open_to_write(&mut source, connections, path, follow::BUSY_TIMEOUT))?;
    loop {
        let position = follow::retry(|| update(&mut replica, &mut source, starts_over))?;
        starts_over = false;
        follow::wait(connections, |timeout| Ok(source.wait_for_entries(Some(position), timeout)?))?;
    }
}

fn follow_as_stream(
    connections: &Connections,
    mut sent: Option<u64>,
    output: &mut Output,
) -> Outcome {
    let mut source = source_of(connections, follow::BUSY_TIMEOUT)?;
    loop {
        follow::wait(connections, |timeout| {
            output.require_reader()?;
            Ok(source.wait_for_entries(sent, timeout)?)
        })?;
        let batch = follow::retry(|| {
            let mut batch = Spool::new();
            sent = Some(match sent {
                None => source.write_snapshot(&mut batch)?,
                Some(after) => source.write_entries(after, &mut batch)?,
            });
            batch.keep();
            Ok(batch)
        })?;
        output.deliver(batch.into_reader()?)?;
    }
}

fn update(replica: &mut Replica, source: &mut Source, starts_over: bool) -> Outcome<u64> {
    Ok(if starts_over { replica.resynchronise_from(source)? } else { replica.catch_up(source)? })
}

fn source_of(connections: &Connections, busy_timeout: Duration) -> Outcome<Source> {
    let mut source = Source::new(&connections.database)?;
    source.set_busy_timeout(busy_timeout)?;
    interrupt::also_aim_at(source.interrupt_handle());
    Ok(source)
}

fn open(path: &Path, read_only: bool, busy_timeout: Duration) -> Outcome<Replica> {
    let opened = OpenOptions::new().read_only(read_only).open(path);
    let context = format!("cannot open \"{}\"", path.display());
    replica_of(&opened.map_err(|error| Failure::in_context(&context, &error))?, busy_timeout)
}

/// Leaves no file behind if the log is off.
fn open_to_write(
    source: &mut Source,
    connections: &Connections,
    path: &Path,
    busy_timeout: Duration,
) -> Outcome<Replica> {
    source.position()?;
    connections.file.create_if_missing(path, DATABASE_MODE)?;
    open(path, false, busy_timeout)
}

/// It syncs when it has caught up, not for each transaction.
fn replica_of(database: &Database, busy_timeout: Duration) -> Outcome<Replica> {
    let connection = connect(database, busy_timeout)?;
    connection.execute_batch("PRAGMA synchronous = NORMAL")?;
    interrupt::also_aim_at(connection.interrupt_handle());
    Ok(Replica::new(connection))
}

fn open_stream(path: &str) -> Outcome<Box<dyn Read>> {
    if path != "-" {
        let file = std::fs::File::open(file_name(path)?);
        return Ok(Box::new(file.map_err(|error| Failure::cannot_open(Path::new(path), error))?));
    }
    if std::io::stdin().is_terminal() {
        return Err("standard input is a terminal, not a replication stream".to_owned().into());
    }
    Ok(Box::new(std::io::stdin()))
}

fn verify(source: &mut Source, mut replica: Replica, path: &Path, output: &mut Output) -> Outcome {
    let names = replica.differences(source)?;
    if names.is_empty() {
        return Ok(());
    }
    names.iter().try_for_each(|name| output.line(name))?;
    let lag = match (replica.position()?, source.position()) {
        (Some(reached), Ok(newest)) if reached < newest => {
            format!(": it has only {reached} of its {newest} transactions")
        }
        _ => ": --resync replaces it".to_owned(),
    };
    Err(format!("\"{}\" differs from its source{lag}", path.display()).into())
}
