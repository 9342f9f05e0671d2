//! Puts the rows of a statement's subqueries in a given order, by editing its text.
//!
//! No order of a table's rows moves one arm of a compound past another, one group past the next, or
//! the unmatched rows of a RIGHT JOIN before the others.
//!
//! The reference also has two bugs to be kept from, which a query that is read as a table is free of.
//! A compound that is sorted with a COLLATE loses the collations that its columns have from
//! subqueries. And a row subquery with DISTINCT, ORDER BY and OFFSET may keep values of a skipped row.

use crate::sql::{Token, TokenKind, is_ordered, tokens};

const COMPOUND: [&str; 3] = ["UNION", "EXCEPT", "INTERSECT"];
/// The words that end a FROM clause, and those that may follow a table within it.
const CLAUSES: [&str; 10] = [
    "WHERE",
    "GROUP",
    "HAVING",
    "WINDOW",
    "ORDER",
    "LIMIT",
    "UNION",
    "EXCEPT",
    "INTERSECT",
    "RETURNING",
];
const JOINING: [&str; 9] =
    ["JOIN", "NATURAL", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "ON", "USING"];
const WRAP: &str = "SELECT * FROM (";

/// The SQL with each compound or grouped subquery sorted by `terms`, after any order of its own.
pub(super) fn sorted_within(sql: &str, terms: &str) -> String {
    let words = Vec::from_iter(tokens(sql));
    let mut insertions = Vec::new();
    for (place, open) in words.iter().enumerate().filter(|(_, word)| word.is("(")) {
        let (before, after) = (&words[..place], &words[place + 1..]);
        let inside = &after[..after.iter().take_while(|it| it.depth > open.depth).count()];
        let find = |keywords: &[&str]| {
            inside.iter().position(|it| it.depth == open.depth + 1 && it.is_any(keywords))
        };
        let is_query = inside.first().is_some_and(|it| it.is_any(&["SELECT", "VALUES", "WITH"]));
        // As an operand, a compound would get another arm's affinity.
        let is_table = begins_table(before);
        let is_compound = find(&COMPOUND).is_some();
        let (order, limit) = (find(&["ORDER"]), find(&["LIMIT"]));
        let Some(last) = inside.last().filter(|_| is_query && !reads_itself(before, inside)) else {
            continue;
        };
        let end = last.span().end;
        let endings = match (order, limit) {
            (Some(order), _) if is_compound => {
                let is_collated = inside[order..].iter().any(|it| it.is("COLLATE"));
                let ties = (limit.map_or(end, |at| inside[at].start), format!(", {terms} "));
                let endings = [(inside[order].start, ") ".to_owned()), ties];
                if is_table || is_collated { endings.to_vec() } else { continue }
            }
            (Some(_), Some(_)) if !is_table && find(&["DISTINCT"]).is_some() => {
                vec![(end, ")".to_owned())]
            }
            (None, None) if is_table && (is_compound || find(&["GROUP", "DISTINCT"]).is_some()) => {
                vec![(end, format!(") ORDER BY {terms} LIMIT -1"))]
            }
            (None, Some(limit)) if is_table && find(&["RIGHT", "FULL"]).is_some() => {
                vec![(inside[limit].start, format!(") ORDER BY {terms} "))]
            }
            _ => continue,
        };
        insertions.extend(endings.into_iter().chain([(open.span().end, WRAP.to_owned())]));
    }
    with_insertions(sql, insertions)
}

/// The SQL with each table-valued function of a join sorted by `terms`. Its rows come in one order
/// by themselves, but the loop over them may stand anywhere among the others.
pub(super) fn with_joined_functions_sorted(sql: &str, terms: &str) -> String {
    let words = Vec::from_iter(tokens(sql));
    let mut insertions = Vec::new();
    for (place, name) in words.iter().enumerate().filter(|(_, it)| it.kind == TokenKind::Word) {
        let (before, after) = (&words[..place], &words[place + 1..]);
        let is_call = after.first().is_some_and(|it| it.is("(")) && !name.is("VALUES");
        if !is_call || !before.last().is_some_and(|it| it.is_any(&["FROM", "JOIN", ","])) {
            continue;
        }
        let length = 1 + after[1..].iter().take_while(|it| it.depth > name.depth).count();
        let (Some(close), true) = (after.get(length), begins_table(before)) else { continue };
        let rest = after[length + 1..].iter().take_while(|it| it.depth >= name.depth);
        let mut rest = rest.filter(|it| it.depth == name.depth).peekable();
        let has_alias = rest.peek().is_some_and(|it| {
            matches!(it.kind, TokenKind::Word | TokenKind::QuotedName)
                && !it.is_any(&CLAUSES)
                && !it.is_any(&JOINING)
        });
        let mut tables = rest.take_while(|it| !it.is_any(&CLAUSES));
        if !before[place - 1].is("FROM") || tables.any(|it| it.is_any(&["JOIN", ","])) {
            let alias = if has_alias { "" } else { name.text };
            insertions.push((name.start, "(SELECT * FROM ".to_owned()));
            insertions.push((close.span().end, format!(" ORDER BY {terms} LIMIT -1) {alias}")));
        }
    }
    with_insertions(sql, insertions)
}

/// The text with more words at some of its offsets.
pub(super) fn with_insertions(sql: &str, mut insertions: Vec<(usize, String)>) -> String {
    insertions.sort_unstable();
    let mut text = sql.to_owned();
    insertions.iter().rev().for_each(|(place, words)| text.insert_str(*place, words));
    text
}

/// Likewise, and the query itself too.
pub(super) fn sorted_query(query: &str, terms: &str) -> String {
    let text = sorted_within(&format!("({query}\n)"), terms);
    text[1..text.len() - 1].to_owned()
}

/// As [`sorted_within`], and an INSERT's own query too if it is a compound that is sorted by a collation.
pub(super) fn sorted_write(write: &str, terms: &str) -> String {
    let words = Vec::from_iter(tokens(write).filter(|it| it.depth == 0));
    let start = words.iter().position(|it| it.is_any(&["SELECT", "VALUES"])).unwrap_or(words.len());
    let ends = |at: &usize| {
        words[*at].is_any(&["RETURNING", ";"])
            || words.get(at + 1).is_some_and(|it| it.is("CONFLICT"))
    };
    let end = (start..words.len()).find(ends).unwrap_or(words.len());
    let query = &words[start..end];
    if !query.iter().any(|it| it.is_any(&COMPOUND))
        || !query.iter().skip_while(|it| !it.is("ORDER")).any(|it| it.is("COLLATE"))
    {
        return sorted_within(write, terms);
    }
    let (start, end) = (query[0].start, words.get(end).map_or(write.len(), |it| it.start));
    format!("{}{} {}", &write[..start], sorted_query(&write[start..end], terms), &write[end..])
}

/// Whether the query has an ORDER BY, and no compound operator that drops rows.
pub(super) fn is_sorted_union_all(query: &str) -> bool {
    let words = Vec::from_iter(tokens(query).filter(|it| it.depth == 0));
    is_ordered(query) && words.windows(2).all(|it| !it[0].is_any(&COMPOUND) || it[1].is("ALL"))
}

/// As [`sorted_query`], for what follows CREATE VIEW.
pub(super) fn sorted_view(view: &str, terms: &str) -> String {
    let word = tokens(view).find(|it| it.depth == 0 && it.is("AS"));
    let (head, query) = view.split_at(word.map_or(0, |it| it.span().end));
    format!("{head} {}", sorted_query(query, terms))
}

/// Whether `inside` is the query of a recursive common table, which must stay a compound.
fn reads_itself(before: &[Token], inside: &[Token]) -> bool {
    let Some(last) = before.last().filter(|it| it.is_any(&["AS", "MATERIALIZED"])) else {
        return false;
    };
    let head = before.iter().rev().filter(|it| it.depth == last.depth);
    let name = head.take_while(|it| !it.is_any(&["WITH", "RECURSIVE", ","])).last();
    name.is_some_and(|name| inside.iter().any(|it| it.unquoted() == name.unquoted()))
}

/// Whether a query in parentheses after these words is read as a table.
fn begins_table(before: &[Token]) -> bool {
    let Some(last) = before.last() else { return true };
    let own = before.iter().rev().take_while(|it| it.depth >= last.depth);
    let mut clauses =
        own.filter(|it| it.depth == last.depth && it.is_any(&["FROM", "WHERE", "BY"]));
    last.is_any(&["FROM", "JOIN", "AS", "MATERIALIZED"])
        || last.is(",") && clauses.next().is_some_and(|it| it.is("FROM"))
}
