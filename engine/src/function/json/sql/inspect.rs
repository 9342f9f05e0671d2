//! The functions that tell what is in a document.

use super::call::JsonCall;
use crate::function::json::element::{Element, Kind, malformed};
use crate::function::json::path::{Containers, End, Path};
use crate::function::json::text::{Syntax, parse, render};
use crate::function::json::validate::check;
use crate::function::json::value::{Format, Input, sql_value, text_of};
use crate::{Error, Result, Value, ValueRef};

/// An element, with its document.
type Within<'d> = (&'d [u8], Element);

/// The kind of the element at the path in the second argument, and the element if it is whole.
fn outline<'c>(call: &'c mut JsonCall<'_>) -> Result<Option<(Kind, Option<Within<'c>>)>> {
    let path = call.text(1, "$");
    let (Some(document), Some(path)) = (call.document()?, path) else { return Ok(None) };
    Ok(match Path::new(&path)?.follow(document, &mut Containers::new())? {
        End::At(found) => Some((found.element.kind, Some((document, found.element)))),
        End::Oversized(kind) => Some((kind, None)),
        End::Vacancy(_) | End::Nowhere => None,
    })
}

pub(super) fn type_of(call: &mut JsonCall<'_>, _: Format) -> Result<Value> {
    Ok(outline(call)?.map(|(kind, _)| kind.name()).into())
}

pub(super) fn array_length(call: &mut JsonCall<'_>, _: Format) -> Result<Value> {
    Ok(match outline(call)? {
        None => Value::Null,
        Some((Kind::Array, Some((document, array)))) => {
            Value::Integer(array.children(document).count() as i64)
        }
        Some(_) => Value::Integer(0),
    })
}

pub(super) fn extract(call: &mut JsonCall<'_>, format: Format) -> Result<Value> {
    let (limit, mut is_container) = (call.limit, true);
    let value = match call.arguments.len() {
        ..2 => Value::Null,
        2 => match outline(call)? {
            None => Value::Null,
            Some((kind, whole)) => {
                let (document, element) = whole.ok_or_else(malformed)?;
                is_container = kind.is_container();
                sql_value(document, element, format, limit)?
            }
        },
        _ => extract_several(call, format)?,
    };
    call.has_found_container = is_container && !value.is_null();
    Ok(value)
}

fn extract_several(call: &mut JsonCall<'_>, format: Format) -> Result<Value> {
    let (paths, encoding, limit) = (&call.arguments[1..], call.encoding, call.limit);
    let Some(document) = call.document()? else { return Ok(Value::Null) };
    let mut text = Vec::new();
    for &path in paths {
        let Some(path) = text_of(path, encoding) else { return Ok(Value::Null) };
        text.push(if text.is_empty() { b'[' } else { b',' });
        match Path::new(&path)?.find(document)? {
            Some(found) => render(document, found.element, limit, &mut text)?,
            None => text.extend_from_slice(b"null"),
        }
    }
    text.push(b']');
    format.of_text(text)
}

/// `->`; with `AS_SQL`, `->>`. The right side may also be one label or index.
pub(super) fn arrow<const AS_SQL: bool>(call: &mut JsonCall<'_>, format: Format) -> Result<Value> {
    let is_index = matches!(call.arguments[1], ValueRef::Integer(_));
    let (written, limit) = (call.text(1, ""), call.limit);
    let (Some(document), Some(written)) = (call.document()?, written) else {
        return Ok(Value::Null);
    };
    let (before, after) = match &written[..] {
        [b'-', ..] if is_index => ("[#", "]"),
        _ if is_index => ("[", "]"),
        [b'$', ..] | [b'[', _, .., b']'] => ("", ""),
        label if label.iter().all(|&it| it.is_ascii_alphanumeric() || it == b'_') => (".", ""),
        _ => (".\"", "\""),
    };
    let mut steps = smallvec::SmallVec::<[u8; 64]>::from_slice(before.as_bytes());
    steps.extend_from_slice(written.strip_prefix(b"$").unwrap_or(&written));
    steps.extend_from_slice(after.as_bytes());
    match Path::of_steps(&written, &steps).find(document)? {
        None => Ok(Value::Null),
        Some(found) if AS_SQL => sql_value(document, found.element, format, limit),
        Some(found) => format.of_element(document, found.element, limit),
    }
}

pub(super) fn valid(call: &mut JsonCall<'_>, _: Format) -> Result<Value> {
    const JSON: i64 = 1;
    const JSON5: i64 = 2;
    const JSONB_AT_A_GLANCE: i64 = 4;
    const JSONB: i64 = 8;
    let flags = call.arguments.get(1).map_or(JSON, |flags| flags.to_integer());
    if !(1..=15).contains(&flags) {
        return Err(Error::sql("FLAGS parameter to json_valid() must be between 1 and 15"));
    }
    let allows = |wanted: i64| flags & wanted != 0;
    Ok(Value::from(match call.input(0) {
        Input::Null => return Ok(Value::Null),
        Input::Binary(document) => {
            allows(JSONB_AT_A_GLANCE) || (allows(JSONB) && check(document).is_ok())
        }
        Input::Text(text) => match parse(&text, &mut Vec::with_capacity(text.len())) {
            Ok(Syntax::Json) => allows(JSON | JSON5),
            Ok(Syntax::Json5) => allows(JSON5),
            Err(_) => false,
        },
    }))
}

/// Counted from 1: in characters of text, or in bytes of JSONB.
pub(super) fn error_position(call: &mut JsonCall<'_>, _: Format) -> Result<Value> {
    let before_fault = match call.input(0) {
        Input::Null => return Ok(Value::Null),
        Input::Binary(document) => check(document).err(),
        Input::Text(text) => parse(&text, &mut Vec::new())
            .err()
            .map(|offset| text.iter().take(offset).filter(|&&byte| byte & 0xC0 != 0x80).count()),
    };
    Ok(Value::Integer(before_fault.map_or(0, |count| count as i64 + 1)))
}

pub(super) fn subtype(call: &mut JsonCall<'_>, _: Format) -> Result<Value> {
    Ok(Value::Integer(if call.is_json(0) { b'J'.into() } else { 0 }))
}
