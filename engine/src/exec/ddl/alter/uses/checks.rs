//! The faults of a query, other than in its names, that keep SQLite from altering a table.

use crate::function::{Body, Functions};
use crate::sql::ast::{
    BinaryOperator, ColumnName, Expr, ExprKind, FromTerm, JoinKind, Query, ResultColumn, SelectCore,
};
use crate::{Error, Result};

/// `None` for a function that isn't built in.
pub(super) fn is_aggregate(expr: &Expr) -> Option<bool> {
    let ExprKind::Function(call) = &expr.kind else { return Some(false) };
    let function = Functions::default().find(&call.name.text, call.arguments.len()).ok()?;
    Some(matches!(function.body, Body::Aggregate(_)) && call.over.is_none())
}

pub(super) fn aggregate_in_group_by() -> Error {
    Error::sql("aggregate functions are not allowed in the GROUP BY clause")
}

/// `is_column` tells of the query's own tables. An aggregate of others' columns alone isn't its own.
pub(super) fn check_grouping(
    query: &Query,
    is_outermost: bool,
    is_column: impl Fn(&ColumnName) -> bool,
) -> Result<()> {
    let may_aggregate = |column: &ResultColumn| match column {
        ResultColumn::Expr { expr, .. } => expr
            .descendants()
            .any(|node| node.subquery().is_some() || is_aggregate(node) != Some(false)),
        ResultColumn::All | ResultColumn::AllOf(_) => false,
    };
    if query.having.is_some()
        && query.group_by.is_empty()
        && !query.columns.iter().any(may_aggregate)
    {
        return Err(Error::sql("HAVING clause on a non-aggregate query"));
    }
    // An alias inside a longer key is found out only when the query is run.
    let keys =
        query.group_by.iter().map(|key| aliased(query, key, &is_column).map_or(key, |it| it.0));
    let mut in_keys = keys.flat_map(Expr::descendants);
    let is_own = |call: &Expr| {
        let names = Vec::from_iter(call.descendants().filter_map(|node| match &node.kind {
            ExprKind::Column(name) => Some(name),
            _ => None,
        }));
        is_outermost || names.is_empty() || names.into_iter().any(&is_column)
    };
    if in_keys.any(|node| is_aggregate(node) == Some(true) && is_own(node)) {
        return Err(aggregate_in_group_by());
    }
    Ok(())
}

/// The result column that `node` stands for, with its alias, if it is no column of the query's tables.
fn aliased<'q>(
    query: &'q Query,
    node: &Expr,
    is_column: impl Fn(&ColumnName) -> bool,
) -> Option<(&'q Expr, &'q str)> {
    let ExprKind::Column(name) = &node.kind else { return None };
    let is_free = name.table.is_none() && !is_column(name);
    query.columns.iter().filter(|_| is_free).find_map(|column| match column {
        ResultColumn::Expr { expr, alias: Some(alias), .. } if alias.is(&name.column.text) => {
            Some((expr, &*alias.text))
        }
        _ => None,
    })
}

/// Refuses a name among the `nodes` that stands for a result column with a call of some `kind`.
fn refuse_aliased<'e>(
    query: &Query,
    nodes: impl Iterator<Item = &'e Expr>,
    is_column: impl Fn(&ColumnName) -> bool,
    (kind, is_call): (&str, fn(&Expr) -> bool),
) -> Result<()> {
    for node in nodes {
        if let Some((column, alias)) = aliased(query, node, &is_column)
            && column.descendants().any(is_call)
        {
            return Err(Error::sql(format!("misuse of aliased {kind} {alias}")));
        }
    }
    Ok(())
}

/// An aggregate in one of the `clauses` can't take another by its alias.
pub(super) fn check_aliased_aggregates<'e>(
    query: &Query,
    clauses: impl Iterator<Item = &'e Expr>,
    is_column: impl Fn(&ColumnName) -> bool,
) -> Result<()> {
    let is_call = |node: &Expr| is_aggregate(node) == Some(true);
    let calls = clauses.flat_map(Expr::descendants).filter(|node| is_call(node));
    refuse_aliased(query, calls.flat_map(Expr::descendants), is_column, ("aggregate", is_call))
}

/// Rows are chosen, grouped and put into windows before a window function has a value.
pub(super) fn check_aliased_windows(
    query: &Query,
    is_column: impl Fn(&ColumnName) -> bool,
) -> Result<()> {
    let clauses = query.having.iter().chain(&query.filter);
    let windows = query.windows.iter().flat_map(|(_, window)| window.exprs());
    let nodes = clauses.chain(windows).chain(&query.group_by).flat_map(Expr::descendants);
    refuse_aliased(query, nodes, is_column, ("window function", Expr::is_window_call))
}

/// Left of a RIGHT or FULL join, `*` shows a merged column as its bare name would.
/// `sources` has each one's columns, and those of them that are merged with an earlier one's.
pub(super) fn check_merged_columns<'a>(
    query: &Query,
    sources: impl Iterator<Item = (&'a [String], &'a [String])>,
) -> Result<()> {
    let sources = Vec::from_iter(sources);
    let is_right = |term: &FromTerm| matches!(term.join, JoinKind::Right | JoinKind::Full);
    let last_right = query.from.iter().rposition(is_right).unwrap_or(0);
    let has_star = query.columns.iter().any(|it| matches!(it, ResultColumn::All));
    for name in sources.iter().flat_map(|(_, merged)| *merged).filter(|_| has_star) {
        let owners = || sources.iter().map(|(all, merged)| has(all, name) && !has(merged, name));
        if owners().take(last_right).any(|it| it) && owners().filter(|it| *it).count() > 1 {
            return Err(Error::sql(format!("ambiguous column name: {name}")));
        }
    }
    Ok(())
}

/// How many values an operand has, unless that takes expanding a `*`.
fn width(expr: &Expr) -> Option<usize> {
    match &expr.kind {
        ExprKind::Row(terms) => Some(terms.len()),
        ExprKind::Subquery(select) => match &select.first {
            SelectCore::Values(rows) => Some(rows[0].len()),
            SelectCore::Query(query) => {
                let is_listed = |column| matches!(column, &ResultColumn::Expr { .. });
                query.columns.iter().all(is_listed).then_some(query.columns.len())
            }
        },
        _ => Some(1),
    }
}

/// Both sides of a comparison must have as many values.
pub(super) fn check_widths(expr: &Expr) -> Result<()> {
    use BinaryOperator::{Equal, Greater, GreaterOrEqual, Is, IsNot, Less, LessOrEqual, NotEqual};
    let differ = |left, right| width(left).zip(width(right)).is_some_and(|(a, b)| a != b);
    let is_misused = match &expr.kind {
        ExprKind::Binary(Is | IsNot, _, right) if matches!(right.kind, ExprKind::Literal(_)) => {
            false
        }
        ExprKind::Binary(
            Equal | NotEqual | Is | IsNot | Less | LessOrEqual | Greater | GreaterOrEqual,
            left,
            right,
        ) => differ(left, right),
        ExprKind::Between { operand, low, high, .. } => {
            differ(operand, low) || differ(operand, high)
        }
        _ => false,
    };
    if is_misused { Err(Error::sql("row value misused")) } else { Ok(()) }
}

pub(super) fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}
