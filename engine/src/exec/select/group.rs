//! Aggregation over an input in which the rows of a group come together.

use std::sync::Arc;

use super::Rows;
use super::sort::make_sort_key;
use super::watch::{NumberKinds, Terms};
use crate::exec::frame::with_slice;
use crate::exec::held::SeenKeys;
use crate::exec::{Context, Frame, Sorter};
use crate::function::{Accumulator, Aggregate};
use crate::plan::Expr;
use crate::plan::expression::Operator;
use crate::plan::node::{AggregateCall, Group};
use crate::storage::record;
use crate::unsafety::Encounters;
use crate::value::{compare, key};
use crate::{Result, Value, ValueRef};

struct GroupRun {
    plan: Arc<Group>,
    input: Box<dyn Rows>,
    state: State,
    calls: Vec<CallState>,
    key: Vec<Value>,
    key_kinds: NumberKinds,
    /// The bare columns of the current group. While the group is shown in the registers, this
    /// holds what the input had there: it has already moved on to the first row of the next.
    bare: Vec<Value>,
    /// Whether the last row gave the bare columns.
    is_chosen: bool,
    has_extreme: bool,
    /// Whether a `min` or `max` has no say in a row that its FILTER leaves out. As in SQLite, that is
    /// so only without GROUP BY, and beside one that has no FILTER.
    heeds_only_taken_rows: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Rewound,
    BeforeGroup,
    Over,
}

/// One aggregate function in the current group.
pub(super) struct CallState {
    accumulator: Box<dyn Accumulator>,
    /// It has one argument at most, and no clause.
    is_plain: bool,
    /// With DISTINCT.
    seen: SeenKeys,
    /// With ORDER BY: the arguments wait here until the group ends.
    sorter: Option<Box<Sorter>>,
    key: Vec<u8>,
    kinds: NumberKinds,
    terms: Terms,
}

pub(super) fn open(plan: &Arc<Group>) -> Box<dyn Rows> {
    Box::new(GroupRun {
        plan: plan.clone(),
        input: super::open(&plan.input),
        state: State::Rewound,
        calls: Vec::new(),
        key: vec![Value::Null; plan.keys.len()],
        key_kinds: NumberKinds::default(),
        bare: vec![Value::Null; plan.bare.len()],
        is_chosen: false,
        has_extreme: plan.calls.iter().any(AggregateCall::is_extreme),
        heeds_only_taken_rows: plan.keys.is_empty()
            && plan.calls.iter().any(|call| call.is_extreme() && call.filter.is_none()),
    })
}

impl CallState {
    pub(super) fn new(call: &AggregateCall) -> Self {
        Self {
            accumulator: call.function.start(call.collation),
            is_plain: call.arguments.len() <= 1
                && !call.distinct
                && call.filter.is_none()
                && call.order.is_empty(),
            seen: SeenKeys::default(),
            sorter: (!call.order.is_empty()).then(Box::default),
            key: Vec::new(),
            kinds: NumberKinds::default(),
            terms: Terms::default(),
        }
    }

    #[cold]
    fn watch(&mut self, call: &AggregateCall, value: ValueRef<'_>, encounters: &Encounters) {
        match call.function {
            Aggregate::Count => {}
            Aggregate::Sum(_) => self.terms.see(value, encounters),
            _ => self.kinds.see(0, value, encounters),
        }
    }

    /// Takes in the current row, unless FILTER or DISTINCT leaves it out.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        call: &AggregateCall,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        if self.is_plain && !context.encounters.watches_any() {
            let argument = call.arguments.first().map(|argument| frame.leaf(argument, context));
            match argument {
                None => return self.accumulator.step(&[]).map(|()| true),
                Some(Some(value)) => {
                    return self.accumulator.step(&[value.as_ref()]).map(|()| true);
                }
                Some(None) => {}
            }
        }
        self.step_in_full(call, frame, context)
    }

    #[inline(never)]
    fn step_in_full(
        &mut self,
        call: &AggregateCall,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        if !frame.all_true(call.filter.as_slice(), context)? {
            return Ok(false);
        }
        let mut sort_key = Vec::new();
        make_sort_key(&call.order, &mut sort_key, frame, context)?;
        // DISTINCT compares blobs before they are read as text, when they may still differ.
        let undecoded = match &call.arguments[..] {
            [Expr::Apply(Operator::DecodeBlob, operand)] if call.distinct => Some(&operand[..]),
            _ => None,
        };
        frame.with_values(undecoded.unwrap_or(&call.arguments), context, |arguments, context| {
            if let (true, [value, ..]) = (context.encounters.watches_any(), arguments) {
                self.watch(call, *value, context.encounters);
            }
            if call.distinct {
                self.key.clear();
                key::append(arguments[0], call.collation, &mut self.key);
                if !self.seen.insert(context.pager, &self.key)? {
                    return Ok(false);
                }
            }
            let arguments = match (undecoded, arguments) {
                (Some(_), [ValueRef::Blob(blob)]) => {
                    &[ValueRef::Blob(&context.schema.encoding().decode(blob))]
                }
                _ => arguments,
            };
            match &mut self.sorter {
                Some(sorter) => sorter.push(context.scratch_io(), &sort_key, |out| {
                    record::encode(arguments.iter().copied(), out)
                })?,
                None => self.accumulator.step(arguments)?,
            }
            Ok(true)
        })
    }

    pub(super) fn finish(&mut self, call: &AggregateCall, context: &Context<'_>) -> Result<Value> {
        if let Some(sorter) = &mut self.sorter {
            while let Some(arguments) = sorter.next_record(context.scratch_io())? {
                let arguments = record::decode(arguments)?;
                with_slice(arguments.iter().map(Value::as_ref), |values| {
                    self.accumulator.step(values)
                })?;
            }
        }
        admit_result(call, self.accumulator.finish()?, context)
    }
}

/// An aggregate's result is taken as any function's, but `min` and `max` pass a value on as it is.
pub(super) fn admit_result(
    call: &AggregateCall,
    mut result: Value,
    context: &Context<'_>,
) -> Result<Value> {
    if matches!(result, Value::Text(_)) && !call.is_extreme() {
        context.schema.encoding().take_result(&mut result);
    }
    context.allowance.length_limit().admit(result)
}

impl GroupRun {
    fn swap_bare(&mut self, frame: &mut Frame) {
        for (value, &register) in self.bare.iter_mut().zip(&self.plan.bare) {
            std::mem::swap(value, &mut frame[register]);
        }
    }

    /// Bare columns come from a group's first row, or from the row that a `min` or `max` chose.
    fn take_row(
        &mut self,
        is_first: bool,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<()> {
        self.key_kinds.see_row(self.plan.keys.iter().map(|key| key.0), frame, context);
        self.is_chosen = is_first || (self.is_chosen && self.has_extreme);
        for (state, call) in self.calls.iter_mut().zip(&self.plan.calls) {
            let is_taken = state.step(call, frame, context)?;
            if !self.bare.is_empty() && call.is_extreme() {
                if is_taken {
                    self.is_chosen = state.accumulator.chose_last_row();
                } else if call.filter.is_some() && !self.heeds_only_taken_rows {
                    self.is_chosen = is_first;
                }
            }
        }
        if self.is_chosen {
            for (value, &register) in self.bare.iter_mut().zip(&self.plan.bare) {
                value.assign(frame[register].as_ref());
            }
        }
        Ok(())
    }

    /// Reads the group whose first row is current. Returns whether another follows.
    fn read_group(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        for (value, &(register, _)) in self.key.iter_mut().zip(&self.plan.keys) {
            value.assign(frame[register].as_ref());
        }
        let mut is_first = true;
        loop {
            self.take_row(std::mem::take(&mut is_first), frame, context)?;
            let has_result = self.plan.stops_at_first_value
                && !frame.evaluate(&self.plan.calls[0].arguments[0], context)?.is_null();
            if has_result || !self.input.next(frame, context)? {
                return Ok(false);
            }
            let mut pairs = self.key.iter().zip(&self.plan.keys);
            if pairs
                .any(|(value, key)| compare(value.as_ref(), frame[key.0].as_ref(), key.1).is_ne())
            {
                return Ok(true);
            }
        }
    }
}

impl Rows for GroupRun {
    fn rewind(&mut self) {
        self.input.rewind();
        self.state = State::Rewound;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let has_rows = match self.state {
            State::Over => return Ok(false),
            State::Rewound => self.input.next(frame, context)?,
            State::BeforeGroup => {
                self.swap_bare(frame);
                true
            }
        };
        if !has_rows && !self.key.is_empty() {
            return Ok(false);
        }
        self.calls.clear();
        self.calls.extend(self.plan.calls.iter().map(CallState::new));
        if !has_rows {
            self.bare.fill(Value::Null);
        }
        self.state = if has_rows && self.read_group(frame, context)? {
            State::BeforeGroup
        } else {
            State::Over
        };
        for (state, call) in self.calls.iter_mut().zip(&self.plan.calls) {
            frame[call.result] = state.finish(call, context)?;
        }
        self.swap_bare(frame);
        Ok(true)
    }
}
