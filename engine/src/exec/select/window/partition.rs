//! The rows of one partition, read from the input as they are asked for.

use std::sync::Arc;

use crate::exec::held::StoredRows;
use crate::exec::select::Rows;
use crate::exec::select::sort::make_sort_key;
use crate::exec::select::watch::{NumberKinds, Terms};
use crate::exec::{Context, Frame};
use crate::function::Aggregate;
use crate::plan::Expr;
use crate::plan::node::{SortKey, Windowed};
use crate::plan::window::WindowFunction;
use crate::sql::ast::FrameUnit;
use crate::storage::record::{self, Fields};
use crate::value::key;
use crate::{Error, Result, Value, ValueRef};

/// Where a row's facts are: the number of its group of peers, and its value of ORDER BY. Each call
/// then has whether the row passes its FILTER, and its arguments.
const GROUP: usize = 0;
const ORDER_VALUE: usize = 1;
const CALLS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Rewound,
    /// It may have more rows of this partition.
    Within,
    /// It is on the first row of the next.
    Beyond,
    Over,
}

pub(super) struct Partition {
    plan: Arc<Windowed>,
    input: Box<dyn Rows>,
    state: Input,
    /// The registers of each row.
    carried: StoredRows,
    facts: StoredRows,
    /// Where each call's facts begin.
    places: Vec<usize>,
    /// Whether some frame is measured in values of ORDER BY.
    has_range: bool,
    group: i64,
    /// The last row's keys of PARTITION BY and ORDER BY, and room for the next.
    keys: [Vec<u8>; 3],
    /// What the input had left in the registers, if they now show another row.
    displaced: Option<Vec<u8>>,
    spare: Vec<u8>,
    values: Vec<Value>,
    watches: Vec<(NumberKinds, Terms)>,
}

/// A partition, with what it takes to read on.
pub(super) struct Reader<'r, 'c> {
    partition: &'r mut Partition,
    frame: &'r mut Frame,
    pub(super) context: &'r mut Context<'c>,
}

impl Partition {
    pub(super) fn new(plan: Arc<Windowed>, input: Box<dyn Rows>) -> Self {
        let calls = &plan.window.calls;
        let places = calls.iter().scan(CALLS, |next, call| {
            Some(std::mem::replace(next, *next + 1 + call.arguments().len()))
        });
        let frames = calls.iter().map(|call| &call.frame);
        Self {
            places: places.collect(),
            has_range: frames
                .clone()
                .any(|it| it.unit == FrameUnit::Range && it.offsets().next().is_some()),
            watches: frames.map(|_| Default::default()).collect(),
            plan,
            input,
            state: Input::Rewound,
            carried: StoredRows::default(),
            facts: StoredRows::default(),
            group: 0,
            keys: Default::default(),
            displaced: None,
            spare: Vec::new(),
            values: Vec::new(),
        }
    }

    pub(super) fn rewind(&mut self) {
        self.input.rewind();
        (self.state, self.displaced) = (Input::Rewound, None);
    }

    pub(super) fn reader<'r, 'c>(
        &'r mut self,
        frame: &'r mut Frame,
        context: &'r mut Context<'c>,
    ) -> Reader<'r, 'c> {
        Reader { partition: self, frame, context }
    }
}

impl Reader<'_, '_> {
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
        self.frame.evaluate(expr, self.context)
    }

    /// The one term of ORDER BY.
    pub(super) fn order(&self) -> &SortKey {
        &self.partition.plan.window.order[0]
    }

    /// The input's loops go on from what they have left in the registers.
    fn restore_input(&mut self) -> Result<()> {
        if let Some(displaced) = self.partition.displaced.take() {
            self.frame.restore(self.partition.plan.carried.iter().copied(), &displaced)?;
            self.partition.spare = displaced;
        }
        Ok(())
    }

    /// Puts a row into the registers.
    pub(super) fn show(&mut self, row: usize) -> Result<()> {
        let Partition { plan, carried, displaced, spare, state, .. } = &mut *self.partition;
        let registers = plan.carried.iter().copied();
        if displaced.is_none() && *state != Input::Over {
            if *state == Input::Within && row + 1 == carried.len() {
                return Ok(());
            }
            spare.clear();
            self.frame.save(registers.clone(), spare);
            *displaced = Some(std::mem::take(spare));
        }
        self.frame.restore(registers, carried.get(row)?)
    }

    /// Goes on to the next partition, if there is one. All rows of the last must have been read.
    pub(super) fn begin_partition(&mut self) -> Result<bool> {
        self.restore_input()?;
        let partition = &mut *self.partition;
        let has_row = match partition.state {
            Input::Rewound => partition.input.next(self.frame, self.context)?,
            state => state == Input::Beyond,
        };
        if !has_row {
            return Ok(false);
        }
        partition.carried.clear();
        partition.facts.clear();
        partition.state = Input::Within;
        let keys = &partition.plan.window.partition;
        make_sort_key(keys, &mut partition.keys[0], self.frame, self.context)?;
        self.keep_row().map(|()| true)
    }

    /// Whether the partition has a row of that number.
    #[inline]
    pub(super) fn has(&mut self, row: usize) -> Result<bool> {
        while row >= self.partition.carried.len() && self.partition.state == Input::Within {
            self.read_row()?;
        }
        Ok(row < self.partition.carried.len())
    }

    /// The number of rows, or `most` if there are more.
    pub(super) fn count_up_to(&mut self, most: usize) -> Result<usize> {
        if let Some(last) = most.checked_sub(1) {
            self.has(last)?;
        }
        Ok(self.partition.carried.len().min(most))
    }

    fn read_row(&mut self) -> Result<()> {
        self.restore_input()?;
        let Partition { plan, input, state, keys: [own, _, next], .. } = &mut *self.partition;
        if !input.next(self.frame, self.context)? {
            *state = Input::Over;
            return Ok(());
        }
        make_sort_key(&plan.window.partition, next, self.frame, self.context)?;
        if !key::are_equal(next, own) {
            *state = Input::Beyond;
            return Ok(());
        }
        self.keep_row()
    }

    fn keep_row(&mut self) -> Result<()> {
        let (frame, context) = (&mut *self.frame, &mut *self.context);
        let has_range = self.partition.has_range;
        let Partition {
            plan, carried, facts, group, keys: [_, last, next], values, watches, ..
        } = &mut *self.partition;
        make_sort_key(&plan.window.order, next, frame, context)?;
        *group =
            if carried.len() == 0 { 0 } else { *group + i64::from(!key::are_equal(next, last)) };
        std::mem::swap(last, next);
        values.clear();
        values.push(Value::Integer(*group));
        values.push(match has_range {
            true => frame.evaluate(&plan.window.order[0].expr, context)?,
            false => Value::Null,
        });
        for (call, (kinds, terms)) in plan.window.calls.iter().zip(watches) {
            let filter = call.filter().map_or(&[][..], std::slice::from_ref);
            values.push(frame.all_true(filter, context)?.into());
            let first = values.len();
            for argument in call.arguments() {
                values.push(frame.evaluate(argument, context)?);
            }
            if let (WindowFunction::Aggregate(call), Some(value)) =
                (&call.function, values.get(first))
                && context.encounters.watches_any()
            {
                match call.function {
                    Aggregate::Sum(_) => terms.see(value.as_ref(), context.encounters),
                    _ if call.is_extreme() => kinds.see(0, value.as_ref(), context.encounters),
                    _ => {}
                }
            }
        }
        facts.push_with(context.pager, |out| {
            record::encode(values.iter().map(Value::as_ref), out)
        })?;
        carried.push(context.pager, frame, plan.carried.iter().copied())
    }

    /// A fact of a row that has been read.
    #[inline]
    fn fact(&mut self, row: usize, place: usize) -> Result<ValueRef<'_>> {
        let mut facts = Fields::new(self.partition.facts.get(row)?)?;
        facts.nth(place).ok_or_else(Error::lost_scratch_data)?
    }

    /// The number of a row's group of peers, from 0.
    pub(super) fn group(&mut self, row: usize) -> Result<i64> {
        self.fact(row, GROUP).map(ValueRef::to_integer)
    }

    pub(super) fn order_value(&mut self, row: usize) -> Result<ValueRef<'_>> {
        self.fact(row, ORDER_VALUE)
    }

    /// What a call's argument is for a row, if the call has that many.
    pub(super) fn argument(
        &mut self,
        row: usize,
        call: usize,
        position: usize,
    ) -> Result<Option<Value>> {
        if position >= self.partition.plan.window.calls[call].arguments().len() {
            return Ok(None);
        }
        Ok(Some(self.fact(row, self.partition.places[call] + 1 + position)?.into()))
    }

    /// Hands over a call's arguments for a row, unless its FILTER leaves the row out.
    #[inline]
    pub(super) fn with_arguments(
        &mut self,
        row: usize,
        call: usize,
        take: impl FnOnce(&[ValueRef<'_>]) -> Result<()>,
    ) -> Result<()> {
        self.context.check_interrupt()?;
        let Partition { plan, facts, places, .. } = &mut *self.partition;
        let count = plan.window.calls[call].arguments().len();
        let own = Fields::new(facts.get(row)?)?.skip(places[call]).take(1 + count);
        let own = own.collect::<Result<smallvec::SmallVec<[_; 4]>>>()?;
        match own.split_first() {
            Some((ValueRef::Integer(1), arguments)) => take(arguments),
            _ => Ok(()),
        }
    }
}
