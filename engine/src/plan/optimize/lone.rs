//! The commonest join: one table, read once, with conditions on its rows alone. It has no order of
//! loops to search for, and nothing to keep in memory.

use super::access::{Request, WantedOrder};
use super::conditions::Terms;
use super::constraint::Sides;
use super::join::{Demand, no_solution};
use super::{Join, Planned, Sorted, Source, SourceKind, TableSource};
use crate::Result;
use crate::plan::Expr;
use crate::plan::expression::{Comparison, Operator};
use crate::plan::node::{ChainKind, Node, SortKey};
use crate::value::Rule;

impl Join {
    pub(super) fn lone_table(&self) -> Option<&TableSource> {
        let [Source { kind: SourceKind::Table(table), .. }] = &self.sources[..] else {
            return None;
        };
        let reads_table = |term: &Expr| term.reads_any(|it| table.registers.contains(it));
        self.terms.iter().all(reads_table).then_some(table)
    }
}

/// The plan, and how much of the demanded order its rows come in.
pub(super) fn plan_lone_table(
    table: &TableSource,
    conditions: &[Expr],
    demand: Demand<'_>,
) -> Result<(Planned, Sorted)> {
    let (planned, is_sorted) = plan_search(table, conditions, demand)?;
    let (false, true, [first, rest @ ..]) = (is_sorted, demand.stops_early, demand.order) else {
        return Ok((planned, is_sorted.into()));
    };
    let partly = if rest.is_empty() { Sorted::Yes } else { Sorted::ByFirstKey };
    let in_tree = [SortKey { nulls_first: !first.descending, ..first.clone() }];
    let demand = Demand { order: &in_tree, ..demand };
    if first.nulls_first == in_tree[0].nulls_first {
        let by_first = (!rest.is_empty()).then(|| plan_search(table, conditions, demand));
        let by_first = by_first.transpose()?.filter(|(_, is_sorted)| *is_sorted);
        return Ok(by_first.map_or((planned, Sorted::No), |(planned, _)| (planned, partly)));
    }
    // A tree has its NULLs at the other end, so they get a search of their own.
    let part = |comparison| {
        let test =
            Operator::Compare(comparison, Rule::default()).of([first.expr.clone(), Expr::NULL]);
        plan_search(table, &[conditions, &[test]].concat(), demand)
    };
    let ((nulls, _), (others, true)) = (part(Comparison::Is)?, part(Comparison::IsNot)?) else {
        return Ok((planned, Sorted::No));
    };
    let parts =
        if first.nulls_first { [nulls.node, others.node] } else { [others.node, nulls.node] };
    Ok((Planned { node: Node::Chain(ChainKind::Searches, parts.into()), ..planned }, partly))
}

/// One way through the table, and whether its rows come in the demanded order.
#[inline(never)]
pub(super) fn plan_search(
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
