//! Functions on numbers. But for `abs` and `round`, they give NULL for what isn't a number.

use super::printf::Digits;
use super::{CallContext, any_null};
use crate::{Error, Result, Value, ValueRef};

fn number(value: ValueRef<'_>) -> Option<f64> {
    match value.number_if_well_formed() {
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Real(real) => Some(real),
        _ => None,
    }
}

pub fn abs(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    match arguments[0] {
        ValueRef::Null => Ok(Value::Null),
        ValueRef::Integer(integer) => {
            integer.checked_abs().map(Value::Integer).ok_or_else(|| Error::sql("integer overflow"))
        }
        other => Ok(Value::Real(other.to_real().abs())),
    }
}

pub fn sign(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let sign = number(arguments[0]).map(|real| i64::from(real > 0.0) - i64::from(real < 0.0));
    Ok(sign.map_or(Value::Null, Value::Integer))
}

pub fn round(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    /// Larger reals have no fraction.
    const WHOLE: f64 = (1u64 << 52) as f64;
    if any_null(arguments) {
        return Ok(Value::Null);
    }
    let real = arguments[0].to_real();
    let places = arguments.get(1).map_or(0, |places| places.to_integer().clamp(0, 30));
    let magnitude = match real.abs() {
        magnitude if magnitude > WHOLE => magnitude,
        magnitude => Digits::to_places(magnitude, places, true).to_real(),
    };
    Ok(Value::Real(if real < 0.0 && magnitude != 0.0 { -magnitude } else { magnitude }))
}

/// `ceil`, `floor` and `trunc`, which leave an integer an integer.
pub fn whole(arguments: &[ValueRef<'_>], operation: fn(f64) -> f64) -> Value {
    match arguments[0].number_if_well_formed() {
        ValueRef::Integer(integer) => Value::Integer(integer),
        _ => unary(arguments, operation),
    }
}

pub fn unary(arguments: &[ValueRef<'_>], operation: fn(f64) -> f64) -> Value {
    number(arguments[0]).map_or(Value::Null, |real| Value::real(operation(real)))
}

pub fn binary(arguments: &[ValueRef<'_>], operation: fn(f64, f64) -> f64) -> Value {
    let operands = number(arguments[0]).zip(number(arguments[1]));
    operands.map_or(Value::Null, |(left, right)| Value::real(operation(left, right)))
}

pub fn logarithm(arguments: &[ValueRef<'_>], operation: fn(f64) -> f64) -> Value {
    let positive = number(arguments[0]).filter(|real| *real > 0.0);
    positive.map_or(Value::Null, |real| Value::real(operation(real)))
}

/// `log(x)` to base 10, or `log(base, x)`.
pub fn log(_: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let [base, operand] = arguments else { return Ok(logarithm(arguments, f64::log10)) };
    Ok(match (number(*base), number(*operand)) {
        (Some(base), Some(operand)) if base > 0.0 && base != 1.0 && operand > 0.0 => {
            Value::real(operand.ln() / base.ln())
        }
        _ => Value::Null,
    })
}

/// The platform's own, which SQLite calls and which `std` links for its other functions. For these
/// three `std` has formulas instead, whose last digit often differs.
pub mod platform {
    // SAFETY: these are the signatures that C99 gives them, and every argument is allowed.
    unsafe extern "C" {
        pub safe fn asinh(real: f64) -> f64;
        pub safe fn acosh(real: f64) -> f64;
        pub safe fn atanh(real: f64) -> f64;
    }
}
