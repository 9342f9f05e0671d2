//! `INSERT INTO t SELECT * FROM s`, between two tables of one design.
//!
//! SQLite copies such a table entry by entry. That shows if `t` is empty, and has indexes but no
//! INTEGER PRIMARY KEY: it takes over the rowids. It also shows if they have generated columns, for
//! which `*` would otherwise give too many values.

use std::sync::Arc;

use compact_str::CompactString;

use super::planner::Planner;
use super::rows::{from_table, select_of, target_column};
use super::table::{bind_for_row, slot_of};
use super::{Feed, Pace};
use crate::Result;
use crate::catalog::{
    Column, Index, IndexColumn, IndexOrigin, IndexSource, Relation, StrictType, Table,
};
use crate::plan::{Place, Registers, Select};
use crate::sql::ast::{self, Conflict, IndexHint, ResultColumn, SelectCore, TableSource};

impl<'a> Planner<'a> {
    /// If the statement is such a copy, the feed that stands in for `feed` while the table is empty.
    pub(super) fn transfer(
        &mut self,
        insert: &ast::Insert,
        table: &Arc<Table>,
        slots: Registers,
        feed: &Feed,
    ) -> Result<Option<Feed>> {
        let shows =
            !table.without_rowid && table.rowid_alias.is_none() && !table.indexes.is_empty();
        let source = self.copied_table(insert);
        let source = source.filter(|source| shows && self.is_alike(table, source, slots));
        let Some(source) = source else { return Ok(None) };
        let select = self.all_rows(source, (0..source.columns.len()).map(Some).chain([None]))?;
        let targets =
            feed.targets.iter().copied().chain([slots.get(table.columns.len())]).collect();
        Ok(Some(Feed::query(select, targets, Pace::RowByRow)))
    }

    /// If the statement is such a copy with generated columns, and SQLite wouldn't compile it the
    /// plain way too, the feed of the other columns.
    pub(super) fn transfer_without_generated(
        &mut self,
        (insert, conflict): (&ast::Insert, Option<Conflict>),
        table: &Arc<Table>,
        slots: Registers,
    ) -> Result<Option<Feed>> {
        let declared = table.rowid_alias.and(table.rowid_conflict);
        let is_always_copied = table.has_generated_column()
            && matches!(conflict.or(declared), None | Some(Conflict::Abort | Conflict::Rollback))
            && table.indexes.iter().all(|index| !index.unique && table.rowid_alias.is_some());
        let source = self.copied_table(insert).filter(|_| is_always_copied);
        let Some(source) = source.filter(|source| self.is_alike(table, source, slots)) else {
            return Ok(None);
        };
        let given = (0..table.columns.len()).filter(|&it| table.columns[it].generated.is_none());
        let targets = given.clone().map(|column| slots.get(slot_of(table, column))).collect();
        let select = self.all_rows(source, given.map(Some))?;
        Ok(Some(Feed::query(select, targets, Pace::RowByRow)))
    }

    fn all_rows(
        &mut self,
        source: &Arc<Table>,
        columns: impl Iterator<Item = Option<usize>>,
    ) -> Result<Select> {
        let name = self.environment.catalog.qualified(source.database, &source.name);
        let from = from_table(name, IndexHint::NotIndexed);
        self.binder.select(&select_of(columns.map(target_column).collect(), vec![from], None))
    }

    /// The table, if the statement takes all of one and says nothing else.
    fn copied_table(&self, insert: &ast::Insert) -> Option<&'a Arc<Table>> {
        let select = insert.source.as_ref()?;
        let SelectCore::Query(query) = &select.first else { return None };
        let ([ResultColumn::All], [from]) = (&query.columns[..], &query.from[..]) else {
            return None;
        };
        let TableSource::Table { name, hint } = &from.source else { return None };
        let is_bare = insert.with.is_empty()
            && insert.columns.is_empty()
            && select.with.is_empty()
            && select.compounds.is_empty()
            && select.order_by.is_empty()
            && select.limit.is_none()
            && !query.distinct
            && query.filter.is_none()
            && query.group_by.is_empty()
            && !matches!(hint, IndexHint::IndexedBy(_));
        match self.environment.catalog.find_relation(name)? {
            Relation::Table(table) if is_bare => Some(table),
            _ => None,
        }
    }

    fn is_alike(&mut self, table: &Arc<Table>, source: &Arc<Table>, slots: Registers) -> bool {
        let mut columns = table.columns.iter().zip(&source.columns).enumerate();
        if source.without_rowid
            || source.root == table.root
            || source.columns.len() != table.columns.len()
            || source.rowid_alias != table.rowid_alias
            || self.has_foreign_keys(table)
            || !columns.all(|(position, (own, other))| accepts_column(own, other, position))
        {
            return false;
        }
        let mut is_same = |own: &ast::Expr, other: &ast::Expr| {
            let mut bind =
                |table, expr| bind_for_row(&mut self.binder, table, slots, Place::Check, expr);
            matches!((bind(table, own), bind(source, other)), (Ok(own), Ok(other)) if own == other)
                && collations(own).eq(collations(other))
        };
        let mut checks = table.checks.iter().zip(&source.checks);
        let has_same_checks = table.checks.len() == source.checks.len()
            && checks.all(|(own, other)| is_same(&own.expr, &other.expr));
        let has_same_formulas =
            table.columns.iter().zip(&source.columns).all(|(own, other)| {
                match (&own.generated, &other.generated) {
                    (Some(own), Some(other)) => {
                        own.is_stored == other.is_stored && is_same(&own.expr, &other.expr)
                    }
                    (own, other) => own.is_none() && other.is_none(),
                }
            });
        has_same_formulas
            && (table.checks.is_empty() || has_same_checks)
            && table.indexes.iter().all(|own| {
                source.indexes.iter().any(|other| is_same_index(own, other, &mut is_same))
            })
    }
}

/// Those that are spelled out. Binding drops one that makes no difference.
fn collations(expr: &ast::Expr) -> impl Iterator<Item = CompactString> {
    expr.descendants().filter_map(|node| match &node.kind {
        ast::ExprKind::Collate { collation, .. } => Some(collation.text.to_lowercase()),
        _ => None,
    })
}

fn accepts_column(own: &Column, other: &Column, position: usize) -> bool {
    let collation =
        |column: &Column| column.collation_name.as_ref().map(|name| name.to_lowercase());
    let default = |column: &Column| column.default.as_ref().map(|default| default.text.clone());
    let accepts_type = match (own.strict_type, other.strict_type) {
        (None, _) | (Some(StrictType::Any), Some(_)) => true,
        (Some(_), other) => other.is_some_and(|other| other != StrictType::Any),
    };
    accepts_type
        && own.affinity == other.affinity
        && collation(own) == collation(other)
        && (own.not_null.is_none() || other.not_null.is_some())
        && (position == 0 || default(own) == default(other))
}

fn is_same_index(
    own: &Index,
    other: &Index,
    is_same: &mut impl FnMut(&ast::Expr, &ast::Expr) -> bool,
) -> bool {
    let conflict = |index: &Index| match index.origin {
        IndexOrigin::CreateIndex => Some(Conflict::Abort),
        _ => index.conflict,
    };
    let has_same_filter = match (&own.filter, &other.filter) {
        (Some(own), Some(other)) => is_same(own, other),
        (own, other) => own.is_none() && other.is_none(),
    };
    let is_same_field = |(own, other): (&IndexColumn, &IndexColumn)| {
        (own.collation, own.descending) == (other.collation, other.descending)
            && match (&own.source, &other.source) {
                (IndexSource::Expr(own), IndexSource::Expr(other)) => is_same(own, other),
                _ => own.column().is_some() && own.column() == other.column(),
            }
    };
    has_same_filter
        && (own.unique, own.key_length) == (other.unique, other.key_length)
        && conflict(own) == conflict(other)
        && own.key().iter().zip(other.key()).all(is_same_field)
}
