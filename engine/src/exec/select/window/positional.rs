//! The functions that tell a row's place, or fetch a value from another.

use super::bounds::Bounds;
use super::partition::Reader;
use crate::plan::window::Positional;
use crate::sql::ast::Exclusion;
use crate::value::arithmetic::Arithmetic;
use crate::{Error, Result, Value, ValueRef};

/// The result of the window's `call`th call for a row.
pub(super) fn value(
    function: Positional,
    call: usize,
    (row, bounds): (usize, &mut Bounds),
    rows: &mut Reader<'_, '_>,
) -> Result<Value> {
    let number = |index: usize| Value::Integer(index as i64 + 1);
    let source = match function {
        Positional::RowNumber => return Ok(number(row)),
        Positional::Rank => return bounds.first_peer(row, rows).map(number),
        Positional::DenseRank => return Ok(Value::Integer(rows.group(row)? + 1)),
        Positional::PercentRank => {
            let others = (rows.count_up_to(usize::MAX)? - 1).max(1);
            return Ok(Value::Real(bounds.first_peer(row, rows)? as f64 / others as f64));
        }
        Positional::CumeDist => {
            let count = rows.count_up_to(usize::MAX)?;
            return Ok(Value::Real(bounds.after_peers(row, rows)? as f64 / count as f64));
        }
        Positional::Ntile => {
            let tiles = rows.argument(0, call, 0)?.unwrap_or_default().as_ref().to_integer();
            let tiles = usize::try_from(tiles).ok().filter(|&tiles| tiles > 0);
            let tiles = tiles.ok_or_else(|| not_positive("argument of ntile"))?;
            return Ok(number(tile(row, rows.count_up_to(usize::MAX)?, tiles)));
        }
        Positional::Lag | Positional::Lead => {
            let step =
                if function == Positional::Lag { Arithmetic::Subtract } else { Arithmetic::Add };
            let offset = rows.argument(row, call, 1)?.unwrap_or(Value::Integer(1));
            let other = step.apply(ValueRef::Integer(row as i64 + 1), offset.as_ref());
            match other
                .as_ref()
                .to_exact_integer()
                .and_then(|other| usize::try_from(other).ok()?.checked_sub(1))
            {
                // As in SQLite, a negative offset takes `lag` no further than the next row.
                Some(other)
                    if (function == Positional::Lead || other <= row + 1) && rows.has(other)? =>
                {
                    Some(other)
                }
                _ => return Ok(rows.argument(row, call, 2)?.unwrap_or_default()),
            }
        }
        Positional::FirstValue => bounds.around(row, rows)?.iter().next(),
        Positional::LastValue => bounds.around(row, rows)?.iter().next_back(),
        // As in SQLite, a frame with EXCLUDE needs the argument only if it has a row.
        Positional::NthValue
            if bounds.exclusion != Exclusion::Unstated
                && bounds.around(row, rows)?.iter().next().is_none() =>
        {
            None
        }
        Positional::NthValue => {
            let place =
                rows.argument(row, call, 1)?.unwrap_or_default().as_ref().to_exact_integer();
            let before = place.and_then(|place| usize::try_from(place).ok()?.checked_sub(1));
            let before = before.ok_or_else(|| not_positive("second argument to nth_value"))?;
            bounds.around(row, rows)?.iter().nth(before)
        }
    };
    Ok(source
        .map(|source| rows.argument(source, call, 0))
        .transpose()?
        .flatten()
        .unwrap_or_default())
}

fn not_positive(what: &str) -> Error {
    Error::sql(format!("{what} must be a positive integer"))
}

/// Which of so many tiles has a row. The first ones take a row more, where they can't all be equal.
fn tile(row: usize, row_count: usize, tiles: usize) -> usize {
    let (size, larger) = (row_count / tiles, row_count % tiles);
    match row.checked_sub(larger * (size + 1)) {
        None => row / (size + 1),
        Some(beyond) => larger + beyond / size,
    }
}
