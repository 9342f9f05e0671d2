//! The sources with at most one input and little state: VALUES, filters, result columns, DISTINCT
//! and LIMIT.

use std::sync::Arc;

use super::watch::NumberKinds;
use super::{Rows, open};
use crate::exec::held::SeenKeys;
use crate::exec::{Context, Frame};
use crate::plan::Expr;
use crate::plan::node::{Distinct, Filter, Limit, Project, Values};
use crate::{ErrorCode, Result, Value};

struct ValuesRun {
    plan: Arc<Values>,
    position: usize,
}

pub(super) fn open_values(plan: &Arc<Values>) -> Box<dyn Rows> {
    Box::new(ValuesRun { plan: plan.clone(), position: 0 })
}

impl Rows for ValuesRun {
    fn rewind(&mut self) {
        self.position = 0;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let Some(row) = self.plan.rows.get(self.position) else { return Ok(false) };
        context.check_interrupt()?;
        self.position += 1;
        frame.evaluate_row(row.iter().zip(self.plan.output.iter()), context)?;
        Ok(true)
    }
}

struct FilterRun {
    plan: Arc<Filter>,
    input: Box<dyn Rows>,
}

pub(super) fn open_filter(plan: &Arc<Filter>) -> Box<dyn Rows> {
    Box::new(FilterRun { plan: plan.clone(), input: open(&plan.input) })
}

impl Rows for FilterRun {
    fn rewind(&mut self) {
        self.input.rewind();
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        while self.input.next(frame, context)? {
            if frame.all_true(&self.plan.conditions, context)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_always_empty(&mut self, context: &mut Context<'_>) -> Result<bool> {
        self.input.is_always_empty(context)
    }
}

struct ProjectRun {
    plan: Arc<Project>,
    input: Box<dyn Rows>,
}

pub(super) fn open_project(plan: &Arc<Project>) -> Box<dyn Rows> {
    Box::new(ProjectRun { plan: plan.clone(), input: open(&plan.input) })
}

impl Rows for ProjectRun {
    fn rewind(&mut self) {
        self.input.rewind();
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        if !self.input.next(frame, context)? {
            return Ok(false);
        }
        frame.evaluate_row(self.plan.values.iter().zip(self.plan.output.iter()), context)?;
        Ok(true)
    }

    fn skip(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        self.input.next(frame, context)
    }
}

struct DistinctRun {
    plan: Arc<Distinct>,
    input: Box<dyn Rows>,
    seen: SeenKeys,
    kinds: NumberKinds,
    key: Vec<u8>,
}

pub(super) fn open_distinct(plan: &Arc<Distinct>) -> Box<dyn Rows> {
    Box::new(DistinctRun {
        plan: plan.clone(),
        input: open(&plan.input),
        seen: SeenKeys::default(),
        kinds: NumberKinds::default(),
        key: Vec::new(),
    })
}

impl Rows for DistinctRun {
    fn rewind(&mut self) {
        self.input.rewind();
        self.seen.clear();
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        while self.input.next(frame, context)? {
            self.kinds.see_row(self.plan.key.iter().map(|key| key.0), frame, context);
            self.key.clear();
            frame.append_key(self.plan.key.iter().copied(), &mut self.key);
            if self.seen.insert(context.pager, &self.key)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

struct LimitRun {
    plan: Arc<Limit>,
    input: Box<dyn Rows>,
    /// `None` before the first row.
    remaining: Option<u64>,
}

pub(super) fn open_limit(plan: &Arc<Limit>) -> Box<dyn Rows> {
    Box::new(LimitRun { plan: plan.clone(), input: open(&plan.input), remaining: None })
}

/// `None` if the number is negative.
fn row_count(expr: &Expr, frame: &mut Frame, context: &mut Context<'_>) -> Result<Option<u64>> {
    let count = frame.evaluate(expr, context)?.as_ref().to_exact_integer();
    Ok(count.ok_or(ErrorCode::Mismatch)?.try_into().ok())
}

impl LimitRun {
    /// Skips the offset, and returns how many rows may follow.
    fn start(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<u64> {
        let count = row_count(&self.plan.count, frame, context)?.unwrap_or(u64::MAX);
        let offset = match &self.plan.offset {
            Some(offset) if count > 0 => row_count(offset, frame, context)?.unwrap_or(0),
            _ => 0,
        };
        frame[self.plan.wanted] =
            count.saturating_add(offset).try_into().map_or(Value::Null, Value::Integer);
        for _ in 0..offset {
            if !self.input.skip(frame, context)? {
                return Ok(0);
            }
        }
        Ok(count)
    }
}

impl Rows for LimitRun {
    fn rewind(&mut self) {
        self.input.rewind();
        self.remaining = None;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let remaining = match self.remaining {
            Some(remaining) => remaining,
            None => self.start(frame, context)?,
        };
        self.remaining = Some(remaining.saturating_sub(1));
        Ok(remaining > 0 && self.input.next(frame, context)?)
    }
}
