//! `integrity_check`, `quick_check` and `foreign_key_check`.
//!
//! The storage layer checks that pages and trees are well formed and in order. If they are, each
//! table's rows are checked against its constraints and its indexes.

use std::sync::Arc;

use super::{Connection, Rows, integer, single};
use crate::catalog::{Schema, Table};
use crate::exec::verify::{self, DEFAULT_LIMIT, Depth, Findings};
use crate::exec::{Context, write};
use crate::storage::{PageNumber, TreeToCheck};
use crate::{Error, ErrorCode, Result};

pub(super) fn integrity_check(
    connection: &mut Connection<'_>,
    argument: Option<&str>,
) -> Result<Rows> {
    check(&mut connection.context, argument, Depth::Full)
}

pub(super) fn quick_check(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    check(&mut connection.context, argument, Depth::Quick)
}

pub(super) fn foreign_key_check(
    connection: &mut Connection<'_>,
    name: Option<&str>,
) -> Result<Rows> {
    let mut rows = Vec::new();
    for table in chosen_tables(connection.context.schema, name)? {
        if !table.foreign_keys.is_empty() {
            table.require_readable()?;
            rows.extend(write::foreign_key_check(&mut connection.context, &table)?);
        }
    }
    Ok(rows)
}

/// The named table, or all of them.
fn chosen_tables(schema: &Schema, name: Option<&str>) -> Result<Vec<Arc<Table>>> {
    match name {
        None => Ok(schema.tables().cloned().collect()),
        Some(name) if schema.relation_named(name).is_none() => {
            Err(Error::sql(format!("no such table: {name}")))
        }
        Some(name) => Ok(schema.table(name).into_iter().cloned().collect()),
    }
}

/// The argument is the most findings to report, or the only table to check.
fn check(context: &mut Context<'_>, argument: Option<&str>, depth: Depth) -> Result<Rows> {
    let name = argument.filter(|argument| argument.parse::<i64>().is_err());
    let limit = argument.filter(|_| name.is_none()).map_or(0, integer);
    let limit = usize::try_from(limit).ok().filter(|&limit| limit > 0).unwrap_or(DEFAULT_LIMIT);
    let tables = chosen_tables(context.schema, name)?;

    let damage = context.pager.check_integrity(&trees(&tables), name.is_none(), limit)?;
    let mut findings = Findings { texts: Vec::new(), limit };
    if !damage.is_empty() {
        findings.add(format!(
            "*** in database {} ***\n{}",
            context.database_name(),
            damage.join("\n")
        ));
        findings.limit = (limit + 1).saturating_sub(damage.len());
    }
    for table in tables.iter().filter(|table| table.unsupported.is_none()) {
        match verify::check(context, table, depth, &mut findings) {
            Err(error) if error.code() == ErrorCode::Corrupt => {
                findings.add(format!("table {}: {error}", table.name));
            }
            other => other?,
        }
    }
    if findings.texts.is_empty() {
        return single("ok");
    }
    Ok(findings.texts.into_iter().map(|text| vec![text.into()]).collect())
}

fn trees(tables: &[Arc<Table>]) -> Vec<TreeToCheck<'_>> {
    let mut trees = Vec::new();
    for table in tables.iter().filter(|table| !table.is_virtual()) {
        if !table.without_rowid && table.root != PageNumber::SCHEMA_ROOT {
            trees.push(TreeToCheck { root: table.root, order: None });
        }
        trees.extend(table.indexes.iter().chain(&table.unusable_indexes).map(|index| {
            let is_known = table.unsupported.is_none() && index.unsupported.is_none();
            TreeToCheck { root: index.root, order: is_known.then_some(&*index.order) }
        }));
    }
    trees
}
