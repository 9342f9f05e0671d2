//! Recursive common tables.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;

use super::Rows;
use super::sort::make_sort_key;
use super::watch::NumberKinds;
use crate::Result;
use crate::exec::held::SeenKeys;
use crate::exec::{Context, Frame};
use crate::plan::node::Recursion;
use crate::value::key;

/// Ordered by key, and among equals by when they were queued.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Queued {
    key: key::Ordered,
    number: u64,
    record: Vec<u8>,
}

struct RecursionRun {
    plan: Arc<Recursion>,
    initial: Box<dyn Rows>,
    step: Box<dyn Rows>,
    is_started: bool,
    seen: SeenKeys,
    kinds: NumberKinds,
    /// The waiting records, without an ORDER BY.
    queue: VecDeque<Vec<u8>>,
    /// With one.
    ordered: BinaryHeap<Reverse<Queued>>,
    queued_count: u64,
    /// Buffers to use again.
    key: Vec<u8>,
    record: Vec<u8>,
}

pub(super) fn open(plan: &Arc<Recursion>) -> Box<dyn Rows> {
    Box::new(RecursionRun {
        plan: plan.clone(),
        initial: super::open(&plan.initial),
        step: super::open(&plan.step),
        is_started: false,
        seen: SeenKeys::default(),
        kinds: NumberKinds::default(),
        queue: VecDeque::new(),
        ordered: BinaryHeap::new(),
        queued_count: 0,
        key: Vec::new(),
        record: Vec::new(),
    })
}

impl RecursionRun {
    fn enqueue(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<()> {
        let Recursion { output, distinct, order, .. } = &*self.plan;
        if let Some(collations) = distinct {
            self.kinds.see_row(output.iter(), frame, context);
            self.key.clear();
            frame.append_key(output.iter().zip(collations.iter().copied()), &mut self.key);
            if !self.seen.insert(context.pager, &self.key)? {
                return Ok(());
            }
        }
        let mut record = std::mem::take(&mut self.record);
        record.clear();
        frame.save(output.iter(), &mut record);
        if order.is_empty() {
            self.queue.push_back(record);
        } else {
            make_sort_key(order, &mut self.key, frame, context)?;
            self.ordered.push(Reverse(Queued {
                key: key::Ordered(self.key.clone()),
                number: self.queued_count,
                record,
            }));
            self.queued_count += 1;
        }
        Ok(())
    }
}

impl Rows for RecursionRun {
    fn rewind(&mut self) {
        self.initial.rewind();
        self.is_started = false;
        self.seen.clear();
        self.queue.clear();
        self.ordered.clear();
    }

    /// The step for a row runs only when the next is asked for, so that a LIMIT can end it all.
    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        context.check_interrupt()?;
        let was_started = std::mem::replace(&mut self.is_started, true);
        self.step.rewind();
        while if was_started { &mut self.step } else { &mut self.initial }.next(frame, context)? {
            self.enqueue(frame, context)?;
        }
        let next = self
            .queue
            .pop_front()
            .or_else(|| self.ordered.pop().map(|Reverse(entry)| entry.record));
        let Some(record) = next else { return Ok(false) };
        let Recursion { current, output, .. } = *self.plan;
        frame.restore(current.iter(), &record)?;
        current.iter().zip(output.iter()).for_each(|(from, to)| frame.copy(from, to));
        self.record = record;
        Ok(true)
    }
}
