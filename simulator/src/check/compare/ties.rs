//! Differences between two results that come of an order which the reference can't be made to try.
//!
//! - 1 and 1.0 in each other's places under an ORDER BY.
//! - Which of equal groups a DISTINCT or a compound keeps.
//! - A sum over a join that is rounded otherwise, by up to 1e-12 of its size, or is NULL for an
//!   infinity.
//!
//! Under an ORDER BY, the last two let only rows that are alike there change places.

use std::collections::BTreeSet;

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
pub(super) fn by_order_of_loops(
    sql: &str,
    is_ordered: bool,
    expected: &[Row],
    found: &[Row],
) -> Option<Allowance> {
    let words = Vec::from_iter(tokens(sql));
    let has = |names: &[&str]| words.iter().any(|word| word.is_any(names));
    let keeps_a_group =
        is_followed(&words, "DISTINCT", |it| it.is("GROUP")) || has_groups_in_set(&words);
    let sums_a_join = has(&["avg", "sum", "total"])
        && (has(&["JOIN"]) || is_followed(&words, "FROM", |it| it.is(",")));
    if !(keeps_a_group || sums_a_join) || expected.len() != found.len() {
        return None;
    }
    let sorted = |form: fn(&Value) -> Value| {
        [expected, found].map(|rows| {
            let mut rows =
                Vec::<Row>::from_iter(rows.iter().map(|it| it.iter().map(form).collect()));
            rows.sort_unstable();
            rows
        })
    };
    let plain = sorted(Value::clone);
    let (allowance, are_alike): (_, fn(&Value, &Value) -> bool) = if plain[0] == plain[1] {
        return None;
    } else if keeps_a_group && matches!(sorted(Value::folded), [one, other] if one == other) {
        (Allowance::EqualValue, |one, other| one.folded() == other.folded())
    } else if sums_a_join && all_pairs(&plain[0], &plain[1], is_same_sum) {
        (Allowance::RowOrder, is_same_sum)
    } else {
        return None;
    };
    // Under ORDER BY, only rows that are alike where the results differ can have changed places.
    let differences = plain[0].iter().zip(&plain[1]).flat_map(|(a, b)| a.iter().zip(b).enumerate());
    let differences = Vec::from_iter(differences.filter(|(_, (one, other))| one != other));
    let moves_far =
        differences.iter().any(|(_, (one, other))| **one == Value::Null || **other == Value::Null);
    let columns = BTreeSet::from_iter(differences.iter().map(|(column, _)| *column));
    let is_in_place = |(one, other): (&Row, &Row)| {
        columns.iter().any(|&it| one[it] == other[it] || are_alike(&one[it], &other[it]))
    };
    (!is_ordered || moves_far || expected.iter().zip(found).all(is_in_place)).then_some(allowance)
}

fn is_same_sum(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Real(one), Value::Real(other)) => {
            one.is_finite() && (one - other).abs() <= one.abs() * ROUNDING
        }
        // In one order only, a sum may overflow towards the other infinity, and be no number.
        (Value::Real(real), Value::Null) | (Value::Null, Value::Real(real)) => real.is_infinite(),
        _ => false,
    }
}

/// Whether each value is the same as its counterpart, or else alike.
fn all_pairs(one: &[Row], other: &[Row], are_alike: impl Fn(&Value, &Value) -> bool) -> bool {
    one.iter().flatten().zip(other.iter().flatten()).all(|(a, b)| a == b || are_alike(a, b))
}

/// Whether a compound that drops duplicates has an arm with GROUP BY.
fn has_groups_in_set(words: &[Token]) -> bool {
    let has = |test: fn(&[Token]) -> bool| words.windows(2).any(|it| it[0].depth == 0 && test(it));
    has(|it| it[0].is("GROUP"))
        && has(|it| it[0].is_any(&["UNION", "EXCEPT", "INTERSECT"]) && !it[1].is("ALL"))
}

/// Whether such a word follows the keyword somewhere, within the same parentheses.
fn is_followed(words: &[Token], keyword: &str, is_sought: impl Fn(&Token) -> bool) -> bool {
    (0..words.len()).filter(|&at| words[at].is(keyword)).any(|at| {
        let mut own = words[at..].iter().take_while(|it| it.depth >= words[at].depth);
        own.any(|it| it.depth == words[at].depth && is_sought(it))
    })
}
