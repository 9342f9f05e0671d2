//! The pragmas that choose how a file is laid out. A new file takes them at once. In any other the
//! page size and auto-vacuum wait for a VACUUM, and the encoding stays.

use super::file::look;
use super::{Connection, Rows, integer, single};
use crate::exec::ddl::internal;
use crate::storage::{AutoVacuum, HeaderField, Pager};
use crate::value::TextEncoding;
use crate::{Error, Result};

pub(super) fn page_size(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let pager = &mut *connection.context.pager;
    let Some(argument) = argument else { return single(look(pager, |it| it.page_size())?) };
    let size = integer(argument).cast_unsigned();
    connection.options.layout.page_size = Some(size);
    pager.request_page_size(size);
    Ok(Vec::new())
}

fn auto_vacuum_named(argument: &str) -> AutoVacuum {
    match (argument.to_ascii_lowercase().as_str(), integer(argument)) {
        ("full", _) | (_, 1) => AutoVacuum::Full,
        ("incremental", _) | (_, 2) => AutoVacuum::Incremental,
        _ => AutoVacuum::None,
    }
}

pub(super) fn writes_auto_vacuum(pager: &Pager, argument: &str) -> bool {
    auto_vacuum_named(argument) != AutoVacuum::None && pager.takes_auto_vacuum()
}

pub(super) fn auto_vacuum(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let pager = &mut *connection.context.pager;
    let Some(mode) = argument.map(auto_vacuum_named) else {
        return single(look(pager, Pager::auto_vacuum)?? as i64);
    };
    connection.options.layout.auto_vacuum = Some(mode);
    if connection.is_writing {
        pager.set_auto_vacuum(mode)?;
    } else if mode == AutoVacuum::None {
        pager.request_auto_vacuum(mode);
    }
    Ok(Vec::new())
}

/// As in SQLite, it answers with a row without columns for each page.
pub(super) fn incremental_vacuum(
    connection: &mut Connection<'_>,
    argument: Option<&str>,
) -> Result<Rows> {
    let most = argument.map(integer).filter(|&most| most > 0).map_or(u32::MAX, i32::cast_unsigned);
    Ok(vec![Vec::new(); connection.context.pager.release_free_pages(most)? as usize])
}

fn encoding_named(name: &str) -> Option<TextEncoding> {
    let name = name.to_ascii_lowercase();
    let rest = name.strip_prefix("utf")?;
    match rest.strip_prefix('-').unwrap_or(rest) {
        "8" => Some(TextEncoding::Utf8),
        "16" if cfg!(target_endian = "big") => Some(TextEncoding::Utf16Be),
        "16" | "16le" => Some(TextEncoding::Utf16Le),
        "16be" => Some(TextEncoding::Utf16Be),
        _ => None,
    }
}

pub(super) fn writes_encoding(pager: &Pager, argument: &str) -> bool {
    encoding_named(argument).is_some_and(|wanted| pager.must_write_encoding(wanted))
}

pub(super) fn encoding(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let context = &mut connection.context;
    let Some(name) = argument else {
        return single(match look(context.pager, |it| it.text_encoding())? {
            TextEncoding::Utf8 => "UTF-8",
            TextEncoding::Utf16Le => "UTF-16le",
            TextEncoding::Utf16Be => "UTF-16be",
        });
    };
    if look(context.pager, |it| it.header_field(HeaderField::SchemaFormat))?? != 0 {
        return Ok(Vec::new());
    }
    let unknown = || Error::sql(format!("unsupported encoding: {name}"));
    let wanted = encoding_named(name).ok_or_else(unknown)?;
    if !connection.is_writing {
        context.pager.request_text_encoding(wanted);
    } else if connection.in_transaction || connection.has_open_readers {
        return Err(Error::sql("cannot change the encoding from within a transaction"));
    } else {
        internal::set_encoding(context, wanted)?;
    }
    Ok(Vec::new())
}
