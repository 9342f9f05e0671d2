//! The ways in which an application breaks its promises, and their words.

use crate::case::application::Invariant;
use crate::check::wording::{self, abridge};
use crate::migration::Damage;
use crate::promise::Check;
use crate::value::{Rows, SqlError};
use crate::verdict::Failure;

/// How many of an invariant's rows are shown, which leaves room for the database's state.
const SHOWN_ROWS: usize = 4;
const SHOWN_SQL_CHARS: usize = 2000;

pub(super) enum Breach<'a> {
    Invariant { invariant: &'a Invariant, result: Result<&'a Rows, &'a SqlError> },
    Drift { index: &'a str },
    Damage { first: &'a Damage, rest: Vec<&'a Damage> },
}

impl From<Breach<'_>> for Failure {
    fn from(breach: Breach) -> Self {
        match breach {
            Breach::Invariant { invariant: invariant @ Invariant { name, query, .. }, result } => {
                let summary = format!("the invariant is broken: {name} ({})", query.place);
                let actual = result.map_or_else(wording::error, first_rows);
                let failure = Self::new(Check::Invariant, summary);
                let expected = if invariant.is_check() { "the check passes" } else { "no rows" };
                let sql = Some(abridge(&query.sql, SHOWN_SQL_CHARS));
                Self { sql, ..failure.showing(vec![expected.into()], actual) }
            }
            Breach::Drift { index } => {
                let summary = format!("the full-text index {index} has drifted from its table");
                let expected = "it has the words of each row, and no others. That takes a trigger for \
                    each of INSERT, UPDATE and DELETE, and a 'rebuild' for rows that were there before";
                let actual = "its 'integrity-check' against the table fails";
                Self::new(Check::Invariant, summary)
                    .showing(vec![expected.into()], vec![actual.into()])
            }
            Breach::Damage { first, rest } => {
                let (symptom, expected) = promise(first);
                let failure = Self::new(Check::Invariant, symptom);
                let actual = [first].into_iter().chain(rest).map(describe).collect();
                let summary = format!("{symptom}: {}", describe(first));
                Self { summary, ..failure.showing(vec![expected.to_owned()], actual) }
            }
        }
    }
}

fn first_rows(Rows { columns, rows }: &Rows) -> Vec<String> {
    let shown = rows.iter().take(SHOWN_ROWS);
    let more = rows.len().saturating_sub(SHOWN_ROWS);
    let rest = Vec::from_iter((more > 0).then(|| format!("… and {more} more")));
    [vec![columns.join(", ")], wording::rows(shown), rest].concat()
}

/// The kind of damage, and what should have been.
fn promise(damage: &Damage) -> (&'static str, &'static str) {
    match damage {
        Damage::Cascade { .. } => (
            "a DROP TABLE cascades into a table that survives",
            "no other table changes. Put PRAGMA foreign_keys = OFF before BEGIN: inside a \
             transaction, it does nothing",
        ),
        Damage::Orphans { .. } => (
            "the migration leaves new foreign key violations",
            "no row loses its parent. The rows that PRAGMA foreign_key_check gives stop nothing",
        ),
        _ => (
            "the migration leaves a name that doesn't resolve",
            "every view, trigger and foreign key still works. To rebuild a table, create the new one \
             under another name, drop the old, and rename the new",
        ),
    }
}

fn describe(damage: &Damage) -> String {
    let rows = |count: u64| format!("{count} row{}", if count == 1 { "" } else { "s" });
    match damage {
        Damage::Cascade { at, table, child, rows: count, deletes } => {
            let effect = if *deletes {
                format!("deletes {} of", rows(*count))
            } else {
                "overwrites keys in".into()
            };
            format!("with foreign_keys=on, dropping {table} {effect} {child} ({at})")
        }
        Damage::Unresolved { kind, name, error } | Damage::LacksFunction { kind, name, error } => {
            format!("the {kind} {name} fails with `{error}`")
        }
        Damage::NameBecameString { kind, name, column } => {
            format!(
                "the {kind} {name} has lost the column \"{column}\", and takes its name for a string"
            )
        }
        Damage::NeverFires { trigger, column } => {
            format!("the trigger {trigger} waits for an update of {column}, which is no column")
        }
        Damage::MissingParent { child, parent } => {
            format!("a foreign key of {child} refers to {parent}, which is no table")
        }
        Damage::MismatchedKey { child, error } => {
            format!(
                "a foreign key of {child} refers to columns that are gone or not unique: `{error}`"
            )
        }
        Damage::Orphans { child, parent, rows: sample } => {
            format!(
                "{child} has {} without a parent in {parent}, such as {}",
                rows(sample.count),
                sample.example
            )
        }
    }
}
