//! Holds what the target told of one statement against what the reference did.

use super::Replay;
use super::execute::Effect;
use crate::allowance::Allowance;
use crate::check::compare::outcome::{self, Observed};
use crate::check::schedule::Line;
use crate::check::violation::{Checked, Problem, Shown, Violation};
use crate::history::{Origin, Outcome, Sql};
use crate::promise::Check;
use crate::sql::Kind;
use crate::value::ErrorClass;

impl Replay<'_> {
    pub(super) fn compare(
        &mut self,
        line: &Line,
        sql: &Sql,
        mut effect: Effect,
        had_snapshot: bool,
    ) -> Checked {
        let (record, notes) = (line.record, &mut self.notes);
        let mut answer = std::mem::take(&mut effect.answer);
        if let (Some(expected), Outcome::Rejected(observed) | Outcome::Failed(observed)) =
            (&mut answer.error, &*line.observed)
            && expected != observed
            && (self.executor.reference.is_another_mistake(&sql.text, expected, observed) && notes.allow(Allowance::OtherMistake)
                // There may have been no memory for its message.
                || record.marks.allocation_failed && expected.class == observed.class && notes.allow(Allowance::IoError))
        {
            expected.clone_from(observed);
        }
        let is_paused = matches!(*line.observed, Outcome::Paused(_));
        let is_plan =
            sql.kind == Kind::Physical && answer.error.is_none() && record.rows().is_some();
        let is_compared = !(is_plan || is_paused && answer.error.is_some());
        if is_plan {
            notes.allow_or(Allowance::PhysicalAnswer, || {
                Violation::of_denial(Allowance::PhysicalAnswer)
            })?;
        } else {
            let is_probe = record.origin != Origin::Workload;
            outcome::compare(
                Observed {
                    sql,
                    outcome: &line.observed,
                    is_probe,
                    dialect: self.executor.reference.dialect,
                },
                answer,
                notes,
            )?;
        }
        if effect.has_moved_records {
            notes.allow_or(Allowance::RowOrder, || Violation::of_denial(Allowance::RowOrder))?;
        }
        self.compare_transaction(line, sql, had_snapshot)?;
        self.compare_counters(line, sql, &effect)?;
        self.notes.statements += u64::from(is_compared && line.is_statement());
        Ok(())
    }

    fn compare_transaction(&mut self, line: &Line, sql: &Sql, had_snapshot: bool) -> Checked {
        let (connection, after) = (self.executor.reference.connection(), line.record.after);
        let differ = |expected, actual| {
            let violation = Violation::new(Check::Result, Problem::WrongTransactionState);
            Err(violation.showing(Shown::line(expected), Shown::line(actual)).into())
        };
        let state = |open: bool| if open { "in a transaction" } else { "in no transaction" };
        let has_failed = line.record.error().is_some();
        if connection.is_autocommit() == after.in_transaction {
            // A fault while a failed statement is undone can take the transaction with it.
            let may_have_ended = has_failed && line.after_fault && !after.in_transaction;
            if !(may_have_ended && self.notes.allow(Allowance::IoError)) {
                return differ(state(!after.in_transaction), state(after.in_transaction));
            }
        }
        let took_snapshot = !had_snapshot && connection.holds_snapshot() == Some(true);
        let used_tables =
            took_snapshot && !has_failed && matches!(sql.kind, Kind::Query | Kind::Write);
        if used_tables && after.in_transaction && !after.holds_snapshot {
            return differ("holding a snapshot", "holding none");
        }
        Ok(())
    }

    fn compare_counters(&mut self, line: &Line, sql: &Sql, effect: &Effect) -> Checked {
        let (after, error) = (line.record.after, line.record.error_class());
        let has_run =
            sql.kind == Kind::Write && error.is_none_or(|it| it == ErrorClass::Constraint);
        // What a failed statement counts is SQLite's habit, and no promise of its documentation.
        let has_habits = self.executor.schedule.capabilities.exact_texts;
        let changes = (effect.changes as i64, after.changes as i64);
        let rowids = (effect.last_insert_rowid, after.last_insert_rowid);
        for (function, (expected, actual), is_known, is_specified) in [
            ("changes()", changes, has_run, error.is_none() || has_habits),
            (
                "last_insert_rowid()",
                rowids,
                has_run || error.is_none(),
                error.is_none() && sql.kind != Kind::Define,
            ),
        ] {
            if is_known
                && expected != actual
                && (is_specified || !self.notes.allow(Allowance::UnspecifiedCounter))
            {
                let violation = Violation::new(Check::Result, Problem::WrongCounter { function });
                return Err(violation.showing(Shown::line(expected), Shown::line(actual)).into());
            }
        }
        Ok(())
    }
}
