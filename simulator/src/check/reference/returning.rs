//! Keeps the reference from a bug of its own: RETURNING turns a whole number from a REAL column into
//! an integer, if an expression such as CASE passes it on. The value is right until SQLite stores the
//! row, so each such expression is handed to a function that gives its argument back, as a true real.

use std::ops::Range;

use super::{Answer, Reference};
use crate::sql::{Token, TokenKind, tokens_if_with};
use crate::value::Value;

pub(super) const IDENTITY: &str = "shakedown_identity";

/// A column of the result, and where its expression stands in the text.
type Term = (usize, Range<usize>);

impl Reference {
    pub(super) fn learn_identity(&self) {
        self.connection().register_function(IDENTITY, Value::clone).expect("a valid function");
    }

    pub(super) fn answer_with_reals(&self, sql: &str, params: &[Value]) -> Answer {
        let Some((columns, computed)) = self.computed_terms(sql) else {
            return self.answer(sql, params);
        };
        let mut text = sql.to_owned();
        for (_, span) in computed.iter().rev() {
            text.replace_range(span.clone(), &format!(" {IDENTITY}({})", &sql[span.clone()]));
        }
        // The function makes the expression deeper, perhaps too deep.
        let mut answer =
            self.answer(if self.refusal(&text).is_some() { sql } else { &text }, params);
        answer.result.columns = columns;
        answer.computed = computed.into_iter().map(|(column, _)| column).collect();
        answer
    }

    /// By itself, a name in double quotes would be taken for text.
    fn is_constant(&self, words: &[Token], expression: &str) -> bool {
        words.iter().all(|it| it.kind != TokenKind::QuotedName)
            && self.refusal(&format!("SELECT {expression}")).is_none()
    }

    /// The names of the RETURNING clause's columns, and those that are computed.
    fn computed_terms(&self, sql: &str) -> Option<(Vec<String>, Vec<Term>)> {
        let is_word = |word: &Token, text| word.depth == 0 && word.is(text);
        let clause =
            tokens_if_with(sql, "RETURNING").skip_while(|word| !is_word(word, "RETURNING")).skip(1);
        let words = Vec::from_iter(clause.take_while(|word| !is_word(word, ";")));
        let terms = Vec::from_iter(words.split(|word| is_word(word, ",")));
        let is_star = |term: &[Token]| matches!(term, [star] if star.is("*"));
        if terms.iter().all(|term| term.len() <= 1) {
            return None;
        }
        let names = self.connection().prepare(sql).ok()?.column_names();
        let stars = terms.iter().filter(|term| is_star(term)).count();
        let star_width = (names.len() + stars).checked_sub(terms.len())?.checked_div(stars);
        let (mut column, mut computed) = (0, Vec::new());
        for term in terms {
            let is_alias = |word: &Token| names.get(column) == Some(&word.unquoted());
            let expression = match term {
                [rest @ .., keyword, _] if is_word(keyword, "AS") => rest,
                [rest @ .., last] if !rest.is_empty() && is_alias(last) => rest,
                all => all,
            };
            if let [first, .., last] = expression
                && !last.is(".")
                // A subquery keeps its real by its affinity, which the function would hide.
                && !(first.is("(") && ["SELECT", "VALUES", "WITH"].iter().any(|it| expression[1].is(it)))
                // A constant passes nothing on, and SQLite may evaluate it though no row is written.
                && !self.is_constant(expression, &sql[first.start..last.span().end])
            {
                computed.push((column, first.start..last.span().end));
            }
            column += star_width.filter(|_| is_star(term)).unwrap_or(1);
        }
        Some((names, computed))
    }
}
