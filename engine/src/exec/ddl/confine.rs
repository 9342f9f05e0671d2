//! A view or trigger that is stored in a file may name no table of another.

use crate::catalog::kind_name;
use crate::sql::ast::{
    CreateTrigger, Expr, FromTerm, Name, ObjectKind, QualifiedName, ResultColumn, Select,
    SelectCore, TableSource, TriggerStep,
};
use crate::{Error, Result};

/// A part of a statement in which a table may be named.
pub(super) enum Part<'a> {
    Table(&'a QualifiedName),
    Select(&'a Select),
    From(&'a [FromTerm]),
    Expr(&'a Expr),
}

/// Fails if one of the parts names another database than `own`. `name` is the object's, as written.
pub(super) fn confine(own: &str, kind: ObjectKind, name: &str, parts: Vec<Part<'_>>) -> Result<()> {
    other_database(own, parts).filter(|_| own != "temp").map_or(Ok(()), |database| {
        let kind = kind_name(kind);
        Err(Error::sql(format!("{kind} {name} cannot reference objects in database {database}")))
    })
}

fn other_database<'a>(own: &str, mut pending: Vec<Part<'a>>) -> Option<&'a Name> {
    while let Some(part) = pending.pop() {
        match part {
            Part::Table(table) => match &table.schema {
                Some(database) if !database.is(own) => return Some(database),
                _ => {}
            },
            Part::Select(select) => push_select(select, &mut pending),
            Part::From(terms) => terms.iter().for_each(|term| push_term(term, &mut pending)),
            Part::Expr(expr) => {
                pending.extend(expr.descendants().filter_map(Expr::subquery).map(Part::Select));
            }
        }
    }
    None
}

fn push_term<'a>(term: &'a FromTerm, parts: &mut Vec<Part<'a>>) {
    parts.extend(term.on.iter().map(Part::Expr));
    parts.push(match &term.source {
        TableSource::Table { name, .. } | TableSource::Function { name, .. } => Part::Table(name),
        TableSource::Subquery(select) => Part::Select(select),
        TableSource::Join(terms) => Part::From(terms),
    });
}

fn push_select<'a>(select: &'a Select, parts: &mut Vec<Part<'a>>) {
    parts.extend(select.with.iter().map(|table| Part::Select(&table.select)));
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
                parts.push(Part::From(&query.from));
            }
        }
    }
}

/// The parts of a trigger's condition and steps.
pub(super) fn trigger_parts(trigger: &CreateTrigger) -> Vec<Part<'_>> {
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
