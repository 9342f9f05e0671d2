//! The checks that need no reference: `index` and `integrity`.

use super::Finding;
use super::compare::{show_difference, show_result};
use super::doubt::PLANNER_ERROR;
use crate::content::{Audit, IndexProbe};
use crate::history::{History, Inspection, Occasion};
use crate::promise::Check;
use crate::value::{ErrorClass, SqlError, Value};
use crate::verdict::Failure;

pub(super) fn check(history: &History) -> Option<Finding> {
    history.inspections.iter().find_map(|inspection| {
        let failure =
            audits(inspection).find_map(|(auditor, audit)| check_audit(auditor, audit))?;
        Some(at_inspection(inspection, failure))
    })
}

pub(super) fn check_audit(auditor: &str, audit: &Audit) -> Option<Failure> {
    audit.indexes.iter().find_map(check_index).or_else(|| check_integrity(auditor, audit))
}

/// An inspection's audits, each with who made it.
pub(super) fn audits(inspection: &Inspection) -> impl Iterator<Item = (&'static str, &Audit)> {
    let audits = [("the target", &inspection.by_target), ("real SQLite", &inspection.by_sqlite)];
    audits.into_iter().filter_map(|(auditor, audit)| Some((auditor, audit.as_ref()?)))
}

pub(super) fn at_inspection(inspection: &Inspection, failure: Failure) -> Finding {
    let occasion = match inspection.occasion {
        Occasion::End => "",
        Occasion::Reopen => "after closing, ",
        Occasion::ProcessKill => "after the kill, ",
        Occasion::PowerLoss => "after the power loss, ",
    };
    let summary = format!("{occasion}{}", failure.summary);
    Finding { at: inspection.at, failure: Failure { step: inspection.step, summary, ..failure } }
}

fn check_index(probe: &IndexProbe) -> Option<Failure> {
    // A table that can't be read is for the integrity check to report.
    let from_table = probe.from_table.as_ref().ok()?;
    let (expected, actual) = match &probe.from_index {
        Ok(from_index) if from_index == from_table => return None,
        // A planner needn't see that a partial index serves its own WHERE clause once it has rewritten it.
        Err(refusal) if probe.is_partial && is_from_planner(refusal) => return None,
        Ok(from_index) => show_difference(from_table, from_index),
        error => (show_result(&probe.from_table), show_result(error)),
    };
    let failure =
        Failure::new(Check::Index, "an index disagrees with its table").showing(expected, actual);
    Some(Failure { sql: Some(probe.sql.trim().to_owned()), ..failure })
}

/// SQLite gives up on some plans with an internal error, and not with "no query solution".
fn is_from_planner(error: &SqlError) -> bool {
    error.class == ErrorClass::Sql || error.message == PLANNER_ERROR
}

fn check_integrity(auditor: &str, audit: &Audit) -> Option<Failure> {
    let sound = Ok(vec![vec![Value::text("ok")]]);
    let actual = match &audit.content {
        _ if audit.integrity != sound => show_result(&audit.integrity),
        Err(error) => show_result(&Err(error.clone())),
        Ok(_) => return None,
    };
    let failure = Failure::new(Check::Integrity, format!("{auditor} finds the database damaged"));
    Some(Failure {
        sql: Some("PRAGMA integrity_check".to_owned()),
        ..failure.showing(show_result(&sound), actual)
    })
}
