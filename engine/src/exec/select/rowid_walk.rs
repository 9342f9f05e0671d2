//! Walking a table over the rowids that a scan's equalities and bounds allow.

use std::ops::RangeInclusive;

use super::probe::{ProbeList, converted};
use crate::exec::{Context, Frame};
use crate::plan::node::{Bound, Scan};
use crate::storage::record::KeyColumn;
use crate::storage::{Pager, Seek, TableCursor};
use crate::{Result, Value, ValueRef};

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
        let mut limit = |bound: &Option<Box<Bound>>, is_lower, open: i64| match bound {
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
