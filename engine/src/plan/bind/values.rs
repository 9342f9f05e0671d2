//! A VALUES means the same as a UNION ALL of SELECTs without FROM. Most are bound as a mere list of
//! rows, which is cheaper. Those that would differ are written out.

use super::Binder;
use super::columns::Naming;
use super::select::Purpose;
use crate::function::Body;
use crate::limits::MAX_COMPOUND_TERMS;
use crate::sql::ast::{
    CompoundOperator, Expr, ExprKind, Name, Query, ResultColumn, Select, SelectCore, values_width,
};

impl Binder<'_> {
    /// Whether each value of a VALUES can be bound by itself.
    pub(crate) fn is_list_of_rows(&self, select: &Select) -> bool {
        self.values_as_compound(select, Purpose::Rows(Naming::Written)).is_none()
    }

    /// The compound that `select` stands for, if it is a VALUES that can't be bound as a list: one
    /// with an aggregate or a window, or one after IN whose last row may give the affinities and collations.
    #[inline(never)]
    pub(super) fn values_as_compound(
        &self,
        select: &Select,
        purpose: Purpose<'_>,
    ) -> Option<Box<Select>> {
        let SelectCore::Values(rows) = &select.first else { return None };
        let is_set = matches!(purpose, Purpose::Set) && rows.len() > 1;
        let needs_query = |expr: &Expr| match &expr.kind {
            ExprKind::Function(call) if call.over.is_some() => true,
            ExprKind::Function(call) => self
                .environment
                .functions
                .find(&call.name.text, call.arguments.len())
                .is_ok_and(|function| matches!(function.body, Body::Aggregate(_))),
            ExprKind::Column(_) | ExprKind::Collate { .. } => is_set,
            _ => false,
        };
        let is_simple =
            |it: &&Expr| matches!(it.kind, ExprKind::Literal(_) | ExprKind::Parameter(_));
        let mut parts =
            rows.iter().flatten().filter(|it| !is_simple(it)).flat_map(Expr::descendants);
        if rows.len() > MAX_COMPOUND_TERMS || !parts.any(needs_query) || values_width(rows).is_err()
        {
            return None;
        }
        let mut terms = rows.iter().map(|row| (CompoundOperator::UnionAll, as_query(row)));
        let (_, first) = terms.next()?;
        let compounds = terms.chain(select.compounds.iter().cloned()).collect();
        Some(Box::new(Select { first, compounds, ..select.clone() }))
    }
}

fn as_query(row: &[Expr]) -> SelectCore {
    let column = |(number, expr): (usize, &Expr)| ResultColumn::Expr {
        expr: expr.clone(),
        alias: Some(Name::new(format!("column{number}"))),
        text: Default::default(),
    };
    let columns = (1..).zip(row).map(column).collect();
    SelectCore::Query(Box::new(Query { columns, ..Query::default() }))
}
