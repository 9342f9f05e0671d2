//! Running a compiled statement, a step at a time.

use std::sync::atomic::Ordering;

use super::Session;
use super::binlog::Execution;
use super::compile::{Plan, Prepared, Query};
use crate::exec::pragma::{Connection, Pragma};
use crate::exec::write::{self, Returned, Workspace};
use crate::exec::{SelectRun, Work, ddl};
use crate::plan::Usage;
use crate::plan::write::WritePlan;
use crate::storage::TransactionState;
use crate::unsafety::Encounters;
use crate::unsafety::Hazards;
use crate::{ErrorCode, Result, Value, planted};

/// How far a statement has run.
pub(super) enum Run {
    Idle,
    /// A query that finds its rows as they are asked for.
    Streaming {
        /// If it needs the snapshot: the session's `abort_epoch` when it started.
        reading_since: Option<u64>,
    },
    /// The work is done, and its rows are being handed out.
    Finished(Returned),
}

impl Prepared {
    #[inline]
    pub fn is_running(&self) -> bool {
        !matches!(self.run, Run::Idle)
    }

    /// The row that the last step found.
    #[inline]
    pub fn row(&self) -> &[Value] {
        match (&self.run, &self.compiled.plan) {
            (Run::Finished(rows), _) => rows.row(),
            (Run::Streaming { .. }, Plan::Query(query)) => &query.frame[query.select.output],
            _ => &[],
        }
    }
}

impl Session {
    /// Returns whether there is a row. If not, or after an error, the statement is idle again.
    pub(in crate::api) fn step(&mut self, prepared: &mut Prepared) -> Result<bool> {
        if !prepared.is_running() {
            prepared.run = self
                .start(prepared)
                .map_err(|error| self.collations.check().err().unwrap_or(error))?;
        }
        let found = self.advance(prepared);
        let found = self.collations.check().and(found);
        if !matches!(found, Ok(true)) {
            self.reset(prepared);
        }
        found
    }

    pub(in crate::api) fn reset(&mut self, prepared: &mut Prepared) {
        let ended = std::mem::replace(&mut prepared.run, Run::Idle);
        if let (Run::Streaming { reading_since }, Plan::Query(query)) =
            (ended, &mut prepared.compiled.plan)
        {
            query.run = query.run.take().and_then(|run| run.rewound(&query.select));
            query.frame.reset();
            if reading_since.is_some() {
                self.open_readers -= 1;
                self.end_reading();
            }
        }
    }

    /// Outside a transaction, a statement that has read was a transaction of its own.
    fn end_reading(&mut self) {
        if self.explicit.is_none() {
            self.write.end_transaction();
            self.release_idle_snapshot();
        }
    }

    fn advance(&mut self, prepared: &mut Prepared) -> Result<bool> {
        match (&mut prepared.run, &mut prepared.compiled.plan) {
            (Run::Streaming { reading_since }, Plan::Query(query)) => {
                if reading_since.is_some_and(|epoch| epoch != self.abort_epoch) {
                    return Err(ErrorCode::Abort.into());
                }
                let Query { select, frame, run } = &mut **query;
                let rows = run.get_or_insert_with(|| SelectRun::new(select));
                rows.next(frame, &mut self.context(&prepared.parameters, &prepared.now_ms))
            }
            (Run::Finished(rows), _) => rows.advance(&**self.main.pager.io()),
            _ => Ok(false),
        }
    }

    /// Takes what the statement needs, such that its plan is made for the snapshot's schema.
    /// An error leaves the transaction's state as it was.
    fn bind_to_snapshot(&mut self, prepared: &mut Prepared, held: Usage) -> Result<()> {
        self.refresh(prepared)?;
        loop {
            let usage = prepared.compiled.usage;
            match usage.most() {
                TransactionState::None => return Ok(()),
                TransactionState::Read => {}
                TransactionState::Write => self.require_writable()?,
            }
            self.acquire_all(usage)?;
            if self.fits(&prepared.compiled)? {
                return Ok(());
            }
            self.refresh(prepared).inspect_err(|_| self.fall_back_to(held))?;
            if prepared.compiled.usage == usage {
                return Ok(());
            }
            self.fall_back_to(held);
        }
    }

    /// The one row of operands of ATTACH, DETACH or VACUUM. No snapshot is kept for it.
    fn operands(
        &mut self,
        query: &mut Query,
        execution: Execution<'_>,
        held: Usage,
    ) -> Result<Vec<Value>> {
        let mut context = self.context(execution.parameters, execution.now_ms);
        let found = SelectRun::new(&query.select).next(&mut query.frame, &mut context);
        query.frame.reset();
        self.fall_back_to(held);
        found.map(|_| query.frame[query.select.output].to_vec())
    }

    fn start(&mut self, prepared: &mut Prepared) -> Result<Run> {
        if self.open_readers == 0 {
            self.interrupt.store(false, Ordering::Relaxed);
        }
        if prepared.statement.is_some() && !matches!(prepared.compiled.plan, Plan::ShowWarnings) {
            self.warnings.clear();
        }
        let held = self.held();
        self.bind_to_snapshot(prepared, held)?;
        let usage = prepared.compiled.usage;
        if usage.most() == TransactionState::Write {
            let statement = prepared.statement.as_ref();
            self.require_no_replica(statement, usage).inspect_err(|_| self.fall_back_to(held))?;
        }
        self.encounters = Encounters::watching(prepared.compiled.hazards);
        let Prepared { text, statement, compiled, parameters, now_ms, .. } = prepared;
        now_ms.set(None);
        let execution = Execution { text, usage, parameters, now_ms };
        let reads = usage.most() == TransactionState::Read;
        let rest = match &mut compiled.plan {
            Plan::Query(_) => {
                if reads {
                    for position in 0..=self.others.len() {
                        if usage.at(position) != TransactionState::None {
                            self.at(position).pager.pin_snapshot()?;
                        }
                    }
                    self.open_readers += 1;
                }
                let reading_since = reads.then_some(self.abort_epoch);
                return Ok(Run::Streaming { reading_since });
            }
            Plan::Control => {
                return statement
                    .as_ref()
                    .map_or(Ok(()), |control| self.control(control))
                    .map(|()| Run::Idle);
            }
            Plan::Write(plan) => self.write_rows(plan, compiled.hazards, execution),
            Plan::Ddl(change) => self
                .change_schema(change, compiled.hazards, execution)
                .map(|()| Returned::default()),
            Plan::Pragma(pragma) => {
                self.run_pragma(pragma, usage.most(), execution).map(Returned::from)
            }
            Plan::Attach(query) => self
                .operands(query, execution, held)
                .and_then(|it| self.attach(&it))
                .map(|()| Returned::default()),
            Plan::Detach(query) => self
                .operands(query, execution, held)
                .and_then(|it| self.detach(&it))
                .map(|()| Returned::default()),
            Plan::Vacuum(database, into) => {
                let file = into.as_mut().map(|query| self.operands(query, execution, held));
                let file = file.transpose().map(|row| row.and_then(|mut row| row.pop()));
                file.and_then(|file| self.vacuum(*database, file)).map(|()| Returned::default())
            }
            Plan::ShowWarnings => Ok(self.warnings.rows().into()),
            Plan::Rows(rows) => Ok(rows.clone().into()),
        };
        if reads {
            self.end_reading();
        }
        rest.map(|rows| if rows.is_empty() { Run::Idle } else { Run::Finished(rows) })
    }

    fn write_rows(
        &mut self,
        (plan, workspace): &mut (WritePlan, Workspace),
        hazards: Hazards,
        execution: Execution<'_>,
    ) -> Result<Returned> {
        if planted!(CdcLeaksToOtherConnection) {
            self.take_up_leaked_capture();
        }
        let describe = |sql| Some(Work::Rows { sql, definition: None, hazards });
        self.logged(execution, describe, |session| {
            write::run(
                plan,
                workspace,
                &mut session.context(execution.parameters, execution.now_ms),
            )
        })
    }

    fn change_schema(
        &mut self,
        change: &ddl::Change,
        hazards: Hazards,
        execution: Execution<'_>,
    ) -> Result<()> {
        let has_open_readers = self.open_readers > 0;
        let describe = |sql| match change.definition_before_rows().map(String::from) {
            None => Some(Work::Schema { sql }),
            definition => Some(Work::Rows { sql, definition, hazards }),
        };
        self.logged(execution, describe, |session| {
            let mut context = session.context(execution.parameters, execution.now_ms);
            change.apply(&mut context, has_open_readers)
        })
    }

    fn run_pragma(
        &mut self,
        pragma: &Pragma,
        access: TransactionState,
        execution: Execution<'_>,
    ) -> Result<Vec<Vec<Value>>> {
        let in_transaction = self.explicit.is_some();
        let run = |session: &mut Self| {
            let (mut options, has_open_readers) = (session.options, session.open_readers > 0);
            let rows = pragma.run(&mut Connection {
                context: session.context(&[], execution.now_ms),
                options: &mut options,
                in_transaction,
                has_open_readers,
                is_writing: access == TransactionState::Write,
            });
            session.options = options;
            rows
        };
        let capture = self.write.capture.clone();
        let rows = match access {
            TransactionState::Write => {
                self.logged(execution, |_| None, |session| Ok(run(session)?))
            }
            TransactionState::None | TransactionState::Read => run(self),
        };
        if rows.is_err() {
            self.write.capture = capture;
        } else if planted!(CdcLeaksToOtherConnection) && self.write.capture != capture {
            self.leak_capture();
        }
        rows
    }
}
