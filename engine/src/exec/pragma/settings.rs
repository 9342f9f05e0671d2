//! The pragmas that belong to one connection.

use std::time::Duration;

use super::{Connection, Rows, integer, single};
use crate::catalog::Schema;
use crate::change::Capture;
use crate::exec::write;
use crate::storage::Synchronous;
use crate::{Error, Result, Value};

/// A number, or a word for off (0) or on (1).
pub(super) fn level(argument: &str) -> Option<i32> {
    match argument.to_ascii_lowercase().as_str() {
        "off" | "no" | "false" => Some(0),
        "on" | "yes" | "true" => Some(1),
        _ => argument.starts_with(|first: char| first.is_ascii_digit()).then(|| integer(argument)),
    }
}

pub(super) fn is_off(argument: &str) -> bool {
    level(argument) == Some(0)
}

pub(super) fn flag(setting: &mut bool, argument: Option<&str>) -> Result<Rows> {
    if let Some(argument) = argument {
        *setting = level(argument).is_some_and(|level| level != 0);
    }
    single(*setting)
}

/// As in SQLite, setting it within a transaction does nothing.
pub(super) fn foreign_keys(
    connection: &mut Connection<'_>,
    argument: Option<&str>,
) -> Result<Rows> {
    let argument = argument.filter(|_| !connection.in_transaction);
    flag(&mut connection.context.write.settings.foreign_keys, argument)
}

pub(super) fn defer_foreign_keys(
    connection: &mut Connection<'_>,
    argument: Option<&str>,
) -> Result<Rows> {
    let write = &mut *connection.context.write;
    let mut on = write.settings.defer_foreign_keys;
    let rows = flag(&mut on, argument);
    if argument.is_some() {
        write.set_defer_foreign_keys(on);
    }
    rows
}

pub(super) fn busy_timeout(
    connection: &mut Connection<'_>,
    argument: Option<&str>,
) -> Result<Rows> {
    let timeout = &mut connection.context.pager.settings.busy_timeout;
    if let Some(argument) = argument {
        *timeout = Duration::from_millis(integer(argument).try_into().unwrap_or(0));
    }
    single(i64::try_from(timeout.as_millis()).unwrap_or(i64::MAX))
}

pub(super) fn cache_size(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let size = &mut connection.context.pager.settings.cache_size;
    *size = argument.map_or(*size, |argument| integer(argument).into());
    single(*size)
}

pub(super) fn wal_autocheckpoint(
    connection: &mut Connection<'_>,
    argument: Option<&str>,
) -> Result<Rows> {
    let frames = &mut connection.context.pager.settings.autocheckpoint_frames;
    *frames = argument.map_or(*frames, |argument| integer(argument).try_into().unwrap_or(0));
    single(*frames)
}

pub(super) fn synchronous(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let mode = &mut connection.context.pager.settings.synchronous;
    let is_extra = &mut connection.options.is_extra_synchronous;
    if let Some(argument) = argument {
        if connection.in_transaction {
            return Err(Error::sql("Safety level may not be changed inside a transaction"));
        }
        *is_extra = argument.eq_ignore_ascii_case("extra") || level(argument) == Some(3);
        let is_full = *is_extra || argument.eq_ignore_ascii_case("full");
        *mode = match level(argument) {
            Some(0) => Synchronous::Off,
            Some(2..) => Synchronous::Full,
            _ if is_full => Synchronous::Full,
            _ => Synchronous::Normal,
        };
    }
    single(*mode as i64 + i64::from(*is_extra))
}

pub(super) fn temp_store(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let in_memory = &mut connection.context.pager.settings.scratch_in_memory;
    let in_file = &mut connection.options.names_temp_file;
    if let Some(argument) = argument {
        *in_file = argument.starts_with('1') || argument.eq_ignore_ascii_case("file");
        *in_memory = argument.starts_with('2') || argument.eq_ignore_ascii_case("memory");
    }
    single(if *in_memory { 2 } else { i64::from(*in_file) })
}

pub(super) fn shrink_memory(connection: &mut Connection<'_>, _: Option<&str>) -> Result<Rows> {
    connection.context.pager.release_memory();
    Ok(Vec::new())
}

pub(super) fn switches_capture_on(argument: &str) -> bool {
    matches!(Capture::parse(argument), Ok(Some(_)))
}

/// Whether the argument switches capture on, to a log that must be created or widened.
pub(super) fn lacks_log(schema: Option<&Schema>, argument: Option<&str>) -> Result<bool> {
    match (argument.map(Capture::parse).transpose()?.flatten(), schema) {
        (Some(capture), Some(schema)) => Ok(!capture.missing_definitions(schema)?.is_empty()),
        _ => Ok(false),
    }
}

pub(super) fn capture(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let context = &mut connection.context;
    if let Some(argument) = argument {
        // The caller puts the old setting back if the pragma fails.
        context.write.capture = Capture::parse(argument)?;
        if connection.is_writing {
            write::prepare_log(context)?;
        }
    }
    Ok(vec![match &context.write.capture {
        Some(capture) => vec![capture.mode().name().into(), capture.log_name().into()],
        None => vec!["off".into(), Value::Null],
    }])
}
