//! Window functions in a plan.

use std::ops::RangeInclusive;

use compact_str::CompactString;

use super::aggregate::{AggregateCall, SortKey};
use super::expression::Expr;
use super::register::Register;
use crate::sql::ast::WindowFrame;

/// The calls of one query that need its rows in the same order.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub partition: Vec<SortKey>,
    pub order: Vec<SortKey>,
    pub calls: Vec<WindowCall>,
}

#[derive(Clone, Debug)]
pub(crate) struct WindowCall {
    /// As written.
    pub name: CompactString,
    pub function: WindowFunction,
    pub frame: WindowFrame<Expr>,
    pub result: Register,
}

#[derive(Clone, Debug)]
pub(crate) enum WindowFunction {
    Aggregate(Box<AggregateCall>),
    Positional(Positional, Vec<Expr>),
}

/// The functions that exist only with OVER.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Positional {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile,
    Lag,
    Lead,
    FirstValue,
    LastValue,
    NthValue,
}

impl Positional {
    /// The function of that name, and the numbers of arguments that it takes.
    pub(crate) fn named(name: &str) -> Option<(Self, RangeInclusive<usize>)> {
        const ALL: [(&str, Positional, usize, usize); 11] = [
            ("row_number", Positional::RowNumber, 0, 0),
            ("rank", Positional::Rank, 0, 0),
            ("dense_rank", Positional::DenseRank, 0, 0),
            ("percent_rank", Positional::PercentRank, 0, 0),
            ("cume_dist", Positional::CumeDist, 0, 0),
            ("ntile", Positional::Ntile, 1, 1),
            ("lag", Positional::Lag, 1, 3),
            ("lead", Positional::Lead, 1, 3),
            ("first_value", Positional::FirstValue, 1, 1),
            ("last_value", Positional::LastValue, 1, 1),
            ("nth_value", Positional::NthValue, 2, 2),
        ];
        let &(_, function, fewest, most) = ALL.iter().find(|it| name.eq_ignore_ascii_case(it.0))?;
        Some((function, fewest..=most))
    }

    pub(crate) fn has_frame(self) -> bool {
        matches!(self, Self::FirstValue | Self::LastValue | Self::NthValue)
    }

    /// Whether peers have one result, whatever their order.
    pub(super) fn is_ranking(self) -> bool {
        matches!(self, Self::Rank | Self::DenseRank | Self::PercentRank | Self::CumeDist)
    }
}

impl WindowCall {
    pub(crate) fn arguments(&self) -> &[Expr] {
        match &self.function {
            WindowFunction::Aggregate(call) => &call.arguments,
            WindowFunction::Positional(_, arguments) => arguments,
        }
    }

    pub(crate) fn filter(&self) -> Option<&Expr> {
        match &self.function {
            WindowFunction::Aggregate(call) => call.filter.as_ref(),
            WindowFunction::Positional(..) => None,
        }
    }

    /// What it evaluates for a row.
    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.arguments().iter().chain(self.filter())
    }
}

impl Window {
    /// The order that its rows must come in.
    pub(super) fn keys(&self) -> impl Iterator<Item = &SortKey> + Clone {
        self.partition.iter().chain(&self.order)
    }

    /// All that it evaluates for a row.
    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.keys().map(|key| &key.expr).chain(self.calls.iter().flat_map(WindowCall::exprs))
    }
}
