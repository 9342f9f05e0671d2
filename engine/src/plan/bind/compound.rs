//! Binding UNION, INTERSECT and EXCEPT, and the recursive queries that are made of them.

use std::sync::Arc;

use super::call::sort_key;
use super::collation::Collations;
use super::columns::{Naming, compound_affinity};
use super::common::Entry;
use super::query::{Core, Ordering, Rows, check_term_count};
use super::select::{Body, BoundSelect, LimitClause, Purpose, output_columns, plan_rows};
use super::{Binder, Typed};
use crate::plan::expression::Operator;
use crate::plan::node::{Limit, Node, Recursion, Sort, SortKey};
use crate::plan::optimize::{CompoundQuery, Planned, Query, combine, plan_query};
use crate::plan::{Expr, Register, Registers};
use crate::sql::ast::{self, CompoundOperator, SelectCore};
use crate::value::Collation;
use crate::value::number::ordinal;
use crate::{Error, Result};

/// The operator before each term. The first has UNION ALL.
fn operators(select: &ast::Select) -> impl Iterator<Item = CompoundOperator> + Clone {
    let written = select.compounds.iter().map(|(operator, _)| *operator);
    std::iter::once(CompoundOperator::UnionAll).chain(written)
}

fn compares_rows(select: &ast::Select) -> bool {
    operators(select).any(|operator| operator != CompoundOperator::UnionAll)
}

/// SQLite sorts such a compound as a subquery, which shows in the names of its columns, and in how
/// they compare.
fn is_wrapped(select: &ast::Select) -> bool {
    select.order_by.iter().any(|term| term.expr.without_collation().1.is_some())
        && compares_rows(select)
}

fn are_queries(cores: &[Core]) -> bool {
    cores.iter().all(|core| matches!(core.rows, Rows::Query(_)))
}

/// The terms that are no VALUES.
fn queries(select: &ast::Select, cores: Vec<Core>) -> Vec<(CompoundOperator, Query)> {
    let query = |(operator, core): (_, Core)| match core.rows {
        Rows::Query(query) => Some((operator, *query)),
        Rows::Values(_) => None,
    };
    operators(select).zip(cores).filter_map(query).collect()
}

fn unequal_widths(operator: CompoundOperator, right: &SelectCore) -> Error {
    if matches!(right, SelectCore::Values(_)) {
        return Error::sql("all VALUES must have the same number of terms");
    }
    Error::sql(format!(
        "SELECTs to the left and right of {} do not have the same number of result columns",
        operator.name()
    ))
}

/// Each column's collation is that of the first term that has one.
pub(super) fn compound_collations(cores: &[Core]) -> Vec<Collation> {
    let of_column = |position: usize| {
        cores.iter().find_map(|core| core.headings[position].value.collation).unwrap_or_default()
    };
    (0..cores[0].headings.len()).map(of_column).collect()
}

/// Those by which a [wrapped](is_wrapped) compound is sorted. SQLite chooses them before it knows those
/// of the subqueries and common tables that a later term reads.
fn wrapped_collations(select: &ast::Select, cores: &[Core]) -> Vec<Collation> {
    let is_subquery = |term: &ast::FromTerm| match &term.source {
        ast::TableSource::Table { name, .. } => {
            select.with.iter().any(|it| it.name.is(&name.name.text))
        }
        source => matches!(source, ast::TableSource::Subquery(_)),
    };
    let known = select.compounds.iter().take_while(
        |(_, core)| !matches!(core, SelectCore::Query(query) if query.from.iter().any(is_subquery)),
    );
    compound_collations(&cores[..=known.count()])
}

fn compound_order(
    terms: &[ast::OrderingTerm],
    cores: &[Core],
    collations: &[Collation],
    output: Registers,
    orders: &mut Collations,
) -> Result<Vec<SortKey>> {
    let key = |(position, term): (usize, &ast::OrderingTerm)| {
        let column =
            cores.iter().find_map(|core| core.order_matches[position]).ok_or_else(|| {
                let ordinal = ordinal(position as u64 + 1);
                Error::sql(format!(
                    "{ordinal} ORDER BY term does not match any column in the result set"
                ))
            })?;
        let collation = term.expr.without_collation().1.map(|name| orders.named(&name.text));
        let collation = collation.or(Some(collations[column]));
        Ok(sort_key(Typed { collation, ..Expr::Register(output.get(column)).into() }, term, orders))
    };
    terms.iter().enumerate().map(key).collect()
}

impl Binder<'_> {
    /// SQLite binds a compound from the right, so of several unknown names it reports the last.
    /// Only the outermost compound is bound again to find that one, which keeps the work linear.
    pub(super) fn compound_with_last_error(
        &mut self,
        select: &ast::Select,
        purpose: Purpose<'_>,
    ) -> Result<BoundSelect> {
        let scope_count = self.scopes.len();
        let clauses = (self.query_depth == 1).then(|| self.with_clauses.clone());
        self.compound(select, purpose).map_err(|first| {
            let mut errors = select.compounds.iter().rev().map_while(|(_, core)| {
                self.with_clauses = clauses.clone().filter(|_| self.scopes.len() >= scope_count)?;
                self.scopes.truncate(scope_count);
                Some(self.core(core, Ordering::Own(&[]), Naming::Written).err())
            });
            let is_about_name = |error: &Error| {
                ["no such ", "ambiguous "].iter().any(|start| error.message().starts_with(start))
            };
            let is_final = first.message().starts_with("no such table");
            errors
                .find_map(|error| error.filter(is_about_name))
                .filter(|_| !is_final)
                .unwrap_or(first)
        })
    }

    #[inline(never)]
    fn compound(&mut self, select: &ast::Select, purpose: Purpose<'_>) -> Result<BoundSelect> {
        check_term_count(select.order_by.len(), "ORDER")?;
        let limit = self.limit(select, purpose)?;
        let ordering = Ordering::OfCompound(&select.order_by);
        let is_wrapped = is_wrapped(select);
        let naming = if is_wrapped { Naming::Written } else { purpose.naming() };
        let mut cores = vec![self.core(&select.first, ordering, naming)?];
        let common = if let Purpose::Common(entry) = purpose { Some(entry) } else { None };
        let initial_terms = common.map(Entry::initial_terms).transpose()?;
        let mut recursion = None;
        let mut seen_columns = None;
        let mut columns = loop {
            for (operator, syntax) in &select.compounds[cores.len() - 1..] {
                if let Some(entry) = common.filter(|_| initial_terms == Some(cores.len())) {
                    let columns = seen_columns.clone();
                    let columns = columns.unwrap_or_else(|| output_columns(&cores, purpose));
                    recursion = Some((cores.len(), self.start_recursion(entry, columns)?));
                }
                let core = self.core(syntax, ordering, naming)?;
                if core.headings.len() != cores[0].headings.len() {
                    return Err(unequal_widths(*operator, syntax));
                }
                cores.push(core);
            }
            let columns = output_columns(&cores, purpose);
            // The recursive terms see the affinities of the whole compound, to which they add.
            let differs = |&(initial, _): &(usize, Registers)| {
                let first = output_columns(&cores[..initial], purpose);
                first.iter().zip(&columns).any(|(first, whole)| first.affinity != whole.affinity)
            };
            match recursion.filter(|it| seen_columns.is_none() && differs(it)) {
                Some((initial, _)) => cores.truncate(initial),
                None => break columns,
            }
            seen_columns = Some(columns);
        };
        for (position, column) in columns.iter_mut().enumerate().filter(|_| is_wrapped) {
            column.name.clone_from(&column.table_name);
            // A view's columns get their types before its own compounds are wrapped.
            if purpose.is_operand() && !(self.is_listing_view && self.views.len() == 1) {
                let values = || cores.iter().map(|core| &core.headings[position].value);
                let collation = cores[0].headings[position].value.collation.unwrap_or_default();
                (column.affinity, column.collation, column.is_explicit) =
                    (compound_affinity(values()), Some(collation), false);
            }
        }
        let shape = self.shape_of_compound(select, &cores, recursion.is_some());
        let is_plain = limit.is_none() && recursion.is_none() && select.order_by.is_empty();
        if is_plain && are_queries(&cores) {
            let collations = compares_rows(select).then(|| {
                let collations = compound_collations(&cores).into_iter();
                collations.map(|collation| self.collations.order(Some(collation))).collect()
            });
            let ignores_values = collations.is_none() && matches!(purpose, Purpose::Existence);
            let mut terms = queries(select, cores);
            for (_, query) in terms.iter_mut().filter(|_| ignores_values) {
                query.columns.fill(Expr::NULL);
            }
            let body = Body::Compound(CompoundQuery::new(terms, collations));
            return Ok(BoundSelect { body, columns, shape });
        }
        let output = self.allocate(columns.len());
        let wanted = limit.as_ref().map(|limit| limit.wanted);
        let planned =
            plan_compound(select, cores, output, recursion, wanted, &mut self.collations)?;
        let body = Body::Planned(LimitClause::apply(limit, planned), output);
        Ok(BoundSelect { body, columns, shape })
    }
}

/// Only so many rows of a term, the first in the union's order, can be among the first of all.
/// A union that is `distinct` by some collations has ties in the order of its other columns.
fn plan_first_rows(
    mut query: Box<Query>,
    (order, distinct): (&[SortKey], Option<&[Collation]>),
    output: Registers,
    wanted: Register,
) -> Result<Planned> {
    let column_of = |key: &SortKey| output.iter().position(|it| key.expr == Expr::Register(it));
    let mut keys =
        Vec::from_iter(order.iter().filter_map(|key| Some((key.clone(), column_of(key)?))));
    for (column, &collation) in distinct.unwrap_or_default().iter().enumerate() {
        if keys.iter().all(|&(_, sorted)| sorted != column) {
            keys.push((SortKey::new(Expr::NULL, collation, false), column));
        }
    }
    let own = |(key, column): (SortKey, usize)| {
        (SortKey { expr: query.columns[column].clone(), ..key }, Some(column))
    };
    query.order = keys.into_iter().map(own).collect();
    query.distinct = distinct.map(Vec::from);
    let Planned { node, rows } = plan_query(&mut query, output, Some(wanted))?;
    let count = Operator::Coalesce.of([Expr::Register(wanted), Expr::integer(-1)]);
    Ok(Planned {
        node: Node::Limit(Arc::new(Limit { input: node, count, offset: None, wanted })),
        rows,
    })
}

/// `recursion` has the number of initial terms, and the registers from which the others read.
#[inline(never)]
fn plan_compound(
    select: &ast::Select,
    cores: Vec<Core>,
    output: Registers,
    recursion: Option<(usize, Registers)>,
    wanted: Option<Register>,
    orders: &mut Collations,
) -> Result<Planned> {
    let mut collations = compound_collations(&cores);
    let wrapping = is_wrapped(select).then(|| wrapped_collations(select, &cores));
    let sorting = wrapping.as_ref().unwrap_or(&collations);
    let order = compound_order(&select.order_by, &cores, sorting, output, orders)?;
    if compares_rows(select) {
        collations.iter_mut().for_each(|collation| *collation = orders.order(Some(*collation)));
    }
    let first_operator = operators(select).nth(1);
    let may_sort_terms = recursion.is_none() && !order.is_empty() && wrapping.is_none();
    let takes_first_rows = may_sort_terms
        && wanted.is_some()
        && matches!(first_operator, Some(CompoundOperator::Union | CompoundOperator::UnionAll))
        && operators(select).skip(1).all(|operator| Some(operator) == first_operator);
    let sorted = |node, order| {
        let sort = Sort::new(node, order, output.iter().collect(), "ORDER BY");
        Node::Sort(Arc::new(Sort { wanted, ..sort }))
    };
    if may_sort_terms && !takes_first_rows && compares_rows(select) && are_queries(&cores) {
        let mut compound = CompoundQuery::new(queries(select, cores), Some(collations));
        let is_sorted = compound.adopt_order(&order, output, wanted.is_some()) == order.len();
        let Planned { node, rows } = compound.plan(output)?;
        return Ok(Planned { node: if is_sorted { node } else { sorted(node, order) }, rows });
    }
    let (mut terms, mut rows) = (Vec::new(), 0.0);
    for (operator, mut core) in operators(select).zip(cores) {
        if let Rows::Query(query) = &mut core.rows
            && recursion.is_some_and(|(initial, _)| terms.len() >= initial)
        {
            if query.grouping.is_some() {
                return Err(Error::sql("recursive aggregate queries not supported"));
            }
            if !query.windows.is_empty() {
                return Err(Error::sql("cannot use window functions in recursive queries"));
            }
            query.repeats = true;
        }
        let planned = match (core.rows, wanted.filter(|_| takes_first_rows)) {
            (Rows::Query(query), Some(wanted)) if query.distinct.is_none() => {
                let distinct =
                    (first_operator == Some(CompoundOperator::Union)).then_some(&collations[..]);
                plan_first_rows(query, (&order, distinct), output, wanted)?
            }
            (rows, _) => plan_rows(rows, output, None)?,
        };
        rows += planned.rows;
        terms.push((operator, planned.node));
    }
    if let Some((initial_terms, current)) = recursion {
        let is_union = terms[initial_terms].0 == CompoundOperator::Union;
        let step = Node::union_all(terms.drain(initial_terms..).map(|(_, node)| node).collect());
        let initial = combine(terms, output, &collations);
        let distinct = is_union.then_some(collations);
        let recursion = Recursion { initial, step, current, output, distinct, order };
        return Ok(Planned { node: Node::Recursion(Arc::new(recursion)), rows: rows * 1000.0 });
    }
    let node = combine(terms, output, &collations);
    Ok(Planned { node: if order.is_empty() { node } else { sorted(node, order) }, rows })
}
