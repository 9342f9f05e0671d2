//! RETURNING.

use std::ops::Range;

use super::planner::Planner;
use super::rows::column_reference;
use crate::limits::MAX_COLUMNS;
use crate::plan::{Binder, Expr, NamedRow, Registers, RowRole, RowShape};
use crate::sql::ast::{self, ExprKind, ResultColumn};
use crate::value::Affinity;
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Returning {
    pub names: Vec<String>,
    pub row: Registers,
    pub values: Vec<Expr>,
    /// The positions of the values that are a view's REAL columns, whose integers become reals.
    pub reals: Vec<usize>,
    /// The slots of its subqueries, if one reads the table that is being written: they run afresh
    /// for each row. A common table that the statement itself uses isn't among them.
    pub stale_slots: Range<usize>,
}

impl Planner<'_> {
    /// Plans the clause, if there is one, and returns whether there is.
    pub(super) fn returning(
        &mut self,
        columns: &[ResultColumn],
        name: &str,
        shape: RowShape<'_>,
    ) -> Result<bool> {
        if !columns.is_empty() {
            self.plan.returning =
                Some(self.binder.apart(|binder| bind(binder, columns, name, shape))?);
        }
        Ok(!columns.is_empty())
    }
}

fn bind(
    binder: &mut Binder<'_>,
    columns: &[ResultColumn],
    name: &str,
    shape: RowShape<'_>,
) -> Result<Returning> {
    let (row, first_slot) = (binder.allocate(shape.width() + 1), binder.frame_size().slots);
    binder.push_rows(&[NamedRow { name, shape, registers: row, role: RowRole::Returned }]);
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for column in columns {
        match column {
            ResultColumn::All => {
                for name in (0..shape.width()).map(|column| shape.name_of(column)) {
                    values.push(binder.expression(&column_reference(name))?);
                    names.push(name.to_owned());
                }
            }
            ResultColumn::AllOf(_) => {
                return Err(Error::sql("RETURNING may not use \"TABLE.*\" wildcards"));
            }
            ResultColumn::Expr { expr, alias, text } => {
                values.push(binder.expression(expr)?);
                let alias = alias.as_ref().map(|alias| alias.text.as_str());
                names.push(alias.or(declared_name(shape, expr)).unwrap_or(text).to_owned());
            }
        }
        if values.len() > MAX_COLUMNS {
            return Err(Error::sql("too many columns in result set"));
        }
    }
    binder.pop_rows();
    let sees_changes = match shape {
        RowShape::Table(table) => binder.reads(table),
        RowShape::View(_) => binder.reads_any_table(),
    };
    let stale_slots = if sees_changes { first_slot..binder.frame_size().slots } else { 0..0 };
    Ok(Returning { names, reals: real_view_columns(shape, row, &values), row, values, stale_slots })
}

fn real_view_columns(shape: RowShape<'_>, row: Registers, values: &[Expr]) -> Vec<usize> {
    let RowShape::View(columns) = shape else { return Vec::new() };
    let is_real = |value: &Expr| {
        let mut columns = columns.iter().zip(row.iter().map(Expr::Register));
        columns.any(|(column, read)| read == *value && column.affinity == Some(Affinity::Real))
    };
    (0..values.len()).filter(|&position| is_real(&values[position])).collect()
}

/// The table's own spelling, if the expression is one of its columns.
fn declared_name<'r>(shape: RowShape<'r>, expr: &ast::Expr) -> Option<&'r str> {
    let ExprKind::Column(name) = &expr.kind else { return None };
    match (shape.position(&name.column.text), shape) {
        (Some(column), _) => Some(shape.name_of(column)),
        (None, RowShape::Table(table)) if table.is_rowid_name(&name.column.text) => {
            Some(table.rowid_alias.map_or("rowid", |alias| shape.name_of(alias)))
        }
        (None, _) => None,
    }
}
