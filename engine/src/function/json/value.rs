//! Between SQL's values and JSON's.

use std::borrow::Cow;

use super::element::{Element, Kind, append_element, malformed};
use super::text::{append_string, number_value, parse, render, string_value};
use super::validate::looks_like_jsonb;
use crate::function::characters::text_before_nul;
use crate::limits::LengthLimit;
use crate::value::TextEncoding;
use crate::{Error, Result, Value, ValueRef};

/// The form in which a function returns JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Text,
    Binary,
}

impl Format {
    pub(super) fn of_element(
        self,
        document: &[u8],
        element: Element,
        limit: LengthLimit,
    ) -> Result<Value> {
        if self == Self::Binary {
            return Ok(Value::Blob(document[element.span()].to_vec()));
        }
        let mut text = Vec::new();
        render(document, element, limit, &mut text).map(|()| Value::Text(text))
    }

    pub(super) fn of_document(self, document: Cow<'_, [u8]>, limit: LengthLimit) -> Result<Value> {
        match self {
            Self::Text => self.of_element(&document, Element::root(&document)?, limit),
            Self::Binary => Ok(Value::Blob(document.into())),
        }
    }

    pub(super) fn of_text(self, text: Vec<u8>) -> Result<Value> {
        Ok(if self == Self::Text { Value::Text(text) } else { Value::Blob(parsed(&text)?) })
    }
}

pub(super) fn parsed(text: &[u8]) -> Result<Vec<u8>> {
    let mut document = Vec::with_capacity(text.len() + 4);
    parse(text, &mut document).map_err(|_| malformed())?;
    Ok(document)
}

/// An argument that is meant to be JSON.
pub(super) enum Input<'a> {
    Null,
    Binary(&'a [u8]),
    Text(Cow<'a, [u8]>),
}

impl<'a> Input<'a> {
    pub(super) fn of(value: ValueRef<'a>, encoding: TextEncoding) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Blob(blob) if looks_like_jsonb(blob) => Self::Binary(blob),
            ValueRef::Blob(blob) => Self::Text(encoding.decode(blob)),
            other => Self::Text(other.to_text()),
        }
    }

    pub(super) fn into_document(self) -> Result<Option<Cow<'a, [u8]>>> {
        Ok(match self {
            Self::Null => None,
            Self::Binary(document) => Some(document.into()),
            Self::Text(text) => Some(parsed(&text)?.into()),
        })
    }
}

/// An argument that is meant to be a path or the like: its text up to any NUL.
pub(super) fn text_of(value: ValueRef<'_>, encoding: TextEncoding) -> Option<Cow<'_, [u8]>> {
    match value {
        ValueRef::Null => None,
        ValueRef::Blob(blob) => {
            Some(text_before_nul(ValueRef::Text(&encoding.decode(blob))).into_owned().into())
        }
        other => Some(text_before_nul(other)),
    }
}

/// What SQL makes of an element. An array or object comes in that format.
pub(super) fn sql_value(
    document: &[u8],
    element: Element,
    format: Format,
    limit: LengthLimit,
) -> Result<Value> {
    let payload = element.payload(document);
    match element.kind {
        Kind::Array | Kind::Object => format.of_element(document, element, limit),
        kind if kind.is_text() => Ok(Value::Text(string_value(kind, payload).into())),
        kind if kind.is_word() != payload.is_empty() || kind == Kind::Reserved => Err(malformed()),
        Kind::Null => Ok(Value::Null),
        Kind::True => Ok(Value::Integer(1)),
        Kind::False => Ok(Value::Integer(0)),
        kind => number_value(kind, payload),
    }
}

fn as_jsonb(blob: &[u8]) -> Result<&[u8]> {
    if looks_like_jsonb(blob) { Ok(blob) } else { Err(Error::sql("JSON cannot hold BLOB values")) }
}

/// Appends a value as JSON. Text is a string, unless it `is_json` already.
pub(super) fn append_value(
    value: ValueRef<'_>,
    is_json: bool,
    limit: LengthLimit,
    out: &mut Vec<u8>,
) -> Result<()> {
    match value {
        ValueRef::Null => limit.append(out, b"null"),
        ValueRef::Real(f64::INFINITY) => limit.append(out, b"9.0e+999"),
        ValueRef::Real(f64::NEG_INFINITY) => limit.append(out, b"-9.0e+999"),
        ValueRef::Integer(_) | ValueRef::Real(_) => {
            value.append_text(out);
            limit.check(out.len())
        }
        ValueRef::Text(text) if is_json => limit.append(out, text),
        ValueRef::Text(text) => append_string(text, limit, out),
        ValueRef::Blob(blob) => render(blob, Element::root(as_jsonb(blob)?)?, limit, out),
    }
}

/// Likewise, as one element of JSONB.
pub(super) fn element_of(value: ValueRef<'_>, is_json: bool) -> Result<Cow<'_, [u8]>> {
    let (kind, payload) = match value {
        ValueRef::Blob(blob) => return as_jsonb(blob).map(Cow::Borrowed),
        ValueRef::Text(text) if is_json => return parsed(text).map(Cow::Owned),
        ValueRef::Text(text) => (Kind::RawText, text.into()),
        ValueRef::Null => (Kind::Null, Cow::default()),
        ValueRef::Integer(_) => (Kind::Integer, value.to_text()),
        ValueRef::Real(f64::INFINITY) => (Kind::Real, b"9e999".into()),
        ValueRef::Real(f64::NEG_INFINITY) => (Kind::Real, b"-9e999".into()),
        ValueRef::Real(_) => (Kind::Real, value.to_text()),
    };
    let mut element = Vec::with_capacity(payload.len() + 5);
    append_element(kind, &payload, &mut element);
    Ok(element.into())
}
