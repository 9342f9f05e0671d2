//! The plainly safe forms of a query: `SELECT list FROM table [WHERE …] [ORDER BY key [LIMIT …]]`.

use super::table::Table;
use super::{Prover, before, has_any, position};
use crate::sql::{Token, TokenKind};

/// What may make a query fail at one row, and so not at all if it stops before that row.
const FALLIBLE: [&str; 5] = ["abs", "zeroblob", "unistr", "like", "escape"];
/// What makes a condition more than a test of one row.
const BEYOND_ONE_ROW: [&str; 10] =
    ["SELECT", "GROUP", "HAVING", "LIMIT", "ON", "count", "sum", "avg", "total", "group_concat"];

struct Select<'w> {
    list: &'w [Token<'w>],
    table: Table<'w>,
    /// Empty, or from WHERE on.
    filter: &'w [Token<'w>],
    /// Empty, or from ORDER on.
    order: &'w [Token<'w>],
}

impl Select<'_> {
    /// Whether the list has only names and literals, and so neither an alias nor an aggregate.
    fn has_plain_list(&self) -> bool {
        let is_plain = |item: &[Token]| matches!(item, [word] if word.kind != TokenKind::Symbol);
        self.list.split(|word| word.is(",")).all(is_plain)
    }

    fn has_fixed_rows(&self) -> bool {
        let is_ordered = match self.order {
            [_, _, key, rest @ ..] if self.table.is_key(key) => {
                matches!(before(rest, "LIMIT"), [] | [_]) && !has_any(rest, &["SELECT", "ON"])
            }
            _ => false,
        };
        let is_one_row = self.order.is_empty() && self.table.is_named_by_key(self.filter);
        self.is_exact_aggregate() || (self.has_plain_list() && (is_ordered || is_one_row))
    }

    fn is_exact_aggregate(&self) -> bool {
        let [function, open, argument, _] = self.list else { return false };
        let is_extreme = (function.is("min") || function.is("max")) && self.table.is_key(argument);
        open.is("(") && self.order.is_empty() && (is_extreme || function.is("count"))
    }
}

impl Prover<'_> {
    fn select<'w>(&'w self, words: &'w [Token<'w>]) -> Option<Select<'w>> {
        let from = position(words, "FROM")?;
        let (name, clauses) = words[from + 1..].split_first()?;
        let (filter, order) = clauses.split_at(before(clauses, "ORDER").len());
        let is_understood = words[0].is("SELECT")
            && filter.first().is_none_or(|first| first.is("WHERE"))
            && !has_any(filter, &BEYOND_ONE_ROW);
        let select = Select { list: &words[1..from], table: self.table(name)?, filter, order };
        is_understood.then_some(select)
    }

    /// Whether the query gives the same rows in the same order, however it scans.
    pub(super) fn is_fixed_select(&self, words: &[Token]) -> bool {
        self.select(words).is_some_and(|select| select.has_fixed_rows())
    }

    /// `lead` is all that comes before the subquery's parenthesis.
    pub(super) fn is_safe_subquery(&self, lead: &[Token], words: &[Token]) -> bool {
        let Some(select) = self.select(words) else { return false };
        let is_test = lead.last().is_some_and(|word| word.is("EXISTS") || word.is("IN"));
        let takes_any_order = is_test && select.has_plain_list() && select.order.is_empty();
        !has_any(words, &FALLIBLE) && (takes_any_order || select.has_fixed_rows())
    }
}
