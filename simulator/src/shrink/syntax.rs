//! SQL as nested lists of tokens: enough structure to cut a statement, and no grammar.
//! Whether the result is still SQL is for SQLite's parser to say.

use std::ops::Range;

use crate::diagnosis::is_bad_syntax;
use crate::sql::{Kind, Token, TokenKind, statement_count, tokens};
use crate::target::{Connection, Sqlite, take_turn};

/// A token, or a pair of parentheses with all that is inside. Its `start` is in the whole statement.
pub(super) type Item<'a> = Token<'a>;

/// The items of `sql` that stand in no parentheses.
pub(super) fn items(sql: &str) -> Vec<Item<'_>> {
    let mut items: Vec<Item> = Vec::new();
    for token in tokens(sql).filter(|token| token.depth == 0) {
        match items.last_mut() {
            Some(open) if open.is("(") && token.is(")") => {
                open.text = &sql[open.start..token.span().end];
            }
            _ => items.push(token),
        }
    }
    items
}

pub(super) fn is_group(item: &Item) -> bool {
    item.kind == TokenKind::Symbol && item.text.starts_with('(') && item.text.ends_with(')')
}

/// The items inside a pair of parentheses. A token has none.
pub(super) fn inside<'a>(item: &Item<'a>) -> Vec<Item<'a>> {
    let text = if is_group(item) { &item.text[1..item.text.len() - 1] } else { "" };
    let placed = |inner: Item<'a>| Item { start: item.start + 1 + inner.start, ..inner };
    items(text).into_iter().map(placed).collect()
}

/// The parts between the commas inside a pair of parentheses. None is empty.
pub(super) fn elements<'a>(group: &Item<'a>) -> Vec<Vec<Item<'a>>> {
    let items = inside(group);
    items.split(|item| item.is(",")).filter(|part| !part.is_empty()).map(Vec::from).collect()
}

/// Where a run of items stands.
pub(super) fn span(run: &[Item]) -> Range<usize> {
    run.first().map_or(0, |first| first.start)..run.last().map_or(0, |last| last.span().end)
}

/// Where an element of a list stands together with one of its commas, unless it is the only one.
pub(super) fn element_with_comma(list: &[Item], position: usize) -> Option<Range<usize>> {
    let elements: Vec<_> = list.split(|item| item.is(",")).map(span).collect();
    let own = elements.get(position).filter(|_| !elements.iter().any(Range::is_empty))?;
    match position.checked_sub(1) {
        Some(before) => Some(elements[before].end..own.end),
        None => Some(own.start..elements.get(1)?.start),
    }
}

/// Whether the token can be this name.
pub(super) fn is_name(token: &Token, name: &str) -> bool {
    match token.kind {
        TokenKind::Word => token.text.eq_ignore_ascii_case(name),
        TokenKind::QuotedName => token.unquoted().eq_ignore_ascii_case(name),
        _ => false,
    }
}

pub(super) fn mentions(sql: &str, name: &str) -> bool {
    tokens(sql).any(|token| is_name(&token, name))
}

/// `sql` with other text in one place, and with the spaces that a person would leave there.
pub(super) fn splice(sql: &str, place: Range<usize>, text: &str) -> String {
    let (mut left, mut right) = (&sql[..place.start], &sql[place.end..]);
    if text.is_empty() && (left.is_empty() || left.ends_with('(')) {
        right = right.trim_start();
    } else if text.is_empty() && (right.is_empty() || right.starts_with([' ', ')', ','])) {
        left = left.trim_end_matches(' ');
    }
    let could_join = |character: char| character.is_alphanumeric() || "_'\"-".contains(character);
    let mut result = left.to_owned();
    for part in [text, right] {
        if result.ends_with(could_join) && part.starts_with(could_join) {
            result.push(' ');
        }
        result += part;
    }
    result
}

/// `sql` without comments, odd spaces, or quotes around short names.
pub(super) fn plainly(sql: &str) -> String {
    let (mut text, mut end) = (String::new(), 0);
    for token in tokens(sql) {
        let name = token.unquoted();
        let is_plain = token.kind == TokenKind::QuotedName
            && name.len() <= 2
            && name.chars().all(char::is_alphanumeric);
        let has_space =
            std::mem::replace(&mut end, token.span().end) < token.start && !text.is_empty();
        let word = if is_plain { &name } else { token.text };
        text = splice(
            &text,
            text.len()..text.len(),
            &if has_space { format!(" {word}") } else { word.to_owned() },
        );
    }
    text
}

/// `sql` with other text in place of each token that is picked.
pub(super) fn replace_tokens(sql: &str, is_picked: impl Fn(&Token) -> bool, text: &str) -> String {
    let picked: Vec<Token> = tokens(sql).filter(is_picked).collect();
    picked.iter().rev().fold(sql.to_owned(), |sql, token| splice(&sql, token.span(), text))
}

/// Whether SQLite's parser takes `sql` as one statement. The tables that it names needn't exist.
///
/// This spares the run of most cuts, and keeps a step whose content doesn't matter from ending as
/// a scrap of text.
pub(super) fn parses(sql: &str) -> bool {
    if statement_count(sql) != 1 {
        return false;
    }
    // A pragma can act as it is compiled.
    if matches!(Kind::of(sql), Kind::Pragma | Kind::Physical) {
        return true;
    }
    has_valid_syntax(sql) && has_valid_body(sql)
}

fn has_valid_syntax(sql: &str) -> bool {
    let _turn = take_turn();
    let Ok(parser) = Sqlite::bundled().in_memory() else { return true };
    !parser.prepare(sql).is_err_and(|error| is_bad_syntax(&error))
}

/// SQLite doesn't get as far as a trigger's body when the table is missing.
fn has_valid_body(sql: &str) -> bool {
    let items = items(sql);
    let begin = items.iter().position(|item| item.is("BEGIN")).filter(|_| items[0].is("CREATE"));
    match begin.map(|begin| &items[begin + 1..]) {
        Some([body @ .., semicolon, end]) if semicolon.is(";") && end.is("END") => {
            let mut statements = body.split(|item| item.is(";"));
            statements.all(|it| !it.is_empty() && has_valid_syntax(&sql[span(it)]))
        }
        Some(_) => false,
        None => true,
    }
}
