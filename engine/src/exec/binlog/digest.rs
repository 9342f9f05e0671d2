//! Summing up a database, table by table, so that two can be compared.
//!
//! Logs and streams carry these hashes, so how they are made is part of the format.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use super::replicated_entries;
use super::tree::Tree;
use crate::catalog::{Column, Entry};
use crate::change::binlog::{Digests, Event};
use crate::exec::Context;
use crate::exec::write::column_value;
use crate::sql::ast::ObjectKind;
use crate::storage::record::{self, Fields};
use crate::{Result, ValueRef};

/// By the name of a table or view: a hash of its definition, its indexes' and triggers', and its
/// rows. The header's fields stand under the names of their pragmas.
pub(crate) fn digests(context: &mut Context<'_>) -> Result<Digests> {
    let mut hashers = BTreeMap::<String, Sha256>::new();
    let pragmas = ["PRAGMA user_version", "PRAGMA application_id"];
    for (name, field) in pragmas.into_iter().zip(Event::HEADER_FIELDS) {
        let value = context.pager.header_field(field)?;
        hashers.insert(name.to_owned(), Sha256::new_with_prefix(value.to_be_bytes()));
    }
    let mut entries = replicated_entries(context.pager)?;
    entries.sort_by(|left, right| (&left.name, &left.sql).cmp(&(&right.name, &right.sql)));
    for entry in &entries {
        let view = context.schema.view(&entry.table).map(|view| &view.name);
        let table = context.schema.table(&entry.table).map(|table| &table.name);
        let owner = table.or(view).unwrap_or(&entry.table).clone();
        let hasher = hashers.entry(owner).or_default();
        let definition = [entry.name.as_str(), entry.sql.as_deref().unwrap_or_default()];
        add_values(hasher, &definition.map(|text| ValueRef::Text(text.as_bytes())));
        if entry.kind == ObjectKind::Table {
            add_rows(hasher, context, entry)?;
        }
    }
    Ok(hashers.into_iter().map(|(name, hasher)| (name, hasher.finalize().into())).collect())
}

/// The names under which the two differ, in order.
pub(crate) fn differences(left: &Digests, right: &Digests) -> Vec<String> {
    let names: BTreeSet<&String> = left.keys().chain(right.keys()).collect();
    names.into_iter().filter(|name| left.get(*name) != right.get(*name)).cloned().collect()
}

/// Values count as a query would see them, since equal rows may be stored in different ways.
fn add_rows(hasher: &mut Sha256, context: &mut Context<'_>, entry: &Entry) -> Result<()> {
    let table = context.schema.table(&entry.name).cloned();
    let Some((table, mut tree)) = table.zip(Tree::of(context.schema, entry)?) else {
        return Ok(());
    };
    let stored = table.columns.iter().filter(|column| !column.is_virtual());
    let mut columns: Vec<&Column> = stored.collect();
    columns.sort_by_key(|column| column.record_position);
    tree.for_each(context, |rowid, record| {
        let mut fields = Fields::new(record)?;
        let mut values = vec![ValueRef::Integer(rowid)];
        for column in &columns {
            values.push(column_value(column, fields.next().transpose()?));
        }
        add_values(hasher, &values);
        Ok(())
    })
}

fn add_values(hasher: &mut Sha256, values: &[ValueRef<'_>]) {
    let mut bytes = Vec::new();
    record::encode(values.iter().copied(), &mut bytes);
    hasher.update(&bytes);
}
