//! The changes of schema that replication makes for itself. No log hears of them.

use super::create::Create;
use super::trees::destroy_where;
use super::{add_entry, advance_cookie};
use crate::Result;
use crate::catalog::{BINLOG_TABLE, Entry, REPLICA_TABLE};
use crate::change::binlog::{LogTable, REPLICA_COLUMNS};
use crate::exec::Context;
use crate::storage::TreeKind;
use crate::value::TextEncoding;

/// This also promotes a replica.
pub(crate) fn create_replication_log(context: &mut Context<'_>) -> Result<()> {
    drop_table(context, REPLICA_TABLE)?;
    let columns = "id INTEGER PRIMARY KEY,number,hash,events";
    Create::internal_table(BINLOG_TABLE, columns).apply(context)?;
    LogTable::open(context.pager, context.schema)?.start()?;
    context.pager.set_sealed(true)?;
    advance_cookie(context)
}

pub(crate) fn drop_replication_log(context: &mut Context<'_>) -> Result<()> {
    drop_table(context, BINLOG_TABLE)?;
    // Version 0.1 left a promoted replica its position.
    drop_table(context, REPLICA_TABLE)?;
    context.pager.set_sealed(false)?;
    advance_cookie(context)
}

/// Drops everything, and makes the table for a replica's position.
pub(crate) fn make_empty_replica(context: &mut Context<'_>, encoding: TextEncoding) -> Result<()> {
    destroy_where(context, |_| true)?;
    set_encoding(context, encoding)?;
    seal_replica(context)
}

/// For a database without objects. Only the rollback of the whole transaction undoes it.
pub(crate) fn set_encoding(context: &mut Context<'_>, encoding: TextEncoding) -> Result<()> {
    context.pager.set_text_encoding(encoding)?;
    context.read_schema_again()
}

/// Seals a replica, and gives it a new table for its position, which the caller must write.
pub(crate) fn seal_replica(context: &mut Context<'_>) -> Result<()> {
    drop_table(context, REPLICA_TABLE)?;
    Create::internal_table(REPLICA_TABLE, REPLICA_COLUMNS).apply(context)?;
    context.pager.set_sealed(true)?;
    advance_cookie(context)
}

/// Adds another database's object as it stands, without the companions that CREATE would make.
pub(crate) fn add_object(
    context: &mut Context<'_>,
    entry: &Entry,
    tree: Option<TreeKind>,
) -> Result<()> {
    let mut entry = entry.clone();
    if let Some(kind) = tree {
        entry.root = context.pager.create_tree(kind)?;
    }
    add_entry(context, entry)
}

/// Drops a table, if it is there, with all that belongs to it.
pub(crate) fn drop_table(context: &mut Context<'_>, name: &str) -> Result<()> {
    if context.schema.table(name).is_none() {
        return Ok(());
    }
    destroy_where(context, |entry| entry.table.eq_ignore_ascii_case(name))
}
