//! REINDEX.

use std::sync::Arc;

use super::create::refuse;
use super::require_main;
use crate::catalog::{Index, IndexSource, Schema, Table};
use crate::exec::{Context, write};
use crate::sql::ast::{ObjectKind, QualifiedName};
use crate::value::Collation;
use crate::{Error, Result};

/// The indexes to build again.
pub(crate) struct Reindex(Vec<(Arc<Table>, Arc<Index>)>);

pub(super) fn plan_reindex(
    schema: &Schema,
    name: Option<&QualifiedName>,
) -> Result<Option<Reindex>> {
    let object = name.map(require_main).transpose()?;
    let word = name.filter(|name| name.schema.is_none()).map(|name| &name.name);
    let collation = word.and_then(|word| Collation::named(&word.text));
    let expressions = word.is_some_and(|word| word.is("expressions"));
    let is_known = object.is_none_or(|object| {
        schema.contains(ObjectKind::Table, &object.text) || schema.index(&object.text).is_some()
    });
    if !is_known && !expressions && collation.is_none() {
        return Err(Error::sql("unable to identify the object to be reindexed"));
    }
    let is_chosen = |index: &Index| match collation {
        Some(collation) => index
            .key()
            .iter()
            .any(|field| Collation::named(&field.collation_name) == Some(collation)),
        None => {
            let has_expression =
                index.key().iter().any(|field| matches!(field.source, IndexSource::Expr(_)));
            object.is_none_or(|object| object.is(&index.name) || object.is(&index.table))
                || (expressions && has_expression)
        }
    };
    let mut chosen = Vec::new();
    for table in schema.tables() {
        let indexes = table.indexes.iter().chain(&table.unusable_indexes);
        for index in indexes.filter(|index| !index.is_table && is_chosen(index)) {
            table.require_readable()?;
            refuse(&index.unsupported)?;
            chosen.push((Arc::clone(table), Arc::clone(index)));
        }
    }
    Ok((!chosen.is_empty()).then_some(Reindex(chosen)))
}

impl Reindex {
    pub(super) fn apply(&self, context: &mut Context<'_>) -> Result<()> {
        self.0.iter().try_for_each(|(table, index)| {
            context.pager.clear_tree(index.root)?;
            write::fill_index(context, table, index)
        })
    }
}
