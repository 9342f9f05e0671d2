//! INSERT, UPDATE and DELETE.

use super::{
    CommonTable, Expr, FromTerm, IndexHint, Name, OrderingTerm, QualifiedName, ResultColumn,
    Select, Span,
};

/// How a trigger's `DELAYED` is kept in the schema, which SQLite must be able to read.
pub(crate) const STORED_DELAYED: &str = "/*DELAYED*/";

/// What `OR …` or `ON CONFLICT …` asks for when a constraint fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conflict {
    Rollback,
    Abort,
    Fail,
    Ignore,
    Replace,
}

/// The table that a statement writes.
#[derive(Clone, Debug)]
pub(crate) struct WriteTarget {
    pub name: QualifiedName,
    pub alias: Option<Name>,
    pub hint: IndexHint,
}

#[derive(Clone, Debug)]
pub(crate) struct Insert {
    pub with: Vec<CommonTable>,
    /// `REPLACE INTO` arrives as `INSERT OR REPLACE INTO`.
    pub conflict: Option<Conflict>,
    /// Where MySQL's `DELAYED` stands, or [`STORED_DELAYED`].
    pub delayed: Option<Span>,
    pub target: WriteTarget,
    /// Empty without a column list.
    pub columns: Vec<Name>,
    /// `None` for `DEFAULT VALUES`. A plain VALUES is a `Select` too: see [`Select::as_values`].
    pub source: Option<Box<Select>>,
    pub upserts: Vec<Upsert>,
    pub returning: Vec<ResultColumn>,
}

/// `ON CONFLICT [(target) [WHERE target_filter]] DO …`
#[derive(Clone, Debug)]
pub(crate) struct Upsert {
    /// Empty if left out, which only the last clause may do.
    pub target: Vec<OrderingTerm>,
    pub target_filter: Option<Expr>,
    /// Empty for `DO NOTHING`.
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
}

/// `column = value`, or `(a, b) = (SELECT …)`. The parser turns `(a, b) = (1, 2)` into two
/// assignments, so with several columns `value` is always a subquery.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub columns: Vec<Name>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub(crate) struct Update {
    pub with: Vec<CommonTable>,
    pub conflict: Option<Conflict>,
    pub target: WriteTarget,
    pub assignments: Vec<Assignment>,
    pub from: Vec<FromTerm>,
    pub filter: Option<Expr>,
    pub returning: Vec<ResultColumn>,
}

#[derive(Clone, Debug)]
pub(crate) struct Delete {
    pub with: Vec<CommonTable>,
    pub target: WriteTarget,
    pub filter: Option<Expr>,
    pub returning: Vec<ResultColumn>,
}
