//! The stages of a SELECT above its join: grouping, windows, the result columns, DISTINCT and sorting.

use std::sync::Arc;

use smallvec::SmallVec;

use super::demand::{Demand, Joined};
use super::group::plan_groups;
use super::join::plan_join;
use super::{Planned, Query, window};
use crate::Result;
use crate::plan::node::{Distinct, Node, Sort, SortKey};
use crate::plan::register::RegisterSet;
use crate::plan::window::Window;
use crate::plan::{Expr, Register, Registers};

/// Plans a query to leave its rows in `output`, which uses it up. With a LIMIT, `wanted` is its register.
#[inline(never)]
pub(in crate::plan) fn plan_query(
    query: &mut Query,
    output: Registers,
    wanted: Option<Register>,
) -> Result<Planned> {
    let is_plain = query.grouping.is_none() && query.windows.is_empty();
    if is_plain && query.distinct.is_none() && query.order.is_empty() {
        let mut needed = RegisterSet::default();
        needed.add_reads(&query.columns);
        let (stops_early, repeats) = (query.stops_early || wanted.is_some(), query.repeats);
        let Joined { node, rows, .. } =
            plan_join(&mut query.join, Demand { stops_early, repeats, ..Demand::of(&needed) })?;
        return Ok(Planned {
            node: node.projected(std::mem::take(&mut query.columns), output),
            rows,
        });
    }
    if is_plain {
        query.order.retain(|(key, _)| !query.join.fixes(key));
    }
    plan_stages(query, output, wanted)
}

/// The keys of the rows that a write changes, in their order. They are left in `output`.
pub(in crate::plan) fn plan_keys(
    query: &mut Query,
    order: Vec<SortKey>,
    output: Registers,
) -> Result<Node> {
    let mut needed = RegisterSet::default();
    needed.add_reads(&query.columns);
    let joined = plan_join(&mut query.join, Demand { order: &order, ..Demand::of(&needed) })?;
    if joined.ordered_keys == order.len() {
        return Ok(joined.node.projected(std::mem::take(&mut query.columns), output));
    }
    query.order = order.into_iter().map(|key| (key, None)).collect();
    Ok(plan_results(query, joined, output, (None, false)))
}

#[inline(never)]
fn plan_stages(query: &mut Query, output: Registers, wanted: Option<Register>) -> Result<Planned> {
    let mut order = SmallVec::<[SortKey; 2]>::new();
    query.order.iter().for_each(|(key, _)| order.push(key.clone()));
    let stops_early = query.stops_early || wanted.is_some();
    let mut joined = match query.windows.is_empty() {
        true => plan_rows(query, &order, stops_early)?,
        false => plan_windows(query, &order)?,
    };
    let (rows, limit) = (joined.rows, (wanted, stops_early));
    let rival = joined.rival.take().map(|rival| {
        let (columns, distinct) = (query.columns.clone(), query.distinct.clone());
        let mut copy = Query { columns, distinct, order: query.order.clone(), ..Query::default() };
        plan_results(&mut copy, *rival, output, limit)
    });
    let node = plan_results(query, joined, output, limit);
    Ok(Planned { node: node.raced(rival, wanted.map(|wanted| (wanted, output))), rows })
}

/// Puts the query's columns, DISTINCT and ORDER BY on top of its rows.
fn plan_results(
    query: &mut Query,
    Joined { mut node, ordered_keys, .. }: Joined,
    output: Registers,
    (wanted, stops_early): (Option<Register>, bool),
) -> Node {
    let sorted = |input, keys, carried| {
        let sort = Sort { wanted, ordered_keys, ..Sort::new(input, keys, carried, "ORDER BY") };
        Node::Sort(Arc::new(sort))
    };
    let mut needs_sort = ordered_keys < query.order.len();
    if needs_sort && stops_early && query.is_better_sorted_first() {
        let mut read = RegisterSet::default();
        read.add_reads(&query.columns);
        let order = query.order.drain(..).map(|(key, _)| key).collect();
        (node, needs_sort) = (sorted(node, order, read.iter().collect()), false);
    }
    node = node.projected(std::mem::take(&mut query.columns), output);
    if let Some(collations) = query.distinct.take() {
        node = Node::Distinct(Arc::new(Distinct {
            input: node,
            key: output.iter().zip(collations).collect(),
        }));
    }
    if needs_sort {
        let from_output = |(key, column): (SortKey, Option<usize>)| match column {
            Some(column) => SortKey { expr: Expr::Register(output.get(column)), ..key },
            None => key,
        };
        node =
            sorted(node, query.order.drain(..).map(from_output).collect(), output.iter().collect());
    }
    node
}

impl Query {
    /// Whether less than all of its join may be enough. A lone `min` or `max` needs one row.
    fn may_stop_early(&self, has_limit: bool) -> bool {
        match &self.grouping {
            Some(grouping) if grouping.keys.is_empty() => grouping.calls.len() == 1,
            _ => has_limit && !self.order.is_empty(),
        }
    }

    /// Whether its columns have subqueries, which needn't run for the rows that a LIMIT drops.
    fn is_better_sorted_first(&self) -> bool {
        self.distinct.is_none()
            && self.columns.iter().any(Expr::has_subquery)
            && self.order.iter().all(|(key, _)| !key.expr.has_subquery() && !key.expr.is_volatile())
    }
}

/// The rows of the join, or its groups.
fn plan_rows(query: &mut Query, order: &[SortKey], stops_early: bool) -> Result<Joined> {
    let may_race = query.may_stop_early(stops_early) && query.may_run_again();
    if let Some(grouping) = query.grouping.take() {
        let (Planned { node, rows }, is_sorted) =
            plan_groups(query, grouping, order, (stops_early, may_race))?;
        let ordered_keys = if is_sorted { order.len() } else { 0 };
        return Ok(Joined { node, rows, ordered_keys, rival: None });
    }
    let mut needed = RegisterSet::default();
    needed.add_reads(query.columns.iter().chain(order.iter().map(|key| &key.expr)));
    let is_distinct = query.distinct.is_some() && !query.columns.iter().any(Expr::is_volatile);
    let by_values =
        (is_distinct && order.is_empty()).then(|| query.order_of_distinct_values()).flatten();
    let (order, repeats) = (by_values.as_deref().unwrap_or(order), query.repeats);
    let demand = Demand { needed: &needed, order, stops_early, repeats, is_distinct, may_race };
    let mut joined = plan_join(&mut query.join, demand)?;
    if is_distinct {
        query.skip_repeats(&mut joined.node);
    }
    Ok(joined)
}

/// The same with the results of the windows.
#[inline(never)]
fn plan_windows(query: &mut Query, order: &[SortKey]) -> Result<Joined> {
    let windows = std::mem::take(&mut query.windows);
    let mut first_order =
        Vec::from_iter(windows.last().into_iter().flat_map(Window::keys).cloned());
    let (width, mut read) = (query.columns.len(), RegisterSet::default());
    read.add_reads(windows.iter().flat_map(Window::exprs).chain(order.iter().map(|key| &key.expr)));
    query.columns.extend(read.iter().map(Expr::Register));
    // Each row counts for a window, even under DISTINCT.
    let distinct = query.distinct.take();
    let input = plan_rows(query, &first_order, false)?;
    query.columns.truncate(width);
    query.distinct = distinct;
    if input.ordered_keys < first_order.len() {
        first_order.clear();
    }
    read = RegisterSet::default();
    read.add_reads(query.columns.iter().chain(order.iter().map(|key| &key.expr)));
    let (node, last_order) = window::apply(windows, (input.node, first_order), &read);
    let ordered_keys = if window::serves(&last_order, order) { order.len() } else { 0 };
    Ok(Joined { node, rows: input.rows, ordered_keys, rival: None })
}
