//! The SQL functions and the collation that the harness gives to each connection, and some of
//! SQLite's own.

use std::cmp::Ordering;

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

/// The collation that it may use likewise. Its name must not be that of an application's own.
pub(crate) const HARNESS_COLLATION: (&str, fn(&str, &str) -> Ordering) =
    ("shakedown_reversed", |a, b| b.cmp(a));

/// SQLite's functions that edit a JSON document and return it as text.
pub(crate) const JSON_EDITS: [&str; 6] =
    ["json_array_insert", "json_insert", "json_patch", "json_remove", "json_replace", "json_set"];
