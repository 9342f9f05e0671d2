//! One commit in several databases.
//!
//! A database with a journal can be written and still be put back. So those are written first, each
//! commit waiting within the one before, and the innermost decides for all. Among two or more such
//! files, a [super-journal](super_journal) makes that hold through a crash too. A commit to a WAL
//! can't be taken back, and is atomic by itself only.

use std::sync::Arc;

use super::Pager;
use crate::Result;
use crate::storage::commit::Joint;
use crate::storage::journal::super_journal::{self, SuperJournal};
use crate::storage::{Attachment, Synchronous};

/// A database that has been written, and whose readers have been locked out.
pub(crate) struct Member<'p> {
    pub pager: &'p mut Pager,
    pub attachment: Option<Attachment>,
    /// Set by the commit. After an error it may be, for some.
    pub has_committed: &'p mut bool,
}

impl Member<'_> {
    fn is_journaled_file(&self) -> bool {
        !self.pager.is_wal_mode() && self.pager.store.lasting_paths().is_some()
    }
}

/// After an error, the caller rolls back those that haven't committed.
pub(crate) fn commit_together(members: &mut [Member<'_>]) -> Result<()> {
    // What can't fail once it has been written goes around what can.
    members.sort_by_key(|it| (it.pager.is_wal_mode(), it.is_journaled_file()));
    let files = || members.iter().filter(|it| it.is_journaled_file());
    let stores = Vec::from_iter(files().map(|it| Arc::clone(&it.pager.store)));
    let paths = Vec::from_iter(stores.iter().filter_map(|store| store.lasting_paths()));
    let [first, _, ..] = paths[..] else { return commit_each(members, None) };
    let (io, journals) = (&**stores[0].io(), Vec::from_iter(paths.iter().map(|it| &*it.journal)));
    let syncs = files().any(|it| it.pager.settings.synchronous != Synchronous::Off);
    let super_journal = SuperJournal::create(io, &first.database, &journals, syncs)?;
    commit_each(members, Some(&super_journal))
        .inspect_err(|_| super_journal::release(io, &super_journal.path, &first.journal))
}

fn commit_each(members: &mut [Member<'_>], super_journal: Option<&SuperJournal<'_>>) -> Result<()> {
    let Some((member, rest)) = members.split_first_mut() else {
        return super_journal.map_or(Ok(()), SuperJournal::commit);
    };
    let attachment = member.attachment.take();
    let mut decide = || commit_each(rest, super_journal);
    if member.pager.is_wal_mode() {
        member.pager.commit(attachment)?;
        *member.has_committed = true;
        return decide();
    }
    let super_journal = super_journal.filter(|_| member.is_journaled_file()).map(|it| &*it.path);
    let outcome =
        member.pager.commit_writes(attachment, Some(Joint { super_journal, decide: &mut decide }));
    member.pager.rollback();
    *member.has_committed = outcome.is_ok();
    outcome
}
