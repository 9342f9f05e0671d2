//! The checks that need no reference: `index`, `integrity`, and what a checkpoint says of itself.

use super::Finding;
use super::compare::{self, show_difference, show_result};
use super::doubt::PLANNER_ERROR;
use crate::content::{Audit, IndexProbe};
use crate::coverage::{Counter, Coverage};
use crate::history::{FileFormat, History, Inspection, Occasion, OddFile, Oddity, Record};
use crate::promise::Check;
use crate::sql::{Kind, Pragma};
use crate::value::{ErrorClass, SqlError, Value};
use crate::verdict::Failure;

pub(super) fn check(history: &History, coverage: &mut Coverage) -> Vec<Finding> {
    let unsound = history.inspections.iter().find_map(|inspection| {
        let failure =
            audits(inspection).find_map(|(auditor, audit)| check_audit(auditor, audit))?;
        Some(at_inspection(inspection, failure))
    });
    let count = |test: fn(&&OddFile) -> bool| history.odd_files.iter().filter(test).count();
    let formats = count(|file| matches!(file.oddity, Oddity::Format(_)));
    coverage.add(Counter::RareFormatsRead, formats);
    coverage.add(Counter::DamagesNoticed, count(|file| file.by_sqlite.is_none()));
    let misread = history.odd_files.iter().find_map(check_odd_file);
    let unfinished = history.records.iter().find_map(check_checkpoint);
    [unsound, misread, unfinished].into_iter().flatten().collect()
}

fn check_odd_file(file: &OddFile) -> Option<Finding> {
    let (by_target, by_sqlite) = (&file.by_target, file.by_sqlite.as_ref()?);
    let (failure, place) = match file.oddity {
        Oddity::Damage { offset, byte } => {
            let missed = check_integrity("real SQLite", by_sqlite).map(|found| {
                let summary = "the target misses damage that real SQLite finds";
                let failure = Failure::new(Check::Integrity, summary);
                Failure { sql: found.sql, ..failure.showing(found.actual, found.expected) }
            });
            (missed, format!("with byte {offset} of the file set to {byte}"))
        }
        Oddity::Format(_) if !by_sqlite.is_sound() => return None,
        // Text beyond ASCII has another order in UTF-16, which the target needn't know.
        Oddity::Format(FileFormat::Utf16 { .. }) if by_target.content.is_ok() => {
            (None, "in a file in UTF-16".to_owned())
        }
        Oddity::Format(format) => {
            (check_integrity("the target", by_target), format!("in a file with {format:?}"))
        }
    };
    let failure = failure.or_else(|| {
        let (expected, actual) = (by_sqlite.content.as_ref(), by_target.content.as_ref());
        let difference = compare::content(expected.ok()?, actual.ok()?, |_| false)?;
        let summary = format!("the target finds {}", difference.summary);
        Some(Failure { check: Check::Integrity, summary, ..difference })
    })?;
    let summary = format!("{}, {place}", failure.summary);
    Some(Finding { at: file.at, failure: Failure { step: Some(file.step), summary, ..failure } })
}

/// A checkpoint that waits for others copies the whole log, or says that it was kept from it.
fn check_checkpoint(record: &Record) -> Option<Finding> {
    let sql = record.executed().filter(|sql| sql.kind == Kind::Physical)?;
    let mode = Pragma::parse(&sql.text).filter(|it| it.name == "wal_checkpoint")?.value?;
    let waits = ["FULL", "RESTART", "TRUNCATE"].iter().any(|it| mode.eq_ignore_ascii_case(it));
    let [Value::Integer(0), frames, copied] = &record.rows()?.rows.first()?[..] else {
        return None;
    };
    (waits && frames != copied).then(|| {
        let failure =
            Failure::new(Check::Result, "the checkpoint succeeds, and leaves frames behind");
        let count = |frames| vec![format!("{frames} frames copied")];
        Finding::in_record(record, failure.showing(count(frames), count(copied)))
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
