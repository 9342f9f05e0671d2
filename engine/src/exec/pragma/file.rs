//! The pragmas about the database file and its log.

use super::{Connection, Rows, fixed, integer, single};
use crate::change::binlog::Event;
use crate::exec::binlog::record;
use crate::storage::{CheckpointMode, HeaderField, Pager};
use crate::value::TextEncoding;
use crate::{Error, Result, Value};

/// A field of the header, which SQL sees as a signed number.
pub(super) fn header(
    connection: &mut Connection<'_>,
    field: HeaderField,
    argument: Option<&str>,
) -> Result<Rows> {
    let context = &mut connection.context;
    let old = context.pager.header_field(field)?;
    let Some(value) = argument.map(|argument| integer(argument).cast_unsigned()) else {
        return single(old.cast_signed());
    };
    context.pager.set_header_field(field, value)?;
    if value != old && Event::HEADER_FIELDS.contains(&field) {
        record::event(context, &Event::Header { field, value })?;
    }
    single(value.cast_signed())
}

pub(super) fn page_size(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let pager = &mut *connection.context.pager;
    if let Some(argument) = argument {
        pager.request_page_size(integer(argument).cast_unsigned());
    }
    single(pager.page_size())
}

pub(super) fn auto_vacuum(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    if argument.is_some_and(|mode| mode != "0" && !mode.eq_ignore_ascii_case("none")) {
        return Err(Error::unsupported("auto-vacuum"));
    }
    let pager = &mut *connection.context.pager;
    if pager.header_field(HeaderField::LargestRootPage)? == 0 {
        return single(0);
    }
    single(if pager.header_field(HeaderField::IncrementalVacuum)? == 0 { 1 } else { 2 })
}

pub(super) fn encoding(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    if let Some(name) = argument {
        match name.to_ascii_lowercase().replace('-', "").as_str() {
            "utf8" => {}
            "utf16" | "utf16le" | "utf16be" => return Err(Error::unsupported("writing UTF-16")),
            _ => return Err(Error::sql(format!("unsupported encoding: {name}"))),
        }
    }
    single(match connection.context.pager.text_encoding() {
        TextEncoding::Utf8 => "UTF-8",
        TextEncoding::Utf16Le => "UTF-16le",
        TextEncoding::Utf16Be => "UTF-16be",
    })
}

pub(super) fn database_list(connection: &mut Connection<'_>, _: Option<&str>) -> Result<Rows> {
    let path = connection.path.map(|path| path.to_string_lossy().into_owned());
    Ok(vec![vec![Value::Integer(0), "main".into(), path.unwrap_or_default().into()]])
}

/// Whether `PRAGMA journal_mode` has a change to make.
pub(super) fn moves_to_wal(
    pager: &Pager,
    argument: Option<&str>,
    in_transaction: bool,
) -> Result<bool> {
    if let Some(mode) = argument.filter(|mode| mode.to_ascii_lowercase().ends_with("mvcc")) {
        return fixed::refuse("journal_mode", mode);
    }
    let moves =
        argument.is_some_and(|mode| mode.eq_ignore_ascii_case("wal")) && !pager.is_wal_mode();
    if moves && in_transaction {
        return Err(Error::sql("cannot change into wal mode from within a transaction"));
    }
    Ok(moves)
}

/// Like SQLite, it declines a request by answering with another mode: the one that the engine writes
/// in. Without a request, it tells what the file is in until then.
pub(super) fn journal_mode(connection: &mut Connection<'_>, request: Option<&str>) -> Result<Rows> {
    if connection.is_writing {
        connection.context.pager.enter_wal_mode()?;
    }
    single(match connection.path {
        None => "memory",
        Some(_) if request.is_some() || connection.context.pager.is_wal_mode() => "wal",
        Some(_) => "delete",
    })
}

pub(super) fn wal_checkpoint(
    connection: &mut Connection<'_>,
    argument: Option<&str>,
) -> Result<Rows> {
    if connection.path.is_none() {
        return Ok(vec![vec![0.into(), (-1).into(), (-1).into()]]);
    }
    let mode = match argument.map(str::to_ascii_lowercase).as_deref() {
        Some("full") => CheckpointMode::Full,
        Some("restart") => CheckpointMode::Restart,
        Some("truncate") => CheckpointMode::Truncate,
        _ => CheckpointMode::Passive,
    };
    let result = connection.context.pager.checkpoint(mode)?;
    Ok(vec![vec![result.busy.into(), result.log_frames.into(), result.checkpointed_frames.into()]])
}
