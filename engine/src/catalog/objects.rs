//! Tables, indexes, views and triggers, as the rest of the engine sees them.
//!
//! A column is known by its position in [`Table::columns`]. Expressions stay syntax trees, which
//! each statement binds for itself. Lists are in the order that SQLite works through them, because
//! that decides which of two failed constraints is reported and which trigger fires first.

use std::sync::Arc;

use compact_str::CompactString;

use super::names::{Named, is_same_name};
use super::{DatabaseId, TreeId};
use crate::sql::ast::{
    Conflict, CreateTrigger, Expr, ForeignKeyAction, Quote, Select, WrittenExpr,
};
use crate::storage::{KeyOrder, PageNumber, TreeKind};
use crate::value::{Affinity, Collation};
use crate::{Error, Result, Value};

/// The names that mean the rowid, unless a column has them.
pub(crate) const ROWID_NAMES: [&str; 3] = ["rowid", "_rowid_", "oid"];

/// An ordinary table.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub database: DatabaseId,
    pub name: String,
    pub root: PageNumber,
    /// The rowid of its row in `sqlite_schema`, which grows with each object that is created.
    pub entry: i64,
    pub columns: Vec<Column>,
    /// The INTEGER PRIMARY KEY. Records hold NULL in its place.
    pub rowid_alias: Option<usize>,
    /// The `ON CONFLICT` of the INTEGER PRIMARY KEY.
    pub rowid_conflict: Option<Conflict>,
    pub autoincrement: bool,
    pub without_rowid: bool,
    pub strict: bool,
    /// In the order of declaration.
    pub checks: Vec<Check>,
    /// In the order of declaration. SQLite numbers and checks them from the last.
    pub foreign_keys: Vec<ForeignKey>,
    /// Newest first, but those with `ON CONFLICT REPLACE` last. In a WITHOUT ROWID table one of
    /// them is the table itself: see [`Index::is_table`].
    pub indexes: Vec<Arc<Index>>,
    /// Newest first, which is the order that they fire in.
    pub triggers: Vec<Arc<Trigger>>,
    /// Indexes that can't be used or kept up, and so are not in `indexes`.
    pub unusable_indexes: Vec<Arc<Index>>,
    /// What makes the table unreadable (a virtual table, say). [`super::Catalog::relation`] refuses it.
    pub unsupported: Option<String>,
    /// As ANALYZE last found it.
    pub row_count: Option<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: CompactString,
    /// As declared; empty if there is none.
    pub type_name: CompactString,
    pub affinity: Affinity,
    pub collation: Collation,
    /// The name after `COLLATE`, as written.
    pub collation_name: Option<String>,
    /// With NOT NULL: its `ON CONFLICT`, which is `Abort` if none is given.
    pub not_null: Option<Conflict>,
    pub default: Option<WrittenExpr>,
    /// What the column reads as in a record that is too short to have it, because the row is older
    /// than the column. It has the column's affinity.
    pub missing_value: Value,
    /// Its place in the primary key, from 1; 0 if it has none.
    pub primary_key_position: usize,
    /// Whether its own definition says UNIQUE.
    pub declared_unique: bool,
    /// Set exactly in a STRICT table.
    pub strict_type: Option<StrictType>,
    /// Its place in the table's records, which differs from its own only in a WITHOUT ROWID table.
    pub record_position: usize,
    pub generated: Option<Generated>,
}

#[derive(Clone, Debug)]
pub(crate) struct Generated {
    pub expr: Expr,
    pub is_stored: bool,
}

impl Column {
    /// Whether it is worked out when it is read, and so has no place in the record.
    #[inline]
    pub(crate) fn is_virtual(&self) -> bool {
        self.generated.as_ref().is_some_and(|generated| !generated.is_stored)
    }
}

/// The types that a STRICT table allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StrictType {
    Any,
    Blob,
    Int,
    Integer,
    Real,
    Text,
}

#[derive(Clone, Debug)]
pub(crate) struct Check {
    /// What follows `CHECK constraint failed: `: the constraint's name, or else its text.
    pub label: String,
    pub expr: Expr,
}

#[derive(Clone, Debug)]
pub(crate) struct ForeignKey {
    /// The child's columns.
    pub columns: Vec<usize>,
    /// As written. The table need not exist.
    pub parent: String,
    /// As written. Empty for the parent's primary key.
    pub parent_columns: Vec<String>,
    pub on_delete: ForeignKeyAction,
    pub on_update: ForeignKeyAction,
    pub deferred: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Index {
    pub name: String,
    /// The table's name, as the table spells it.
    pub table: String,
    pub root: PageNumber,
    /// The fields of an entry: the key, and then what finds the row. That is the rowid, or those
    /// columns of a WITHOUT ROWID table's primary key that the key lacks. If the index
    /// [is the table](Self::is_table), the key is followed by all other columns.
    pub columns: Vec<IndexColumn>,
    /// How many of `columns` were declared.
    pub key_length: usize,
    /// The order of the fields that make an entry unique, as an `IndexCursor` takes it.
    pub order: Arc<KeyOrder>,
    pub unique: bool,
    /// The `ON CONFLICT` of a UNIQUE or PRIMARY KEY constraint.
    pub conflict: Option<Conflict>,
    pub origin: IndexOrigin,
    /// Whether this is the primary key of a WITHOUT ROWID table, whose entries are the rows.
    pub is_table: bool,
    /// The WHERE of a partial index.
    pub filter: Option<Expr>,
    /// What keeps it from being used, such as an unknown collation.
    pub unsupported: Option<String>,
    /// From ANALYZE: the number of entries, and then how many share each prefix of the key.
    pub statistics: Vec<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct IndexColumn {
    pub source: IndexSource,
    pub collation: Collation,
    /// As written, or `BINARY`.
    pub collation_name: String,
    pub descending: bool,
}

/// Where a field of an index entry comes from.
#[derive(Clone, Debug)]
pub(crate) enum IndexSource {
    /// A column of the table, which may be its rowid alias: the entry then holds the rowid.
    Column(usize),
    /// An expression, without its outer `COLLATE`.
    Expr(Expr),
    Rowid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexOrigin {
    CreateIndex,
    Unique,
    PrimaryKey,
}

#[derive(Clone, Debug)]
pub(crate) struct View {
    pub database: DatabaseId,
    pub name: String,
    /// The declared column names. Without them, the query names the columns.
    pub columns: Vec<String>,
    pub select: Arc<Select>,
    /// Newest first.
    pub triggers: Vec<Arc<Trigger>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Trigger {
    pub database: DatabaseId,
    pub name: String,
    /// The name of its table or view, as the trigger spells it.
    pub table: String,
    pub definition: CreateTrigger,
}

impl Table {
    #[inline]
    pub(crate) fn tree(&self) -> TreeId {
        (self.database, self.root)
    }

    #[inline]
    pub(crate) fn column_position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| is_same_name(&column.name, name))
    }

    /// Whether it or one of its indexes has an expression with text in double quotes.
    pub(crate) fn has_quoted_text(&self) -> bool {
        let generated = self.columns.iter().filter_map(|it| Some(&it.generated.as_ref()?.expr));
        let fields = self.indexes.iter().flat_map(|index| &index.columns);
        let indexed = fields.filter_map(|field| match &field.source {
            IndexSource::Expr(expr) => Some(expr),
            IndexSource::Column(_) | IndexSource::Rowid => None,
        });
        let filters = self.indexes.iter().flat_map(|index| &index.filter);
        let checks = self.checks.iter().map(|check| &check.expr);
        let all = generated.chain(indexed).chain(filters).chain(checks);
        let mut names = all.flat_map(Expr::descendants).filter_map(Expr::as_name);
        names.any(|name| name.quote == Quote::Double && self.column_position(&name.text).is_none())
    }

    /// Whether `name` means the rowid, given that no column has that name.
    pub(crate) fn is_rowid_name(&self, name: &str) -> bool {
        !self.without_rowid && ROWID_NAMES.iter().any(|rowid| rowid.eq_ignore_ascii_case(name))
    }

    /// The index of the PRIMARY KEY. An INTEGER PRIMARY KEY has none.
    pub(crate) fn primary_key(&self) -> Option<&Arc<Index>> {
        self.indexes.iter().find(|index| index.origin == IndexOrigin::PrimaryKey)
    }

    pub(crate) fn index(&self, name: &str) -> Option<&Arc<Index>> {
        self.indexes.iter().find(|index| index.name.eq_ignore_ascii_case(name))
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.columns.is_empty()
    }

    pub(crate) fn tree_kind(&self) -> TreeKind {
        if self.without_rowid { TreeKind::Index } else { TreeKind::Table }
    }

    pub(crate) fn require_readable(&self) -> Result<()> {
        self.unsupported.as_ref().map_or(Ok(()), |reason| Err(Error::sql(reason.clone())))
    }

    /// Refuses a write to `sqlite_schema` or replication's tables, and one that would skip an index.
    pub(crate) fn require_writable(&self) -> Result<()> {
        if self.root == PageNumber::SCHEMA_ROOT || super::belongs_to_replication(&self.name) {
            return Err(Error::sql(format!("table {} may not be modified", self.name)));
        }
        match self.unusable_indexes.iter().find_map(|index| index.unsupported.as_ref()) {
            Some(reason) => Err(Error::sql(reason.clone())),
            None => Ok(()),
        }
    }
}

impl StrictType {
    pub(crate) const ALL: [Self; 6] =
        [Self::Any, Self::Blob, Self::Int, Self::Integer, Self::Real, Self::Text];

    /// The type's name, as errors spell it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Any => "ANY",
            Self::Blob => "BLOB",
            Self::Int => "INT",
            Self::Integer => "INTEGER",
            Self::Real => "REAL",
            Self::Text => "TEXT",
        }
    }
}

impl Index {
    /// The declared columns.
    pub(crate) fn key(&self) -> &[IndexColumn] {
        &self.columns[..self.key_length]
    }

    /// The first field of an entry that holds this column of the table.
    pub(crate) fn field_of(&self, column: usize) -> Option<usize> {
        self.columns.iter().position(|field| field.column() == Some(column))
    }
}

impl IndexColumn {
    /// The table's column, unless the field is an expression or the trailing rowid.
    pub(crate) fn column(&self) -> Option<usize> {
        match self.source {
            IndexSource::Column(position) => Some(position),
            IndexSource::Expr(_) | IndexSource::Rowid => None,
        }
    }
}

macro_rules! named {
    ($($object:ty)*) => {$(
        impl Named for $object {
            fn name(&self) -> &str {
                &self.name
            }
        }
    )*};
}

named!(Table Index View Trigger);
