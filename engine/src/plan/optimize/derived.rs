//! Subqueries in FROM that can't be merged into the join around them.
//!
//! They are planned only when that join is, so that they can take over some of its work: its
//! [conditions](super::push_down), where an index may serve them, and the order of its LIMIT. One that
//! reads only tables may also run again for each row outside it, as a search by that row's values.

use std::sync::Arc;

use super::compound::CompoundQuery;
use super::conditions::Conditions;
use super::constraint::Sides;
use super::demand::Demand;
use super::join::estimate_join;
use super::order::Estimate;
use super::{Join, Joining, Planned, Query, SourceKind};
use crate::Result;
use crate::plan::hazard::Shape;
use crate::plan::node::{Node, Project};
use crate::plan::register::RegisterSet;
use crate::plan::{Expr, Register, Registers};

/// What it costs to start a query again.
const RESTART_COST: f64 = 10.0;

pub(in crate::plan) struct Derived {
    pub output: Registers,
    pub shape: Shape,
    /// What it reads of enclosing queries.
    pub(super) outer: Vec<Register>,
    name: String,
    content: Content,
}

pub(in crate::plan) enum Content {
    Pending(CompoundQuery),
    Planned(Planned),
}

impl Derived {
    pub(in crate::plan) fn new(
        name: &str,
        (output, shape): (Registers, Shape),
        outer: Vec<Register>,
        content: Content,
    ) -> Self {
        Self { output, shape, outer, name: name.into(), content }
    }

    /// Its rows, perhaps without some that fail the `conditions`.
    pub(super) fn node<'e>(
        &mut self,
        conditions: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Node> {
        let planned = match &mut self.content {
            Content::Planned(planned) => planned.node.clone(),
            Content::Pending(compound) => {
                conditions.into_iter().for_each(|term| compound.push_down(term, self.output));
                let Planned { node, rows } = std::mem::take(compound).plan(self.output)?;
                self.content = Content::Planned(Planned { node: node.clone(), rows });
                node
            }
        };
        Ok(Node::Named(Arc::new((self.name.clone(), planned))))
    }

    /// `conditions` are the `terms`, sorted.
    pub(super) fn estimate(&self, terms: &[&Expr], conditions: &Conditions<'_>) -> Estimate {
        let compound = match &self.content {
            Content::Pending(compound) => compound,
            Content::Planned(Planned { rows, .. }) => {
                return conditions.estimate_whole(*rows, *rows, terms.iter().copied());
            }
        };
        let (cost, rows) = self.work_of(compound, &conditions.local);
        let is_local = |term: &Expr| conditions.local.iter().any(|it| std::ptr::eq(*it, term));
        let whole =
            conditions.estimate_whole(cost, rows, terms.iter().copied().filter(|it| !is_local(it)));
        match (conditions.local.len() < terms.len()).then(|| self.work_of(compound, terms)) {
            Some((search_cost, rows)) if search_cost < cost / 4.0 => {
                Estimate { cost: search_cost, rows, is_always_stored: false, ..whole }
            }
            _ => whole,
        }
    }

    /// Guesses at its cost and its rows, with those of the `terms` that it can take.
    fn work_of(&self, compound: &CompoundQuery, terms: &[&Expr]) -> (f64, f64) {
        compound.queries().fold((0.0, 0.0), |(all_cost, all_rows), query| {
            let taken = terms.iter().filter_map(|term| compound.restated(term, query, self.output));
            let mut needed = RegisterSet::default();
            needed.add_reads(&query.columns);
            let work = estimate_join(&query.join, &Vec::from_iter(taken), &needed);
            let (cost, rows) = work.unwrap_or((f64::from(u32::MAX), 1.0));
            (all_cost + RESTART_COST + cost + rows, all_rows + query.rows_after_grouping(rows))
        })
    }
}

impl Join {
    /// Plans those that must be, for the sake of a guess at their rows. Returns how many keys of the
    /// demanded order the join's rows come in because of them.
    pub(super) fn plan_subqueries(&mut self, demand: Demand<'_>) -> Result<usize> {
        if !self.sources.iter().any(|source| matches!(source.kind, SourceKind::Derived(_))) {
            return Ok(0);
        }
        let (mut needed, mut ordered_keys) = (demand.needed.clone(), 0);
        self.add_reads(&mut needed);
        let is_alone = self.sources.len() == 1;
        for source in &mut self.sources {
            let SourceKind::Derived(derived) = &mut source.kind else { continue };
            let compound = match &mut derived.content {
                Content::Pending(compound) => compound,
                Content::Planned(planned) => {
                    drop_unread_values(&mut planned.node, &mut needed.clone());
                    continue;
                }
            };
            if is_alone && demand.stops_early {
                ordered_keys = compound.adopt_order(demand.order, derived.output, true);
            }
            if compound.collations.is_none() {
                for (_, query) in &mut compound.terms {
                    query.drop_unread_columns(derived.output, &needed);
                    if is_alone && demand.is_distinct && self.terms.is_empty() {
                        query.drop_repeats();
                    }
                }
            }
            if (is_alone && !demand.repeats) || !compound.queries().all(Query::may_run_again) {
                let terms = if let Joining::Left(conditions) = &source.joining {
                    conditions
                } else {
                    &self.terms
                };
                let sides = Sides::Table(derived.output);
                derived.node(terms.iter().filter(|term| !sides.read_by(term).1))?;
            }
        }
        Ok(ordered_keys)
    }
}

/// The same as [`Query::drop_unread_columns`], for a query that has been planned for its LIMIT.
fn drop_unread_values(node: &mut Node, needed: &mut RegisterSet) -> Option<()> {
    match node {
        Node::Limit(limit) => drop_unread_values(&mut Arc::get_mut(limit)?.input, needed),
        Node::Sort(sort) => {
            needed.add_reads(sort.keys.iter().map(|key| &key.expr));
            drop_unread_values(&mut Arc::get_mut(sort)?.input, needed)
        }
        Node::Race(race) => {
            Arc::get_mut(race)?.plans.iter_mut().try_for_each(|it| drop_unread_values(it, needed))
        }
        Node::Project(project) => {
            let Project { values, output, .. } = Arc::get_mut(project)?;
            let read = Vec::from_iter(needed.within(*output));
            for (value, register) in values.iter_mut().zip(output.iter()) {
                if read.binary_search(&register).is_err() {
                    *value = Expr::NULL;
                }
            }
            Some(())
        }
        _ => None,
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

    /// Whether it reads only tables, and gives the same rows each time.
    pub(super) fn may_run_again(&self) -> bool {
        let grouping = self.grouping.iter().flat_map(|it| {
            let keys = it.keys.iter().map(|key| &key.expr);
            keys.chain(&it.having).chain(it.calls.iter().flat_map(|call| call.exprs()))
        });
        let on = self.join.sources.iter().flat_map(|source| match &source.joining {
            Joining::Left(conditions) => &conditions[..],
            _ => &[],
        });
        let windows = self.windows.iter().flat_map(|window| window.exprs());
        let results = self.columns.iter().chain(self.order.iter().map(|(key, _)| &key.expr));
        let mut exprs = results.chain(&self.join.terms).chain(on).chain(grouping).chain(windows);
        self.join.tables().count() == self.join.sources.len() && !exprs.any(Expr::is_volatile)
    }

    fn rows_after_grouping(&self, rows: f64) -> f64 {
        self.grouping.as_ref().map_or(rows, |grouping| grouping.rows_from(rows))
    }
}
