//! Plans for INSERT, UPDATE and DELETE.
//!
//! A [`WritePlan`] is a list of [`Program`]s: the statement itself, then every trigger and
//! foreign-key action that it can set off, each planned once. Programs name each other by number,
//! so recursion needs no special case. Everything is bound before the first row is written, which
//! is how a statement that would reach a broken trigger is refused without having changed anything.
//!
//! Things are planned in the order in which SQLite compiles them. That order shows: in which of two
//! errors is reported, and in the order of new rows in `sqlite_sequence`.

mod constraints;
mod delete;
mod foreign_key;
mod insert;
mod planner;
mod returning;
mod row_change;
mod rows;

mod steps;
mod table;
mod transfer;
mod trigger;
mod update;
mod upsert;
mod view;

use std::sync::Arc;

use super::Environment;
use crate::catalog::{Catalog, Relation, Table};
use crate::sql::ast::{self, Statement};
use crate::storage::PageNumber;
use crate::unsafety::Hazards;
use crate::{Error, ErrorCode, Result};
pub(crate) use constraints::{Check, Resolution};
pub(crate) use foreign_key::{
    Action, ChildAccess, ChildScan, Effect, ForeignKeyChecks, KeyPair, ParentKey, ParentLookup,
};
use planner::Planner;
pub(crate) use returning::Returning;
pub(crate) use row_change::{RowPlan, plan_row_change};
pub(crate) use steps::*;
pub(crate) use table::{Entry, Layout, Row, TableId, UniqueKey, VirtualKeys, plan_entry};

/// The pragmas that a write's plan depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct WriteSettings {
    pub foreign_keys: bool,
    pub defer_foreign_keys: bool,
    pub recursive_triggers: bool,
}

#[derive(Debug, Default)]
pub(crate) struct WritePlan {
    /// The statement's own comes first.
    pub programs: Vec<Program>,
    /// Every table that is written, or read for a foreign key.
    pub tables: Vec<Layout>,
    /// The AUTOINCREMENT tables that may be inserted into.
    pub sequences: Vec<TableId>,
    pub returning: Option<Returning>,
    /// Whether SQLite takes the statement for one that may write more than one row.
    pub writes_many_rows: bool,
    pub hazards: Hazards,
}

impl WritePlan {
    /// The names of the RETURNING columns.
    pub(crate) fn column_names(&self) -> &[String] {
        self.returning.as_ref().map_or(&[], |returning| &returning.names)
    }
}

/// Plans an INSERT, UPDATE or DELETE.
pub(crate) fn plan(
    environment: Environment<'_>,
    settings: WriteSettings,
    statement: &Statement,
) -> Result<WritePlan> {
    Planner::new(environment, settings).finish(|planner| match statement {
        Statement::Insert(insert) => planner.insert(insert, insert.conflict),
        Statement::Update(update) => planner.update(update, update.conflict),
        Statement::Delete(delete) => planner.delete(delete),
        _ => Err(Error::new(ErrorCode::Misuse, "the statement is no INSERT, UPDATE or DELETE")),
    })
}

/// `PRAGMA writable_schema` lets SQLite write `sqlite_schema` itself, which the engine can't.
pub(crate) fn refuse_schema_target(catalog: Catalog<'_>, statement: &Statement) -> Result<()> {
    let target = match statement {
        Statement::Insert(insert) => &insert.target,
        Statement::Update(update) => &update.target,
        Statement::Delete(delete) => &delete.target,
        _ => return Ok(()),
    };
    match catalog.find_relation(&target.name) {
        Some(Relation::Table(table)) if table.root == PageNumber::SCHEMA_ROOT => {
            Err(Error::unsupported("writing to sqlite_schema"))
        }
        _ => Ok(()),
    }
}

/// Plans the deletion of all rows that comes before DROP TABLE, for the sake of foreign keys.
pub(crate) fn plan_delete_before_drop(
    environment: Environment<'_>,
    settings: WriteSettings,
    table: &Arc<Table>,
) -> Result<WritePlan> {
    Planner::new(environment, settings).finish(|planner| planner.delete_before_drop(table))
}

/// Plans inserts that fire no triggers and heed no foreign keys: of a query's rows, or else of rows
/// that the caller puts into the registers.
pub(crate) fn plan_plain_insert(
    environment: Environment<'_>,
    table: &Arc<Table>,
    source: Option<&ast::Select>,
) -> Result<WritePlan> {
    Planner::new(environment, WriteSettings::default())
        .finish(|planner| planner.plain_insert(table, source))
}

/// Plans the search for the parents of a table's rows: its layouts, the first being the table's
/// own, and a lookup for each key, in the order that SQLite numbers them.
pub(crate) fn plan_foreign_key_check(
    environment: Environment<'_>,
    table: &Arc<Table>,
) -> Result<(Vec<Layout>, Vec<ParentLookup>)> {
    let mut planner = Planner::new(environment, WriteSettings::default());
    let lookups = planner.all_parent_lookups(table)?;
    Ok((planner.plan.tables, lookups))
}
