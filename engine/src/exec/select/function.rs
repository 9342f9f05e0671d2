//! The rows of a table-valued function. Its arguments are evaluated anew for each pass.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Rows;
use crate::exec::{Context, Frame};
use crate::function::{Series, TableKind, Walk};
use crate::plan::node::FunctionScan;
use crate::{Result, Value, ValueRef};

struct FunctionRun {
    plan: Arc<FunctionScan>,
    /// `None` before the first row.
    pass: Option<Pass>,
    rows_given: i64,
}

enum Pass {
    Empty,
    Json(Walk),
    Series(Series),
    Listed(std::vec::IntoIter<Vec<Value>>),
}

type Arguments = SmallVec<[Option<Value>; 3]>;

pub(super) fn open(plan: &Arc<FunctionScan>) -> Box<dyn Rows> {
    Box::new(FunctionRun { plan: plan.clone(), pass: None, rows_given: 0 })
}

fn start(plan: &FunctionScan, frame: &mut Frame, context: &mut Context<'_>) -> Result<Pass> {
    let mut arguments = Arguments::new();
    for argument in &plan.arguments {
        arguments.push(argument.as_ref().map(|expr| frame.evaluate(expr, context)).transpose()?);
    }
    let given = |position: usize| arguments[position].as_ref().map(Value::as_ref);
    match plan.function.kind {
        TableKind::Json { is_recursive, format } => {
            let (json, encoding) = (given(0).unwrap_or(ValueRef::Null), context.schema.encoding());
            let Some(walk) = Walk::new((json, given(1)), is_recursive, format, encoding)? else {
                return Ok(Pass::Empty);
            };
            if plan.shows_arguments {
                show_arguments(plan, walk.arguments(json, encoding), frame);
            }
            Ok(Pass::Json(walk))
        }
        TableKind::Series if arguments.iter().flatten().any(Value::is_null) => Ok(Pass::Empty),
        TableKind::Series => {
            let integers = [0, 1, 2].map(|position| given(position).map(ValueRef::to_integer));
            let mut series = Series::new(integers, !plan.bounds.is_empty());
            for bound in &plan.bounds {
                series.narrow(frame.evaluate(&bound.value, context)?.as_ref(), bound.is_lower);
            }
            show_arguments(plan, series.arguments.map(Value::Integer), frame);
            Ok(Pass::Series(series))
        }
        TableKind::Pragma { name, .. } => {
            let text = |position| {
                let text = given(position).filter(|value| !value.is_null())?.to_text();
                Some(String::from_utf8_lossy(&text).into_owned())
            };
            let texts: Vec<_> = (0..arguments.len()).map(text).collect();
            let named = |name| {
                texts[plan.function.parameters().iter().position(|it| *it == name)?].as_deref()
            };
            let rows = { context.pragmas }.rows(context, name, named("arg"), named("schema"))?;
            show_arguments(plan, texts.iter().map(|text| text.as_deref().into()), frame);
            Ok(Pass::Listed(rows.into_iter()))
        }
    }
}

/// Fills the hidden columns, which stay the same throughout a pass.
fn show_arguments(plan: &FunctionScan, values: impl IntoIterator<Item = Value>, frame: &mut Frame) {
    for (register, value) in plan.registers.iter().skip(plan.function.shown).zip(values) {
        frame[register] = value;
    }
}

impl Rows for FunctionRun {
    fn rewind(&mut self) {
        (self.pass, self.rows_given) = (None, 0);
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let FunctionScan { function, registers, columns, .. } = &*self.plan;
        let pass = match &mut self.pass {
            Some(pass) => pass,
            none => none.insert(start(&self.plan, frame, context)?),
        };
        context.check_interrupt()?;
        let rowid = match pass {
            Pass::Empty => return Ok(false),
            Pass::Json(walk) => {
                if !walk.advance()? {
                    return Ok(false);
                }
                for &column in columns {
                    frame[registers.get(column)] =
                        walk.column(column, context.allowance.length_limit())?;
                    context.schema.encoding().take_result(&mut frame[registers.get(column)]);
                }
                frame[registers.get(function.subtype_position())] = walk.is_at_container().into();
                self.rows_given
            }
            Pass::Series(series) => {
                let Some(value) = series.next() else { return Ok(false) };
                frame[registers.get(0)].assign(ValueRef::Integer(value));
                value
            }
            Pass::Listed(rows) => {
                let Some(row) = rows.next() else { return Ok(false) };
                registers.iter().zip(row).for_each(|(register, value)| frame[register] = value);
                self.rows_given + 1
            }
        };
        frame[registers.get(function.rowid_position())].assign(ValueRef::Integer(rowid));
        self.rows_given += 1;
        Ok(true)
    }
}
