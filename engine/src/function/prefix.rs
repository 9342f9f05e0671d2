//! The range of texts in which all that match a LIKE or GLOB pattern lie.
//!
//! Each function takes the pattern, and LIKE's escape if there is one. LIKE's range is in the order
//! of NOCASE, and so holds whether or not it heeds case.

use super::{BuiltInScalar, CallContext};
use crate::{Result, Value, ValueRef};

pub(crate) type Bound = BuiltInScalar;

/// The plain characters that the pattern begins with. It stops at any that isn't ASCII, as other
/// bytes than its own may decode to that.
fn prefix<const IS_GLOB: bool>(arguments: &[ValueRef<'_>]) -> Vec<u8> {
    let escape = arguments.get(1).map(|escape| escape.to_text()).unwrap_or_default();
    let wildcards: &[u8] = if IS_GLOB { b"*?[" } else { b"%_" };
    let is_plain =
        |byte: &u8| (1..0x7f).contains(byte) && !wildcards.contains(byte) && !escape.contains(byte);
    let mut plain = Vec::from_iter(arguments[0].to_text().iter().copied().take_while(is_plain));
    if !IS_GLOB {
        plain.make_ascii_lowercase();
    }
    plain
}

pub(crate) fn start<const IS_GLOB: bool>(
    _: &CallContext<'_>,
    arguments: &[ValueRef<'_>],
) -> Result<Value> {
    Ok(Value::Text(prefix::<IS_GLOB>(arguments)))
}

/// Something greater than every match.
pub(crate) fn end<const IS_GLOB: bool>(
    _: &CallContext<'_>,
    arguments: &[ValueRef<'_>],
) -> Result<Value> {
    let mut text = prefix::<IS_GLOB>(arguments);
    let Some(last) = text.last_mut() else { return Ok(Value::Blob(Vec::new())) };
    *last += 1;
    Ok(Value::Text(text))
}
