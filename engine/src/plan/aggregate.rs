//! The keys of sorts, and the calls of aggregates, which may have such keys.

use compact_str::CompactString;

use super::expression::Expr;
use super::register::Register;
use crate::function::Aggregate;
use crate::value::Collation;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SortKey {
    pub expr: Expr,
    pub collation: Collation,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortKey {
    pub(super) fn new(expr: Expr, collation: Collation, descending: bool) -> Self {
        Self { expr, collation, descending, nulls_first: !descending }
    }
}

#[derive(Clone)]
pub(crate) struct AggregateCall {
    /// As written.
    pub name: CompactString,
    pub function: Aggregate,
    pub arguments: Vec<Expr>,
    /// That of the first argument.
    pub collation: Collation,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub order: Vec<SortKey>,
    pub result: Register,
}

impl AggregateCall {
    pub(crate) fn is_extreme(&self) -> bool {
        matches!(self.function, Aggregate::Min | Aggregate::Max)
    }

    pub(crate) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().chain(&self.filter).chain(self.order.iter().map(|key| &key.expr))
    }
}

impl std::fmt::Debug for AggregateCall {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}({:?})", self.name, self.arguments)
    }
}
