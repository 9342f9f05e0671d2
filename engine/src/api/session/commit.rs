//! Committing all the databases that a transaction has written.

use std::sync::Arc;

use super::Session;
use super::snapshots::has_changed_schema;
use crate::Result;
use crate::exec::OpenDatabase;
use crate::io::HandOver;
use crate::storage::{Member, TransactionState, commit_together};

impl Session {
    /// Outside WAL mode a commit needs its files to itself. After an error the transaction goes on.
    pub(super) fn lock_out_readers(&mut self) -> Result<()> {
        (0..=self.others.len()).try_for_each(|position| {
            let pager = &mut self.at(position).pager;
            if pager.has_written() { pager.lock_out_readers() } else { Ok(()) }
        })
    }

    /// After an error, the caller rolls back.
    pub(super) fn commit_databases(&mut self) -> Result<()> {
        if self.others.is_empty() {
            return commit(&mut self.main);
        }
        if self.databases().filter(|it| it.pager.has_written()).count() > 1 {
            self.commit_several()?;
        }
        (0..=self.others.len()).try_for_each(|position| commit(self.at(position)))
    }

    fn commit_several(&mut self) -> Result<()> {
        self.lock_out_readers()?;
        let mut committed = vec![false; 1 + self.others.len()];
        let databases = std::iter::once(&mut self.main).chain(&mut self.others).zip(&mut committed);
        let written = databases.filter(|(database, _)| database.pager.has_written());
        let outcome =
            commit_together(&mut Vec::from_iter(written.map(|(database, has_committed)| Member {
                attachment: database.schema_to_publish(),
                pager: &mut database.pager,
                has_committed,
            })));
        for position in (0..committed.len()).filter(|&position| committed[position]) {
            let database = self.at(position);
            database.snapshot_schema = Arc::clone(&database.schema);
        }
        outcome
    }
}

#[inline]
fn commit(database: &mut OpenDatabase) -> Result<()> {
    if database.pager.state() == TransactionState::Write {
        if has_changed_schema(database) {
            database.pager.io().hand_over(HandOver::Schema);
        }
        database.pager.commit(database.schema_to_publish())?;
        database.snapshot_schema = Arc::clone(&database.schema);
    }
    Ok(())
}
