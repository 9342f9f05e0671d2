//! The stages of a SELECT above its join: grouping, windows, the result columns, DISTINCT and sorting.

use std::sync::Arc;

use smallvec::SmallVec;

use super::join::{Demand, plan_join};
use super::{Grouping, Join, Planned, Query, Source, SourceKind, window};
use crate::Result;
use crate::function::Aggregate;
use crate::plan::expression::{Comparison, Operator};
use crate::plan::node::{Count, Distinct, Group, Node, Sort, SortKey};
use crate::plan::register::RegisterSet;
use crate::plan::window::Window;
use crate::plan::{Expr, Register, Registers};
use crate::value::Rule;

/// Plans a query to leave its rows in `output`, which uses it up. With a LIMIT, `wanted` is its register.
#[inline(never)]
pub(in crate::plan) fn plan_query(
    query: &mut Query,
    output: Registers,
    wanted: Option<Register>,
) -> Result<Planned> {
    if query.grouping.is_none() && query.windows.is_empty() {
        query.order.retain(|(key, _)| !query.join.fixes(key));
    }
    let mut order = SmallVec::<[SortKey; 2]>::new();
    query.order.iter().for_each(|(key, _)| order.push(key.clone()));
    let stops_early = query.stops_early || wanted.is_some();
    let (Planned { mut node, rows }, ordered_keys) = match query.windows.is_empty() {
        true => plan_rows(query, &order, stops_early)?,
        false => plan_windows(query, &order)?,
    };
    let sorted = |input, keys, carried| {
        let sort = Sort { wanted, ordered_keys, ..Sort::new(input, keys, carried, "ORDER BY") };
        Node::Sort(Arc::new(sort))
    };
    let mut needs_sort = ordered_keys < order.len();
    if needs_sort && stops_early && query.is_better_sorted_first() {
        let mut read = RegisterSet::default();
        read.add_reads(&query.columns);
        (node, needs_sort) = (sorted(node, order.into_vec(), read.iter().collect()), false);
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
    Ok(Planned { node, rows })
}

impl Query {
    /// Whether its columns have subqueries, which needn't run for the rows that a LIMIT drops.
    fn is_better_sorted_first(&self) -> bool {
        self.distinct.is_none()
            && self.columns.iter().any(Expr::has_subquery)
            && self.order.iter().all(|(key, _)| !key.expr.has_subquery() && !key.expr.is_volatile())
    }
}

/// The rows of the join or its groups, and how many keys of the given order they come in.
fn plan_rows(query: &mut Query, order: &[SortKey], stops_early: bool) -> Result<(Planned, usize)> {
    if let Some(grouping) = query.grouping.take() {
        let (groups, is_sorted) = plan_groups(query, grouping, order, stops_early)?;
        return Ok((groups, if is_sorted { order.len() } else { 0 }));
    }
    let mut needed = RegisterSet::default();
    needed.add_reads(query.columns.iter().chain(order.iter().map(|key| &key.expr)));
    let is_distinct = query.distinct.is_some() && !query.columns.iter().any(Expr::is_volatile);
    let by_values =
        (is_distinct && order.is_empty()).then(|| query.order_of_distinct_values()).flatten();
    let order = by_values.as_deref().unwrap_or(order);
    let demand =
        Demand { needed: &needed, order, stops_early, repeats: query.repeats, is_distinct };
    let (mut planned, ordered_keys) = plan_join(&mut query.join, demand)?;
    if is_distinct {
        query.skip_repeats(&mut planned.node);
    }
    Ok((planned, ordered_keys))
}

/// The same with the results of the windows.
fn plan_windows(query: &mut Query, order: &[SortKey]) -> Result<(Planned, usize)> {
    let windows = std::mem::take(&mut query.windows);
    let mut first_order =
        Vec::from_iter(windows.last().into_iter().flat_map(Window::keys).cloned());
    let (width, mut read) = (query.columns.len(), RegisterSet::default());
    read.add_reads(windows.iter().flat_map(Window::exprs).chain(order.iter().map(|key| &key.expr)));
    query.columns.extend(read.iter().map(Expr::Register));
    // Each row counts for a window, even under DISTINCT.
    let distinct = query.distinct.take();
    let (input, ordered_keys) = plan_rows(query, &first_order, false)?;
    query.columns.truncate(width);
    query.distinct = distinct;
    if ordered_keys < first_order.len() {
        first_order.clear();
    }
    read = RegisterSet::default();
    read.add_reads(query.columns.iter().chain(order.iter().map(|key| &key.expr)));
    let (node, last_order) = window::apply(windows, (input.node, first_order), &read);
    let is_sorted = window::serves(&last_order, order);
    Ok((Planned { node, rows: input.rows }, if is_sorted { order.len() } else { 0 }))
}

/// One row for each group that passes HAVING, and whether they come in the given order.
fn plan_groups(
    query: &mut Query,
    mut grouping: Grouping,
    order: &[SortKey],
    stops_early: bool,
) -> Result<(Planned, bool)> {
    let is_sorted = grouping.adopt_order(order);
    query.join.terms.extend(grouping.conditions_on_keys());
    let (keys, computed) = grouping.key_values();
    for column in &mut query.columns {
        if let Some(position) = computed.iter().position(|key| key == column) {
            column.clone_from(&keys[position].expr);
        }
    }
    let mut read_above = RegisterSet::default();
    read_above.add_reads(
        query.columns.iter().chain(&grouping.having).chain(order.iter().map(|key| &key.expr)),
    );
    let is_input = |register: &Register| {
        query.join.owns(*register) || grouping.key_registers.contains(*register)
    };
    let bare: Vec<Register> = read_above.iter().filter(is_input).collect();
    let having = Vec::from_iter(grouping.having.take());
    if bare.is_empty()
        && let Some(count) = count_from_tree(&query.join, &grouping)
    {
        return Ok((Planned { node: count.filtered(having), rows: 1.0 }, true));
    }

    let mut needed = read_above;
    needed.add_reads(grouping.calls.iter().flat_map(|call| call.exprs()));
    needed.add_reads(keys.iter().map(|key| &key.expr));
    let carried = needed.iter().filter(is_input).collect();
    needed.add_reads(&computed);
    let extreme = grouping.extreme_first();
    // An index has its NULLs first, and a lone `min` has no use for them.
    if let Some(SortKey { expr: column @ Expr::Register(register), descending: false, .. }) =
        &extreme
        && bare.is_empty()
        && query.join.is_key_column(*register)
    {
        let is_not = Operator::Compare(Comparison::IsNot, Rule::default());
        query.join.terms.push(is_not.of([column.clone(), Expr::NULL]));
    }
    let demanded = extreme.as_ref().map_or(&grouping.keys[..], std::slice::from_ref);
    let demand = Demand {
        order: demanded,
        stops_early: extreme.is_some() || (stops_early && is_sorted && !keys.is_empty()),
        repeats: query.repeats,
        ..Demand::of(&needed)
    };
    let (joined, ordered_keys) = plan_join(&mut query.join, demand)?;
    let (is_grouped, rows) = (ordered_keys == demanded.len(), grouping.rows_from(joined.rows));

    let mut input = joined.node.projected(computed, grouping.key_registers);
    let registers =
        keys.iter().zip(grouping.key_registers.iter()).map(|(key, spare)| match key.expr {
            Expr::Register(register) => (register, key.collation),
            _ => (spare, key.collation),
        });
    let registers: Vec<_> = registers.collect();
    if !is_grouped && !keys.is_empty() {
        input = Node::Sort(Arc::new(Sort {
            ordered_keys,
            ..Sort::new(input, keys, carried, "GROUP BY")
        }));
    }
    let input = query.join.without_subtypes(&grouping.keys, input);
    let stops_at_first_value = is_grouped && extreme.is_some();
    let group = Group { input, keys: registers, calls: grouping.calls, bare, stops_at_first_value };
    Ok((Planned { node: Node::Group(Arc::new(group)).filtered(having), rows }, is_sorted))
}

/// `count(*)` of a whole table needs no row decoded. As in SQLite, INDEXED BY has no say in it.
fn count_from_tree(join: &Join, grouping: &Grouping) -> Option<Node> {
    let ([Source { kind: SourceKind::Table(source), .. }], [call]) =
        (&join.sources[..], &grouping.calls[..])
    else {
        return None;
    };
    let counts_all = matches!(call.function, Aggregate::Count) && call.exprs().next().is_none();
    (counts_all && join.terms.is_empty() && grouping.keys.is_empty()).then(|| {
        Node::Count(Arc::new(Count {
            label: source.label.clone(),
            table: source.table.clone(),
            result: call.result,
        }))
    })
}

impl Grouping {
    /// A guess at how many groups so many rows make.
    pub(super) fn rows_from(&self, rows: f64) -> f64 {
        if self.keys.is_empty() { 1.0 } else { (rows / 10.0).max(1.0) }
    }

    /// Sorts the groups as ORDER BY wants them if that can be done, and tells whether it can.
    fn adopt_order(&mut self, order: &[SortKey]) -> bool {
        let is_same = |(key, term): (&SortKey, &SortKey)| {
            (&key.expr, key.collation) == (&term.expr, term.collation)
        };
        let serves = self.keys.iter().zip(order).all(is_same);
        // SQLite takes over the directions of a list of equal length, which shows among ties.
        if serves || self.keys.len() == order.len() {
            for (key, term) in self.keys.iter_mut().zip(order) {
                (key.descending, key.nulls_first) = (term.descending, term.nulls_first);
            }
        }
        serves
    }

    /// The keys as registers, and the expressions that must be put into `key_registers` first.
    fn key_values(&self) -> (Vec<SortKey>, Vec<Expr>) {
        let mut keys = self.keys.clone();
        let mut computed = Vec::new();
        let is_computed = |key: &SortKey| !matches!(key.expr, Expr::Register(_));
        let count = keys.iter().rposition(is_computed).map_or(0, |last| last + 1);
        for (key, register) in keys.iter_mut().zip(self.key_registers.iter()).take(count) {
            computed.push(match key.expr {
                Expr::Register(column) => Expr::Register(column),
                _ => std::mem::replace(&mut key.expr, Expr::Register(register)),
            });
        }
        (keys, computed)
    }

    /// For a lone `min` or `max` of all rows: the order in which its result comes first.
    fn extreme_first(&self) -> Option<SortKey> {
        let ([], [call]) = (&self.keys[..], &self.calls[..]) else { return None };
        let is_max = matches!(call.function, Aggregate::Max);
        (call.is_extreme() && call.filter.is_none())
            .then(|| SortKey::new(call.arguments[0].clone(), call.collation, is_max))
    }
}
