//! What the reference can tell of a statement on which the target has parted from it.

use super::{Mismatch, Replay};
use crate::allowance::Allowance;
use crate::check::evaluation::may_be_skipped;
use crate::check::open::Openness;
use crate::check::schedule::{Line, LineId};
use crate::check::violation::{Detail, Problem, Shown, Violation};
use crate::diagnosis::{Constraint, Diagnosis};
use crate::history::{Origin, Outcome, Sql};
use crate::promise::Check;
use crate::sql::{CAPTURE_PRAGMA, Kind, is_about, tokens};
use crate::value::ErrorClass;

impl Replay<'_> {
    /// `openness` is that of a write, as it was before the write ran.
    pub(super) fn mismatch(
        &self,
        id: LineId,
        sql: &Sql,
        violation: Violation,
        openness: Option<Openness>,
    ) -> Mismatch {
        let line = &self.executor.schedule.lines[id];
        let is_write = matches!(sql.kind, Kind::Write | Kind::Define);
        let footprint = (!is_write).then(|| self.footprint(line, sql)).flatten();
        let openness = openness.or(footprint.and_then(|it| self.openness(sql, &it)));
        let is_early = self.fails_before_indexing(sql, &violation);
        let is_skipped = self.plan.tracks_openness
            && !is_early
            && self.notes.grants(Allowance::SkippedExpression)
            && (may_be_skipped(self.executor.schedule, sql, &violation)
                || self.fails_before_reading(sql, &violation));
        let openness = openness.or(is_skipped.then_some(Openness::Evaluation));
        let openness = openness.filter(|_| may_rest_on_rows(line, sql, &violation));
        let mut violation = self.blame(line, sql, violation).in_record(line.record);
        violation.details.extend(self.look_for_orphans(sql, &violation));
        violation.details.extend(is_early.then_some(Detail::FailingConstant));
        Mismatch { line: id, violation, openness }
    }

    /// Whether only the reference has refused an index, for a constant that it works out beforehand.
    fn fails_before_indexing(&self, sql: &Sql, violation: &Violation) -> bool {
        sql.kind == Kind::Define
            && is_about(&sql.text, "INDEX")
            && fails_only_in_reference(violation)
            && self.executor.reference.has_failing_constant(&sql.text)
    }

    /// Likewise a query, which has no row to need the constant.
    fn fails_before_reading(&self, sql: &Sql, violation: &Violation) -> bool {
        sql.kind == Kind::Query
            && fails_only_in_reference(violation)
            && violation.actual == Shown::SUCCESS
            && self.executor.reference.finds_no_row_for_constant(&sql.text, &sql.params)
    }

    /// If only one side has found a foreign key broken: whether the reference's rows bear the target out.
    fn look_for_orphans(&self, sql: &Sql, violation: &Violation) -> Option<Detail> {
        let is_of_key = |shown: &Shown| {
            shown.error().map(Diagnosis::of) == Some(Diagnosis::Violation(Constraint::ForeignKey))
        };
        let reference = &*self.executor.reference;
        match violation.problem {
            Problem::ShouldHaveSucceeded if is_of_key(&violation.actual) => {
                reference.has_orphans()?.then_some(Detail::OrphanInReference)
            }
            Problem::ShouldHaveFailed if is_of_key(&violation.expected) => {
                (!reference.would_leave_orphans(sql)?).then_some(Detail::NoOrphanInReference)
            }
            _ => None,
        }
    }

    /// Wrong rows from a change log are a failure of change capture.
    fn blame(&self, line: &Line, sql: &Sql, violation: Violation) -> Violation {
        let schedule = self.executor.schedule;
        let names_log =
            tokens(&sql.text).any(|it| schedule.is_log(&it.unquoted()) || it.is(CAPTURE_PRAGMA));
        if line.record.origin == Origin::LogProbe {
            Violation { check: Check::Cdc, problem: Problem::WrongLog, ..violation }
        } else if names_log && violation.check == Check::Result {
            Violation { check: Check::Cdc, ..violation }
        } else {
            violation
        }
    }
}

/// Whether other rows in the database could lead to this violation.
fn may_rest_on_rows(line: &Line, sql: &Sql, violation: &Violation) -> bool {
    use ErrorClass::{Constraint, Full, Mismatch, Sql};
    let errors = || [&violation.expected, &violation.actual].into_iter().filter_map(Shown::error);
    match sql.kind {
        _ if matches!(line.record.outcome, Outcome::Rejected(_)) => false,
        Kind::Commit => errors().any(|it| it.class == Constraint),
        _ => violation
            .actual
            .error()
            .is_none_or(|it| matches!(it.class, Constraint | Full | Mismatch | Sql)),
    }
}

/// Whether an expression has failed in the reference, and the target has succeeded.
fn fails_only_in_reference(violation: &Violation) -> bool {
    violation.problem == Problem::ShouldHaveFailed
        && violation.expected.error().map(Diagnosis::of) == Some(Diagnosis::FailedExpression)
}
