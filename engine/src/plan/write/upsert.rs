//! `ON CONFLICT … DO`: which constraint each clause is for, and its update.

use std::sync::Arc;

use super::DoUpdate;
use super::planner::{Planner, visible_name};
use super::table::{UniqueKey, bind_for_row, target_row};
use crate::catalog::{Index, IndexColumn, IndexSource, Table};
use crate::plan::{Expr, NamedRow, Registers, RowRole, RowShape};
use crate::sql::ast::{self, BinaryOperator, Conflict, ExprKind, Name, UnaryOperator};
use crate::value::number::ordinal;
use crate::{Error, Result, Value};

pub(super) struct Clause<'c> {
    /// `None` stands for every constraint that no earlier clause names.
    pub key: Option<UniqueKey>,
    pub upsert: &'c ast::Upsert,
    pub insert: &'c ast::Insert,
}

/// An expression as it is matched with those of an index. `likely(a)` is bound as `a` is, and `ifnull`
/// as `coalesce`, so the names of its functions count too.
#[derive(PartialEq)]
struct Spelled {
    bound: Expr,
    functions: Vec<String>,
}

impl Spelled {
    fn new(bound: Expr, written: &ast::Expr) -> Self {
        let name = |part: &ast::Expr| match &part.kind {
            ExprKind::Function(call) => Some(call.name.text.as_str().to_ascii_lowercase()),
            _ => None,
        };
        Self { bound, functions: written.descendants().filter_map(name).collect() }
    }
}

/// A term of a conflict target, without its COLLATE, and that collation.
type Term<'t> = (Spelled, Option<&'t Name>);

impl Planner<'_> {
    pub(super) fn upsert_clauses<'c>(
        &mut self,
        insert: &'c ast::Insert,
        table: &Arc<Table>,
        slots: Registers,
    ) -> Result<Vec<Clause<'c>>> {
        let mut clauses = Vec::new();
        for (position, upsert) in insert.upserts.iter().enumerate() {
            let mut key = None;
            if !upsert.target.is_empty() {
                let found =
                    self.conflict_target(upsert, visible_name(&insert.target), table, slots)?;
                key =
                    Some(found.ok_or_else(|| no_such_constraint(position, insert.upserts.len()))?);
            }
            clauses.push(Clause { key, upsert, insert });
        }
        Ok(clauses)
    }

    fn conflict_target(
        &mut self,
        upsert: &ast::Upsert,
        name: &str,
        table: &Arc<Table>,
        slots: Registers,
    ) -> Result<Option<UniqueKey>> {
        self.binder.push_rows(&[target_row(name, RowShape::Table(table), slots)]);
        let mut terms = Vec::new();
        for term in &upsert.target {
            let (expr, collation) = term.expr.without_collation();
            terms.push((Spelled::new(self.binder.expression(expr)?, expr), collation));
        }
        let filter = upsert.target_filter.as_ref();
        let filter =
            filter.map(|it| self.binder.expression(it).map(|bound| Spelled::new(bound, it)));
        let filter = filter.transpose()?;
        self.binder.pop_rows();

        // SQLite looks through one COLLATE after a column here, and no more.
        let is_collated_twice = |term: &ast::OrderingTerm| {
            matches!(&term.expr.kind, ExprKind::Collate { operand, .. } if operand.without_collation().1.is_some())
                && matches!(term.expr.without_collation().0.kind, ExprKind::Column(_))
        };
        if upsert.target.iter().any(|term| is_collated_twice(term) || is_small_integer(&term.expr))
        {
            return Ok(None);
        }
        if let ([(term, None)], [written]) = (&terms[..], &upsert.target[..])
            && matches!(written.expr.kind, ExprKind::Column(_))
            && term.bound == Expr::Register(slots.get(table.columns.len()))
        {
            return Ok(Some(UniqueKey::Rowid));
        }
        for (position, index) in table.indexes.iter().enumerate() {
            if index.unique && self.names_index(table, index, slots, &terms, filter.as_ref())? {
                return Ok(Some(UniqueKey::Index(position)));
            }
        }
        Ok(None)
    }

    /// Whether the terms are the index's key, in any order, and the filter is its own if it has one.
    fn names_index(
        &mut self,
        table: &Arc<Table>,
        index: &Index,
        slots: Registers,
        terms: &[Term<'_>],
        filter: Option<&Spelled>,
    ) -> Result<bool> {
        let place = self.binder.place;
        let mut bind = |expr| {
            bind_for_row(&mut self.binder, table, slots, place, expr)
                .map(|it| Spelled::new(it, expr))
        };
        let own_filter = index.filter.as_ref().map(&mut bind).transpose()?;
        if terms.len() != index.key_length || own_filter.is_some_and(|own| Some(&own) != filter) {
            return Ok(false);
        }
        let mut fields = Vec::new();
        for field in index.key() {
            // As in SQLite, no term matches an index's INTEGER PRIMARY KEY column: terms read the rowid.
            match &field.source {
                IndexSource::Column(column) => {
                    let bound = Expr::Register(slots.get(*column));
                    fields.push((Spelled { bound, functions: Vec::new() }, field));
                }
                IndexSource::Expr(expr) => fields.push((bind(expr)?, field)),
                IndexSource::Rowid => return Ok(false),
            }
        }
        let matches = |(term, collation): &Term<'_>, (value, field): &(Spelled, &IndexColumn)| {
            term == value && collation.is_none_or(|name| name.is(&field.collation_name))
        };
        Ok(fields.iter().all(|field| terms.iter().any(|term| matches(term, field)))
            && terms.iter().all(|term| fields.iter().any(|field| matches(term, field))))
    }

    /// Plans a DO UPDATE, for the row in `excluded` that could not be inserted.
    pub(super) fn do_update(
        &mut self,
        clause: &Clause<'_>,
        table: &Arc<Table>,
        excluded: Registers,
    ) -> Result<DoUpdate> {
        let (shape, stored) = (RowShape::Table(table), self.allocate_row(table));
        let role = RowRole::Excluded;
        self.binder.push_rows(&[NamedRow { name: "excluded", shape, registers: excluded, role }]);
        self.binder.push_rows(&[target_row(visible_name(&clause.insert.target), shape, stored)]);
        let set = self.set_list(&clause.upsert.assignments, shape, None)?;
        let filter = clause.upsert.filter.as_ref().map(|filter| self.binder.expression(filter));
        let filter = filter.transpose()?;
        self.binder.pop_rows();
        self.binder.pop_rows();
        let mut update = self.row_update(table, stored, set, Some(Conflict::Abort))?;
        update.reactions.returns = !clause.insert.returning.is_empty();
        Ok(DoUpdate { filter, update })
    }
}

/// Whether SQLite's parser makes a 32-bit integer of a term, which then matches no index's.
fn is_small_integer(term: &ast::Expr) -> bool {
    match &term.kind {
        ExprKind::Literal(Value::Integer(number)) => (0..=i32::MAX.into()).contains(number),
        ExprKind::InList { operand, list, .. } if list.is_empty() => !operand.has_call(),
        ExprKind::Binary(BinaryOperator::Is | BinaryOperator::IsNot, tested, null)
            if matches!(null.kind, ExprKind::Literal(Value::Null)) =>
        {
            let mut tested = &**tested;
            while let ExprKind::Unary(UnaryOperator::Negate | UnaryOperator::Plus, inner) =
                &tested.kind
            {
                tested = inner;
            }
            match &tested.kind {
                ExprKind::Literal(value) => !matches!(value, Value::Null),
                _ => is_small_integer(tested),
            }
        }
        _ => false,
    }
}

fn no_such_constraint(position: usize, count: usize) -> Error {
    let which = if count == 1 { String::new() } else { ordinal(position as u64 + 1) + " " };
    Error::sql(format!(
        "{which}ON CONFLICT clause does not match any PRIMARY KEY or UNIQUE constraint"
    ))
}
