//! Finding the tables that a statement names, at any depth.

use super::{
    CreateTrigger, Expr, FromTerm, QualifiedName, ResultColumn, Select, SelectCore, TableSource,
    TriggerStep, Window,
};

/// A part of a statement in which a table may be named.
pub(crate) enum Part<'a> {
    Table(&'a QualifiedName),
    Select(&'a Select),
    /// The same without its WITH.
    Body(&'a Select),
    From(&'a [FromTerm]),
    Window(&'a Window),
    Expr(&'a Expr),
}

/// Each name, as often as it stands in the parts.
pub(crate) fn tables_in(mut pending: Vec<Part<'_>>) -> impl Iterator<Item = &QualifiedName> {
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Part::Table(table) => return Some(table),
                Part::Select(select) => {
                    pending.extend(select.with.iter().map(|table| Part::Select(&table.select)));
                    push_body(select, &mut pending);
                }
                Part::Body(select) => push_body(select, &mut pending),
                Part::From(terms) => terms.iter().for_each(|term| push_term(term, &mut pending)),
                Part::Window(window) => {
                    let order = window.order_by.iter().map(|term| &term.expr);
                    pending.extend(window.partition_by.iter().chain(order).map(Part::Expr));
                }
                Part::Expr(expr) => {
                    pending.extend(expr.descendants().filter_map(Expr::subquery).map(Part::Select));
                }
            }
        }
    })
}

fn push_term<'a>(term: &'a FromTerm, parts: &mut Vec<Part<'a>>) {
    parts.extend(term.on.iter().map(Part::Expr));
    if let TableSource::Function { arguments, .. } = &term.source {
        parts.extend(arguments.iter().map(Part::Expr));
    }
    parts.push(match &term.source {
        TableSource::Table { name, .. } | TableSource::Function { name, .. } => Part::Table(name),
        TableSource::Subquery(select) => Part::Select(select),
        TableSource::Join(terms) => Part::From(terms),
    });
}

fn push_body<'a>(select: &'a Select, parts: &mut Vec<Part<'a>>) {
    parts.extend(select.order_by.iter().map(|term| Part::Expr(&term.expr)));
    if let Some(limit) = &select.limit {
        parts.extend([&limit.count].into_iter().chain(&limit.offset).map(Part::Expr));
    }
    for core in [&select.first].into_iter().chain(select.compounds.iter().map(|(_, core)| core)) {
        match core {
            SelectCore::Values(rows) => parts.extend(rows.iter().flatten().map(Part::Expr)),
            SelectCore::Query(query) => {
                let columns = query.columns.iter().filter_map(|column| match column {
                    ResultColumn::Expr { expr, .. } => Some(expr),
                    ResultColumn::All | ResultColumn::AllOf(_) => None,
                });
                let clauses = query.filter.iter().chain(&query.group_by).chain(&query.having);
                parts.extend(columns.chain(clauses).map(Part::Expr));
                parts.extend(query.windows.iter().map(|(_, window)| Part::Window(window)));
                parts.push(Part::From(&query.from));
            }
        }
    }
}

/// The parts of a trigger's condition and steps.
pub(crate) fn trigger_parts(trigger: &CreateTrigger) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut expressions = Vec::from_iter(&trigger.when);
    for step in &trigger.steps {
        match step {
            TriggerStep::Select(select) => parts.push(Part::Select(select)),
            TriggerStep::Insert(insert) => {
                parts.extend(insert.source.as_deref().map(Part::Select));
                for upsert in &insert.upserts {
                    let values = upsert.assignments.iter().map(|assignment| &assignment.value);
                    expressions.extend(values.chain(&upsert.filter));
                }
            }
            TriggerStep::Update(update) => {
                parts.push(Part::From(&update.from));
                let values = update.assignments.iter().map(|assignment| &assignment.value);
                expressions.extend(values.chain(&update.filter));
            }
            TriggerStep::Delete(delete) => expressions.extend(&delete.filter),
        }
    }
    parts.extend(expressions.into_iter().map(Part::Expr));
    parts
}
