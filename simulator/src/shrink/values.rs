//! Simpler values: literals, parameters and numbers.

use std::collections::BTreeMap;

use super::parts::parameters;
use super::search::Search;
use super::{sql_mut, syntax};
use crate::case::{Action, Case, Step, inline_parameters};
use crate::sql::{Kind, Token, TokenKind, tokens};
use crate::value::Value;

fn with_parameters(step: &Step, values: Vec<Value>) -> Step {
    let mut step = step.clone();
    if let Action::Sql { params, .. } | Action::Fetch { params, .. } = &mut step.action {
        *params = values;
    }
    step
}

/// Puts parameters into the text of their statement.
pub(super) fn inline(search: &mut Search) {
    search.replace_steps(|case, index| {
        let step = &case.steps[index];
        let Action::Sql { sql, params } = &step.action else { return Vec::new() };
        let action = Action::Sql { sql: inline_parameters(sql, params), params: Vec::new() };
        vec![Step { action, ..step.clone() }]
    });
}

/// Simplifies the parameters that have to stay, and the literals that have to stay equal.
pub(super) fn simplify(search: &mut Search) {
    search.replace_steps(|case, index| {
        let step = &case.steps[index];
        let params = parameters(step);
        let mut lists: Vec<Vec<Value>> = (0..params.len()).map(|it| params[..it].into()).collect();
        for (position, value) in params.iter().enumerate() {
            let list =
                |simpler| [&params[..position], &[simpler], &params[position + 1..]].concat();
            lists.extend(simpler_values(value).into_iter().map(list));
        }
        lists.into_iter().map(|list| with_parameters(step, list)).collect()
    });
    search.sweep(repeated_literals, |search, (old, new)| {
        search.edit(|case| {
            for sql in case.steps.iter_mut().filter_map(sql_mut).filter(|sql| has_values(sql)) {
                *sql = syntax::replace_tokens(sql, |token| token.text == old, &new);
            }
        })
    });
}

/// A pragma's argument is a setting, and is never lowered.
fn has_values(sql: &str) -> bool {
    !matches!(Kind::of(sql), Kind::Pragma | Kind::Physical)
}

/// Each literal that stands in several places, with each of its simpler forms.
fn repeated_literals(case: &Case) -> Vec<(String, String)> {
    let statements = case.steps.iter().filter_map(|step| step.action.sql());
    let mut uses: BTreeMap<&str, Vec<Token>> = BTreeMap::new();
    for token in statements.filter(|sql| has_values(sql)).flat_map(tokens) {
        uses.entry(token.text).or_default().push(token);
    }
    uses.retain(|_, uses| uses.len() > 1 && uses[0].kind != TokenKind::Word);
    let simpler = |(old, uses): (&str, Vec<Token>)| {
        let old = old.to_owned();
        simpler_literals(&uses[0]).into_iter().map(move |new| (old.clone(), new))
    };
    uses.into_iter().flat_map(simpler).collect()
}

fn simpler_values(value: &Value) -> Vec<Value> {
    let mut values = vec![Value::Integer(0), Value::Integer(1)];
    let prefixes = |bytes: &[u8], kind: fn(Vec<u8>) -> Value| -> Vec<Value> {
        let lengths = lower_numbers(bytes.len() as u64).into_iter();
        lengths.map(|length| kind(bytes[..length as usize].to_vec())).collect()
    };
    match value {
        Value::Text(bytes) => values.extend(prefixes(bytes, Value::Text)),
        Value::Blob(bytes) => values.extend(prefixes(bytes, Value::Blob)),
        Value::Integer(integer) => {
            let lower = lower_numbers(integer.unsigned_abs()).into_iter();
            values.extend(lower.map(|lower| Value::Integer(lower as i64 * integer.signum())));
        }
        Value::Null | Value::Real(_) => {}
    }
    values
}

/// What might do in place of a literal. A long one often matters only by its length.
pub(super) fn simpler_literals(token: &Token) -> Vec<String> {
    let mut literals = Vec::from(["0", "1", "2"].map(str::to_owned));
    match token.kind {
        TokenKind::Number => {
            let whole = token.text.split(['.', 'e', 'E']).next().and_then(|it| it.parse().ok());
            literals.extend(lower_numbers(whole.unwrap_or(0)).iter().skip(3).map(u64::to_string));
        }
        TokenKind::String => {
            let text = token.unquoted();
            let half: String = text.chars().take(text.chars().count() / 2).collect();
            literals.extend(["", "a", "b", &half].map(|text| Value::text(text).to_string()));
            literals.push(format!("zeroblob({})", text.len()));
            literals.push(format!("hex(zeroblob({}))", text.len().div_ceil(2)));
        }
        TokenKind::Blob => {
            let digits = token.text[2..].trim_end_matches('\'');
            let half = digits.get(..digits.len() / 4 * 2).unwrap_or_default();
            literals.push(format!("x'{half}'"));
            literals.push(format!("zeroblob({})", digits.len() / 2));
        }
        _ if token.is("NULL") => {}
        _ => literals.clear(),
    }
    literals.retain(|literal| (literal.len(), literal.as_str()) < (token.text.len(), token.text));
    literals
}

/// Round numbers below `number`, in rising order: a few tiny ones, and a few that come ever closer.
pub(super) fn lower_numbers(number: u64) -> Vec<u64> {
    let rounded = |number: u64| {
        let unit = 10u64.pow(number.checked_ilog10().unwrap_or(0));
        number / unit * unit
    };
    let near = [number / 100, number / 10, number / 2, number.saturating_sub(1)].map(rounded);
    let mut numbers: Vec<u64> = [0, 1, 2, 3].into_iter().chain(near).collect();
    numbers.retain(|&lower| lower < number);
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}
