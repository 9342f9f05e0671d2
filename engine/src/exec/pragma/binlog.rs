//! The pragmas of the replication log.

use super::settings::level;
use super::{Connection, Rows, single};
use crate::catalog::Schema;
use crate::change::binlog::{Format, LogTable};
use crate::exec::ddl::internal;
use crate::{Error, ErrorCode, Result};

/// Whether the argument of `PRAGMA binlog` asks for the opposite of what is so.
pub(super) fn switches(schema: Option<&Schema>, argument: Option<&str>) -> Result<bool> {
    let Some((schema, argument)) = schema.zip(argument) else { return Ok(false) };
    let unknown = || Error::sql(format!("PRAGMA binlog takes on or off, not {argument}"));
    Ok((level(argument).ok_or_else(unknown)? != 0) != schema.has_replication_log())
}

pub(super) fn binlog(connection: &mut Connection<'_>, _: Option<&str>) -> Result<Rows> {
    let context = &mut connection.context;
    match (connection.is_writing, context.schema.has_replication_log()) {
        (false, _) => {}
        // An unfinished query could be reading the very pages that would be freed.
        (true, is_on) if connection.has_open_readers && (is_on || context.schema.is_replica()) => {
            return Err(ErrorCode::Locked.into());
        }
        (true, false) => internal::create_replication_log(context)?,
        (true, true) => internal::drop_replication_log(context)?,
    }
    single(context.schema.has_replication_log())
}

pub(super) fn format(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let format = &mut connection.options.binlog_format;
    *format = argument.map_or(Ok(*format), Format::parse)?;
    single(format.name())
}

pub(super) fn purge(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let mut log = LogTable::open(connection.context.pager, connection.context.schema)?;
    let through = match argument.unwrap_or_default() {
        word if word.eq_ignore_ascii_case("all") => log.newest()?.number,
        number => number.parse().map_err(|_| {
            Error::sql("PRAGMA binlog_purge takes a transaction's number, or 'all'")
        })?,
    };
    log.purge(through).map(|()| Vec::new())
}

pub(super) fn status(connection: &mut Connection<'_>, _: Option<&str>) -> Result<Rows> {
    if !connection.context.schema.has_replication_log() {
        return Ok(Vec::new());
    }
    let mut log = LogTable::open(connection.context.pager, connection.context.schema)?;
    let numbers = [log.purged()?, log.newest()?.number];
    Ok(vec![numbers.map(|number| number.cast_signed().into()).to_vec()])
}
