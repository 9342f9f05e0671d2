//! A connection's hold on each of its databases, and how a statement turns from one to another.
//!
//! A [`Context`] has one database *in focus*, whose pager and schema are its own fields. That is
//! `main`, except while a statement changes another: the two then trade places. So code that changes
//! a table, a schema or a log knows of one database only. A query, which reads several at once, asks
//! for each table's pager.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use compact_str::CompactString;

use super::Context;
use crate::Result;
use crate::catalog::{DatabaseId, Schema};
use crate::storage::{Attachment, Pager};

/// One database of one connection.
pub(crate) struct OpenDatabase {
    pub id: DatabaseId,
    pub name: CompactString,
    /// `None` for one that goes when it is closed.
    pub path: Option<PathBuf>,
    pub pager: Pager,
    /// The schema of the snapshot. Without a snapshot, this and `schema` are the last ones seen.
    pub snapshot_schema: Arc<Schema>,
    /// That schema, with the changes of this transaction.
    pub schema: Arc<Schema>,
    /// The last published schema that had other collations, and the same with this connection's.
    pub own_reading: Option<(Attachment, Arc<Schema>)>,
    /// Whether it has ever been read.
    pub is_known: bool,
    /// Whether `PRAGMA database_list` shows it, which for `temp` takes that it has been used.
    pub is_listed: bool,
}

impl OpenDatabase {
    pub(crate) fn new(id: DatabaseId, name: &str, path: Option<PathBuf>, pager: Pager) -> Self {
        let schema = Schema::empty(id);
        Self {
            id,
            name: name.into(),
            path,
            pager,
            snapshot_schema: Arc::clone(&schema),
            schema,
            own_reading: None,
            is_known: false,
            is_listed: id != DatabaseId::TEMP,
        }
    }

    /// The schema that a commit publishes. `None` leaves the published one in place.
    #[inline]
    pub(crate) fn schema_to_publish(&self) -> Option<Attachment> {
        let is_unchanged =
            self.own_reading.as_ref().is_some_and(|it| Arc::ptr_eq(&it.1, &self.schema));
        (!is_unchanged).then(|| self.schema.clone() as _)
    }
}

/// Whatever has a [`Context`].
pub(crate) trait Focus: Sized {
    /// Returns the database that was in focus.
    fn turn_to(&mut self, database: DatabaseId) -> DatabaseId;

    /// Does some work with a database in focus.
    #[inline]
    fn within<T>(&mut self, database: DatabaseId, work: impl FnOnce(&mut Self) -> T) -> T {
        /// It turns back even if an embedder's function panics.
        struct Return<'f, F: Focus>(DatabaseId, &'f mut F);
        impl<F: Focus> Drop for Return<'_, F> {
            #[inline]
            fn drop(&mut self) {
                self.1.turn_to(self.0);
            }
        }
        let turned = Return(self.turn_to(database), self);
        work(turned.1)
    }
}

impl Focus for Context<'_> {
    #[inline]
    fn turn_to(&mut self, database: DatabaseId) -> DatabaseId {
        let left = std::mem::replace(&mut self.database, database);
        if left != database {
            self.trade_places(left);
            self.trade_places(database);
        }
        left
    }
}

impl Context<'_> {
    #[inline(never)]
    fn trade_places(&mut self, database: DatabaseId) {
        if let Some(other) = self.others.iter_mut().find(|other| other.id == database) {
            std::mem::swap(self.pager, &mut other.pager);
            std::mem::swap(self.schema, &mut other.schema);
        }
    }

    #[inline(always)]
    pub(super) fn pager_of(&mut self, database: DatabaseId) -> &mut Pager {
        if database == self.database { self.pager } else { self.other_pager(database) }
    }

    #[cold]
    fn other_pager(&mut self, database: DatabaseId) -> &mut Pager {
        let place = if database == DatabaseId::MAIN { self.database } else { database };
        let other = self.others.iter_mut().find(|other| other.id == place);
        &mut other.expect("a database that is in use can't be detached").pager
    }

    /// For when the file of the database in focus has been emptied or written anew.
    pub(super) fn read_schema_again(&mut self) -> Result<()> {
        *self.schema = Arc::new(Schema::read(self.pager, self.schema, self.schema.collations())?);
        Ok(())
    }

    /// Of the database in focus. `None` for one that goes when it is closed.
    pub(super) fn path(&self) -> Option<&Path> {
        let other = self.others.iter().find(|other| other.id == self.database);
        other.map_or(self.main_path, |other| other.path.as_deref())
    }

    /// `main`, and then the others that are open.
    pub(super) fn databases(&self) -> Vec<DatabaseId> {
        let others = self.others.iter().filter(|other| other.is_listed).map(|other| other.id);
        [DatabaseId::MAIN].into_iter().chain(others).collect()
    }

    /// That of the database in focus.
    pub(super) fn database_name(&self) -> &str {
        let other = self.others.iter().find(|other| other.id == self.database);
        other.map_or("main", |other| &other.name)
    }
}
