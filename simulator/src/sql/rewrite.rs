//! Other forms of a statement, which must agree with it. They need no second engine to judge them.
//!
//! ```text
//! SELECT a FROM t WHERE p       as it is
//! SELECT a FROM t WHERE CASE WHEN p THEN 1 END      unplanned: the same rows
//! SELECT a FROM t WHERE NOT (p)                     with the next, the rest: these and its own
//! SELECT a FROM t WHERE (p) IS NULL                 rows make up the whole
//! SELECT a FROM t                                   the whole
//!
//! DELETE FROM t WHERE p         changes as many rows as
//! SELECT 1 FROM t WHERE CASE WHEN p THEN 1 END      selects
//! ```
//!
//! A form is made of the statement's text as it runs, so it still fits after shrinking.

use std::ops::Range;

use super::{Kind, Token, TokenKind, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rewrite {
    /// With every condition out of the planner's sight.
    Unplanned,
    /// The rows for which its WHERE is false, or NULL.
    Rest,
    Whole,
    /// The rows that an UPDATE or a DELETE is about.
    Selection,
}

/// The words that end a condition.
const ENDS: &str = ", ; CROSS EXCEPT FULL GROUP HAVING INNER INTERSECT JOIN LEFT LIMIT NATURAL ON \
    ORDER RETURNING RIGHT UNION WHERE WINDOW";

/// With any of these, a query's rows aren't those of its WHERE, one for one.
const GATHERING: &str = "DISTINCT EXCEPT GROUP HAVING INTERSECT LIMIT UNION";

const AGGREGATES: &str = "OVER avg count group_concat json_group_array json_group_object \
    jsonb_group_array jsonb_group_object max median min percentile percentile_cont percentile_disc \
    string_agg sum total";

fn is_among(token: &Token, words: &str) -> bool {
    words.split(' ').any(|word| token.is(word))
}

/// The forms that the statement has.
pub(crate) fn rewrites(sql: &str) -> Vec<(Rewrite, String)> {
    let words = Vec::from_iter(tokens(sql));
    match Kind::of(sql) {
        Kind::Query => {
            let parts = partition(sql, &words).into_iter().flatten();
            [(Rewrite::Unplanned, unplanned(sql))].into_iter().chain(parts).collect()
        }
        Kind::Write => {
            Vec::from_iter(selection(sql, &words).map(|it| (Rewrite::Selection, unplanned(&it))))
        }
        _ => Vec::new(),
    }
}

/// Where the condition after the keyword at `place` stands.
fn condition(words: &[Token], place: usize) -> Option<Range<usize>> {
    let depth = words[place].depth;
    let is_inside = |it: &&Token| it.depth > depth || it.depth == depth && !is_among(it, ENDS);
    let last = words[place + 1..].iter().take_while(is_inside).last()?;
    Some(words[place + 1].start..last.span().end)
}

fn unplanned(sql: &str) -> String {
    let words = Vec::from_iter(tokens(sql));
    let starts = (0..words.len()).filter(|&place| is_among(&words[place], "HAVING ON WHERE"));
    let spans = starts.filter_map(|place| condition(&words, place));
    let mut insertions =
        Vec::from_iter(spans.flat_map(|it| [(it.start, "CASE WHEN "), (it.end, " THEN 1 END")]));
    insertions.sort_unstable();
    let mut text = sql.to_owned();
    insertions.into_iter().rev().for_each(|(place, words)| text.insert_str(place, words));
    text
}

fn outer(words: &[Token], keyword: &str) -> Option<usize> {
    words.iter().position(|word| word.depth == 0 && word.is(keyword))
}

fn partition(sql: &str, words: &[Token]) -> Option<[(Rewrite, String); 3]> {
    let (select, filter) = (outer(words, "SELECT")?, outer(words, "WHERE")?);
    let span = condition(words, filter)?;
    let is_outside = |word: &&Token| !span.contains(&word.start);
    let mut rest = words[select..].iter().filter(is_outside);
    // An aggregate in a subquery may be the outer query's own.
    if rest.any(|it| it.depth == 0 && is_among(it, GATHERING) || is_among(it, AGGREGATES)) {
        return None;
    }
    let (head, test) = (&sql[..words[filter - 1].span().end], &sql[span]);
    Some([
        (Rewrite::Rest, format!("{head} WHERE NOT ({test})")),
        (Rewrite::Rest, format!("{head} WHERE ({test}) IS NULL")),
        (Rewrite::Whole, head.to_owned()),
    ])
}

/// None for a write that may pass a row over, or meet it twice.
fn selection(sql: &str, words: &[Token]) -> Option<String> {
    let verb = words
        .iter()
        .position(|it| it.depth == 0 && is_among(it, "DELETE INSERT REPLACE UPDATE"))?;
    let filter = outer(words, "WHERE")?;
    let table = match &words[verb..filter] {
        [delete, _, table @ ..] if delete.is("DELETE") => table,
        [update, rest @ ..] if update.is("UPDATE") && !rest.first()?.is("OR") => {
            let is_joined = rest
                .windows(2)
                .any(|it| it[1].depth == 0 && it[1].is("FROM") && !it[0].is("DISTINCT"));
            &rest[..outer(rest, "SET").filter(|_| !is_joined)?]
        }
        _ => return None,
    };
    let (with, table) =
        (&sql[..words[verb].start], &sql[table.first()?.start..table.last()?.span().end]);
    // Parameters without a number would get others.
    let is_numbered =
        |word: &Token| word.kind != TokenKind::Parameter || word.text[1..].parse::<u16>().is_ok();
    words.iter().all(is_numbered).then_some(())?;
    Some(format!("{with}SELECT 1 FROM {table} WHERE {}", &sql[condition(words, filter)?]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(sql: &str) -> Vec<String> {
        rewrites(sql).into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn a_plain_query_is_unplanned_and_partitioned() {
        assert_eq!(
            texts(
                "SELECT a FROM t LEFT JOIN u ON a = b WHERE a IN (SELECT c FROM v WHERE c) ORDER BY 1"
            ),
            [
                "SELECT a FROM t LEFT JOIN u ON CASE WHEN a = b THEN 1 END WHERE CASE WHEN a IN \
                 (SELECT c FROM v WHERE CASE WHEN c THEN 1 END) THEN 1 END ORDER BY 1",
                "SELECT a FROM t LEFT JOIN u ON a = b WHERE NOT (a IN (SELECT c FROM v WHERE c))",
                "SELECT a FROM t LEFT JOIN u ON a = b WHERE (a IN (SELECT c FROM v WHERE c)) IS NULL",
                "SELECT a FROM t LEFT JOIN u ON a = b",
            ]
        );
    }

    #[test]
    fn a_query_that_gathers_rows_has_no_parts() {
        for head in ["SELECT DISTINCT a", "SELECT (SELECT sum(a))", "SELECT rank() OVER ()"] {
            assert_eq!(texts(&format!("{head} FROM t WHERE a")).len(), 1, "{head}");
        }
    }

    #[test]
    fn only_a_write_that_meets_each_row_once_has_a_selection() {
        let selection = ["SELECT 1 FROM t AS x WHERE CASE WHEN a THEN 1 END"];
        assert_eq!(texts("DELETE FROM t AS x WHERE a RETURNING b"), selection);
        assert_eq!(texts("UPDATE t AS x SET b = c IS DISTINCT FROM 1 WHERE a"), selection);
        for sql in [
            "UPDATE OR IGNORE t SET b = 1 WHERE a",
            "UPDATE t SET b = 1 FROM u WHERE a",
            "UPDATE t SET b = ? WHERE a = ?",
            "INSERT INTO t SELECT 1 WHERE 1 ON CONFLICT DO UPDATE SET b = 1",
        ] {
            assert!(texts(sql).is_empty(), "{sql}");
        }
    }
}
