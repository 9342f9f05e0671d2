//! Replays one transaction on the reference, and compares each of its statements.

use super::cdc::{self, FirstRecords, Log, LogState, Sightings, Watch};
use super::compare::{self, Answer};
use super::mistakes::is_another_mistake;
use super::noise;
use super::reference::{Change, Image, Reference};
use super::replica::mirror;
use super::row_order::{update_each_row, with_ties_broken};
use super::schema_text;
use super::script::{FLAGS, Line, LineId, Part, Script, Transaction, View};
use crate::coverage::{Counter, Coverage};
use crate::history::{Operation, Origin, Outcome, Sql};
use crate::promise::Check;
use crate::sql::{
    CAPTURE_PRAGMA, Capture, CaptureMode, Kind, Pragma, is_ordered, tokens, turso_log,
};
use crate::value::{ErrorClass, Rows, SqlError, Value};
use crate::verdict::Failure;
use crate::world;

pub(super) const TRANSACTION_STATE: &str = "transaction state";

/// One of the ways in which an engine may go about the same SQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Manner {
    /// As the reference does by itself.
    Natural,
    /// Updates meet rows by rising rowid, and an ORDER BY's ties come in rising order.
    Rising,
    /// Scans run backwards, and those two are reversed.
    Falling,
}

/// The first statement at which the target and the reference part.
pub(super) struct Mismatch {
    pub line: LineId,
    pub failure: Failure,
}

/// A transaction that fits the version on which it was replayed.
pub(super) struct Fit {
    /// The state after it.
    pub image: Image,
    /// Whether its last statement committed a write transaction.
    pub committed: bool,
    pub coverage: Coverage,
}

pub(super) struct Replay<'a> {
    pub script: &'a Script<'a>,
    pub sightings: &'a Sightings<'a>,
    pub reference: &'a mut Reference,
    pub manner: Manner,
    /// Lines that have been found to be right in some other way.
    pub waived: &'a [LineId],
    pub first_records: FirstRecords,
}

/// What a statement did on the reference.
#[derive(Default)]
struct Effect {
    answer: Answer,
    changes: u64,
    last_insert_rowid: i64,
    committed: bool,
}

impl Replay<'_> {
    pub fn run(mut self, transaction: &Transaction, base: &Image) -> Result<Fit, Box<Mismatch>> {
        self.reference.load(base);
        let mut coverage = Coverage::default();
        let result = self.statements(transaction, &mut coverage);
        let image = self.reference.settle();
        result.map(|committed| Fit { image, committed, coverage })
    }

    fn statements(
        &mut self,
        transaction: &Transaction,
        coverage: &mut Coverage,
    ) -> Result<bool, Box<Mismatch>> {
        for line in transaction.preamble.iter().map(|&id| &self.script.lines[id]) {
            if line.part == Part::StartsOver {
                self.start_over();
            } else if let Some(sql) = line.record.executed() {
                self.execute(line, sql, &mut Coverage::default());
            }
        }
        let mut committed = false;
        // The schema cookie before the transaction's first schema change, once it has made one.
        let mut first_cookie = None;
        for &id in &transaction.lines {
            let line = &self.script.lines[id];
            let is_in_doubt =
                transaction.view == View::InDoubt && transaction.lines.last() == Some(&id);
            let record = line.record;
            let may_undo = record.sql().is_some_and(|sql| sql.kind == Kind::Rollback)
                || record.error().is_some();
            let cookie_before = first_cookie.filter(|_| may_undo).map(|_| self.cookie());
            if record.before.in_transaction
                && record.executed().is_some_and(|sql| sql.kind == Kind::Define)
                && record.after.holds_snapshot
            {
                first_cookie = first_cookie.or_else(|| Some(self.cookie()));
            }
            committed = match record.sql() {
                Some(sql) if is_in_doubt => self.execute(line, sql, coverage).committed,
                Some(sql) if line.part == Part::Compared && !self.waived.contains(&id) => {
                    self.compare(line, sql, coverage).map_err(|failure| Mismatch {
                        line: id,
                        failure: self.blame(line, sql, failure),
                    })?
                }
                _ => false,
            };
            if !record.after.in_transaction {
                self.reference.roll_back();
            } else if line.part == Part::StartsOver {
                self.start_over();
            }
            coverage.mark(
                Counter::DdlRolledBack,
                cookie_before.is_some_and(|cookie| self.cookie() < cookie),
            );
        }
        Ok(committed)
    }

    fn start_over(&mut self) {
        self.first_records = FirstRecords::default();
        self.reference.roll_back();
        self.reference.must("BEGIN");
    }

    fn cookie(&self) -> i64 {
        self.reference.must("PRAGMA schema_version")[0][0].as_integer().unwrap_or_default()
    }

    /// Wrong rows from a change log are a failure of change capture.
    fn blame(&self, line: &Line, sql: &Sql, failure: Failure) -> Failure {
        let names_log = tokens(&sql.text)
            .any(|token| self.script.is_log(&token.unquoted()) || token.is(CAPTURE_PRAGMA));
        if line.record.origin == Origin::LogProbe {
            let summary = "the change log isn't what this step's changes call for".to_owned();
            Failure { check: Check::Cdc, summary, ..failure }
        } else if names_log && failure.check == Check::Result {
            Failure { check: Check::Cdc, ..failure }
        } else {
            failure
        }
    }

    /// Runs a statement and compares all that the target told of it. Returns whether it committed.
    fn compare(
        &mut self,
        line: &Line,
        sql: &Sql,
        coverage: &mut Coverage,
    ) -> Result<bool, Failure> {
        let record = line.record;
        let had_snapshot = self.reference.connection().holds_snapshot() == Some(true);
        let mut effect = self.execute(line, sql, coverage);
        if let (Some(expected), Outcome::Rejected(observed) | Outcome::Failed(observed)) =
            (&mut effect.answer.error, &*line.observed)
            && expected != observed
            && is_another_mistake(self.reference, &sql.text, expected, observed)
        {
            expected.clone_from(observed);
            coverage.mark(Counter::OtherMistakeNamed, true);
        }
        let target = self.script.capabilities;
        let observed = schema_text::hide(&mut effect.answer.result, &line.observed, target);
        compare::outcome(sql, effect.answer, &observed, target.exact_texts)?;
        let differ = |what: &str, expected: &dyn ToString, actual: &dyn ToString| {
            let failure =
                Failure::new(Check::Result, format!("the statement left the wrong {what}"));
            Err(failure.showing(vec![expected.to_string()], vec![actual.to_string()]))
        };
        let (connection, after) = (self.reference.connection(), record.after);
        let state = |open: bool| if open { "in a transaction" } else { "in no transaction" };
        // A fault while a failed statement is undone can take the transaction with it.
        let may_have_ended = record.error().is_some() && line.after_fault && !after.in_transaction;
        if connection.is_autocommit() == after.in_transaction && !may_have_ended {
            return differ(
                TRANSACTION_STATE,
                &state(!after.in_transaction),
                &state(after.in_transaction),
            );
        }
        if let Some(error) = record.error() {
            // What a failed statement counts is SQLite's habit, and no promise of its documentation.
            let has_run = sql.kind == Kind::Write && error.class == ErrorClass::Constraint;
            if has_run && target.exact_texts && effect.changes != after.changes {
                return differ("changes()", &effect.changes, &after.changes);
            }
            return Ok(effect.committed);
        }
        let used_tables = matches!(sql.kind, Kind::Query | Kind::Write)
            && connection.holds_snapshot() == Some(true);
        if used_tables && !had_snapshot && after.in_transaction && !after.holds_snapshot {
            differ(TRANSACTION_STATE, &"holding a snapshot", &"holding none")
        } else if sql.kind == Kind::Write && effect.changes != after.changes {
            differ("changes()", &effect.changes, &after.changes)
        } else if effect.last_insert_rowid != after.last_insert_rowid && sql.kind != Kind::Define {
            differ("last_insert_rowid()", &effect.last_insert_rowid, &after.last_insert_rowid)
        } else {
            Ok(effect.committed)
        }
    }

    /// Runs a statement as its connection would: with its settings, its counters, its clock and its change log.
    fn execute(&mut self, line: &Line, sql: &Sql, coverage: &mut Coverage) -> Effect {
        let record = line.record;
        let plain = self.script.capabilities.replication.then(|| noise::without_delayed(sql));
        let sql = plain.as_deref().unwrap_or(sql);
        // ALTER TABLE and VACUUM scan with SQL of their own, whose order is not the statement's to choose.
        let reverses = self.manner == Manner::Falling
            && !["ALTER", "VACUUM"].iter().any(|verb| sql.begins_with(verb));
        let is_reversed = |name: &str| reverses && name == "reverse_unordered_selects";
        let flags = FLAGS.iter().zip(&line.session.flags);
        self.reference
            .set_flags(flags.map(|((name, _), value)| if is_reversed(name) { "1" } else { value }));
        self.reference.set_counters(record.before.changes, record.before.last_insert_rowid);
        world::with(|world| world.current().clock = record.clock);
        if self.reference.connection().is_autocommit() {
            self.first_records = FirstRecords::default();
        }

        let mut effect =
            Effect { last_insert_rowid: record.before.last_insert_rowid, ..Effect::default() };
        let pragma = Pragma::parse(&sql.text)
            .filter(|it| it.name == CAPTURE_PRAGMA && self.script.capabilities.change_capture);
        let is_turso = self.script.capabilities.turso_capture;
        let starts_turso_log = || Pragma::parse(&sql.text).and_then(|it| turso_log::switch(&it));
        if matches!(record.operation, Operation::Prepare(_)) {
            effect.answer.error = self.reference.connection().prepare(&sql.text).err();
        } else if is_turso && line.session.log.is_none() && starts_turso_log() == Some(true) {
            effect.answer.error = cdc::turso::set_up(self.reference).err();
            // The pragma inserts a row, and nothing says whether that counts.
            effect.last_insert_rowid = record.after.last_insert_rowid;
        } else if let Some(pragma) = pragma {
            effect.answer = self.capture_pragma(line, &pragma, coverage);
        } else if let Some(answer) = mirror::answer(self.script, self.reference, record) {
            effect.answer = answer;
        } else if matches!(sql.kind, Kind::Write | Kind::Define) {
            effect = self.write(line, sql, coverage);
        } else {
            let untied = (self.manner != Manner::Natural && is_ordered(&sql.text))
                .then(|| with_ties_broken(self.reference, &sql.text, reverses));
            let text = untied.flatten();
            effect.answer =
                self.reference.answer(text.as_deref().unwrap_or(&sql.text), &sql.params);
            if sql.kind.is_control() && effect.answer.error.is_none() {
                self.first_records.follow(&sql.text);
            }
        }
        effect.committed |= self.reference.take_committed();
        if is_turso && effect.committed && line.session.log.is_some() {
            cdc::turso::close(self.reference, line);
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
                return Answer { result: Rows { columns, rows: vec![row] }, error: None };
            }
        };
        Answer { error, ..Answer::default() }
    }

    fn write(&mut self, line: &Line, sql: &Sql, coverage: &mut Coverage) -> Effect {
        let (reference, record) = (&*self.reference, line.record);
        let log = line.session.log.as_deref();
        let refusal = log.map(cdc::wrong_shape).filter(|refusal| record.error() == Some(refusal));
        if refusal.is_some()
            && log.is_some_and(|log| cdc::log_state(reference, log) == LogState::WrongShape)
        {
            return Effect {
                answer: Answer { error: refusal, ..Answer::default() },
                ..Effect::default()
            };
        }
        let fails_in_transaction = record.error().is_some() && record.after.in_transaction;
        let content_before = log
            .filter(|_| fails_in_transaction && self.may_keep_rows(sql))
            .map(|_| reference.content());
        let watch = line.session.capture().map(|log| Watch::start(reference, log, sql));
        reference
            .keep_values(watch.as_ref().is_some_and(|it| it.log.mode != CaptureMode::RowidOnly));

        let by_row = (self.manner != Manner::Natural)
            .then(|| update_each_row(reference, sql, self.manner == Manner::Falling));
        let (mut answer, changes) = by_row.flatten().unwrap_or_else(|| {
            (reference.answer(&sql.text, &sql.params), reference.connection().changes())
        });
        let last_insert_rowid = reference.connection().last_insert_rowid();
        let (rows, triggers_fired) = reference.take_changes();
        reference.keep_values(false);
        // VACUUM commits without telling the hook.
        let committed =
            reference.take_committed() || answer.error.is_none() && sql.begins_with("VACUUM");
        if answer.error.is_some() && sql.begins_with("ALTER") {
            reference.forget_schema();
        }
        count_rows(coverage, sql, &rows, triggers_fired, answer.error.is_some());

        // The hook also tells of rows that were then undone. Where the content can't show whether
        // they were, as after an update to the same values, both are right.
        let is_counted = self.script.capabilities.turso_capture && changes > 0;
        let kept_some = |before| {
            reference.content() != before || is_counted || self.sightings.any_at(record.clock)
        };
        if sql.kind == Kind::Define {
            self.first_records.forget_dropped(reference);
        }
        if let Some(watch) = watch.filter(|_| {
            answer.error.is_none() || committed || content_before.is_some_and(kept_some)
        }) {
            let (log, clock) = (watch.log, record.clock);
            let entries = watch.entries(rows, answer.error.is_none());
            let entries =
                self.sightings.arrange(clock, entries, || cdc::next_id(reference, log.name));
            if self.script.capabilities.turso_capture {
                let written = cdc::turso::write(reference, line, &entries, coverage);
                answer.error = written.err().or(answer.error);
            } else if !entries.is_empty() {
                let first_records = &mut self.first_records;
                let written =
                    cdc::write(reference, log, (clock, &entries), first_records, coverage);
                answer.error = written.err().or(answer.error);
            }
        }
        Effect { answer, changes, last_insert_rowid, committed }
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
