//! Subqueries in FROM that can't be merged into the join around them.
//!
//! They are planned only when that join is, so that its conditions can be tested inside them too,
//! where an index may serve them.

use std::sync::Arc;

use super::infer::{Restriction, through_equalities};
use super::{Join, Joining, Planned, Query, SourceKind, plan_query};
use crate::Result;
use crate::plan::hazard::Shape;
use crate::plan::node::{Node, SortKey};
use crate::plan::register::RegisterSet;
use crate::plan::{Expr, Register, Registers};

/// The UNION ALL of one or more queries.
pub(in crate::plan) struct Derived {
    pub output: Registers,
    pub shape: Shape,
    /// What it reads of enclosing queries.
    pub(super) outer: Vec<Register>,
    /// A guess at how many rows the planned terms have.
    pub(super) rows: f64,
    name: String,
    pending: Vec<Query>,
    planned: Vec<Node>,
}

impl Derived {
    pub(in crate::plan) fn new(
        name: &str,
        (output, shape): (Registers, Shape),
        outer: Vec<Register>,
        pending: Vec<Query>,
    ) -> Self {
        Self { output, shape, outer, rows: 0.0, name: name.into(), pending, planned: Vec::new() }
    }

    pub(in crate::plan) fn add_planned(&mut self, term: Planned) {
        self.rows += term.rows;
        self.planned.push(term.node);
    }

    pub(super) fn node(&self) -> Node {
        Node::Named(Arc::new((self.name.clone(), Node::union_all(self.planned.clone()))))
    }
}

impl Join {
    /// `needed` is what the query reads besides the conditions of this join.
    pub(super) fn plan_subqueries(&mut self, needed: &RegisterSet) -> Result<()> {
        if !self.sources.iter().any(|source| matches!(source.kind, SourceKind::Derived(_))) {
            return Ok(());
        }
        let mut needed = needed.clone();
        self.add_reads(&mut needed);
        for source in &mut self.sources {
            let SourceKind::Derived(derived) = &mut source.kind else { continue };
            let terms = if let Joining::Left(conditions) = &source.joining {
                conditions
            } else {
                &self.terms
            };
            let implied =
                Vec::from_iter(through_equalities(terms, terms.iter().chain(&self.terms)));
            for mut query in std::mem::take(&mut derived.pending) {
                for term in terms.iter().chain(&implied) {
                    let inside = query.restate(term, derived.output);
                    query.join.terms.extend(inside);
                }
                query.drop_unread_columns(derived.output, &needed);
                derived.add_planned(plan_query(&mut query, derived.output, None)?);
            }
        }
        Ok(())
    }
}

impl Query {
    fn drop_unread_columns(&mut self, output: Registers, needed: &RegisterSet) {
        let mut is_read = vec![self.distinct.is_some() || self.grouping.is_some(); output.len()];
        needed
            .within(output)
            .for_each(|it| is_read[it.position() - output.positions().start] = true);
        self.order.iter().filter_map(|(_, column)| *column).for_each(|it| is_read[it] = true);
        for (column, _) in self.columns.iter_mut().zip(is_read).filter(|(_, is_read)| !is_read) {
            *column = Expr::NULL;
        }
    }

    /// A comparison of one of the query's columns with constants, as a condition on its tables.
    /// Rows that GROUP BY, DISTINCT or PARTITION BY take as one must pass or fail it together.
    fn restate(&self, term: &Expr, output: Registers) -> Option<Expr> {
        let restriction @ Restriction { register, rule, .. } = Restriction::of(term)?;
        let position = output.iter().position(|column| column == register)?;
        let column = &self.columns[position];
        let is_group_key = self.grouping.as_ref().is_none_or(|grouping| {
            grouping.keys.iter().any(|key| (&key.expr, key.collation) == (column, rule.collation))
        });
        let is_key = |key: &SortKey| (&key.expr, key.collation) == (column, rule.collation);
        let is_safe = is_group_key
            && self.windows.iter().all(|window| window.partition.iter().any(is_key))
            && self
                .distinct
                .as_ref()
                .is_none_or(|collations| collations[position] == rule.collation)
            && matches!(column, Expr::Register(_));
        is_safe.then(|| restriction.applied_to(column))
    }
}
