//! Puts violations into words. No check reads what is made here.

use std::fmt::{self, Display};

use super::violation::{Detail, EntryForm, Gap, Part, Problem, Shown, Violation, Witness};
use crate::allowance::Allowance;
use crate::case::{JournalMode, Synchronous};
use crate::diagnosis::gist;
use crate::history::{Auditor, Occasion, Oddity};
use crate::interference::{Move, Side};
use crate::value::{ErrorClass, Row, SqlError, without};
use crate::verdict::Failure;

const SHOWN_ROWS: usize = 12;
const SHOWN_VALUE_CHARS: usize = 80;
const SHOWN_SQL_CHARS: usize = 2000;

pub(super) fn failure(violation: &Violation) -> Failure {
    let (expected, actual) = sides(&violation.expected, &violation.actual);
    let sql_error = |side: &Shown| side.error().filter(|it| it.class == ErrorClass::Sql).map(gist);
    Failure {
        step: violation.step,
        conn: violation.conn,
        sql: violation.sql.as_deref().map(|sql| abridge(sql, SHOWN_SQL_CHARS)),
        known_bug: violation.named.and_then(Allowance::known_bug),
        symptom: symptom(violation),
        sql_errors: [&violation.expected, &violation.actual].map(sql_error),
        ..Failure::new(violation.check, summary(violation)).showing(expected, actual)
    }
}

pub(super) fn gap(gap: &Gap) -> String {
    let place =
        |step: Option<usize>| step.map_or("the run".to_owned(), |it| format!("step {}", it + 1));
    match gap {
        Gap::OpenTable { name, step } => {
            let place = place(*step);
            format!(
                "the rows of {name} aren't judged, as {place} depends on row order or chance. \
                 Give it an ORDER BY, or fixed values"
            )
        }
        Gap::TooManyStates { limit } => {
            format!("more than {limit} states of the database fit the run")
        }
        Gap::SideDatabases => {
            "TEMP objects and attached databases are judged only with one connection and no faults"
                .to_owned()
        }
        Gap::ReferenceFailed { step } => {
            format!("a bug of the reference made it report damage in {}", place(*step))
        }
        Gap::MissedOrphan { step } => {
            format!("a bug of the reference let {} break a foreign key", place(*step))
        }
        Gap::WrongRefusal { step } => {
            format!("a bug of the reference makes it refuse {}", place(*step))
        }
        Gap::ColumnLoop => {
            "a table can't be read, as a generated column is computed from itself".to_owned()
        }
        Gap::Unreadable(error) => {
            format!("real SQLite can't read a table either: {}", error.message)
        }
        Gap::Unreviewed(cause) => format!("what the migration did can't be read: {cause}"),
        Gap::OneProcess => {
            "the target can't share a file between processes, and ran in one".to_owned()
        }
        Gap::JournalMode(mode) => format!(
            "the target doesn't have journal_mode={}, and ran in a mode of its own",
            mode.name()
        ),
    }
}

fn summary(violation: &Violation) -> String {
    let mut line = violation.problem.line();
    for detail in &violation.details {
        line = match detail {
            Detail::After(occasion) => after(*occasion, line),
            Detail::Versions(count) => {
                format!("{line}, for each of the {count} versions that it may have seen")
            }
            Detail::OtherStates(count) => {
                format!("{line}, and none of the {count} other states that are allowed")
            }
            Detail::InOddFile(Oddity::Damage { offset, byte }) => {
                format!("{line}, with byte {offset} of the file set to {byte}")
            }
            Detail::InOddFile(Oddity::Format(format)) => {
                format!("{line}, in a file with {format:?}")
            }
            Detail::Visited { side, writes } => {
                let verb = if *writes { "written to" } else { "read" };
                let side = if *side == Side::Source { "source" } else { "replica" };
                format!("after SQLite has {verb} the {side}, {line}")
            }
            Detail::OrphanInReference => format!("{line}, though it leaves a row without a parent"),
            Detail::FailingConstant => format!("{line}, for a constant"),
            Detail::NoOrphanInReference => format!("{line}, though each row has its parent"),
            Detail::OnReplica => format!("on the replica, {line}"),
            Detail::Entry { number, form, was_interrupted } => {
                let when = if *was_interrupted { "after a fault during" } else { "after" };
                format!("{when} {}, {line}", entry(*number, *form))
            }
            Detail::Risk(mode, synchronous) => format!("{line}. {}", risk(*mode, *synchronous)),
        };
    }
    line
}

impl Display for Move {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Both => "another database has taken the names of its files",
            Self::Database => "its database has been renamed",
            Self::Wal => "its WAL has been deleted",
        })
    }
}

pub(crate) fn after(occasion: Occasion, line: String) -> String {
    match occasion {
        Occasion::Live => line,
        Occasion::Reopen => format!("after closing, {line}"),
        Occasion::ProcessKill => format!("after the kill, {line}"),
        Occasion::PowerLoss => format!("after the power loss, {line}"),
    }
}

fn entry(number: u64, form: EntryForm) -> String {
    let form = match form {
        EntryForm::Snapshot => return format!("the snapshot at position {number}"),
        EntryForm::Rows => "rows",
        EntryForm::Text => "text",
        EntryForm::TextAndRows => "text and rows",
    };
    format!("transaction {number} (logged as {form})")
}

pub(crate) fn risk(mode: JournalMode, synchronous: Synchronous) -> String {
    let safe = if mode == JournalMode::Delete { "EXTRA" } else { "FULL" };
    let damage = format!("lets power loss undo commits and corrupt the database: use {safe}");
    match (synchronous, mode) {
        (Synchronous::Off, _) => format!("The cause is synchronous=OFF, which {damage}"),
        (Synchronous::Normal, JournalMode::Wal) => {
            "The cause is synchronous=NORMAL, which doesn't sync a WAL at commit: use FULL, or \
             accept the loss with `--allow lost-commits` or `-- @allow lost-commits`"
                .to_owned()
        }
        (Synchronous::Normal, _) => {
            let mode = mode.name().to_ascii_uppercase();
            format!("The cause is synchronous=NORMAL with journal_mode={mode}, which {damage}")
        }
        _ => "The cause is synchronous=FULL with journal_mode=DELETE, which doesn't sync the \
              journal's removal: use EXTRA"
            .to_owned(),
    }
}

/// The problem and the error that it is about, without names, values or details.
fn symptom(violation: &Violation) -> String {
    let problem = match &violation.problem {
        // A panic's place says more than its message, which may quote anything.
        Problem::Panicked { panic } => {
            format!("panicked at {}", panic.place.as_deref().unwrap_or("_"))
        }
        Problem::WrongContent { witness, part: Part::Table(_) } => {
            format!("{witness} {}", Part::Table("_".to_owned()))
        }
        Problem::NoRebuild { .. } | Problem::NotShipped { .. } => {
            let words = violation.problem.template().split(' ');
            Vec::from_iter(words.map(|it| if it.starts_with('{') { "_" } else { it })).join(" ")
        }
        other => other.line(),
    };
    match violation.actual.error().or(violation.expected.error()) {
        Some(error) => format!("{problem}: {}", gist(error)),
        None => problem,
    }
}

impl Display for Auditor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Target => "the target",
            Self::Sqlite => "real SQLite",
        })
    }
}

impl Display for Witness {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Audit(auditor) => write!(out, "{auditor} finds"),
            Self::Loss => out.write_str("an acknowledged commit is lost, which leaves"),
            Self::Rebuild => out.write_str("the database that is rebuilt from the log has"),
            Self::Replica => out.write_str("the replica has"),
        }
    }
}

impl Display for Part {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Schema => out.write_str("the wrong schema"),
            Self::Table(name) => write!(out, "the wrong rows in {name}"),
            Self::Header => out.write_str("the wrong schema_version or user_version"),
        }
    }
}

/// Both sides whole if they are short, or else only where they differ.
fn sides(expected: &Shown, actual: &Shown) -> (Vec<String>, Vec<String>) {
    let shared = |count: usize| vec![format!("{count} rows that both have")];
    match (expected, actual) {
        (Shown::Sorted(one), Shown::Sorted(other)) if one.len().max(other.len()) > SHOWN_ROWS => {
            let side = |these: &[Row], those: &[Row]| {
                let own = without(these, those);
                let rest = shared(these.len() - own.len());
                if own.is_empty() { rest } else { [rows(own), rest].concat() }
            };
            (side(one, other), side(other, one))
        }
        (Shown::Ordered(one), Shown::Ordered(other)) => {
            let agreed = one.iter().zip(other).take_while(|(this, that)| this == that).count();
            if agreed < SHOWN_ROWS / 2 {
                return (rows(one), rows(other));
            }
            let side = |these: &[Row]| [shared(agreed), rows(&these[agreed..])].concat();
            (side(one), side(other))
        }
        _ => (side(expected), side(actual)),
    }
}

fn side(shown: &Shown) -> Vec<String> {
    match shown {
        Shown::Nothing => Vec::new(),
        Shown::Success(given) if given.is_empty() => vec!["success".to_owned()],
        Shown::Success(given) | Shown::Sorted(given) | Shown::Ordered(given) => rows(given),
        Shown::Error(it) => error(it),
        Shown::Lines(lines) => lines.clone(),
    }
}

pub(super) fn error(error: &SqlError) -> Vec<String> {
    vec![format!("error: {error}")]
}

pub(super) fn rows<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<String> {
    let show = |row: &Row| {
        let values = row.iter().map(|value| abridge(&value.to_string(), SHOWN_VALUE_CHARS));
        Vec::from_iter(values).join(", ")
    };
    let mut rows = rows.into_iter();
    let mut lines: Vec<String> = rows.by_ref().take(SHOWN_ROWS).map(show).collect();
    match rows.count() {
        0 if lines.is_empty() => lines.push("no rows".to_owned()),
        0 => {}
        more => lines.push(format!("… and {more} more")),
    }
    lines
}

pub(crate) fn abridge(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((cut, _)) => format!("{}… ({} bytes)", &text[..cut], text.len()),
        None => text.to_owned(),
    }
}
