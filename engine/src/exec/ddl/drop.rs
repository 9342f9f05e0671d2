//! DROP TABLE, INDEX, VIEW and TRIGGER.

use std::sync::Arc;

use super::analyze::forget_statistics;
use super::{is_internal, rows, trees};
use crate::catalog::{Entry, IndexOrigin, Relation, SEQUENCE_TABLE, Schema, kind_name};
use crate::change::{Operation, SchemaChange};
use crate::exec::{Context, write};
use crate::sql::ast::{ObjectKind, QualifiedName};
use crate::sql::quote_name;
use crate::{Error, ErrorCode, Result};

pub(crate) struct Drop {
    kind: ObjectKind,
    /// As the schema spells it.
    name: String,
    /// The statement in a fixed form.
    sql: String,
}

pub(super) fn plan(
    schema: &Schema,
    kind: ObjectKind,
    name: &QualifiedName,
    if_exists: bool,
) -> Result<Option<Drop>> {
    let bare = &name.name.text;
    let found = match kind {
        _ if name.schema.as_ref().is_some_and(|database| !database.is("main")) => None,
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
    };
    match found {
        None if !if_exists => Err(Error::sql(format!("no such {}: {name}", kind_name(kind)))),
        _ => Ok(found.map(|name| {
            let sql = format!("DROP {} {}", kind_name(kind).to_uppercase(), quote_name(name));
            Drop { kind, name: name.clone(), sql }
        })),
    }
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
        Ok(trees::destroy_where(context, |entry| self.takes(entry))?)
    }

    /// Whether the row is that of the object, or of an index or trigger that goes with it.
    fn takes(&self, entry: &Entry) -> bool {
        let is_relation = matches!(self.kind, ObjectKind::Table | ObjectKind::View);
        (entry.kind == self.kind && entry.name.eq_ignore_ascii_case(&self.name))
            || (is_relation && entry.table.eq_ignore_ascii_case(&self.name))
    }
}
