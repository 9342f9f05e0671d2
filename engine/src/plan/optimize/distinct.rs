//! DISTINCT over the leading columns of an index, which needs only one entry for each value.

use std::sync::Arc;

use super::{Query, Tree};
use crate::plan::node::{Node, SortKey};

impl Query {
    /// How many leading keys of the tree it takes to have all columns of a DISTINCT among them.
    fn keys_with_all_columns(&self, tree: &Tree) -> Option<usize> {
        let collations = self.distinct.as_ref()?;
        self.columns.iter().zip(collations).try_fold(0, |count, (column, &collation)| {
            Some(count.max(1 + tree.keys.iter().position(|key| key.is(column, collation))?))
        })
    }

    /// The order of a tree that starts with just those columns, if all rows are wanted.
    pub(super) fn order_of_distinct_values(&self) -> Option<Vec<SortKey>> {
        let table = self.join.lone_table().filter(|_| self.join.terms.is_empty())?;
        let count = self.columns.len();
        let tree = table.trees().find(|tree| {
            tree.conditions.is_empty() && self.keys_with_all_columns(tree) == Some(count)
        })?;
        Some(tree.keys[..count].iter().map(super::Key::sort_key).collect())
    }

    /// Has the scan that its join has become pass over the entries that would give the same row.
    pub(super) fn skip_repeats(&self, join: &mut Node) -> Option<()> {
        let Node::Scan(scan) = join else { return None };
        let (scan, table) = (Arc::get_mut(scan)?, self.join.lone_table()?);
        let index = scan.index.as_ref()?;
        let is_scanned =
            |tree: &&Tree| tree.index.as_ref().is_some_and(|it| Arc::ptr_eq(it, index));
        let tree = table.trees().find(is_scanned)?;
        let useful = scan.equal.len() + 1..tree.keys.len();
        scan.distinct_keys = self.keys_with_all_columns(tree).filter(|it| useful.contains(it));
        Some(())
    }
}
