//! The values that a search seeks in one key column.

use std::slice;

use crate::exec::held::StoredRows;
use crate::exec::{Context, Frame, Sorter};
use crate::plan::Expr;
use crate::plan::node::{Probe, ProbeValues};
use crate::storage::record::{self, Fields, KeyColumn};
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

/// The value by which an expression is sought.
pub(super) fn converted(
    expr: &Expr,
    rule: Rule,
    frame: &mut Frame,
    context: &mut Context<'_>,
) -> Result<Value> {
    let mut value = frame.evaluate(expr, context)?;
    rule.convert(&mut value);
    Ok(value)
}

/// The value by which a row of a subquery is sought.
fn sought_value(record: &[u8], column: usize, rule: Rule) -> Result<Value> {
    let mut value = Fields::new(record)?.nth(column).transpose()?.map_or(Value::Null, Value::from);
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
            ProbeValues::Select(..) => {
                return Self::fill_linked(
                    slice::from_mut(self),
                    slice::from_ref(probe),
                    &[order],
                    frame,
                    context,
                );
            }
            ProbeValues::Any => {
                self.set_only(ValueRef::Null);
                return Ok(());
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

    /// For [`ProbeValues::Any`]: the value that the walk has come to.
    pub(super) fn set_only(&mut self, value: ValueRef<'_>) {
        self.values.resize(1, Value::Null);
        self.values[0].assign(value);
    }

    /// Fills lists of equal length from the rows of one subquery, a column for each.
    pub(super) fn fill_linked(
        lists: &mut [Self],
        probes: &[Probe],
        order: &[KeyColumn],
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let columns = Vec::from_iter(probes.iter().filter_map(|probe| match &probe.values {
            ProbeValues::Select(subquery, column) => Some((subquery, *column, probe.rule)),
            _ => None,
        }));
        lists.fill_with(Self::default);
        frame.with_rows_of(columns[0].0, context, |rows, context| {
            let plain_bytes = rows.size_bytes() + rows.len() * lists.len() * size_of::<Value>();
            if plain_bytes > context.pager.working_bytes() {
                lists.iter_mut().for_each(|list| list.stored = Some(Box::default()));
            }
            let (mut sorter, mut values) = (Sorter::new(), Vec::new());
            for number in 0..rows.len() {
                values.clear();
                for &(_, column, rule) in &columns {
                    values.push(sought_value(rows.get(number)?, column, rule)?);
                }
                if !values.iter().any(Value::is_null) {
                    sorter.push_values(
                        context.scratch_io(),
                        order,
                        values.iter().map(Value::as_ref),
                    )?;
                }
            }
            let mut last_key = Vec::new();
            while let Some((key, record)) = sorter.next_entry(context.scratch_io())? {
                context.check_interrupt()?;
                if !key::are_equal(key, &last_key) {
                    key.clone_into(&mut last_key);
                    let mut pairs = lists.iter_mut().zip(Fields::new(record)?);
                    pairs.try_for_each(|(list, value)| list.push(value?, context))?;
                }
            }
            lists.iter_mut().try_for_each(|list| list.go_to(0))
        })
    }

    fn push(&mut self, value: ValueRef<'_>, context: &Context<'_>) -> Result<()> {
        match &mut self.stored {
            Some(stored) => {
                stored.push_with(context.pager, |out| record::encode([value].into_iter(), out))?
            }
            None => self.values.push(value.into()),
        }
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
            self.values.push(sought_value(stored.get(position)?, 0, Rule::default())?);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn current(&self) -> ValueRef<'_> {
        self.values[if self.stored.is_some() { 0 } else { self.position }].as_ref()
    }
}
