//! Lets the reference's windows see their rows as another engine's may.
//!
//! A window keeps its peers in the order in which they come, and they may come from a GROUP BY or from
//! another window, which no order of a table's rows changes. SQLite stacks windows in the order of
//! their calls, the first on top. So a call that is followed by one with a window in random order
//! gets its rows shuffled. The first call is worked out at the bottom instead if ORDER BY names it, as
//! it does in a compound, so one more goes before it. But only the top window keeps the JSON subtype.
//! With a constant for an order, the last call gets the rows as they come, in a compound too.
//!
//! SQLite also slides a sum from frame to frame, so that a real or an infinity that has left the frame
//! still shows. A frame with EXCLUDE is summed anew. And below a window it reads GROUP BY twice, so
//! that the integer which a column's number stood for is taken for a column's number in its turn.

use super::subqueries::with_insertions;
use crate::sql::{Token, TokenKind, group_numbers, tokens};

/// The windows that are put between the statement's own sort their rows by `key`.
pub(super) fn with_windows_between(sql: &str, key: &str) -> String {
    let words = Vec::from_iter(tokens(sql));
    let calls = words.iter().enumerate().filter(|(_, it)| it.is("OVER")).map(|(place, over)| {
        let is_of_call =
            |word: &&Token| word.depth > over.depth || word.is_any(&["(", ")", "FILTER"]);
        (place, words[..place].iter().rev().find(|it| !is_of_call(it)))
    });
    let is_json = |name: &Token| name.text.to_ascii_lowercase().starts_with("json");
    let before = match calls.clone().any(|(_, name)| name.is_some_and(is_json)) {
        true => String::new(),
        false => format!("WHEN 0 THEN count() OVER (ORDER BY {key})"),
    };
    let mut insertions = Vec::new();
    for (place, name) in calls {
        let is_inside = |word: &&Token| word.depth > words[place].depth;
        let last = match &words[place + 1..] {
            [open, rest @ ..] if open.is("(") => rest.iter().find(|it| !is_inside(it)),
            rest => rest.first(),
        };
        if let (Some(name), Some(last)) = (name, last) {
            let shuffle = format!(" ELSE count() OVER (ORDER BY {key}, {place}.5) END ");
            insertions.extend([
                (name.start, format!(" CASE {before} WHEN 1 THEN ")),
                (last.span().end, shuffle),
            ]);
        }
    }
    with_insertions(sql, insertions)
}

pub(super) fn with_sums_made_anew(sql: &str) -> String {
    let words = Vec::from_iter(tokens(sql));
    let is_unit = |word: &Token| word.depth > 0 && word.is_any(&["ROWS", "RANGE", "GROUPS"]);
    let ends = (0..words.len()).filter(|&place| is_unit(&words[place])).filter_map(|place| {
        let frame =
            Vec::from_iter(words[place..].iter().take_while(|it| it.depth >= words[place].depth));
        let last = frame.last().filter(|it| it.is_any(&["ROW", "PRECEDING", "FOLLOWING"]))?;
        frame
            .iter()
            .all(|it| !it.is("EXCLUDE"))
            .then(|| (last.span().end, " EXCLUDE NO OTHERS".to_owned()))
    });
    with_insertions(sql, ends.collect())
}

/// The SQL with NULL made of each term of GROUP BY that stands for a number. Both give one group.
pub(super) fn with_constant_groups_spelled(sql: &str) -> String {
    let is_number = |column: &[Token]| {
        let signs = column.iter().take_while(|it| it.is_any(&["+", "-"])).count();
        match &column[signs..] {
            [first] | [first, _] => first.kind == TokenKind::Number,
            [first, word, _] => first.kind == TokenKind::Number && word.is_any(&["AS", "COLLATE"]),
            _ => false,
        }
    };
    let terms =
        group_numbers(sql).into_iter().filter(|it| it.column.as_deref().is_some_and(is_number));
    with_insertions(sql, terms.map(|it| (it.term.span().end, " + NULL".to_owned())).collect())
}
