//! The changes to indexes that a long UPDATE or DELETE puts off, to make them in each index's order.
//!
//! Rows come in the table's order, so their entries lie all over an index, and each would bring in a
//! page of its own. They can wait for the statement's end if nothing looks into the index meanwhile:
//! no trigger, foreign key or subquery, and no check of a unique key. The scan that finds the rows may,
//! as it never comes back to an entry that it has passed.

use super::change::{encode, remove_entry};
use super::outcome::Recovery;
use super::table::Key;
use super::writer::Writer;
use crate::catalog::Index;
use crate::exec::Sorter;
use crate::io::Io;
use crate::plan::write::{RowDelete, RowUpdate, TableId, Upkeep};
use crate::storage::record::Fields;
use crate::{Result, ValueRef};

/// So many rows are changed in the plain way, as most statements end before that.
const PLAIN_ROWS: u64 = 16;

/// An entry's fields are followed by one of these.
const REMOVED: ValueRef<'_> = ValueRef::Integer(0);
const ADDED: ValueRef<'_> = ValueRef::Integer(1);

/// For each index of the table that is written: the changes, if it may wait for them.
#[derive(Default)]
pub(super) struct Backlog(Vec<Option<Sorter>>);

/// The change that a statement makes to each of its rows.
#[derive(Clone, Copy)]
pub(super) enum RowWork<'p> {
    Update(&'p RowUpdate),
    Delete(&'p RowDelete),
}

impl RowWork<'_> {
    fn table(self) -> TableId {
        match self {
            Self::Update(update) => update.table,
            Self::Delete(delete) => delete.table,
        }
    }

    fn never_reads(self, position: usize, index: &Index) -> bool {
        match self {
            Self::Delete(delete) => delete.reactions.are_none(),
            Self::Update(update) => {
                update.reactions.are_none()
                    && update.constraints.displace.is_none()
                    && update.assignments.iter().all(|(_, value)| !value.has_subquery())
                    && !(index.unique && update.upkeep[position] == Upkeep::KeyChanges)
            }
        }
    }
}

impl Backlog {
    /// Whether the index is out of date. Its keys then can't have come into conflict.
    #[inline]
    pub(super) fn has(&self, index: usize) -> bool {
        matches!(self.0.get(index), Some(Some(_)))
    }

    pub(super) fn add<'k>(
        &mut self,
        io: &dyn Io,
        (position, index): (usize, &Index),
        old: Option<Key<'k>>,
        new: Option<Key<'k>>,
    ) -> Result<()> {
        let changes = self.0[position].as_mut().expect("the index has a backlog");
        for (fields, mark) in [old.zip(Some(REMOVED)), new.zip(Some(ADDED))].into_iter().flatten() {
            changes.push_values(io, &index.order.columns, fields.iter().copied().chain([mark]))?;
        }
        Ok(())
    }
}

impl Writer<'_, '_> {
    /// To be called before each row of a statement.
    #[inline]
    pub(super) fn consider_backlog(&mut self, work: RowWork<'_>) {
        if self.changes == PLAIN_ROWS && self.depth() == 0 && self.backlog.0.is_empty() {
            let indexes = self.tables[work.table()].layout.table.indexes.iter().enumerate();
            let changes = indexes.map(|(position, index)| {
                (!index.is_table && work.never_reads(position, index)).then(Sorter::new)
            });
            self.backlog.0.extend(changes);
        }
    }

    /// To be called after the last, with how the statement has fared.
    pub(super) fn clear_backlog(&mut self, work: RowWork<'_>, outcome: Result<()>) -> Result<()> {
        if self.depth() > 0 || self.backlog.0.is_empty() {
            return outcome;
        }
        let (backlog, recovery) = (std::mem::take(&mut self.backlog), self.recovery);
        if outcome.is_ok() || recovery == Recovery::KeepRows {
            self.recovery = Recovery::UndoStatement;
            for (position, changes) in backlog.0.into_iter().enumerate() {
                changes.map_or(Ok(()), |changes| self.catch_up(work.table(), position, changes))?;
            }
            self.recovery = recovery;
        }
        outcome
    }

    fn catch_up(&mut self, table: TableId, index: usize, mut changes: Sorter) -> Result<()> {
        let cursor = &mut self.tables[table].indexes[index];
        while let Some(change) = changes.next_record(self.context.scratch_io())? {
            let mut fields = Fields::new(change)?.collect::<Result<Key<'_>>>()?;
            match fields.pop() {
                Some(REMOVED) => remove_entry(cursor, self.context.pager, &fields)?,
                _ => cursor.insert(
                    self.context.pager,
                    &fields,
                    encode(fields.iter().copied(), self.record)?,
                )?,
            }
        }
        Ok(())
    }
}
