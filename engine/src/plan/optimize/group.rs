//! GROUP BY and aggregates, above a query's join.

use std::sync::Arc;

use super::demand::{Demand, Joined};
use super::join::plan_join;
use super::{Grouping, Join, Planned, Query, Source, SourceKind};
use crate::Result;
use crate::function::Aggregate;
use crate::plan::expression::{Comparison, Operator};
use crate::plan::node::{AggregateCall, Count, Group, Node, Sort, SortKey};
use crate::plan::register::RegisterSet;
use crate::plan::{Expr, Register};
use crate::value::Rule;

/// One row for each group that passes HAVING, and whether they come in the given order.
pub(super) fn plan_groups(
    query: &mut Query,
    mut grouping: Grouping,
    order: &[SortKey],
    (stops_early, may_race): (bool, bool),
) -> Result<(Planned, bool)> {
    let is_sorted = grouping.adopt_order(order);
    let conditions = grouping.conditions_on_keys(&query.join);
    query.join.terms.extend(conditions);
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
    let mut starts_with_value = extreme.as_ref().is_some_and(|it| it.descending);
    if let Some(SortKey { expr: column @ Expr::Register(register), descending: false, .. }) =
        &extreme
        && bare.is_empty()
        && (query.join.is_key_column(*register) || query.join.affinity_of(*register).is_none())
    {
        let is_not = Operator::Compare(Comparison::IsNot, Rule::default());
        query.join.terms.push(is_not.of([column.clone(), Expr::NULL]));
        starts_with_value = true;
    }
    let demanded = extreme.as_ref().map_or(&grouping.keys[..], std::slice::from_ref);
    let stops_early = extreme.is_some() || (stops_early && is_sorted && !keys.is_empty());
    let demand = Demand {
        order: demanded,
        stops_early,
        repeats: query.repeats,
        may_race: may_race && stops_early,
        ..Demand::of(&needed)
    };
    let mut joined = plan_join(&mut query.join, demand)?;
    let (rows, order_length) = (grouping.rows_from(joined.rows), demanded.len());

    let calls = std::mem::take(&mut grouping.calls);
    let parts = GroupParts { keys, computed, carried, calls, bare, having };
    let plan = |parts: GroupParts, mut joined: Joined| {
        let is_grouped = joined.ordered_keys == order_length;
        if let Some(order) = extreme.as_ref().filter(|_| starts_with_value && !is_grouped) {
            query.skip_all_but_first(&mut joined.node, order);
        }
        parts.above(joined, (&query.join, &grouping), (is_grouped, extreme.is_some()))
    };
    let rival = joined.rival.take().map(|rival| plan(parts.clone(), *rival));
    Ok((Planned { node: plan(parts, joined).raced(rival, None), rows }, is_sorted))
}

/// What makes groups of a join's rows.
#[derive(Clone)]
struct GroupParts {
    /// See [`Grouping::key_values`].
    keys: Vec<SortKey>,
    computed: Vec<Expr>,
    /// What a sort by the keys must keep.
    carried: Vec<Register>,
    calls: Vec<AggregateCall>,
    bare: Vec<Register>,
    having: Vec<Expr>,
}

impl GroupParts {
    fn above(
        self,
        Joined { node, ordered_keys, .. }: Joined,
        (join, grouping): (&Join, &Grouping),
        (is_grouped, is_extreme): (bool, bool),
    ) -> Node {
        let Self { keys, computed, carried, calls, bare, having } = self;
        let mut input = node.projected(computed, grouping.key_registers);
        let registers =
            keys.iter().zip(grouping.key_registers.iter()).map(|(key, spare)| match key.expr {
                Expr::Register(register) => (register, key.collation),
                _ => (spare, key.collation),
            });
        let registers: Vec<_> = registers.collect();
        if !is_grouped && !keys.is_empty() {
            let sort = Sort::new(input, keys, carried, "GROUP BY");
            input = Node::Sort(Arc::new(Sort { ordered_keys, ..sort }));
        }
        let input = join.without_subtypes(&grouping.keys, input);
        let stops_at_first_value = is_grouped && is_extreme;
        let group = Group { input, keys: registers, calls, bare, stops_at_first_value };
        Node::Group(Arc::new(group)).filtered(having)
    }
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
