//! UNION, INTERSECT and EXCEPT of queries that are yet to be planned.

use std::sync::Arc;

use super::{Planned, Query, plan_query};
use crate::Result;
use crate::plan::node::{Compound, Merge, Node, SortKey};
use crate::plan::{Expr, Registers};
use crate::sql::ast::CompoundOperator;
use crate::value::Collation;

/// One or more SELECTs, without a LIMIT of the whole.
#[derive(Default)]
pub(in crate::plan) struct CompoundQuery {
    /// The first has the operator UNION ALL.
    pub terms: Vec<(CompoundOperator, Query)>,
    /// By which rows are compared. `None` if every operator is UNION ALL.
    pub collations: Option<Vec<Collation>>,
    /// The order that its terms have been given.
    order: Vec<SortKey>,
}

impl CompoundQuery {
    pub(in crate::plan) fn new(
        terms: Vec<(CompoundOperator, Query)>,
        collations: Option<Vec<Collation>>,
    ) -> Self {
        Self { terms, collations, order: Vec::new() }
    }

    pub(in crate::plan) fn of(query: Query) -> Self {
        Self::new(vec![(CompoundOperator::UnionAll, query)], None)
    }

    pub(super) fn queries(&self) -> impl Iterator<Item = &Query> {
        self.terms.iter().map(|(_, query)| query)
    }

    /// Gives its terms as much of an `order` of its `output` as their tables' trees may help with, so
    /// that they can be merged. Returns how many keys that is.
    pub(in crate::plan) fn adopt_order(
        &mut self,
        order: &[SortKey],
        output: Registers,
        stops_early: bool,
    ) -> usize {
        let column_of = |key: &SortKey| {
            let Expr::Register(register) = key.expr else { return None };
            let compares_alike = |&column: &usize| {
                self.collations.as_ref().is_none_or(|it| it[column] == key.collation)
            };
            output.column_of(register).filter(compares_alike)
        };
        let mut keys =
            Vec::from_iter(order.iter().map_while(|key| Some((key.clone(), column_of(key)?))));
        let own = |query: &Query, (key, column): &(SortKey, usize)| {
            (SortKey { expr: query.columns[*column].clone(), ..key.clone() }, Some(*column))
        };
        let may_give = |query: &&Query| {
            let first = keys.first().map(|key| own(query, key).0);
            query.windows.is_empty()
                && first.is_some_and(|key| query.join.tables().any(|it| it.has_key_column(&key)))
        };
        let sorted = self.terms.len() - self.queries().filter(may_give).count();
        let is_mergeable = match self.terms.last() {
            _ if self.collations.is_none() => order.is_empty() || sorted == 0,
            Some((CompoundOperator::UnionAll, _)) | None => false,
            // One sort costs no more than that of all terms together. An order would turn groups
            // round, and so change which of equal rows is kept.
            Some(_) => sorted <= 1 && self.queries().all(|query| query.grouping.is_none()),
        };
        if !is_mergeable {
            return 0;
        }
        let count = keys.len();
        for (column, &collation) in self.collations.iter().flatten().enumerate() {
            if keys.iter().all(|key| key.1 != column) {
                keys.push((
                    SortKey::new(Expr::Register(output.get(column)), collation, false),
                    column,
                ));
            }
        }
        for (_, query) in &mut self.terms {
            // Its own order still settles ties.
            let leading = Vec::from_iter(keys.iter().map(|key| own(query, key)));
            query.order.splice(..0, leading);
            query.stops_early = stops_early;
        }
        self.order = keys.into_iter().map(|(key, _)| key).collect();
        count
    }

    pub(in crate::plan) fn plan(self, output: Registers) -> Result<Planned> {
        let (mut terms, mut rows) = (Vec::new(), 0.0);
        for (operator, mut query) in self.terms {
            let planned = plan_query(&mut query, output, None)?;
            rows += planned.rows;
            terms.push((operator, planned.node));
        }
        let node = match self.collations {
            collations if self.order.is_empty() || terms.len() == 1 => {
                combine(terms, output, &collations.unwrap_or_default())
            }
            Some(collations) => {
                Node::Compound(Arc::new(Compound { terms, output, collations, order: self.order }))
            }
            None => {
                let terms = terms.into_iter().map(|(_, node)| node).collect();
                Node::Merge(Arc::new(Merge { terms, output, keys: self.order }))
            }
        };
        Ok(Planned { node, rows })
    }
}

/// Terms up to the last operator that compares rows go through one sort; the rest follow it.
pub(in crate::plan) fn combine(
    mut terms: Vec<(CompoundOperator, Node)>,
    output: Registers,
    collations: &[Collation],
) -> Node {
    let compares =
        |(operator, _): &(CompoundOperator, Node)| *operator != CompoundOperator::UnionAll;
    let sorted = terms.iter().rposition(compares).map_or(0, |last| last + 1);
    let mut chain: Vec<Node> = terms.drain(sorted..).map(|(_, node)| node).collect();
    if sorted > 0 {
        let compound =
            Compound { terms, output, collations: collations.to_vec(), order: Vec::new() };
        chain.insert(0, Node::Compound(Arc::new(compound)));
    }
    Node::union_all(chain)
}
