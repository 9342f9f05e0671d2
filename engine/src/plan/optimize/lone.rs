//! The commonest join: one table, read once, with conditions on its rows alone. It has no order of
//! loops to search for, and nothing to keep in memory.

use super::access::{Request, WantedOrder};
use super::conditions::Terms;
use super::constraint::Sides;
use super::join::{Demand, no_solution};
use super::{Join, Planned, Source, SourceKind, TableSource};
use crate::Result;
use crate::plan::Expr;

impl Join {
    pub(super) fn lone_table(&self) -> Option<&TableSource> {
        let [Source { kind: SourceKind::Table(table), .. }] = &self.sources[..] else {
            return None;
        };
        let reads_table = |term: &Expr| term.reads_any(|it| table.registers.contains(it));
        self.terms.iter().all(reads_table).then_some(table)
    }
}

/// The plan, and whether its rows come in the demanded order.
#[inline(never)]
pub(super) fn plan_lone_table(
    table: &TableSource,
    conditions: &[Expr],
    demand: Demand<'_>,
) -> Result<(Planned, bool)> {
    let (mut terms, mut needed) = (Terms::new(), demand.needed.clone());
    conditions.iter().for_each(|term| terms.push(term));
    needed.add_reads(conditions);
    let request =
        Request { table, terms: &terms, sides: Sides::Table(table.registers), needed: &needed };
    let mut cheapest = request.cheapest(None);
    let access = cheapest.as_mut().ok_or_else(no_solution)?;
    let mut rows = access.rows_after(conditions.iter()).max(1.0);

    let order = WantedOrder { keys: demand.order, is_alone: true };
    let mut is_sorted = !order.keys.is_empty() && access.adopt_order(order);
    if !is_sorted
        && !order.keys.is_empty()
        && let Some(ordered) = request.cheapest(Some(order))
    {
        let ordered_rows = ordered.rows_after(conditions.iter()).max(1.0);
        if demand.cost_in_order(ordered.cost, ordered_rows)
            <= Demand::cost_with_sort(access.cost, rows)
        {
            (*access, rows, is_sorted) = (ordered, ordered_rows, true);
        }
    }
    let node = table.node(access, &terms, demand.needed, order.keys.is_empty());
    Ok((Planned { node, rows }, is_sorted))
}
