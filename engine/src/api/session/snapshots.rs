//! Taking snapshots and write locks, each with its schema.
//!
//! A schema belongs to a version of a database. A commit hands its schema to the pager, which
//! publishes both in one instant, and a snapshot arrives with the schema of its version. So the two
//! can't be mismatched, and `sqlite_schema` is parsed only after opening, or another process's DDL.
//! Within a write transaction the connection's schema is private, and a rollback goes back to an
//! earlier pointer.
//!
//! A statement is compiled before it has a snapshot, against the newest schemas. When it starts, it
//! takes the snapshots that it needs, and compiles again if that brought another schema.

use std::sync::Arc;

use super::Session;
use crate::catalog::Schema;
use crate::exec::OpenDatabase;
use crate::io::HandOver;
use crate::plan::Usage;
use crate::storage::{Attachment, TransactionState};
use crate::{ErrorCode, Result, planted};

/// The positions of `main` and `temp` among a connection's databases.
pub(super) const MAIN: usize = 0;
pub(super) const TEMP: usize = 1;

pub(super) fn has_changed_schema(database: &OpenDatabase) -> bool {
    database.pager.state() != TransactionState::None
        && !Arc::ptr_eq(&database.schema, &database.snapshot_schema)
}

impl Session {
    #[inline]
    pub(super) fn at(&mut self, position: usize) -> &mut OpenDatabase {
        if position == MAIN { &mut self.main } else { &mut self.others[position - 1] }
    }

    #[inline]
    pub(super) fn databases(&self) -> impl Iterator<Item = &OpenDatabase> {
        std::iter::once(&self.main).chain(&self.others)
    }

    #[inline]
    pub(super) fn for_each_database(&mut self, mut action: impl FnMut(&mut OpenDatabase)) {
        action(&mut self.main);
        self.others.iter_mut().for_each(action);
    }

    /// The schema of `main` to compile against: the transaction's, or else the newest committed one.
    pub(super) fn visible_schema(&mut self) -> Result<Arc<Schema>> {
        self.known_schema(MAIN, true)
    }

    /// Without `is_checked`, it may miss what other processes have just committed.
    pub(super) fn known_schema(
        &mut self,
        position: usize,
        is_checked: bool,
    ) -> Result<Arc<Schema>> {
        let pager = &self.at(position).pager;
        if pager.state() == TransactionState::None {
            pager.io().hand_over(HandOver::Schema);
            let attachment = pager.store().newest_attachment(is_checked)?;
            if let Some(newest) = self.published(position, attachment) {
                return Ok(newest);
            }
            self.acquire_at(position, TransactionState::Read)?;
            self.at(position).pager.end_read();
        }
        Ok(Arc::clone(&self.at(position).schema))
    }

    /// Brings the list of several databases' schemas up to date. Without `is_checked` it does no
    /// I/O, and is exact only for those with a snapshot.
    pub(super) fn update_catalog(&mut self, is_checked: bool) -> Result<()> {
        for position in 0..self.catalog.len() {
            // Nobody else can change `temp`.
            let is_current =
                position == TEMP && self.others[0].schema.collations().is(&self.collations);
            if !is_current
                && self.at(position).pager.state() == TransactionState::None
                && let Some(newest) = self.newest_schema(position, is_checked)?
            {
                let database = self.at(position);
                (database.snapshot_schema, database.is_known) = (Arc::clone(&newest), true);
                database.schema = newest;
            }
            let database = if position == MAIN { &self.main } else { &self.others[position - 1] };
            if !Arc::ptr_eq(&self.catalog[position].schema, &database.schema) {
                self.catalog[position].schema = Arc::clone(&database.schema);
                self.catalog_epoch += 1;
            }
        }
        Ok(())
    }

    /// A database that is locked holds up no statement that doesn't use it, once it has been read.
    fn newest_schema(&mut self, position: usize, is_checked: bool) -> Result<Option<Arc<Schema>>> {
        let database = self.at(position);
        if !is_checked {
            let attachment = database.pager.store().newest_attachment(false)?;
            return Ok(self.published(position, attachment));
        } else if !database.is_known {
            return self.known_schema(position, true).map(Some);
        }
        let busy_timeout = std::mem::take(&mut database.pager.settings.busy_timeout);
        let newest = self.known_schema(position, true);
        self.at(position).pager.settings.busy_timeout = busy_timeout;
        match newest {
            Err(error) if error.code() == ErrorCode::Busy => Ok(None),
            newest => newest.map(Some),
        }
    }

    /// The snapshots and write locks that the connection has.
    #[inline]
    pub(super) fn held(&self) -> Usage {
        let others = (1..).zip(&self.others).map(|(at, other)| Usage::of(at, other.pager.state()));
        others.fold(Usage::of(MAIN, self.main.pager.state()), Usage::and)
    }

    /// An error leaves the state as it was.
    #[inline]
    pub(super) fn acquire_all(&mut self, wanted: Usage) -> Result<()> {
        if self.others.is_empty() {
            return self.acquire(wanted.at(MAIN));
        }
        let held = self.held();
        (0..=self.others.len())
            .try_for_each(|position| self.acquire_at(position, wanted.at(position)))
            .inspect_err(|_| self.fall_back_to(held))
    }

    #[inline]
    pub(super) fn acquire(&mut self, wanted: TransactionState) -> Result<()> {
        self.acquire_at(MAIN, wanted)
    }

    /// Takes a snapshot with its schema, and the write lock, as far as `wanted` asks for them and
    /// they aren't held. An error leaves the state as it was.
    pub(super) fn acquire_at(&mut self, position: usize, wanted: TransactionState) -> Result<()> {
        let pager = &mut self.at(position).pager;
        let held = pager.state();
        if held >= wanted {
            return Ok(());
        }
        if wanted == TransactionState::Write {
            pager.begin_write()?;
        } else {
            pager.begin_read()?;
        }
        if held == TransactionState::None {
            let schema = self.schema_of_snapshot(position);
            let database = self.at(position);
            database.snapshot_schema = schema.inspect_err(|_| database.pager.end_read())?;
            (database.schema, database.is_known) = (Arc::clone(&database.snapshot_schema), true);
        }
        if wanted == TransactionState::Write {
            for _ in 0..self.savepoint_count() {
                self.at(position).pager.open_savepoint();
            }
        }
        Ok(())
    }

    /// Gives back what has just been taken.
    pub(super) fn fall_back_to(&mut self, held: Usage) {
        for position in 0..=self.others.len() {
            match held.at(position) {
                TransactionState::None => self.at(position).pager.end_read(),
                TransactionState::Read => self.at(position).pager.rollback(),
                TransactionState::Write => {}
            }
        }
    }

    fn schema_of_snapshot(&mut self, position: usize) -> Result<Arc<Schema>> {
        let attachment = self.at(position).pager.attachment().cloned();
        if let Some(published) = self.published(position, attachment) {
            return Ok(published);
        }
        let collations = self.collations.clone();
        let OpenDatabase { pager, schema: former, own_reading, .. } = self.at(position);
        let schema = Arc::new(Schema::read(pager, former, &collations)?);
        match pager.attachment() {
            Some(published) => *own_reading = Some((published.clone(), schema.clone())),
            None => pager.set_attachment(schema.clone()),
        }
        Ok(schema)
    }

    /// Lets the snapshots go once neither a transaction nor a query needs them.
    pub(super) fn release_idle_snapshot(&mut self) {
        if self.explicit.is_none() && self.open_readers == 0 {
            self.for_each_database(|database| database.pager.end_read());
        } else {
            self.for_each_database(|database| database.pager.forgo_checkpoint());
        }
    }

    /// The schema in an attachment, if it has been read with this connection's collations.
    fn published(
        &mut self,
        position: usize,
        attachment: Option<Attachment>,
    ) -> Option<Arc<Schema>> {
        let attachment = attachment?;
        let own = self.at(position).own_reading.as_ref();
        if let Some((_, own)) = own.filter(|it| Arc::ptr_eq(&it.0, &attachment)) {
            return Some(own.clone());
        }
        let schema: Arc<Schema> = attachment.downcast().ok()?;
        if !schema.collations().is(&self.collations) {
            return None;
        }
        if [planted!(UncommittedSchemaPublished), planted!(SchemaSurvivesRollback)].contains(&true)
        {
            return Some(self.leaked_schema_for(schema));
        }
        Some(schema)
    }
}
