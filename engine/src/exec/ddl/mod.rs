//! Statements that change the schema.
//!
//! [`plan`] checks a statement against the schema, before any lock is taken, and
//! [`Change::apply`] carries it out: it writes `sqlite_schema`, puts a changed copy in place of
//! the connection's schema, and advances the cookie by one.

mod alter;
mod analyze;
mod confine;
mod create;
mod drop;
pub(crate) mod internal;
mod reindex;
mod rows;
mod trees;

use std::sync::Arc;

use super::Context;
use super::record;
use super::write::{Failure, log_schema_change};
use crate::catalog::{CURRENT_FORMAT, Entry};
use crate::change::binlog::Event;
use crate::plan::Environment;
use crate::sql::ast::{Name, QualifiedName, Statement};
use crate::storage::HeaderField;
use crate::{Error, Result, planted, sql};

/// A checked change to the schema.
pub(crate) enum Change {
    Create(create::Create),
    Drop(drop::Drop),
    Alter(alter::Alter),
    Reindex(reindex::Reindex),
    Analyze(analyze::Analyze),
}

/// Checks a statement, whose spans refer to `text`. `None` means that there is nothing to do.
/// With `writable_schema`, a new object's name may start with `sqlite_`.
pub(crate) fn plan(
    environment: Environment<'_>,
    statement: &Statement,
    text: &str,
    writable_schema: bool,
) -> Result<Option<Change>> {
    let schema = environment.schema;
    let creator = create::Planner { environment, text, writable_schema };
    Ok(match statement {
        Statement::CreateTable(create) => creator.table(create)?.map(Change::Create),
        Statement::CreateIndex(create) => creator.index(create)?.map(Change::Create),
        Statement::CreateView(create) => creator.view(create)?.map(Change::Create),
        Statement::CreateTrigger(create) => creator.trigger(create)?.map(Change::Create),
        Statement::CreateVirtualTable { .. } => return Err(Error::unsupported("virtual tables")),
        Statement::Drop { kind, if_exists, name } => {
            drop::plan(schema, *kind, name, *if_exists)?.map(Change::Drop)
        }
        Statement::AlterTable(alter) => Some(Change::Alter(alter::plan(schema, alter, text)?)),
        Statement::Reindex(name) => {
            reindex::plan_reindex(schema, name.as_ref())?.map(Change::Reindex)
        }
        Statement::Analyze(name) => Some(Change::Analyze(analyze::plan(schema, name.as_ref())?)),
        _ => unreachable!("only statements about the schema are planned here"),
    })
}

impl Change {
    /// For CREATE TABLE AS: the statement that makes the table without its rows.
    pub(crate) fn definition_before_rows(&self) -> Option<&str> {
        match self {
            Self::Create(create) if create.has_query() => Some(create.described().sql),
            _ => None,
        }
    }

    /// Needs the write lock, and the schema that it was planned for.
    pub(crate) fn apply(
        &self,
        context: &mut Context<'_>,
        has_open_readers: bool,
    ) -> Result<(), Failure> {
        self.carry_out(context, has_open_readers)?;
        if !matches!(self, Self::Reindex(_) | Self::Analyze(_)) {
            record::schema_changed(context)?;
        }
        let described = match self {
            Self::Create(create) if !create.has_query() => create.described(),
            Self::Drop(drop) => drop.described(),
            Self::Alter(alter) => alter.described(),
            Self::Create(_) | Self::Reindex(_) | Self::Analyze(_) => return Ok(()),
        };
        Ok(log_schema_change(context, &described)?)
    }

    fn carry_out(&self, context: &mut Context<'_>, has_open_readers: bool) -> Result<(), Failure> {
        match self {
            Self::Create(create) => create.apply(context)?,
            Self::Drop(drop) => drop.apply(context, has_open_readers)?,
            Self::Alter(alter) => alter.apply(context)?,
            Self::Analyze(analyze) => return Ok(analyze.apply(context)?),
            Self::Reindex(reindex) => return Ok(reindex.apply(context)?),
        }
        Ok(advance_cookie(context)?)
    }
}

/// Runs a CREATE or ALTER of the engine's own in the middle of another statement. It isn't captured.
pub(crate) fn create_from_sql(context: &mut Context<'_>, text: &str) -> Result<()> {
    let schema = Arc::clone(context.schema);
    let environment = context.environment(&schema);
    let change = plan(environment, &sql::parse(text)?.statement, text, false)?;
    let Some(change) = change else { return Ok(()) };
    change.carry_out(context, false).map_err(|failure| failure.error)?;
    record::event(context, &Event::Definition(text))
}

fn advance_cookie(context: &mut Context<'_>) -> Result<()> {
    if planted!(CookieNotAdvanced) {
        return Ok(());
    }
    let cookie = context.pager.header_field(HeaderField::SchemaCookie)?;
    context.pager.set_header_field(HeaderField::SchemaCookie, cookie.wrapping_add(1))
}

/// Appends a row to `sqlite_schema`, and its object to the connection's schema.
fn add_entry(context: &mut Context<'_>, mut entry: Entry) -> Result<()> {
    entry.append(context.pager)?;
    if entry.rowid == 1 {
        // SQLite leaves the format at 0 in a file that has never had a table.
        context.pager.set_header_field(HeaderField::SchemaFormat, CURRENT_FORMAT)?;
    }
    Arc::make_mut(context.schema).add(&entry)
}

pub(crate) fn is_internal(name: &str) -> bool {
    name.get(..7).is_some_and(|prefix| prefix.eq_ignore_ascii_case("sqlite_"))
}

/// Fails unless the name is that of an object in this database.
pub(super) fn require_main(name: &QualifiedName) -> Result<&Name> {
    match &name.schema {
        Some(schema) if schema.is("temp") => Err(Error::unsupported("TEMP objects")),
        Some(schema) if !schema.is("main") => {
            Err(Error::sql(format!("unknown database {}", schema.as_written())))
        }
        _ => Ok(&name.name),
    }
}
