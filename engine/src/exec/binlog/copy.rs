//! The last step of a rebuild from a change log.

use super::tree::Tree;
use super::{differences, digests, replicated_entries};
use crate::Result;
use crate::catalog::Entry;
use crate::change::binlog::Event;
use crate::exec::Context;
use crate::exec::ddl::{internal, is_internal};
use crate::sql::ast::ObjectKind;

/// Gives `copy` what no change log tells, and returns the names under which it still differs from
/// `source`. A source that holds only the log just carries it, and is nothing to compare with.
pub(crate) fn complete_copy(
    source: &mut Context<'_>,
    copy: &mut Context<'_>,
    log: &str,
) -> Result<Vec<String>> {
    for field in Event::HEADER_FIELDS {
        copy.pager.set_header_field(field, source.pager.header_field(field)?)?;
    }
    let (internal, others): (Vec<Entry>, _) =
        replicated_entries(source.pager)?.into_iter().partition(|entry| is_internal(&entry.table));
    if others.iter().all(|entry| entry.table.eq_ignore_ascii_case(log)) {
        return Ok(Vec::new());
    }
    for entry in internal.iter().filter(|entry| entry.kind == ObjectKind::Table) {
        copy_table(source, copy, entry)?;
    }
    Ok(differences(&digests(source)?, &digests(copy)?))
}

fn copy_table(source: &mut Context<'_>, copy: &mut Context<'_>, entry: &Entry) -> Result<()> {
    let Some(mut from) = Tree::of(source.schema, entry)? else { return Ok(()) };
    internal::drop_table(copy, &entry.name)?;
    internal::add_object(copy, entry, Some(from.kind()))?;
    let Some(mut to) = Tree::of(copy.schema, entry)? else { return Ok(()) };
    from.for_each(source, |rowid, record| to.insert(copy.pager, rowid, record))
}
