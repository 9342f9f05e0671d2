//! Sorting a query's rows: all at once, or in blocks of those that tie on the keys already in order.

use std::sync::Arc;

use super::Rows;
use crate::exec::{Context, Frame, Sorter};
use crate::limits::LengthLimit;
use crate::plan::node::{Sort, SortKey};
use crate::value::key;
use crate::{Result, Value};

/// Replaces `out` with the current row's key.
#[inline]
pub(super) fn make_sort_key(
    keys: &[SortKey],
    out: &mut Vec<u8>,
    frame: &mut Frame,
    context: &mut Context<'_>,
) -> Result<()> {
    out.clear();
    let mut room = LengthLimit::MAX;
    for term in keys {
        let value = frame.operand(&term.expr, context)?;
        room.spend(value.get(frame).size_bytes())?;
        key::append_ordered(
            value.get(frame),
            term.collation,
            term.descending,
            term.nulls_first,
            out,
        );
    }
    Ok(())
}

struct SortRun {
    plan: Arc<Sort>,
    input: Box<dyn Rows>,
    sorter: Sorter,
    is_started: bool,
    /// The first row of the next block, which the input is on.
    ahead: Option<Vec<u8>>,
    rows_given: usize,
}

pub(super) fn open(plan: &Arc<Sort>) -> Box<dyn Rows> {
    Box::new(SortRun {
        plan: plan.clone(),
        input: super::open(&plan.input),
        sorter: Sorter::new(),
        is_started: false,
        ahead: None,
        rows_given: 0,
    })
}

impl SortRun {
    /// Reads the block whose first row is in the registers.
    fn fill(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<()> {
        let Sort { keys, carried, wanted, ordered_keys, .. } = &*self.plan;
        let wanted = match wanted.map(|register| &frame[register]) {
            Some(&Value::Integer(wanted)) => usize::try_from(wanted).ok(),
            _ => None,
        };
        self.sorter.restart(wanted.map(|wanted| wanted.saturating_sub(self.rows_given)));
        let (ordered, rest) = keys.split_at(*ordered_keys);
        let (mut key, mut block) = (Vec::new(), Vec::new());
        make_sort_key(ordered, &mut block, frame, context)?;
        loop {
            make_sort_key(rest, &mut key, frame, context)?;
            self.sorter
                .push(context.scratch_io(), &key, |out| frame.save(carried.iter().copied(), out))?;
            if !self.input.next(frame, context)? {
                return Ok(());
            }
            if !ordered.is_empty() {
                make_sort_key(ordered, &mut key, frame, context)?;
                if !key::are_equal(&key, &block) {
                    frame.save(carried.iter().copied(), self.ahead.insert(Vec::new()));
                    return Ok(());
                }
            }
        }
    }
}

impl Rows for SortRun {
    fn rewind(&mut self) {
        self.input.rewind();
        (self.is_started, self.ahead, self.rows_given) = (false, None, 0);
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        if !std::mem::replace(&mut self.is_started, true) {
            if !self.input.next(frame, context)? {
                return Ok(false);
            }
            self.fill(frame, context)?;
        }
        context.check_interrupt()?;
        loop {
            let carried = self.plan.carried.iter().copied();
            if let Some(record) = self.sorter.next_record(context.scratch_io())? {
                self.rows_given += 1;
                return frame.restore(carried, record).map(|()| true);
            }
            let Some(ahead) = self.ahead.take() else { return Ok(false) };
            frame.restore(carried, &ahead)?;
            self.fill(frame, context)?;
        }
    }
}
