//! The commonest join: one table, read once, with conditions on its rows alone. It has no order of
//! loops to search for, and nothing to keep in memory.

use super::access::{Access, Request};
use super::conditions::Terms;
use super::constraint::Sides;
use super::demand::{Demand, Joined, no_solution};
use super::search::WantedOrder;
use super::{Join, Source, SourceKind, TableSource};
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

#[inline]
pub(super) fn plan_lone_table(
    table: &TableSource,
    conditions: &[Expr],
    demand: Demand<'_>,
) -> Result<Joined> {
    match demand.order.first() {
        Some(first) if demand.stops_early && first.nulls_first == first.descending => {
            plan_nulls_apart(table, conditions, demand, first)
        }
        _ => plan_search(table, conditions, demand),
    }
}

/// For an order whose `first` key has its NULLs where no tree has them. They get a search of their own.
#[inline(never)]
fn plan_nulls_apart(
    table: &TableSource,
    conditions: &[Expr],
    demand: Demand<'_>,
    first: &SortKey,
) -> Result<Joined> {
    let joined = plan_search(table, conditions, demand)?;
    if joined.ordered_keys > 0 {
        return Ok(joined);
    }
    let may_race = demand.may_race;
    let in_tree = [SortKey { nulls_first: !first.descending, ..first.clone() }];
    let demand = Demand { order: &in_tree, may_race: false, ..demand };
    let part = |comparison| {
        let test =
            Operator::Compare(comparison, Rule::default()).of([first.expr.clone(), Expr::NULL]);
        plan_search(table, &[conditions, &[test]].concat(), demand)
    };
    let (nulls, others) = (part(Comparison::Is)?, part(Comparison::IsNot)?);
    if others.ordered_keys == 0 {
        return Ok(joined);
    }
    let parts =
        if first.nulls_first { [nulls.node, others.node] } else { [others.node, nulls.node] };
    let (node, rows) = (Node::Chain(ChainKind::Searches, parts.into()), joined.rows);
    let is_open = may_race && !conditions.is_empty();
    let rival = is_open.then(|| Box::new(Joined { rival: None, ..joined }));
    Ok(Joined { node, rows, ordered_keys: 1, rival })
}

/// One way through the table.
#[inline(never)]
pub(super) fn plan_search(
    table: &TableSource,
    conditions: &[Expr],
    demand: Demand<'_>,
) -> Result<Joined> {
    let (mut terms, mut needed) = (Terms::new(), demand.needed.clone());
    conditions.iter().for_each(|term| terms.push(term));
    needed.add_reads(conditions);
    let request =
        Request { table, terms: &terms, sides: Sides::Table(table.registers), needed: &needed };
    let mut cheapest = request.cheapest(None);
    let access = cheapest.as_mut().ok_or_else(no_solution)?;

    let order =
        WantedOrder { keys: demand.order, is_alone: true, accepts_part: demand.stops_early };
    let is_sorted = order.keys.is_empty()
        || (access.more.is_empty()
            && access.search.adopt_order(WantedOrder { accepts_part: false, ..order }));
    let plan = |access: &Access<'_>| Joined {
        node: table.node(access, &terms, demand.needed, order.keys.is_empty()),
        rows: access.rows_after(conditions.iter()).max(1.0),
        ordered_keys: access.search.ordered_keys,
        rival: None,
    };
    if !is_sorted && let Some(ordered) = request.cheapest(Some(order)) {
        let rows = access.rows_after(conditions.iter()).max(1.0);
        let (best, rival) =
            match demand.cost_in_order(ordered.cost) <= demand.cost_with_sort(access.cost, rows) {
                true => (&ordered, (access.rows < ordered.rows).then_some(&*access)),
                false => (&*access, Some(&ordered)),
            };
        let rival = rival.filter(|_| demand.may_race).map(|rival| Box::new(plan(rival)));
        return Ok(Joined { rival, ..plan(best) });
    }
    Ok(plan(access))
}
