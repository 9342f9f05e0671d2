//! Queries.

use compact_str::CompactString;

use super::{Expr, Name, QualifiedName, Span, Window};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Select {
    /// Empty without WITH. `RECURSIVE` isn't kept: as in SQLite, it changes nothing.
    pub with: Vec<CommonTable>,
    pub first: SelectCore,
    /// The further terms of a compound, which groups from the left.
    pub compounds: Vec<(CompoundOperator, SelectCore)>,
    pub order_by: Vec<OrderingTerm>,
    pub limit: Option<Limit>,
    pub span: Span,
}

impl Select {
    /// A query of one term, and nothing else.
    pub fn of(first: SelectCore) -> Box<Self> {
        let (with, compounds, order_by) = (Vec::new(), Vec::new(), Vec::new());
        Box::new(Self { with, first, compounds, order_by, limit: None, span: Span::default() })
    }

    /// The rows, if the query is one VALUES and nothing else.
    pub fn as_values(&self) -> Option<&[Vec<Expr>]> {
        match &self.first {
            SelectCore::Values(rows) if self.with.is_empty() && self.compounds.is_empty() => {
                Some(rows)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct CommonTable {
    pub name: Name,
    pub columns: Vec<Name>,
    /// `AS MATERIALIZED` runs the query once, and `AS NOT MATERIALIZED` once for each use.
    pub materialized: Option<bool>,
    pub select: Box<Select>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CompoundOperator {
    Union,
    UnionAll,
    Intersect,
    Except,
}

impl CompoundOperator {
    /// The operator's keywords, for error texts.
    pub fn name(self) -> &'static str {
        match self {
            Self::Union => "UNION",
            Self::UnionAll => "UNION ALL",
            Self::Intersect => "INTERSECT",
            Self::Except => "EXCEPT",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum SelectCore {
    Query(Box<Query>),
    /// One or more rows, whose lengths are checked by [`values_width`].
    Values(Vec<Vec<Expr>>),
}

/// The number of columns of a VALUES. As in SQLite, a view or trigger may hold one that has none.
pub(crate) fn values_width(rows: &[Vec<Expr>]) -> Result<usize> {
    match rows {
        [first, rest @ ..] if rest.iter().all(|row| row.len() == first.len()) => Ok(first.len()),
        _ => Err(Error::sql("all VALUES must have the same number of terms")),
    }
}

/// `SELECT … FROM … WHERE … GROUP BY … HAVING …`
#[derive(Clone, Debug, Default)]
pub(crate) struct Query {
    pub distinct: bool,
    pub columns: Vec<ResultColumn>,
    /// Empty without FROM.
    pub from: Vec<FromTerm>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
    pub windows: Vec<(Name, Window)>,
}

#[derive(Clone, Debug)]
pub(crate) enum ResultColumn {
    /// `*`
    All,
    /// `table.*`
    AllOf(Name),
    /// `text` is the expression as written, which SQLite names the column after if it has no
    /// alias and is no table's column.
    Expr { expr: Expr, alias: Option<Name>, text: CompactString },
}

/// One table of a FROM clause, and how it joins all those before it.
#[derive(Clone, Debug)]
pub(crate) struct FromTerm {
    /// `Inner` for the first term and after a comma.
    pub join: JoinKind,
    pub natural: bool,
    pub source: TableSource,
    pub alias: Option<Name>,
    pub on: Option<Expr>,
    /// Empty without USING.
    pub using: Vec<Name>,
}

impl FromTerm {
    /// A term as it stands first, or after a comma.
    pub fn of(source: TableSource) -> Self {
        let (join, using) = (JoinKind::Inner, Vec::new());
        Self { join, natural: false, source, alias: None, on: None, using }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JoinKind {
    Inner,
    /// An inner join that the planner may not reorder.
    Cross,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug)]
pub(crate) enum TableSource {
    /// A table, view or common table.
    Table {
        name: QualifiedName,
        hint: IndexHint,
    },
    /// A table-valued function.
    Function {
        name: QualifiedName,
        arguments: Vec<Expr>,
    },
    Subquery(Box<Select>),
    /// Two or more terms in parentheses. The parser drops parentheses that change nothing:
    /// those around one term, and those that open the clause and have no alias.
    Join(Vec<FromTerm>),
}

#[derive(Clone, Debug, Default)]
pub(crate) enum IndexHint {
    #[default]
    None,
    IndexedBy(Name),
    NotIndexed,
}

/// A term of ORDER BY, or a column of an index, key or conflict target.
#[derive(Clone, Debug)]
pub(crate) struct OrderingTerm {
    /// With its `COLLATE`. In an index or key, `'name'` is parsed as a column.
    pub expr: Expr,
    pub descending: bool,
    /// Set by `NULLS FIRST` and `NULLS LAST`, which only ORDER BY may have.
    pub nulls_first: Option<bool>,
}

/// `LIMIT a, b` arrives as `LIMIT b OFFSET a`.
#[derive(Clone, Debug)]
pub(crate) struct Limit {
    pub count: Expr,
    pub offset: Option<Expr>,
}
