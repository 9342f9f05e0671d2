//! Keeps the reference from two habits with windows that other engines needn't share.
//!
//! It works out once more, and first, a window that ORDER BY names, so that no order of the rows
//! reaches the query's other windows. And it slides a sum from frame to frame, so that a real or an
//! infinity that has left the frame still shows. A frame with EXCLUDE is summed anew.

use crate::sql::{Token, tokens};

pub(super) fn without_habits(sql: &str, sums_anew: bool) -> String {
    let words = Vec::from_iter(tokens(sql));
    let mut insertions = Vec::new();
    for (place, word) in words.iter().enumerate() {
        let is_within = |other: &&Token| other.depth >= word.depth;
        let is_own = |other: &&Token| other.depth == word.depth;
        let before = || words[..place].iter().rev().take_while(is_within);
        let after = || words[place..].iter().take_while(is_within);
        if word.is("ORDER") {
            let mut terms = after().take_while(|it| !it.is("LIMIT") && !it.is(";"));
            if let Some(first) = before().last().filter(|it| it.is_any(&["SELECT", "WITH"]))
                && before().filter(is_own).filter(|it| it.is("OVER")).count() > 1
                && terms.all(|it| it.is(",") || it.text.starts_with(char::is_alphanumeric))
            {
                insertions.extend([(first.start, "SELECT * FROM ("), (word.start, ") ")]);
            }
        } else if sums_anew
            && word.depth > 0
            && word.is_any(&["ROWS", "RANGE", "GROUPS"])
            && let Some(last) =
                after().last().filter(|it| it.is_any(&["ROW", "PRECEDING", "FOLLOWING"]))
            && !after().filter(is_own).any(|it| it.is("EXCLUDE"))
        {
            insertions.push((last.span().end, " EXCLUDE NO OTHERS"));
        }
    }
    insertions.sort_unstable();
    let mut text = sql.to_owned();
    insertions.iter().rev().for_each(|(place, words)| text.insert_str(*place, words));
    text
}
