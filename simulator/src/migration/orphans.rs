//! Finds foreign keys that the migration left without a parent table, a parent key or a parent row.
//!
//! Old databases often have orphans already, and those are not the migration's doing. As a rebuild
//! may change rowids, and an update values, an orphan is old if either is an old orphan's.

use std::collections::HashMap;

use super::lineage::Sides;
use super::schema::{ForeignKey, Schema, Table};
use super::sql::{compile_error, hash, scan, show};
use super::{Damage, Result, RowSample};
use crate::sql::quote_name;
use crate::target::Connection;
use crate::value::Value;

pub(super) fn new_ones(sides: &Sides) -> Result<Vec<Damage>> {
    let mut damage = Vec::new();
    for table in sides.new.tables.values().filter(|it| !it.foreign_keys.is_empty()) {
        // A table that is new may be a copy of any that is gone.
        let is_gone = |it: &&Table| sides.successor(&it.name).is_none();
        let formers = match sides.predecessor(table) {
            Some(former) => vec![former],
            None => sides.old.tables.values().filter(is_gone).collect(),
        };
        let child = || table.name.clone();
        let mismatch = |database, table: &Table| {
            compile_error(
                database,
                &format!("PRAGMA foreign_key_check({})", quote_name(&table.name)),
            )
        };
        if let Some(error) = mismatch(sides.after, table)
            && formers.iter().all(|former| mismatch(sides.before, former).is_none())
        {
            damage.push(Damage::MismatchedKey { child: child(), error });
            continue;
        }
        for key in &table.foreign_keys {
            let has_same_parent = |old: &ForeignKey| {
                let successor = sides.old.table(&old.parent).and(sides.successor(&old.parent));
                let is_gone = successor.is_none() && sides.old.table(&old.parent).is_some();
                successor.map_or(&old.parent, |it| &it.name).eq_ignore_ascii_case(&key.parent)
                    || is_gone && sides.old.table(&key.parent).is_none()
            };
            let old_keys =
                formers.iter().flat_map(|&it| it.foreign_keys.iter().map(move |key| (it, key)));
            let old_keys = Vec::from_iter(old_keys.filter(|(_, key)| has_same_parent(key)));
            let was_missing =
                old_keys.iter().any(|(_, key)| sides.old.table(&key.parent).is_none());
            let parent = key.parent.clone();
            if sides.new.table(&parent).is_none() && !was_missing {
                damage.push(Damage::MissingParent { child: child(), parent });
            } else if let Some(rows) = new_orphans(sides, &old_keys, table, key)? {
                damage.push(Damage::Orphans { child: child(), parent, rows });
            }
        }
    }
    damage.dedup();
    Ok(damage)
}

fn new_orphans(
    sides: &Sides,
    old_keys: &[(&Table, &ForeignKey)],
    table: &Table,
    key: &ForeignKey,
) -> Result<Option<RowSample>> {
    let mut has_any = false;
    each_orphan(sides.after, sides.new, table, key, |_, _| has_any = true)?;
    if !has_any {
        return Ok(None);
    }
    // Each old orphan's values by its rowid, and how many have the same values.
    let (mut by_rowid, mut unclaimed) = (HashMap::new(), HashMap::<u64, u64>::new());
    for (former, key) in old_keys {
        each_orphan(sides.before, sides.old, former, key, |rowid, values| {
            by_rowid.extend(rowid.map(|rowid| (rowid, hash(values))));
            *unclaimed.entry(hash(values)).or_default() += 1;
        })?;
    }
    let mut claim = |values: u64| {
        let left = unclaimed.get_mut(&values).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    };
    let mut rows: Option<RowSample> = None;
    each_orphan(sides.after, sides.new, table, key, |rowid, values| {
        let in_same_row = rowid.and_then(|rowid| by_rowid.get(&rowid));
        if !claim(hash(values)) && !in_same_row.is_some_and(|&values| claim(values)) {
            let terms =
                key.from.iter().zip(values).map(|(name, it)| format!("{name} = {}", show(it)));
            let first = || RowSample { count: 0, example: Vec::from_iter(terms).join(", ") };
            rows.get_or_insert_with(first).count += 1;
        }
    })?;
    Ok(rows)
}

/// Hands `visit` the rowid and the key's values of each row that has no parent.
///
/// `PRAGMA foreign_key_check` names no row of a WITHOUT ROWID table, and refuses a whole table for
/// one key that is mismatched. As in its lookups, the parent column's affinity and collation apply.
fn each_orphan(
    database: &dyn Connection,
    schema: &Schema,
    table: &Table,
    key: &ForeignKey,
    mut visit: impl FnMut(Option<i64>, &[Value]),
) -> Result<()> {
    let from = Vec::from_iter(key.from.iter().map(|name| format!("child.{}", quote_name(name))));
    let mut conditions = Vec::from_iter(from.iter().map(|term| format!("{term} IS NOT NULL")));
    if let Some(parent) = schema.table(&key.parent) {
        let named = key.to.iter().filter_map(|name| parent.position(name));
        let to = if key.to.is_empty() { parent.key.clone() } else { named.collect() };
        if to.len() != from.len() {
            // The key is mismatched, so no row has a parent to look for.
            return Ok(());
        }
        let name = |at: usize| quote_name(&parent.columns[at].name);
        let terms =
            to.iter().zip(&from).map(|(&at, term)| format!("parent.{} = +{term}", name(at)));
        let (parent, terms) = (quote_name(&parent.name), Vec::from_iter(terms).join(" AND "));
        conditions.push(format!("NOT EXISTS (SELECT 1 FROM {parent} AS parent WHERE {terms})"));
    }
    let sql = format!(
        "SELECT {}, {} FROM {} AS child WHERE {}",
        table.rowid.unwrap_or("NULL"),
        from.join(", "),
        quote_name(&table.name),
        conditions.join(" AND ")
    );
    scan(database, &sql, |row| {
        visit(row[0].as_integer(), &row[1..]);
        Ok(())
    })
}
