//! A connection: where statements run.

use std::cell::RefCell;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::database::Database;
use super::params::Params;
use super::row::Row;
use super::session::Session;
use super::statement::Statement;
use super::transaction::Transaction;
use super::warning::Warning;
use crate::storage::TransactionState;
use crate::{Error, ErrorCode, Result, sql};

/// One line of work on a [`Database`], with its own transaction and settings.
///
/// It can move between threads, but not be shared by them. Dropping it rolls back.
pub struct Connection {
    pub(super) session: RefCell<Session>,
}

impl Connection {
    pub(super) fn new(database: &Database) -> Self {
        Self { session: RefCell::new(Session::new(database)) }
    }

    /// Compiles one statement. More than one is an error, and none makes a statement that does
    /// nothing.
    pub fn prepare(&self, sql: &str) -> Result<Statement<'_>> {
        #[cfg(feature = "planted-bugs")]
        crate::plant::strike(sql);
        self.prepare_one(sql).inspect_err(|_| self.forget_warnings())
    }

    /// A statement that is refused is the last statement too, and has no warnings.
    fn forget_warnings(&self) {
        self.session.borrow_mut().warnings.clear();
    }

    fn prepare_one(&self, sql: &str) -> Result<Statement<'_>> {
        let Some((parsed, rest)) = sql::parse_first(sql)? else {
            return Statement::new(self, "", None);
        };
        if !matches!(sql::parse_first(rest), Ok(None)) {
            let message = "more than one statement: run a script with execute_batch";
            return Err(Error::new(ErrorCode::Misuse, message));
        }
        Statement::new(self, sql, Some(parsed))
    }

    /// Runs one statement to its end, and returns how many rows it inserted, updated or deleted.
    pub fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.prepare(sql)?.execute(params)
    }

    /// Runs a script of statements, ignoring their rows. It stops at the first error.
    pub fn execute_batch(&self, mut sql: &str) -> Result<()> {
        let refused = |_: &Error| self.forget_warnings();
        while let Some((parsed, rest)) = sql::parse_first(sql).inspect_err(refused)? {
            let text = &sql[..sql.len() - rest.len()];
            let mut statement = Statement::new(self, text, Some(parsed)).inspect_err(refused)?;
            while statement.step()?.is_some() {}
            sql = rest;
        }
        Ok(())
    }

    /// Runs a query and converts its first row, as [`Statement::query_row`] does.
    pub fn query_row<T>(
        &self,
        sql: &str,
        params: impl Params,
        convert: impl FnOnce(&Row<'_>) -> Result<T>,
    ) -> Result<T> {
        self.prepare(sql)?.query_row(params, convert)
    }

    /// Begins a transaction that takes its snapshot at its first read, and the write lock at its
    /// first write. That write fails as [`ErrorCode::Busy`] if the snapshot is out of date by then.
    pub fn transaction(&mut self) -> Result<Transaction<'_>> {
        Transaction::begin(self, "BEGIN")
    }

    /// Begins a transaction that takes the write lock at once, waiting up to the busy timeout.
    pub fn immediate_transaction(&mut self) -> Result<Transaction<'_>> {
        Transaction::begin(self, "BEGIN IMMEDIATE")
    }

    /// The warnings of the last statement other than `SHOW WARNINGS`, which lists the same.
    pub fn warnings(&self) -> Vec<Warning> {
        self.session.borrow().warnings.list().to_vec()
    }

    /// Whether each statement commits by itself, because no transaction has been begun.
    pub fn is_autocommit(&self) -> bool {
        self.session.borrow().is_autocommit()
    }

    /// Whether a transaction or an unfinished statement holds a snapshot of any of its databases.
    pub fn holds_snapshot(&self) -> bool {
        self.session.borrow().holds_snapshot()
    }

    /// How many rows the last INSERT, UPDATE or DELETE changed, without those of its triggers.
    pub fn changes(&self) -> u64 {
        self.session.borrow().counters.changes
    }

    /// How many rows this connection has changed, with those of triggers.
    pub fn total_changes(&self) -> u64 {
        self.session.borrow().counters.total_changes
    }

    /// The rowid of the last row that this connection inserted, or 0.
    pub fn last_insert_rowid(&self) -> i64 {
        self.session.borrow().counters.last_insert_rowid
    }

    /// Copies the database, as of one moment, to the file at `path`. Others may write meanwhile in
    /// WAL mode, and wait in the other modes.
    ///
    /// A database that is there is replaced in one transaction, even while it is open elsewhere.
    /// Any other file is an error, unless it is empty. The copy is closed to those who may not read
    /// this database.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<()> {
        let session = &mut *self.session.borrow_mut();
        let io = session.file_system();
        session.read(|context| match context.pager.state() {
            TransactionState::Write => {
                Err(Error::sql("cannot back up from within a transaction that writes"))
            }
            _ => context.pager.back_up(io, path.as_ref()),
        })
    }

    /// Closes this database's files to those who may not read those of `source`.
    pub(super) fn restrict_to(&self, source: &Self) -> Result<()> {
        if let Some(permissions) = source.session.borrow().store().permissions()? {
            self.session.borrow().store().restrict_to(permissions);
        }
        Ok(())
    }

    /// Makes ATTACH and VACUUM INTO refuse files, so that SQL from others can reach none but this
    /// database's. Databases in memory can still be attached.
    pub fn forbid_attaching_files(&self) {
        self.session.borrow_mut().may_attach_files = false;
    }

    /// A handle by which another thread can stop this connection's statements.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        InterruptHandle(Arc::clone(&self.session.borrow().interrupt))
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Connection").finish_non_exhaustive()
    }
}

/// Stops a connection's statements from any thread.
#[derive(Clone, Debug)]
pub struct InterruptHandle(Arc<AtomicBool>);

impl InterruptHandle {
    /// Makes the running statements fail with [`ErrorCode::Interrupt`]. An interrupted write rolls
    /// back its whole transaction. With no statement running, nothing happens.
    pub fn interrupt(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
