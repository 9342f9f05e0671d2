//! The pragmas about the database file and its log.

use super::{Connection, Rows, fixed, integer, single};
use crate::change::binlog::Event;
use crate::exec::record;
use crate::storage::{CheckpointMode, HeaderField, JournalMode, Pager, TransactionState};
use crate::{Error, ErrorCode, Result, Value};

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

pub(super) fn database_list(connection: &mut Connection<'_>, _: Option<&str>) -> Result<Rows> {
    let context = &connection.context;
    let others = (1..).zip(&*context.others).filter(|(_, other)| other.is_listed);
    let others = others.map(|(number, other)| (number, other.name.as_str(), other.path.as_deref()));
    let all = [(0, "main", context.main_path)].into_iter().chain(others);
    Ok(all
        .map(|(number, name, path)| {
            let path = path.map(|path| path.to_string_lossy().into_owned());
            vec![Value::Integer(number), name.into(), path.unwrap_or_default().into()]
        })
        .collect())
}

/// Reads something of the newest version, or of the snapshot if there is one.
pub(super) fn look<T>(pager: &mut Pager, read: impl FnOnce(&mut Pager) -> T) -> Result<T> {
    let had_snapshot = pager.state() != TransactionState::None;
    pager.begin_read()?;
    let found = read(pager);
    if !had_snapshot {
        pager.end_read();
    }
    Ok(found)
}

const JOURNAL_MODES: [(&str, JournalMode); 3] = [
    ("delete", JournalMode::Delete),
    ("truncate", JournalMode::Truncate),
    ("persist", JournalMode::Persist),
];

/// Like SQLite, it declines a request by answering with the mode that stays.
pub(super) fn journal_mode(connection: &mut Connection<'_>, request: Option<&str>) -> Result<Rows> {
    let request = request.unwrap_or_default().to_ascii_lowercase();
    if request.ends_with("mvcc") {
        return fixed::refuse("journal_mode", &request);
    }
    if connection.context.path().is_none() {
        return single("memory");
    }
    let pager = &mut *connection.context.pager;
    let journal = JOURNAL_MODES.iter().find(|(name, _)| *name == request).map(|&(_, mode)| mode);
    let (mut is_wal, is_new) = look(pager, |it| (it.is_wal_mode(), it.page_count() == 0))?;
    let is_in_use = connection.in_transaction || connection.has_open_readers;
    let creates = is_new && !is_in_use;
    if (journal.is_some() && is_wal) || (request == "wal" && (!is_wal || creates)) {
        if is_in_use {
            let way = if is_wal { "out of" } else { "into" };
            return Err(Error::sql(format!(
                "cannot change {way} wal mode from within a transaction"
            )));
        }
        if connection.options.query_only {
            return Err(ErrorCode::ReadOnly.into());
        }
        is_wal = journal.is_none();
        pager.set_wal_mode(is_wal)?;
    }
    if is_wal {
        return single("wal");
    }
    pager.settings.journal_mode = journal.unwrap_or(pager.settings.journal_mode);
    single(JOURNAL_MODES[pager.settings.journal_mode as usize].0)
}

pub(super) fn wal_checkpoint(
    connection: &mut Connection<'_>,
    argument: Option<&str>,
) -> Result<Rows> {
    if connection.context.path().is_none() {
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
