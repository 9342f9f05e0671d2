//! What no replay can follow: bugs of SQLite's, and choices that it leaves open. A run that fails
//! where one of them may have struck is inconclusive.

use std::collections::BTreeSet;

use super::Finding;
use super::replay::TRANSACTION_STATE;
use super::script::Script;
use crate::case::FaultKind;
use crate::content::objects;
use crate::history::{Inspection, Occasion, Operation, Outcome, Record};
use crate::promise::Check;
use crate::sql::{Kind, Pragma};
use crate::value::ErrorClass;
use crate::world::Moment;

/// The bundled SQLite fails so on some queries that read a generated column through a partial index.
pub(super) const PLANNER_ERROR: &str = "internal query planner error";

/// Why a difference from the reference proves nothing, if that is so.
pub(super) fn about(script: &Script, finding: &Finding) -> Option<String> {
    let has_no_answer = finding.failure.expected.iter().any(|line| line.contains(PLANNER_ERROR));
    if let Some(step) = finding.failure.step.filter(|_| has_no_answer) {
        return Some(format!("the reference fails to plan step {}", step + 1));
    }
    if is_about_full_table(script, finding) {
        return Some("a table that has no rowid left may end the transaction, or not".to_owned());
    }
    let bugs = [unread_statistics, undone_alter, stale_deferral];
    let mut bugs = bugs.iter().filter(|_| script.capabilities.shares_sqlite_bugs);
    early_deferral(script, finding).or_else(|| bugs.find_map(|bug| bug(script, finding.at)))
}

/// What the record sets `defer_foreign_keys` to, if anything.
fn deferral(record: &Record) -> Option<bool> {
    let pragma = Pragma::parse(&record.sql()?.text).filter(|it| it.name == "defer_foreign_keys")?;
    Some(pragma.value? != "0")
}

/// `defer_foreign_keys` lasts until a transaction ends. Outside one, that may be the next that the
/// connection begins, or one in which SQLite has loaded the schema unasked.
fn early_deferral(script: &Script, finding: &Finding) -> Option<String> {
    let records = script.history.records.iter().filter(|record| record.start < finding.at);
    let early = records
        .filter(|record| !record.before.in_transaction && finding.failure.check != Check::Schema)
        .find(|record| deferral(record) == Some(true))?;
    Some(format!("step {} defers foreign keys outside a transaction", early.step? + 1))
}

/// After SQLITE_FULL, SQLite's page on transactions allows for undoing the statement or all of the
/// transaction. The reference can't be made to do the other.
fn is_about_full_table(script: &Script, finding: &Finding) -> bool {
    let mut records = script.history.records.iter();
    let record = records.find(|record| record.end == finding.at);
    finding.failure.summary.ends_with(TRANSACTION_STATE)
        && record.is_some_and(|it| it.error_class() == Some(ErrorClass::Full))
}

/// SQLite reads `sqlite_stat1` whenever it loads the schema, and ignores an I/O error there. But the
/// error has by then rolled the transaction back, so a statement can succeed and leave nothing.
/// Nobody can tell from outside whether an unreported error was one of those.
fn unread_statistics(script: &Script, moment: Moment) -> Option<String> {
    let history = script.history;
    let start = history.observations.as_ref().and_then(|it| it.start.as_ref().ok());
    let had_statistics =
        start.is_some_and(|it| objects(&it.content.schema).any(|it| it.name == "sqlite_stat1"));
    let analyzes = |record: &Record| record.executed().is_some_and(|it| it.begins_with("ANALYZE"));
    let reports_fault =
        |record: &Record| matches!(record.error_class(), Some(ErrorClass::Io | ErrorClass::Full));
    let records = history.records.iter().filter(|record| record.start < moment);
    let struck = records
        .skip_while(|record| !had_statistics && !analyzes(record))
        .find(|record| record.faulted && !reports_fault(record))?;
    let step = struck.step? + 1;
    Some(format!("step {step} passed over an I/O error, as SQLite does when it reads statistics"))
}

/// A failed ALTER TABLE can stay in its connection's memory, under the schema version that it would
/// have made. If another connection's change then makes that version, SQLite never finds out.
fn undone_alter(script: &Script, moment: Moment) -> Option<String> {
    let records = || script.history.records.iter().filter(|record| record.start < moment);
    let is_undone = |record: &&Record| {
        matches!(record.outcome, Outcome::Failed(_))
            && record.after.in_transaction
            && record.executed().is_some_and(|sql| sql.begins_with("ALTER"))
    };
    let is_overtaken = |alter: &&Record| {
        let later = records().filter(|it| it.end > alter.end && it.conn != alter.conn);
        later.filter_map(|it| it.rows().and(it.executed())).any(|sql| sql.kind == Kind::Define)
    };
    let step = records().filter(is_undone).find(is_overtaken)?.step? + 1;
    Some(format!("SQLite may have kept the failed ALTER TABLE of step {step} in memory"))
}

/// A write that was compiled under `defer_foreign_keys` isn't compiled again when the transaction's
/// end switches that off. If it then breaks a key, it fails, and keeps its row.
fn stale_deferral(script: &Script, moment: Moment) -> Option<String> {
    let (mut deferring, mut compiled) = (BTreeSet::new(), BTreeSet::new());
    for record in script.history.records.iter().filter(|record| record.start < moment) {
        if let Operation::Prepare(sql) | Operation::Execute(sql) = &record.operation {
            if deferring.contains(&record.conn) {
                compiled.insert((record.conn, &sql.text));
            } else if record.error_class() == Some(ErrorClass::Constraint)
                && compiled.contains(&(record.conn, &sql.text))
            {
                let step = record.step? + 1;
                return Some(format!(
                    "SQLite may have run step {step} as it was compiled for deferred keys"
                ));
            }
        }
        if !record.after.in_transaction {
            deferring.remove(&record.conn);
        } else if deferral(record) == Some(true) {
            deferring.insert(record.conn);
        }
    }
    None
}

/// SQLite reads a file's header before it plays a hot journal back. If that leaves the file empty,
/// the new database takes over what a torn write had put into the header: its vacuum flag, or more
/// reserved bytes than a page can spare.
pub(super) fn torn_header(script: &Script, finding: &Finding) -> Option<String> {
    const SIGNS: [&str; 2] =
        ["incremental_vacuum enabled with a max rootpage", "file is not a database"];
    let history = script.history;
    let shows_sign = |line: &String| SIGNS.iter().any(|sign| line.contains(sign));
    let was_torn = history.faults.contains_key(&FaultKind::TornWrite);
    let left_nothing = |inspection: &Inspection| {
        let content = inspection.by_target.as_ref().and_then(|audit| audit.content.as_ref().ok());
        inspection.occasion == Occasion::PowerLoss && content.is_some_and(|it| it.schema.is_empty())
    };
    (script.capabilities.shares_sqlite_bugs
        && was_torn
        && history.inspections.iter().any(left_nothing)
        && finding.failure.actual.iter().any(shows_sign))
    .then(|| "SQLite may have kept a field from the torn header of a new file".to_owned())
}
