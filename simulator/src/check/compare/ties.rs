//! Differences between two results that come of an order which the reference can't be made to try.

use crate::allowance::Allowance;
use crate::sql::{Token, tokens};
use crate::value::{Row, Value};

/// How far apart two sums of the same reals may be, as a share of their size.
const ROUNDING: f64 = 1e-12;

/// Whether the rows differ only as 1 and 1.0 do, which no ORDER BY on them tells apart.
pub(super) fn are_tied(expected: &[Row], found: &[Row]) -> bool {
    all_pairs(expected, found, |one, other| {
        one.as_str().is_none() && one.folded() == other.folded()
    })
}

/// The allowance that covers the difference, if the order of a query's groups or of its joins' loops does.
pub(super) fn by_order_of_loops(sql: &str, expected: &[Row], found: &[Row]) -> Option<Allowance> {
    let words = Vec::from_iter(tokens(sql));
    let has = |names: &[&str]| words.iter().any(|word| names.iter().any(|it| word.is(it)));
    let sorted = |rows: &[Row], form: fn(&Value) -> Value| {
        let mut rows = Vec::<Row>::from_iter(rows.iter().map(|row| row.iter().map(form).collect()));
        rows.sort_unstable();
        rows
    };
    let [plain, folded] =
        [Value::clone, Value::folded].map(|it| [expected, found].map(|rows| sorted(rows, it)));
    let is_close = |one: &Value, other: &Value| match (one, other) {
        (Value::Real(one), Value::Real(other)) => {
            one.is_finite() && (one - other).abs() <= one.abs() * ROUNDING
        }
        // In one order only, a sum may overflow towards the other infinity, and be no number.
        (Value::Real(real), Value::Null) | (Value::Null, Value::Real(real)) => real.is_infinite(),
        _ => false,
    };
    let has_join = || has(&["JOIN"]) || is_followed(&words, "FROM", |it| it.is(","));
    if plain[0] == plain[1] || expected.len() != found.len() {
        None
    } else if folded[0] == folded[1] && is_followed(&words, "DISTINCT", |it| it.is("GROUP")) {
        Some(Allowance::EqualValue)
    } else {
        let is_rounded = all_pairs(&plain[0], &plain[1], is_close);
        (is_rounded && has(&["avg", "sum", "total"]) && has_join()).then_some(Allowance::RowOrder)
    }
}

/// Whether each value is the same as its counterpart, or else alike.
fn all_pairs(one: &[Row], other: &[Row], are_alike: impl Fn(&Value, &Value) -> bool) -> bool {
    one.iter().flatten().zip(other.iter().flatten()).all(|(a, b)| a == b || are_alike(a, b))
}

/// Whether such a word follows the keyword somewhere, within the same parentheses.
fn is_followed(words: &[Token], keyword: &str, is_sought: impl Fn(&Token) -> bool) -> bool {
    (0..words.len()).filter(|&at| words[at].is(keyword)).any(|at| {
        let mut own = words[at..].iter().take_while(|it| it.depth >= words[at].depth);
        own.any(|it| it.depth == words[at].depth && is_sought(it))
    })
}
