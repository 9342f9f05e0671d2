//! A connection's part in the replication log: recording its writes, and reading for a source.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use super::Session;
use super::snapshots::MAIN;
use crate::change::binlog::{LogTable, Pragmas};
use crate::exec::binlog::seal;
use crate::exec::write::{Failure, Recovery};
use crate::exec::{Context, Recorder, Work};
use crate::plan::Usage;
use crate::sql::ast::Statement;
use crate::storage::TransactionState;
use crate::{Error, ErrorCode, Result, Value, planted};

/// One run of a statement.
#[derive(Clone, Copy)]
pub(super) struct Execution<'a> {
    pub text: &'a str,
    pub usage: Usage,
    pub parameters: &'a [Value],
    pub now_ms: &'a Cell<Option<i64>>,
}

impl Session {
    /// Runs a statement that writes [atomically](Self::atomically), and logs it if the log is on.
    pub(super) fn logged<T>(
        &mut self,
        execution: Execution<'_>,
        describe: impl FnOnce(String) -> Option<Work>,
        run: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T> {
        if !self.main.schema.has_replication_log()
            || execution.usage.at(MAIN) != TransactionState::Write
        {
            return self.atomically(run);
        }
        let work = describe(execution.text.to_owned());
        let outcome = self.atomically(|session| session.record(execution, work, run));
        let reasons = std::mem::take(&mut self.owed_warning);
        self.warn_unsafe(reasons, execution.text);
        outcome
    }

    fn record<T>(
        &mut self,
        Execution { parameters, now_ms, .. }: Execution<'_>,
        work: Option<Work>,
        run: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (format, pragmas) = (self.options.binlog_format, self.logged_pragmas());
        let recorder = Recorder::new(&self.context(parameters, now_ms), format, pragmas, work);
        self.write.recorder = Some(Box::new(recorder));
        let outcome = run(self);
        let is_kept = outcome.as_ref().err().is_none_or(|it| it.recovery == Recovery::KeepRows);
        if let Some(recorder) = self.write.recorder.take().filter(|_| is_kept) {
            self.owed_warning = recorder.finish(&mut self.context(parameters, now_ms))?;
        }
        outcome
    }

    fn logged_pragmas(&self) -> Pragmas {
        Pragmas {
            foreign_keys: self.write.settings.foreign_keys,
            defer_foreign_keys: self.write.settings.defer_foreign_keys,
            recursive_triggers: self.write.settings.recursive_triggers,
            case_sensitive_like: self.options.query.case_sensitive_like,
            reverse_unordered_selects: self.options.query.reverse_unordered_selects,
            writable_schema: self.options.writable_schema,
        }
    }

    /// The last write before a commit.
    pub(super) fn end_logged_transaction(&mut self) -> Result<()> {
        if !self.main.schema.has_replication_log() {
            return Ok(());
        }
        seal::reseal_source(&mut self.context(&[], &Cell::new(None)))?;
        LogTable::open(&mut self.main.pager, &self.main.schema)?.end_transaction()
    }

    /// Fails if a statement is about to write a replica, or a source without its log hearing of it.
    pub(super) fn require_no_replica(
        &self,
        statement: Option<&Statement>,
        usage: Usage,
    ) -> Result<()> {
        for (position, other) in (1..).zip(&self.others) {
            if usage.at(position) == TransactionState::Write
                && (other.schema.has_replication_log() || other.schema.is_replica())
            {
                let advice = if other.schema.is_replica() {
                    "a replica: write to its source"
                } else {
                    "a source of replication: open it by itself to write"
                };
                return Err(Error::from(ErrorCode::ReadOnly)
                    .with_cause(format!("{} is {advice}", other.name)));
            }
        }
        if usage.at(MAIN) != TransactionState::Write
            || !self.main.schema.is_replica()
            || planted!(ReplicaTakesWrites)
        {
            return Ok(());
        }
        match statement {
            Some(Statement::Pragma { name, .. })
                if ["binlog", "auto_vacuum", "incremental_vacuum"]
                    .iter()
                    .any(|it| name.name.is(it)) =>
            {
                Ok(())
            }
            _ => Err(Error::from(ErrorCode::ReadOnly).with_cause(
                "it is a replica: write to its source, or promote it with PRAGMA binlog = on",
            )),
        }
    }

    /// Lends the connection out with a snapshot.
    pub(in crate::api) fn read<T>(
        &mut self,
        read: impl FnOnce(&mut Context<'_>) -> Result<T>,
    ) -> Result<T> {
        self.interrupt.store(false, Ordering::Relaxed);
        self.acquire(TransactionState::Read)?;
        let outcome = read(&mut self.context(&[], &Cell::new(None)));
        self.release_idle_snapshot();
        outcome
    }
}
