//! The SQL functions that the harness gives to each connection.

use crate::value::Value;

/// The function that generated SQL may call, on the target and on the reference alike.
pub(crate) const HARNESS_FUNCTION: (&str, fn(&Value) -> Value) = ("halve", |value| match value {
    Value::Integer(integer) => Value::Integer(integer / 2),
    Value::Blob(bytes) => Value::Blob(bytes[..bytes.len() / 2].to_vec()),
    other => other.clone(),
});

/// The name under which a target with replication gets that function again, but isn't told that it
/// is deterministic.
pub(crate) const UNDECLARED_FUNCTION: &str = "halve_undeclared";
