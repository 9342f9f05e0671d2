//! Window functions, over an input that is sorted by its partitions and their order.
//!
//! Rows are numbered from 0 in their [partition](partition), which reads no further ahead than some
//! function asks. Both [ends of a frame](bounds) only ever move forward. So an [aggregate](sliding)
//! takes in the rows that the end passes and gives up those that the start passes, and a partition
//! costs time in proportion to its rows. Only EXCLUDE needs each frame read anew.

mod bounds;
mod partition;
mod positional;
mod sliding;

use std::sync::Arc;

use super::Rows;
use crate::exec::{Context, Frame};
use crate::plan::node::Windowed;
use crate::plan::window::{WindowCall, WindowFunction};
use crate::{Result, Value};
use bounds::Bounds;
use partition::{Partition, Reader};
use sliding::Sliding;

struct WindowRun {
    plan: Arc<Windowed>,
    partition: Partition,
    /// The number of the next row to yield.
    row: usize,
    calls: Vec<CallState>,
    results: Vec<Value>,
}

struct CallState {
    bounds: Bounds,
    sliding: Option<Sliding>,
}

pub(super) fn open(plan: &Arc<Windowed>) -> Box<dyn Rows> {
    let partition = Partition::new(plan.clone(), super::open(&plan.input));
    Box::new(WindowRun {
        plan: plan.clone(),
        partition,
        row: 0,
        calls: Vec::new(),
        results: Vec::new(),
    })
}

impl CallState {
    fn new(call: &WindowCall, rows: &mut Reader<'_, '_>) -> Result<Self> {
        let sliding = match &call.function {
            WindowFunction::Aggregate(aggregate) => Some(Sliding::new(aggregate, &call.frame)),
            WindowFunction::Positional(..) => None,
        };
        Ok(Self { bounds: Bounds::new(&call.frame, rows)?, sliding })
    }
}

impl Rows for WindowRun {
    fn rewind(&mut self) {
        self.partition.rewind();
        self.row = 0;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        context.check_interrupt()?;
        let rows = &mut self.partition.reader(frame, context);
        let calls = &self.plan.window.calls;
        if self.row == 0 || !rows.has(self.row)? {
            if !rows.begin_partition()? {
                return Ok(false);
            }
            self.row = 0;
            self.calls =
                calls.iter().map(|call| CallState::new(call, rows)).collect::<Result<_>>()?;
        }
        self.results.clear();
        for (number, (call, state)) in calls.iter().zip(&mut self.calls).enumerate() {
            let CallState { bounds, sliding } = state;
            self.results.push(match (&call.function, sliding) {
                (WindowFunction::Aggregate(aggregate), Some(sliding)) => {
                    sliding.value(aggregate, number, &bounds.around(self.row, rows)?, rows)?
                }
                (&WindowFunction::Positional(function, _), _) => {
                    positional::value(function, number, (self.row, bounds), rows)?
                }
                _ => unreachable!("each aggregate has its state"),
            });
        }
        rows.show(self.row)?;
        for (call, result) in calls.iter().zip(self.results.drain(..)) {
            frame[call.result] = result;
        }
        self.row += 1;
        Ok(true)
    }
}
