//! The little that the harness needs to know about a statement's text. Its meaning is SQLite's to say.

mod binlog;
mod dialect;
mod functions;
mod groups;
mod kind;
mod rewrite;
mod token;

use std::ops::Range;

pub(crate) use binlog::{
    FORMAT_PRAGMA, LOG_PRAGMA, LOG_TABLE, OWN_TABLES, PURGE_PRAGMA, names_binlog,
};
pub use dialect::{CommitLog, Dialect};
pub(crate) use functions::{HARNESS_COLLATION, HARNESS_FUNCTION, JSON_EDITS, UNDECLARED_FUNCTION};
pub(crate) use groups::group_numbers;
pub(crate) use kind::{
    CAPTURE_PRAGMA, Capture, CaptureMode, DEFAULT_LOG, FLAGS, Kind, Pragma, switch,
};
pub(crate) use rewrite::{Rewrite, rewrites};
pub(crate) use token::{Token, TokenKind, has_clause, tokens, tokens_if_with};

/// A column of this name holds values that only the replica comparison looks at.
pub(crate) const NOISE_COLUMN: &str = "shakedown_noise";

pub(crate) const DATE_FUNCTIONS: &[&str] =
    &["DATE", "DATETIME", "JULIANDAY", "STRFTIME", "TIME", "TIMEDIFF", "UNIXEPOCH"];

/// A name as SQL spells it, whatever it holds.
pub(crate) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(crate) fn begins_with(sql: &str, keyword: &str) -> bool {
    tokens(sql).next().is_some_and(|first| first.is(keyword))
}

/// Whether a schema change is about this kind of object, such as `VIEW`.
pub(crate) fn is_about(sql: &str, kind: &str) -> bool {
    tokens(sql).take(3).any(|word| word.is(kind))
}

/// Whether an ALTER TABLE adds a column whose name one of these definitions, of an index, has in
/// double quotes. That may have been text until now.
pub(crate) fn adds_quoted_column(sql: &str, definitions: &[&str]) -> bool {
    if !begins_with(sql, "ALTER") {
        return false;
    }
    let mut rest = tokens(sql).skip_while(|it| !it.is("ADD")).skip(1);
    rest.find(|it| !it.is("COLUMN")).is_some_and(|added| {
        let mut words =
            definitions.iter().filter(|it| is_about(it, "INDEX")).flat_map(|it| tokens(it));
        words.any(|it| {
            it.text.starts_with('"') && it.unquoted().eq_ignore_ascii_case(&added.unquoted())
        })
    })
}

/// Whether SQLite may find nothing to do for the statement, and so never look at the schema's version:
/// REINDEX of a table without indexes, or the check of one without foreign keys.
pub(crate) fn may_compile_to_nothing(sql: &str) -> bool {
    begins_with(sql, "REINDEX")
        || Pragma::parse(sql).is_some_and(|it| it.name == "foreign_key_check" && it.value.is_some())
}

/// Whether the SQL asks for the time: by a keyword, by leaving out a date function's time value, or by
/// giving it `now`, which `is_given_now` tells of its parameters.
pub(crate) fn reads_clock(sql: &str, is_given_now: bool) -> bool {
    let words = Vec::from_iter(tokens(sql));
    let says_now = |word: &Token| match word.kind {
        TokenKind::Parameter => is_given_now,
        TokenKind::String | TokenKind::QuotedName => word.unquoted().eq_ignore_ascii_case("now"),
        _ => false,
    };
    words.iter().enumerate().any(|(at, word)| {
        let is_call = word.is_any(DATE_FUNCTIONS) && words.get(at + 1).is_some_and(|it| it.is("("));
        let arguments = || words[at + 2..].iter().take_while(|it| it.depth > word.depth);
        word.is_any(&["CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP"])
            || is_call
                && (arguments().count() == usize::from(word.is("STRFTIME"))
                    || arguments().any(says_now))
    })
}

/// Whether the statement makes a database beside the main one, or an object in the TEMP one.
pub(crate) fn makes_side_database(sql: &str) -> bool {
    let mut words = tokens(sql).take(7);
    match words.next() {
        Some(first) if first.is("VACUUM") => words.any(|it| it.is("INTO")),
        Some(first) if first.is("CREATE") => words.any(|it| it.is("TEMP") || it.is("TEMPORARY")),
        first => first.is_some_and(|it| it.is("ATTACH")),
    }
}

/// Whether the statement fixes the order of its rows.
pub(crate) fn is_ordered(sql: &str) -> bool {
    has_clause(sql, "ORDER") && Kind::of(sql) == Kind::Query
}

/// Where the first statement of `text` stands, without its semicolon.
pub(crate) fn first_statement(text: &str) -> Option<Range<usize>> {
    let mut rest = tokens(text).skip_while(|token| token.is(";"));
    let first = rest.next()?;
    let (mut span, mut in_trigger) = (first.span(), false);
    let mut last_two = [first; 2];
    for (index, token) in rest.enumerate() {
        // A trigger's body holds semicolons, and ends with `; END`.
        in_trigger |= first.is("CREATE") && index < 2 && token.is("TRIGGER");
        if token.is(";") && (!in_trigger || last_two[0].is(";") && last_two[1].is("END")) {
            break;
        }
        span.end = token.span().end;
        last_two = [last_two[1], token];
    }
    Some(span)
}

pub(crate) fn statement_count(mut text: &str) -> usize {
    let mut count = 0;
    while let Some(span) = first_statement(text) {
        text = &text[span.end..];
        count += 1;
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_is_read_only_through_a_keyword_or_a_date_function() {
        for sql in
            ["SELECT current_date", "SELECT date()", "SELECT strftime('%s')", "SELECT time('NOW')"]
        {
            assert!(reads_clock(sql, false), "{sql}");
        }
        for sql in ["SELECT 'now', date(a)", "SELECT date(now) FROM t", "SELECT date(?)"] {
            assert!(!reads_clock(sql, false), "{sql}");
        }
        assert!(reads_clock("SELECT date(?)", true));
    }
}
