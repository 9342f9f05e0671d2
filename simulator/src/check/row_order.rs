//! Makes the reference meet rows in a given order, to learn whether a statement's outcome depends on it.
//!
//! `UPDATE t SET u = u - 1` passes if it meets the rows in rising order of `u`, and breaks UNIQUE
//! otherwise. SQL allows both. Rising and falling rowids put every pair of rows in both orders.

use super::compare::Answer;
use super::reference::Reference;
use crate::history::Sql;
use crate::sql::{Token, tokens};
use crate::value::Value;

/// The query with its columns added to its ORDER BY, which settles the ties that SQL leaves open.
/// Reversed scans don't reach those that an index has settled.
pub(super) fn with_ties_broken(reference: &Reference, sql: &str, falling: bool) -> Option<String> {
    let column_count = reference.connection().prepare(sql).ok()?.column_names().len();
    let clause = tokens(sql).skip_while(|word| word.depth > 0 || !word.is("ORDER"));
    let end = clause
        .take_while(|word| word.depth > 0 || !word.is("LIMIT") && word.text != ";")
        .last()?
        .span()
        .end;
    let order = if falling { "DESC" } else { "ASC" };
    let terms = (1..=column_count).map(|column| format!(", {column} COLLATE BINARY {order}"));
    Some(format!("{}{}{}", &sql[..end], String::from_iter(terms), &sql[end..]))
}

/// Runs an UPDATE one row at a time. Gives its outcome and change count, or none if it is not one that can be taken apart.
pub(super) fn update_each_row(
    reference: &Reference,
    sql: &Sql,
    falling: bool,
) -> Option<(Answer, u64)> {
    let words: Vec<Token> = tokens(&sql.text).collect();
    // With these, one row's change could be seen by the next, which it isn't in the real statement.
    let is_plain =
        !words.iter().any(|word| word.is("SELECT") || word.is("FROM") || word.is("RETURNING"));
    let position = |keyword| words.iter().position(|word| word.depth == 0 && word.is(keyword));
    let set = position("SET").filter(|_| is_plain && words[0].is("UPDATE"))?;
    let mode = words.get(2).filter(|_| words[1].is("OR"));
    let table =
        sql.text.get(words.get(if mode.is_some() { 3 } else { 1 })?.start..words[set].start)?;
    let (update, filter) =
        sql.text.split_at(position("WHERE").map_or(words.last()?.span().end, |at| words[at].start));

    // The assignments stay in the query, unused, so that parameters keep their numbers.
    let used: String = words
        .iter()
        .filter(|word| word.start < update.len() && word.text.starts_with(['?', ':', '@', '$']))
        .map(|word| format!(", {}", word.text))
        .collect();
    let order = if falling { "DESC" } else { "ASC" };
    let filter = filter.trim_end().trim_end_matches(';');
    let rowids = reference
        .ask(
            &format!("SELECT _rowid_{used} FROM {table} {filter}\nORDER BY 1 {order}"),
            &sql.params,
        )
        .ok()?;
    if rowids.len() < 2 {
        return None;
    }

    reference.must("SAVEPOINT shakedown_statement");
    let (mut answer, mut changes) = (Answer::default(), 0);
    for rowid in rowids.iter().filter_map(|row| row.first().and_then(Value::as_integer)) {
        answer = reference.answer(&format!("{update}\nWHERE _rowid_ = {rowid}"), &sql.params);
        if answer.error.is_some() {
            break;
        }
        changes += reference.connection().changes();
    }
    let keeps_rows = answer.error.is_none() || mode.is_some_and(|mode| mode.is("FAIL"));
    // OR ROLLBACK has taken the savepoint with it.
    if !reference.connection().is_autocommit() {
        if !keeps_rows {
            reference.must("ROLLBACK TO shakedown_statement");
            reference.take_changes();
        }
        if let Err(error) = reference.ask("RELEASE shakedown_statement", &[]) {
            reference.roll_back();
            answer.error = Some(error);
        }
    }
    Some((answer, if keeps_rows { changes } else { 0 }))
}
