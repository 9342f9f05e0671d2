//! The rows that an UPDATE or DELETE works on.

use std::sync::Arc;

use super::planner::{Planner, visible_name};
use super::{Feed, Pace, Source};
use crate::catalog::{Catalog, DatabaseId, Table};
use crate::plan::hazard::RowOrder;
use crate::plan::{Register, Registers, Select};
use crate::sql::ast::{
    self, Assignment, ColumnName, CommonTable, ExprKind, FromTerm, IndexHint, Name, QualifiedName,
    Query, ResultColumn, SelectCore, Span, TableSource, WriteTarget,
};
use crate::{Error, Result};

impl Feed {
    pub(super) fn query(select: Select, targets: Vec<Register>, pace: Pace) -> Self {
        Self { source: Source::Query(Box::new(select)), targets, pace }
    }

    /// Whether the statement leaves open in which order the rows come.
    pub(crate) fn has_any_order(&self) -> bool {
        matches!(&self.source, Source::Query(select) if select.shape.order == RowOrder::Any)
    }

    pub(super) fn is_one_row(&self) -> bool {
        matches!(&self.source, Source::Values(rows) if rows.len() == 1)
    }
}

impl Planner<'_> {
    /// Feeds the keys of the rows that meet `filter` to `row`. That is in batches, unless a subquery
    /// might see the writes; whatever else might is for the caller to know.
    pub(super) fn matching_keys(
        &mut self,
        table: &Arc<Table>,
        target: &WriteTarget,
        filter: Option<&ast::Expr>,
        row: Registers,
    ) -> Result<Feed> {
        let subqueries = self.binder.frame_size().slots;
        let select = self.binder.target_rows(table, target.alias.as_ref(), &target.hint, filter)?;
        let has_subquery = self.binder.frame_size().slots > subqueries;
        let pace = if has_subquery { Pace::AllFirst } else { Pace::Batches };
        Ok(Feed::query(select, self.layout(table).key_registers(row), pace))
    }

    /// Plans `SELECT leading…, assigned values… FROM target, from… WHERE filter`. The leading
    /// values are columns of the target, or with `None` its rowid.
    pub(super) fn joined_rows(
        &mut self,
        target: &WriteTarget,
        leading: impl Iterator<Item = Option<usize>>,
        update: Option<&ast::Update>,
        filter: Option<&ast::Expr>,
    ) -> Result<Select> {
        let mut values: Vec<_> = leading.map(target_column).collect();
        let database = self.relation(target)?.database();
        let name = self.environment.catalog.qualified(database, &target.name.name.text);
        let mut own = from_table(name, target.hint.clone());
        own.alias.clone_from(&target.alias);
        let mut from = vec![own];
        if let Some(update) = update.filter(|update| !update.from.is_empty()) {
            refuse_target_in_from(self.environment.catalog, (target, database), update)?;
            values.extend(update.assignments.iter().flat_map(single_values));
            // A join in FROM stands in parentheses: it sees nothing of the target.
            from.push(match &update.from[..] {
                [only] => only.clone(),
                terms => FromTerm::of(TableSource::Join(terms.to_vec())),
            });
        }
        self.binder.select(&select_of(values, from, filter.cloned()))
    }
}

fn refuse_target_in_from(
    catalog: Catalog<'_>,
    (target, database): (&WriteTarget, DatabaseId),
    update: &ast::Update,
) -> Result<()> {
    let visible = visible_name(target);
    let repeats_target = |term: &FromTerm| match &term.source {
        TableSource::Table { name, .. } => {
            name.name.is(&target.name.name.text)
                && catalog.find_relation(name).is_some_and(|it| it.database() == database)
                && (name.schema.is_some()
                    || !update.with.iter().any(|it| it.name.is(&name.name.text)))
                && term.alias.is_some() == target.alias.is_some()
                && term.alias.as_ref().is_none_or(|alias| alias.is(visible))
        }
        _ => false,
    };
    if update.from.iter().any(repeats_target) {
        let message = format!("target object/alias may not appear in FROM clause: {visible}");
        return Err(Error::sql(message));
    }
    Ok(())
}

/// One expression for each column of an assignment: a row subquery is asked for one at a time.
fn single_values(assignment: &Assignment) -> Vec<ast::Expr> {
    let (ExprKind::Subquery(row), 2..) = (&assignment.value.kind, assignment.columns.len()) else {
        return vec![assignment.value.clone()];
    };
    let columns: Vec<_> =
        (0..assignment.columns.len()).map(|column| Name::new(format!("column{column}"))).collect();
    let name = Name::new("the row value");
    let value_of = |column: &Name| {
        let from = from_table(QualifiedName { schema: None, name: name.clone() }, IndexHint::None);
        let mut select = select_of(vec![column_reference(&column.text)], vec![from], None);
        let (name, columns) = (name.clone(), columns.clone());
        select.with.push(CommonTable { name, columns, materialized: None, select: row.clone() });
        ast::Expr { kind: ExprKind::Subquery(select), span: assignment.value.span }
    };
    columns.iter().map(value_of).collect()
}

pub(super) fn column_reference(column: &str) -> ast::Expr {
    let name = ColumnName { table: None, column: Name::new(column) };
    ast::Expr { kind: ExprKind::Column(name), span: Span::default() }
}

pub(super) fn target_column(position: Option<usize>) -> ast::Expr {
    ast::Expr { kind: ExprKind::TargetColumn(position), span: Span::default() }
}

pub(super) fn from_table(name: QualifiedName, hint: IndexHint) -> FromTerm {
    FromTerm::of(TableSource::Table { name, hint })
}

pub(super) fn select_of(
    values: Vec<ast::Expr>,
    from: Vec<FromTerm>,
    filter: Option<ast::Expr>,
) -> Box<ast::Select> {
    let column = |expr| ResultColumn::Expr { expr, alias: None, text: Default::default() };
    let columns = values.into_iter().map(column).collect();
    ast::Select::of(SelectCore::Query(Box::new(Query {
        columns,
        from,
        filter,
        ..Query::default()
    })))
}
