//! Takes an UPDATE apart, as no stand-in can order the rows of a table that is written.

use crate::check::reference::{Answer, Reference};
use crate::history::Sql;
use crate::sql::{Token, tokens};
use crate::value::{ErrorClass, SqlError, Value};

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
    let keeps_rows = answer.error.as_ref().is_none_or(|error| match mode {
        Some(mode) => mode.is("FAIL"),
        None => is_declared_to_fail(reference, error),
    });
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

/// Whether the schema has FAIL beside what the error names: in the clause of its column, or before
/// a trigger's message.
fn is_declared_to_fail(reference: &Reference, error: &SqlError) -> bool {
    let name = error.message.rsplit('.').next().unwrap_or_default();
    let stored = reference.must("SELECT sql FROM sqlite_schema").concat();
    let has_it = |sql: &str| {
        let words = Vec::from_iter(tokens(sql));
        words.split(|it| it.depth == 1 && it.is(",")).any(|clause| {
            clause.windows(2).any(|it| it[0].is("CONFLICT") && it[1].is("FAIL"))
                && clause.iter().any(|it| it.unquoted().eq_ignore_ascii_case(name))
        }) || words.windows(3).any(|it| it[0].is("FAIL") && it[2].unquoted() == error.message)
    };
    error.class == ErrorClass::Constraint && stored.iter().filter_map(Value::as_str).any(has_it)
}
