//! Keeps the reference from two shortcuts with JSON that SQLite's documentation doesn't promise.
//!
//! In RETURNING, a CHECK or a generated column, a column counts as JSON if it has just been given a
//! JSON function's result, though it is text ever after. And the text that an edit returns is cached
//! with the edit's own JSONB, whose bytes may not be those that the text would get.

use super::subqueries::with_insertions;
use crate::check::reference::Reference;
use crate::check::reference::returning::IDENTITY;
use crate::sql::{JSON_EDITS, Kind, Token, TokenKind, tokens};
use crate::value::Value;

const TAKING_VALUES: [&str; 4] =
    ["jsonb_array", "jsonb_group_array", "jsonb_group_object", "jsonb_object"];

/// Gives a document as other text of the same meaning, which the cache doesn't know.
const SPACED: &str = "shakedown_spaced";

impl Reference {
    pub(in crate::check::reference) fn learn_spacing(&self) {
        let spaced = |document: &Value| match document {
            Value::Text(text) => Value::Text([&text[..], b" "].concat()),
            Value::Integer(integer) => Value::text(format!("{integer} ")),
            other => other.clone(),
        };
        self.connection().register_function(SPACED, spaced).expect("a valid function");
    }
}

fn begins(word: &Token, prefix: &str) -> bool {
    word.text.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix))
}

pub(super) fn without_shortcuts(sql: &str) -> String {
    let words = Vec::from_iter(tokens(sql));
    let returning = words.iter().position(|it| it.depth == 0 && it.is("RETURNING"));
    let is_json = |word: &Token| begins(word, "json") || word.is("->");
    let has_edit = words.iter().any(|it| it.is_any(&JSON_EDITS));
    let stored = &words[..returning.unwrap_or(words.len())];
    let mut insertions = match Kind::of(sql) {
        Kind::Write => [as_text(stored), assigned_as_text(stored)].concat(),
        _ => Vec::new(),
    };
    for (place, pair) in
        words.windows(2).enumerate().filter(|(_, it)| is_json(&it[0]) && it[1].is("("))
    {
        let (name, depth, rest) = (&pair[0], pair[1].depth + 1, &words[place + 2..]);
        let inside = &rest[..rest.iter().take_while(|it| it.depth >= depth).count()];
        let shows_bytes = begins(name, "jsonb") && !name.is_any(&TAKING_VALUES)
            || name.is_any(&["json_each", "json_tree"]);
        for (number, argument) in inside.split(|it| it.depth == depth && it.is(",")).enumerate() {
            let (Some(first), Some(last)) = (argument.first(), argument.last()) else { continue };
            let is_document = number == 0 || name.is("jsonb_patch");
            let is_plain =
                || !argument.iter().any(|it| is_json(it) || it.is_any(&["SELECT", "value"]));
            let function = if shows_bytes && is_document && has_edit {
                SPACED
            } else if returning.is_some_and(|it| it < place) && is_plain() {
                IDENTITY
            } else {
                continue;
            };
            insertions
                .extend([(first.start, format!("{function}(")), (last.span().end, ")".to_owned())]);
        }
    }
    with_insertions(sql, insertions)
}

/// What makes plain text of each JSON result that is no argument of another JSON function.
fn as_text(words: &[Token]) -> Vec<(usize, String)> {
    let (mut insertions, mut place) = (Vec::new(), 0);
    while let [word, next, rest @ ..] = &words[place..] {
        let length =
            if next.is("(") { rest.iter().position(|it| it.depth <= next.depth) } else { None };
        let end = length.map_or(next, |length| &rest[length]).span().end;
        place += 1;
        if word.is("->") && matches!(next.kind, TokenKind::String | TokenKind::Number) {
            insertions.push((end, " || ''".to_owned()));
        } else if let Some(length) = length.filter(|_| begins(word, "json")) {
            let name = word.text.to_ascii_lowercase();
            if !["_group_", "_each", "_tree"].iter().any(|it| name.contains(it)) {
                insertions.extend([(word.start, format!("{IDENTITY}(")), (end, ")".to_owned())]);
            }
            place += length + 2;
        }
    }
    insertions
}

/// The same for each value of a SET, which may pass on a column that a JSON function generates.
fn assigned_as_text(words: &[Token]) -> Vec<(usize, String)> {
    let is_outer = |word: &Token, texts: &[&str]| word.depth == 0 && word.is_any(texts);
    let lists = words.split(|it| is_outer(it, &["SET"])).skip(1).map(|rest| {
        let is_end = |at: &usize| {
            is_outer(&rest[*at], &["FROM", "WHERE", "ORDER", "LIMIT", "ON", ";"])
                && !rest[..*at].last().is_some_and(|it| it.is("DISTINCT"))
        };
        &rest[..(0..rest.len()).find(is_end).unwrap_or(rest.len())]
    });
    let assignments = lists.flat_map(|list| list.split(|it| is_outer(it, &[","])));
    let values = assignments.filter_map(|assignment| match assignment {
        [_, equals, value @ ..] if equals.is("=") => value.first().zip(value.last()),
        _ => None,
    });
    let wrap = |(first, last): (&Token, &Token)| {
        [(first.start, format!(" {IDENTITY}(")), (last.span().end, ")".to_owned())]
    };
    values.flat_map(wrap).collect()
}
