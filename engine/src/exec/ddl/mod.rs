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

use super::record;
use super::write::{Failure, log_schema_change};
use super::{Context, Focus};
use crate::catalog::{CURRENT_FORMAT, DatabaseId, Entry, Relation};
use crate::change::binlog::Event;
use crate::plan::Environment;
use crate::plan::write::{WriteSettings, plan_delete_before_drop};
use crate::sql::ast::Statement;
use crate::storage::{HeaderField, TransactionState};
use crate::{Error, Result, planted, sql};

/// A checked change to the schema: what is done in which database, in order.
pub(crate) struct Change(Vec<(DatabaseId, Action)>);

enum Action {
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
    let catalog = environment.catalog;
    let creator = create::Planner { environment, text, writable_schema };
    let created =
        |it: Option<create::Create>| Vec::from_iter(it.map(|it| (it.database, Action::Create(it))));
    let actions = match statement {
        Statement::CreateTable(create) => created(creator.table(create)?),
        Statement::CreateIndex(create) => created(creator.index(create)?),
        Statement::CreateView(create) => created(creator.view(create)?),
        Statement::CreateTrigger(create) => created(creator.trigger(create)?),
        Statement::CreateVirtualTable { .. } => return Err(Error::unsupported("virtual tables")),
        Statement::Drop { kind, if_exists, name } => {
            each(drop::plan(environment, *kind, name, *if_exists)?, Action::Drop)
        }
        Statement::AlterTable(alter) => {
            let alter = alter::plan(environment, alter, text)?;
            vec![(alter.database(), Action::Alter(alter))]
        }
        Statement::Reindex(name) => {
            each(reindex::plan(environment, name.as_deref())?, Action::Reindex)
        }
        Statement::Analyze(name) => each(analyze::plan(catalog, name.as_deref())?, Action::Analyze),
        _ => unreachable!("only statements about the schema are planned here"),
    };
    actions.iter().for_each(|&(database, _)| environment.need(database, TransactionState::Write));
    Ok((!actions.is_empty()).then_some(Change(actions)))
}

fn each<T>(parts: Vec<(DatabaseId, T)>, action: fn(T) -> Action) -> Vec<(DatabaseId, Action)> {
    parts.into_iter().map(|(database, part)| (database, action(part))).collect()
}

impl Change {
    /// For CREATE TABLE AS: the statement that makes the table without its rows.
    pub(crate) fn definition_before_rows(&self) -> Option<&str> {
        match &self.0[..] {
            [(_, Action::Create(create))] if create.has_query() => Some(create.described().sql),
            _ => None,
        }
    }

    /// Takes note of the databases that DROP TABLE reaches, through the triggers of its cascades.
    pub(crate) fn note_cascades(&self, environment: Environment<'_>, settings: WriteSettings) {
        if let Some((database, Action::Drop(dropped))) = self.0.first()
            && settings.foreign_keys
            && environment.catalog.has_several()
            && let Some(Relation::Table(table)) =
                dropped.relation(environment.catalog.schema(*database))
        {
            // An error comes again when it runs, if it matters.
            plan_delete_before_drop(environment, settings, table).ok();
        }
    }

    /// Needs the write locks, and the schemas that it was planned for.
    pub(crate) fn apply(
        &self,
        context: &mut Context<'_>,
        has_open_readers: bool,
    ) -> Result<(), Failure> {
        self.0.iter().try_for_each(|(database, action)| {
            context.within(*database, |context| action.apply(context, has_open_readers))
        })
    }
}

impl Action {
    fn apply(&self, context: &mut Context<'_>, has_open_readers: bool) -> Result<(), Failure> {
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
    let mut environment = context.environment(&schema);
    environment.catalog = environment.catalog.seen_from(context.database);
    let change = plan(environment, &sql::parse(text)?.statement, text, false)?;
    let Some((_, action)) = change.as_ref().map(|change| &change.0[0]) else { return Ok(()) };
    action.carry_out(context, false).map_err(|failure| failure.error)?;
    record::event(context, &Event::Definition(text))
}

fn advance_cookie(context: &mut Context<'_>) -> Result<()> {
    context.write.has_changed_definitions = true;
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
