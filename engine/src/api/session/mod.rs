//! The state of one connection: its transaction, its view of the schema, and its open statements.
//!
//! # Which schema a statement sees
//!
//! A schema belongs to a version of the database. A commit hands its schema to the pager, which
//! publishes both in one instant, and a snapshot arrives with the schema of its version. So the two
//! can't be mismatched, and `sqlite_schema` is parsed only after opening, or another process's DDL.
//! Within a write transaction the connection's schema is private, and a rollback goes back to an
//! earlier pointer.
//!
//! A statement is compiled before it has a snapshot, against the newest schema. When it starts, it
//! takes the snapshot, and compiles again if that brought another schema.

mod binlog;
mod capture;
mod compile;
mod leaks;
mod replay;
mod run;
mod transaction;
mod wait;
mod warnings;

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::database::{Database, Shared};
use crate::catalog::Schema;
use crate::exec::{Context, Counters, WriteState, ddl, pragma};
use crate::function::Functions;
use crate::io::{HandOver, Io, OsIo};
use crate::limits::Allowance;
use crate::storage::{Attachment, Pager, Store, TransactionState};
use crate::unsafety::{Encounters, Reasons};
use crate::{Result, Value, planted};
pub(super) use compile::Prepared;
pub(super) use leaks::Leaks;
pub(super) use replay::{NO_SNAPSHOT, Replay};
use transaction::Explicit;
use warnings::Warnings;

pub(super) struct Session {
    shared: Arc<Shared>,
    pager: Pager,
    /// The schema of the snapshot. Without a snapshot, this and `schema` mean nothing.
    snapshot_schema: Arc<Schema>,
    /// That schema, with the changes of this transaction.
    schema: Arc<Schema>,
    /// The transaction that BEGIN or SAVEPOINT has opened.
    explicit: Option<Explicit>,
    /// How many unfinished queries need the snapshot.
    open_readers: usize,
    /// Advances when a rollback takes away the schema under unfinished queries.
    abort_epoch: u64,
    functions: Functions,
    /// Advances when a function is registered.
    functions_epoch: u64,
    options: pragma::Options,
    write: WriteState,
    /// Why the running statement, which has been logged as text, is unsafe. A rollback clears it.
    owed_warning: Reasons,
    /// What the last statement to start has met that makes it unsafe.
    encounters: Encounters,
    pub(super) warnings: Warnings,
    pub(super) counters: Counters,
    pub(super) interrupt: Arc<AtomicBool>,
    pub(super) allowance: Allowance,
}

impl Session {
    pub(super) fn new(database: &Database) -> Self {
        let shared = Arc::clone(&database.shared);
        let mut pager = Pager::new(Arc::clone(&shared.store));
        pager.settings.busy_timeout = shared.busy_timeout;
        Self {
            shared,
            pager,
            snapshot_schema: Schema::empty(),
            schema: Schema::empty(),
            explicit: None,
            open_readers: 0,
            abort_epoch: 0,
            functions: Functions::default(),
            functions_epoch: 0,
            options: pragma::Options::default(),
            write: WriteState::default(),
            owed_warning: Reasons::default(),
            encounters: Encounters::default(),
            warnings: Warnings::default(),
            counters: Counters::default(),
            interrupt: Arc::default(),
            allowance: Allowance::default(),
        }
    }

    pub(super) fn is_autocommit(&self) -> bool {
        self.explicit.is_none()
    }

    pub(super) fn holds_snapshot(&self) -> bool {
        self.pager.state() != TransactionState::None
    }

    pub(super) fn store(&self) -> &Store {
        &self.shared.store
    }

    /// Where the database lies, or the operating system's files for one in memory.
    pub(super) fn file_system(&self) -> Arc<dyn Io> {
        if self.shared.path.is_some() { self.store().io().clone() } else { Arc::new(OsIo) }
    }

    pub(super) fn functions_mut(&mut self) -> &mut Functions {
        self.functions_epoch += 1;
        &mut self.functions
    }

    /// Lends the connection to a statement for one step.
    fn context<'a>(
        &'a mut self,
        parameters: &'a [Value],
        now_ms: &'a Cell<Option<i64>>,
    ) -> Context<'a> {
        Context {
            pager: &mut self.pager,
            schema: &mut self.schema,
            functions: &self.functions,
            pragmas: &self.options,
            path: self.shared.path.as_deref(),
            counters: &mut self.counters,
            write: &mut self.write,
            settings: self.options.query,
            interrupt: &self.interrupt,
            allowance: &self.allowance,
            parameters,
            now_ms,
            encounters: &self.encounters,
            define: ddl::create_from_sql,
            raised: None,
        }
    }

    /// The schema to compile against: the transaction's, or else the newest committed one.
    fn visible_schema(&mut self) -> Result<Arc<Schema>> {
        self.known_schema(true)
    }

    /// Without `is_checked`, it may miss what other processes have just committed.
    fn known_schema(&mut self, is_checked: bool) -> Result<Arc<Schema>> {
        if !self.holds_snapshot() {
            self.pager.io().hand_over(HandOver::Schema);
            if let Some(newest) = self.published(self.shared.store.newest_attachment(is_checked)?) {
                return Ok(newest);
            }
            self.acquire(TransactionState::Read)?;
            self.pager.end_read();
        }
        Ok(Arc::clone(&self.schema))
    }

    /// Takes a snapshot with its schema, and the write lock, as far as `wanted` asks for them and
    /// they aren't held. An error leaves the state as it was.
    fn acquire(&mut self, wanted: TransactionState) -> Result<()> {
        let held = self.pager.state();
        if held >= wanted {
            return Ok(());
        }
        if wanted == TransactionState::Write {
            self.pager.begin_write()?;
        } else {
            self.pager.begin_read()?;
        }
        if held == TransactionState::None {
            self.snapshot_schema =
                self.schema_of_snapshot().inspect_err(|_| self.pager.end_read())?;
            self.schema = Arc::clone(&self.snapshot_schema);
        }
        if wanted == TransactionState::Write {
            self.open_pager_savepoints();
        }
        Ok(())
    }

    /// Gives back what [`Self::acquire`] has just taken.
    fn fall_back_to(&mut self, state: TransactionState) {
        match state {
            TransactionState::None => self.pager.end_read(),
            TransactionState::Read => self.pager.rollback(),
            TransactionState::Write => {}
        }
    }

    fn schema_of_snapshot(&mut self) -> Result<Arc<Schema>> {
        if let Some(published) = self.published(self.pager.attachment().cloned()) {
            return Ok(published);
        }
        let schema = Arc::new(Schema::read(&mut self.pager)?);
        self.pager.set_attachment(schema.clone());
        Ok(schema)
    }

    /// Lets the snapshot go once neither a transaction nor a query needs it.
    fn release_idle_snapshot(&mut self) {
        if self.explicit.is_none() && self.open_readers == 0 {
            self.pager.end_read();
        } else {
            self.pager.forgo_checkpoint();
        }
    }

    fn has_changed_schema(&self) -> bool {
        self.holds_snapshot() && !Arc::ptr_eq(&self.schema, &self.snapshot_schema)
    }

    fn published(&self, attachment: Option<Attachment>) -> Option<Arc<Schema>> {
        let schema = attachment?.downcast().ok()?;
        if [planted!(UncommittedSchemaPublished), planted!(SchemaSurvivesRollback)].contains(&true)
        {
            return Some(self.leaked_schema_for(schema));
        }
        Some(schema)
    }
}
