//! Which expressions are evaluated at all is each planner's choice, and so is whether one fails.

use std::collections::BTreeSet;

use super::schedule::Schedule;
use super::violation::{Shown, Violation};
use crate::diagnosis::{Diagnosis, names_nothing};
use crate::history::Sql;
use crate::sql::{Kind, Token, TokenKind, is_about, tokens};
use crate::value::{ErrorClass, SqlError};

/// From any of these words on, a statement only says which rows it is about.
const CHOOSING: [&str; 4] = ["FROM", "WHERE", "LIMIT", "ON"];

/// With any of these, a query may end before it has met all its rows.
const CUTTING: [&str; 4] = ["LIMIT", "HAVING", "EXCEPT", "INTERSECT"];

/// Whether one side of a violation is an expression's error, which the other may rightly have missed.
/// What gives a result's or a written row's own values must be evaluated by every plan.
pub(super) fn may_be_skipped(schedule: &Schedule, sql: &Sql, violation: &Violation) -> bool {
    let errors = || [&violation.expected, &violation.actual].into_iter().filter_map(Shown::error);
    // Nothing else in a query gives this error but a LIMIT that is no integer.
    if sql.kind == Kind::Query && errors().any(|error| error.class == ErrorClass::Mismatch) {
        return tokens(&sql.text).any(|word| word.depth > 0 && word.is("LIMIT"));
    }
    let is_of_expression = |error: &&SqlError| {
        Diagnosis::of(error) == Diagnosis::FailedExpression
            || sql.begins_with("ALTER") && names_nothing(error)
    };
    let failed = errors().filter(is_of_expression).count();
    if failed == 0 {
        return false;
    }
    let words = Vec::from_iter(tokens(&sql.text));
    // Of two expressions that fail, either may be evaluated first.
    if failed == 2 && words.iter().filter(|it| may_fail(it)).count() > 1 {
        return true;
    }
    // A trigger may work out all its rows first, or write each as it comes, and so meet another failure.
    let is_of_values = |class| matches!(class, ErrorClass::Constraint | ErrorClass::Mismatch);
    if errors().any(|error| is_of_values(error.class))
        && fires_trigger(schedule, &words, |trigger| trigger.iter().any(may_fail))
    {
        return true;
    }
    // A query in a trigger may end early as any other.
    let cuts_failing =
        |sql: &[Token]| sql.iter().any(may_fail) && sql.iter().any(|it| it.is_any(&CUTTING));
    if sql.kind == Kind::Write
        && fires_trigger(schedule, &words, |trigger| {
            trigger.split(|it| it.is(";")).any(cuts_failing)
        })
    {
        return true;
    }
    // A constant in RETURNING may be worked out beforehand, though no row is written.
    if violation.actual == Shown::SUCCESS
        && words.iter().skip_while(|it| !it.is("RETURNING")).any(may_fail)
    {
        return true;
    }
    let is_choosing = |word: &Token| word.depth == 0 && word.is_any(&CHOOSING);
    let rest = &words[words.iter().position(is_choosing).unwrap_or(words.len())..];
    let has_subquery =
        words.iter().any(|word| word.depth > 0 && (word.is("SELECT") || word.is("VALUES")));
    let is_cut = words.iter().any(|word| word.is_any(&CUTTING));
    let columns =
        words[..words.len() - rest.len()].windows(2).filter(|it| it[0].is_any(&[")", "AS"]));
    let aliases = Vec::from_iter(
        columns
            .map(|it| &it[1])
            .filter(|it| it.depth == 0 && it.kind == TokenKind::Word && !it.is("AS")),
    );
    let chooses_by_alias = sql.kind == Kind::Query
        && rest.iter().any(|word| aliases.iter().any(|it| word.is(it.text)));
    let reads_failing_view =
        || schedule.views.may_lead_to(&sql.text, |view| tokens(view).any(|it| may_fail(&it)));
    match words.iter().any(may_fail) {
        true => {
            has_subquery
                || is_cut
                || chooses_by_alias
                || rest.iter().any(may_fail)
                || compares_failing_row(sql, &words)
                || has_failing_window_argument(&words)
                || reads_failing_view()
        }
        // It is a view's, a trigger's or an index's.
        false => {
            sql.kind == Kind::Query
                || has_subquery
                || words.iter().any(|word| word.is("SELECT"))
                || rest.iter().any(|it| it.is("WHERE")) && reads_failing_view()
        }
    }
}

/// Whether an argument of a call with OVER may fail. A row that no frame takes in doesn't need it.
fn has_failing_window_argument(words: &[Token]) -> bool {
    (0..words.len()).filter(|&at| words[at].is("OVER")).any(|at| {
        let is_inside = |word: &&Token| word.depth > words[at].depth;
        let is_of_call = |word: &&Token| is_inside(word) || word.is_any(&["(", ")", "FILTER"]);
        words[..at].iter().rev().take_while(is_of_call).filter(is_inside).any(may_fail)
    })
}

/// Whether a row value that is compared has an expression that may fail. An earlier term may decide.
fn compares_failing_row(sql: &Sql, words: &[Token]) -> bool {
    const COMPARING: [&str; 12] =
        ["=", "==", "<>", "!=", "<", "<=", ">", ">=", "IS", "NOT", "BETWEEN", "AND"];
    const LEADING: [&str; 11] =
        ["SELECT", "DISTINCT", "ALL", "CASE", "WHEN", "THEN", "ELSE", "OR", "FROM", "WHERE", "BY"];
    (1..words.len()).filter(|&at| words[at].is("(")).any(|at| {
        let (before, open) = (&words[at - 1], &words[at]);
        let length = words[at + 1..].iter().take_while(|it| it.depth > open.depth).count();
        let (inside, after) = (&words[at + 1..][..length], words.get(at + length + 2));
        let is_call = before.kind == TokenKind::Word && !before.is_any(&LEADING);
        // At the top of a write, it is assigned.
        (open.depth > 0 || sql.kind == Kind::Query)
            && (before.is_any(&COMPARING)
                || !is_call && after.is_some_and(|it| it.is_any(&COMPARING)))
            && inside.iter().any(|it| it.depth == open.depth + 1 && it.is(","))
            && inside.iter().any(may_fail)
    })
}

/// Whether such a trigger can be reached from the tables that the words name: through other
/// triggers, foreign keys, and the names that a table has had.
fn fires_trigger(
    schedule: &Schedule,
    words: &[Token],
    is_sought: impl Fn(&[Token]) -> bool,
) -> bool {
    let name = |word: &Token| word.unquoted().to_ascii_lowercase();
    let mut reached = BTreeSet::from_iter(words.iter().map(name));
    let mut unreached = Vec::from_iter(
        schedule.definitions.iter().map(|it| (is_about(it, "TRIGGER"), Vec::from_iter(tokens(it)))),
    );
    loop {
        let is_reached = |(is_trigger, definition): &(bool, Vec<Token>)| {
            let is_rename = definition.windows(2).any(|it| it[0].is("RENAME") && it[1].is("TO"));
            let leads: &[&str] = match is_trigger {
                true => &["ON", "."],
                false if is_rename => &["TABLE", ".", "TO"],
                false => &["REFERENCES"],
            };
            let mut head = definition.windows(2).take_while(|it| !it[0].is("BEGIN"));
            head.any(|it| it[0].is_any(leads) && reached.contains(&name(&it[1])))
        };
        let Some(next) = unreached.iter().position(is_reached) else { return false };
        let (is_trigger, definition) = unreached.swap_remove(next);
        if is_trigger && is_sought(&definition) {
            return true;
        }
        reached.extend(definition.iter().map(name));
    }
}

fn may_fail(word: &Token) -> bool {
    let names = ["abs", "sum", "unistr", "ESCAPE", "OVER", "->", "->>"];
    word.text.starts_with("json") || word.is_any(&names)
}
