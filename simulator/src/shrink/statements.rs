//! The pass inside one statement: rows, clauses, constraints, predicates and subexpressions.
//!
//! All of those are runs of neighbouring items, so one rule covers them: cut a run, or put a
//! constant or a part of it in its place, and see whether that parses. Cutting `AND b > 2` drops a
//! predicate, `, (3, 4)` a row, `NOT NULL` a constraint and `a +` an operand.

use std::cmp::Reverse;
use std::ops::Range;

use super::search::Search;
use super::syntax::{self, Item};
use super::{sql_mut, tables, values};
use crate::case::Case;
use crate::sql::{Pragma, TokenKind, tokens};

/// Every run up to this many items is cut. A longer one must be a clause, or a chunk of a list.
const SHORT_RUN: usize = 6;

/// What stands for a statement whose only job is to open its connection, or to carry a fault.
const FILLER: &str = "SELECT 1";

/// The words before which a clause may end.
const CLAUSE_STARTS: &[&str] = &[
    "AND",
    "DELETE",
    "DO",
    "ELSE",
    "END",
    "EXCEPT",
    "FROM",
    "GROUP",
    "HAVING",
    "INSERT",
    "INTERSECT",
    "JOIN",
    "LIMIT",
    "ON",
    "OR",
    "ORDER",
    "RETURNING",
    "SELECT",
    "UNION",
    "UPDATE",
    "WHEN",
    "WHERE",
    "CROSS",
    "FULL",
    "LEFT",
    "NATURAL",
    "RIGHT",
    "WINDOW",
    ",",
    ";",
];

/// Other text for one place in a statement.
type Edit = (Range<usize>, String);

pub(super) fn simplify(search: &mut Search) {
    for index in (0..search.case().steps.len()).rev() {
        let sql = |case: &Case| case.steps[index].action.sql().map(str::to_owned);
        search.sweep(
            |case| sql(case).map_or_else(Vec::new, |sql| edits(&sql)),
            |search, (place, text)| {
                let edited = sql(search.case()).map(|sql| syntax::splice(&sql, place, &text));
                edited
                    .filter(|edited| {
                        !indexes_constant(edited)
                            && !casts_to_nothing(edited)
                            && syntax::parses(edited)
                    })
                    .is_some_and(|edited| {
                        search.edit(|case| {
                            if let Some(sql) = sql_mut(&mut case.steps[index]) {
                                *sql = edited;
                            }
                        })
                    })
            },
        );
    }
}

/// An index on `(0)` is valid and short, but makes a reader wonder.
fn indexes_constant(sql: &str) -> bool {
    let items = syntax::items(sql);
    let terms = items.iter().skip_while(|item| !item.is("INDEX")).find(|it| syntax::is_group(it));
    let names_nothing = |term: &Vec<Item>| {
        let mut words = tokens(&sql[syntax::span(term)]);
        !words.any(|word| matches!(word.kind, TokenKind::Word | TokenKind::QuotedName))
    };
    terms.is_some_and(|terms| syntax::elements(terms).iter().any(names_nothing))
}

/// `CAST(a AS)` is valid too, and as puzzling.
fn casts_to_nothing(sql: &str) -> bool {
    tokens(sql).zip(tokens(sql).skip(1)).any(|(word, next)| word.is("AS") && next.is(")"))
}

/// The edits to try, the boldest first.
fn edits(sql: &str) -> Vec<Edit> {
    let outer = syntax::items(sql);
    let mut edits = vec![(0..sql.len(), FILLER.to_owned())];
    if Pragma::parse(sql).is_some() {
        edits.extend(pragma_edits(&outer));
        return edits;
    }
    edits.push((0..sql.len(), syntax::plainly(sql)));
    let shorter_inserts = tables::inserts_with_fewer_columns(sql).into_iter();
    edits.extend(shorter_inserts.map(|insert| (0..sql.len(), insert)));
    let mut levels = vec![outer];
    while let Some(level) = levels.pop() {
        cut_runs(&level, &mut edits);
        unwrap_groups(sql, &level, &mut edits);
        hoist_queries(sql, &level, &mut edits);
        for item in &level {
            edits.extend(values::simpler_literals(item).into_iter().map(|it| (item.span(), it)));
        }
        levels.extend(level.iter().filter(|item| syntax::is_group(item)).map(syntax::inside));
    }
    edits.retain(|(place, text)| text.len() <= place.len());
    edits.sort_by_key(|(place, text)| Reverse(place.len() - text.len()));
    edits
}

/// A pragma's argument is dropped, or cut at its comma. It is never lowered: that could give up a
/// promise, such as that of `synchronous`, and make the failure a rightful one.
fn pragma_edits(items: &[Item]) -> Vec<Edit> {
    let Some(argument) = items.last().filter(|item| syntax::is_group(item)) else { return vec![] };
    let strings = syntax::inside(argument).into_iter().filter(|it| it.kind == TokenKind::String);
    let cut = |it: Item| Some((it.span(), format!("{}'", it.text.split_once(',')?.0)));
    [(argument.span(), String::new())].into_iter().chain(strings.filter_map(cut)).collect()
}

fn cut_runs(level: &[Item], edits: &mut Vec<Edit>) {
    let starts_clause = |item: &Item| CLAUSE_STARTS.iter().any(|word| item.is(word));
    let clause_ends: Vec<usize> =
        (1..=level.len()).filter(|&end| level.get(end).is_none_or(starts_clause)).collect();
    for start in 0..level.len() {
        let later = &clause_ends[clause_ends.partition_point(|&end| end <= start)..];
        let mut ends: Vec<usize> = (start + 1..=start + SHORT_RUN).collect();
        // A chunk of a list begins at an element or at its comma.
        let chunks =
            (3..usize::BITS - 1).map(|power| 1 << power).take_while(|&it| it < level.len());
        ends.extend(chunks.filter(|length| start % (length / 2) < 2).map(|length| start + length));
        if level[start].kind == TokenKind::Word || level.len() <= 4 * SHORT_RUN {
            ends.extend(later.iter().take(SHORT_RUN).chain(later.last()));
        }
        ends.retain(|&end| end <= level.len());
        ends.sort_unstable();
        ends.dedup();
        for end in ends {
            let run = &level[start..end];
            edits.push((syntax::span(run), String::new()));
            if later.binary_search(&end).is_ok() && (run.len() > 1 || syntax::is_group(&run[0])) {
                let is_selected = start > 0 && level[start - 1].is("SELECT");
                let constants = if is_selected { ["*", "1"] } else { ["0", "1"] };
                edits.extend(constants.map(|constant| (syntax::span(run), constant.to_owned())));
            }
        }
    }
}

/// Puts one argument in place of a call, and the content in place of its parentheses.
fn unwrap_groups(sql: &str, level: &[Item], edits: &mut Vec<Edit>) {
    for (index, group) in level.iter().enumerate().filter(|(_, item)| syntax::is_group(item)) {
        let name = level[..index].last().filter(|name| name.kind == TokenKind::Word);
        let call = name.map(|name| name.start..group.span().end);
        for element in syntax::elements(group) {
            // In CAST, the value stands before AS.
            let value = element.split(|item| item.is("AS")).next().unwrap_or_default();
            for place in call.clone().into_iter().chain([group.span()]) {
                edits.push((place, sql[syntax::span(value)].to_owned()));
            }
        }
    }
}

/// Puts a subquery in place of the whole statement, and a table or a subquery of its own in its place.
fn hoist_queries(sql: &str, level: &[Item], edits: &mut Vec<Edit>) {
    let is_query = |item: &&Item| {
        syntax::inside(item)
            .first()
            .is_some_and(|it| ["SELECT", "WITH", "VALUES"].iter().any(|word| it.is(word)))
    };
    for query in level.iter().filter(is_query) {
        let parts = syntax::inside(query);
        edits.push((0..sql.len(), sql[syntax::span(&parts)].to_owned()));
        let sources =
            parts.windows(2).filter(|it| it[0].is("FROM") || it[0].is("JOIN")).map(|it| &it[1]);
        edits.extend(
            sources
                .chain(parts.iter().filter(is_query))
                .map(|it| (query.span(), it.text.to_owned())),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_a_statement_can_be_cut() {
        for (sql, wanted) in [
            ("INSERT INTO t VALUES (1), (2), (3)", "INSERT INTO t VALUES (1), (3)"),
            ("INSERT OR IGNORE INTO t VALUES (1)", "INSERT INTO t VALUES (1)"),
            ("INSERT INTO t (a, b) VALUES (1, 2), (3, 4)", "INSERT INTO t (b) VALUES (2), (4)"),
            ("CREATE TABLE t (a INT NOT NULL, b)", "CREATE TABLE t (a INT, b)"),
            ("DELETE FROM t WHERE a = 1 AND b > 2", "DELETE FROM t WHERE b > 2"),
            ("SELECT a FROM t WHERE a + 1 = b * 2 - 3 LIMIT 1", "SELECT a FROM t LIMIT 1"),
            ("SELECT a, max(b) FROM t", "SELECT * FROM t"),
            ("UPDATE t SET a = coalesce(b, CAST(c AS INT))", "UPDATE t SET a = coalesce(b, c)"),
            ("UPDATE t SET a = (b + 1)", "UPDATE t SET a = b + 1"),
            ("SELECT a FROM (SELECT a FROM t WHERE a) x", "SELECT a FROM t x"),
            ("DELETE FROM t WHERE a IN (SELECT b FROM u)", "SELECT b FROM u"),
            ("SELECT [a] /* c */ FROM \"t\"", "SELECT a FROM t"),
            ("SELECT zeroblob(4711)", "SELECT zeroblob(4000)"),
            ("PRAGMA capture('rowid-only,log')", "PRAGMA capture('rowid-only')"),
        ] {
            let mut results = edits(sql).into_iter().map(|(at, it)| syntax::splice(sql, at, &it));
            assert!(results.any(|result| result == wanted), "no edit of `{sql}` gives `{wanted}`");
            assert!(syntax::parses(wanted), "{wanted}");
        }
    }

    #[test]
    fn scraps_do_not_parse() {
        let open_trigger = "CREATE TRIGGER r INSERT ON t BEGIN SELECT 1";
        for scrap in
            ["", open_trigger, "INSERT INTO t VALUES", "SELECT FROM t", "SELECT 'a", "BEGIN; END"]
        {
            assert!(!syntax::parses(scrap), "{scrap}");
        }
    }
}
