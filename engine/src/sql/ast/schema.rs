//! CREATE and ALTER.
//!
//! Each CREATE has a `body` span, which starts at the object's name, after any `schema.`.
//! SQLite stores `CREATE TABLE ` (or `UNIQUE INDEX`, `VIEW`, …) followed by that text.

use super::{
    Conflict, Delete, Expr, Insert, Name, OrderingTerm, QualifiedName, Select, Span, Update,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectKind {
    Table,
    Index,
    View,
    Trigger,
}

#[derive(Clone, Debug)]
pub(crate) struct CreateTable {
    pub temporary: bool,
    pub if_not_exists: bool,
    pub name: QualifiedName,
    pub source: TableContent,
    pub body: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum TableContent {
    Definition(TableDefinition),
    AsSelect(Box<Select>),
}

#[derive(Clone, Debug)]
pub(crate) struct TableDefinition {
    pub columns: Vec<ColumnDefinition>,
    pub constraints: Vec<TableConstraint>,
    pub without_rowid: bool,
    pub strict: bool,
    /// Where ADD COLUMN inserts its text: the offset of the comma before the table's
    /// constraints, or else of the closing parenthesis.
    pub columns_end: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnDefinition {
    pub name: Name,
    /// As written, with any `(size)`; unquoted if it is one quoted word; empty if there is none.
    pub type_name: String,
    pub constraints: Vec<ColumnConstraint>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnConstraint {
    /// From `CONSTRAINT name`. As in SQLite, it carries on to the constraints that follow.
    pub name: Option<Name>,
    pub kind: ColumnConstraintKind,
    /// With its own `CONSTRAINT name`, if it has one.
    pub span: Span,
}

/// A bare `NULL` constraint means nothing and isn't kept.
#[derive(Clone, Debug)]
pub(crate) enum ColumnConstraintKind {
    PrimaryKey {
        descending: bool,
        conflict: Option<Conflict>,
        autoincrement: bool,
    },
    NotNull(Option<Conflict>),
    Unique(Option<Conflict>),
    Check(WrittenExpr),
    /// A bare word arrives as a string, but for `true` and `false`, which arrive as 1 and 0.
    Default(WrittenExpr),
    Collate(Name),
    References(References),
    /// `[GENERATED ALWAYS] AS (expr)`
    Generated {
        expr: Expr,
        /// The word after it, which should be STORED or VIRTUAL.
        kind: Option<Name>,
    },
}

/// An expression with its text, as a CHECK's error and `PRAGMA table_info` show it: without the
/// parentheses that the syntax demands.
#[derive(Clone, Debug)]
pub(crate) struct WrittenExpr {
    pub expr: Expr,
    pub text: String,
}

#[derive(Clone, Debug)]
pub(crate) struct TableConstraint {
    pub name: Option<Name>,
    pub kind: TableConstraintKind,
}

#[derive(Clone, Debug)]
pub(crate) enum TableConstraintKind {
    PrimaryKey { columns: Vec<OrderingTerm>, conflict: Option<Conflict>, autoincrement: bool },
    Unique { columns: Vec<OrderingTerm>, conflict: Option<Conflict> },
    Check(WrittenExpr),
    ForeignKey { columns: Vec<Name>, references: References },
}

/// The parent's side of a foreign key.
#[derive(Clone, Debug)]
pub(crate) struct References {
    pub table: Name,
    /// Empty for the parent's primary key.
    pub columns: Vec<Name>,
    pub on_delete: ForeignKeyAction,
    pub on_update: ForeignKeyAction,
    /// `DEFERRABLE INITIALLY DEFERRED`
    pub deferred: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ForeignKeyAction {
    #[default]
    NoAction,
    Restrict,
    SetNull,
    SetDefault,
    Cascade,
}

#[derive(Clone, Debug)]
pub(crate) struct CreateIndex {
    pub unique: bool,
    pub if_not_exists: bool,
    pub name: QualifiedName,
    pub table: Name,
    pub columns: Vec<OrderingTerm>,
    pub filter: Option<Expr>,
    pub body: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct CreateView {
    pub temporary: bool,
    pub if_not_exists: bool,
    pub name: QualifiedName,
    pub columns: Vec<Name>,
    pub select: Box<Select>,
    pub body: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct CreateTrigger {
    pub temporary: bool,
    pub if_not_exists: bool,
    pub name: QualifiedName,
    pub timing: TriggerTiming,
    pub event: TriggerEvent,
    pub table: QualifiedName,
    pub when: Option<Expr>,
    pub steps: Vec<TriggerStep>,
    pub body: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TriggerTiming {
    /// Also when no timing is written.
    Before,
    After,
    InsteadOf,
}

#[derive(Clone, Debug)]
pub(crate) enum TriggerEvent {
    Insert,
    Delete,
    /// The columns of `UPDATE OF`, or none for any column.
    Update(Vec<Name>),
}

#[derive(Clone, Debug)]
pub(crate) enum TriggerStep {
    Select(Box<Select>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
}

#[derive(Clone, Debug)]
pub(crate) struct AlterTable {
    pub table: QualifiedName,
    pub action: AlterAction,
}

#[derive(Clone, Debug)]
pub(crate) enum AlterAction {
    RenameTo(Name),
    RenameColumn {
        old: Name,
        new: Name,
    },
    /// The definition's span is the text that SQLite adds to the table's SQL.
    AddColumn(ColumnDefinition),
    DropColumn(Name),
}
