//! Running the quicker of two plans, without knowing beforehand which that is.
//!
//! `WHERE customer = ? ORDER BY time LIMIT 10` can search by customer and sort, or go by time until
//! it has ten rows. Either may take a million times as long as the other, and no statistics tell
//! which. So each gets a turn of so many rows' work, and starts afresh at its next, longer one. All
//! turns together cost a bounded multiple of the quicker plan.

use std::sync::Arc;

use super::Rows;
use crate::exec::{Context, Frame, Sorter};
use crate::plan::node::Race;
use crate::{Result, Value};

/// The work of a first turn, beside that for each row wanted.
const FIRST_TURN: u64 = 200;
const WORK_PER_ROW: u64 = 4;
const GROWTH: u64 = 8;
/// A plan that has given so many rows has won, however many more are wanted.
const MOST_ROWS_AHEAD: i64 = 1000;

struct RaceRun {
    plan: Arc<Race>,
    /// The plan that won last. A correlated subquery tries it first at its next run.
    leader: usize,
    rows: Box<dyn Rows>,
    /// The rows that it gave during its turn.
    ahead: Sorter,
    /// `None` before the race.
    has_more: Option<bool>,
}

pub(super) fn open(plan: &Arc<Race>) -> Box<dyn Rows> {
    let rows = super::open(&plan.plans[0]);
    Box::new(RaceRun { plan: plan.clone(), leader: 0, rows, ahead: Sorter::new(), has_more: None })
}

impl RaceRun {
    /// Returns whether the leader has so many rows.
    fn read_ahead(
        &mut self,
        count: u64,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        self.ahead.restart(None);
        for _ in 0..count {
            if !self.rows.next(frame, context)? {
                return Ok(false);
            }
            if let Some((_, output)) = self.plan.wanted {
                self.ahead.push(context.scratch_io(), &[], |out| frame.save(output.iter(), out))?;
            }
        }
        Ok(true)
    }

    fn race(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let count = match self.plan.wanted.map(|(register, _)| &frame[register]) {
            Some(&Value::Integer(wanted)) => wanted.clamp(1, MOST_ROWS_AHEAD).unsigned_abs(),
            _ => 1,
        };
        let (favourite, allowance) = (self.leader, context.allowance);
        let mut turn = FIRST_TURN + WORK_PER_ROW * count;
        loop {
            if let Some(outcome) = allowance.within(turn, || self.read_ahead(count, frame, context))
            {
                return outcome;
            }
            self.leader = 1 - self.leader;
            self.rows = super::open(&self.plan.plans[self.leader]);
            if self.leader == favourite {
                turn = turn.saturating_mul(GROWTH);
            }
        }
    }
}

impl Rows for RaceRun {
    fn rewind(&mut self) {
        self.rows.rewind();
        self.has_more = None;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let is_first = self.has_more.is_none();
        let has_more = match self.has_more {
            Some(has_more) => has_more,
            None => self.race(frame, context)?,
        };
        self.has_more = Some(has_more);
        match self.plan.wanted {
            None if is_first => return Ok(has_more),
            None => {}
            Some((_, output)) => {
                if let Some(record) = self.ahead.next_record(context.scratch_io())? {
                    return frame.restore(output.iter(), record).map(|()| true);
                }
            }
        }
        Ok(has_more && self.rows.next(frame, context)?)
    }
}
