//! The checks that need no reference: `index` and `integrity`.

use super::compare::content::difference;
use super::notes::Notes;
use super::schedule::Schedule;
use super::violation::{Detail, Problem, Shown, Violation, Witness};
use crate::allowance::Allowance;
use crate::content::{Audit, IndexProbe, Object, objects};
use crate::coverage::Counter;
use crate::diagnosis::Diagnosis;
use crate::history::{Auditor, OddFile, Oddity};
use crate::promise::Check;
use crate::sql::tokens;
use crate::value::{ErrorClass, Row, SqlError, Value, has_integers_for_reals};

/// Every audit finds the database sound.
pub(super) fn check(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
    schedule.history.inspections.iter().find_map(|inspection| {
        let violation = inspection.audits().find_map(|(auditor, it)| audit(auditor, it, notes))?;
        Some(violation.in_inspection(inspection))
    })
}

/// The target reads a rare format, and notices damage, as real SQLite does.
pub(super) fn check_odd_files(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
    schedule.history.odd_files.iter().find_map(|file| {
        notes.coverage.mark(Counter::RareFormatsRead, matches!(file.oddity, Oddity::Format(_)));
        notes.coverage.mark(Counter::DamagesNoticed, file.by_sqlite.is_none());
        Some(odd_file(file)?.with(Detail::InOddFile(file.oddity)).at(file.at, Some(file.step)))
    })
}

fn odd_file(file: &OddFile) -> Option<Violation> {
    let (by_target, by_sqlite) = (&file.by_target, file.by_sqlite.as_ref()?);
    let lacks_function =
        |error: &SqlError| Diagnosis::of(error) == Diagnosis::StoredFunctionMissing;
    let violation = match file.oddity {
        // A byte of a function's name has changed. Such a file is sound, and another program's.
        Oddity::Damage { .. } if by_sqlite.integrity.as_ref().is_err_and(lacks_function) => {
            return None;
        }
        Oddity::Damage { .. } => integrity(Auditor::Sqlite, by_sqlite).map(|found| {
            let (problem, expected, actual) = (Problem::MissedDamage, found.actual, found.expected);
            Violation { problem, expected, actual, ..found }
        }),
        Oddity::Format(_) if !by_sqlite.is_sound() => return None,
        Oddity::Format(_) => integrity(Auditor::Target, by_target),
    };
    violation.or_else(|| {
        let (expected, actual) =
            (by_sqlite.content.as_ref().ok()?, by_target.content.as_ref().ok()?);
        difference(Check::Integrity, Witness::Audit(Auditor::Target), expected, actual)
    })
}

pub(super) fn audit(auditor: Auditor, audit: &Audit, notes: &mut Notes) -> Option<Violation> {
    audit
        .indexes
        .iter()
        .find_map(|probe| index(probe, audit, notes))
        .or_else(|| integrity(auditor, audit))
}

/// Whether the index has an expression, and its table a generated column.
fn reads_generated(probe: &IndexProbe, audit: &Audit) -> bool {
    let words = Vec::from_iter(tokens(&probe.sql));
    let is_generating = |table: Object| {
        words.iter().any(|it| it.unquoted() == table.name)
            && tokens(table.sql).any(|it| it.depth == 1 && it.is("AS"))
    };
    let mut tables =
        audit.content.iter().flat_map(|it| objects(&it.schema)).filter(|it| it.kind == "table");
    words.iter().any(|it| it.is("(") || it.is("CASE") || it.is("+")) && tables.any(is_generating)
}

fn index(probe: &IndexProbe, audit: &Audit, notes: &mut Notes) -> Option<Violation> {
    // A table that can't be read is for the integrity check to report.
    let from_table = probe.from_table.as_ref().ok()?;
    let (actual, allowance) = match &probe.from_index {
        Ok(from_index) if from_index == from_table => return None,
        Ok(from_index) => {
            let bugs = [(Allowance::NegativeZero, 0), (Allowance::LeastInteger, i64::MIN)];
            let mut bugs = bugs
                .into_iter()
                .filter(|(bug, _)| probe.is_partial || *bug != Allowance::NegativeZero);
            let bug =
                bugs.find(|&(_, it)| as_integer(it, from_index) == as_integer(it, from_table));
            let loses_real =
                reads_generated(probe, audit) && has_integers_for_reals(from_index, from_table);
            let bug = bug.map(|(bug, _)| bug).or(loses_real.then_some(Allowance::IndexLosesReal));
            (Shown::Sorted(from_index.clone()), bug)
        }
        Err(error) => {
            let allowance = match Diagnosis::of(error) {
                Diagnosis::PlannerFailure => Some(Allowance::PlannerError),
                // A planner needn't see that a partial index serves its own WHERE clause once it has rewritten it.
                Diagnosis::Other if error.class == ErrorClass::Sql => {
                    Some(Allowance::PartialIndexRefused)
                }
                // Through the index, a constant that fails is evaluated though no row has come to it.
                Diagnosis::FailedExpression if from_table.is_empty() => {
                    Some(Allowance::PartialIndexRefused)
                }
                _ => None,
            };
            (Shown::Error(error.clone()), allowance.filter(|_| probe.is_partial))
        }
    };
    let violation = Violation::new(Check::Index, Problem::WrongIndex)
        .showing(Shown::Sorted(from_table.clone()), actual);
    let violation = Violation { sql: Some(probe.sql.trim().into()), ..violation };
    match allowance {
        Some(allowance) => {
            notes.allow_or(allowance, || violation).err().map(|violation| *violation)
        }
        None => Some(violation),
    }
}

/// The rows, with this integer for the real that equals it.
fn as_integer(integer: i64, rows: &[Row]) -> Vec<Row> {
    let plain = |value: &Value| {
        if *value == Value::Real(integer as f64) { Value::Integer(integer) } else { value.clone() }
    };
    let mut rows = Vec::from_iter(rows.iter().map(|row| row.iter().map(plain).collect()));
    rows.sort_unstable();
    rows
}

fn integrity(auditor: Auditor, audit: &Audit) -> Option<Violation> {
    let sound = vec![vec![Value::text("ok")]];
    let actual = match &audit.content {
        _ if audit.integrity.as_ref() != Ok(&sound) => Shown::result(&audit.integrity),
        Err(error) => Shown::Error(error.clone()),
        Ok(_) => return None,
    };
    let violation = Violation::new(Check::Integrity, Problem::Damaged { auditor });
    Some(Violation {
        sql: Some("PRAGMA integrity_check".into()),
        ..violation.showing(Shown::Ordered(sound), actual)
    })
}
