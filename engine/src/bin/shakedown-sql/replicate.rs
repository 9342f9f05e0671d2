//! `.replicate`: see `docs/replication.md`.

use crate::connections::Connections;
use crate::failure::{Failure, Outcome};
use crate::files::{DATABASE_MODE, DatabaseFile, database_name, file_name};
use crate::interrupt;
use crate::output::Output;
use crate::words::number;
use shakedown_engine::replication::{Replica, Source};
use shakedown_engine::{Database, OpenOptions};
use std::io::{IsTerminal, Read};
use std::path::Path;

const USAGE: &str = "usage: .replicate [--verify|--resync] FILE, or .replicate [--after N] -, \
                     or .replicate [--resync] --from STREAM|-";

pub fn replicate(connections: &Connections, arguments: &[&str], output: &mut Output) -> Outcome {
    let outcome = dispatch(connections, arguments, output);
    interrupt::aim_at(&connections.active);
    outcome
}

fn dispatch(connections: &Connections, arguments: &[&str], output: &mut Output) -> Outcome {
    let Connections { database, file, .. } = connections;
    let mut source = Source::new(database)?;
    match *arguments {
        ["-"] => _ = source.write_snapshot(output.writer())?,
        ["--after", after, "-"] => {
            _ = source.write_entries(number(after)?, output.writer())?;
        }
        ["--from", stream] => {
            let position = replica_of(database)?.apply_stream(open_stream(stream)?)?;
            position.ok_or_else(|| "the stream is empty, so there is no replica yet".to_owned())?;
        }
        ["--resync", "--from", stream] | ["--from", stream, "--resync"] => {
            _ = replica_of(database)?.resynchronise_from_stream(open_stream(stream)?)?;
        }
        [.., path] if path.starts_with('-') || database_name(Some(file_name(path)?))?.is_none() => {
            return Err(USAGE.to_owned().into());
        }
        ["--verify", path] => verify(&mut source, path, output)?,
        ["--resync", path] => {
            _ = open_to_write(&mut source, file, path)?.resynchronise_from(&mut source)?;
        }
        [path] => _ = open_to_write(&mut source, file, path)?.catch_up(&mut source)?,
        _ => return Err(USAGE.to_owned().into()),
    }
    Ok(())
}

fn open(path: &str, options: &OpenOptions) -> Outcome<Replica> {
    replica_of(&options.open(path).map_err(|error| Failure::cannot_open(Path::new(path), error))?)
}

/// Leaves no file behind if the log is off.
fn open_to_write(source: &mut Source, file: &DatabaseFile, path: &str) -> Outcome<Replica> {
    source.position()?;
    file.create_if_missing(Path::new(path), DATABASE_MODE)?;
    open(path, &OpenOptions::new())
}

/// It syncs once at the end, not for each transaction.
fn replica_of(database: &Database) -> Outcome<Replica> {
    let connection = database.connect()?;
    connection.execute_batch("PRAGMA synchronous = NORMAL")?;
    interrupt::aim_at(&connection);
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

fn verify(source: &mut Source, path: &str, output: &mut Output) -> Outcome {
    let mut replica = open(path, &OpenOptions::new().read_only(true))?;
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
    Err(format!("\"{path}\" differs from its source{lag}").into())
}
