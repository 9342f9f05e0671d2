//! ALTER TABLE.
//!
//! Every form edits the stored SQL in place, so that its spelling and comments survive, and then
//! builds the schema anew from the edited rows. A change that would leave some object naming
//! what no longer exists is refused.

mod add_column;
mod drop_column;
mod rename;
mod rewrite;
mod uses;

use std::sync::Arc;

use super::create::require_unreserved;
use super::is_internal;
use crate::catalog::{DatabaseId, Relation, Table};
use crate::change::{Operation, SchemaChange};
use crate::exec::Context;
use crate::plan::Environment;
use crate::sql::ast::{AlterAction, AlterTable, Name, ObjectKind, Quote};
use crate::storage::TransactionState;
use crate::{Error, Result, sql};
use add_column::AddColumn;

/// A checked ALTER TABLE.
pub(crate) struct Alter {
    table: Arc<Table>,
    action: Action,
    /// The statement as it was written.
    sql: String,
}

enum Action {
    RenameTable(String),
    RenameColumn { position: usize, new: String, quoted: bool },
    AddColumn(Box<AddColumn>),
    DropColumn(usize),
}

pub(super) fn plan(environment: Environment<'_>, alter: &AlterTable, text: &str) -> Result<Alter> {
    let catalog = environment.catalog;
    let relation = catalog.relation(&alter.table)?;
    let schema = catalog.schema(relation.database());
    if let AlterAction::RenameTo(new) = &alter.action
        && (schema.contains(ObjectKind::Table, &new.text) || schema.index(&new.text).is_some())
    {
        let message = format!("there is already another table or index with this name: {new}");
        return Err(Error::sql(message));
    }
    let table = match relation {
        Relation::Table(table) if is_internal(&table.name) => {
            return Err(Error::sql(format!("table {} may not be altered", table.name)));
        }
        Relation::Table(table) => Arc::clone(table),
        Relation::View(view) => return Err(refusal_for_view(&view.name, &alter.action)),
    };
    let position_of = |column: &Name| {
        let position = table.column_position(&column.text);
        position
            .ok_or_else(|| Error::sql(format!("no such column: \"{}\"", column.span.text(text))))
    };
    let action = match &alter.action {
        AlterAction::RenameTo(new) => {
            require_unreserved(&new.text)?;
            Action::RenameTable(new.text.to_string())
        }
        AlterAction::RenameColumn { old, new } => {
            let position = position_of(old)?;
            refuse_rowid_name(&table, old, "rename from")?;
            refuse_rowid_name(&table, new, "rename to")?;
            Action::RenameColumn {
                position,
                new: new.text.to_string(),
                quoted: new.quote != Quote::None,
            }
        }
        AlterAction::AddColumn(definition) => {
            Action::AddColumn(Box::new(AddColumn::plan(schema, &table, definition, text)?))
        }
        AlterAction::DropColumn(column) => {
            let position = position_of(column)?;
            refuse_rowid_name(&table, column, "drop")?;
            drop_column::check(&table, position, column)?;
            Action::DropColumn(position)
        }
    };
    if !matches!(action, Action::AddColumn(_)) && rewrite::reaches_temp(catalog, table.database) {
        environment.need(DatabaseId::TEMP, TransactionState::Write);
    }
    Ok(Alter { table, action, sql: sql::bare_statement(text).to_owned() })
}

impl Alter {
    pub(super) fn database(&self) -> DatabaseId {
        self.table.database
    }

    pub(super) fn described(&self) -> SchemaChange<'_> {
        let new_name =
            if let Action::RenameTable(new) = &self.action { Some(&**new) } else { None };
        let (kind, name, sql) = (ObjectKind::Table, &self.table.name, &self.sql);
        SchemaChange { operation: Operation::Update, kind, name, new_name, sql }
    }

    pub(super) fn apply(&self, context: &mut Context<'_>) -> Result<()> {
        let table = &self.table;
        match &self.action {
            Action::RenameTable(new) => rename::table(context, &table.name, new),
            Action::RenameColumn { position, new, quoted } => {
                rename::column(context, &table.name, &table.columns[*position].name, new, *quoted)
            }
            Action::AddColumn(add) => add.apply(context, table),
            Action::DropColumn(position) => drop_column::apply(context, table, *position),
        }
    }
}

fn refusal_for_view(name: &str, action: &AlterAction) -> Error {
    match action {
        AlterAction::RenameTo(new) => (require_unreserved(&new.text).err())
            .unwrap_or_else(|| Error::sql(format!("view {name} may not be altered"))),
        AlterAction::RenameColumn { .. } => {
            Error::sql(format!("cannot rename columns of view \"{name}\""))
        }
        AlterAction::AddColumn(_) => Error::sql("Cannot add a column to a view"),
        AlterAction::DropColumn(_) => {
            Error::sql(format!("cannot drop column from view \"{name}\""))
        }
    }
}

/// A column called `rowid` can't come or go, as that would change what the name means elsewhere.
fn refuse_rowid_name(table: &Table, name: &Name, verb: &str) -> Result<()> {
    if table.is_rowid_name(&name.text) {
        return Err(Error::sql(format!("cannot {verb} rowid alias: {name}")));
    }
    Ok(())
}
