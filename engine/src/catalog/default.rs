//! What a column's DEFAULT may be, and what it gives the rows that are older than the column.

use crate::Value;
use crate::sql::ast::{Expr, ExprKind, Quote, UnaryOperator};
use crate::value::{Affinity, TextEncoding};

/// The value of an unquoted `true` or `false`.
fn boolean(expr: &Expr) -> Option<bool> {
    let name = expr.as_name().filter(|name| name.quote == Quote::None)?;
    [true, false].into_iter().find(|value| name.is(if *value { "true" } else { "false" }))
}

/// Whether an expression can be a DEFAULT: it may call functions, but reads no row or parameter.
pub(super) fn is_constant(expr: &Expr) -> bool {
    expr.descendants().all(|node| match &node.kind {
        ExprKind::Column(_) => boolean(node).is_some(),
        ExprKind::Parameter(_) | ExprKind::Raise { .. } => false,
        ExprKind::Function(call) => call.over.is_none(),
        _ => node.subquery().is_none(),
    })
}

/// The value of a literal, with any signs and casts around it. Only such a DEFAULT can stand in
/// for a field that a record lacks.
pub(crate) fn literal_value(
    mut expr: &Expr,
    affinity: Affinity,
    encoding: TextEncoding,
) -> Option<Value> {
    // Each operator, outermost first, with the affinity that its result takes.
    let mut operators = Vec::new();
    let mut wanted = affinity;
    let mut value = loop {
        match &expr.kind {
            ExprKind::Literal(value) => break value.clone(),
            ExprKind::OversizedHex(text) if text.starts_with('-') => {
                break negated(&Value::Integer(i64::MIN));
            }
            ExprKind::OversizedHex(text) => break text.as_str().into(),
            ExprKind::Unary(UnaryOperator::Plus, operand) => expr = operand,
            ExprKind::Unary(UnaryOperator::Negate, operand) => {
                operators.push((None, wanted));
                if let ExprKind::Literal(Value::Integer(_) | Value::Real(_)) = operand.kind {
                    wanted = Affinity::Blob;
                }
                expr = operand;
            }
            ExprKind::Cast { operand, type_name } => {
                let target = Some(Affinity::of_type(type_name)).filter(|_| !type_name.is_empty());
                operators.push((Some(target.unwrap_or(Affinity::Numeric)), wanted));
                (expr, wanted) = (operand, Affinity::Blob);
            }
            _ => break Value::Integer(boolean(expr)?.into()),
        }
    };
    wanted.apply(&mut value);
    for (cast, affinity) in operators.into_iter().rev() {
        value = match (cast, value) {
            (Some(Affinity::Blob), blob @ Value::Blob(_)) => blob,
            (Some(Affinity::Blob), other) if other != Value::Null => {
                Value::Blob(encoding.encode(&other.as_ref().to_text()).into())
            }
            (Some(Affinity::Text), Value::Blob(blob)) => Value::Text(encoding.decode(&blob).into()),
            (Some(target), other) => other.as_ref().cast(target),
            (None, other) => negated(&other),
        };
        affinity.apply(&mut value);
    }
    Some(value)
}

fn negated(value: &Value) -> Value {
    match value.as_ref().cast(Affinity::Numeric) {
        Value::Integer(integer) => {
            integer.checked_neg().map_or(Value::Real(-(integer as f64)), Value::Integer)
        }
        Value::Real(real) => Value::Real(-real),
        other => other,
    }
}
