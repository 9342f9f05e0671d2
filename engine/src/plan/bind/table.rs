//! The columns that one table, subquery or row offers to the expressions in its scope.

use std::sync::Arc;

use compact_str::CompactString;

use super::nested::Origin;
use super::{NamedRow, RowRole, RowShape, Typed};
use crate::catalog::{DatabaseId, SCHEMA_TABLE, TEMP_SCHEMA_TABLE, Table, is_schema_table};
use crate::plan::{Expr, OutputColumn, Registers};
use crate::sql::ast::JoinKind;
use crate::value::Affinity;

static ROWID: CompactString = CompactString::const_new("rowid");
static ROWID_TYPE: CompactString = CompactString::const_new("INTEGER");
/// The name and the declared type of what is no column.
pub(super) static NOTHING: CompactString = CompactString::const_new("");

pub(super) struct ScopeTable {
    /// Empty for a subquery without an alias.
    pub name: CompactString,
    pub columns: Columns,
    /// For a table or view: the database whose name may stand before it.
    pub database: Option<DatabaseId>,
    /// Whether its columns are found only with its name in front, and not by `*`.
    pub needs_qualifier: bool,
    /// How it joins the tables before it, and by which columns if that is with USING or NATURAL.
    pub join: JoinKind,
    pub using: Vec<CompactString>,
    /// NEW and OLD have no affinities, but for the rowid.
    pub is_image: bool,
}

pub(super) enum Columns {
    Table(Arc<Table>, Registers),
    Listed(Vec<ListedColumn>),
    /// Those of a join in parentheses, each with the names that it has inside.
    Nested(Vec<ListedColumn>, Vec<Origin>),
    /// Those of a table-valued function, of which `*` shows only the first so many.
    Function {
        all: Vec<ListedColumn>,
        shown: usize,
        rowid: Box<ListedColumn>,
    },
}

pub(super) struct ListedColumn {
    pub name: CompactString,
    pub declared_type: CompactString,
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
    pub name: &'a CompactString,
    pub declared_type: &'a CompactString,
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
            database: match &columns {
                Columns::Table(table, _) => Some(table.database),
                Columns::Function { .. } => Some(DatabaseId::MAIN),
                Columns::Listed(_) | Columns::Nested(..) => None,
            },
            columns,
            needs_qualifier: false,
            join: JoinKind::Inner,
            using: Vec::new(),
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
        let (needs_qualifier, is_image) = (
            matches!(row.role, RowRole::Excluded | RowRole::Trigger),
            row.role == RowRole::Trigger,
        );
        let table = Self::new(row.name, columns);
        let database =
            table.database.or(Some(DatabaseId::MAIN)).filter(|_| row.role == RowRole::Target);
        Self { needs_qualifier, is_image, database, ..table }
    }

    /// Hidden columns come after these.
    pub(super) fn width(&self) -> usize {
        match &self.columns {
            Columns::Table(table, _) => table.columns.len(),
            Columns::Listed(columns) | Columns::Nested(columns, _) => columns.len(),
            Columns::Function { shown, .. } => *shown,
        }
    }

    /// Whether `*` and NATURAL see a column of that name.
    pub(super) fn shows(&self, name: &str) -> bool {
        self.position(name).is_some_and(|position| position < self.width())
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        match &self.columns {
            Columns::Table(table, _) => table.column_position(name),
            Columns::Listed(columns)
            | Columns::Nested(columns, _)
            | Columns::Function { all: columns, .. } => {
                columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
            }
        }
    }

    #[inline(always)]
    pub(super) fn column(&self, position: usize) -> Found<'_> {
        let mut found = match &self.columns {
            Columns::Table(table, registers) => table_column(table, *registers, Some(position)),
            Columns::Listed(columns)
            | Columns::Nested(columns, _)
            | Columns::Function { all: columns, .. } => (&columns[position]).into(),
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
            Columns::Function { rowid, .. } => Some((&**rowid).into()),
            Columns::Listed(_) | Columns::Nested(..) => None,
        }
    }

    /// Whether USING or NATURAL merges its column of that name with an earlier table's.
    pub(super) fn is_joined_by(&self, column: &str) -> bool {
        self.using.iter().any(|name| name.eq_ignore_ascii_case(column))
    }

    pub(super) fn is_right_joined(&self) -> bool {
        matches!(self.join, JoinKind::Right | JoinKind::Full)
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        name.eq_ignore_ascii_case(&self.name)
            || (*self.name == *SCHEMA_TABLE && is_schema_table(name))
            || (*self.name == *TEMP_SCHEMA_TABLE
                && (is_schema_table(name) || name.eq_ignore_ascii_case("sqlite_temp_schema")))
    }

    /// Empty unless it is a join in parentheses.
    pub(super) fn origins(&self) -> &[Origin] {
        if let Columns::Nested(_, origins) = &self.columns { origins } else { &[] }
    }
}
