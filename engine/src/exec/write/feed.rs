//! Brings the rows of a [`Feed`] into their registers, one at a time.

use super::spool::Spool;
use super::writer::Writer;
use crate::exec::{Frame, SelectRun, Sorter};
use crate::plan::write::{Feed, Pace, Source};
use crate::plan::{Expr, Register, Select};
use crate::storage::KeyOrder;
use crate::storage::record::Fields;
use crate::{Result, Value, ValueRef};

/// What is done with each row.
pub(super) type Body<'b, 'w, 'c> = &'b mut dyn FnMut(&mut Writer<'w, 'c>, &mut Frame) -> Result<()>;

impl<'w, 'c> Writer<'w, 'c> {
    pub(super) fn for_each_row(
        &mut self,
        frame: &mut Frame,
        feed: &Feed,
        body: Body<'_, 'w, 'c>,
    ) -> Result<()> {
        let targets = &feed.targets[..];
        match (&feed.source, &feed.pace) {
            (Source::Values(rows), Pace::RowByRow) => self.feed_values(frame, rows, targets, body),
            (Source::Values(rows), _) => {
                let mut spool = Spool::default();
                for row in rows {
                    let values = frame.row_values(row, self.context)?;
                    spool.push(self.context.scratch_io(), &values)?;
                }
                self.drain(frame, &mut spool, targets, body)
            }
            (Source::Query(select), Pace::RowByRow) => {
                self.feed_query(frame, select, targets, body)
            }
            (Source::Query(select), Pace::Batches) => {
                self.feed_batches(frame, select, targets, body)
            }
            (Source::Query(select), Pace::AllFirst) => {
                let (mut rows, mut spool) = (SelectRun::new(select), Spool::default());
                while rows.next(frame, self.context)? {
                    spool.push(self.context.scratch_io(), &frame[select.output])?;
                }
                drop(rows);
                self.drain(frame, &mut spool, targets, body)
            }
            (Source::Query(select), Pace::Sorted(order)) => {
                let (mut rows, mut sorter) = (SelectRun::new(select), Sorter::new());
                while rows.next(frame, self.context)? {
                    let row = frame[select.output].iter().map(Value::as_ref);
                    sorter.push_values(self.context.scratch_io(), &order.columns, row)?;
                }
                drop(rows);
                self.feed_sorted(frame, sorter, order, targets, body)
            }
            (Source::Children { scan, parent }, _) => {
                let (order, mut sorter) =
                    (self.tables[scan.child].layout.key_order(), Sorter::new());
                self.for_each_child(scan, &frame[*parent], None, &mut |io, key| {
                    sorter.push_values(io, &order.columns, key.iter().map(Value::as_ref))
                })?;
                self.feed_sorted(frame, sorter, &order, targets, body)
            }
        }
    }

    fn feed_values(
        &mut self,
        frame: &mut Frame,
        rows: &[Vec<Expr>],
        targets: &[Register],
        body: Body<'_, 'w, 'c>,
    ) -> Result<()> {
        for row in rows {
            self.context.check_interrupt()?;
            frame.evaluate_row(row.iter().zip(targets.iter().copied()), self.context)?;
            body(self, frame)?;
        }
        Ok(())
    }

    fn feed_query(
        &mut self,
        frame: &mut Frame,
        select: &Select,
        targets: &[Register],
        body: Body<'_, 'w, 'c>,
    ) -> Result<()> {
        let mut rows = SelectRun::new(select);
        while rows.next(frame, self.context)? {
            for (source, &target) in select.output.iter().zip(targets) {
                frame.copy(source, target);
            }
            body(self, frame)?;
        }
        Ok(())
    }

    /// An error of the query waits for the rows before it, which may end the statement first.
    fn feed_batches(
        &mut self,
        frame: &mut Frame,
        select: &Select,
        targets: &[Register],
        body: Body<'_, 'w, 'c>,
    ) -> Result<()> {
        let (mut rows, mut spool) = (SelectRun::new(select), Spool::default());
        let last = loop {
            match rows.next(frame, self.context) {
                Ok(true) => spool.push(self.context.scratch_io(), &frame[select.output])?,
                end => break end.map(drop),
            }
            if spool.is_full() {
                self.drain(frame, &mut spool, targets, body)?;
            }
        };
        drop(rows);
        let raised = self.context.raised.take();
        self.drain(frame, &mut spool, targets, body)?;
        self.context.raised = raised;
        last
    }

    fn drain(
        &mut self,
        frame: &mut Frame,
        spool: &mut Spool,
        targets: &[Register],
        body: Body<'_, 'w, 'c>,
    ) -> Result<()> {
        while spool.pop(self.context.scratch_io(), targets.len(), |position, value| {
            frame[targets[position]].assign(value)
        })? {
            self.context.check_interrupt()?;
            body(self, frame)?;
        }
        Ok(())
    }

    fn feed_sorted(
        &mut self,
        frame: &mut Frame,
        mut sorter: Sorter,
        order: &KeyOrder,
        targets: &[Register],
        body: Body<'_, 'w, 'c>,
    ) -> Result<()> {
        let mut held = Vec::new();
        loop {
            self.context.check_interrupt()?;
            let next = sorter.next_record(self.context.scratch_io())?;
            let is_repeated = match next {
                Some(next) if !held.is_empty() => {
                    have_same_key(order, order.columns.len(), &held, next)?
                }
                _ => false,
            };
            if !held.is_empty() && !is_repeated {
                for (field, &target) in Fields::new(&held)?.zip(targets) {
                    frame[target].assign(field?);
                }
                body(self, frame)?;
            }
            let Some(next) = next else { return Ok(()) };
            next.clone_into(&mut held);
        }
    }
}

/// Whether two records agree in their first `length` fields, and none of those is NULL.
pub(super) fn have_same_key(
    order: &KeyOrder,
    length: usize,
    left: &[u8],
    right: &[u8],
) -> Result<bool> {
    for (position, (left, right)) in
        Fields::new(left)?.zip(Fields::new(right)?).take(length).enumerate()
    {
        let left = left?;
        if left == ValueRef::Null || order.compare_field(position, left, right?).is_ne() {
            return Ok(false);
        }
    }
    Ok(true)
}
