//! The functions that make or change a document.

use super::call::JsonCall;
use crate::function::json::edit::{self, Edit};
use crate::function::json::patch::merge;
use crate::function::json::path::Path;
use crate::function::json::text::{append_string, render_pretty};
use crate::function::json::value::{Format, append_value, element_of};
use crate::{Error, Result, Value, ValueRef};

/// `json` and `jsonb`.
pub(super) fn convert(call: &mut JsonCall<'_>, format: Format) -> Result<Value> {
    let limit = call.limit;
    call.document()?.map_or(Ok(Value::Null), |document| format.of_document(document.into(), limit))
}

pub(super) fn pretty(call: &mut JsonCall<'_>, _: Format) -> Result<Value> {
    const INDENT: &str = "    ";
    let (indent, limit) = (call.text(1, INDENT).unwrap_or(INDENT.as_bytes().into()), call.limit);
    let Some(document) = call.document()? else { return Ok(Value::Null) };
    let mut text = Vec::new();
    render_pretty(document, &indent, limit, &mut text).map(|()| Value::Text(text))
}

pub(super) fn quote(call: &mut JsonCall<'_>, _: Format) -> Result<Value> {
    let mut text = Vec::new();
    append_value(call.arguments[0], call.is_json(0), call.limit, &mut text)?;
    Ok(Value::Text(text))
}

/// The start of a container, with room for all the arguments if they need no escapes.
fn opening(call: &JsonCall<'_>, bracket: u8) -> Vec<u8> {
    let size: usize = call.arguments.iter().map(|it| it.size_bytes().min(1024) + 8).sum();
    let mut text = Vec::with_capacity(size + 2);
    text.push(bracket);
    text
}

pub(super) fn array(call: &mut JsonCall<'_>, format: Format) -> Result<Value> {
    let mut text = opening(call, b'[');
    for (position, &value) in call.arguments.iter().enumerate() {
        text.extend((position > 0).then_some(b','));
        append_value(value, call.is_json(position), call.limit, &mut text)?;
    }
    text.push(b']');
    format.of_text(text)
}

pub(super) fn object(call: &mut JsonCall<'_>, format: Format) -> Result<Value> {
    let (members, []) = call.arguments.as_chunks() else {
        return Err(Error::sql("json_object() requires an even number of arguments"));
    };
    if !members.iter().all(|[label, _]| matches!(label, ValueRef::Text(_))) {
        return Err(Error::sql("json_object() labels must be TEXT"));
    }
    let mut text = opening(call, b'{');
    for (number, &[label, value]) in members.iter().enumerate() {
        text.extend((number > 0).then_some(b','));
        append_string(&label.to_text(), call.limit, &mut text)?;
        text.push(b':');
        append_value(value, call.is_json(2 * number + 1), call.limit, &mut text)?;
    }
    text.push(b'}');
    format.of_text(text)
}

pub(super) fn edit(call: &mut JsonCall<'_>, format: Format, edit: Edit) -> Result<Value> {
    let count = call.arguments.len();
    if count > 0 && count.is_multiple_of(2) {
        let name = edit.function_name();
        return Err(Error::sql(format!("{name}() needs an odd number of arguments")));
    }
    let Some(mut document) = call.document()?.map(<[u8]>::to_vec) else { return Ok(Value::Null) };
    for position in (1..count).step_by(2) {
        let Some(path) = call.text(position, "") else { continue };
        let path = Path::new(&path)?;
        let value = element_of(call.arguments[position + 1], call.is_json(position + 1))?;
        edit.apply(&mut document, path, &value)?;
        call.limit.check(document.len())?;
    }
    format.of_document(document.into(), call.limit)
}

pub(super) fn remove(call: &mut JsonCall<'_>, format: Format) -> Result<Value> {
    let Some(mut document) = call.document()?.map(<[u8]>::to_vec) else { return Ok(Value::Null) };
    for position in 1..call.arguments.len() {
        match call.text(position, "").as_deref() {
            None | Some(b"$") => return Ok(Value::Null),
            Some(path) => edit::remove(&mut document, Path::new(path)?)?,
        }
    }
    format.of_document(document.into(), call.limit)
}

pub(super) fn patch(call: &mut JsonCall<'_>, format: Format) -> Result<Value> {
    let (patch, limit) = (call.input(1), call.limit);
    let Some(target) = call.document()? else { return Ok(Value::Null) };
    let Some(patch) = patch.into_document()? else { return Ok(Value::Null) };
    format.of_document(merge(target, &[&patch], 0)?, limit)
}
