//! Names the cause of a run's first violation, where the history shows it: a known bug of SQLite's, or
//! a setting that lets power loss do what it did.
//!
//! A bug is named only if what sets it off has happened, and since the last audit that was sound.
//!
//! The reference is asked in ways that avoid its own bugs, so that other targets are held to the
//! documentation. They must share only `fail-reuses-autoincrement`, and the two that the generator
//! keeps from them: `update-changes-least-integer` and `merged-column-is-not-in-list`. For a sorted
//! compound and a row subquery, both answers pass. The bugs that can't be avoided make a run
//! inconclusive.

mod context;
mod marks;

use super::notes::Notes;
use super::schedule::Schedule;
use super::violation::{Detail, Gap, Problem, Shown, Violation};
use crate::case::{JournalMode, Synchronous};
use crate::diagnosis::{
    Diagnosis, blamed_indexes, blames_group_number, blames_stored_keys, broken_by_rename,
};
use crate::history::{Auditor, Occasion, Sql};
use crate::promise::Check;
use crate::sql::{
    JSON_EDITS, Kind, Pragma, Token, begins_with, group_numbers, is_about, switch, tokens,
};
use crate::value::SqlError;
use context::{Context, is_corrupt};
use marks::BUGS;

/// The violation with its cause, or none if it is a known bug that the run puts up with.
pub(super) fn name(
    schedule: &Schedule,
    violation: Violation,
    notes: &mut Notes,
) -> Option<Violation> {
    if violation.named.is_some() {
        return Some(violation);
    }
    let tells_of_damage = |shown: &Shown| match shown {
        Shown::Ordered(rows) | Shown::Sorted(rows) => {
            violation.check == Check::Integrity && blamed_indexes(rows).next().is_some()
        }
        _ => is_corrupt(shown),
    };
    if tells_of_damage(&violation.expected)
        && !tells_of_damage(&violation.actual)
        && !schedule.may_do_damage()
    {
        notes.gap.get_or_insert(Gap::ReferenceFailed { step: violation.step });
        return None;
    }
    if violation.details.contains(&Detail::OrphanInReference) && !may_have_orphans(schedule) {
        notes.gap.get_or_insert(Gap::MissedOrphan { step: violation.step });
        return None;
    }
    let is_groundless =
        |it: &Detail| matches!(it, Detail::NoOrphanInReference | Detail::FailingConstant);
    if violation.details.iter().any(is_groundless)
        || is_botched_alter(schedule, &violation)
        || is_regrouped(&violation)
        || fails_without_rows(&violation)
    {
        notes.gap.get_or_insert(Gap::WrongRefusal { step: violation.step });
        return None;
    }
    let has_loop = |shown: &Shown| shown.error().map(Diagnosis::of) == Some(Diagnosis::ColumnLoop);
    if violation.check == Check::Integrity && has_loop(&violation.actual) {
        notes.gap = Some(Gap::ColumnLoop);
        return None;
    }
    let is_shared = |error| notes.gap == Some(Gap::Unreadable(SqlError::clone(error)));
    if violation.check == Check::Integrity && violation.actual.error().is_some_and(is_shared) {
        return None;
    }
    let context = Context { schedule, violation: &violation };
    let (mode, synchronous) = schedule.laxest_before(violation.at);
    // SQLite's page on `PRAGMA synchronous` allows for damage with these.
    let risks_damage = synchronous == Synchronous::Off
        || synchronous == Synchronous::Normal && mode != JournalMode::Wal;
    if risks_damage && context.inspections().any(|it| it.occasion == Occasion::PowerLoss) {
        return Some(violation.with(Detail::Risk(mode, synchronous)));
    }
    match BUGS.into_iter().find(|(bug, has_marks)| notes.applies(*bug) && has_marks(&context)) {
        Some((bug, _)) => notes.allow_or(bug, || violation).err().map(|violation| *violation),
        None if is_misled_by_json_cache(schedule, &violation) => {
            notes.gap.get_or_insert(Gap::ReferenceFailed { step: violation.step });
            None
        }
        None => Some(violation),
    }
}

/// SQLite's integrity check misses a row in an index of JSONB, in a schema that edits JSON text. It
/// caches the result of an edit with other bytes than its text gives.
fn is_misled_by_json_cache(schedule: &Schedule, violation: &Violation) -> bool {
    let (Problem::Damaged { auditor: Auditor::Sqlite }, Shown::Ordered(report)) =
        (&violation.problem, &violation.actual)
    else {
        return false;
    };
    let stored = |kind| schedule.definitions.iter().filter(move |sql| is_about(sql, kind));
    let has = |sql, test: &dyn Fn(Token) -> bool| tokens(sql).any(test);
    let holds_jsonb = |name: &str| {
        let mut own = stored("INDEX").filter(|sql| has(sql, &|it| it.unquoted() == name));
        own.any(|sql| has(sql, &|it| it.text.starts_with("jsonb")))
    };
    blamed_indexes(report).any(holds_jsonb)
        && stored("TABLE").chain(stored("INDEX")).any(|sql| has(sql, &|it| it.is_any(&JSON_EDITS)))
}

/// Whether foreign keys were ever off or deferred, so that a row may rightly lack its parent.
fn may_have_orphans(schedule: &Schedule) -> bool {
    let loosens = |sql: &Sql| match sql.pragma() {
        Some(Pragma { name, value: Some(value), .. }) => match name.as_str() {
            "foreign_keys" => switch(&value) != Some(true),
            "defer_foreign_keys" => switch(&value) != Some(false),
            _ => false,
        },
        _ => sql.kind == Kind::Define && tokens(&sql.text).any(|it| it.is("DEFERRED")),
    };
    let settings = &schedule.history.settings;
    !settings.foreign_keys
        || settings.application.is_some()
        || schedule.lines.iter().filter_map(|line| line.record.sql()).any(loosens)
}

/// SQLite reads its schema anew for ALTER TABLE, and may refuse what is sound. It renames nothing in a
/// common table that it never resolves, and it takes keys that differ only in a collation for one.
fn is_botched_alter(schedule: &Schedule, violation: &Violation) -> bool {
    let Some(error) = violation.expected.error() else { return false };
    let has_with = |name: &str| {
        let names_it = |sql: &&&str| tokens(sql).take(9).any(|it| it.unquoted() == name);
        schedule.definitions.iter().filter(names_it).any(|sql| tokens(sql).any(|it| it.is("WITH")))
    };
    violation.actual == Shown::SUCCESS
        && (broken_by_rename(error).is_some_and(has_with) || blames_stored_keys(error))
}

/// SQLite tries a new table's generated columns with a query, which may work out a constant of theirs.
fn fails_without_rows(violation: &Violation) -> bool {
    let defines_columns = |sql: &str| {
        begins_with(sql, "CREATE")
            && is_about(sql, "TABLE")
            && !tokens(sql).any(|it| it.depth == 0 && it.is("AS"))
    };
    violation.expected.error().map(Diagnosis::of) == Some(Diagnosis::FailedExpression)
        && violation.actual == Shown::SUCCESS
        && violation.sql.as_deref().is_some_and(defines_columns)
}

/// For a window function, SQLite reads GROUP BY twice. An integer in the column that a term stood
/// for is then taken for a column's number in its turn.
fn is_regrouped(violation: &Violation) -> bool {
    violation.expected.error().is_some_and(blames_group_number)
        && violation.actual.error().is_none()
        && violation.sql.as_ref().is_some_and(|sql| {
            tokens(sql).any(|it| it.is("OVER")) && !groups_by_missing_column(sql)
        })
}

/// Whether a term of GROUP BY is a number that its SELECT has no column for.
fn groups_by_missing_column(sql: &str) -> bool {
    group_numbers(sql).iter().any(|it| it.column.is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_number_is_held_to_the_width_of_its_own_select() {
        assert!(groups_by_missing_column("SELECT a, max(b, c) OVER () FROM t, u GROUP BY 1, 3"));
        assert!(groups_by_missing_column("SELECT 1, 2, (SELECT a FROM t GROUP BY 2 LIMIT 1)"));
        assert!(!groups_by_missing_column("SELECT 7, rank() OVER () FROM t GROUP BY 1 ORDER BY 9"));
        assert!(!groups_by_missing_column("SELECT t.* FROM t GROUP BY 3"));
    }
}
