//! What in a user's own SQL is probably not meant, though it fails no check.

use super::words::{counted, number};
use crate::allowance::Allowance;
use crate::campaign::{Migrated, Summary};
use crate::migration::{Slip, Warning};

pub(super) fn all(summary: &Summary) -> Vec<String> {
    let mut lines = of_migrations(summary);
    lines.extend(summary.slips.iter().map(|warning| placed(warning, "your database")));
    lines.extend(of_busy_errors(summary).chain(of_losses(summary)));
    lines
}

/// `whole` stands in for the place of a warning that no one statement causes.
fn placed(Warning { at, slip }: &Warning, whole: &str) -> String {
    format!("{}: {}", at.as_deref().unwrap_or(whole), of_slip(slip))
}

/// A generated campaign picks lax settings on purpose.
fn of_losses(summary: &Summary) -> impl Iterator<Item = String> {
    let cures = [
        (
            Allowance::LostCommits,
            "as the settings allow. To keep them, use synchronous=FULL, or EXTRA with journal_mode=DELETE",
        ),
        (
            Allowance::JournalReturns,
            "as journal_mode=DELETE allows on a file system that can bring a removed journal back. \
             To keep them, use synchronous=EXTRA",
        ),
    ];
    let is_own = summary.sweep.is_some() || !summary.tally.transactions.is_empty();
    cures.into_iter().filter(move |_| is_own).filter_map(|(allowance, cure)| {
        let count = *summary.tally.allowed.get(allowance.name())?;
        Some(format!("{} of the power losses undid acknowledged commits, {cure}", number(count)))
    })
}

fn of_busy_errors(summary: &Summary) -> impl Iterator<Item = String> {
    summary.tally.transactions.iter().flat_map(|(name, attempts)| {
        attempts.busy_after_read.iter().map(move |(at, &count)| {
            format!(
                "{at}: {name} had {} that no busy_timeout can cure. It reads before this first \
                 write, and SQLite never waits for the write lock then. Open the transaction with \
                 BEGIN IMMEDIATE",
                counted(count, "busy error")
            )
        })
    })
}

fn of_migrations(summary: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, Migrated { file, report, .. }) in summary.migrations.iter().enumerate() {
        // The other way of foreign_keys has mostly the same.
        let twin = summary.migrations[..index].last().filter(|it| it.file == *file);
        let is_new = |it: &&Warning| twin.is_none_or(|twin| !twin.report.warnings.contains(it));
        lines.extend(report.warnings.iter().filter(is_new).map(|it| placed(it, file)));
        lines.extend(
            report
                .changes_nothing()
                .then(|| format!("{file}: the migration changes nothing in this database")),
        );
    }
    lines
}

fn of_slip(slip: &Slip) -> String {
    match slip {
        Slip::NameTakenForString { name, within } => format!(
            "\"{name}\"{} names no column, so SQLite takes the quoted name for a string. Mend the \
             name, or put a string in single quotes",
            within.as_ref().map(|it| format!(" in the {it}")).unwrap_or_default()
        ),
        Slip::PragmaInTransaction => {
            "PRAGMA foreign_keys has no effect inside a transaction. Put it before BEGIN".to_owned()
        }
        Slip::PageSizeIgnored => {
            "PRAGMA page_size has no effect on a database that exists, until a VACUUM".to_owned()
        }
        Slip::ComparisonWithNull => {
            "a comparison with NULL is never true. Use IS NULL or IS NOT NULL".to_owned()
        }
        Slip::AndInSet { column } => format!(
            "`AND {column} =` is part of the value before it, and sets no column. Use a comma"
        ),
        Slip::TextAdded { text } => format!("+ takes {text} for a number. To join text, use ||"),
        Slip::OuterColumn { column, table } => format!(
            "{table} has no column {column}, so the subquery takes the outer query's, and every row matches"
        ),
        Slip::ExistsAlready { kind, name } => format!(
            "the {kind} {name} exists with another definition, so IF NOT EXISTS makes this do nothing"
        ),
        Slip::DroppedWithTable { kind, name, table } => format!(
            "the {kind} {name} went with the old {table}, and no statement drops it or creates it again"
        ),
        Slip::ColumnsMixedUp { table, column, other } => format!(
            "{table}.{column} now holds what {other} held. A copy goes by position, so list the columns on both sides"
        ),
        Slip::NumericString { table, column } => format!(
            "{table}.{column} has the type STRING, which stores '007' as the number 7. Use TEXT"
        ),
        Slip::WordsTakenForType { table, column, declared } => format!(
            "SQLite takes all of `{declared}` for the type of {table}.{column}, so those words make no constraint, counter or column"
        ),
        Slip::DefaultIsText { table, column, default } => format!(
            "the default of {table}.{column} is the text {default}, and not what those words stand for"
        ),
        Slip::KeyIsNoLongerRowid { table, column } => format!(
            "{table}.{column} is no longer the rowid, so new rows get no value for it. That takes exactly INTEGER PRIMARY KEY"
        ),
        Slip::CounterFell { table } => format!(
            "the AUTOINCREMENT counter of {table} has gone back, so ids of deleted rows will be given out again"
        ),
        Slip::Drifted { index } => format!(
            "the full-text index {index} doesn't match its table before anything runs, so it isn't checked. Its 'rebuild' command mends it"
        ),
        Slip::LacksFunction { kind, name, error } => format!(
            "the {kind} {name} can't be checked, and works only if your application brings what it lacks: {error}"
        ),
        Slip::WouldCascade { table, child, rows, deletes } => format!(
            "IF YOUR APPLICATION HAS foreign_keys ON, dropping {table} {} {child}. The migration is \
             safe only with SQLite's default, off. Begin it with PRAGMA foreign_keys = OFF",
            if *deletes {
                format!("deletes {} of", counted(*rows, "row"))
            } else {
                "overwrites keys in".to_owned()
            }
        ),
    }
}
