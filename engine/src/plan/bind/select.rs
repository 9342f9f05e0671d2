//! Binding whole queries, with their WITH and LIMIT.

use std::sync::Arc;

use super::Binder;
use super::columns::{Naming, compound_affinity, make_table_names_unique};
use super::common::Entry;
use super::query::{Core, Ordering, Rows};
use super::shape::cut;
use crate::Result;
use crate::plan::expression::{Comparison, Operator};
use crate::plan::hazard::{Shape, TableRead};
use crate::plan::node::{Limit, Node, Values};
use crate::plan::optimize::{self, CompoundQuery, Planned, Query};
use crate::plan::{Expr, OutputColumn, Register, Registers, Select};
use crate::sql::ast::{self, SelectCore};
use crate::value::{Affinity, Rule};

/// What a query is bound for.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'e> {
    Rows(Naming),
    /// The body of this common table, which may be recursive.
    Common(&'e Entry),
    FirstRow,
    Existence,
    /// The right side of IN.
    Set,
}

impl Purpose<'_> {
    pub(super) fn naming(self) -> Naming {
        if let Self::Rows(naming) = self { naming } else { Naming::Written }
    }

    /// Whether the query stands in an expression, where a compound's last term gives the types.
    pub(super) fn is_operand(self) -> bool {
        matches!(self, Self::FirstRow | Self::Existence | Self::Set)
    }
}

pub(super) struct BoundSelect {
    pub body: Body,
    pub columns: Vec<OutputColumn>,
    pub shape: Shape,
}

/// A query inside an expression, with what it reads of the queries around it, and of tables.
pub(super) struct BoundSubquery {
    pub bound: BoundSelect,
    pub outer: Vec<Register>,
    pub reads: Vec<TableRead>,
}

pub(super) enum Body {
    /// A single SELECT without LIMIT, which may yet be merged into the query that reads it.
    Query(Box<Query>),
    /// Several, into which conditions may yet be moved.
    Compound(CompoundQuery),
    Planned(Planned, Registers),
}

/// A bound LIMIT, waiting for its input.
pub(super) struct LimitClause {
    count: Expr,
    offset: Option<Expr>,
    pub wanted: Register,
}

impl LimitClause {
    pub(super) fn apply(clause: Option<Self>, input: Planned) -> Planned {
        let Some(Self { count, offset, wanted }) = clause else { return input };
        let limit = Limit { input: input.node, count, offset, wanted };
        Planned { node: Node::Limit(Arc::new(limit)), rows: input.rows.min(100.0) }
    }
}

/// The columns of a compound.
pub(super) fn output_columns(cores: &[Core], purpose: Purpose<'_>) -> Vec<OutputColumn> {
    let cores = if purpose.is_operand() { &cores[cores.len() - 1..] } else { cores };
    let headings = &cores[0].headings;
    let mut columns: Vec<_> = headings.iter().map(|heading| heading.column.clone()).collect();
    if cores.len() > 1 {
        for (position, column) in columns.iter_mut().enumerate() {
            column.affinity =
                compound_affinity(cores.iter().map(|core| &core.headings[position].value));
        }
    }
    if !purpose.is_operand() {
        make_table_names_unique(&mut columns);
    }
    columns
}

pub(super) fn plan_rows(
    rows: Rows,
    output: Registers,
    wanted: Option<Register>,
) -> Result<Planned> {
    match rows {
        Rows::Query(mut query) => optimize::plan_query(&mut query, output, wanted),
        Rows::Values(rows) => Ok(Planned {
            rows: rows.len() as f64,
            node: Node::Values(Arc::new(Values { rows, output })),
        }),
    }
}

impl Binder<'_> {
    pub(super) fn bind_select(
        &mut self,
        select: &ast::Select,
        purpose: Purpose<'_>,
    ) -> Result<BoundSelect> {
        let written_out = self.values_as_compound(select, purpose);
        let select = written_out.as_deref().unwrap_or(select);
        let outermost = (self.query_depth == 0).then(|| self.with_clauses.clone());
        let bound = self.nested_query(|binder| {
            let has_with = !select.with.is_empty();
            if has_with {
                binder.push_common_tables_of(select);
            }
            let exits = binder.survey.exits;
            let mut bound = match &select.first {
                SelectCore::Query(_) if select.compounds.is_empty() => {
                    binder.simple(select, purpose)
                }
                _ => binder.compound_with_last_error(select, purpose),
            };
            if let Ok(bound) = &mut bound {
                binder.survey.cut(&mut bound.shape, cut(select, purpose), exits);
            }
            if has_with {
                binder.pop_common_tables();
            }
            bound
        });
        bound.map_err(|error| {
            outermost.and_then(|clauses| self.missing_table(select, &clauses)).unwrap_or(error)
        })
    }

    /// The plan, and a guess at its number of rows.
    #[inline(never)]
    pub(super) fn finish(&mut self, bound: BoundSelect) -> Result<(Select, f64)> {
        let (planned, output) = match bound.body {
            Body::Planned(planned, output) => (planned, output),
            Body::Compound(compound) => {
                let output = self.allocate(compound.terms[0].1.columns.len());
                (compound.plan(output)?, output)
            }
            Body::Query(mut query) => {
                let output = self.allocate(query.columns.len());
                (optimize::plan_query(&mut query, output, None)?, output)
            }
        };
        let BoundSelect { columns, shape, .. } = bound;
        Ok((Select { columns, output, root: planned.node, shape }, planned.rows))
    }

    /// LIMIT sees no query's columns.
    #[inline(never)]
    pub(super) fn limit(
        &mut self,
        select: &ast::Select,
        purpose: Purpose<'_>,
    ) -> Result<Option<LimitClause>> {
        let (count, offset) = match &select.limit {
            Some(limit) => {
                let first_query = self.scopes.iter().position(|scope| scope.is_query);
                let mut hidden = self.scopes.split_off(first_query.unwrap_or(self.scopes.len()));
                let mut count = self.expression(&limit.count)?;
                if matches!(purpose, Purpose::FirstRow | Purpose::Existence) {
                    // Only whether it is 0 counts, so it needn't be an integer.
                    let rule = Rule { affinity: Affinity::Numeric, ..Rule::default() };
                    count =
                        Operator::Compare(Comparison::NotEqual, rule).of([count, Expr::integer(0)]);
                }
                let offset =
                    limit.offset.as_ref().map(|offset| self.expression(offset)).transpose()?;
                self.scopes.append(&mut hidden);
                (count, offset)
            }
            None if matches!(purpose, Purpose::FirstRow) && !select.order_by.is_empty() => {
                (Expr::integer(1), None)
            }
            None => return Ok(None),
        };
        Ok(Some(LimitClause { count, offset, wanted: self.allocate(1).get(0) }))
    }

    #[inline(never)]
    fn simple(&mut self, select: &ast::Select, purpose: Purpose<'_>) -> Result<BoundSelect> {
        let limit = self.limit(select, purpose)?;
        let ordering = Ordering::Own(&select.order_by);
        let mut core = self.core(&select.first, ordering, purpose.naming())?;
        let mut columns = Vec::with_capacity(core.headings.len());
        columns.extend(core.headings.into_iter().map(|heading| heading.column));
        if !purpose.is_operand() {
            make_table_names_unique(&mut columns);
        }
        if let (Rows::Query(query), Purpose::Existence) = (&mut core.rows, purpose) {
            query.order.clear();
            if limit.is_none() {
                query.columns.clear();
                query.windows.clear();
                query.distinct = None;
            }
        }
        let shape = self.shape_of(&core.rows, if purpose.is_operand() { &[] } else { &columns });
        if let (Rows::Query(query), Purpose::FirstRow) = (&mut core.rows, purpose) {
            self.keep_subtype_of_value(query);
        }
        let body = match (core.rows, limit) {
            (Rows::Query(query), None) => Body::Query(query),
            (rows, limit) => {
                let output = self.allocate(columns.len());
                let planned = plan_rows(rows, output, limit.as_ref().map(|limit| limit.wanted))?;
                Body::Planned(LimitClause::apply(limit, planned), output)
            }
        };
        Ok(BoundSelect { body, columns, shape })
    }
}
