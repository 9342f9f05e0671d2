//! Transactions and savepoints, and what makes a statement atomic.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Session;
use super::snapshots::has_changed_schema;
use crate::catalog::{DatabaseId, Schema};
use crate::change::FirstRecords;
use crate::exec::write::{Failure, Recovery};
use crate::exec::{DeferredViolations, OpenDatabase};
use crate::sql::ast::{Statement, TransactionKind};
use crate::storage::TransactionState;
use crate::unsafety::Reasons;
use crate::{Error, ErrorCode, Result, planted};

/// A transaction that outlasts its statements.
#[derive(Default)]
pub(super) struct Explicit {
    /// Outermost first. While the write lock is held, the pager has one of its own for each.
    savepoints: Vec<Savepoint>,
    /// SAVEPOINT opened the transaction, so releasing that savepoint commits.
    began_with_savepoint: bool,
    /// It has run DDL, even if that has been undone since. As in SQLite, any rollback then aborts
    /// the unfinished queries.
    ran_ddl: bool,
}

struct Savepoint {
    name: String,
    /// Those that differ from their snapshot's, which isn't known before there is a snapshot.
    schemas: Schemas,
    deferred: DeferredViolations,
    first_records: FirstRecords,
}

type Schemas = SmallVec<[(DatabaseId, Arc<Schema>); 1]>;

fn is_writing(database: &OpenDatabase) -> bool {
    database.pager.state() == TransactionState::Write
}

/// The schema that a database had when `schemas` were saved.
fn saved<'s>(schemas: &'s Schemas, database: &'s OpenDatabase) -> &'s Arc<Schema> {
    let own = schemas.iter().find(|(id, _)| *id == database.id);
    own.map_or(&database.snapshot_schema, |(_, schema)| schema)
}

impl Session {
    /// Runs BEGIN, COMMIT, ROLLBACK or a savepoint's statement.
    pub(super) fn control(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Begin(kind) => self.begin(*kind),
            Statement::Commit if self.is_autocommit() => {
                Err(Error::sql("cannot commit - no transaction is active"))
            }
            Statement::Rollback if self.is_autocommit() => {
                Err(Error::sql("cannot rollback - no transaction is active"))
            }
            Statement::Commit => self.ready_to_commit().and_then(|()| self.commit()),
            Statement::Rollback => {
                self.roll_back();
                Ok(())
            }
            Statement::Savepoint(name) => {
                self.open_savepoint(&name.text);
                Ok(())
            }
            Statement::Release(name) => self.release(&name.text),
            Statement::RollbackTo(name) => self.roll_back_to(&name.text),
            _ => unreachable!("compiled as transaction control"),
        }
    }

    fn begin(&mut self, kind: TransactionKind) -> Result<()> {
        if self.explicit.is_some() {
            return Err(Error::sql("cannot start a transaction within a transaction"));
        }
        if kind != TransactionKind::Deferred {
            let held = self.held();
            self.lock_all(kind).inspect_err(|_| self.fall_back_to(held))?;
        }
        self.explicit = Some(Explicit::default());
        Ok(())
    }

    /// A database that can't be written gets a snapshot.
    fn lock_all(&mut self, kind: TransactionKind) -> Result<()> {
        for position in 0..=self.others.len() {
            let database = self.at(position);
            if database.pager.store().is_read_only() {
                self.acquire_at(position, TransactionState::Read)?;
            } else if database.is_listed {
                self.require_writable()?;
                self.acquire_at(position, TransactionState::Write)?;
                let pager = &mut self.at(position).pager;
                if kind == TransactionKind::Exclusive && !pager.is_wal_mode() {
                    pager.lock_out_readers()?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn require_writable(&self) -> Result<()> {
        if self.options.query_only { Err(ErrorCode::ReadOnly.into()) } else { Ok(()) }
    }

    /// The part of a commit that may fail and leave the transaction open.
    fn ready_to_commit(&mut self) -> Result<()> {
        self.write.deferred.check()?;
        self.lock_out_readers()
    }

    /// Ends the transaction. After an error it has been rolled back.
    fn commit(&mut self) -> Result<()> {
        self.collations.check().inspect_err(|_| self.roll_back())?;
        if is_writing(&self.main) {
            self.end_logged_transaction().inspect_err(|_| self.roll_back())?;
        }
        self.commit_databases().inspect_err(|_| self.roll_back())?;
        self.end_transaction();
        Ok(())
    }

    pub(in crate::api) fn roll_back(&mut self) {
        if planted!(SchemaSurvivesRollback) && has_changed_schema(&self.main) {
            self.leak_schema();
        }
        self.abort_readers_after_ddl();
        self.for_each_database(|database| {
            database.pager.rollback();
            database.schema = Arc::clone(&database.snapshot_schema);
        });
        self.owed_warning = Reasons::default();
        self.end_transaction();
    }

    fn end_transaction(&mut self) {
        self.explicit = None;
        self.write.end_transaction();
        self.release_idle_snapshot();
    }

    fn abort_readers_after_ddl(&mut self) {
        if self.explicit.as_ref().is_some_and(|explicit| explicit.ran_ddl) {
            self.abort_epoch += 1;
        }
    }

    #[inline]
    fn changed_schemas(&self) -> Schemas {
        let mut schemas = Schemas::new();
        self.databases()
            .filter(|it| has_changed_schema(it))
            .for_each(|it| schemas.push((it.id, Arc::clone(&it.schema))));
        schemas
    }

    #[inline]
    fn for_each_writer(&mut self, mut action: impl FnMut(&mut OpenDatabase)) {
        self.for_each_database(|database| {
            if is_writing(database) {
                action(database)
            }
        });
    }

    fn open_savepoint(&mut self, name: &str) {
        let schemas = self.changed_schemas();
        let (deferred, first_records) = (self.write.deferred, self.write.first_records.clone());
        let savepoint = Savepoint { name: name.to_owned(), schemas, deferred, first_records };
        let began = || Explicit { began_with_savepoint: true, ..Explicit::default() };
        self.explicit.get_or_insert_with(began).savepoints.push(savepoint);
        self.for_each_writer(|database| _ = database.pager.open_savepoint());
    }

    pub(super) fn savepoint_count(&self) -> usize {
        self.explicit.as_ref().map_or(0, |explicit| explicit.savepoints.len())
    }

    fn release(&mut self, name: &str) -> Result<()> {
        let (explicit, depth) = find_savepoint(&mut self.explicit, name)?;
        if depth == 0 && explicit.began_with_savepoint {
            self.ready_to_commit()?;
            return self.commit();
        }
        explicit.savepoints.truncate(depth);
        self.for_each_writer(|database| database.pager.release_savepoint(depth));
        Ok(())
    }

    fn roll_back_to(&mut self, name: &str) -> Result<()> {
        let (explicit, depth) = find_savepoint(&mut self.explicit, name)?;
        explicit.savepoints.truncate(depth + 1);
        let savepoint = &explicit.savepoints[depth];
        self.write.deferred = savepoint.deferred;
        self.write.first_records = savepoint.first_records.clone();
        let schemas = savepoint.schemas.clone();
        self.for_each_writer(|database| {
            if !planted!(SchemaSurvivesRollbackTo) {
                database.schema = Arc::clone(saved(&schemas, database));
            }
            database.pager.rollback_to_savepoint(depth);
        });
        self.abort_readers_after_ddl();
        Ok(())
    }

    /// Runs a statement that writes, with the write lock held: keeps or undoes its work, and
    /// commits if there is no transaction around it.
    pub(super) fn atomically<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T> {
        let work = |session: &mut Self| {
            let outcome = work(session);
            session.collations.check()?;
            outcome
        };
        if self.explicit.is_some() { self.within_transaction(work) } else { self.alone(work) }
    }

    fn alone<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Failure>) -> Result<T> {
        let total_before = self.counters.total_changes;
        let outcome = work(self);
        if outcome.as_ref().err().is_none_or(|failure| recovery(failure) == Recovery::KeepRows) {
            let checked = self.write.deferred.check().inspect_err(|_| self.roll_back());
            checked.and_then(|()| self.commit()).inspect_err(|_| self.uncount(total_before))?;
        } else {
            self.roll_back();
            self.uncount(total_before);
        }
        outcome.map_err(|failure| failure.error)
    }

    /// Takes the rows of an undone statement out of the counters, if it has put any in. As in
    /// SQLite, those of its triggers stay in the total.
    fn uncount(&mut self, total_before: u64) {
        if self.counters.total_changes > total_before {
            self.counters.total_changes -= std::mem::take(&mut self.counters.changes);
        }
    }

    fn within_transaction<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T> {
        let (schemas, deferred) = (self.changed_schemas(), self.write.deferred);
        let total_before = self.counters.total_changes;
        let first_records = self.write.first_records.clone();
        let depth = self.savepoint_count();
        self.write.has_changed_definitions = false;
        self.for_each_writer(|database| _ = database.pager.open_savepoint());
        let outcome = work(self);
        let recovery = outcome.as_ref().err().map(recovery);
        if recovery == Some(Recovery::UndoStatement) {
            self.for_each_writer(|database| {
                database.pager.rollback_to_savepoint(depth);
                database.schema = Arc::clone(saved(&schemas, database));
            });
            self.uncount(total_before);
            self.write.first_records = first_records;
            if !planted!(FailedStatementKeepsViolations) {
                self.write.deferred = deferred;
            }
        }
        self.for_each_writer(|database| database.pager.release_savepoint(depth));
        if recovery == Some(Recovery::RollBackTransaction) {
            self.roll_back();
        } else if self.write.has_changed_definitions && recovery != Some(Recovery::UndoStatement) {
            self.after_ddl_in_transaction()?;
        }
        outcome.map_err(|failure| failure.error)
    }

    fn after_ddl_in_transaction(&mut self) -> Result<()> {
        if let Some(explicit) = &mut self.explicit {
            explicit.ran_ddl = true;
        }
        if planted!(UncommittedSchemaPublished) {
            self.leak_schema();
        }
        if planted!(DdlCommits) { self.commit() } else { Ok(()) }
    }
}

fn recovery(failure: &Failure) -> Recovery {
    match failure.error.code() {
        ErrorCode::Interrupt => Recovery::RollBackTransaction,
        ErrorCode::Constraint
            if planted!(FailedStatementKeepsRows)
                && failure.recovery == Recovery::UndoStatement =>
        {
            Recovery::KeepRows
        }
        _ => failure.recovery,
    }
}

/// The innermost savepoint of that name, as its transaction and its depth.
fn find_savepoint<'a>(
    explicit: &'a mut Option<Explicit>,
    name: &str,
) -> Result<(&'a mut Explicit, usize)> {
    let found = explicit.as_mut().and_then(|explicit| {
        let mut savepoints = explicit.savepoints.iter();
        let depth = savepoints.rposition(|savepoint| savepoint.name.eq_ignore_ascii_case(name))?;
        Some((explicit, depth))
    });
    found.ok_or_else(|| Error::sql(format!("no such savepoint: {name}")))
}
