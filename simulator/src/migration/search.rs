//! Finds full-text indexes that no longer say what their tables hold.
//!
//! An index with `content=table` stores no text of its own, and it is up to triggers or to the
//! application to keep it in step. `PRAGMA integrity_check` doesn't compare the two.

use std::collections::BTreeSet;

use super::Result;
use super::sql::{ask, text};
use crate::sql::{Token, quote_name, tokens};
use crate::target::Connection;
use crate::value::ErrorClass;

/// Their names. The checks count as writes, though they change nothing.
pub(crate) fn drifted_indexes(database: &dyn Connection) -> Result<BTreeSet<String>> {
    let tables = "SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND rootpage = 0";
    let mut drifted = BTreeSet::new();
    for row in ask(database, tables)? {
        let Some(check) = check_of(&text(&row[0]), &text(&row[1])) else { continue };
        // An index whose table or column is gone can't be read either.
        match ask(database, &check) {
            Err(error) if matches!(error.class, ErrorClass::Corrupt | ErrorClass::Sql) => {
                drifted.insert(text(&row[0]));
            }
            checked => drop(checked?),
        }
    }
    Ok(drifted)
}

fn check_of(name: &str, definition: &str) -> Option<String> {
    let words = Vec::from_iter(tokens(definition));
    let module = words.iter().skip_while(|it| !it.is("USING")).nth(1)?.unquoted();
    let names_table = |words: &[Token]| {
        words[0].is("content")
            && words[1].is("=")
            && !["", ",", ")"].contains(&&*words[2].unquoted())
    };
    let name = words.windows(3).any(names_table).then(|| quote_name(name))?;
    match module.to_ascii_lowercase().as_str() {
        "fts5" => Some(format!("INSERT INTO {name} ({name}, rank) VALUES ('integrity-check', 1)")),
        "fts4" => Some(format!("INSERT INTO {name} ({name}) VALUES ('integrity-check')")),
        _ => None,
    }
}
