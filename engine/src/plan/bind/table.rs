//! The columns that one table, subquery or row offers to the expressions in its scope.

use std::sync::Arc;

use smol_str::SmolStr;

use super::{NamedRow, RowRole, RowShape, Typed};
use crate::catalog::{SCHEMA_TABLE, Table};
use crate::plan::expression::Operator;
use crate::plan::{Expr, OutputColumn, Registers};
use crate::sql::ast::{ColumnName, JoinKind, Name};
use crate::value::Affinity;

static ROWID: SmolStr = SmolStr::new_inline("rowid");
static ROWID_TYPE: SmolStr = SmolStr::new_inline("INTEGER");
/// The name and the declared type of what is no column.
pub(super) static NOTHING: SmolStr = SmolStr::new_inline("");

pub(super) struct ScopeTable {
    /// Empty for a subquery without an alias.
    pub name: SmolStr,
    pub columns: Columns,
    /// Whether its columns are found only with its name in front, and not by `*`.
    pub needs_qualifier: bool,
    /// The columns that USING or NATURAL has merged with an earlier table's, and in what join.
    pub merged: Vec<(usize, JoinKind)>,
    /// Whether a RIGHT or FULL join brings it in.
    pub is_right_joined: bool,
    /// NEW and OLD have no affinities, but for the rowid.
    pub is_image: bool,
}

pub(super) enum Columns {
    Table(Arc<Table>, Registers),
    Listed(Vec<ListedColumn>),
}

pub(super) struct ListedColumn {
    pub name: SmolStr,
    pub declared_type: SmolStr,
    pub value: Typed,
}

impl Columns {
    /// A query's columns, which have these values.
    pub(super) fn of_output(
        columns: &[OutputColumn],
        exprs: impl IntoIterator<Item = Expr>,
    ) -> Self {
        let listed = |(column, expr): (&OutputColumn, Expr)| {
            let collation = Some(column.collation.unwrap_or_default());
            ListedColumn {
                name: column.table_name.clone(),
                declared_type: column.declared_type.clone(),
                value: Typed { expr, affinity: column.affinity, collation, is_explicit: false },
            }
        };
        Self::Listed(columns.iter().zip(exprs).map(listed).collect())
    }
}

/// A column that a name stands for.
pub(super) struct Found<'a> {
    pub name: &'a SmolStr,
    pub declared_type: &'a SmolStr,
    pub value: Typed,
}

/// A table's column, or with `None` its rowid.
#[inline]
pub(super) fn table_column(
    table: &Table,
    registers: Registers,
    position: Option<usize>,
) -> Found<'_> {
    let column = position.or(table.rowid_alias).map(|position| &table.columns[position]);
    let stored = position.filter(|_| position != table.rowid_alias);
    Found {
        name: column.map_or(&ROWID, |column| &column.name),
        declared_type: column.map_or(&ROWID_TYPE, |column| &column.type_name),
        value: Typed {
            expr: Expr::Register(registers.get(stored.unwrap_or(table.columns.len()))),
            affinity: Some(column.map_or(Affinity::Integer, |column| column.affinity)),
            collation: stored.map(|position| table.columns[position].collation),
            is_explicit: false,
        },
    }
}

impl From<Found<'_>> for ListedColumn {
    fn from(found: Found<'_>) -> Self {
        let Found { name, declared_type, value } = found;
        Self { name: name.clone(), declared_type: declared_type.clone(), value }
    }
}

impl<'a> From<&'a ListedColumn> for Found<'a> {
    fn from(column: &'a ListedColumn) -> Self {
        Self {
            name: &column.name,
            declared_type: &column.declared_type,
            value: column.value.clone(),
        }
    }
}

impl ScopeTable {
    pub(super) fn new(name: &str, columns: Columns) -> Self {
        Self {
            name: name.into(),
            columns,
            needs_qualifier: false,
            merged: Vec::new(),
            is_right_joined: false,
            is_image: false,
        }
    }

    pub(super) fn of_row(row: &NamedRow<'_>) -> Self {
        let columns = match row.shape {
            RowShape::Table(table) => Columns::Table(table.clone(), row.registers),
            RowShape::View(columns) => {
                Columns::of_output(columns, row.registers.iter().map(Expr::Register))
            }
        };
        let (needs_qualifier, is_image) =
            (row.role != RowRole::Target, row.role == RowRole::Trigger);
        Self { needs_qualifier, is_image, ..Self::new(row.name, columns) }
    }

    pub(super) fn width(&self) -> usize {
        match &self.columns {
            Columns::Table(table, _) => table.columns.len(),
            Columns::Listed(columns) => columns.len(),
        }
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        match &self.columns {
            Columns::Table(table, _) => table.column_position(name),
            Columns::Listed(columns) => {
                columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
            }
        }
    }

    #[inline]
    pub(super) fn column(&self, position: usize) -> Found<'_> {
        let mut found = match &self.columns {
            Columns::Table(table, registers) => table_column(table, *registers, Some(position)),
            Columns::Listed(columns) => (&columns[position]).into(),
        };
        // The rowid alone has no collation.
        if self.is_image && found.value.collation.is_some() {
            found.value.affinity = None;
        }
        found
    }

    pub(super) fn rowid(&self) -> Option<Found<'_>> {
        match &self.columns {
            Columns::Table(table, _) if table.without_rowid => None,
            Columns::Table(table, registers) => Some(table_column(table, *registers, None)),
            Columns::Listed(_) => None,
        }
    }

    pub(super) fn merged_by(&self, position: usize) -> Option<JoinKind> {
        self.merged.iter().find(|(merged, _)| *merged == position).map(|(_, kind)| *kind)
    }

    pub(super) fn is_named(&self, name: &Name) -> bool {
        name.is(&self.name) || (*self.name == *SCHEMA_TABLE && name.is("sqlite_schema"))
    }

    pub(super) fn answers_to(&self, name: &ColumnName) -> bool {
        let Some(table) = &name.table else { return !self.needs_qualifier };
        table.schema.as_ref().is_none_or(|schema| schema.is("main") && !self.needs_qualifier)
            && self.is_named(&table.name)
    }
}

/// More than one column has the name.
pub(super) struct Ambiguous;

/// The column of that name among `tables`. Columns that USING has merged count as one.
pub(super) fn find_column<'a>(
    tables: impl Iterator<Item = &'a ScopeTable>,
    name: &str,
) -> Result<Option<Found<'a>>, Ambiguous> {
    let mut found: Option<Found<'_>> = None;
    for table in tables {
        let Some(position) = table.position(name) else { continue };
        found = Some(match (found, table.merged_by(position)) {
            (None, _) | (_, Some(JoinKind::Right)) => table.column(position),
            (Some(_), None) => return Err(Ambiguous),
            (Some(mut left), Some(JoinKind::Full)) => {
                let right = table.column(position).value.expr;
                left.value.expr = Operator::Coalesce.of([left.value.expr, right]);
                left
            }
            (Some(left), Some(_)) => left,
        });
    }
    Ok(found)
}
