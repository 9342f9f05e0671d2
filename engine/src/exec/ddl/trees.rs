//! Taking objects out of the file: their rows of `sqlite_schema`, and their trees.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::catalog::Entry;
use crate::exec::Context;
use crate::{Error, Result};

/// Removes the objects whose rows are `chosen`, from the file and from the connection's schema.
pub(super) fn destroy_where(
    context: &mut Context<'_>,
    chosen: impl Fn(&Entry) -> bool,
) -> Result<()> {
    let (mut doomed, mut others): (Vec<_>, _) =
        Entry::read_all(context.pager)?.into_iter().partition(chosen);
    // An auto-vacuum file moves its last root into a freed one. This way that is never a doomed one.
    doomed.sort_by_key(|entry| Reverse(entry.root));
    for entry in doomed {
        entry.delete(context.pager)?;
        Arc::make_mut(context.schema).remove(entry.kind, &entry.name);
        if !entry.has_tree() {
            continue;
        }
        context.write.first_records.forget((context.database, entry.root));
        let Some(former) = context.pager.destroy_tree(entry.root)? else { continue };
        let moved = others.iter_mut().find(|other| other.has_tree() && other.root == former);
        let moved = moved.ok_or_else(|| Error::corrupt("its last root page belongs to nothing"))?;
        moved.move_root(context.pager, entry.root)?;
        Arc::make_mut(context.schema).move_root(moved, former);
        context
            .write
            .first_records
            .follow((context.database, former), (context.database, entry.root));
    }
    Ok(())
}
