//! Walking a B-tree over the entries that a scan's equalities and bounds allow.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::probe::ProbeList;
use crate::catalog::DatabaseId;
use crate::exec::frame::with_slice;
use crate::exec::{Context, Frame};
use crate::plan::Expr;
use crate::plan::node::{Bound, Scan};
use crate::storage::record::{Fields, KeyColumn};
use crate::storage::{IndexCursor, KeyOrder, Pager, Seek, TableCursor};
use crate::value::Rule;
use crate::{Result, Value, ValueRef};

fn converted(
    expr: &Expr,
    rule: Rule,
    frame: &mut Frame,
    context: &mut Context<'_>,
) -> Result<Value> {
    let mut value = frame.evaluate(expr, context)?;
    rule.convert(&mut value);
    Ok(value)
}

/// The rows of a rowid table that are yet to be visited.
#[derive(Default)]
pub(super) struct RowidWalk {
    /// With an equality: the rowids, at the next one.
    pending: ProbeList,
    /// Without: those allowed.
    range: Option<RangeInclusive<i64>>,
    backwards: bool,
}

/// The least rowid above a lower bound, or the greatest below an upper one. It may be out of range.
fn rowid_bound(
    bound: &Bound,
    is_lower: bool,
    frame: &mut Frame,
    context: &mut Context<'_>,
) -> Result<Option<i128>> {
    const BEYOND: f64 = 1e19;
    let (floor, ceiling) = match converted(&bound.value, bound.rule, frame, context)? {
        Value::Null => return Ok(None),
        Value::Integer(integer) => (integer.into(), integer.into()),
        Value::Real(real) => {
            let real = real.clamp(-BEYOND, BEYOND);
            (real.floor() as i128, real.ceil() as i128)
        }
        Value::Text(_) | Value::Blob(_) => (BEYOND as i128, BEYOND as i128),
    };
    Ok(Some(match (is_lower, bound.inclusive) {
        (true, true) => ceiling,
        (true, false) => floor + 1,
        (false, true) => floor,
        (false, false) => ceiling - 1,
    }))
}

impl RowidWalk {
    /// Moves to the first row.
    pub(super) fn start(
        &mut self,
        plan: &Scan,
        backwards: bool,
        cursor: &mut TableCursor,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        self.backwards = backwards;
        if let Some(probe) = plan.equal.first() {
            let order = KeyColumn { descending: backwards, ..KeyColumn::default() };
            self.pending.fill(probe, order, frame, context)?;
            return self.seek_pending(cursor, context.pager_of(plan.table.database));
        }
        let mut limit = |bound: &Option<Bound>, is_lower, open: i64| match bound {
            Some(bound) => rowid_bound(bound, is_lower, frame, context),
            None => Ok(Some(open.into())),
        };
        let least = limit(&plan.lower, true, i64::MIN)?
            .and_then(|least| least.max(i64::MIN.into()).try_into().ok());
        let most = limit(&plan.upper, false, i64::MAX)?
            .and_then(|most| most.min(i64::MAX.into()).try_into().ok());
        let (Some(least), Some(most)) = (least, most) else { return Ok(false) };
        let range = self.range.insert(least..=most);
        let found = match (backwards, least, most) {
            (false, i64::MIN, _) => cursor.first(context.pager_of(plan.table.database)),
            (false, ..) => {
                cursor.seek(context.pager_of(plan.table.database), least, Seek::AtOrAfter)
            }
            (true, ..) => {
                cursor.seek(context.pager_of(plan.table.database), most, Seek::AtOrBefore)
            }
        };
        Ok(found? && range.contains(&cursor.rowid()))
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, cursor: &mut TableCursor, pager: &mut Pager) -> Result<bool> {
        if let Some(range) = &self.range {
            let found = if self.backwards { cursor.previous(pager) } else { cursor.next(pager) };
            return Ok(found? && range.contains(&cursor.rowid()));
        }
        self.seek_pending(cursor, pager)
    }

    fn seek_pending(&mut self, cursor: &mut TableCursor, pager: &mut Pager) -> Result<bool> {
        while self.pending.position() < self.pending.len() {
            let rowid = match self.pending.current() {
                ValueRef::Text(_) => None,
                value => value.to_exact_integer(),
            };
            self.pending.go_to(self.pending.position() + 1)?;
            if let Some(rowid) = rowid
                && cursor.seek(pager, rowid, Seek::Equal)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The entries of an index that are yet to be visited: one range for each combination of the
/// values of its leading columns.
pub(super) struct IndexWalk {
    database: DatabaseId,
    order: Arc<KeyOrder>,
    /// The values of each leading column, in the order of the walk.
    columns: Vec<ProbeList>,
    /// Where each range starts and ends in the next column, and whether that value is included.
    start: Option<(Value, bool)>,
    end: Option<(Value, bool)>,
    backwards: bool,
}

impl IndexWalk {
    pub(super) fn new(plan: &Scan, order: Arc<KeyOrder>) -> Self {
        Self {
            database: plan.table.database,
            order,
            columns: plan.equal.iter().map(|_| ProbeList::default()).collect(),
            start: None,
            end: None,
            backwards: false,
        }
    }

    /// Moves to the first entry.
    pub(super) fn start(
        &mut self,
        plan: &Scan,
        backwards: bool,
        cursor: &mut IndexCursor,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        self.backwards = backwards;
        for (position, (probe, values)) in plan.equal.iter().zip(&mut self.columns).enumerate() {
            let column = self.order.column(position);
            let order = KeyColumn { descending: column.descending != backwards, ..column };
            values.fill(probe, order, frame, context)?;
            if values.len() == 0 {
                return Ok(false);
            }
        }
        let mut limit = |bound: &Bound| {
            converted(&bound.value, bound.rule, frame, context).map(|v| (v, bound.inclusive))
        };
        let lower = plan.lower.as_ref().map(&mut limit).transpose()?;
        let upper = plan.upper.as_ref().map(&mut limit).transpose()?;
        if lower.iter().chain(&upper).any(|(value, _)| value.is_null()) {
            return Ok(false);
        }
        // NULLs come below every value, and meet no bound.
        let lower = lower.or_else(|| upper.is_some().then_some((Value::Null, false)));
        let is_descending = self.order.column(plan.equal.len()).descending;
        (self.start, self.end) =
            if is_descending == backwards { (lower, upper) } else { (upper, lower) };
        let found = self.seek(cursor, context.pager_of(self.database))?;
        self.settle(found, cursor, context)
    }

    #[inline]
    pub(super) fn advance(
        &mut self,
        cursor: &mut IndexCursor,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        let found = if self.backwards {
            cursor.previous(context.pager_of(self.database))?
        } else {
            cursor.next(context.pager_of(self.database))?
        };
        self.settle(found, cursor, context)
    }

    /// Goes on to further ranges until the cursor is inside one.
    #[inline]
    fn settle(
        &mut self,
        mut found: bool,
        cursor: &mut IndexCursor,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        while found {
            if self.is_in_range(cursor.record())? {
                return Ok(true);
            }
            let has_more = |values: &ProbeList| values.position() + 1 < values.len();
            let Some(column) = self.columns.iter().rposition(has_more) else { break };
            let values = &mut self.columns[column];
            values.go_to(values.position() + 1)?;
            self.columns[column + 1..].iter_mut().try_for_each(|later| later.go_to(0))?;
            context.check_interrupt()?;
            found = self.seek(cursor, context.pager_of(self.database))?;
        }
        Ok(false)
    }

    /// The current values of the leading columns, and then that of `limit`.
    fn key<'a>(
        &'a self,
        limit: &'a Option<(Value, bool)>,
    ) -> impl ExactSizeIterator<Item = ValueRef<'a>> {
        (0..self.columns.len() + usize::from(limit.is_some())).map(move |position| {
            let last = || limit.as_ref().map_or(ValueRef::Null, |limit| limit.0.as_ref());
            self.columns.get(position).map_or_else(last, ProbeList::current)
        })
    }

    fn seek(&self, cursor: &mut IndexCursor, pager: &mut Pager) -> Result<bool> {
        let seek = match (self.backwards, &self.start) {
            (false, None) if self.columns.is_empty() => return cursor.first(pager),
            (true, None) if self.columns.is_empty() => return cursor.last(pager),
            (false, Some((_, false))) => Seek::After,
            (true, Some((_, false))) => Seek::Before,
            (false, _) => Seek::AtOrAfter,
            (true, _) => Seek::AtOrBefore,
        };
        with_slice(self.key(&self.start), |key| cursor.seek(pager, key, seek))
    }

    #[inline]
    fn is_in_range(&self, record: &[u8]) -> Result<bool> {
        if self.columns.is_empty() && self.end.is_none() {
            return Ok(true);
        }
        for (position, (end, field)) in self.key(&self.end).zip(Fields::new(record)?).enumerate() {
            match self.order.compare_field(position, field?, end) {
                Ordering::Equal => {}
                unequal => {
                    return Ok(position == self.columns.len() && unequal.is_gt() == self.backwards);
                }
            }
        }
        Ok(self.end.as_ref().is_none_or(|(_, inclusive)| *inclusive))
    }
}
