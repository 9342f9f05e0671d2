//! The terms of GROUP BY that name a result column by its number.

use super::{Token, tokens};

const ENDS: &[&str] = &["HAVING", "WINDOW", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT", ";"];

pub(crate) struct GroupNumber<'a> {
    pub term: Token<'a>,
    /// The words of that column, outside any parentheses, if the SELECT has it.
    pub column: Option<Vec<Token<'a>>>,
}

/// Those of each SELECT in the SQL, unless a star hides its columns.
pub(crate) fn group_numbers(sql: &str) -> Vec<GroupNumber<'_>> {
    let (words, mut found) = (Vec::from_iter(tokens(sql)), Vec::new());
    for (at, select) in words.iter().enumerate().filter(|(_, it)| it.is("SELECT")) {
        let own = words[at + 1..].iter().take_while(|it| it.depth >= select.depth);
        let own = own.filter(|it| it.depth == select.depth).take_while(|it| !it.is_any(ENDS));
        let own = Vec::from_iter(own.skip_while(|it| it.is_any(&["DISTINCT", "ALL"])).copied());
        let Some(group) = own.iter().position(|it| it.is("GROUP")) else { continue };
        let list =
            own[..group].split(|it| it.is_any(&["FROM", "WHERE"])).next().unwrap_or_default();
        let columns = Vec::from_iter(list.split(|it| it.is(",")));
        if columns.iter().any(|column| column.last().is_some_and(|it| it.is("*"))) {
            continue;
        }
        for term in own[group..].split(|it| it.is_any(&["BY", ","])) {
            if let &[term] = term
                && let Ok(number) = term.text.parse::<u16>()
            {
                let column = usize::from(number).checked_sub(1).and_then(|it| columns.get(it));
                found.push(GroupNumber { term, column: column.map(|it| it.to_vec()) });
            }
        }
    }
    found
}
