//! Walking an index over the entries that a scan's equalities and bounds allow.

use std::cmp::Ordering;
use std::sync::Arc;

use smallvec::SmallVec;

use super::probe::{ProbeList, converted};
use crate::catalog::DatabaseId;
use crate::exec::frame::with_slice;
use crate::exec::{Context, Frame};
use crate::plan::node::{Bound, Probe, ProbeValues, Scan};
use crate::storage::record::{Fields, KeyColumn};
use crate::storage::{IndexCursor, KeyOrder, Pager, Seek};
use crate::{Error, Result, Value, ValueRef};

/// So many entries with the same values are stepped over, before a seek gets past the rest.
const STEPS_BEFORE_SEEK: usize = 4;

/// The entries of an index that are yet to be visited: one range for each combination of the
/// values of its leading columns.
pub(super) struct IndexWalk {
    database: DatabaseId,
    order: Arc<KeyOrder>,
    /// The values of each leading column, in the order of the walk.
    columns: Vec<ProbeList>,
    /// How many of those take each value that the index has.
    skipped: usize,
    start: Limit,
    end: Limit,
    backwards: bool,
}

/// Where each range starts or ends, in the columns after the leading ones.
#[derive(Default)]
struct Limit {
    /// Empty for no limit.
    values: SmallVec<[Value; 1]>,
    is_exclusive: bool,
}

impl Limit {
    /// `None` if no value is within the bound.
    fn of(
        bound: &Option<Box<Bound>>,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<Option<Self>> {
        let Some(bound) = bound else { return Ok(Some(Self::default())) };
        let mut values = SmallVec::from_buf([converted(&bound.value, bound.rule, frame, context)?]);
        for (value, rule) in &bound.further {
            values.push(converted(value, *rule, frame, context)?);
        }
        Ok((!values[0].is_null()).then_some(Self { values, is_exclusive: !bound.inclusive }))
    }
}

impl IndexWalk {
    pub(super) fn new(plan: &Scan, order: Arc<KeyOrder>) -> Self {
        Self {
            database: plan.table.database,
            order,
            columns: plan.equal.iter().map(|_| ProbeList::default()).collect(),
            skipped: plan.equal.iter().filter(|it| matches!(it.values, ProbeValues::Any)).count(),
            start: Limit::default(),
            end: Limit::default(),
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
        if !self.fill_columns(plan, frame, context)? {
            return Ok(false);
        }
        if plan.lower.is_some() || plan.upper.is_some() || plan.skips_nulls {
            let (Some(mut lower), Some(upper)) =
                (Limit::of(&plan.lower, frame, context)?, Limit::of(&plan.upper, frame, context)?)
            else {
                return Ok(false);
            };
            // NULLs come below every value, and meet no bound.
            if lower.values.is_empty() {
                lower = Limit { values: [Value::Null].into(), is_exclusive: true };
            }
            let is_descending = self.order.column(plan.equal.len()).descending;
            (self.start, self.end) =
                if is_descending == backwards { (lower, upper) } else { (upper, lower) };
        }
        let pager = context.pager_of(self.database);
        if self.skipped > 0 {
            if !if backwards { cursor.last(pager)? } else { cursor.first(pager)? } {
                return Ok(false);
            }
            self.take_skipped_values(cursor)?;
        }
        let found = self.seek(cursor, pager)?;
        self.settle(plan, found, cursor, context)
    }

    /// Returns whether each has a value.
    #[inline]
    fn fill_columns(
        &mut self,
        plan: &Scan,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        let order_of = |position: usize| {
            let column = self.order.column(position);
            KeyColumn { descending: column.descending != self.backwards, ..column }
        };
        let mut position = 0;
        for probes in plan.equal.chunk_by(Probe::is_linked_to) {
            let places = position..position + probes.len();
            if let [probe] = probes {
                self.columns[position].fill(probe, order_of(position), frame, context)?;
            } else {
                let order = Vec::from_iter(places.clone().map(order_of));
                ProbeList::fill_linked(&mut self.columns[places], probes, &order, frame, context)?;
            }
            if self.columns[position].len() == 0 {
                return Ok(false);
            }
            position += probes.len();
        }
        Ok(true)
    }

    /// `gave_row` tells whether the last entry has become a row of the scan.
    #[inline]
    pub(super) fn advance(
        &mut self,
        plan: &Scan,
        gave_row: bool,
        cursor: &mut IndexCursor,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        let pager = context.pager_of(self.database);
        let found = match plan.distinct_keys {
            Some(count) if gave_row => self.leave_values(count, cursor, pager)?,
            _ => self.step(cursor, pager)?,
        };
        self.settle(plan, found, cursor, context)
    }

    #[inline]
    fn step(&self, cursor: &mut IndexCursor, pager: &mut Pager) -> Result<bool> {
        if self.backwards { cursor.previous(pager) } else { cursor.next(pager) }
    }

    fn beyond(&self) -> Seek {
        if self.backwards { Seek::Before } else { Seek::After }
    }

    /// Moves to the next entry that differs from this one in its first `count` columns.
    fn leave_values(
        &self,
        count: usize,
        cursor: &mut IndexCursor,
        pager: &mut Pager,
    ) -> Result<bool> {
        let record = SmallVec::<[u8; 64]>::from_slice(cursor.record());
        let key = Fields::new(&record)?.take(count).collect::<Result<SmallVec<[_; 4]>>>()?;
        for _ in 0..STEPS_BEFORE_SEEK {
            if !self.step(cursor, pager)? {
                return Ok(false);
            } else if self.order.compare_with_key(cursor.record(), &key)?.is_ne() {
                return Ok(true);
            }
        }
        self.seek_beyond(&key, cursor, pager)
    }

    /// In a damaged index a seek could lead back, and the walk would never end.
    fn seek_beyond(
        &self,
        key: &[ValueRef<'_>],
        cursor: &mut IndexCursor,
        pager: &mut Pager,
    ) -> Result<bool> {
        let expected = if self.backwards { Ordering::Less } else { Ordering::Greater };
        let found = cursor.seek(pager, key, self.beyond())?;
        if found && self.order.compare_with_key(cursor.record(), key)? != expected {
            return Err(Error::corrupt("an index's entries are out of order"));
        }
        Ok(found)
    }

    fn take_skipped_values(&mut self, cursor: &IndexCursor) -> Result<()> {
        let mut pairs = self.columns[..self.skipped].iter_mut().zip(Fields::new(cursor.record())?);
        pairs.try_for_each(|(column, value)| value.map(|value| column.set_only(value)))
    }

    /// Goes on to further ranges until the cursor is inside one.
    #[inline]
    fn settle(
        &mut self,
        plan: &Scan,
        mut found: bool,
        cursor: &mut IndexCursor,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        while found {
            if self.is_in_range(cursor.record())? {
                return Ok(true);
            }
            if !self.choose_next_range(plan, cursor, context.pager_of(self.database))? {
                break;
            }
            context.check_interrupt()?;
            found = self.seek(cursor, context.pager_of(self.database))?;
        }
        Ok(false)
    }

    fn choose_next_range(
        &mut self,
        plan: &Scan,
        cursor: &mut IndexCursor,
        pager: &mut Pager,
    ) -> Result<bool> {
        let has_more = |values: &ProbeList| values.position() + 1 < values.len();
        let moved = self.columns.iter().rposition(has_more);
        if let Some(last) = moved {
            let linked =
                plan.equal[..=last].windows(2).rev().take_while(|it| it[0].is_linked_to(&it[1]));
            let lists = &mut self.columns[last - linked.count()..=last];
            lists.iter_mut().try_for_each(|values| values.go_to(values.position() + 1))?;
        } else {
            let values = self.columns[..self.skipped].iter().map(ProbeList::current);
            if self.skipped == 0 || !with_slice(values, |key| self.seek_beyond(key, cursor, pager))?
            {
                return Ok(false);
            }
            self.take_skipped_values(cursor)?;
        }
        let later = &mut self.columns[moved.map_or(self.skipped, |last| last + 1)..];
        later.iter_mut().try_for_each(|values| values.go_to(0)).map(|()| true)
    }

    /// The current values of the leading columns, and then those of `limit`.
    #[inline]
    fn key<'a>(&'a self, limit: &'a Limit) -> impl ExactSizeIterator<Item = ValueRef<'a>> {
        (0..self.columns.len() + limit.values.len()).map(move |position| {
            let later = || limit.values[position - self.columns.len()].as_ref();
            self.columns.get(position).map_or_else(later, ProbeList::current)
        })
    }

    fn seek(&self, cursor: &mut IndexCursor, pager: &mut Pager) -> Result<bool> {
        let key = self.key(&self.start);
        let seek = match self.backwards {
            false if key.len() == 0 => return cursor.first(pager),
            true if key.len() == 0 => return cursor.last(pager),
            _ if self.start.is_exclusive => self.beyond(),
            false => Seek::AtOrAfter,
            true => Seek::AtOrBefore,
        };
        with_slice(key, |key| cursor.seek(pager, key, seek))
    }

    #[inline]
    fn is_in_range(&self, record: &[u8]) -> Result<bool> {
        if self.columns.is_empty() && self.end.values.is_empty() {
            return Ok(true);
        }
        for (position, (end, field)) in self.key(&self.end).zip(Fields::new(record)?).enumerate() {
            match self.order.compare_field(position, field?, end) {
                Ordering::Equal => {}
                unequal => {
                    return Ok(position >= self.columns.len() && unequal.is_gt() == self.backwards);
                }
            }
        }
        Ok(!self.end.is_exclusive)
    }
}
