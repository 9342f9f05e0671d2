//! REINDEX.

use std::sync::Arc;

use super::create::refuse;
use crate::catalog::{DatabaseId, Index, IndexSource, Schema, Table};
use crate::exec::{Context, write};
use crate::plan::Environment;
use crate::sql::ast::{ObjectKind, QualifiedName};
use crate::{Error, Result};

/// The indexes to build again.
pub(crate) struct Reindex(Vec<(Arc<Table>, Arc<Index>)>);

pub(super) fn plan(
    environment: Environment<'_>,
    name: Option<&QualifiedName>,
) -> Result<Vec<(DatabaseId, Reindex)>> {
    let catalog = environment.catalog;
    name.and_then(|name| name.schema.as_ref())
        .map(|database| catalog.require(database))
        .transpose()?;
    let object = name.map(|name| &name.name);
    let word = name.filter(|name| name.schema.is_none()).map(|name| &name.name);
    let collation = word
        .map(|word| environment.schema.collations().find(&word.text))
        .filter(|it| !it.is_unknown());
    let expressions = word.is_some_and(|word| word.is("expressions"));
    let holder = |kind| {
        catalog.search(name?, |it: &Schema, bare| it.contains(kind, bare).then(|| it.database()))
    };
    let holder = holder(ObjectKind::Table).or_else(|| holder(ObjectKind::Index));
    if name.is_some() && holder.is_none() && !expressions && collation.is_none() {
        return Err(Error::sql("unable to identify the object to be reindexed"));
    }
    let is_chosen = |table: &Table, index: &Index| match collation {
        Some(collation) => index.key().iter().any(|field| field.collation == collation),
        None => {
            let has_expression =
                index.key().iter().any(|field| matches!(field.source, IndexSource::Expr(_)));
            object.is_none_or(|object| {
                holder == Some(table.database)
                    && (object.is(&index.name) || object.is(&index.table))
            }) || (expressions && has_expression)
        }
    };
    let mut parts = Vec::new();
    for (_, schema) in catalog.all() {
        let mut chosen = Vec::new();
        for table in schema.tables() {
            let indexes = table.indexes.iter().chain(&table.unusable_indexes);
            for index in indexes.filter(|index| !index.is_table && is_chosen(table, index)) {
                table.require_readable()?;
                refuse(&index.unsupported)?;
                chosen.push((Arc::clone(table), Arc::clone(index)));
            }
        }
        parts.extend((!chosen.is_empty()).then_some((schema.database(), Reindex(chosen))));
    }
    if parts.is_empty() {
        environment.need_all_snapshots();
    }
    Ok(parts)
}

impl Reindex {
    pub(super) fn apply(&self, context: &mut Context<'_>) -> Result<()> {
        self.0.iter().try_for_each(|(table, index)| {
            context.pager.clear_tree(index.root)?;
            write::fill_index(context, table, index)
        })
    }
}
