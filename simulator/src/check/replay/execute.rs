//! Runs a statement on the reference as its connection would: with its settings, its counters, its
//! clock and its change log.

use std::borrow::Cow;

use super::binlog;
use crate::check::cdc::{self, FirstRecords, LogState, Sightings, Watch};
use crate::check::reference::{Answer, Change, Order, Reference};
use crate::check::schedule::{Line, Log, Schedule};
use crate::coverage::{Counter, Coverage};
use crate::history::{Operation, Origin, Sql};
use crate::sql::{
    CAPTURE_PRAGMA, Capture, CommitLog, Kind, Pragma, adds_quoted_column, quote_name, tokens,
};
use crate::value::{ErrorClass, Rows, SqlError, Value};
use crate::world;

/// A savepoint that no case is likely to name.
const STATEMENT: &str = "\"shakedown statement\"";

pub(super) struct Executor<'a> {
    pub schedule: &'a Schedule<'a>,
    pub reference: &'a mut Reference,
    sightings: &'a Sightings<'a>,
    first_records: FirstRecords,
}

/// What a statement did on the reference.
#[derive(Default)]
pub(super) struct Effect {
    pub answer: Answer,
    pub changes: u64,
    pub last_insert_rowid: i64,
    pub committed: bool,
    /// Its change records were put into the target's order, which is another.
    pub has_moved_records: bool,
}

impl<'a> Executor<'a> {
    pub fn new(
        schedule: &'a Schedule,
        sightings: &'a Sightings,
        reference: &'a mut Reference,
    ) -> Self {
        Self { schedule, reference, sightings, first_records: FirstRecords::default() }
    }

    pub fn start_over(&mut self) {
        self.first_records = FirstRecords::default();
        self.reference.roll_back();
        self.reference.must("BEGIN");
    }

    /// Makes the connection's change log, as a write that is not run here would have.
    pub fn make_log(&mut self, line: &Line) {
        let has_logged = self.sightings.any_at(line.record.clock);
        if let Some(log) = line.session.capture().filter(|_| has_logged) {
            // A log that can't be made shows in the schema.
            let _ = cdc::write(
                self.reference,
                log,
                (0, &[]),
                &mut self.first_records,
                &mut Coverage::default(),
            );
        }
    }

    pub fn empty(&self, table: &str) {
        // A view has no rows to lose.
        let _ = self
            .reference
            .unwatched(|| self.reference.ask(&format!("DELETE FROM {}", quote_name(table)), &[]));
    }

    /// Gives the reference the connection's settings, counters and clock.
    pub fn adopt(&mut self, line: &Line) {
        let record = line.record;
        self.reference.set_flags(line.session.flags.iter().map(String::as_str));
        self.reference.set_counters(record.before.changes, record.before.last_insert_rowid);
        world::with(|world| world.current().clock = record.clock);
    }

    pub fn execute(
        &mut self,
        line: &Line,
        sql: &Sql,
        order: Order,
        coverage: &mut Coverage,
    ) -> Effect {
        let (record, target) = (line.record, line.target);
        let may_be_delayed = target.replication && sql.kind == Kind::Write;
        let sql = if may_be_delayed { without_delayed(sql) } else { Cow::Borrowed(sql) };
        self.adopt(line);
        if self.reference.connection().is_autocommit() {
            self.first_records = FirstRecords::default();
        }

        let mut effect =
            Effect { last_insert_rowid: record.before.last_insert_rowid, ..Effect::default() };
        if self.schedule.has_side && sql.kind != Kind::Query {
            self.reference.note_side();
        }
        let pragma = sql.pragma();
        let is_named = |name: &str| pragma.as_ref().is_some_and(|it| it.name == name);
        if is_named("defer_foreign_keys") {
            self.reference.note_deferral();
        }
        let commit_log = target.dialect.commit_log;
        let starts = |log: &&CommitLog| {
            line.session.log.is_none()
                && pragma.as_ref().and_then(|it| log.switch(it)) == Some(true)
        };
        let is_held = matches!(record.operation, Operation::Prepare(_) | Operation::Start(..));
        let recurs = is_held && matches!(sql.kind, Kind::Query | Kind::Write)
            || sql.kind.is_control()
            || record.origin == Origin::LogProbe;
        let is_kept = recurs && self.reference.keep(&sql.text).is_ok();
        if matches!(record.operation, Operation::Prepare(_)) || sql.kind == Kind::Physical {
            let refusal = || self.reference.refusal(&sql.text);
            effect.answer.error = match order {
                // An optimisation may drop a part that has a mistake.
                Order::Rising => self.reference.unoptimised(refusal),
                _ if is_kept => None,
                _ => refusal(),
            };
        } else if let Some(log) = commit_log.filter(starts) {
            effect.answer.error = cdc::commit_log::set_up(self.reference, log).err();
            // The pragma inserts a row, and nothing says whether that counts.
            effect.last_insert_rowid = record.after.last_insert_rowid;
        } else if let Some(pragma) =
            pragma.as_ref().filter(|_| target.change_capture && is_named(CAPTURE_PRAGMA))
        {
            effect.answer = self.capture_pragma(line, pragma, coverage);
        } else if let Some(answer) = binlog::answer(self.schedule, self.reference, record) {
            effect.answer = answer;
        } else if target.replication && binlog::vacuums_in_place(self.reference, &sql) {
            effect.committed = true;
        } else if matches!(sql.kind, Kind::Write | Kind::Define) {
            effect = self.write(line, &sql, order, coverage);
        } else {
            effect.answer = self.reference.answer_in(order, &sql).0;
            if sql.kind.is_control() && effect.answer.error.is_none() {
                self.first_records.follow(&sql.text);
            }
        }
        effect.committed |= self.reference.take_committed();
        if let Some(log) = commit_log.filter(|_| effect.committed && line.session.log.is_some()) {
            cdc::commit_log::close(self.reference, log, line);
            self.reference.take_committed();
        }
        self.reference.take_changes();
        effect
    }

    fn capture_pragma(&mut self, line: &Line, pragma: &Pragma, coverage: &mut Coverage) -> Answer {
        let error = match pragma.capture() {
            Some(Capture::Off) => None,
            Some(Capture::On { mode, log }) => {
                let (log, nothing) = (Log { name: &log, mode }, (line.record.clock, &[][..]));
                cdc::write(self.reference, log, nothing, &mut self.first_records, coverage).err()
            }
            Some(Capture::Unknown { mode }) => {
                Some(SqlError::new(ErrorClass::Sql, format!("unknown change capture mode: {mode}")))
            }
            None => {
                let row = match line.session.capture() {
                    Some(log) => vec![Value::text(log.mode.name()), Value::text(log.name)],
                    None => vec![Value::text("off"), Value::Null],
                };
                let columns = vec!["mode".to_owned(), "table".to_owned()];
                return Answer { result: Rows { columns, rows: vec![row] }, ..Answer::default() };
            }
        };
        Answer::of_error(error)
    }

    fn write(&mut self, line: &Line, sql: &Sql, order: Order, coverage: &mut Coverage) -> Effect {
        let (reference, record) = (&*self.reference, line.record);
        let log = line.session.log.as_deref();
        let refusal = log.map(cdc::wrong_shape).filter(|refusal| record.error() == Some(refusal));
        if refusal.is_some()
            && log.is_some_and(|log| cdc::log_state(reference, log) == LogState::WrongShape)
        {
            return Effect { answer: Answer::of_error(refusal), ..Effect::default() };
        }
        let fails_in_transaction = record.error().is_some() && record.after.in_transaction;
        let content_before = log
            .filter(|_| fails_in_transaction && self.may_keep_rows(sql))
            .map(|_| reference.content());
        let watch = line.session.capture().map(|log| Watch::start(reference, log, sql));
        reference.keep_values(watch.is_some());

        // A record that breaks a constraint on its log takes the statement with it.
        let may_be_undone = watch.is_some()
            && record.error_class() == Some(ErrorClass::Constraint)
            && !reference.connection().is_autocommit();
        if may_be_undone {
            reference.must(&format!("SAVEPOINT {STATEMENT}"));
        }

        let run = || reference.answer_in(order, sql);
        let (mut answer, mut changes) =
            if sql.begins_with("ANALYZE") { reference.analyzing(run) } else { run() };
        let last_insert_rowid = reference.connection().last_insert_rowid();
        let (rows, triggers_fired) = reference.take_changes();
        reference.keep_values(false);
        // VACUUM commits without telling the hook.
        let mut committed =
            reference.take_committed() || answer.error.is_none() && sql.begins_with("VACUUM");
        if answer.error.is_some() && sql.begins_with("ALTER") {
            reference.forget_schema();
        }
        // SQLite leaves such an index with the text, where the column's values now belong.
        let may_spoil_index = answer.error.is_none() && !line.target.shares_sqlite_bugs;
        if may_spoil_index && adds_quoted_column(&sql.text, &self.schedule.definitions) {
            // If it fails, the index stays as SQLite has left it.
            let _ = reference.ask("REINDEX", &[]);
        }
        count_rows(coverage, sql, &rows, triggers_fired, answer.error.is_some());

        // The hook also tells of rows that were then undone. Where the content can't show whether
        // they were, as after an update to the same values, both are right.
        let commit_log = self.schedule.capabilities.dialect.commit_log;
        let is_counted = commit_log.is_some() && changes > 0;
        let kept_some = |before| {
            reference.content() != before || is_counted || self.sightings.any_at(record.clock)
        };
        if sql.kind == Kind::Define {
            self.first_records.forget_dropped(reference);
        }
        let (mut has_moved_records, mut is_undone) = (false, false);
        if let Some(watch) = watch.filter(|_| {
            answer.error.is_none() || committed || content_before.is_some_and(kept_some)
        }) {
            let (log, clock) = (watch.log, record.clock);
            let entries = watch.entries(rows, answer.error.is_none());
            let (entries, has_moved) =
                self.sightings.arrange(clock, entries, || cdc::next_id(reference, log.name));
            has_moved_records = has_moved;
            if let Some(log) = commit_log {
                let written = cdc::commit_log::write(reference, log, line, &entries, coverage);
                answer.error = written.err().or(answer.error);
            } else if !entries.is_empty() {
                let first_records = &mut self.first_records;
                let written =
                    cdc::write(reference, log, (clock, &entries), first_records, coverage);
                is_undone = written.as_ref().is_err_and(|it| it.class == ErrorClass::Constraint);
                answer.error = written.err().or(answer.error);
            }
        }
        if may_be_undone && !reference.connection().is_autocommit() {
            if is_undone {
                reference.must(&format!("ROLLBACK TO {STATEMENT}"));
            }
            reference.must(&format!("RELEASE {STATEMENT}"));
        }
        if is_undone {
            changes = 0;
            if std::mem::take(&mut committed) {
                self.reference.take_back();
            }
        }
        Effect { answer, changes, last_insert_rowid, committed, has_moved_records }
    }

    /// Only the FAIL mode keeps rows of a failed statement. A statement, a constraint or a trigger can ask for it.
    fn may_keep_rows(&self, sql: &Sql) -> bool {
        tokens(&sql.text).any(|token| token.is("FAIL"))
            || !self
                .reference
                .must("SELECT 1 FROM sqlite_schema WHERE sql LIKE '%FAIL%'")
                .is_empty()
    }
}

fn count_rows(
    coverage: &mut Coverage,
    sql: &Sql,
    rows: &[Change],
    triggers_fired: usize,
    failed: bool,
) {
    coverage.add(Counter::TriggerFired, triggers_fired);
    if failed {
        return coverage.mark(Counter::FailedMidStatement, !rows.is_empty());
    }
    let count = |wanted: fn(&Change) -> bool| rows.iter().filter(|change| wanted(change)).count();
    coverage.add(Counter::RowsWritten, rows.len());
    coverage.add(
        Counter::PrimaryKeyChanged,
        count(|it| {
            it.old.as_ref().zip(it.new.as_ref()).is_some_and(|(old, new)| old.rowid != new.rowid)
        }),
    );
    if triggers_fired == 0 {
        coverage.add(Counter::ForeignKeyAction, count(|change| change.is_indirect));
    }
    let deleted = count(|change| change.new.is_none() && !change.is_indirect);
    if deleted > 0 && sql.kind == Kind::Write && !tokens(&sql.text).any(|token| token.is("DELETE"))
    {
        coverage.add(Counter::RowsDisplaced, deleted);
    }
}

/// The statement without the `DELAYED` of an INSERT, which only decides how it is replicated.
fn without_delayed(sql: &Sql) -> Cow<'_, Sql> {
    let mut pairs = tokens(&sql.text).zip(tokens(&sql.text).skip(1)).take(4);
    let Some((word, _)) = pairs.find(|(word, next)| word.is("DELAYED") && next.is("INTO")) else {
        return Cow::Borrowed(sql);
    };
    let text = [&sql.text[..word.start], &sql.text[word.span().end..]].concat();
    Cow::Owned(Sql::new(&text, &sql.params))
}
