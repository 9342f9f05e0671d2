//! How the two ends of a foreign key find each other.
//!
//! A child matches a parent if its values, converted by the parent's affinities, are equal under
//! the parent's collations.

use std::sync::Arc;

use crate::catalog::{ForeignKey, Index, IndexOrigin, Table};
use crate::plan::write::planner::Planner;
use crate::plan::write::table::{TableId, VirtualKeys, slot_of};
use crate::sql::quote_name;
use crate::value::{Affinity, Collation};
use crate::{Error, Result};

/// One column of a foreign key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyPair {
    pub child_column: usize,
    pub child_slot: usize,
    pub parent_slot: usize,
    /// `Numeric`, `Text`, or `Blob` for none.
    pub affinity: Affinity,
    pub collation: Collation,
}

/// The search for a row's parent.
#[derive(Debug)]
pub(crate) struct ParentLookup {
    pub key: ParentKey,
    /// In the order of the parent's index.
    pub pairs: Vec<KeyPair>,
    pub deferred: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ParentKey {
    Rowid(TableId),
    Index(TableId, usize),
    /// There is no such table, so every child is an orphan.
    Missing,
}

/// The search for a row's children.
#[derive(Clone, Debug)]
pub(crate) struct ChildScan {
    pub child: TableId,
    pub refers_to_itself: bool,
    pub access: ChildAccess,
    /// Those that `access` seeks by come first.
    pub pairs: Vec<KeyPair>,
    pub virtual_keys: Option<Arc<VirtualKeys>>,
    pub deferred: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ChildAccess {
    AllRows,
    Rowid,
    /// By the first `length` fields of an index, or by those after the first, for each value of that.
    Index {
        index: usize,
        length: usize,
        skips_first: bool,
    },
}

/// A foreign key, matched with a unique key of its parent.
pub(super) struct Link {
    /// `None` for the rowid.
    index: Option<usize>,
    pairs: Vec<KeyPair>,
    deferred: bool,
}

impl Link {
    pub(super) fn new(parent: &Table, child: &Table, key: &ForeignKey) -> Result<Self> {
        if let Some(reason) = parent.unsupported.as_ref().or(child.unsupported.as_ref()) {
            return Err(Error::sql(reason.clone()));
        }
        if parent.unusable_indexes.iter().any(|index| index.unique) {
            parent.require_collations()?;
        }
        let pair = |child_column, parent_column: usize, collation| KeyPair {
            child_column,
            child_slot: slot_of(child, child_column),
            parent_slot: slot_of(parent, parent_column),
            affinity: match parent.columns[parent_column].affinity {
                affinity if affinity.is_numeric() => Affinity::Numeric,
                affinity => affinity,
            },
            collation,
        };
        let deferred = key.deferred;
        if let (Some(alias), &[column]) = (parent.rowid_alias, &key.columns[..])
            && key.parent_columns.iter().all(|name| parent.column_position(name) == Some(alias))
        {
            return Ok(Self {
                index: None,
                pairs: vec![pair(column, alias, Collation::default())],
                deferred,
            });
        }
        for (position, index) in parent.indexes.iter().enumerate() {
            if let Some(columns) = matched_columns(parent, index, key) {
                let pairs = columns.into_iter().map(|(child_column, parent_column)| {
                    pair(child_column, parent_column, parent.columns[parent_column].collation)
                });
                return Ok(Self { index: Some(position), pairs: pairs.collect(), deferred });
            }
        }
        Err(mismatch(child, key))
    }
}

/// The child's and the parent's column for each field, if the index can be the key's parent.
fn matched_columns(parent: &Table, index: &Index, key: &ForeignKey) -> Option<Vec<(usize, usize)>> {
    if !index.unique || index.filter.is_some() || index.key_length != key.columns.len() {
        return None;
    }
    let fields = index.key().iter().enumerate();
    let columns = fields.map(|(position, field)| {
        let column = field.column()?;
        if key.parent_columns.is_empty() {
            return (index.origin == IndexOrigin::PrimaryKey)
                .then(|| (key.columns[position], column));
        }
        let definition = &parent.columns[column];
        let mut names = key.parent_columns.iter();
        let named = names.position(|name| name.eq_ignore_ascii_case(&definition.name))?;
        (field.collation == definition.collation).then(|| (key.columns[named], column))
    });
    columns.collect()
}

fn mismatch(child: &Table, key: &ForeignKey) -> Error {
    let (child, parent) = (quote_name(&child.name), quote_name(&key.parent));
    Error::sql(format!("foreign key mismatch - {child} referencing {parent}"))
}

impl Planner<'_> {
    pub(super) fn parent_lookup(
        &mut self,
        child: &Table,
        key: &ForeignKey,
    ) -> Result<ParentLookup> {
        let (schema, deferred) = (self.environment.catalog.schema(child.database), key.deferred);
        let Some(parent) = schema.table(&key.parent) else {
            if schema.view(&key.parent).is_some() {
                return Err(mismatch(child, key));
            }
            let pairs = key.columns.iter().map(|&child_column| KeyPair {
                child_column,
                child_slot: slot_of(child, child_column),
                parent_slot: 0,
                affinity: Affinity::Blob,
                collation: Collation::default(),
            });
            return Ok(ParentLookup { key: ParentKey::Missing, pairs: pairs.collect(), deferred });
        };
        let Link { index, pairs, .. } = Link::new(parent, child, key)?;
        let table = self.table_id(parent);
        let key = index.map_or(ParentKey::Rowid(table), |index| ParentKey::Index(table, index));
        Ok(ParentLookup { key, pairs, deferred })
    }

    pub(super) fn child_scan(
        &mut self,
        parent: &Table,
        child: &Arc<Table>,
        link: Link,
    ) -> Result<ChildScan> {
        let Link { index, mut pairs, deferred } = link;
        let (access, sought) = best_access(child, &pairs, index.is_none());
        let mut ordered: Vec<_> = sought.iter().map(|&pair| pairs[pair]).collect();
        let mut positions = 0..;
        pairs.retain(|_| positions.next().is_some_and(|position| !sought.contains(&position)));
        ordered.append(&mut pairs);
        let refers_to_itself = parent.root == child.root;
        Ok(ChildScan {
            child: self.table_id(child),
            refers_to_itself,
            access,
            pairs: ordered,
            virtual_keys: VirtualKeys::plan(self.environment, child)?.map(Arc::new),
            deferred,
        })
    }
}

/// The quickest way to the children, and the positions of the pairs that it seeks by.
fn best_access(
    child: &Table,
    pairs: &[KeyPair],
    parent_is_rowid: bool,
) -> (ChildAccess, Vec<usize>) {
    // A seek finds every match only if the stored values need no converting.
    let is_seekable = |pair: &KeyPair| {
        let stored = child.columns[pair.child_column].affinity;
        match pair.affinity {
            Affinity::Blob => true,
            Affinity::Text => stored == Affinity::Text,
            _ => stored.is_numeric(),
        }
    };
    let is_rowid = |pair: &KeyPair| pair.child_slot == child.columns.len() && is_seekable(pair);
    if let Some(pair) = pairs.iter().position(is_rowid) {
        return (ChildAccess::Rowid, vec![pair]);
    }
    let mut best = (ChildAccess::AllRows, Vec::new());
    for skips_first in [false, true] {
        for (index, definition) in child.indexes.iter().enumerate() {
            let sought = definition.key().iter().skip(skips_first.into()).map_while(|field| {
                pairs.iter().position(|pair| {
                    field.column() == Some(pair.child_column)
                        && (parent_is_rowid || field.collation == pair.collation)
                        && is_seekable(pair)
                })
            });
            let sought: Vec<_> = sought.collect();
            let is_better = match skips_first {
                false => sought.len() > best.1.len(),
                true => best.1.is_empty() && !sought.is_empty() && definition.is_worth_skipping(1),
            };
            if definition.filter.is_none() && is_better {
                best = (ChildAccess::Index { index, length: sought.len(), skips_first }, sought);
            }
        }
    }
    best
}
