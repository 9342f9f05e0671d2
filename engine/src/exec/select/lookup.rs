//! Rows that are kept: the hashed inner side of a join, and common tables with several uses.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic;

use super::Rows;
use crate::exec::held::{KeyedNumbers, StoredRows};
use crate::exec::{Context, Frame};
use crate::plan::node::{Common, Lookup, LookupKey};
use crate::plan::{Expr, Registers};
use crate::{Result, Value};

pub(super) struct LookupRun {
    plan: Arc<Lookup>,
    input: Box<dyn Rows>,
    state: State,
    has_streamed: bool,
    has_streamed_row: bool,
    /// The values of the plan's outer registers that the rows were stored for.
    stored_for: Option<Vec<Value>>,
    rows: StoredRows,
    numbers: KeyedNumbers,
    key: Vec<u8>,
}

#[derive(Clone, Copy)]
enum State {
    Rewound,
    Streaming,
    /// This row was the last with the sought key.
    After(usize),
    Over,
}

pub(super) fn open(plan: &Arc<Lookup>) -> Box<dyn Rows> {
    Box::new(LookupRun::new(plan))
}

/// Replaces `out` with the key of one side of the equalities. False if a NULL keeps it from matching.
fn make_key(
    keys: &[LookupKey],
    side: fn(&LookupKey) -> &Expr,
    out: &mut Vec<u8>,
    frame: &mut Frame,
    context: &mut Context<'_>,
) -> Result<bool> {
    out.clear();
    for key in keys {
        let value = frame.operand(side(key), context)?;
        if value.get(frame).is_null() && !key.finds_null {
            return Ok(false);
        }
        key.rule.append_key(value.get(frame), out);
    }
    Ok(true)
}

impl LookupRun {
    pub(super) fn new(plan: &Arc<Lookup>) -> Self {
        Self {
            plan: plan.clone(),
            input: super::open(&plan.input),
            state: State::Rewound,
            has_streamed: false,
            has_streamed_row: false,
            stored_for: None,
            rows: StoredRows::default(),
            numbers: KeyedNumbers::default(),
            key: Vec::new(),
        }
    }

    /// Stores the input's rows, unless that has been done.
    pub(super) fn store(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<()> {
        let outer = self.plan.outer.iter().map(|&register| &frame[register]);
        if self.stored_for.as_ref().is_some_and(|values| values.iter().eq(outer.clone())) {
            return Ok(());
        }
        let outer = outer.cloned().collect();
        self.stored_for = None;
        self.rows.clear();
        self.numbers.clear();
        self.input.rewind();
        while self.input.next(frame, context)? {
            let number = self.rows.len();
            self.rows.push(context.pager, frame, self.plan.carried.iter().copied())?;
            if make_key(&self.plan.keys, |key| &key.stored, &mut self.key, frame, context)? {
                self.numbers.insert(context.pager, &self.key, number)?;
            }
        }
        self.stored_for = Some(outer);
        Ok(())
    }

    pub(super) fn stored_count(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn load(
        &mut self,
        number: usize,
        frame: &mut Frame,
        context: &Context<'_>,
    ) -> Result<()> {
        context.check_interrupt()?;
        frame.restore(self.plan.carried.iter().copied(), self.rows.get(number)?)
    }

    /// Loads the next stored row with the sought key, and returns its number.
    pub(super) fn next_stored(
        &mut self,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<Option<usize>> {
        let next = match self.state {
            State::After(last) => self.numbers.next(&self.key, Some(last))?,
            State::Over => None,
            State::Rewound | State::Streaming => {
                self.store(frame, context)?;
                let can_match = !self.numbers.is_empty()
                    && make_key(&self.plan.keys, |key| &key.sought, &mut self.key, frame, context)?;
                if can_match { self.numbers.next(&self.key, None)? } else { None }
            }
        };
        self.state = next.map_or(State::Over, State::After);
        next.map(|number| self.load(number, frame, context).map(|()| number)).transpose()
    }

    fn next_streamed(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        'rows: while self.input.next(frame, context)? {
            self.has_streamed_row = true;
            for key in &self.plan.keys {
                let stored = frame.operand(&key.stored, context)?;
                let sought = frame.operand(&key.sought, context)?;
                let (stored, sought) = (stored.get(frame), sought.get(frame));
                let are_null = key.finds_null && stored.is_null() && sought.is_null();
                if !are_null && key.rule.compare(stored, sought) != Some(Ordering::Equal) {
                    continue 'rows;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }
}

impl Rows for LookupRun {
    fn rewind(&mut self) {
        self.state = State::Rewound;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        if self.plan.streams_first && !std::mem::replace(&mut self.has_streamed, true) {
            self.state = State::Streaming;
        }
        match self.state {
            State::Streaming => self.next_streamed(frame, context),
            _ => Ok(self.next_stored(frame, context)?.is_some()),
        }
    }

    fn is_always_empty(&mut self, _: &mut Context<'_>) -> Result<bool> {
        Ok(if self.stored_for.is_some() { self.rows.len() == 0 } else { !self.has_streamed_row })
    }
}

struct CommonRun {
    plan: Arc<Common>,
    output: Registers,
    /// If this is the table's only use, its rows are streamed.
    input: Option<Box<dyn Rows>>,
    position: usize,
}

pub(super) fn open_common(plan: &Arc<Common>, output: Registers) -> Box<dyn Rows> {
    let is_streamed = plan.uses.load(atomic::Ordering::Relaxed) == 1 && !plan.is_kept;
    let input = is_streamed.then(|| super::open(&plan.root));
    Box::new(CommonRun { plan: plan.clone(), output, input, position: 0 })
}

/// The first use to need the rows stores them for all. The caller puts them into their slot.
fn take_common_rows(
    plan: &Common,
    frame: &mut Frame,
    context: &mut Context<'_>,
) -> Result<Box<StoredRows>> {
    if let Some(rows) = frame.slots[plan.slot.position()].common_rows.take() {
        return Ok(rows);
    }
    let mut rows = Box::<StoredRows>::default();
    let mut input = super::open(&plan.root);
    while input.next(frame, context)? {
        rows.push(context.pager, frame, plan.output.iter())?;
    }
    Ok(rows)
}

impl Rows for CommonRun {
    fn rewind(&mut self) {
        self.position = 0;
        if let Some(input) = &mut self.input {
            input.rewind();
        }
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        if let Some(input) = &mut self.input {
            let has_row = input.next(frame, context)?;
            self.plan
                .output
                .iter()
                .zip(self.output.iter())
                .for_each(|(from, to)| frame.copy(from, to));
            return Ok(has_row);
        }
        // A race goes on after an interrupt, so none may come while the rows are out of their slot.
        context.check_interrupt()?;
        let mut rows = take_common_rows(&self.plan, frame, context)?;
        let has_row = self.position < rows.len();
        if has_row {
            frame.restore(self.output.iter(), rows.get(self.position)?)?;
            self.position += 1;
        }
        frame.slots[self.plan.slot.position()].common_rows = Some(rows);
        Ok(has_row)
    }
}
