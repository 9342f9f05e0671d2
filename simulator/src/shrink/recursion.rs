//! Keeps edits away from what ends a recursive query. Without its WHERE, or with a step of 0, it
//! would run for ever, on the target and on the reference.

use std::collections::BTreeSet;

use super::parts::statements;
use super::syntax::{self, Item};
use crate::case::Case;
use crate::sql::{TokenKind, tokens};

/// The text on which the end of each recursive query depends. An edit may remove one, and no more.
pub(super) fn recursions(case: &Case) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (_, sql) in statements(case).filter(|(_, sql)| tokens(sql).any(|token| token.is("WITH"))) {
        let mut levels = vec![syntax::items(sql)];
        while let Some(level) = levels.pop() {
            for body in (0..level.len()).filter_map(|index| recursive_body(&level[..=index])) {
                let ends_itself = tokens(body).any(|it| it.is("WHERE") || it.is("LIMIT"));
                found.insert(without_upper_bounds(if ends_itself { body } else { sql }));
            }
            levels.extend(level.iter().filter(|item| syntax::is_group(item)).map(syntax::inside));
        }
    }
    found
}

/// The body, if these items end in `name (columns) AS (body)` and the body reads that name.
fn recursive_body<'a>(items: &[Item<'a>]) -> Option<&'a str> {
    let (body, before) = items.split_last().filter(|(body, _)| syntax::is_group(body))?;
    let is_hint = |item: &&Item| item.is("MATERIALIZED") || item.is("NOT");
    let mut before = before.iter().rev().skip_while(is_hint);
    before.next().filter(|word| word.is("AS"))?;
    let name = before.find(|item| !syntax::is_group(item))?;
    syntax::mentions(body.text, &name.unquoted()).then_some(body.text)
}

/// Lowering the number in `i < 50` only ends a recursion sooner, so it is left free.
fn without_upper_bounds(sql: &str) -> String {
    let (mut words, mut is_bound) = (Vec::new(), false);
    for token in tokens(sql) {
        words.push(if is_bound && token.kind == TokenKind::Number { "N" } else { token.text });
        is_bound = token.is("<") || token.is("<=");
    }
    words.join(" ")
}
