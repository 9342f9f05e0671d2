//! The last pass: short, plain names.

use super::parts::statements;
use super::search::Search;
use super::syntax;
use super::tables::{CreateTable, defined_table, renamed, rewritten};
use crate::case::Case;
use crate::sql::{CAPTURE_PRAGMA, Capture, Pragma};

const TABLE_LETTERS: &str = "tuvw";
const COLUMN_LETTERS: &str = "abcdefgh";

/// The words that stand before a new name, each with the letters that suit it.
const INTRODUCERS: &[(&str, &str)] = &[
    ("INDEX", "ijk"),
    ("SAVEPOINT", "spq"),
    ("TRIGGER", "rq"),
    ("VIEW", "vw"),
    ("COLUMN", COLUMN_LETTERS),
    ("ADD", COLUMN_LETTERS),
];

/// Gives each object a name of one letter, and makes a change log the default one.
pub(super) fn shorten(search: &mut Search) {
    search.sweep(with_default_log, Search::offer);
    search.sweep(defined_names, |search, (old, letters)| {
        let case = search.case();
        let is_free = |new: &String| !statements(case).any(|(_, sql)| syntax::mentions(sql, new));
        let new = letters.chars().map(String::from).find(is_free);
        new.map(|new| renamed(case, &old, &new)).is_some_and(|case| search.offer(case))
    });
}

/// Each name that the case defines, with the letters that suit its kind.
fn defined_names(case: &Case) -> Vec<(String, &'static str)> {
    let mut names = Vec::new();
    for (_, sql) in statements(case) {
        names.extend(defined_table(sql).map(|name| (name, TABLE_LETTERS)));
        let columns = CreateTable::parse(sql).map_or_else(Vec::new, |table| table.column_names());
        names.extend(columns.into_iter().map(|name| (name, COLUMN_LETTERS)));
        for pair in syntax::items(sql).windows(2) {
            let kind = INTRODUCERS.iter().find(|(word, _)| pair[0].is(word));
            let is_keyword = ["IF", "COLUMN", "CONSTRAINT"].iter().any(|word| pair[1].is(word));
            names.extend(kind.filter(|_| !is_keyword).map(|(_, it)| (pair[1].unquoted(), *it)));
        }
    }
    names
}

/// The change log that a statement switches on.
fn log_of(sql: &str) -> Option<String> {
    match Pragma::parse(sql)?.capture()? {
        Capture::On { log, .. } => Some(log),
        _ => None,
    }
}

/// For each change log, the case that uses the default one in its place.
fn with_default_log(case: &Case) -> Vec<Case> {
    let plain = format!("PRAGMA {CAPTURE_PRAGMA}('rowid-only')");
    let Some(default) = log_of(&plain) else { return Vec::new() };
    let replace = |old: String| {
        let pragma = |_, sql: &str| (log_of(sql)? == old).then(|| plain.clone());
        rewritten(&renamed(case, &old, &default), pragma)
    };
    statements(case).filter_map(|(_, sql)| log_of(sql)).map(replace).collect()
}
