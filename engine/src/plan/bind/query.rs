//! Binding one SELECT or VALUES.

use compact_str::format_compact;

use std::cmp::Reverse;

use super::call::sort_key;
use super::collation::Collations;
use super::columns::{Heading, Naming, compound_affinity};
use super::join::Items;
use super::scope::{AggregateUse, Scope, misplaced};
use super::table::NOTHING;
use super::window::{misuse, named_windows};
use super::{Binder, Typed};
use crate::limits::MAX_COLUMNS;
use crate::plan::Expr;
use crate::plan::node::SortKey;
use crate::plan::optimize::{Grouping, Query};
use crate::plan::window::WindowCall;
use crate::sql::ast::{self, ExprKind, OrderingTerm, SelectCore, UnaryOperator};
use crate::value::number::ordinal;
use crate::{Error, Result, Value};

/// A bound SELECT or VALUES, not yet planned.
pub(super) struct Core {
    pub rows: Rows,
    pub headings: Vec<Heading>,
    /// In a compound: for each term of its ORDER BY, the column that it means here.
    pub order_matches: Vec<Option<usize>>,
}

pub(super) enum Rows {
    Query(Box<Query>),
    Values(Vec<Vec<Expr>>),
}

/// The ORDER BY that follows a SELECT.
#[derive(Clone, Copy)]
pub(super) enum Ordering<'t> {
    Own(&'t [OrderingTerm]),
    OfCompound(&'t [OrderingTerm]),
}

/// The value of a small integer literal, with any signs before it.
pub(super) fn written_integer(mut expr: &ast::Expr) -> Option<i64> {
    let mut sign = 1;
    loop {
        expr = match &expr.kind {
            ExprKind::Literal(Value::Integer(integer)) => {
                return i32::try_from(*integer).ok().map(|_| sign * integer);
            }
            ExprKind::Unary(UnaryOperator::Plus, operand) => operand,
            ExprKind::Unary(UnaryOperator::Negate, operand) => {
                sign = -sign;
                operand
            }
            _ => return None,
        };
    }
}

/// The result column that the term at `position` of a clause picks by its number.
fn numbered_column(
    expr: &ast::Expr,
    position: usize,
    clause: &str,
    width: usize,
) -> Result<Option<usize>> {
    match written_integer(expr) {
        None => Ok(None),
        Some(number) if (1..=width as i64).contains(&number) => Ok(Some(number as usize - 1)),
        Some(_) => Err(Error::sql(format!(
            "{} {clause} BY term out of range - should be between 1 and {width}",
            ordinal(position as u64 + 1)
        ))),
    }
}

/// The result column that a term of ORDER BY picks by its name or number.
fn ordering_column(
    term: &OrderingTerm,
    position: usize,
    headings: &[Heading],
) -> Result<Option<usize>> {
    let expr = term.expr.without_collation().0;
    match expr.as_name() {
        Some(name) => Ok(headings.iter().position(|h| h.is_named && name.is(&h.column.name))),
        None => numbered_column(expr, position, "ORDER", headings.len()),
    }
}

/// A result column's value, under the COLLATE of the term that picks it.
fn picked(heading: &Heading, term: &ast::Expr, collations: &mut Collations) -> Result<Typed> {
    let collation = term.without_collation().1.map(|name| collations.named(&name.text));
    Ok(Typed { collation: collation.or(heading.value.collation), ..heading.value.clone() })
}

fn has_window(query: &ast::Query, ordering: Ordering<'_>) -> bool {
    let is_in = |expr: &ast::Expr| !matches!(expr.kind, ExprKind::Column(_)) && calls_window(expr);
    let terms = if let Ordering::Own(terms) = ordering { terms } else { &[] };
    query.columns.iter().any(|it| matches!(it, ast::ResultColumn::Expr { expr, .. } if is_in(expr)))
        || terms.iter().any(|term| is_in(&term.expr))
}

#[inline(never)]
fn calls_window(expr: &ast::Expr) -> bool {
    expr.descendants().any(ast::Expr::is_window_call)
}

pub(super) fn check_term_count(count: usize, clause: &str) -> Result<()> {
    if count > MAX_COLUMNS {
        return Err(Error::sql(format!("too many terms in {clause} BY clause")));
    }
    Ok(())
}

impl Binder<'_> {
    pub(super) fn core(
        &mut self,
        core: &SelectCore,
        ordering: Ordering<'_>,
        naming: Naming,
    ) -> Result<Core> {
        match core {
            SelectCore::Query(query) => self.query(query, ordering, naming),
            SelectCore::Values(rows) => self.values(rows, ordering),
        }
    }

    #[inline(never)]
    fn values(&mut self, rows: &[Vec<ast::Expr>], ordering: Ordering<'_>) -> Result<Core> {
        ast::values_width(rows)?;
        self.open_scope(Vec::new(), true);
        let rows: Vec<_> = rows.iter().map(|row| self.typed_list(row)).collect::<Result<_>>()?;
        let mut headings = Vec::new();
        for (position, value) in rows[0].iter().enumerate() {
            let name = format_compact!("column{}", position + 1);
            let affinity = compound_affinity(rows.iter().map(|row| &row[position]));
            let affinity = if rows.len() == 1 { value.affinity } else { affinity };
            headings.push(Heading::new(&name, &NOTHING, Typed { affinity, ..value.clone() }, true));
        }
        if headings.len() > MAX_COLUMNS {
            return Err(Error::sql("too many columns in result set"));
        }
        let (Ordering::Own(terms) | Ordering::OfCompound(terms)) = ordering;
        let order_matches = self.match_order_terms(terms, &headings)?;
        self.close_scope();
        let exprs = |row: Vec<Typed>| row.into_iter().map(|value| value.expr).collect();
        Ok(Core {
            rows: Rows::Values(rows.into_iter().map(exprs).collect()),
            headings,
            order_matches,
        })
    }

    #[inline(never)]
    fn query(
        &mut self,
        syntax: &ast::Query,
        ordering: Ordering<'_>,
        naming: Naming,
    ) -> Result<Core> {
        let mut named = None;
        if !syntax.windows.is_empty() {
            named = Some(named_windows(&syntax.windows)?);
            self.check_window_tables(&syntax.windows)?;
        }
        let mark = self.references.len();
        let mut items = Items::new();
        let tables = self.join_items(&syntax.from, true, &mut items)?;
        self.open_scope(tables, true);
        self.scope().aggregate_use = AggregateUse::Allowed;
        if let Some(named) = named {
            self.scope().named_windows = named;
        }
        self.scope().allows_windows = true;
        let has_window = has_window(syntax, ordering);
        self.scope().is_above_window = has_window;
        let headings = self.headings(&syntax.columns, naming)?;
        self.scope().is_above_window = false;
        self.scope().allows_windows = false;
        let is_aggregate = !syntax.group_by.is_empty() || !self.scope().aggregates.is_empty();
        let stray_having = || Error::sql("HAVING clause on a non-aggregate query");
        if syntax.having.is_some() && !is_aggregate {
            return Err(stray_having());
        }
        let plain_count = self.scope().plain_aggregates.len();
        let mut having =
            syntax.having.as_ref().map(|having| self.expression(having)).transpose()?;

        let mut query = Box::<Query>::default();
        self.scope().aggregate_use =
            if is_aggregate { AggregateUse::Misplaced } else { AggregateUse::Forbidden };
        let filter = syntax.filter.as_ref().map(|filter| self.conditions(filter)).transpose()?;
        query.join = self.assemble_join(&mut items)?;
        if let Some(filter) = filter {
            let of_joins = std::mem::replace(&mut query.join.terms, filter);
            of_joins.into_iter().rev().for_each(|term| query.join.terms.insert(0, term));
        }

        self.scope().aggregate_use =
            if is_aggregate { AggregateUse::Allowed } else { AggregateUse::Misplaced };
        let mut order_matches = Vec::new();
        self.scope().plain_aggregates.truncate(plain_count);
        self.scope().allows_windows = matches!(ordering, Ordering::Own(_));
        self.scope().is_above_window = has_window;
        match ordering {
            Ordering::Own([]) => {}
            Ordering::Own(terms) => query.order = self.order_by(terms, &headings)?,
            Ordering::OfCompound(terms) => {
                order_matches = self.match_order_terms(terms, &headings)?
            }
        }
        self.scope().allows_windows = false;
        // For this, SQLite counts only the aggregates of the result and ORDER BY outside any window.
        if having.is_some()
            && syntax.group_by.is_empty()
            && self.scope().plain_aggregates.is_empty()
        {
            having = Some(self.invalid(stray_having())?.expr);
        }
        if is_aggregate {
            query.grouping = Some(self.grouping(syntax, having, &headings)?);
        }
        std::mem::swap(&mut query.windows, &mut self.scope().windows);
        self.close_scope();

        let outer = &self.references[mark..];
        query.repeats = outer.iter().any(|reference| self.scopes[reference.scope].is_query);
        query.columns = headings.iter().map(|heading| heading.value.expr.clone()).collect();
        let collations =
            headings.iter().map(|heading| self.collations.order(heading.value.collation));
        query.distinct = syntax.distinct.then(|| collations.collect());
        Ok(Core { rows: Rows::Query(query), headings, order_matches })
    }

    #[inline(never)]
    fn order_by(
        &mut self,
        terms: &[OrderingTerm],
        headings: &[Heading],
    ) -> Result<Vec<(SortKey, Option<usize>)>> {
        check_term_count(terms.len(), "ORDER")?;
        let mut keys = Vec::with_capacity(terms.len());
        for (position, term) in terms.iter().enumerate() {
            let column = ordering_column(term, position, headings)?;
            let value = match column {
                Some(column) => picked(&headings[column], &term.expr, &mut self.collations)?,
                None => self.typed(&term.expr)?,
            };
            let column =
                column.or_else(|| headings.iter().position(|h| h.value.expr == value.expr));
            keys.push((sort_key(value, term, &self.collations), column));
        }
        Ok(keys)
    }

    #[inline(never)]
    fn match_order_terms(
        &mut self,
        terms: &[OrderingTerm],
        headings: &[Heading],
    ) -> Result<Vec<Option<usize>>> {
        let mut matches = Vec::new();
        for (position, term) in terms.iter().enumerate() {
            let column = ordering_column(term, position, headings)?;
            matches.push(
                column.or_else(|| self.equal_column(term.expr.without_collation().0, headings)),
            );
        }
        Ok(matches)
    }

    /// The result column that is this expression. It may well mean nothing in this query.
    fn equal_column(&mut self, expr: &ast::Expr, headings: &[Heading]) -> Option<usize> {
        if expr.descendants().any(|inner| inner.subquery().is_some()) {
            return None;
        }
        let references = self.references.len();
        let (aggregates, aggregate_use) =
            (self.scope().aggregates.len(), self.scope().aggregate_use);
        let bound = self.expression(expr);
        self.references.truncate(references);
        self.scope().aggregates.truncate(aggregates);
        self.scope().aggregate_use = aggregate_use;
        let bound = bound.ok()?;
        headings.iter().position(|heading| heading.value.expr == bound)
    }

    #[inline(never)]
    fn grouping(
        &mut self,
        ast::Query { group_by: terms, columns, .. }: &ast::Query,
        having: Option<Expr>,
        headings: &[Heading],
    ) -> Result<Grouping> {
        check_term_count(terms.len(), "GROUP")?;
        self.scope().aggregate_use = AggregateUse::InGroupBy;
        let mut keys = Vec::new();
        for (position, term) in terms.iter().enumerate() {
            let mut value = match numbered_column(
                term.without_collation().0,
                position,
                "GROUP",
                headings.len(),
            )? {
                Some(column) => picked(&headings[column], term, &mut self.collations)?,
                None => self.typed(term)?,
            };
            if let Some(call) = self.scope().aggregate_in(&value.expr) {
                // SQLite looks for an aggregate only in a term that is all of a result column, with no COLLATE.
                let name = call.name.clone();
                let is_whole = |name: &ast::Name| {
                    !columns.iter().any(|column| {
                        matches!(column, ast::ResultColumn::Expr { expr, alias: Some(alias), .. }
                            if alias.is(&name.text) && matches!(expr.kind, ast::ExprKind::Collate { .. }))
                    })
                };
                if term.as_name().is_some_and(is_whole) || written_integer(term).is_some() {
                    AggregateUse::InGroupBy.check(&name)?;
                }
                value = self.invalid(misplaced(&name))?;
            }
            let scope = &*self.scope();
            if let Some(call) = scope.window_in(&value.expr) {
                if written_integer(term).is_some() && scope.has_aggregate_in_window(&value.expr) {
                    AggregateUse::InGroupBy.check(&call.name)?;
                }
                return Err(misuse(&call.name));
            }
            let collation = self.collations.order(value.collation);
            keys.push(SortKey::new(value.expr, collation, false));
        }
        let key_registers = self.allocate(keys.len());
        // The last `min` or `max` chooses the row of the bare columns, and SQLite has these first.
        // Those in the arguments of windows follow, from the last call back.
        let Scope { aggregates, plain_aggregates, windows, .. } = self.scope();
        let mut calls = std::mem::take(aggregates);
        calls.sort_by_key(|call| {
            let has_it = |other: &WindowCall| {
                other.arguments().iter().any(|it| it.reads_any(|it| it == call.result))
            };
            let in_window = windows.iter().flat_map(|window| &window.calls).position(has_it);
            (
                plain_aggregates.iter().position(|&it| it == call.result).unwrap_or(usize::MAX),
                Reverse(in_window),
            )
        });
        Ok(Grouping { keys, key_registers, calls, having })
    }
}
