//! The values that a search seeks in one key column.

use std::slice;

use crate::exec::held::StoredRows;
use crate::exec::{Context, Frame, Sorter};
use crate::plan::node::{Probe, ProbeValues};
use crate::storage::record::{Fields, KeyColumn};
use crate::value::{Rule, key};
use crate::{Result, Value, ValueRef};

/// Distinct values, in the order of the search, and a position among them.
#[derive(Default)]
pub(super) struct ProbeList {
    /// If they are stored, just the current one.
    values: Vec<Value>,
    /// The values of a subquery that has too many for memory.
    stored: Option<Box<StoredRows>>,
    position: usize,
}

/// The value by which a row of a subquery is sought.
fn first_value(record: &[u8], rule: Rule) -> Result<Value> {
    let mut value = Fields::new(record)?.next().transpose()?.map_or(Value::Null, Value::from);
    rule.convert(&mut value);
    Ok(value)
}

impl ProbeList {
    /// Works out the values that the probe can find, and goes to the first.
    pub(super) fn fill(
        &mut self,
        probe: &Probe,
        order: KeyColumn,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<()> {
        (self.stored, self.position) = (None, 0);
        let exprs = match &probe.values {
            ProbeValues::Equal(expr) | ProbeValues::Is(expr) => slice::from_ref(expr),
            ProbeValues::List(exprs) => exprs,
            ProbeValues::Select(subquery) => {
                return frame.with_rows_of(subquery, context, |rows, context| {
                    self.fill_from_rows(rows, probe.rule, order, context)
                });
            }
        };
        self.values.resize(exprs.len(), Value::Null);
        for (value, expr) in self.values.iter_mut().zip(exprs) {
            match frame.leaf(expr, context) {
                Some(leaf) => value.assign(leaf.as_ref()),
                None => *value = frame.evaluate(expr, context)?,
            }
            probe.rule.convert(value);
        }
        let is_settled = matches!(&self.values[..], [only] if !only.is_null());
        if !is_settled && !matches!(probe.values, ProbeValues::Is(_)) {
            self.sort(order);
        }
        Ok(())
    }

    /// Also drops NULLs and repeats.
    fn sort(&mut self, order: KeyColumn) {
        self.values.retain(|value| !value.is_null());
        self.values.sort_by(|a, b| order.compare(a.as_ref(), b.as_ref()));
        self.values.dedup_by(|a, b| order.compare(a.as_ref(), b.as_ref()).is_eq());
    }

    fn fill_from_rows(
        &mut self,
        rows: &mut StoredRows,
        rule: Rule,
        order: KeyColumn,
        context: &Context<'_>,
    ) -> Result<()> {
        self.values.clear();
        if rows.size_bytes() + rows.len() * size_of::<Value>() > context.pager.working_bytes() {
            self.stored = Some(Box::new(sorted_values(rows, rule, order, context)?));
            return self.go_to(0);
        }
        for number in 0..rows.len() {
            self.values.push(first_value(rows.get(number)?, rule)?);
        }
        self.sort(order);
        Ok(())
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.stored.as_ref().map_or(self.values.len(), |stored| stored.len())
    }

    #[inline]
    pub(super) fn position(&self) -> usize {
        self.position
    }

    /// There is a current value only below the length.
    #[inline]
    pub(super) fn go_to(&mut self, position: usize) -> Result<()> {
        self.position = position;
        if let Some(stored) = self.stored.as_mut().filter(|stored| position < stored.len()) {
            self.values.clear();
            self.values.push(first_value(stored.get(position)?, Rule::default())?);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn current(&self) -> ValueRef<'_> {
        self.values[if self.stored.is_some() { 0 } else { self.position }].as_ref()
    }
}

fn sorted_values(
    rows: &mut StoredRows,
    rule: Rule,
    order: KeyColumn,
    context: &Context<'_>,
) -> Result<StoredRows> {
    let mut sorter = Sorter::new();
    for number in 0..rows.len() {
        context.check_interrupt()?;
        let value = first_value(rows.get(number)?, rule)?;
        if !value.is_null() {
            sorter.push_values(context.scratch_io(), &[order], [value.as_ref()].into_iter())?;
        }
    }
    let (mut sorted, mut last_key) = (StoredRows::default(), Vec::new());
    while let Some((key, record)) = sorter.next_entry(context.scratch_io())? {
        if !key::are_equal(key, &last_key) {
            key.clone_into(&mut last_key);
            sorted.push_with(context.pager, |out| out.extend_from_slice(record))?;
        }
    }
    Ok(sorted)
}
