//! Literals, parameters and type names.

use super::Parser;
use crate::limits::MAX_PARAMETERS;
use crate::sql::ast::ExprKind;
use crate::sql::keyword::Keyword;
use crate::sql::lexer::{self, Kind};
use crate::value::number::parse_prefix;
use crate::{Error, Result, Value};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Gives each parameter of a statement its number.
#[derive(Default)]
pub(super) struct Parameters<'a> {
    names: Vec<Option<String>>,
    /// `None` until one has a name.
    numbers: Option<BTreeMap<&'a str, usize>>,
}

impl<'a> Parameters<'a> {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn into_names(self) -> Vec<Option<String>> {
        self.names
    }

    fn number(&mut self, text: &'a str) -> Result<usize> {
        let next = self.names.len() + 1;
        let number = match text.strip_prefix('?') {
            Some("") => next,
            Some(digits) => (digits.parse().ok())
                .filter(|number| (1..=MAX_PARAMETERS).contains(number))
                .ok_or_else(|| {
                    Error::sql(format!("variable number must be between ?1 and ?{MAX_PARAMETERS}"))
                })?,
            None => *self.numbers.get_or_insert_default().entry(text).or_insert(next),
        };
        if number > MAX_PARAMETERS {
            return Err(Error::sql("too many SQL variables"));
        }
        for _ in next..=number {
            self.names.push(None);
        }
        if text != "?" {
            self.names[number - 1].get_or_insert_with(|| text.to_owned());
        }
        Ok(number)
    }
}

impl Parser<'_> {
    pub(super) fn parameter(&mut self) -> Result<usize> {
        let text = self.text_of(self.token);
        if let [b'#', b'0'..=b'9', ..] = text.as_bytes() {
            return Err(self.unexpected());
        }
        self.advance();
        self.parameters.number(text)
    }

    pub(super) fn literal(&mut self) -> Result<ExprKind> {
        let text = self.text_of(self.token);
        let value = match self.token.kind {
            Kind::Keyword(Keyword::Null) => Value::Null,
            Kind::String => Value::Text(lexer::unquote(text).into_bytes()),
            Kind::Blob => Value::Blob(decode_hex(&text[2..text.len() - 1])),
            Kind::Integer => match text.parse() {
                Ok(plain) => Value::Integer(plain),
                Err(_) => {
                    self.advance();
                    return Ok(integer(&without_separators(text)));
                }
            },
            Kind::Real => real(&without_separators(text)),
            _ => return Err(self.unexpected()),
        };
        self.advance();
        Ok(ExprKind::Literal(value))
    }

    /// Words and an optional size, as in `UNSIGNED DECIMAL(10, 2)`. It may be empty.
    pub(super) fn type_name(&mut self) -> Result<String> {
        let start = self.token.start;
        while self.at_plain_name() && !self.at_generated_clause() {
            self.advance();
        }
        if self.token.start == start {
            return Ok(String::new());
        }
        if self.eat(Kind::LeftParen) {
            self.signed_number()?;
            if self.eat(Kind::Comma) {
                self.signed_number()?;
            }
            self.expect(Kind::RightParen)?;
        }
        Ok(lexer::unquote(self.span_from(start).text(self.text)))
    }

    fn at_generated_clause(&self) -> bool {
        self.at(Keyword::Generated)
            && self.peek(1) == Keyword::Always.into()
            && self.peek(2) == Keyword::As.into()
    }

    /// A number's text, with its minus sign if it has one.
    pub(super) fn signed_number(&mut self) -> Result<String> {
        let sign = if !self.eat(Kind::Plus) && self.eat(Kind::Minus) { "-" } else { "" };
        let text = self.text_of(self.token);
        if !matches!(self.token.kind, Kind::Integer | Kind::Real) || text.contains('_') {
            return Err(self.unexpected());
        }
        self.advance();
        Ok(format!("{sign}{text}"))
    }
}

#[inline(never)]
fn without_separators(number: &str) -> Cow<'_, str> {
    if number.as_bytes().contains(&b'_') { number.replace('_', "").into() } else { number.into() }
}

#[inline(never)]
fn integer(text: &str) -> ExprKind {
    if let [b'0', b'x' | b'X', ..] = text.as_bytes() {
        return match u64::from_str_radix(&text[2..], 16) {
            Ok(bits) => ExprKind::Literal(Value::Integer(bits.cast_signed())),
            Err(_) => ExprKind::OversizedHex(text.to_owned()),
        };
    }
    ExprKind::Literal(text.parse().map_or_else(|_| real(text), Value::Integer))
}

fn real(text: &str) -> Value {
    Value::Real(parse_prefix(text.as_bytes()).real)
}

/// The value of `-literal`, where it isn't the negation of the literal's own value: the digits of
/// the smallest integer are too large for an integer. `text` may have parentheses around them.
pub(super) fn negated_literal(value: &Value, text: &str) -> Option<ExprKind> {
    if *value != Value::Integer(i64::MIN) && *value != Value::Real(-(i64::MIN as f64)) {
        return None;
    }
    let mut token = lexer::token_at(text, 0);
    while token.kind == Kind::LeftParen {
        token = lexer::token_at(text, token.end);
    }
    let digits = without_separators(&text[token.start..token.end]);
    if digits.contains(['x', 'X']) {
        return Some(ExprKind::OversizedHex(format!("-{digits}")));
    }
    (digits.parse() == Ok(i64::MIN.unsigned_abs()))
        .then_some(ExprKind::Literal(Value::Integer(i64::MIN)))
}

fn decode_hex(digits: &str) -> Vec<u8> {
    let nibble = |digit: u8| (digit & 0xF) + if digit > b'9' { 9 } else { 0 };
    digits.as_bytes().chunks_exact(2).map(|pair| nibble(pair[0]) << 4 | nibble(pair[1])).collect()
}
