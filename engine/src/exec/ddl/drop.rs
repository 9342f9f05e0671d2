//! DROP TABLE, INDEX, VIEW and TRIGGER.

use std::sync::Arc;

use super::analyze::forget_statistics;
use super::{is_internal, rows, trees};
use crate::catalog::{DatabaseId, Entry, IndexOrigin, Relation, SEQUENCE_TABLE, Schema, kind_name};
use crate::change::{Operation, SchemaChange};
use crate::exec::{Context, write};
use crate::plan::Environment;
use crate::sql::ast::{ObjectKind, QualifiedName};
use crate::sql::quote_name;
use crate::storage::TransactionState;
use crate::{Error, ErrorCode, Result};

pub(crate) struct Drop {
    kind: ObjectKind,
    /// As the schema spells it.
    name: String,
    /// The statement in a fixed form.
    sql: String,
}

/// The object, and then the TEMP triggers that go with it.
pub(super) fn plan(
    environment: Environment<'_>,
    kind: ObjectKind,
    name: &QualifiedName,
    if_exists: bool,
) -> Result<Vec<(DatabaseId, Drop)>> {
    let catalog = environment.catalog;
    let found =
        catalog.search(name, |schema, bare| Some((schema, find(schema, kind, bare).transpose()?)));
    let Some((schema, found)) = found else {
        if !if_exists {
            return Err(Error::sql(format!("no such {}: {name}", kind_name(kind))));
        }
        // That there is nothing to do is itself something read from the snapshots.
        match &name.schema {
            None => environment.need_all_snapshots(),
            Some(database) => catalog
                .find(&database.text)
                .into_iter()
                .for_each(|it| environment.need(it.database(), TransactionState::Read)),
        }
        return Ok(Vec::new());
    };
    let dropped = Drop::new(kind, found?);
    let triggers =
        dropped.relation(schema).map(|it| catalog.temp_triggers_on(it)).unwrap_or_default();
    let triggers =
        triggers.iter().map(|it| (DatabaseId::TEMP, Drop::new(ObjectKind::Trigger, &it.name)));
    Ok([(schema.database(), dropped)].into_iter().chain(triggers).collect())
}

/// The object's name as the schema spells it.
fn find<'s>(schema: &'s Schema, kind: ObjectKind, bare: &str) -> Result<Option<&'s String>> {
    Ok(match kind {
        ObjectKind::Table | ObjectKind::View => {
            schema.relation_named(bare).map(|relation| droppable(relation, kind)).transpose()?
        }
        ObjectKind::Index => match schema.index(bare) {
            Some(index) if index.origin != IndexOrigin::CreateIndex => {
                return Err(Error::sql(
                    "index associated with UNIQUE or PRIMARY KEY constraint cannot be dropped",
                ));
            }
            index => index.map(|index| &index.name),
        },
        ObjectKind::Trigger => schema.trigger(bare).map(|trigger| &trigger.name),
    })
}

/// The name of a table or view, if a DROP of this kind may remove it.
fn droppable(relation: Relation<'_>, kind: ObjectKind) -> Result<&String> {
    match relation {
        Relation::Table(table) => {
            let name = &table.name;
            if is_internal(name) && !name[7..].to_ascii_lowercase().starts_with("stat") {
                Err(Error::sql(format!("table {name} may not be dropped")))
            } else if kind == ObjectKind::View {
                Err(Error::sql(format!("use DROP TABLE to delete table {name}")))
            } else if table.is_virtual() {
                Err(Error::unsupported("virtual tables"))
            } else {
                Ok(name)
            }
        }
        Relation::View(view) if kind == ObjectKind::View => Ok(&view.name),
        Relation::View(view) => {
            Err(Error::sql(format!("use DROP VIEW to delete view {}", view.name)))
        }
    }
}

impl Drop {
    fn new(kind: ObjectKind, name: &str) -> Self {
        let sql = format!("DROP {} {}", kind_name(kind).to_uppercase(), quote_name(name));
        Self { kind, name: name.to_owned(), sql }
    }

    /// What it drops, if that is a table or a view.
    pub(super) fn relation<'s>(&self, schema: &'s Schema) -> Option<Relation<'s>> {
        schema
            .relation_named(&self.name)
            .filter(|_| matches!(self.kind, ObjectKind::Table | ObjectKind::View))
    }

    pub(super) fn described(&self) -> SchemaChange<'_> {
        let Self { kind, name, sql } = self;
        SchemaChange { operation: Operation::Delete, kind: *kind, name, new_name: None, sql }
    }

    pub(super) fn apply(
        &self,
        context: &mut Context<'_>,
        has_open_readers: bool,
    ) -> Result<(), write::Failure> {
        if self.kind == ObjectKind::Table
            && let Some(table) = context.schema.table(&self.name).map(Arc::clone)
        {
            write::delete_before_drop(context, &table)?;
            if table.autoincrement {
                rows::replace_where(context, SEQUENCE_TABLE, 0, &self.name, None)?;
            }
        }
        // An unfinished query could be reading the very pages that are about to be freed.
        if has_open_readers && matches!(self.kind, ObjectKind::Table | ObjectKind::Index) {
            return Err(Error::from(ErrorCode::Locked).into());
        }
        forget_statistics(context, self.kind, &self.name)?;
        let schema = Arc::clone(context.schema);
        Ok(trees::destroy_where(context, |entry| self.takes(&schema, entry))?)
    }

    /// Whether the row is that of the object, or of an index or trigger that goes with it.
    fn takes(&self, schema: &Schema, entry: &Entry) -> bool {
        let is_relation = matches!(self.kind, ObjectKind::Table | ObjectKind::View);
        (entry.kind == self.kind && entry.name.eq_ignore_ascii_case(&self.name))
            || (is_relation
                && schema.owns_table_of(entry)
                && entry.table.eq_ignore_ascii_case(&self.name))
    }
}
