//! Subqueries in expressions. One that reads nothing of the queries around it runs only once.

use super::condition::Truth;
use super::held::{SeenKeys, StoredRows};
use super::select::{self, Rows};
use super::{Context, Frame};
use crate::plan::Expr;
use crate::plan::expression::{Membership, Subquery};
use crate::storage::record::Fields;
use crate::value::Rule;
use crate::{Result, Value, ValueRef};

/// What a run keeps for one subquery or common table.
#[derive(Default)]
pub(super) struct SlotState {
    /// Kept for the next time that a correlated subquery runs.
    source: Option<Box<dyn Rows>>,
    /// Whether there is a first row. It stays in the subquery's registers.
    has_row: Option<bool>,
    set: Option<Box<RowSet>>,
    searches: Option<Box<[Box<dyn Rows>; 3]>>,
    pub common_rows: Option<Box<StoredRows>>,
}

/// The distinct rows on the right of an IN.
#[derive(Default)]
struct RowSet {
    keys: SeenKeys,
    rows: StoredRows,
    /// Those that hold a NULL, once more.
    with_null: StoredRows,
    key: Vec<u8>,
}

impl RowSet {
    fn make_key<'v>(&mut self, rules: &[Rule], row: impl Iterator<Item = ValueRef<'v>>) {
        self.key.clear();
        rules.iter().zip(row).for_each(|(rule, value)| rule.append_key(value, &mut self.key));
    }

    fn contains(&mut self, rules: &[Rule], row: &[ValueRef<'_>]) -> Result<Truth> {
        if row.iter().any(|value| value.is_null()) {
            return might_contain(&mut self.rows, rules, row);
        }
        self.make_key(rules, row.iter().copied());
        if self.keys.contains(&self.key)? {
            return Ok(Some(true));
        }
        might_contain(&mut self.with_null, rules, row)
    }
}

/// NULL if one of the candidates differs from `row` only where either has a NULL, else false.
fn might_contain(
    candidates: &mut StoredRows,
    rules: &[Rule],
    row: &[ValueRef<'_>],
) -> Result<Truth> {
    for number in 0..candidates.len() {
        let mut differs = false;
        for ((rule, value), field) in
            rules.iter().zip(row).zip(Fields::new(candidates.get(number)?)?)
        {
            differs |= rule.compare(*value, field?).is_some_and(|ordering| ordering.is_ne());
        }
        if !differs {
            return Ok(None);
        }
    }
    Ok(Some(false))
}

impl Frame {
    fn slot(&mut self, subquery: &Subquery) -> &mut SlotState {
        &mut self.slots[subquery.slot.position()]
    }

    fn start(&mut self, subquery: &Subquery) -> Box<dyn Rows> {
        let mut source =
            self.slot(subquery).source.take().unwrap_or_else(|| select::open(&subquery.root));
        source.rewind();
        source
    }

    /// Whether the subquery has a row. If so, the first is in its registers.
    #[inline(never)]
    pub(super) fn first_row(
        &mut self,
        subquery: &Subquery,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        if let Some(has_row) = self.slot(subquery).has_row {
            return Ok(has_row);
        }
        let mut source = self.start(subquery);
        let has_row = source.next(self, context)?;
        if subquery.outer.is_empty() {
            self.slot(subquery).has_row = Some(has_row);
        } else {
            self.slot(subquery).source = Some(source);
        }
        Ok(has_row)
    }

    #[inline(never)]
    pub(super) fn scalar_subquery(
        &mut self,
        subquery: &Subquery,
        column: usize,
        context: &mut Context<'_>,
    ) -> Result<Value> {
        let has_row = self.first_row(subquery, context)?;
        Ok(if has_row { self[subquery.output.get(column)].clone() } else { Value::Null })
    }

    /// The caller puts the set back into its slot.
    fn take_set(&mut self, subquery: &Subquery, context: &mut Context<'_>) -> Result<Box<RowSet>> {
        let mut set = match self.slot(subquery).set.take() {
            Some(set) if subquery.outer.is_empty() => return Ok(set),
            stale => stale.unwrap_or_default(),
        };
        set.keys.clear();
        set.rows.clear();
        set.with_null.clear();
        let mut source = self.start(subquery);
        while source.next(self, context)? {
            let row = &self[subquery.output];
            set.make_key(&subquery.rules, row.iter().map(Value::as_ref));
            if set.keys.insert(context.pager, &set.key)? {
                set.rows.push(context.pager, self, subquery.output.iter())?;
                if row.iter().any(Value::is_null) {
                    set.with_null.push(context.pager, self, subquery.output.iter())?;
                }
            }
        }
        self.slot(subquery).source = (!subquery.outer.is_empty()).then_some(source);
        Ok(set)
    }

    #[inline(never)]
    pub(super) fn in_select(
        &mut self,
        subquery: &Subquery,
        operands: &[Expr],
        context: &mut Context<'_>,
    ) -> Result<Truth> {
        if let (Some(membership), [operand]) = (&subquery.membership, operands) {
            return self.search_for(operand, (subquery, membership), context);
        }
        let mut set = self.take_set(subquery, context)?;
        let result =
            self.with_values(operands, context, |row, _| set.contains(&subquery.rules, row));
        self.slot(subquery).set = Some(set);
        result
    }

    fn search_for(
        &mut self,
        operand: &Expr,
        (subquery, Membership { sought, searches }): (&Subquery, &Membership),
        context: &mut Context<'_>,
    ) -> Result<Truth> {
        self[*sought] = self.evaluate(operand, context)?;
        let kept = self.slot(subquery).searches.take();
        let mut runs = kept.unwrap_or_else(|| Box::new(searches.each_ref().map(select::open)));
        let [equal, nulls, any] = &mut *runs;
        let is_null = self[*sought].is_null();
        let mut finds = |rows: &mut Box<dyn Rows>| {
            rows.rewind();
            rows.next(self, context)
        };
        let truth = match !is_null && finds(equal)? {
            true => Some(true),
            false => (!finds(if is_null { any } else { nulls })?).then_some(false),
        };
        self.slot(subquery).searches = Some(runs);
        Ok(truth)
    }

    /// Lends the distinct rows of a subquery after IN to `work`.
    pub(super) fn with_rows_of(
        &mut self,
        subquery: &Subquery,
        context: &mut Context<'_>,
        work: impl FnOnce(&mut StoredRows, &Context<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut set = self.take_set(subquery, context)?;
        let result = work(&mut set.rows, context);
        self.slot(subquery).set = Some(set);
        result
    }
}
