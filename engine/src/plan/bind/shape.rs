//! Telling the survey of a write's hazards about each query that has been bound.

use super::Binder;
use super::compound::compound_collations;
use super::query::{Core, Rows, written_integer};
use super::select::Purpose;
use crate::plan::OutputColumn;
use crate::plan::hazard::{Cut, RowOrder, Shape};
use crate::sql::ast::{self, CompoundOperator};

pub(super) fn cut(select: &ast::Select, purpose: Purpose<'_>) -> Cut {
    let limit = select.limit.as_ref();
    let count = limit.and_then(|limit| written_integer(&limit.count));
    let is_endless = matches!(count, Some(..0)) && limit.is_some_and(|it| it.offset.is_none());
    let ignores_values = matches!(purpose, Purpose::Existence);
    Cut {
        has_limit: limit.is_some() && !is_endless,
        takes_one_row: count == Some(1) || ignores_values || matches!(purpose, Purpose::FirstRow),
        ignores_values,
    }
}

impl Binder<'_> {
    /// Keys are sought among the `columns` that are given.
    #[inline(never)]
    pub(super) fn shape_of(&mut self, rows: &Rows, columns: &[OutputColumn]) -> Shape {
        match rows {
            Rows::Query(query) => self.survey.query(query, columns),
            Rows::Values(rows) => Shape::listed(rows.len()),
        }
    }

    #[inline(never)]
    pub(super) fn shape_of_compound(
        &mut self,
        select: &ast::Select,
        cores: &[Core],
        is_recursive: bool,
    ) -> Shape {
        if let [core] = cores {
            return self.shape_of(&core.rows, &[]);
        }
        let orders = cores.iter().map(|core| self.shape_of(&core.rows, &[]).order);
        let terms = orders.fold(RowOrder::Fixed, RowOrder::max);
        let collations = compound_collations(cores);
        let mut compares = select.compounds.iter().map(|it| it.0 != CompoundOperator::UnionAll);
        // In a recursive query, ORDER BY only picks the next of the rows that are waiting.
        let is_distinct = !is_recursive && compares.clone().next_back() == Some(true);
        let plain_terms = select.order_by.iter().enumerate();
        let sorted_columns: Vec<_> = plain_terms
            .filter(|(_, term)| term.expr.without_collation().1.is_none())
            .filter_map(|(term, _)| cores.iter().find_map(|core| core.order_matches[term]))
            .collect();
        let sorts_by_all = (0..collations.len()).all(|column| sorted_columns.contains(&column));
        let compared_by = compares.any(|compares| compares).then_some(&collations[..]);
        self.survey.compound(terms, compared_by, is_distinct, sorts_by_all)
    }
}
