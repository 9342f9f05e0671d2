//! Functions on values of any type, and on the connection.

use super::{CallContext, any_null, text_value};
use crate::value::compare;
use crate::{Result, Value, ValueRef};

pub fn min(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    // NULL sorts first, so it wins by itself. Of equal values, SQLite returns the last.
    let least = arguments.iter().rev().min_by(|a, b| compare(**a, **b, context.collation));
    Ok(least.map_or(Value::Null, |value| Value::from(*value)))
}

pub fn max(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    // Of equal values, SQLite returns the first.
    let greatest = arguments.iter().rev().max_by(|a, b| compare(**a, **b, context.collation));
    Ok(greatest.filter(|_| !any_null(arguments)).map_or(Value::Null, |value| Value::from(*value)))
}

pub fn nullif(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let equal = compare(arguments[0], arguments[1], context.collation).is_eq();
    Ok(if equal { Value::Null } else { arguments[0].into() })
}

pub fn type_of(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    text_value(arguments[0].type_name())
}

fn zeros(context: &CallContext<'_>, length: i64) -> Result<Vec<u8>> {
    context.limit.zeros(usize::try_from(length).unwrap_or(usize::MAX))
}

pub fn zeroblob(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    zeros(context, arguments[0].to_integer().max(0)).map(Value::Blob)
}

pub fn random(context: &CallContext<'_>, _: &[ValueRef<'_>]) -> Result<Value> {
    let mut bytes = [0; 8];
    context.io.fill_random(&mut bytes);
    // Never the smallest integer, so that `abs(random())` can't fail.
    Ok(Value::Integer(i64::from_le_bytes(bytes).max(-i64::MAX)))
}

/// MySQL's: a real from 0 up to, but not including, 1.
pub fn rand(context: &CallContext<'_>, _: &[ValueRef<'_>]) -> Result<Value> {
    let mut bytes = [0; 8];
    context.io.fill_random(&mut bytes);
    let draw = u64::from_le_bytes(bytes) >> (u64::BITS - f64::MANTISSA_DIGITS);
    Ok(Value::Real(draw as f64 / (1_u64 << f64::MANTISSA_DIGITS) as f64))
}

pub fn randomblob(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let mut bytes = zeros(context, arguments[0].to_integer().max(1))?;
    context.io.fill_random(&mut bytes);
    Ok(Value::Blob(bytes))
}

/// A random UUID (version 4 of RFC 9562), as text.
pub fn uuid(context: &CallContext<'_>, _: &[ValueRef<'_>]) -> Result<Value> {
    let mut bytes = [0; 16];
    context.io.fill_random(&mut bytes);
    bytes[6] = 0x40 | (bytes[6] & 0x0f);
    bytes[8] = 0x80 | (bytes[8] & 0x3f);
    let digits = format!("{:032x}", u128::from_be_bytes(bytes));
    text_value([0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-"))
}

/// Writes a message to the error log.
pub fn log(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let (code, message) = (arguments[0].to_integer(), arguments[1].to_text());
    log::warn!("({code}) {}", String::from_utf8_lossy(&message));
    Ok(Value::Null)
}

pub fn changes(context: &CallContext<'_>, _: &[ValueRef<'_>]) -> Result<Value> {
    Ok(Value::Integer(context.changes.cast_signed()))
}

pub fn total_changes(context: &CallContext<'_>, _: &[ValueRef<'_>]) -> Result<Value> {
    Ok(Value::Integer(context.total_changes.cast_signed()))
}

pub fn last_insert_rowid(context: &CallContext<'_>, _: &[ValueRef<'_>]) -> Result<Value> {
    Ok(Value::Integer(context.last_insert_rowid))
}

/// The version of SQLite whose behaviour the engine follows.
pub fn version(_: &CallContext<'_>, _: &[ValueRef<'_>]) -> Result<Value> {
    text_value("3.55.0")
}

pub fn source_id(_: &CallContext<'_>, _: &[ValueRef<'_>]) -> Result<Value> {
    text_value(concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION")))
}

/// The engine has none of SQLite's compile-time options.
pub fn compile_option_used(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    Ok(if arguments[0].is_null() { Value::Null } else { Value::Integer(0) })
}
